"""Judges a step whose two stages have been solved, and has it refined if it may stand."""

from _cosim.records.native import blocks, call, inline_kernel, kernel, larger, largest, zero_block
from circuits.stamps.guards import survey
from circuits.stamps.switching import read_controls
from circuits.stamps.terms import EXACTING_STEPS
from circuits.stepping.refining import refine
from circuits.stepping.solver import GAMMA, CircuitSolver
from circuits.stepping.stages import FINEST

# The first stage lies 0.49 to 0.83 of the midpoint's interpolation error from the line; and once it
# is of second order, 0.83.
_STAGE_SHARE, _REFINED_SHARE = 0.6, 0.8
_ROUGH = 0.5  # of the error allowed, above which an unknown's bend may be the method's own doing
LEAST_SWING = 1e-3  # of the peak
_NOISE_AFTER = 6  # time points in a row
_MOST_VAIN = 50  # steps


@kernel
def judge(solver: CircuitSolver, step: float, most: float) -> tuple[float, float]:
    """Return the errors of the charges and of the unknowns, as shares of what is allowed.

    It is refined if its error is at most `most`, and the guards are surveyed.
    """
    state, guards = solver.state, solver.guards
    hard, soft = _charge_error(solver), _unknown_error(solver)
    drive = 0.0
    if hard <= most or soft > hard:
        is_rough = soft > max(_ROUGH, 2.0 * hard)
        drive = refine(solver, step, hard, is_rough or solver.needs_rates, most > 1.0)
    if solver.is_refined:
        plain, soft = soft, _unknown_error(solver)
        if soft < 0.3 * plain:  # it is a pinned charge's rate, which errs by more than it bends
            soft, state.bending = 2.0 * soft, 0.0
            state.exacting = EXACTING_STEPS if state.exacting > 0 else 0
        _read_levels(solver)
    is_explained = solver.is_refined and soft <= 1.0 + 2.0 * hard and drive <= 1.0
    solver.is_smooth = most > 1.0 and hard > _ROUGH and is_explained and _is_parabola(solver)
    is_finest = step < FINEST * state.typical_step
    if is_finest == (soft > 1.0):
        state.vain_steps = state.vain_steps + 1 if is_finest else 0
    if state.vain_steps > _MOST_VAIN:
        _borrow_peaks(solver)
    if soft > 1.0 and not solver.is_smooth:
        _look_for_noise(solver)
    survey(guards, state, GAMMA)
    finest = 1e-100 if state.may_have_jumped else FINEST * state.typical_step
    solver.is_smooth &= guards.haste <= 1.0
    return max(hard, drive), max(min(soft, (step / finest) ** 2), guards.haste)


@inline_kernel
def _is_parabola(solver: CircuitSolver) -> bool:
    """Say whether the term after the bend, N d, is within what is allowed."""
    cubic, excess = solver.bends[1], zero_block()
    for k in blocks(0, len(solver.x)):
        excess = larger(excess, abs(cubic[k]) - solver.allowed_charge[k])
    return largest(excess) == 0.0


@inline_kernel
def _charge_error(solver: CircuitSolver) -> float:
    state, bend, error = solver.state, solver.bends[0], zero_block()
    relative = _STAGE_SHARE * solver.tolerance
    for k in blocks(0, len(state.x)):
        start, end = state.charge[k], solver.charge[k]
        miss = solver.stage_charge[k] - start - GAMMA * (end - start)
        scale = larger(abs(end), state.peak_charge[k])
        if solver.may_ring:  # a small swing on a large bias counts against its own size
            rate = larger(state.peak_rate[k], abs(solver.alpha * (end - solver.history[k])))
            swing = larger(solver.swing_time[k] * (rate + 1e-100), LEAST_SWING * scale)
            scale = 0.0 - larger(0.0 - scale, 0.0 - swing)
        allowed = relative * scale + solver.scales.charge[k]
        bend[k], solver.allowed_charge[k] = miss, allowed
        error = larger(error, abs(miss) / allowed)
    return largest(error)


@kernel
def _unknown_error(solver: CircuitSolver) -> float:
    state, error = solver.state, zero_block()
    floor = solver.hooks.floor_watched if state.may_have_jumped else solver.scales.x
    relative = (_REFINED_SHARE if solver.is_refined else _STAGE_SHARE) * solver.tolerance
    for k in blocks(0, len(state.x)):
        start, end = state.x[k], solver.x[k]
        miss = solver.stage_x[k] - start - GAMMA * (end - start)
        if solver.is_refined:
            miss += solver.stage_shift[k]
        allowed = relative * larger(abs(end), state.peak_x[k]) + floor[k] + state.noise[k]
        error = larger(error, abs(miss) / allowed)
    return largest(error)


@inline_kernel
def _read_levels(solver: CircuitSolver) -> None:
    """Find the guards' levels at the refined solution. Expressions are the last devices."""
    read_controls(solver.switches, solver.x, solver.guards.level)
    if solver.guards.count > len(solver.switches.a):
        last = len(solver.devices.entry) - 1
        solver.terms.only_guards = True
        call(solver.devices.entry[last], solver.devices.table[last], solver.terms)
        solver.terms.only_guards = False


@kernel
def _borrow_peaks(solver: CircuitSolver) -> None:
    """Judge what goes to and fro even in the finest steps against the others of its group.

    A small difference of large voltages, such as a balanced supply's neutral, has their errors.
    """
    state, group, is_branch = solver.state, solver.scales.group, solver.is_branch
    state.vain_steps = 0
    for k in range(len(state.x)):
        early, late = solver.stage_x[k] - state.x[k], solver.x[k] - solver.stage_x[k]
        miss = abs(early - GAMMA * (early + late))
        enough = 10.0 * miss / solver.tolerance
        if miss > 0.1 * (abs(early) + abs(late)) and enough > state.peak_x[k]:
            for other in range(len(state.x)):
                if group[other] == group[k] and is_branch[other] == is_branch[k]:
                    state.peak_x[k] = max(state.peak_x[k], min(state.peak_x[other], enough))


@kernel
def _look_for_noise(solver: CircuitSolver) -> None:
    """Look for misses that no shorter step would cure, and allow them once they keep coming.

    An unknown may leap at the start of the step and be still from there on, as a noise does that a
    part draws anew for each time point. Or its miss may be no more than rounding.
    """
    state, usual = solver.state, solver.scales.usual_x
    floor = solver.hooks.floor_watched if state.may_have_jumped else solver.scales.x
    for k in range(len(state.x)):
        leap, rest = abs(solver.stage_x[k] - state.x[k]), abs(solver.x[k] - solver.stage_x[k])
        allowed = 0.5 * solver.tolerance * state.peak_x[k] + floor[k] + state.noise[k]
        if leap + rest > allowed and (leap > 10.0 * rest or leap + rest < usual[k]):
            solver.seems_noisy = True
            if state.noisy_points >= _NOISE_AFTER or state.noise[k] > 0.1 * (leap + rest):
                state.noise[k], state.is_noisy = 4.0 * (leap + rest), True
