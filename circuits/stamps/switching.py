"""Controlled switches: two conductances, and a guard on the control that chooses between them."""

import math

from _cosim.records.native import inline_kernel, kernel
from _cosim.records.record import Floats, Indices, Ints, Record
from circuits.model.state import CircuitState


class Switches(Record):
    a: Indices
    b: Indices
    plus: Indices  # the control is x[plus] - x[minus]
    minus: Indices
    closes_above: Floats
    opens_below: Floats
    closed: Floats  # S
    opened: Floats  # S
    driver: Ints  # the source that the control lies across, or -1
    sense: Floats  # the control over that source's value: 1 or -1
    slots: Indices  # (4 switches,)


@inline_kernel
def conductance_of(switches: Switches, state: CircuitState, k: int) -> float:
    return switches.closed[k] if state.switch_on[k] else switches.opened[k]


@kernel
def stamp_switches(switches: Switches, state: CircuitState, conductance: Floats) -> None:
    for k in range(len(switches.a)):
        siemens = conductance_of(switches, state, k)
        conductance[switches.slots[4 * k]] += siemens
        conductance[switches.slots[4 * k + 1]] -= siemens
        conductance[switches.slots[4 * k + 2]] -= siemens
        conductance[switches.slots[4 * k + 3]] += siemens


@kernel
def note_switch_currents(switches: Switches, state: CircuitState) -> None:
    for k in range(len(switches.a)):
        voltage = state.x[switches.a[k]] - state.x[switches.b[k]]
        state.switch_current[k] = conductance_of(switches, state, k) * voltage


@inline_kernel
def read_controls(switches: Switches, x: Floats, levels: Floats) -> None:
    for k in range(len(switches.a)):
        levels[k] = x[switches.plus[k]] - x[switches.minus[k]]


@kernel
def _next_driven_crossing(switches: Switches, state: CircuitState) -> float:
    """Return the time at which a source's present ramp will flip a switch; it saves a trial."""
    first = math.inf
    for k in range(len(switches.a)):
        source = switches.driver[k]
        if source >= 0 and state.piece_slope[source] != 0.0:
            slope = switches.sense[k] * state.piece_slope[source]
            level = state.guard_low[k] if slope < 0.0 else state.guard_high[k]
            ramp = (level - switches.sense[k] * state.piece_value[source]) / slope
            first = min(first, state.piece_start[source] + ramp)
    return first


@inline_kernel
def until_crossing(switches: Switches, state: CircuitState) -> float:
    """Return the time to the next crossing that is expected, of a source's ramp or of any guard."""
    until = _next_driven_crossing(switches, state) - state.time
    is_sooner = state.time < state.next_crossing < state.time + until
    return state.next_crossing - state.time if is_sooner else until


@kernel
def flip_switches(switches: Switches, state: CircuitState, x: Floats) -> int:
    """Flip each switch whose control has crossed, and set the guards' bounds.

    Return the last switch that flipped, or -1.
    """
    flipped = -1
    for k in range(len(switches.a)):
        control, was_on = x[switches.plus[k]] - x[switches.minus[k]], state.switch_on[k]
        is_on = control >= switches.opens_below[k] if was_on else control > switches.closes_above[k]
        state.switch_on[k] = is_on
        state.guard_low[k] = switches.opens_below[k] if is_on else -math.inf
        state.guard_high[k] = math.inf if is_on else switches.closes_above[k]
        if is_on != was_on:
            flipped = k
    return flipped
