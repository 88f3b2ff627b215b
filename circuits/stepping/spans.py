"""A step that spans several time points, which are read off the parabola through its stages.

Time points must be so close that straight lines between them are within the tolerance, and no
further apart than the step of `.tran`, and one falls on each corner of a gate (see
`stamps/gates.py`). A step is often right over several of them. The
parts see each point as any other. If one of them then changes anything, the rest of the span is
dropped, and the run goes on from that point with a jump.

    x(u) = start + (end - start) u + bulge u (1 - u)
"""

import math

from _cosim.records.native import blocks, inline_kernel, kernel
from circuits.model.state import next_request, resolution
from circuits.stamps.feeds import write_feeds
from circuits.stamps.gates import set_tips
from circuits.stamps.sources import stamp_sources, turn_corners
from circuits.stamps.switching import note_switch_currents
from circuits.stamps.terms import along_line
from circuits.stepping.solver import (
    AT_DROPPED,
    AT_JUMP,
    AT_POINT,
    GAMMA,
    CircuitSolver,
    Span,
    add_charges,
)
from circuits.stepping.stages import meter

FUSED_MULTIPLY_ADD = True

_PER_BEND = 1.0 / (GAMMA * (1.0 - GAMMA))
REST = 64  # steps with no span, after one has been of no use


@inline_kernel
def open_span(span: Span, start: float, end: float, stride: float) -> None:
    span.start, span.end, span.stride, span.is_open = start, end, stride, True
    span.since, span.until = 0.0, 0.0


@inline_kernel
def plan_span(solver: CircuitSolver, end: float, stride: float) -> None:
    """Note the parabolas of a step that is about to be accepted."""
    span, state, shift = solver.span, solver.state, 1.0 if solver.is_refined else 0.0
    open_span(span, state.time, end, stride)
    for k in blocks(0, len(state.x)):
        start, stage = state.x[k], solver.stage_x[k] + shift * solver.stage_shift[k]
        span.start_x[k], span.end_x[k] = start, solver.x[k]
        span.bulge_x[k] = _PER_BEND * (stage - start - GAMMA * (solver.x[k] - start))
        span.start_charge[k], span.bulge_charge[k] = state.charge[k], 0.0
    add_charges(solver, span.bulge_x, span.bulge_charge)
    for k in blocks(0, len(state.offset) * solver.needs_flows):
        span.start_offset[k] = span.bulge_offset[k] = 0.0


@inline_kernel
def is_spanning(solver: CircuitSolver) -> bool:
    """Say whether the next time point is one of a span. If that cannot go on, drop it."""
    span, state = solver.span, solver.state
    if not state.is_between:
        span.is_open = False
        return False
    latest = next_request(state, solver.limit)
    is_changed = state.jump or state.commanded or state.at_break or solver.terms.restart
    if not is_changed and latest + resolution(latest) >= span.end:
        return True
    if span.start < state.time < span.end:  # else the run has been wound back to an earlier one
        meter(solver, AT_DROPPED)
    state.jump, state.is_between = True, False
    span.is_open, state.span_rest = False, REST
    return False


@kernel
def show_point(solver: CircuitSolver) -> bool:
    """Move on to the next time point of a span. Return whether it is the last."""
    span, state = solver.span, solver.state
    if state.is_between:
        solver.steps += 1
    else:
        state.time = span.start
        for k in blocks(0, len(state.x)):
            span.end_charge[k] = state.charge[k]
    state.time = _next_time(solver)
    is_last = state.time == span.end
    u = 1.0 if is_last else (state.time - span.start) / (span.end - span.start)
    span.since, span.until = span.until, u
    for k in blocks(0, len(state.x)):
        state.x[k] = u * span.end_x[k] + (1.0 - u) * (span.start_x[k] + u * span.bulge_x[k])
        early = span.start_charge[k] + u * span.bulge_charge[k]
        state.charge[k] = u * span.end_charge[k] + (1.0 - u) * early
    state.is_between = span.is_open = not is_last
    write_feeds(solver.feeds, state.time)
    stamp_sources(solver.sources, state, state.time, solver.right)
    set_tips(solver.gates, state)
    if solver.needs_flows:
        _follow_flows(solver)
    solver.last_point = AT_POINT
    return is_last


@inline_kernel
def _next_time(solver: CircuitSolver) -> float:
    """Space the points evenly up to the next corner, or up to the end."""
    span, time = solver.span, solver.state.time
    if span.corner <= time + resolution(time):
        span.corner = turn_corners(solver.sources, solver.state, time + resolution(time))
    goal = span.corner if span.corner + resolution(span.end) < span.end else span.end
    if goal - time < 1.001 * span.stride:
        return goal
    return time + (goal - time) / math.ceil((goal - time) / span.stride - 1e-3)


@inline_kernel
def mean_since(solver: CircuitSolver, k: int, start: float) -> float:
    """Return the mean of unknown k since the time point before this, when it was `start`."""
    span, end = solver.span, solver.state.x[k]
    if solver.last_point == AT_JUMP:
        return end
    if solver.last_point == AT_POINT:
        bulge = span.bulge_x[k] * (span.until - span.since) ** 2
    elif solver.is_refined:
        stage = solver.stage_x[k] + solver.stage_shift[k]
        bulge = _PER_BEND * (stage - start - GAMMA * (end - start))
    else:
        return (1.0 - GAMMA) * solver.stage_x[k] + GAMMA * end
    return 0.5 * (start + end) + bulge / 6.0


@kernel
def _follow_flows(solver: CircuitSolver) -> None:
    """Move the currents that an onlooker watches along the devices' lines, from the span's end."""
    span, state, terms, from_end = solver.span, solver.state, solver.terms, solver.right
    for k in blocks(0, len(state.x)):
        slope = span.end_x[k] - span.start_x[k] + (1.0 - 2.0 * span.until) * span.bulge_x[k]
        state.rate[k] = slope * (1.0 / (span.end - span.start))
        from_end[k] = state.x[k] - span.end_x[k]
    for term in range(len(state.flow)):
        if terms.is_charge[term]:
            state.flow[term] = along_line(terms, term, state.rate)
        else:
            offset = span.start_offset[term] + span.until * span.bulge_offset[term]
            moved = (1.0 - span.until) * offset + along_line(terms, term, from_end)
            state.flow[term] = state.settled_value[term] + moved
    note_switch_currents(solver.switches, state)
