"""Measures the error of a mechanism's steps, for a Simulation to choose them by.

With a the mean acceleration of a dof over a step h, two steps give v'' and three give v'''.

    bend = h^2 |v''| / 8             is how far v strays from the line between its samples
    slip = -sign(a) h^3 v''' / 12    is what a step of second order adds to the error of phase

Both count against the dof's peak speed. A dof that slips is ringing, and needs steps of a higher
order.

Rigid contact makes kinks and jumps that no short step would smooth, with errors of first order. So
a tree is not judged as it is struck, and while it leans it is judged by the smoother of its motion
and its motion without contact. Ever after it is rough: its dofs have more slack, and ring only once
their slips have used up a credit. Slips add up in a swing, but not in a decay or at a kink.

The pitch of a swing that is no sine depends on its energy. If nothing drives it, a drift d of that
in each swing puts it out of phase by some S d n^2 after n swings, where S is how far it is from a
sine. As d goes with the bend to the power 5/2, what is allowed shrinks by about (S n)^(4/5).
"""

import math

from _cosim.records.native import inline_kernel, kernel
from _cosim.records.record import Flags, Floats, Ints, Record
from physics.model.tree import Tree

FREE, PADDED, LEANING, STRUCK = range(4)  # what a tree bears (see `physics.contact.touches`)

NOISE = 10.0  # times the residual: how uncertain the contact solver leaves velocities
_LEAST_SPEED = 1e-12  # m/s or rad/s: the least peak
LEAST_SHARE = 1e-6  # and the least as a share of the largest in its tree
_NEGLIGIBLE_SLIP = 1e-9  # of a peak, in a step
_CREDIT = 5.0  # in tolerances
_ROUGH_SLACK = 10.0
_BLOW, _SLOWEST_BLOW = 0.05, 1e-3  # of a speed's peak, and in m/s or rad/s
_SUDDEN, _FORGET = 4.0, 0.9  # a kink's curve over that of late, which fades by this in a step
_KINK_SHARE = 2e-4  # of the error allowed
_LASTING = 6  # turns at even times, after which a swing counts against its own size,
_SMALLEST_SWING = 0.03  # down to this share of the peak
_NOT_A_SINE, _FINER_IF_NOT = 1.2, 4.0  # its sharpest curve over a sine's, and the gain for that
# Where nothing drives it:
_FINER_AT_FIRST = 4.0  # until its shape is known
_SAME_SIZE = 0.01  # the change from one swing to the next, under which it repeats
_SINE_NOISE = 0.01  # in S
_REPEATS, _FINEST = 20.0, 40.0  # the S n at which what is allowed has halved, and its least share


class Trace(Record):
    """What the gauge remembers of the steps that stand."""

    step: float  # s, the last; 0 if it says nothing of the next
    step_before: float
    rate: Floats  # (dofs,) the mean acceleration over it
    free_rate: Floats  # and what that would have been without contact
    curve: Floats  # v'' between it and the one before
    peak: Floats  # of |v|
    travel: Floats  # of q; a World keeps this and the peak, for `haste.py`
    slipped: Floats  # the sum of its slips since its tree was struck, as a share of its peak
    force_slope: Floats  # of the acceleration, from the middle of the last step to its end
    curve_1: Floats  # the rate of change of that, in the last step and in the one before
    curve_2: Floats
    force_curve: Floats  # the largest of late
    # A turn is where its acceleration changes sign.
    turns: Floats  # how many in a row have come at even times
    turned_at: Floats  # s
    turn_time: Floats  # s, between the last two
    turned_v: Floats
    swing: Floats  # half of how far v went between them
    sharpest: Floats  # |v''| since the last
    unlike: Floats  # S, between the last two
    repeats: Floats  # how many in a row have come with the same swing
    all_turns: Floats
    marked: Floats  # v, when `mark` was last called
    wobble: Floats  # how far it has been from that
    ripple: Floats  # its wobble in the last period of a PWM that was followed
    # For each body that is a root.
    touched: Floats  # the `touch` of the last step
    roughest: Floats  # of all steps
    is_ringing: bool  # some dof is, and has slipped in one of the last two steps
    has_slipped: bool  # in the last


class Gauge(Record):
    tolerance: float  # of a peak; 0 in a World, which measures nothing
    trace: Trace
    is_weighed: Flags  # for each body: something reads its contact force, or a joint's in its tree
    is_left_alone: Flags  # for each root: no circuit and no actuator drives its tree
    is_in_ripple: bool  # a PWM's is being followed, which is no swing
    ripples: float  # the least scale of a dof, in its ripples
    moment: float  # s, too short to show in a result
    start: float  # s, of the step under way
    start_v: Floats  # (dofs,)
    # What the contact solver adds during the step.
    free_gain: Floats  # (dofs,) of velocity, without contact
    touch: Ints  # for each root, and each body that is fixed
    residual: Floats  # m/s, for each root: by how much the solver missed in its island
    # The verdict. Each miss is a share of what is allowed.
    allowed: Floats  # (dofs,) m/s or rad/s
    miss: float
    unease: float  # the miss of a lasting swing, against its own size
    wariness: float  # the miss that v''' foretells, which is largest where v'' passes through 0
    is_swinging: bool  # some dof that rings has lately gone to and fro
    culprit: int  # the body with the largest miss
    is_contact: bool  # that is a soft contact's
    surprise: float  # how far its speed is from where its last acceleration would have taken it
    stretch: float  # s, by which the next step may be longer and still see what comes its way
    retry: float  # s, a length that would do, if that is known; else 0


