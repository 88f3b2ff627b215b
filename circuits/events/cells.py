"""What each kind of cell does when one of its inputs has changed.

A cell has inputs, outputs, constant numbers and four words of its own. Times are in s.
"""

import math

from _cosim.records.native import inline_kernel, kernel
from circuits.events.network import (
    CELL_WORDS,
    FIRST_LEVEL,
    HIGH,
    LOW,
    PROMISED,
    RELEASED,
    UNKNOWN,
    EventNetwork,
    driver_word,
    put,
    set_driver,
)
from circuits.events.queue import schedule
from circuits.model.state import resolution

AND, OR, XOR, ONE_OF, LOOKUP, TRISTATE = range(6)
D_FLIP_FLOP, T_FLIP_FLOP, JK_FLIP_FLOP, SR_FLIP_FLOP, D_LATCH, SR_LATCH = range(6, 12)
DIVIDER, OSCILLATOR, SEQUENCE, ONE_SHOT, SAMPLER, SCALE, MACHINE = range(12, 19)
FIRST_DATA = 3  # of a flip-flop's inputs


@inline_kernel
def _input(network: EventNetwork, cell: int, k: int) -> float:
    wires = network.wires
    pin = wires.first_input[cell] + k
    level = network.memory.words[FIRST_LEVEL + wires.input[pin]]
    return 1.0 - level if wires.is_inverted[pin] else level


@inline_kernel
def _inputs(network: EventNetwork, cell: int) -> int:
    return network.wires.first_input[cell + 1] - network.wires.first_input[cell]


@inline_kernel
def _number(network: EventNetwork, cell: int, k: int) -> float:
    return network.wires.numbers[network.wires.first_number[cell] + k]


@inline_kernel
def _numbers(network: EventNetwork, cell: int) -> int:
    return network.wires.first_number[cell + 1] - network.wires.first_number[cell]


@inline_kernel
def _kept(network: EventNetwork, cell: int, k: int) -> float:
    return network.memory.words[network.wires.first_cell_word + CELL_WORDS * cell + k]


@inline_kernel
def _keep(network: EventNetwork, cell: int, k: int, value: float) -> bool:
    """Return whether the word has changed."""
    if _kept(network, cell, k) == value:
        return False
    put(network.memory, network.wires.first_cell_word + CELL_WORDS * cell + k, value)
    return True


@inline_kernel
def _rises(network: EventNetwork, cell: int, k: int) -> bool:
    """Say whether input k has just become high; word k remembers it."""
    level = _input(network, cell, k)
    return _keep(network, cell, k, level) and level == HIGH and not network.is_starting


@inline_kernel
def _as_driven(network: EventNetwork, driver: int, value: float) -> float:
    return 1.0 - value if network.wires.inverts[driver] and value != RELEASED else value


@inline_kernel
def _emit(network: EventNetwork, driver: int, value: float, rise: float, fall: float) -> None:
    """Promise a level, after the delay of its direction. Letting go of a low net is a rise."""
    wires, value = network.wires, _as_driven(network, driver, value)
    promised = network.memory.words[driver_word(wires, driver) + PROMISED]
    if value == promised or not network.is_heard[driver]:
        return
    put(network.memory, driver_word(wires, driver) + PROMISED, value)
    if network.is_starting:
        set_driver(network, driver, value)
        return
    time = network.now + (rise if value == HIGH or promised == LOW else fall)
    schedule(network, driver, time, value, -math.inf if wires.is_inertial[driver] else time)


@kernel
def _emit_all(network: EventNetwork, cell: int, value: float, rise: float, fall: float) -> None:
    for driver in range(network.wires.first_output[cell], network.wires.first_output[cell + 1]):
        _emit(network, driver, value, rise, fall)


@kernel
def _plan(network: EventNetwork, cell: int, time: float, value: float, cut: float) -> None:
    """Schedule a level on all outputs; while starting, set it."""
    for driver in range(network.wires.first_output[cell], network.wires.first_output[cell + 1]):
        if network.is_starting:
            set_driver(network, driver, _as_driven(network, driver, value))
        elif network.is_heard[driver]:
            schedule(network, driver, time, _as_driven(network, driver, value), cut)


