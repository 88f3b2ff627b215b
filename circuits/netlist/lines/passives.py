"""Reads R, C, L and K lines."""

import functools
import math
import re
from contextlib import suppress

from _cosim.errors import ModelError
from circuits.devices.controlled import BehavioralCurrent, BehavioralVoltage
from circuits.devices.passive import Capacitor, Inductor, InductorCoupling, Resistor
from circuits.expressions import graph
from circuits.expressions.functions import is_fixed
from circuits.expressions.graph import Expression, wrap
from circuits.expressions.parser import Bound, parse, spice_number, voltage
from circuits.model.element import Element, plain_element
from circuits.netlist.lines.line import Line
from circuits.netlist.models import find_model, no_model
from circuits.netlist.scope import Scope
from circuits.netlist.slips import misread_suffix
from circuits.netlist.text.cards import Card
from circuits.netlist.text.fields import split

# LTspice's count of copies in parallel, somewhere after the value, as in 68u Rser=5m x2.
_COPIES = re.compile(r"(?i)^((?:\s+[^\s=]+){2}\s+[\d.{]\S*(?:\s+\S+=\S+)*)\s+x(\d+)(?!\S)")
_VALUE_NAMES = {
    "r": ("r", "res", "resistance"),
    "c": ("c", "cap", "capacitance"),
    "l": ("l", "ind", "inductance"),
}
_PLAIN = re.compile(
    r"([rclRCL][\w.]*)\s+([\w./+-]+)\s+([\w./+-]+)\s+(\d[\w.]*(?:[eE][-+]\d+)?|\{[a-zA-Z]\w*\})"
)
_KINDS = dict(zip("rclRCL", (Resistor, Capacitor, Inductor) * 2, strict=True))
_CORE = {"hc", "br", "bs", "lm", "lg"}  # LTspice's parameters of a hysteretic core


def read_plain(card: Card, scope: Scope) -> Element | None:
    """Read a line such as `R1 a b 10k` or `R1 a b {r}`, of which large netlists are made."""
    if not (match := _PLAIN.fullmatch(card.text)):
        return None
    name, a, b, text = match.groups()
    if not (value := _plain_parameter(text, scope) if text[0] == "{" else _plain_value(text)):
        return None
    nodes = scope.node(a), scope.node(b)
    return plain_element(_KINDS[name[0]], scope.element(name), nodes, value, card.origin)


@functools.lru_cache(4096)
def _plain_value(text: str) -> float | None:
    """Return a number above zero about which there is nothing to say."""
    value = None if "M" in text.replace("ME", "") or misread_suffix(text) else spice_number(text)
    return value if value and value < math.inf else None


def _plain_parameter(text: str, scope: Scope) -> float | None:
    """Do likewise for `{name}`. Any fault is met again when the line is read in full."""
    with suppress(ModelError, ArithmeticError, RecursionError):
        found = scope.value(text[1:-1].lower(), 4)
        if found and found.kind == graph.CONSTANT and "M" not in scope.spelling(text):
            return value if 0.0 < (value := scope.fixed(found)) < math.inf else None
    return None


@functools.lru_cache(4096)
def _with_equals(text: str) -> str:
    text = re.sub(r"(?i)(\s\S+\s+\S+\s+\S+\s+tc)(?=\s*\(|\s+[-+.\d])", r"\1=", text)
    return _COPIES.sub(r"\1 m=\2", text)


def read_passive(line: Line) -> Element:
    line.rest = _with_equals(line.rest)
    line.split()
    a, b = line.nodes(2)
    letter, scope = line.letter, line.scope
    model = _model(line)
    count = line.take(m="m").get("m", 1.0)
    if not count > 0:
        raise ModelError(f"m is {count:g}; it must be above 0.")
    if stored := line.named.pop("q" if letter == "c" else "flux", None):
        return _stored(line, a, b, stored, count)
    text = next((line.named.pop(key) for key in _VALUE_NAMES[letter] if key in line.named), None)
    if letter == "l" and _CORE & line.named.keys():
        raise ModelError(
            "Magnetic core models are not supported. Give an inductance, or for saturation "
            "a law such as Flux=1m*tanh(x/2)."
        )
    if text is None and line.words:
        text = line.word("its value")
        model = model or _model(line)
    nominal = next((model[key] for key in _VALUE_NAMES[letter] if key in model), None)
    if text is not None:
        value = _times(_value(line, text), model.get("factor", 1.0))
    elif "rsh" in model and {"l", "w"} <= line.named.keys():
        size = line.take(l="l", w="w")
        value = wrap(model["rsh"] * size["l"] / size["w"])
    else:
        value = wrap(line.number() if nominal is None else nominal)
    value = _times(value, count if letter == "c" else 1.0 / count)
    value = _times(value, line.take(scale="by").get("by", 1.0))
    celsius = scope.shared.options.get("temp", 27.0)
    drifts, factor = _temperature(line, model, celsius)
    quiet = {"noiseless": True} if letter == "r" and _is_noiseless(line) else {}
    if letter == "r" and is_fixed(value) and drifts:
        line.finish()
        return Resistor(line.name, a, b, scope.fixed(value), **drifts, **quiet)
    value = _times(value, factor)
    if not is_fixed(value) or (letter != "r" and scope.fixed(value) < 0):
        line.finish()
        return _varying(line, a, b, value)
    number = scope.fixed(value)
    if letter == "r":
        line.finish()
        return Resistor(line.name, a, b, number, **quiet)
    return _reactive(line, a, b, number, count)


