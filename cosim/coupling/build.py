"""Builds the exchange's records from the parts of a simulation."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from _cosim.declared.declarations import Declaration, declarations_of
from _cosim.declared.logic import Declared
from _cosim.jit.fingerprint import names_reached
from _cosim.records.record import Record, address_of, pack, scalars_of, storage_of, with_zeros
from circuits.engine import CircuitEngine
from circuits.model.element import Element, values_of
from circuits.model.layout import Layout
from circuits.model.waveforms import PULSE
from circuits.stamps.feeds import Feeds
from circuits.stamps.hook_stamps import HookTable
from components.component import Component, halves_of, links_of
from components.component_logic import PHYSICS_HOOKS
from components.halves import evolving_records
from cosim.coupling.checkpoint import Checkpoint, make_checkpoint
from cosim.coupling.drifts import Drifts
from cosim.coupling.exchange import Exchange
from cosim.coupling.lane import Lane
from cosim.coupling.latches import Latches
from cosim.coupling.means import Means, Sent
from cosim.coupling.prediction import SAMPLES, Predictor
from cosim.coupling.windows.breakaway import Breakaway
from cosim.coupling.windows.length import FIRST_WINDOW, Verdict, WindowLength
from cosim.coupling.windows.probe import GainProbe
from cosim.coupling.windows.ripple import Ripple
from cosim.coupling.windows.rules import RULES
from cosim.origins import is_own
from cosim.settings import Settings
from physics.dynamics.gauge import LEANING, STRUCK
from physics.model.tree import Tree
from physics.refining.trends import loads_named
from physics.rigidbody import Rigidbody
from physics.rigidbody.handle import jointed_body, seat_of


class Slot(NamedTuple):
    """A number that crosses between the sides; or, with no target, one that is only watched."""

    part: Component
    name: str
    declaration: Declaration
    source: int  # addresses
    target: int | None


def mailbox_slots(parts: Sequence[Component], role: str) -> Iterator[Slot]:
    for part in parts:
        boxes = [vars(half).get("user_data") for half in halves_of(part)]
        if len(boxes) == 2 and boxes[0] is not None:
            source, target = boxes if role == "to_physics" else boxes[::-1]
            assert source is not None and target is not None
            for name, declaration in declarations_of(source).items():
                if declaration.role == role:
                    addresses = address_of(source, name), address_of(target, name)
                    yield Slot(part, name, declaration, *addresses)


def build_exchange(
    engine: CircuitEngine,
    to_physics: Sequence[Slot],
    to_circuit: Sequence[Slot],
    settings: Settings,
    totals: Sequence[Record],
) -> Exchange:
    """Return an exchange that has no tapes and no physics job yet."""
    solver, lane = engine.solver, build_lane(engine, to_physics, totals)
    predictor, probe = _build_predictor(to_circuit, settings.tolerance)
    solver.feeds = predictor.feeds
    sent = Sent(target=[slot.target for slot in to_physics])
    return Exchange(
        solver=solver,
        lane=lane,
        means=lane.means,
        sent=with_zeros(sent, len(to_physics), "mean tilt low high travel change"),
        verdict=Verdict(),
        predictor=predictor,
        probe=probe,
        ripple=_build_ripple(len(to_physics), len(to_circuit)),
        length=WindowLength(
            nominal=FIRST_WINDOW,
            cap=8 * FIRST_WINDOW,
            loop_time=50 * FIRST_WINDOW,
            waived=np.zeros(len(RULES)),
            tick=settings.dt or 0.0,
            shortest=settings.exchange or settings.dt or 0.0,
            has_loop=bool(to_physics) and any(slot.target for slot in to_circuit),
            is_free=not settings.exchange,
            since_probe=101,
        ),
        control_due=math.inf,
        cut_due=math.inf,
    )


def build_lane(engine: CircuitEngine, to_physics: Sequence[Slot], totals: Sequence[Record]) -> Lane:
    solver, logics = engine.solver, [logic for logic, _, _ in engine.layout.hooks]
    means = _build_means(to_physics)
    latches = _build_latches(() if solver.fixed_step else logics, solver.hooks)
    drifts = Drifts(longest=math.inf)
    return Lane(
        solver=solver,
        run_solver=engine.entry,
        means=means,
        latches=latches,
        drifts=with_zeros(drifts, len(latches.address), "peak last misses rest next_rest"),
        checkpoint=build_checkpoint([solver.state, means, *totals], logics, copies=3),
        retakes_at=-1.0,
    )


def build_breakaway(to_physics: Sequence[Slot], tree: Tree) -> Breakaway:
    pairs = [
        (k, jointed_body(getattr(halves_of(slot.part)[-1], name)))
        for k, slot in enumerate(to_physics)
        for name in links_of(slot.part.component_logic, Rigidbody)
    ]
    moving = [(k, tree.lump[body]) for k, body in pairs if tree.lump[body]]
    dofs = len(tree.dof_body)
    return Breakaway(
        slot=[k for k, _ in moving],
        body=[body for _, body in moving],
        is_tried=np.zeros(len(moving)),
        start=np.zeros(len(moving)),
        ends=np.zeros((2, len(to_physics))),
        speed=np.zeros((2, dofs)),
        unheld=np.zeros((2, dofs)),
    )


def loads_read_by(part: Component) -> set[str]:
    """Return the readings that a part may measure. A switch, with only flags to show, has none."""
    shown = [slot.declaration.kind for slot in mailbox_slots([part], "to_circuit")]
    if shown and float not in shown:
        return set()
    return loads_named(names_reached(type(halves_of(part)[-1]), *PHYSICS_HOOKS))


def _place_of(part: Component) -> int:
    """Return the root of the first body that a part holds, or that body if it is fixed."""
    for name in links_of(part.component_logic, Rigidbody):
        handle = getattr(halves_of(part)[-1], name)
        return int(
            seat_of(handle).mechanism.tree.root[jointed_body(handle)] or jointed_body(handle)
        )
    return 0


def _build_means(slots: Sequence[Slot]) -> Means:
    means = Means(
        source=[slot.source for slot in slots],
        averaged=[slot.declaration.mean and slot.declaration.kind is float for slot in slots],
    )
    with_zeros(means, len(slots), "last difference_1 difference_2 difference_3 envelope low high")
    with_zeros(means, len(slots), "first integral moment travel lowest highest")
    with_zeros(means, len(slots), "old_envelope old_peak")
    return pack(means)


def _build_predictor(slots: Sequence[Slot], tolerance: float) -> tuple[Predictor, GainProbe]:
    count, declared = len(slots), [slot.declaration for slot in slots]
    feeds = Feeds(low=[d.limits[0] for d in declared], high=[d.limits[1] for d in declared])
    feeds.address = np.array([slot.target or address_of(feeds, "unread") for slot in slots])
    feeds.coefficients = np.zeros((count, SAMPLES))
    predictor = Predictor(
        feeds=with_zeros(feeds, count, "degree"),
        is_read=[bool(slot.target) for slot in slots],
        place=[_place_of(slot.part) for slot in slots],
        excused_from=[STRUCK if loads_read_by(slot.part) else LEANING for slot in slots],
        ripple=np.zeros(count),
        missed=np.zeros(count),
        source=[slot.source for slot in slots],
        smooth=[d.smooth and d.kind is float for d in declared],
        greatest_scale=[d.scale for d in declared],
        tolerance=tolerance,
        times=np.zeros(SAMPLES),
        weights=np.zeros(SAMPLES),
        differences=np.zeros((count, SAMPLES)),
        lowest=np.full(count, math.inf),
        highest=np.full(count, -math.inf),
        promised=np.zeros((2, count)),
        squared_miss=np.zeros(count),
    )
    probe = GainProbe(may_nudge=[bool(s.target) and s.declaration.kind is float for s in slots])
    return predictor, with_zeros(probe, count, "unit nudge baseline")


def _build_ripple(to_physics: int, to_circuit: int) -> Ripple:
    ripple = Ripple(gain=math.inf, times=np.zeros(3), history=np.zeros((3, to_circuit)))
    with_zeros(ripple, to_circuit, "low high")
    return with_zeros(ripple, to_physics, "wiggle change wiggle_limit")


def _build_latches(logics: Sequence[Declared], hooks: HookTable) -> Latches:
    """Watch the states of users' parts that stamp. Built-in parts ask for their time points."""
    watched = [
        (part, address_of(logic, name))
        for part, logic in enumerate(logics)
        if hooks.step[part] and not is_own(type(logic).__module__)
        for name, declaration in declarations_of(logic).items()
        if declaration.role == "state"
    ]
    latches = Latches(part=[k for k, _ in watched], address=[address for _, address in watched])
    with_zeros(latches, len(hooks.stamps), "stamps")
    return with_zeros(latches, len(watched), "before after changes is_timed is_stamped is_reading")


