"""Python's way to the exchange: builds it, calls it, and turns its statuses into errors."""

import functools
import math
import time as clock
from collections.abc import Callable, Sequence

import numpy as np

from _cosim.declared import contract
from _cosim.declared.hooks import HookLinker
from _cosim.jit.entry import entry_point
from _cosim.machine import usable_cores
from _cosim.records.native import bind, call, cell, kernel
from circuits.engine import CircuitEngine
from circuits.model.element import Element
from circuits.stamps.feeds import write_feeds
from circuits.stepping.scales import apply_floors
from components.component import Component
from components.component_logic import ComponentLogic
from cosim.coupling import exchange, messages
from cosim.coupling.build import build_breakaway, build_exchange, mailbox_slots, switching_period
from cosim.coupling.exchange import Exchange, advance
from cosim.coupling.pieces.building import Meters, Pieces, first_cut
from cosim.coupling.pieces.finding import find_cut
from cosim.coupling.prediction import predict, take_sample
from cosim.coupling.tape import write_row
from cosim.coupling.windows.crawl import CrawlWatch
from cosim.coupling.worker import PhysicsThread
from cosim.ledger.ledger import Ledger
from cosim.origins import is_own
from cosim.running.loops import CompiledControllers
from cosim.running.mounting import MountedParts
from cosim.running.recorder import Recorder
from cosim.settings import Settings
from physics.model.options import Options

_PAUSE_SECONDS = 0.02  # of wall clock, about, between looks at Ctrl-C
_WORKER_DELAY = 0.002  # a run shorter than this by the wall clock is not worth a thread
_LEAST_STEPS = 50  # and windows, up to the end of a run
_ALMOST = 1.0 - 1e-9


