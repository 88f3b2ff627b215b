"""What adds carriers to a node's box, or takes them from it. `transport.py` has the unknowns."""

import math

from _cosim.records.native import inline_kernel, kernel
from _cosim.records.record import Floats, Indices, Record
from circuits.devices.numerical.strides import TrialPoint, load_controls
from circuits.devices.numerical.transport import CONTROLS, CarrierTransport
from circuits.stamps.terms import Terms, linearise

_MOST_GROWTH = 60.0  # e-folds of a density, beyond which it goes on in a straight line
_EMPTY = 1e-9  # of a base's density, below which its current goes on in a straight line
_STRONG = 4e5  # V/cm


class Recombinations(Record):
    """Shockley, Read and Hall's, and Auger's while n p is above ni^2. Densities are by DENSITY.

    i = q volume (n p - ni^2) (1 / (tp (n + ni) + tn (p + ni)) + cn n + cp p)
    """

    term: Indices  # controlled by x of the electrons and of the holes, or by psi for a settled one
    size: Floats  # C, q volume DENSITY
    rest: Floats  # (2 boxes,) n0 and p0
    settling: Floats  # (2 boxes,) 1/V: 1 / Vt for a settled carrier, else 0
    lifetime: Floats  # (2 boxes,) s
    auger: Floats  # (2 boxes,) 1/s


class SettledCharges(Record):
    """A carrier that stays in equilibrium with the last pin: c = c0 exp(-s psi / Vt)."""

    term: Indices  # in Poisson's equation
    size: Floats  # C, s q volume c0
    settling: Floats  # 1/V, s / Vt


class BaseContacts(Record):
    """The base of a transistor on one axis is fed from the side, through its own conductivity.

    i = size c (u - psi - s Vt ln(c / c0))
    """

    term: Indices  # controlled by u - psi and x
    size: Floats  # S
    rest: Floats  # c0 / DENSITY
    sign: Floats
    thermal: Floats  # V


class Avalanches(Record):
    """Impact ionisation (van Overstraeten and de Man, Solid-State Electronics 13, 1970).

    i = volume |J| a exp(-b / E), with E the field along one carrier's motion. Both are weighted
    sums over the flows around a node, whose controls the term has in turn.
    """

    term: Indices
    volume: Floats  # cm^3
    count: Indices  # of its flows


class AvalancheFlows(Record):
    flow: Indices
    axis: Indices
    for_current: Floats  # 1/cm^2
    for_field: Floats  # V/cm, for each unit of d


@inline_kernel
def _growth(exponent: float) -> tuple[float, float]:
    """Return exp(exponent) - 1 and its slope."""
    grown = math.expm1(min(exponent, _MOST_GROWTH))
    return grown + (grown + 1.0) * max(exponent - _MOST_GROWTH, 0.0), grown + 1.0


@inline_kernel
def _density(r: Recombinations, k: int, sign: float, control: float) -> tuple[float, float]:
    if r.settling[k] == 0.0:
        return r.rest[k] + sign * control, sign
    grown, slope = _growth(-sign * r.settling[k] * control)
    return r.rest[k] * (1.0 + grown), -sign * r.settling[k] * r.rest[k] * slope


@kernel
def evaluate_recombinations(r: Recombinations, point: TrialPoint, terms: Terms) -> None:
    for k in range(len(r.term)):
        term, of_n, of_p = int(r.term[k]), 2 * k, 2 * k + 1
        load_controls(point, terms, term)
        n, n_by = _density(r, of_n, -1.0, point.controls[0])
        p, p_by = _density(r, of_p, 1.0, point.controls[1])
        n_by, p_by, n, p = n_by * (n >= 0.0), p_by * (p >= 0.0), max(n, 0.0), max(p, 0.0)
        square = r.rest[of_n] * r.rest[of_p]
        excess, ni = n * p - square, math.sqrt(square)
        trapping = 1.0 / (r.lifetime[of_p] * (n + ni) + r.lifetime[of_n] * (p + ni))
        cn, cp = (r.auger[of_n], r.auger[of_p]) if excess >= 0.0 else (0.0, 0.0)
        rate = trapping + cn * n + cp * p
        by_n = p * rate + excess * (cn - r.lifetime[of_p] * trapping * trapping)
        by_p = n * rate + excess * (cp - r.lifetime[of_n] * trapping * trapping)
        slopes = r.size[k] * by_n * n_by, r.size[k] * by_p * p_by
        linearise(terms, term, r.size[k] * excess * rate, point.controls[:2], slopes)


