"""A layout's linear stamps as arrays, for work that goes over all of them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray


def pairs_of(pairs: Iterable[tuple[int, int]]) -> NDArray[np.int64]:
    """Return the first of each pair, and the second: (2, pairs)."""
    return np.fromiter(chain.from_iterable(pairs), np.int64).reshape(-1, 2).T


@dataclass(frozen=True)
class StampTable:
    rows: NDArray[np.int64]  # (2, stamps)
    columns: NDArray[np.int64]  # (2, stamps)
    slope: NDArray[np.float64]
    is_storing: NDArray[np.bool_]
    owner: NDArray[np.int64]  # its place among the layout's elements

    is_unchanging = True

    @classmethod
    def of(cls, stamps: Sequence[Any], numbers: Mapping[Any, int]) -> "StampTable":
        flat = [*chain.from_iterable(stamps)]
        rows, columns, slopes, storing, owners = (flat[k::5] for k in range(5))
        owner = np.fromiter(map(numbers.__getitem__, owners), np.int64)
        slope, is_storing = np.array(slopes, float), np.array(storing, bool)
        return cls(pairs_of(rows), pairs_of(columns), slope, is_storing, owner)

    @property
    def is_symmetric(self) -> NDArray[np.bool_]:
        """Whether each stamp's rows are its columns, as a resistor's are."""
        return (self.rows == self.columns).all(axis=0)  # type: ignore[return-value]
