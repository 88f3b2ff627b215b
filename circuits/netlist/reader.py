"""Reads a netlist of R, C, L, V, I, D, S and X lines into a Circuit."""

import math
import os
import re
from collections.abc import Mapping
from typing import Any

from _cosim.errors import ModelError, suggest, warn
from _cosim.files import read_text
from _cosim.units import MULTIPLIERS, scaled, split_number
from circuits.circuit import Circuit
from circuits.devices.diode import Diode
from circuits.devices.passive import Capacitor, Inductor, Resistor
from circuits.devices.sources import CurrentSource, VoltageSource
from circuits.devices.switch import Switch
from circuits.element import Element, node_name
from circuits.waveforms import Exponential, PiecewiseLinear, Pulse, Sine

_MODELS = {
    "d": {"is": "saturation_current", "n": "emission_coefficient", "rs": "series_resistance"},
    "sw": {"vt": "threshold", "vh": "hysteresis", "ron": "on_resistance", "roff": "off_resistance"},
}


def read_netlist(path: str | os.PathLike[str], parts: Mapping[str, type[Element]]) -> Circuit:
    """Read a file. `parts` maps the type on an X line to its class."""
    title, *lines = read_text(path).splitlines() or [""]
    cards: list[tuple[str, str]] = []
    for number, line in enumerate(lines, 2):
        line = line.partition(";")[0].strip()
        if line.lower() == ".end":
            break
        if line.startswith("+") and cards:
            cards[-1] = cards[-1][0], f"{cards[-1][1]} {line[1:]}"
        elif line and not line.startswith("*"):
            cards.append((f"{path}, line {number}: ", line))
    reader = _Reader(Circuit(title=title.strip()), parts)
    for origin, text in sorted(cards, key=lambda card: not card[1].startswith(".")):
        try:
            reader.read(origin, re.sub(r"\s*=\s*", "=", text))
        except ModelError as problem:
            raise ModelError(f"{origin}{problem}\n    {text}") from None
        except (IndexError, TypeError):
            raise ModelError(f"{origin}Wrong number of fields.\n    {text}") from None
    return reader.circuit


def _number(text: str) -> float:
    digits, suffix = split_number(text) or ("", "")
    if not digits or not (suffix.isalpha() or not suffix):
        raise ModelError(f"'{text}' is not a number. Write one such as 4.7k.")
    suffix = suffix.lower()
    return scaled(digits, MULTIPLIERS.get(suffix[:3], MULTIPLIERS.get(suffix[:1], 0)))


def _words(text: str) -> list[str]:
    return re.sub(r"[(),]", " ", text).lower().split()


class _Reader:
    def __init__(self, circuit: Circuit, parts: Mapping[str, type[Element]]) -> None:
        self.circuit, self.parts = circuit, parts
        self.models: dict[str, dict[str, float]] = {}
        self.step = 0.0
        circuit.from_operating_point = True

    def read(self, origin: str, text: str) -> None:
        if text.startswith("."):
            self._command(text)
            return
        element = self._element(text)
        element.origin = origin
        self.circuit.add(element)

    def _command(self, text: str) -> None:
        command, *words = _words(text)
        circuit = self.circuit
        if command == ".tran":
            circuit.from_operating_point = "uic" not in words
            times = [_number(word) for word in words if word != "uic"] + [0.0, 0.0]
            self.step, circuit.stop, circuit.record_from = times[:3]
            circuit.max_step = times[3] or self.step or None
        elif command == ".print":
            circuit.printed += re.findall(r"\w\([^)]*\)|\S+", text.lower())[2:]
        elif command == ".ic":
            for node, volts in re.findall(r"v\((\S+?)\)=(\S+)", text.lower()):
                circuit.initial_voltages[node_name(node)] = _number(volts)
        elif command == ".model" and words[1] in _MODELS:
            given = {key: value for key, _, value in (word.partition("=") for word in words[2:])}
            names = _MODELS[words[1]]
            if unknown := given.keys() - names.keys():
                warn(f"Model {words[0]}: {', '.join(sorted(unknown))} is not modelled.")
            self.models[words[0]] = {names[k]: _number(v) for k, v in given.items() if k in names}
        else:
            raise ModelError(f"{command} is not supported. Remove the line.")

    def _element(self, text: str) -> Element:
        name, *fields = re.findall(r'(?:[^\s"]|"[^"]*")+', text)
        plain = [field for field in fields if "=" not in field]
        named = {k.lower(): v for k, _, v in (f.partition("=") for f in fields if "=" in f)}
        letter = name[0].lower()
        if letter == "x":
            kind = plain.pop().lower()
            if kind not in self.parts:
                raise ModelError(f"There is no part '{kind}'. {suggest(kind, self.parts)}")
            return self.parts[kind](name, *plain, **{k: v.strip('"') for k, v in named.items()})
        if letter in "vi":
            source = VoltageSource if letter == "v" else CurrentSource
            return source(name, *fields[:2], self._waveform(_words(" ".join(fields[2:]))))
        if letter in "ds":
            model = plain.pop().lower()
            if model not in self.models:
                raise ModelError(f"There is no model '{model}'. {suggest(model, self.models)}")
            return (Diode if letter == "d" else Switch)(name, *plain, **self.models[model])
        if letter not in "rcl":
            raise ModelError(f"Elements of the letter {name[0]} are not supported.")
        passive = {"r": Resistor, "c": Capacitor, "l": Inductor}[letter]
        initial = "initial_voltage" if letter == "c" else "initial_current"
        values = {initial if k == "ic" else k: _number(v) for k, v in named.items()}
        return passive(name, *plain[:2], *map(_number, plain[2:]), **values)

    def _waveform(self, words: list[str]) -> Any:
        words = [word for word in words if word != "dc"]
        if len(words) < 2:
            return _number(words[0]) if words else 0.0
        kind, *rest = words if words[0].isalpha() else words[1:]
        values = list(map(_number, rest))
        if kind == "pulse":
            values += [0.0] * (7 - len(values))
            edges = [time or self.step for time in values[3:5]]
            return Pulse(*values[:3], *edges, *(time or math.inf for time in values[5:]))
        if kind == "pwl" and len(values) % 2 == 0:
            return PiecewiseLinear(zip(values[::2], values[1::2], strict=True))
        if kind in ("sin", "sine"):
            return Sine(*values[:5], *map(math.radians, values[5:]))
        if kind == "exp":
            return Exponential(*values)
        raise ModelError(f"Cannot read '{kind}'. Write a level, PULSE, PWL (in pairs), SIN or EXP.")
