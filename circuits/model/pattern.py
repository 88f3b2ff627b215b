"""`Pattern`: where a circuit's matrix has entries."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from _cosim.records.record import whole_blocks
from circuits.model.layout import Layout, Pair
from circuits.model.stamp_table import pairs_of

SIGNS = np.array([1.0, -1.0, -1.0, 1.0])  # of the four entries of a stamp


def _keys(size: int, rows: Any, columns: Any) -> Any:
    """Return row * size + column for the four entries of each stamp, or 0 where one is ground's."""
    rows, columns = rows.T[:, :, None], columns.T[:, None, :]
    return np.where(rows * columns, rows * size + columns, 0).reshape(-1, 4)


def _keys_of_blocks(size: int, blocks: Sequence[tuple[Pair, Pair]]) -> Any:
    return _keys(size, pairs_of(b[0] for b in blocks), pairs_of(b[1] for b in blocks)).ravel()


def linear_keys(layout: Layout, storing: bool) -> Any:
    """Return the keys of the linear stamps of G, or of C: (stamps, 4)."""
    table = layout.table
    chosen = table.is_storing == storing
    return _keys(len(layout.labels), table.rows[:, chosen], table.columns[:, chosen])


class Pattern:
    """The entries of the matrix, row by row, and the slot of each in an array of values."""

    def __init__(self, layout: Layout) -> None:
        self.size = size = len(layout.labels)
        flows = [((row["a"], row["b"]),) * 2 for row, _, _ in layout.switches]
        charges: list[Any] = []
        for term in layout.terms:
            (charges if term.is_charge else flows).extend((term[:2], c) for c in term.controls)
        diagonal = np.append(np.flatnonzero(np.logical_not(layout.is_branch)), [*layout.integrals])
        storing = np.append(linear_keys(layout, True), _keys_of_blocks(size, charges))
        conducting = np.append(linear_keys(layout, False), _keys_of_blocks(size, flows))
        certain = np.concatenate([storing, conducting, diagonal.astype(int) * (size + 1)])
        possible = [a * size + b for _, own, _ in layout.hooks for a in own for b in own if a and b]
        keys = np.sort(np.concatenate([certain, np.array([0, *possible])]))
        self._keys = keys[1:][keys[1:] != keys[:-1]]
        self.entries = np.column_stack(np.divmod(self._keys, size))  # (entries, 2) row and column
        self.is_storing = self._sums(storing)[:-1] > 0
        self.is_certain = self._sums(certain)[:-1] > 0  # the rest are those that a part might stamp
        # Where C starts in the solver's `slopes`, and q in its `offsets`.
        self.first_capacitance = whole_blocks(len(self.entries) + 1)
        self.first_charge = whole_blocks(self.size)

    def _slots_of(self, keys: Any) -> Any:
        """Ground's keys have the slot after the last entry's."""
        return np.where(keys, self._keys.searchsorted(keys), len(self._keys))

    def _sums(self, keys: Any, values: Any = None) -> Any:
        """Add values up by slot."""
        return np.bincount(self._slots_of(keys), values, len(self._keys) + 1)

    @functools.cached_property
    def _slots(self) -> dict[int, int]:
        return dict(zip(self._keys.tolist(), range(len(self._keys)), strict=True))

    def slot(self, entry: Pair) -> int:
        row, column = entry
        return self._slots[row * self.size + column] if row and column else len(self._keys)

    def slots(self, rows: Any, columns: Any, storing: bool = False) -> list[int]:
        """Return where a block of G, or of C, lies in the solver's `slopes`."""
        start = self.first_capacitance * storing
        return [start + self.slot((row, column)) for row in rows for column in columns]

    def slots_of_stamps(self, rows: Any, columns: Any) -> Any:
        """Return the slots in G of many stamps, (stamps, 4), from two arrays of (2, stamps)."""
        return self._slots_of(_keys(self.size, rows, columns))

    def certain_slot(self, row: int, column: int) -> list[int]:
        """Return the slot of an entry if it is certain, and else nothing."""
        slot = self._slots.get(row * self.size + column)
        return [slot] if slot is not None and self.is_certain[slot] else []

    def values(self, layout: Layout, storing: bool) -> Any:
        """Return the sum of the linear stamps of G, or of C, in each slot."""
        keys, table = linear_keys(layout, storing).ravel(), layout.table
        slopes = np.outer(table.slope[table.is_storing == storing], SIGNS).ravel()
        return self._sums(keys, np.where(keys, slopes, 0.0))
