"""Finds the poles of the linearised circuit, to tell the stepper of modes that grow or ring.

It looks at the start, from a tenth of the run on each time that the time has grown by a third, and
now and then while the steps seem to ring.

A circuit that rests on an unstable equilibrium shows no error, so its steps become long, and a long
implicit step damps even a growing mode. So a growing mode is given a push, as noise would give it,
and steps stay short enough for it until it has had time to show.

Some vendors' macromodels have a growing mode far above their band, which is no oscillation: it lies
in linear elements alone, such as a negative capacitor, so that no device could ever stop it. There
the steps are kept long enough to damp it.

With M = a (G + a C)^-1 C, each eigenvalue m of M stands for the pole s = a (1 - 1 / m). That is
accurate for poles of about the size a, so a few sizes are tried.
"""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from _cosim.units.quantities import format_quantity
from circuits.devices.base import GMIN
from circuits.model.groups import groups_of_pairs
from circuits.stepping.solver import CircuitSolver

_INTERVAL = 1.33
_PUSH = 1e-7  # of the largest voltage, or of 1 V
_SHOWS_AFTER = 25.0  # time constants
_STRIDE = 0.5  # rad
_BAND = 1e3  # a size finds the poles within this factor of it
_SIZES = np.array([10.0, 3e6, 1e12])[:, None, None]  # over the length of the run
_FASTEST = 1e10  # 1/s; some vendors' macromodels have a growing mode above this, which is not real
_DAMPING = 30.0  # time constants, in a step that leaves a fifth of a growing mode
_TIE = 1e6  # S, in place of a device that conducts all it can
_INFINITE = 1e16  # 1/s; a pole beyond this is rounding, as where coils in series pin a current
_MOST_RADIANS = 1e8  # of an oscillation in a run; more would take hours
_SMALL = 100  # unknowns; a larger group that is not examined is taken to ring
_LEAST_PATIENCE, _MOST_PATIENCE = 500, 8000  # steps
_SWING = 5.0  # amplitudes; that scale makes steps of 0.2 rad
_LEAST_TURN = 8.0  # rad in a time constant, of a pole that counts as a resonance
_MOST_UNKNOWNS = 1500  # in one group; the work goes as their cube
_MOST_REMEMBERED = 32  # of a group's matrices; a switched circuit comes back to the same few


def _one_thread(unknowns: int) -> Any:
    """On a busy machine, LAPACK's threads spin for far longer than they save."""
    return threadpool_limits(1) if unknowns > _SMALL else contextlib.nullcontext()


def _solve(matrices: Any, rights: Any) -> Any:
    """Solve several systems. Those of a large circuit are sparse."""
    if len(matrices[0]) <= _SMALL:
        return np.linalg.solve(matrices, rights)
    from scipy.sparse import csc_matrix
    from scipy.sparse.linalg import splu

    sizes = np.abs(matrices).max(axis=2, keepdims=True) + 1e-300  # the rows' units differ widely
    systems = zip(matrices / sizes, rights / sizes, strict=True)
    try:
        return np.array([splu(csc_matrix(a)).solve(b) for a, b in systems])
    except RuntimeError as problem:
        raise np.linalg.LinAlgError from problem


