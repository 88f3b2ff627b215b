"""The elements that a NUMD, NBJT or NUMOS model makes."""

import itertools

from _cosim.declared.declarations import param
from circuits.devices.base import GMIN, Heat, Semiconductor, add_resistance, card, terminals
from circuits.devices.numerical.placing import ELECTRON, HOLE, Placing
from circuits.devices.numerical.structure.crystal import Crystal, crystal_of
from circuits.model.layout import CAPACITOR, Layout

_OF_GMIN = 1e-4  # V; what gmin carries at this is an error that any current in the mesh may have


class NumericalDevice(Semiconductor):
    cards: str = param(doc="the lines of its model")
    dimensions: int = card("level", 1, limits=(1, 2))
    area: float = card("area", 1.0, positive=True)  # a factor on the model's, as is `width`
    width: float = card("w", 1.0, positive=True)

    def crystal(self, heat: Heat) -> Crystal:
        return crystal_of(self.cards, self.dimensions, len(self.pins), heat)

    def _size(self, options: dict[str, float]) -> float:
        """Return the area in cm^2, or with two dimensions the width in cm. Options are in m."""
        count, area = self.area * self.width * self.multiplicity, options.get("defa", 1.0)
        if self.dimensions == 1:
            return 1e4 * count * area
        width = area / options.get("defl", 1.0) if "defa" in options else 1.0
        return 1e2 * count * options.get("defw", width)

    def _carriers(self, crystal: Crystal) -> list[int]:
        return [ELECTRON, HOLE]

    def _place(self, layout: Layout) -> None:
        pins, crystal = terminals(layout), self.crystal(self._heat(layout))
        size = self._size(crystal.cards.merged("options"))
        siemens = max(self.junction_conductance, 1e-6 * GMIN)
        Placing(layout, crystal, size, self._carriers(crystal), _OF_GMIN * siemens).place(pins)
        for (j, a), (k, b) in itertools.combinations(enumerate(pins), 2):
            first, second = crystal.doping_at(j), crystal.doping_at(k)
            if first is None or second is None:
                layout.link(a.node, b.node, CAPACITOR)
            elif first * second < 0:
                add_resistance(layout, a, b, 1.0 / siemens)
            else:
                layout.link(a.node, b.node)


class NumericalDiode(NumericalDevice):
    pins = ("anode", "cathode")


class NumericalBipolar(NumericalDevice):
    pins = ("collector", "base", "emitter")


class NumericalMOSFET(NumericalDevice):
    pins = ("drain", "gate", "source", "bulk")
    dimensions: int = card("level", 2, limits=(2, 2))

    def _carriers(self, crystal: Crystal) -> list[int]:
        if not crystal.cards.merged("method").get("onecarrier"):
            return [ELECTRON, HOLE]
        return [HOLE if (crystal.doping_at(0) or 0.0) < 0 else ELECTRON]
