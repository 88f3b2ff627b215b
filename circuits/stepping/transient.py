"""Takes one accepted time step: chooses its length, and lands it on edges and crossings."""

import math

from _cosim.records.native import blocks, call, inline_kernel, kernel, larger, largest, zero_block
from circuits.model.state import next_request, resolution, shortest_step
from circuits.stamps.gates import next_stop
from circuits.stamps.guards import SAME_EVENT, aim_at, guards_share, settle_guards, survey
from circuits.stamps.hook_stamps import run_pre_steps
from circuits.stamps.recall import note_step, recall_step
from circuits.stamps.sources import next_soft_corner, turn_corners
from circuits.stamps.switching import (
    flip_switches,
    note_switch_currents,
    read_controls,
    until_crossing,
)
from circuits.stamps.terms import EXACTING_STEPS, keep_lines, restore_lines
from circuits.stepping.judging import judge
from circuits.stepping.jumps import jump, pass_instant, polish_point, step_over
from circuits.stepping.scales import rescale
from circuits.stepping.solver import (
    AT_POINT,
    AT_PUBLISHED,
    CHATTER,
    EXACT_STEP,
    GAMMA,
    HOOK_RAISED,
    NEEDS_CODE,
    NEEDS_MEMORY,
    NO_CONVERGENCE,
    NOT_TAKEN,
    OK,
    REVIEW,
    UNLINKED,
    CircuitSolver,
)
from circuits.stepping.spans import REST, is_spanning, plan_span, show_point
from circuits.stepping.stages import accept, begin, discard, meter, settle, solve_stage, try_exact

TAKE_STEP, SETTLE, PUBLISH = range(3)  # the tasks of `run_solver`

_SLIVER = 0.05  # a step shorter than this share of the usual may be of first order,
_SLIVER_ERROR = 0.03  # if its error is under this share of what is allowed
_SAFETY = 0.85  # the next step is this share of the one that would just pass,
_STRETCH = 1.15  # but may be this much longer, to reach an edge or a limit
_SPAN = 7.0  # or this much longer, to go from one edge to the next
_UNSEEN = 0.5  # a step that is longer than `spacing` is at most this share of the one allowed
_ASTRAY = 10.0  # errors allowed
_MOST_AIMS = 6
_MAX_HASTY_EVENTS = 2000


@kernel
def run_solver(solver: CircuitSolver) -> int:
    """The solver's entry point: a step up to `limit`, or one of the two tasks of starting."""
    if solver.task == SETTLE:
        turn_corners(solver.sources, solver.state, solver.trial_time)
        return settle(solver, False)
    if solver.task == PUBLISH:
        note_switch_currents(solver.switches, solver.state)
        settle_guards(solver.guards, solver.state, False)
        rescale(solver.scales, solver.state)
        return OK if run_pre_steps(solver.hooks) else HOOK_RAISED
    return take_step(solver)


@kernel
def take_step(solver: CircuitSolver) -> int:
    """Advance to the next time point, no later than `limit`, and run the parts' `pre_step`."""
    status = _next_point(solver) if is_spanning(solver) else _new_step(solver)
    if status != OK:
        return status
    if not run_pre_steps(solver.hooks):
        return HOOK_RAISED
    meter(solver, AT_POINT if solver.last_point == AT_POINT else AT_PUBLISHED)
    return OK


@inline_kernel
def _new_step(solver: CircuitSolver) -> int:
    if solver.state.time >= solver.state.review_at and solver.fixed_step == 0.0:
        return REVIEW
    solver.seems_noisy = False
    status = _retake_charges(solver) if solver.retake_charges else OK
    if status != OK:
        return status
    return _fixed_step(solver) if solver.fixed_step > 0.0 else _controlled_step(solver)


