"""Chooses the point at which each numerical device is evaluated, on the way to Newton's solution.

While that is far, the device goes only a share of the way, in which no potential moves by more
than a junction can bear. Its densities then follow their exponentials, so they stay positive.
"""

import math

from _cosim.records.native import inline_kernel, kernel
from _cosim.records.record import Floats, Indices, Record
from circuits.stamps.terms import Terms

_NEAR, _LONGEST = 2.0, 2.5  # thermal voltages, of a stride
_SAFE_BIAS = 1.0  # V; beyond this some junction is in reverse, and strides may be longer
_OF_BIAS = 0.2  # by this share
_MOST_FOLDS = 4.0  # e-folds of a density, in a stride


class Strides(Record):
    """A device's term goes between no rows. Its controls are all its unknowns, potentials first."""

    term: Indices
    potentials: Indices
    thermal: Floats  # V


class TrialPoint(Record):
    x: Floats  # (unknowns,)
    emptied: Floats  # (unknowns,) the value at which a carrier's density is zero
    # Workspace, for one term.
    controls: Floats
    slopes: Floats
    fields: Floats
    motion: Floats


@inline_kernel
def load_controls(point: TrialPoint, terms: Terms, term: int) -> int:
    """Put a term's controls in the workspace, and return their count."""
    first = terms.first[term]
    count = int(terms.first[term + 1]) - int(first)
    for k in range(count):
        point.controls[k] = point.x[terms.plus[first + k]] - point.x[terms.minus[first + k]]
    return count


@inline_kernel
def _along_exponential(last: float, value: float, empty: float, most_folds: float) -> float:
    """Return a carrier's unknown with the relative change from `last` taken as its logarithm's."""
    sign = -1.0 if empty > 0.0 else 1.0
    old, new = max(sign * (last - empty), 1e-40), sign * (value - empty)
    folds = min(max(new / old - 1.0, -_MOST_FOLDS), most_folds)
    return empty + sign * max(new, old * math.exp(folds))


@kernel
def choose_points(strides: Strides, point: TrialPoint, terms: Terms) -> None:
    last = terms.state.at
    for device in range(len(strides.term)):
        term, thermal = int(strides.term[device]), strides.thermal[device]
        first, end = int(terms.first[term]), int(terms.first[term + 1])
        carriers = first + int(strides.potentials[device])
        stride = bias = 0.0
        for k in range(first, carriers):
            stride = max(stride, abs(terms.x[terms.plus[k]] - last[k]))
            bias = max(bias, abs(last[k]))
        is_far = stride > _NEAR * thermal and not terms.restart
        longest = _LONGEST * thermal + _OF_BIAS * max(bias - _SAFE_BIAS, 0.0)
        share = min(longest / stride, 1.0) if is_far else 1.0
        folds = min(share * stride / thermal, _MOST_FOLDS)
        for k in range(first, end):
            unknown = terms.plus[k]
            value = terms.x[unknown]
            if is_far:
                value = last[k] + share * (value - last[k])
            if is_far and k >= carriers:
                value = _along_exponential(last[k], value, point.emptied[unknown], folds)
            point.x[unknown] = last[k] = value
        terms.moved = term if is_far else terms.moved
