"""Moves the modes of a topology through a step or a jump, and sums the shapes.

Over a step of the length h the inputs are parabolas. With w = rate h, a mode is then a parabola in
u = t / h plus a multiple of one curve: u^3 phi_3(w u) if w is small, or exp(w u) if it is large.
Here phi_k(w) is the sum over j of w^j / (j + k)!. A mode's weight is given as the parabola that has
its two ends and its mean, so the end of the step and each charge that it moves are exact.
"""

import math

import numpy as np

from _cosim.records.native import blocks, inline_kernel, kernel, zero_block
from _cosim.records.record import Floats, Floats2D
from circuits.exact.records import Exact
from circuits.exact.spectrum import reciprocal, size_of

FUSED_MULTIPLY_ADD = True

_SMALL = 2.0  # |w|
_INSTANT = 30.0  # |w| from which a mode has leapt before the parabola starts
_PHI_4 = np.array([1.0 / math.factorial(j + 4) for j in range(16)])


@inline_kernel
def note_modes(exact: Exact, topology: int, charge: Floats) -> None:
    for mode in range(exact.mode_count):
        size = 0j
        for k in range(exact.mode_count):
            size += exact.topologies.per_charge[topology, mode, k] * charge[exact.state_row[k]]
        exact.modes[mode] = size


@inline_kernel
def sum_rows(table: Floats2D, first_row: int, count: int, weights: Floats, out: Floats) -> None:
    for k in blocks(0, len(out)):
        summed = zero_block()
        for row in range(count):
            summed = summed + weights[row] * table[first_row + row][k]
        out[k] = summed


@inline_kernel
def _pair(values: Floats, mode: int) -> complex:
    return complex(values[2 * mode], values[2 * mode + 1])


@kernel
def jump_modes(exact: Exact, topology: int, inputs: int, per_step: float, x: Floats) -> None:
    """Take one backward Euler step, under the last values of the inputs."""
    topologies, weights, forcing = exact.topologies, exact.weights.last, exact.forcing.last
    first_row, alpha = topologies.first_row[topology], topologies.alpha[topology]
    sum_rows(exact.forcings, first_row, inputs, weights, forcing)
    for mode in range(exact.mode_count):
        rate, start = topologies.rate[topology, mode], exact.modes[mode]
        change = (_pair(forcing, mode) + rate * start) * reciprocal(per_step - rate)
        weight = alpha * start + (alpha - per_step) * change
        weights[inputs + 2 * mode], weights[inputs + 2 * mode + 1] = weight.real, weight.imag
    sum_rows(exact.shapes, first_row, inputs + 2 * exact.mode_count, weights, x)


@inline_kernel
def step_modes(exact: Exact, topology: int, inputs: int, step: float) -> None:
    """Find the parabola of each mode's weight, and a bound on how far the weight is from it."""
    topologies, weights, forcing = exact.topologies, exact.weights, exact.forcing
    first_row = topologies.first_row[topology]
    for k in blocks(0, len(forcing.last)):
        first, bulge, last = zero_block(), zero_block(), zero_block()
        for row in range(inputs):
            unit = exact.forcings[first_row + row][k]
            first = first + weights.first[row] * unit
            bulge = bulge + weights.bulge[row] * unit
            last = last + weights.last[row] * unit
        forcing.first[k], forcing.bulge[k], forcing.last[k] = first, bulge, last
    for mode in range(exact.mode_count):
        w, row = step * topologies.rate[topology, mode], inputs + 2 * mode
        size = math.sqrt(w.real * w.real + w.imag * w.imag)
        if size < _SMALL:
            start, middle, end, third = _slow_mode(exact, topology, mode, step, size)
        else:
            start, middle, end, third = _fast_mode(exact, topology, mode, step, size)
        weights.first[row], weights.first[row + 1] = start.real, start.imag
        weights.bulge[row], weights.bulge[row + 1] = middle.real, middle.imag
        weights.last[row], weights.last[row + 1] = end.real, end.imag
        # A cubic is 1 / 125 of its third derivative from its parabola; a fast mode, its own size.
        excess = third / (125.0 * (1.0 - 0.5 * w.real) + size * size * size)
        exact.excess[row] = exact.excess[row + 1] = excess


@inline_kernel
def _forcing_of(exact: Exact, mode: int) -> tuple[complex, complex, complex]:
    """Return the coefficients of 1, u and u^2."""
    first, bulge = _pair(exact.forcing.first, mode), _pair(exact.forcing.bulge, mode)
    return first, _pair(exact.forcing.last, mode) - first + bulge, -bulge


@inline_kernel
def _slow_mode(
    exact: Exact, topology: int, mode: int, step: float, size: float
) -> tuple[complex, complex, complex, float]:
    """Return the start, the bulge and the end of the weight, and its third derivative's size.

    m(u) = m + d1 u + d2 u^2 / 2 + d3 u^3 phi_3(w u), where each d is a derivative by u at 0.
    """
    topologies, per_step = exact.topologies, 1.0 / step
    alpha, w = topologies.alpha[topology], step * topologies.rate[topology, mode]
    level, ramp, curve = _forcing_of(exact, mode)
    d1 = w * exact.modes[mode] + step * level
    d2 = w * d1 + step * ramp
    d3 = w * d2 + 2.0 * step * curve
    phi_4 = 0j
    for j in range(3 + int(5.0 * size), -1, -1):
        phi_4 = phi_4 * w + _PHI_4[j]
    phi_3 = phi_4 * w + 1.0 / 6.0
    start = alpha * exact.modes[mode] - per_step * d1
    square = 0.5 * alpha * d2 - 0.5 * per_step * d3
    third = topologies.leap[topology, mode] * d3
    end = start + alpha * d1 - per_step * d2 + square + third * phi_3
    return start, third * (6.0 * phi_4 - 3.0 * phi_3) - square, end, size_of(third)


@kernel
def _fast_mode(
    exact: Exact, topology: int, mode: int, step: float, size: float
) -> tuple[complex, complex, complex, float]:
    """Likewise, from m(u) = p0 + p1 u + p2 u^2 + (m - p0) exp(w u)."""
    topologies, per_step = exact.topologies, 1.0 / step
    alpha, w = topologies.alpha[topology], step * topologies.rate[topology, mode]
    level, ramp, curve = _forcing_of(exact, mode)
    lag = topologies.lag[topology, mode]
    p2 = -curve * lag
    p1 = (2.0 * per_step * p2 - ramp) * lag
    p0 = (per_step * p1 - level) * lag
    free = topologies.leap[topology, mode] * (exact.modes[mode] - p0)
    left = 0j
    if w.real > -40.0:
        left = math.exp(w.real) * free * complex(math.cos(w.imag), math.sin(w.imag))
    seen = free if size < _INSTANT else 0j
    start, square = alpha * p0 - per_step * p1, alpha * p2
    end = start + alpha * p1 - 2.0 * per_step * p2 + square + left
    bulge = 6.0 * per_step * (left - free) * lag - 3.0 * (seen + left) - square
    return start + seen, bulge, end, size_of(free) * size * size * size
