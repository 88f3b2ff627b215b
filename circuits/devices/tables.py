"""The tables of nonlinear devices, in groups. Only a group that is in use is compiled."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from _cosim.jit.entry import entry_point
from _cosim.records.native import kernel
from _cosim.records.record import Record, address_of
from circuits.devices.numerical.tables import build_meshes, evaluate_meshes
from circuits.devices.semiconductors.bjt import Bipolars, evaluate_bipolars
from circuits.devices.semiconductors.channel import (
    Channels,
    GateCharges,
    evaluate_channels,
    evaluate_gate_charges,
)
from circuits.devices.semiconductors.junction import Junctions, evaluate_junctions
from circuits.expressions.machine import Formulas, evaluate_formulas
from circuits.expressions.placing import build_formulas
from circuits.model.layout import Layout
from circuits.stamps.terms import DeviceTables, Terms


class Transistors(Record):
    bipolars: Bipolars
    channels: Channels
    gates: GateCharges


@kernel
def evaluate_transistors(transistors: Transistors, terms: Terms) -> int:
    evaluate_bipolars(transistors.bipolars, terms)
    evaluate_channels(transistors.channels, terms)
    evaluate_gate_charges(transistors.gates, terms)
    return 0


def device_groups(layout: Layout) -> Iterator[tuple[Any, Record, str]]:
    """Yield the kernel, the table and the name of each group that has a device."""

    def table(kind: Any) -> Any:
        rows = layout.rows[kind]
        names = rows[0] if rows else ()
        return kind(**{name: np.ravel([row[name] for row in rows]) for name in names})

    if layout.rows[Junctions]:
        yield evaluate_junctions, table(Junctions), "the diode model"
    if layout.rows[Bipolars] or layout.rows[Channels]:
        tables = {"bipolars": table(Bipolars), "channels": table(Channels)}
        transistors = Transistors(**tables, gates=table(GateCharges))
        yield evaluate_transistors, transistors, "the transistor models"
    if layout.meshed:
        yield evaluate_meshes, build_meshes(layout, table), "the numerical devices"
    if layout.rows[Formulas]:
        yield evaluate_formulas, build_formulas(layout), "the expression machine"


def build_devices(layout: Layout) -> DeviceTables:
    groups = list(device_groups(layout))
    devices = DeviceTables(
        entry=[entry_point(run, type(table), Terms, label=name) for run, table, name in groups],
        table=[address_of(table) for _, table, _ in groups],
    )
    vars(devices)["_groups"] = groups  # keeps alive what the addresses point to
    return devices
