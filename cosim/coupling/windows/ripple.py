"""Lets windows span whole PWM periods while the ripple in the mechanism is too small to matter.

Following a ripple takes ten windows a period or more. So one period is followed, and its ripple
measured. If that is small, windows become multiples of the period, in whose samples the ripple does
not show. It is measured again when the ripple of the slots to physics has grown enough to matter.

At a standstill the ripple is all the motion that there is, and its own peak is no measure of it.
But a drive's ripple, as a share of the speed that its supply could give, is at most half of the
loop's gain over one period. So where that gain is small, so is the ripple. A joint that is held
shows no gain, though the ripple may shake it loose, so it is let go while the gain is measured.
"""

import math

from _cosim.records.native import kernel, peek
from _cosim.records.record import Floats, Floats2D, Record
from cosim.coupling.means import Means, Sent, peak_of
from cosim.coupling.prediction import Predictor, add_time, add_value, scale_of
from cosim.coupling.windows.length import WindowLength
from physics.dynamics.gauge import mark
from physics.dynamics.state import Mechanism

# Peak to peak, in tolerances. At the default that is 0.8% of a slot's peak, or under 0.3% RMS.
NEGLIGIBLE = 8.0
_SMALL_GAIN = 2.0  # in tolerances; the ripple is then within one tolerance of that speed
_SMOOTH = 0.5  # in tolerances: a second difference, period to period, that can be predicted
_FINE_SHARE = 1 / 6  # of a period: the window with which a ripple is looked at again
_MOST_PATIENCE = 256  # periods
# In ripples: the circuit's own errors, which are a share of the ripple, must not end the alignment.
LEAST_SCALE = 20.0
_LEAST_ANGLE = 0.1  # likewise, of the scale that a slot declares


class Ripple(Record):
    samples: int  # how many of the three below are valid
    times: Floats  # (3,) the last whole multiples of the period at which a window ended
    history: Floats2D  # (3, slots to the circuit)
    low: Floats  # of each such slot since then, less its trend
    high: Floats
    wiggle: Floats  # (slots to physics,) how far each has travelled since then
    change: Floats  # and how far it has got
    wiggle_limit: Floats  # of travel there and back in a period, at which to measure again
    gain: float  # of the loop over one period; infinite until it is measured
    wants_gain: bool  # the next window is to measure it
    followed: int  # periods, since windows were last aligned for long
    next_try: int  # that count, when aligning is to be tried or the gain measured again
    aligned_at: float  # s


@kernel
def follow_ripple(
    ripple: Ripple,
    predictor: Predictor,
    means: Means,
    sent: Sent,
    length: WindowLength,
    m: Mechanism,
) -> bool:
    """Take in an accepted window. Return whether the next must be opened afresh."""
    time = m.state.time
    _extend_ranges(ripple, predictor, sent, time)
    periods = time / length.period
    if abs(periods - math.floor(periods + 0.5)) > 1e-6:
        return False
    periods = (time - ripple.times[0]) / length.period
    if periods < 0.5 and ripple.samples > 0:  # a very short window has ended at the same multiple
        return False
    was_aligned = length.aligned
    for k in range(len(ripple.wiggle)):
        ripple.wiggle[k] = (ripple.wiggle[k] - abs(ripple.change[k])) / periods
        length.aligned &= ripple.wiggle[k] <= ripple.wiggle_limit[k]
    _take_sample(ripple, predictor, time)
    is_stable = length.cap >= length.period or not length.cap_is_measured
    if not was_aligned and is_stable and ripple.samples == 3 and periods < 1.5:
        _try_aligning(ripple, predictor, means, length)
    elif length.aligned and time - ripple.aligned_at > 4.0 * length.period:
        ripple.followed = ripple.next_try = 0
    for k in range(len(ripple.wiggle)):
        ripple.wiggle[k] = ripple.change[k] = 0.0
    for k in range(len(ripple.low)):
        ripple.low[k] = ripple.high[k] = ripple.history[0, k]
    begins = length.aligned and not was_aligned
    mark(m.gauge.trace, m.state.v, length.period if begins else 0.0)
    if length.aligned == was_aligned:
        return ripple.wants_gain
    length.nominal = length.period * (1.0 if length.aligned else _FINE_SHARE)
    if length.aligned:
        length.cap = max(length.cap, length.period)
        _lend_history(ripple, predictor)
    return True


