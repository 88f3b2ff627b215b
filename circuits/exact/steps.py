"""Solves a jump, or a whole step, in a topology that is kept. The solver then accepts it as usual.

The end of a step is exact for inputs that are parabolas. A step is cut short only so that they are,
and so that its time points can be read off a parabola too (see `stepping/spans.py`).
Whatever does not fit is left to Newton's method, and if that is often so, exact steps take a rest.
"""

import math

from _cosim.records.native import blocks, inline_kernel, kernel, larger, largest, total, zero_block
from circuits.exact.diodes import (
    CORRECTED,
    ON_LINE,
    across,
    correction,
    read_lines,
    set_lines,
    stay_off,
)
from circuits.exact.inputs import (
    find_charges,
    first_junction,
    keeps_slopes,
    on_line,
    parts_agree,
    read_parts,
    read_sources,
    show_inputs,
)
from circuits.exact.motion import jump_modes, note_modes, step_modes
from circuits.exact.records import Exact
from circuits.exact.soft import fit_soft_sources
from circuits.exact.topologies import find_topology, guess_topology
from circuits.model.state import shortest_step
from circuits.stamps.guards import SAME_EVENT, aim_at, guards_share, survey
from circuits.stamps.switching import next_driven_crossing, read_controls
from circuits.stepping.judging import LEAST_SWING
from circuits.stepping.solver import (
    AT_STAGE,
    EXACT_JUMP,
    GAMMA,
    MEAN_SHARE,
    NOT_TAKEN,
    OK,
    STAGE_SHARE,
    CircuitSolver,
)
from circuits.stepping.spans import open_span
from circuits.stepping.stages import FINEST, meter

FUSED_MULTIPLY_ADD = True

# Shares of the error that is allowed.
_OF_PARABOLA = 0.3  # by which the solution may be off the parabola, or leap at the start
_OF_LINES = 0.72  # by which the parabola may be off the lines between time points
_MOST_POINTS = 16  # in a step
_BRIEF = 0.05  # of a typical step: the inputs are straight for so long,
_BRIEF_SLACK = 4.0  # and a diode's line may be this many times as far off
_MOST_PASSES, _MOST_TRIES = 3, 6
_MOST_CREDIT, _LEAST_REST, _LONGEST_REST = 200, 16, 8192


@kernel
def run_exact(exact: Exact, solver: CircuitSolver) -> int:
    """The entry point."""
    is_done = _jump(exact, solver) if solver.exact_task == EXACT_JUMP else _step(exact, solver)
    exact.credit = min(exact.credit + (2 if is_done else -1), _MOST_CREDIT)
    exact.steps += is_done
    if exact.credit == _MOST_CREDIT:
        exact.rest = 0
    elif exact.credit < -_MOST_CREDIT and not is_done:
        exact.rest = solver.exact_rest = min(max(4 * exact.rest, _LEAST_REST), _LONGEST_REST)
        exact.credit = -_MOST_CREDIT // 2
    return OK if is_done else NOT_TAKEN


@kernel
def _jump(exact: Exact, solver: CircuitSolver) -> bool:
    """Solve for `x` and `charge` at `trial_time`, in the topology that came last time."""
    state, topologies, values = solver.state, exact.topologies, exact.weights.last
    exact.before, exact.has_strayed = min(state.topology, topologies.count), False
    if not read_parts(exact, solver, solver.trial_time, state.x, values):
        return False
    topology = guess_topology(exact, solver)
    if topology == 0:
        return False
    solver.hooks.slopes_moved, solver.stale = False, True
    read_sources(solver, solver.trial_time, values)
    note_modes(exact, topology, state.charge)
    first, count = first_junction(exact, solver), topologies.conducting_count[topology]
    for number in range(count):
        values[first + number] = topologies.offset[
            topology, topologies.conducting[topology, number]
        ]
    verdict, passes = CORRECTED, 0
    while verdict == CORRECTED and passes < _MOST_PASSES:
        jump_modes(exact, topology, first + count, solver.alpha, solver.x)
        verdict, passes = _correct_end(exact, solver, topology, solver.tolerance), passes + 1
    solver.iterations += 1
    if verdict != ON_LINE or not stay_off(exact, topology, solver.x, exact.nothing, solver.x):
        return False
    if not parts_agree(exact, solver, topology, solver.trial_time):
        return False
    read_controls(solver.switches, solver.x, solver.guards.level)
    set_lines(exact, solver, topology)
    for number in range(count):
        k = topologies.conducting[topology, number]
        state.offset[exact.junctions.term[k]] = values[first + number]
        topologies.offset[topology, k] = values[first + number] + exact.changes[number]
    read_lines(exact, solver, solver.x, state.value)
    find_charges(exact, solver, solver.x, values, solver.charge)
    for k in blocks(0, len(state.x)):
        solver.history[k] = state.charge[k]
    if topology != exact.before:
        topologies.following[exact.before] = topology
    solver.is_refined, solver.topology = False, topology
    return True


