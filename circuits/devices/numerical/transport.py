"""The current of one carrier along a link, by Scharfetter and Gummel (IEEE Trans. ED 16, 1969).

The unknowns are departures from equilibrium: of the potential psi, and of a carrier's charge,
x = s (c - c0) / DENSITY, where c is its density and s its sign. From node a to node b,

    i = s q face mu Vt / length (c_a B(-d) - c_b B(d)),    B(d) = d / (exp(d) - 1)
    d = ln(c0_b / c0_a) + s (psi_a - psi_b) / Vt

The share of c0 is worked out apart, in a form that has no rounding at equilibrium.
"""

import math

from _cosim.records.native import inline_kernel, kernel
from _cosim.records.record import Floats, Floats2D, Indices, Ints, Record
from circuits.devices.numerical.mobility import FIELDS, Carriers, in_channel, slowing
from circuits.devices.numerical.strides import TrialPoint, load_controls
from circuits.stamps.terms import Terms, linearise

DENSITY = 1e18  # 1/cm^3
CONTROLS = 3  # of a flow: psi_a - psi_b, x_a and x_b
_NUDGE = 1e-5  # of a field, for a slope by differences


class Flows(Record):
    term: Indices
    carrier: Indices
    low: Floats  # c0_a / DENSITY
    high: Floats  # c0_b / DENSITY
    rest: Floats  # d at equilibrium
    size: Floats  # A, q face mu Vt DENSITY / length
    mobility: Floats  # cm^2/(V s), in a weak field
    gradient: Floats  # V/cm, Vt / length
    channel: Ints  # its row of `ChannelCells`, or -1


class ChannelCells(Record):
    """A flow in one has two more controls for each field, whose sum it follows."""

    rest: Floats  # (cells FIELDS,) V/cm
    scale: Floats  # (cells FIELDS,) 1/cm


class CarrierTransport(Record):
    carriers: Carriers
    flows: Flows
    channels: ChannelCells
    found: Floats2D  # (flows, CONTROLS + 2) each one's slopes, its current and its d


@inline_kernel
def _bernoulli(d: float) -> tuple[float, float, float]:
    """Return B(d), B(-d) and the slope of the first."""
    size = abs(d)
    if size < 1e-4:
        even = 1.0 + d * d * (1.0 / 12.0)
        return even - 0.5 * d, even + 0.5 * d, d * (1.0 / 6.0) - 0.5
    less = size / math.expm1(min(size, 700.0))
    slope = less * (1.0 - less - size) / size
    return (less, less + size, slope) if d > 0.0 else (less + size, less, -1.0 - slope)


@kernel
def _channel_factor(t: CarrierTransport, k: int, point: TrialPoint) -> float:
    """Return the factor on a flow's mobility, and put its slopes after the flow's own."""
    carrier, mobility = t.flows.carrier[k], t.flows.mobility[k]
    first, fields = FIELDS * t.flows.channel[k], point.fields
    for j in range(FIELDS):
        drop = point.controls[CONTROLS + 2 * j] + point.controls[CONTROLS + 2 * j + 1]
        fields[j] = t.channels.rest[first + j] + t.channels.scale[first + j] * drop
    factor = in_channel(t.carriers, carrier, mobility, fields[0], fields[1], fields[2])
    for j in range(FIELDS):
        field, nudge = fields[j], _NUDGE * (abs(fields[j]) + 100.0)
        fields[j] = field + nudge
        above = in_channel(t.carriers, carrier, mobility, fields[0], fields[1], fields[2])
        fields[j] = field
        slope = (above - factor) / nudge * t.channels.scale[first + j]
        point.slopes[CONTROLS + 2 * j] = point.slopes[CONTROLS + 2 * j + 1] = slope
    return factor


@kernel
def evaluate_flows(t: CarrierTransport, point: TrialPoint, terms: Terms) -> None:
    flows, controls, slopes = t.flows, point.controls, point.slopes
    for k in range(len(flows.term)):
        term, carrier = int(flows.term[k]), flows.carrier[k]
        count = load_controls(point, terms, term)
        sign, per_volt = t.carriers.sign[carrier], 1.0 / t.carriers.thermal[carrier]
        push = sign * per_volt * controls[0]
        d = flows.rest[k] + push
        back, forth, slope = _bernoulli(d)
        lost = math.expm1(-abs(push))
        at_rest = -flows.low[k] * forth * lost if push > 0.0 else flows.high[k] * back * lost
        flux = sign * at_rest + controls[1] * forth - controls[2] * back
        low, high = flows.low[k] + sign * controls[1], flows.high[k] + sign * controls[2]
        by_volt = per_volt * (low * (1.0 + slope) - high * slope)
        if flows.channel[k] < 0:
            speed = flows.mobility[k] * flows.gradient[k] * abs(d)
            factor, bend = slowing(t.carriers, carrier, speed)
            by_volt += flux * bend * sign * per_volt / d if bend != 0.0 else 0.0
        else:
            factor = _channel_factor(t, k, point)
            for j in range(CONTROLS, count):
                slopes[j] *= flows.size[k] * flux
        size, found = flows.size[k] * factor, t.found[k]
        found[0] = slopes[0] = size * by_volt
        found[1] = slopes[1] = size * forth
        found[2] = slopes[2] = -size * back
        found[CONTROLS], found[CONTROLS + 1] = size * flux, d
        linearise(terms, term, size * flux, controls[:count], slopes[:count])
