"""The start of a simulation's first run, which `reset` goes back to."""

from collections.abc import Sequence
from typing import Any

from _cosim.errors import ModelError
from circuits.model.circuit import Circuit
from circuits.model.element import SavedSettings
from cosim.running.inputs import LIVELY
from cosim.running.runtime import Runtime
from cosim.running.schedule import PeriodicCall
from cosim.running.snapshot import Outside, Snapshot, put_back


class Outset(Outside):
    """Every simulation takes one, so it passes over what is large and is only ever replaced."""

    def __init__(
        self, root: object, circuit: Circuit, runtime: Runtime, controllers: Sequence[PeriodicCall]
    ) -> None:
        lively = [each for each in circuit if isinstance(each, LIVELY)]
        plain = [each for each in circuit if not isinstance(each, LIVELY)]
        layout = runtime.engine.layout
        self._settings = SavedSettings(plain)
        passed: list[Any] = [circuit, layout, runtime.engine.pattern, runtime.options]
        tapes = runtime.recorder.circuit_tape, runtime.recorder.physics_tape
        passed += [tape.rows for tape in tapes]
        self._snapshot: Snapshot | None = None
        self.refusal = ""
        try:
            roots = root, lively, layout.sources, layout.hooks, [t.rows[: t.count] for t in tapes]
            self._snapshot = Snapshot(roots, 0.0, controllers, False, passed=passed)
        except ModelError as problem:
            self.refusal = str(problem)

    def put_back(self) -> None:
        if self.refusal or not self._snapshot:
            raise ModelError(f"This simulation cannot be reset. {self.refusal}")
        put_back(self._snapshot)
        self._settings.put_back()