@kernel
def _next_point(solver: CircuitSolver) -> int:
    span, state = solver.span, solver.state
    if not show_point(solver):
        return OK
    if len(solver.gates.source) > 0:  # their levels were not known when the step was surveyed
        read_controls(solver.switches, state.x, state.guard_level)
        flipped = flip_switches(solver.switches, state, state.x)
        if flipped >= 0:
            solver.guards.crossing, solver.guards.culprit = 1.0, flipped
    return _pass_guards(solver, span.end - span.start)


@kernel
def _next_edge(solver: CircuitSolver) -> float:
    state = solver.state
    solver.span.corner = turn_corners(solver.sources, state, state.time + resolution(state.time))
    return next_request(state, solver.span.corner)


@inline_kernel
def _horizon(solver: CircuitSolver, edge: float) -> float:
    """Return the edge or the limit, whichever comes first; the later if they are as one."""
    horizon = min(edge, solver.limit)
    return max(edge, solver.limit) if abs(edge - solver.limit) <= resolution(horizon) else horizon


@kernel
def _controlled_step(solver: CircuitSolver) -> int:
    state = solver.state
    shortest = shortest_step(state.time)
    horizon = _horizon(solver, _next_edge(solver))
    if solver.exact_rest == 0 and solver.exact == UNLINKED:
        return NEEDS_CODE
    nearest = next_soft_corner(solver.sources, state, horizon)
    if state.commanded and pass_instant(solver, nearest, shortest):
        return OK
    if not (state.jump or state.commanded):
        solver.guards.holds = True
        status = _longest_step(solver, horizon, shortest)
        solver.guards.holds = False
        if status != NOT_TAKEN:
            return status
    status = jump(solver, nearest, shortest)
    solver.exact_rest -= solver.exact_rest > 0
    if status == NO_CONVERGENCE and solver.may_coarsen and solver.terms.moved >= 0:
        return step_over(solver, nearest)
    return status


@inline_kernel
def _longest_step(solver: CircuitSolver, horizon: float, shortest: float) -> int:
    """Where points may be read off a span, pass the corners of gates, and try an exact step."""
    state, sources = solver.state, solver.sources
    may_span = not solver.records_flows and state.span_rest == 0 and state.time >= sources.startup
    if may_span and len(solver.gates.source) > 0:
        stop = next_request(state, next_stop(sources, solver.switches, state))
        horizon = _horizon(solver, stop)
    if may_span and solver.exact_rest == 0 and (state.topology > 0 or state.since_jump == 0):
        solver.trial_time = horizon
        status = try_exact(solver, EXACT_STEP)
        if status == OK:
            span = solver.span
            accept(solver, span.end, span.end - span.start, True)
            return _next_point(solver)
        if status != NOT_TAKEN:
            return status
    # The rates at the end of an exact step are only roughly known.
    state.at_break |= state.topology > 0 and state.since_jump > 0
    return _smooth_step(solver, next_soft_corner(sources, state, horizon), shortest)


