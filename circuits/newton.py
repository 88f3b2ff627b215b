"""One implicit solve: Newton's method on G x + f + alpha (C x + q - history) = 0."""

import math

from _cosim.native import call, kernel
from circuits import sparse
from circuits.hook_stamps import (
    add_hook_offsets,
    add_hook_slopes,
    restamp_hooks,
    stamp_hooks,
    write_feeds,
)
from circuits.solver import (
    HOOK_RAISED,
    NEEDS_MEMORY,
    NO_CONVERGENCE,
    NOT_FINITE,
    OK,
    SINGULAR,
    Solver,
)
from circuits.sources import stamp_sources
from circuits.switching import stamp_switches
from circuits.terms import stamp_term_offsets, stamp_term_slopes


@kernel
def newton(solver: Solver) -> int:
    """Solve for `x` and `charge` at `trial_time`, with the switches as they are.

    With `max_iterations` zero, only stamp and find the charges at the given `x`.
    """
    terms, hooks = solver.terms, solver.hooks
    terms.time = hooks.clock.time = solver.trial_time
    write_feeds(solver.feeds, solver.trial_time)
    if not stamp_hooks(hooks, solver.x):
        return HOOK_RAISED
    if terms.restart:
        _evaluate_terms(solver)
        terms.restart = False
    iterations = 0
    while True:
        _assemble(solver)
        if solver.max_iterations == 0:
            break
        status = _solve_linear(solver)
        if status != OK:
            return status
        _evaluate_terms(solver)
        if not restamp_hooks(hooks, solver.x, terms.tolerance):
            return HOOK_RAISED
        if terms.moved < 0 and hooks.moved < 0:
            break
        iterations += 1
        if iterations == solver.max_iterations:
            return NO_CONVERGENCE
    _find_charges(solver)
    return OK


@kernel
def _evaluate_terms(solver: Solver) -> None:
    solver.terms.moved = -1
    if solver.evaluate_devices != 0:
        call(solver.evaluate_devices, solver.devices, solver.terms)
    solver.stale |= solver.terms.moved >= 0


@kernel
def _assemble(solver: Solver) -> None:
    if solver.stale or solver.hooks.slopes_moved:
        conductance, capacitance = solver.conductance, solver.capacitance
        fixed_conductance, fixed_capacitance = solver.fixed_conductance, solver.fixed_capacitance
        for slot in range(len(conductance)):
            conductance[slot] = fixed_conductance[slot]
            capacitance[slot] = fixed_capacitance[slot]
        stamp_switches(solver.switches, solver.state, conductance)
        stamp_term_slopes(solver.terms, conductance, capacitance)
        add_hook_slopes(solver.hooks, conductance, capacitance)
        solver.stale = solver.hooks.slopes_moved = False
        solver.factored_alpha = math.nan
    current, charge = solver.current_offset, solver.charge_offset
    for row in range(len(current)):
        current[row] = solver.fixed_current[row]
        charge[row] = 0.0
    stamp_sources(solver.sources, solver.state, solver.trial_time, current)
    stamp_term_offsets(solver.terms, current, charge)
    add_hook_offsets(solver.hooks, current, charge)


@kernel
def _solve_linear(solver: Solver) -> int:
    alpha, lu = solver.alpha, solver.lu
    if solver.factored_alpha != alpha:
        value, conductance, capacitance = lu.value, solver.conductance, solver.capacitance
        for slot in range(len(value)):
            value[slot] = conductance[slot] + alpha * capacitance[slot]
        solver.factorings += 1
        solver.factored_alpha = math.nan
        status = sparse.factor(lu)
        if status != sparse.FACTORED:
            solver.culprit = lu.singular_row
            return SINGULAR if status == sparse.SINGULAR else NEEDS_MEMORY
        solver.factored_alpha = alpha
    right, x = solver.right, solver.x
    for row in range(len(right)):
        stored = solver.charge_offset[row] - solver.history[row]
        right[row] = -solver.current_offset[row] - alpha * stored
    sparse.solve(lu, right, x)
    solver.iterations += 1
    for row in range(len(x)):
        if not abs(x[row]) < 1e100:
            solver.culprit = row
            return NOT_FINITE
    return OK


@kernel
def _find_charges(solver: Solver) -> None:
    charge, x = solver.charge, solver.x
    for row in range(len(charge)):
        charge[row] = solver.charge_offset[row]
    for k in range(len(solver.storing_slot)):
        slope = solver.capacitance[solver.storing_slot[k]]
        charge[solver.storing_row[k]] += slope * x[solver.storing_column[k]]
    charge[0] = 0.0
