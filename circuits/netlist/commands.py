"""Reads the dot commands that say how a circuit is to be run."""

import math
import re
from itertools import pairwise

import numpy as np

from _cosim.errors import ModelError, suggest
from circuits.expressions.parser import spice_number
from circuits.model.circuit import ZERO_CELSIUS, Circuit, directives_of, set_celsius
from circuits.netlist.measures import read_fourier, read_measure
from circuits.netlist.scope import Scope, unexpected
from circuits.netlist.slips import decimal_comma
from circuits.netlist.text.cards import Card
from circuits.netlist.text.fields import split

MAX_POINTS = 1_000_000  # of a sweep
_STARTUP = 20e-6  # s, over which LTspice's `startup` brings the sources up

_SILENT = ".save .probe .probe64 .plot .backanno .width .protect .unprotect .watch".split()
_SILENT += [".autoconverge", ".csparam"]
_NOT_RUN = ".sens .pz .disto .wave .net .mc .wcase".split()
_NOT_RUN += [".softstart", ".pss"]
_REQUESTS = ".op .dc .ac .tf .noise .print .meas .measure .four .fourier".split()
_USED_OPTIONS = ("temp", "tnom", "reltol", "scale", "defl", "defw", "gmin", "nfreqs", "ramptime")
_SHUNTS = ("rshunt", "cshunt", "gshunt", "rseries", "gfarad", "defad", "defas")
_SCALES = ("lin", "dec", "oct", "list")
_SIGNAL = re.compile(r"[^\s,()]+\s*\([^()]*\)|[^\s,]+")
_INITIAL = re.compile(r"([vi])\s*\(\s*([^\s(),]+)(?:\s*,\s*(?:0|gnd))?\s*\)\s*=?")


