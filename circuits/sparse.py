"""Sparse LU, analysed once and refactored in place.

Rows are eliminated in a fixed order, and each row chooses its pivot column. A pivot is judged
against its own row alone, so the units in which a row is written do not matter.
"""

import math

from _cosim.native import inline_kernel, kernel
from _cosim.record import Flags, Floats, Indices, Ints, Record

FACTORED, SINGULAR, NEEDS_MEMORY = 0, 1, 2

# A pivot is chosen at least this large beside its row, and kept until it has decayed to the second
# figure, which loses at most six of the sixteen digits.
_CHOOSE, _KEEP = 1e-2, 1e-6


class SparseLU(Record):
    """A (n + 1) square matrix in compressed rows, whose row and column 0 (ground) are unused.

    `factors` has the n pivots, then the entries of L, and from `upper_start[0]` on those of U.
    """

    row_start: Indices  # (n + 2,)
    column: Indices  # (entries,)
    value: Floats  # (entries + 1,); the last takes what is stamped on ground
    order: Indices  # (n,) the row eliminated at each stage
    preferred: Indices  # (n,) the pivot column that keeps the factors sparse
    forced: Flags  # (n,) no later row has that column, so any pivot but zero will do
    pivot_column: Indices  # (n,)
    lower_start: Indices  # (n + 1,)
    upper_start: Indices  # (n + 1,)
    factors: Floats  # (capacity,) 1 / pivot; L; U, whose diagonal is 1
    factor_row: Indices  # (capacity,) the stage whose row an entry is in
    factor_column: Indices  # (capacity,) for L, the earlier stage; for U, the column
    work: Floats  # (n + 1,) by column; zero between rows
    forward: Floats  # (n,) by stage
    stage_of: Ints  # (n + 1,) the stage at which a column was the pivot, or -1
    seen: Ints  # (n + 1,) the last stage whose row has this column
    heap: Ints  # (n + 1,)
    # A small matrix is refactored from one flat list of updates, which has no short inner loops.
    home: Indices  # (entries,) where each entry of the matrix lies in `factors`
    updates: Indices  # (4 updates,) factors[a] -= factors[b] factors[c] / factors[d]
    update_count: int  # or -1 if they do not fit
    has_pivots: bool
    singular_row: int
    pivotings: int


@kernel
def factor(lu: SparseLU) -> int:
    """Factor `value`, with the earlier pivots if they still hold."""
    if lu.has_pivots and (_refactor_by_rows(lu) if lu.update_count < 0 else _refactor_flat(lu)):
        return FACTORED
    status = _choose_pivots(lu)
    lu.has_pivots = status == FACTORED
    lu.pivotings += 1
    if lu.has_pivots:
        lu.update_count = _list_updates(lu)
    return status


@kernel
def _refactor_flat(lu: SparseLU) -> bool:
    factors, updates, size = lu.factors, lu.updates, len(lu.order)
    for entry in range(lu.lower_start[size]):
        factors[entry] = 0.0
    for entry in range(lu.upper_start[0], lu.upper_start[size]):
        factors[entry] = 0.0
    for entry in range(len(lu.home)):
        factors[lu.home[entry]] = lu.value[entry]
    for k in range(lu.update_count):
        product = factors[updates[4 * k + 1]] * factors[updates[4 * k + 2]]
        factors[updates[4 * k]] -= product / factors[updates[4 * k + 3]]
    holds = True
    for stage in range(size):
        factors[stage] = 1.0 / factors[stage]
        holds &= abs(factors[stage]) < math.inf
    for entry in range(lu.upper_start[0], lu.upper_start[size]):
        factors[entry] *= factors[lu.factor_row[entry]]
        holds &= (abs(factors[entry]) < 1.0 / _KEEP) | lu.forced[lu.factor_row[entry]]
    return holds


@kernel
def _refactor_by_rows(lu: SparseLU) -> bool:
    work, factors = lu.work, lu.factors
    holds = True
    for stage in range(len(lu.order)):
        row = lu.order[stage]
        for entry in range(lu.row_start[row], lu.row_start[row + 1]):
            work[lu.column[entry]] = lu.value[entry]
        for entry in range(lu.lower_start[stage], lu.lower_start[stage + 1]):
            earlier = lu.factor_column[entry]
            multiplier = factors[entry] = work[lu.pivot_column[earlier]]
            work[lu.pivot_column[earlier]] = 0.0
            for other in range(lu.upper_start[earlier], lu.upper_start[earlier + 1]):
                work[lu.factor_column[other]] -= multiplier * factors[other]
        holds &= _store_row(lu, stage)
    return holds


