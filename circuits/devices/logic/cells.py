"""Cells that several devices are made of, with their numbers by name."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from _cosim.errors import ModelError
from circuits.devices.blocks import broken_line, integrator
from circuits.devices.logic.board import Board, free_value
from circuits.devices.sources import VoltageSource
from circuits.events import cells
from circuits.events.network import LOW
from circuits.events.plan import ALWAYS_LOW, NetWire
from circuits.expressions.graph import Expression, apply, between, less, maximum
from circuits.expressions.operations import FLOOR
from circuits.expressions.placing import place_expression
from circuits.model.layout import Layout, Pair

Points = Sequence[tuple[float, float]]
Delays = tuple[float, float]  # s, of a rise and of a fall


def flip_flop(
    board: Board,
    kind: int,
    data: Sequence[NetWire],
    clock: NetWire,
    outputs: Sequence[NetWire],
    delays: Sequence[Delays],
    *,
    sets: NetWire = ALWAYS_LOW,
    resets: NetWire = ALWAYS_LOW,
    initial: float = LOW,
    conflict: float = LOW,
) -> None:
    """`delays` are those from the clock, set, reset and data; or one pair for all."""
    numbers = [each for pair in (list(delays) * 4)[:4] for each in pair]
    inputs = [clock, sets, resets, *data, ALWAYS_LOW][:5]
    board.cell(kind, inputs, outputs, [*numbers, initial, conflict])


def latch(board: Board, sets: NetWire, resets: NetWire, conflict: float = LOW) -> NetWire:
    """Return the output of a latch with no delay, which starts low."""
    output, others = board.wire(), {"sets": sets, "resets": resets}
    flip_flop(
        board, cells.D_FLIP_FLOP, [ALWAYS_LOW], ALWAYS_LOW, [output], [(0.0, 0.0)],
        initial=LOW, conflict=conflict, **others,
    )  # fmt: skip
    return output


def points_of(inputs: Any, outputs: Any) -> Points:
    if len(inputs) != len(outputs) or len(inputs) < 2 or any(b <= a for a, b in pairwise(inputs)):
        raise ModelError(
            "Its two arrays need the same length, of 2 or more, and the first must rise throughout."
        )
    return [(float(x), float(y)) for x, y in zip(inputs, outputs, strict=True)]


def flat(points: Points) -> list[float]:
    return [number for point in points for number in point]


def phase_of(layout: Layout, hertz: Expression, start: float = 0.0) -> Expression:
    """Return the integral of a frequency, in cycles."""
    phase = integrator(layout, start)
    place_expression(layout, (0, phase), hertz)
    return between(phase)


def fraction(phase: Expression) -> Expression:
    return phase - apply(FLOOR, phase)


def sense_expression(board: Board, is_true: Expression) -> NetWire:
    place_expression(board.layout, (0, level := free_value(board.layout, "a level")), is_true)
    return board.sense((level, 0), 0.5)


def _is_level(layout: Layout, control: Pair) -> bool:
    """Say whether a voltage is nothing, or is straight across a source that has no waveform."""
    return control[0] == control[1] or any(
        type(source) is VoltageSource
        and isinstance(source.value, float)
        and not (source.series_resistance or layout.startup)
        and {layout.nodes[node] for node in source.nodes} == set(control)
        for source in layout.elements
    )


def is_steady(layout: Layout, control: Pair, curve: Points) -> bool:
    """Say whether an oscillator's frequency changes only when something is set."""
    return _is_level(layout, control) or len({hertz for _, hertz in curve}) == 1


def steady_oscillator(
    board: Board, control: Pair, output: NetWire, wave: tuple[Points, float, float], delay: float
) -> None:
    """`wave` is the curve, the duty and the phase. The delay is shorter than any pulse."""
    curve, duty, phase = wave
    numbers = [1.0 - duty, phase - math.floor(phase), delay, *flat(curve)]
    board.cell(cells.OSCILLATOR, [board.voltage(control)], [output], numbers)


def oscillator(board: Board, control: Pair, curve: Points, duty: float, phase: float) -> NetWire:
    """Return a square wave that is low at the start of each cycle, its frequency on a curve.

    With a steady control it is all events. Otherwise the circuit integrates its phase.
    """
    if is_steady(board.layout, control, curve):
        steady_oscillator(board, control, wave := board.wire(), (curve, duty, phase), 0.0)
        return wave
    hertz = maximum(broken_line(between(*control), curve), 0.0)
    return ~sense_expression(board, less(fraction(phase_of(board.layout, hertz, phase)), 1 - duty))
