"""Evaluates independent sources, and finds their corners.

Between two corners a source is a straight piece plus, for a sine or an exponential, a closed form.
"""

import math

from _cosim.records.native import blocks, inline_kernel, kernel
from _cosim.records.record import Flags, Floats, Indices, Record
from circuits.model.state import CircuitState, resolution
from circuits.model.waveforms import EXPONENTIAL, PIECEWISE, PULSE, SINE

Piece = tuple[float, float, float, float]  # start s, end s, value at the start, slope


class Sources(Record):
    kind: Indices
    source: Indices  # the row that the value is added to
    sink: Indices  # the row that it is taken from
    curved: Indices  # the sines and the exponentials
    is_gate: Flags  # see `gates.py`
    # A piecewise-linear source is soft if it stands for a smooth curve. Its corners are then no
    # edges, and an exact step may pass them (see `exact/soft.py`).
    is_soft: Flags
    first: Indices  # (sources + 1,) into `numbers`
    numbers: Floats  # as `Waveform.numbers` gives them
    scale: float  # 1, but for source stepping
    startup: float  # s, over which all come up from zero
    max_step: float  # s, short enough that no sine slips between two time points


@kernel
def _pulse_piece(numbers: Floats, time: float) -> Piece:
    low, high, delay, rise, fall = numbers[0], numbers[1], numbers[2], numbers[3], numbers[4]
    width, period, cycles = numbers[5], numbers[6], numbers[7]
    if time < delay:
        return 0.0, delay, low, 0.0
    cycle, start, finish = 0.0, delay, math.inf
    if period < math.inf:
        cycle = float(math.floor((time - delay) / period))
        start, finish = delay + cycle * period, delay + (cycle + 1.0) * period
    top, drop = start + rise, start + rise + width
    if cycle >= cycles:
        return start, math.inf, low, 0.0
    if time < top and rise > 0.0:
        return start, min(top, finish), low, (high - low) / (top - start)
    if time < drop:
        return top, min(drop, finish), high, 0.0
    if time < drop + fall:
        return drop, min(drop + fall, finish), high, (low - high) / (drop + fall - drop)
    return start, finish, low, 0.0


@inline_kernel
def corner_after(numbers: Floats, time: float) -> int:
    """Return the number of a piecewise-linear source's first corner after `time`."""
    low, high = -1, len(numbers) >> 1  # times[low] <= time < times[high]
    while high - low > 1:
        middle = (low + high) >> 1
        if numbers[middle] <= time:
            low = middle
        else:
            high = middle
    return high


@kernel
def _piecewise_piece(numbers: Floats, time: float) -> Piece:
    count, high = len(numbers) >> 1, corner_after(numbers, time)
    low = high - 1
    if low < 0:
        return 0.0, numbers[0], numbers[count], 0.0
    if high == count:
        return numbers[low], math.inf, numbers[count + low], 0.0
    slope = (numbers[count + high] - numbers[count + low]) / (numbers[high] - numbers[low])
    return numbers[low], numbers[high], numbers[count + low], slope


@kernel
def _repeating_piece(numbers: Floats, time: float) -> Piece:
    """An odd number, after the times and the levels, is the time from which they repeat."""
    last, again = numbers[(len(numbers) >> 1) - 1], numbers[len(numbers) - 1]
    shift = 0.0
    if len(numbers) & 1 and time >= last:
        shift = (last - again) * math.floor((time - again) / (last - again))
        time = max(time - shift, again)
    start, end, value, slope = _piecewise_piece(numbers, time)
    if shift > 0.0 and end == math.inf:  # rounding has left it at the very end of a cycle
        end = last
    return start + shift, end + shift, value, slope


@kernel
def piece_at(sources: Sources, k: int, time: float) -> Piece:
    numbers = sources.numbers[sources.first[k] : sources.first[k + 1]]
    kind = sources.kind[k]
    if kind == PULSE:
        return _pulse_piece(numbers, time)
    if kind == PIECEWISE:
        return _repeating_piece(numbers, time)
    end = math.inf
    if kind == SINE and time < numbers[3]:
        end = numbers[3]
    if kind == EXPONENTIAL and time < numbers[4]:
        end = numbers[2] if time < numbers[2] else numbers[4]
    return 0.0, end, numbers[0], 0.0


@kernel
def _curve(sources: Sources, k: int, time: float) -> float:
    numbers = sources.numbers[sources.first[k] : sources.first[k + 1]]
    if sources.kind[k] == SINE:
        since = max(time - numbers[3], 0.0)
        envelope = numbers[1] if numbers[4] == 0.0 else numbers[1] * math.exp(-numbers[4] * since)
        return envelope * math.sin(2.0 * math.pi * numbers[2] * since + numbers[5])
    risen = -math.expm1((numbers[2] - time) / numbers[3]) if time > numbers[2] else 0.0
    fallen = -math.expm1((numbers[4] - time) / numbers[5]) if time > numbers[4] else 0.0
    return (numbers[1] - numbers[0]) * (risen - fallen)


def heading(sources: Sources, state: CircuitState, k: int, time: float) -> float:
    """Return the level of a source at `time`, or at its next corner if that is sooner."""
    time = min(time, state.piece_end[k])
    level = state.piece_value[k] + state.piece_slope[k] * (time - state.piece_start[k])
    level += _curve(sources, k, time) if sources.kind[k] in (SINE, EXPONENTIAL) else 0.0
    return float(level * time / sources.startup if time < sources.startup else level)


@inline_kernel
def is_leap(first: float, last: float, following: float) -> bool:
    """Say whether a piece that goes from `first` to `last` is followed by another level."""
    return abs(following - last) > 1e-9 * (abs(following) + abs(first))


@kernel
def turn_corners(sources: Sources, state: CircuitState, time: float) -> float:
    """Move each source on to the piece that holds `time`; return the next edge of any.

    A source whose level steps at the corner sets `state.jump`.
    """
    corner = sources.startup if time < sources.startup else math.inf
    for k in range(len(sources.kind)):
        if state.piece_end[k] <= time:
            before = state.piece_value[k] + state.piece_slope[k] * (
                state.piece_end[k] - state.piece_start[k]
            )
            start, end, value, slope = piece_at(sources, k, time)
            if not sources.is_soft[k]:
                state.jump |= is_leap(state.piece_value[k], before, value)
                state.at_break |= not sources.is_gate[k]
            state.piece_start[k] = start
            state.piece_end[k] = max(end, time + resolution(time))
            state.piece_value[k] = value
            state.piece_slope[k] = slope
        if not sources.is_soft[k]:
            corner = min(corner, state.piece_end[k])
    return corner


@inline_kernel
def next_soft_corner(sources: Sources, state: CircuitState, latest: float) -> float:
    for k in range(len(sources.kind)):
        if sources.is_soft[k] and state.piece_end[k] + resolution(latest) < latest:
            latest = state.piece_end[k]
    return latest


@inline_kernel
def stamp_sources(sources: Sources, state: CircuitState, time: float, current: Floats) -> None:
    scale = sources.scale * time / sources.startup if time < sources.startup else sources.scale
    for k in blocks(0, len(sources.kind)):
        ramp = state.piece_slope[k] * (time - state.piece_start[k])
        state.source_value[k] = scale * (state.piece_value[k] + ramp)
    for index in range(len(sources.curved)):
        source = sources.curved[index]
        state.source_value[source] += scale * _curve(sources, source, time)
    for source in range(len(sources.kind)):
        value = state.source_value[source]
        current[sources.source[source]] += value
        current[sources.sink[source]] -= value
