"""Source waveforms, with SPICE's meanings. Levels are in V or A, and times in s."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from itertools import pairwise
from typing import ClassVar

from _cosim.declared.declarations import read_number
from _cosim.errors import ModelError, warn

CONSTANT, PULSE, PIECEWISE, SINE, EXPONENTIAL = range(5)
Value = float | str


@dataclass(frozen=True)
class Waveform:
    """Base of the waveforms; `_numbers` is what `sources.py` reads for its `_kind`."""

    _kind: ClassVar[int]
    _levels: ClassVar[int] = 2  # how many of the first fields are levels; the rest are times
    _units: ClassVar[dict[str, str | None]] = {}

    def _numbers(self, unit: str, label: str) -> list[float]:
        found = []
        for field in fields(self):
            its_unit = field_units(self, unit)[field.name]
            value = read_number(getattr(self, field.name), its_unit, f"{label} {field.name}")
            if (not math.isfinite(value) and value != field.default) or (
                its_unit in ("s", "Hz") and value < 0 and field.name != "delay"
            ):
                raise ModelError(f"{label} {field.name} is {value:g}; give a finite, positive one.")
            found.append(value)
        return found


def field_units(wave: Waveform, unit: str) -> dict[str, str | None]:
    """Return the unit of each field of a waveform whose levels are in `unit`."""
    return {
        field.name: unit if number < wave._levels else wave._units.get(field.name, "s")
        for number, field in enumerate(fields(wave))
    }


def encode(value: Waveform | float, unit: str, label: str) -> tuple[int, list[float]]:
    """Return the kind and the numbers that the kernels read, or raise if they cannot be."""
    if isinstance(value, Waveform):
        return value._kind, value._numbers(unit, label)
    return CONSTANT, [float(value)]


def amplified(wave: Waveform, factor: float) -> Waveform:
    """Return a waveform of plain numbers with its levels multiplied."""
    if factor == 1.0:
        return wave
    if isinstance(wave, PiecewiseLinear):
        return replace(wave, points=[(time, factor * float(level)) for time, level in wave.points])
    levels = [field.name for field in fields(wave)[: wave._levels]]
    return replace(wave, **{name: factor * getattr(wave, name) for name in levels})


@dataclass(frozen=True)
class Pulse(Waveform):
    """Rises from `low` after `delay`, stays `width` at `high`, falls, and repeats each `period`."""

    _kind = PULSE
    low: Value
    high: Value
    delay: Value = 0.0
    rise: Value = 0.0
    fall: Value = 0.0
    width: Value = math.inf
    period: Value = math.inf
    cycles: Value = math.inf
    _units = {"cycles": None}

    def _numbers(self, unit: str, label: str) -> list[float]:
        found = super()._numbers(unit, label)
        if found[6] <= 0:
            raise ModelError(f"{label} period is 0; give a positive one, or leave it out.")
        if found[3] == 0 and found[5] == math.inf and found[6] < math.inf:
            raise ModelError(f"{label} has a period but no width, so it never falls. Add width=.")
        return found


@dataclass(frozen=True)
class PiecewiseLinear(Waveform):
    """Straight lines through points (time, level); two points at one time make a step.

    After the last point it holds its level, or goes on again and again from the time `repeat`.
    """

    _kind = PIECEWISE
    points: Iterable[tuple[Value, Value]]
    repeat: Value | None = None

    def __post_init__(self) -> None:
        if isinstance(self.points, Iterable):  # anything else is refused with the source's name
            object.__setattr__(self, "points", tuple(self.points))

    def _numbers(self, unit: str, label: str) -> list[float]:
        try:
            pairs = [(time, level) for time, level in self.points]
        except (TypeError, ValueError):
            pairs = []
        times = [read_number(time, "s", label) for time, _ in pairs]
        levels = [read_number(level, unit, label) for _, level in pairs]
        if not pairs or not all(map(math.isfinite, times + levels)):
            raise ModelError(f"{label} needs points, each a finite time with a finite level.")
        for earlier, later in pairwise(times):
            if later < earlier:
                raise ModelError(f"{label}: time {later:g} follows {earlier:g}. Sort the points.")
        if self.repeat is None:
            return times + levels
        repeat = read_number(self.repeat, "s", f"{label} repeat")
        if not 0 <= repeat < times[-1]:
            raise ModelError(
                f"{label} repeats from {repeat:g} s. Give a time before its last point."
            )
        return [*times, *levels, repeat]


@dataclass(frozen=True)
class Sine(Waveform):
    """offset + amplitude exp(-damping t) sin(2 pi frequency t + phase), t counted from `delay`."""

    _kind = SINE
    offset: Value
    amplitude: Value
    frequency: Value
    delay: Value = 0.0
    damping: Value = 0.0
    phase: Value = 0.0  # rad
    _units = {"frequency": "Hz", "damping": "1/s", "phase": "rad"}

    def __post_init__(self) -> None:
        check_phase(self.phase, "A Sine's phase")


def check_phase(given: Value, label: str) -> None:
    """Warn of a bare number that is more likely in degrees."""
    radians = read_number(given, "rad", label)
    has_unit = isinstance(given, str) and not given.strip()[-1].isdigit()
    if not has_unit and 1.001 * math.tau < abs(radians) < math.inf:
        warn(
            f"{label} of {radians:g} is taken as radians. For degrees, write "
            f"'{radians:g} deg'; to accept it, '{radians:g} rad'."
        )


@dataclass(frozen=True)
class Exponential(Waveform):
    """Heads for `high` from `rise_delay` and back for `low` from `fall_delay`."""

    _kind = EXPONENTIAL
    low: Value
    high: Value
    rise_delay: Value
    rise_time_constant: Value
    fall_delay: Value = math.inf
    fall_time_constant: Value = math.inf

    def _numbers(self, unit: str, label: str) -> list[float]:
        found = super()._numbers(unit, label)
        if found[4] < math.inf and found[5] == math.inf:
            raise ModelError(f"{label} has a fall_delay but never falls. Add fall_time_constant=.")
        return found
