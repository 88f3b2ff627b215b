"""The junction diode: i = Is (exp(v / (n Vt)) - 1) + GMIN v, behind a series resistance."""

import math

from _cosim.declarations import NOT_NEGATIVE, param
from _cosim.native import inline_kernel, kernel
from _cosim.record import Floats, Indices, Record
from circuits.element import Element
from circuits.layout import Layout
from circuits.terms import Terms, control, last_control, linearise

VOLTS_PER_KELVIN = 1.380649e-23 / 1.602176634e-19  # k/q
GMIN = 1e-12  # S across every junction, so that a node between two of them has a voltage


class Diodes(Record):
    term: Indices
    saturation: Floats  # A
    thermal: Floats  # V, n Vt
    critical: Floats  # V, above which steps are limited


class Diode(Element):
    """A junction diode, with SPICE's defaults."""

    pins = ("anode", "cathode")
    saturation_current: float = param(1e-14, unit="A", positive=True)
    emission_coefficient: float = param(1.0, positive=True)
    series_resistance: float = param(0.0, unit="ohm", limits=NOT_NEGATIVE)

    def place(self, layout: Layout) -> None:
        anode, cathode = layout.pins()
        junction = layout.behind(anode, self.series_resistance, "anode"), cathode
        thermal = self.emission_coefficient * VOLTS_PER_KELVIN * layout.temperature
        term = layout.term(junction, [junction])
        layout.link(*junction)
        layout.current([(1.0, "flow", term)])
        layout.row(
            Diodes,
            term=term,
            saturation=self.saturation_current,
            thermal=thermal,
            critical=thermal * math.log(thermal / (math.sqrt(2) * self.saturation_current)),
        )


@inline_kernel
def limit_junction(voltage: float, last: float, thermal: float, critical: float) -> float:
    """Return the voltage at which the junction carries the current that its line predicted."""
    if voltage <= critical or voltage - last <= 2.0 * thermal:
        return voltage
    start = max(last, 0.0)
    return max(start + thermal * math.log1p((voltage - start) / thermal), min(critical, voltage))


@kernel
def evaluate_diodes(diodes: Diodes, terms: Terms) -> None:
    for k in range(len(diodes.term)):
        term, thermal = diodes.term[k], diodes.thermal[k]
        trial = voltage = control(terms, term, 0)
        if not terms.restart:
            last = last_control(terms, term, 0)
            voltage = limit_junction(trial, last, thermal, diodes.critical[k])
        if voltage != trial:
            terms.moved = term
        growth = math.exp(voltage / thermal) if voltage > -40.0 * thermal else 0.0
        current = diodes.saturation[k] * (growth - 1.0) + GMIN * voltage
        slope = diodes.saturation[k] * growth / thermal + GMIN
        linearise(terms, term, current, (voltage,), (slope,))
