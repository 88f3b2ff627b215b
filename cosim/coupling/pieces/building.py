"""Builds the pieces of a circuit that is under way, and keeps them in step with its changes."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from _cosim.jit.entry import entry_point
from _cosim.records.record import Record, address_of, with_zeros
from circuits.devices.sources import CurrentSource, VoltageSource
from circuits.engine import CircuitEngine
from circuits.exact.build import link_exact
from circuits.exact.records import Exact
from circuits.lu.ordering import reserve
from circuits.model.element import Element
from circuits.model.layout import Layout
from circuits.model.logic import WATCHED_FLOOR
from circuits.model.waveforms import PiecewiseLinear
from circuits.stamps.feeds import Feeds
from circuits.stepping.build import CURRENT_FLOOR
from circuits.stepping.scales import apply_floors
from components.component import Component, family_of, holder_of, signals_of
from cosim.coupling.build import (
    Slot,
    build_lane,
    mailbox_slots,
    switching_period,
    switching_periods,
)
from cosim.coupling.checkpoint import save
from cosim.coupling.exchange import Exchange
from cosim.coupling.means import Means
from cosim.coupling.pieces.finding import FEWEST_PIECES, Share
from cosim.coupling.pieces.matching import Cells, level_cells, match, order_cells, state_cells
from cosim.coupling.pieces.piece import WAVES_PER_NODE, Piece, Stretch, run_piece
from cosim.coupling.pieces.stretch import Cut, begin_rest, run_cut
from cosim.coupling.pieces.tapes import PieceTapes
from cosim.coupling.pieces.waves import Waves
from cosim.coupling.tape import Tape

_FIRST_PERIODS = 8  # of a run, which are not worth a cut
_MOST_POINTS = 1000  # of a piece in one period; the hub may have this, and a tenth for each piece
_MOST_TOLD = 128  # points of a told voltage in one period


class _Told(VoltageSource):
    """The voltage that a piece is told."""

    def _place(self, layout: Layout) -> None:
        super()._place(layout)
        layout.soft.add(self)


class Meters(NamedTuple):
    """The ledger's part in a cut."""

    whole: Cells  # its running sums
    add: Callable[[CircuitEngine, Sequence[Component]], tuple[Record, Cells]]  # those of a piece


def first_cut(engine: CircuitEngine) -> float:
    """Return the time at which to look for a cut, or infinity if there can be none."""
    periods, solver = switching_periods(engine.layout), engine.solver
    is_few = len(periods) + len(engine.layout.switches) < FEWEST_PIECES
    if is_few or not periods or engine.residents or solver.fixed_step:
        return math.inf
    return solver.sources.startup + _FIRST_PERIODS * min(periods.values())


