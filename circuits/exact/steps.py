"""Solves a jump, or a whole step, in a topology that is kept. The solver then accepts it as usual.

The end of a step is exact for inputs that are parabolas. A step is cut short only so that they are,
and so that its time points can be read off a parabola too (see `stepping/spans.py`).
Whatever does not fit is left to Newton's method, and if that is often so, exact steps take a rest.
"""

import math

from _cosim.records.native import blocks, inline_kernel, kernel
from circuits.exact.diodes import (
    CORRECTED,
    ON_LINE,
    stay_off,
)
from circuits.exact.inputs import (
    first_junction,
    parts_agree,
    read_inputs,
    read_parts,
    read_sources,
    reread_parts,
)
from circuits.exact.judging import (
    MOST_PASSES,
    correct_end,
    correct_middle,
    note_room,
    sum_and_judge,
    transient,
)
from circuits.exact.jump import solve_jump
from circuits.exact.motion import note_modes, step_modes
from circuits.exact.records import Exact
from circuits.exact.showing import finish
from circuits.exact.soft import fit_soft_sources
from circuits.exact.topologies import find_topology
from circuits.model.state import shortest_step
from circuits.stamps.guards import SAME_EVENT, aim_at, guards_share, survey
from circuits.stamps.switching import read_controls, until_crossing
from circuits.stepping.solver import (
    EXACT_JUMP,
    GAMMA,
    NOT_TAKEN,
    OK,
    CircuitSolver,
)
from circuits.stepping.stages import FINEST

FUSED_MULTIPLY_ADD = True

_BRIEF = 0.05  # of a typical step: the inputs are straight for so long,
_BRIEF_SLACK = 4.0  # and a diode's line may be this many times as far off
# Steps, after which a brief one is no remedy for a miss: it would pass only by that slack, and the
# typical step would dwindle without end.
_AFTER_EDGE = 32
_MOST_TRIES = 6
_MOST_CREDIT, _LEAST_REST, _LONGEST_REST = 200, 16, 8192


@kernel
def run_exact(exact: Exact, solver: CircuitSolver) -> int:
    """The entry point."""
    is_done = solve_jump(exact, solver) if solver.exact_task == EXACT_JUMP else _step(exact, solver)
    exact.credit = min(exact.credit + (2 if is_done else -1), _MOST_CREDIT)
    exact.steps += is_done
    if exact.credit == _MOST_CREDIT:
        exact.rest = 0
    elif exact.credit < -_MOST_CREDIT and not is_done:
        exact.rest = solver.exact_rest = min(max(4 * exact.rest, _LEAST_REST), _LONGEST_REST)
        exact.credit = -_MOST_CREDIT // 2
    return OK if is_done else NOT_TAKEN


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
                return finish(exact, solver, topology, end, bend)
            step *= cut
        else:
            step = longest = min(step * share, transient(exact, solver, topology, step))
            # A part may have changed its stamps at the last time point, which no step would cure.
            has_stamped = read_parts(exact, solver, state.time, state.x, exact.weights.first)
            least = FINEST if state.since_jump < _AFTER_EDGE else _BRIEF
            if step < least * state.typical_step or not has_stamped:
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
        if not reread_parts(exact, solver, topology, state.time, state.x, weights.last):
            return 0
    read_sources(solver, state.time, weights.last)
    first = first_junction(exact, solver)
    for number in range(exact.topologies.conducting_count[topology]):
        term = exact.junctions.term[exact.topologies.conducting[topology, number]]
        weights.last[first + number] = state.offset[term]
    for k in range(first + exact.topologies.conducting_count[topology]):
        weights.first[k] = weights.last[k]
    note_modes(exact, topology, state.charge)
    note_room(exact, solver)
    return topology


@inline_kernel
def _first_try(solver: CircuitSolver, horizon: float, longest: float) -> float:
    """Return the length that ends on the next crossing or the horizon, or an even share of it."""
    state, room = solver.state, horizon - solver.state.time
    until = until_crossing(solver.switches, state)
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
    if not read_inputs(exact, solver, topology, end, is_brief):
        return math.nan, 0.0
    inputs = first_junction(exact, solver) + exact.topologies.conducting_count[topology]
    verdict, passes, error, bend = CORRECTED, 0, 0.0, 0.0
    while verdict == CORRECTED and passes < MOST_PASSES:
        step_modes(exact, topology, inputs, step)
        error, bend = sum_and_judge(exact, solver, topology, inputs)
        solver.iterations += 1
        if not error <= 1.0:
            return error, bend
        passes += 1
        if is_brief:
            verdict = correct_end(exact, solver, topology, _BRIEF_SLACK * solver.tolerance)
        else:
            verdict = correct_middle(exact, solver, topology)
    if verdict != ON_LINE or not stay_off(exact, topology, span.start_x, span.bulge_x, solver.x):
        return math.nan if is_brief else 10.0, bend
    return error if parts_agree(exact, solver, topology, end) else math.nan, bend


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
