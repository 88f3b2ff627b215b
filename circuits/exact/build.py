"""Says which circuits may take exact steps, and gives them room once they have had many edges."""

import math

import numpy as np

from _cosim.jit.entry import entry_point
from _cosim.records.record import address_of, from_rows, whole_blocks, with_zeros
from circuits.devices.semiconductors.junction import Junctions
from circuits.exact.records import Course, Exact, Spectrum, Topologies
from circuits.exact.steps import run_exact
from circuits.model.layout import Layout
from circuits.model.resident import residents_of
from circuits.stepping.solver import UNLINKED, CircuitSolver

NEVER = 2**62  # jumps
_FIRST_REST = 100  # a run with fewer is not worth the compiling
_MOST_UNKNOWNS, _MOST_MODES, _MOST_SWITCHES = 64, 12, 60  # beyond these, sparse solves are as quick


def build_exact(solver: CircuitSolver, layout: Layout) -> Exact | None:
    """Return a record with no room yet, if the only nonlinear terms are diodes' currents."""
    is_linear = len(layout.terms) == len(layout.rows[Junctions]) and not len(solver.terms.charges)
    is_small = len(layout.labels) <= _MOST_UNKNOWNS and len(layout.switches) <= _MOST_SWITCHES
    has_edges = (layout.switches or layout.hooks) and not residents_of(layout)
    solver.exact, solver.exact_rest = UNLINKED, NEVER
    if not (is_linear and is_small and has_edges):
        return None
    exact = Exact(topologies=Topologies(), spectrum=Spectrum())
    exact.weights, exact.forcing, exact.soft = Course(), Course(), Course()
    forget_topologies(exact, layout)
    solver.exact_record, solver.exact_rest = address_of(exact), _FIRST_REST
    return exact


def forget_topologies(exact: Exact, layout: Layout) -> None:
    """Take up a layout's values."""
    exact.junctions, exact.topologies.count = from_rows(Junctions, layout.rows[Junctions]), 0


def link_exact(exact: Exact, solver: CircuitSolver) -> None:
    modes = len(set(solver.entry_row[solver.is_storing].tolist()))
    if modes > _MOST_MODES:
        solver.exact_rest = NEVER
        return
    if not len(exact.shapes):
        _make_room(exact, solver, modes)
    solver.exact = entry_point(run_exact, Exact, CircuitSolver, label="exact steps")


def _make_room(exact: Exact, solver: CircuitSolver, modes: int) -> None:
    size, junctions, hooks = len(solver.x), len(exact.junctions.term), solver.hooks
    kept, topologies = 32 * min(junctions + 2, 12), exact.topologies
    usual = 1 + len(solver.sources.kind) + hooks.offset_count + 2 * modes
    most = usual + 2 * len(hooks.unknown) + junctions
    with_zeros(topologies, kept, "stage switches mark longest alpha first_row")
    with_zeros(topologies, kept, "is_passive conducting_count")
    with_zeros(topologies, (kept, junctions), "slope offset resistance faint off_below conducting")
    with_zeros(topologies, (kept, 2), "following")
    with_zeros(topologies, (kept, modes), "rate lag leap")
    with_zeros(topologies, (kept, len(hooks.stamps)), "stamps")
    with_zeros(topologies, (kept, modes, modes), "per_charge")
    with_zeros(exact.spectrum, (modes, modes), "matrix shifted vectors inverse")
    with_zeros(exact, (kept * usual // 2 + most, whole_blocks(size)), "shapes")
    with_zeros(exact, (len(exact.shapes), whole_blocks(2 * modes)), "forcings")
    with_zeros(exact, (modes, whole_blocks(size)), "responses")
    with_zeros(exact, len(hooks.stamps), "slack")
    with_zeros(exact, len(solver.entry_row), "capacitance")
    with_zeros(exact, modes, "state_row modes scale")
    with_zeros(exact, junctions, "slopes changes")
    with_zeros(exact, size, "nothing")
    with_zeros(exact.soft, len(solver.sources.kind), "bulge last")
    with_zeros(exact, most, "excess values")
    with_zeros(exact.weights, most, "first bulge last")
    with_zeros(exact.forcing, 2 * modes, "first bulge last")
    exact.weights.first[0] = exact.weights.last[0] = 1.0
    exact.room, exact.per_error = np.full(size, math.inf), np.full(size, 1e100)
