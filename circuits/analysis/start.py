"""Finds the first time point: the operating point, or the instant after power-on."""

import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from _cosim.errors import UnknownNameError, suggest, warn
from circuits.devices.passive import Inductor
from circuits.engine import CircuitEngine
from circuits.model.circuit import directives_of
from circuits.model.layout import Layout
from circuits.model.logic import initial_currents_of, stamps_of
from circuits.model.topology import loose_nodes, lossless_loop, refuse_loop
from circuits.stamps.terms import EXACTING_STEPS
from circuits.stepping.solver import HOOK_RAISED, OK, SINGULAR

_HOLD = 1e9  # S, which holds a node at a given voltage
_OPEN = 1e12  # ohm, which holds a winding at no current
_LEAK = 1e-6  # 1/s, R/L of a coil in a loop with no other resistance
_MESH_SOLVES = 600
_INSTANTS = (1e-15, 1e-13, 1e-11, 1e-9)  # s; the first that can be solved is "just after zero"


def _by_node(engine: CircuitEngine, voltages: dict[str, float], command: str) -> dict[int, float]:
    nodes = engine.layout.nodes
    for name in voltages:
        if name not in nodes:
            raise UnknownNameError(
                f"{command} names the node '{name}', which is not there. {suggest(name, nodes)}"
            )
    return {nodes[name]: volts for name, volts in voltages.items() if nodes[name]}


def _initial_currents(engine: CircuitEngine) -> dict[int, float]:
    layout = engine.layout
    coils = [name for name in layout.branches if isinstance(layout.named.get(name), Inductor)]
    for name in engine.circuit.initial_currents.keys() - coils:
        raise UnknownNameError(f".ic names '{name}', which is no inductor. {suggest(name, coils)}")
    given = {layout.branches[name]: amps for name, amps in engine.circuit.initial_currents.items()}
    for logic, unknowns, _ in layout.hooks:
        for name, branch in initial_currents_of(type(logic)):  # type: ignore[arg-type]
            if amps := getattr(logic, name):
                given[unknowns[getattr(logic, branch) - 1]] = amps
    return given


@contextmanager
def _pulled(engine: CircuitEngine, pulls: dict[int, tuple[float, float]]) -> Iterator[None]:
    """Add slope (x - target) to some rows for a while; `pulls` maps a row to that pair."""
    if not pulls:
        yield
        return
    solver = engine.solver
    before = solver.fixed_conductance.copy(), solver.fixed_current.copy()
    for row, (slope, target) in pulls.items():
        solver.fixed_conductance[engine.pattern.slot((row, row))] += slope
        solver.fixed_current[row] -= slope * target
    solver.stale = True
    try:
        yield
    finally:
        solver.fixed_conductance[:], solver.fixed_current[:] = before
        solver.stale = True


def _attempt(engine: CircuitEngine) -> int:
    """Solve from the present guess, which a failure leaves as it was."""
    guess = engine.solver.x.copy()
    status = engine.settle()
    if status == HOOK_RAISED:
        raise engine.failure(status)
    if status != OK:
        engine.solver.x[:] = guess
        engine.solver.terms.restart = True
    return status


def _tries(engine: CircuitEngine, most: int) -> Iterator[int]:
    """Count an aid's attempts. A mesh's are so costly that its solves are counted too."""
    last = engine.solver.iterations + _MESH_SOLVES if engine.layout.meshed else math.inf
    return itertools.takewhile(lambda _: engine.solver.iterations < last, range(most))


