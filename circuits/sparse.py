"""Sparse LU, analysed once and refactored in place.

Rows are eliminated in a fixed order, and each row chooses its pivot column. A pivot is judged
against its own row alone, so the units in which a row is written do not matter.
"""

from _cosim.native import kernel
from _cosim.record import Flags, Floats, Indices, Ints, Record

FACTORED, SINGULAR, NEEDS_MEMORY = 0, 1, 2

# A pivot is chosen at least this large beside its row, and kept until it has decayed to the second
# figure, which loses at most six of the sixteen digits.
_CHOOSE, _KEEP = 1e-2, 1e-6


class SparseLU(Record):
    """A (n + 1) square matrix in compressed rows, whose row and column 0 (ground) are unused."""

    row_start: Indices  # (n + 2,)
    column: Indices  # (entries,)
    value: Floats  # (entries + 1,); the last takes what is stamped on ground
    order: Indices  # (n,) the row eliminated at each stage
    preferred: Indices  # (n,) the pivot column that keeps the factors sparse
    forced: Flags  # (n,) no later row has that column, so any pivot but zero will do
    pivot_column: Indices  # (n,)
    inverse_pivot: Floats  # (n,)
    lower_start: Indices  # (n + 1,)
    lower_stage: Indices  # (capacity,)
    lower_value: Floats
    upper_start: Indices  # (n + 1,)
    upper_column: Indices  # (capacity,)
    upper_value: Floats
    work: Floats  # (n + 1,) by column; zero between rows
    forward: Floats  # (n,) by stage
    stage_of: Ints  # (n + 1,) the stage at which a column was the pivot, or -1
    seen: Ints  # (n + 1,) the last stage whose row has this column
    heap: Ints  # (n + 1,)
    has_pivots: bool
    singular_row: int
    pivotings: int


@kernel
def factor(lu: SparseLU) -> int:
    """Factor `value`, with the earlier pivots if they still hold."""
    if lu.has_pivots and _refactor(lu):
        return FACTORED
    status = _choose_pivots(lu)
    lu.has_pivots = status == FACTORED
    lu.pivotings += 1
    return status


@kernel
def _refactor(lu: SparseLU) -> bool:
    work, pivot_column, inverse_pivot = lu.work, lu.pivot_column, lu.inverse_pivot
    upper_start, upper_column, upper_value = lu.upper_start, lu.upper_column, lu.upper_value
    for stage in range(len(lu.order)):
        row = lu.order[stage]
        for entry in range(lu.row_start[row], lu.row_start[row + 1]):
            work[lu.column[entry]] = lu.value[entry]
        for entry in range(lu.lower_start[stage], lu.lower_start[stage + 1]):
            earlier = lu.lower_stage[entry]
            multiplier = work[pivot_column[earlier]] * inverse_pivot[earlier]
            work[pivot_column[earlier]] = 0.0
            lu.lower_value[entry] = multiplier
            for other in range(upper_start[earlier], upper_start[earlier + 1]):
                work[upper_column[other]] -= multiplier * upper_value[other]
        pivot = work[pivot_column[stage]]
        work[pivot_column[stage]] = 0.0
        size = 0.0
        for entry in range(upper_start[stage], upper_start[stage + 1]):
            upper_value[entry] = work[upper_column[entry]]
            work[upper_column[entry]] = 0.0
            size += abs(upper_value[entry])
        if not abs(pivot) > _KEEP * size and not (lu.forced[stage] and abs(pivot) > 0.0):
            return False
        inverse_pivot[stage] = 1.0 / pivot
    return True


@kernel
def _choose_pivots(lu: SparseLU) -> int:
    for column in range(len(lu.work)):
        lu.work[column] = 0.0
        lu.stage_of[column] = -1
        lu.seen[column] = -1
    size = len(lu.order)
    for stage in range(size):
        first = int(lu.upper_start[stage])
        room = min(len(lu.upper_value) - first, len(lu.lower_value) - lu.lower_start[stage])
        if room < size:
            return NEEDS_MEMORY
        end = _eliminate_row(lu, stage)
        best = _best_pivot(lu, stage, first, end)
        if best < 0:
            lu.singular_row = lu.order[stage]
            return SINGULAR
        column = lu.upper_column[best]
        lu.upper_column[best] = lu.upper_column[end - 1]
        lu.upper_start[stage + 1] = end - 1
        lu.pivot_column[stage] = column
        lu.stage_of[column] = stage
        lu.inverse_pivot[stage] = 1.0 / lu.work[column]
        lu.work[column] = 0.0
        for entry in range(first, end - 1):
            lu.upper_value[entry] = lu.work[lu.upper_column[entry]]
            lu.work[lu.upper_column[entry]] = 0.0
    return FACTORED


