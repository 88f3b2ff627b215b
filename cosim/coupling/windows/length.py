"""What has been learnt about how long windows may be, and how each verdict adds to it."""

import math

from _cosim.records.native import kernel
from _cosim.records.record import Flags, Record
from cosim.coupling.prediction import BEND_SLACK
from physics.dynamics.gauge import Gauge

FIRST_WINDOW = 1e-8  # s
SAFE_GAIN = 0.4  # of the loop through circuit and mechanism, in one window
# While the sides overlap, a prediction reaches across two windows. The loop then bears only this
# share of that gain, and a miss is some five times as large.
_OVERLAPPED_GAIN = 0.4
_BEGINS_OVERLAP, _ENDS_OVERLAP = 0.02, 0.3  # the slots' miss, as a share of what is allowed
UNSTABLE_GAIN = 0.5
DWELLS = 1000  # a pulse is expected again for this many of its widths
_AIM = 0.6  # the next length is this share of the one that would just pass
_JUMP_WINDOW = 1e-6  # s; a joint's hitting its stop, or a step in a slot, is located to within this
_JUMP_SHARE = 0.02  # and to within this share of the usual window
# Even steps keep a swing's energy best, so after so many windows with no kink they grow slowly.
_SWING_WINDOWS, _SWING_GROWTH = 20, 0.01
# A window of many PWM periods costs next to nothing beside them, unless it must be done again.
_CAUTION, _ALIGNED_GROWTH = 4.0, 0.2
_CALM_STEPS, _BLOW_SHARE = 20.0, 0.004  # of the longest window, as is the next
_JOLT_STEPS = 5.0
_NEAR = 0.45  # of the cap: a shorter window was held by something else, such as a stop
_REPROBE = 1000  # windows after which the gain is measured again


class Verdict(Record):
    """On the window that physics has just done."""

    miss: float  # as a share of what is allowed
    culprit: int  # a slot; or, counting on from the last slot, a body
    error: float  # in the culprit's unit
    is_struck: bool  # a rigid impact has made a slot miss
    retry: float  # s, a length that would do, if that is known; else 0


class WindowLength(Record):
    shortest: float  # s; a window this short is accepted whatever it missed by
    longest: float  # s
    tick: float  # s, of which every window is a multiple; or 0
    is_free: bool  # no setting fixes the windows
    waived: Flags  # the rules that are left out, to show what each is for
    binding: int  # the rule that set the last window

    nominal: float  # s, that the errors allow
    last: float  # s, the last window that stood
    usual: float  # s, the longest of the last few tens
    calm: int  # windows since the last kink
    struck_at: float  # s, of the last rigid impact
    rejected_length: float  # of the last rejected window
    rejected_error: float
    rejected_culprit: int

    is_foreseen: bool  # the slots could be predicted a window further
    has_loop: bool  # slots go both ways
    cap: float  # s, at which the gain is known to be safe
    loop_time: float  # s, in which all of a disturbance would come back, or less
    cap_is_measured: bool  # the gain was near the safe one, so a longer window will not do
    since_probe: int  # windows
    suspect: bool  # a window that cannot be shortened missed badly

    period: float  # s, of the PWM, at whose multiples windows end; or 0
    aligned: bool  # each window is a multiple of that period (see `ripple.py`)
    wiggles: bool  # a slot to physics went to and fro within the last window
    phase: float  # of the jitter, from 0 to 1

    stepped_slot: int  # the last held slot to step, and when it did
    stepped_at: float
    dwell: float  # s, the shortest that it has lately stayed at one level; or 0


@kernel
def shortest_window(length: WindowLength, time: float) -> float:
    return max(length.shortest, 1e-12 * (1.0 + time))


@kernel
def is_forced(length: WindowLength, duration: float, time: float) -> bool:
    return duration <= shortest_window(length, time) * (1.0 + (1e-6 if length.shortest else 1e-3))


@kernel
def is_jump(length: WindowLength, duration: float, verdict: Verdict) -> bool:
    """Say whether a miss has stopped shrinking with the window, as an impact's does."""
    shorter = duration <= min(
        _JUMP_WINDOW, _JUMP_SHARE * length.usual, 0.6 * length.rejected_length
    )
    is_same = verdict.culprit == length.rejected_culprit
    return shorter and is_same and verdict.error > 0.7 * length.rejected_error


@kernel
def jolt_share(length: WindowLength, duration: float) -> float:
    """Return how much a slot's miss counts if rigid contact is its cause.

    A jump or a kink makes a miss that hardly shrinks with the window. Its effect on the circuit
    does, and counts against the time constant of the loop.
    """
    return duration / min(length.loop_time, _JOLT_STEPS * length.longest)