@kernel
def _smooth_step(solver: CircuitSolver, horizon: float, shortest: float) -> int:
    """Take the longest step that its error allows, unless a discontinuity is in the way."""
    state, guards = solver.state, solver.guards
    if state.at_break or state.since_jump == 0:
        recall_step(state)
    step, aimed, most = _first_try(solver, horizon, shortest)
    is_sliver = shortest < step < _SLIVER * min(state.step, state.typical_step)
    if is_sliver and guards.are_straight and not state.may_have_jumped:
        end = min(state.time + step, horizon) if aimed else _fit(state.time, step, horizon)
        status = NOT_TAKEN if _passes_corner(solver, end) else _sliver(solver, end, shortest)
        if status != NOT_TAKEN:
            return status
    failures, earlier_error, has_missed = 0, math.inf, False
    keep_lines(solver.terms)
    while not state.jump and horizon - state.time > shortest:
        end = min(state.time + step, horizon) if aimed else _fit(state.time, step, horizon)
        step = end - state.time
        factorings = solver.factorings
        status = solve_stage(solver, step, 1)
        if status == OK:
            status = solve_stage(solver, step, 2)
        if status == HOOK_RAISED or status == NEEDS_MEMORY:
            return discard(solver, status)
        shrink, hard_error, soft_error, aimed = 0.125, 0.0, 0.0, False
        if status == OK:
            is_linear = solver.factorings <= factorings + 1
            hard_error, soft_error = judge(solver, step, most if is_linear else 1.0)
            error = max(hard_error, soft_error, 1e-12)
            if state.coarsest > 0.0:
                error = min(error, 0.7 * (step / state.coarsest) ** 2)
            cut = guards_share(guards, step, shortest)
            if error <= (most if solver.is_smooth else 1.0) and cut == 1.0:
                if state.edge != 0:
                    note_step(state, step, _SAFETY / math.sqrt(error), has_missed)
                return _take(solver, end, error)
            shrink = max(_SAFETY / math.sqrt(error), 0.03) if error > 1.0 else 1.0
            shrink, aimed = min(shrink, cut), cut < shrink
        discard(solver, status)
        if max(hard_error, soft_error) > _ASTRAY and solver.lines_moved > 0:
            restore_lines(solver.terms)  # they may be on a latch's other state, and lead back there
            solver.stale_lines = True
        if soft_error > max(1.02 * earlier_error, hard_error, 1.0) and state.exacting == 0:
            state.exacting, shrink = EXACTING_STEPS, 1.0  # the lines' errors are what is amplified
            polish_point(solver)
        earlier_error = soft_error if soft_error > 1.0 else math.inf
        if most > 1.0 and not aimed:
            most, state.long_rest = 1.0, REST
        if state.may_have_jumped and (status != OK or soft_error > 2.0 * max(hard_error, 1.0)):
            break  # the charges do not explain the miss
        step *= shrink
        failures, has_missed = failures + 1, has_missed or not aimed
        # A miss that begins at a break, or outlasts shorter steps, is a discontinuity.
        is_soft = soft_error > 1.0 and (state.at_break or failures > 3)
        state.jump = step < shortest or is_soft or (aimed and failures > _MOST_AIMS)
        if not aimed or failures > _MOST_AIMS:
            state.step = max(step, shortest)
    return NOT_TAKEN


@inline_kernel
def _take(solver: CircuitSolver, end: float, error: float) -> int:
    """Accept a step, choose the length of the next, and go to the step's first time point."""
    state = solver.state
    step = end - state.time
    bending = math.sqrt(error) / step
    proposal = _SAFETY / bending
    if bending > state.bending > 0.0:  # expect it to go on rising (Gustafsson)
        proposal *= max(state.bending / bending, 0.5)
    state.bending = bending if 0.1 < error <= 1.0 else 0.0
    if proposal > solver.spacing:  # whole spacings, so that there are no more points than need be
        proposal = solver.spacing * max(
            math.floor(min(_UNSEEN * proposal / solver.spacing, 1e9)), 1
        )
    state.step = min(proposal, max(4.0 * step, state.step))
    for_error = math.sqrt(error) / _SAFETY if solver.is_smooth else 1.0
    points = math.ceil(max(step / solver.spacing - 1e-3, for_error))
    if points == 1 and not _passes_corner(solver, end):
        accept(solver, end, GAMMA * step, True)
        return _pass_guards(solver, step)
    plan_span(solver, end, step / points)
    accept(solver, end, GAMMA * step, True)
    return _next_point(solver)


@inline_kernel
def _passes_corner(solver: CircuitSolver, end: float) -> bool:
    return end > solver.span.corner + resolution(end)


