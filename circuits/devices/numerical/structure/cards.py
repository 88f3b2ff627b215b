"""Reads the lines of a numerical model, each a card whose words may be cut short."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from _cosim.errors import ModelError, suggest

CM = 1e-4  # in a micrometre, the unit of the cards' lengths

# A setting is its name and then its other spellings. It takes a number; after + one that is above
# zero, after # a whole one, after * several, after $ a word, and after ! nothing.
_BOX = "x.low x.high y.low y.high #ix.low #ix.high #iy.low #iy.high"
_MESH = "location +width #number|node +ratio +h.start|h1 +h.end|h2 +h.max|h3"
_SETTINGS = {
    "x.mesh": _MESH,
    "y.mesh": _MESH,
    "domain|region": f"{_BOX} #number #material",
    "boundary|interface": f"{_BOX} #domain #neighbor qf|nss|qss sn|srvn|vsrfn sp|srvp|vsrfp "
    "layer.width",
    "electrode": f"{_BOX} #number",
    "contact": "#number +workfunction !neutral !aluminum !p.polysilicon !n.polysilicon",
    "doping": """*domains !uniform !linear !gaussian|gdiff|gimp !erfc|errfc !exponential !suprem3
        !ascii $infile !lat.rotate !lat.uniform !lat.linear|lat.linf !lat.gaussian !lat.erfc
        !lat.exponential !p.type|acceptor|boron !n.type|donor|phosphorus|arsenic|antimony !x.axis
        !y.axis x.low x.high y.low y.high conc|peak.conc location|range +char.length +ratio.lat""",
    "material|physics": """#number !oxide|sio2|insulator !nitride|si3n4 !silicon|semiconductor
        !polysilicon !gaas +nc|nc0|nc300 +nv|nv0|nv300 +eg|eg0|eg300 deg.dt|egalpha +eg.tref|egbeta
        deg.dc +eg.cref|nbgn deg.dn +eg.nref|nbgnn deg.dp +eg.pref|nbgnp affinity
        +permittivity|epsilon +tn|tn0|taun0 +tp|tp0|taup0 +nsrhn|srh.nref +nsrhp|srh.pref
        cn|cnaug|augn cp|cpaug|augp arichn arichp""",
    "mobility": """#material !electron !hole !majority !minority +mumax +mumin +ntref +ntexp +vsat
        +vwarm +mus +ec.a ec.b $concmodel $fieldmodel !init""",
    "models": """!bgn|bgnw !tempmob|tmpmob !concmob|conmob !fieldmob|fldmob !transmob|trfmob
        !surfmob|srfmob !matchmob !srh !conctau|consrh !auger !avalanche""",
    "method": "!onecarrier devtol|dabstol dreltol $ac.analysis frequency !nomobderiv itlim "
    "!voltpred",
    "options": """!resistor !capacitor !diode !bipolar|bjt !soibjt !moscap !mosfet !soimos !jfet
        !mesfet +defa +defw +defl +base.area +base.length base.depth +tnom $ic.file !unique""",
}
_UNREAD = "output", "title", "comment", "end"
_WORD = re.compile(r"""\{(?:[^{}]|\{[^{}]*\})*\}|"[^"]*"|'[^']*'|[^\s=,()]+""")
_CARDS = {each: names.partition("|")[0] for names in _SETTINGS for each in names.split("|")}
_CARDS |= {name: name for name in _UNREAD}
_SPELLINGS = {
    names.partition("|")[0]: {
        spelling: setting.partition("|")[0]
        for setting in settings.split()
        for spelling in setting.lstrip("+#*$!").split("|")
    }
    for names, settings in _SETTINGS.items()
}


class DeviceCard(NamedTuple):
    name: str
    values: dict[str, Any]

    def need(self, key: str) -> Any:
        if key not in self.values:
            raise ModelError(f"The card '{self}' needs {key}=. Add it.")
        return self.values[key]

    def choice(self, flags: Iterable[str], default: str = "") -> str:
        """Return the one of these flags that is set."""
        chosen = [flag for flag in flags if self.values.get(flag)]
        if len(chosen) > 1 or not (chosen or default):
            raise ModelError(f"The card '{self}' needs just one of {', '.join(flags)}.")
        return chosen[0] if chosen else default

    def __str__(self) -> str:
        return " ".join([self.name, *(_written(*each) for each in self.values.items())])


class Cards(tuple[DeviceCard, ...]):
    """All the cards of one model."""

    def named(self, name: str) -> list[DeviceCard]:
        return [card for card in self if card.name == name]

    def merged(self, name: str) -> dict[str, Any]:
        return {key: x for card in self.named(name) for key, x in card.values.items()}

    def __str__(self) -> str:
        return "\n".join(map(str, self))


def _written(key: str, value: Any) -> str:
    if isinstance(value, bool):
        return "^" * (not value) + key
    return f"{key}={','.join(map(str, value)) if isinstance(value, list) else value}"


def _meant(word: str, spellings: Mapping[str, str], what: str) -> str:
    word = word.lower()
    found = {name for spelling, name in spellings.items() if spelling.startswith(word)}
    if word in spellings or len(found) == 1:
        return spellings.get(word) or found.pop()
    if found:
        names = " or ".join(sorted(name.lstrip("+#*$!") for name in found))
        raise ModelError(f"'{word}' could be {names}. Write more of it.")
    raise ModelError(f"'{word}' is not {what}. {suggest(word, spellings)}")


def _number(kind: str, key: str, number: float) -> float:
    if not math.isfinite(number):
        raise ModelError(f"{key} is {number:g}; it must be a finite number.")
    if kind == "+" and number <= 0:
        raise ModelError(f"{key} is {number:g}; it must be above 0.")
    if kind in "#*" and number != int(number):
        raise ModelError(f"{key} is {number:g}; it must be a whole number.")
    return int(number) if kind in "#*" else number


def _values(name: str, words: list[str], number: Callable[[str], float]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    while words:
        word = words.pop(0)
        setting = _meant(word.removeprefix("^"), _SPELLINGS[name], f"a setting of {name}")
        kind, key = setting[0], setting.lstrip("+#*$!")
        if kind == "!":
            values[key] = word[0] != "^"
        elif not words or word[0] == "^":
            raise ModelError(f"{key} needs a value. Write {key}=VALUE.")
        elif kind == "$":
            values[key] = words.pop(0)
        elif kind == "*":
            values[key] = [_number(kind, key, number(words.pop(0)))]
            while words and words[0].isdigit():
                values[key].append(int(words.pop(0)))
        else:
            values[key] = _number(kind, key, number(words.pop(0)))
    return values


def read_cards(text: str, number: Callable[[str], float] = float) -> Cards:
    """A line that starts with + goes on with the card before it."""
    cards = []
    for line in re.sub(r"\n[ \t]*\++", " ", text).splitlines():
        words = _WORD.findall(line)
        if not words or words[0][0] in "*$#":
            continue
        try:
            name = _meant(words[0], _CARDS, "a card of a numerical model")
            if name == "end":
                break
            if name not in _UNREAD:
                cards.append(DeviceCard(name, _values(name, words[1:], number)))
        except ModelError as problem:
            raise ModelError(f"In '{' '.join(line.split())}': {problem}") from None
    return Cards(cards)