class Commands:
    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        self._first: dict[str, Card] = {}  # of each analysis
        self._guess_for_all: float | None = None  # V
        self._readers = {
            **dict.fromkeys((".options", ".option", ".opt"), self._options),
            **dict.fromkeys((".ic", ".nodeset"), self._initial),
            ".temp": self._temperature,
            ".global": self._global,
            ".title": self._title,
            ".step": lambda card, scope: None,  # `read_steps` has
            **dict.fromkeys((".meas", ".measure", ".four", ".fourier"), self._measure),
            ".print": self._print,
            ".tran": self._tran,
            ".op": lambda card, scope: None,
            ".dc": self._dc,
            ".ac": self._ac,
            ".tf": self._tf,
            ".noise": self._noise,
        }

    def read(self, card: Card, scope: Scope) -> None:
        keyword = card.keyword
        if keyword in (".tran", ".op", ".dc", ".ac", ".tf", ".noise"):
            first = self._first.setdefault(keyword, card)
            if first is not card:
                if first.text.lower().split() != card.text.lower().split():
                    scope.shared.warn(card, f"Only the first {keyword} line is run.")
                return
            directives_of(self.circuit).analyses.append(keyword[1:])
        if keyword in _REQUESTS and not scope.name:
            directives_of(self.circuit).requests.append(card.text)
        if keyword in self._readers:
            self._readers[keyword](card, scope)
        elif keyword in _NOT_RUN:
            scope.shared.warn(card, f"{keyword} is not supported, and is skipped.")
        elif keyword not in _SILENT:
            known = [*self._readers, ".model", ".subckt", ".param", ".func", ".include", ".lib"]
            raise ModelError(f"{keyword} is not supported. {suggest(keyword, known)}")

    def finish(self) -> None:
        """With uic there is no operating point to guess at, and ngspice starts from the guesses."""
        circuit, directives = self.circuit, directives_of(self.circuit)
        if self._guess_for_all is not None:
            nodes = [node for element in circuit for node in element.nodes]
            directives.guesses = dict.fromkeys(nodes, self._guess_for_all) | directives.guesses
        if not circuit.from_operating_point:
            circuit.initial_voltages = directives.guesses | circuit.initial_voltages

    def _title(self, card: Card, scope: Scope) -> None:
        self.circuit.title = card.rest

    def _global(self, card: Card, scope: Scope) -> None:
        scope.shared.global_nodes.update(word.lower() for word in split(card.rest).words)

    def _options(self, card: Card, scope: Scope) -> None:
        named, options = split(card.rest).named, scope.shared.options
        options |= {key: scope.number(named[key]) for key in _USED_OPTIONS if key in named}
        if options.get("gmin", 0.0) < 0:
            raise ModelError("gmin is a conductance, which cannot be negative. Leave it out.")
        if dropped := [key for key in _SHUNTS if key in named]:
            scope.shared.warn(card, f"The option {', '.join(dropped)} has no effect here.")
        if "ramptime" in named:
            scope.shared.warn(card, "As in ngspice, ramptime ramps XSPICE's ic= and no source.")
        if "reltol" in options:
            directives_of(self.circuit).tolerance = max(options["reltol"], 1e-6)
        if (choice := named.get("mechanism")) is not None:
            if choice.lower() not in ("held", "free"):
                raise ModelError(f"mechanism={choice} is not known. Write held or free.")
            directives_of(self.circuit).mechanism = choice.lower()
        if "temp" in named:
            self._set_temperature(card, scope, options["temp"])

    def _temperature(self, card: Card, scope: Scope) -> None:
        words = split(card.rest).words
        if not words:
            raise ModelError(".temp needs a temperature, in degrees Celsius.")
        if len(words) > 1:
            scope.shared.warn(card, "Only the first temperature is run.")
        self._set_temperature(card, scope, scope.number(words[0]))

    def _set_temperature(self, card: Card, scope: Scope, celsius: float) -> None:
        if celsius <= -ZERO_CELSIUS:
            raise ModelError(f"{celsius:g} degrees Celsius is below absolute zero.")
        if card.from_library and celsius != 27.0:
            message = f"This library runs the circuit at {celsius:g} degC, unless it has a .temp."
            scope.shared.warn(card, message)
        scope.shared.options["temp"] = celsius
        set_celsius(self.circuit, celsius)

    def _measure(self, card: Card, scope: Scope) -> None:
        """A measure changes no waveform, so one that cannot be read does not stop the run."""
        measures = directives_of(self.circuit).measures
        try:
            is_fourier = card.keyword.startswith(".four")
            for each in [*read_fourier(card, scope)] if is_fourier else [read_measure(card, scope)]:
                if any((m.name, m.analysis) == (each.name, each.analysis) for m in measures):
                    raise ModelError(f"The name {each.name} is taken. Rename one.")
                measures.append(each)
        except (ModelError, ArithmeticError) as problem:
            scope.shared.warn(card, f"This {card.keyword} is skipped. {problem}")

    def _initial(self, card: Card, scope: Scope) -> None:
        if card.keyword == ".nodeset" and (every := re.match(r"(?i)all\s*=(.*)", card.rest)):
            self._guess_for_all = scope.number(every[1].strip())
            return
        before, *found = _INITIAL.split(card.rest.lower())
        if before.strip() or not found:
            raise ModelError(f"Write {card.keyword} v(node)=value, or i(inductor)=value.")
        circuit = self.circuit
        for letter, name, text in zip(found[::3], found[1::3], found[2::3], strict=True):
            value = scope.number(text.strip(" \t,"))
            if letter == "i" and card.keyword == ".nodeset":
                scope.shared.warn(card, "A guess of a current has no effect. To set one, use .ic.")
            elif letter == "i":
                circuit.initial_currents[scope.element(name).lower()] = value
            else:
                voltages = (
                    circuit.initial_voltages
                    if card.keyword == ".ic"
                    else directives_of(circuit).guesses
                )
                voltages[scope.node(name.replace(":", "."))] = value

    def _print(self, card: Card, scope: Scope) -> None:
        names = [_plain_signal(name) for name in _SIGNAL.findall(card.rest.lower())]
        analysis = (
            names.pop(0)
            if names and names[0] in ("tran", "op", "dc", "ac", "tf", "noise")
            else "tran"
        )
        circuit = self.circuit
        printed = (
            directives_of(circuit).printed
            if analysis == "tran"
            else directives_of(circuit).printed_by.setdefault(analysis, [])
        )
        printed += [name for name in names if name not in ("time", "frequency", "all", "v(*)")]
        for name in names:
            if re.match(r"[-*(]|[+/][vi]\(", name):
                raise ModelError(".print takes signals, not expressions. Print a B source's node.")

    def _tran(self, card: Card, scope: Scope) -> None:
        words, named, trailing = split(card.rest.lower())
        flags = {"uic", "skipbp", "startup", "steady", "nodiscard"}
        if named:
            raise unexpected(f"{next(iter(named))}=")
        texts = [word for word in words + trailing if word not in flags]
        for before, word in pairwise(texts):
            if word.isalpha() and not scope.value(word, 0):
                raise unexpected(word, before)
        times = [scope.number(text) for text in texts]
        step, stop, start, longest = [*([0.0] if len(times) == 1 else []), *times, *[0.0] * 4][:4]
        if len(times) > 4 or min(step, start, longest) < 0 or stop <= start:
            raise ModelError(
                "Write .tran STOP, or .tran STEP STOP [START [MAX_STEP]] [uic], with STOP after "
                "START and none of them negative."
            )
        circuit, shared = self.circuit, scope.shared
        shared.warn(card, decimal_comma(card.rest))
        if step > stop:
            shared.warn(
                card, f"The run stops at {stop:g} s, before one step. Write STEP, then STOP."
            )
        circuit.stop, directives = stop, directives_of(circuit)
        directives.record_from, directives.max_step = start, longest or step or None
        directives.max_step_is_spacing = not longest
        circuit.from_operating_point = not {"uic", "skipbp"} & set(words)
        directives_of(circuit).startup = _STARTUP if "startup" in words else 0.0
        shared.time_step, shared.stop = step, stop

    def _dc(self, card: Card, scope: Scope) -> None:
        words = split(card.rest.lower()).words[::-1]
        while words:
            scale = words.pop() if words[-1] in ("lin", "dec", "oct") else "lin"
            if len(words) < 3 or len(directives_of(self.circuit).sweeps) == 2:
                raise ModelError("Write .dc SOURCE START STOP STEP, for one source or for two.")
            name = words.pop()
            if words[-1] == "list":
                words.pop()
                values = []
                while words and not words[-1][0].isalpha():
                    values.append(scope.number(words.pop()))
            elif len(words) < 3 or name == "param":
                raise ModelError("Write .dc SOURCE START STOP STEP. A parameter needs a sweep.")
            else:
                values = _spaced(scale, *(scope.number(words.pop()) for _ in range(3)))
            directives_of(self.circuit).sweeps.append((name, values))

    def _ac(self, card: Card, scope: Scope) -> None:
        directives_of(self.circuit).frequencies = _frequencies(card.rest, scope, ".ac")

    def _tf(self, card: Card, scope: Scope) -> None:
        names = [_plain_signal(name) for name in _SIGNAL.findall(card.rest.lower())]
        if len(names) != 2:
            raise ModelError("Write .tf OUTPUT INPUT, as in .tf v(out) V1.")
        directives_of(self.circuit).transfer = names[0], names[1]

    def _noise(self, card: Card, scope: Scope) -> None:
        usage, text = ".noise OUTPUT INPUT", card.rest.lower()
        names = list(_SIGNAL.finditer(text))[:2]
        rest = text[names[-1].end() :] if len(names) == 2 else ""
        words = split(rest).words
        if len(words) == 5 and words[0] != "list":  # the last says how often SPICE prints sources
            rest = " ".join(words[:4])
        frequencies = _frequencies(rest, scope, usage)
        output, source = (_plain_signal(name[0]) for name in names)
        directives_of(self.circuit).noise = output, source, frequencies


