"""Runs compiled controllers.

One that touches the mechanism has both sides brought to each of its times, as a plain one has. One
that reads and sets only the circuit's side runs between the circuit's steps, inside a window. One
whose calls are final, as in C, is called only between windows, where nothing will be undone.
"""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from _cosim.declared import contract
from _cosim.declared.declarations import declarations_of
from _cosim.declared.hooks import HookLinker, blame, defines
from _cosim.declared.logic import fill
from _cosim.errors import CosimError, ModelError, UnknownNameError, suggest
from _cosim.jit.entry import entry_points
from _cosim.records.native import RAISED, bind, call, cell, inline_kernel, kernel, peek, poke
from _cosim.records.record import Flags, Floats, Indices, Ints, Record, address_of
from circuits.model.element import given_to, origin_of, values_of
from circuits.model.logic import CircuitLogic, Clock
from components.component import Component, halves_of, signals_of
from components.controller import CONTROL_HOOKS, PlacedController, is_final, wires_of
from cosim.coupling.exchange import DONE, Exchange
from cosim.results.columns import signal_name
from cosim.running.signals import Signals

_CONTROL_RAISED, _BAD_OUTPUT = 100, 101  # beside the statuses of `advance`
_SAME_TIME = 1e-7  # of a period


class ControlLoops(Record):
    logic: Ints  # (controllers,) addresses
    control: Ints
    calls: Ints  # the address of its count of calls
    writings: Ints  # and of its count of the times that its outputs were written
    period: Floats  # s
    delay: Floats
    offset: Floats
    meets: Flags  # it touches the mechanism
    is_final: Flags
    first_input: Indices  # (controllers + 1,)
    input: Ints  # (inputs,) addresses
    first_term: Indices  # (inputs + 1,) a signal is a sum of weight * (the double at an address)
    weight: Floats
    source: Ints
    first_output: Indices  # (controllers + 1,)
    output: Ints  # (outputs,) addresses
    target: Ints
    low: Floats
    high: Floats
    is_whole: Flags
    clock: Clock
    advance: int  # the address of the exchange's entry point
    until: float  # s
    failed: int  # the controller that raised, or the output that is out of range


@inline_kernel
def _call_time(loops: ControlLoops, k: int) -> float:
    return loops.offset[k] + peek(loops.calls[k]) * loops.period[k]


@inline_kernel
def _write_time(loops: ControlLoops, k: int) -> float:
    return loops.offset[k] + peek(loops.writings[k]) * loops.period[k] + loops.delay[k]


@kernel
def _write_if_due(loops: ControlLoops, e: Exchange, k: int) -> int:
    is_waiting = peek(loops.writings[k]) < peek(loops.calls[k])
    if is_waiting and _write_time(loops, k) <= e.solver.state.time + _SAME_TIME * loops.period[k]:
        for output in range(loops.first_output[k], loops.first_output[k + 1]):
            value = peek(loops.output[output])
            is_broken = loops.is_whole[output] and value != int(value)
            if is_broken or not loops.low[output] <= value <= loops.high[output]:
                loops.failed = output
                return _BAD_OUTPUT
            e.solver.state.commanded |= value != peek(loops.target[output])
            poke(loops.target[output], value)
        poke(loops.writings[k], peek(loops.calls[k]))
    return DONE


@kernel
def _call_if_due(loops: ControlLoops, e: Exchange, k: int) -> int:
    loops.clock.time = _call_time(loops, k)
    if loops.clock.time > e.solver.state.time + _SAME_TIME * loops.period[k]:
        return DONE
    if loops.is_final[k] and (e.is_open or e.is_pending):  # a step has ended a hair too early
        return DONE
    for each in range(loops.first_input[k], loops.first_input[k + 1]):
        value = 0.0
        for term in range(loops.first_term[each], loops.first_term[each + 1]):
            value += loops.weight[term] * peek(loops.source[term])
        poke(loops.input[each], value)
    e.solver.hooks.gate.phase = contract.PRE_STEP
    if call(loops.control[k], loops.logic[k], loops.clock) == RAISED:
        loops.failed = k
        return _CONTROL_RAISED
    poke(loops.calls[k], peek(loops.calls[k]) + 1.0)
    return _write_if_due(loops, e, k)


