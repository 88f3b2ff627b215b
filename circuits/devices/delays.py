"""A pure delay.

The input's past is kept as a broken line, with only the points that a straight piece would miss by
more than a small share of the peak. A step goes only as far as what comes out is nearly straight,
so it lands on each corner.
"""

import math
from typing import Any

import numpy as np

from _cosim.declared.logic import fill
from _cosim.errors import ModelError, SimulationError
from _cosim.records.native import kernel
from _cosim.records.record import Floats, Record
from circuits.devices.logic.board import free_value
from circuits.expressions.graph import Expression, between
from circuits.expressions.placing import place_expression
from circuits.model.layout import Layout
from circuits.model.logic import Branch, CircuitView
from circuits.model.resident import Resident
from circuits.model.state import CircuitState, resolution
from circuits.model.waveforms import CONSTANT

_POINTS, _MORE_POINTS = 4096, 32_768  # powers of 2; a delay that varies keeps more of the past
_MISS = 2e-5  # of the peak
_BEND = 3e-4  # of the peak, how far the output may leave a straight line within one step
_FAINT = 1e-9  # V or A, a bend that counts for nothing


class Past(Record):
    """A ring of points. The last is the latest time point, and is moved on while it may be."""

    delay: float  # s; if it varies, the longest
    is_steady: bool  # at time 0 the output is the input; else it is 0 until the delay has passed
    time: Floats
    value: Floats
    first: int  # counts, which `_at` turns into places
    last: int
    least_slope: float  # of the lines from the point before the last that miss no point since
    most_slope: float
    peak: float


@kernel
def _at(past: Past, count: int) -> int:
    return count & (len(past.time) - 1)


@kernel
def _note(past: Past, time: float, value: float) -> bool:
    """Add a time point. Return False if there is no room."""
    past.peak = max(past.peak, abs(value))
    if time == 0.0:
        before = value if past.is_steady else 0.0
        past.first, past.last = 0, 2
        past.time[0], past.time[1], past.time[2] = -2.0 * past.delay, -1e-9 * past.delay, 0.0
        past.value[0], past.value[1], past.value[2] = before, before, value
        past.least_slope, past.most_slope = math.inf, -math.inf
        return True
    if time <= past.time[_at(past, past.last)]:
        return True
    anchor = _at(past, past.last - 1)
    slope = (value - past.value[anchor]) / (time - past.time[anchor])
    if not past.least_slope <= slope <= past.most_slope:
        anchor, past.last = _at(past, past.last), past.last + 1
        slope = (value - past.value[anchor]) / (time - past.time[anchor])
        past.least_slope, past.most_slope = -math.inf, math.inf
    play = (_MISS * past.peak + 1e-12) / (time - past.time[anchor])
    past.least_slope = max(past.least_slope, slope - play)
    past.most_slope = min(past.most_slope, slope + play)
    past.time[_at(past, past.last)], past.value[_at(past, past.last)] = time, value
    while past.time[_at(past, past.first + 1)] + past.delay <= time + resolution(time):
        past.first += 1
    return past.last - past.first < len(past.time) - 1


@kernel
def _piece_at(past: Past, time: float) -> int:
    """Return the count of the last point up to a time, but never the last of all."""
    low, high = past.first, past.last
    while high - low > 1:
        middle = (low + high) >> 1 if low > past.first else low + 1  # it is mostly the first
        low, high = (middle, high) if past.time[_at(past, middle)] <= time else (low, middle)
    return low


@kernel
def _recall(past: Past, then: float) -> float:
    k = _piece_at(past, then)
    a, b = _at(past, k), _at(past, k + 1)
    share = min((then - past.time[a]) / (past.time[b] - past.time[a]), 1.0)
    return past.value[a] + share * (past.value[b] - past.value[a])


@kernel
def _slope(past: Past, count: int) -> float:
    a, b = _at(past, count), _at(past, count + 1)
    return (past.value[b] - past.value[a]) / (past.time[b] - past.time[a])


@kernel
def _straight_until(past: Past, time: float) -> float:
    """Return when the last point comes out that a straight line from this time can reach."""
    then, play = time - past.delay, _BEND * past.peak + _FAINT
    level, least, most = _recall(past, then), -math.inf, math.inf
    for k in range(past.first + 1, past.last + 1):
        rise, reach = past.value[_at(past, k)] - level, 1.0 / (past.time[_at(past, k)] - then)
        if not least <= rise * reach <= most:
            return past.time[_at(past, k - 1)] + past.delay
        least, most = max(least, (rise - play) * reach), min(most, (rise + play) * reach)
    return time + past.delay


class Horizon(Record):
    """A source that drives nothing. Steps stop at its corner, and need no jump there."""

    state: CircuitState
    source: int
    is_heeded: bool  # a fixed step has no use for it


