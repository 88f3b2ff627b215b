"""The stages of a step: how each is solved, how the step is judged, and how it is accepted.

The method is Alexander's two-stage SDIRK (SIAM J. Numer. Anal. 14, 1977), with g = 1 - 1/sqrt(2):

    q1 = q0 + g h q1'                      at t + g h
    q2 = q0 + (1 - g) h q1' + g h q2'      at t + h

It is of second order and L-stable, so it does not ring; both stages have one matrix; and it needs
nothing from before t, so an edge costs no restart. How far the first stage lies from the straight
line between the two ends measures h^2 x'', which is both the error of reading the result between
time points and a bound on the method's own. `refining.py` then takes out what would add up.
"""

from _cosim.records.native import blocks, call, inline_kernel, kernel, larger
from _cosim.records.record import Padded
from circuits.model.state import resolution
from circuits.stamps.guards import settle_guards
from circuits.stamps.sources import turn_corners
from circuits.stamps.switching import (
    flip_switches,
    note_switch_currents,
)
from circuits.stamps.terms import along_line, settle_charges
from circuits.stepping.scales import rescale
from circuits.stepping.solver import (
    AT_END,
    AT_JUMP,
    AT_STAGE,
    CHATTER,
    GAMMA,
    HOOK_RAISED,
    NEEDS_MEMORY,
    NO_CONVERGENCE,
    NOT_TAKEN,
    OK,
    CircuitSolver,
)

FINEST = 1e-3  # a node with no charge may jump; it is followed down to this share of a typical step
_FORGET = 0.998  # peaks, noise and the typical step fade by this each step
_MAX_FLIPS = 50  # in one instant
_FIRST_TIE, _LEAST_TIE, _MOST_TIE = 1.0, 1e-13, 1e9  # S
_LOOSER, _TIGHTER = 0.125, 3.0  # after a solve that converged, and after one that did not
_MOST_SOLVES = 400


@inline_kernel
def meter(solver: CircuitSolver, task: int) -> None:
    if solver.meter != 0:
        solver.meter_task = task
        call(solver.meter, solver.meter_record, solver)


@inline_kernel
def try_exact(solver: CircuitSolver, task: int) -> int:
    """Have a step of up to `trial_time`, or a jump, solved exactly. It may be NOT_TAKEN."""
    state = solver.state
    if solver.terms.restart or state.time < state.growing_until or state.coarsest > 0.0:
        return NOT_TAKEN
    solver.exact_task = task
    return call(solver.exact, solver.exact_record, solver)


@kernel
def begin(solver: CircuitSolver) -> None:
    """Start a solve from the last accepted point."""
    state = solver.state
    for k in blocks(0, len(state.x)):
        solver.x[k] = state.x[k]
        solver.history[k] = state.charge[k]


@kernel
def solve_stage(solver: CircuitSolver, step: float, number: int) -> int:
    state = solver.state
    solver.alpha = 1.0 / (GAMMA * step)
    solver.trial_time = state.time + (GAMMA * step if number == 1 else step)
    if number == 1:
        begin(solver)
        if state.may_have_jumped:  # guess that this command moves things as the last one did
            for k in blocks(0, len(state.x)):
                solver.x[k] += state.trend[k]
    else:
        meter(solver, AT_STAGE)
        for k in blocks(0, len(state.x)):
            solver.stage_x[k] = solver.x[k]
            solver.stage_charge[k] = solver.charge[k]
            gained = solver.charge[k] - state.charge[k]
            solver.history[k] = state.charge[k] + (1.0 - GAMMA) / GAMMA * gained
        for k in blocks(0, solver.guards.count):
            solver.guards.stage_level[k] = solver.guards.level[k]
        for k in blocks(0, len(state.value)):
            solver.stage_value[k] = state.value[k]
    if solver.fixed_step > 0.0:
        turn_corners(solver.sources, state, solver.trial_time - resolution(solver.trial_time))
        status = settle(solver, True)
        return OK if status == CHATTER else status
    if state.lines_move and state.since_jump > 0 and not state.at_break:
        _guess(solver, step, number)
    solver.feeds.skew = GAMMA * (GAMMA - 1.0) * (GAMMA - 0.5) * step**3 if number == 1 else 0.0
    status = call(solver.newton, solver, 0)
    solver.feeds.skew = 0.0
    return status


