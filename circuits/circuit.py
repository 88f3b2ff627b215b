"""The description of a circuit: its elements, and how it is to be run."""

from collections.abc import Iterator
from typing import TypeVar

from _cosim.errors import ModelError, UnknownNameError, suggest
from circuits.element import Element

E = TypeVar("E", bound=Element)


class Circuit:
    """Elements by name. One built in Python starts from power-on; a netlist as SPICE does."""

    def __init__(self, *elements: Element, title: str = "") -> None:
        self.title = title
        self.from_operating_point = False
        self.initial_voltages: dict[str, float] = {}  # V by node, as `.ic` gives them
        self.temperature = 300.15  # K
        self.stop: float | None = None  # s; these three come from `.tran`
        self.max_step: float | None = None
        self.record_from = 0.0
        self.printed: list[str] = []  # the signals of `.print`
        self._elements: dict[str, Element] = {}
        for element in elements:
            self.add(element)

    def add(self, element: E, *more: Element) -> E:
        """Add elements, and return the first."""
        added: dict[str, Element] = {}
        for each in (element, *more):
            if not isinstance(each, Element):
                raise ModelError(f"{each!r} is not an element or a part. Pass an instance of one.")
            key = each.name.lower()
            if earlier := self._elements.get(key) or added.get(key):
                where = f" ({earlier.origin.rstrip(': ')})" if earlier.origin else ""
                raise ModelError(f"{each.origin}The name {each.name} is taken{where}. Rename one.")
            added[key] = each
        self._elements |= added
        return element

    def __iter__(self) -> Iterator[Element]:
        return iter(self._elements.values())

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._elements

    def __getitem__(self, name: str) -> Element:
        if name not in self:
            raise UnknownNameError(f"No element is named '{name}'. {suggest(name, self._elements)}")
        return self._elements[name.lower()]
