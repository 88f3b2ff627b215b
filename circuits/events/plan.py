"""`EventPlan`: a logic network as plain lists, and its flattening into records."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from circuits.events.cells import D_FLIP_FLOP, D_LATCH, FIRST_DATA, OSCILLATOR, SEQUENCE, TRISTATE
from circuits.events.network import (
    CELL_WORDS,
    DRIVER_WORDS,
    EVENT_WORDS,
    FIRST_LEVEL,
    HIGH,
    LOW,
    NONE,
    UNKNOWN,
    EventMemory,
    Wires,
)
from circuits.model.element import Element

SPARE_EVENTS = 256  # beyond two for each driver


class NetWire(NamedTuple):
    """A net, as a cell reads or drives it. `~wire` is its complement."""

    net: int
    is_inverted: bool = False

    def __invert__(self) -> "NetWire":
        return NetWire(self.net, not self.is_inverted)


ALWAYS_LOW, ALWAYS_HIGH, NOWHERE = NetWire(0), NetWire(1), NetWire(NONE)


class EventPlan:
    def __init__(self) -> None:
        self.idle = [LOW, HIGH]  # of each net
        self.sums: set[int] = set()  # nets
        self.owners: list[Element] = []  # of each cell
        self.sources: list[Any] = []  # the layout's
        self.clocks: dict[int, list[float]] = {}  # the sources whose edges are events, as they were
        self.parked: dict[
            int, set[str]
        ] = {}  # those that need no steps, unless these names are read
        self.columns: dict[str, list[Any]] = defaultdict(list)  # of `Wires`
        self._ends: dict[str, list[int]] = {n: [0] for n in ("input", "output", "number")}
        self._readers: dict[int, list[int]] = defaultdict(list)
        self._writers: dict[int, list[int]] = defaultdict(list)

    def wire(self) -> NetWire:
        self.idle.append(UNKNOWN)
        return NetWire(len(self.idle) - 1)

    def add(self, **row: Any) -> None:
        for name, value in row.items():
            self.columns[name].append(value)

    def cell(
        self,
        owner: Element,
        kind: int,
        inputs: Sequence[NetWire],
        outputs: Sequence[NetWire],
        numbers: Iterable[float],
        inertial: bool,
    ) -> None:
        cell, columns = len(self.owners), self.columns
        self.owners.append(owner)
        self.add(kind=kind)
        columns["numbers"] += numbers
        is_clocked = D_FLIP_FLOP <= kind < D_LATCH
        for k, (net, is_inverted) in enumerate(inputs):
            is_clock = is_clocked and k == 0 and not is_inverted
            self.add(input=net, is_inverted=is_inverted, is_clock=is_clock)
            if k < FIRST_DATA or not is_clocked:  # else it waits for its clock
                self._readers[net].append(cell)
        for k, (net, inverts) in enumerate(outputs):
            self._writers[net].append(len(columns["net"]))
            wakes = kind in (OSCILLATOR, SEQUENCE) and k == 0
            self.add(net=net, cell=cell, inverts=inverts, is_inertial=inertial, wakes=wakes)
        for name, column in (("input", "input"), ("output", "net"), ("number", "numbers")):
            self._ends[name].append(len(columns[column]))

    def may_let_go(self, wire: NetWire) -> bool:
        cells = (self.columns["cell"][driver] for driver in self._writers[wire.net])
        return any(self.columns["kind"][cell] == TRISTATE for cell in cells)

    def is_driven(self, wire: NetWire) -> bool:
        return bool(self._writers[wire.net]) or self.idle[wire.net] != UNKNOWN

    def wires(self) -> Wires:
        wires = Wires(
            idle=self.idle,
            is_sum=[net in self.sums for net in range(len(self.idle))],
            **self.columns,
            **{f"first_{name}": ends for name, ends in self._ends.items()},
        )
        for name, by_net in (("reader", self._readers), ("writer", self._writers)):
            lists = [by_net[net] for net in range(len(self.idle))]
            setattr(wires, name, [number for each in lists for number in each])
            setattr(wires, f"first_{name}", list(accumulate(map(len, lists), initial=0)))
        wires.first_driver_word = FIRST_LEVEL + len(self.idle)
        wires.first_heap_word = wires.first_driver_word + DRIVER_WORDS * len(wires.net)
        wires.first_cell_word = wires.first_heap_word + len(wires.net) + 2
        wires.first_event_word = wires.first_cell_word + CELL_WORDS * len(self.owners)
        return wires


def memory_for(wires: Wires) -> EventMemory:
    words = wires.first_event_word + EVENT_WORDS * (len(wires.net) + SPARE_EVENTS)
    lengths = {
        **dict.fromkeys(("words", "links", "is_logged", "logged", "before", "link_before"), words),
        **dict.fromkeys(("target", "arrival"), len(wires.source)),
        **dict.fromkeys(("staged", "shown"), len(wires.idle)),
        "sensed": len(wires.sense_net),
    }
    return EventMemory(**{name: np.zeros(length) for name, length in lengths.items()})