@kernel
def _correct_end(exact: Exact, solver: CircuitSolver, topology: int, tolerance: float) -> int:
    """Check the conducting diodes at `x`. If one is too far off its line, move all the lines."""
    topologies, offsets = exact.topologies, exact.weights.last
    first, count = first_junction(exact, solver), topologies.conducting_count[topology]
    worst = ON_LINE
    for number in range(count):
        k = topologies.conducting[topology, number]
        volts, offset = across(exact, k, solver.x), offsets[first + number]
        exact.changes[number], verdict = correction(exact, topology, k, volts, offset, tolerance)
        worst = max(worst, verdict)
    for number in range(count if worst == CORRECTED else 0):
        offsets[first + number] += exact.changes[number]
    return worst


@kernel
def _correct_middle(exact: Exact, solver: CircuitSolver, topology: int) -> int:
    """Likewise at the middle of a step, and then at its end."""
    topologies, weights, span = exact.topologies, exact.weights, solver.span
    first, count = first_junction(exact, solver), topologies.conducting_count[topology]
    worst = ON_LINE
    for number in range(count):
        k, row = topologies.conducting[topology, number], first + number
        volts = across(exact, k, span.start_x) + across(exact, k, solver.x)
        volts = 0.5 * volts + 0.25 * across(exact, k, span.bulge_x)
        offset = 0.5 * (weights.first[row] + weights.last[row]) + 0.25 * weights.bulge[row]
        change, verdict = correction(exact, topology, k, volts, offset, solver.tolerance)
        exact.values[row], worst = offset + change, max(worst, verdict)
    worst = max(worst, _correct_end(exact, solver, topology, solver.tolerance))
    for row in range(first, first + count if worst == CORRECTED else first):
        weights.bulge[row] = 4.0 * exact.values[row] - 2.0 * (
            weights.first[row] + weights.last[row]
        )
    return worst


@kernel
def _step(exact: Exact, solver: CircuitSolver) -> bool:
    """Plan a span that ends no later than `trial_time`, with `x` and `charge` at its end."""
    state, topologies, horizon = solver.state, exact.topologies, solver.trial_time
    shortest = shortest_step(state.time)
    topology = _begin(exact, solver) if horizon - state.time > shortest else 0
    if topology == 0:
        return False
    longest = topologies.longest[topology] if state.since_jump == 0 else exact.longest
    step, failures = _first_try(solver, horizon, longest), 0
    while failures < _MOST_TRIES:
        end = horizon if state.time + step * (1.0 + SAME_EVENT) >= horizon else state.time + step
        end = fit_soft_sources(exact, solver, topology, end)
        step = end - state.time
        error, bend = _solve(exact, solver, topology, end)
        if error != error:
            break
        share = 0.9 * math.exp(-math.log(max(error, 1e-3)) / 3.0) if error > 0.01 else 4.0
        if error <= 1.0:
            longest = step * share if error > 0.5 else max(step * share, longest)
            cut = _guards_share(solver, step, shortest)
            if cut == 1.0:
                _learn(exact, solver, topology, longest, step)
                return _finish(exact, solver, topology, end, bend)
            step *= cut
        else:
            step = longest = min(step * share, _transient(exact, solver, topology, step))
            if step < FINEST * state.typical_step:
                break
        solver.rejections += 1
        failures += 1
    return False


