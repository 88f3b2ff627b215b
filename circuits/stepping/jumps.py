"""Crosses discontinuities.

Where a guard is crossed or a source steps, one very short backward Euler step (a jump) finds the
other side. A new command may change nothing that is watched: nothing recorded, and nothing that a
`pre_step` reads. While that is so, the parts are shown it an instant later with no solve, and the
next step must then find the watched unknowns in line with where they were.
"""

from _cosim.records.native import blocks, call, kernel, larger, largest, zero_block
from circuits.model.state import shortest_step
from circuits.stamps.switching import flip_switches
from circuits.stepping.solver import (
    AT_JUMP,
    CHATTER,
    EXACT_JUMP,
    HOOK_RAISED,
    NEEDS_MEMORY,
    NO_CONVERGENCE,
    NOT_TAKEN,
    OK,
    CircuitSolver,
)
from circuits.stepping.stages import FINEST, accept, begin, discard, settle, try_exact

_JUMP = 1e-5  # the length of a jump, as a share of a typical step
_INSTANT = 1e-7  # likewise, of the instant after a command
_OF_A_JUMP, _OF_A_MISS = 10.0, 0.2  # the tolerances by which each may move a charge
_MOST_WILD = 20  # jumps in a row


@kernel
def jump(solver: CircuitSolver, horizon: float, shortest: float) -> int:
    """Cross a discontinuity, in a step so short that no charge moves much."""
    state = solver.state
    step = _JUMP * state.typical_step
    if state.next_crossing > state.time:  # so that a narrow pulse does not end within it
        step = min(step, 0.25 * (state.next_crossing - state.time))
    shortest = max(shortest, state.coarsest) if state.coarse_term < 0 else shortest
    step = max(step, shortest)
    may_shrink, status = True, OK
    for _ in range(40):
        end = horizon if state.time + 2.0 * step >= horizon else state.time + step
        solver.alpha = 1.0 / max(end - state.time, shortest_step(state.time))
        solver.trial_time = end
        is_cached = solver.exact_rest == 0 and not solver.records_flows
        status = try_exact(solver, EXACT_JUMP) if is_cached else NOT_TAKEN
        if status == NOT_TAKEN or flip_switches(solver.switches, state, solver.x) >= 0:
            begin(solver)
            status = settle(solver, True)
        if status == HOOK_RAISED or status == NEEDS_MEMORY or status == CHATTER:
            break
        may_shrink = may_shrink and step > shortest
        if status == OK and not (may_shrink and _charges_moved(solver, _OF_A_JUMP)):
            if step <= shortest and _is_wild(solver):
                return discard(solver, NO_CONVERGENCE)
            if state.commanded or state.may_have_jumped:
                state.commands_jump = _watched_moved(solver)
            accept(solver, end, 1.0 / solver.alpha, False)
            state.bending = 0.0
            if state.step < step:  # start afresh, for it may be rounding that made them so short
                state.step = max(FINEST * state.typical_step, step)
            return OK
        discard(solver, status)
        if may_shrink:
            step = max(0.01 * step, shortest)
        elif end < horizon:  # rounding spoils the shortest steps of some circuits
            step *= 10.0
            if step > state.typical_step:
                break
        else:
            break
    return discard(solver, status)


@kernel
def _charges_moved(solver: CircuitSolver, tolerances: float) -> bool:
    state = solver.state
    excess = zero_block()
    for k in blocks(0, len(state.x)):
        scale = larger(abs(solver.charge[k]), state.peak_charge[k])
        allowed = tolerances * (solver.tolerance * scale + solver.scales.charge[k])
        excess = larger(excess, abs(solver.charge[k] - state.charge[k]) - allowed)
    return largest(excess) > 0.0


@kernel
def polish_point(solver: CircuitSolver) -> None:
    """Solve for the last time point again, and give its charges what the terms' lines missed.

    A coil that a term feeds would take that up in the next step, as a spike if the step is short.
    """
    state = solver.state
    begin(solver)
    for k in blocks(0, len(state.x)):
        solver.history[k] -= state.last_step * state.charge_rate[k]
    solver.alpha, solver.trial_time = 1.0 / max(state.last_step, 1e-100), state.time
    status = call(solver.newton, solver, 0)
    solver.terms.restart |= status != OK
    if status == OK and not _charges_moved(solver, _OF_A_MISS):
        for k in blocks(0, len(state.x)):
            state.charge[k] = solver.charge[k]


@kernel
def _is_wild(solver: CircuitSolver) -> bool:
    """Say whether one shortest jump after another has reversed a charge, and if so blame a term.

    Where a solution runs to infinity, that is all that backward Euler finds beyond.
    """
    state, reverses = solver.state, False
    for k in range(len(state.x)):
        reverses |= solver.charge[k] * state.charge[k] < -(solver.scales.usual_charge[k] ** 2)
    state.wild_jumps = state.wild_jumps + 1 if reverses and state.since_jump == 0 else 0
    if state.wild_jumps <= _MOST_WILD:
        return False
    furthest, state.wild_jumps = 0.0, 0
    for term in range(len(state.value)):
        if abs(state.value[term] - state.settled_value[term]) > furthest:
            furthest, solver.terms.moved = abs(state.value[term] - state.settled_value[term]), term
    return furthest > 0.0


@kernel
def _watched_moved(solver: CircuitSolver) -> bool:
    state, excess = solver.state, zero_block()
    for k in blocks(0, len(state.x)):
        allowed = 0.3 * solver.tolerance * state.peak_x[k] + solver.hooks.floor_watched[k]
        excess = larger(excess, abs(solver.x[k] - state.x[k]) - allowed)
    return largest(excess) > 0.0


@kernel
def pass_instant(solver: CircuitSolver, horizon: float, shortest: float) -> bool:
    """Make a time point just after a command, with the solution as it was, if that will do."""
    state = solver.state
    step = max(_INSTANT * state.typical_step, shortest)
    must_solve = solver.records_flows or solver.guards.count > len(solver.switches.a)
    if state.jump or state.commands_jump or must_solve or state.time + 4.0 * step > horizon:
        return False
    state.time += step
    state.commanded, state.may_have_jumped, solver.last_point = False, True, AT_JUMP
    for k in blocks(0, len(state.x)):
        state.trend[k], state.x_at_command[k] = state.x[k] - state.x_at_command[k], state.x[k]
    solver.steps += 1
    return True


@kernel
def step_over(solver: CircuitSolver, horizon: float) -> int:
    """Recover by a long step, and keep the steps long.

    Some vendors' macromodels have an unstable pole far above the frequencies that they are meant
    for. Short steps follow it until nothing converges; an L-stable long one damps it.
    """
    state = solver.state
    coarsest, culprit = state.coarsest, solver.terms.moved
    while coarsest < 0.05 * solver.spacing:
        coarsest = max(10.0 * coarsest, 0.01 * solver.spacing)
        end = min(state.time + coarsest, horizon)
        begin(solver)
        solver.alpha, solver.trial_time = 1.0 / (end - state.time), end
        status = settle(solver, False)
        if status == OK:
            if state.coarse_term < 0:
                state.coarse_since, state.coarse_term = state.time, culprit
            state.coarsest = coarsest
            accept(solver, end, 1.0 / solver.alpha, False)
            return OK
        if discard(solver, status) != NO_CONVERGENCE:
            return status
    return NO_CONVERGENCE
