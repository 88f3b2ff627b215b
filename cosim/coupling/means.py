"""The slots that go to physics, as their means over a window (by the trapezoidal rule)."""

import math

from _cosim.native import kernel, peek, poke
from _cosim.record import Flags, Floats, Ints, Record

_FORGET = 0.98  # the envelope fades by this each window


class Means(Record):
    source: Ints  # addresses in the circuit's mailboxes
    target: Ints  # and in physics'
    averaged: Flags
    last: Floats
    integral: Floats
    envelope: Floats  # the largest size in the last few tens of windows
    peak: Floats
    surprise: Floats  # a size that the physics side has seen nothing like of late


@kernel
def begin_means(means: Means) -> None:
    for k in range(len(means.source)):
        means.last[k] = peek(means.source[k])
        means.integral[k] = 0.0
        means.surprise[k] = 2.0 * means.envelope[k] + 0.01 * means.peak[k] + 1e-9
        means.envelope[k] *= _FORGET


@kernel
def add_to_means(means: Means, duration: float) -> bool:
    """Take in a step of the circuit. Return whether some slot has grown by surprise."""
    surprised = False
    for k in range(len(means.source)):
        value = peek(means.source[k])
        means.integral[k] += 0.5 * duration * (means.last[k] + value)
        means.last[k] = value
        means.envelope[k] = max(means.envelope[k], abs(value))
        means.peak[k] = max(means.peak[k], abs(value))
        surprised |= abs(value) > means.surprise[k]
    return surprised


@kernel
def deliver_means(means: Means, duration: float) -> int:
    """Write the means to the physics side. Return a slot that is not finite, or -1."""
    for k in range(len(means.source)):
        if not abs(means.integral[k]) < math.inf:
            return k
        poke(means.target[k], means.integral[k] / duration if means.averaged[k] else means.last[k])
    return -1
