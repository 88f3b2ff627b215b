"""Which row of the ledger each element counts in, and which rows are judged together."""

import functools
from collections.abc import Sequence
from itertools import chain, count
from typing import Any

import numpy as np

from circuits.devices.sources import VoltageSource
from circuits.model.element import values_of
from circuits.model.groups import groups_of_pairs
from circuits.model.layout import Layout
from components.component import Component, with_inner_elements


class Roster:
    """Each array has an item for each of the layout's elements."""

    is_unchanging = True

    def __init__(self, layout: Layout, parts: Sequence[Component]) -> None:
        self._layout, numbers = layout, layout.numbers
        names = [element.name.lower() for element in layout.elements]
        for top in parts[::-1]:  # an inner element counts in the outermost part that it is in
            for element in filter(numbers.__contains__, with_inner_elements(top)):
                names[numbers[element]] = top.name.lower()
        self.names, self.row = _numbered(names)
        kinds, self.kind = _numbered([*map(type, layout.elements)])
        balances = [getattr(kind, "energy_balance", None) for kind in kinds]
        self.heats = np.array([each == "heat" for each in balances], bool)[self.kind]
        self.supplies = np.array([each == "supplied" for each in balances], bool)[self.kind]
        self.supplies[layout.numbers_of(source[-1] for source in layout.sources)] = True
        self.supplies &= ~self.heats
        self.is_part = np.array([issubclass(kind, Component) for kind in kinds], bool)[self.kind]

    @functools.cached_property
    def group(self) -> Any:
        """A number for each row, the same for any two that a node joins.

        Groups are judged apart, so that no lamp hides a crystal. Ground joins nothing, and nor
        does a node that an ideal source holds against it.
        """
        layout = self._layout
        sources = (each[-1] for each in layout.sources if isinstance(each[-1], VoltageSource))
        ideal = (each.nodes for each in sources if not values_of(each)["series_resistance"])
        rails = {"0"}.union(*(nodes for nodes in ideal if "0" in nodes))
        pins = [element.nodes for element in layout.elements]
        nodes = [*chain.from_iterable(pins)]
        nets = {*nodes} - layout.nodes.keys()
        places = dict(zip(nets, count(len(layout.labels)))) | layout.nodes
        joints = np.fromiter(map((places | dict.fromkeys(rails, 0)).__getitem__, nodes), int)
        rows, first = np.repeat(self.row, [*map(len, pins)])[joints > 0], len(self.names)
        size = first + len(layout.labels) + len(nets)
        return groups_of_pairs(size, rows, first + joints[joints > 0])[:first]


def _numbered(items: list[Any]) -> tuple[list[Any], Any]:
    """Return the different items in the order that they come, and each item's place among them."""
    places = {item: k for k, item in enumerate(dict.fromkeys(items))}
    return [*places], np.fromiter(map(places.__getitem__, items), int)
