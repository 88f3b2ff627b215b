"""The lateral MOSFET of SPICE levels 1 and 3 (Massobrio and Antognetti, chapter 4)."""

import functools
import math
from typing import Any, ClassVar

from _cosim.declared.declarations import NOT_NEGATIVE
from _cosim.errors import ModelError
from circuits.devices.base import (
    VOLTS_PER_KELVIN,
    Heat,
    Semiconductor,
    Terminal,
    add_capacitance,
    add_resistance,
    add_term,
    band_gap,
    card,
    carry,
    pair,
    terminals,
)
from circuits.devices.semiconductors.channel import Channels, channel_row
from circuits.devices.semiconductors.junction import NO_SATURATION, Depletion, add_junction
from circuits.devices.semiconductors.mos_equations import (
    CHARGE,
    SILICON,
    Process,
    ShortChannel,
    level_1_onset,
    level_3,
    meyer_shares,
)
from circuits.expressions.graph import between, less, maximum, minimum, select
from circuits.expressions.placing import Prepared, place_prepared, prepare
from circuits.model.layout import CAPACITOR, Layout

_OXIDE = 3.9 * 8.854214871e-12  # F/m
_INTRINSIC = 1.45e10  # carriers in a cubic centimetre of silicon


@functools.lru_cache(1024)
def _laws(
    short: ShortChannel | None, process: Process, numbers: tuple[int, ...], sign: int
) -> list[Prepared]:
    """Return level 3's drain current, and the currents from the gate to source, drain and bulk.

    Like transistors share these. Unknowns 1 to 4 are the pins, or rather `numbers`, in which those
    that are joined are alike. Meyer's capacitances are the slopes of no charge. Each is a share of
    the current that the whole oxide would pass, which is an unknown of its own: number 5.
    """
    drain, gate, source, bulk = numbers
    controls = [(end, source) if sign > 0 else (source, end) for end in (gate, drain, bulk)]
    vgs, vds, vbs = (between(*control) for control in controls)
    shift, is_reversed = minimum(vds, 0.0), less(vds, 0.0)
    vgs, vds, vbs = vgs - shift, vds - 2.0 * shift, vbs - shift
    laws = []
    if short is None:
        onset = level_1_onset(process, vbs)
        saturation = maximum(vgs - onset, 0.0)
    else:
        current, onset, saturation = level_3(short, process, vgs, vds, vbs)
        channel = (controls[:2], process.threshold) if gate != drain else None
        laws.append(prepare(select(is_reversed, -current, current), channel))
    near, far, under = meyer_shares(vgs - onset, vds, saturation, process.phi)
    shares = select(is_reversed, far, near), select(is_reversed, near, far), under
    return laws + [prepare(share * between(5)) for share in shares]


