"""A numerical device at rest: its doping, and the thermal equilibrium that all else departs from.

With no current, n = ni exp((psi + W) / Vt) and p = ni exp(-(psi + W) / Vt), where W is the work
function of the pure crystal. That leaves Poisson's equation, which is summed over each node's box:

    sum over links of (eps face / length) (psi - psi_other) = q (volume (p - n + N) + fixed)
"""

import functools
from collections import defaultdict
from typing import Any

import numpy as np

from _cosim.errors import ModelError
from circuits.devices.base import Heat
from circuits.devices.numerical.structure.cards import read_cards
from circuits.devices.numerical.structure.doping import dopant
from circuits.devices.numerical.structure.materials import read_materials
from circuits.devices.numerical.structure.mesh import DeviceMesh
from circuits.devices.numerical.structure.spacing import nearest

CHARGE = 1.602176634e-19  # C
_METAL = 4.1  # V, the work function of an electrode on an insulator
_LEAST_INTRINSIC = 1e-100  # 1/cm^3


class Crystal:
    """Arrays have a value for each node; those of two rows, for electrons and for holes."""

    def __init__(self, text: str, axes: int, pins: int, heat: Heat) -> None:
        self.cards = cards = read_cards(text)
        self.models = {name for name, is_on in cards.merged("models").items() if is_on}
        self.heat = heat = Heat(heat.actual, cards.merged("options").get("tnom", heat.nominal))
        self.mesh = mesh = DeviceMesh(cards, read_materials(cards, heat.actual), axes)
        if axes == 2:
            self.pins = mesh.electrodes(cards.named("electrode"), pins)
        else:  # a diode starts at its anode, and a transistor at its emitter
            self.pins = np.full(len(mesh.volume), -1)
            self.pins[[0, -1]] = (0, 1) if pins == 2 else (2, 0)
        self._dope()
        self._take_materials()
        self._take_boundaries()
        self.capacitance = np.array(  # F, of each link
            [mesh.cells[k.cell].material.permittivity * k.face / k.length for k in mesh.links]
        )
        self.potential = self._settle()
        level = np.where(mesh.volume > 0, self.potential + self._work, 0.0) / heat.thermal
        self.density = self._intrinsic * np.exp([level, -level])
        self.base = self._find_base() if (axes, pins) == (1, 3) else None

    def _dope(self) -> None:
        mesh = self.mesh
        self.net, self.total = np.zeros((2, len(mesh.volume)))
        for card in self.cards.named("doping"):
            domains, density = card.values.get("domains"), dopant(card, mesh.places)
            nodes = [k for k, cell in mesh.owners.items() if not domains or cell.domain in domains]
            self.net[nodes] += density[nodes]
            self.total[nodes] += np.abs(density[nodes])

    def _take_materials(self) -> None:
        owners, models = self.mesh.owners, self.models
        self._intrinsic, self._work = np.zeros((2, len(self.net)))
        self.lifetime, self.auger = np.zeros((2, 2, len(self.net)))
        for material in {id(cell.material): cell.material for cell in owners.values()}.values():
            nodes = [k for k, cell in owners.items() if cell.material is material]
            bands = material.bands(self.heat, self.net[nodes], "bgn" in models)
            if not bands[0].min() > _LEAST_INTRINSIC:
                raise ArithmeticError
            self._intrinsic[nodes], self._work[nodes] = bands
            shortening = self.total[nodes] * ("conctau" in models)
            self.lifetime[:, nodes] = material.lifetimes(self.heat, shortening)
            self.auger[:, nodes] = material.auger(self.heat) * ("auger" in models)

    def _take_boundaries(self) -> None:
        """Recombination at a surface shortens the lifetimes in the boxes along it."""
        self.fixed, volume = np.zeros(len(self.net)), self.mesh.volume  # elementary charges
        for card in self.cards.named("boundary"):
            speeds = np.abs([card.values.get("sn", 0.0), card.values.get("sp", 0.0)])
            for wall in self.mesh.walls(card):
                self.fixed[wall.nodes] += card.values.get("qf", 0.0) * wall.face
                for node in filter(volume.__getitem__, wall.nodes):
                    rates = 1.0 / self.lifetime[:, node] + speeds * wall.face / volume[node]
                    self.lifetime[:, node] = 1.0 / rates

    def _neutral(self) -> Any:
        """Return the potential at which each box has no charge, which is that of a contact."""
        metals = {
            card.need("number") - 1: card.values.get("workfunction", _METAL)
            for card in self.cards.named("contact")
        }
        potential = -np.array([metals.get(pin, _METAL) for pin in self.pins.tolist()])
        inside = self.mesh.volume > 0
        level = np.arcsinh(0.5 * self.net[inside] / self._intrinsic[inside])
        potential[inside] = self.heat.thermal * level - self._work[inside]
        return potential

    def _settle(self) -> Any:
        """Newton's method, with each stride shortened to its logarithm."""
        from scipy import sparse
        from scipy.sparse.csgraph import connected_components
        from scipy.sparse.linalg import spsolve

        thermal, size, free = self.heat.thermal, len(self.net), self.pins < 0
        ends = np.array([link[:2] for link in self.mesh.links]).T
        mutual = sparse.csr_array((self.capacitance, ends), (size, size))
        pieces = connected_components(mutual, directed=False, return_labels=False)
        if pieces > 1 or not free.any():
            raise ModelError("The domains must make one piece, with nodes between its electrodes.")
        stiffness = sparse.diags_array((mutual + mutual.T).sum(axis=0)) - mutual - mutual.T
        potential, boxes = self._neutral(), CHARGE * self.mesh.volume
        for _ in range(500):
            level = np.where(boxes > 0, potential + self._work, 0.0) / thermal
            charge = boxes * (self.net - 2.0 * self._intrinsic * np.sinh(level))
            excess = charge + CHARGE * self.fixed - stiffness @ potential
            slope = sparse.diags_array(2.0 * boxes * self._intrinsic * np.cosh(level) / thermal)
            stride = spsolve(sparse.csc_array(stiffness + slope)[free][:, free], excess[free])
            potential[free] += thermal * np.arcsinh(stride / thermal)
            if np.abs(stride).max() < 1e-11:
                return potential
        raise ArithmeticError

    def _find_base(self) -> tuple[int, int]:
        """Return the node at which the base is fed, and the carrier: by default, its densest."""
        options, carrier = self.cards.merged("options"), int(self.net[0] >= 0)
        in_base = np.flatnonzero((self.net * self.net[0] < 0) & (self.pins < 0)).tolist()
        node = max(in_base, key=self.density[carrier].__getitem__, default=0)
        if "base.depth" in options:
            node = nearest(self.mesh.axes[0], options["base.depth"])
        if not (in_base and self.pins[node] < 0 and self.mesh.volume[node]):
            raise ModelError("The transistor has no base there. Check its doping and base.depth.")
        return node, carrier

    def doping_at(self, pin: int) -> float | None:
        """Return the net doping under a pin, or None if it touches no semiconductor."""
        if self.base and pin == 1:
            return float(-self.net[0])
        under = self.net[(self.pins == pin) & (self.mesh.volume > 0)]
        return float(under.mean()) if len(under) else None

    def homes(self) -> list[int]:
        """Return for each node the nearest pin that doping of one kind joins it to, or else -1."""
        homes, neighbours = self.pins.tolist(), defaultdict(list)
        if self.base:
            homes[self.base[0]] = 1
        for a, b, *_ in self.mesh.links:
            if self.net[a] * self.net[b] > 0:
                neighbours[a].append(b)
                neighbours[b].append(a)
        reached = [node for node, pin in enumerate(homes) if pin >= 0]
        for node in reached:
            for other in neighbours[node]:
                if homes[other] < 0:
                    homes[other] = homes[node]
                    reached.append(other)
        return homes  # type: ignore[no-any-return]

    @functools.cached_property
    def least_charge(self) -> float:
        """Return the charge that its junctions have, or at least that of 1 V across it all."""
        space = CHARGE * self.mesh.volume * (self.net + self.density[1] - self.density[0])
        squares = np.array([link.length for link in self.mesh.links]) ** 2
        across = self.capacitance @ squares / np.ptp(self.mesh.places, axis=1).max() ** 2
        return float(max(0.5 * np.abs(space).sum(), across))


@functools.lru_cache(maxsize=32)
def crystal_of(text: str, axes: int, pins: int, heat: Heat) -> Crystal:
    return Crystal(text, axes, pins, heat)
