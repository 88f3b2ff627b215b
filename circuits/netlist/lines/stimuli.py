"""Reads V and I lines."""

import math
import re
from collections.abc import Callable
from typing import Any

from _cosim.errors import ModelError
from circuits.devices.controlled import BehavioralCurrent, BehavioralVoltage
from circuits.devices.sources import (
    CurrentSource,
    ModulatedCurrent,
    ModulatedVoltage,
    VoltageSource,
)
from circuits.expressions import graph
from circuits.expressions.functions import is_fixed
from circuits.expressions.graph import Expression, apply, exp, maximum
from circuits.expressions.operations import SIN
from circuits.model.element import Element
from circuits.model.waveforms import Exponential, PiecewiseLinear, Pulse, Sine, Waveform, amplified
from circuits.netlist.lines.line import Line
from circuits.netlist.lines.noises import transient_noise, transient_random
from circuits.netlist.lines.points import MAX_POINTS, with_points
from circuits.netlist.slips import decimal_comma

_TIME = Expression(graph.TIME)
_NOISES = {"trnoise": (transient_noise, 7), "trrandom": (transient_random, 5)}
_SMALL_SIGNALS = ("ac", "distof1", "distof2")  # the last two are for an analysis that is not run


def read_source(line: Line) -> Element:
    is_voltage = line.letter == "v"
    # Sources take their keywords with or without an equals sign.
    line.rest = re.sub(r"(?i)(?<=\s)(dc|ac|pulse|sine?|pwl|exp|sffm|am)\s*=", r"\1 ", line.rest)
    if (start := line.rest.lower().find("pwl")) >= 0:
        points = re.sub(r"(?<=\s)\+\s+(?=[\d.])", "+", line.rest[start:])
        line.rest = line.rest[:start] + with_points(line.card, points, "V" if is_voltage else "A")
    line.split()
    a, b = line.nodes(2)
    more = line.take(rser="series_resistance") if is_voltage else {}
    count = 1.0 if is_voltage else line.take(m="m").get("m", 1.0)
    if line.flag("load"):
        line.warn(
            f"{line.own_name}: load is not modelled, so it drives its current at any voltage."
        )
    level, waveform = _level_and_waveform(line, more)
    line.finish(*["cpar"] * (not more.get("series_resistance") and is_voltage))
    if isinstance(level, Expression) and not waveform:
        if any(more.values()):
            line.warn(f"{line.own_name}: AC and Rser have no effect on a source of this kind.")
        kind = BehavioralVoltage if is_voltage else BehavioralCurrent
        return kind(line.name, a, b, count * level)
    more["dc"] = count * level if waveform and isinstance(level, float) else None
    more |= {"ac_magnitude": count * more["ac_magnitude"]} if "ac_magnitude" in more else {}
    if isinstance(waveform, Expression):
        first = line.scope.fixed(graph.rebuild(waveform, lambda *_: graph.wrap(0.0)))
        more["variation"] = count * (waveform - first)
        modulated = ModulatedVoltage if is_voltage else ModulatedCurrent
        return modulated(line.name, a, b, count * first, **more)
    value = amplified(waveform, count) if waveform else count * (level or 0.0)
    return (VoltageSource if is_voltage else CurrentSource)(line.name, a, b, value, **more)


def _level_and_waveform(
    line: Line, more: dict[str, Any]
) -> tuple[Any, Waveform | Expression | None]:
    """Read a source's words, and put what they say of `.ac` into `more`."""
    level = waveform = None
    while line.words:
        keyword = line.peek()
        if keyword in _WAVEFORMS and waveform is None:
            line.word(keyword)
            waveform = _WAVEFORMS[keyword](line)
        elif keyword in _SMALL_SIGNALS:
            line.word(keyword)
            size, degrees = (line.number() if line.has_number() else usual for usual in (1.0, 0.0))
            if keyword == "ac":
                more |= {"ac_magnitude": size, "ac_phase": _radians(degrees)}
        elif keyword == "dc":
            line.word(keyword)
        elif keyword in _NOISES and waveform is None:
            line.word(keyword)
            draw, count = _NOISES[keyword]
            numbers = _numbers(line, keyword.upper(), 2, count)
            waveform = draw(line, numbers, level if isinstance(level, float) else 0.0)
        elif level is None and (line.has_number() or len(line.words) == 1):
            level = _level(line)
        elif level is None and waveform is None:
            raise ModelError(f"Cannot read '{keyword}'. Write a level, PULSE, PWL, SIN or EXP.")
        else:
            break
    return level, waveform


