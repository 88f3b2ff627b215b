"""The vertical power MOSFET of LTspice and ngspice: a channel, Cgs, a varying Cgd, a body diode."""

import math

from _cosim.declared.declarations import NOT_NEGATIVE
from circuits.devices.base import (
    Heat,
    Semiconductor,
    Terminal,
    add_capacitance,
    add_resistance,
    add_term,
    card,
    pair,
    terminals,
)
from circuits.devices.semiconductors.channel import Channels, GateCharges, channel_row
from circuits.devices.semiconductors.junction import (
    NO_SATURATION,
    Depletion,
    add_junction,
    breakdown_at,
)
from circuits.expressions.graph import between, maximum
from circuits.expressions.placing import place_expression
from circuits.model.layout import Layout

_DRIVEN = 3.0  # thresholds, to which a gate is usually driven


class VDMOS(Semiconductor):
    """A power MOSFET. A p-channel one has a negative threshold."""

    pins = ("drain", "gate", "source")
    p_channel: bool = card("pchan", False)
    threshold: float = card("vto vth0 vt0", unit="V")
    transconductance: float = card("kp", 1.0, "A/V^2")
    channel_modulation: float = card("lambda", unit="1/V")
    mobility_degradation: float = card("theta", unit="1/V")
    triode_factor: float = card("mtriode", 1.0)
    subthreshold_slope: float = card("ksubthres", 0.1, "V", limits=NOT_NEGATIVE)
    subthreshold_shift: float = card("subshift", unit="V")
    drain_resistance: float = card("rd", unit="ohm", limits=NOT_NEGATIVE)
    source_resistance: float = card("rs", unit="ohm", limits=NOT_NEGATIVE)
    gate_resistance: float = card("rg", unit="ohm", limits=NOT_NEGATIVE)
    leakage_resistance: float = card("rds", unit="ohm", limits=NOT_NEGATIVE)
    quasi_saturation_resistance: float = card("rq", unit="ohm", limits=NOT_NEGATIVE)
    quasi_saturation_voltage: float = card("vq", unit="V")
    gate_source_capacitance: float = card("cgs", unit="F")
    least_gate_drain_capacitance: float = card("cgdmin", unit="F")
    most_gate_drain_capacitance: float = card("cgdmax", unit="F")
    gate_drain_sharpness: float = card("a", 1.0, "1/V")
    saturation_current: float = card("is", 1e-14, "A", limits=NOT_NEGATIVE)
    emission_coefficient: float = card("n", 1.0, positive=True)
    diode_resistance: float = card("rb", unit="ohm", limits=NOT_NEGATIVE)
    junction_capacitance: float = card("cjo", unit="F")
    junction_potential: float = card("vj", 0.8, "V")
    grading_coefficient: float = card("m", 0.5)
    depletion_corner: float = card("fc", 0.5)
    transit_time: float = card("tt", unit="s")
    breakdown_voltage: float = card("bv", math.inf, "V")
    breakdown_current: float = card("ibv", 1e-10, "A")
    breakdown_emission: float = card("nbv", 1.0, positive=True)
    band_gap: float = card("eg", 1.11, "V")
    saturation_exponent: float = card("xti", 3.0)
    mobility_exponent: float = card("mu bex", -1.5)
    threshold_fall: float = card("tcvth", unit="V/K")
    threshold_drift: float = card("vtotc", unit="V/K")
    drain_exponent: float = card("texp0")
    quasi_saturation_exponent: float = card("texp1", 0.3)
    drain_drift: float = card("trd1", unit="1/K")
    drain_curvature: float = card("trd2", unit="1/K^2")
    source_drift: float = card("trs1", unit="1/K")
    source_curvature: float = card("trs2", unit="1/K^2")
    gate_drift: float = card("trg1", unit="1/K")
    gate_curvature: float = card("trg2", unit="1/K^2")
    diode_drift: float = card("trb1", unit="1/K")
    diode_curvature: float = card("trb2", unit="1/K^2")
    subthreshold_drift: float = card("tksubthres1", unit="1/K")
    subthreshold_curvature: float = card("tksubthres2", unit="1/K^2")
    # These three count only with thermal pins.
    junction_to_case: float = card("rthjc", 1.0, "K/W", positive=True)
    case_to_air: float = card("rthca", 1e3, "K/W", positive=True)
    junction_heat_capacity: float = card("cthj", 1e-5, "J/K", limits=NOT_NEGATIVE)

    def _place(self, layout: Layout) -> None:
        outer_drain, gate, outer_source = terminals(layout)
        heat, size, sign = self._heat(layout), self.multiplicity, -1 if self.p_channel else 1
        gate = gate.behind(layout, self._resistance(heat, "gate"), "gate")
        source = outer_source.behind(layout, self._resistance(heat, "source"), "source")
        drain = self._place_drift_region(layout, heat, outer_drain, outer_source, sign)
        controls = [pair(gate, source, sign), pair(drain, source, sign), (0, 0)]
        threshold = sign * (self.threshold + self.threshold_drift * heat.rise)
        threshold += self.subthreshold_shift - self.threshold_fall * heat.rise
        beta = size * self.transconductance * heat.ratio**self.mobility_exponent
        term = add_term(layout, drain, source, sign, controls)
        row = channel_row(term, threshold, beta, self.channel_modulation)
        drift = heat.drift(self.subthreshold_drift, self.subthreshold_curvature)
        row["rounding"] = self.subthreshold_slope * drift
        row["reverse_modulation"] = -self.channel_modulation
        row["degradation"], row["triode_factor"] = self.mobility_degradation, self.triode_factor
        layout.row(Channels, **row)
        self._place_gate(layout, gate, drain, source, sign)
        add_resistance(layout, outer_drain, outer_source, self.leakage_resistance / size)
        anode = outer_source.behind(layout, self._resistance(heat, "diode"), "body")
        self._place_body_diode(layout, heat, anode, outer_drain, sign)

    def _place_gate(
        self, layout: Layout, gate: Terminal, drain: Terminal, source: Terminal, sign: int
    ) -> None:
        size = self.multiplicity
        add_capacitance(layout, gate, source, size * self.gate_source_capacitance)
        most = size * self.most_gate_drain_capacitance
        self._set_scale(layout, size * self.gate_source_capacitance + most, gate, drain, source)
        swing = (most - size * self.least_gate_drain_capacitance) / (1.0 + math.pi / 2.0)
        if swing and self.gate_drain_sharpness:
            term = add_term(layout, gate, drain, sign, [pair(gate, drain, sign)], charge=True)
            sharpness = self.gate_drain_sharpness
            layout.row(GateCharges, term=term, level=most - swing, swing=swing, sharpness=sharpness)
        else:
            add_capacitance(layout, gate, drain, most - swing)

    def _set_scale(self, layout: Layout, farads: float, *ends: Terminal) -> None:
        """Millivolts inside a switch at rest need not be followed to a thousandth of themselves."""
        for end in ends:
            layout.full_charge[end.node] += farads * _DRIVEN * abs(self.threshold)

    def _resistance(self, heat: Heat, name: str) -> float:
        drift = heat.drift(self._values[f"{name}_drift"], self._values[f"{name}_curvature"])
        return float(self._values[f"{name}_resistance"] * drift / self.multiplicity)

    def _place_drift_region(
        self, layout: Layout, heat: Heat, drain: Terminal, source: Terminal, sign: int
    ) -> Terminal:
        """Return the inner drain, behind rd + rq vds / (vds + vq)."""
        ohms = self._resistance(heat, "drain")
        if "drain_exponent" in self._given:  # it takes the place of trd1 and trd2
            ohms = self.drain_resistance * heat.ratio**self.drain_exponent / self.multiplicity
        if not (self.quasi_saturation_resistance and self.quasi_saturation_voltage):
            return drain.behind(layout, ohms, "drain")
        inner = Terminal(layout.inner_node("drain", drain.node), drain.drawn)
        extra = self.quasi_saturation_resistance * heat.ratio**self.quasi_saturation_exponent
        vds = maximum(between(*pair(drain, source, sign)), 0.0)
        varying = extra / self.multiplicity * vds / (vds + abs(self.quasi_saturation_voltage))
        ends = pair(drain, inner)
        place_expression(layout, ends, between(*ends) / (max(ohms, 1e-6) + varying), guarded=False)
        layout.link(*ends)
        return inner

    def _place_body_diode(
        self, layout: Layout, heat: Heat, anode: Terminal, cathode: Terminal, sign: int
    ) -> None:
        size, emission = self.multiplicity, self.emission_coefficient
        growth = heat.activation(self.band_gap, self.saturation_exponent, emission)
        saturation = size * (self.saturation_current or NO_SATURATION) * growth
        thermal = emission * heat.thermal
        shape = self.junction_potential, self.grading_coefficient, self.depletion_corner
        layer = Depletion.at(heat, size * self.junction_capacitance, *shape)
        self._set_scale(layout, layer.capacitance, anode, cathode)
        more = {"transit_time": self.transit_time}
        if 0 < (volts := abs(self.breakdown_voltage)) < math.inf and self.saturation_current:
            amps, sharpness = size * self.breakdown_current, self.breakdown_emission
            more |= breakdown_at(volts, amps, sharpness, saturation, heat, thermal)
        add_junction(layout, anode, cathode, sign, saturation, thermal, layer, **more)