def _frequencies(text: str, scope: Scope, usage: str) -> list[float]:
    scale, *texts = split(text.lower()).words or [""]
    numbers = [scope.number(text) for text in texts] if scale in _SCALES else []
    if scale == "list":
        return numbers
    if len(numbers) != 3 or not numbers[0] >= 1:
        raise ModelError(f"Write {usage} dec POINTS START STOP, with oct or lin in place of dec.")
    count, start, stop = numbers
    if not 0 <= start <= stop:
        hint = " For mega, write MEG." if spice_number(texts[2]) and "m" in texts[2] else ""
        raise ModelError(f"{usage.split()[0]} runs from {start:g} Hz down to {stop:g} Hz.{hint}")
    step = count if scale != "lin" else (stop - start) / (count - 1) if count > 1 else 0.0
    return _spaced(scale, start, stop, step) if step else [start]


def read_steps(cards: list[Card], scope: Scope) -> dict[str, list[float]]:
    """Return the values of each `.step` by name: a parameter's, an element's, or temp."""
    steps = {}
    for card in (card for card in cards if card.text[0] == "." and card.keyword == ".step"):
        with card.blamed():
            words = [w for w in split(card.rest.lower().replace("=", " ")).words if w != "param"]
            scale = next((word for word in words[:2] if word in ("lin", "dec", "oct")), "lin")
            name, *texts = [word for word in words if word != scale] or [""]
            if re.search(r"\w\(\w+\)", re.sub(r"\{.*?\}", "", card.rest)):
                scope.shared.warn(card, "A model's parameter is not stepped. Step a .param for it.")
            elif texts[:1] == ["list"] and texts[1:]:
                steps[name] = [scope.number(text) for text in texts[1:]]
            elif len(texts) == 3:
                start, stop, step = map(scope.number, texts)
                steps[name] = [float(f"{x:.12g}") for x in _spaced(scale, start, stop, step)]
                steps[name] += [stop] * (
                    not math.isclose(steps[name][-1], stop, abs_tol=1e-9 * abs(stop - start))
                )
            else:
                raise ModelError("Write .step param NAME START STOP STEP, or NAME list VALUE ...")
    return steps