@kernel
def _gate(network: EventNetwork, cell: int, kind: int) -> None:
    """Numbers: the delays of a rise and of a fall; for LOOKUP, then a level for each address."""
    count = _inputs(network, cell)
    least, most, ones, address, is_known = HIGH, LOW, 0, 0, True
    for k in range(count):
        level = _input(network, cell, k)
        least, most, is_known = min(least, level), max(most, level), is_known and level != UNKNOWN
        if level == HIGH:
            ones, address = ones + 1, address | 1 << (k & 31)
    value = least if kind == AND else most
    if kind > OR and not is_known:
        value = UNKNOWN
    elif kind == LOOKUP:
        value = _number(network, cell, 2 + address)
    elif kind > OR:
        value = HIGH if (ones & 1 if kind == XOR else ones) == 1 else LOW
    _emit_all(network, cell, value, _number(network, cell, 0), _number(network, cell, 1))


@kernel
def _tristate(network: EventNetwork, cell: int) -> None:
    """Inputs: data, enable. Numbers: the delays of a rise and of a fall.

    Two more pairs may follow: for taking hold of the net, and for letting go of it.
    """
    driver, enable = network.wires.first_output[cell], _input(network, cell, 1)
    value = _input(network, cell, 0) if enable == HIGH else UNKNOWN if enable else RELEASED
    was_released = network.memory.words[driver_word(network.wires, driver) + PROMISED] == RELEASED
    pair = 0 if _numbers(network, cell) == 2 else 4 if value == RELEASED else 2 * was_released
    _emit_all(network, cell, value, _number(network, cell, pair), _number(network, cell, pair + 1))


@inline_kernel
def _next_state(kind: int, held: float, a: float, b: float, conflict: float) -> float:
    if kind == D_FLIP_FLOP or kind == D_LATCH:
        return a
    b = a if kind == T_FLIP_FLOP else b
    if a == UNKNOWN or b == UNKNOWN:
        return UNKNOWN
    if a != b:
        return a
    if a == LOW:
        return held
    return conflict if kind == SR_FLIP_FLOP or kind == SR_LATCH else 1.0 - held


@inline_kernel
def _flip_flop(network: EventNetwork, cell: int, kind: int) -> None:
    """Inputs: clock or enable, set, reset, and two of data. Words: the first three, and the state.

    Numbers: the delays from the clock, set, reset and data, each for a rise and for a fall; the
    state at the start; and the state when it is both set and reset.
    """
    is_clocked, cause = _rises(network, cell, 0), 0
    sets, resets = _input(network, cell, 1), _input(network, cell, 2)
    cause = 2 if _keep(network, cell, 2, resets) else cause
    cause = 1 if _keep(network, cell, 1, sets) else cause
    if kind < D_LATCH and not (is_clocked or cause or network.is_starting):
        return
    held = _number(network, cell, 8) if network.is_starting else _kept(network, cell, 3)
    conflict = _number(network, cell, 9)
    if sets == HIGH or resets == HIGH:
        held = conflict if sets == resets else HIGH if sets == HIGH else LOW
    elif is_clocked or (kind >= D_LATCH and _input(network, cell, 0) == HIGH):
        a, b = _input(network, cell, FIRST_DATA), _input(network, cell, FIRST_DATA + 1)
        held = _next_state(kind, held, a, b, conflict)
        cause = 0 if is_clocked else cause if cause else 3
    if _keep(network, cell, 3, held) or network.is_starting:
        rise, fall = _number(network, cell, 2 * cause), _number(network, cell, 2 * cause + 1)
        _emit_all(network, cell, held, rise, fall)


