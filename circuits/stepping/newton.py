"""One implicit solve: Newton's method on G x + f + alpha (C x + q - history) = 0."""

import math

from _cosim.records.native import blocks, inline_kernel, kernel
from circuits.lu import pivoting, sparse
from circuits.stamps.feeds import write_feeds
from circuits.stamps.hook_stamps import add_hook_offsets, add_hook_slopes, stamp_hooks
from circuits.stamps.nonlinear_hooks import restamp_hooks
from circuits.stamps.sources import stamp_sources
from circuits.stamps.switching import read_controls, stamp_switches
from circuits.stamps.terms import evaluate_devices, stamp_term_offsets, stamp_term_slopes
from circuits.stepping.solver import (
    FACTOR_ONLY,
    HOOK_RAISED,
    NEEDS_MEMORY,
    NO_CONVERGENCE,
    NOT_FINITE,
    OK,
    SINGULAR,
    CircuitSolver,
    add_charges,
)

FUSED_MULTIPLY_ADD = True

_LARGEST = 1e100  # an unknown beyond this has diverged


@kernel
def newton(solver: CircuitSolver) -> int:
    """Solve for `x` and `charge` at `trial_time`, with the switches as they are.

    With `max_iterations` zero, only stamp and find the charges at the given `x`. With
    FACTOR_ONLY, factor the matrix too.
    """
    terms, hooks = solver.terms, solver.hooks
    terms.time = hooks.clock.time = solver.trial_time
    solver.is_refined, solver.topology = False, 0
    write_feeds(solver.feeds, solver.trial_time)
    has_guess, solver.has_guess = solver.has_guess and not terms.restart, False
    if not stamp_hooks(hooks, solver.x):
        return HOOK_RAISED
    for k in blocks(0, len(solver.x) * has_guess):
        solver.x[k] = solver.guess[k]
    terms.moved, terms.polishes = -1, solver.state.exacting > 0 and solver.max_iterations > 0
    if terms.restart or has_guess:
        _evaluate_terms(solver)
        terms.restart, solver.state.topology = False, 0
    has_moved = terms.moved >= 0
    iterations, hooks.is_cycling = 0, False
    marked = last = 0.0  # the size of the solution, at iteration 2, 4, 8... and at the last
    while True:
        _assemble(solver)
        if solver.max_iterations == 0:
            break
        status = _solve_linear(solver)
        if status != OK or solver.max_iterations == FACTOR_ONLY:
            return status
        _evaluate_terms(solver)
        if not restamp_hooks(hooks, solver.x, terms.tolerance):
            return HOOK_RAISED
        if terms.moved < 0 and hooks.moved < 0:
            if not terms.is_polished:
                break
            terms.polishes = False
            continue
        iterations += 1
        has_moved |= terms.moved >= 0
        size = solver.solution_size
        hooks.is_cycling |= iterations > 2 and abs(size - marked) < 1e-3 * abs(size - last)
        marked, last = size if iterations & (iterations - 1) == 0 else marked, size
        if iterations == solver.max_iterations:
            return NO_CONVERGENCE
    solver.lines_moved, terms.polishes = solver.lines_moved + has_moved, False
    _find_charges(solver)
    return OK


@inline_kernel
def _evaluate_terms(solver: CircuitSolver) -> None:
    evaluate_devices(solver.devices, solver.terms)
    solver.stale_lines |= solver.terms.moved >= 0 or solver.terms.is_polished


@kernel
def _assemble(solver: CircuitSolver) -> None:
    slopes, offsets = solver.slopes, solver.offsets
    if solver.stale:
        for k in blocks(0, len(slopes)):
            solver.switched_slopes[k] = solver.fixed_slopes[k]
        stamp_switches(solver.switches, solver.state, solver.switched_slopes)
        for slot in range(len(solver.entry_row) * (solver.tie > 0.0)):
            row = solver.entry_row[slot]
            if row == solver.lu.column[slot] and not solver.is_branch[row]:
                solver.switched_slopes[slot] += solver.tie
    if solver.stale or solver.stale_lines or solver.hooks.slopes_moved:
        for k in blocks(0, len(slopes)):
            slopes[k] = solver.switched_slopes[k]
        stamp_term_slopes(solver.terms, slopes)
        add_hook_slopes(solver.hooks, slopes)
        if solver.hooks.has_new_slopes:
            _widen_pattern(solver)
        solver.stale = solver.stale_lines = solver.hooks.slopes_moved = False
        solver.factored_alpha = math.nan
    for k in blocks(0, len(offsets)):
        offsets[k] = solver.fixed_offsets[k]
    stamp_sources(solver.sources, solver.state, solver.trial_time, offsets)
    stamp_term_offsets(solver.terms, offsets)
    add_hook_offsets(solver.hooks, offsets)
    for k in range(1, len(solver.x) * (solver.tie > 0.0)):
        offsets[k] -= 0.0 if solver.is_branch[k] else solver.tie * solver.tied_to[k]


@kernel
def _widen_pattern(solver: CircuitSolver) -> None:
    """Take in the entries that parts have stamped for the first time."""
    hooks, lu, half = solver.hooks, solver.lu, len(solver.slopes) >> 1
    for k in range(hooks.slope_count):
        target = hooks.target[hooks.used_slopes[k]]
        slot = target if target < half else target - half
        if slot < len(lu.column):  # and so not in ground's row or column
            lu.has_pivots &= lu.is_used[slot]
            lu.is_used[slot] = True
            if target >= half and not solver.is_storing[slot]:
                solver.is_storing[slot] = True
                solver.storing_slot[solver.storing_count] = slot
                solver.storing_count += 1
    hooks.has_new_slopes = False


@kernel
def _solve_linear(solver: CircuitSolver) -> int:
    alpha, lu = solver.alpha, solver.lu
    if solver.factored_alpha != alpha:
        solver.factorings += 1
        solver.factored_alpha = math.nan
        _load_matrix(solver)
        if not (lu.has_pivots and sparse.refactor(lu)):
            _load_matrix(solver)
            status = pivoting.factor(lu)
            if status != pivoting.FACTORED:
                solver.culprit = lu.singular_row
                return SINGULAR if status == pivoting.SINGULAR else NEEDS_MEMORY
        solver.factored_alpha = alpha
    right, x = solver.right, solver.x
    for k in blocks(0, len(right)):
        right[k] = alpha * (solver.history[k] - solver.charge_offset[k]) - solver.current_offset[k]
    solver.solution_size = sparse.solve(lu, right, x)
    solver.iterations += 1
    if solver.solution_size < _LARGEST:
        return OK
    for row in range(len(x)):
        if not abs(x[row]) < _LARGEST:
            solver.culprit = row
            return NOT_FINITE
    return OK


@inline_kernel
def _load_matrix(solver: CircuitSolver) -> None:
    for k in blocks(0, len(solver.conductance)):
        solver.lu.value[k] = solver.conductance[k] + solver.alpha * solver.capacitance[k]


@inline_kernel
def _find_charges(solver: CircuitSolver) -> None:
    for k in blocks(0, len(solver.charge)):
        solver.charge[k] = solver.charge_offset[k]
    add_charges(solver, solver.x, solver.charge)
    read_controls(solver.switches, solver.x, solver.guards.level)
