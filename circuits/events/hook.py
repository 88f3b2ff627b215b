"""`EventHook`: the one hook that runs all of a circuit's logic."""

import math
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from _cosim.declared.logic import fill
from _cosim.errors import ModelError, SimulationError
from _cosim.jit.entry import entry_point
from _cosim.records.native import call
from _cosim.records.record import Record, address_of
from circuits.events.network import FINE, NONE, QUEUE_FULL, EventNetwork, wind_back
from circuits.events.plan import SPARE_EVENTS, EventPlan, memory_for
from circuits.events.queue import busiest_cell
from circuits.events.timing import FOLLOW, START, START_SLOWLY, serve
from circuits.model.logic import CircuitView
from circuits.model.resident import Resident
from circuits.model.state import CircuitState

_HASTY_ATTEMPTS = 30  # at time 0, before outputs are changed one at a time


class NetSignal(NamedTuple):
    net: int
    volts: float  # when it is high; 0 if the signal is the level itself
    is_usual: bool


class EventHook(Resident):
    network: EventNetwork

    def __init__(self, plan: EventPlan, named: dict[str, NetSignal]) -> None:
        super().__init__("The logic")
        self.plan, self.named = plan, named

    def attach(self, state: CircuitState, tick: float, is_steady: bool) -> Record:
        wires = self.plan.wires()
        network = EventNetwork(
            wires=wires,
            memory=memory_for(wires),
            state=state,
            entry=entry_point(serve, EventNetwork, label="the logic"),
            tick=tick,
            is_visible=np.isin(np.arange(len(wires.idle)), wires.drive_net),
            waiting=np.zeros(len(wires.kind) + 1),
            is_waiting=np.zeros(len(wires.kind)),
        )
        fill(self, "network", network)
        self._listen()
        self.take_up(self)
        return network.memory

    def _listen(self) -> None:
        network, wires = self.network, self.network.wires
        is_read = network.is_visible.copy()
        is_read[wires.input[~wires.is_clock]] = True
        network.only_clocks = (~is_read & (np.diff(wires.first_writer) == 1))[wires.net]
        is_read[wires.input] = True
        network.is_heard = is_read[wires.net] & (wires.net != NONE)

    def take_up(self, newer: Any) -> None:
        network = self.network
        if newer is not self:
            old, new = network.wires, newer.plan.wires()
            if any(not np.array_equal(getattr(old, n), getattr(new, n)) for n in _SHAPE):
                raise ModelError("That changes how the logic is wired. Build a new simulation.")
            if network.memory.ahead > network.state.time:
                wind_back(network.memory)
            network.wires = new
            network.memory.ahead = network.memory.wake = 0.0
            network.memory.is_seen = True
        for k, numbers in self.plan.clocks.items():
            if (source := newer.plan.sources[k])[1] != numbers:
                raise ModelError(
                    f"{source[-1].name} is a clock, which cannot change. Set it first."
                )
        self.plan.sources = newer.plan.sources
        # The circuit is to find no corners in these.
        network.state.piece_end[[*network.wires.source, *self.plan.parked]] = math.inf
        for k in self.plan.parked:
            network.state.piece_value[k] = self.plan.clocks[k][0]

    def start(self, attempt: int) -> bool:
        network = self.network
        network.task = START if attempt < _HASTY_ATTEMPTS else START_SLOWLY
        changed = call(network.entry, network, 0)
        network.task = FOLLOW
        return bool(changed)

    def signals(self) -> Iterable[str]:
        return [name for name, signal in self.named.items() if signal.is_usual]

    def watch(self, name: str) -> tuple[int, float, str] | None:
        network, words = self.network, set(re.split(r"[(),]", name)[1:])
        for k in [k for k, names in self.plan.parked.items() if names & words]:
            self._check_unbegun(name)
            del self.plan.parked[k]
            network.state.piece_end[k] = -1.0
        if name not in self.named:
            return None
        net, volts, _ = self.named[name]
        if net not in network.watched:
            self._check_unbegun(name)
            network.watched, network.is_visible[net] = np.append(network.watched, net), True
            self._listen()
            if network.memory.has_begun:
                network.memory.wake, network.memory.has_begun = 0.0, False
                self.start(0)
                call(network.entry, network, 0)
        return address_of(network.memory, "shown", net), volts or 1.0, "V" if volts else ""

    def _check_unbegun(self, name: str) -> None:
        if self.network.state.time:
            raise ModelError(f"{name} is only worked out if it is recorded. Add it to record=.")

    def pre_step(self, circuit: CircuitView) -> None:
        memory = self.network.memory
        if call(self.network.entry, self.network, 0) != FINE:
            raise SimulationError("The logic cannot go on.")
        circuit.request_time(min(memory.wake, memory.first_arrival))

    def complaint(self) -> str:
        memory = self.network.memory
        is_full = memory.fault == QUEUE_FULL
        name = self.plan.owners[busiest_cell(self.network) if is_full else memory.culprit].name
        if is_full:
            return (
                f"More than {SPARE_EVENTS} edges are on their way through {name}, whose delay is "
                "far longer than its input's period. Shorten the delay, or make it inertial."
            )
        return f"{name} is in a loop of logic with no delay, which never settles. Give it a delay."


_SHAPE = ("kind", "input", "net", "source", "sense_net", "first_number")
