"""The level-3 drain current and Meyer's gate capacitances, as expressions for an n-channel device.

The equations are those of Vladimirescu and Liu (UCB/ERL M80/7), with SPICE3's continuous channel
shortening. Here vds is never negative.
"""

import math
from typing import NamedTuple

from circuits.expressions.graph import (
    Expression,
    exp,
    less,
    maximum,
    minimum,
    select,
    sqrt,
    wrap,
)

CHARGE = 1.602176634e-19  # C
SILICON = 11.7 * 8.854214871e-12  # F/m


class Process(NamedTuple):
    """A MOSFET's constants at its temperature."""

    length: float  # m, effective
    width: float  # m
    oxide: float  # F/m^2
    beta: float  # A/V^2
    built_in: float  # V
    gamma: float  # sqrt(V)
    phi: float  # V
    mobility: float  # m^2/(V s)
    doping: float  # 1/m^3, or 0 if it is not known
    thermal: float  # V

    @property
    def threshold(self) -> float:
        return self.built_in + self.gamma * math.sqrt(self.phi)


class ShortChannel(NamedTuple):
    """What level 3 reads of a MOSFET's own parameters."""

    narrow_width_effect: float
    static_feedback: float
    fast_surface_states: float
    mobility_degradation: float
    saturation_velocity: float
    saturation_field: float
    junction_depth: float
    lateral_diffusion: float
    doping: float


def level_1_onset(process: Process, vbs: Expression) -> Expression:
    forward = maximum(vbs, 0.0) / (2.0 * math.sqrt(process.phi))
    depth = maximum(sqrt(process.phi - minimum(vbs, 0.0)) - forward, 0.0)
    return process.built_in + process.gamma * depth


def level_3(
    device: ShortChannel, process: Process, vgs: Expression, vds: Expression, vbs: Expression
) -> tuple[Expression, Expression, Expression]:
    """Return the drain current, the gate voltage at which it sets in, and vdsat."""
    length, phi = process.length, process.phi
    alpha = 2.0 * SILICON / (CHARGE * process.doping) if process.doping else 0.0
    root = sqrt(phi - minimum(vbs, 0.0)) / (1.0 + maximum(vbs, 0.0) / (2.0 * phi))
    gamma = process.gamma * _short_channel(device, math.sqrt(alpha) * root, length)
    narrow = device.narrow_width_effect * math.pi * SILICON / (2.0 * process.oxide * process.width)
    body = 1.0 + gamma / (4.0 * root) + narrow
    bulk_charge = gamma * root + narrow * root * root
    feedback = device.static_feedback * 8.15e-22 / (process.oxide * length**3)
    onset = threshold = process.built_in - feedback * vds + bulk_charge
    weak = wrap(1.0)
    if device.fast_surface_states:
        states = CHARGE * 1e4 * device.fast_surface_states / process.oxide
        slope = process.thermal * (1.0 + states + bulk_charge / (2.0 * root * root))
        onset = threshold + slope
        weak = exp(minimum(vgs - onset, 0.0) / slope)
    drive = maximum(vgs, onset) - threshold
    slowing = 1.0 + device.mobility_degradation * drive
    saturation = drive / body
    velocity = device.saturation_velocity
    if velocity > 0:
        critical = length * velocity * slowing / process.mobility
        saturation = saturation + critical - sqrt(saturation * saturation + critical * critical)
    along = minimum(vds, saturation)
    current = process.beta / slowing * (drive - 0.5 * body * along) * along
    kappa, beyond = device.saturation_field, vds - along
    if velocity > 0:
        current = current / (1.0 + along / critical)
        reach = (
            0.5 * alpha * kappa * critical * (critical + along) / (length * maximum(along, 1e-12))
        )
        # This is sqrt(reach^2 + kappa alpha beyond) - reach, with no cancellation.
        depth = kappa * alpha * beyond
        lost = depth / (sqrt(reach * reach + depth) + reach)
    else:
        share = along / maximum(saturation, 1e-12)
        lost = sqrt(kappa * alpha * (beyond + saturation / 8.0)) * (share * share) * (share * share)
    if alpha:  # punch-through: the channel shortens ever more slowly
        current = current * select(
            less(0.5 * length, lost), 4.0 * lost / length, length / (length - lost)
        )
    return current * weak, onset, saturation


def _short_channel(device: ShortChannel, depletion: Expression, length: float) -> Expression:
    """Return the share of the bulk charge that the gate controls, by Dang's trapezoid."""
    depth = device.junction_depth
    if not depth or not device.doping:
        return wrap(1.0)
    flat, lateral = depletion / depth, device.lateral_diffusion / depth
    curved = 0.0631353 + flat * (0.8013292 - 0.01110777 * flat)
    sine = flat / (1.0 + flat)
    return 1.0 - depth / length * ((curved + lateral) * sqrt(1.0 - sine * sine) - lateral)


def meyer_shares(
    drive: Expression, vds: Expression, saturation: Expression, phi: float
) -> tuple[Expression, Expression, Expression]:
    """Return the shares of the oxide's capacitance from the gate to source, drain and bulk."""
    saturation = maximum(saturation, 0.025)
    along = minimum(vds, saturation)
    inverted = 2.0 / 3.0 * minimum(maximum(1.0 + 2.0 * drive / phi, 0.0), 1.0)
    near, far = (each / (2.0 * saturation - along) for each in (saturation - along, saturation))
    under = minimum(maximum(-drive / phi, 0.0), 1.0)
    return inverted * (1.0 - near * near), inverted * (1.0 - far * far), under
