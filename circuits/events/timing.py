"""Keeps the logic in time with the circuit.

An input's thresholds are switches, so the circuit stops exactly on each crossing. An output is a
source, whose straight piece is set here. Between the two the logic runs ahead alone, up to its next
event that the circuit or a record can see, and asks for a time point only there.
"""

import math

from _cosim.records.native import inline_kernel, kernel
from circuits.events.cells import run_cell
from circuits.events.network import (
    DRIVER_WORDS,
    EVENT_WORDS,
    FINE,
    FIRST_LEVEL,
    FREE_EVENT,
    NEVER_SETTLES,
    NEXT,
    NONE,
    PRESENT,
    PROMISED,
    RELEASED,
    UNKNOWN,
    EventNetwork,
    call_on,
    commit,
    set_net,
    wind_back,
)
from circuits.events.queue import next_due, take_event
from circuits.model.state import resolution

FOLLOW, START, START_SLOWLY = range(3)  # the tasks of `serve`
_LEAST_BUDGET, _MOST_BUDGET = 16, 4096  # instants
_MOST_ROUNDS = 1000  # in one instant, beyond one for each cell
_STILL = 1e-9  # a voltage that moves by no more than this share has not changed


@inline_kernel
def _run_cells(network: EventNetwork) -> None:
    """Run the waiting cells. At the start they call on each other, and a ring never stops."""
    for turn in range(51 * len(network.waiting)):
        if network.waiting_count == 0:
            return
        cell = network.waiting[network.first_waiting]
        network.is_waiting[cell] = False
        network.waiting_count -= 1
        network.first_waiting += 1
        if network.first_waiting == len(network.waiting):
            network.first_waiting = 0
        if turn < 50 * len(network.waiting):
            run_cell(network, cell)


@kernel
def _run_instant(network: EventNetwork, time: float) -> None:
    """Carry out an instant's events together, and then those that follow with no delay."""
    network.now, end = time, time + resolution(time)
    for _ in range(_MOST_ROUNDS + len(network.waiting)):
        while next_due(network) <= end:
            take_event(network)
        first = network.waiting[network.first_waiting]
        _run_cells(network)
        if next_due(network) > end:
            return
        network.memory.culprit = first
    network.memory.fault = NEVER_SETTLES


@inline_kernel
def _reading(network: EventNetwork, k: int) -> float:
    wires, state = network.wires, network.state
    if wires.lower_switch[k] != NONE:
        lower = 0.5 if state.switch_on[wires.lower_switch[k]] else 0.0
        return lower + (0.5 if state.switch_on[wires.upper_switch[k]] else 0.0)
    volts, before = state.x[wires.plus[k]] - state.x[wires.minus[k]], network.memory.sensed[k]
    return before if abs(volts - before) <= _STILL * abs(before) else volts


@kernel
def _take_inputs(network: EventNetwork) -> None:
    for k in range(len(network.wires.sense_net)):
        network.memory.sensed[k] = _reading(network, k)
        set_net(network, network.wires.sense_net[k], network.memory.sensed[k])


@inline_kernel
def _wanted(network: EventNetwork, k: int) -> float:
    wires = network.wires
    level = network.memory.words[FIRST_LEVEL + wires.drive_net[k]]
    if level == UNKNOWN:
        return wires.unknown[k]
    return wires.low[k] + level * (wires.high[k] - wires.low[k])


@kernel
def _give_outputs(network: EventNetwork, now: float) -> None:
    """Start each output that has changed on its ramp, and stage what is watched."""
    wires, memory, state = network.wires, network.memory, network.state
    for k in range(len(wires.source)):
        if _wanted(network, k) != memory.target[k]:
            source, memory.target[k] = wires.source[k], _wanted(network, k)
            since = now - state.piece_start[source]
            volts = state.piece_value[source] + state.piece_slope[source] * since
            change, swing = memory.target[k] - volts, wires.high[k] - wires.low[k]
            span = abs(change / swing) * (wires.rise[k] if change * swing > 0.0 else wires.fall[k])
            state.piece_start[source], state.piece_value[source] = now, volts
            state.piece_slope[source] = change / span if span > 0.0 else 0.0
            memory.arrival[k] = now + span
            memory.first_arrival = min(memory.first_arrival, now + span)
            state.jump = True
    for k in range(len(network.watched)):
        net = network.watched[k]
        memory.staged[net] = memory.words[FIRST_LEVEL + net]
    memory.is_seen, memory.must_show = False, len(network.watched) > 0
    state.jump |= memory.must_show


