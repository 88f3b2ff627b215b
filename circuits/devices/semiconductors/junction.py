"""The pn junction, of diodes and inside transistors (Massobrio and Antognetti, chapter 1).

i = Is (exp(v / n Vt) - 1) + Isr (exp(v / nr Vt) - 1) ((1 - v / Vj)^2 + 0.005)^(m / 2)
i := i / (1 + sqrt(i / Ikf))                                    in high injection
i := i - Ib (exp(-(v + Vb) / nb Vt) - 1)                        below -Vb
q = tt i + the integral of Cj (1 - v / Vj)^-m, which goes on straight above fc Vj
"""

import math
from typing import NamedTuple

from _cosim.records.native import inline_kernel, kernel
from _cosim.records.record import Floats, Indices, Record
from circuits.devices.base import GMIN, Heat, Terminal, add_capacitance, add_leakage, add_term, pair
from circuits.model.layout import Layout
from circuits.stamps.limiting import limit_junction
from circuits.stamps.terms import Terms, last_control, linearise, shunt_of

_FAINT, _SHUNT = 1e-8, 1.0  # A and S: such a current beside such a conductance is 10 nV


class Junctions(Record):
    term: Indices  # of the current
    charge_term: Indices  # the same as `term` if it stores nothing
    anode: Indices
    cathode: Indices
    level_below: Floats  # V, where nothing is left of it but -Is and GMIN; or -inf
    faint_below: Floats  # V, where that is so to within _FAINT
    last_on: Floats  # V, at which it last conducted: a guess for the next time
    saturation: Floats  # A; zero for a junction that only stores charge
    thermal: Floats  # V, n Vt
    critical: Floats  # V, above which strides are limited
    recombination: Floats  # A
    recombination_thermal: Floats  # V
    forward_knee: Floats  # 1/A
    reverse_knee: Floats  # 1/A
    breakdown: Floats  # V, where it sets in
    breakdown_saturation: Floats  # A
    breakdown_thermal: Floats  # V
    breakdown_critical: Floats  # V
    transit_time: Floats  # s
    capacitance: Floats  # F
    potential: Floats  # V
    grading: Floats
    corner: Floats  # V, fc Vj


class Depletion(NamedTuple):
    capacitance: float = 0.0  # F, at zero bias
    potential: float = 1.0  # V
    grading: float = 0.5
    corner: float = 0.5  # V

    @classmethod
    def at(cls, heat: Heat, farads: float, volts: float, grading: float, fc: float) -> "Depletion":
        farads, volts = heat.depletion(farads, max(volts, 0.01), grading)
        return cls(farads, volts, 0.999999 if grading == 1.0 else grading, min(fc, 0.9999) * volts)


NO_DEPLETION = Depletion()
NO_SATURATION = 1e-200  # A: a junction that never conducts, but has its GMIN and its charge


def critical_voltage(thermal: float, saturation: float) -> float:
    """Return where an exponential curves most sharply, or a little above zero."""
    return thermal * max(math.log(thermal / (math.sqrt(2) * max(saturation, 1e-300))), 1.0)


def breakdown_at(
    volts: float, amps: float, emission: float, saturation: float, heat: Heat, thermal: float
) -> dict[str, float]:
    """Return the fields that put a reverse current of `amps` at `volts`, as SPICE matches them."""
    scale, onset = emission * heat.thermal, volts
    if amps >= saturation * volts / heat.thermal:
        for _ in range(25):
            onset = volts - scale * math.log(max(amps / saturation + 1 - onset / heat.thermal, 1))
    start = max(onset, 3.0 * thermal)
    saturation *= math.exp((start - onset) / scale)
    return {
        "breakdown": start,
        "breakdown_saturation": saturation,
        "breakdown_thermal": scale,
        "breakdown_critical": critical_voltage(scale, saturation),
    }