@kernel
def weigh_blow(length: WindowLength, verdict: Verdict, start: float, duration: float) -> None:
    """Close in on a rigid impact if it comes alone, for that costs no more than the calm before."""
    is_alone = length.struck_at == 0.0 or start - length.struck_at > _CALM_STEPS * length.longest
    miss = duration / (_BLOW_SHARE * length.longest)
    if is_alone and miss > max(verdict.miss, 1.0) and length.shortest == 0.0:
        verdict.miss, verdict.error, verdict.retry = miss, 0.0, 0.3 * duration


@kernel
def note_step(length: WindowLength, slot: int, time: float) -> None:
    """Take in a step of a held slot, such as the edge of an index mark."""
    if slot == length.stepped_slot and length.stepped_at > 0.0:
        since = time - length.stepped_at
        is_recent = since < DWELLS * length.dwell
        length.dwell = min(since, 1.2 * length.dwell) if is_recent else since
    length.stepped_slot, length.stepped_at = slot, time


@kernel
def note_hit(length: WindowLength, nominal: float, miss: float, gauge: Gauge) -> None:
    """Take in an accepted window, for which the rules had allowed the length `nominal`."""
    miss, wariness = max(miss, min(gauge.unease / BEND_SLACK, 1.0)), gauge.wariness / BEND_SLACK
    growth = 1.0 if miss < 0.04 else 0.3
    length.calm, length.usual = length.calm + 1, max(0.98 * length.usual, nominal)
    is_swinging = gauge.unease > 0.0 or (gauge.is_swinging and max(miss, wariness) > 0.01)
    if length.calm > _SWING_WINDOWS and is_swinging:
        growth = _SWING_GROWTH
    if length.aligned:
        miss, growth = _CAUTION * miss, min(growth, _ALIGNED_GROWTH)
    grown = length.nominal + min(growth * length.nominal, gauge.stretch)
    grown = min(grown, max(length.nominal, nominal * _AIM / math.sqrt(wariness + 1e-9)))
    allowed = nominal * _AIM / math.sqrt(miss + 1e-9)
    length.nominal = max(min(allowed, grown, 2.0 * nominal, length.longest), 1e-13)
    if length.aligned:
        length.nominal = max(length.nominal, length.period)
    length.since_probe += 1
    length.suspect |= miss > 20.0 and length.since_probe > 100


@kernel
def note_miss(length: WindowLength, duration: float, verdict: Verdict) -> None:
    length.nominal = duration * min(max(_AIM / math.sqrt(verdict.miss), 0.1), 0.5)
    if verdict.retry > 0.0:
        length.nominal = min(verdict.retry, 0.9 * duration)
    length.aligned &= duration > 1.5 * length.period
    if length.aligned:
        length.nominal = max(length.nominal, length.period)
    length.rejected_length, length.rejected_error = duration, verdict.error
    length.rejected_culprit = verdict.culprit
    length.calm *= verdict.miss < 2.0 and length.calm > _SWING_WINDOWS
    if length.cap > 16.0 * length.nominal and not verdict.is_struck:  # the gain may have changed
        length.cap, length.cap_is_measured = 16.0 * length.nominal, False


@kernel
def note_prediction(length: WindowLength, miss: float) -> None:
    length.is_foreseen = miss < (_ENDS_OVERLAP if length.is_foreseen else _BEGINS_OVERLAP)


@kernel
def may_overlap(length: WindowLength) -> bool:
    """Say whether the circuit may go on while physics does the last window."""
    if not length.is_free:
        return not wants_probe(length)
    is_stable = min(length.nominal, length.longest) <= _OVERLAPPED_GAIN * length.cap
    return not wants_probe(length) and is_stable and length.is_foreseen


@kernel
def wants_probe(length: WindowLength) -> bool:
    if not length.has_loop:
        length.cap = length.loop_time = math.inf
        return False
    if length.longest <= length.shortest:
        return length.suspect
    pressed = length.cap <= min(length.nominal, length.last / _NEAR) and length.cap < length.longest
    stale = length.since_probe > _REPROBE or (length.suspect and length.tick > 0.0)
    return stale or (pressed and length.since_probe > 0 and not length.cap_is_measured)


@kernel
def note_gain(length: WindowLength, duration: float, gain: float) -> None:
    """The gain grows with the window, or with its square while inductance rules."""
    room = SAFE_GAIN / max(gain, 1e-9)
    power = 1.0 if room < 1.0 else 0.75 if room < 3.0 else 0.5  # the further, the more warily
    cap = duration * min(max(room**power, 0.1), 8.0)
    # A window that a stop cut short says nothing against a longer cap.
    is_no_longer = room >= 3.0 and cap <= length.cap <= duration / _NEAR
    length.cap = max(cap, min(length.cap, duration * room)) if room >= 3.0 else cap
    length.cap_is_measured = 0.1 < room < 3.0 or length.cap < length.shortest or is_no_longer
    length.loop_time = duration / gain if room < 3.0 else length.cap / SAFE_GAIN
    length.aligned &= length.cap >= length.period
    length.since_probe, length.suspect = 0, False