@kernel
def _divider(network: EventNetwork, cell: int) -> None:
    """Inputs: clock, reset. Numbers: two delays, the divisor, the counts high, the first count."""
    count = _number(network, cell, 4) if network.is_starting else _kept(network, cell, 1)
    if _rises(network, cell, 0):
        count = 1.0 if count >= _number(network, cell, 2) else count + 1.0
    if _input(network, cell, 1) == HIGH:
        count = _number(network, cell, 4)
    _keep(network, cell, 1, count)
    value = HIGH if 0.0 < count <= _number(network, cell, 3) else LOW
    _emit_all(network, cell, value, _number(network, cell, 0), _number(network, cell, 1))


@kernel
def _curve(network: EventNetwork, cell: int, first: int, x: float) -> float:
    """Follow the points x, y, x, y ... that end a cell's numbers, and their end pieces beyond."""
    while first + 4 < _numbers(network, cell) and x > _number(network, cell, first + 2):
        first += 2
    x0, y0 = _number(network, cell, first), _number(network, cell, first + 1)
    x1, y1 = _number(network, cell, first + 2), _number(network, cell, first + 3)
    return y0 + (x - x0) * (y1 - y0) / (x1 - x0)


@kernel
def _oscillator(network: EventNetwork, cell: int) -> None:
    """Low at the start of each cycle. Words: a time, the phase then, the frequency, the delay.

    Numbers: the share that is low, the first phase, a delay, and a curve of Hz against the input.
    """
    low, hertz = _number(network, cell, 0), _kept(network, cell, 2)
    elapsed = network.now + _kept(network, cell, 3) - _kept(network, cell, 0)
    wanted = max(_curve(network, cell, 3, _input(network, cell, 0)), 1e-16)
    if _keep(network, cell, 2, wanted) | _keep(network, cell, 3, _number(network, cell, 2)):
        phase = _kept(network, cell, 1) + hertz * elapsed
        _keep(network, cell, 0, network.now + _number(network, cell, 2))
        _keep(network, cell, 1, _number(network, cell, 1) if network.is_starting else phase)
    since, first, hertz = _kept(network, cell, 0), _kept(network, cell, 1), _kept(network, cell, 2)
    now = max(network.now, since)
    phase = first + hertz * (now - since + 2.0 * resolution(now))
    cycle = float(math.floor(phase))
    is_high = phase - cycle >= low
    time = since + (cycle + (1.0 if is_high else low) - first) / hertz
    _plan(network, cell, time, HIGH if is_high == network.is_starting else LOW, now)


@inline_kernel
def _sequence(network: EventNetwork, cell: int) -> None:
    """It has one output. Numbers: a period, or 0; the first level; times, each with its level."""
    period, count = _number(network, cell, 0), _numbers(network, cell) // 2 - 1
    if network.is_starting:
        _plan(network, cell, 0.0, _number(network, cell, 1), 0.0)
        return
    driver = network.wires.first_output[cell]
    k, cycle = int(_kept(network, cell, 0)), _kept(network, cell, 1)
    for left in range(count if network.is_heard[driver] else 0, 0, -1):
        if k == count and period > 0.0:
            k, cycle = 0, cycle + 1.0
            _keep(network, cell, 1, cycle)
        if k == count:
            return
        level = _as_driven(network, driver, _number(network, cell, 3 + 2 * k))
        present = network.memory.words[FIRST_LEVEL + network.wires.net[driver]]
        if left == 1 or HIGH in (level, present) or not network.only_clocks[driver]:
            time = max(cycle * period + _number(network, cell, 2 + 2 * k), network.now)
            schedule(network, driver, time, level, math.inf)
            _keep(network, cell, 0, k + 1.0)
            return
        k += 1


