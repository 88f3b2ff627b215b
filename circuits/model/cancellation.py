"""Finds resistances, and gains that act as such, which cancel: 0.3 - 0.1 - 0.2 ohm is not 0.

Rounding leaves a remainder of 1e-17, and a solve would divide by it. The test is to move the active
elements' values by two tiny shares: where they cancel, the solution goes as one over the share.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from circuits.model.layout import Layout

_SHARES = (1e-11, 1e-8)
_GROWTH = 300.0  # of the 1000 that the shares give where the values cancel exactly


def _is_active(layout: Layout, stamp: Any) -> bool:
    rows, columns, slope, storing, owner = stamp
    if rows == columns:
        return slope < 0 and not storing and not layout.is_branch[max(rows)]
    return slope != 1.0 and getattr(type(owner), "energy_balance", "") == "supplied"


def cancelling(layout: Layout, held: Iterable[int] | None = None) -> tuple[int, list[Any]] | None:
    """Return a node that is left undetermined, and the active elements nearest to it.

    With `held`, the nodes that an operating point holds, capacitors and coils take no part.
    """
    table = layout.table
    suspects = np.where(table.is_symmetric, table.slope < 0, table.slope != 1.0)
    if not any(_is_active(layout, layout.stamps[k]) for k in np.flatnonzero(suspects).tolist()):
        return None
    from scipy import sparse
    from scipy.sparse.linalg import splu

    size, chance = len(layout.labels), np.random.default_rng(0)
    stamps = [stamp for stamp in layout.stamps if held is None or not stamp[3]]
    # Whatever is not linear may have any slope.
    free = [((t.source, t.sink), pair) for t in layout.terms for pair in t.controls]
    free += [((row["a"], row["b"]),) * 2 for row, *_ in layout.switches]
    free += [((a, 0), (b, 0)) for _, own, _ in layout.hooks for a in own for b in own]
    free += [((k, 0),) * 2 for k in (*(held or ()), *layout.integrals)]
    a, b, c, d = np.array([(*rows, *columns) for rows, columns, *_ in stamps + free]).T
    slopes = np.r_[[s[2] * (1e6 if s[3] else 1.0) for s in stamps], 1 + chance.random(len(free))]
    active = np.r_[[_is_active(layout, stamp) for stamp in stamps], np.zeros(len(free))]
    moves, drive, sizes = active * (1 + chance.random(len(active))), chance.random(size - 1), []
    for share in _SHARES:
        values = np.outer([1, -1, -1, 1], slopes * (1.0 + share * moves)).ravel()
        matrix = sparse.csc_matrix((values, (np.r_[a, a, b, b], np.r_[c, d, c, d])), (size, size))
        try:
            sizes.append(np.r_[0.0, np.abs(splu(matrix[1:, 1:]).solve(drive))])
        except RuntimeError:  # singular whatever the values, which the solver explains
            return None
    grown = sizes[0] > _GROWTH * sizes[1]
    if not grown.any():
        return None
    node = int(np.argmax(grown * sizes[0] * np.where(layout.is_branch, 1e-30, 1.0)))
    near = [s[4] for s in stamps if _is_active(layout, s) and grown[[*s[0], *s[1]]].any()]
    return (node, list(dict.fromkeys(near))) if near else None
