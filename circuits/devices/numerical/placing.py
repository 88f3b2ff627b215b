"""Adds the equations of a numerical device to those of its circuit, to be solved as one system.

Each node has a row for Poisson's equation and one for each carrier's continuity. All unknowns are
departures from equilibrium, so zero is a valid start. Each pin but the last has a bias u from that
one, whose row sums what flows into the mesh there, and a current. A node's potential is counted
from its home, the pin that its region conducts to: else the rounding of a heavily doped region's
large conductances would leak more than the junctions do.
"""

import itertools
import math
from collections import defaultdict
from typing import Any

import numpy as np

from circuits.devices.base import Terminal, carry, pair
from circuits.devices.numerical import generation
from circuits.devices.numerical.mobility import Carriers
from circuits.devices.numerical.strides import Strides
from circuits.devices.numerical.structure.cards import CM
from circuits.devices.numerical.structure.channels import CellField, channel_cells
from circuits.devices.numerical.structure.crystal import CHARGE, Crystal
from circuits.devices.numerical.structure.materials import UNSATURATED, Material
from circuits.devices.numerical.structure.mesh import MeshLink
from circuits.devices.numerical.transport import CONTROLS, DENSITY, ChannelCells, Flows
from circuits.model.layout import Layout, Pair

ELECTRON, HOLE = 0, 1
_SIGNS = -1.0, 1.0
_LEAST_VOLTS = 1e-7  # an error of a potential that is always small enough


