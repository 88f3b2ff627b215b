"""Flattens a layout into the solver's records."""

import math
from collections import defaultdict
from itertools import accumulate
from typing import Any

import numpy as np

from _cosim.declared.contract import Gate
from _cosim.errors import ModelError
from _cosim.records.record import address_of, from_rows, pack, whole_blocks, with_zeros
from circuits.devices.tables import build_devices
from circuits.expressions.machine import Formulas
from circuits.lu.ordering import analyse
from circuits.model.element import Element
from circuits.model.groups import groups_both_ways
from circuits.model.layout import SOURCE, Layout, Term
from circuits.model.logic import CircuitView, Clock
from circuits.model.pattern import SIGNS, Pattern, linear_keys
from circuits.model.stamp_table import pairs_of
from circuits.model.state import CircuitState
from circuits.model.waveforms import EXPONENTIAL, PIECEWISE, PULSE, SINE
from circuits.stamps.feeds import Feeds
from circuits.stamps.gates import Gates
from circuits.stamps.guards import Guards
from circuits.stamps.hook_stamps import HookTable
from circuits.stamps.recall import REMEMBERED
from circuits.stamps.sources import Sources
from circuits.stamps.switching import Switches
from circuits.stamps.terms import Terms
from circuits.stepping.refining import ROWS
from circuits.stepping.scales import LEAST_SHARE, Scales, set_floors
from circuits.stepping.solver import CircuitSolver, Span

_VOLTAGE_FLOOR = 1e-6  # V
CURRENT_FLOOR = 1e-9  # A
_CHARGE_FLOOR = 1e-15  # C or Wb
_POINTS_PER_CYCLE = 16
_SPARE_GUARDS = 16  # for an expression that is changed during the run


def _starts(lengths: Any) -> list[int]:
    return list(accumulate(lengths, initial=0))


def build_solver(
    layout: Layout, pattern: Pattern, gate: Gate
) -> tuple[CircuitSolver, list[CircuitView]]:
    """Return a solver with no entry points yet, and the view of each hook."""
    size = pattern.size
    state = _build_state(layout)
    hooks, views = _build_hooks(layout, pattern, state, gate)
    solver = CircuitSolver(
        state=state,
        lu=analyse(size - 1, pattern.entries, list(layout.meshed)),
        hooks=hooks,
        feeds=Feeds(),
        span=with_zeros(Span(), size, "start_x bulge_x end_x start_charge bulge_charge end_charge"),
        patience=60,
        is_storing=pattern.is_storing,
        entry_row=pattern.entries[:, 0],
        storing_count=pattern.is_storing.sum(),
        is_branch=layout.is_branch,
        may_coarsen=not layout.abrupt,
        guards=with_zeros(Guards(), len(state.guard_level), "level stage_level"),
        scales=_build_scales(layout, pattern),
    )
    with_zeros(solver, (ROWS, whole_blocks(size)), "bends responses")
    solver.lu.is_used[:] = pattern.is_certain
    solver.storing_slot = np.argsort(~solver.is_storing, kind="stable").astype(np.uint32)
    with_zeros(solver, size, "history x charge right guess tied_to stage_x stage_charge")
    with_zeros(solver, size, "swing_time allowed_charge shift flow_shift stage_shift carried")
    for whole, length, halves in (
        ("slopes", len(pattern.entries) + 1, ["conductance", "capacitance"]),
        ("fixed_slopes", len(pattern.entries) + 1, ["fixed_conductance", "fixed_capacitance"]),
        ("offsets", size, ["current_offset", "charge_offset"]),
        ("fixed_offsets", size, ["fixed_current"]),
    ):
        with_zeros(solver, 2 * whole_blocks(length), whole)
        for name, half in zip(halves, np.split(getattr(solver, whole), 2), strict=False):
            setattr(solver, name, half[:length])
    with_zeros(solver, len(solver.slopes), "switched_slopes")
    with_zeros(solver, len(layout.terms), "stage_value")
    with_zeros(solver.span, len(layout.terms), "start_offset bulge_offset")
    solver.terms = _build_terms(layout, pattern, solver)
    load_values(solver, layout, pattern)
    return solver, views


