"""`Board`: all the logic of one layout, and the bridges between its nets and the circuit's nodes.

A name is a net, with a level and no equation, while only logic of one family touches it. If
anything else does, it is a node: outputs drive it as sources, and inputs sense it by their
thresholds.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from _cosim.errors import warn
from circuits.devices.logic.clocks import clock_at, delayed_sequence, is_only_a_clock, sequence_of
from circuits.devices.switch import add_switch
from circuits.events.cells import AND, LOOKUP, SEQUENCE
from circuits.events.hook import EventHook, NetSignal
from circuits.events.network import LOW, NONE
from circuits.events.plan import EventPlan, NetWire
from circuits.expressions.graph import Expression, between
from circuits.model.element import GROUND, Element, origin_of
from circuits.model.layout import CONDUCTS, SOURCE, Device, Layout, Pair
from circuits.model.waveforms import CONSTANT

OPEN = 1e12  # ohm
_BRIDGE = 20.0  # ohm, as in ngspice
_MARGIN = 1e-9  # V; a level that is exactly on a threshold counts as past it


class Swing(NamedTuple):
    """What an output gives."""

    low: float = 0.0  # V
    high: float = 1.0
    rise: float = 0.0  # s, for the whole swing
    fall: float = 0.0
    unknown: float | None = None  # V; else half way


class Family(NamedTuple):
    """How a device's pins meet a node."""

    swing: Swing
    threshold: float  # V
    resistance: float  # ohm, of an output
    has_volts: bool  # else its nets are levels with no voltage, as XSPICE's are


class _Bridges(Device):
    """The owner of the logic's hook."""

    def _place(self, layout: Layout) -> None:
        """The board does all."""


def source_rows(layout: Layout, a: int, b: int, resistance: float = 0.0) -> Pair:
    """Add a branch from a to b, and return the rows to which its voltage is to be added."""
    branch = layout.helper("an output's current")
    layout.stamp((a, b), (branch, 0), 1.0)
    layout.stamp((branch, 0), (a, b), 1.0)
    if resistance:
        layout.stamp((0, branch), (branch, 0), resistance)
    layout.link(a, b, CONDUCTS if resistance else SOURCE)
    layout.currents.setdefault(layout.owner.name.lower(), [(1.0, "x", branch)])
    return 0, branch


def free_value(layout: Layout, name: str) -> int:
    """Return an unknown that equals whatever is added to the rows (0, it)."""
    unknown = layout.helper(name)
    layout.stamp((unknown, 0), (unknown, 0), 1.0)
    return unknown


