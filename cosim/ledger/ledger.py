"""Balances each element's figures, and warns of a remainder or of a rating that was exceeded."""

import functools
import math
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from itertools import compress
from typing import Any

import numpy as np

from _cosim.errors import ModelError, warn
from _cosim.records.record import Floats, Record
from _cosim.units.quantities import format_quantity
from circuits.engine import CircuitEngine
from circuits.model.element import Element, origin_of, values_of
from components.component import Component, family_of
from cosim.coupling.physics_job import PhysicsJob
from cosim.coupling.pieces.matching import Cells
from cosim.ledger.circuit_side import CircuitSide
from cosim.ledger.physics_side import PhysicsSide
from cosim.ledger.roster import Roster
from cosim.results.energy import EnergyLedger, EnergyRow, ledger_of_table, table_of
from physics.model.assembly import Assembly

_COLUMN = {name: k for k, name in enumerate(EnergyRow._fields)}
_GIVES = EnergyRow(supplied=1.0, stored=-1.0, work=-1.0, unstated=-1.0)  # with this sign
_WARNS_ABOVE = 0.01
_NEGLIGIBLE = 1e-12  # J
_ROUNDING = 1e-7  # of the energy in capacitors and inductors, below which a change is noise
_LEAST_LOSS = 1e-16  # J, in a group that is judged by itself
# The method's error grows with all the energy that goes to and fro, as in a ripple or a swing, so
# that counts towards the energy of the run too, at this share.
_TURNOVER_SHARE = 0.1


