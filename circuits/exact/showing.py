"""Hands an exact step to the solver and its meter, in their own terms."""

import math

from _cosim.records.native import blocks, inline_kernel
from circuits.exact.diodes import (
    read_lines,
)
from circuits.exact.inputs import (
    find_charges,
    first_junction,
)
from circuits.exact.records import Course, Exact
from circuits.stepping.solver import (
    AT_STAGE,
    GAMMA,
    MEAN_SHARE,
    STAGE_SHARE,
    CircuitSolver,
)
from circuits.stepping.spans import open_span
from circuits.stepping.stages import meter

FUSED_MULTIPLY_ADD = True


@inline_kernel
def finish(exact: Exact, solver: CircuitSolver, topology: int, end: float, bend: float) -> bool:
    """Leave the solver as after a refined step that is to be shown as a span."""
    state, span, weights = solver.state, solver.span, exact.weights
    step, first = end - state.time, first_junction(exact, solver)
    points = math.ceil(max(step / solver.spacing - 1e-3, math.sqrt(bend), 1.0))
    open_span(span, state.time, end, step / points)
    state.step = min(step / math.sqrt(bend + 1e-12), max(4.0 * step, state.step))
    solver.alpha, solver.trial_time, state.bending = 1.0 / step, end, 0.0
    solver.is_refined, solver.bend_share, solver.topology = True, 1.0, topology
    find_charges(exact, solver, span.end_x, weights.last, solver.charge)
    find_charges(exact, solver, span.bulge_x, weights.bulge, span.bulge_charge)
    if solver.meter != 0:
        _show_stage(exact, solver, topology)
    for k in blocks(0, len(state.x)):
        state.x[k], solver.x[k] = span.start_x[k], span.end_x[k]
        span.start_charge[k] = state.charge[k]
        solver.history[k] = state.charge[k] + span.bulge_charge[k]
        solver.shift[k] = solver.flow_shift[k] = 0.0
    for k in blocks(0, len(state.value)):
        span.start_offset[k] = span.bulge_offset[k] = 0.0
    for number in range(exact.topologies.conducting_count[topology]):
        term = exact.junctions.term[exact.topologies.conducting[topology, number]]
        row = first + number
        state.offset[term], span.bulge_offset[term] = weights.last[row], weights.bulge[row]
        span.start_offset[term] = weights.first[row] - weights.last[row]
    read_lines(exact, solver, solver.x, state.value)
    return True


@inline_kernel
def _show_stage(exact: Exact, solver: CircuitSolver, topology: int) -> None:
    """Show the meter a first stage, on the lines that have the step's means and its changes."""
    state, span, first = solver.state, solver.span, first_junction(exact, solver)
    read_lines(exact, solver, span.start_x, state.settled_value)
    for k in blocks(0, len(state.x)):
        line = GAMMA * span.end_x[k] + (1.0 - GAMMA) * span.start_x[k]
        solver.x[k] = solver.stage_x[k] = line + MEAN_SHARE * span.bulge_x[k]
    for number in range(exact.topologies.conducting_count[topology]):
        term = exact.junctions.term[exact.topologies.conducting[topology, number]]
        state.offset[term] = _on_line(exact.weights, first + number, GAMMA, MEAN_SHARE)
    read_lines(exact, solver, solver.stage_x, state.value)
    for k in blocks(0, len(state.value)):
        solver.stage_value[k] = state.value[k]
    _show_inputs(exact, solver, GAMMA, STAGE_SHARE)
    meter(solver, AT_STAGE)
    _show_inputs(exact, solver, 1.0, 0.0)


@inline_kernel
def _show_inputs(exact: Exact, solver: CircuitSolver, u: float, charge_share: float) -> None:
    """Give the sources and the parts' offsets their values at u, as the meter wants them.

    That is on the line with their mean and their change; or with this share of a charge's bulge.
    """
    hooks, weights, sources = solver.hooks, exact.weights, len(solver.sources.kind)
    for k in range(sources):
        solver.state.source_value[k] = _on_line(weights, 1 + k, u, MEAN_SHARE)
    for k in range(exact.offset_count):
        stamp = hooks.used_offsets[k]
        share = charge_share if 2 * hooks.target[stamp] >= len(solver.offsets) else MEAN_SHARE
        hooks.held[stamp] = _on_line(weights, 1 + sources + k, u, share)


@inline_kernel
def _on_line(course: Course, k: int, u: float, share: float) -> float:
    return u * course.last[k] + (1.0 - u) * course.first[k] + share * course.bulge[k]
