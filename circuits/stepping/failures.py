"""Turns the status of a failed solve into an error that names the cause and a remedy."""

from collections.abc import Sequence

import numpy as np

from _cosim.declared import contract
from _cosim.declared.hooks import LinkedHooks
from _cosim.errors import SimulationError
from _cosim.records.native import call
from _cosim.units.quantities import format_quantity
from circuits.model.element import Element, origin_of
from circuits.model.layout import Layout
from circuits.model.logic import CircuitView, stamps_of
from circuits.stepping.solver import CHATTER, HOOK_RAISED, NO_CONVERGENCE, SINGULAR, CircuitSolver


def _flipping(solver: CircuitSolver, layout: Layout) -> Element | None:
    """Go on with a solve that failed, and return the owner of an abrupt term that keeps jumping."""
    abrupt = sorted(layout.abrupt)
    if not abrupt:
        return None
    limit, solver.max_iterations = solver.max_iterations, 1
    values = []
    for _ in range(40):
        solver.terms.restart = False
        call(solver.newton, solver, 0)
        values.append(solver.state.value[abrupt])
    solver.max_iterations, solver.terms.restart = limit, True
    jumps = np.abs(np.diff(values, axis=0)) > 0.1 * np.abs(values).max(axis=0) + 1e-12
    counts = jumps.sum(axis=0)
    return layout.terms[abrupt[counts.argmax()]].owner if counts.max() > 3 else None


def _chatter(when: str, owner: Element) -> SimulationError:
    return SimulationError(
        f"{when}, {origin_of(owner)}{owner.label} chatters: each jump of its expression reverses "
        "its own input at once. Give it hysteresis, or put a delay such as an RC in the loop."
    )


def explain(
    status: int,
    solver: CircuitSolver,
    layout: Layout,
    views: Sequence[CircuitView],
    linked: Sequence[LinkedHooks],
) -> BaseException:
    if status == HOOK_RAISED:
        hook = "step" if solver.hooks.gate.phase == contract.STEP else "pre_step"
        return linked[solver.hooks.failed].failure(hook, solver.hooks.clock.time)
    when = f"At t = {format_quantity(solver.state.time, 's')}"
    remedy = "Check its parameters and what drives it"
    if solver.fixed_step:
        remedy += ", or leave dt= out"
    for (_, _, owner), view in zip(layout.hooks, views, strict=True):
        if not all(np.isfinite(each).all() for each in stamps_of(view)):
            return SimulationError(
                f"{when}, {owner.label} stamped a value that is not finite (NaN or inf). {remedy}."
            )
    if status == CHATTER and solver.culprit < len(layout.switches):
        return SimulationError(
            f"{when}, {layout.switches[solver.culprit][2].label} chatters: each flip reverses its "
            "own control at once. Give it hysteresis, or put a delay such as an RC in the loop."
        )
    if status == CHATTER:
        return _chatter(when, layout.branchings[solver.culprit - len(layout.switches)])
    if status == NO_CONVERGENCE:
        moved = solver.terms.moved
        owner = layout.terms[moved].owner if moved >= 0 else layout.hooks[solver.hooks.moved][2]
        if flipping := _flipping(solver, layout):
            return _chatter(when, flipping)
        return SimulationError(
            f"{when}, the solution does not converge at {owner.label}. {remedy}; a loop with no "
            "delay needs hysteresis or some capacitance, and a part must stamp its true slope."
        )
    label = layout.labels[solver.culprit]
    if status == SINGULAR:
        return SimulationError(
            f"{when}, nothing determines {label}. Give the node a path to ground, give sources in "
            "parallel a resistance, and see that a part stamps each of its branches."
        )
    return SimulationError(f"{when}, {label} has diverged. Look for positive feedback around it.")


def coarsening(solver: CircuitSolver, layout: Layout) -> str:
    """Return a warning if the solver had to give up following what is fastest."""
    state = solver.state
    if state.coarse_term < 0:
        return ""
    since, step = (format_quantity(t, "s") for t in (state.coarse_since, state.coarsest))
    return (
        f"At t = {since}, short steps did not converge at "
        f"{layout.terms[state.coarse_term].owner.label}, which may be unstable at very high "
        f"frequencies. From there on, what is faster than {step} is damped, even if it should "
        "grow. If that matters, give a smaller max_step."
    )
