"""Reads XSPICE's A lines, their `.model` cards, and the files that those name."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from _cosim.declared.declarations import declarations_of
from _cosim.errors import ModelError, suggest
from _cosim.files import read_text
from _cosim.records.record import Floats
from circuits.devices.code_models import analog, conducting, digital, sampled, tabulated  # noqa: F401
from circuits.devices.code_models.base import CodeModel, Port, PortForm, forms_of
from circuits.expressions.parser import spice_number
from circuits.model.element import GROUND
from circuits.netlist.lines.line import Line
from circuits.netlist.models import card_of
from circuits.netlist.scope import Scope, unexpected
from circuits.netlist.text.cards import Card, find_file

_WORD = re.compile(r"[\[\]~]|%\s*\w+|[^\s,()=\[\]~%]+")
_GROUP = r"\{(?:[^{}]|\{[^{}]*\})*\}|'[^']*'"
_SETTING = re.compile(rf"(\w+)\s*=\s*(\[[^\]]*\]|\"[^\"]*\"|{_GROUP}|[^\s,()]+)|([^\s,()]+)")
_ITEM = re.compile(rf"{_GROUP}|[^\s,\[\]]+")
_INERT = re.compile(r"\w*load|family|limit_switch|buffer_size|order|verbose|noise_\w+")
_FILES = {"d_source": ("input_file", "source.txt"), "d_state": ("state_file", "state.txt")}
_FILES["filesource"] = "file", "filesource.txt"
_FILES |= {f"table{n}d": ("file", f"{n}D-table-model.txt") for n in (2, 3)}
_PORT_TYPES = "v vd i id g gd h hd vnam d".split()
# The types that may stand in for one another.
_ANALOG_IN, _ANALOG_OUT = ("v", "i", "vnam"), ("v", "i")


def _subclasses(kind: type[CodeModel]) -> Iterator[type[CodeModel]]:
    for each in kind.__subclasses__():
        yield each
        yield from _subclasses(each)


CODE_MODELS = {kind.model: kind for kind in _subclasses(CodeModel) if vars(kind).get("model")}


def net_name(scope: Scope, word: str) -> str:
    return word.lower() if word.lower() in ("$d_hi", "$d_lo", "$d_nc") else scope.node(word)


def supply_of(scope: Scope, kind: type[CodeModel]) -> dict[str, float]:
    """As in ngspice, `.param vcc` is the high level where a net meets a node."""
    is_set = "vcc" in declarations_of(kind) and scope.value("vcc", 0)
    return {"vcc": scope.number("vcc")} if is_set else {}


def read_code_model(line: Line) -> CodeModel:
    *words, name = _WORD.findall(line.rest) or [""]
    if not words:
        raise ModelError(f"{line.own_name} needs its nodes, and then the name of a model.")
    home, card = card_of(line.scope, name)
    type_name, settings = re.fullmatch(r"[^\s(]+\s*(\w*)(.*)", card.rest).groups()  # type: ignore[union-attr]
    with card.blamed():
        if not (kind := CODE_MODELS.get(type_name.lower())):
            raise ModelError(
                f"The code model '{type_name}' is not supported. {suggest(type_name, CODE_MODELS)}"
            )
    words.reverse()
    connections = [_connection(line, words, form) for form in forms_of(kind)]
    if words:
        raise unexpected(words[-1])
    with card.blamed():
        values = _values(home, card, kind, settings, connections)
        return kind(line.name, connections, **supply_of(line.scope, kind) | values)


def _take(line: Line, words: list[str], form: PortForm) -> str:
    if not words or words[-1] in "[]":
        found = f'has "{words[-1]}" in place of' if words else "is missing"
        raise ModelError(f"{line.own_name} {found} a node for its port '{form.name}'.")
    return words.pop()


def _port_type(words: list[str], usual: str) -> str:
    if not (words and words[-1][0] == "%"):
        return usual
    if (kind := words.pop()[1:].strip().lower()) not in _PORT_TYPES:
        raise ModelError(f"The port type %{kind} is not supported. {suggest(kind, _PORT_TYPES)}")
    return kind


def _connection(line: Line, words: list[str], form: PortForm) -> list[Port]:
    if (words[-1].lower() == "null") if words else form.may_be_null:
        if not form.may_be_null:
            raise ModelError(f"The port '{form.name}' of {line.own_name} cannot be null. Join it.")
        del words[-1:]
        return []
    usual = _port_type(words, form.kind)
    if not (form.is_vector and words[-1:] == ["["]):
        return [_port(line, words, form, usual)]
    words.pop()
    ports = [_port(line, words, form, _port_type(words, usual))]
    while words[-1:] != ["]"]:
        ports.append(_port(line, words, form, _port_type(words, usual)))
    words.pop()
    return ports


def _port(line: Line, words: list[str], form: PortForm, type_name: str) -> Port:
    kind = type_name if type_name in ("d", "vnam") else type_name[0]
    analog_kinds = _ANALOG_OUT if form.is_output else _ANALOG_IN
    if kind not in (analog_kinds if form.kind in "vi" else form.kind[0]):
        raise ModelError(f"The port '{form.name}' of {line.own_name} cannot be %{type_name}.")
    word = _take(line, words, form)
    if kind == "d":
        net = net_name(line.scope, _take(line, words, form) if word == "~" else word)
        return Port(kind, (net,), word == "~")
    if word == "~":
        raise ModelError(f"Only a digital port can be inverted by ~, and '{form.name}' is not one.")
    if kind == "vnam":
        return Port(kind, (line.scope.element(word).lower(),))
    other = _take(line, words, form) if type_name[1:] == "d" else GROUND
    return Port(kind, (line.scope.node(word), line.scope.node(other)))


def _values(
    scope: Scope, card: Card, kind: type[CodeModel], text: str, connections: list[list[Port]]
) -> dict[str, Any]:
    texts, declared = {}, declarations_of(kind)
    for name, value, stray in _SETTING.findall(text):
        if stray:
            raise unexpected(stray)
        texts[name.lower()] = value
    values: dict[str, Any] = {}
    if kind.model in _FILES:
        key, usual = _FILES[kind.model]
        values["rows"] = _table(card, _text(scope, texts.pop(key, usual)), kind.model, connections)
    if kind.model == "delay":
        values["delmax"] = scope.shared.stop or 0.0
    if "ramp_time" in declared and "ramptime" in scope.shared.options:
        values["ramp_time"] = scope.shared.options["ramptime"]
    for name, value in texts.items():
        if name not in declared:
            if not _INERT.fullmatch(name):
                hint = suggest(name, declared)
                scope.shared.warn(card, f"{kind.model} has no {name}, so it has no effect. {hint}")
        elif declared[name].kind == Floats:
            values[name] = [scope.number(item) for item in _ITEM.findall(value)]
        elif declared[name].kind is bool and value.lower() in ("t", "f", "true", "false"):
            values[name] = value[0] in "tT"
        else:
            values[name] = (
                _text(scope, value) if declared[name].kind is str else scope.number(value)
            )
    return values


def _text(scope: Scope, written: str) -> str:
    found = scope.string(written)
    return written.strip('"') if found is None else found


def _level(word: str) -> float:
    """Read a state with its strength, such as 1s; a level that is let go is -1 - level."""
    if not re.fullmatch(r"(?i)[01ux][srzu]?", word):
        raise ValueError(word)
    level = {"0": 0.0, "1": 1.0}.get(word[0], 0.5)
    return -1.0 - level if word[1:].lower() == "z" else level


def _table(card: Card, name: str, model: str, connections: list[list[Port]]) -> list[float]:
    if not (path := find_file(name, Path(card.path).parent)):
        raise ModelError(f"There is no file '{name}'. Put it beside the netlist, or mend its path.")
    outputs = len(connections[-1])
    width = 1 + outputs + (len(connections[0]) + 1) * (model == "d_state")
    rows: list[list[float]] = []
    for number, text in enumerate(read_text(path).splitlines(), 1):
        if not (words := re.split(r"[*#;]", text)[0].replace(",", " ").replace("->", " ").split()):
            continue
        try:
            rows.append(_row(model, words, width, rows[-1][: 1 + outputs] if rows else []))
        except (ValueError, TypeError):
            wanted = "only numbers" if model.startswith("table") else f"{width} values on each"
            raise ModelError(
                f"Cannot read line {number} of {path}. {model} takes {wanted}."
            ) from None
    if not rows:
        raise ModelError(f"{path} has no rows. Give the file that holds them.")
    return [value for row in rows for value in row]


def _row(model: str, words: list[str], width: int, before: list[float]) -> list[float]:
    row: list[Any]
    if model.startswith("table"):
        row, width = [*map(spice_number, words)], len(words)
    elif model == "filesource":
        row = [spice_number(word) for word in words[:width]]
    elif model == "d_source":
        row = [spice_number(words[0]), *map(_level, words[1:])]
    else:  # a state's further transitions leave out its number and its outputs
        head = before if len(words) < width else [int(words.pop(0))]
        row = [*head, *map(_level, words[:-1]), int(words[-1])]
    if len(row) != width:
        raise ValueError(words)
    return [float(value) for value in row]
