"""Calls the hooks of all parts, and carries their stamps into the Newton iteration.

A part with k unknowns (ground included) stamps into a block of its own: G and C (k k each), then f
and q (k each). The matrix is built from a held copy of the blocks, which is renewed when they move.
"""

import math

from _cosim import contract
from _cosim.contract import Gate
from _cosim.native import RAISED, call, inline_kernel, kernel, peek, poke, same_bytes
from _cosim.record import Floats, Indices, Ints, Record
from circuits.logic import Clock
from circuits.state import CircuitState, resolution

# A slope that grows more than this in half a Newton step is taken for an exponential, whose step is
# halved until it no longer does. Slopes below 1 S are harmless.
_RUNAWAY = 100.0


class HookTable(Record):
    logic: Ints  # (parts,) addresses
    views: Ints
    step: Ints  # 0 if the part has no such hook
    pre_step: Ints
    reads_trial: Ints  # the address of the view's flag
    first_unknown: Indices  # (parts + 1,)
    unknown: Indices  # the circuit's number for each unknown of each part
    trial: Floats
    first_stamp: Indices  # (parts + 1,)
    stamps: Floats
    # The stamps outside ground's row and column, with where they go.
    slope_stamp: Indices  # of G
    slope_capacitance: Indices  # of C, for the same entry
    slope_slot: Indices
    offset_stamp: Indices  # of f
    offset_charge: Indices  # of q, for the same row
    offset_row: Indices
    state: CircuitState
    clock: Clock
    gate: Gate
    slopes_moved: bool
    moved: int  # the last part whose stamps were renewed in this pass, or -1
    failed: int  # the part whose hook raised


class Feeds(Record):
    """Values from outside that follow a parabola in time, written before each solve."""

    address: Ints
    value: Floats  # at `origin`
    slope: Floats
    curvature: Floats  # half the second derivative
    low: Floats
    high: Floats
    origin: float  # s
    unread: float  # a target for a value that the circuit does not use


@inline_kernel
def feed_at(feeds: Feeds, k: int, time: float) -> float:
    since = time - feeds.origin
    value = feeds.value[k] + since * (feeds.slope[k] + since * feeds.curvature[k])
    return min(max(value, feeds.low[k]), feeds.high[k])


@kernel
def write_feeds(feeds: Feeds, time: float) -> None:
    for k in range(len(feeds.address)):
        poke(feeds.address[k], feed_at(feeds, k, time))


@kernel
def _call_step(hooks: HookTable, part: int) -> bool:
    stamps = hooks.stamps
    for index in range(hooks.first_stamp[part], hooks.first_stamp[part + 1]):
        stamps[index] = 0.0
    hooks.failed = part
    return call(hooks.step[part], hooks.logic[part], hooks.views[part]) != RAISED


@kernel
def _hold(hooks: HookTable, part: int) -> None:
    held, stamps = hooks.state.held, hooks.stamps
    first, end = hooks.first_unknown[part], hooks.first_unknown[part + 1]
    offsets = hooks.first_stamp[part + 1] - 2 * (end - first)
    start = hooks.first_stamp[part]
    if not same_bytes(held[start:offsets], stamps[start:offsets]):
        hooks.slopes_moved = True
        offsets = start
    for index in range(offsets, hooks.first_stamp[part + 1]):
        held[index] = stamps[index]
    for index in range(first, end):
        hooks.state.held_at[index] = hooks.trial[index]


@kernel
def stamp_hooks(hooks: HookTable, x: Floats) -> bool:
    """Take every part's stamps for a new trial time. Return False if a hook raised."""
    hooks.gate.phase = contract.STEP
    for index in range(len(hooks.unknown)):
        hooks.trial[index] = x[hooks.unknown[index]]
    for part in range(len(hooks.logic)):
        if hooks.step[part] != 0:
            if not _call_step(hooks, part):
                return False
            _hold(hooks, part)
    return True