@kernel
def evaluate_settled_charges(s: SettledCharges, point: TrialPoint, terms: Terms) -> None:
    for k in range(len(s.term)):
        term = int(s.term[k])
        load_controls(point, terms, term)
        grown, slope = _growth(-s.settling[k] * point.controls[0])
        slopes = (s.size[k] * s.settling[k] * slope,)
        linearise(terms, term, -s.size[k] * grown, point.controls[:1], slopes)


@kernel
def evaluate_base_contacts(b: BaseContacts, point: TrialPoint, terms: Terms) -> None:
    for k in range(len(b.term)):
        term, sign = int(b.term[k]), b.sign[k]
        load_controls(point, terms, term)
        change = max(sign * point.controls[1] / b.rest[k], _EMPTY - 1.0)
        density = b.rest[k] * (1.0 + change)
        drop = point.controls[0] - sign * b.thermal[k] * math.log1p(change)
        # An emptied base has a false root at c = 0, to which its true slope would lead.
        inward = sign * drop if change > -0.9 else min(sign * drop, 0.0)
        slopes = b.size[k] * density, b.size[k] * (inward - b.thermal[k])
        beyond = point.controls[1] - sign * change * b.rest[k] if change == _EMPTY - 1.0 else 0.0
        linearise(terms, term, slopes[0] * drop + slopes[1] * beyond, point.controls[:2], slopes)


@inline_kernel
def _ionisation(is_hole: bool, has_two_ranges: bool, field: float) -> tuple[float, float]:
    """Return a, in 1/cm, and b, in V/cm."""
    if not is_hole:
        return 7.03e5, 1.231e6
    return (6.71e5, 1.693e6) if has_two_ranges and field > _STRONG else (1.582e6, 2.036e6)


@kernel
def evaluate_avalanches(
    a: Avalanches, around: AvalancheFlows, t: CarrierTransport, point: TrialPoint, terms: Terms
) -> None:
    first, motion, force = 0, point.motion, point.fields
    for k in range(len(a.term)):
        term, carrier = int(a.term[k]), t.flows.carrier[around.flow[first]]
        count, sign = load_controls(point, terms, term), t.carriers.sign[carrier]
        motion[0] = motion[1] = force[0] = force[1] = 0.0
        for j in range(first, first + a.count[k]):
            found = t.found[around.flow[j]]
            motion[around.axis[j]] += sign * around.for_current[j] * found[CONTROLS]
            force[around.axis[j]] += around.for_field[j] * found[CONTROLS + 1]
        current = math.sqrt(motion[0] * motion[0] + motion[1] * motion[1]) + 1e-150
        field = max((force[0] * motion[0] + force[1] * motion[1]) / current, 1.0)
        most, critical = _ionisation(sign > 0.0, t.carriers.has_two_ranges[carrier], field)
        gain = -a.volume[k] * most * math.exp(-critical / field)
        steepness = critical / (field * field)
        for j in range(first, first + a.count[k]):
            heading, place = motion[around.axis[j]] / current, CONTROLS * (j - first)
            by_motion = heading + steepness * (force[around.axis[j]] - field * heading)
            for control in range(CONTROLS):
                slope = sign * around.for_current[j] * t.found[around.flow[j], control]
                point.slopes[place + control] = gain * by_motion * slope
            by_force = current * steepness * heading * around.for_field[j]
            point.slopes[place] += gain * by_force * sign / t.carriers.thermal[carrier]
        linearise(terms, term, gain * current, point.controls[:count], point.slopes[:count])
        first += a.count[k]