def add_junction(
    layout: Layout,
    anode: Terminal,
    cathode: Terminal,
    polarity: int,
    saturation: float,
    thermal: float,
    depletion: Depletion = NO_DEPLETION,
    **more: float,
) -> None:
    """Add a junction; `more` are other fields of the table. With no saturation it only stores."""
    if anode.node == cathode.node:
        return
    if not saturation and not (depletion.capacitance and depletion.grading):
        add_capacitance(layout, anode, cathode, depletion.capacitance)
        return
    controls = [pair(anode, cathode, polarity)]
    term = charge = add_term(layout, anode, cathode, polarity, controls, charge=not saturation)
    if saturation:
        add_leakage(layout, anode, cathode)
    if saturation and (depletion.capacitance or more.get("transit_time")):
        charge = add_term(layout, anode, cathode, polarity, controls, charge=True)
    row = dict.fromkeys(Junctions._fields, 0.0) | {"breakdown": math.inf} | depletion._asdict()
    row |= {"term": term, "charge_term": charge, "saturation": saturation, "thermal": thermal}
    row |= more | {"critical": critical_voltage(thermal, saturation)}
    if row["recombination"]:
        other = critical_voltage(row["recombination_thermal"], row["recombination"])
        row["critical"] = min(row["critical"], other)
    row["anode"], row["cathode"] = controls[0]
    is_plain = saturation and charge == term and not row["recombination"]
    for name, amps in (("level_below", 1e-18), ("faint_below", _FAINT)):
        row[name] = voltage_of(amps / saturation, thermal) if is_plain else -math.inf
    layout.row(Junctions, **row)


@kernel
def voltage_of(share: float, thermal: float) -> float:
    """Return where `exponential` is this share of Is above its floor."""
    return thermal * (math.log(share) if share > math.e**-3 else -3.0 / math.e / share ** (1 / 3))


@inline_kernel
def exponential(voltage: float, saturation: float, thermal: float) -> tuple[float, float]:
    """Return Is (exp(v / Vt) - 1) and its slope. Below -3 Vt, SPICE's cubic stands in for it."""
    if voltage >= -3.0 * thermal:
        grown = saturation * math.exp(min(voltage / thermal, 400.0))
        return grown - saturation, grown / thermal
    inverse = 1.0 / voltage
    ratio = 3.0 / math.e * thermal * inverse
    tail = saturation * ratio * ratio * ratio
    return -saturation - tail, 3.0 * tail * inverse


@kernel
def depletion_charge(
    voltage: float, capacitance: float, potential: float, grading: float, corner: float
) -> tuple[float, float]:
    """Return the charge in a depletion layer, and its slope."""
    if capacitance == 0.0:
        return 0.0, 0.0
    width = 1.0 - min(voltage, corner) / potential
    slope = capacitance / (
        math.sqrt(width) if grading == 0.5 else math.exp(grading * math.log(width))
    )
    charge = potential * (capacitance - width * slope) / (1.0 - grading)
    if voltage <= corner:
        return charge, slope
    beyond = voltage - corner
    growth = slope * grading * beyond / (potential * width)
    return charge + beyond * (slope + 0.5 * growth), slope + growth


@inline_kernel
def junction_current(junctions: Junctions, k: int, voltage: float) -> tuple[float, float]:
    current, slope = exponential(voltage, junctions.saturation[k], junctions.thermal[k])
    if junctions.recombination[k] != 0.0:
        thermal, potential = junctions.recombination_thermal[k], junctions.potential[k]
        extra, extra_slope = exponential(voltage, junctions.recombination[k], thermal)
        width = 1.0 - voltage / potential
        square = width * width + 0.005
        generation = math.exp(0.5 * junctions.grading[k] * math.log(square))
        current += generation * extra
        slope += generation * extra_slope
        slope -= generation * extra * junctions.grading[k] * width / (square * potential)
    if voltage < -junctions.breakdown[k]:
        thermal = junctions.breakdown_thermal[k]
        beyond = -voltage - junctions.breakdown[k]
        extra, extra_slope = exponential(beyond, junctions.breakdown_saturation[k], thermal)
        current -= extra
        slope += extra_slope
    knee = junctions.forward_knee[k] if current > 0.0 else junctions.reverse_knee[k]
    if knee != 0.0:
        root = math.sqrt(abs(current) * knee)
        current /= 1.0 + root
        slope *= (1.0 + 0.5 * root) / ((1.0 + root) * (1.0 + root))
    return current + GMIN * voltage, slope + GMIN