class Board:
    def __init__(self, layout: Layout) -> None:
        self.layout, self.plan = layout, EventPlan()
        self._signals: dict[str, NetSignal] = {}
        self._work: list[tuple[Element, Callable[[], object]]] = []
        self._families: dict[str, set[Family]] = {}
        self._nets: dict[str, NetWire] = {}
        self.writers: Counter[str] = Counter()  # of XSPICE's nets
        self._bridged: list[tuple[str, Family, Element]] = []
        self._levels: dict[int, int] = {}  # the unknown that follows a net
        self._readers: dict[str, Element] = {}
        self._sequences: dict[NetWire, list[float]] = {}  # the numbers of each clock's cell
        self._senses: dict[object, NetWire] = {}
        owner, bridges = layout.owner, _Bridges("the.logic")
        layout.place(bridges)
        layout.hooks.append((EventHook(self.plan, self._signals), [], bridges))
        self.plan.sources = layout.sources
        layout.later(lambda: layout.later(self._finish))  # expressions may make nodes of nets
        layout.owner = owner

    def enlist(
        self, work: Callable[[], object], names: Iterable[str] = (), family: Family | None = None
    ) -> None:
        """Have a device wired once all are placed. `names` are its pins that may be nets."""
        layout = self.layout
        self._work.append((layout.owner, work))
        layout.drivers.add(layout.owner)
        for name in names if family else ():
            layout.nets.add(name)
            self._families.setdefault(name, set()).add(family)  # type: ignore[arg-type]

    def _finish(self) -> None:
        layout = self.layout
        for name, families in self._families.items():
            if len(families) > 1 and any(family.has_volts for family in families):
                layout.node(name)
        for owner, work in self._work:
            layout.run(owner, work)
        for name, family, owner in self._bridged:
            layout.run(owner, self._bridge, name, family)
        sensed = {*self.plan.columns["plus"], *self.plan.columns["minus"]}
        for clock in (k for k in self.plan.clocks if is_only_a_clock(layout, k, sensed)):
            source = layout.sources[clock][-1]
            self.plan.parked[clock] = {source.name.lower(), *source.nodes} - {GROUND}
        drives_nodes = bool(self.plan.columns["source"])
        for name, wire in self._nets.items():
            family = min(self._families[name])
            is_usual = "." not in name and (family.has_volts or not drives_nodes)
            self._signals[f"d({name})"] = NetSignal(wire.net, 0.0, is_usual > family.has_volts)
            if name not in layout.nodes:
                volts = family.swing.high * family.has_volts
                self._signals[f"v({name})"] = NetSignal(wire.net, volts, is_usual and bool(volts))
            if not self.plan.is_driven(wire) and (reader := self._readers.get(name)):
                self.plan.idle[wire.net] = LOW
                warn(f"{origin_of(reader)}Nothing drives '{name}', so {reader.name} reads it as 0.")

    def wire(self) -> NetWire:
        return self.plan.wire()

    def net(self, name: str) -> NetWire:
        if name not in self._nets:
            self._nets[name] = self.wire()
        return self._nets[name]

    def is_node(self, name: str) -> bool:
        return name in self.layout.nodes

    def input(self, name: str, family: Family) -> NetWire:
        if self.is_node(name) and (family.has_volts or not self.writers[name]):
            return self.sense((self.layout.node(name), 0), family.threshold)
        self._readers.setdefault(name, self.layout.owner)
        return self.net(name)

    def output(self, name: str, family: Family) -> NetWire:
        """On a node, outputs with no voltage of their own share a net, and one bridge from it."""
        if not (self.is_node(name) and family.has_volts):
            if self.is_node(name) and name not in [each[0] for each in self._bridged]:
                self._bridged.append((name, family, self.layout.owner))
            return self.net(name)
        self._drive_node(wire := self.wire(), self.layout.node(name), family)
        return wire

    def _drive_node(self, wire: NetWire, node: int, family: Family) -> None:
        if node:
            self.drive(wire, source_rows(self.layout, node, 0, family.resistance), family.swing)

    def _bridge(self, name: str, family: Family) -> None:
        """A net that can be let go is joined to its node only while its level is known."""
        wire, node = self.net(name), self.layout.node(name)
        if self.plan.may_let_go(wire):
            self.cell(LOOKUP, [wire], [is_known := self.wire()], [0.0, 0.0, 1.0, 1.0])
            inner = self.layout.inner_node("bridge")
            self.switch(is_known, (inner, node), _BRIDGE)
            node = inner
        self._drive_node(wire, node, family)

    def cell(
        self,
        kind: int,
        inputs: Sequence[NetWire],
        outputs: Sequence[NetWire],
        numbers: Iterable[float],
        inertial: bool = False,
    ) -> None:
        """Add a cell; `events/cells.py` says what each kind takes."""
        self.plan.cell(self.layout.owner, kind, inputs, outputs, numbers, inertial)

    def gate(self, kind: int, *inputs: NetWire, rise: float = 0.0, fall: float = 0.0) -> NetWire:
        """Return the output of a new gate, which swallows pulses shorter than its delay."""
        self.cell(kind, inputs, [output := self.wire()], [rise, fall], inertial=True)
        return output

    def buffer(
        self, wire: NetWire, output: NetWire, delays: tuple[float, float], inertial: bool
    ) -> None:
        """Pass a wire on after the delay of a rise or a fall. A clock is just made later."""
        is_clock = wire in self._sequences and not output.is_inverted
        if is_clock and (numbers := delayed_sequence(self._sequences[wire], *delays, inertial)):
            self.cell(SEQUENCE, [], [output], numbers)
        else:
            self.cell(AND, [wire], [output], delays, inertial)

    def _compare(self, control: Pair, *thresholds: tuple[float, float]) -> NetWire:
        """Return the mean of one or two comparators, each with its falling and its rising level."""
        key, layout = (self.layout.owner, control, thresholds), self.layout
        if key in self._senses:
            return self._senses[key]
        clock = clock_at(layout, control)
        if clock is not None and (numbers := sequence_of(layout.sources[clock][1], thresholds)):
            self.cell(SEQUENCE, [], [wire := self.wire()], numbers)
            self.plan.clocks[clock], self._sequences[wire] = layout.sources[clock][1], numbers
        else:
            switches = [
                add_switch(layout, (0, 0), control, each, (1.0, 1.0)) for each in thresholds
            ]
            wire = self._new_sense(control, switches[0], switches[-1])
        return self._senses.setdefault(key, wire)

    def _new_sense(self, control: Pair, lower: int, upper: int) -> NetWire:
        wire, (plus, minus) = self.wire(), control
        switches = {"lower_switch": lower, "upper_switch": upper}
        self.plan.add(sense_net=wire.net, plus=plus, minus=minus, **switches)
        return wire

    def sense(self, control: Pair, falling: float, rising: float | None = None) -> NetWire:
        """Return a wire that a voltage sets above `rising`, and clears below `falling`."""
        return self._compare(control, (falling, falling if rising is None else rising))

    def sense_band(self, control: Pair, low: float, high: float) -> NetWire:
        """Return a wire that is unknown while a voltage is between two levels."""
        if low >= high:
            return self.sense(control, high - _MARGIN, low - _MARGIN)
        return self._compare(control, (low + _MARGIN,) * 2, (high - _MARGIN,) * 2)

    def voltage(self, control: Pair) -> NetWire:
        """Return a wire that carries a voltage, as it was at the last time point."""
        return self._new_sense(control, NONE, NONE)

    def drive(self, wire: NetWire, rows: Pair, swing: Swing) -> None:
        """Add a wire's voltage to one row, and take it from the other."""
        low, high, rise, fall, unknown = swing
        if wire.is_inverted:
            low, high, rise, fall = high, low, fall, rise
        values: dict[str, Any] = {"low": low, "high": high, "rise": rise, "fall": fall}
        values["unknown"] = 0.5 * (low + high) if unknown is None else unknown
        self.plan.add(
            drive_net=wire.net, source=self.layout.source(CONSTANT, [0.0], rows), **values
        )

    def level(self, wire: NetWire) -> Expression:
        """Return what a wire carries, for an expression."""
        if wire.net not in self._levels:
            unknown = self._levels[wire.net] = free_value(self.layout, "a logic level")
            self.drive(NetWire(wire.net), (0, unknown), Swing())
        level = between(self._levels[wire.net])
        return 1.0 - level if wire.is_inverted else level

    def switch(self, wire: NetWire, ends: Pair, closed: float, opened: float = OPEN) -> int:
        """Add a switch of these resistances that is closed while a wire is high."""
        control = self.level(NetWire(wire.net)).data
        level, ohms = (0.25, (opened, closed)) if wire.is_inverted else (0.75, (closed, opened))
        return add_switch(self.layout, ends, control, (level, level), ohms)

    def show(self, name: str, wire: NetWire) -> None:
        """Make a wire a signal of the device."""
        self._signals[f"{self.layout.owner.name}.{name}".lower()] = NetSignal(wire.net, 0.0, True)


def board_of(layout: Layout) -> Board:
    if Board not in layout.shared:
        layout.shared[Board] = Board(layout)
    return layout.shared[Board]  # type: ignore[no-any-return]
