"""Finds the motion that a window's mean hides, while friction, a stop or a contact holds a joint.

The mean of a drive may be too weak to move the joint though its peaks are not. So physics first
tries the window with the drive at its lowest, and at its highest. A drive that only ever had those
two values would spend the share (mean - lowest) / (highest - lowest) of the time at the second, and
no other drive with that mean could move the joint more. What the joint gains in that share of the
window, or of one cycle if the drive ripples, is an error like any other.
"""

import math

from _cosim.records.native import inline_kernel, kernel, poke
from _cosim.records.record import Flags, Floats, Floats2D, Ints, Record
from cosim.coupling.means import Sent
from physics.dynamics.state import Mechanism
from physics.joints.kinds import has_axis

_AT_REST = 1e-7  # rad/s or m/s
_DRIFT = 1e-6  # rad or m, by which a joint at rest may be put back in its place
LOWEST, HIGHEST = range(2)
# Times the root of the tolerance: the share of a drive by which its breakaway may be missed. The
# impulse that is lost goes as the square of that.
_MARGIN = 0.25


class Breakaway(Record):
    slack: float  # in tolerances, of the error allowed; 0 if nothing is to be tried
    minds_ripple: bool  # else the window spans periods of a PWM whose ripple is known to be small
    # For each slot to physics, and each moving body that its part acts on.
    slot: Ints
    body: Ints  # whose own joint moves it
    is_tried: Flags
    start: Floats  # the position of that joint as the window began
    ends: Floats2D  # (2, slots) the lowest and the highest drive
    speed: Floats2D  # (2, dofs) that each gave
    unheld: Floats2D  # (2, dofs) and what it would have given, had nothing held the joint


@inline_kernel
def _rests(m: Mechanism, body: int) -> bool:
    for dof in range(m.tree.first_dof[body], m.tree.end_dof[body]):
        if abs(m.state.v[dof]) > _AT_REST:
            return False
    return True


@kernel
def holds_a_joint(b: Breakaway, m: Mechanism) -> bool:
    found = False
    for body in b.body:
        found |= _rests(m, body)
    return found


@kernel
def plan_breakaway(b: Breakaway, sent: Sent, m: Mechanism) -> bool:
    """Choose the drives to try, at the start of a window. Return whether there are any."""
    found, margin = False, _MARGIN * math.sqrt(m.gauge.tolerance)
    for pair in range(len(b.slot)):
        k, b.is_tried[pair] = b.slot[pair], False
        if b.slack > 0.0 and _rests(m, b.body[pair]):
            low, high, drift = sent.low[k], sent.high[k], 2.0 * abs(sent.tilt[k])
            if not b.minds_ripple:
                low, high = max(low, sent.mean[k] - drift), min(high, sent.mean[k] + drift)
            b.ends[LOWEST, k], b.ends[HIGHEST, k] = low, high
            b.is_tried[pair] = high - low > margin * max(-low, high)
            b.start[pair] = m.state.q[m.tree.first_q[b.body[pair]]]
            found |= b.is_tried[pair]
    return found


@kernel
def drive_to(b: Breakaway, sent: Sent, end: int) -> None:
    for pair in range(len(b.slot)):
        if b.is_tried[pair]:
            poke(sent.target[b.slot[pair]], b.ends[end, b.slot[pair]])


@inline_kernel
def _gained(b: Breakaway, m: Mechanism, pair: int, dof: int, step: float) -> float:
    """Return a dof's speed; or, if it has run into a stop, the most that it may have reached."""
    body = b.body[pair]
    if abs(m.state.v[dof]) > _AT_REST or not has_axis(m.tree.kind[body]):
        return m.state.v[dof]
    moved = abs(m.state.q[m.tree.first_q[body]] - b.start[pair])
    has_run = moved > min(_DRIFT, 0.01 * (m.loads.upper[body] - m.loads.lower[body]))
    return step * m.dofs.unheld[dof] * has_run


@kernel
def note_speeds(b: Breakaway, m: Mechanism, end: int, has_stepped: bool) -> None:
    for pair in range(len(b.slot)):
        b.is_tried[pair] &= has_stepped
        if b.is_tried[pair]:
            for dof in range(m.tree.first_dof[b.body[pair]], m.tree.end_dof[b.body[pair]]):
                b.speed[end, dof] = _gained(b, m, pair, dof, m.step)
                b.unheld[end, dof] = m.step * abs(m.dofs.unheld[dof])


@kernel
def gauge_breakaway(b: Breakaway, sent: Sent, m: Mechanism, step: float) -> None:
    """Judge the window, once it has been taken with the means and gauged."""
    for pair in range(len(b.slot)):
        if b.is_tried[pair]:
            _gauge_body(b, sent, m, step, pair)


@inline_kernel
def _gauge_body(b: Breakaway, sent: Sent, m: Mechanism, step: float, pair: int) -> None:
    k, body = b.slot[pair], b.body[pair]
    gauge, first, end = m.gauge, m.tree.first_dof[body], m.tree.end_dof[body]
    reach, is_held = b.ends[HIGHEST, k] - b.ends[LOWEST, k], _rests(m, body)
    share = (sent.mean[k] - b.ends[LOWEST, k]) / reach
    cycle = 1.0  # as a share of the window
    if b.minds_ripple:
        cycle = min(max(2.0 * reach / sent.travel[k], abs(sent.change[k]) / reach), 1.0)
    least = 0.0
    for dof in range(first, end):
        least = max(least, b.unheld[LOWEST, dof], b.unheld[HIGHEST, dof])
    least *= 0.5 * _MARGIN * math.sqrt(gauge.tolerance)
    for dof in range(first, end):
        gained = _gained(b, m, pair, dof, step)
        low, high = (
            (1.0 - share) * (b.speed[LOWEST, dof] - gained),
            share * (b.speed[HIGHEST, dof] - gained),
        )
        # If the mean has moved it too, only what is not in proportion to the drive is hidden.
        hidden = max(abs(low), abs(high), abs(gained)) if is_held else abs(low + high)
        miss = hidden / max(b.slack * gauge.allowed[dof] / cycle, least)
        if miss > gauge.miss:
            gauge.miss, gauge.surprise, gauge.retry = miss, hidden / step, 0.0
            gauge.culprit, gauge.is_contact = body, False
