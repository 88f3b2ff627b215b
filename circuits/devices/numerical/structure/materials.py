"""The materials of a numerical model, with CIDER's defaults (D. A. Gates, UCB/ERL M93/51).

A pair of values is for electrons and then holes. Units are cm, s and V.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from _cosim.errors import ModelError
from circuits.devices.base import Heat
from circuits.devices.numerical.structure.cards import Cards, DeviceCard

VACUUM = 8.8541878128e-14  # F/cm
# How the speed of a carrier saturates (see `mobility.py`).
UNSATURATED, ROOT, LINEAR, WARM, TWO_VALLEYS = range(5)

_STATES = 2.509e19  # 1/cm^3, of a band with the free electron's mass at 300 K
_SILICON = {"permittivity": 11.7, "affinity": 4.05, "eg": 1.1245, "deg.dt": 4.73e-4, "eg.tref": 636}
_SILICON |= {"deg.dn": 0.012, "eg.nref": 1e18, "deg.dp": 0.0097, "eg.pref": 1e17, "tn": 3e-5}
_SILICON |= {"tp": 1e-5, "nsrhn": 1e17, "nsrhp": 1e17, "cn": 1.8e-31, "cp": 8.3e-32}
_GAAS = _SILICON | {"permittivity": 10.9, "affinity": 4.07, "eg": 1.43, "deg.dt": 5.405e-4}
_GAAS |= {"eg.tref": 204, "nc": _STATES * 0.0705**1.5, "nv": _STATES * 0.427**1.5, "tn": 1e-7}
_GAAS |= {"tp": 1e-7, "nsrhn": 5e16, "nsrhp": 5e16, "cn": 2.8e-31, "cp": 9.9e-32}
_KINDS = {"silicon": _SILICON, "polysilicon": _SILICON, "gaas": _GAAS}
_KINDS |= {"oxide": {"permittivity": 3.9}, "nitride": {"permittivity": 7.5}}
_IN_POLYSILICON = 0.07  # of the mobility in a crystal

# The fits of Caughey and Thomas, Arora, Florida, and Scharfetter and Gummel; and that for GaAs.
_BY_DOPING = "mumax", "mumin", "ntref", "ntexp"
_DOPING_FITS = {
    "ct": ((1360, 92, 1.3e17, 0.91), (520, 65, 2.4e17, 0.61)),
    "ar": ((1340, 88, 1.26e17, 0.88), (461.3, 54.3, 2.35e17, 0.88)),
    "uf": ((1412, 232, 8e16, 0.9), (500, 130, 8e17, 1.25)),
    "sg": ((1400, 75, 3e16, 0.5), (480, 53, 4e16, 0.5)),
    "ga": ((5000, 50, 1e17, 1.0), (400, 40, 1e17, 1.0)),
}
_FIELD_FITS = {
    "ct": ({"vsat": 1.1e7}, {"vsat": 9.5e6}),
    "ar": ({"vsat": 1.38e7}, {"vsat": 9e6}),
    "sg": ({"vsat": 1.036e7, "vwarm": 4.9e6}, {"vsat": 1.2e7, "vwarm": 2.928e6}),
    "ga": ({"vsat": 7.7e6, "vwarm": 2.31e7},) * 2,
}
_AT_SURFACE = {"mus": 991, "ec.a": 1 / 2.67e-6, "ec.b": 4.18e-14**-0.5}
_AT_SURFACE_FOR_HOLES = {"mus": 240, "ec.a": 1 / 3.07e-6, "ec.b": math.inf}


@dataclass
class Material:
    values: dict[str, float]  # by their names on its card
    carriers: list[dict[str, float]]  # likewise, of `mobility` cards; none in an insulator
    doping_fit: str
    field_fit: str

    @property
    def permittivity(self) -> float:
        """F/cm. A card may give that, or the relative one."""
        given = self.values["permittivity"]
        return given * VACUUM if given > 0.1 else given

    def pair(self, of_electrons: str, of_holes: str) -> Any:
        return np.array([[self.values[of_electrons]], [self.values[of_holes]]])

    def bands(self, heat: Heat, net: Any, narrows: bool) -> tuple[Any, float]:
        """Return the intrinsic density at each net doping, and the work function of pure crystal.

        The gap follows Varshni's equation, and narrows with doping by Slotboom's.
        """
        values, kelvin = self.values, heat.actual
        now, nominal = (values["deg.dt"] * t * t / (t + values["eg.tref"]) for t in heat)
        gap = values["eg"] + nominal - now
        masses = 1.039 + 5.477e-4 * kelvin - 2.326e-7 * kelvin**2, 0.262 * math.log(0.259 * kelvin)
        nc, nv = (
            values.get(key, _STATES * (max(mass, 1e-3) * heat.ratio) ** 1.5)
            for key, mass in zip(("nc", "nv"), masses, strict=True)
        )
        kind = (net < 0).astype(int)
        level = np.log(np.maximum(np.abs(net), 1.0) / self.pair("eg.nref", "eg.pref")[kind, 0])
        narrowing = self.pair("deg.dn", "deg.dp")[kind, 0] * (level + np.sqrt(level**2 + 0.5))
        intrinsic = math.sqrt(nc * nv) * np.exp((narrows * narrowing - gap) / (2 * heat.thermal))
        return intrinsic, values["affinity"] + 0.5 * (gap + heat.thermal * math.log(nc / nv))

    def lifetimes(self, heat: Heat, total: Any) -> Any:
        """Return (2, nodes) s, for this density of all dopants."""
        warming = math.exp(3.8667 * (1.0 / heat.ratio - 1.0)) / math.sqrt(heat.ratio)
        return warming * self.pair("tn", "tp") / (1.0 + total / self.pair("nsrhn", "nsrhp"))

    def auger(self, heat: Heat) -> Any:
        """Return (2, 1) cm^6/s."""
        return self.pair("cn", "cp") * heat.ratio ** np.array([[0.14], [0.18]])

    def mobility(self, carrier: int, total: Any) -> Any:
        """Return cm^2/(V s) in a weak field, for this density of all dopants."""
        most, least, reference, power = (self.carriers[carrier][key] for key in _BY_DOPING)
        if self.doping_fit != "sg" or most == least:
            return least + (most - least) / (1.0 + (total / reference) ** power)
        reach = (most / least) ** (1.0 / power) - 1.0
        return most / (1.0 + total / (total / reach + reference)) ** power

    def saturation(self, carrier: int) -> int:
        return {"sg": WARM, "ga": TWO_VALLEYS}.get(self.field_fit, LINEAR if carrier else ROOT)


def _doping_fit(name: str, carrier: int) -> dict[str, float]:
    return dict(zip(_BY_DOPING, _DOPING_FITS[name][carrier], strict=True))


def _material(card: DeviceCard) -> Material:
    kind, given = card.choice(_KINDS, "silicon"), card.values
    both = {"deg.dn": "deg.dc", "deg.dp": "deg.dc", "eg.nref": "eg.cref", "eg.pref": "eg.cref"}
    values = _KINDS[kind] | {own: given[key] for own, key in both.items() if key in given} | given
    if "eg" not in _KINDS[kind]:
        return Material(values, [], "", "")
    carriers = []
    for k, fit in enumerate(("ga", "ga") if kind == "gaas" else ("ar", "uf")):
        own = _doping_fit(fit, k) | (_AT_SURFACE, _AT_SURFACE_FOR_HOLES)[k] | _FIELD_FITS["sg"][k]
        own |= _FIELD_FITS["ga" if kind == "gaas" else "ar"][k]
        if kind == "polysilicon":
            own |= {key: _IN_POLYSILICON * own[key] for key in ("mumax", "mumin", "mus")}
        carriers.append(own)
    return Material(values, carriers, *["ga" if kind == "gaas" else "ct"] * 2)


def _fit_named(card: DeviceCard, key: str, fits: Any, present: str) -> str:
    word = card.values.get(key, present).strip("'\"").lower()
    if not (found := [name for name in fits if name.startswith(word)]) or not word:
        raise ModelError(f"The card '{card}' has an unknown {key}. Use one of {', '.join(fits)}.")
    return found[0]  # type: ignore[no-any-return]


def _take_mobility(material: Material, card: DeviceCard) -> None:
    """As in ngspice, electrons always count as the majority, and holes as the minority."""
    material.doping_fit = _fit_named(card, "concmodel", _DOPING_FITS, material.doping_fit)
    material.field_fit = _fit_named(card, "fieldmodel", _FIELD_FITS, material.field_fit)
    carrier = int(card.choice(("electron", "hole"), "electron") == "hole")
    is_minority = card.choice(("majority", "minority"), "majority") == "minority"
    given = dict(card.values)
    if given.get("init"):
        by_field = {} if is_minority else _FIELD_FITS[material.field_fit][carrier]
        given = _doping_fit(material.doping_fit, carrier) | by_field | given
    own = material.carriers[carrier]
    own |= {
        k: given[k] for k in own if k in given and (k not in _BY_DOPING or is_minority == carrier)
    }


def _warm(own: dict[str, float], carrier: int, kelvin: float) -> None:
    """Take a carrier's mobility and its saturated speed from 300 K to this temperature."""
    ratio, lattice = kelvin / 300.0, own["mumax"] - own["mumin"]
    own["mumin"] *= ratio**-0.57
    own["mumax"] = own["mumin"] + lattice * ratio ** (-2.33, -2.23)[carrier]
    own["ntref"] *= ratio**2.4
    own["ntexp"] *= ratio**-0.146
    for key in ("vsat", "vwarm"):
        own[key] *= math.sqrt(math.tanh((175.0, 312.0)[carrier] / kelvin))


def material_for(card: DeviceCard, materials: dict[int, Material]) -> Material:
    if card.need("material") not in materials:
        raise ModelError(f"The card '{card}' names a material that no card has. Add that card.")
    return materials[card.values["material"]]


def read_materials(cards: Cards, kelvin: float) -> dict[int, Material]:
    materials: dict[int, Material] = {}
    for card in cards.named("material"):
        if card.need("number") in materials:
            raise ModelError(f"The card '{card}' has another material's number. Change it.")
        materials[card.values["number"]] = _material(card)
    for card in cards.named("mobility"):
        if (material := material_for(card, materials)).carriers:
            _take_mobility(material, card)
    for material in materials.values() if cards.merged("models").get("tempmob") else ():
        for carrier, own in enumerate(material.carriers):
            _warm(own, carrier, kelvin)
    return materials
