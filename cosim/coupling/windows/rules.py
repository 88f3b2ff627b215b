"""The rules for the length of a window. Each returns the longest that it allows; the least wins.

Four are asked before a window opens. SURPRISE watches the circuit within it, and can end it early.
BREAKAWAY adds to the window's error (see `breakaway.py`). `tests/cosim/coupling/test_rules.py` has,
for each, a model that goes wrong without it.
"""

import math

from _cosim.records.native import inline_kernel, kernel
from cosim.coupling.means import Means
from cosim.coupling.windows.length import DWELLS, WindowLength, shortest_window

RULES = ERROR, LOOP_GAIN, PULSE, JITTER, SURPRISE, BREAKAWAY = range(6)

_GOLDEN = 0.5 * (math.sqrt(5.0) - 1.0)
_SMALL = 0.01  # of a slot's peak


@inline_kernel
def by_error(length: WindowLength) -> float:
    """No slot may miss its prediction, and no slot, joint, body or soft contact bend, too far."""
    return length.nominal


@inline_kernel
def by_loop_gain(length: WindowLength) -> float:
    """Little of a disturbance may come back through circuit and mechanism in one window."""
    return length.cap


@inline_kernel
def by_pulse(length: WindowLength, time: float) -> float:
    """Once a held slot has shown a pulse, the next must not fit within a window."""
    return 0.5 * length.dwell if time < length.stepped_at + DWELLS * length.dwell else math.inf


@inline_kernel
def by_jitter(length: WindowLength, others: float, span: float) -> float:
    """While a slot swings within a window, windows are uneven, lest they fall in step with it.

    `others` is what the other rules allow, and `span` the time between the controllers' stops.
    """
    if not length.wiggles or length.period > 0.0:
        return math.inf
    length.phase += _GOLDEN - (1.0 if length.phase + _GOLDEN >= 1.0 else 0.0)
    return min(others, 1.3 * span) * (1.0 - 0.3 * length.phase)


@inline_kernel
def by_surprise(means: Means, k: int, elapsed: float) -> float:
    """A slot that grows far past its recent size may be a pulse, whose opposite would hide it."""
    surprising = 2.0 * means.old_envelope[k] + _SMALL * means.old_peak[k] + 1e-9
    return 2.0 * elapsed if abs(means.last[k]) > surprising else math.inf


@inline_kernel
def _obey(length: WindowLength, rule: int, allowed: float, so_far: float) -> float:
    if allowed >= so_far or length.waived[rule]:
        return so_far
    length.binding = rule
    return allowed


@kernel
def longest_window(length: WindowLength, time: float, span: float) -> float:
    """Return the length of the window that opens at `time`."""
    length.binding = -1
    longest = _obey(length, ERROR, by_error(length), length.longest)
    longest = _obey(length, LOOP_GAIN, by_loop_gain(length), longest)
    longest = _obey(length, PULSE, by_pulse(length, time), longest)
    longest = _obey(length, JITTER, by_jitter(length, longest, span), longest)
    return max(longest, shortest_window(length, time))


@kernel
def longest_after(length: WindowLength, means: Means, elapsed: float) -> float:
    """Return infinity if the open window may go on; else the length for it and the next."""
    longest = math.inf
    for k in range(len(means.source)):
        longest = _obey(length, SURPRISE, by_surprise(means, k, elapsed), longest)
    return longest
