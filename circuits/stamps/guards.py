"""Guards: the levels at which a switch flips or an expression takes another branch.

Each switch and each branch stays as it is through a step, so that the step is smooth. Its guard is
a level with the bounds within which that is right. Over a step, from u = 0 to 1, a level is taken
as the parabola through the step's start, its first stage and its end:

    level(u) = start + (end - start) u + bulge u (1 - u)

A step is cut so that it ends where the first level leaves its bounds. The last guards are only
paces: their bounds say how far the argument of a curve, such as a sine, may move in one step.
"""

import math

from _cosim.records.native import inline_kernel, kernel
from _cosim.records.record import Padded, Record
from circuits.model.state import CircuitState

_CAUTION = 2.5  # a level that would leave and come back with this many times its bulge is looked at
_CURVED = 0.05  # a bulge above this share of the travel makes a crossing's place uncertain
_FAR = 40.0  # travels; a level that is this far from its bounds is passed over
SAME_EVENT = 1e-6  # crossings within this share of a step of each other are one event


class Guards(Record):
    """The switches' guards come first, then the expressions', then the paces."""

    level: Padded  # (guards,) at the trial solution
    stage_level: Padded
    count: int  # there is room for more, which a changed expression may need
    first_pace: int
    are_straight: bool  # every level is a source's ramp, so a step needs no stage to follow it
    holds: bool  # a smooth step is under way, so expressions keep their branches
    # What `survey` found, in shares of the step.
    crossing: float  # where the first level leaves its bounds; above 1 if none does
    culprit: int  # that guard
    is_sure: bool  # the level is so straight that `crossing` can be aimed at
    look_at: float  # where a step should end because a level may be about to leave and come back
    upcoming: float  # the next crossing after the end, were the parabolas to go on
    haste: float  # the square of the largest share of its pace that a level has taken


@inline_kernel
def _roots(start: float, slope: float, bulge: float) -> tuple[float, float]:
    """Return in order the two u, or inf, at which start + slope u - bulge u^2 is zero."""
    square = slope * slope + 4.0 * bulge * start
    if not square >= 0.0:
        return math.inf, math.inf
    half = -0.5 * (slope + math.copysign(math.sqrt(square), slope))
    first = start / half if half != 0.0 else 0.0
    second = -half / bulge if bulge != 0.0 else math.inf
    return min(first, second), max(first, second)


@kernel
def _survey_bound(
    guards: Guards, k: int, start: float, end: float, bulge: float, was_nearing: bool
) -> None:
    """Take in one bound. `start` and `end` are the room that is left; it is negative beyond."""
    start = max(start, 0.0)
    travel = end - start
    early, late = _roots(start, travel + bulge, bulge)
    if end < 0.0:
        crossing = min(max(late if bulge > 0.0 or early < 0.0 else early, 0.0), 1.0)
        if crossing < guards.crossing:
            guards.crossing, guards.culprit = crossing, k
            guards.is_sure = abs(bulge) < -_CURVED * travel
    elif bulge < 0.0 and (was_nearing or (travel + bulge < 0.0 and start > -1e-10 * bulge)):
        leaves, returns = _roots(start, travel + _CAUTION * bulge, _CAUTION * bulge)
        if 0.0 <= leaves < returns <= 1.0:
            guards.look_at = min(guards.look_at, 0.5 * (leaves + returns))
    following = early if early > 1.0 + SAME_EVENT else late
    if following > 1.0 + SAME_EVENT:
        guards.upcoming = min(guards.upcoming, following)


@inline_kernel
def survey(guards: Guards, state: CircuitState, stage: float) -> None:
    """Judge a step whose first stage was at the share `stage` of it, or 0 if it had none."""
    guards.crossing = guards.look_at = guards.upcoming = math.inf
    guards.haste = 0.0
    stretch = 1.0 / (stage * (1.0 - stage)) if stage > 0.0 else 0.0
    for k in range(guards.count):
        start, end = state.guard_level[k], guards.level[k]
        low, high = state.guard_low[k], state.guard_high[k]
        bulge = stretch * (guards.stage_level[k] - start - stage * (end - start))
        if k >= guards.first_pace:
            rise = max(end - start, 0.5 * (end - start) + 0.25 * _CAUTION * bulge)
            fall = max(start - end, 0.5 * (start - end) - 0.25 * _CAUTION * bulge)
            share = max(rise / (high - start), fall / (start - low))
            guards.haste = max(guards.haste, share * share)
            continue
        reach = _FAR * (abs(end - start) + abs(bulge))
        if end - low < reach:
            _survey_bound(guards, k, start - low, end - low, bulge, state.guard_trend[k] < 0.0)
        if high - end < reach:
            _survey_bound(guards, k, high - start, high - end, -bulge, state.guard_trend[k] > 0.0)


@inline_kernel
def settle_guards(guards: Guards, state: CircuitState, is_smooth: bool) -> None:
    """Take the trial levels as those of the accepted point."""
    for k in range(guards.count):
        change = guards.level[k] - state.guard_level[k]
        if change != 0.0 or not is_smooth:
            state.guard_trend[k] = change if is_smooth else 0.0
        state.guard_level[k] = guards.level[k]


@inline_kernel
def aim_at(crossing: float, step: float, shortest: float) -> float:
    """Return the length of a step that ends just beyond a crossing at this share of `step`."""
    return crossing * step * (1.0 + 0.1 * SAME_EVENT) + 0.25 * shortest


@inline_kernel
def guards_share(guards: Guards, step: float, shortest: float) -> float:
    """Return the share of a step that the guards allow; 1 if it ends on or before a crossing."""
    share = guards.look_at if guards.look_at * step > shortest else 1.0
    if (1.0 - guards.crossing) * step > SAME_EVENT * step + 2.0 * shortest:
        crossing = guards.crossing if guards.is_sure else max(guards.crossing, 0.1)
        share = min(share, aim_at(crossing, step, shortest) / step)
    return min(share, 1.0)
