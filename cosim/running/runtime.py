"""A simulation once it has begun: both engines, the exchange between them, and the recorder."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from _cosim.collector import collector_paused
from _cosim.declared import contract
from _cosim.declared.contract import Gate
from _cosim.declared.declarations import declarations_of
from _cosim.declared.hooks import HookLinker
from _cosim.declared.logic import fill
from _cosim.errors import ModelError, warn
from _cosim.records.native import cell
from _cosim.records.record import scalars_of, storage_of
from circuits.analysis.start import start_circuit
from circuits.engine import CircuitEngine
from circuits.model.circuit import Circuit, directives_of
from circuits.model.element import Element, given_to, update_parameters, values_of
from circuits.model.topology import check_wiring
from circuits.stamps.observed import meets_ground, sets_a_voltage
from components.component import (
    Component,
    family_of,
    halves_of,
    note_ground,
    note_metered,
    signals_of,
)
from components.controller import PlacedController, signals_wired_to
from components.halves import (
    check_constants,
    evolving_records,
    fill_parameters,
    initialize,
    is_random,
    make_halves,
    reseed,
)
from cosim.coupling.tape import write_first_row
from cosim.ledger.ledger import Ledger
from cosim.results.columns import signal_name
from cosim.results.energy import EnergyLedger
from cosim.results.measuring.statements import measures_for
from cosim.running.coupler import Coupler
from cosim.running.episodes.first_point import FirstPoint
from cosim.running.loops import CompiledControllers
from cosim.running.mounting import MountedParts
from cosim.running.recorder import Recorder
from cosim.running.signals import Signals
from cosim.running.warming import second_compiler
from cosim.settings import Settings
from physics.model.builder import Model, assembly_of
from physics.model.options import Options


class Runtime:
    def __init__(
        self, circuit: Circuit, model: Model | None, options: Options, settings: Settings
    ) -> None:
        self.parts = [p for e in circuit if isinstance(e, Component) for p in family_of(e)]
        self._warned: set[str] = set()
        self.changed: set[tuple[Element, str]] = set()  # what Python has set, for a watcher
        self._command_cells: dict[tuple[Element, str], list[Any]] = {}  # of those set before
        self.claimed: set[str] = set()  # the inputs that an FMU, or an FMU's host, sets
        # Parameters that were set between runs, by element, and masses and such by body's number.
        self.lasting: dict[Element | int, dict[str, Any]] = {}
        self.settings_last = True  # not while a run or an episode sets them
        self.options, self._seed = options, settings.seed
        self._is_restarting = self._is_unsettled = False
        linker = HookLinker(settings.jit)
        has_contact = bool(model and assembly_of(model).may_collide())
        with collector_paused(), second_compiler(bool(self.parts), has_contact):
            self._build_sides(circuit, model, options, settings, linker)
            self._join_sides(options, settings, linker)
            self._first_point = FirstPoint(self._memories())
            with self._first_point.finding():
                self._start_physics(is_again=False)
                self._check_parts()
                self._start_circuit()
        self._random_parts = [*filter(is_random, self.parts)]
        if self.mounted:
            self.mounted.engine.on_setting = self._note_setting

    def _build_sides(
        self,
        circuit: Circuit,
        model: Model | None,
        options: Options,
        settings: Settings,
        linker: HookLinker,
    ) -> None:
        circuit_gate, physics_gate = Gate(phase=contract.IDLE), Gate(phase=contract.IDLE)
        wanted = _wanted_signals(circuit, self.parts, settings)
        for part in self.parts:
            note_metered(part, directives_of(circuit).steady or f"i({part.name.lower()})" in wanted)
            check_constants(part)
            make_halves(part, circuit_gate, physics_gate, settings.seed)
        self.engine = CircuitEngine(circuit, linker, circuit_gate, settings.tolerance, settings.dt)
        self._commanded = cell(self.engine.solver.state, "commanded")
        self.mounted = None
        if model or any(part.component_logic for part in self.parts):
            self.mounted = MountedParts(model, self.parts, physics_gate, options)
        self.signals = Signals(self.engine, self.parts, self.mounted)
        usual = [*self.signals.usual, *directives_of(circuit).printed]
        asked = usual if settings.record is None else settings.record
        asked = [*asked, *filter(self.signals.has, _measured_names(circuit))]
        recorded = self.signals.find_all(asked)
        self.recorder = Recorder(recorded, settings.sample, directives_of(circuit).record_from)
        hooks = zip(self.engine.layout.hooks, self.engine.views, strict=True)
        self._views = {id(logic): view for (logic, _, _), view in hooks}
        for part in self.parts:
            self._initialize(part, 0.0)
        self.engine.compile()

    def _join_sides(self, options: Options, settings: Settings, linker: HookLinker) -> None:
        self.ledger = Ledger(self.engine, self.parts) if settings.energy else None
        self._loops = None
        if any(isinstance(part, PlacedController) for part in self.parts):
            self._loops = CompiledControllers(self.parts, self.signals, linker, settings.dt)
        self.coupler = Coupler(self.engine, self.mounted, self.recorder, settings, options)
        self.exchange = self.coupler.build(self.parts, linker, self._loops, self.ledger)
        if self.ledger and self.mounted:
            self.ledger.attach(self.exchange.job, self.mounted.engine.model)

    def _initialize(self, part: Component, time: float) -> None:
        for half in halves_of(part)[::-1]:
            initialize(half, time, *filter(None, [self._views.get(id(half))]))

    def _check_parts(self) -> None:
        """Check the wiring, now that the parts can show what they stamp."""
        engine, drivers = self.engine, []
        if not engine.layout.hooks:
            return
        engine.stamp_only()
        grounded: list[Any] = []
        for (_, unknowns, part), view in zip(engine.layout.hooks, engine.views, strict=True):
            is_branch = [engine.layout.is_branch[k] for k in unknowns]
            grounded += [part] * meets_ground(view, is_branch)
            drivers += [part] * sets_a_voltage(view, is_branch)
        for part in grounded:
            note_ground(part)
        if grounded:
            engine.reload(None)
        engine.layout.drivers.update(drivers)
        check_wiring(engine.layout)

    def _memories(self) -> Iterator[Any]:
        """Yield the arrays that finding the first time point changes, and reads again."""
        for half in (half for part in self.parts for half in halves_of(part)):
            yield from map(scalars_of, evolving_records(half))
        for record in (self.engine.solver.state, *self.engine.memories, self.exchange.predictor):
            yield from storage_of(record)
        yield from self.ledger.sums() if self.ledger else ()

    def _pose(self) -> bytes:
        state = self.mounted.engine.mechanism.state if self.mounted else None
        return state.q.tobytes() + state.v.tobytes() if state else b""

    def _start_physics(self, *, is_again: bool) -> None:
        self.recorder.physics_tape.count, self._first_pose = 0, self._pose()
        self.coupler.start_physics(is_again=is_again)

    def _unsettle(self) -> None:
        """Take back the first time point, for what is `restarting` is about to change it."""
        if self._is_restarting and not self._is_unsettled:
            self._first_point.undo()
            self._is_unsettled = True

    @contextmanager
    def restarting(self) -> Iterator[None]:
        """Before the first step, find time 0 again if a block, or a new pose, has changed it."""
        if self._is_restarting or self.coupler.has_run:
            yield
            return
        self._is_restarting = True
        try:
            yield
        finally:
            if self._pose() != self._first_pose:
                self._unsettle()
            is_needed, self._is_restarting, self._is_unsettled = self._is_unsettled, False, False
            if is_needed:
                self._restart()

    def _restart(self) -> None:
        try:
            with self._first_point.finding():
                self._start_physics(is_again=True)
                self._start_circuit()
        finally:
            self.coupler.go_idle()
        self.engine.solver.state.commanded = self.engine.solver.retake_charges = False
        self.exchange.lane.retakes_at = -1.0

    def reseed(self, seed: int) -> None:
        """Call this while restarting."""
        for part in self._random_parts if seed != self._seed else ():
            self._unsettle()
            reseed(part, seed)
            self._initialize(part, 0.0)
        self._seed = seed

    @contextmanager
    def for_this_episode(self) -> Iterator[None]:
        """What a block sets is undone by the next reset."""
        lasts, self.settings_last = self.settings_last, False
        try:
            yield
        finally:
            self.settings_last = lasts

    def _note_setting(self, owner: Element | int, name: str, value: Any) -> None:
        if self.settings_last:
            self.lasting.setdefault(owner, {})[name] = value

    def set_again(self, lasting: dict[Element | int, dict[str, Any]]) -> None:
        for owner, values in lasting.items():
            if isinstance(owner, Element):
                update_parameters(owner, values)
            for name, value in values.items():
                if isinstance(owner, Element):
                    self.on_change(owner, name)
                elif self.mounted:
                    setattr(self.mounted.engine.handle(owner, by_joint=True), name, value)

    def _start_circuit(self) -> None:
        self.engine.solver.x[:] = 0.0
        self.recorder.circuit_tape.count = 0
        start_circuit(self.engine)
        if self.ledger:
            self.ledger.circuit.start()
        write_first_row(self.recorder.circuit_tape)
        self.coupler.go_idle()

    def record_start_again(self) -> None:
        """Take the first row anew, unless it has been read."""
        if self.recorder.circuit_tape.count == 1:
            write_first_row(self.recorder.circuit_tape)

    @property
    def time(self) -> float:
        return self.coupler.time

    @property
    def wired(self) -> list[tuple[Element, str]]:
        """The commands that compiled controllers set."""
        return self._loops.commands() if self._loops else []

    def statistics(self) -> dict[str, float]:
        solver = self.engine.solver
        return {
            "steps": solver.steps,
            "rejected_steps": solver.rejections,
            "iterations": solver.iterations,
            "exchanges": self.exchange.windows,
            "repeated_exchanges": self.exchange.repeats,
        }

    def review(self) -> EnergyLedger | None:
        """Raise or warn of what only shows once a stretch has been run. Return the ledger."""
        self.recorder.drain(self.time)
        doubts = {
            "still": "" if self.mounted else self.engine.stillness(),
            "coarse": self.engine.coarsening(),
            "aliasing": self.recorder.aliasing(),
        }
        for key, message in (doubts | self.coupler.doubts()).items():
            if message and key not in self._warned:
                self._warned.add(key)
                warn(message)
        energy = self.energy()
        if self.ledger and energy:
            self.ledger.warn(energy)
        if self.mounted:
            self.mounted.engine.report()
        return energy

    def energy(self) -> EnergyLedger | None:
        return self.ledger.energy(self.time) if self.ledger else None

    def on_change(self, element: Element, name: str) -> None:
        """Take up a parameter or a command that Python has set."""
        if self.coupler.is_in_hook:
            raise ModelError(
                f"{element.name}.{name} cannot be set from inside a hook. Set it from a controller."
            )
        self._commanded.value = True
        self.changed.add(key := (element, name))
        if cells := self._command_cells.get(key):
            for each in cells:
                each.value = values_of(element)[name]
            return
        if isinstance(element, Component) and name in signals_of(element):  # a command
            halves = [half for half in halves_of(element) if name in declarations_of(half)]
            for half in halves:
                fill(half, name, values_of(element)[name])
            if signals_of(element)[name].kind is float and not signals_of(element)[name].optional:
                self._command_cells[key] = [cell(half, name) for half in halves]
            return
        if name in given_to(element):
            self._note_setting(element, name, given_to(element)[name])
        else:  # a value that was refused is being taken back
            self.lasting.get(element, {}).pop(name, None)
        with self.restarting():
            self._unsettle()
            if not self.engine.change_level(element, name, values_of(element)[name]):
                self._reload(element)

    def quick_setter(self, element: Element, name: str) -> Callable[[Any], bool]:
        """Return a short cut past `on_change`, for between the stops of a run that is under way.

        It takes a float for a command or a source's level, and says whether it has set it.
        The caller marks the circuit as commanded.
        """
        declaration, engine = declarations_of(element)[name], self.engine
        is_command = declaration.role == "command" and declaration.kind is float
        low, high = declaration.limits
        halves = halves_of(element) if is_command and isinstance(element, Component) else ()
        cells = [cell(half, name) for half in halves if name in declarations_of(half)]

        def set_quickly(value: Any) -> bool:
            if type(value) is not float or not low < value < high or not self.coupler.has_run:
                return False
            if not (is_command or engine.change_level(element, name, value)):
                return False
            if not is_command:
                self._note_setting(element, name, value)
            for each in cells:
                each.value = value
            given_to(element)[name] = values_of(element)[name] = value
            return True

        return set_quickly

    def _reload(self, element: Element) -> None:
        if isinstance(element, Component):
            check_constants(element)
            for part in family_of(element):
                fill_parameters(part)
                self._initialize(part, self.time)
        self.engine.reload(element)
        self.coupler.reload(element)
        if self.ledger:
            self.ledger.on_change(element, self.time)
        if self.engine.solver.retake_charges:
            self.exchange.lane.retakes_at = self.time
            self.recorder.aim()
            if self._loops:
                self._loops.aim()


def _measured_names(circuit: Circuit) -> list[str]:
    measures = measures_for("tran", directives_of(circuit).measures)
    return [name for measure in measures for name in measure.names()]


def _wanted_signals(circuit: Circuit, parts: list[Component], settings: Settings) -> set[str]:
    """Return the signals that are named before the run: to record, or for a controller."""
    wired = [name for part in parts for name in signals_wired_to(part)]
    named = [*directives_of(circuit).printed, *(settings.record or ()), *filter(None, wired)]
    named += _measured_names(circuit)
    return {signal_name(str(name)) for name in named}