@kernel
def _end_ramps(network: EventNetwork, until: float) -> None:
    memory, state = network.memory, network.state
    memory.first_arrival = math.inf
    for k in range(len(memory.arrival)):
        if memory.arrival[k] <= until:
            source, memory.arrival[k] = network.wires.source[k], math.inf
            state.piece_value[source], state.piece_slope[source] = memory.target[k], 0.0
        memory.first_arrival = min(memory.first_arrival, memory.arrival[k])


@kernel
def _show(network: EventNetwork) -> None:
    """A level shows one time point after its event, as an output does, so its edge is upright."""
    for k in range(len(network.watched)):
        network.memory.shown[network.watched[k]] = network.memory.staged[network.watched[k]]
    network.memory.must_show = False


@kernel
def _catch_up(network: EventNetwork, now: float) -> None:
    """Make the logic stand at the circuit's time, with the inputs as they are there."""
    memory, end = network.memory, now + resolution(now)
    if memory.ahead > end:
        wind_back(memory)
        memory.budget = max(memory.budget >> 2, _LEAST_BUDGET)
    elif not memory.is_seen:
        memory.budget = min(2 * memory.budget, _MOST_BUDGET)
    while next_due(network) <= end and memory.fault == FINE:
        _run_instant(network, next_due(network))
    _take_inputs(network)
    if not memory.has_begun:  # timers start now, and so does what could not settle
        for cell in range(len(network.wires.kind)):
            call_on(network, cell)
        memory.has_begun = memory.is_seen = True
    _run_instant(network, now)
    commit(memory)


@kernel
def _run_ahead(network: EventNetwork, now: float) -> None:
    memory = network.memory
    memory.ahead = now
    for _ in range(memory.budget):
        if next_due(network) == math.inf:
            break
        memory.ahead = next_due(network)
        _run_instant(network, memory.ahead)
        if memory.is_seen or memory.fault != FINE:
            memory.wake = memory.ahead
            return
    memory.wake = next_due(network)


@kernel
def _follow(network: EventNetwork) -> int:
    memory, now = network.memory, network.state.time
    if memory.must_show:
        _show(network)
    is_due, is_first = now + resolution(now) >= memory.wake, not memory.has_begun
    for k in range(len(memory.sensed)):
        is_due |= _reading(network, k) != memory.sensed[k]
    if is_due:
        _catch_up(network, now)
        if memory.fault != FINE:
            return memory.fault
        if memory.is_seen:
            _give_outputs(network, now)
        if is_first:
            _show(network)
        _run_ahead(network, now)
    if memory.first_arrival <= now + resolution(now) + network.tick:
        _end_ramps(network, now + resolution(now) + network.tick)
    return FINE


@kernel
def _clear(network: EventNetwork) -> None:
    wires, memory = network.wires, network.memory
    commit(memory)
    for word in range(len(memory.words)):
        memory.words[word], memory.links[word] = 0.0, 0
    memory.words[wires.first_heap_word + 1] = math.inf
    for net in range(len(wires.idle)):  # as in XSPICE, what is driven starts low
        is_driven = wires.first_writer[net] < wires.first_writer[net + 1]
        memory.words[FIRST_LEVEL + net] = 0.0 if is_driven else wires.idle[net]
    for row in range(wires.first_driver_word, wires.first_heap_word, DRIVER_WORDS):
        memory.words[row + PRESENT], memory.words[row + PROMISED] = RELEASED, math.nan
    for event in range(wires.first_event_word, len(memory.words), EVENT_WORDS):
        memory.links[event + NEXT], memory.links[FREE_EVENT] = memory.links[FREE_EVENT], event
    memory.has_begun, memory.fault, memory.budget = False, FINE, _LEAST_BUDGET
    memory.ahead = memory.wake = 0.0


@kernel
def _start(network: EventNetwork) -> int:
    """Settle time 0 with no delays. Return how many outputs have changed.

    START_SLOWLY changes only one, which breaks the tie in a latch that is wired through the
    circuit.
    """
    memory, changed = network.memory, 0
    _clear(network)
    network.is_starting, network.now = True, 0.0
    for cell in range(len(network.wires.kind)):
        call_on(network, cell)
    _take_inputs(network)
    _run_cells(network)
    network.is_starting = False
    commit(memory)
    for k in range(len(memory.target)):
        memory.arrival[k] = 0.0
        if _wanted(network, k) != memory.target[k] and (network.task == START or changed == 0):
            memory.target[k] = _wanted(network, k)
            changed += 1
    _end_ramps(network, 0.0)
    return changed


@kernel
def serve(network: EventNetwork) -> int:
    return _follow(network) if network.task == FOLLOW else _start(network)
