"""Reads a topology's inputs, and shows a solution to the rest of the solver in its own terms."""

from _cosim.records.native import blocks, inline_kernel, kernel, peek
from _cosim.records.record import Floats
from circuits.exact.records import Course, Exact
from circuits.exact.topologies import has_stamps
from circuits.stamps.feeds import write_feeds
from circuits.stamps.hook_stamps import stamp_hooks
from circuits.stamps.sources import stamp_sources
from circuits.stepping.solver import MEAN_SHARE, CircuitSolver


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
def keeps_slopes(exact: Exact, solver: CircuitSolver, topology: int) -> bool:
    """Say whether the parts, which stamped as in a topology before the last reading, still do."""
    hooks = solver.hooks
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
    if not (
        read_parts(exact, solver, time, solver.x, again) and keeps_slopes(exact, solver, topology)
    ):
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
def show_inputs(exact: Exact, solver: CircuitSolver, u: float, charge_share: float) -> None:
    """Give the sources and the parts' offsets their values at u, as the meter wants them.

    That is on the line with their mean and their change; or with this share of a charge's bulge.
    """
    hooks, weights, sources = solver.hooks, exact.weights, len(solver.sources.kind)
    for k in range(sources):
        solver.state.source_value[k] = on_line(weights, 1 + k, u, MEAN_SHARE)
    for k in range(exact.offset_count):
        stamp = hooks.used_offsets[k]
        share = charge_share if 2 * hooks.target[stamp] >= len(solver.offsets) else MEAN_SHARE
        hooks.held[stamp] = on_line(weights, 1 + sources + k, u, share)


@inline_kernel
def on_line(course: Course, k: int, u: float, share: float) -> float:
    return u * course.last[k] + (1.0 - u) * course.first[k] + share * course.bulge[k]
