"""Finds signals by name."""

import ctypes
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from _cosim.declared.logic import gate_of
from _cosim.errors import UnknownNameError, suggest
from _cosim.records.native import peek
from _cosim.records.record import address_of
from circuits.engine import CircuitEngine
from circuits.model.logic import WATCHED_FLOOR
from components.component import Component, holder_of, signals_of
from cosim.results.columns import signal_name
from cosim.running.mounting import MountedParts


class Signal(NamedTuple):
    name: str
    unit: str
    terms: Callable[[], list[tuple[float, int]]]  # the sum of weight * (the double at an address)
    on_physics_side: bool
    is_discrete: bool = False  # held between samples, rather than interpolated
    wraps: bool = False  # an angle that leaps between -pi and pi

    def read(self) -> float:
        return sum([weight * peek(address) for weight, address in self.terms()])

    def reader(self) -> Callable[[], float]:
        """Return the quickest way to read it again and again."""
        if self.name.endswith(")"):  # a change of parameters may move its terms
            return self.read
        return functools.partial(getattr, ctypes.c_double.from_address(self.terms()[0][1]), "value")


class Signals:
    """Every signal of a running simulation. `usual` lists those that are recorded by default."""

    def __init__(
        self, engine: CircuitEngine, parts: Sequence[Component], mounted: MountedParts | None
    ) -> None:
        self._engine = engine
        self._fixed: dict[str, Signal] = {}
        self._probed: dict[str, Signal] = {}
        self._nodes = {f"v({node})": k for node, k in engine.layout.nodes.items() if k}
        self.usual = list(self._nodes)
        self.usual += [name for resident in engine.residents for name in resident.signals()]
        for part in parts:
            for name, declaration in signals_of(part).items():
                holder = holder_of(part, name)
                is_physics = gate_of(holder) is not engine.solver.hooks.gate
                address, unit = address_of(holder, name), declaration.unit or ""
                full_name = f"{part.name}.{name}".lower()
                is_discrete = declaration.kind is not float or declaration.held
                self._add(full_name, address, unit, is_physics, is_discrete)
                self.usual.append(full_name)
        if mounted:
            for name, address, unit in mounted.engine.joint_signals():
                if name.rpartition(".")[0] in mounted.named_joints:
                    self._add(name, address, unit, True, False)
                    self.usual.append(name)
            for name, address, unit in mounted.engine.body_signals():
                self._add(name, address, unit, True, False, name.endswith((".roll", ".yaw")))

    def _add(
        self,
        name: str,
        address: int,
        unit: str,
        is_physics: bool,
        is_discrete: bool,
        wraps: bool = False,
    ) -> None:
        self._fixed.setdefault(
            name, Signal(name, unit, lambda: [(1.0, address)], is_physics, is_discrete, wraps)
        )

    def names(self) -> list[str]:
        currents = [f"i({name})" for name in self._engine.layout.currents]
        return list(dict.fromkeys([*self.usual, *currents, *self._fixed]))

    def units(self) -> dict[str, str]:
        return {
            name: self._fixed[name].unit if name in self._fixed else "V" if name[0] == "v" else "A"
            for name in self.names()
        }

    def overlook(self, name: str) -> Signal:
        """Find a signal for an onlooker, whose reading puts it under no control of its error."""
        if name not in self._fixed and (probe := self._engine.probe(name, for_onlooker=True)):
            return Signal(name, probe[1], probe[0], False)
        return self.find(name)

    def has(self, name: str) -> bool:
        try:
            return bool(self.find(name))
        except UnknownNameError:
            return False

    def find_all(self, names: Iterable[str]) -> list[Signal]:
        """Find each signal once. A large circuit's are nearly all its nodes' voltages."""
        names, engine, found = list(names), self._engine, self._probed
        if not engine.residents:  # else they must be told of each name that is watched
            nodes = {n: self._nodes[n] for n in names if n in self._nodes and n not in found}
            engine.solver.hooks.floor_watched[[*nodes.values()]] = WATCHED_FLOOR
            first = address_of(engine.solver.state, "x", 0)
            for name, node in nodes.items():
                found[name] = Signal(name, "V", [(1.0, first + 8 * node)].copy, False)
        signals = [found.get(name) or self.find(name) for name in names]
        return [*{signal.name: signal for signal in signals}.values()]

    def find(self, name: str) -> Signal:
        name = signal_name(name)
        if found := self._fixed.get(name) or self._probed.get(name):
            return found
        if probe := self._engine.probe(name):
            return self._probed.setdefault(name, Signal(name, probe[1], probe[0], False))
        raise UnknownNameError(f"There is no signal '{name}'. {suggest(name, self.names())}")