@inline_kernel
def _guess(solver: CircuitSolver, step: float, number: int) -> None:
    """Extrapolate, so that the devices can be linearised near the solution from the outset.

    The first stage goes on at the last step's rate. The second takes the first's, which is that at
    g h, and lets it go on changing as it has since the middle of the last step.
    """
    state, solver.has_guess = solver.state, True
    onward = (0.5 - GAMMA) * step / (GAMMA * step + 0.5 * state.last_step)
    for k in blocks(0, len(state.x)):
        change = step * state.drift[k]
        if number == 2:
            early = (solver.stage_x[k] - state.x[k]) * (1.0 / GAMMA)
            solver.guess[k] = state.x[k] + early + onward * (early - change)
        else:
            solver.guess[k] = state.x[k] + GAMMA * change


@kernel
def settle(solver: CircuitSolver, may_relax: bool) -> int:
    """Solve, flipping switches until each agrees with its control."""
    for _ in range(_MAX_FLIPS):
        status = call(solver.newton, solver, 0)
        if status == NO_CONVERGENCE and may_relax:
            status = _relax(solver)
        if status != OK:
            return status
        solver.culprit = flip_switches(solver.switches, solver.state, solver.x)
        if solver.culprit < 0:
            return OK
        solver.stale = True
    return CHATTER


@kernel
def _relax(solver: CircuitSolver) -> int:
    """Solve from the last time point, where Newton's method alone has failed.

    A trigger or a latch with no capacitance has a fold: the solution that it was on ends, and the
    only one left is far away. A real one gets there by way of its stray capacitances, and so does
    this one, while time stands still. Each node is tied to where it is by a conductance, which is a
    backward Euler step of such a capacitance. The ties follow, and are loosened until none is left.
    """
    _tie_to(solver, solver.state.x)
    tie, status = _FIRST_TIE, NO_CONVERGENCE
    for _ in range(_MOST_SOLVES):
        solver.terms.restart = status != OK
        status = _solve_tied(solver, tie if tie > _LEAST_TIE else 0.0)
        if status == HOOK_RAISED or status == NEEDS_MEMORY or (status == OK and tie <= _LEAST_TIE):
            return status
        if status == OK:
            _tie_to(solver, solver.x)
        tie *= _LOOSER if status == OK else _TIGHTER
        if tie > _MOST_TIE:
            break
    _tie_to(solver, solver.state.x)  # fail as at first, so that the right device is blamed
    solver.terms.restart = True
    return _solve_tied(solver, 0.0)


@kernel
def _tie_to(solver: CircuitSolver, x: Padded) -> None:
    for k in blocks(0, len(x)):
        solver.tied_to[k] = x[k]


@kernel
def _solve_tied(solver: CircuitSolver, tie: float) -> int:
    for k in blocks(0, len(solver.x)):
        solver.x[k] = solver.tied_to[k]
    solver.tie, solver.stale = tie, True
    status = call(solver.newton, solver, 0)
    solver.tie, solver.stale = 0.0, solver.stale or tie > 0.0
    return status


@kernel
def discard(solver: CircuitSolver, status: int) -> int:
    """Forget a trial. After a failed solve the devices' lines may be absurd."""
    solver.rejections += 1
    solver.terms.restart |= status != OK
    return status