@kernel
def is_harmless(ripple: Ripple, tolerance: float) -> bool:
    """Say whether the ripple would be small even if nothing held any joint."""
    return ripple.gain <= _SMALL_GAIN * tolerance


@kernel
def _try_aligning(ripple: Ripple, predictor: Predictor, means: Means, length: WindowLength) -> None:
    """Each try costs some periods, so tries that fail are made more and more seldom."""
    ripple.followed += 1
    if ripple.followed >= ripple.next_try and _is_predictable(ripple, predictor):
        length.aligned = _is_negligible(ripple, predictor, means)
        ripple.wants_gain = length.has_loop and not length.aligned
        ripple.next_try = ripple.followed + min(ripple.followed // 2, _MOST_PATIENCE)
        ripple.aligned_at = ripple.times[0]


@kernel
def _extend_ranges(ripple: Ripple, predictor: Predictor, sent: Sent, time: float) -> None:
    times, history = ripple.times, ripple.history
    for k in range(len(ripple.wiggle)):
        ripple.wiggle[k] += sent.travel[k]
        ripple.change[k] += sent.change[k]
    elapsed = (time - times[0]) / (times[0] - times[1]) if ripple.samples > 1 else 0.0
    for k in range(len(ripple.low)):
        level = peek(predictor.source[k]) - elapsed * (history[0, k] - history[1, k])
        ripple.low[k], ripple.high[k] = min(ripple.low[k], level), max(ripple.high[k], level)


@kernel
def _take_sample(ripple: Ripple, predictor: Predictor, time: float) -> None:
    for age in range(2, -1, -1):
        ripple.times[age] = ripple.times[age - 1] if age else time
        for k in range(len(ripple.low)):
            ripple.history[age, k] = (
                ripple.history[age - 1, k] if age else peek(predictor.source[k])
            )
    ripple.samples = min(ripple.samples + 1, 3)


@kernel
def _is_predictable(ripple: Ripple, predictor: Predictor) -> bool:
    """Say whether the slots are smooth from one period to the next."""
    times, history = ripple.times, ripple.history
    for k in range(len(ripple.low)):
        predictor.ripple[k] = (ripple.high[k] - ripple.low[k]) * predictor.smooth[k]
        if predictor.greatest_scale[k] < math.inf:
            predictor.ripple[k] = _LEAST_ANGLE * predictor.greatest_scale[k] / LEAST_SCALE
        scale = max(scale_of(predictor, k, history[0, k]), LEAST_SCALE * predictor.ripple[k])
        trend = (history[1, k] - history[2, k]) * (times[0] - times[1]) / (times[1] - times[2])
        bend = history[0, k] - history[1, k] - (trend if predictor.smooth[k] else 0.0)
        if abs(bend) > _SMOOTH * predictor.tolerance * scale:
            return False
    return True


@kernel
def _is_negligible(ripple: Ripple, predictor: Predictor, means: Means) -> bool:
    worst, of_joints = 0.1, 0.0  # as shares of what is negligible
    for k in range(len(ripple.low)):
        scale = predictor.greatest_scale[k]  # an angle's own, if it declares one
        scale = scale if scale < math.inf else scale_of(predictor, k, ripple.history[0, k])
        allowed = predictor.tolerance * scale
        share = (ripple.high[k] - ripple.low[k]) / (NEGLIGIBLE * allowed)
        worst = max(worst, share)
        of_joints = of_joints if predictor.is_read[k] else max(of_joints, share)
    if worst < 2.0 * of_joints:  # no sensor shows much more of it than the joints' speeds do
        worst = min(worst, max(ripple.gain / (_SMALL_GAIN * predictor.tolerance), 0.1))
    for k in range(len(ripple.wiggle)):
        ripple.wiggle_limit[k] = 1.25 * ripple.wiggle[k] / worst + 1e-3 * peak_of(means, k)
    return worst <= 1.0


@kernel
def _lend_history(ripple: Ripple, predictor: Predictor) -> None:
    predictor.samples = 0
    for age in range(2, -1, -1):
        add_time(predictor, ripple.times[age])
        for k in range(len(ripple.low)):
            add_value(predictor, k, ripple.history[age, k])