def _loosen(engine: CircuitEngine, *, follow: bool, inertia: float = 0.0) -> bool:
    """Tie every node down, and loosen the ties as fast as the solves allow.

    Ties to ground are gmin stepping. Ties that `follow` the last solution are a pseudo-transient,
    in which `inertia`, in 1/(s S), lets the circuit's own charges and fluxes take part.
    """
    solver = engine.solver
    nodes = np.flatnonzero(~solver.is_branch)[1:].tolist()
    alpha, history = solver.alpha, solver.history.copy()
    siemens, ratio, solved = 1.0, 10.0, False
    try:
        for _ in _tries(engine, 300):
            if inertia and not alpha:
                engine.stamp_only()
                solver.alpha, solver.history[:] = inertia * siemens, solver.charge
            with _pulled(engine, {k: (siemens, follow * solver.x[k]) for k in nodes}):
                solved = _attempt(engine) == OK
            solver.alpha, solver.history[:] = alpha, history
            if (solved and siemens < 1e-13) or siemens > 1e9:
                break
            ratio = min(10.0, ratio**1.5) if solved else max(ratio**0.5, 1.05)
            siemens = siemens / ratio if solved else siemens * (2.0 if follow else ratio**2)
    finally:
        solver.alpha, solver.history[:] = alpha, history
    return solved and _finish(engine, nodes)


def _finish(engine: CircuitEngine, nodes: list[int]) -> bool:
    """Solve with no ties. A node that nothing drives and nothing holds may stay where it is."""
    solver = engine.solver
    status = _attempt(engine)
    if status != SINGULAR:
        return status == OK
    before, label = solver.x.copy(), engine.layout.labels[solver.culprit]
    with _pulled(engine, {k: (1e-13, before[k]) for k in nodes}):
        rests = _attempt(engine) == OK and np.allclose(solver.x, before, rtol=1e-6, atol=1e-6)
    if rests:
        warn(f"Nothing fixes {label} at the start, so it is left at rest. Add a resistor or .ic.")
    return rests


def _step_sources(engine: CircuitEngine) -> bool:
    """Bring all sources up from zero."""
    solver = engine.solver
    solver.x[:] = 0.0
    solver.terms.restart = True
    reached, stride = 0.0, 0.1
    for _ in _tries(engine, 100_000):
        if reached == 1.0 or stride <= 1e-5:
            break
        solver.sources.scale = min(1.0, reached + stride)
        if _attempt(engine) == OK:
            reached, stride = solver.sources.scale, 2.0 * stride
        else:
            stride /= 4.0
    solver.sources.scale = 1.0
    return reached == 1.0


def _solve_somehow(engine: CircuitEngine) -> None:
    status = _attempt(engine)
    if status == OK:
        return
    problem, guess = engine.failure(status), engine.solver.x.copy()
    for aid in (
        lambda: _loosen(engine, follow=True),
        lambda: _loosen(engine, follow=False),
        lambda: _step_sources(engine),
        lambda: _loosen(engine, follow=True, inertia=1e12),
    ):
        engine.solver.x[:] = guess
        engine.solver.terms.restart = True
        if aid():
            return
    raise problem


def _coils(layout: Layout) -> dict[int, Inductor]:
    return {layout.branch(e.name): e for e in layout.elements if isinstance(e, Inductor)}


def reservoirs(engine: CircuitEngine) -> dict[int, tuple[float, float]]:
    """Return pulls on the branches in which a supply counts what it has given, as a battery does.

    A steady state is one of a supply that does not run down.
    """
    engine.stamp_only()
    pulls = {}
    for (_, unknowns, part), view in zip(engine.layout.hooks, engine.views, strict=True):
        conductance, capacitance, *_ = stamps_of(view)
        is_node = [not engine.layout.is_branch[k] for k in unknowns]
        is_supply = getattr(type(part), "energy_balance", "") == "supplied"
        for local, unknown in enumerate(unknowns if is_supply else ()):
            is_tied = conductance[local, local] or conductance[local, is_node].any()
            if not (is_node[local] or is_tied) and capacitance[local, local]:
                pulls[unknown] = (-_OPEN, float(engine.solver.x[unknown]))
    return pulls