class Placing:
    def __init__(
        self, layout: Layout, crystal: Crystal, size: float, solved: list[int], floor: float
    ) -> None:
        """`size` is the area in cm^2, or the width in cm; `solved` are the carriers that move."""
        self.layout, self.crystal, self.size, self.solved = layout, crystal, size, solved
        self.floor = floor  # A
        self.mesh, self.thermal = crystal.mesh, crystal.heat.thermal
        self.rest = crystal.density / DENSITY
        self.box = size * CHARGE * DENSITY * self.mesh.volume  # C, for each unit of x
        self.inner = np.flatnonzero((crystal.pins < 0) & (self.mesh.volume > 0)).tolist()
        self._differences: dict[tuple[Pair, Pair], Pair] = {}
        self._carriers: dict[tuple[int, int], int] = {}
        self._flows_at: dict[Pair, list[tuple[int, MeshLink]]] = defaultdict(list)

    def place(self, pins: list[Terminal]) -> None:
        self._join(pins)
        self._number_nodes()
        self._add_poisson()
        self._add_flows()
        if "srh" in self.crystal.models:
            self._add_recombination()
        if "avalanche" in self.crystal.models:
            self._add_avalanches()
        if self.crystal.base:
            self._add_base(*self.crystal.base)
        unknowns = [*self.potentials, *filter(None, itertools.chain(*self.x))]
        term = self.layout.term((0, 0), [(k, 0) for k in unknowns])
        least = self.size * self.crystal.least_charge
        self.layout.least_charge |= dict.fromkeys(unknowns, least)
        self.layout.row(Strides, term=term, potentials=len(self.potentials), thermal=self.thermal)

    def _join(self, pins: list[Terminal]) -> None:
        layout, names = self.layout, self.layout.owner.pins
        self.biases = [*(layout.helper(f"the bias of the {name}") for name in names[:-1]), 0]
        self.potentials = self.biases[:-1]
        for name, pin, bias in zip(names[:-1], pins, self.biases, strict=False):
            current = layout.helper(f"the current into the {name}")
            for rows, columns, slope in (
                (pair(pin, pins[-1]), current, 1),
                ((bias, 0), current, -1),
            ):
                layout.stamp(rows, (columns, 0), slope)
                layout.stamp((columns, 0), rows, slope)
            carry(pin, pins[-1], [(1.0, "x", current)])
        for a, b in itertools.product(self.biases[:-1], repeat=2):  # what the mesh will fill in
            layout.stamp((a, 0), (b, 0), 0.0)

    def _number_nodes(self) -> None:
        """An electrode's nodes have no unknowns."""
        layout, pins = self.layout, self.crystal.pins.tolist()
        self.home = [self.biases[pin] for pin in self.crystal.homes()]
        self.psi, *self.x = ([0] * len(pins) for _ in range(3))
        for node, place in enumerate(self.mesh.places.T / CM):
            if pins[node] >= 0:
                continue
            where = f"at {', '.join(f'{each:.4g}' for each in place)} um"
            self.psi[node] = self._potential(f"the potential {where}")
            for k in self.solved if self.box[node] else ():
                x = self.x[k][node] = layout.helper(f"the {('electrons', 'holes')[k]} {where}")
                layout.meshed[x] = -_SIGNS[k] * self.rest[k, node]
                layout.stamp((x, 0), (x, 0), self.box[node], storing=True)
                layout.stamp((self.psi[node], 0), (x, 0), -self.box[node])

    def _potential(self, name: str) -> int:
        self.potentials.append(unknown := self.layout.helper(name))
        self.layout.meshed[unknown] = 0.0
        return unknown

    def _between(self, first: Pair, second: Pair) -> Pair:
        """Return a control for the difference of two potentials, each the sum of two unknowns."""
        pairs = [(a, b) for a, b in zip(first, second, strict=True) if a != b]
        if len(pairs) < 2:
            return pairs[0] if pairs else (0, 0)
        if (first, second) not in self._differences:
            own = self._potential(f"the inner voltage {len(self._differences) + 1}"), 0
            self._differences[first, second] = own
            for columns in (own, *(each[::-1] for each in pairs)):
                self.layout.stamp(own, columns, 1.0)
        return self._differences[first, second]

    def _whole(self, node: int) -> Pair:
        return self.psi[node], self.home[node]

    def _drop(self, link: MeshLink) -> Pair:
        return self._between(self._whole(link.low), self._whole(link.high))

    def _row(self, unknowns: list[int], node: int) -> int:
        return unknowns[node] or self.home[node]

    def _add_poisson(self) -> None:
        """The field's flux is a charge on an electrode, whose rate is the displacement current."""
        layout, own = self.layout, np.zeros(len(self.psi))
        for link, farads in zip(self.mesh.links, self.size * self.crystal.capacitance, strict=True):
            for node, other in (link[:2], link[1::-1]):
                row, own[node] = self._row(self.psi, node), own[node] + farads
                for columns in zip(self._whole(node), self._whole(other), strict=True):
                    if row and columns[0] != columns[1]:
                        layout.stamp((row, 0), columns, farads, storing=not self.psi[node])
        for k in {ELECTRON, HOLE} - set(self.solved):
            for node in self.inner:
                rows, controls = (self.psi[node], 0), [self._between(self._whole(node), (0, 0))]
                layout.row(
                    generation.SettledCharges,
                    term=layout.term(rows, controls, floor=_LEAST_VOLTS * own[node]),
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

    def _mobility(self, link: MeshLink, k: int) -> float:
        cell = self.mesh.cells[link.cell]
        total = sum(self.crystal.total[cell.corners]) / len(cell.corners)
        return float(cell.material.mobility(k, total * ("concmob" in self.crystal.models)))

    def _rest(self, link: MeshLink, k: int) -> float:
        return math.log(self.rest[k, link.high] / self.rest[k, link.low])

    def _add_flows(self) -> None:
        layout, channels = self.layout, channel_cells(self.crystal)
        for link, k in itertools.product(self.mesh.links, self.solved):
            material = self.mesh.cells[link.cell].material
            rows = self._row(self.x[k], link.low), self._row(self.x[k], link.high)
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
                term=layout.term(rows, controls, floor=self.floor),
                carrier=self._carrier(material, k),
                low=self.rest[k, link.low],
                high=self.rest[k, link.high],
                rest=self._rest(link, k),
                size=self.size * CHARGE * DENSITY * link.face * mobility * gradient,
                mobility=mobility,
                gradient=gradient,
                channel=channel,
            )

    def _add_channel(self, fields: tuple[CellField, ...], k: int) -> int:
        """In a semiconductor, a carrier also feels the slope of its band's edge."""

        def drop(link: MeshLink, in_insulator: bool) -> Any:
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
            controls = [
                (x[node], 0) if x[node] else self._between(self._whole(node), (0, 0))
                for x in self.x
            ]
            self.layout.row(
                generation.Recombinations,
                term=self.layout.term(self._pairing(node), controls, floor=self.floor),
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
                    term=layout.term(self._pairing(node), controls, floor=self.floor),
                    volume=self.size * self.mesh.volume[node],
                    count=len(controls) // CONTROLS,
                )

    def _add_base(self, node: int, k: int) -> None:
        options = self.crystal.cards.merged("options")
        link, x = self.mesh.links[node - 1], self.x[k][node]
        length = CM * options["base.length"] if "base.length" in options else link.length
        area = self.size * options.get("base.area", 1.0)
        self.layout.row(
            generation.BaseContacts,
            term=self.layout.term(
                (self.biases[1], x),
                [self._between((0, self.biases[1]), self._whole(node)), (x, 0)],
                floor=1e-3 * self.floor,
            ),
            size=CHARGE * DENSITY * self._mobility(link, k) * area / length,
            rest=self.rest[k, node],
            sign=_SIGNS[k],
            thermal=self.thermal,
        )
