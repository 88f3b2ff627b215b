"""Reads a `.model` card into a class and its parameters."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from _cosim.declared.declarations import declarations_of
from _cosim.errors import ModelError, suggest
from circuits.devices.base import Heat, Semiconductor, spice_names_of
from circuits.devices.numerical.devices import (
    NumericalBipolar,
    NumericalDevice,
    NumericalDiode,
    NumericalMOSFET,
)
from circuits.devices.numerical.structure.cards import read_cards
from circuits.devices.semiconductors.bjt import NPN, PNP
from circuits.devices.semiconductors.diode import Diode, IdealDiode
from circuits.devices.semiconductors.jfet import NJFET, PJFET
from circuits.devices.semiconductors.mosfet import NMOS, PMOS
from circuits.devices.semiconductors.vbic import VbicNPN, VbicPNP
from circuits.devices.semiconductors.vdmos import VDMOS
from circuits.devices.switch import CurrentSwitch, SmoothCurrentSwitch, SmoothSwitch, Switch
from circuits.model.circuit import ZERO_CELSIUS
from circuits.netlist.scope import Scope, unexpected
from circuits.netlist.text.cards import NUMERICAL, Card
from circuits.netlist.text.fields import split

# Each type's letter on an element line, and its class.
TYPES: dict[str, tuple[str, Any]] = {
    "d": ("d", Diode),
    "npn": ("q", NPN),
    "pnp": ("q", PNP),
    "lpnp": ("q", PNP),
    "nmos": ("m", NMOS),
    "pmos": ("m", PMOS),
    **dict.fromkeys(("vdmos", "vdmosn", "vdmosp"), ("m", VDMOS)),
    "numd": ("d", NumericalDiode),
    "nbjt": ("q", NumericalBipolar),
    "numos": ("m", NumericalMOSFET),
    "njf": ("j", NJFET),
    "pjf": ("j", PJFET),
    "sw": ("s", Switch),
    "vswitch": ("s", SmoothSwitch),
    "csw": ("w", CurrentSwitch),
    "iswitch": ("w", SmoothCurrentSwitch),
    **dict.fromkeys(("r", "res"), ("r", None)),
    **dict.fromkeys(("c", "cap"), ("c", None)),
    **dict.fromkeys(("l", "ind"), ("l", None)),
}
VBIC_TYPES: dict[str, tuple[str, Any]] = {"npn": ("q", VbicNPN), "pnp": ("q", VbicPNP)}
_PASSIVE_NAMES = {"r", "res", "c", "cap", "l", "ind", "tc1", "tc2", "tce", "rsh", "tnom", "t_abs"}
# Catalogue data, ratings, tolerances and noise, none of which changes a waveform.
INERT = re.compile(
    r"mfg|type|pn|iave|ipk|vpk|irms|diss|pwr|tol|vceo|icrating|dev(/\w+)*|lot(/\w+)*|\w+_max"
    r"|nlev|gdsnoi|noiseless|noisy|noise|rth_ext|derating|nchan|off"
)
_LEAST_RESISTANCE = 1e-6  # ohm
_VDMOS_INERT = ("vds", "ron", "qg", "phi", "l", "w")
# Its flicker noise, its version, its ratings, and what follows from the rest.
_VBIC_INERT = re.compile(r"[kab]fn|vers|vref|bv(be|bc|ce|sub)|v(be|bc|sub)fwd|ebbe")
_TEMPERATURES = {
    **dict.fromkeys(("tnom", "tref", "t_measured"), "nominal_temperature"),
    **dict.fromkeys(("temp", "t_abs"), "temperature"),
}
_HEAD = re.compile(r"(?i)[^\s(]+[\s(]*(?:ako\s*:\s*([^\s(]+)\s*)?([a-z_]\w*\b(?!\s*=))?(.*)")


class ModelCard(NamedTuple):
    letter: str
    kind: Any  # a class; None for a resistor's, capacitor's or inductor's model
    values: dict[str, Any]


def find_model(scope: Scope, name: str) -> ModelCard | None:
    name = name.lower()
    for home in scope.homes():
        if name in home.definition.models:
            if name not in home.models:
                card = _chosen(home, name)
                with card.blamed():
                    home.models[name] = _read(home, card, name)
            model = home.models[name]
            assert isinstance(model, ModelCard)
            return model
    return None


def card_of(scope: Scope, name: str) -> tuple[Scope, Card]:
    """Return a model's card, with the scope that reads it."""
    for home in scope.homes():
        if name.lower() in home.definition.models:
            return home, _chosen(home, name.lower())
    raise no_model(scope, name)