def _holds(engine: CircuitEngine) -> dict[int, tuple[float, float]]:
    """Return the pulls that stand for initial values, and for nodes with no DC path."""
    layout, circuit = engine.layout, engine.circuit
    voltages = _by_node(engine, circuit.initial_voltages, ".ic")
    currents = _initial_currents(engine)
    loose = loose_nodes(layout, set(voltages))
    held = {k: voltages.get(k, 0.0) for k in loose} | (
        {} if directives_of(circuit).steady else voltages
    )
    pulls = {unknown: (_HOLD, value) for unknown, value in held.items()}
    pulls |= {unknown: (_OPEN, value) for unknown, value in layout.integrals.items()}
    if lossless_loop(layout):  # coils in a loop share a current so that no flux circles in it
        pulls |= {k: (-_LEAK * coil.inductance, 0.0) for k, coil in _coils(layout).items()}
    if directives_of(circuit).steady:
        pulls |= reservoirs(engine)
    else:
        engine.stamp_only()
        for (_, unknowns, _), view in zip(layout.hooks, engine.views, strict=True):
            for local, unknown in enumerate(unknowns):
                if layout.is_branch[unknown] and stamps_of(view)[1][local, local] < 0:
                    currents.setdefault(unknown, 0.0)
        pulls |= {branch: (-_OPEN, amps) for branch, amps in currents.items()}
    return pulls


def find_operating_point(engine: CircuitEngine) -> None:
    """Solve with nothing changing. Before a run, a part's winding has its initial current."""
    engine.holds = _holds(engine)
    engine.solver.alpha = 0.0
    if guesses := _by_node(engine, directives_of(engine.circuit).guesses, ".nodeset"):
        with _pulled(engine, {k: (_HOLD, volts) for k, volts in guesses.items()} | engine.holds):
            _solve_somehow(engine)
    solve_again(engine)


def solve_again(engine: CircuitEngine) -> None:
    """Find the operating point from the present solution, after a change."""
    engine.solver.max_iterations, engine.solver.terms.tolerance = 150, 1e-8
    with _pulled(engine, engine.holds):
        _solve_somehow(engine)
    if any(-1.0 < slope < 0.0 for slope, _ in engine.holds.values()):
        fluxes = {
            c: abs(c.inductance * engine.solver.x[k]) for k, c in _coils(engine.layout).items()
        }
        calm = {coil for coil, flux in fluxes.items() if _LEAK * flux < 1e-4}  # V across it
        if loop := lossless_loop(engine.layout, calm):
            raise refuse_loop(loop)


def power_on(engine: CircuitEngine) -> None:
    """Solve with each charge and flux at its initial value, zero unless it is given."""
    solver = engine.solver
    engine.stamp_only()
    voltages = _by_node(engine, engine.circuit.initial_voltages, ".ic")
    for unknown, value in (voltages | _initial_currents(engine)).items():
        solver.x[unknown] = value
    for inner, near in engine.layout.nearest.items():
        solver.x[inner] = solver.x[near]
    engine.stamp_only(limited=True)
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
    if (np.abs(solver.charge - charge) > 1e-3 * scale + 1e3 * solver.scales.usual_charge).any():
        charge = solver.charge.copy()
        solver.history[:] = charge
        solver.alpha = 1.0 / max(instant, 1e-12)
        _attempt(engine)
        solver.charge[:] = charge


def start_circuit(engine: CircuitEngine) -> None:
    """Find the first time point, and show it to the parts."""
    solver, state = engine.solver, engine.solver.state
    solver.max_iterations, solver.terms.tolerance = 150, 1e-8
    (find_operating_point if engine.circuit.from_operating_point else power_on)(engine)
    state.peak_charge[:] = np.maximum(np.abs(solver.charge), solver.scales.least_charge)
    if solver.alpha:
        _find_first_rates(engine)
    solver.max_iterations = 150 if solver.fixed_step else 30
    solver.terms.tolerance = 1e-8 if solver.fixed_step else 0.1 * solver.tolerance
    state.jump, state.exacting = False, 0 if solver.fixed_step else EXACTING_STEPS
    engine.first = solver.x.copy()
    engine.publish()


def _find_first_rates(engine: CircuitEngine) -> None:
    """Find dx/dt at power-on of each node with a capacitor to ground, from its currents."""
    solver = engine.solver
    rows, columns = engine.pattern.entries.T
    currents = solver.conductance[:-1] * solver.x[columns]
    leaving = np.bincount(rows, currents, len(solver.x)) + solver.current_offset
    diagonal = np.where(rows == columns, solver.capacitance[:-1], 0.0)
    farads = np.bincount(rows, diagonal, len(solver.x))
    np.divide(-leaving, farads, out=solver.state.rate, where=farads != 0)