@kernel
def begin_gauging(gauge: Gauge, v: Floats, time: float) -> None:
    gauge.start, gauge.is_swinging = time, False
    gauge.miss = gauge.unease = gauge.wariness = gauge.surprise = gauge.retry = 0.0
    for dof in range(len(v)):
        gauge.start_v[dof], gauge.free_gain[dof] = v[dof], 0.0
    for body in range(len(gauge.touch)):
        gauge.touch[body], gauge.residual[body] = FREE, 0.0


@kernel
def end_gauging(gauge: Gauge, tree: Tree, v: Floats, step: float) -> None:
    """Judge the step that has led to the velocities v."""
    trace, first = gauge.trace, 0
    had_slipped, trace.has_slipped = trace.has_slipped, False
    while first < len(v):
        root = tree.root[tree.dof_body[first]]
        end = first + tree.dofs_from_root[root]
        _gauge_tree(gauge, tree, v, step, first, end)
        first = end
    trace.is_ringing = trace.has_slipped or had_slipped  # a swing's slip passes through zero
    trace.step, trace.step_before = step, trace.step


@inline_kernel
def _gauge_tree(gauge: Gauge, tree: Tree, v: Floats, h: float, first: int, end: int) -> None:
    trace, root, least = gauge.trace, tree.root[tree.dof_body[first]], _LEAST_SPEED
    touch = max(gauge.touch[root], int(trace.touched[root]))
    trace.touched[root], trace.roughest[root] = gauge.touch[root], max(trace.roughest[root], touch)
    is_rough = trace.roughest[root] >= LEANING
    credit = gauge.tolerance * _CREDIT
    for dof in range(first, end):
        trace.peak[dof] = max(trace.peak[dof], abs(gauge.start_v[dof]), abs(v[dof]))
        trace.wobble[dof] = max(trace.wobble[dof], abs(v[dof] - trace.marked[dof]))
        least = max(least, LEAST_SHARE * trace.peak[dof])
    least += NOISE * gauge.residual[root] / gauge.tolerance
    is_judged = trace.step > 0.0 and touch != STRUCK
    per_step, per_two = 1.0 / h, 2.0 / (h + trace.step) if is_judged else 0.0
    cubing = 3.0 * h**3 / (h + trace.step + trace.step_before)
    cubing *= is_judged and trace.step_before > 0.0
    widest = 0.0  # in a swing, the cube of the angle of a step
    for dof in range(first, end):
        rate, free_rate = (v[dof] - gauge.start_v[dof]) * per_step, gauge.free_gain[dof] * per_step
        change, free_change = rate - trace.rate[dof], free_rate - trace.free_rate[dof]
        if touch == LEANING and abs(free_change) < abs(change):
            change = free_change
        scale = max(trace.peak[dof], gauge.ripples * trace.ripple[dof], least)
        if trace.all_turns[dof] < 2.0:  # it sets off from rest, and its peak is yet to come
            scale = max(scale, gauge.moment * abs(rate))
        curve = change * per_two
        cube = cubing * (curve - trace.curve[dof]) / scale
        slip = -cube * math.copysign(1.0, trace.rate[dof]) / 12.0
        if rate * trace.rate[dof] < 0.0:
            ago = 0.5 * (h + trace.step) * rate / (rate - trace.rate[dof])
            _note_turn(trace, dof, gauge.start + 0.5 * h - ago, gauge.start_v[dof])
        trace.sharpest[dof] = max(trace.sharpest[dof], abs(curve))
        slipped = min(max(trace.slipped[dof] + slip, -credit), 4.0 * credit) * (touch != STRUCK)
        rings = slipped > credit or not is_rough
        trace.has_slipped |= rings and abs(slip) > _NEGLIGIBLE_SLIP
        widest = max(widest, abs(cube) * (rings and trace.turns[dof] > 0.0))
        allowed = gauge.tolerance * scale * (1.0 if rings else _ROUGH_SLACK)
        gauge.allowed[dof] = math.inf if touch == STRUCK else allowed
        miss = 0.125 * h * h * abs(curve) / allowed
        if miss > gauge.miss:
            gauge.miss, gauge.surprise, gauge.retry = miss, h * abs(change), 0.0
            gauge.culprit, gauge.is_contact = tree.dof_body[dof], False
        is_lasting = gauge.start - trace.turned_at[dof] < 2.0 * trace.turn_time[dof]
        gauge.is_swinging |= rings and is_lasting and trace.turns[dof] > 2.0
        if rings and is_lasting and trace.turns[dof] >= _LASTING and not gauge.is_in_ripple:
            finer = scale / max(trace.swing[dof], _SMALLEST_SWING * scale)
            sine_curve = trace.swing[dof] * (math.pi / trace.turn_time[dof]) ** 2
            if finer < 2.0 and abs(curve) > _NOT_A_SINE * sine_curve:
                finer *= _FINER_IF_NOT
            gauge.unease, widest = max(gauge.unease, finer * miss), max(widest, finer * abs(cube))
        if gauge.is_left_alone[root] and trace.roughest[root] == FREE:
            finer = _finer_if_alone(trace, dof, is_lasting)
            if finer > 1.0:
                gauge.unease = max(gauge.unease, finer * miss)
                widest = max(widest, finer**1.5 * abs(cube))
        trace.rate[dof], trace.free_rate[dof], trace.curve[dof] = rate, free_rate, curve
        trace.slipped[dof] = slipped
    if widest > 0.0:
        gauge.wariness = max(gauge.wariness, 0.125 * widest ** (2.0 / 3.0) / gauge.tolerance)