@inline_kernel
def _begin(exact: Exact, solver: CircuitSolver) -> int:
    """Find the topology, and the inputs, the modes and the room for error at the start."""
    state, weights, topology = solver.state, exact.weights, solver.state.topology
    is_new = topology == 0 or exact.has_strayed
    if is_new:
        topology, exact.has_strayed = find_topology(exact, solver), False
        if topology == 0:
            return 0
    if is_new or state.at_break or state.may_have_jumped:
        has_stamped = read_parts(exact, solver, state.time, state.x, weights.last)
        if not (has_stamped and keeps_slopes(exact, solver, topology)):
            return 0
    read_sources(solver, state.time, weights.last)
    first = first_junction(exact, solver)
    for number in range(exact.topologies.conducting_count[topology]):
        term = exact.junctions.term[exact.topologies.conducting[topology, number]]
        weights.last[first + number] = state.offset[term]
    for k in range(first + exact.topologies.conducting_count[topology]):
        weights.first[k] = weights.last[k]
    note_modes(exact, topology, state.charge)
    for index in range(solver.storing_count):
        exact.room[solver.lu.column[solver.storing_slot[index]]] = math.inf
    for index in range(solver.storing_count):
        slot = solver.storing_slot[index]
        row, column = solver.entry_row[slot], solver.lu.column[slot]
        scale = state.peak_charge[row]
        if solver.may_ring:  # as in `stepping/judging.py`
            swing = solver.swing_time[row] * (state.peak_rate[row] + 1e-100)
            scale = min(scale, max(swing, LEAST_SWING * scale))
        allowed = solver.tolerance * scale + solver.scales.charge[row]
        exact.room[column] = min(exact.room[column], allowed / abs(exact.capacitance[index]))
    return topology


@inline_kernel
def _first_try(solver: CircuitSolver, horizon: float, longest: float) -> float:
    """Return the length that ends on the next crossing or the horizon, or an even share of it."""
    state, room = solver.state, horizon - solver.state.time
    until = next_driven_crossing(solver.switches, state) - state.time
    if state.time < state.next_crossing < state.time + until:
        until = state.next_crossing - state.time
    if 0.0 < until < room * (1.0 - SAME_EVENT):
        room = aim_at(1.0, until, shortest_step(state.time))
    longest = min(1.1 * longest, solver.max_step, solver.sources.max_step)
    return room if room <= 1.0001 * longest else min(longest, 0.5 * room)


@inline_kernel
def _solve(exact: Exact, solver: CircuitSolver, topology: int, end: float) -> tuple[float, float]:
    """Return a step's error, or NaN if no shorter one would do; and how far it bends.

    Both are shares of what is allowed. The error goes as the cube of the length.
    """
    state, span, step = solver.state, solver.span, end - solver.state.time
    is_brief = step < _BRIEF * state.typical_step
    if not _read_inputs(exact, solver, topology, end, is_brief):
        return math.nan, 0.0
    inputs = first_junction(exact, solver) + exact.topologies.conducting_count[topology]
    verdict, passes, error, bend = CORRECTED, 0, 0.0, 0.0
    while verdict == CORRECTED and passes < _MOST_PASSES:
        step_modes(exact, topology, inputs, step)
        error, bend = _sum_and_judge(exact, solver, topology, inputs)
        solver.iterations += 1
        if not error <= 1.0:
            return error, bend
        passes += 1
        if is_brief:
            verdict = _correct_end(exact, solver, topology, _BRIEF_SLACK * solver.tolerance)
        else:
            verdict = _correct_middle(exact, solver, topology)
    if verdict != ON_LINE or not stay_off(exact, topology, span.start_x, span.bulge_x, solver.x):
        return math.nan if is_brief else 10.0, bend
    return error if parts_agree(exact, solver, topology, end) else math.nan, bend


