"""The VBIC bipolar transistor of a netlist: its card, and its network of `vbic_laws.py`."""

from typing import Any, ClassVar

from _cosim.errors import ModelError
from circuits.devices.base import (
    Semiconductor,
    Terminal,
    add_capacitance,
    add_resistance,
    card,
    carry,
    pair,
    terminals,
)
from circuits.devices.semiconductors.vbic_laws import Laws
from circuits.expressions.graph import Expression, between, clamp, wrap
from circuits.expressions.placing import place_expression
from circuits.model.layout import CAPACITOR, Layout

# The parameters with each default, which are ngspice's. A slash parts two names of one.
_DEFAULTS = {
    0.0: "rcx rbx re rs vo/v0 gamm cbeo/cbe0 cbco/cbc0 cje cjc cjep cjcp ccso qco/qc0 iben ibcn "
    "avc1 avc2 isp ibeip ibenp ibcip ibcnp vef ver ikf ikr ikp tf qtf xtf vtf itf tr td xre xrbi "
    "xrci xrs xvo/xv0 xikf xrcx/xrc xrbx/xrb xrbp xisr dear tnf tavc rth cth vrt qbm vbbe tvbbe1 "
    "tvbbe2 tnbbe",
    0.1: "rci rbi rbp art",
    1.0: "area hrcf wbe wsp isrr selft nf nr nei nci nfp ncip nbbe",
    2.0: "nen ncn ncnp",
    3.0: "xis xii xin",
    1.12: "ea eaie eaic eais eane eanc eans eap",
    0.75: "pe pc ps",
    0.33: "me mc ms",
    -0.5: "aje ajc ajs",
    0.5: "nkf",
    0.9: "fc",
    1e-6: "ibbe",
    1e-16: "is ibci",
    1e-18: "ibei",
    4.0: "level",
}
_POSITIVE = "area nf nr nei nci nfp ncip nbbe nen ncn ncnp pe pc ps nkf".split()
_RANGE = 50.0, 1500.0  # K, beyond which the parameters go no further
_LEAST_HEAT_CAPACITY = 1e-12  # J/K, as in ngspice


def _declared() -> dict[str, Any]:
    fields = {
        (name := spellings.partition("/")[0]): card(
            spellings.replace("/", " "), default, positive=name in _POSITIVE
        )
        for default, names in _DEFAULTS.items()
        for spellings in names.split()
    }
    return fields | {"__annotations__": dict.fromkeys(fields, float), "__module__": __name__}


_Card: Any = type("_Card", (Semiconductor,), _declared())


class VBIC(_Card):  # type: ignore[misc]
    """With a fifth pin it heats itself, and has its rise in temperature there, at 1 V for 1 K."""

    pins = ("collector", "base", "emitter", "substrate")
    polarity: ClassVar[int]

    def __init__(self, name: str, *nodes: Any, **parameters: Any) -> None:
        if len(nodes) == 5:
            self.__dict__["pins"] = (*VBIC.pins, "rise")
        super().__init__(name, *nodes, **parameters)

    def derive(self, values: dict[str, Any]) -> None:
        if not values["fc"] < 1 or values["td"] < 0:
            raise ModelError(f"{self.label} needs an fc under 1, and a td that is not negative.")

    def _place(self, layout: Layout) -> None:
        collector, base, emitter, substrate, *thermal = terminals(layout)
        heat, size = self._heat(layout), self.area * self.multiplicity
        rise, heats = thermal[0].node if thermal else 0, self.rth > 0 and self.selft
        kelvin = clamp(between(rise) + heat.actual, *_RANGE) if heats and rise else heat.actual
        laws = Laws(self._values, wrap(kelvin), heat.nominal)
        network = _Network(layout, laws, size, self.polarity)
        network.place(collector, base, emitter, substrate)
        if rise:
            layout.drivers.add(self)
            layout.resistor(rise, 0, self.rth / size if heats else 1.0)
        if rise and heats:
            place_expression(layout, (0, rise), size * network.watts, guarded=False)
            layout.store((rise, 0), (rise, 0), size * max(self.cth, _LEAST_HEAT_CAPACITY), None)


class VbicNPN(VBIC):
    polarity = 1


class VbicPNP(VBIC):
    polarity = -1


