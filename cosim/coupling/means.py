"""The slots that go to physics, as their means over a window, and their tilts.

The trapezoidal rule is low on every crest, which would detune a resonance. So where a slot is
smooth, each step of the circuit adds the integral of the next three terms of Newton's series
through the last five time points. For the step h, and the ages a and b of the two points before it:

    -h^3 / 6 (f2 + (a - h / 2) f3 + (a b - (a + b) h / 2 + 0.3 h^2) f4).

The mean, less and plus the tilt, gives the two halves of a window the slot's first moment too.
"""

import math

from _cosim.records.native import kernel, peek, poke
from _cosim.records.record import Flags, Floats, Ints, Record

_CONVERGED = 0.1  # the last term of the series, as a share of the other two
_WIGGLE = 4.0  # a slot's travel in a window over its change, at which it swings within it
_FORGET = 0.98  # the envelope fades by this each window


class Means(Record):
    source: Ints  # addresses in the circuit's mailboxes
    averaged: Flags
    step_1: float  # s, the last three steps
    step_2: float
    step_3: float
    last: Floats
    difference_1: Floats  # divided, through the last two, three and four time points
    difference_2: Floats
    difference_3: Floats
    lowest: Floats  # of all time
    highest: Floats
    envelope: Floats  # the largest size in the last few tens of windows
    # Since the start of the window.
    first: Floats
    low: Floats
    high: Floats
    integral: Floats
    moment: Floats  # the integral of the slot times the time
    travel: Floats  # the sum of the sizes of its changes
    # At that start.
    old_envelope: Floats
    old_peak: Floats


class Sent(Record):
    """The window that physics has."""

    target: Ints  # addresses in physics' mailboxes
    mean: Floats
    tilt: Floats
    low: Floats
    high: Floats
    travel: Floats
    change: Floats


@kernel
def peak_of(means: Means, k: int) -> float:
    return max(means.highest[k], -means.lowest[k])


@kernel
def begin_means(means: Means) -> None:
    for k in range(len(means.source)):
        value = means.first[k] = means.last[k] = peek(means.source[k])
        means.integral[k] = means.moment[k] = means.travel[k] = 0.0
        means.lowest[k], means.highest[k] = (
            min(means.lowest[k], value),
            max(means.highest[k], value),
        )
        means.old_envelope[k], means.old_peak[k] = means.envelope[k], peak_of(means, k)
        means.envelope[k] *= _FORGET
        means.low[k] = means.high[k] = value


@kernel
def add_to_means(means: Means, h: float, elapsed: float, tolerance: float) -> None:
    """Take in a step of the circuit, of the length h, which ends `elapsed` into the window."""
    if len(means.source) == 0 or h <= 0.0:
        return
    a = h + means.step_1
    b = a + means.step_2
    per_h, per_a, per_b, per_c = 1.0 / h, 1.0 / a, 1.0 / b, 1.0 / (b + means.step_3)
    weight_3, weight_4 = a - 0.5 * h, a * b - 0.5 * (a + b) * h + 0.3 * h * h
    is_known, sag = means.step_3 > 0.0, h * h / 6.0
    means.step_1, means.step_2, means.step_3 = h, means.step_1, means.step_2
    for k in range(len(means.source)):
        value = peek(means.source[k])
        change, mean = value - means.last[k], 0.5 * (value + means.last[k])
        f1 = change * per_h
        f2 = (f1 - means.difference_1[k]) * per_a
        f3 = (f2 - means.difference_2[k]) * per_b
        f4 = (f3 - means.difference_3[k]) * per_c
        means.last[k], means.difference_1[k] = value, f1
        means.difference_2[k], means.difference_3[k] = f2, f3
        size = abs(f2) + abs(weight_3 * f3)
        # The circuit keeps its bends within the tolerance, so a larger one is an edge's doing.
        is_smooth = sag * size < 2.0 * tolerance * means.old_peak[k]
        if is_known and is_smooth and abs(weight_4 * f4) < _CONVERGED * size:
            mean -= sag * (f2 + weight_3 * f3 + weight_4 * f4)
        means.integral[k] += h * mean
        means.moment[k] += h * ((elapsed - 0.5 * h) * mean + h * change / 12.0)
        means.travel[k] += abs(change)
        means.envelope[k] = max(means.envelope[k], abs(value))
        means.lowest[k], means.highest[k] = (
            min(means.lowest[k], value),
            max(means.highest[k], value),
        )
        means.low[k], means.high[k] = min(means.low[k], value), max(means.high[k], value)


@kernel
def deliver_means(means: Means, sent: Sent, duration: float, is_aligned: bool) -> int:
    """Write the means to the physics side. Return a slot that is not finite, or -1.

    Across whole periods of a PWM, the speeds that physics finds stand for their means, so the
    ripple's own moment is left out of the tilt.
    """
    for k in range(len(means.source)):
        if not abs(means.integral[k]) < math.inf:
            return k
        mean, tilt, change = means.last[k], 0.0, means.last[k] - means.first[k]
        sent.low[k] = sent.high[k] = mean
        if means.averaged[k]:
            sent.low[k], sent.high[k] = means.low[k], means.high[k]
            mean = means.integral[k] / duration
            room = max(min(mean - means.lowest[k], means.highest[k] - mean), 0.0)
            tilt = 3.0 * (means.moment[k] / duration**2 - 0.5 * mean)
            tilt = min(max(0.25 * change if is_aligned else tilt, -room), room)
        sent.mean[k], sent.tilt[k] = mean, tilt
        sent.travel[k], sent.change[k] = means.travel[k], change
    lean(sent, 0.0)
    return -1


@kernel
def wiggles(means: Means, sent: Sent, tolerance: float) -> bool:
    """Say whether a slot went to and fro within the window that physics has."""
    for k in range(len(sent.travel)):
        if sent.travel[k] > _WIGGLE * abs(sent.change[k]) + tolerance * peak_of(means, k):
            return True
    return False


@kernel
def lean(sent: Sent, side: float) -> None:
    """Give physics the slots for the first half of the window (-1), the second (1), or all (0)."""
    for k in range(len(sent.target)):
        poke(sent.target[k], sent.mean[k] + side * sent.tilt[k])
