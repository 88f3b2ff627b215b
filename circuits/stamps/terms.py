"""Nonlinear currents and charges, as the Newton iteration sees them.

A device is a few terms. A term is a current (or a charge) that leaves one row and enters another,
and depends on controls, each the difference of two unknowns. The device evaluates each term and its
slopes at the trial solution and hands them to `linearise`. A term keeps its old line for as long as
that predicts it well, so a quiet device changes nothing and the matrix needs no refactoring; the
iteration has converged when no term moved.

A coil that a term feeds differentiates what the line misses, and the more so the shorter the step.
While that shows, each solve is polished: every line is renewed at the solution, for one more pass.
"""

from _cosim.records.native import blocks, call, inline_kernel
from _cosim.records.record import Flags, Floats, Indices, Ints, Padded, Record
from circuits.model.state import CircuitState
from circuits.stamps.guards import Guards

_RATE_SLACK = 10.0  # a charge's change may be wrong by this many tolerances
EXACTING_STEPS = 300  # are polished, after one that was sensitive to what the lines miss


class Terms(Record):
    source: Indices  # (terms,) the row that it leaves
    sink: Indices  # (terms,) the row that it enters
    source_offset: Indices  # (terms,) where those rows are in the solver's `offsets`
    sink_offset: Indices
    is_charge: Flags  # (terms,)
    floor: Floats  # (terms,) an error that is always small enough, in the term's unit
    first: Indices  # (terms + 1,) its first control
    plus: Indices  # (controls,)
    minus: Indices  # (controls,)
    # Each slope is stamped on up to four entries, for those of ground are left out.
    stamp_control: Indices  # (stamps,)
    stamp_slot: Indices  # in the solver's `slopes`
    stamp_sign: Floats
    miss: Floats  # (terms,) the true value less the line's, at the last evaluation
    charges: Indices  # the terms that are charges
    state: CircuitState
    guards: Guards
    # The conductance beside a term is the sum of some entries of G, as last assembled.
    first_shunt: Indices  # (terms + 1,)
    shunt_slot: Indices
    conductance: Floats
    x: Floats  # the trial solution
    time: float  # s, of the trial solution
    tolerance: float  # relative
    only_guards: bool  # find the levels of the guards, and leave the lines as they are
    restart: bool  # the old lines are not to be trusted: renew all, and do not limit
    polishes: bool  # renew even the lines that hold, which does not count as moving
    is_polished: bool  # one was so renewed in this pass
    moved: int  # the last term that was renewed or limited in this pass, or -1
    # The lines as they were before the trials for a step, and `restart` as it was.
    kept_offset: Padded
    kept_slope: Padded
    kept_at: Padded
    kept_restart: bool


class DeviceTables(Record):
    """The addresses of each group's entry point and table (see `devices/tables.py`)."""

    entry: Ints
    table: Ints


@inline_kernel
def evaluate_devices(devices: DeviceTables, terms: Terms) -> None:
    terms.moved, terms.is_polished = -1, False
    for group in range(len(devices.entry)):
        call(devices.entry[group], devices.table[group], terms)


@inline_kernel
def control(terms: Terms, term: int, number: int) -> float:
    """Return the trial value of one of a term's controls."""
    index = terms.first[term] + number
    return terms.x[terms.plus[index]] - terms.x[terms.minus[index]]


@inline_kernel
def last_control(terms: Terms, term: int, number: int) -> float:
    """Return the value at which a control was last evaluated, from which a step is limited."""
    return terms.state.at[terms.first[term] + number]


@inline_kernel
def shunt_of(terms: Terms, term: int) -> float:
    """Return the conductance, in S, that joins the two ends of a term directly."""
    siemens = 0.0
    for k in range(terms.first_shunt[term], terms.first_shunt[term + 1]):
        siemens += terms.conductance[terms.shunt_slot[k]]
    return abs(siemens)