@kernel
def _eliminate_row(lu: SparseLU, stage: int) -> int:
    """Reduce one row into `work`, finding its pattern on the way; return the end of that."""
    row = lu.order[stage]
    lower, upper, waiting = int(lu.lower_start[stage]), int(lu.upper_start[stage]), 0
    for entry in range(lu.row_start[row], lu.row_start[row + 1]):
        lu.work[lu.column[entry]] = lu.value[entry]
        upper, waiting = _note_column(lu, stage, lu.column[entry], upper, waiting)
    while waiting > 0:
        earlier = _pop_least(lu.heap, waiting)
        waiting -= 1
        multiplier = lu.work[lu.pivot_column[earlier]] * lu.inverse_pivot[earlier]
        lu.work[lu.pivot_column[earlier]] = 0.0
        lu.lower_stage[lower] = earlier
        lu.lower_value[lower] = multiplier
        lower += 1
        for entry in range(lu.upper_start[earlier], lu.upper_start[earlier + 1]):
            lu.work[lu.upper_column[entry]] -= multiplier * lu.upper_value[entry]
            upper, waiting = _note_column(lu, stage, lu.upper_column[entry], upper, waiting)
    lu.lower_start[stage + 1] = lower
    return upper


@kernel
def _note_column(lu: SparseLU, stage: int, column: int, end: int, waiting: int) -> tuple[int, int]:
    """File a column of the row under U, or on the heap of earlier stages to eliminate."""
    if lu.seen[column] == stage:
        return end, waiting
    lu.seen[column] = stage
    earlier = lu.stage_of[column]
    if earlier < 0:
        lu.upper_column[end] = column
        return end + 1, waiting
    place = waiting + 1
    while place > 1 and lu.heap[place >> 1] > earlier:
        lu.heap[place] = lu.heap[place >> 1]
        place >>= 1
    lu.heap[place] = earlier
    return end, waiting + 1


@kernel
def _pop_least(heap: Ints, count: int) -> int:
    least, last, place = heap[1], heap[count], 1
    while 2 * place < count:
        child = 2 * place
        if child + 1 < count and heap[child + 1] < heap[child]:
            child += 1
        if heap[child] >= last:
            break
        heap[place] = heap[child]
        place = child
    heap[place] = last
    return least


@kernel
def _best_pivot(lu: SparseLU, stage: int, first: int, end: int) -> int:
    best, preferred, largest = -1, -1, 0.0
    for entry in range(first, end):
        if abs(lu.work[lu.upper_column[entry]]) > largest:
            best, largest = entry, abs(lu.work[lu.upper_column[entry]])
        if lu.upper_column[entry] == lu.preferred[stage]:
            preferred = entry
    enough = 0.0 if lu.forced[stage] else _CHOOSE * largest
    return preferred if preferred >= 0 and abs(lu.work[lu.preferred[stage]]) > enough else best


@kernel
def solve(lu: SparseLU, right: Floats, x: Floats) -> None:
    """Solve A x = right with the factors."""
    forward = lu.forward
    for stage in range(len(forward)):
        total = right[lu.order[stage]]
        for entry in range(lu.lower_start[stage], lu.lower_start[stage + 1]):
            total -= lu.lower_value[entry] * forward[lu.lower_stage[entry]]
        forward[stage] = total
    for stage in range(len(forward) - 1, -1, -1):
        total = forward[stage]
        for entry in range(lu.upper_start[stage], lu.upper_start[stage + 1]):
            total -= lu.upper_value[entry] * x[lu.upper_column[entry]]
        x[lu.pivot_column[stage]] = total * lu.inverse_pivot[stage]