class Coupler:
    def __init__(
        self,
        engine: CircuitEngine,
        mounted: MountedParts | None,
        recorder: Recorder,
        settings: Settings,
        options: Options,
    ) -> None:
        self._engine, self._mounted, self._recorder = engine, mounted, recorder
        self._settings, self._options = settings, options
        self._phases = [cell(engine.solver.hooks.gate, "phase")]  # of the gates
        self._worker: PhysicsThread | None = None
        self.pieces: Pieces | None = None
        self._refinement = 1
        self._run_began = 0.0  # by the wall clock
        self._end = 0.0  # s, of the run
        self._pace = CrawlWatch(is_sampled=bool(settings.sample))
        self.time = 0.0  # s, up to which all is settled
        self.has_run = False
        self.budget = 16  # circuit steps between pauses

    def build(
        self,
        parts: Sequence[Component],
        linker: HookLinker,
        loops: CompiledControllers | None,
        ledger: Ledger | None,
    ) -> Exchange:
        mounted, self._ledger = self._mounted, ledger
        totals = [*([ledger.circuit.totals] if ledger else []), *self._engine.memories]
        self._to_physics = list(mailbox_slots(parts, "to_physics"))
        self._to_circuit = list(mailbox_slots(parts, "to_circuit"))
        self._to_circuit += mounted.watched_joints() if mounted else ()
        e = build_exchange(self._engine, self._to_physics, self._to_circuit, self._settings, totals)
        e.circuit_tape, e.physics_tape = self._recorder.circuit_tape, self._recorder.physics_tape
        self._exchange, self._loops = e, loops
        address = entry_point(advance, Exchange, label="the coupling")
        self._run = bind(address, e, 0)
        self._cells = [cell(e, name) for name in ("target", "span", "budget", "settled")]
        self._longest = cell(e.length, "longest")
        if loops:
            loops.attach(e, address)
        self._find_period()
        e.cut_due = first_cut(self._engine)
        if mounted:
            recorded = [signal.name for signal in self._recorder.signals]
            e.job, e.has_physics = mounted.link(linker, recorded), True
            mounted.note_drivers({slot.part for slot in self._to_physics})
            e.job.sent, e.job.may_halve = e.sent, e.length.is_free
            e.job.breakaway = build_breakaway(self._to_physics, e.job.mechanism.tree)
            e.job.peeks = e.length.is_free and any(map(_pushes_unseen, mounted.logics))
            e.job.mechanism.gauge.tolerance = self._settings.tolerance
            self._phases.append(cell(e.job.gate, "phase"))
            is_light = _is_light(mounted)
            is_interpreted = any(hooks.interpreted for hooks in mounted.linked)
            usual = 1 if is_light and not is_interpreted else usable_cores()
            if (self._settings.threads or usual) > 1:
                self._worker = PhysicsThread(e.job)
                e.job.is_light, e.job.worker_only = is_light, is_interpreted
        return e

    def reload(self, element: Element) -> None:
        """Take up a changed parameter, after the circuit has."""
        self._find_period()
        if self.pieces:
            self.pieces.reload(element)

    def cut(self) -> None:
        e, engine, ledger = self._exchange, self._engine, self._ledger
        e.cut_due = math.inf
        if shares := find_cut(engine.circuit, engine.layout):
            meters = Meters(ledger.circuit.sum_cells(), ledger.meter_piece) if ledger else None
            self.pieces = Pieces(engine, e, shares, self._to_physics, meters)
            self._recorder.pieces = self.pieces.tapes
            self._recorder.aim()

    def _find_period(self) -> None:
        length = self._exchange.length
        adapts = self._to_physics and self._to_circuit and not length.shortest
        period = switching_period(self._engine.layout) if adapts else 0.0
        period *= period < self._options.dt
        if period != length.period:
            length.period, length.aligned, self._exchange.ripple.samples = period, False, 0

    def start_physics(self, *, is_again: bool) -> None:
        """Let the parts publish their first readings, and pass them to the circuit."""
        e, predictor = self._exchange, self._exchange.predictor
        if self._mounted:
            if status := call(e.job.run_job, e.job, 0):
                raise self._mounted.failure(status)
            if is_again:  # as at each reset, so that it is worth compiling
                call(self._first_sample, e, 0)
            else:
                take_first_sample(e)
            for k in np.flatnonzero(~np.isfinite(predictor.differences[:, 0])):
                raise messages.bad_slot(self._to_circuit[k], 0.0)

    @functools.cached_property
    def _first_sample(self) -> int:
        return entry_point(take_first_sample, Exchange, label="the restart")

    def go_idle(self) -> None:
        for phase in self._phases:
            phase.value = contract.IDLE

    @property
    def is_in_hook(self) -> bool:
        return not self._phases[0].value == self._phases[-1].value == contract.IDLE

    def begin_run(self, end: float) -> None:
        """Take up the settings that depend on where a run ends."""
        if end != self._end:
            self._engine.limit_steps(self._settings.max_step, end, self._refinement)
        self._run_began, self._end, self.has_run = clock.perf_counter(), end, True
        if self._worker and self._exchange.job.worker_only:
            self._worker.start()

    def end_run(self) -> None:
        if self._worker:
            self._worker.stop()

    def tighten(self) -> None:
        """Carry on with a tenth of the tolerances and a quarter of each longest or fixed step."""
        solver, length = self._engine.solver, self._exchange.length
        for record in (solver, solver.terms, self._exchange.predictor):
            record.tolerance /= 10
        solver.scales.usual_x[:] /= 10
        solver.scales.usual_charge[:] /= 10
        apply_floors(solver.scales)
        if self._mounted:
            self._exchange.job.mechanism.gauge.tolerance /= 10
            self._options.tolerance /= 10
            self._options.iterations *= 4
        self._refinement, self._end = 4 * self._refinement, 0.0
        solver.fixed_step /= 4
        length.tick /= 4
        length.shortest /= 4

    def advance_to(self, target: float, on_pause: Callable[[], None]) -> None:
        """Run until both sides stand at `target`. After an exception they stand at `time`."""
        e = self._exchange
        goal, span, budget, settled = self._cells  # this is on the way of every controller's call
        goal.value, span.value = target, target - self.time
        if self._mounted:
            self._mounted.engine.take_options()
            dt = self._options.dt
            longest = self._settings.exchange or dt / (1 + _LEAST_STEPS * dt * _ALMOST // self._end)
            self._longest.value = longest / self._refinement
        try:
            while True:
                began, budget.value = clock.perf_counter(), self.budget
                if self._worker and began - self._run_began > _WORKER_DELAY:
                    self._worker.start_if_wanted()
                status = self._loops.advance(e, target) if self._loops else self._run()
                self.time = settled.value
                if status == exchange.DONE:
                    return
                self._recover(status, clock.perf_counter() - began)
                on_pause()
        except BaseException:
            self._rewind()
            raise
        finally:
            self.go_idle()

    def _rewind(self) -> None:
        self._exchange.rewind = True
        self._run()
        self._exchange.rewind, self.time = False, self._exchange.settled
        if self._loops:
            self._loops.note_commands()

    def _recover(self, status: int, seconds: float) -> None:
        """Make it possible to go on from a pause, or raise the error that a status stands for."""
        e = self._exchange
        if status == exchange.PAUSED:
            self._pace.judge(e, self._end, self._blame)
            if e.budget > 0:
                self._recorder.drain(e.settled)
            else:
                factor = min(4.0, _PAUSE_SECONDS / max(seconds, 1e-6))
                self.budget = max(1, round(self.budget * factor))
        elif status == exchange.WANTS_CUT:
            self.cut()
        elif status == exchange.CIRCUIT_FAILED:
            self._engine.recover(e.status)
        elif status == exchange.PHYSICS_FAILED:
            assert self._mounted
            if not self._mounted.recover(e.job.status):
                raise self._mounted.failure(e.job.status)
            self._rewind()
        elif status == exchange.UNSTABLE:
            raise messages.unstable(e, self._to_circuit, self._settings.forced_by)
        else:
            slots = self._to_physics if status == exchange.BAD_MEAN else self._to_circuit
            raise messages.bad_slot(slots[e.status], e.settled)

    def _blame(self, step: float, is_windows: bool) -> str:
        """Say what keeps the steps so short."""
        if is_windows and self._mounted:
            names = self._mounted.engine.model.body_names
            return messages.short_windows(self._exchange, self._to_physics, self._to_circuit, names)
        return messages.short_steps(self._engine, self._exchange, step)

    def doubts(self) -> dict[str, str]:
        """Return a warning, or nothing, for each way in which a fixed step can cost accuracy."""
        e, setting = self._exchange, self._settings.forced_by
        return {
            "edges": messages.missed_edges(e),
            "exchange": messages.straying(e, self._to_circuit, setting),
            "bends": messages.bending(e, self._mounted.engine.model.body_names, setting)
            if self._mounted
            else "",
        }


@kernel
def take_first_sample(e: Exchange) -> int:
    take_sample(e.predictor, 0.0, False)
    predict(e.predictor, 0.0)
    write_feeds(e.predictor.feeds, 0.0)
    write_row(e.physics_tape, 0.0)
    return 0


def _pushes_unseen(logic: ComponentLogic) -> bool:
    """The built-in parts' forces are smooth, or else they look ahead themselves."""
    return not is_own(type(logic).physics_update.__module__)


def _is_light(mounted: MountedParts) -> bool:
    """A joint or two, with a few parts and no contact, steps in under a microsecond."""
    model = mounted.engine.model
    return len(model.start_v) + len(mounted.parts) < 8 and not model.geoms
