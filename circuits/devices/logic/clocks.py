"""Finds the fast PULSE sources that logic reads, whose edges it can work out for itself."""

import math
import operator
from collections.abc import Sequence
from itertools import chain, pairwise

from circuits.devices.sources import VoltageSource
from circuits.events.network import HIGH, LOW
from circuits.model.layout import Layout, Pair
from circuits.model.waveforms import PULSE

_SLOWEST = 1e-5  # s, the period; a slower one costs little, and may be changed during a run


def clock_at(layout: Layout, control: Pair) -> int | None:
    """Return the number of the source, if a voltage is that of one that pulses for ever."""
    for k, (kind, numbers, _, _, owner) in enumerate(layout.sources):
        if kind == PULSE and type(owner) is VoltageSource and not owner.series_resistance:
            _, _, delay, rise, fall, width, period, cycles = numbers
            is_plain = (
                delay >= 0 and rise + width + fall <= period <= _SLOWEST and cycles == math.inf
            )
            is_here = tuple(layout.nodes[node] for node in owner.nodes) == control
            if is_plain and is_here and not layout.startup and delay + rise > 0:
                return k
    return None


def sequence_of(pulse: Sequence[float], thresholds: Sequence[tuple[float, float]]) -> list[float]:
    """Return a SEQUENCE cell's numbers, for the mean of comparators at (falling, rising)."""
    first, second, delay, rise, fall, width, period, _ = pulse
    share, changes = 1.0 / len(thresholds), []
    level = sum(share for _, rising in thresholds if first > rising)
    for falling, rising in thresholds:
        there, back = (falling, rising) if first > rising else (rising, falling)
        way = -share if first > rising else share
        if (second - there) * way > 0:
            changes.append((delay + rise * (there - first) / (second - first), way))
            if (back - first) * way < 0:  # it never comes back, so it is no clock
                return []
            changes.append((delay + rise + width + fall * (back - second) / (first - second), -way))
    numbers = [period, level]
    for time, change in sorted(changes, key=lambda each: each[0]):
        numbers += [time, level := level + change]
    return numbers


def delayed_sequence(numbers: list[float], rise: float, fall: float, inertial: bool) -> list[float]:
    """Return a SEQUENCE's numbers behind a buffer; or none, if one edge would cancel another."""
    period, times, levels = numbers[0], numbers[2::2], numbers[1::2]
    later = [
        time + (rise if after == HIGH or before == LOW else fall)
        for time, (before, after) in zip(times, pairwise(levels), strict=True)
    ]
    bounds = times if inertial else later
    if not times or any(map(operator.ge, later, [*bounds[1:], bounds[0] + period])):
        return []
    return [period, levels[0], *chain.from_iterable(zip(later, levels[1:], strict=True))]


def is_only_a_clock(layout: Layout, source: int, sensed: set[int]) -> bool:
    """Say whether no equation, guard or hook depends on a source. `sensed` are read by logic."""
    *_, branch, owner = layout.sources[source]
    nodes = [layout.nodes[node] for node in owner.nodes]
    own = {branch, *nodes} - {0}
    used = sensed | {
        k for *pairs, _, _, by in layout.stamps if by is not owner for p in pairs for k in p
    }
    used |= {k for term in layout.terms for pair in (term[:2], *term.controls) for k in pair}
    used |= {row[key] for row, _, _ in layout.switches for key in ("a", "b", "plus", "minus")}
    used |= {k for _, unknowns, _ in layout.hooks for k in unknowns}
    used |= {k for other in layout.sources if other[-1] is not owner for k in other[2:4]}
    return not own & used
