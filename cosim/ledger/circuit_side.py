"""Builds the circuit's meter from its layout, and reads it."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from _cosim.jit.entry import entry_point
from _cosim.records.native import call
from _cosim.records.record import address_of, aligned_zeros, whole_blocks, with_zeros
from circuits.engine import CircuitEngine
from circuits.model.stamp_table import pairs_of
from circuits.stepping.solver import AT_PUBLISHED, CircuitSolver
from components.component import Component
from cosim.coupling.pieces.matching import Cells, cells_of, numbered
from cosim.ledger.books import Bookkeeper, share_one_array
from cosim.ledger.circuit_meter import AT_REST, CircuitMeter, Reading, meter_circuit

Figures = tuple[Any, str, Any]  # whose, as places among the layout's elements; the column; J


class Traffic(NamedTuple):
    """In J, for each of the layout's elements."""

    passed: Any  # to and fro
    released: Any  # what of its first store took part
    swung: Any  # to and fro, if it is a store


def _columns(record: Any, names: str, rows: Sequence[Sequence[Any]]) -> None:
    for k, name in enumerate(names.split()):
        setattr(record, name, [row[k] for row in rows])


def _reading(ports: int) -> Reading:
    half = whole_blocks(ports)
    amounts = aligned_zeros(whole_blocks(2 * half + 1))
    halves = {"current": amounts[:ports], "charge": amounts[half : half + ports]}
    return Reading(voltage=aligned_zeros(ports), amounts=amounts, **halves)