def load_values(solver: CircuitSolver, layout: Layout, pattern: Pattern) -> None:
    """Take from a layout all that may change between runs."""
    solver.fixed_conductance[:] = pattern.values(layout, storing=False)
    solver.fixed_capacitance[:] = pattern.values(layout, storing=True)
    floors = np.where(solver.is_branch[solver.lu.column], CURRENT_FLOOR, _VOLTAGE_FLOOR)
    floors *= np.abs(solver.fixed_capacitance[:-1])
    solver.scales.usual_charge[:] = _CHARGE_FLOOR + np.bincount(
        solver.entry_row, floors, pattern.size
    )
    set_floors(solver.scales)
    solver.scales.full_charge[list(layout.full_charge)] = list(layout.full_charge.values())
    solver.scales.least_charge[list(layout.least_charge)] = list(layout.least_charge.values())
    solver.guards.first_pace = len(layout.switches) + len(layout.branchings)
    solver.guards.count = solver.guards.first_pace + layout.paces
    solver.devices = build_devices(layout)
    rows = [switch for switch, _, _ in layout.switches]
    solver.switches = from_rows(Switches, rows)
    solver.switches.slots = np.ravel(
        [pattern.slots(ends, ends) for ends in [(r["a"], r["b"]) for r in rows]]
    )
    ends = {id(owner): (a, b) for a, b, kind, owner in layout.links if kind == SOURCE}
    drivers = {ends.get(id(source[-1])): k for k, source in enumerate(layout.sources)}
    controls = [(row["plus"], row["minus"]) for row in rows]
    solver.switches.driver = np.array([drivers.get(c, drivers.get(c[::-1], -1)) for c in controls])
    solver.switches.sense = np.array([1.0 if each in drivers else -1.0 for each in controls])
    load_sources(solver, layout)
    solver.stale = solver.terms.restart = True


def load_sources(solver: CircuitSolver, layout: Layout) -> None:
    kinds, numbers, sources, sinks, _ = list(zip(*layout.sources, strict=True)) or [()] * 5
    fastest = max((n[2] for kind, n in zip(kinds, numbers, strict=True) if kind == SINE), default=0)
    solver.gates = _find_gates(layout, solver.switches)
    solver.sources = Sources(
        kind=kinds,
        is_soft=[owner in layout.soft for *_, owner in layout.sources],
        is_gate=np.isin(np.arange(len(kinds)), solver.gates.source),
        source=sources,
        sink=sinks,
        curved=[k for k, kind in enumerate(kinds) if kind in (SINE, EXPONENTIAL)],
        first=_starts(map(len, numbers)),
        numbers=[number for each in numbers for number in each],
        scale=1.0,
        startup=layout.startup,
        max_step=1.0 / (_POINTS_PER_CYCLE * fastest) if fastest else math.inf,
    )
    solver.state.piece_end[:] = solver.state.flips_at[:] = -1.0
    ramps = [k for k in solver.switches.driver if k >= 0 and kinds[k] not in (SINE, EXPONENTIAL)]
    solver.guards.are_straight = len(ramps) == solver.guards.count


def _find_gates(layout: Layout, switches: Switches) -> Gates:
    if not (switches.driver >= 0).any():
        return Gates()
    users: dict[int, set[object]] = defaultdict(set)  # a source stands for the switches it drives
    for owner, unknowns in layout.unknowns_by_owner(controls=False):
        for unknown in unknowns:
            users[unknown].add(owner)
    controls = zip(switches.plus.tolist(), switches.minus.tolist(), strict=True)
    driven = list(zip(switches.driver.tolist(), controls, switches.sense.tolist(), strict=True))
    for source, ends, _ in driven:
        for node in ends:
            users[node].add(layout.sources[source][-1] if source >= 0 else None)
    rows = {
        source: {"source": source, "tip": tip, "base": base, "sign": sign}
        for source, (plus, minus), sense in driven
        for tip, base, sign in ((plus, minus, sense), (minus, plus, -sense))
        if source >= 0 and layout.sources[source][0] in (PULSE, PIECEWISE)
        if tip and len(users[tip]) == 1 and _is_plain(layout, layout.sources[source][-1])
    }
    return from_rows(Gates, list(rows.values()))


