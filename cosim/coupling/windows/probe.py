"""Measures the gain of the loop through circuit and mechanism, for parts that declare nothing.

One window is run as it is, and again with the slots to the circuit nudged. The gain is how much of
the nudge comes back. If that looks large, a third run nudges by what came back (a step of power
iteration), which tells a true loop from one part merely shaking another.
"""

from _cosim.records.native import kernel, peek
from _cosim.records.record import Flags, Floats, Record
from cosim.coupling.prediction import Predictor, scale_of
from cosim.coupling.windows.length import SAFE_GAIN

IDLE, BASELINE, NUDGED, ITERATED = range(4)
_NUDGE = 0.01  # of a slot's scale
# Over a period of a PWM the gain that matters is small, and a slot may have shown only its ripple.
# The circuit's own errors would then drown what comes back of a small nudge.
_RIPPLE_NUDGE = 0.3
_LEAST_RANGE = 1e-6  # of its scale; a slot that has moved less is left alone


class GainProbe(Record):
    stage: int
    end: float  # s, of its window
    may_nudge: Flags  # not an int or a bool, nor a joint that is only watched
    unit: Floats  # the size of the first nudge
    nudge: Floats
    baseline: Floats
    gain: float
    worst: int  # the slot with the most gain


@kernel
def plan_probe(probe: GainProbe, predictor: Predictor, is_of_ripple: bool) -> bool:
    """Choose nudges, towards the middle of each slot's range. Return whether there are any."""
    found, share = False, _RIPPLE_NUDGE if is_of_ripple else _NUDGE
    for k in range(len(probe.unit)):
        value, lowest, highest = (
            predictor.differences[k, 0],
            predictor.lowest[k],
            predictor.highest[k],
        )
        scale = scale_of(predictor, k, value)
        moved = probe.may_nudge[k] and highest - lowest > _LEAST_RANGE * scale
        probe.unit[k] = share * min(scale, highest - lowest) if moved else 0.0
        probe.nudge[k] = probe.unit[k] if 2.0 * value < lowest + highest else -probe.unit[k]
        found |= moved
    return found


@kernel
def nudge_feeds(probe: GainProbe, predictor: Predictor) -> None:
    if probe.stage >= NUDGED:
        for k in range(len(probe.nudge)):
            predictor.feeds.coefficients[k, 0] += probe.nudge[k]


@kernel
def read_probe(probe: GainProbe, predictor: Predictor) -> bool:
    """Take in the end of one run. Return whether `gain` is now known."""
    gain = 0.0
    for k in range(len(probe.unit)):
        value = peek(predictor.source[k])
        if probe.stage == BASELINE:
            probe.baseline[k] = value
        elif probe.unit[k] > 0.0:
            probe.nudge[k] = value - probe.baseline[k]
            if not abs(probe.nudge[k]) <= gain * probe.unit[k]:
                gain, probe.worst = min(1e6, abs(probe.nudge[k]) / probe.unit[k]), k
    if probe.stage == ITERATED or (probe.stage == NUDGED and not SAFE_GAIN < gain < 1e6):
        probe.gain = min(gain, probe.gain) if probe.stage == ITERATED else gain
        return True
    if probe.stage == NUDGED:
        probe.gain = gain
        for k in range(len(probe.nudge)):
            probe.nudge[k] /= gain
    probe.stage += 1
    return False
