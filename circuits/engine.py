"""A built circuit: owns the solver's records, and is Python's way to them."""

import functools
import math
import re
from collections.abc import Callable, Iterable

import numpy as np

from _cosim.declared import contract
from _cosim.declared.contract import Gate
from _cosim.declared.hooks import HookLinker
from _cosim.errors import ModelError, SimulationError, UnknownNameError, suggest
from _cosim.jit.entry import entry_point
from _cosim.records.native import call
from _cosim.records.record import address_of
from _cosim.units.quantities import format_quantity
from circuits.devices.sources import Source, encode_source
from circuits.exact.build import build_exact, forget_topologies, link_exact
from circuits.lu.ordering import reserve
from circuits.model.circuit import Circuit, directives_of, excerpt
from circuits.model.element import Element, given_to, node_name
from circuits.model.layout import Layout, Probe
from circuits.model.logic import CIRCUIT_HOOKS, WATCHED_FLOOR
from circuits.model.pattern import Pattern
from circuits.model.resident import Resident, keep_residents, residents_of
from circuits.model.topology import check_wiring
from circuits.model.waveforms import CONSTANT
from circuits.stamps.observed import branch_current
from circuits.stamps.terms import evaluate_devices
from circuits.stepping import failures
from circuits.stepping.build import (
    CURRENT_FLOOR,
    build_solver,
    check_same_shape,
    load_sources,
    load_values,
)
from circuits.stepping.modes import ModeWatch
from circuits.stepping.newton import newton
from circuits.stepping.scales import foresee
from circuits.stepping.solver import (
    HOOK_RAISED,
    NEEDS_CODE,
    NEEDS_MEMORY,
    OK,
    REVIEW,
    CircuitSolver,
)
from circuits.stepping.transient import PUBLISH, SETTLE, TAKE_STEP, run_solver

_MOST_POINTS = 8  # of the step of `.tran`, in one step of the solver
_SIGNAL = re.compile(r"(v|i[a-z]?)\((.+?)(?:,(.+))?\)")
_MOST_STARTS = 101  # solves for logic and circuit to agree at time 0; an oscillator never does


