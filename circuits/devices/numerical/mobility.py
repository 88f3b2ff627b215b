"""How a strong field slows carriers, in the bulk and in a channel under an insulator.

With v = mu |E| the speed that the mobility in a weak field would give, s = v / vsat and
w = v / vwarm, the true mobility is mu times

    ROOT         1 / sqrt(1 + s^2)                    LINEAR  1 / (1 + s)
    WARM         1 / sqrt(1 + w^2 / (w + F) + s^2)
    TWO_VALLEYS  (1 + w^3 vsat / vwarm) / (1 + w^4)

In a channel, mu is first divided by 1 + N / Ea + (N / Eb)^2. The normal field N is a mean of the
cell's and the surface's (Shin, Tasch, Maziar and Banerjee, IEEE Trans. Electron Devices 36, 1989).
"""

import math

from _cosim.records.native import inline_kernel, kernel
from _cosim.records.record import Flags, Floats, Indices, Record
from circuits.devices.numerical.structure.materials import LINEAR, ROOT, TWO_VALLEYS, WARM

FIELDS = 3  # of a channel's cell: along the surface, across it, and at it


class Carriers(Record):
    """One for each carrier in each material of each device."""

    sign: Floats  # of its charge
    thermal: Floats  # V, kT/q
    law: Indices
    saturated: Floats  # cm/s, vsat
    warm: Floats  # cm/s, vwarm
    by_field: Floats  # cm/V, 1 / Ea
    by_square: Floats  # (cm/V)^2, 1 / Eb^2
    has_two_ranges: Flags  # of ionisation (see `generation.py`)


@inline_kernel
def slowing(carriers: Carriers, k: int, speed: float) -> tuple[float, float]:
    """Return the factor on the mobility, and the slope of its logarithm by that of `speed`."""
    law, s, w = carriers.law[k], speed / carriers.saturated[k], speed / carriers.warm[k]
    if law == ROOT:
        return 1.0 / math.sqrt(1.0 + s * s), -s * s / (1.0 + s * s)
    if law == LINEAR:
        return 1.0 / (1.0 + s), -s / (1.0 + s)
    if law == WARM:
        share = w / (w + (1.6 if carriers.sign[k] > 0.0 else 8.8))
        total = 1.0 + w * share + s * s
        return 1.0 / math.sqrt(total), -(0.5 * w * share * (2.0 - share) + s * s) / total
    if law == TWO_VALLEYS:
        above, below = w * w * w * carriers.saturated[k] / carriers.warm[k], w * w * w * w
        slope = 3.0 * above / (1.0 + above) - 4.0 * below / (1.0 + below)
        return (1.0 + above) / (1.0 + below), slope
    return 1.0, 0.0


@kernel
def in_channel(
    carriers: Carriers, k: int, mobility: float, along: float, across: float, surface: float
) -> float:
    """Return the factor on a mobility, for three fields in V/cm."""
    weight = 2.0 / 3.0 if carriers.sign[k] > 0.0 else 0.5
    normal = weight * across + (1.0 - weight) * surface
    rough = 1.0 + abs(normal) * carriers.by_field[k] + normal * normal * carriers.by_square[k]
    factor, bend = slowing(carriers, k, mobility / rough * abs(along))
    roughening = math.copysign(carriers.by_field[k], normal) + 2.0 * normal * carriers.by_square[k]
    # The mean over the layer is turned into the value at this depth, by its slope.
    local = 1.0 + (1.0 + bend) * roughening / rough * weight * (surface - across)
    return factor / rough * max(local, 1e-3)