class _MOSFET(Semiconductor):
    pins = ("drain", "gate", "source", "bulk")
    _polarity: ClassVar[int]
    level: int = card("level", 1)
    width: float = card("w", 1e-4, "m", positive=True)
    length: float = card("l", 1e-4, "m", positive=True)
    lateral_diffusion: float = card("ld", unit="m")
    width_loss: float = card("wd", unit="m")
    length_offset: float = card("xl", unit="m")
    width_offset: float = card("xw", unit="m")
    threshold: float | None = card("vto vt0", None, "V")
    transconductance: float | None = card("kp", None, "A/V^2")
    body_effect: float | None = card("gamma", None)
    surface_potential: float | None = card("phi", None, "V", positive=True)
    channel_modulation: float = card("lambda", unit="1/V")
    oxide_thickness: float = card("tox", unit="m", limits=NOT_NEGATIVE)
    # These four are per centimetre, as on every card.
    mobility: float = card("uo u0", 600.0, positive=True)
    doping: float = card("nsub")
    surface_states: float = card("nss")
    fast_surface_states: float = card("nfs")
    gate_type: float = card("tpg", 1.0)
    saturation_velocity: float = card("vmax", unit="m/s")
    mobility_degradation: float = card("theta", unit="1/V")
    static_feedback: float = card("eta")
    saturation_field: float = card("kappa", 0.2)
    narrow_width_effect: float = card("delta")
    junction_depth: float = card("xj", unit="m")
    drain_resistance: float = card("rd", unit="ohm", limits=NOT_NEGATIVE)
    source_resistance: float = card("rs", unit="ohm", limits=NOT_NEGATIVE)
    gate_resistance: float = card("rg", unit="ohm", limits=NOT_NEGATIVE)
    bulk_resistance: float = card("rb", unit="ohm", limits=NOT_NEGATIVE)
    leakage_resistance: float = card("rds", unit="ohm", limits=NOT_NEGATIVE)
    sheet_resistance: float = card("rsh", unit="ohm", limits=NOT_NEGATIVE)
    drain_squares: float = card("nrd", 1.0)
    source_squares: float = card("nrs", 1.0)
    source_overlap: float = card("cgso", unit="F/m")
    drain_overlap: float = card("cgdo", unit="F/m")
    bulk_overlap: float = card("cgbo", unit="F/m")
    saturation_current: float = card("is", 1e-14, "A", limits=NOT_NEGATIVE)
    saturation_density: float = card("js", unit="A/m^2")
    emission_coefficient: float = card("n", 1.0, positive=True)
    transit_time: float = card("tt", unit="s")
    drain_capacitance: float = card("cbd", unit="F")
    source_capacitance: float = card("cbs", unit="F")
    bottom_capacitance: float = card("cj", unit="F/m^2")
    sidewall_capacitance: float = card("cjsw", unit="F/m")
    drain_area: float = card("ad", unit="m^2")
    source_area: float = card("as", unit="m^2")
    drain_perimeter: float = card("pd", unit="m")
    source_perimeter: float = card("ps", unit="m")
    junction_potential: float = card("pb", 0.8, "V")
    grading_coefficient: float = card("mj", 0.5)
    sidewall_grading: float | None = card("mjsw", None)
    depletion_corner: float = card("fc", 0.5)

    def derive(self, values: dict[str, Any]) -> None:
        if values["level"] not in (1, 3):
            raise ModelError(
                f"{self.label}: MOSFET level {values['level']} is not supported (nor is any BSIM "
                "model). Use a model of level 1 or 3, or a VDMOS."
            )

    def _place(self, layout: Layout) -> None:
        pins = terminals(layout)
        heat, size, sign = self._heat(layout), self.multiplicity, self._polarity
        ohms = (
            self.drain_resistance or self.sheet_resistance * self.drain_squares,
            self.gate_resistance,
            self.source_resistance or self.sheet_resistance * self.source_squares,
            self.bulk_resistance,
        )
        drain, gate, source, bulk = (
            pin.behind(layout, resistance / size, name)
            for pin, resistance, name in zip(pins, ohms, self.pins, strict=True)
        )
        process = self._process(heat)
        self._place_channel(layout, process, drain, gate, source, bulk)
        add_resistance(layout, pins[0], pins[2], self.leakage_resistance / size)
        add_capacitance(layout, gate, source, size * self.source_overlap * process.width)
        add_capacitance(layout, gate, drain, size * self.drain_overlap * process.width)
        add_capacitance(layout, gate, bulk, size * self.bulk_overlap * process.length)
        gaps = band_gap(heat.nominal) * heat.ratio - band_gap(heat.actual)
        thermal = self.emission_coefficient * heat.thermal
        if (sidewall := self.sidewall_grading) is None:
            sidewall = 0.5 if self.level == 1 else 0.33
        volts, corner = self.junction_potential, self.depletion_corner
        for end, name in ((drain, "drain"), (source, "source")):
            area, perimeter = self._values[f"{name}_area"], self._values[f"{name}_perimeter"]
            amps = self.saturation_density * area or self.saturation_current or NO_SATURATION
            amps *= size * math.exp(gaps / thermal)
            farads = size * (self._values[f"{name}_capacitance"] or self.bottom_capacitance * area)
            layer = Depletion.at(heat, farads, volts, self.grading_coefficient, corner)
            add_junction(
                layout, bulk, end, sign, amps, thermal, layer, transit_time=self.transit_time
            )
            farads = size * self.sidewall_capacitance * perimeter
            layer = Depletion.at(heat, farads, volts, sidewall, corner)
            add_junction(layout, bulk, end, sign, 0.0, thermal, layer)

    def _process(self, heat: Heat) -> Process:
        """Work out what is not given from the doping and the oxide, and apply the temperature."""
        length = self.length - 2.0 * self.lateral_diffusion + self.length_offset
        width = self.width - 2.0 * self.width_loss + self.width_offset
        if min(length, width) <= 0:
            raise ModelError(f"{self.label}: ld or wd leaves no channel. Give a larger l or w.")
        thickness = self.oxide_thickness or (1e-7 if self.level == 3 else math.inf)
        oxide, sign, gap = _OXIDE / thickness, self._polarity, band_gap(heat.nominal)
        kp, phi, gamma = self.transconductance, self.surface_potential, self.body_effect
        if kp is None:
            kp = 1e-4 * self.mobility * oxide or 2e-5
        threshold = self.threshold
        doping = self.doping if self.doping > _INTRINSIC and oxide else 0.0
        if doping:
            thermal = VOLTS_PER_KELVIN * heat.nominal
            phi = phi or max(0.1, 2.0 * thermal * math.log(doping / _INTRINSIC))
            if gamma is None:
                gamma = math.sqrt(2.0 * SILICON * CHARGE * 1e6 * doping) / oxide
            if threshold is None:
                work = -0.5 * sign * self.gate_type * gap if self.gate_type else -0.05 - 0.5 * gap
                flat_band = work - 0.5 * sign * phi - 1e4 * self.surface_states * CHARGE / oxide
                threshold = flat_band + sign * (gamma * math.sqrt(phi) + phi)
        phi, gamma = phi or 0.6, gamma or 0.0
        warm_phi = max(heat.potential(phi), 0.01)
        built_in = sign * ((threshold or 0.0) + 0.5 * (gap - band_gap(heat.actual)))
        return Process(
            length=length,
            width=width,
            oxide=oxide,
            beta=self.multiplicity * kp * width / length / heat.ratio**1.5,
            built_in=built_in - gamma * math.sqrt(phi) + 0.5 * (warm_phi - phi),
            gamma=gamma,
            phi=warm_phi,
            mobility=1e-4 * self.mobility / heat.ratio**1.5,
            doping=1e6 * doping,
            thermal=heat.thermal,
        )

    def _place_channel(
        self,
        layout: Layout,
        process: Process,
        drain: Terminal,
        gate: Terminal,
        source: Terminal,
        bulk: Terminal,
    ) -> None:
        sign = self._polarity
        controls = [pair(end, source, sign) for end in (gate, drain, bulk)]
        if self.level == 1:
            term = add_term(layout, drain, source, sign, controls)
            row = channel_row(term, process.threshold, process.beta, self.channel_modulation)
            row |= {"body_effect": process.gamma, "surface_potential": process.phi}
            layout.row(Channels, **row | {"built_in": process.built_in})
            if not process.oxide:
                return
        nodes = [0, drain.node, gate.node, source.node, bulk.node]
        numbers = tuple(nodes.index(node, 1) for node in nodes[1:])
        if self.level == 1:  # its shares do not depend on its size
            laws = _laws(None, process._replace(length=0.0, width=0.0, beta=0.0), numbers, sign)
        else:
            short = ShortChannel(*(self._values[name] for name in ShortChannel._fields))
            current, *laws = _laws(short, process, numbers, sign)
            flow = place_prepared(layout, pair(drain, source, sign), current, nodes)
            carry(drain, source, flow, sign)
            layout.link(drain.node, source.node)
        farads = self.multiplicity * process.oxide * process.width * process.length
        whole: dict[int, int] = {}
        for end, share in zip((source, drain, bulk), laws, strict=True):
            if end.node == gate.node:
                continue
            if end.node not in whole:
                whole[end.node] = branch = layout.helper("the oxide current")
                layout.stamp((0, branch), (branch, 0), 1.0)
                layout.store((branch, 0), pair(gate, end), farads, None)
                layout.link(gate.node, end.node, CAPACITOR)
            flow = place_prepared(layout, pair(gate, end), share, [*nodes, whole[end.node]])
            carry(gate, end, flow)


class NMOS(_MOSFET):
    """An n-channel MOSFET of level 1 or 3, with SPICE's defaults."""

    _polarity = 1


class PMOS(_MOSFET):
    """A p-channel MOSFET of level 1 or 3. An enhancement device has a negative threshold."""

    _polarity = -1
