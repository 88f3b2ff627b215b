"""Collects the equations of all elements as plain lists, ready to be flattened into arrays."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from _cosim.errors import ModelError, suggest
from _cosim.records.record import Record
from circuits.model.element import GROUND, Element, origin_of
from circuits.model.logic import CircuitLogic
from circuits.model.stamp_table import StampTable

# How two nodes are joined, for the topology checks.
CONDUCTS, SOURCE, INDUCTOR, CAPACITOR, CURRENT = "conducts", "source", "inductor", "capacitor", "i"
STAMPED = "stamped"  # a part has been seen to conduct to ground

Pair = tuple[int, int]
# A signal is a sum of weight * state.ARRAY[index].
Probe = list[tuple[float, str, int]]


class Device(Element):
    """An element as a layout knows it: the base of the built-in devices and of parts."""

    def _place(self, layout: "Layout") -> None:
        """Add this element's equations to a layout."""
        raise NotImplementedError


class Term(NamedTuple):
    source: int
    sink: int
    controls: Sequence[Pair]
    is_charge: bool
    floor: float
    owner: Element


def _blamed(element: Element, problem: Exception) -> ModelError:
    if isinstance(problem, ModelError):
        return ModelError(f"{origin_of(element)}{problem}")
    return ModelError(
        f"{origin_of(element)}The parameters of {element.label} give a number that is out of "
        "range. Check their sizes, and the temperature."
    )


