"""Reads PSpice's U lines, each into the code models that do its work.

Delays are the typical ones of the timing model. The supply pins and the IO model play no part.
"""

import re
from collections.abc import Iterator
from typing import Any

from _cosim.errors import ModelError, suggest
from circuits.devices.code_models.base import Port
from circuits.expressions.parser import MAX_NESTING
from circuits.model.element import Element
from circuits.netlist.lines.line import Line
from circuits.netlist.lines.logic.cases import CASE, TRANSITIONS, delays_for
from circuits.netlist.lines.logic.xspice import CODE_MODELS, net_name, supply_of
from circuits.netlist.models import card_of
from circuits.netlist.text.fields import split

_HEAD = re.compile(r"\s*(\w+)\s*(?:\(([\d\s,]*)\))?(.*)")
_SECTION = re.compile(r"(?i)\b(logic|boolean|pindly|tristate|setup_hold|width|freq|general)\s*:")
_GATES = {"buf": "d_and", "inv": "d_nand", "nxor": "d_xnor"}
_GATES |= {name: f"d_{name}" for name in ("and", "nand", "or", "nor", "xor")}
_GATE = re.compile(rf"({'|'.join(_GATES)})(3?)(a?)")
_COMPOUND = {"ao": "and or", "oa": "or and", "aoi": "and nor", "oai": "or nand"}
_STORING = {"dff": "d_dff", "jkff": "d_jkff", "dltch": "d_dlatch", "srff": "d_srlatch"}
_OPERATORS = ("|", "d_or"), ("^", "d_xor"), ("&", "d_and")
_LEAST_DELAY = 1e-12  # s, so that a clock's edge is taken before the data that it changes
_ENABLED = Port("d", ("$d_hi",))
_AT_ONCE = {"rise_delay": 0.0, "fall_delay": 0.0}


def _not(port: Port) -> Port:
    return port._replace(is_inverted=not port.is_inverted)