class _Network:
    """Voltages and currents are those of an NPN of area 1, until they are placed."""

    def __init__(self, layout: Layout, laws: Laws, size: float, sign: int) -> None:
        self.layout, self.laws, self.size, self.sign = layout, laws, size, sign
        self.watts = wrap(0.0)

    def volts(self, a: Terminal, b: Terminal) -> Expression:
        return between(*pair(a, b, self.sign))

    def add(self, a: Terminal, b: Terminal, amount: Expression, charge: bool = False) -> None:
        if a.node != b.node and amount.operands:
            ends, whole = pair(a, b, self.sign), self.size * amount
            flow = place_expression(self.layout, ends, whole, charge=charge, guarded=False)
            carry(a, b, flow, self.sign)
            self.layout.link(*ends, *[CAPACITOR] * charge)
            self.watts += 0.0 if charge else amount * self.volts(a, b)

    def junction(self, a: Terminal, b: Terminal, amps: Expression, coulombs: Expression) -> None:
        self.add(a, b, amps)
        self.add(a, b, coulombs, charge=True)
        add_resistance(self.layout, a, b, 1.0 / max(self.layout.owner.junction_conductance, 1e-18))

    def behind(self, pin: Terminal, resistance: str) -> Terminal:
        if self.laws.card[resistance] <= 0:
            return pin
        return Terminal(self.layout.inner_node(resistance, pin.node), pin.drawn)

    def resistor(self, a: Terminal, b: Terminal, name: str, factor: Any = 1.0) -> None:
        if a.node != b.node:
            self.add(a, b, self.volts(a, b) * factor / self.laws.scaled(name))

    def delayed(self, amps: Expression, seconds: float) -> Expression:
        """Excess phase is a Bessel filter, 1 / (1 + s td + (s td)^2 / 3)."""
        if not seconds:
            return amps
        layout = self.layout
        first, second = layout.helper("the excess phase"), layout.helper("the delayed current")
        place_expression(layout, (0, first), amps, guarded=False)
        layout.stamp((first, 0), (second, 0), 1.0)
        layout.stamp((second, 0), (second, first), 1.0)
        layout.store((first, 0), (first, 0), seconds, None)
        layout.store((second, 0), (second, 0), seconds / 3.0, None)
        return between(second)

    def place(self, c: Terminal, b: Terminal, e: Terminal, s: Terminal) -> None:
        cx, bx, ei, si = map(self.behind, (c, b, e, s), ("rcx", "rbx", "re", "rs"))
        ci, bi = self.behind(cx, "rci"), self.behind(bx, "rbi")
        for ends, name in (((c, cx), "rcx"), ((b, bx), "rbx"), ((e, ei), "re"), ((s, si), "rs")):
            self.resistor(*ends, name)
        for far, name in ((e, "cbeo"), (c, "cbco")):
            add_capacitance(self.layout, b, far, self.size * self.laws.card[name])
        self._place_intrinsic(cx, ci, bx, bi, ei)
        self._place_parasitic(cx, bx, si, self.volts(bi, ci))

    def _place_intrinsic(
        self, cx: Terminal, ci: Terminal, bx: Terminal, bi: Terminal, ei: Terminal
    ) -> None:
        laws, values = self.laws, self.laws.card
        vbei, vbci = self.volts(bi, ei), self.volts(bi, ci)
        flow = laws.transport(vbei, vbci)
        forward, reverse = flow.forward / flow.qb, flow.reverse / flow.qb
        self.add(ci, ei, self.delayed(forward, values["td"]) - reverse)
        self.resistor(bx, bi, "rbi", flow.qb)
        in_transit = laws.transit_time(flow, vbci) * forward
        for base, share, moving in ((bi, values["wbe"], in_transit), (bx, 1 - values["wbe"], 0.0)):
            volts = self.volts(base, ei)
            layer = laws.capacitance("cje", "e") * laws.depletion(volts, "e")
            self.junction(base, ei, share * laws.emitter_current(volts), share * layer + moving)
        inner, outer = laws.injected(vbci), laws.injected(self.volts(bi, cx))
        amps = laws.leakage(vbci, "ibci", "ibcn", "c")
        amps -= (forward - reverse - amps) * laws.avalanche(vbci)
        layer = laws.capacitance("cjc", "c") * laws.depletion(vbci, "c")
        self.junction(bi, ci, amps, layer + values["tr"] * flow.reverse + values["qco"] * inner)
        self.add(bi, cx, values["qco"] * outer, charge=True)
        if cx.node != ci.node:
            self.add(cx, ci, laws.epitaxial(self.volts(cx, ci), inner, outer))

    def _place_parasitic(self, cx: Terminal, bx: Terminal, si: Terminal, vbci: Expression) -> None:
        """Its emitter is the base, its base the collector, and its collector the substrate."""
        laws, values, bp = self.laws, self.laws.card, self.behind(cx, "rbp")
        vbep, vbcp, share = self.volts(bx, bp), self.volts(si, bp), values["wsp"]
        forward = share * laws.parasitic(vbep) + (1.0 - share) * laws.parasitic(vbci)
        qbp = laws.parasitic_charge(forward)
        self.add(bx, si, (forward - laws.parasitic(vbcp)) / qbp)
        self.resistor(bp, cx, "rbp", qbp)
        held = laws.capacitance("cjep", "c") * laws.depletion(vbep, "c") + values["tr"] * forward
        self.junction(bx, bp, laws.leakage(vbep, "ibeip", "ibenp", "c"), held)
        held = laws.capacitance("cjcp", "s") * laws.depletion(vbcp, "s") + values["ccso"] * vbcp
        self.junction(si, bp, laws.leakage(vbcp, "ibcip", "ibcnp", "s"), held)