def _is_plain(layout: Layout, source: Element) -> bool:
    return source not in layout.soft and all(term.owner is not source for term in layout.terms)


def check_same_shape(old: Layout, new: Layout, guard_room: int) -> None:
    """Refuse a change of parameters that adds or removes equations."""

    def shape(layout: Layout) -> object:
        terms = [term[:4] for term in layout.terms]
        counts = len(layout.sources), len(layout.switches), len(layout.stamps)
        keys = [np.unique(linear_keys(layout, storing)).tolist() for storing in (False, True)]
        return layout.labels, terms, counts, keys

    if shape(old) != shape(new) or _guard_count(new) > guard_room:
        raise ModelError(
            "That change adds or removes a node or a branch, which cannot be done once the run "
            "has begun. Start from a small value in place of zero, or build a new simulation."
        )


def _guard_count(layout: Layout) -> int:
    return len(layout.switches) + len(layout.branchings) + layout.paces


def _build_scales(layout: Layout, pattern: Pattern) -> Scales:
    group = groups_both_ways(pattern.size, *pattern.entries.T).tolist()
    floors = np.array([term.floor for term in layout.terms])
    least = floors.copy()
    least[[row["term"] for row in layout.rows[Formulas]]] *= 1e-3
    usual_x = np.where(layout.is_branch, math.inf, _VOLTAGE_FLOOR)
    usual_x[list(layout.nearest)] = math.inf  # nobody reads a device's inner nodes
    return Scales(
        group=group,
        term_group=[group[term.source or term.sink] for term in layout.terms],
        is_branch=layout.is_branch,
        share=np.full(max(group) + 1, LEAST_SHARE),
        usual_x=usual_x,
        usual_charge=np.zeros(pattern.size),
        full_charge=np.zeros(pattern.size),
        least_charge=np.zeros(pattern.size),
        usual_term=floors,
        least_term=least,
        x=usual_x.copy(),
        charge=np.zeros(pattern.size),
        term=floors.copy(),
    )


def _build_state(layout: Layout) -> CircuitState:
    state = CircuitState(commands_jump=True, at_break=True, step=1e-9, typical_step=1e-9)
    state.coarse_term = -1
    with_zeros(state, len(layout.labels), "x charge charge_rate rate peak_x peak_charge")
    with_zeros(state, len(layout.labels), "x_at_command trend noise peak_rate drift")
    room = _guard_count(layout) + _SPARE_GUARDS * bool(layout.rows[Formulas])
    with_zeros(state, room, "guard_level guard_trend guard_low guard_high guard_branch")
    with_zeros(state, len(layout.sources), "piece_start piece_end piece_value piece_slope")
    with_zeros(state, len(layout.sources), "source_value flips_at")
    with_zeros(state, len(layout.terms), "offset value settled_value flow")
    with_zeros(state, sum(len(term.controls) for term in layout.terms), "slope at")
    with_zeros(state, len(layout.switches), "switch_current")
    with_zeros(state, REMEMBERED, "known_edge first_step")
    state.switch_on = np.array([closed for _, closed, _ in layout.switches])
    state.requested = np.full(len(layout.hooks), math.inf)
    return pack(state)


def _shunt_slots(term: Term, pattern: Pattern, solver: CircuitSolver) -> list[int]:
    """Return the entry between a term's nodes; or if one is ground, the other's row of nodes."""
    if term.source and term.sink:
        return pattern.certain_slot(term.source, term.sink)
    row, lu = term.source or term.sink, solver.lu
    slots = range(lu.row_start[row], lu.row_start[row + 1])
    return [slot for slot in slots if not solver.is_branch[lu.column[slot]]]