@kernel
def restamp_hooks(hooks: HookTable, x: Floats, tolerance: float) -> bool:
    """Check the nonlinear parts against a new solution. Return False if a hook raised."""
    hooks.moved = -1
    for part in range(len(hooks.logic)):
        if peek(hooks.reads_trial[part]) == 0.0:
            continue
        _move_trial(hooks, part, x, 1.0)
        if not _call_step(hooks, part):
            return False
        if not _agrees(hooks, part, tolerance):
            if not _limit_step(hooks, part, x):
                return False
            _hold(hooks, part)
            hooks.moved = part
    return True


@kernel
def _move_trial(hooks: HookTable, part: int, x: Floats, share: float) -> None:
    for index in range(hooks.first_unknown[part], hooks.first_unknown[part + 1]):
        target = x[hooks.unknown[index]]
        hooks.trial[index] = target + (1.0 - share) * (hooks.state.held_at[index] - target)


@kernel
def _agrees(hooks: HookTable, part: int, tolerance: float) -> bool:
    """Say whether the held stamps give the currents and charges that the new ones do."""
    held, stamps = hooks.state.held, hooks.stamps
    first = hooks.first_unknown[part]
    size = hooks.first_unknown[part + 1] - first
    for kind in range(2):  # currents, then charges
        for row in range(1, size):
            offset = hooks.first_stamp[part] + (2 * size + kind) * size + row
            value, miss = stamps[offset], stamps[offset] - held[offset]
            bulk = abs(value)
            for column in range(1, size):
                index = hooks.first_stamp[part] + (kind * size + row) * size + column
                value += stamps[index] * hooks.trial[first + column]
                miss += (stamps[index] - held[index]) * hooks.trial[first + column]
                bulk += abs(stamps[index] * hooks.trial[first + column])
            floor = 1e-18 if kind else 1e-12
            if not abs(miss) <= tolerance * (abs(value) + 1e-4 * bulk) + floor < 1e300:
                return False
    return True


@kernel
def _limit_step(hooks: HookTable, part: int, x: Floats) -> bool:
    """Back the trial values off while a slope runs away, as junction limiting does for a diode."""
    size = hooks.first_unknown[part + 1] - hooks.first_unknown[part]
    first = hooks.first_stamp[part]
    share = 1.0
    for _ in range(80):
        steepest, slope = -1, 1.0
        for index in range(first, first + size * size):
            if not abs(hooks.stamps[index]) <= max(slope, _RUNAWAY * abs(hooks.state.held[index])):
                steepest, slope = index, abs(hooks.stamps[index])
                if not slope < math.inf:
                    break
        if steepest < 0:
            break
        _move_trial(hooks, part, x, 0.5 * share)
        if not _call_step(hooks, part):
            return False
        if slope <= _RUNAWAY * abs(hooks.stamps[steepest]) and slope < math.inf:
            _move_trial(hooks, part, x, share)
            return _call_step(hooks, part)
        share *= 0.5
    return True


@kernel
def add_hook_slopes(hooks: HookTable, conductance: Floats, capacitance: Floats) -> None:
    held = hooks.state.held
    for k in range(len(hooks.slope_slot)):
        conductance[hooks.slope_slot[k]] += held[hooks.slope_stamp[k]]
        capacitance[hooks.slope_slot[k]] += held[hooks.slope_capacitance[k]]


@kernel
def add_hook_offsets(hooks: HookTable, current: Floats, charge: Floats) -> None:
    held = hooks.state.held
    for k in range(len(hooks.offset_row)):
        current[hooks.offset_row[k]] += held[hooks.offset_stamp[k]]
        charge[hooks.offset_row[k]] += held[hooks.offset_charge[k]]


@kernel
def run_pre_steps(hooks: HookTable) -> bool:
    """Show every part the settled time point. Return False if a hook raised."""
    state = hooks.state
    hooks.gate.phase = contract.PRE_STEP
    hooks.clock.time = state.time
    for index in range(len(hooks.unknown)):
        hooks.trial[index] = state.x[hooks.unknown[index]]
    for part in range(len(hooks.logic)):
        if state.requested[part] <= state.time + resolution(state.time):
            state.requested[part] = math.inf
            state.jump = True
        if hooks.pre_step[part] != 0:
            hooks.failed = part
            if call(hooks.pre_step[part], hooks.logic[part], hooks.views[part]) == RAISED:
                return False
    return True
