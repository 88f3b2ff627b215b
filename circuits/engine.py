"""A built circuit: owns the solver's records, and is Python's way to them."""

import re
from collections.abc import Callable

import numpy as np

from _cosim import contract
from _cosim.contract import Gate
from _cosim.entry import entry_point
from _cosim.errors import UnknownNameError, suggest
from _cosim.hooks import HookLinker
from _cosim.native import call
from _cosim.record import address_of
from circuits import failures, start
from circuits.build import (
    CURRENT_FLOOR,
    Pattern,
    build_solver,
    check_same_shape,
    load_sources,
    load_values,
)
from circuits.circuit import Circuit
from circuits.devices.sources import Source
from circuits.element import Element, node_name
from circuits.layout import Layout, Probe
from circuits.logic import CIRCUIT_HOOKS
from circuits.newton import newton
from circuits.ordering import reserve
from circuits.solver import NEEDS_MEMORY, OK, Solver
from circuits.terms import DeviceTables, Terms, evaluate_devices
from circuits.topology import check_wiring
from circuits.transient import PUBLISH, SETTLE, TAKE_STEP, run_solver

_SIGNAL = re.compile(r"(v|i[a-z]?)\((.+?)(?:,(.+))?\)")


class CircuitEngine:
    def __init__(
        self, circuit: Circuit, linker: HookLinker, gate: Gate, tolerance: float, dt: float | None
    ) -> None:
        self.circuit = circuit
        self.layout = Layout(circuit, circuit.temperature)
        check_wiring(self.layout)
        self.pattern = Pattern(self.layout)
        self.solver, self.views = build_solver(self.layout, self.pattern, gate)
        self.solver.tolerance = tolerance
        self.solver.fixed_step = dt or 0.0
        self._linker = linker

    def compile(self) -> None:
        solver = self.solver
        solver.newton = entry_point(newton, Solver, label="the circuit solver")
        self.entry = entry_point(run_solver, Solver, label="the time stepper")
        if self.layout.terms:
            solver.evaluate_devices = entry_point(
                evaluate_devices, DeviceTables, Terms, label="the device models"
            )
        self.linked = [
            self._linker.link(logic, CIRCUIT_HOOKS, view)
            for (logic, _, _), view in zip(self.layout.hooks, self.views, strict=True)
        ]
        for name in CIRCUIT_HOOKS:
            setattr(solver.hooks, name, [hooks.addresses.get(name, 0) for hooks in self.linked])

    def start(self) -> None:
        """Find the first time point, and show it to the parts."""
        solver, state = self.solver, self.solver.state
        solver.max_iterations, solver.terms.tolerance = 150, 1e-8
        (start.find_operating_point if self.circuit.from_operating_point else start.power_on)(self)
        state.x[:], state.charge[:] = solver.x, solver.charge
        state.peak_charge[:] = np.abs(state.charge)
        state.settled_value[:] = state.value
        state.flow[:] = np.where(solver.terms.is_charge, 0.0, state.value)
        if solver.alpha:
            self._find_first_rates()
        solver.max_iterations = 150 if solver.fixed_step else 30
        solver.terms.tolerance = 1e-8 if solver.fixed_step else 0.1 * solver.tolerance
        state.jump = False
        self._check(self._run(PUBLISH))
        solver.hooks.gate.phase = contract.IDLE

    def _find_first_rates(self) -> None:
        """Find dx/dt at power-on of each node with a capacitor to ground, from its currents."""
        solver = self.solver
        rows, columns = np.array(self.pattern.entries, int).reshape(-1, 2).T
        currents = solver.conductance[:-1] * solver.x[columns]
        leaving = np.bincount(rows, currents, len(solver.x)) + solver.current_offset
        diagonal = np.where(rows == columns, solver.capacitance[:-1], 0.0)
        farads = np.bincount(rows, diagonal, len(solver.x))
        np.divide(-leaving, farads, out=solver.state.rate, where=farads != 0)

    def _run(self, task: int) -> int:
        self.solver.task = task
        while (status := call(self.entry, self.solver, 0)) == NEEDS_MEMORY:
            self.grow()
        self.solver.task = TAKE_STEP
        return status

    def _check(self, status: int) -> None:
        if status != OK:
            raise self.failure(status)

    def settle(self) -> int:
        """Do one implicit solve as the solver's fields describe it, and return its status."""
        return self._run(SETTLE)

    def stamp_only(self) -> None:
        """Evaluate every device and hook at `solver.x`, and find the charges there."""
        solver = self.solver
        iterations, solver.max_iterations = solver.max_iterations, 0
        solver.terms.restart = True
        status = call(solver.newton, solver, 0)
        solver.max_iterations = iterations
        self._check(status)

    def grow(self) -> None:
        reserve(self.solver.lu, len(self.solver.lu.factors))

    def failure(self, status: int) -> BaseException:
        return failures.explain(self, status)

    def reload(self, element: Element) -> None:
        """Take up a changed parameter. Voltages and currents carry on from where they are."""
        if isinstance(element, Source):
            for k, (_, _, *rest) in enumerate(self.layout.sources):
                if rest[-1] is element:
                    self.layout.sources[k] = (*element.encoded(), *rest)  # type: ignore
            load_sources(self.solver, self.layout)
        else:
            layout = Layout(self.circuit, self.circuit.temperature)
            check_same_shape(self.layout, layout)
            self.layout = layout
            load_values(self.solver, layout, self.pattern)
            self.solver.retake_charges = True
        self.solver.state.jump = True

    def probe(self, name: str) -> tuple[Callable[[], list[tuple[float, int]]], str] | None:
        """For `v(...)` or `i(...)`, return a function that gives (weight, address)s, and the unit."""
        match = _SIGNAL.fullmatch(name)
        if not match:
            return None
        kind, first, second = match.groups()

        def parts() -> Probe:
            if kind == "v":
                return [(1.0, "x", self._node(first)), (-1.0, "x", self._node(second or "0"))]
            if first not in self.layout.currents or second:
                hint = suggest(first, self.layout.currents)
                raise UnknownNameError(f"{name}: no element of that name has a current. {hint}")
            if kind == "i":
                return self.layout.currents[first]
            pins = self.layout.named[first].pins
            for pin, probe in zip(pins, self.layout.pin_currents.get(first, ()), strict=False):
                if pin[0] == kind[1]:
                    return probe
            raise UnknownNameError(f"{name}: {first} has no such pin. Use i({first}).")

        for _, array, index in parts():
            self.solver.needs_flows |= array not in ("x", "source_value")
            if array == "x" and self.layout.is_branch[index]:
                self.solver.floor_x[index] = CURRENT_FLOOR
        state = self.solver.state
        return (
            lambda: [(weight, address_of(state, array, k)) for weight, array, k in parts()],
            "V" if kind == "v" else "A",
        )

    def _node(self, name: str) -> int:
        if node_name(name) not in self.layout.nodes:
            hint = suggest(name, self.layout.nodes)
            raise UnknownNameError(f"There is no node named '{name}'. {hint}")
        return self.layout.nodes[node_name(name)]