def _build_terms(layout: Layout, pattern: Pattern, solver: CircuitSolver) -> Terms:
    controls = [(term, pair) for term in layout.terms for pair in term.controls]
    shunts = [_shunt_slots(term, pattern, solver) for term in layout.terms]
    rows, columns = pairs_of(t[:2] for t, _ in controls), pairs_of(pair for _, pair in controls)
    starts = pattern.first_capacitance * np.array([t.is_charge for t, _ in controls], int)
    slots = (pattern.slots_of_stamps(rows, columns) + starts[:, None]).ravel()
    stamps = np.flatnonzero(slots % pattern.first_capacitance != len(pattern.entries))
    return Terms(
        first_shunt=_starts(map(len, shunts)),
        shunt_slot=[slot for slots in shunts for slot in slots],
        source=[term.source for term in layout.terms],
        sink=[term.sink for term in layout.terms],
        source_offset=[t.source + pattern.first_charge * t.is_charge for t in layout.terms],
        sink_offset=[t.sink + pattern.first_charge * t.is_charge for t in layout.terms],
        is_charge=[term.is_charge for term in layout.terms],
        miss=np.zeros(len(layout.terms)),
        kept_offset=np.zeros(len(layout.terms)),
        kept_slope=np.zeros(len(controls)),
        kept_at=np.zeros(len(controls)),
        charges=[k for k, term in enumerate(layout.terms) if term.is_charge],
        floor=solver.scales.term,
        guards=solver.guards,
        first=_starts(len(term.controls) for term in layout.terms),
        plus=columns[0],
        minus=columns[1],
        stamp_control=stamps // 4,
        stamp_slot=slots[stamps],
        stamp_sign=SIGNS[stamps % 4],
        state=solver.state,
        conductance=solver.conductance,
        x=solver.x,
    )


def _build_hooks(
    layout: Layout, pattern: Pattern, state: CircuitState, gate: Gate
) -> tuple[HookTable, list[CircuitView]]:
    blocks = [unknowns for _, unknowns, _ in layout.hooks]
    targets: list[int] = []
    starts = []
    for block in blocks:
        slopes = [*pattern.slots(block, block), *pattern.slots(block, block, storing=True)]
        for each in (slopes, [*block, *(pattern.first_charge + row for row in block)]):
            starts.append(len(targets))
            targets += each + [0] * (whole_blocks(len(each)) - len(each))
    table = HookTable(
        first_unknown=_starts(map(len, blocks)),
        unknown=[unknown for block in blocks for unknown in block],
        trial=np.zeros(pattern.size),
        floor_watched=np.full(pattern.size, math.inf),
        first_stamp=[*starts[::2], len(targets)],
        first_offset=starts[1::2],
        target=targets,
        unused=np.ones(len(targets)),
        state=state,
        clock=Clock(),
        gate=gate,
    )
    with_zeros(table, len(targets), "stamps held used_slopes used_offsets")
    with_zeros(table, len(table.unknown), "held_at")
    views = []
    for part, block in enumerate(blocks):
        k = len(block)
        matrices = table.stamps[table.first_stamp[part] :][: 2 * k * k].reshape(2, k, k)
        vectors = table.stamps[table.first_offset[part] :][: 2 * k].reshape(2, k)
        view = CircuitView(
            _trial=table.trial,
            _floor_watched=table.floor_watched,
            _unknown=[0, *block],
            _conductance=matrices[0],
            _capacitance=matrices[1],
            _current=vectors[0],
            _charge=vectors[1],
            _requested=state.requested[part : part + 1],
            _branches=sum(layout.is_branch[unknown] << n for n, unknown in enumerate(block, 1)),
            _clock=table.clock,
            _gate=gate,
        )
        views.append(view)
    table.logic = np.array([address_of(logic) for logic, _, _ in layout.hooks])
    table.views = np.array([address_of(view) for view in views])
    table.reads_trial = np.array([address_of(view, "_reads_trial") for view in views])
    return table, views
