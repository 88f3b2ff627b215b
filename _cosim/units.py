"""Numbers as people type them: `4k7`, `238uH`, `20g`, `3000 rpm`."""

import functools
import re
from decimal import Decimal
from typing import Any

from _cosim.errors import ModelError, warn

NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?", re.ASCII)
# SPICE's multipliers as powers of ten; case does not matter, so M is milli.
MULTIPLIERS = {"t": 12, "g": 9, "meg": 6, "k": 3, "m": -3, "u": -6, "n": -9, "p": -12, "f": -15}
# The letter stands for the decimal point, as on a schematic: 4k7, 2R2.
_SCHEMATIC = re.compile(r"([+-]?\d+)(meg|[rkmunp])(\d+)(\D*)", re.IGNORECASE | re.ASCII)
_LOOKALIKES = str.maketrans("\u00b5\u03bc\u039c\u2212\u2126", "uuu-\u03a9")
# Spellings of a unit that need no library, with the power of ten that each stands for.
_SYMBOLS = {"ohm": {"ohm": 0, "ohms": 0, "r": 0, "\u03c9": 0}, "kg": {"g": -3}}
_SYMBOLS |= {unit: {unit.lower(): 0} for unit in "V A H F s m N W J Hz rad K T Wb".split()}
_STANDARD_GRAVITY = 9.80665  # m/s^2; makers print kg*cm for kgf*cm


def scaled(digits: str, power: int) -> float:
    """Return digits times a power of ten, rounded once, so that 4.7k is exactly 4700."""
    return float(Decimal(digits).scaleb(power))


def split_number(text: str) -> tuple[str, str] | None:
    """Split text into its digits and what follows them, or return None if it has no number."""
    text = text.strip().translate(_LOOKALIKES)
    if match := _SCHEMATIC.fullmatch(text):
        whole, letter, fraction, rest = match.groups()
        return f"{whole}.{fraction}", ("" if letter in "rR" else letter) + rest
    match = NUMBER.match(text)
    return (match[0], text[match.end() :]) if match else None


def read_quantity(text: str, unit: str | None, label: str) -> float:
    """Read text against `unit` first and as a SPICE multiplier second; return it in `unit`."""
    parts = split_number(text)
    if parts is None:
        raise ModelError(f"{label}: '{text}' is not a number. Write one such as 4.7, 1e-3 or 10u.")
    digits, suffix = parts
    word = suffix.strip()
    if not word:
        return float(digits)
    _refuse_ambiguous(digits, suffix, unit, label)
    if unit == "Hz" and word.lower() == "mhz" and word != "mHz":
        return scaled(digits, 6)
    for symbol, power in _SYMBOLS.get(unit or "", {}).items():
        prefix = word.lower().removesuffix(symbol)
        if word.lower().endswith(symbol) and (not prefix or prefix in MULTIPLIERS):
            return scaled(digits, power + MULTIPLIERS.get(prefix, 0))
    if word.lower() in MULTIPLIERS:
        if word == "M" and unit in ("ohm", "Hz"):
            warn(f"{label}: {text} is milli, as in SPICE. Write {digits}MEG for mega.")
        return scaled(digits, MULTIPLIERS[word.lower()])
    return _convert(float(digits), word, unit, f"{label}: '{text}'")


def _refuse_ambiguous(digits: str, suffix: str, unit: str | None, label: str) -> None:
    if unit == "m" and suffix.lower() == "m":
        readings = f"{digits} for metres or {digits}mm for millimetres"
    elif unit == "F" and suffix == "f":
        readings = f"{digits} for farads or {digits}fF for femtofarads"
    elif unit == "ohm" and re.fullmatch("M(?i:ohms?|\u03a9)", suffix.strip()):
        readings = f"{digits}meg for megohms or {digits}m for milliohms"
    else:
        return
    raise ModelError(f"{label}: '{digits}{suffix}' can be read two ways. Write {readings}.")


@functools.cache
def _registry() -> Any:
    import pint

    registry: Any = pint.UnitRegistry(on_redefinition="ignore")
    registry.define("Nm = newton * meter")
    registry.define("@alias revolutions_per_minute = RPM")
    registry.define("krpm = 1000 * rpm")
    registry.define("@alias turn = rev")
    return registry


def _convert(value: float, written: str, unit: str | None, label: str) -> float:
    """Convert any other unit with pint."""
    wanted = f"a value in {unit}" if unit else "a plain number"
    expression = re.sub(r"(?<=[A-Za-z])[-.\u00b7\u22c5](?=[A-Za-z])", "*", written)
    expression = re.sub(r"(?<=[A-Za-z])([23])\b", r"^\1", expression)
    expression = re.sub(r"\b(k?gf?|N|mN)(cm|mm)\b", r"\1*\2", expression)
    registry = _registry()
    try:
        if len(written) > 40 or re.search(r"\d\d|\d\W*(\^|\*\*)|^[\d,.]", expression):
            raise ValueError(written)
        given = registry.Quantity(value, registry.parse_units(expression))
    except Exception:  # pint raises many unrelated kinds for text that it cannot parse
        raise ModelError(f"{label} has an unknown unit. Give {wanted}.") from None
    target = registry.parse_units(unit or "")
    weight = given * _STANDARD_GRAVITY * registry("m/s^2") if given.check("[mass]") else None
    if given.check("[mass]*[length]"):
        weight = given * _STANDARD_GRAVITY * registry("m/s^2")
    for candidate in (given, weight):
        if candidate is not None and candidate.is_compatible_with(target):
            # To pint a radian is 1, which would turn 50 Hz into 50 rad/s.
            cycles = "hertz" in f"{candidate.units}{target}"
            if cycles and "radian" in str((1 * candidate.units / target).to_root_units().units):
                break
            return float(candidate.to(target).magnitude)
    raise ModelError(f"{label} has the wrong dimension. Give {wanted}.")


def format_quantity(value: float, unit: str) -> str:
    """Return a value with an SI prefix, such as '250 us'."""
    for power, prefix in ((6, "M"), (3, "k"), (0, ""), (-3, "m"), (-6, "u"), (-9, "n")):
        if abs(value) >= 10.0**power and not (unit == "s" and power > 0):
            return f"{value / 10.0**power:.6g} {prefix}{unit}"
    return f"{value:.6g} {unit}"