@inline_kernel
def _due(loops: ControlLoops, k: int) -> float:
    return min(_call_time(loops, k), _write_time(loops, k))


@kernel
def run_due(loops: ControlLoops, e: Exchange) -> int:
    """Run what is due at the circuit's present time, and tell the exchange when more will be."""
    status, due = DONE, math.inf
    for k in range(len(loops.logic)):
        status = status or _write_if_due(loops, e, k)
    for k in range(len(loops.logic)):
        status = status or _call_if_due(loops, e, k)
        if _due(loops, k) < due:
            due, e.control_slack = _due(loops, k), _SAME_TIME * loops.period[k]
    e.control_due = due
    return status


@kernel
def run_loops(loops: ControlLoops, e: Exchange) -> int:
    """Advance to `until`, stopping at the times of the controllers that touch the mechanism."""
    status = DONE
    while status == DONE and e.settled < loops.until:
        target = loops.until
        if not (e.is_open or e.is_pending):
            status = run_due(loops, e)
        for k in range(len(loops.logic)):
            before = min(target, loops.until - _SAME_TIME * loops.period[k])
            due = _due(loops, k) if loops.meets[k] else _call_time(loops, k)
            if (loops.meets[k] or loops.is_final[k]) and due < before:
                target = due
        if status == DONE:
            if target != e.target:
                e.target, e.span = target, target - e.settled
            status = call(loops.advance, e, 0)
    return status