@inline_kernel
def _note_turn(trace: Trace, dof: int, time: float, v: float) -> None:
    since, before = time - trace.turned_at[dof], trace.turn_time[dof]
    trace.turns[dof] = trace.turns[dof] + 1.0 if 0.5 * before < since < 2.0 * before else 1.0
    trace.turned_at[dof], trace.turn_time[dof] = time, since
    swing = 0.5 * abs(v - trace.turned_v[dof])
    is_same = abs(swing - trace.swing[dof]) < _SAME_SIZE * swing
    trace.repeats[dof] = trace.repeats[dof] + 1.0 if is_same else 0.0
    trace.unlike[dof] = abs(trace.sharpest[dof] * (since / math.pi) ** 2 / (swing + 1e-300) - 1.0)
    trace.swing[dof], trace.turned_v[dof], trace.sharpest[dof] = swing, v, 0.0
    trace.all_turns[dof] += 1.0


@inline_kernel
def _finer_if_alone(trace: Trace, dof: int, is_lasting: bool) -> float:
    """Return by how much finer a swing is followed, if nothing drives it."""
    if trace.repeats[dof] == 0.0 or not is_lasting:
        return _FINER_AT_FIRST if trace.all_turns[dof] < _LASTING else 1.0
    unlike = max(trace.unlike[dof] - _SINE_NOISE, 0.0)
    finer = 1.0 + _FINER_IF_NOT * unlike + (unlike * trace.repeats[dof] / _REPEATS) ** 0.8
    return min(finer, _FINEST)


@kernel
def gauge_end_forces(gauge: Gauge, tree: Tree, middle: Floats, end: Floats, step: float) -> None:
    """Judge the accelerations at the end of a step, beside those at its middle.

    A step samples a part's force once, and would miss one that sets in after that. And where the
    force's slope changes far more than it has of late, it has a kink, such as a spring's with a
    gap. That is closed in on, for each would change the energy a little.
    """
    trace = gauge.trace
    for dof in range(len(middle)):
        surprise, slope = step * abs(end[dof] - middle[dof]), 2.0 * (end[dof] - middle[dof]) / step
        change, error = abs(slope - trace.force_slope[dof]), 0.25 * surprise
        is_smooth = trace.roughest[tree.root[tree.dof_body[dof]]] < LEANING
        if is_smooth and change > _SUDDEN * trace.force_curve[dof] * step:
            error = max(error, 0.125 * step * step * change / _KINK_SHARE)
        trace.force_slope[dof] = slope
        lasting = min(change / step, trace.curve_1[dof], trace.curve_2[dof])  # as no kink's is
        trace.curve_1[dof], trace.curve_2[dof] = change / step, trace.curve_1[dof]
        trace.force_curve[dof] = max(_FORGET * trace.force_curve[dof], lasting)
        if error > gauge.miss * gauge.allowed[dof]:
            gauge.miss, gauge.surprise, gauge.retry = error / gauge.allowed[dof], surprise, 0.0
            gauge.culprit, gauge.is_contact = tree.dof_body[dof], False


@kernel
def has_blow(gauge: Gauge, tree: Tree, v: Floats) -> bool:
    """Say whether a rigid impact has changed some speed by much of its peak."""
    for dof in range(len(v)):
        if gauge.touch[tree.root[tree.dof_body[dof]]] == STRUCK:
            jump = abs(v[dof] - gauge.start_v[dof] - gauge.free_gain[dof])
            if jump > max(_BLOW * gauge.trace.peak[dof], _SLOWEST_BLOW):
                return True
    return False


@kernel
def mark(trace: Trace, v: Floats, since: float) -> None:
    """Note the velocities. If `since` is not 0, take the time since the last mark as one step."""
    for dof in range(len(v)):
        if since > 0.0:
            trace.rate[dof] = (v[dof] - trace.marked[dof]) / since
            trace.ripple[dof] = trace.wobble[dof]
        trace.marked[dof], trace.wobble[dof] = v[dof], 0.0
    if since > 0.0:
        trace.step, trace.step_before = since, 0.0