class CircuitSide:
    def __init__(self, engine: CircuitEngine, parts: Sequence[Component]) -> None:
        self._engine, layout = engine, engine.layout
        self._node = np.where(layout.is_branch, 0, np.arange(len(layout.is_branch)))
        self._taken: object = None  # the layout whose values the meter has
        self.keeper = Bookkeeper(parts, on_physics_side=False)
        self.meter = meter = CircuitMeter(books=self.keeper.books)
        terms = [(k, t) for k, t in enumerate(layout.terms) if any(self._nodes(t[:2]))]
        sources = [(k, s) for k, s in enumerate(layout.sources) if any(self._nodes(s[2:4]))]
        linear, table = self._linear_ports(), layout.table
        ports: list[Any] = [((row["a"], row["b"]), owner) for row, _, owner in layout.switches]
        first_value = len(linear) + len(ports)
        self._charge_terms = [first_value + k for k, (_, t) in enumerate(terms) if t.is_charge]
        ports += [(self._nodes(term[:2]), term.owner) for _, term in terms]
        ports += [(self._nodes(source[2:4]), source[4]) for _, source in sources]
        rows = [[((u, 0), part) for u in self._nodes(own) if u] for _, own, part in layout.hooks]
        meter.first_port = len(linear) + np.array([*accumulate(map(len, rows), initial=len(ports))])
        ports += [port for each in rows for port in each]
        # Elements go by their places in the layout, which a change of parameters leaves alone.
        self._owner = np.append(table.owner[linear], layout.numbers_of(o for _, o in ports))
        self._hook_owner = layout.numbers_of(owner for *_, owner in layout.hooks)
        ends = self._node[table.rows[:, linear]], pairs_of(pair for pair, _ in ports)
        meter.plus, meter.minus = np.hstack(ends)
        state, count = engine.solver.state, len(self._owner)
        places, half = np.arange(meter.first_port[0]), whole_blocks(count)
        places[: len(linear)] += half * table.is_storing[linear]
        places[self._charge_terms] += half
        meter.linear_place, meter.value_place = places, places[first_value:]
        meter.value = np.array(
            [address_of(state, "value", k) for k, _ in terms]
            + [address_of(state, "source_value", k) for k, _ in sources]
        )
        meter.unknowns = aligned_zeros(2 * whole_blocks(len(layout.labels)))
        self._place_stamps(half)
        self._take_values()
        self._windings = np.zeros(0, int)  # whose each is
        branches = sum(layout.is_branch[u] for _, own, _ in layout.hooks for u in own)
        meter.stage, meter.end = _reading(count), _reading(count)
        with_zeros(meter, count, "gained mean rise moved change displaced displaced_change")
        meter.winding_lines = np.zeros((branches, 4))
        self.totals = share_one_array(
            (meter, "energy turnover spanned last_charge", count),
            (meter, "part_turnover", len(rows)),
            (meter, "winding_excess winding_last", branches),
            (meter, "impulse_loss", len(self._store_owner)),
            *self.keeper.sums(),
        )
        self._stored_offset = np.zeros(len(self._store_owner))

    def _nodes(self, pair: Sequence[Any]) -> tuple[int, ...]:
        """Return a pair of rows with ground in place of a branch, whose row holds no currents."""
        is_branch = self._engine.layout.is_branch
        return tuple([0 if is_branch[row] else row for row in pair])

    def _linear_ports(self) -> Any:
        """Return the places of the linear stamps that are in a node's row."""
        return np.flatnonzero(self._node[self._engine.layout.table.rows].any(axis=0))

    def _place_stamps(self, half: int) -> None:
        """Send each stamp in a node's row to that port; `half` is where the charges start."""
        hooks, meter = self._engine.solver.hooks, self.meter
        meter.stamp_place = np.full(len(hooks.stamps), 2 * half)
        meter.stamp_column = np.zeros(len(hooks.stamps), np.uint32)
        for part, (_, unknowns, _) in enumerate(self._engine.layout.hooks):
            size, is_port = len(unknowns), np.tile(self._nodes(unknowns), 2) != 0
            ports = np.arange(meter.first_port[part], meter.first_port[part + 1])
            places = np.full(2 * size, 2 * half)
            places[is_port] = [*ports, *(ports + half)]
            slopes = slice(hooks.first_stamp[part], hooks.first_stamp[part] + 2 * size * size)
            meter.stamp_place[slopes] = np.repeat(places, size)
            meter.stamp_column[slopes] = np.tile(unknowns, 2 * size)
            meter.stamp_column[slopes][size * size :] += len(meter.unknowns) // 2
            meter.stamp_place[hooks.first_offset[part] :][: 2 * size] = places

    @property
    def is_stale(self) -> bool:
        return self._taken is not self._engine.layout

    def _take_values(self) -> None:
        if not self.is_stale:
            return
        self._taken = layout = self._engine.layout
        meter, table, linear = self.meter, layout.table, self._linear_ports()
        controls = table.columns + table.is_storing * (len(meter.unknowns) // 2)
        meter.control_plus, meter.control_minus = controls[:, linear]
        meter.slope, is_symmetric = table.slope[linear], table.is_symmetric
        # The state of an integral or a filter is no energy.
        holds = table.is_storing & ~(is_symmetric & np.array(layout.is_branch)[table.rows[0]])
        holds &= ~np.isin(table.rows[0], list(layout.least_charge))  # a mesh's counts as its heat
        is_own = is_symmetric | (table.rows == table.columns[::-1]).all(axis=0)
        is_floating = ~self._node[table.rows].any(axis=0) & self._node[table.columns].any(axis=0)
        stores, shared = holds & (is_own | is_floating), holds & ~(is_own | is_floating)
        meter.store_plus, meter.store_minus = table.columns[:, stores]
        meter.store_size, self._store_owner = np.abs(table.slope[stores]), table.owner[stores]
        # These pass energy to each other through their field.
        self.is_coupled = self.count(table.owner[shared]) > 0
        if linked := {*table.rows[:, shared].flat, *table.columns[:, shared].flat}:
            names = {name for name, k in layout.branches.items() if k in linked}
            self.is_coupled |= [element.name.lower() in names for element in layout.elements]
        # The plain capacitors and inductors, which should store all that they take in.
        self.is_lossless = (self.count(self._store_owner) > 0) & (self.count(self._owner) == 1)
        self.is_lossless[table.owner[is_symmetric & ~table.is_storing]] = False
        self.is_lossless &= ~self.is_coupled

    def count(self, owners: Any, joules: Any = None) -> Any:
        """Return for each element how often it is among these, or else the sum of its joules."""
        sums = np.bincount(owners, joules, len(self._engine.layout.elements))
        return sums if joules is None else sums.astype(float)

    def start(self) -> None:
        """Begin metering afresh, once the first time point is known."""
        solver, layout, meter = self._engine.solver, self._engine.layout, self.meter
        self._take_values()
        heated = {part for part, column in self.keeper.accounts if column == "heat"}
        windings, owners = [], []
        self.totals.values[:] = 0.0
        for part, (_, unknowns, owner) in enumerate(layout.hooks):
            size, first = len(unknowns), int(solver.hooks.first_stamp[part])
            nodes = np.flatnonzero(self._nodes(unknowns))
            for k, unknown in enumerate(unknowns):
                feeds_a_node = solver.hooks.held[first + nodes * size + k].any()
                if owner in heated and layout.is_branch[unknown] and feeds_a_node:
                    diagonal = first + k * size + k
                    windings.append((unknown, diagonal, diagonal + size * size))
                    owners.append(owner)
        self._windings = layout.numbers_of(owners)
        _columns(meter, "winding winding_resistance winding_inductance", windings)
        solver.meter = entry_point(
            meter_circuit, CircuitMeter, CircuitSolver, label="the energy meter"
        )
        solver.meter_record = address_of(meter)
        self._stored_at_start = self.stored()
        self._stored_offset = -self._stored_at_start
        meter.books.last[:] = np.nan
        self._call(AT_REST)
        self._call(AT_PUBLISHED)

    def sum_cells(self) -> Cells:
        """Name the running sums, so that those of a piece of the circuit can stand in for them."""
        meter, books, layout = self.meter, self.keeper.books, self._engine.layout
        cells: Cells = {}
        names = [element.name for element in layout.elements]
        for record, arrays, keys in (
            (meter, "energy turnover spanned last_charge", [names[k] for k in self._owner]),
            (meter, "part_turnover", [part.name for *_, part in layout.hooks]),
            (meter, "winding_excess winding_last", [layout.labels[k] for k in meter.winding]),
            (meter, "impulse_loss", [names[k] for k in self._store_owner]),
            (books, "last total", books.account.tolist()),
            (books, "square peak peak_time", books.rated.tolist()),
        ):
            cells |= cells_of(record, arrays, numbered(keys))
        return cells

    def _call(self, task: int) -> None:
        solver = self._engine.solver
        solver.meter_task = task
        call(solver.meter, self.meter, solver)

    def stored(self) -> Any:
        meter, x = self.meter, self._engine.solver.state.x
        return 0.5 * meter.store_size * (x[meter.store_plus] - x[meter.store_minus]) ** 2

    def stores(self) -> Any:
        """Return the energy that each element holds in its capacitance and inductance."""
        return self.count(self._store_owner, self.stored())

    def reload(self) -> None:
        """Take up changed values. The energy that the change itself adds is left out."""
        self._stored_offset += self.stored()
        self._take_values()
        self._stored_offset -= self.stored()
        self._call(AT_REST)

    def traffic(self) -> Traffic:
        """A swing between capacitors and inductors is not traffic, so that its decay shows.

        Within spans it is, for they are metered more coarsely.
        """
        meter, first, stores = self.meter, self.meter.first_port[0], self._store_owner
        passed = self.count(self._owner[:first], meter.turnover[:first])
        passed += self.count(self._hook_owner, meter.part_turnover)
        released = self.count(stores, np.minimum(self._stored_at_start, passed[stores]))
        swings, spanned = self.is_lossless | self.is_coupled, self.count(self._owner, meter.spanned)
        return Traffic(0.5 * np.where(swings, spanned, passed), released, 0.5 * passed * swings)

    def _evened_out(self, taken: Any) -> Figures:
        """Cancel the errors of metering a swing: one store seems to gain what another loses.

        What is left in each group of the circuit is the energy that the steps truly made or lost.
        """
        meter, is_plain = self.meter, self.is_lossless[self._store_owner]
        owners = self._store_owner[is_plain]
        rows = np.where(meter.store_plus, meter.store_plus, meter.store_minus)
        group = self._engine.solver.scales.group[rows[is_plain]]
        misses = self.count(self._owner, meter.energy)[owners] - taken[is_plain]
        sizes = np.bincount(group, np.abs(misses))
        share = np.bincount(group, misses) / np.where(sizes, sizes, 1.0)
        return owners, "electrical", share[group] * np.abs(misses) - misses

    def figures(self) -> Iterator[Figures]:
        meter, stores = self.meter, self._store_owner
        yield self._owner, "electrical", meter.energy
        yield self._owner[self._charge_terms], "stored", meter.energy[self._charge_terms]
        stored = self.stored() + self._stored_offset
        yield stores, "stored", stored
        yield stores, "heat", np.where(self.is_coupled[stores], 0.0, meter.impulse_loss)
        yield self._evened_out(stored + meter.impulse_loss)
        yield self._windings, "heat", meter.winding_excess[: len(self._windings)]
