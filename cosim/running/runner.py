"""What stands behind a `Simulation`. The viewer, the link and the tools work through this."""

import copy
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace

from _cosim.errors import CosimError, ModelError, noting_warnings, warn
from circuits.model.circuit import Circuit, directives_of, freeze
from circuits.model.element import report_changes
from components.controller import CalledPart, joined
from cosim.coupling.worker import Interrupts
from cosim.results.check import compare, warn_of_movement
from cosim.results.details import Deferred, Extras
from cosim.results.energy import EnergyLedger
from cosim.results.result import Result
from cosim.results.storage import FilePath
from cosim.running.episodes.outset import Outset
from cosim.running.inputs import Inputs, parameter_units, parameters_of
from cosim.running.mounting import FRAME
from cosim.running.runtime import Runtime
from cosim.running.schedule import PeriodicCall, Progress, Schedule
from cosim.running.snapshot import Snapshot, is_snapshot_of, put_back
from cosim.running.streaming import streaming
from cosim.settings import Settings
from physics.model.builder import Model, assembly_of
from physics.model.options import Options


class Runner:
    """A simulation's description, and its runtime from when something is first read or run."""

    def __init__(
        self, circuit: Circuit, model: Model | None, options: Options, settings: Settings
    ) -> None:
        self.circuit, self.model, self.options = circuit, model, options
        self.settings = settings  # they may be replaced until it has begun
        self.schedule = Schedule()
        self.runtime: Runtime | None = None
        self.warnings: list[str] = []
        self._parameter_units = Deferred(dict)
        self._moved: dict[str, float] = {}
        self._start: Outset | None = None
        self.schedule.before_first_run = self._note_start

    @property
    def time(self) -> float:
        return self.runtime.time if self.runtime else 0.0

    def begun(self) -> Runtime:
        if self.runtime is None:
            if not self.model and not any(True for _ in self.circuit):
                raise ModelError("There is nothing to simulate. Add elements, or give a model.")
            with self.hearing():
                runtime = Runtime(self.circuit, self.model, self.options, self.settings)
                self.schedule.controllers += self._calls_of_parts(runtime)
            self.runtime, self._parameter_units = runtime, Deferred(parameter_units(self.circuit))
            freeze(self.circuit)
            if self.model and self.model.bodies:
                runtime.recorder.follow_bodies(_unwelded(self.model), runtime.signals.find)
            for element in self.circuit:
                report_changes(element, runtime.on_change)
            if runtime.mounted and runtime.mounted.displayed:
                dt = self.settings.dt
                frame = max(1, round(FRAME / dt)) * dt if dt else FRAME
                self.schedule.controllers.append(PeriodicCall(runtime.mounted.display, frame, 0.0))
        return self.runtime

    def _calls_of_parts(self, runtime: Runtime) -> list[PeriodicCall]:
        called = [part for part in runtime.parts if isinstance(part, CalledPart)]
        for part in called:
            self.settings.check_on_ticks(part.period, f"The period of {part.name}")
        return [PeriodicCall(joined(p, runtime, self.inputs()), p.period, 0.0) for p in called]

    def inputs(self) -> Inputs:
        return Inputs(self.circuit, self.schedule.controllers)

    def check_idle(self, method: str) -> None:
        if self.schedule.is_running:
            raise ModelError(f"{method} cannot be called from a controller. Call it between runs.")

    def hearing(self) -> AbstractContextManager[None]:
        """Note the warnings of a block, for the result."""
        return noting_warnings(self.warnings)

    def writing(self, out: FilePath | None) -> AbstractContextManager[None]:
        """Keep the samples of a block on disk, and write them to `out` at its end."""
        return nullcontext() if out is None else streaming(out, self.begun, self.result)

    def run(
        self,
        seconds: float,
        progress: Progress | None = None,
        out: FilePath | None = None,
        check: bool = False,
    ) -> Result:
        self.settings.check_on_ticks(seconds, "The duration")
        self.check_idle("run")
        with self.writing(out), self.hearing():
            runtime = self.begun()
            runtime.recorder.check_room(self.time + seconds)
            start = self.snapshot(with_closures=True) if check else None
            self._moved = {}
            try:
                self._advance(seconds, progress)
            except Exception as problem:
                if isinstance(problem, CosimError):
                    problem.result = self.result()
                self.show_failure(problem)
                raise
            energy = runtime.review()
            if start:
                self._moved = self._repeat_tighter(start, seconds, progress)
                warn_of_movement(self._moved)
                if not runtime.recorder.signals:
                    warn("No signal is recorded, so nothing was checked. Name some with record=.")
        if self.schedule.watcher:
            self.schedule.watcher.show("Finished")
        return self._result(energy)

    def step(self, end: float, horizon: float) -> None:
        """Run to `end`, in the steps of a run to `horizon`, with none of a run's reports."""
        self.check_idle("step")
        with self.hearing(), Interrupts() as interrupts:
            self.schedule.advance(self.begun(), end, interrupts, None, horizon)

    def review(self) -> None:
        with self.hearing():
            self.begun().review()

    def show_failure(self, problem: Exception) -> None:
        if self.schedule.watcher:
            with suppress(CosimError):  # the first error is the one to tell
                self.begun().recorder.drain(self.time)
            self.schedule.watcher.show("Stopped", problem)

    def _advance(self, seconds: float, progress: Progress | None) -> None:
        with Interrupts() as interrupts:
            self.schedule.advance(self.begun(), self.time + seconds, interrupts, progress)
            interrupts.deferred = True
            self.begun().recorder.drain(self.time)

    def _repeat_tighter(
        self, start: Snapshot, seconds: float, progress: Progress | None
    ) -> dict[str, float]:
        usual, end = self.result(), self.snapshot(with_closures=True, is_set_aside=True)
        watcher = self.schedule.watcher
        try:
            put_back(start)
            self.schedule.watcher = self.begun().recorder.listener = None
            self.begun().coupler.tighten()
            self._advance(seconds, progress)
            mounted = self.begun().mounted
            has_contact = bool(mounted and mounted.engine.contact)
            return compare(usual, self.result(), start.time, has_contact)
        except CosimError as problem:
            problem.args = (
                f"The run finished, but its check with tighter steps failed. {problem}",
            )
            problem.result = usual
            raise
        finally:
            put_back(end)
            self.schedule.watcher = watcher

    def snapshot(self, with_closures: bool = False, is_set_aside: bool = False) -> Snapshot:
        self.check_idle("snapshot")
        self.begun()
        return Snapshot(self, self.time, self.schedule.controllers, with_closures, is_set_aside)

    def restore(self, snapshot: Snapshot) -> None:
        self.check_idle("restore")
        if not is_snapshot_of(snapshot, self):
            raise ModelError("restore takes what snapshot() of this same simulation returned.")
        with self._keeping_outlets():
            put_back(snapshot)

    @contextmanager
    def _keeping_outlets(self) -> Iterator[None]:
        recorder = self.begun().recorder
        outlets = self.schedule.watcher, recorder.listener, recorder.spool, recorder.forgets
        yield
        self.schedule.watcher, recorder.listener, recorder.spool, recorder.forgets = outlets

    def _note_start(self) -> None:
        runtime = self.begun()
        with runtime.restarting():  # the mechanism may have been moved
            pass
        if not self._start:
            runtime.lasting = {}
            self._start = Outset(self, self.circuit, runtime, self.schedule.controllers)

    @contextmanager
    def resetting(self, seed: int | None) -> Iterator[None]:
        """Go back to the start, and let a block set up this episode alone."""
        self.check_idle("reset")
        runtime, seed = self.begun(), self.settings.seed if seed is None else seed
        if not (self._start or runtime.coupler.has_run):
            self._note_start()
        if not (start := self._start):
            raise ModelError(
                "This is a copy of a simulation that had run, and has no start to go back to. "
                "Reset a simulation before you copy it."
            )
        lasting, controllers = runtime.lasting, [*self.schedule.controllers]
        lasting = {owner: dict(values) for owner, values in lasting.items()}
        with self._keeping_outlets():
            start.put_back()
        self._start, self.settings = start, replace(self.settings, seed=seed)
        for later in controllers[len(self.schedule.controllers) :]:
            later.calls, later.pending = 0, []
            self.schedule.controllers.append(later)
        with self.hearing(), runtime.restarting():
            runtime.set_again(lasting)
            runtime.reseed(seed)
            with runtime.for_this_episode():
                yield

    def reset(self, seed: int | None) -> None:
        if directives_of(self.circuit).has_drawn and seed not in (None, self.settings.seed):
            warn(
                "The netlist's random values and noise sources were drawn as it was read, and a "
                "reset keeps them. To draw them anew, load it again with seed=."
            )
        if self.runtime and (self._start or self.runtime.coupler.has_run):
            with self.resetting(seed):
                return
        if seed is not None:
            self.settings = replace(self.settings, seed=seed)
            if self.runtime:
                with self.runtime.restarting():
                    self.runtime.reseed(seed)

    def result(self) -> Result:
        runtime = self.begun()
        if not runtime.exchange.is_open and not runtime.recorder.is_stalled:
            runtime.recorder.drain(self.time)
        return self._result(runtime.energy())

    def _result(self, energy: EnergyLedger | None) -> Result:
        runtime = self.begun()
        recorder = runtime.recorder
        return Result(
            recorder.samples,
            {signal.name: signal.unit for signal in recorder.signals},
            Extras(self._parameter_units, self.model, copy.copy(recorder.poses)),
            complete=self.schedule.is_complete and not recorder.is_stalled,
            printed=directives_of(self.circuit).printed,
            title=self.circuit.title,
            statistics={"wall_seconds": self.schedule.wall_seconds, **runtime.statistics()},
            parameters=parameters_of(self.circuit),
            warnings=self.warnings,
            moved=self._moved,
            measures=directives_of(self.circuit).measures,
            energy=energy,
        )


def _unwelded(model: Model) -> list[str]:
    """Return the bodies whose poses tell all the others'."""
    assembly = assembly_of(model)
    riders = set(assembly.tree.riders.tolist())
    return [name for name in model.bodies if assembly.bodies[name] not in riders]