@inline_kernel
def _store_row(lu: SparseLU, stage: int) -> bool:
    """Move a reduced row from `work` to `factors`; return whether its pivot is large enough."""
    inverse = lu.factors[stage] = 1.0 / lu.work[lu.pivot_column[stage]]
    lu.work[lu.pivot_column[stage]] = 0.0
    holds = True
    for entry in range(lu.upper_start[stage], lu.upper_start[stage + 1]):
        lu.factors[entry] = inverse * lu.work[lu.factor_column[entry]]
        lu.work[lu.factor_column[entry]] = 0.0
        holds &= abs(lu.factors[entry]) < 1.0 / _KEEP
    return (holds or lu.forced[stage]) and abs(inverse) < math.inf


@kernel
def _list_updates(lu: SparseLU) -> int:
    place, count = lu.seen, 0  # by column, within the row at hand
    for stage in range(len(lu.order)):
        place[lu.pivot_column[stage]] = stage
        for entry in range(lu.lower_start[stage], lu.lower_start[stage + 1]):
            place[lu.pivot_column[lu.factor_column[entry]]] = entry
        for entry in range(lu.upper_start[stage], lu.upper_start[stage + 1]):
            place[lu.factor_column[entry]] = entry
        for entry in range(lu.row_start[lu.order[stage]], lu.row_start[lu.order[stage] + 1]):
            lu.home[entry] = place[lu.column[entry]]
        for entry in range(lu.lower_start[stage], lu.lower_start[stage + 1]):
            earlier = lu.factor_column[entry]
            for other in range(lu.upper_start[earlier], lu.upper_start[earlier + 1]):
                if 4 * count == len(lu.updates):
                    return -1
                lu.updates[4 * count] = place[lu.factor_column[other]]
                lu.updates[4 * count + 1] = entry
                lu.updates[4 * count + 2] = other
                lu.updates[4 * count + 3] = earlier
                count += 1
    return count


@kernel
def _choose_pivots(lu: SparseLU) -> int:
    for column in range(len(lu.work)):
        lu.work[column] = 0.0
        lu.stage_of[column] = -1
        lu.seen[column] = -1
    size = len(lu.order)
    for stage in range(size):
        first = lu.upper_start[stage]
        if min(len(lu.factors) - first, lu.upper_start[0] - lu.lower_start[stage]) < size:
            return NEEDS_MEMORY
        end = _eliminate_row(lu, stage)
        best = _best_pivot(lu, stage, first, end)
        if best < 0:
            lu.singular_row = lu.order[stage]
            return SINGULAR
        lu.pivot_column[stage] = lu.factor_column[best]
        lu.stage_of[lu.factor_column[best]] = stage
        lu.factor_column[best] = lu.factor_column[end - 1]
        lu.upper_start[stage + 1] = end - 1
        _store_row(lu, stage)
    return FACTORED


@kernel
def _eliminate_row(lu: SparseLU, stage: int) -> int:
    """Reduce one row into `work`, finding its pattern on the way; return the end of that."""
    row = lu.order[stage]
    lower, upper, waiting = lu.lower_start[stage], lu.upper_start[stage], 0
    for entry in range(lu.row_start[row], lu.row_start[row + 1]):
        lu.work[lu.column[entry]] = lu.value[entry]
        upper, waiting = _note_column(lu, stage, lu.column[entry], upper, waiting)
    while waiting > 0:
        earlier = _pop_least(lu.heap, waiting)
        waiting -= 1
        multiplier = lu.factors[lower] = lu.work[lu.pivot_column[earlier]]
        lu.work[lu.pivot_column[earlier]] = 0.0
        lu.factor_row[lower], lu.factor_column[lower] = stage, earlier
        lower += 1
        for entry in range(lu.upper_start[earlier], lu.upper_start[earlier + 1]):
            lu.work[lu.factor_column[entry]] -= multiplier * lu.factors[entry]
            upper, waiting = _note_column(lu, stage, lu.factor_column[entry], upper, waiting)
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
        lu.factor_row[end], lu.factor_column[end] = stage, column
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
        if abs(lu.work[lu.factor_column[entry]]) > largest:
            best, largest = entry, abs(lu.work[lu.factor_column[entry]])
        if lu.factor_column[entry] == lu.preferred[stage]:
            preferred = entry
    enough = 0.0 if lu.forced[stage] else _CHOOSE * largest
    return preferred if preferred >= 0 and abs(lu.work[lu.preferred[stage]]) > enough else best


@kernel
def solve(lu: SparseLU, right: Floats, x: Floats) -> None:
    """Solve A x = right with the factors."""
    forward, factors, size = lu.forward, lu.factors, len(lu.order)
    for stage in range(size):
        forward[stage] = right[lu.order[stage]]
    for entry in range(size, lu.lower_start[size]):
        earlier = lu.factor_column[entry]
        forward[lu.factor_row[entry]] -= factors[entry] * factors[earlier] * forward[earlier]
    for stage in range(size):
        x[lu.pivot_column[stage]] = forward[stage] * factors[stage]
    last = lu.upper_start[size] - 1
    for back in range(last + 1 - lu.upper_start[0]):
        entry = last - back
        x[lu.pivot_column[lu.factor_row[entry]]] -= factors[entry] * x[lu.factor_column[entry]]