def _times(value: Expression, factor: float) -> Expression:
    return value if factor == 1.0 else value * factor


def _is_noiseless(line: Line) -> bool:
    """LTspice says noiseless, and ngspice noisy=0."""
    return line.flag("noiseless") or not all(line.take(noisy="noisy", noise="noisy").values())


def _value(line: Line, text: str) -> Expression:
    if line.letter == "r":
        line.warn_of_milli(text, "ohm")
    if re.fullmatch(r"[^\W\d]\w*", text) and line.words and not line.scope.value(text.lower(), 0):
        raise no_model(line.scope, text)
    if line.letter == "c" and not line.card.included:
        line.warn(misread_suffix(text))
    is_number = re.fullmatch(r"[+-]?[\d.][\w.,]*", text)
    return wrap(line.scope.number(text)) if is_number else line.scope.expression(text)


def _model(line: Line) -> dict[str, float]:
    is_name = line.words and spice_number(line.peek()) is None
    model = find_model(line.scope, line.peek()) if is_name else None
    if not model or model.letter != line.letter:
        return {}
    line.word("its model")
    return model.values


def _temperature(line: Line, model: dict[str, float], celsius: float) -> tuple[dict, float]:
    """Return a Resistor's own parameters, if they can say it, and the factor on the value."""
    given = model | line.take(tc1="tc1", tc2="tc2", tce="tce", temp="t_abs", dtemp="dtemp")
    if "tc" in line.named:
        numbers = split(line.named.pop("tc")).words
        numbers += [line.word("tc2")] if len(numbers) == 1 and line.has_number() else []
        given |= dict(zip(("tc1", "tc2"), map(line.scope.number, numbers), strict=False))
    linear, quadratic = given.get("tc1", 0.0), given.get("tc2", 0.0)
    nominal = given.get("tnom", line.scope.shared.options.get("tnom", 27.0))
    rise = given.get("t_abs", celsius + given.get("dtemp", 0.0)) - nominal
    factor = 1.0 + rise * (linear + rise * quadratic)
    follows = line.letter == "r" and nominal == 27.0 and not given.keys() & {"tce", "dtemp"}
    if any(map(given.get, ("tc1", "tc2", "tce"))) and not follows:
        line.scope.shared.took_temperature = True
    if given.get("tce"):
        return {}, 1.01 ** (given["tce"] * rise)
    is_plain = (linear or quadratic) and nominal == 27.0 and not given.keys() & {"t_abs", "dtemp"}
    return {"drift": linear, "curvature": quadratic} if is_plain else {}, factor


def _reactive(line: Line, a: str, b: str, value: float, count: float) -> Element:
    is_capacitor = line.letter == "c"
    more = line.take(
        ic="initial_voltage" if is_capacitor else "initial_current",
        rser="series_resistance",
        rpar="parallel_resistance",
        cpar="parallel_capacitance",
        **{"lser": "series_inductance"} if is_capacitor else {},
    )
    for name in [name for name in more if not name.startswith("initial")]:
        more[name] *= count if name == "parallel_capacitance" else 1.0 / count
        if not more[name]:
            del more[name]
    line.finish("v")
    return (Capacitor if is_capacitor else Inductor)(line.name, a, b, value, **more)


def _rate(x: Expression) -> Expression:
    return Expression(graph.RATE, [x])


def _varying(line: Line, a: str, b: str, value: Expression) -> Element:
    if line.letter == "l":
        return BehavioralVoltage(line.name, a, b, value * _rate(_own_current(line)))
    across = voltage(a, b)
    current = across / value if line.letter == "r" else value * _rate(across)
    return BehavioralCurrent(line.name, a, b, current)


def _own_current(line: Line) -> Expression:
    return Expression(graph.CURRENT, (), line.name.lower())


def _stored(line: Line, a: str, b: str, text: str, count: float) -> Element:
    """Read LTspice's Q= or Flux=, in which x is the element's own voltage or current."""
    line.finish()
    if line.letter == "c":
        charge = parse(text, Bound({"x": voltage(a, b)}, line.scope))
        return BehavioralCurrent(line.name, a, b, _rate(count * charge))
    flux = parse(text, Bound({"x": _own_current(line) / count}, line.scope))
    return BehavioralVoltage(line.name, a, b, _rate(flux))


def read_coupling(line: Line) -> Element:
    line.split()
    names = []
    while line.words and (len(line.words) > 1 or line.named):
        if not line.peek().startswith("l") and line.has_number():
            break
        name = line.word("an inductor")
        # LTspice lists a coil that the schematic calls T1 as L, a section sign, and T1.
        names.append(line.scope.element(name if name[0] in "lL" else f"L\u00a7{name}"))
    given = line.take(k="k")
    coefficient = given["k"] if given else line.number("its coefficient")
    if line.words and not line.has_number():
        raise ModelError("Magnetic core models are not supported. Give only the coefficient.")
    line.finish()
    return InductorCoupling(line.name, names, coefficient)