class _Group:
    """Unknowns that the matrix joins, of which some store a charge or a flux."""

    def __init__(self, solver: CircuitSolver, members: Any, entries: Any) -> None:
        self.members, self._solver, self._entries = members, solver, entries
        self.storing = np.unique(solver.lu.column[entries[solver.capacitance[entries] != 0.0]])
        is_flux = solver.is_branch[self.storing]
        self.stores_both = bool(is_flux.any() and not is_flux.all())  # else it rings only if active
        self.calm: set[tuple[bytes, float]] = set()  # slopes and spans with which it had no mode

    @functools.cached_property
    def states(self) -> Any:
        return self.members.searchsorted(self.storing)

    @functools.cached_property
    def _slots_and_places(self) -> tuple[Any, Any]:
        """Where its entries of G and then of C lie in the solver's `slopes`, and in `matrices`."""
        solver, entries, size = self._solver, self._entries, len(self.members)
        rows, columns = solver.entry_row[entries], solver.lu.column[entries]
        places = size * self.members.searchsorted(rows) + self.members.searchsorted(columns)
        slots = np.concatenate([entries, entries + len(solver.slopes) // 2])
        return slots, np.concatenate([places, places + size * size])

    def slopes(self) -> Any:
        return self._solver.slopes[self._slots_and_places[0]]

    def matrices(self, slopes: Any) -> Any:
        """Return G and C."""
        size = len(self.members)
        both = np.zeros(2 * size * size)
        both[self._slots_and_places[1]] = slopes
        return both.reshape(2, size, size)

    def tied_matrices(self) -> Any:
        """Return G and C of the linear elements, with a tie in place of each device and switch."""
        solver, members = self._solver, self.members
        conductance, capacitance = self.matrices(solver.fixed_slopes[self._slots_and_places[0]])
        pins = solver.hooks.unknown
        first = np.concatenate([solver.terms.source, solver.switches.a, pins])
        second = np.concatenate([solver.terms.sink, solver.switches.b, 0 * pins])
        ends = (first[:, None] == members) * 1.0 - (second[:, None] == members)
        return conductance + _TIE * ends.T @ ends + GMIN * np.eye(len(members)), capacitance


class _Structure:
    """What follows from the places of the matrix's entries."""

    is_unchanging = True  # no result depends on what it has kept

    def __init__(self, solver: CircuitSolver) -> None:
        self._solver, size = solver, len(solver.x)
        rows, columns = solver.entry_row.astype(int), solver.lu.column.astype(int)
        self._rows, self._is_diagonal = rows, rows == columns
        self._group = groups_of_pairs(size, rows, columns)
        self._signs = np.where(solver.is_branch[rows], -1.0, 1.0)
        pairs = np.minimum(rows, columns) * size + np.maximum(rows, columns)
        pairs, self._pair_of = np.unique(pairs, return_inverse=True)
        self._ends = np.divmod(pairs, size)
        self._was_storing = b""
        self._groups: dict[int, _Group] = {}

    def groups(self) -> dict[int, _Group]:
        """Return the groups that store something, by their numbers."""
        is_storing = self._solver.capacitance[:-1] != 0.0
        if is_storing.tobytes() != self._was_storing:
            self._was_storing, of_entry = is_storing.tobytes(), self._group[self._rows]
            members, entries = _places_by_value(self._group), _places_by_value(of_entry)
            self._groups = {
                k: _Group(self._solver, members[k], entries[k])
                for k in np.unique(of_entry[is_storing]).tolist()
            }
        return self._groups

    def active_groups(self) -> set[int]:
        """Return the groups that may give energy.

        One cannot if its diagonal dominates the symmetric part of G, and is not negative in C.
        """
        solver, (first, second) = self._solver, self._ends
        sums = np.bincount(self._pair_of, self._signs * solver.conductance[:-1], len(first))
        sizes, size = np.abs(sums), len(self._group)
        margins = np.where(first == second, 0.5 * sums, -0.5 * sizes) + 1e-13 * sizes
        room = np.bincount(first, margins, size) + np.bincount(second, margins, size)
        negative = self._rows[self._is_diagonal & (self._signs * solver.capacitance[:-1] < 0.0)]
        return {*self._group[room < 0.0].tolist(), *self._group[negative].tolist()}


def _places_by_value(values: Any) -> list[Any]:
    return np.split(np.argsort(values, kind="stable"), np.cumsum(np.bincount(values))[:-1])


def _poles(values: list[complex], size: float) -> Iterator[tuple[int, complex]]:
    """Yield the place and the pole of each eigenvalue that this size finds accurately."""
    for k, value in enumerate(values):
        if abs(value) * _BAND > 1.0 and abs(pole := size * (1.0 - 1.0 / value)) * _BAND >= size:
            if abs(pole) < _INFINITE:
                yield k, pole


class ModeWatch:
    def __init__(self, solver: CircuitSolver, labels: Sequence[str]) -> None:
        self._solver, self._labels = solver, labels
        self._structure = _Structure(solver)
        self._looked_at: dict[int, int] = {}  # the count of steps, by group
        self._been_active: set[int] = set()  # to examine a small one costs little more than to ask
        self._followed: list[tuple[float, float]] = []  # until when, and with what step
        self._seen = b""  # the matrices, and the length of the run
        self.doubt = ""  # a warning, if a mode is too fast to follow

    def review(self, stop: float | None, linearise: Callable[[], None]) -> None:
        """Search if it is time to, limit the steps for the modes found, and say when to return."""
        solver, state = self._solver, self._solver.state
        is_due = state.time >= state.search_at
        if is_due or state.suspicion >= solver.patience:
            span = max(stop or 0.0, 50.0 * solver.max_step, state.time)
            if is_due:
                state.search_at = max(_INTERVAL * state.time, 0.1 * span)
            linearise()
            rang = solver.may_ring
            with contextlib.suppress(np.linalg.LinAlgError):  # the next step will name the cause
                self._search(span)
            patience = 2 * solver.patience if solver.may_ring == rang else _LEAST_PATIENCE
            if not is_due:
                most = _MOST_PATIENCE * (100 if solver.may_ring else 1)
                state.suspicion, solver.patience = 0, min(patience, most)
        self._followed = [each for each in self._followed if each[0] > state.time]
        state.growing_until = min((until for until, _ in self._followed), default=0.0)
        state.growing_step = min((step for _, step in self._followed), default=math.inf)
        state.review_at = min(state.search_at, state.growing_until or math.inf)

    def _search(self, span: float) -> None:
        solver = self._solver
        seen = solver.slopes.tobytes() + str(math.floor(math.log10(span))).encode()
        if seen == self._seen or solver.state.coarse_term >= 0:
            return
        self._seen = seen
        solver.may_ring, solver.swing_time[:], active = False, math.inf, None
        for number, group in self._structure.groups().items():
            is_small = len(group.members) <= _SMALL
            if not (is_small and (group.stores_both or number in self._been_active)):
                active = self._structure.active_groups() if active is None else active
                self._been_active |= active & {number}
                if number not in active and not group.stores_both:
                    continue
                if not (is_small or self._can_afford(number, group, number in active)):
                    solver.may_ring = True
                    continue
            self._looked_at[number] = solver.steps
            self._examine(group, span)

    def _can_afford(self, number: int, group: _Group, is_active: bool) -> bool:
        """A large group is examined only after steps that have cost as much."""
        size = len(group.members)
        waited = self._solver.steps - self._looked_at.get(number, -math.inf if is_active else 0)
        is_paid = size <= _MOST_UNKNOWNS and waited >= size**2 / 50
        return is_paid and (is_active or len(group.storing) <= _SMALL)

    def _examine(self, group: _Group, span: float) -> None:
        members, states, slopes = group.members, group.states, group.slopes()
        if (key := (slopes.tobytes(), span)) in group.calm:
            return
        conductance, capacitance = group.matrices(slopes)
        sizes, is_calm, state = _SIZES / span, True, self._solver.state
        stored = sizes * capacitance
        with _one_thread(len(members)):
            responses = _solve(conductance + stored, stored.take(states, 2))
            values = np.linalg.eigvals(responses.take(states, 1)).tolist()
            for k, size in enumerate(sizes.ravel().tolist()):
                poles = dict(_poles(values[k], size))
                rings = [j for j, s in poles.items() if abs(s.imag) > _LEAST_TURN * abs(s.real)]
                grows = [j for j, s in poles.items() if s.real > max(0.05 / span, 1e-9 * abs(s))]
                self._damp_runaways(group, [poles[j] for j in grows], size)
                grows = [j for j in grows if abs(poles[j]) * state.coarsest < 0.5 * _DAMPING]
                if not (rings or grows):
                    continue
                is_calm, (again, vectors) = False, np.linalg.eig(responses[k, states])
                nearest = np.abs(again - np.array(values[k])[:, None]).argmin(axis=1)
                shapes = responses[k] @ vectors[:, nearest]
                ringing = [poles[j] for j in rings]
                self._note_resonances(members, ringing, shapes[:, rings], capacitance)
                if grows:
                    best = max(grows, key=lambda j: poles[j].real)  # the fastest of this size
                    self._follow(complex(poles[best]), members, shapes[:, best], capacitance, span)
                    self._seen = b""  # this stretch may be done again
        if is_calm and len(group.calm) < _MOST_REMEMBERED:
            group.calm.add(key)

    def _damp_runaways(self, group: _Group, poles: list[complex], size: float) -> None:
        """Keep steps long for the fast poles that are still there with every device tied across."""
        solver, state = self._solver, self._solver.state
        least = max(_FASTEST, _DAMPING / solver.spacing)
        poles = [s for s in poles if abs(s) > least and abs(s) * state.coarsest < 0.5 * _DAMPING]
        if not poles:
            return
        conductance, capacitance = group.tied_matrices()
        stored = size * capacitance
        response = _solve([conductance + stored], [stored[:, group.states]])[0]
        values, vectors = np.linalg.eig(response[group.states])
        for k, pole in _poles(values.tolist(), size):
            is_kept = any(abs(pole - other) < 0.01 * abs(pole) for other in poles)
            if is_kept and _DAMPING / abs(pole) > state.coarsest:
                state.coarsest = _DAMPING / abs(pole)
                volts = np.abs(response @ vectors[:, k]) * ~solver.is_branch[group.members]
                self.doubt = (
                    f"{self._instability(group.members[volts.argmax()], pole)}, which may be only "
                    "a macromodel's doing, for nothing in the circuit could limit it. So what is "
                    f"faster than {format_quantity(state.coarsest, 's')} is damped. If that "
                    "matters, give a smaller max_step."
                )

    def _instability(self, unknown: int, pole: complex) -> str:
        when = format_quantity(self._solver.state.time, "s")
        hertz = format_quantity(abs(pole) / math.tau, "Hz")
        return f"At t = {when}, {self._labels[unknown]} is unstable at {hertz}"

    def _note_resonances(self, members: Any, poles: Any, shapes: Any, capacitance: Any) -> None:
        """Give each row that holds a share of a resonance's energy a scale from its own swing."""
        solver, energies = self._solver, np.abs(shapes * (capacitance @ shapes))
        takes_part = energies > 0.05 * energies.sum(axis=0)
        times = np.where(takes_part, _SWING / np.abs(poles), math.inf).min(axis=1, initial=math.inf)
        solver.swing_time[members] = np.minimum(solver.swing_time[members], times)
        solver.may_ring |= len(poles) > 0

    def _follow(
        self, pole: complex, members: Any, shape: Any, capacitance: Any, span: float
    ) -> None:
        state, is_node = self._solver.state, ~self._solver.is_branch[members]
        sizes = np.abs(shape) * np.where(is_node, 1.0, 1e-3)
        is_parasitic = abs(pole) > _FASTEST and abs(pole) * span > 1e6
        if is_parasitic or abs(pole.imag) * span > _MOST_RADIANS:
            self.doubt = self.doubt or (
                f"{self._instability(members[sizes.argmax()], pole)}, "
                "which is too fast to follow for so long, and may be only a macromodel's doing. "
                "That mode is left out unless something excites it. To see it, run for less time."
            )
            return
        volts = np.abs(state.x[members][is_node]).max(initial=0.0) or 1.0
        push = (shape / shape[sizes.argmax()]).real * _PUSH * volts
        state.x[members] += push
        state.charge[members] += capacitance @ push
        self._followed.append((state.time + _SHOWS_AFTER / pole.real, _STRIDE / abs(pole)))
