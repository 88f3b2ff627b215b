"""The laws of the VBIC bipolar transistor, version 1.2, as expressions for one NPN of area 1.

McAndrew and others, IEEE J. Solid-State Circuits 31, 1996. The names are theirs: a node is b, c, e
or s, with x behind its outer resistance, i inside, and p on the parasitic transistor to the
substrate. The temperature is an expression too, which is constant unless the transistor heats.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

from circuits.devices.base import VOLTS_PER_KELVIN
from circuits.expressions.graph import (
    Expression,
    Operand,
    apply,
    exp,
    less,
    maximum,
    minimum,
    select,
    sqrt,
    wrap,
)
from circuits.expressions.operations import LN, POWER

_CRITICAL = 1e-4  # A, above which Newton's method takes short strides up an exponential


def _ln(x: Operand) -> Expression:
    return apply(LN, x)


def _power(x: Operand, exponent: float) -> Expression:
    if exponent in (0.0, 0.5):
        return sqrt(x) if exponent else wrap(1.0)
    return apply(POWER, x, exponent)


def _hypot(x: Operand, least: float) -> Expression:
    return sqrt(wrap(x) * x + least**2)


def _inverse(value: float) -> float:
    """A voltage or a knee of 0 means none."""
    return 1.0 / value if value > 0 else 0.0


class Transport(NamedTuple):
    forward: Expression  # A, before it is divided by qb
    reverse: Expression
    q1: Expression  # the base's charge with the Early effect, over that at rest
    qb: Expression  # and with high injection too


class Laws:
    def __init__(self, card: Mapping[str, float], kelvin: Expression, nominal: float) -> None:
        self.card, self.thermal = card, kelvin * VOLTS_PER_KELVIN
        self.ratio, self.rise, self.nominal = kelvin / nominal, kelvin - nominal, nominal
        self._log_ratio, self._per_gap = _ln(self.ratio), (self.ratio - 1.0) / self.thermal

    def scaled(self, name: str) -> Expression:
        """Return a parameter that goes as a power of the temperature."""
        return _power(self.ratio, self.card[f"x{name}"]) * self.card[name]

    def drifted(self, name: str, slope: str) -> Expression:
        return (1.0 + self.rise * self.card[slope]) * self.card[name]

    def _growth(self, exponent: str, gap: str, emission: str = "") -> Expression:
        """Return the logarithm of the factor on a saturation current."""
        growth = self._log_ratio * self.card[exponent] + self._per_gap * self.card[gap]
        return growth / self.card[emission] if emission else growth

    def _diode(self, amps: float, growth: Operand, exponent: Expression) -> Expression:
        if amps <= 0:
            return wrap(0.0)
        rest = wrap(growth) + math.log(amps / _CRITICAL)
        return _CRITICAL * (exp(exponent + rest) - exp(rest))

    def leakage(self, volts: Expression, ideal: str, other: str, junction: str) -> Expression:
        """Return the base current of the junction e, c or s, from two saturation currents."""
        total = wrap(0.0)
        for name, kind in ((ideal, "i"), (other, "n")):
            emission = f"nc{kind}p" if junction == "s" else f"n{junction}{kind}"
            growth = self._growth(f"xi{kind}", f"ea{kind}{junction}", emission)
            exponent = volts / (self.thermal * self.card[emission])
            total += self._diode(self.card[name], growth, exponent)
        return total

    def emitter_current(self, volts: Expression) -> Expression:
        card, current = self.card, self.leakage(volts, "ibei", "iben", "e")
        if card["vbbe"] <= 0:
            return current
        onset = card["vbbe"] * (1.0 + self.rise * (card["tvbbe1"] + self.rise * card["tvbbe2"]))
        scale = -self.drifted("nbbe", "tnbbe") * self.thermal
        return current - self._diode(card["ibbe"], onset / scale, volts / scale)

    def potential(self, junction: str) -> Expression:
        """Return a built-in potential, which stays positive however hot it is."""
        volts, thermal = self.card[f"p{junction}"], VOLTS_PER_KELVIN * self.nominal
        cold = volts + 2.0 * thermal * math.log(-math.expm1(-volts / thermal))
        plain = self.ratio * cold - 3.0 * self.thermal * self._log_ratio
        plain -= (self.ratio - 1.0) * self.card[f"eai{junction}"]
        root = sqrt(1.0 + 4.0 * exp(-plain / self.thermal))
        return plain + 2.0 * self.thermal * _ln(0.5 * (1.0 + root))

    def capacitance(self, name: str, junction: str) -> Expression:
        change = self.card[f"p{junction}"] / self.potential(junction)
        return _power(change, self.card[f"m{junction}"]) * self.card[name]

    def depletion(self, volts: Expression, junction: str) -> Expression:
        """Return a depletion charge over its capacitance at rest, in V.

        Above fc P the capacitance goes on straight, or levels off if it has a smoothing aj. The
        collector's also levels off below -vrt, where the layer reaches through.
        """
        card, built_in = self.card, self.potential(junction)
        grading, smoothing, fc = card[f"m{junction}"], card[f"aj{junction}"], card["fc"]
        grading, through = 0.999999 if grading == 1 else grading, card["vrt"] * (junction == "c")
        corner, top = built_in * fc, (1.0 - fc) ** -grading
        bottom = _power(1.0 + through / built_in, -grading)

        def plain(at: Expression) -> Expression:
            return built_in * (1.0 - _power(1.0 - at / built_in, 1.0 - grading)) / (1.0 - grading)

        def held(at: Expression) -> tuple[Expression, Operand]:
            """Return the voltage, kept smoothly within its range, and the capacitance beyond."""
            if through <= 0 or card["art"] <= 0:
                return 0.5 * (at + corner - _hypot(at - corner, 2.0 * smoothing)), top
            place = (2.0 * at + through - corner) / (corner + through)
            reach = _hypot(place - 1.0, 2.0 * smoothing) + _hypot(place + 1.0, 2.0 * card["art"])
            share = place / reach + 0.5
            return share * (corner + through) - through, (1.0 - share) * bottom + share * top

        if smoothing > 0:
            (inner, beyond), (rest, _) = held(volts), held(wrap(0.0))
            return plain(inner) - plain(rest) + (volts - inner + rest) * beyond
        inner, over = minimum(volts, corner), maximum(volts - corner, 0.0)
        above = over * top * (1.0 + 0.5 * grading * over / (built_in - corner))
        if through <= 0:
            return plain(inner) + above
        return plain(maximum(inner, -through)) + above + minimum(volts + through, 0.0) * bottom

    def transport(self, vbei: Expression, vbci: Expression) -> Transport:
        card, growth = self.card, self._growth("xis", "ea", "nf")
        forward = self._diode(card["is"], growth, vbei / (self.drifted("nf", "tnf") * self.thermal))
        reverse = self._diode(
            card["is"] * card["isrr"],
            growth + self._growth("xisr", "dear", "nr"),
            vbci / (self.drifted("nr", "tnf") * self.thermal),
        )
        early = 1.0 - 1e-4 + self.depletion(vbei, "e") * _inverse(card["ver"])
        early += self.depletion(vbci, "c") * _inverse(card["vef"])
        q1 = 0.5 * (_hypot(early, 1e-4) + early) + 1e-4
        q2 = reverse * _inverse(card["ikr"])
        q2 += forward / self.scaled("ikf") if card["ikf"] > 0 else 0.0
        if card["qbm"] < 0.5:
            qb = 0.5 * (q1 + _power(_power(q1, 1.0 / card["nkf"]) + 4.0 * q2, card["nkf"]))
        else:
            qb = 0.5 * q1 * (1.0 + _power(1.0 + 4.0 * q2, card["nkf"]))
        return Transport(forward, reverse, q1, qb)

    def parasitic(self, volts: Expression) -> Expression:
        """Return the transport current of one of the parasitic transistor's junctions."""
        exponent = volts / (self.thermal * self.card["nfp"])
        return self._diode(self.card["isp"], self._growth("xis", "eap", "nfp"), exponent)

    def parasitic_charge(self, forward: Expression) -> Expression:
        return 0.5 * (1.0 + sqrt(1.0 + 4.0 * _inverse(self.card["ikp"]) * forward))

    def avalanche(self, vbci: Expression) -> Expression:
        """Return the share of the collector's current that is multiplied."""
        across = self.potential("c") - vbci
        across = 0.5 * (_hypot(across, 0.1) + across)
        field = self.drifted("avc2", "tavc") * _power(across, self.card["mc"] - 1.0)
        return self.card["avc1"] * across * exp(-field)

    def injected(self, volts: Expression) -> Expression:
        """Return Kull's K, the carriers at one end of the collector's epitaxial layer."""
        if self.card["gamm"] <= 0:
            return wrap(1.0)
        growth = self._growth("xis", "ea") + math.log(self.card["gamm"])
        return sqrt(1.0 + exp(volts / self.thermal + growth))

    def epitaxial(self, across: Expression, inner: Expression, outer: Expression) -> Expression:
        """Return the current through that layer, from K at its ends: quasi-saturation."""
        drive = across + self.thermal * (inner - outer - _ln((inner + 1.0) / (outer + 1.0)))
        if self.card["vo"] > 0:
            knee = self.scaled("vo") + 0.5 * _inverse(self.card["hrcf"]) * _hypot(across, 0.1)
            drive /= _hypot(drive / knee, 1.0)
        return drive / self.scaled("rci")

    def transit_time(self, flow: Transport, vbci: Expression) -> Expression:
        card, share = self.card, wrap(1.0)
        if card["itf"] > 0:
            share = flow.forward / (flow.forward + card["itf"])
        bias = card["xtf"] * exp(vbci * (_inverse(card["vtf"]) / 1.44)) * share * share
        bias = select(less(0.0, flow.forward), bias, 0.0) if card["xtf"] else wrap(0.0)
        return card["tf"] * (1.0 + card["qtf"] * flow.q1) * (1.0 + bias)