def _radians(degrees: float) -> float:
    return math.radians(math.fmod(degrees, 360.0))


def _level(line: Line) -> float | Expression:
    text = line.word("its value")
    varying = text[0] in "{'" and line.scope.expression(text)
    return varying if varying and not is_fixed(varying) else line.scope.number(text)


def _numbers(line: Line, name: str, least: int, most: int) -> list[float]:
    """Take a waveform's numbers, and pad them with NaN for those that are left out."""
    found = []
    if line.rest.count(",") < len(line.words) / 2:  # spaces part most of its numbers
        line.warn(decimal_comma(line.rest.upper().partition(name)[2].lower()))
    while line.has_number():
        found.append(line.number())
    if line.words and line.peek() not in ("dc", *_SMALL_SIGNALS):
        line.finish()
    if not least <= len(found) <= most:
        raise ModelError(f"{name} takes {least} to {most} numbers, but has {len(found)}.")
    return found + [math.nan] * (most - len(found))


def _or(value: float, default: float) -> float:
    return default if value == 0 or math.isnan(value) else value


def _pulse(line: Line) -> Waveform:
    low, high, delay, rise, fall, width, period, cycles = _numbers(line, "PULSE", 2, 8)
    step, period = line.scope.shared.time_step, _or(period, math.inf)
    is_triangle = width == 0 and period < math.inf
    width = 0.0 if is_triangle else _or(width, math.inf)
    times = _or(delay, 0.0), _or(rise, step), _or(fall, step), width, period
    return Pulse(low, high, *times, _or(cycles, math.inf))


def _wave(frequency: float, time: Expression, phase: Any = 0.0) -> Expression:
    return apply(SIN, 2.0 * math.pi * frequency * time + phase)


def _sine(line: Line) -> Waveform | Expression:
    if len(line.words) > 2:
        line.warn_of_milli(line.words[-3], "hertz")
    offset, amplitude, frequency, *rest = _numbers(line, "SIN", 2, 7)
    delay, damping, degrees, cycles = (_or(each, 0.0) for each in rest)
    frequency = _or(frequency, 1.0 / (line.scope.shared.stop or 1.0))
    phase = _radians(degrees)
    if not cycles:
        return Sine(offset, amplitude, frequency, delay, damping, phase)
    since = graph.minimum(maximum(_TIME - delay, 0.0), cycles / frequency)
    return offset + amplitude * exp(-damping * since) * _wave(frequency, since, phase)


def _carrier(line: Line, name: str, carrier: float, signal: float) -> None:
    if signal > carrier:
        line.warn(
            f"The carrier, {carrier:g} Hz, is slower than its signal. {name} takes its numbers in "
            "the order of ngspice 39; later versions have another."
        )


def _after(delay: float, wave: Expression) -> Expression:
    return graph.select(graph.less(delay, _TIME), wave, 0.0)


def _frequency_modulated(line: Line) -> Expression:
    """Only later versions of ngspice take eight numbers, of which the sixth is a delay."""
    offset, amplitude, *rest, last = _numbers(line, "SFFM", 2, 8)
    delay = 0.0
    if not math.isnan(last):
        delay, rest[3] = rest[3], last
    carrier, index, signal, carrier_phase, signal_phase = (_or(x, 0.0) for x in rest)
    carrier, signal = (x or 1.0 / (line.scope.shared.stop or 1.0) for x in (carrier, signal))
    _carrier(line, "SFFM", carrier, signal if index else 0.0)
    if not math.isnan(last) and index > carrier / signal:
        index = carrier / signal
        line.warn(
            f"As in ngspice 46, SFFM's index is cut to {index:g}, its carrier over its signal."
        )
    swing = index * _wave(signal, _TIME - delay, _radians(signal_phase))
    wave = offset + amplitude * _wave(carrier, _TIME - delay, swing + _radians(carrier_phase))
    return _after(delay, wave) if delay else wave