def switching_periods(layout: Layout) -> dict[Element, float]:
    """Return the period of each pulse source that repeats, and of each switched part."""
    periods = {
        owner: numbers[6]
        for kind, numbers, _, _, owner in layout.sources
        if kind == PULSE and numbers[6] < math.inf
    }
    for _, _, part in layout.hooks:
        frequency = values_of(part).get("frequency")
        if isinstance(frequency, float) and frequency > 0 and not values_of(part).get("averaged"):
            periods[part] = 1 / frequency
    return periods


def switching_period(layout: Layout) -> float:
    """Return a period in which every pulse source and switched part repeats, or 0 if none does."""
    periods = set(switching_periods(layout).values())
    shortest = min(periods, default=math.inf)
    near = [period for period in periods if period < 20 * shortest]  # slower ones are not ripple
    longest = max(near, default=0.0)
    return longest * all(abs(longest / p - round(longest / p)) < 1e-9 for p in near)


def build_checkpoint(records: Sequence[Record], halves: Sequence[Any], copies: int) -> Checkpoint:
    """Cover all of `records`, and the scalars of the halves of parts."""
    arrays = [array for record in records for array in storage_of(record)]
    arrays += [scalars_of(record) for half in halves for record in evolving_records(half)]
    return make_checkpoint(arrays, copies)
