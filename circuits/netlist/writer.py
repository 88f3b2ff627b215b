"""Writes a circuit as a netlist that reads back to the same circuit, with subcircuits flattened.

A name that does not start with its line's letter is given it. What no line can say is a comment.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from _cosim.declared.declarations import declarations_of
from _cosim.declared.table import Table
from circuits.devices import controlled, passive, sources
from circuits.devices.base import Modelled, spice_names_of
from circuits.devices.catalogue import DEVICE_TYPES
from circuits.devices.code_models.base import CodeModel, Port, forms_of
from circuits.devices.code_models.special import SpecialFunction
from circuits.devices.filters import Filter
from circuits.devices.lines import TransmissionLine
from circuits.devices.numerical.devices import NumericalDevice
from circuits.devices.semiconductors.diode import IdealDiode
from circuits.devices.semiconductors.heated import HeatedVDMOS
from circuits.expressions import graph
from circuits.expressions import operations as op
from circuits.expressions.graph import Expression, walk
from circuits.expressions.parser import Names, parse
from circuits.model import waveforms
from circuits.model.circuit import ZERO_CELSIUS, Circuit, as_text, directives_of
from circuits.model.element import Element, given_to
from circuits.netlist.library import Subcircuit
from circuits.netlist.models import TYPES, VBIC_TYPES

_LETTERS: dict[type, str] = {
    **{kind: letter for letter, kind in [*TYPES.values(), *VBIC_TYPES.values()] if kind},
    IdealDiode: "d",
    passive.Resistor: "r",
    passive.Capacitor: "c",
    passive.Inductor: "l",
    passive.InductorCoupling: "k",
    sources.VoltageSource: "v",
    sources.CurrentSource: "i",
    controlled.VCVS: "e",
    controlled.CCCS: "f",
    controlled.VCCS: "g",
    controlled.CCVS: "h",
    controlled.BehavioralVoltage: "b",
    controlled.BehavioralCurrent: "b",
    **dict.fromkeys((sources.ModulatedVoltage, sources.ModulatedCurrent), "b"),
    **dict.fromkeys((CodeModel, SpecialFunction), "a"),
    TransmissionLine: "t",
}
_KEYS = {"series_resistance": "rser", "series_inductance": "lser", "parallel_resistance": "rpar"}
_KEYS |= {"parallel_capacitance": "cpar", "initial_voltage": "ic", "initial_current": "ic"}
_KEYS |= {"drift": "tc1", "curvature": "tc2", "impedance": "z0", "delay": "td"}
_ON_THE_LINE = {"multiplicity": "m", "temperature_rise": "dtemp"}
_IN_CELSIUS = {"temperature": "temp", "nominal_temperature": "tnom"}
_FORMS = dict(enumerate("({}+{}) ({}-{}) ({}*{}) ({}/{}) ({}<{}) ({}=={}) ({}?{}:{})".split()))
_FORMS |= {op.MINIMUM: "min({},{})", op.MAXIMUM: "max({},{})", op.CLAMP: "max({1},min({0},{2}))"}
_FORMS |= {op.POWER: "pow({},{})", op.ATAN2: "atan2({},{})", graph.RATE: "ddt({})"}
_FORMS |= {getattr(op, n.upper()): n + "({})" for n in "abs sqrt exp ln sin cos tanh floor".split()}
_FORMS |= {graph.TIME: "time", graph.TEMPERATURE: "temp"}
_LONGEST = 100_000  # characters of an expression, whose shared parts are written out each time


def _number(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"[{' '.join(map(_number, value.tolist()))}]"
    return f'"{value}"' if isinstance(value, str) else repr(float(value)).removesuffix(".0")


def _settings(values: dict[str, Any]) -> list[str]:
    return [f"{_KEYS.get(key, key)}={_number(x)}" for key, x in values.items() if x is not None]


def _letter(element: Element) -> str:
    return next((_LETTERS[kind] for kind in type(element).__mro__ if kind in _LETTERS), "x")


def _port(port: Port) -> str:
    kind = f"%{port.kind}{'d' * (len(port.names) == 2)} " * (port.kind != "d")
    return f"{kind}{'~' * port.is_inverted}{' '.join(port.names)}"


class _Writer:
    def __init__(self, circuit: Circuit) -> None:
        self.circuit, self.models = circuit, dict[str, str]()  # the name of each model's text
        self.names: dict[str, str] = {}
        for element in circuit:
            letter, name = _letter(element).upper(), element.name
            while name[0].upper() != letter or (name != element.name and name in circuit):
                name = letter + name
            self.names[element.name.lower()] = name

    def name(self, name: object) -> str:
        return self.names.get(str(name).lower(), str(name))

    def model(self, text: str) -> str:
        return self.models.setdefault(text, f"model{len(self.models) + 1}")

    def expression(self, root: Expression | str) -> str:
        texts: dict[Expression, str] = {}
        for node in walk(root if isinstance(root, Expression) else parse(root, Names())):
            operands = [texts[each] for each in node.operands]
            if node.kind == graph.CONSTANT:
                text = f"({node.data!r})" if node.data < 0 else _number(node.data)
            elif node.kind == graph.VOLTAGE:
                text = f"v({','.join(node.data).removesuffix(',0')})"
            elif node.kind == graph.CURRENT:
                text = f"i({self.name(node.data)})"
            elif node.kind in (op.TABLE, graph.INTEGRAL):
                numbers = ",".join(map(_number, np.ravel(node.data).tolist()))
                text = f"{'table' if node.kind == op.TABLE else 'idt'}({operands[0]},{numbers})"
            else:
                text = _FORMS[node.kind].format(*operands)
            texts[node] = text if len(text) < _LONGEST else "..."
        return f"{{{text}}}"

    def source(self, source: Any) -> list[str]:
        kind, numbers = waveforms.encode(source.value, source.unit, source.name)
        words = [] if source.dc is None else ["DC", _number(source.dc)]
        if source.ac_magnitude:
            words += ["AC", _number(source.ac_magnitude), _number(math.degrees(source.ac_phase))]
        more = _settings({"rser": source.parameters.get("series_resistance") or None})
        if kind == waveforms.CONSTANT:
            return [_number(numbers[0]), *words[2 * (source.dc is not None) :], *more]
        if kind == waveforms.PIECEWISE:
            count = len(numbers) // 2
            more += _settings({"r": numbers[-1] if len(numbers) % 2 else None})
            numbers = (
                np.column_stack([numbers[:count], numbers[count : 2 * count]]).ravel().tolist()
            )
        elif kind == waveforms.SINE:
            numbers[5] = math.degrees(numbers[5])
        elif kind == waveforms.PULSE:  # on a line, an edge of 0 takes one step of .tran
            numbers[3:5] = [edge or 1e-18 for edge in numbers[3:5]]
        while numbers[-1] == math.inf and kind == waveforms.PULSE:
            numbers.pop()
        inside = " ".join(_number(min(x, 1e30)) for x in numbers)
        return [*words, f"{('', 'PULSE', 'PWL', 'SIN', 'EXP')[kind]}({inside})", *more]

    def modelled(self, element: Any, given: dict[str, Any]) -> list[str]:
        kind, words = type(element), [self.name(given.pop("control"))] if "control" in given else []
        words += [str(given.pop("substrate"))] if given.get("substrate") else []
        own = {key: given.pop(name) for name, key in _ON_THE_LINE.items() if name in given}
        flags = ["on"] * bool(given.pop("closed", False)) + ["thermal"] * (kind is HeatedVDMOS)
        keys = {name: key for key, name in reversed(spice_names_of(kind).items())}
        values = {keys[name]: x for name, x in given.items() if name in keys and x != math.inf}
        values |= {key: given[n] - ZERO_CELSIUS for n, key in _IN_CELSIUS.items() if given.get(n)}
        values |= {"ron": element.on_resistance} if kind is IdealDiode else {}
        types = [*TYPES.items(), *VBIC_TYPES.items()]
        type_name = next((n for n, (_, k) in types if k and issubclass(kind, k)), "d")
        card = " ".join(f"{key}={_number(x)}" for key, x in values.items() if x is not None)
        if isinstance(element, NumericalDevice):
            own |= {key: x for key, x in values.items() if key in ("area", "w", "temp")}
            lines = [f"{type_name} level={element.dimensions}", *element.cards.splitlines()]
            lines.insert(1, f"options tnom={_number(element.nominal_temperature)}")
            return [self.model("\n+ ".join(lines)), *_settings(own)]
        return [*words, self.model(f"{type_name}({card})"), *flags, *_settings(own)]

    def coded(self, element: CodeModel, given: dict[str, Any]) -> list[str]:
        words = []
        for form, ports in zip(forms_of(element), element.connections.values(), strict=True):
            named = [
                p._replace(names=(self.name(p.names[0]),)) if p.kind == "vnam" else p for p in ports
            ]
            text = " ".join(map(_port, named))
            words.append(f"[{text}]" if form.is_vector and ports else text or "null")
        card = " ".join(f"{key}={_number(x)}" for key, x in given.items() if x is not None)
        return [*words, self.model(f"{element.model}({card})")]

    def part(self, element: Element, given: dict[str, Any]) -> list[str] | None:
        types = {kind: name for name, kind in DEVICE_TYPES.items()}
        if not (type_name := getattr(type(element), "type_name", types.get(type(element)))):
            return None
        words = [type_name]
        for key, value in given.items():
            if isinstance(value, Table):
                value = ",".join(
                    f"{x!r}:{y!r}" for x, y in zip(value.x.tolist(), value.y.tolist(), strict=True)
                )
            elif isinstance(value, np.ndarray):
                value = ",".join(map(_number, value.tolist()))
            if not isinstance(value, int | float | str | None):
                return None
            words += [f"{key}={_number(value)}"] if value is not None else []
        return words

    def behavioural(self, element: Any) -> list[str]:
        if isinstance(element, sources.Source):
            level, is_voltage = element.value + element.variation, element.unit == "V"
            return [f"{'V' if is_voltage else 'I'}={self.expression(level)}"]
        is_voltage = element.parameters.get(
            "is_voltage", isinstance(element, controlled.BehavioralVoltage)
        )
        words = [f"{'V' if is_voltage else 'I'}={self.expression(element.expression)}"]
        if isinstance(element, Filter):
            top, bottom = (
                "+".join(f"({x!r})*s**{k}" for k, x in enumerate(each.tolist()[::-1]))
                for each in (element.numerator, element.denominator)
            )
            words.append(f"Laplace=({top})/({bottom})*exp(-s*{element.delay!r})")
        return words

    def words(self, element: Any) -> list[str] | None:
        """Return what follows an element's nodes."""
        letter, given = _letter(element), dict(given_to(element))
        if letter == "x":
            return self.part(element, given)
        if letter == "b":
            return self.behavioural(element)
        if letter in "vi":
            return self.source(element)
        if letter == "k":
            return [*map(self.name, element.inductors), _number(element.coefficient)]
        if isinstance(element, SpecialFunction):
            return [given.pop("function").upper(), *(f"{k}={_number(x)}" for k, x in given.items())]
        if isinstance(element, CodeModel):
            return None if "rows" in given else self.coded(element, given)
        if isinstance(element, Modelled):
            return self.modelled(element, given)
        words = [self.name(given.pop("control"))] if "control" in given else []
        first = next(name for name in declarations_of(element) if name != "control")
        words += [_number(given.pop(first))] if letter != "t" else []
        return words + _settings(given)

    def commands(self) -> Iterator[str]:
        circuit, directives = self.circuit, directives_of(self.circuit)
        if not math.isclose(circuit.temperature, 300.15):
            yield f".temp {circuit.temperature - ZERO_CELSIUS:.12g}"
        for node, volts in circuit.initial_voltages.items():
            yield f".ic v({node})={_number(volts)}"
        for coil, amperes in circuit.initial_currents.items():
            yield f".ic i({self.name(coil)})={_number(amperes)}"
        for node, volts in directives.guesses.items():
            yield f".nodeset v({node})={_number(volts)}"
        if directives.tolerance < math.inf:
            yield f".options reltol={_number(directives.tolerance)}"
        if directives.mechanism:
            yield f".options mechanism={directives.mechanism}"
        if circuit.stop:
            times = [directives.max_step or 0, circuit.stop, directives.record_from]
            flags = ["uic"] * (not circuit.from_operating_point) + ["startup"] * bool(
                directives.startup
            )
            yield " ".join([".tran", *map(_number, times[: 2 + bool(times[2])]), *flags])
        if directives.requests:  # they may use these
            yield from (f".param {name}={_number(x)}" for name, x in directives.parameters.items())
        yield from directives.requests


@as_text.register
def write_netlist(circuit: Circuit) -> str:
    writer, lines = _Writer(circuit), [" ".join(circuit.title.split()) or "Circuit"]
    for element in (each for each in circuit if not isinstance(each, Subcircuit)):
        words, nodes = (
            writer.words(element),
            () if isinstance(element, CodeModel) else element.nodes,
        )
        if words is None:
            lines.append(f"* No line can say this: {' '.join(repr(element).split())}")
        else:
            lines.append(" ".join([writer.name(element.name), *nodes, *words]))
    lines += [f".model {name} {text}" for text, name in writer.models.items()]
    return "\n".join([*lines, *writer.commands(), ".end"])
