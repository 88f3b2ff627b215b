"""The eigenvalues and eigenvectors of a small matrix, by the shifted QR algorithm.

Plane rotations bring the matrix to Schur's form, A = Z T Z*, with T upper triangular (Golub and Van
Loan, 7.5). T's own eigenvectors Y are triangular too, so V = Z Y and V^-1 = Y^-1 Z*.
"""

import math

from _cosim.records.native import inline_kernel, kernel
from circuits.exact.records import Complexes2D, Spectrum

_ROUNDING = 1e-15  # beside entries of about 1
_MOST_SWEEPS = 60  # for one eigenvalue
_WORST = 1e5  # the most by which the vectors may magnify rounding


@inline_kernel
def size_of(z: complex) -> float:
    return abs(z.real) + abs(z.imag)


@inline_kernel
def reciprocal(z: complex) -> complex:
    per_square = 1.0 / (z.real * z.real + z.imag * z.imag)
    return complex(z.real * per_square, -z.imag * per_square)


@inline_kernel
def _conjugate(z: complex) -> complex:
    return complex(z.real, -z.imag)


@inline_kernel
def _root(z: complex) -> complex:
    length, angle = (z.real**2 + z.imag**2) ** 0.25, 0.5 * math.atan2(z.imag, z.real)
    return complex(length * math.cos(angle), length * math.sin(angle))


@kernel
def decompose(spectrum: Spectrum, size: int) -> bool:
    """Leave the eigenvalues on the diagonal of `matrix`. Say whether the vectors are of use."""
    matrix, vectors = spectrum.matrix, spectrum.vectors
    for row in range(size):
        for column in range(size):
            vectors[row, column] = 1.0 if row == column else 0.0
    last, sweeps = size - 1, 0
    while last > 0 and sweeps < _MOST_SWEEPS:
        below = 0.0
        for column in range(last):
            below += size_of(matrix[last, column])
        if below < _ROUNDING:
            last, sweeps = last - 1, 0
        else:
            _sweep(spectrum, size, last, sweeps % 8 == 7)
            sweeps += 1
    return last <= 0 and _find_vectors(spectrum, size) < _WORST


@kernel
def _sweep(spectrum: Spectrum, size: int, last: int, is_stuck: bool) -> None:
    """Do one QR step on the rows up to `last`, shifted by the nearer eigenvalue of the corner."""
    matrix, shifted = spectrum.matrix, spectrum.shifted
    half = 0.5 * (matrix[last - 1, last - 1] - matrix[last, last])
    root = _root(half * half + matrix[last - 1, last] * matrix[last, last - 1])
    nearer = half - root if size_of(half - root) < size_of(half + root) else half + root
    shift = matrix[last, last] + (complex(0.07, 0.03) if is_stuck else nearer)
    for row in range(size):
        for column in range(size):
            shifted[row, column] = matrix[row, column]
        shifted[row, row] -= shift
    for upper in range(last):
        for lower in range(upper + 1, last + 1):
            a, b = shifted[upper, upper], shifted[lower, upper]
            length = math.sqrt((a * _conjugate(a) + b * _conjugate(b)).real)
            if length > 0.0:
                a, b = a * (1.0 / length), b * (1.0 / length)
                _turn_rows(shifted, size, upper, lower, a, b)
                _turn_rows(matrix, size, upper, lower, a, b)
                _turn_columns(matrix, size, upper, lower, a, b)
                _turn_columns(spectrum.vectors, size, upper, lower, a, b)


@kernel
def _turn_rows(matrix: Complexes2D, size: int, j: int, k: int, a: complex, b: complex) -> None:
    for column in range(size):
        first, second = matrix[j, column], matrix[k, column]
        matrix[j, column] = _conjugate(a) * first + _conjugate(b) * second
        matrix[k, column] = a * second - b * first


@kernel
def _turn_columns(matrix: Complexes2D, size: int, j: int, k: int, a: complex, b: complex) -> None:
    for row in range(size):
        first, second = matrix[row, j], matrix[row, k]
        matrix[row, j] = a * first + b * second
        matrix[row, k] = _conjugate(a) * second - _conjugate(b) * first


@kernel
def _find_vectors(spectrum: Spectrum, size: int) -> float:
    """Turn Z, in `vectors`, into V, and find V^-1. Return how much the two magnify rounding."""
    matrix, own, vectors, inverse = (
        spectrum.matrix,
        spectrum.shifted,
        spectrum.vectors,
        spectrum.inverse,
    )
    for mode in range(size):
        for row in range(mode - 1, -1, -1):
            pull, gap = matrix[row, mode], matrix[mode, mode] - matrix[row, row]
            for k in range(row + 1, mode):
                pull += matrix[row, k] * own[k, mode]
            own[row, mode] = pull * reciprocal(gap if size_of(gap) > _ROUNDING else _ROUNDING + 0j)
    largest = largest_inverse = 0.0
    for k in range(size):  # a row of V, and a column of V^-1
        for mode in range(size - 1, -1, -1):
            inverse[mode, k] = _conjugate(vectors[k, mode])
            for other in range(mode + 1, size):
                inverse[mode, k] -= own[mode, other] * inverse[other, k]
            for other in range(mode):
                vectors[k, mode] += vectors[k, other] * own[other, mode]
            largest += size_of(vectors[k, mode])
            largest_inverse += size_of(inverse[mode, k])
    return largest * largest_inverse / max(size * size, 1)
