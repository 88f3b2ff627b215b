"""Names the numbers of a circuit's solver, so that a piece's can be matched with the whole's."""

import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from _cosim.records.record import Array, Record, address_of, fields_of
from circuits.engine import CircuitEngine
from circuits.model.waveforms import CONSTANT
from cosim.coupling.checkpoint import Checkpoint
from cosim.coupling.means import Means

Cells = dict[Any, tuple[int, int]]  # the address and the bytes of each number, by a name

# The arrays of `CircuitState` that are handed over, by what they have an item for. The rest is
# found again by the jump with which the other solver begins.
_STATES = {
    "unknown": "x charge charge_rate rate peak_x peak_charge peak_rate noise",
    "source": "piece_start piece_end piece_value piece_slope source_value flips_at",
    "switch": "switch_on switch_current",
    "term": "value settled_value flow",
    "hook": "requested",
}
_SETTINGS = (
    "tolerance max_step spacing max_iterations needs_flows records_flows needs_rates may_ring"
)


def numbered(names: Iterable[Hashable]) -> list[tuple[Hashable, int]]:
    """Tell apart the names that come more than once, by how often each has come before."""
    counts: dict[Hashable, Iterator[int]] = defaultdict(itertools.count)
    return [(name, next(counts[name])) for name in names]


def cells_of(record: Record, arrays: str, keys: Iterable[Hashable]) -> Cells:
    """Name the items, or the rows, of some arrays of a record."""
    cells: Cells = {}
    kind, keys = type(record).__name__, list(keys)
    for name in arrays.split():
        array = getattr(record, name)
        first, size = array.ctypes.data, array.strides[0]
        cells |= {(kind, name, key): (first + k * size, size) for k, key in enumerate(keys)}
    return cells


def keys_of(engine: CircuitEngine) -> dict[str, list[Any]]:
    layout = engine.layout
    return {
        "unknown": numbered(map(str.lower, layout.labels)),
        "source": numbered(owner.name for *_, owner in layout.sources),
        "switch": numbered(owner.name for *_, owner in layout.switches),
        "term": numbered(term.owner.name for term in layout.terms),
        "hook": numbered(owner.name for *_, owner in layout.hooks),
    }


def state_cells(engine: CircuitEngine, means: Means) -> Cells:
    solver, keys = engine.solver, keys_of(engine)
    cells = cells_of(solver.hooks, "floor_watched", keys["unknown"])
    for kind, arrays in _STATES.items():
        cells |= cells_of(solver.state, arrays, keys[kind])
    fields = [name for name, field in fields_of(means).items() if isinstance(field, Array)]
    sums = [name for name in fields if getattr(means, name).dtype == float]
    return cells | cells_of(means, " ".join(sums), means.source.tolist())


def order_cells(engine: CircuitEngine) -> Cells:
    solver, keys = engine.solver, keys_of(engine)
    cells: Cells = {name: (address_of(solver, name), 8) for name in _SETTINGS.split()}
    cells["terms"] = address_of(solver.terms, "tolerance"), 8
    cells["currents"] = address_of(solver.scales, "watches_currents"), 8
    cells["feeds"] = address_of(solver.feeds, "origin"), 8
    cells |= cells_of(solver.feeds, "degree coefficients", solver.feeds.address.tolist())
    cells |= cells_of(solver, "swing_time", keys["unknown"])
    cells |= cells_of(solver.scales, "x charge", keys["unknown"])
    return cells | cells_of(solver.scales, "term", keys["term"])


def level_cells(engine: CircuitEngine) -> Cells:
    sources, owners = engine.solver.sources, [owner for *_, owner in engine.layout.sources]
    return {
        key: (address_of(sources, "numbers", sources.first[k]), 8)
        for k, key in enumerate(numbered(owner.name for owner in owners))
        if sources.kind[k] == CONSTANT
    }


def match(whole: Mapping[Hashable, tuple[int, int]], piece: Cells) -> Checkpoint:
    """Return what copies the numbers that have the same names, in runs as long as can be."""
    runs: list[list[int]] = []
    for (live, size), (saved, _) in sorted((whole[k], piece[k]) for k in piece if k in whole):
        if runs and runs[-1][0] + runs[-1][2] == live and runs[-1][1] + runs[-1][2] == saved:
            runs[-1][2] += size
        else:
            runs.append([live, saved, size])
    table = np.array(runs, np.int64).reshape(-1, 3).T
    return Checkpoint(live=table[0], saved=table[1:2], size=table[2])
