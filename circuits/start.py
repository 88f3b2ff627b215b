"""Finds the first time point: the operating point, or the instant after power-on."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from _cosim.errors import UnknownNameError, suggest
from circuits.solver import HOOK_RAISED, OK
from circuits.topology import check_operating_point

if TYPE_CHECKING:
    from circuits.engine import CircuitEngine

_HOLD = 1e9  # S, which holds a node at a given voltage
_OPEN = 1e12  # ohm, which holds a winding at no current
_INSTANTS = (1e-15, 1e-13, 1e-11, 1e-9)  # s; the first that can be solved is "just after zero"


def _initial_voltages(engine: "CircuitEngine") -> dict[int, float]:
    nodes = engine.layout.nodes
    for name in engine.circuit.initial_voltages:
        if name not in nodes:
            raise UnknownNameError(
                f".ic names the node '{name}', which is not there. {suggest(name, nodes)}"
            )
    return {nodes[n]: volts for n, volts in engine.circuit.initial_voltages.items() if nodes[n]}


@contextmanager
def _pulled(engine: "CircuitEngine", pulls: dict[int, tuple[float, float]]) -> Iterator[None]:
    """Add slope (x - target) to some rows for a while; `pulls` maps a row to that pair."""
    solver = engine.solver
    before = solver.fixed_conductance.copy(), solver.fixed_current.copy()
    for row, (slope, target) in pulls.items():
        solver.fixed_conductance[engine.pattern.slot((row, row))] += slope
        solver.fixed_current[row] -= slope * target
    solver.stale = True
    try:
        yield
    finally:
        solver.fixed_conductance, solver.fixed_current = before
        solver.stale = True


def _attempt(engine: "CircuitEngine") -> int:
    """Solve from the present guess, which a failure leaves as it was."""
    guess = engine.solver.x.copy()
    status = engine.settle()
    if status == HOOK_RAISED:
        raise engine.failure(status)
    if status != OK:
        engine.solver.x[:] = guess
        engine.solver.terms.restart = True
    return status


def _step_shunts(engine: "CircuitEngine") -> bool:
    """Tie every node to its last voltage, and loosen the ties as fast as the solves allow."""
    siemens, ratio = 1.0, 10.0
    for _ in range(300):
        x = engine.solver.x
        with _pulled(engine, {k: (siemens, x[k]) for k in engine.layout.nodes.values() if k}):
            solved = _attempt(engine) == OK
        if solved and siemens < 1e-12:
            return _attempt(engine) == OK
        ratio = min(10.0, ratio**1.5) if solved else ratio**0.5
        siemens = siemens / ratio if solved else siemens * max(ratio, 2.0)
    return False


def _step_sources(engine: "CircuitEngine") -> bool:
    """Bring all sources up from zero."""
    solver = engine.solver
    solver.x[:] = 0.0
    solver.terms.restart = True
    reached, stride = 0.0, 0.1
    while reached < 1.0 and stride > 1e-5:
        solver.sources.scale = min(1.0, reached + stride)
        if _attempt(engine) == OK:
            reached, stride = solver.sources.scale, 2.0 * stride
        else:
            stride /= 4.0
    solver.sources.scale = 1.0
    return reached == 1.0


def _solve_somehow(engine: "CircuitEngine") -> None:
    status = _attempt(engine)
    if status != OK:
        problem = engine.failure(status)
        if not (_step_shunts(engine) or _step_sources(engine)):
            raise problem


def find_operating_point(engine: "CircuitEngine") -> None:
    """Solve with nothing changing. A part's winding carries no current yet."""
    solver, layout = engine.solver, engine.layout
    voltages = _initial_voltages(engine)
    loose = check_operating_point(layout, set(voltages))
    pulls = {node: (_HOLD, volts) for node, volts in (dict.fromkeys(loose, 0.0) | voltages).items()}
    engine.stamp_only()
    for (_, unknowns, _), view in zip(layout.hooks, engine.views, strict=True):
        for local, unknown in enumerate(unknowns):
            if layout.is_branch[unknown] and view._capacitance[local, local] < 0:
                pulls[unknown] = (-_OPEN, 0.0)
    solver.alpha = 0.0
    with _pulled(engine, pulls):
        _solve_somehow(engine)


def power_on(engine: "CircuitEngine") -> None:
    """Solve with each charge and flux at its initial value, zero unless it is given."""
    solver = engine.solver
    for node, volts in _initial_voltages(engine).items():
        solver.x[node] = volts
    engine.stamp_only()
    charge = solver.charge.copy()
    for a, b, c, d, slope, initial in engine.layout.initial_charge:
        change = slope * (initial - (solver.x[c] - solver.x[d]))
        np.add.at(charge, [a, b], [change, -change])
    charge[0] = 0.0
    solver.x[:] = 0.0
    solver.terms.restart = True
    solver.history[:] = charge
    for instant in _INSTANTS:
        solver.alpha = 1.0 / instant
        if _attempt(engine) == OK:
            break
    else:
        _solve_somehow(engine)
    # A source across a capacitor has just charged it by an impulse. The currents that follow are
    # read over a longer instant, in which rounding does not swamp them.
    scale = np.maximum(np.abs(charge), np.abs(solver.charge))
    if (np.abs(solver.charge - charge) > 1e-3 * scale + 1e3 * solver.floor_charge).any():
        charge = solver.charge.copy()
        solver.history[:] = charge
        solver.alpha = 1.0 / max(instant, 1e-12)
        _attempt(engine)
        solver.charge[:] = charge
