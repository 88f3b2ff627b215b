"""A circuit's equations near its solution, G dx + C d(dx)/dt = 0, as its stamps give them."""

from collections.abc import Iterator
from typing import Any

from circuits.engine import CircuitEngine
from circuits.model.layout import Probe


def stamped_matrices(engine: CircuitEngine) -> tuple[Any, Any]:
    """Return G and C at `solver.x`, sparse, with an empty row and column for ground."""
    from scipy import sparse

    engine.stamp_only()
    solver, size = engine.solver, len(engine.layout.labels)
    places = tuple(engine.pattern.entries.T)
    conductance, capacitance = (
        sparse.coo_array((values[:-1].copy(), places), (size, size))
        for values in (solver.conductance, solver.capacitance)
    )
    return conductance, capacitance


def linear_terms(engine: CircuitEngine, probe: Probe) -> Iterator[tuple[str, int, float, bool]]:
    """Yield the terms of a signal's change: "x" or "source", its number, a weight, if a rate."""
    solver = engine.solver
    for weight, array, k in probe:
        if array in ("x", "rate"):
            yield "x", k, weight, array == "rate"
        elif array == "source_value":
            yield "source", k, weight, False
        elif array == "switch_current":
            row = engine.layout.switches[k][0]
            siemens = weight * row["closed" if solver.state.switch_on[k] else "opened"]
            yield "x", row["a"], siemens, False
            yield "x", row["b"], -siemens, False
        else:
            terms = solver.terms
            for control in range(terms.first[k], terms.first[k + 1]):
                slope, is_rate = weight * solver.state.slope[control], bool(terms.is_charge[k])
                yield "x", int(terms.plus[control]), slope, is_rate
                yield "x", int(terms.minus[control]), -slope, is_rate
