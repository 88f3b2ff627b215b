"""Finds the motion that a window's mean hides, while friction, a stop or a contact holds a joint.

The mean of a drive may be too weak to move the joint though its peaks are not. So physics first
tries the window with the drive at its lowest, and at its highest. A drive that only ever had those
two values would spend the share (mean - lowest) / (highest - lowest) of the time at the second, and
no other drive with that mean could move the joint more. What the joint gains in that share of the
window, or of one cycle if the drive ripples, is an error like any other.
"""

import math

from _cosim.records.native import kernel, poke
from _cosim.records.record import Flags, Floats, Floats2D, Ints, Record
from cosim.coupling.means import Sent
from physics.dynamics.state import Mechanism

AT_REST = 1e-7  # rad/s or m/s
LOWEST, HIGHEST = range(2)
# Times the root of the tolerance: the share of a drive by which its breakaway may be missed. The
# impulse that is lost goes as the square of that.
_MARGIN = 0.25


class Breakaway(Record):
    dof: Ints  # (slots to physics,) of the joint that its part pushes, or -1
    slack: float  # in tolerances, of the error allowed; 0 if nothing is to be tried
    minds_ripple: bool  # else the window spans periods of a PWM whose ripple is known to be small
    is_tried: Flags
    ends: Floats2D  # (2, slots) the lowest and the highest drive
    speed: Floats2D  # (2, slots) that each gave the joint
    unheld: Floats  # the most that either would have given it, had nothing held it


@kernel
def plan_breakaway(b: Breakaway, sent: Sent, m: Mechanism) -> bool:
    """Choose the drives to try, at the start of a window. Return whether there are any."""
    found, margin = False, _MARGIN * math.sqrt(m.gauge.tolerance)
    for k in range(len(b.dof)):
        b.is_tried[k] = False
        if b.slack > 0.0 and b.dof[k] >= 0 and abs(m.state.v[b.dof[k]]) <= AT_REST:
            low, high, drift = sent.low[k], sent.high[k], 2.0 * abs(sent.tilt[k])
            if not b.minds_ripple:
                low, high = max(low, sent.mean[k] - drift), min(high, sent.mean[k] + drift)
            b.ends[LOWEST, k], b.ends[HIGHEST, k], b.unheld[k] = low, high, 0.0
            b.is_tried[k] = high - low > margin * max(-low, high)
            found |= b.is_tried[k]
    return found


@kernel
def drive_to(b: Breakaway, sent: Sent, end: int) -> None:
    for k in range(len(b.dof)):
        poke(sent.target[k], b.ends[end, k] if b.is_tried[k] else sent.mean[k])


@kernel
def note_speeds(b: Breakaway, m: Mechanism, end: int, has_stepped: bool) -> None:
    for k in range(len(b.dof)):
        b.is_tried[k] &= has_stepped
        if b.is_tried[k]:
            b.speed[end, k] = m.state.v[b.dof[k]]
            b.unheld[k] = max(b.unheld[k], m.step * abs(m.dofs.unheld[b.dof[k]]))


@kernel
def gauge_breakaway(b: Breakaway, sent: Sent, m: Mechanism, step: float) -> None:
    """Judge the window, once it has been taken with the means and gauged."""
    gauge = m.gauge
    for k in range(len(b.dof)):
        if not b.is_tried[k]:
            continue
        dof, reach = b.dof[k], b.ends[HIGHEST, k] - b.ends[LOWEST, k]
        share = (sent.mean[k] - b.ends[LOWEST, k]) / reach
        low = (1.0 - share) * (b.speed[LOWEST, k] - m.state.v[dof])
        high = share * (b.speed[HIGHEST, k] - m.state.v[dof])
        # If the mean has moved it too, only what is not in proportion to the drive is hidden.
        is_held = abs(m.state.v[dof]) <= AT_REST
        hidden = max(abs(low), abs(high)) if is_held else abs(low + high)
        cycle = 1.0  # as a share of the window
        if b.minds_ripple:
            cycle = min(max(2.0 * reach / sent.travel[k], abs(sent.change[k]) / reach), 1.0)
        least = 0.5 * _MARGIN * math.sqrt(gauge.tolerance) * b.unheld[k]
        miss = hidden / max(b.slack * gauge.allowed[dof] / cycle, least)
        if miss > gauge.miss:
            gauge.miss, gauge.surprise, gauge.retry = miss, hidden / step, 0.0
            gauge.culprit, gauge.is_contact = m.tree.dof_body[dof], False


@kernel
def holds_a_joint(b: Breakaway, m: Mechanism) -> bool:
    """Say whether some joint that a part drives is at rest."""
    found = False
    for dof in b.dof:
        found |= dof >= 0 and abs(m.state.v[dof]) <= AT_REST
    return found
