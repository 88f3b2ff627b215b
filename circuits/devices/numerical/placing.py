"""Adds the equations of a numerical device to those of its circuit, to be solved as one system.

Each node has a row for Poisson's equation and one for each carrier's continuity. All unknowns are
departures from equilibrium, with potentials taken from the last pin, so zero is a valid start.
Each other pin has a bias u, whose row sums what flows into the mesh there, and a current.
"""

import itertools
import math
import os
from collections import defaultdict
from typing import Any

import numpy as np

from _cosim.errors import ModelError
from circuits.devices.base import Terminal, carry, pair
from circuits.devices.numerical import generation
from circuits.devices.numerical.cards import CM
from circuits.devices.numerical.channels import Field, channel_cells
from circuits.devices.numerical.crystal import CHARGE, Crystal
from circuits.devices.numerical.materials import UNSATURATED, Material
from circuits.devices.numerical.mesh import Link
from circuits.devices.numerical.mobility import Carriers
from circuits.devices.numerical.spacing import nearest
from circuits.devices.numerical.strides import Strides
from circuits.devices.numerical.transport import CONTROLS, DENSITY, ChannelCells, Flows
from circuits.model.layout import Layout, Pair

ELECTRON, HOLE = 0, 1
_SIGNS = -1.0, 1.0
_LEAST_VOLTS = 1e-7  # an error of a potential that is always small enough