@kernel
def _one_shot(network: EventNetwork, cell: int) -> None:
    """Inputs: trigger, clear, control. Words: the first two, and when it is ready again.

    Numbers: the delay, the time beyond the width until it falls, the time that it then rests,
    whether it can be retriggered, and the curve of the width.
    """
    now, is_triggered = network.now, _rises(network, cell, 0)
    if _rises(network, cell, 1) or network.is_starting:
        _plan(network, cell, now, LOW, -math.inf)
        _keep(network, cell, 2, 0.0)
    is_ready = now >= _kept(network, cell, 2) or _number(network, cell, 3) != 0.0
    if is_triggered and is_ready and _input(network, cell, 1) != HIGH:
        rise = now + _number(network, cell, 0)
        width = max(_curve(network, cell, 4, _input(network, cell, 2)), 0.0)
        fall = rise + width + _number(network, cell, 1)
        _plan(network, cell, rise, HIGH, rise)
        _plan(network, cell, fall, LOW, math.inf)
        _keep(network, cell, 2, fall + _number(network, cell, 2))


@kernel
def _sampler(network: EventNetwork, cell: int) -> None:
    """Inputs: two clocks, and a voltage. Numbers: the delay, and whether it starts with that."""
    first, second = _rises(network, cell, 0), _rises(network, cell, 1)
    if first or second or network.is_starting:
        is_blank = network.is_starting and _number(network, cell, 1) == 0.0
        delay = _number(network, cell, 0)
        _emit_all(network, cell, 0.0 if is_blank else _input(network, cell, 2), delay, delay)


@kernel
def _scale(network: EventNetwork, cell: int) -> None:
    """Inputs: a number, and an enable. Numbers: the delay, a gain, an offset, the first output."""
    value = _number(network, cell, 1) * _input(network, cell, 0) + _number(network, cell, 2)
    value = value if _input(network, cell, 1) == HIGH else 0.0
    delay = _number(network, cell, 0)
    _emit_all(
        network, cell, _number(network, cell, 3) if network.is_starting else value, delay, delay
    )


@kernel
def _machine(network: EventNetwork, cell: int) -> None:
    """A state machine. Inputs: clock, reset, and data. Words: the clock, and the state.

    Numbers: the delays from the clock and from reset, the state on reset, and then rows of a
    state, its outputs, the data that it tests (unknown for any), and the state that follows.
    """
    driver = network.wires.first_output[cell]
    outputs, data = network.wires.first_output[cell + 1] - driver, _inputs(network, cell) - 2
    state, width = _kept(network, cell, 1), outputs + data + 2
    is_reset = _input(network, cell, 1) == HIGH or network.is_starting
    for row in range(3, _numbers(network, cell) if _rises(network, cell, 0) else 0, width):
        matches = _number(network, cell, row) == state
        for k in range(data if matches else 0):
            wanted = _number(network, cell, row + 1 + outputs + k)
            matches = matches and wanted in (UNKNOWN, _input(network, cell, 2 + k))
        if matches:
            state = _number(network, cell, row + width - 1)
            break
    state = _number(network, cell, 2) if is_reset else state
    _keep(network, cell, 1, state)
    delay = _number(network, cell, 1 if is_reset else 0)
    for row in range(3, _numbers(network, cell), width):
        if _number(network, cell, row) == state:
            for k in range(outputs):
                _emit(network, driver + k, _number(network, cell, row + 1 + k), delay, delay)
            break


@inline_kernel
def run_cell(network: EventNetwork, cell: int) -> None:
    kind = network.wires.kind[cell]
    if kind == AND and _inputs(network, cell) == 1:  # a buffer, which every bridge has
        rise, fall = _number(network, cell, 0), _number(network, cell, 1)
        _emit_all(network, cell, _input(network, cell, 0), rise, fall)
    elif kind < TRISTATE:
        _gate(network, cell, kind)
    elif kind == TRISTATE:
        _tristate(network, cell)
    elif kind <= SR_LATCH:
        _flip_flop(network, cell, kind)
    elif kind == DIVIDER:
        _divider(network, cell)
    elif kind == OSCILLATOR:
        _oscillator(network, cell)
    elif kind == SEQUENCE:
        _sequence(network, cell)
    elif kind == ONE_SHOT:
        _one_shot(network, cell)
    elif kind == SAMPLER:
        _sampler(network, cell)
    elif kind == SCALE:
        _scale(network, cell)
    else:
        _machine(network, cell)