@inline_kernel
def _read_inputs(
    exact: Exact, solver: CircuitSolver, topology: int, end: float, is_brief: bool
) -> bool:
    state, weights, sources = solver.state, exact.weights, solver.sources
    first, middle = first_junction(exact, solver), 0.5 * (solver.state.time + end)
    if not is_brief:
        read_sources(solver, middle, weights.bulge)
        has_stamped = read_parts(exact, solver, middle, state.x, weights.bulge)
        if not (has_stamped and keeps_slopes(exact, solver, topology)):
            return False
    read_sources(solver, end, weights.last)
    if not (
        read_parts(exact, solver, end, state.x, weights.last)
        and keeps_slopes(exact, solver, topology)
    ):
        return False
    for row in range(1, first + exact.topologies.conducting_count[topology]):
        is_source = row <= len(sources.kind)
        if row >= first or (is_source and sources.is_gate[row - 1]):
            weights.bulge[row], weights.last[row] = 0.0, weights.first[row]
        elif is_source and sources.is_soft[row - 1]:
            weights.bulge[row], weights.last[row] = (
                exact.soft.bulge[row - 1],
                exact.soft.last[row - 1],
            )
        elif is_brief:
            weights.bulge[row] = 0.0
        else:
            ends = weights.first[row] + weights.last[row]
            weights.bulge[row] = 4.0 * weights.bulge[row] - 2.0 * ends
    return True


@inline_kernel
def _sum_and_judge(
    exact: Exact, solver: CircuitSolver, topology: int, inputs: int
) -> tuple[float, float]:
    """Find the parabola of x, and return what `_solve` does."""
    state, span, weights = solver.state, solver.span, exact.weights
    first_row, tolerance = exact.topologies.first_row[topology], solver.tolerance
    leap_floor = solver.hooks.floor_watched if state.may_have_jumped else solver.scales.x
    error, bend, leap = zero_block(), zero_block(), zero_block()
    for k in blocks(0, len(state.x)):
        first, bulge, last, excess = zero_block(), zero_block(), zero_block(), zero_block()
        for row in range(inputs):
            shape = exact.shapes[first_row + row][k]
            first = first + weights.first[row] * shape
            bulge = bulge + weights.bulge[row] * shape
            last = last + weights.last[row] * shape
        inputs_bulge = abs(bulge)
        for row in range(inputs, inputs + 2 * exact.mode_count):
            shape = exact.shapes[first_row + row][k]
            first = first + weights.first[row] * shape
            bulge = bulge + weights.bulge[row] * shape
            last = last + weights.last[row] * shape
            excess = excess + exact.excess[row] * abs(shape)
        span.start_x[k], span.bulge_x[k], span.end_x[k], solver.x[k] = first, bulge, last, last
        relative = tolerance * larger(abs(last), state.peak_x[k]) + state.noise[k] + 1e-300
        per_error = exact.per_error[k] = larger(
            1.0 / (relative + solver.scales.x[k]), 1.0 / (exact.room[k] + 1e-300)
        )
        error = larger(
            error, per_error * larger(excess * (1.0 / _OF_PARABOLA), 0.25 * inputs_bulge)
        )
        bend = larger(bend, per_error * abs(bulge))
        leap = larger(leap, abs(first - state.x[k]) - _OF_PARABOLA * (relative + leap_floor[k]))
        leap = leap + 0.0 * last  # which is NaN if that is not finite
    lines = largest(bend) * (0.25 / _OF_LINES)
    crowding = lines * (1.0 / _MOST_POINTS**2)
    return max(largest(error), crowding) if total(leap) == 0.0 else math.nan, lines


@kernel
def _transient(exact: Exact, solver: CircuitSolver, topology: int, step: float) -> float:
    """Return a length that suits the fastest mode that is too large to pass over."""
    topologies = exact.topologies
    inputs = first_junction(exact, solver) + topologies.conducting_count[topology]
    for mode in range(exact.mode_count):
        row, rate = inputs + 2 * mode, topologies.rate[topology, mode]
        real = exact.shapes[topologies.first_row[topology] + row]
        imaginary, seen = exact.shapes[topologies.first_row[topology] + row + 1], zero_block()
        for k in blocks(0, len(real)):
            seen = larger(seen, exact.per_error[k] * (abs(real[k]) + abs(imaginary[k])))
        if largest(seen) * exact.excess[row] > _OF_PARABOLA:
            step = min(step, 3.0 / (abs(rate.real) + abs(rate.imag)))
    return step