def _spaced(scale: str, start: float, stop: float, step: float) -> list[float]:
    """Return a sweep's values; for dec or oct, `step` is the points in a decade or octave."""
    if step == 0 or (scale != "lin" and not start * stop > 0):
        raise ModelError(
            "A sweep needs a step, and a logarithmic one cannot start at 0 or pass it."
        )
    base = 10.0 if scale == "dec" else 2.0
    steps = (stop - start) / abs(step) if scale == "lin" else math.log(stop / start, base) * step
    if abs(steps) > MAX_POINTS:
        raise ModelError(
            f"The sweep is past the limit of {MAX_POINTS:,} points. Take longer steps."
        )
    counts = np.copysign(np.arange(math.floor(abs(steps) + 1e-9) + 1), steps)
    values = start + abs(step) * counts if scale == "lin" else start * base ** (counts / step)
    return [float(value) for value in values]


def _plain_signal(name: str) -> str:
    """Return our spelling of a signal that ngspice or LTspice spells otherwise."""
    name = re.sub(r"^(.+)#branch$", r"i(\1)", "".join(name.split()))
    name = re.sub(r"^@(.+)\[(i[a-z]?)\]$", r"\2(\1)", name)
    name = re.sub(r"^id\((d[^.]*)\)$", r"i(\1)", name)
    name = re.sub(r"(?<=[(,])\[(.+?)\]", r"\1", name)
    return re.sub(r"^(i\w?\()[a-z]\.(?=x)", r"\1", name).replace(":", ".")
