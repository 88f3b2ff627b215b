"""Finds the cells of a device that lie in a channel, under an insulator."""

import math
from typing import NamedTuple

from circuits.devices.numerical.structure.cards import CM
from circuits.devices.numerical.structure.crystal import CHARGE, Crystal
from circuits.devices.numerical.structure.mesh import Index, MeshLink, Wall, moved


class CellField(NamedTuple):
    """It is offset + scale * the sum of the drops along two links, in V/cm."""

    links: list[MeshLink]
    scale: float  # 1/cm
    offset: float = 0.0
    in_insulator: bool = False


def _field(crystal: Crystal, cell: Index, axis: int) -> CellField:
    links = [link for link in crystal.mesh.links_of(cell) if link.axis == axis]
    return CellField(links, 0.5 / links[0].length)


def _at_surface(crystal: Crystal, wall: Wall, fixed: float) -> CellField:
    """Gauss's law gives the field just inside the semiconductor from that in the insulator."""
    cells, beyond = crystal.mesh.cells, moved(wall.cell, wall.axis, wall.outward)
    inside, outside = cells[wall.cell].material.permittivity, cells[beyond].material.permittivity
    links, scale, *_ = _field(crystal, beyond, wall.axis)
    return CellField(links, scale * outside / inside, -wall.outward * CHARGE * fixed / inside, True)


def _depth(crystal: Crystal, wall: Wall, given: float) -> float:
    """A layer that is given no width is a Debye length deep."""
    if given > 0:
        return CM * given
    net, total = crystal.net[wall.nodes].mean(), crystal.total[wall.nodes].mean()
    dopant = max(0.5 * (total + abs(net)), math.sqrt(crystal.density[:, wall.nodes[0]].prod()))
    permittivity = crystal.mesh.cells[wall.cell].material.permittivity
    return math.sqrt(crystal.heat.thermal * permittivity / (CHARGE * dopant))


def channel_cells(crystal: Crystal) -> dict[Index, tuple[CellField, CellField, CellField]]:
    """Return each one's field along the surface, across it, and at it."""
    mesh, found = crystal.mesh, dict[Index, tuple[CellField, CellField, CellField]]()

    def conducts(cell: Index) -> bool:
        return cell in mesh.cells and bool(mesh.cells[cell].material.carriers)

    if "surfmob" not in crystal.models or len(mesh.axes) < 2:
        return found
    for card in crystal.cards.named("boundary"):
        for wall in mesh.walls(card) if "layer.width" in card.values else ():
            cell, beyond = wall.cell, moved(wall.cell, wall.axis, wall.outward)
            if beyond not in mesh.cells or conducts(beyond) or max(crystal.pins[wall.nodes]) >= 0:
                continue
            surface = _at_surface(crystal, wall, card.values.get("qf", 0.0))
            left = _depth(crystal, wall, card.values["layer.width"])
            while left > 0 and conducts(cell) and cell not in found:
                across = surface if cell == wall.cell else _field(crystal, cell, wall.axis)
                found[cell] = _field(crystal, cell, 1 - wall.axis), across, surface
                left -= mesh.cells[cell].sizes[wall.axis]
                cell = moved(cell, wall.axis, -wall.outward)
    return found
