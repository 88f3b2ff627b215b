"""The sources of noise in a circuit at its operating point.

Each is a current between two rows; in a branch's row, it is a voltage. A conductance has 4 k T G, a
junction 2 q I and a channel 8/3 k T gm, each with the flicker noise of SPICE (Massobrio and
Antognetti). A channel has at least the noise of its own conductance, which SPICE leaves out.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from _cosim.errors import ModelError
from circuits.devices.amplifiers import OpAmp
from circuits.devices.base import Semiconductor
from circuits.devices.numerical.devices import NumericalDevice
from circuits.devices.passive import Capacitor, Inductor, Resistor
from circuits.devices.semiconductors.bjt import NPN, PNP
from circuits.devices.semiconductors.diode import Diode, IdealDiode
from circuits.devices.semiconductors.mosfet import NMOS, PMOS
from circuits.devices.semiconductors.vbic import VBIC
from circuits.devices.sources import VoltageSource
from circuits.engine import CircuitEngine
from circuits.model.element import Element
from circuits.model.layout import Pair
from circuits.model.logic import CircuitView, listen_for_noise, stamps_of
from circuits.model.resident import Resident

BOLTZMANN = 1.380649e-23  # J/K
_CHARGE = 1.602176634e-19  # C
_OXIDE = 3.9 * 8.854214871e-12  # F/m
_MOST_STAMPS = 64  # of one part


class Noise(NamedTuple):
    """Its power density is white + flicker / f, in A^2/Hz or V^2/Hz."""

    owner: Element
    rows: Pair
    white: float  # it may be negative, among those of one part that sum to a positive whole
    flicker: float = 0.0


def noise_sources(engine: CircuitEngine) -> Iterator[Noise]:
    layout, state = engine.layout, engine.solver.state
    heard = [listen_for_noise(view, _MOST_STAMPS) for view in engine.views]
    engine.stamp_only()
    for rows, columns, slope, storing, owner in layout.stamps:
        is_lossy = isinstance(
            owner, Resistor | Capacitor | Inductor | VoltageSource | Semiconductor
        )
        if is_lossy and not storing and not (isinstance(owner, Resistor) and owner.noiseless):
            is_series = set(rows) == set(columns) and isinstance(owner, Inductor | VoltageSource)
            if is_series or (rows == columns and not layout.is_branch[max(rows)]):
                yield Noise(owner, rows, _thermal(engine, owner) * abs(slope))
        elif isinstance(owner, OpAmp) and storing:
            yield from _of_op_amp(engine, owner, rows[0])
    for (row, _, owner), is_on in zip(layout.switches, state.switch_on, strict=False):
        if getattr(type(owner), "energy_balance", "") != "supplied":
            siemens = row["closed" if is_on else "opened"]
            yield Noise(owner, (row["a"], row["b"]), _thermal(engine, owner) * siemens)
    currents = defaultdict(list)
    for k, term in enumerate(layout.terms):
        if isinstance(term.owner, Semiconductor) and not term.is_charge:
            currents[term.owner].append(k)
    for device, terms in currents.items():
        yield from _of_semiconductor(engine, device, terms)
    for (logic, unknowns, part), view, stamped in zip(
        layout.hooks, engine.views, heard, strict=True
    ):
        numbers = [0, *unknowns]
        for a, b, density, corner in stamped[stamped[:, 2] != 0]:
            yield Noise(part, (numbers[int(a)], numbers[int(b)]), density**2, corner * density**2)
        if not isinstance(logic, Resident):
            yield from _of_resistances(engine, part, view, unknowns)


def _thermal(engine: CircuitEngine, owner: Element) -> float:
    """Return 4 k T."""
    kelvin = engine.layout.temperature
    if isinstance(owner, Semiconductor):
        kelvin = owner.temperature or kelvin + owner.temperature_rise
    return 4.0 * BOLTZMANN * kelvin


def _of_op_amp(engine: CircuitEngine, amplifier: OpAmp, inner: int) -> Iterator[Noise]:
    """The row of its inner node is in volts at the input."""
    volts, amps = amplifier.voltage_noise**2, amplifier.current_noise**2
    yield Noise(amplifier, (inner, 0), volts, volts * amplifier.voltage_noise_corner)
    plus, minus, _, low, _ = (engine.layout.nodes[node] for node in amplifier.nodes)
    for pin in (plus, minus):
        yield Noise(amplifier, (pin, low), amps, amps * amplifier.current_noise_corner)


def _of_semiconductor(
    engine: CircuitEngine, device: Semiconductor, terms: list[int]
) -> Iterator[Noise]:
    state, first, every = engine.solver.state, engine.solver.terms.first, engine.layout.terms
    rows = {k: (every[k].source, every[k].sink) for k in terms}
    slopes = {k: state.slope[first[k] : first[k + 1]] for k in terms}
    thermal, count = _thermal(engine, device), device.multiplicity

    def flicker(amps: float) -> float:
        return float(
            count * device.flicker_coefficient * abs(amps / count) ** device.flicker_exponent
        )

    if isinstance(device, VBIC):
        raise ModelError(f"{device.name} is a VBIC, whose noise is not modelled. Use level 1.")
    if isinstance(device, NumericalDevice):
        raise ModelError(
            f"{device.name} is a numerical device, whose noise is not modelled. Use a plain model."
        )
    if isinstance(device, NPN | PNP):
        across, emitter, collector, *terms = terms
        base = state.value[emitter] + state.value[collector]
        through = state.value[across] - state.value[collector]
        yield Noise(device, rows[across], 2.0 * _CHARGE * abs(through))
        yield Noise(device, rows[emitter], 2.0 * _CHARGE * abs(base), flicker(base))
        yield from (
            Noise(device, rows[k], thermal * slopes[k][2]) for k in terms if len(slopes[k]) == 3
        )
    elif not isinstance(device, Diode | IdealDiode):
        is_lateral = isinstance(device, NMOS | PMOS)
        k = next(k for k in terms if is_lateral or (0, 0) in every[k].controls)
        gm, gds = slopes[k][:2]
        gds += slopes[k][2:].sum() + gm if gm < 0 else 0.0  # source and drain have changed places
        pink = flicker(state.value[k])
        if is_lateral:
            oxide = _OXIDE / (device.oxide_thickness or 1e-7)
            pink /= device.width * (device.length - 2.0 * device.lateral_diffusion) * oxide**2
        yield Noise(device, rows[k], thermal * max(2.0 / 3.0 * abs(gm), gds), pink)
    for k in terms:
        if isinstance(device, IdealDiode):
            yield Noise(device, rows[k], thermal * abs(slopes[k][0]))
        elif len(slopes[k]) == 1 and not engine.layout.is_branch[every[k].controls[0][0]]:
            pink = flicker(state.value[k]) if isinstance(device, Diode) else 0.0
            yield Noise(device, rows[k], 2.0 * _CHARGE * abs(state.value[k]), pink)


def _of_resistances(
    engine: CircuitEngine, part: Element, view: CircuitView, unknowns: list[int]
) -> Iterator[Noise]:
    """Yield the thermal noise of the plain resistances that a part stamps (Twiss, 1955).

    An inner node that one conductance alone reaches is a filter or a temperature, and is silent.
    """
    conductance, _, offsets, _ = stamps_of(view)
    is_branch = np.array([engine.layout.is_branch[k] for k in unknowns], bool)
    mutual = np.where(conductance == conductance.T, conductance, 0.0)
    joins = np.count_nonzero(mutual - np.diag(mutual.diagonal()), axis=1)
    pins = {engine.layout.nodes[node] for node in part.nodes}
    is_pin = np.array([k in pins or engine.layout.nearest.get(k) in pins for k in unknowns], bool)
    nodes = np.flatnonzero(~is_branch & (offsets == 0) & (is_pin | (joins > 1)))
    branches = np.flatnonzero(is_branch & mutual[:, ~is_branch].any(axis=1))
    thermal = _thermal(engine, part)
    for group, sign in ((nodes, 1.0), (branches, -1.0)):
        for a in group:
            for b in group[group > a]:
                yield Noise(part, (unknowns[a], unknowns[b]), -sign * thermal * mutual[a, b])
            if sign < 0:
                yield Noise(part, (unknowns[a], 0), -thermal * mutual[a, group].sum())
            elif np.isclose(
                leak := conductance[a, ~is_branch].sum(), conductance[~is_branch, a].sum(), 1e-6, 0
            ):
                if leak > 1e-9 * conductance[a, a]:
                    yield Noise(part, (unknowns[a], 0), thermal * leak)
