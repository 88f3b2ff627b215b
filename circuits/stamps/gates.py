"""Gates: sources that drive switches and nothing else, so that no step need end at their corners.

A gate carries no current. One of its nodes, the tip, touches only the controls of switches that lie
across the source. A step goes on to where the gate next flips a switch, and the tip is set from the
source at each time point on the way (see `stepping/spans.py`).
"""

import math

from _cosim.records.native import inline_kernel, kernel
from _cosim.records.record import Floats, Indices, Record
from circuits.model.state import CircuitState, resolution
from circuits.stamps.guards import SAME_EVENT
from circuits.stamps.sources import Sources, is_leap, piece_at
from circuits.stamps.switching import Switches

_MOST_PIECES = 4  # that are looked ahead through


class Gates(Record):
    """x[tip] = x[base] + sign * the source's value."""

    source: Indices
    tip: Indices
    base: Indices
    sign: Floats


@inline_kernel
def next_stop(sources: Sources, switches: Switches, state: CircuitState) -> float:
    """Return the next time at which a gate flips a switch, or another source turns a corner."""
    stop = math.inf
    for k in range(len(sources.kind)):
        if sources.is_gate[k] and state.flips_at[k] <= state.time + resolution(state.time):
            state.flips_at[k] = _next_flip(sources, switches, state, k)
        if not sources.is_soft[k]:
            stop = min(stop, state.flips_at[k] if sources.is_gate[k] else state.piece_end[k])
    return stop


@kernel
def _next_flip(sources: Sources, switches: Switches, state: CircuitState, k: int) -> float:
    """Return the instant after gate k next flips a switch, or a corner that is no later."""
    low, high = -math.inf, math.inf
    for switch in range(len(switches.a)):
        if switches.driver[switch] == k:
            sense = switches.sense[switch]
            first, second = sense * state.guard_low[switch], sense * state.guard_high[switch]
            low, high = max(low, min(first, second)), min(high, max(first, second))
    start, end = state.piece_start[k], state.piece_end[k]
    value, slope = state.piece_value[k], state.piece_slope[k]
    corner = end
    for _ in range(_MOST_PIECES):
        if slope != 0.0:
            ramp = ((high if slope > 0.0 else low) - value) / slope
            flip = start + ramp * (1.0 + 0.1 * SAME_EVENT) + resolution(start)
            if flip < end:
                return flip if flip > state.time + resolution(state.time) else end
        if end == math.inf:
            return end
        first, last, corner = value, value + slope * (end - start), end
        start, end, value, slope = piece_at(sources, k, corner + resolution(corner))
        if is_leap(first, last, value):
            break
    return corner


@inline_kernel
def set_tips(gates: Gates, state: CircuitState) -> None:
    for k in range(len(gates.source)):
        value = gates.sign[k] * state.source_value[gates.source[k]]
        state.x[gates.tip[k]] = state.x[gates.base[k]] + value