def _amplitude_modulated(line: Line) -> Expression:
    """Later versions of ngspice have eight numbers, and a carrier where 39 has its delay."""
    given = _numbers(line, "AM", 4, 8)
    numbers = [_or(x, 0.0) for x in given]
    if not math.isnan(given[7]) or numbers[4] > max(numbers[3], line.scope.shared.stop or 1.0):
        offset, level, depth, signal, carrier, delay, *degrees_of = numbers
        envelope = level + depth * _wave(signal, _TIME - delay, _radians(degrees_of[0]))
        wave = offset + envelope * _wave(carrier, _TIME - delay, _radians(degrees_of[1]))
        return _after(delay, wave) if delay else wave
    amplitude, offset, signal, carrier, delay, idle_phase, degrees, _ = numbers
    signal = signal or 1.0 / (line.scope.shared.stop or 1.0)
    _carrier(line, "AM", carrier, signal)
    if idle_phase and idle_phase != degrees:
        line.warn("As in ngspice 39, AM's sixth number has no effect; the seventh is the phase.")
    since, phase = _TIME - delay, _radians(degrees)
    wave = amplitude * (offset + _wave(signal, since, phase)) * _wave(carrier, since, phase)
    return _after(delay, wave) if delay or phase else wave


def _exponential(line: Line) -> Waveform:
    low, high, rise_delay, rise, fall_delay, fall = _numbers(line, "EXP", 2, 6)
    step = line.scope.shared.time_step
    rise, fall = _or(rise, step or 1e-12), _or(fall, step or 1e-12)
    if rise_delay == 0 and step > 0.01 * rise:
        line.warn(
            f"EXP starts at 0, as written; ngspice would wait one step of .tran, {step:g} s. "
            "Write a delay such as 1f to have both start at once."
        )
    rise_delay = step if math.isnan(rise_delay) else rise_delay
    fall_delay = _or(fall_delay, rise_delay + step if step else math.inf)
    return Exponential(low, high, rise_delay, rise, fall_delay, fall)


def _points(line: Line, origin: float = 0.0) -> list[tuple[float, float]]:
    points: list[tuple[float, float]] = []
    while line.has_number():
        is_relative = line.peek().startswith("+") and points  # LTspice's way to count on
        time = line.number() + (points[-1][0] if is_relative else origin)
        if not line.has_number():
            raise ModelError("PWL needs its numbers in pairs: a time, and a level.")
        points.append((time, line.number()))
    return points


def _piecewise(line: Line) -> Waveform:
    given = line.take(r="repeat", td="delay", time_scale_factor="time", value_scale_factor="level")
    points, repeat = _points(line), given.get("repeat")
    while line.peek() == "repeat" and repeat is None:
        line.word("repeat")
        forever = line.flag("forever")
        line.words = line.words[:-1] if line.peek() == "for" else line.words
        count = 1 if forever else int(line.number("the number of repeats"))
        start = points[-1][0] if points else 0.0
        cycle = _points(line, start)
        if (
            not cycle
            or line.word("ENDREPEAT").lower() != "endrepeat"
            or count * len(cycle) > MAX_POINTS
        ):
            raise ModelError(f"REPEAT needs 1 to {MAX_POINTS:,} points in all, and then ENDREPEAT.")
        span = cycle[-1][0] - start
        points += [(time + k * span, level) for k in range(count) for time, level in cycle]
        repeat = start if forever else None
        points += _points(line)
    stretch, delay = given.get("time", 1.0), given.get("delay", 0.0)
    points = [(delay + stretch * time, given.get("level", 1.0) * level) for time, level in points]
    return PiecewiseLinear(
        points, None if repeat is None or repeat < 0 else delay + stretch * repeat
    )


_WAVEFORMS: dict[str, Callable[[Line], Waveform | Expression]] = {
    "pulse": _pulse,
    "sin": _sine,
    "sine": _sine,
    "sffm": _frequency_modulated,
    "am": _amplitude_modulated,
    "exp": _exponential,
    "pwl": _piecewise,
}