@inline_kernel
def linearise(
    terms: Terms,
    term: int,
    value: float,
    controls: Floats | tuple[float, ...],
    slopes: Floats | tuple[float, ...],
) -> None:
    """Take a term's value and slopes at these (perhaps limited) values of its controls."""
    state = terms.state
    first = terms.first[term]
    predicted = state.offset[term]
    rounding = stiffness = 0.0
    for k in range(len(controls)):
        predicted += state.slope[first + k] * controls[k]
        rounding += abs(slopes[k] * controls[k])
        stiffness += abs(state.slope[first + k]) - 1e3 * abs(slopes[k])
        state.at[first + k] = controls[k]
    scale = abs(value)
    if len(controls) == 0:  # it follows time alone, and is known exactly
        scale = 0.0
    elif terms.is_charge[term]:  # its rate must be right too, however short the step
        scale = min(scale, _RATE_SLACK * abs(value - state.settled_value[term]))
    allowed = terms.tolerance * scale + terms.floor[term] + 1e-14 * (rounding + abs(value))
    # A line that is far too stiff agrees with anything, for it has forced its control to zero.
    holds = abs(predicted - value) <= allowed < 1e300 and stiffness < 1e6 and not terms.restart
    if holds and (not terms.polishes or predicted == value):
        state.value[term] = predicted  # what the circuit was solved with, so that currents add up
        terms.miss[term] = value - predicted
        return
    state.value[term] = value
    terms.miss[term] = 0.0
    for k in range(len(controls)):
        state.slope[first + k] = slopes[k]
        value -= slopes[k] * controls[k]
    state.offset[term] = value
    if holds:
        terms.is_polished = True
    else:
        terms.moved = term


@inline_kernel
def keep_lines(terms: Terms) -> None:
    state, terms.kept_restart = terms.state, terms.restart
    for k in blocks(0, len(state.offset)):
        terms.kept_offset[k] = state.offset[k]
    for k in blocks(0, len(state.slope)):
        terms.kept_slope[k], terms.kept_at[k] = state.slope[k], state.at[k]


@inline_kernel
def restore_lines(terms: Terms) -> None:
    state, terms.restart = terms.state, terms.kept_restart
    for k in blocks(0, len(state.offset)):
        state.offset[k] = terms.kept_offset[k]
    for k in blocks(0, len(state.slope)):
        state.slope[k], state.at[k] = terms.kept_slope[k], terms.kept_at[k]


@inline_kernel
def along_line(terms: Terms, term: int, change: Floats) -> float:
    """Return how far a term moves along its line when the unknowns change by this much."""
    moved = 0.0
    for k in range(terms.first[term], terms.first[term + 1]):
        moved += terms.state.slope[k] * (change[terms.plus[k]] - change[terms.minus[k]])
    return moved


@inline_kernel
def settle_charges(terms: Terms) -> None:
    """Move each charge's line onto its true value at an accepted point.

    What it missed by would otherwise flow in the next step, as a spike if that is very short.
    """
    state = terms.state
    for k in range(len(terms.charges)):
        term = terms.charges[k]
        miss = terms.miss[term]
        state.offset[term] += miss
        state.settled_value[term] = state.value[term] + miss
        state.charge[terms.source[term]] += miss
        state.charge[terms.sink[term]] -= miss
    state.charge[0] = 0.0


@inline_kernel
def stamp_term_slopes(terms: Terms, slopes: Floats) -> None:
    for k in range(len(terms.stamp_slot)):
        slope = terms.state.slope[terms.stamp_control[k]]
        slopes[terms.stamp_slot[k]] += terms.stamp_sign[k] * slope


@inline_kernel
def stamp_term_offsets(terms: Terms, offsets: Floats) -> None:
    for term in range(len(terms.source)):
        offset = terms.state.offset[term]
        offsets[terms.source_offset[term]] += offset
        offsets[terms.sink_offset[term]] -= offset
