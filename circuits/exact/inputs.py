"""Reads a topology's inputs, at one time or over a step."""

from _cosim.records.native import blocks, inline_kernel, kernel, peek
from _cosim.records.record import Floats
from circuits.exact.records import Exact
from circuits.exact.topologies import has_stamps
from circuits.stamps.feeds import write_feeds
from circuits.stamps.hook_stamps import stamp_hooks
from circuits.stamps.sources import stamp_sources
from circuits.stepping.solver import CircuitSolver


@inline_kernel
def first_junction(exact: Exact, solver: CircuitSolver) -> int:
    """Return the row of a topology at which its junctions' inputs begin."""
    return 1 + len(solver.sources.kind) + exact.offset_count


@inline_kernel
def read_sources(solver: CircuitSolver, time: float, values: Floats) -> None:
    stamp_sources(solver.sources, solver.state, time, solver.right)
    for k in range(len(solver.sources.kind)):
        values[1 + k] = solver.state.source_value[k]


@kernel
def read_parts(exact: Exact, solver: CircuitSolver, time: float, x: Floats, values: Floats) -> bool:
    """Take the parts' stamps at a time. If a hook raises, it will again for Newton's method."""
    hooks, first = solver.hooks, 1 + len(solver.sources.kind)
    hooks.clock.time = time
    write_feeds(solver.feeds, time)
    if not stamp_hooks(hooks, x):
        return False
    for k in range(exact.offset_count):
        values[first + k] = hooks.held[hooks.used_offsets[k]]
    return True


@inline_kernel
def reread_parts(
    exact: Exact, solver: CircuitSolver, topology: int, time: float, x: Floats, values: Floats
) -> bool:
    """Likewise, of parts that last stamped as in a topology. Say whether they still do."""
    hooks = solver.hooks
    if not read_parts(exact, solver, time, x, values):
        return False
    has_moved = hooks.slopes_moved or hooks.offset_count != exact.offset_count
    hooks.slopes_moved, solver.stale = False, True
    return not has_moved or has_stamps(exact, solver, topology)


@inline_kernel
def parts_agree(exact: Exact, solver: CircuitSolver, topology: int, time: float) -> bool:
    """Say whether the parts that read the solution stamp the same at the new one."""
    hooks, reads = solver.hooks, 0.0
    for part in range(len(hooks.logic)):
        reads += peek(hooks.reads_trial[part])
    return reads == 0.0 or _stamp_alike(exact, solver, topology, time)


@kernel
def _stamp_alike(exact: Exact, solver: CircuitSolver, topology: int, time: float) -> bool:
    last, again = exact.weights.last, exact.values
    if not reread_parts(exact, solver, topology, time, solver.x, again):
        return False
    for row in range(1 + len(solver.sources.kind), first_junction(exact, solver)):
        if not abs(again[row] - last[row]) <= 1e-9 * abs(last[row]):
            return False
    return True


@inline_kernel
def find_charges(
    exact: Exact, solver: CircuitSolver, x: Floats, values: Floats, charge: Floats
) -> None:
    """Find C x + q, where the inputs have these values."""
    hooks, half = solver.hooks, len(solver.offsets) >> 1
    for k in blocks(0, len(x)):
        charge[k] = 0.0
    for index in range(solver.storing_count):
        slot = solver.storing_slot[index]
        charge[solver.entry_row[slot]] += exact.capacitance[index] * x[solver.lu.column[slot]]
    for index in range(exact.offset_count):
        row = hooks.target[hooks.used_offsets[index]] - half
        if row > 0:
            charge[row] += values[1 + len(solver.sources.kind) + index]


@inline_kernel
def read_inputs(
    exact: Exact, solver: CircuitSolver, topology: int, end: float, is_brief: bool
) -> bool:
    state, weights, sources = solver.state, exact.weights, solver.sources
    first, middle = first_junction(exact, solver), 0.5 * (solver.state.time + end)
    if not is_brief:
        read_sources(solver, middle, weights.bulge)
        if not reread_parts(exact, solver, topology, middle, state.x, weights.bulge):
            return False
    read_sources(solver, end, weights.last)
    if not reread_parts(exact, solver, topology, end, state.x, weights.last):
        return False
    for row in range(1, first + exact.topologies.conducting_count[topology]):
        is_source = row <= len(sources.kind)
        if row >= first or (is_source and sources.is_gate[row - 1]):
            weights.bulge[row], weights.last[row] = 0.0, weights.first[row]
        elif is_source and sources.is_soft[row - 1]:
            weights.bulge[row] = exact.soft.bulge[row - 1]
            weights.last[row] = exact.soft.last[row - 1]
        elif is_brief:
            weights.bulge[row] = 0.0
        else:
            ends = weights.first[row] + weights.last[row]
            weights.bulge[row] = 4.0 * weights.bulge[row] - 2.0 * ends
    return True