class Layout:
    """Unknowns are numbered as they are met; number 0 is ground."""

    def __init__(self, elements: Iterable[Element], temperature: float, startup: float = 0.0):
        self.temperature = temperature  # K
        self.startup = startup  # s, over which all sources come up from zero
        self._metered: set[str] = set()  # elements whose current is read but is no unknown
        self._lay_out(elements := list(elements))
        if self._metered - self._ammeters.keys():
            self._lay_out(elements)

    def _lay_out(self, elements: Sequence[Element]) -> None:
        self.owner: Element  # the one that is being placed
        self._ammeters: dict[str, Pair] = {}  # the branch of each, and the node behind it
        self.nodes = {GROUND: 0}
        self.labels = ["ground"]  # of each unknown, for messages
        self.is_branch = [False]
        self.branches: dict[str, int] = {}
        self.initial_charge: list[tuple[int, int, int, int, float, float]] = []
        self.stamps: list[tuple[Pair, Pair, float, bool, Element]] = []  # as given to `stamp`
        self.links: list[tuple[int, int, str, Element]] = []
        self.drivers: set[Element] = set()  # they set a voltage, so an open pin is no mistake
        self.soft: set[Element] = set()  # see `Sources.is_soft`
        self.full_charge: dict[int, float] = defaultdict(float)  # see `Scales`
        self.least_charge: dict[int, float] = {}  # likewise
        self.meshed: dict[int, float] = {}  # the unknowns inside numerical devices; see `Point`
        self.terms: list[Term] = []
        self.rows: dict[type[Record], list[dict[str, Any]]] = defaultdict(list)
        self.sources: list[tuple[int, list[float], int, int, Element]] = []
        self.switches: list[tuple[dict[str, Any], bool, Element]] = []
        self.hooks: list[tuple[CircuitLogic, list[int], Element]] = []
        self.currents: dict[str, Probe] = {}
        self.unmetered: dict[str, Pair] = {}  # of a part of one branch: its hook, its first pin
        self.pin_currents: dict[str, Sequence[Probe]] = {}  # of devices that have one for each pin
        self.integrals: dict[int, float] = {}  # the unknown of each idt, and its value at the start
        self.nearest: dict[int, int] = {}  # the pin of each inner node
        self.abrupt: set[int] = set()  # the terms that may jump
        self.branchings: list[Element] = []  # whose each guard of an expression is
        self.paces = 0
        self.couplings: list[tuple[str, str, float, Element]] = []
        self.nets: set[str] = set()  # the names on logic's pins, which need not be nodes
        self.shared: dict[type, Any] = {}  # what devices of one kind build together
        self.elements: list[Element] = []
        self.named: dict[str, Element] = {}
        self._waiting: dict[str, tuple[Element, Callable[[], object]]] = {}
        for element in elements:
            self.place(element)
        while self._waiting:  # what is put off again comes last
            for name in list(self._waiting):
                self._finish(name)

    @functools.cached_property
    def numbers(self) -> dict[Element, int]:
        """Each element's place among `elements`, once all are placed."""
        return dict(zip(self.elements, range(len(self.elements)), strict=True))

    def numbers_of(self, elements: Iterable[Element]) -> Any:
        return np.fromiter(map(self.numbers.__getitem__, elements), np.int64)

    @functools.cached_property
    def table(self) -> StampTable:
        """The `stamps`, once all are placed."""
        return StampTable.of(self.stamps, self.numbers)

    def place(self, element: Element) -> None:
        assert isinstance(element, Device)
        self.elements.append(element)
        self.named[element.name.lower()] = element
        self.owner = element
        try:
            element._place(self)
        except (ModelError, ArithmeticError) as problem:
            raise _blamed(element, problem) from None

    def run(self, element: Element, work: Callable[..., object], *arguments: object) -> None:
        """Do some of an element's placing, and blame it for any error."""
        self.owner = element
        try:
            work(*arguments)
        except (ModelError, ArithmeticError) as problem:
            raise _blamed(element, problem) from None

    def later(self, work: Callable[[], object]) -> None:
        """Put off the part of an element that refers to others until they have all been placed."""
        self._waiting[self.owner.name.lower()] = self.owner, work

    def _finish(self, name: str) -> None:
        if name in self._waiting:
            self.run(*self._waiting.pop(name))

    def sensed(self, name: str) -> Probe:
        """Return the current of the named element as a sum of unknowns, for use in an equation."""
        name, reader = name.lower(), self.owner
        if name not in self.named:
            hint = suggest(name, self.currents)
            raise ModelError(
                f"{reader.name} reads the current of '{name}', which is not there. {hint}"
            )
        if name in self._ammeters:
            return [(1.0, "x", self._ammeters[name][0])]
        probe = self.currents.get(name)
        if probe and all(array == "x" for _, array, _ in probe):
            return probe
        element = self.named[name]
        if not element.pins or vars(element).get("_children"):
            raise ModelError(
                f"{reader.name} cannot read the current of {element.label}. Put a source of 0 V "
                "in series with it, and read that."
            )
        self._metered.add(name)
        return []

    def _unknown(self, label: str, is_branch: bool) -> int:
        self.labels.append(label)
        self.is_branch.append(is_branch)
        return len(self.labels) - 1

    def node(self, name: str) -> int:
        if name not in self.nodes:
            self.nodes[name] = self._unknown(f"node '{name}'", False)
        return self.nodes[name]

    def pins(self) -> list[int]:
        """Return the unknown at each pin of the element being placed."""
        known, pins = self.nodes, []
        for name in self.owner.nodes:
            pins.append(known[name] if name in known else self.node(name))
        if not self._metered:
            return pins
        name = self.owner.name.lower()
        if name in self._metered and name not in self._ammeters:
            branch, inner = self.helper("the current"), self.inner_node("ammeter", pins[0])
            self.stamp((pins[0], inner), (branch, 0), 1.0)
            self.stamp((branch, 0), (pins[0], inner), 1.0)
            self.link(pins[0], inner)
            self._ammeters[name] = branch, inner
        return [self._ammeters[name][1], *pins[1:]] if name in self._ammeters else pins

    def meter(self) -> None:
        """Give the element being placed an ammeter at its first pin; call this before `pins`."""
        self._metered.add(self.owner.name.lower())

    def part_current(self, pin: int, is_one_branch: bool) -> None:
        """Give the part whose hook comes next a current: its ammeter's, or what its stamps show."""
        name = self.owner.name.lower()
        if name in self._ammeters:
            self.current([(1.0, "x", self._ammeters[name][0])])
        elif is_one_branch:
            self.current([])
            self.unmetered[name] = len(self.hooks), pin

    def inner_node(self, name: str, near: int = 0) -> int:
        """Return a new node, which takes its initial voltage from the one that it is `near`."""
        inner = self._unknown(f"the inner node '{name}' of {self.owner.name}", False)
        self.nearest[inner] = near
        return inner

    def helper(self, name: str) -> int:
        """Return a new unknown that is no voltage, with a row of its own."""
        return self._unknown(f"{name} of {self.owner.name}", True)

    def branch(self, name: str) -> int:
        """Return the unknown for the current of the named element, which may be placed later."""
        if name.lower() not in self.branches:
            self.branches[name.lower()] = self._unknown(f"the current of {name}", True)
        return self.branches[name.lower()]

    def stamp(self, rows: Pair, columns: Pair, slope: float, *, storing: bool = False) -> None:
        """Add slope (x[c] - x[d]) to row a and take it from row b; with `storing`, its rate."""
        self.stamps.append((rows, columns, slope, storing, self.owner))

    def link(self, a: int, b: int, kind: str = CONDUCTS) -> None:
        self.links.append((a, b, kind, self.owner))

    def resistor(self, a: int, b: int, resistance: float) -> None:
        ends = a, b
        self.stamp(ends, ends, 1.0 / resistance)
        self.link(a, b)

    def behind(self, node: int, resistance: float, name: str) -> int:
        """Return the node on the far side of a series resistance, which may be zero."""
        if resistance == 0:
            return node
        inner = self.inner_node(name, node)
        self.resistor(node, inner, resistance)
        return inner

    def voltage_branch(self, a: int, b: int, kind: str) -> int:
        """Give the element a current from a to b, whose row starts as v(a) - v(b)."""
        branch = self.branch(self.owner.name)
        self.stamp((a, b), (branch, 0), 1.0)
        self.stamp((branch, 0), (a, b), 1.0)
        self.link(a, b, kind)
        if kind != INDUCTOR:
            self.drivers.add(self.owner)
        self.current([(1.0, "x", branch)])
        return branch

    def store(self, rows: Pair, columns: Pair, slope: float, initial: float | None) -> None:
        """Stamp a charge or flux of slope (x[c] - x[d]), that difference starting at `initial`."""
        self.stamp(rows, columns, slope, storing=True)
        if initial is not None:
            self.initial_charge.append((*rows, *columns, slope, initial))

    def term(
        self, rows: Pair, controls: Sequence[Pair], *, charge: bool = False, floor: float = 0.0
    ) -> int:
        """Add a nonlinear current or charge (see `terms.py`), and return its number."""
        floor = floor or (1e-18 if charge else 1e-12)
        self.terms.append(Term(*rows, controls, charge, floor, self.owner))
        return len(self.terms) - 1

    def row(self, table: type[Record], **values: Any) -> None:
        """Add a device to its table."""
        self.rows[table].append(values)

    def source(self, kind: int, numbers: list[float], rows: Pair) -> int:
        self.sources.append((kind, numbers, *rows, self.owner))
        return len(self.sources) - 1

    def current(self, probe: Probe, *others: Probe) -> None:
        """Say how to read the current into the element's first pin, and into each other one."""
        if others:
            self.pin_currents[self.owner.name.lower()] = probe, *others
        self.currents[self.owner.name.lower()] = probe

    def unknowns_by_owner(self, controls: bool = True) -> Iterator[tuple[Element, Sequence[int]]]:
        """Yield the unknowns that each element touches; with `controls`, also by a switch's."""
        for rows, columns, _, _, owner in self.stamps:
            yield owner, (*rows, *columns)
        for term in self.terms:
            yield term.owner, (term.source, term.sink, *(k for pair in term.controls for k in pair))
        for row, _, owner in self.switches:
            yield owner, (row["a"], row["b"], row["plus"], row["minus"])[: 4 if controls else 2]
        for _, _, source, sink, owner in self.sources:
            yield owner, (source, sink)
        for _, unknowns, owner in self.hooks:
            yield owner, unknowns
        for a, b, _, owner in self.links:
            yield owner, (a, b)
