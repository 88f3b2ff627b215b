"""Finds which of many things are joined, directly or through others."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def least_joined(size: int, first: Any, second: Any) -> NDArray[np.int64]:
    """Return for each of `size` things the least of its group; first[k] is joined to second[k].

    In each round, every group joins the least of its neighbours, so the rounds are few.
    """
    leader = np.arange(size)
    first, second = np.asarray(first, int), np.asarray(second, int)
    while (is_apart := first != second).any():
        first, second = first[is_apart], second[is_apart]
        np.minimum.at(leader, np.maximum(first, second), np.minimum(first, second))
        while ((higher := leader[leader]) != leader).any():
            leader = higher
        first, second = leader[first], leader[second]
    return leader


def groups_of_pairs(size: int, first: Any, second: Any) -> NDArray[np.int64]:
    """Number those groups from 0, in the order of their least members."""
    leader = least_joined(size, first, second)
    return (np.cumsum(leader == np.arange(size)) - 1)[leader]


def groups_both_ways(size: int, rows: Any, columns: Any) -> NDArray[np.int64]:
    """Number the groups that a matrix's entries join, counting only those that have a mirror."""
    pairs = np.sort(np.minimum(rows, columns) * size + np.maximum(rows, columns))
    return groups_of_pairs(size, *np.divmod(pairs[1:][pairs[1:] == pairs[:-1]], size))