@kernel
def accept(solver: CircuitSolver, time: float, implicit_step: float, two_stages: bool) -> None:
    state = solver.state
    step = time - state.time
    if solver.needs_flows:
        _note_rates(solver, implicit_step, two_stages)
    if solver.is_refined:
        _move_terms(solver)
    else:
        for k in blocks(0, len(state.value)):
            state.settled_value[k] = state.value[k]
    solver.last_point = AT_END if two_stages else AT_JUMP
    meter(solver, solver.last_point)
    lasting = two_stages and step >= FINEST * state.typical_step  # a spike sets no scale
    full, per_step = 0.0 if solver.scales.watches_currents else 1.0, 1.0 / step
    for k in blocks(0, len(state.x)):
        state.drift[k] = per_step * (solver.x[k] - state.x[k])
        state.x[k] = solver.x[k]
        state.charge[k] = solver.charge[k]
        state.charge_rate[k] = solver.alpha * (solver.charge[k] - solver.history[k])
        size = larger(abs(solver.charge[k]), full * solver.scales.full_charge[k])
        size = larger(size, solver.scales.least_charge[k])
        state.peak_charge[k] = larger(_FORGET * state.peak_charge[k], size)
        if lasting:
            state.peak_x[k] = larger(_FORGET * state.peak_x[k], abs(solver.x[k]))
    if solver.may_ring:
        for k in blocks(0, len(state.x)):
            state.peak_rate[k] = larger(_FORGET * state.peak_rate[k], abs(state.charge_rate[k]))
    if state.is_noisy:
        for k in blocks(0, len(state.x)):
            state.noise[k] *= _FORGET
    settle_charges(solver.terms)
    settle_guards(solver.guards, state, solver.guards.holds)
    if solver.needs_flows:
        note_switch_currents(solver.switches, state)
    if lasting and not solver.scales.is_full:
        rescale(solver.scales, state)
    state.typical_step = max(_FORGET * state.typical_step, step, 1e3 * resolution(time))
    state.time, state.topology, state.last_step = time, solver.topology, step
    state.lines_move, solver.lines_moved = solver.lines_moved > 1, 0
    state.since_jump = state.since_jump + 1 if solver.guards.holds else 0
    state.span_rest -= state.span_rest > 0
    state.long_rest -= state.long_rest > 0
    state.exacting -= state.exacting > 0
    state.noisy_points = state.noisy_points + 1 if solver.seems_noisy else 0
    state.jump = state.at_break = state.commanded = state.may_have_jumped = False
    solver.steps += 1


@inline_kernel
def _move_terms(solver: CircuitSolver) -> None:
    """Move each term along its line, by what the step's correction did to it.

    For the meter, a current is then moved on to where it carries the charge that it truly did.
    """
    terms, state = solver.terms, solver.state
    for term in range(len(state.value)):
        start, end = state.settled_value[term], state.value[term]
        value = state.settled_value[term] = end + along_line(terms, term, solver.shift)
        if solver.meter != 0 and not terms.is_charge[term]:
            bend = solver.stage_value[term] - start - GAMMA * (end - start)
            value += along_line(terms, term, solver.flow_shift) + solver.bend_share * bend
        state.value[term] = value


@kernel
def _note_rates(solver: CircuitSolver, implicit_step: float, two_stages: bool) -> None:
    """Find dx/dt and each term's current, by the formula that the step itself used."""
    state, terms = solver.state, solver.terms
    weight = (1.0 - GAMMA) / GAMMA if two_stages else 0.0
    for k in blocks(0, len(state.x)):
        early = solver.stage_x[k] - state.x[k]
        history = state.x[k] + weight * early
        if solver.is_refined:
            history += (
                solver.carried[k] - early + GAMMA * (solver.x[k] - solver.shift[k] - state.x[k])
            )
        state.rate[k] = (solver.x[k] - history) / implicit_step
    for term in range(len(state.value)):
        start, value = state.settled_value[term], state.value[term]
        early = solver.stage_value[term] - start
        history = start + weight * early
        if solver.is_refined:
            history += along_line(terms, term, solver.carried) - early + GAMMA * (value - start)
            value += along_line(terms, term, solver.shift)
        state.flow[term] = (value - history) / implicit_step if terms.is_charge[term] else value