class _Primitive:
    def __init__(self, line: Line) -> None:
        head = _HEAD.fullmatch(line.rest)
        self.kind, sizes, rest = head.groups("") if head else ("", "", "")
        self.kind, self.sizes = self.kind.lower(), [int(n) for n in re.findall(r"\d+", sizes)]
        line.rest, *self.sections = _SECTION.split(rest)
        line.split()
        self.line, self.made = line, list[Element]()
        self.which = int(line.take(mntymxdly="which").get("which", 0))
        self.timing: dict[str, float] = {}

    def size(self, k: int = 0) -> int:
        if k >= len(self.sizes):
            raise ModelError(f"{self.kind.upper()} needs its sizes, in brackets after its name.")
        return self.sizes[k]

    def nets(self, count: int) -> list[Port]:
        words = [self.line.word("a node") for _ in range(count)]
        return [Port("d", (net_name(self.line.scope, word),)) for word in words]

    def inner(self) -> Port:
        return Port("d", (f"{self.line.name}.{len(self.made)}".lower(),))

    def add(self, model: str, *connections: Any, **values: Any) -> None:
        kind, name = CODE_MODELS[model], f"{self.line.name}.{len(self.made)}"
        ports = [each if isinstance(each, list) else [each] for each in connections]
        self.made.append(kind(name, ports, **supply_of(self.line.scope, kind), **values))

    def read_timing(self) -> None:
        name, homes = self.line.word("its timing model").lower(), self.line.scope.homes()
        if name.startswith("d0_") and not any(name in home.definition.models for home in homes):
            return  # PSpice's own library has these, with no delays
        home, card = card_of(self.line.scope, name)
        with card.blamed():
            named = split(re.sub(r"[()]", " ", card.rest)).named
            self.timing = {key: home.number(text) for key, text in named.items()}

    def chosen(self, least: float, typical: float, most: float) -> float:
        """Return the delay that MNTYMXDLY asks for. A negative one follows from the others."""
        if typical < 0:
            typical = 0.5 * (least + most) if min(least, most) >= 0 else max(least, most, 0)
        least = 0.4 * typical if least < 0 else least
        most = 1.6 * typical if most < 0 else most
        return {1: least, 3: most}.get(self.which, typical)

    def delay(self, name: str) -> float:
        return self.chosen(*(self.timing.get(name + end, -1.0) for end in ("mn", "ty", "mx")))

    def delays(self, stem: str = "tp") -> dict[str, Any]:
        rise, fall = (max(self.delay(stem + way), _LEAST_DELAY) for way in ("lh", "hl"))
        return {"rise_delay": rise, "fall_delay": fall, "inertial_delay": True}

    def gates(self, name: str, is_tristate: bool, is_array: bool) -> None:
        fixed = {"buf": 1, "inv": 1, "xor": 2, "nxor": 2}.get(name)
        width, count = fixed or self.size(), self.size(0 if fixed else 1) if is_array else 1
        inputs, enable, outputs = map(self.nets, (width * count, is_tristate, count))
        self.read_timing()
        for k, output in enumerate(outputs):
            value = self.inner() if is_tristate else output
            self.add(_GATES[name], inputs[k * width : (k + 1) * width], value, **self.delays())
            if is_tristate:
                delays = [self.delay(f"tp{way}") for way in TRANSITIONS[2:]]
                on, off = min(delays[:2]), min(delays[2:])
                added = [0.0, 0.0, *(t - on for t in delays[:2]), *(t - off for t in delays[2:])]
                self.add("d_buffer", enable, late := self.inner(), rise_delay=on, fall_delay=off)
                self.add("d_tristate", value, late, output, delay=0.0, added_delays=added)

    def compound(self) -> None:
        first, second = _COMPOUND[self.kind].split()
        groups, output = [self.nets(self.size()) for _ in range(self.size(1))], self.nets(1)
        self.read_timing()
        terms = []
        for group in groups:
            terms.append(self.inner())
            self.add(_GATES[first], group, terms[-1], **_AT_ONCE)
        self.add(_GATES[second], terms, output, **self.delays())

    def storing(self) -> None:
        count, (preset, clear, clock) = self.size(), self.nets(3)
        columns = [self.nets(count) for _ in range(4 if self.kind in ("jkff", "srff") else 3)]
        self.read_timing()
        is_latch = self.kind in ("dltch", "srff")
        clocked = self.delays("tpgq" if is_latch else "tpclkq")
        rise, fall = clocked["rise_delay"], clocked["fall_delay"]
        causes = {"set_delay": self.delay("tppcqlh"), "reset_delay": self.delay("tppcqhl")}
        causes["enable_delay" if is_latch else "clk_delay"] = min(rise, fall)
        if is_latch:
            by_data = min(self.delay("tpdqlh"), self.delay("tpdqhl"))
            causes["data_delay" if self.kind == "dltch" else "sr_delay"] = by_data
        ways = {"rise_delay": rise - min(rise, fall), "fall_delay": fall - min(rise, fall)}
        for name, way in (("set_delay", "rise_delay"), ("reset_delay", "fall_delay")):
            causes[name] = max(causes[name] - ways[way], 0.0)
        controls = _not(clock) if self.kind == "jkff" else clock, _not(preset), _not(clear)
        for *data, q, q_bar in zip(*columns, strict=True):
            self.add(_STORING[self.kind], *data, *controls, q, q_bar, **causes, **ways)

    def pulls(self) -> None:
        for net in self.nets(self.size()):
            self.add("d_pullup" if self.kind == "pullup" else "d_pulldown", net)

    def logic(self) -> None:
        pins = [word.lower() for word in self.line.words[::-1]]
        inputs, outputs = self.nets(self.size()), self.nets(self.size(1))
        self.read_timing()
        known = dict(zip(pins, inputs, strict=False))
        results = dict(zip(pins[len(inputs) :], outputs, strict=False))
        for name, text in re.findall(r"([^\s=]+)\s*=\s*\{([^}]*)\}", "".join(self.sections[1:2])):
            words = re.findall(r"[~&|^()]|[^\s~&|^()]+", text.lower())[::-1]
            value = known[name.lower()] = self._expression(words, known, 0)
            if words:
                raise ModelError(f"Cannot read the expression of {name} at '{words[-1]}'.")
            if name.lower() in results:
                self.add("d_buffer", value, results[name.lower()], **self.delays())

    def _expression(self, words: list[str], known: dict[str, Port], depth: int) -> Port:
        """`depth` goes up by one for each operator, in the order of their binding."""
        if depth > 4 * MAX_NESTING or not words:
            raise ModelError("A logic expression is cut short, or nested too deep.")
        if depth % 4 == 3:
            word = words.pop()
            if word == "~":
                return _not(self._expression(words, known, depth + 4))
            if word == "(":
                inside = self._expression(words, known, depth + 1)
                if words[-1:] != [")"]:
                    raise ModelError("A bracket of a logic expression is never closed. Close it.")
                words.pop()
                return inside
            constant = {"'0": "$d_lo", "'1": "$d_hi"}.get(word)
            if not constant and word not in known:
                raise ModelError(
                    f"'{word}' is no input, and is not yet set. {suggest(word, known)}"
                )
            return Port("d", (constant,)) if constant else known[word]
        (mark, model), terms = _OPERATORS[depth % 4], [self._expression(words, known, depth + 1)]
        while words[-1:] == [mark]:
            words.pop()
            terms.append(self._expression(words, known, depth + 1))
        if len(terms) > 1:
            self.add(model, terms[:], result := self.inner(), **_AT_ONCE)
        return result if len(terms) > 1 else terms[0]

    def pin_delays(self) -> None:
        """Each transition takes the longest delay of the cases that may apply to it."""
        count, enables = self.size(), self.size(1)
        inputs = self.nets(count)
        self.nets(enables + self.size(2))
        names = [word.lower() for word in self.line.words[::-1][:count]]
        paths = dict(zip(names, zip(inputs, self.nets(count), strict=True), strict=True))
        for name, enable, cases in self._rules():
            if name not in paths:
                raise ModelError(f"'{name}' is no output of its PINDLY. {suggest(name, paths)}")
            delays = [delays_for(way, cases) for way in TRANSITIONS]
            if any(max(each) > min(each) for each in delays[: 2 if enable == _ENABLED else 6]):
                self.line.warn(f"{self.line.own_name}: a pin's delay is the longest of its cases.")
            source, output = paths[name]
            timing = {"delay": 0.0, "added_delays": [*map(max, delays)], "inertial_delay": True}
            self.add("d_tristate", source, enable, output, **timing)

    def _rules(self) -> Iterator[tuple[str, Port, list[tuple[str, float]]]]:
        scope = self.line.scope
        for title, text in zip(self.sections[::2], self.sections[1::2], strict=True):
            enable = _ENABLED
            if found := re.match(r"(?i)\s*enable\s+(hi|lo)\b[\s=]*(\S+)", text):
                enable = Port("d", (net_name(scope, found[2]),), found[1].lower() == "lo")
                text = text[found.end() :]
            rules = re.findall(r"([^={}]+)=\s*\{([^}]*)\}", text.lower())
            for names, rule in rules if title.lower() in ("pindly", "tristate") else ():
                cases = [
                    (condition, self.chosen(*(scope.number(x.strip()) for x in times)))
                    for condition, *times in CASE.findall(re.sub(r"\bcase\s*\(", "", rule))
                ]
                yield from ((name, enable, cases) for name in names.replace(",", " ").split())


def read_primitive(line: Line) -> list[Element]:
    primitive = _Primitive(line)
    kind = primitive.kind
    readers = {
        **dict.fromkeys(_COMPOUND, primitive.compound),
        **dict.fromkeys(_STORING, primitive.storing),
        **dict.fromkeys(("pullup", "pulldn"), primitive.pulls),
        "logicexp": primitive.logic,
        "pindly": primitive.pin_delays,
        "constraint": lambda: line.warn(f"{line.own_name}: timing constraints are not checked."),
    }
    if not (gate := _GATE.fullmatch(kind)) and kind not in readers:
        raise ModelError(
            f"The U device {kind.upper()} is not supported. These are: gates, "
            f"{', '.join(readers).upper()}."
        )
    line.nodes(2)
    primitive.gates(gate[1], bool(gate[2]), bool(gate[3])) if gate else readers[kind]()
    if kind != "constraint":
        line.word("its IO model")
        line.finish("io_level")
    return primitive.made
