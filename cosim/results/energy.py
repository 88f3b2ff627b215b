"""`EnergyLedger`: where the energy of a run came from and went."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from _cosim.display import card, paragraphs, table
from _cosim.errors import UnknownNameError, suggest


class EnergyRow(NamedTuple):
    """In J: electrical + supplied = stored + heat + work + unstated + remainder."""

    electrical: float = 0.0  # taken in at its pins
    supplied: float = 0.0  # brought in from outside the model, as by a source or a battery
    stored: float = 0.0  # gained by its fields, springs and rotor
    heat: float = 0.0
    work: float = 0.0  # passed to the mechanism
    unstated: float = 0.0  # kept by a part that does not say where its energy goes
    remainder: float = 0.0


class EnergyLedger:
    """A row for each element and part: `energy["M1"].heat`. Printed, it is a table."""

    def __init__(self, rows: Mapping[str, Sequence[float]], scale: float) -> None:
        self.rows = {name: EnergyRow(*row) for name, row in rows.items()}
        self.scale = scale  # J, the energy of the run, of which `remainder` is a share

    @property
    def rows(self) -> dict[str, EnergyRow]:
        """By name. A run leaves only a table, for the rows of a large circuit are seldom read."""
        if "rows" not in vars(self):
            names, table = vars(self)["_table"]
            self.rows = dict(zip(names, map(EnergyRow._make, table.tolist()), strict=True))
        return vars(self)["rows"]

    @rows.setter
    def rows(self, rows: dict[str, EnergyRow]) -> None:
        vars(self)["rows"] = rows

    @property
    def total(self) -> EnergyRow:
        """The sum of all the rows."""
        return EnergyRow(*table_of(self).sum(axis=0).tolist())

    @property
    def remainder(self) -> float:
        """The sizes of the rows' remainders, and any energy lost between rows, as a share."""
        within = float(np.abs(table_of(self)[:, -1]).sum())
        return (within + abs(self.total.electrical)) / self.scale

    def __getitem__(self, name: str) -> EnergyRow:
        if name.lower() not in self.rows:
            raise UnknownNameError(f"The ledger has no row '{name}'. {suggest(name, self.rows)}")
        return self.rows[name.lower()]

    def __contains__(self, name: str) -> bool:
        return name.lower() in self.rows

    def __iter__(self) -> Iterator[str]:
        return iter(self.rows)

    def __repr__(self) -> str:
        rows = [*self.rows.items(), ("total", self.total)]
        width = max(len("Energy in J"), *(len(name) for name, _ in rows))
        lines = ["Energy in J".ljust(width) + "".join(f"{c:>12}" for c in EnergyRow._fields)]
        for name, row in rows:
            lines.append(name.ljust(width) + "".join(f"{j + 0.0:12.4g}" for j in row))
        return "\n".join([*lines, self._verdict()])

    def _repr_html_(self) -> str:
        """The total leads, and then the rows with the most energy, for a long table is cut."""
        rows = sorted(self.rows.items(), key=lambda item: -max(map(abs, item[1])))
        cells = ((name, *row) for name, row in [("total", self.total), *rows])
        return card(
            "Energy in J", table(["", *EnergyRow._fields], cells), paragraphs(self._verdict())
        )

    def _verdict(self) -> str:
        return f"The remainder is {self.remainder:.3%} of {self.scale:.4g} J."


def ledger_of_table(names: list[str], table: Any, scale: float) -> EnergyLedger:
    """`table` has a row for each name, with the fields of an `EnergyRow`."""
    ledger = object.__new__(EnergyLedger)
    vars(ledger).update(_table=(names, table), scale=scale)
    return ledger


def table_of(ledger: EnergyLedger) -> Any:
    if "rows" in vars(ledger):
        return np.array([*ledger.rows.values()], float).reshape(-1, len(EnergyRow._fields))
    return vars(ledger)["_table"][1]