class Pieces:
    def __init__(
        self,
        engine: CircuitEngine,
        e: Exchange,
        shares: Sequence[Share],
        to_physics: Sequence[Slot],
        meters: Meters | None,
    ) -> None:
        """The last of `shares` is the hub."""
        self._whole, self._to_physics, self._meters = engine, to_physics, meters
        self._nodes, self._hub_points = shares[-1].ports, _MOST_POINTS * (10 + len(shares)) // 10
        self._states = state_cells(engine, e.means) | (meters.whole if meters else {})
        self._orders = order_cells(engine)
        self._places: dict[int, dict[int, int]] = defaultdict(dict)
        self._engines: list[CircuitEngine] = []
        self._pieces: list[Piece] = []
        for share in shares:
            self._add(share, is_hub=share is shares[-1])
        self.tapes = PieceTapes(self._pieces, dict(self._places))
        self.cut = self._build_cut()
        self.reload(None)
        e.cut = entry_point(run_cut, Cut, Exchange, label="the cut of the circuit")
        e.cut_record = address_of(self.cut)
        begin_rest(self.cut, e)
        if engine.solver.may_ring:  # a large circuit is taken to, until it is looked at
            engine.solver.state.search_at = engine.solver.state.review_at = e.cut_due

    def _add(self, share: Share, is_hub: bool) -> None:
        wave = PiecewiseLinear([(0.0, 0.0)] * (self._hub_points if is_hub else _MOST_TOLD))
        ports = [
            CurrentSource(f"I<{node}>", "0", node, wave)
            if is_hub
            else _Told(f"V<{node}>", node, "0", wave)
            for node in share.ports
        ]
        engine = self._whole.engine_for([*share.elements, *ports])
        parts = [p for e in share.elements if isinstance(e, Component) for p in family_of(e)]
        self._prepare(engine, parts)
        totals, sums = self._meters.add(engine, parts) if self._meters else (None, {})
        slots = [slot for slot in self._to_physics if slot.part in parts]
        piece = Piece(
            lane=build_lane(engine, slots, [totals] if totals else []),
            exact=engine.exact or Exact(),
            tape=Tape(rows=np.zeros((0, 0))),
            most_points=self._hub_points if is_hub else _MOST_POINTS,
            is_hub=is_hub,
        )
        self._open_ports(piece, engine, share.ports, ports)
        states = state_cells(engine, piece.lane.means)
        self._note_places(states, parts)
        told = [] if is_hub else [(engine.layout.labels[k].lower(), 0) for k in piece.voltage]
        piece.shared = match(self._states, _without(states | sums, told))
        piece.orders = match(self._orders, _without(order_cells(engine), told))
        self._engines.append(engine)
        self._pieces.append(piece)

    def _prepare(self, engine: CircuitEngine, parts: Sequence[Component]) -> None:
        """Give a piece its feeds, and leave to the whole the search for modes and the scales."""
        solver, feeds = engine.solver, self._whole.solver.feeds
        mine = {slot.target for slot in mailbox_slots(parts, "to_circuit")}
        rows = [k for k, address in enumerate(feeds.address.tolist()) if address in mine]
        names = ("address", "degree", "coefficients", "low", "high")
        solver.feeds = Feeds(**{name: getattr(feeds, name)[rows] for name in names})
        solver.state.review_at, solver.patience = math.inf, 2**62
        solver.scales.share[:] = 1.0
        reserve(solver.lu, 4 * len(solver.lu.upper_column))  # for it cannot ask for more
        save(match(self._states, state_cells(engine, Means())), 0)
        solver.x[:], solver.trial_time = solver.state.x, self._whole.solver.state.time
        engine.stamp_only()  # which shows the ledger the windings
        if engine.exact:
            solver.exact_rest = 0
            link_exact(engine.exact, solver)

    def _open_ports(
        self, piece: Piece, engine: CircuitEngine, nodes: list[str], ports: Sequence[Element]
    ) -> None:
        """A piece's currents at its ports are under error control, as recorded ones are."""
        layout, solver = engine.layout, engine.solver
        sources = [owner for *_, owner in layout.sources]
        piece.node = np.array([self._nodes.index(node) for node in nodes])
        piece.source = np.array([sources.index(port) for port in ports])
        piece.answer = piece.voltage = np.array([layout.nodes[node] for node in nodes])
        if not piece.is_hub:
            piece.answer = np.array([layout.branches[port.name.lower()] for port in ports])
            solver.scales.usual_x[piece.answer] = CURRENT_FLOOR
            solver.hooks.floor_watched[piece.answer] = WATCHED_FLOOR
        apply_floors(solver.scales)
        with_zeros(piece, len(ports), "moved")
        with_zeros(piece, len(layout.labels), "response")
        piece.gain = np.zeros((len(ports), len(layout.labels)))

    def _note_places(self, states: Cells, parts: Sequence[Component]) -> None:
        """Note what the piece that is being added can record."""
        number = len(self._pieces)
        for key in states.keys() & self._states.keys():
            self._places[self._states[key][0]][number] = states[key][0]
        for part in parts:
            for name in signals_of(part):
                address = address_of(holder_of(part, name), name)
                self._places[address][number] = address

    def _build_cut(self) -> Cut:
        nodes = len(self._nodes)
        shape = WAVES_PER_NODE * nodes + 1, 2 * self._hub_points
        waves = Waves(time=np.zeros(shape), value=np.zeros(shape), count=np.zeros(shape[0]))
        return Cut(
            stretch=with_zeros(
                Stretch(whole=self._whole.solver, waves=waves), nodes, "allowed charge"
            ),
            pieces=[address_of(piece) for piece in self._pieces],
            run_piece=entry_point(run_piece, Piece, Stretch, label="a piece of the circuit"),
            node=[self._whole.layout.nodes[node] for node in self._nodes],
            left_at=np.zeros(nodes),
            bias=np.zeros(nodes),
            time=math.nan,
            since=math.inf,
            rest=1.0,
        )

    def reload(self, element: Element | None) -> None:
        """Take up a changed parameter, after the whole has."""
        levels, layout = level_cells(self._whole), self._whole.layout
        for engine, piece in zip(self._engines, self._pieces, strict=True):
            if element and element.name.lower() in engine.layout.named:
                engine.reload(element)
            piece.levels = match(levels, level_cells(engine))
        shortest = min(switching_periods(layout).values(), default=self.cut.stretch.period)
        self.cut.stretch.period, self.cut.time = switching_period(layout) or shortest, math.nan


def _without(cells: Cells, unknowns: Sequence[object]) -> Cells:
    return {k: cell for k, cell in cells.items() if isinstance(k, str) or k[-1] not in unknowns}