def no_model(scope: Scope, name: str) -> ModelError:
    if scope.definition.subcircuit(name.lower()):
        return ModelError(f"'{name}' is a subcircuit. Start the element's name with X.")
    known = [each for home in scope.chain() for each in home.definition.models]
    if any(re.fullmatch(rf"{re.escape(name.lower())}\.\d+", each) for each in known):
        return ModelError(
            f"'{name}' is binned by size, as BSIM models are, which is not supported."
        )
    hint = suggest(name, known) if known else "Add its .model card, or .include a library."
    return scope.shared.not_found(f"model '{name}'", hint)


def _chosen(scope: Scope, name: str) -> Card:
    """Of cards with one name, take the netlist's own before a library's, and then the first."""
    card, *others = sorted(scope.definition.models[name], key=lambda each: each.included)
    for other in others:
        if other.included == card.included and other.text.lower() != card.text.lower():
            scope.shared.warn(other, f"The model {name} is defined twice; the first one is used.")
    return card


def _texts(scope: Scope, card: Card, depth: int = 0) -> tuple[str, dict[str, str]]:
    """Return a card's type and the text of each parameter, with those that it inherits."""
    head = _HEAD.fullmatch(card.rest)
    base, kind, rest = head.groups(default="") if head else ("", "", "")
    texts: dict[str, str] = {}
    if base:
        home = next((s for s in scope.homes() if base.lower() in s.definition.models), None)
        if not home or depth > 20:
            raise ModelError("Its AKO: leads round in a circle.") if home else no_model(scope, base)
        inherited, texts = _texts(home, _chosen(home, base.lower()), depth + 1)
        kind = kind or inherited
    # Commas and brackets on a card only separate, and so may an equals sign be left out.
    rest = re.sub(
        r"(\{(?:[^{}]|\{[^{}]*\})*\}|'[^']*')|[(),]|(?<=\s)\+(?=\s)", lambda m: m[1] or " ", rest
    )
    rest = re.sub(r"(?i)(?<![=\s])\s+([a-z]\w*)\s+(?=[-+.\d])", r" \1=", f"x {rest}")[1:]
    words, named, trailing = split(rest)
    is_catalogued = "mfg" in named or "type" in named  # such fields may run to several words
    for word in map(str.lower, words + trailing):
        if word in ("pchan", "nchan", "noiseless", "oneway"):
            named[word] = "1"
        elif not is_catalogued:
            raise unexpected(word, next((v for v in named.values() if f"{v} {word}" in rest), ""))
    return kind.lower(), texts | named


def _read_numerical(scope: Scope, card: Card, name: str, head: re.Match[str]) -> ModelCard:
    letter, kind = TYPES[head[1].lower()]
    words, named, trailing = split(head[2])
    for word in [*words, *trailing, *named.keys() - {"level"}]:
        raise ModelError(
            f"'{word}' is on the model's first line. Give each card a line of its own."
        )
    cards = read_cards(card.text[head.end() :], scope.number)
    if "ic.file" in cards.merged("options"):
        scope.shared.warn(card, f"Model {name}: ic.file is not read, and has no effect here.")
    values: dict[str, Any] = _from_options(kind, scope.shared.options) | {"cards": str(cards)}
    if "level" in named and kind is not NumericalMOSFET:
        values["dimensions"] = scope.number(named["level"])
    device = kind(name, *kind.pins, **values)
    kelvin = scope.shared.options.get("temp", 27.0) + ZERO_CELSIUS
    device.crystal(Heat(kelvin, device.nominal_temperature))  # its faults are this card's
    return ModelCard(letter, kind, values)