class Ledger:
    def __init__(self, engine: CircuitEngine, parts: Sequence[Component]) -> None:
        self._engine, self._parts = engine, parts
        for part in parts:
            if getattr(type(part), "energy_balance", None) not in (None, "heat", "supplied"):
                raise ModelError(f"{part.label}: energy_balance must be 'heat' or 'supplied'.")
        self.circuit = CircuitSide(engine, parts)
        self._sides: list[CircuitSide | PhysicsSide] = [self.circuit]
        self._physics: PhysicsSide | None = None
        self._pieces: list[CircuitSide] = []
        self._layout = engine.layout
        self._warned: set[object] = set()
        self._passed_by: dict[object, float] = {}  # s, by rating

    @functools.cached_property
    def _roster(self) -> Roster:
        return Roster(self._layout, self._parts)

    def attach(self, job: PhysicsJob, model: Assembly) -> None:
        self._physics = PhysicsSide(job, self._parts, model)
        for name in {e.name.lower() for e in self._layout.elements} & {*self._physics.spring_names}:
            raise ModelError(f"An element and a transmission are both named '{name}'. Rename one.")
        self._sides.append(self._physics)

    def meter_piece(
        self, engine: CircuitEngine, parts: Sequence[Component]
    ) -> tuple[Record, Cells]:
        """Meter a piece of the circuit, and return the sums that stand in for the whole's."""
        side = CircuitSide(engine, parts)
        side.start()
        self._pieces.append(side)
        return side.totals, side.sum_cells()

    def sums(self) -> list[Floats]:
        """Return the arrays of the mechanism's meter that a first time point changes."""
        return [self._physics.meter.totals, self._physics.meter.before] if self._physics else []

    def on_change(self, element: Element, time: float) -> None:
        """Take up a changed parameter, after the circuit has."""
        if self._layout is not self._engine.layout:
            self._layout = self._engine.layout
            self.circuit.reload()
            for piece in self._pieces:
                if piece.is_stale:
                    piece.reload()
            vars(self).pop("_roster", None)
        if isinstance(element, Component):
            if self._physics:
                self._physics.settle(time)
            for side in self._sides:
                side.keeper.excuse(list(family_of(element)))

    def energy(self, time: float) -> EnergyLedger:
        """Return the ledger from the start up to `time`, where both sides stand."""
        circuit, roster, numbers = self.circuit, self._roster, self._layout.numbers
        figures = np.zeros((len(_COLUMN), len(roster.row)))  # J, by column and element
        has_figures, is_checked = np.zeros(len(roster.row), bool), circuit.is_lossless.copy()
        for owners, column, joules in circuit.figures():
            figures[_COLUMN[column]] += circuit.count(owners, joules)
            has_figures[owners] = True
        traffic, springs = circuit.traffic(), {}
        turnover = traffic.passed.sum()
        with self._physics.at(time) if self._physics else nullcontext():
            for keeper in (side.keeper for side in self._sides):
                for (part, column), joules in zip(keeper.accounts, keeper.books.total, strict=True):
                    figures[_COLUMN[column], numbers[part]] += joules
                    has_figures[numbers[part]] = is_checked[numbers[part]] = True
            if self._physics:
                for part, column, joules in self._physics.figures():
                    figures[_COLUMN[column], numbers[part]] += joules
                    has_figures[numbers[part]] = True
                turnover = max(turnover, self._physics.meter.turnover.sum())
                springs = self._physics.spring_rows()
        self._balance(figures, is_checked)
        self._is_listed = np.bincount(roster.row, has_figures, len(roster.names)) > 0
        table = np.array(
            [np.bincount(roster.row, each, len(roster.names)) for each in figures], float
        )
        table = table.T[self._is_listed]
        given = np.maximum(table * _GIVES, 0.0).sum()
        floor = _NEGLIGIBLE + _ROUNDING * float(circuit.stored().sum())
        scale = float(max(given, traffic.released.sum(), _TURNOVER_SHARE * turnover, floor))
        names = [*compress(roster.names, self._is_listed.tolist()), *springs]
        return ledger_of_table(names, np.vstack([table, *springs.values()]), scale)

    def _balance(self, figures: Any, is_checked: Any) -> None:
        """Put in its column the energy that each element took in and has not accounted for."""
        electrical, supplied, stored, heat, work, _, _ = figures
        left, roster = electrical + supplied - stored - heat - work, self._roster
        rules = (  # the first that holds
            (roster.supplies, "supplied"),
            (roster.heats & (left >= 0.0), "heat"),
            (roster.heats | is_checked, "remainder"),
            (roster.is_part, "unstated"),
            (self.circuit.is_coupled, "stored"),
            (left >= 0.0, "heat"),
        )
        columns = np.full(len(left), _COLUMN["supplied"])
        for holds, column in rules[::-1]:
            columns[holds] = _COLUMN[column]
        left[columns == _COLUMN["supplied"]] *= -1.0
        figures[columns, np.arange(len(left))] += left

    def warn(self, energy: EnergyLedger) -> None:
        """Warn, once each, of a large remainder and of every rating that was exceeded."""
        self._warn_once([*self._remainder_warnings(energy), *self._rating_warnings()])

    def warn_of_ratings(self) -> None:
        self._warn_once(list(self._rating_warnings()))

    def passed_ratings(self, settled: float) -> list[str]:
        """Return the warnings of ratings that are yet to be given, in the midst of a run.

        What lies past `settled` may be undone, so a rating counts once it has stayed passed up to
        the time that the circuit had reached when it was first seen so.
        """
        passed = {key: text for key, text in self._rating_warnings() if key not in self._warned}
        now = self._engine.solver.state.time
        self._passed_by = {key: self._passed_by.get(key, now) for key in passed}
        return [text for key, text in passed.items() if self._passed_by[key] <= settled]

    def _warn_once(self, messages: list[tuple[object, str]]) -> None:
        for key, message in messages:
            if key not in self._warned:
                self._warned.add(key)
                warn(message)

    def _remainder_warnings(self, energy: EnergyLedger) -> Iterator[tuple[object, str]]:
        if "remainder" in self._warned:
            return
        if not energy.remainder <= _WARNS_ABOVE:
            name, row = max(energy.rows.items(), key=lambda item: abs(item[1].remainder))
            joules = row.remainder
            if abs(energy.total.electrical) > abs(joules):
                name, joules = "The circuit as a whole", -energy.total.electrical
            yield "remainder", _unbalanced(f"{energy.remainder:.1%}", name, joules)
            return
        table = table_of(energy)[: np.count_nonzero(self._is_listed)]  # a spring is in no group
        losses = np.abs(table[:, _COLUMN["remainder"]])
        if not (losses > _LEAST_LOSS).any():
            return
        group = self._roster.group[self._is_listed]
        scales = self._group_scales(table, group)
        shares = np.bincount(group, losses, len(scales)) / scales
        for number in dict.fromkeys(group[losses > _LEAST_LOSS].tolist()):
            if shares[number] > _WARNS_ABOVE:
                name = [*energy][np.where(group == number, losses, 0.0).argmax()]
                size = f"{shares[number]:.1%} of the {scales[number]:.3g} J in {name}"
                size += " and what is joined to it"
                yield "remainder", _unbalanced(size, name, energy[name].remainder)
                return

    def _group_scales(self, table: Any, group: Any) -> Any:
        """Return the energy that each group has had. `group` is that of each row of the table."""
        circuit, roster = self.circuit, self._roster
        of_element, count = roster.group[roster.row], roster.group.max() + 1
        pushed = np.zeros(len(roster.row))
        for part, joules in self._physics.turnover().items() if self._physics else ():
            pushed[self._layout.numbers[part]] = joules
        turnover, released, swung, stored, work = (
            np.bincount(of_element, each, count)
            for each in (*circuit.traffic(), circuit.stores(), pushed)
        )
        # Stores of one kind cannot swing among themselves: all their traffic is with a rail.
        counts = circuit.is_lossless | circuit.is_coupled | roster.is_part
        kinds = np.unique(roster.kind[counts] * count + of_element[counts]) % count
        turnover += swung * (np.bincount(kinds, minlength=count) == 1)
        given = np.bincount(group, np.maximum(table * _GIVES, 0.0).sum(axis=1), count)
        given += np.maximum(np.bincount(group, table[:, _COLUMN["electrical"]], count), 0.0)
        least = _LEAST_LOSS / _WARNS_ABOVE + _ROUNDING * stored
        # What passes to and fro has one end in a rail's source, which is in no group.
        passed = np.maximum(2.0 * turnover, work)
        return np.max([given, released, _TURNOVER_SHARE * passed, least], axis=0)

    def _rating_warnings(self) -> Iterator[tuple[object, str]]:
        for side in self._sides:
            books = side.keeper.books
            for k, (part, name, rating) in enumerate(side.keeper.ratings):
                limit, peak, unit = (
                    values_of(part)[name],
                    math.sqrt(books.peak[k]),
                    rating.unit or "",
                )
                if limit is not None and peak > limit * (1.0 + 1e-6):
                    signal = rating.signal.replace("_", " ").strip()
                    message = (
                        f"{origin_of(part)}{part.label} is past its rating: its {signal}"
                        f"{' (RMS)' if rating.averaged_over else ''} reached "
                        f"{f'{peak:.4g} {unit}'.strip()} at t = "
                        f"{format_quantity(books.peak_time[k], 's')}, and {name} is "
                        f"{f'{limit:.4g} {unit}'.strip()}. Ease its load, or choose a larger part."
                    )
                    yield (part.name, name), message


def _unbalanced(remainder: str, name: str, joules: float) -> str:
    return (
        f"The energy ledger does not balance: the remainder is {remainder}. "
        f"{name} has {'lost' if joules > 0 else 'created'} {abs(joules):.3g} J that is not "
        "accounted for. Use a smaller tolerance, dt or exchange; for a part of your own, "
        "check what it declares as heat and as stored. See result.energy."
    )
