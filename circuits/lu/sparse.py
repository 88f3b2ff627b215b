"""Sparse LU, analysed once (see `pivoting.py`) and refactored in place.

With d the pivots, elimination is a[i, j] -= a[i, k] a[k, j] / d[k], and neither factor is scaled.
The work is kept as flat lists of operations, since a circuit's rows are too short for inner loops.
"""

import math

from _cosim.records.native import blocks, inline_kernel, kernel
from _cosim.records.record import Flags, Floats, Indices, Ints, Padded, Record

FUSED_MULTIPLY_ADD = True

# A pivot is kept until it has decayed to this share of its row, which loses at most six digits.
_KEEP = 1e-6


class SparseLU(Record):
    """A (n + 1) square matrix in compressed rows, whose row and column 0 (ground) are unused.

    A stage eliminates one row. A place is an index into `value`.
    """

    row_start: Indices  # (n + 2,)
    column: Indices  # (entries,)
    is_used: Flags  # (entries,) the others have always been zero, and are left out
    value: Padded  # the entries; one for what is stamped on ground; from `first_fill`, the fill
    first_fill: int
    end_of_fill: int
    order: Indices  # (n,) the row of each stage
    preferred: Indices  # (n,) the pivot column that keeps the factors sparse
    forced: Flags  # (n,) any pivot but zero will do, as when no later row has its column

    pivot_column: Indices  # (n + 1,) by row
    pivot_place: Indices  # (n + 1,) by row
    inverse: Floats  # (n + 1,) by row: 1 / d
    # The entries of L by stage, then those of U from the last stage back. Each is a step of a
    # solve: right[row] -= value[place] right[other] / d[other].
    steps: Indices  # (3 capacity,) row, place, other
    lower_start: Indices  # (n + 1,) by stage, in steps
    step_count: int
    checked_end: int  # the entries of U from here on are in forced stages
    updates: Indices  # (4 updates,) places: value[a] -= value[b] value[c] / value[d]
    update_count: int  # or -1 if they do not fit
    has_pivots: bool
    singular_row: int
    pivotings: int

    # Workspace.
    work: Floats  # (n + 1,) by column; zero between rows
    place: Indices  # (n + 1,) by column, in the row at hand
    stage_of: Ints  # (n + 1,) the stage at which a column was the pivot, or -1
    seen: Ints  # (n + 1,) the last stage whose row has this column
    heap: Ints  # (n + 1,)
    # The entries of U by stage, as pivoting finds them.
    upper_first: Indices  # (n + 1,)
    upper_column: Indices  # (capacity,)
    upper_place: Indices  # (capacity,)


@inline_kernel
def refactor(lu: SparseLU) -> bool:
    """Factor `value` with the earlier pivots. Return whether they still hold."""
    value, updates = lu.value, lu.updates
    for block in blocks(lu.first_fill, lu.end_of_fill):
        value[block] = 0.0
    if lu.update_count < 0:
        _eliminate_by_rows(lu)
    for k in range(lu.update_count):
        product = value[updates[4 * k + 1]] * value[updates[4 * k + 2]]
        value[updates[4 * k]] -= product / value[updates[4 * k + 3]]
    size = 0.0
    for row in range(1, len(lu.inverse)):
        lu.inverse[row] = 1.0 / value[lu.pivot_place[row]]
        size += abs(lu.inverse[row])
    for k in range(lu.lower_start[len(lu.order)], lu.checked_end):
        if not abs(value[lu.steps[3 * k + 1]] * lu.inverse[lu.steps[3 * k]]) < 1.0 / _KEEP:
            return False
    return size < math.inf


@kernel
def _eliminate_by_rows(lu: SparseLU) -> None:
    """Do the updates of a matrix that has too many to list."""
    value, work = lu.value, lu.work
    for stage in range(len(lu.order)):
        row = lu.order[stage]
        for entry in range(lu.row_start[row], lu.row_start[row + 1]):
            work[lu.column[entry]] = value[entry]
        for k in range(lu.lower_start[stage], lu.lower_start[stage + 1]):
            other = lu.steps[3 * k + 2]
            column = lu.pivot_column[other]
            value[lu.steps[3 * k + 1]] = work[column]
            subtract_row(lu, lu.stage_of[column], work[column] * lu.inverse[other])
            work[column] = 0.0
        store_row(lu, stage)


@inline_kernel
def subtract_row(lu: SparseLU, stage: int, multiple: float) -> None:
    """Take a multiple of an earlier stage's row of U from `work`."""
    for entry in range(lu.upper_first[stage], lu.upper_first[stage + 1]):
        lu.work[lu.upper_column[entry]] -= multiple * lu.value[lu.upper_place[entry]]


@inline_kernel
def store_row(lu: SparseLU, stage: int) -> None:
    """Move a reduced row's pivot and its entries of U from `work` to `value`."""
    row, work = lu.order[stage], lu.work
    lu.value[lu.pivot_place[row]] = work[lu.pivot_column[row]]
    lu.inverse[row] = 1.0 / work[lu.pivot_column[row]]
    work[lu.pivot_column[row]] = 0.0
    for entry in range(lu.upper_first[stage], lu.upper_first[stage + 1]):
        lu.value[lu.upper_place[entry]] = work[lu.upper_column[entry]]
        work[lu.upper_column[entry]] = 0.0


@inline_kernel
def solve(lu: SparseLU, right: Floats, x: Floats) -> float:
    """Solve A x = right with the factors, spoiling `right`. Return the sum of |x|."""
    steps, size = lu.steps, 0.0
    for k in range(lu.step_count):
        other = steps[3 * k + 2]
        right[steps[3 * k]] -= lu.value[steps[3 * k + 1]] * lu.inverse[other] * right[other]
    for row in range(1, len(x)):
        unknown = x[lu.pivot_column[row]] = right[row] * lu.inverse[row]
        size += abs(unknown)
    return size