@inline_kernel
def _guards_share(solver: CircuitSolver, step: float, shortest: float) -> float:
    span, guards = solver.span, solver.guards
    for k in blocks(0, len(solver.x)):
        early = span.start_x[k] + GAMMA * span.bulge_x[k]
        solver.stage_x[k] = GAMMA * span.end_x[k] + (1.0 - GAMMA) * early
    read_controls(solver.switches, solver.stage_x, guards.stage_level)
    read_controls(solver.switches, solver.x, guards.level)
    survey(guards, solver.state, GAMMA)
    return guards_share(guards, step, shortest)


@inline_kernel
def _learn(exact: Exact, solver: CircuitSolver, topology: int, longest: float, step: float) -> None:
    """Note how long the next step may be, and the next that begins at this edge."""
    if solver.state.since_jump == 0:
        exact.topologies.longest[topology] = longest
    exact.longest = max(longest, 1.5 * step)


@inline_kernel
def _finish(exact: Exact, solver: CircuitSolver, topology: int, end: float, bend: float) -> bool:
    """Leave the solver as after a refined step that is to be shown as a span."""
    state, span, weights = solver.state, solver.span, exact.weights
    step, first = end - state.time, first_junction(exact, solver)
    points = math.ceil(max(step / solver.spacing - 1e-3, math.sqrt(bend), 1.0))
    open_span(span, state.time, end, step / points)
    state.step = min(step / math.sqrt(bend + 1e-12), max(4.0 * step, state.step))
    solver.alpha, solver.trial_time, state.bending = 1.0 / step, end, 0.0
    solver.is_refined, solver.bend_share, solver.topology = True, 1.0, topology
    find_charges(exact, solver, span.end_x, weights.last, solver.charge)
    find_charges(exact, solver, span.bulge_x, weights.bulge, span.bulge_charge)
    if solver.meter != 0:
        _show_stage(exact, solver, topology)
    for k in blocks(0, len(state.x)):
        state.x[k], solver.x[k] = span.start_x[k], span.end_x[k]
        span.start_charge[k] = state.charge[k]
        solver.history[k] = state.charge[k] + span.bulge_charge[k]
        solver.shift[k] = solver.flow_shift[k] = 0.0
    for k in blocks(0, len(state.value)):
        span.start_offset[k] = span.bulge_offset[k] = 0.0
    for number in range(exact.topologies.conducting_count[topology]):
        term, row = (
            exact.junctions.term[exact.topologies.conducting[topology, number]],
            first + number,
        )
        state.offset[term], span.bulge_offset[term] = weights.last[row], weights.bulge[row]
        span.start_offset[term] = weights.first[row] - weights.last[row]
    read_lines(exact, solver, solver.x, state.value)
    return True


@inline_kernel
def _show_stage(exact: Exact, solver: CircuitSolver, topology: int) -> None:
    """Show the meter a first stage, on the lines that have the step's means and its changes."""
    state, span, first = solver.state, solver.span, first_junction(exact, solver)
    read_lines(exact, solver, span.start_x, state.settled_value)
    for k in blocks(0, len(state.x)):
        line = GAMMA * span.end_x[k] + (1.0 - GAMMA) * span.start_x[k]
        solver.x[k] = solver.stage_x[k] = line + MEAN_SHARE * span.bulge_x[k]
    for number in range(exact.topologies.conducting_count[topology]):
        term = exact.junctions.term[exact.topologies.conducting[topology, number]]
        state.offset[term] = on_line(exact.weights, first + number, GAMMA, MEAN_SHARE)
    read_lines(exact, solver, solver.stage_x, state.value)
    for k in blocks(0, len(state.value)):
        solver.stage_value[k] = state.value[k]
    show_inputs(exact, solver, GAMMA, STAGE_SHARE)
    meter(solver, AT_STAGE)
    show_inputs(exact, solver, 1.0, 0.0)
