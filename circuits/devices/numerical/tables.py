"""The tables of all a circuit's numerical devices, and the kernel that evaluates them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from _cosim.records.native import kernel
from _cosim.records.record import Record
from circuits.devices.numerical import generation
from circuits.devices.numerical.mobility import FIELDS, Carriers
from circuits.devices.numerical.strides import Strides, TrialPoint, choose_points
from circuits.devices.numerical.transport import (
    CONTROLS,
    CarrierTransport,
    ChannelCells,
    Flows,
    evaluate_flows,
)
from circuits.model.layout import Layout
from circuits.stamps.terms import Terms

_MOST_CONTROLS = 8 * CONTROLS  # of an avalanche, which has up to eight flows


class Meshes(Record):
    strides: Strides
    point: TrialPoint
    transport: CarrierTransport
    recombinations: generation.Recombinations
    settled: generation.SettledCharges
    bases: generation.BaseContacts
    avalanches: generation.Avalanches
    around: generation.AvalancheFlows


@kernel
def evaluate_meshes(m: Meshes, terms: Terms) -> int:
    choose_points(m.strides, m.point, terms)
    evaluate_flows(m.transport, m.point, terms)
    generation.evaluate_recombinations(m.recombinations, m.point, terms)
    generation.evaluate_settled_charges(m.settled, m.point, terms)
    generation.evaluate_base_contacts(m.bases, m.point, terms)
    generation.evaluate_avalanches(m.avalanches, m.around, m.transport, m.point, terms)
    return 0


def build_meshes(layout: Layout, table: Callable[[type], Any]) -> Meshes:
    x, emptied = np.zeros((2, len(layout.labels)))
    emptied[list(layout.meshed)] = list(layout.meshed.values())
    point = TrialPoint(
        x=x,
        emptied=emptied,
        controls=np.zeros(_MOST_CONTROLS),
        slopes=np.zeros(_MOST_CONTROLS),
        fields=np.zeros(FIELDS),
        motion=np.zeros(2),
    )
    transport = CarrierTransport(
        carriers=table(Carriers),
        flows=table(Flows),
        channels=table(ChannelCells),
        found=np.zeros((len(layout.rows[Flows]), CONTROLS + 2)),
    )
    return Meshes(
        strides=table(Strides),
        point=point,
        transport=transport,
        recombinations=table(generation.Recombinations),
        settled=table(generation.SettledCharges),
        bases=table(generation.BaseContacts),
        avalanches=table(generation.Avalanches),
        around=table(generation.AvalancheFlows),
    )
