"""The geometry of a numerical device: a rectangular mesh on one axis or two.

Each node owns the box that reaches halfway to its neighbours. A link is one cell's share of the
face between two boxes. Volumes and faces are for 1 cm^2 of area on one axis, or 1 cm of width on
two.
"""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from _cosim.errors import ModelError
from circuits.devices.numerical.structure.cards import Cards, DeviceCard
from circuits.devices.numerical.structure.materials import Material, material_for
from circuits.devices.numerical.structure.spacing import MOST_NODES, box_of, mesh_lines, too_large

Index = tuple[int, ...]  # of the mesh line on each axis; a cell has that of its lowest corner


class Cell(NamedTuple):
    domain: int
    material: Material
    corners: list[int]  # nodes
    sizes: list[float]  # cm


class MeshLink(NamedTuple):
    low: int  # nodes
    high: int
    axis: int
    length: float  # cm
    face: float
    cell: Index


class Wall(NamedTuple):
    """Where a cell meets another domain, or nothing."""

    cell: Index
    axis: int
    outward: int  # 1 or -1
    nodes: list[int]
    face: float  # of each node


def moved(index: Index, axis: int, steps: int) -> Index:
    return tuple(each + steps * (k == axis) for k, each in enumerate(index))


def _within(box: list[tuple[int, int]], closed: bool) -> Iterator[Index]:
    """Yield the nodes of a closed box, or else its cells, row by row."""
    ranges = [range(low, high + closed) for low, high in box]
    return (index[::-1] for index in itertools.product(*ranges[::-1]))


class DeviceMesh:
    def __init__(self, cards: Cards, materials: dict[int, Material], axes: int) -> None:
        if axes == 1 and cards.named("y.mesh"):
            raise ModelError("The model has y.mesh cards, but one dimension. Give it level=2.")
        self.axes = [mesh_lines(cards.named(f"{axis}.mesh")) for axis in "xy"[:axes]]
        for axis, lines in zip("xy", self.axes, strict=False):
            if len(lines) < 3 - (axes > 1):
                raise ModelError(f"The model has too few mesh lines. Add {axis}.mesh cards.")
        if math.prod(map(len, self.axes)) > MOST_NODES:
            raise too_large()
        domains: dict[Index, tuple[int, Material]] = {}
        for card in cards.named("domain"):
            own = card.need("number"), material_for(card, materials)
            domains |= dict.fromkeys(_within(box_of(card, self.axes), False), own)
        if not domains or (axes == 1 and len(domains) < len(self.axes[0]) - 1):
            raise ModelError("Some of the mesh is in no domain. Add a domain card, or widen one.")
        self.numbers: dict[Index, int] = {}  # of the nodes
        self.cells: dict[Index, Cell] = {}
        for index in sorted(domains, key=lambda each: each[::-1]):
            corners = _within([(k, k + 1) for k in index], True)
            nodes = [self.numbers.setdefault(each, len(self.numbers)) for each in corners]
            sizes = [lines[k + 1] - lines[k] for lines, k in zip(self.axes, index, strict=True)]
            self.cells[index] = Cell(*domains[index], nodes, sizes)
        indices = np.array(list(self.numbers)).T
        self.places = np.array([lines[k] for lines, k in zip(self.axes, indices, strict=True)])
        self.links = [link for index in self.cells for link in self.links_of(index)]
        self.volume = np.zeros(len(self.numbers))  # of semiconductor
        self.owners: dict[int, Cell] = {}  # the first cell of semiconductor at each node
        for cell in self.cells.values():
            for node in cell.corners if cell.material.carriers else ():
                self.volume[node] += math.prod(cell.sizes) / len(cell.corners)
                self.owners.setdefault(node, cell)

    def links_of(self, index: Index) -> Iterator[MeshLink]:
        cell = self.cells[index]
        for axis, length in enumerate(cell.sizes):
            face = 2.0 * math.prod(cell.sizes) / (length * len(cell.corners))
            for k, node in enumerate(cell.corners):
                if not k >> axis & 1:
                    yield MeshLink(node, cell.corners[k + (1 << axis)], axis, length, face, index)

    def electrodes(self, cards: list[DeviceCard], count: int) -> Any:
        """Return the pin of each node, from 0, or -1. Cards with no number count from 1."""
        pins, unnumbered = np.full(len(self.numbers), -1), itertools.count(1)
        for card in cards:
            pin = card.values["number"] - 1 if "number" in card.values else next(unnumbered) - 1
            box = _within(box_of(card, self.axes), True)
            nodes = [self.numbers[index] for index in box if index in self.numbers]
            if not 0 <= pin < count:
                raise ModelError(f"The card '{card}' needs a number from 1 to {count}, its pin.")
            if set(pins[nodes].tolist()) - {pin, -1}:
                raise ModelError(f"The card '{card}' overlaps another electrode. Move it.")
            pins[nodes] = pin
        for pin in set(range(count)) - set(pins.tolist()):
            raise ModelError(f"No domain has electrode {pin + 1}. Add its card, or move it.")
        return pins

    def walls(self, card: DeviceCard) -> Iterator[Wall]:
        """Yield the walls that a `boundary` card means."""
        domain, neighbor = card.need("domain"), card.values.get("neighbor")
        if {domain, neighbor} - {None, *(cell.domain for cell in self.cells.values())}:
            raise ModelError(f"The card '{card}' names a domain that is not there. Correct it.")
        for index in _within(box_of(card, self.axes), False):
            if index not in self.cells or self.cells[index].domain != domain:
                continue
            for axis, outward in itertools.product(range(len(index)), (-1, 1)):
                other = self.cells.get(moved(index, axis, outward))
                beyond = other.domain if other else None
                if beyond != domain and neighbor in (None, beyond):
                    links = [link for link in self.links_of(index) if link.axis == axis]
                    nodes = [link.high if outward > 0 else link.low for link in links]
                    yield Wall(index, axis, outward, nodes, links[0].face)
