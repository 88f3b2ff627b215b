"""Chooses the order of elimination that keeps a matrix's factors sparse."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from _cosim.records.record import whole_blocks, with_zeros
from circuits.lu.sparse import SparseLU

Pairs = NDArray[np.int32]  # (entries, 2) rows and columns


def analyse(size: int, entries: ArrayLike, inner: Sequence[int] = ()) -> SparseLU:
    """Set up the LU of unknowns 1 to `size` with these sorted (row, column) entries.

    The `inner` unknowns go first, each by its own row. They are a mesh's, whose units differ too
    much for sizes to be compared, and whose diagonal is known to be sound.
    """
    pairs = np.array(entries, np.int32).reshape(-1, 2)
    first, inner_fill = _minimum_degree(list(inner), list(inner), pairs)
    outer = pairs[~np.isin(pairs, inner).any(axis=1)] if inner else pairs
    peeled, rows, columns = _peel_singletons(size, outer, inner)
    core, fill = _minimum_degree(rows, columns, outer)
    stages = [(*pair, True) for pair in first] + peeled + [(*pair, False) for pair in core]
    fill += inner_fill
    counts = np.bincount(pairs[:, 0], minlength=size + 1)
    lu = SparseLU(
        row_start=np.concatenate([[0], np.cumsum(counts)]),
        column=pairs[:, 1],
        is_used=np.ones(len(pairs)),
        first_fill=whole_blocks(len(pairs) + 1),
        updates=np.zeros(4 * min(size**3, 4 * len(pairs) + 100)),
        order=[stage[0] for stage in stages],
        preferred=[stage[1] for stage in stages],
        forced=[stage[2] for stage in stages],
    )
    with_zeros(lu, size + 1, "pivot_column pivot_place inverse lower_start upper_first")
    with_zeros(lu, size + 1, "work place stage_of seen heap")
    reserve(lu, min(size * size, 2 * (fill + len(pairs)) + 10_000) + size)
    return lu


def reserve(lu: SparseLU, capacity: int) -> None:
    """Make room for factors of this many entries together."""
    with_zeros(lu, capacity, "upper_column upper_place")
    lu.steps = np.zeros(3 * capacity, np.uint32)
    with_zeros(lu, lu.first_fill + capacity, "value")
    lu.has_pivots = False


def _peel_singletons(
    size: int, pairs: Pairs, taken: Sequence[int]
) -> tuple[list[tuple[int, int, bool]], list[int], list[int]]:
    """Take out each row or column with one entry left, such as a grounded source's: no fill."""
    # For the rows and then the columns: where each one's entries start, and their other index.
    starts, others, left = [], [], []
    for side in (0, 1):
        counts = np.bincount(pairs[:, side], minlength=size + 1)
        starts.append([0, *np.cumsum(counts).tolist()])
        others.append(pairs[np.argsort(pairs[:, side], kind="stable"), 1 - side].tolist())
        counts[list(taken)] = -1
        left.append(counts.tolist())  # -1 once it is taken out

    def neighbours(side: int, k: int) -> list[int]:
        found = others[side][starts[side][k] : starts[side][k + 1]]
        return [other for other in found if left[1 - side][other] >= 0]

    stages = []
    waiting = [(side, k) for side in (1, 0) for k, count in enumerate(left[side]) if count == 1]
    while waiting:
        side, k = waiting.pop()
        if left[side][k] != 1:
            continue
        (partner,) = neighbours(side, k)
        pair = (partner, k) if side else (k, partner)
        stages.append((*pair, left[1][pair[1]] == 1))
        for side, k in enumerate(pair):
            left[side][k] = -1
            for other in neighbours(side, k):
                left[1 - side][other] -= 1
                waiting.append((1 - side, other))
    rows, columns = ([k for k in range(1, size + 1) if each[k] >= 0] for each in left)
    return stages, rows, columns


def _minimum_degree(
    rows: list[int], columns: list[int], pairs: Pairs
) -> tuple[list[tuple[int, int]], int]:
    """Pair each row with a column, and order the pairs; also return the expected fill."""
    if not rows:
        return [], 0
    all_rows, all_columns = pairs.T
    if len(rows) <= 12 and rows == columns and set(rows) <= set(all_rows[all_rows == all_columns]):
        lengths = np.bincount(all_rows).tolist()  # too small to be worth importing scipy
        return [(k, k) for k in sorted(rows, key=lengths.__getitem__)], len(rows) ** 2
    from scipy import sparse
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching
    from scipy.sparse.linalg import splu

    cost = np.where(all_rows == all_columns, 1.0, 2.0)  # keep the diagonal wherever there is one
    shape = (max(rows[-1], columns[-1], int(pairs.max(initial=0))) + 1,) * 2
    core = sparse.csr_array((cost, (all_rows, all_columns)), shape)[rows][:, columns]
    if core.diagonal().all():
        partners = np.arange(len(rows))
    else:
        try:
            partners = min_weight_full_bipartite_matching(core)[1]
        except ValueError:  # singular by its pattern alone: factoring will name the row
            partners = np.arange(len(rows))
    dominant = core[:, partners] + 4.0 * len(rows) * sparse.eye_array(len(rows))
    factors = splu(
        sparse.csc_matrix(dominant), "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True}
    )
    order = np.argsort(factors.perm_c)
    ordered = np.take(rows, order).tolist(), np.take(columns, partners[order]).tolist()
    return list(zip(*ordered, strict=True)), factors.nnz
