"""Builds the mechanism's meter, and reads it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from _cosim.jit.entry import entry_point
from _cosim.records.record import address_of
from circuits.model.element import values_of
from components.component import Component, halves_of, links_of
from cosim.coupling.physics_job import PhysicsJob
from cosim.ledger.books import Bookkeeper, share_one_array
from cosim.ledger.physics_meter import PhysicsMeter, meter_physics
from cosim.ledger.spring_meter import make_spring_meter
from cosim.results.energy import EnergyRow
from physics.model.assembly import Assembly
from physics.rigidbody import Rigidbody
from physics.rigidbody.handle import seat_of


class PhysicsSide:
    def __init__(self, job: PhysicsJob, parts: Sequence[Component], model: Assembly) -> None:
        self.spring_names, springs = make_spring_meter(model)
        self.keeper = Bookkeeper(parts, on_physics_side=True)
        self._mounts = [(p, name) for p in parts for name in links_of(p.component_logic, Rigidbody)]
        handles = [seat_of(getattr(halves_of(part)[-1], name)) for part, name in self._mounts]
        self.meter = meter = PhysicsMeter(
            books=self.keeper.books,
            springs=springs,
            row=[handle.row for handle in handles],
            dof=[handle.dof for handle in handles],
            is_slide=[handle.is_slide for handle in handles],
        )
        meter.totals = share_one_array(
            (meter, "pushed rubbed kinetic turnover speed", len(handles)),
            (meter, "centre spin", 3 * len(handles)),
            (springs, "wound damped", len(self.spring_names)),
            (springs, "last", 6 * len(self.spring_names)),
            *self.keeper.sums(),
        ).values
        meter.before = np.zeros_like(meter.totals)
        meter.books.last[:] = np.nan
        if meter.totals.size:
            job.meter = entry_point(meter_physics, PhysicsMeter, PhysicsJob, label="the work meter")
            job.meter_record = address_of(meter)

    @contextmanager
    def at(self, time: float) -> Iterator[None]:
        """Hide, for a while, a last step that does not end at this time."""
        meter = self.meter
        latest = meter.totals.copy()
        if meter.end != time:
            meter.totals[:] = meter.before
        try:
            yield
        finally:
            meter.totals[:] = latest

    def settle(self, time: float) -> None:
        """Forget a last step that was taken back, so that the sums can be edited."""
        if self.meter.end != time:
            self.meter.totals[:], self.meter.end = self.meter.before, time

    def turnover(self) -> dict[Any, float]:
        """Return the work that each part has done on the mechanism or had done on it, in J."""
        sums = dict.fromkeys((part for part, _ in self._mounts), 0.0)
        for (part, _), joules in zip(self._mounts, self.meter.turnover.tolist(), strict=True):
            sums[part] += joules
        return sums

    def figures(self) -> Iterator[tuple[Component, str, float]]:
        """Yield whose each figure is, its column, and its joules."""
        meter = self.meter
        for k, (part, name) in enumerate(self._mounts):
            # On a shaft or slide of its own, nothing takes work from a part but its own stops.
            passed = "heat" if values_of(part)[name] is None else "work"
            yield part, passed, meter.pushed[k] - meter.rubbed[k] - meter.kinetic[k]
            yield part, "heat", meter.rubbed[k]
            yield part, "stored", meter.kinetic[k]

    def spring_rows(self) -> dict[str, EnergyRow]:
        """A spring takes its energy from the mechanism, so its work is negative."""
        springs = self.meter.springs
        figures = zip(
            self.spring_names, springs.wound.tolist(), springs.damped.tolist(), strict=True
        )
        return {n: EnergyRow(stored=s, heat=heat, work=-s - heat) for n, s, heat in figures}
