"""Chooses the point at which each numerical device is evaluated, on the way to Newton's solution."""

from _cosim.records.native import inline_kernel, kernel
from _cosim.records.record import Floats, Indices, Record
from circuits.stamps.terms import Terms


class Strides(Record):
    """A device's term goes between no rows. Its controls are all its unknowns, potentials first."""

    term: Indices
    potentials: Indices
    thermal: Floats  # V


class Point(Record):
    x: Floats  # (unknowns,)
    emptied: Floats  # (unknowns,) the value at which a carrier's density is zero
    # Workspace, for one term.
    controls: Floats
    slopes: Floats
    fields: Floats
    motion: Floats
    knob: Floats


@inline_kernel
def load_controls(point: Point, terms: Terms, term: int) -> int:
    """Put a term's controls in the workspace, and return their count."""
    first = terms.first[term]
    count = int(terms.first[term + 1]) - int(first)
    for k in range(count):
        point.controls[k] = point.x[terms.plus[first + k]] - point.x[terms.minus[first + k]]
    return count


@kernel
def choose_points(strides: Strides, point: Point, terms: Terms) -> None:
    last = terms.state.at
    for device in range(len(strides.term)):
        term = int(strides.term[device])
        first, end = int(terms.first[term]), int(terms.first[term + 1])
        carriers = first + int(strides.potentials[device])
        stride = bias = 0.0
        for k in range(first, carriers):
            stride = max(stride, abs(terms.x[terms.plus[k]] - last[k]))
            bias = max(bias, abs(last[k]))
        is_far = stride > point.knob[2] * strides.thermal[device] and not terms.restart
        share = min((point.knob[0] + point.knob[1] * bias) / stride, 1.0) if is_far else 1.0
        for k in range(first, end):
            unknown = terms.plus[k]
            value = terms.x[unknown]
            if is_far:
                value = last[k] + share * (value - last[k])
                if k >= carriers:
                    empty = point.emptied[unknown]
                    least = empty + point.knob[3] * (last[k] - empty)
                    value = min(value, least) if empty > 0.0 else max(value, least)
            point.x[unknown] = last[k] = value
        terms.moved = term if is_far else terms.moved