class Delay(Resident):
    given: Branch
    taken: Branch
    past: Past
    horizon: Horizon

    def __init__(self, layout: Layout, seconds: float, points: int = _POINTS) -> None:
        super().__init__(layout.owner.name)
        vars(self)["_source"] = layout.source(CONSTANT, [0.0], (0, 0))
        fill(self, "past", Past(delay=seconds, time=np.zeros(points), value=np.zeros(points)))

    def attach(self, state: CircuitState, tick: float, is_steady: bool) -> Record:
        if tick > self.past.delay:
            raise ModelError(
                f"The delay of {self.name()} is under dt. Shorten dt, or leave it out."
            )
        self.past.is_steady = is_steady
        horizon = Horizon(state=state, source=vars(self)["_source"], is_heeded=not tick)
        fill(self, "horizon", horizon)
        return self.past

    def name(self) -> str:
        return str(vars(self)["_label"])

    def take_up(self, newer: Any) -> None:
        if newer.past.delay != self.past.delay:
            raise ModelError(f"The delay of {self.name()} cannot change. Build a new simulation.")

    def complaint(self) -> str:
        return (
            f"{self.name()} holds more of its signal than {len(self.past.time):,} points can "
            "describe. Split it into several shorter delays."
        )

    def pre_step(self, circuit: CircuitView) -> None:
        past, horizon = self.past, self.horizon
        if not _note(past, circuit.time, circuit.current(self.given)):
            raise SimulationError("A delay is full.")
        if horizon.is_heeded:
            horizon.state.piece_end[horizon.source] = _straight_until(past, circuit.time)

    def step(self, circuit: CircuitView) -> None:
        if circuit.time > 0.0:
            circuit.stamp_current_source(
                0, self.taken, _recall(self.past, circuit.time - self.past.delay)
            )
        elif self.past.is_steady:
            circuit.stamp_current_gain(0, self.taken, self.given, 1.0)


@kernel
def _corner_after(past: Past, then: float) -> float:
    """Return when the input's next sharp corner was; or infinity, if none is among the next few."""
    first = _piece_at(past, then + 4.0 * resolution(then + past.delay)) + 1
    for k in range(first, min(past.last, first + 64)):
        before, after = _slope(past, k - 1), _slope(past, k)
        if abs(after - before) > 0.9 * max(abs(before), abs(after)):
            return past.time[_at(past, k)]
    return math.inf


class VariableDelay(Delay):
    """What it is to give may be so recent as to lie within the step that is being tried."""

    lag: Branch  # s

    def pre_step(self, circuit: CircuitView) -> None:
        if not _note(self.past, circuit.time, circuit.current(self.given)):
            raise SimulationError("A delay is full.")
        lag = circuit.current(self.lag)
        due = _corner_after(self.past, circuit.time - lag) + lag
        if due > circuit.time + 1e-7 * lag:
            circuit.request_time(due)

    def step(self, circuit: CircuitView) -> None:
        past, then = self.past, circuit.time - circuit.current(self.lag)
        known = past.time[_at(past, past.last)]
        if circuit.time > 0.0:
            share = (
                min((then - known) / (circuit.time - known + 1e-300), 1.0) if then > known else 0
            )
            circuit.stamp_current_source(0, self.taken, (1.0 - share) * _recall(past, then))
            circuit.stamp_current_gain(0, self.taken, self.given, share)
        elif past.is_steady:
            circuit.stamp_current_gain(0, self.taken, self.given, 1.0)


def variably_delayed(layout: Layout, x: Expression, lag: Expression, most: float) -> Expression:
    given, taken, late = (
        free_value(layout, n) for n in ("what is delayed", "the delay", "the lag")
    )
    place_expression(layout, (0, given), x)
    place_expression(layout, (0, late), lag)
    hook = VariableDelay(layout, most, _MORE_POINTS)
    layout.hooks.append((hook, [given, taken, late], layout.owner))
    return between(taken)


def delayed(layout: Layout, x: Expression, seconds: float) -> Expression:
    if seconds == 0:
        return x
    given, taken = free_value(layout, "what is delayed"), free_value(layout, "the delay")
    place_expression(layout, (0, given), x)
    layout.hooks.append((Delay(layout, seconds), [given, taken], layout.owner))
    return between(taken)


def delays_of(layout: Layout) -> list[tuple[int, int, float]]:
    """Return each delay's output and input, and its seconds.

    At rest it stamps -1 into G at that row and column. At the frequency s that is -exp(-s delay).
    """
    for logic, _, owner in layout.hooks:
        if isinstance(logic, VariableDelay):
            raise ModelError(f"{owner.label} has no small-signal model. Give it a fixed delay.")
    found = ((logic, unknowns) for logic, unknowns, _ in layout.hooks if isinstance(logic, Delay))
    return [(taken, given, logic.past.delay) for logic, (given, taken) in found]