class CircuitEngine:
    def __init__(
        self,
        circuit: Circuit,
        linker: HookLinker,
        gate: Gate,
        tolerance: float,
        dt: float | None,
        is_whole: bool = True,
    ) -> None:
        self.circuit = circuit
        self.layout = Layout(circuit, circuit.temperature, directives_of(circuit).startup)
        if is_whole and not self.layout.hooks:  # else it waits for the parts' first stamps
            check_wiring(self.layout)
        self.pattern = Pattern(self.layout)
        self.solver, self.views = build_solver(self.layout, self.pattern, gate)
        self.solver.tolerance = min(tolerance, directives_of(circuit).tolerance)
        self.solver.fixed_step = dt or 0.0
        self.exact = build_exact(self.solver, self.layout)
        self.residents = residents_of(self.layout)
        is_steady = circuit.from_operating_point or directives_of(circuit).steady
        self.memories = [r.attach(self.solver.state, dt or 0.0, is_steady) for r in self.residents]
        self._linker = linker
        self._first_x = address_of(self.solver.state, "x", 0)
        self._terms_key: object = None
        self._known_terms: dict[str, list[tuple[float, int]]] = {}
        self._modes = ModeWatch(self.solver, self.layout.labels)
        owners = enumerate(owner for *_, owner in self.layout.sources)
        self._source_numbers = {e.name: k for k, e in owners if isinstance(e, Source)}
        self.holds: dict[int, tuple[float, float]] = {}  # what pins the operating point's rows
        self.first = self.solver.x.copy()  # the solution at the start

    def engine_for(self, elements: Iterable[Element]) -> "CircuitEngine":
        """Return a compiled engine for some of the elements, which shares the parts' halves."""
        circuit, solver = excerpt(self.circuit, elements), self.solver
        other = CircuitEngine(
            circuit, self._linker, solver.hooks.gate, solver.tolerance, None, is_whole=False
        )
        other.compile()
        return other

    def compile(self) -> None:
        solver = self.solver
        solver.newton = entry_point(newton, CircuitSolver, label="the circuit solver")
        self.entry = entry_point(run_solver, CircuitSolver, label="the time stepper")
        self.linked = [
            self._linker.link(logic, CIRCUIT_HOOKS, view)
            for (logic, _, _), view in zip(self.layout.hooks, self.views, strict=True)
        ]
        for name in CIRCUIT_HOOKS:
            setattr(solver.hooks, name, [hooks.addresses.get(name, 0) for hooks in self.linked])

    def limit_steps(self, given: float | None, end: float, refinement: int) -> None:
        """Set the longest step, and the widest spacing of time points, for a run to `end`."""
        directives, solver = directives_of(self.circuit), self.solver
        spacing = longest = given or directives.max_step or math.inf
        if directives.max_step_is_spacing and not (given or self.layout.hooks):
            longest *= _MOST_POINTS
        solver.max_step, solver.spacing = (
            min(s, end / 50) / refinement for s in (longest, spacing)
        )
        if not (solver.state.time or solver.fixed_step):
            first = min(solver.max_step, solver.sources.max_step, end)
            foresee(solver.scales, solver.sources, solver.state, first)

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
        status = self._run(SETTLE)
        for attempt in range(_MOST_STARTS if self.residents and not self.solver.state.time else 0):
            self.solver.state.x[:] = self.solver.x
            if status != OK or not any([each.start(attempt) for each in self.residents]):
                break
            status = self._run(SETTLE)
        return status

    def publish(self) -> None:
        """Make the solver's solution the present time point, and show it to the parts."""
        solver, state = self.solver, self.solver.state
        state.x[:], state.charge[:] = solver.x, solver.charge
        state.settled_value[:] = state.value
        state.flow[:] = np.where(solver.terms.is_charge, 0.0, state.value)
        self._check(self._run(PUBLISH))
        solver.hooks.gate.phase = contract.IDLE

    def stamp_only(self, *, limited: bool = False) -> None:
        """Evaluate every device and hook at `solver.x`, and find the charges there.

        If `limited`, a junction goes only one stride towards it, so no charge is absurd.
        """
        solver = self.solver
        iterations, solver.max_iterations = solver.max_iterations, 0
        solver.terms.restart, solver.stale = not limited, True
        if limited:
            evaluate_devices(solver.devices, solver.terms)
        status = call(solver.newton, solver, 0)
        solver.max_iterations = iterations
        self._check(status)

    def grow(self) -> None:
        reserve(self.solver.lu, 2 * len(self.solver.lu.upper_column))

    def recover(self, status: int) -> None:
        """Do what a step has asked for, so that it can be tried again; or raise its error."""
        if status == NEEDS_MEMORY:
            self.grow()
        elif status == NEEDS_CODE and self.exact:
            link_exact(self.exact, self.solver)
        elif status == REVIEW:
            self._modes.review(self.circuit.stop, self._linearise)
        else:
            raise self.failure(status)

    def _linearise(self) -> None:
        solver = self.solver
        solver.x[:], solver.trial_time = solver.state.x, solver.state.time
        self.stamp_only()
        solver.hooks.gate.phase = contract.IDLE

    def failure(self, status: int) -> BaseException:
        logic = self.layout.hooks[self.solver.hooks.failed][0] if status == HOOK_RAISED else None
        if isinstance(logic, Resident):
            when = format_quantity(self.solver.state.time, "s")
            return SimulationError(f"At t = {when}: {logic.complaint()}")
        return failures.explain(status, self.solver, self.layout, self.views, self.linked)

    def coarsening(self) -> str:
        return failures.coarsening(self.solver, self.layout) or self._modes.doubt

    def stillness(self) -> str:
        """Return a hint if a netlist's run began at its operating point and has never left it."""
        solver = self.solver
        is_quiet = (solver.sources.kind == CONSTANT).all() and not self.layout.hooks
        if not (is_quiet and self.circuit.from_operating_point and solver.state.charge.any()):
            return ""
        if not np.allclose(solver.state.x, self.first, rtol=1e-6, atol=1e-9):
            return ""
        return (
            "Nothing changes in this run: it starts at the operating point, with every coil and "
            "capacitor already charged. To start from rest, add uic to the .tran line."
        )

    def change_level(self, element: Element, name: str, level: object) -> bool:
        """Take up a change at once if it is only that of a source from one level to another."""
        k = self._source_numbers.get(element.name)
        if k is None or name != "value" or type(level) is not float:
            return False
        kind, numbers, *_ = self.layout.sources[k]
        if kind != CONSTANT:
            return False
        sources, state = self.solver.sources, self.solver.state
        sources.numbers[sources.first[k]] = numbers[0] = level
        state.piece_end[k], state.jump = -1.0, True
        return True

    def reload(self, element: Element | None) -> None:
        """Take up a changed parameter. Voltages and currents carry on from where they are."""
        if isinstance(element, Source) and "series_resistance" not in given_to(element):
            k = self._source_numbers[element.name]
            self.layout.sources[k] = (*encode_source(element), *self.layout.sources[k][2:])
            load_sources(self.solver, self.layout)
            keep_residents(self.layout, self.layout)
        else:
            layout = Layout(
                self.circuit, self.circuit.temperature, directives_of(self.circuit).startup
            )
            check_same_shape(self.layout, layout, len(self.solver.guards.level))
            load_values(self.solver, layout, self.pattern)
            if self.exact:
                forget_topologies(self.exact, layout)
            keep_residents(self.layout, layout)
            self.layout = layout
            self.solver.retake_charges = True
        self.solver.state.jump = True

    def probe(
        self, name: str, for_onlooker: bool = False
    ) -> tuple[Callable[[], list[tuple[float, int]]], str] | None:
        """For `v(...)` or `i(...)`, return what gives its (weight, address)s, and its unit."""
        for resident in self.residents:
            if found := resident.watch(name):
                return lambda: [(found[1], found[0])], found[2]
        if not (self._plain_node(name) or _SIGNAL.fullmatch(name)):
            return None
        solver, state = self.solver, self.solver.state
        for _, array, index in self.parts_of(name):
            if for_onlooker:
                solver.needs_flows |= array not in ("x", "source_value")
            elif array == "x":
                solver.hooks.floor_watched[index] = WATCHED_FLOOR
                if self.layout.is_branch[index]:
                    solver.scales.watches_currents = True
                    solver.scales.usual_x[index] = CURRENT_FLOOR
                    solver.scales.x[index] = (
                        CURRENT_FLOOR * solver.scales.share[solver.scales.group[index]]
                    )
            elif array != "source_value":
                if state.time and not solver.needs_flows:
                    raise ModelError(
                        f"{name} is only worked out if it is recorded. Add it to record=."
                    )
                is_charge = array == "flow" and self.layout.terms[index].is_charge
                solver.needs_flows = solver.records_flows = solver.scales.watches_currents = True
                solver.needs_rates |= array == "rate" or is_charge

        return functools.partial(self._terms, name), "V" if name[0] == "v" else "A"

    def _terms(self, name: str) -> list[tuple[float, int]]:
        """A change of parameters makes a new layout, and a part may come to stamp more."""
        hooks, state = self.solver.hooks, self.solver.state
        key = self.layout, hooks.slope_count + hooks.offset_count if self.layout.unmetered else 0
        if key != self._terms_key:
            self._terms_key, self._known_terms = key, {}
        if name not in self._known_terms:
            self._known_terms[name] = [
                (w, self._first_x + 8 * k if array == "x" else address_of(state, array, k))
                for w, array, k in self.parts_of(name)
            ]
        return self._known_terms[name]

    def parts_of(self, name: str) -> Probe:
        """Return the sum that a voltage or a current is."""
        if node := self._plain_node(name):
            return [(1.0, "x", node)]
        if any(name in resident.signals() for resident in self.residents):
            return [(0.0, "x", 0)]  # a net's level does not follow a small signal
        if not (match := _SIGNAL.fullmatch(name)):
            raise UnknownNameError(f"'{name}' is neither v(node) nor i(element).")
        kind, first, second = match.groups()
        if kind == "v":
            ends = [first, second] if second else [first]
            return [
                (sign, "x", self._node(end)) for sign, end in zip((1.0, -1.0), ends, strict=False)
            ]
        if first not in self.layout.currents or second:
            hint = suggest(first, self.layout.currents)
            raise UnknownNameError(f"{name}: no element of that name has a current. {hint}")
        if kind == "i" and first in self.layout.unmetered:
            return branch_current(self.layout, self.solver.hooks, first)
        if kind == "i":
            return self.layout.currents[first]
        pins = self.layout.named[first].pins
        for pin, probe in zip(pins, self.layout.pin_currents.get(first, ()), strict=False):
            if pin[0] == kind[1]:
                return probe
        raise UnknownNameError(f"{name}: {first} has no such pin. Use i({first}).")

    def _plain_node(self, name: str) -> int | None:
        """Return the unknown of `v(node)`, which nearly all of a large circuit's signals are."""
        return self.layout.nodes.get(name[2:-1]) if name[:2] == "v(" and name[-1] == ")" else None

    def _node(self, name: str) -> int:
        if node_name(name) not in self.layout.nodes:
            hint = suggest(name, self.layout.nodes)
            raise UnknownNameError(f"There is no node named '{name}'. {hint}")
        return self.layout.nodes[node_name(name)]
