"""What exact steps keep of each topology: one setting of the switches, parts' slopes and diodes.

Within a topology G and C are constant. With K = G + alpha C for one fixed alpha, and the charges Q,

    x = K^-1 (alpha Q - Q' - f - alpha q)

The charges are a sum of modes, Q = V m, where V has the eigenvectors of alpha C K^-1. Each mode
obeys m' = rate m + forcing, whatever its speed, and also where a source pins a charge. So x is a
sum of fixed shapes: one for each input (a source, an offset that a part stamps, the offset of a
diode's line), weighted by that input; and one for each mode, weighted by alpha m - m'.
"""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from _cosim.records.record import (
    ArrayForm,
    Flags,
    Floats,
    Floats2D,
    Indices,
    Ints,
    Ints2D,
    Padded,
    Record,
)
from circuits.devices.semiconductors.junction import Junctions

Complexes = Annotated[NDArray[np.complex128], ArrayForm("c16")]
Complexes2D = Annotated[NDArray[np.complex128], ArrayForm("c16", (None, None))]
Complexes3D = Annotated[NDArray[np.complex128], ArrayForm("c16", (None, None, None))]

SEEN, BUILT, UNFIT = range(3)  # a topology is built when it comes a second time


class Spectrum(Record):
    """Workspace of `spectrum.py`; each is (modes, modes)."""

    matrix: Complexes2D
    shifted: Complexes2D
    vectors: Complexes2D
    inverse: Complexes2D


class Topologies(Record):
    """Each array has an item, or a row, for each topology. Number 0 stands for none."""

    count: int  # the last number in use
    stage: Ints  # SEEN, BUILT or UNFIT
    switches: Ints  # a bit for each that is closed
    stamps: Floats2D  # the parts' slopes, in the order of `HookTable.used_slopes`
    mark: Floats  # a sum of both of those, by which most others are told from it at a glance
    following: Ints2D  # the two topologies that last came after it, the later first
    longest: Floats  # s, of a step that begins at an edge
    alpha: Floats  # 1/s
    first_row: Ints  # in `Exact.shapes` and `Exact.forcings`
    is_passive: Flags  # no diode sees a negative resistance, so its solution is the only one
    # For each junction.
    slope: Floats2D  # S, of its line: a power of two, or 0 if it is off
    offset: Floats2D  # A, of that line when the topology was last entered
    resistance: Floats2D  # ohm, between its ends
    faint: Floats2D  # A, an error that is always small enough
    off_below: Floats2D  # V
    conducting: Ints2D  # the junctions that are not off: the first `conducting_count` of these
    conducting_count: Ints
    # For each mode.
    rate: Complexes2D  # 1/s
    lag: Complexes2D  # s, 1 / rate
    leap: Complexes2D  # 1/s, alpha - rate; or 0 for a pinned charge, which has no motion of its own
    per_charge: Complexes3D  # V^-1


class Course(Record):
    """Some values over a step: first + (last - first) u + bulge u (1 - u), for u from 0 to 1."""

    first: Padded
    bulge: Padded
    last: Padded


class Exact(Record):
    topologies: Topologies
    junctions: Junctions
    spectrum: Spectrum
    # A topology's rows are for 1, the sources, the parts' offsets and the conducting junctions,
    # which are its inputs; and then for the real and the imaginary part of each mode.
    shapes: Floats2D  # (rows, unknowns)
    forcings: Floats2D  # (rows, 2 modes) real and imaginary parts in turn
    used_rows: int
    # All that are kept have these in common.
    slope_count: int  # as in `HookTable`
    offset_count: int
    slack: Floats  # (slopes,) the share by which a part's slope may drift
    capacitance: Floats  # as `CircuitSolver.storing_slot`
    state_row: Indices  # the rows that have a charge: the first `mode_count` of these
    mode_count: int

    has_strayed: bool  # a diode's slope is so far from its line's that it needs another
    before: int  # the topology that the last jump left
    longest: float  # s, of a step that follows another
    credit: int  # rises with each step that is taken, and falls with each that is not
    rest: int  # jumps, for which it rested last
    steps: int  # in all

    # Workspace.
    weights: Course  # (rows of a topology,)
    forcing: Course  # (2 modes,)
    soft: Course  # (sources,)
    modes: Complexes  # at the start of the step
    excess: Floats  # (rows of a topology,) how far a mode's weight may be from its parabola
    values: Floats  # (rows of a topology,)
    slopes: Floats  # (junctions,) as `Topologies.slope`
    changes: Floats  # (junctions,) A, that the offsets of those that conduct lack
    nothing: Padded  # (unknowns,) zeros
    room: Padded  # (unknowns,) the error that a charge allows in each; else infinite
    per_error: Padded  # (unknowns,) 1 / the error that the last step was allowed
    scale: Floats  # (modes,) the root of each charge's capacitance
    responses: Floats2D  # (modes, unknowns) to each charge