class CompiledControllers:
    """Joins the controllers' inputs and outputs to the signals and commands that they name."""

    def __init__(
        self, parts: Sequence[Component], signals: Signals, linker: HookLinker, tick: float | None
    ) -> None:
        self._parts, self._signals = parts, signals
        self.controllers = [part for part in parts if isinstance(part, PlacedController)]
        self._inputs: list[Any] = []
        self._outputs: list[tuple[PlacedController, str, Component, str, Any]] = []
        input_ends, output_ends = [0], [0]
        for part in self.controllers:
            _check(part, tick)
            for name, wire in wires_of(part).items():
                try:
                    (self._join_output if wire.is_output else self._join_input)(part, name)
                except ModelError as problem:
                    where = f"{origin_of(part)}{part.label} has {name}={values_of(part)[name]}"
                    raise type(problem)(f"{where}. {problem}") from None
            input_ends.append(len(self._inputs))
            output_ends.append(len(self._outputs))
        clock, logics = Clock(), [part.logic for part in self.controllers]
        linker = HookLinker(linker.jit)  # a linker knows one set of hooks for each class
        self._linked = [linker.link(logic, CONTROL_HOOKS, clock) for logic in logics]
        commands = [signals_of(part)[command] for _, _, part, command, _ in self._outputs]
        self._loops = ControlLoops(
            logic=[address_of(logic) for logic in logics],
            control=[hooks.addresses["control"] for hooks in self._linked],
            calls=[address_of(logic, "_calls") for logic in logics],
            writings=[address_of(logic, "_writings") for logic in logics],
            first_input=input_ends,
            input=[address for address, _ in self._inputs],
            first_output=output_ends,
            output=[address_of(part.logic, name) for part, name, *_ in self._outputs],
            target=[address_of(half, command) for *_, command, half in self._outputs],
            low=[0 if d.kind is bool else max(d.limits[0], -1e300) for d in commands],
            high=[1 if d.kind is bool else min(d.limits[1], 1e300) for d in commands],
            is_whole=[d.kind is not float for d in commands],
            meets=[self._touches_mechanism(part) for part in self.controllers],
            is_final=[is_final(part) for part in self.controllers],
            clock=clock,
            **{
                n: [values_of(p)[n] for p in self.controllers]
                for n in ("period", "delay", "offset")
            },
        )
        self._targets = [
            (part, command, declaration.kind, cell(half, command))
            for (_, _, part, command, half), declaration in zip(
                self._outputs, commands, strict=True
            )
        ]
        requests = [(each, (ControlLoops, Exchange)) for each in (run_loops, run_due)]
        self._entry, self._run_due = entry_points(requests, "the control loop")
        self.aim()

    def _touches_mechanism(self, part: PlacedController) -> bool:
        halves = [half for owner, *_, half in self._outputs if owner is part]
        inputs = [
            values_of(part)[name] for name, wire in wires_of(part).items() if not wire.is_output
        ]
        return any(self._signals.find(name).on_physics_side for name in inputs) or not all(
            isinstance(half, CircuitLogic) for half in halves
        )

    def attach(self, e: Exchange, advance: int) -> None:
        """`advance` is the address of the exchange's entry point."""
        e.control, e.control_record, e.control_due = self._run_due, address_of(self._loops), 0.0
        self._loops.advance, self._run = advance, bind(self._entry, self._loops, e)

    def _join_input(self, part: PlacedController, name: str) -> None:
        signal = self._signals.find(values_of(part)[name])
        self._inputs.append((address_of(part.logic, name), signal))

    def _join_output(self, part: PlacedController, name: str) -> None:
        commands = {
            f"{other.name}.{command}".lower(): (other, command)
            for other in self._parts
            for command, declaration in signals_of(other).items()
            if declaration.role == "command"
        }
        wanted = signal_name(values_of(part)[name])
        if wanted not in commands:
            raise UnknownNameError(
                f"That is not a command of a part. {suggest(wanted, commands)} Parameters can be "
                "set only from plain Python, in sim.every."
            )
        other, command = commands[wanted]
        if any(output[2:4] == (other, command) for output in self._outputs):
            raise ModelError("Another output sets that command too. Remove one.")
        halves = [half for half in halves_of(other) if command in declarations_of(half)]
        self._outputs += [(part, name, other, command, half) for half in halves]
        if getattr(part.logic, name) == 0:
            fill(part.logic, name, values_of(other)[command])

    def aim(self) -> None:
        """Find the inputs' terms, which a changed parameter may have moved."""
        terms = [signal.terms() for _, signal in self._inputs]
        self._loops.first_term = list(accumulate(map(len, terms), initial=0))  # type: ignore
        self._loops.weight = [weight for each in terms for weight, _ in each]  # type: ignore
        self._loops.source = [address for each in terms for _, address in each]  # type: ignore

    def commands(self) -> list[tuple[Any, str]]:
        return [(part, command) for _, _, part, command, _ in self._outputs]

    def note_commands(self) -> None:
        """Let the parts show the commands as the controllers have left them."""
        for part, command, kind, target in self._targets:
            given_to(part)[command] = values_of(part)[command] = kind(target.value)

    def advance(self, e: Exchange, until: float) -> int:
        """Stand in for the exchange's entry point."""
        loops = self._loops
        loops.until = until
        status = self._run()
        self.note_commands()
        if status == _CONTROL_RAISED:
            raise self._linked[loops.failed].failure("control", loops.clock.time)
        if status == _BAD_OUTPUT:
            controller, name, part, command, _ = self._outputs[loops.failed]
            try:
                value = peek(loops.output[loops.failed])
                signals_of(part)[command].convert(value, f"{part.name} {command}")
            except CosimError as problem:
                raise blame(
                    problem, f"{controller.label}, setting {name}", e.solver.state.time
                ) from None
        return status


def _check(part: PlacedController, tick: float | None) -> None:
    if not defines(type(part.logic), "control"):
        raise ModelError(f"{part.label} does nothing. Define control(self, t) in its class.")
    for name in ("period", "delay", "offset") if tick else ():
        ticks = values_of(part)[name] / tick
        if abs(ticks - round(ticks)) > 1e-6:
            raise ModelError(
                f"{part.label}: {name} is {values_of(part)[name]:g} s; make it a multiple of "
                f"dt={tick:g}."
            )
