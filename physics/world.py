"""Runs a mechanism by itself. A Simulation owns a World too, and steps it from its own kernels."""

import copy
import time
from collections.abc import Iterator, Sequence

from _cosim import contract
from _cosim.contract import Gate
from _cosim.entry import entry_point
from _cosim.errors import ModelError, SimulationError
from _cosim.native import call
from _cosim.record import Record, address_of
from _cosim.units import format_quantity
from physics.joints import PRISMATIC, REVOLUTE, Prismatic, Revolute
from physics.model import Model
from physics.rigidbody import Rigidbody
from physics.state import NO_INERTIA, OK, Mechanism, make_mechanism
from physics.step import REFRESH, RUN, run_mechanism

_BATCH_SECONDS = 0.02  # of wall clock between looks at Ctrl-C
_BODY_SIGNALS = (
    ("position", "", "xyz", "m"),
    ("orientation", "q", "xyzw", ""),
    ("linear_velocity", "v", "xyz", "m/s"),
    ("angular_velocity", "w", "xyz", "rad/s"),
)


class World:
    """The state of a model. `options` is its own copy, and may change between steps."""

    def __init__(self, model: Model, _extra_handles: Sequence[int] = ()) -> None:
        if not isinstance(model, Model):
            raise ModelError(f"World needs a built model, not {model!r}. Call builder.build().")
        self.model = model
        self.options = copy.copy(model.options)
        self._gate = Gate(phase=contract.IDLE)
        self._mechanism = make_mechanism(model, [*range(len(model.body_names)), *_extra_handles])
        self._entry = entry_point(run_mechanism, Mechanism, label="the rigid-body engine")
        self._run(REFRESH)

    @property
    def time(self) -> float:
        """The simulated time, in s."""
        return self._mechanism.state.time

    def body(self, name: str) -> Rigidbody:
        return self._handle(self.model.find("body", name))

    def joint(self, name: str) -> Rigidbody:
        """Return the body that a joint carries."""
        return self._handle(self.model.find("joint", name))

    def step(self, count: int = 1) -> None:
        """Take `count` steps of `options.dt`."""
        if count != int(count) or count < 0:
            raise ModelError(f"step takes a whole number of steps, not {count!r}.")
        left, batch = int(count), 16
        while left:
            began, batch = time.perf_counter(), min(batch, left)
            self._mechanism.step, self._mechanism.steps_left = self.options.dt, batch
            self._run(RUN)
            left -= batch
            batch *= 2 if time.perf_counter() - began < _BATCH_SECONDS else 1

    def _handle(self, row: int) -> Rigidbody:
        body = self._mechanism.pushes.body[row]
        return Rigidbody(_mechanism=self._mechanism, _body=body, _row=row, _gate=self._gate)

    def _take_options(self) -> None:
        self._mechanism.gravity[:] = self.options.gravity

    def _run(self, task: int) -> None:
        self._take_options()
        self._mechanism.task = task
        status = call(self._entry, self._mechanism, 0)
        if status != OK:
            raise self._failure(status)

    def _failure(self, status: int, driven_by: str = "") -> Exception:
        label = self.model.label(self._mechanism.culprit) + driven_by
        if status == NO_INERTIA:
            return ModelError(f"The {label} moves nothing with mass or inertia. Give it some.")
        return SimulationError(
            f"At t = {format_quantity(self.time, 's')}, the {label} has diverged. Check the signs "
            "and sizes of what pushes it, or shorten options.dt."
        )

    def _evolving(self) -> list[Record]:
        """Return the records that a checkpoint must copy."""
        return [self._mechanism.state, self._mechanism.pushes]

    def _joint_signals(self) -> Iterator[tuple[str, int, str]]:
        """Yield the name, address and unit of each joint's position and velocity."""
        tree, state = self.model.tree, self._mechanism.state
        for name, body in self.model.joints.items():
            if tree.kind[body] in (REVOLUTE, PRISMATIC):
                units = (Revolute if tree.kind[body] == REVOLUTE else Prismatic).units
                yield f"{name}.position", address_of(state, "q", tree.first_q[body]), units[0]
                yield f"{name}.velocity", address_of(state, "v", tree.first_dof[body]), units[1]

    def _body_signals(self) -> Iterator[tuple[str, int, str]]:
        state = self._mechanism.state
        for name, body in self.model.bodies.items():
            for array, prefix, axes, unit in _BODY_SIGNALS:
                for k, axis in enumerate(axes):
                    yield f"{name}.{prefix}{axis}", address_of(state, array, body, k), unit
