"""Lets an exact step pass the corners of a soft source, such as the bus that a piece is told.

The step sees the parabola that has the source's two ends and its mean, so a coil gets all of its
flux. Where that parabola is too far from the source, the step ends on the corner that is furthest.
"""

from _cosim.records.native import blocks, inline_kernel, kernel, larger, largest, zero_block
from circuits.exact.records import Exact
from circuits.model.state import shortest_step
from circuits.stamps.sources import corner_after
from circuits.stepping.solver import CircuitSolver

_OFF, _BENT = 0.5, 0.8  # of the error allowed, by which it may be off the parabola, and that bend


@inline_kernel
def fit_soft_sources(exact: Exact, solver: CircuitSolver, topology: int, end: float) -> float:
    """Return the end of a step, no later than `end`; and put their parabolas in `soft`."""
    sources, k = solver.sources, 0
    while k < len(sources.kind):
        sooner = _fit(exact, solver, topology, k, end) if sources.is_soft[k] else end
        k, end = k + 1 if sooner == end else 0, sooner
    return end


@kernel
def _fit(exact: Exact, solver: CircuitSolver, topology: int, k: int, end: float) -> float:
    """Return `end` if a parabola will do for source k; or else a corner."""
    sources, state, start, row = solver.sources, solver.state, solver.state.time, 1 + k
    first = exact.weights.first[row]
    if state.piece_end[k] >= end:
        exact.soft.bulge[k], exact.soft.last[k] = 0.0, first + state.piece_slope[k] * (end - start)
        return end
    numbers = sources.numbers[sources.first[k] : sources.first[k + 1]]
    count, first_corner = len(numbers) >> 1, corner_after(numbers, start)
    time, level, area, corner = start, first, 0.0, first_corner
    while corner < count and numbers[corner] < end:
        area += 0.5 * (numbers[corner] - time) * (level + numbers[count + corner])
        time, level = numbers[corner], numbers[count + corner]
        corner += 1
    last, per_step = level, 1.0 / (end - start)
    if corner < count:
        last += (numbers[count + corner] - level) * (end - time) / (numbers[corner] - time)
    area += 0.5 * (end - time) * (level + last)
    bulge = 6.0 * area * per_step - 3.0 * (first + last)
    exact.soft.bulge[k], exact.soft.last[k] = bulge, last
    miss, furthest, worst = 0.25 * abs(bulge) / _BENT, 0.0, end
    for passed in range(first_corner, corner):
        u = (numbers[passed] - start) * per_step
        off_line = numbers[count + passed] - first - u * (last - first)
        miss = max(miss, abs(off_line - u * (1.0 - u) * bulge) / _OFF)
        if abs(off_line) > furthest and numbers[passed] > start + 2.0 * shortest_step(start):
            furthest, worst = abs(off_line), numbers[passed]
    shape, gain = exact.shapes[exact.topologies.first_row[topology] + row], zero_block()
    for block in blocks(0, len(state.x)):
        gain = larger(gain, exact.per_error[block] * abs(shape[block]))
    return end if miss * largest(gain) <= 1.0 else worst
