"""Judges an exact step: its parabolas against the error allowed, and its diodes' lines."""

import math

from _cosim.records.native import blocks, inline_kernel, kernel, larger, largest, total, zero_block
from circuits.exact.diodes import (
    CORRECTED,
    ON_LINE,
    across,
    correction,
)
from circuits.exact.inputs import (
    first_junction,
)
from circuits.exact.records import Exact
from circuits.stepping.judging import LEAST_SWING
from circuits.stepping.solver import (
    CircuitSolver,
)

FUSED_MULTIPLY_ADD = True

# Shares of the error that is allowed.
_OF_PARABOLA = 0.3  # by which the solution may be off the parabola, or leap at the start
_OF_LINES = 0.72  # by which the parabola may be off the lines between time points
_MOST_POINTS = 16  # in a step
MOST_PASSES = 3  # in which the diodes' lines are corrected


@inline_kernel
def note_room(exact: Exact, solver: CircuitSolver) -> None:
    """Find the error that the charges allow in the unknowns that they depend on."""
    state = solver.state
    for index in range(solver.storing_count):
        exact.room[solver.lu.column[solver.storing_slot[index]]] = math.inf
    for index in range(solver.storing_count):
        slot = solver.storing_slot[index]
        row, column = solver.entry_row[slot], solver.lu.column[slot]
        scale = state.peak_charge[row]
        if solver.may_ring:  # as in `stepping/judging.py`
            swing = solver.swing_time[row] * (state.peak_rate[row] + 1e-100)
            scale = min(scale, max(swing, LEAST_SWING * scale))
        allowed = solver.tolerance * scale + solver.scales.charge[row]
        exact.room[column] = min(exact.room[column], allowed / abs(exact.capacitance[index]))


@inline_kernel
def sum_and_judge(
    exact: Exact, solver: CircuitSolver, topology: int, inputs: int
) -> tuple[float, float]:
    """Find the parabola of x, and return its error and its bend (see `steps.py`)."""
    state, span, weights = solver.state, solver.span, exact.weights
    first_row, tolerance = exact.topologies.first_row[topology], solver.tolerance
    leap_floor = solver.hooks.floor_watched if state.may_have_jumped else solver.scales.x
    error, bend, leap = zero_block(), zero_block(), zero_block()
    for k in blocks(0, len(state.x)):
        first, bulge, last, excess = zero_block(), zero_block(), zero_block(), zero_block()
        for row in range(inputs):
            shape = exact.shapes[first_row + row][k]
            first = first + weights.first[row] * shape
            bulge = bulge + weights.bulge[row] * shape
            last = last + weights.last[row] * shape
        inputs_bulge = abs(bulge)
        for row in range(inputs, inputs + 2 * exact.mode_count):
            shape = exact.shapes[first_row + row][k]
            first = first + weights.first[row] * shape
            bulge = bulge + weights.bulge[row] * shape
            last = last + weights.last[row] * shape
            excess = excess + exact.excess[row] * abs(shape)
        span.start_x[k], span.bulge_x[k], span.end_x[k], solver.x[k] = first, bulge, last, last
        relative = tolerance * larger(abs(last), state.peak_x[k]) + state.noise[k] + 1e-300
        per_error = exact.per_error[k] = larger(
            1.0 / (relative + solver.scales.x[k]), 1.0 / (exact.room[k] + 1e-300)
        )
        off_parabolas = larger(excess * (1.0 / _OF_PARABOLA), 0.25 * inputs_bulge)
        error = larger(error, per_error * off_parabolas)
        bend = larger(bend, per_error * abs(bulge))
        leap = larger(leap, abs(first - state.x[k]) - _OF_PARABOLA * (relative + leap_floor[k]))
        leap = leap + 0.0 * last  # which is NaN if that is not finite
    lines = largest(bend) * (0.25 / _OF_LINES)
    crowding = lines * (1.0 / _MOST_POINTS**2)
    return max(largest(error), crowding) if total(leap) == 0.0 else math.nan, lines


@kernel
def transient(exact: Exact, solver: CircuitSolver, topology: int, step: float) -> float:
    """Return a length that suits the fastest mode that is too large to pass over."""
    topologies = exact.topologies
    inputs = first_junction(exact, solver) + topologies.conducting_count[topology]
    for mode in range(exact.mode_count):
        row, rate = inputs + 2 * mode, topologies.rate[topology, mode]
        real = exact.shapes[topologies.first_row[topology] + row]
        imaginary, seen = exact.shapes[topologies.first_row[topology] + row + 1], zero_block()
        for k in blocks(0, len(real)):
            seen = larger(seen, exact.per_error[k] * (abs(real[k]) + abs(imaginary[k])))
        if largest(seen) * exact.excess[row] > _OF_PARABOLA:
            step = min(step, 3.0 / (abs(rate.real) + abs(rate.imag)))
    return step


@kernel
def correct_end(exact: Exact, solver: CircuitSolver, topology: int, tolerance: float) -> int:
    """Check the conducting diodes at `x`. If one is too far off its line, move all the lines."""
    topologies, offsets = exact.topologies, exact.weights.last
    first, count = first_junction(exact, solver), topologies.conducting_count[topology]
    worst = ON_LINE
    for number in range(count):
        k = topologies.conducting[topology, number]
        volts, offset = across(exact, k, solver.x), offsets[first + number]
        exact.changes[number], verdict = correction(exact, topology, k, volts, offset, tolerance)
        worst = max(worst, verdict)
    for number in range(count if worst == CORRECTED else 0):
        offsets[first + number] += exact.changes[number]
    return worst


@kernel
def correct_middle(exact: Exact, solver: CircuitSolver, topology: int) -> int:
    """Likewise at the middle of a step, and then at its end."""
    topologies, weights, span = exact.topologies, exact.weights, solver.span
    first, count = first_junction(exact, solver), topologies.conducting_count[topology]
    worst = ON_LINE
    for number in range(count):
        k, row = topologies.conducting[topology, number], first + number
        volts = across(exact, k, span.start_x) + across(exact, k, solver.x)
        volts = 0.5 * volts + 0.25 * across(exact, k, span.bulge_x)
        offset = 0.5 * (weights.first[row] + weights.last[row]) + 0.25 * weights.bulge[row]
        change, verdict = correction(exact, topology, k, volts, offset, solver.tolerance)
        exact.values[row], worst = offset + change, max(worst, verdict)
    worst = max(worst, correct_end(exact, solver, topology, solver.tolerance))
    for row in range(first, first + count if worst == CORRECTED else first):
        ends = weights.first[row] + weights.last[row]
        weights.bulge[row] = 4.0 * exact.values[row] - 2.0 * ends
    return worst