@inline_kernel
def _first_try(solver: CircuitSolver, horizon: float, shortest: float) -> tuple[float, bool, float]:
    """Return the length to try, whether it is aimed at a crossing, and the error that it may have.

    Among edges that come often, one step may span from each to the next.
    """
    state, room = solver.state, horizon - solver.state.time
    longest = min(
        solver.spacing if solver.records_flows else solver.max_step, solver.sources.max_step
    )
    if state.time < state.growing_until:
        longest = min(longest, state.growing_step)
    step = min(max(state.step, state.coarsest), longest)
    until = until_crossing(solver.switches, state)
    aimed = 0.0 < until < room * (1.0 - SAME_EVENT)
    wanted = min(aim_at(1.0, until, shortest), room) if aimed else room
    if wanted < min(_STRETCH * step, longest):
        return wanted, aimed, 1.0
    may_span = not solver.records_flows and state.since_jump < 3
    may_span &= state.span_rest == 0 and state.long_rest == 0
    if may_span and wanted < min(_SPAN * step, longest) and not state.may_have_jumped:
        return wanted, aimed, (_SPAN / _SAFETY) ** 2
    return step, False, 1.0


@kernel
def _sliver(solver: CircuitSolver, end: float, shortest: float) -> int:
    """Try backward Euler, at half the cost, for a step that an edge has cut very short.

    Its error is half of how far the charges leave their tangents.
    """
    state, guards = solver.state, solver.guards
    step = end - state.time
    begin(solver)
    solver.alpha, solver.trial_time = 1.0 / step, end
    status = call(solver.newton, solver, 0)
    if status == HOOK_RAISED or status == NEEDS_MEMORY:
        return discard(solver, status)
    excess = zero_block()
    for k in blocks(0, len(state.x)):
        miss = abs(solver.charge[k] - state.charge[k] - step * state.charge_rate[k])
        allowed = solver.tolerance * state.peak_charge[k] + solver.scales.charge[k]
        excess = larger(excess, miss - _SLIVER_ERROR * allowed)
    survey(guards, state, 0.0)
    is_good = status == OK and largest(excess) == 0.0
    if not is_good or guards_share(guards, step, shortest) < 1.0:
        discard(solver, status)
        return NOT_TAKEN
    accept(solver, end, step, False)
    return _pass_guards(solver, step)


@kernel
def _fit(time: float, step: float, horizon: float) -> float:
    """Return the end of a step, which lands on the horizon without leaving a sliver before it."""
    if time + 1.0001 * step >= horizon:
        return horizon
    return time + min(step, 0.5 * (horizon - time))


@kernel
def _pass_guards(solver: CircuitSolver, step: float) -> int:
    """After an accepted step, call for a jump if it has ended on a crossing."""
    state, guards = solver.state, solver.guards
    state.next_crossing = state.time + (guards.upcoming - 1.0) * step
    if step >= 1e-12 + 1e-10 * state.time:
        state.hasty_events = 0
    if guards.crossing > 1.0:
        return OK
    flip_switches(solver.switches, state, state.x)
    state.jump = solver.stale = True
    solver.culprit = guards.culprit
    state.hasty_events += 1
    return CHATTER if state.hasty_events > _MAX_HASTY_EVENTS else OK


@kernel
def _fixed_step(solver: CircuitSolver) -> int:
    state = solver.state
    tick = solver.fixed_step
    end = (math.floor(state.time / tick + 0.5) + 1.0) * tick
    if abs(end - solver.limit) < 1e-6 * tick:
        end = solver.limit
    if state.time + 0.01 * tick < _next_edge(solver) < end - 0.01 * tick:
        state.missed_edges += 1
    status = solve_stage(solver, tick, 1)
    if status == OK:
        status = solve_stage(solver, tick, 2)
    if status != OK:
        return discard(solver, status)
    accept(solver, end, GAMMA * tick, True)
    return OK


@kernel
def _retake_charges(solver: CircuitSolver) -> int:
    state = solver.state
    begin(solver)
    solver.trial_time = state.time
    solver.stale = solver.terms.restart = True
    iterations, solver.max_iterations = solver.max_iterations, 0
    status = call(solver.newton, solver, 0)
    solver.max_iterations = iterations
    if status == OK:
        solver.retake_charges = False
        for row in range(len(state.x)):
            state.charge[row] = solver.charge[row]
    return status