class Placing:
    def __init__(self, layout: Layout, crystal: Crystal, size: float, solved: list[int]) -> None:
        """`size` is the area in cm^2, or the width in cm; `solved` are the carriers that move."""
        self.layout, self.crystal, self.size, self.solved = layout, crystal, size, solved
        self.mesh, self.thermal = crystal.mesh, crystal.heat.thermal
        self.rest = crystal.density / DENSITY
        self.box = size * CHARGE * DENSITY * self.mesh.volume  # C, for each unit of x
        self.inner = np.flatnonzero((crystal.pins < 0) & (self.mesh.volume > 0)).tolist()
        self._carriers: dict[tuple[int, int], int] = {}
        self._flows_at: dict[Pair, list[tuple[int, Link]]] = defaultdict(list)

    def place(self, pins: list[Terminal]) -> None:
        self._join(pins)
        self._number_nodes()
        self._add_poisson()
        self._add_flows()
        if "srh" in self.crystal.models:
            self._add_recombination()
        if "avalanche" in self.crystal.models:
            self._add_avalanches()
        if len(pins) == 3 and len(self.mesh.axes) == 1:
            self._add_base()

    def _join(self, pins: list[Terminal]) -> None:
        layout, names = self.layout, self.layout.owner.pins
        self.biases = [*(layout.helper(f"the bias of the {name}") for name in names[:-1]), 0]
        for name, pin, bias in zip(names[:-1], pins, self.biases, strict=False):
            current = layout.helper(f"the current into the {name}")
            for rows, columns, slope in ((pair(pin, pins[-1]), current, 1), ((bias, 0), current, -1)):
                layout.stamp(rows, (columns, 0), slope)
                layout.stamp((columns, 0), rows, slope)
            carry(pin, pins[-1], [(1.0, "x", current)])
        for a, b in itertools.product(self.biases[:-1], repeat=2):  # what the mesh will fill in
            layout.stamp((a, 0), (b, 0), 0.0)

    def _number_nodes(self) -> None:
        """An electrode's nodes have its bias for a potential and for a row, and no other unknown."""
        layout, pins = self.layout, self.crystal.pins.tolist()
        self.psi = [self.biases[pin] for pin in pins]
        self.x = [[0] * len(pins), [0] * len(pins)]
        for node, place in enumerate(self.mesh.places.T / CM):
            if pins[node] >= 0:
                continue
            where = f"at {', '.join(f'{each:.4g}' for each in place)} um"
            self.psi[node] = layout.helper(f"the potential {where}")
            layout.meshed[self.psi[node]] = 0.0
            for k in self.solved if self.box[node] else ():
                x = self.x[k][node] = layout.helper(f"the {('electrons', 'holes')[k]} {where}")
                layout.meshed[x] = -_SIGNS[k] * self.rest[k, node]
                layout.least_charge[x] = self.size * self.crystal.least_charge * float(os.environ.get("QQ", 0.3))
                layout.stamp((x, 0), (x, 0), self.box[node], storing=True)
                layout.stamp((self.psi[node], 0), (x, 0), -self.box[node])
        potentials = [k for k in dict.fromkeys([*self.biases, *self.psi]) if k]
        unknowns = [*potentials, *filter(None, itertools.chain(*self.x))]
        term = layout.term((0, 0), [(k, 0) for k in unknowns])
        layout.row(Strides, term=term, potentials=len(potentials), thermal=self.thermal)

    def _row(self, carrier: int, node: int) -> int:
        """Return where a carrier's current is summed. A settled one comes from the last pin."""
        return self.psi[node] if self.crystal.pins[node] >= 0 else self.x[carrier][node]

    def _add_poisson(self) -> None:
        """The field's flux is a charge on an electrode, whose rate is the displacement current."""
        layout, own = self.layout, np.zeros(len(self.psi))
        for link, farads in zip(self.mesh.links, self.size * self.crystal.capacitance, strict=True):
            for node, other in (link[:2], link[1::-1]):
                ends, own[node] = (self.psi[node], self.psi[other]), own[node] + farads
                if ends[0] and ends[0] != ends[1]:
                    layout.stamp((ends[0], 0), ends, farads, storing=self.crystal.pins[node] >= 0)
        for k in {ELECTRON, HOLE} - set(self.solved):
            for node in self.inner:
                at = self.psi[node], 0
                layout.row(
                    generation.SettledCharges,
                    term=layout.term(at, [at], floor=_LEAST_VOLTS * own[node]),
                    size=_SIGNS[k] * self.box[node] * self.rest[k, node],
                    settling=_SIGNS[k] / self.thermal,
                )

    def _carrier(self, material: Material, k: int) -> int:
        if (id(material), k) not in self._carriers:
            own, models = material.carriers[k], self.crystal.models
            is_rough, by_square = "transmob" in models, 1.0 / (own["ec.b"] or math.inf)
            self._carriers[id(material), k] = len(self.layout.rows[Carriers])
            self.layout.row(
                Carriers,
                sign=_SIGNS[k],
                thermal=self.thermal,
                law=material.saturation(k) if "fieldmob" in models else UNSATURATED,
                saturated=own["vsat"],
                warm=own["vwarm"],
                by_field=is_rough / own["ec.a"],
                by_square=is_rough * by_square * abs(by_square),
                has_two_ranges=len(self.mesh.axes) == 2,
            )
        return self._carriers[id(material), k]

    def _mobility(self, link: Link, k: int) -> float:
        cell = self.mesh.cells[link.cell]
        total = sum(self.crystal.total[cell.corners]) / len(cell.corners)
        return float(cell.material.mobility(k, total * ("concmob" in self.crystal.models)))

    def _rest(self, link: Link, k: int) -> float:
        return math.log(self.rest[k, link.high] / self.rest[k, link.low])

    def _drop(self, link: Link) -> Pair:
        return self.psi[link.low], self.psi[link.high]

    def _add_flows(self) -> None:
        layout, channels = self.layout, channel_cells(self.crystal)
        for link, k in itertools.product(self.mesh.links, self.solved):
            material, rows = self.mesh.cells[link.cell].material, link[:2]
            rows = self._row(k, link.low), self._row(k, link.high)
            if not material.carriers or rows[0] == rows[1]:
                continue
            controls = [self._drop(link), (self.x[k][link.low], 0), (self.x[k][link.high], 0)]
            mobility, channel = self._mobility(link, k), -1
            if fields := channels.get(link.cell):
                controls += [self._drop(each) for field in fields for each in field.links]
                channel = self._add_channel(fields, k)
                if "matchmob" not in self.crystal.models:
                    mobility = material.carriers[k]["mus"]
            for node in link[:2]:
                self._flows_at[k, node].append((len(layout.rows[Flows]), link))
            gradient = self.thermal / link.length
            layout.row(
                Flows,
                term=layout.term(rows, controls, floor=float(os.environ.get("FL", 0))),
                carrier=self._carrier(material, k),
                low=self.rest[k, link.low],
                high=self.rest[k, link.high],
                rest=self._rest(link, k),
                size=self.size * CHARGE * DENSITY * link.face * mobility * gradient,
                mobility=mobility,
                gradient=gradient,
                channel=channel,
            )

    def _add_channel(self, fields: tuple[Field, ...], k: int) -> int:
        """In a semiconductor, a carrier also feels the slope of its band's edge."""

        def drop(link: Link, in_insulator: bool) -> Any:
            if in_insulator:
                return self.crystal.potential[link.low] - self.crystal.potential[link.high]
            return _SIGNS[k] * self.thermal * self._rest(link, k)

        rests = [f.offset + f.scale * sum(drop(e, f.in_insulator) for e in f.links) for f in fields]
        self.layout.row(ChannelCells, rest=rests, scale=[field.scale for field in fields])
        return len(self.layout.rows[ChannelCells]) - 1

    def _pairing(self, node: int) -> Pair:
        """Return the rows of a current that takes a hole and an electron from a node."""
        return self.x[HOLE][node], self.x[ELECTRON][node]

    def _add_recombination(self) -> None:
        for node in self.inner:
            controls = [(each[node] or self.psi[node], 0) for each in self.x]
            self.layout.row(
                generation.Recombinations,
                term=self.layout.term(self._pairing(node), controls, floor=float(os.environ.get("FL", 0))),
                size=self.box[node],
                rest=self.rest[:, node],
                settling=[0.0 if each[node] else 1.0 / self.thermal for each in self.x],
                lifetime=self.crystal.lifetime[:, node],
                auger=self.crystal.auger[:, node] * DENSITY**2,
            )

    def _add_avalanches(self) -> None:
        """A node's current and field are interpolated on each axis where it has both neighbours."""
        layout = self.layout
        for node, k in itertools.product(self.inner, self.solved):
            flows, controls = self._flows_at[k, node], list[Pair]()
            for flow, link in flows:
                on_axis = [each for _, each in flows if each.axis == link.axis]
                if beyond := [each.length for each in on_axis if each[:2] != link[:2]]:
                    face = sum(each.face for each in on_axis if each[:2] == link[:2])
                    weight = beyond[0] / (beyond[0] + link.length) / face
                    controls += layout.terms[layout.rows[Flows][flow]["term"]].controls[:CONTROLS]
                    layout.row(
                        generation.AvalancheFlows,
                        flow=flow,
                        axis=link.axis,
                        for_current=weight / self.size,
                        for_field=weight * link.face * self.thermal / link.length,
                    )
            if controls:
                layout.row(
                    generation.Avalanches,
                    term=layout.term(self._pairing(node), controls),
                    volume=self.size * self.mesh.volume[node],
                    count=len(controls) // CONTROLS,
                )

    def _add_base(self) -> None:
        """With no depth given, the base is fed where its own carriers are densest."""
        options, net = self.crystal.cards.merged("options"), self.crystal.net
        k = ELECTRON if net[0] < 0 else HOLE
        in_base = [node for node in self.inner if _SIGNS[k] * net[node] < 0]
        node = max(in_base, key=self.rest[k].__getitem__, default=-1)
        if "base.depth" in options:
            node = nearest(self.mesh.axes[0], options["base.depth"])
        if node not in self.inner or not in_base:
            raise ModelError(
                "The transistor has no base there. Check its doping cards, and base.depth."
            )
        link, x = self.mesh.links[node - 1], self.x[k][node]
        length = CM * options["base.length"] if "base.length" in options else link.length
        area = self.size * options.get("base.area", 1.0)
        self.layout.row(
            generation.BaseContacts,
            term=self.layout.term((self.biases[1], x), [(self.biases[1], self.psi[node]), (x, 0)]),
            size=CHARGE * DENSITY * self._mobility(link, k) * area / length,
            rest=self.rest[k, node],
            sign=_SIGNS[k],
            thermal=self.thermal,
        )