@inline_kernel
def _limited(junctions: Junctions, k: int, voltage: float, last: float) -> float:
    onset = junctions.breakdown[k]
    if (
        last < 0.5 * junctions.critical[k]
        and junctions.critical[k] < junctions.last_on[k] < voltage
    ):
        return junctions.last_on[k]
    if voltage >= -onset:
        return limit_junction(voltage, last, junctions.thermal[k], junctions.critical[k])
    thermal, critical = junctions.breakdown_thermal[k], junctions.breakdown_critical[k]
    beyond = limit_junction(-voltage - onset, -last - onset, thermal, critical)
    return voltage if beyond == -voltage - onset else -beyond - onset


@inline_kernel
def _is_off(junctions: Junctions, k: int, terms: Terms, voltage: float) -> bool:
    """Say whether a level line will do: far in reverse, or as a closed switch's body diode."""
    if terms.restart or voltage <= -junctions.breakdown[k]:
        return False
    if voltage < junctions.level_below[k]:
        return True
    term, faint_below = junctions.term[k], junctions.faint_below[k]
    # Where a conducting junction's line gives a reverse current, the level one is the best guess.
    slope, last = terms.state.slope[terms.first[term]], last_control(terms, term, 0)
    turns_off = slope > _SHUNT and voltage < last - 2.0 * junctions.thermal[k]
    may_be_faint = voltage < faint_below or (turns_off and faint_below > 0.0)
    return may_be_faint and shunt_of(terms, term) > _SHUNT + slope


@kernel
def evaluate_junctions(junctions: Junctions, terms: Terms) -> int:
    state = terms.state
    for k in range(len(junctions.term)):
        voltage = terms.x[junctions.anode[k]] - terms.x[junctions.cathode[k]]
        if not _is_off(junctions, k, terms, voltage):
            _evaluate(junctions, k, terms, voltage)
            continue
        term = junctions.term[k]
        index = terms.first[term]
        if state.slope[index] != GMIN:
            state.slope[index], state.offset[term] = GMIN, -junctions.saturation[k]
            terms.moved = term
        state.at[index] = voltage
        state.value[term] = state.offset[term] + GMIN * voltage
    return 0


@kernel
def _evaluate(junctions: Junctions, k: int, terms: Terms, trial: float) -> None:
    term, voltage = junctions.term[k], trial
    current = slope = 0.0
    if junctions.saturation[k] != 0.0:
        if not terms.restart:
            voltage = _limited(junctions, k, trial, last_control(terms, term, 0))
        if voltage != trial:
            terms.moved = term
        elif voltage > junctions.critical[k] and not terms.restart:
            most = junctions.critical[k] + 12.0 * junctions.thermal[k]  # 3 kA: a wild trial's
            junctions.last_on[k] = min(voltage, most)
        current, slope = junction_current(junctions, k, voltage)
        linearise(terms, term, current, (voltage,), (slope,))
        if junctions.charge_term[k] == term:
            return
    charge, capacitance = depletion_charge(
        voltage,
        junctions.capacitance[k],
        junctions.potential[k],
        junctions.grading[k],
        junctions.corner[k],
    )
    charge += junctions.transit_time[k] * current
    capacitance += junctions.transit_time[k] * slope
    linearise(terms, junctions.charge_term[k], charge, (voltage,), (capacitance,))