def _read(scope: Scope, card: Card, name: str) -> ModelCard:
    if head := NUMERICAL.match(card.text):
        return _read_numerical(scope, card, name, head)
    type_name, texts = _texts(scope, card)
    if type_name not in TYPES:
        raise ModelError(
            f"Models of the type '{type_name}' are not supported. {suggest(type_name, TYPES)}"
        )
    letter, kind = TYPES[type_name]
    if kind and issubclass(kind, NumericalDevice):
        raise ModelError(f"Write '.model {name} {type_name}' on one line, with no AKO:.")
    texts = {key: text for key, text in texts.items() if not INERT.fullmatch(key)}
    if kind is VDMOS:
        texts = {key: text for key, text in texts.items() if key not in _VDMOS_INERT}
        texts |= {"pchan": "1"} if type_name == "vdmosp" else {}
    if kind in (NMOS, PMOS):  # before anything else on a BSIM card is stumbled over
        kind(name, *kind.pins, level=scope.number(texts.get("level", "1")))
    given = {key: scope.number(text) for key, text in texts.items() if text}
    kind = _variant(kind, given, scope.shared.options.get("gmin"))
    for key in ("rs", "rd", "rg", "rb", "rc", "re"):
        if given.get(key, 0.0) < 0:
            scope.shared.warn(card, f"Model {name}: {key} is negative, and is taken as 0.")
            given[key] = 0.0
    if type_name in VBIC_TYPES and given.get("level") in (4, 9):
        kind = VBIC_TYPES[type_name][1]
        given = {key: value for key, value in given.items() if not _VBIC_INERT.fullmatch(key)}
    elif letter in "dqj" or given.get("level", 1) <= 1:
        level = given.pop("level", 1) if kind not in (NMOS, PMOS) else 1
        if level > 1 and letter in "qj" and (letter, level) != ("q", 2):
            levels = "1, or 4 for VBIC" if letter == "q" else "1"
            raise ModelError(
                f"Level {level:g} of {type_name} is not supported. Use level {levels}."
            )
    for message in _mend_zeros(kind, given) if kind else ():
        scope.shared.warn(card, f"Model {name}: {message}")
    values = (
        device_values(kind, given) if kind else {k: given[k] for k in given.keys() & _PASSIVE_NAMES}
    )
    if type_name in ("res", "cap", "ind") and letter in values:  # PSpice's multiplies the value
        values["factor"] = values[letter]
    if kind:
        values = _from_options(kind, scope.shared.options) | values
        extra = {"control": "-"} if "control" in declarations_of(kind) else {}
        kind(name, *kind.pins, **values, **extra)  # its faults are this card's
    known = (
        {*spice_names_of(kind), *_TEMPERATURES, "dtemp", "t_rel_global"} if kind else _PASSIVE_NAMES
    )
    if dropped := [key for key, value in given.items() if key not in known and value]:
        message = f"Model {name}: {', '.join(dropped)} is not modelled, and has no effect here."
        scope.shared.warn(card, message)
    return ModelCard(letter, kind, values)


def _variant(kind: Any, given: dict[str, float], gmin: float | None) -> Any:
    """Return the class that the parameters call for, and rename them for it."""
    if kind is Diode and given.keys() & {"ron", "roff", "vfwd", "vrev", "rrev"}:
        given.update({"roff": 1.0 / gmin} | given if gmin else {})
        return IdealDiode
    for sharp, smooth, on, off, level, band in (
        (Switch, SmoothSwitch, "von", "voff", "vt", "vh"),
        (CurrentSwitch, SmoothCurrentSwitch, "ion", "ioff", "it", "ih"),
    ):
        if kind not in (sharp, smooth):
            continue
        usual = declarations_of(kind)["off_resistance"].default
        given.setdefault("roff", 1.0 / gmin if gmin and kind is sharp else usual)
        is_gradual = given.get("level") == 2 and band in given and given.pop("level")
        if given.get(band, 0.0) < 0 or (is_gradual and given[band]):  # LTspice's smooth changes
            middle, half = given.pop(level, 0.0), abs(given.pop(band))
            given |= {on: middle + half, off: middle - half, "level": 2 if is_gradual else 1}
        if given.keys() & {on, off}:
            return smooth
        return sharp if given.keys() & {level, band} else kind
    return kind


def _mend_zeros(kind: Any, given: dict[str, float]) -> Iterator[str]:
    """Replace each 0 that no device can have, and say so."""
    for key in [key for key, value in given.items() if value == 0 and key in spice_names_of(kind)]:
        declared = declarations_of(kind)[spice_names_of(kind)[key]]
        if declared.positive and declared.unit == "ohm":
            given[key] = _LEAST_RESISTANCE
            yield f"{key}=0 is taken as {_LEAST_RESISTANCE:g} ohm. Write that to accept it."
        elif declared.positive:
            del given[key]
            yield f"{key} cannot be 0, so its default is used. Correct it, or leave it out."
        elif key in ("bv", "vb"):
            yield f"{key}=0 is taken as no breakdown, where ngspice breaks down at 0 V. Remove it."


def _from_options(kind: Any, options: dict[str, float]) -> dict[str, float]:
    values = {}
    if issubclass(kind, Semiconductor) and "tnom" in options:
        values["nominal_temperature"] = options["tnom"] + ZERO_CELSIUS
    if issubclass(kind, Semiconductor) and "gmin" in options:
        values["junction_conductance"] = options["gmin"]
    return values


def device_values(kind: Any, given: dict[str, float]) -> dict[str, Any]:
    """Return the parameters that a class knows, under its own names."""
    values: dict[str, Any] = {}
    for key, value in given.items():
        if key in spice_names_of(kind):
            values[spice_names_of(kind)[key]] = value
        elif issubclass(kind, Semiconductor) and key in _TEMPERATURES:
            values[_TEMPERATURES[key]] = value + ZERO_CELSIUS
        elif issubclass(kind, Semiconductor) and key in ("dtemp", "t_rel_global"):
            values["temperature_rise"] = value
    return values
