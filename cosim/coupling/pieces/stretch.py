"""Steps all the pieces and their hub through one switching period, or what a window leaves of it.

This is waveform relaxation (Lelarasmee, Ruehli and Sangiovanni-Vincentelli, 1982). The pieces are
told that the hub's voltages will do what they did a period ago, from where they now are:

    told(t) = v(t - period) + v(start) - v(start - period)

The hub then finds what they truly do under the pieces' currents. If that is too far from what was
told, it is told instead and the stretch is done again. The result is gathered into the whole
circuit, which is so the truth between stretches, and takes over whenever the pieces fail or cost
more than it does.
"""

import math

from _cosim.records.native import call, inline_kernel, kernel
from _cosim.records.record import Floats, Indices, Ints, Record
from circuits.stepping.scales import rescale
from cosim.coupling.exchange import DONE, LEFT_WHOLE, PAUSED, Exchange
from cosim.coupling.pieces.piece import (
    ANSWER,
    BATCH,
    DRAWN,
    ENTER,
    ERASE,
    GATHER,
    MISS,
    PAST,
    STEP,
    TOLD,
    UNDO,
    Stretch,
    clear_wave,
    wave_of,
    work_of,
)
from cosim.coupling.pieces.waves import (
    Waves,
    add_wave,
    append,
    copy_wave,
    integral,
    lagged_peak,
    last_value,
    restart,
    spread,
    thin,
    value_before,
)
from cosim.coupling.windows import probe as stages

# Shares of the error that a told voltage may have.
_THINNED, _LEAST_THINNED = 0.4, 0.02  # by which it is thinned
_BIAS = 0.3  # that its mean may have, for a coil sums that up
_RINGING = 0.1  # that it may have at all if the circuit has a resonance
_OF_RIPPLE = 0.02  # nor is it thinned by more of its ripple, which a bridge rectifies
# Shares of the period.
_SAME_TIME = 1e-6
_LAG = 0.002  # an edge that is told this much early or late counts by its full height
_REJOINS = 0.02  # of the stretch, in which a told voltage that ended far off comes back
_MOST_PASSES = 5
# Periods.
_CREDIT = 4.0  # of the whole's work, that the pieces may lose before it takes over
_LONGEST_REST = 1024.0
_PROVEN = 16.0  # after which a failure does not lengthen the next rest
_RETRIAL = 2000.0  # after which the whole's cost is measured again; sooner, early in a run


class Cut(Record):
    stretch: Stretch
    pieces: Ints  # addresses; the hub is the last
    run_piece: int  # the address of the entry point
    node: Indices  # (nodes,) the whole's unknown for each node of the hub
    left_at: Floats  # (nodes,) V, at which the last told voltages ended
    bias: Floats  # (nodes,) V, see `_bias`
    time: float  # s, at which the pieces stand, or NaN
    # A rest is a time for which the whole takes the steps.
    is_resting: bool
    rest: float  # periods
    since: float  # s, when the rest, or the time in pieces, began
    work_then: float  # the whole's, at the start of the rest
    whole_rate: float  # its work for each second of that
    credit: float  # work
    passes: int  # in all


@kernel
def run_cut(cut: Cut, e: Exchange) -> int:
    """The entry point: go from the present time towards the solver's `limit`."""
    stretch, whole, state = cut.stretch, e.solver, e.solver.state
    if e.erases:
        _run_all(cut, ERASE)
        return DONE
    is_busy = state.is_between or whole.retake_charges or state.coarsest > 0.0
    if is_busy or not state.growing_until <= state.time < state.review_at:
        return LEFT_WHOLE
    if cut.is_resting:
        cut.whole_rate = (work_of(whole) - cut.work_then) / (state.time - cut.since)
        cut.credit = _CREDIT * stretch.period * cut.whole_rate
        cut.is_resting, cut.since, e.cut_due = False, state.time, 0.0
    _plan(cut, e)
    if not _run_all(cut, ENTER):
        return PAUSED
    has_converged = _relax(cut)
    if has_converged:
        _gather(cut, e)
    else:
        cut.time = math.nan
    earned = cut.whole_rate * (state.time - stretch.start) - stretch.work
    cut.credit = min(cut.credit + earned, _CREDIT * stretch.period * cut.whole_rate)
    trial = min(max(0.5 * cut.since, 2.0 * _PROVEN * stretch.period), _RETRIAL * stretch.period)
    if not has_converged or cut.credit < 0.0 or state.time > cut.since + trial:
        begin_rest(cut, e)
    return DONE if has_converged else LEFT_WHOLE


@kernel
def begin_rest(cut: Cut, e: Exchange) -> None:
    time = e.solver.state.time
    is_proven = time > cut.since + _PROVEN * cut.stretch.period
    cut.rest = 1.0 if is_proven else min(2.0 * cut.rest, _LONGEST_REST)
    cut.is_resting, cut.since, cut.work_then = True, time, work_of(e.solver)
    e.cut_due = time + cut.rest * cut.stretch.period


@kernel
def _run_all(cut: Cut, task: int) -> bool:
    cut.stretch.task = task
    for k in range(len(cut.pieces)):
        if call(cut.run_piece, cut.pieces[k], cut.stretch) != 1:
            return False
    return True


@inline_kernel
def _plan(cut: Cut, e: Exchange) -> None:
    """Choose the end of the stretch, and predict the hub's voltages up to it."""
    stretch, state = cut.stretch, e.solver.state
    waves, period = stretch.waves, stretch.period
    start, end = state.time, (math.floor(state.time / period + _SAME_TIME) + 1.0) * period
    end = e.solver.limit if e.solver.limit < end + _SAME_TIME * period else end
    stretch.start, stretch.end, stretch.window_start, stretch.work = start, end, e.start, 0.0
    stretch.is_fresh = not (state.is_gathered and cut.time == start)
    stretch.is_recorded = e.probe.stage == stages.IDLE
    waves.has_overflowed = False
    for node in range(len(cut.node)):
        told, past, volts = wave_of(node, TOLD), wave_of(node, PAST), state.x[cut.node[node]]
        if stretch.is_fresh:
            restart(waves, past, start, volts)
            cut.left_at[node], cut.bias[node] = volts, 0.0
        restart(waves, told, start, volts)
        _repeat_past(waves, told, past, end, period)
        _rejoin(stretch, node, cut.left_at[node])


@kernel
def _repeat_past(waves: Waves, told: int, past: int, end: float, period: float) -> None:
    """Go on from the one point of `told`. `past` has no more than one point over a period ago."""
    start, volts, slack = waves.time[told, 0], waves.value[told, 0], _SAME_TIME * period
    if waves.time[past, 0] > start - period + slack:
        append(waves, told, end, volts)
        return
    drift, point = volts - value_before(waves, past, 1, start - period), 1
    while point < waves.count[past] - 1 and waves.time[past, point] + period < end - slack:
        if waves.time[past, point] + period > start + slack:
            append(waves, told, waves.time[past, point] + period, waves.value[past, point] + drift)
        point += 1
    append(waves, told, end, value_before(waves, past, point, end - period) + drift)


@kernel
def _rejoin(stretch: Stretch, node: int, volts: float) -> None:
    """Make a told voltage begin at `volts`, where the last left the pieces, and so never jump."""
    waves, told, miss = stretch.waves, wave_of(node, TOLD), wave_of(node, MISS)
    error = volts - waves.value[told, 0]
    restart(waves, miss, stretch.start, error)
    soon = stretch.start + _REJOINS * (stretch.end - stretch.start)
    if abs(error) > _BIAS * stretch.allowed[node] and soon > stretch.start:
        append(waves, miss, soon, 0.0)
    append(waves, miss, stretch.end, 0.0)
    add_wave(waves, told, miss, 1.0)


@kernel
def _relax(cut: Cut) -> bool:
    """Do passes until the hub does as the pieces were told; or else leave them as they began."""
    stretch, waves, earlier = cut.stretch, cut.stretch.waves, math.inf
    for _ in range(_MOST_PASSES):
        for node in range(len(cut.node)):
            clear_wave(stretch, node, DRAWN)
            clear_wave(stretch, node, BATCH)
            stretch.allowed[node], stretch.charge[node] = math.inf, 0.0
        cut.passes += 1
        miss = _worst_miss(cut) if _run_all(cut, STEP) else math.inf
        if miss <= 1.0 and not waves.has_overflowed:
            return True
        _run_all(cut, UNDO)
        if not miss < earlier:
            break
        earlier = miss
        for node in range(len(cut.node)):
            copy_wave(waves, wave_of(node, TOLD), wave_of(node, ANSWER), 0)
            _rejoin(stretch, node, cut.left_at[node])
    return False


@kernel
def _worst_miss(cut: Cut) -> float:
    """Return how far the hub's answers are from what was told, as a share of what is allowed."""
    stretch, waves, worst = cut.stretch, cut.stretch.waves, 0.0
    for node in range(len(cut.node)):
        answer, miss = wave_of(node, ANSWER), wave_of(node, MISS)
        stretch.allowed[node] *= _RINGING if stretch.whole.may_ring else 1.0
        copy_wave(waves, miss, answer, 0)
        add_wave(waves, miss, wave_of(node, TOLD), -1.0)
        error = lagged_peak(waves, miss, _LAG * stretch.period)
        error = max(error, abs(_bias(cut, node)) / _BIAS)
        worst = max(worst, error / stretch.allowed[node])
        allowed = stretch.allowed[node]
        of_ripple = max(_OF_RIPPLE * spread(waves, answer), _LEAST_THINNED * allowed)
        thin(waves, answer, min(_THINNED * allowed, of_ripple))
    return worst


@kernel
def _bias(cut: Cut, node: int) -> float:
    """Return the mean miss, in V, over about a period up to the end of the stretch."""
    stretch = cut.stretch
    earlier = max(stretch.period - (stretch.end - stretch.start), 0.0) * cut.bias[node]
    return (earlier + integral(stretch.waves, wave_of(node, MISS))) / stretch.period


@inline_kernel
def _gather(cut: Cut, e: Exchange) -> None:
    stretch, state, waves, steps = cut.stretch, e.solver.state, cut.stretch.waves, e.solver.steps
    _run_all(cut, GATHER)
    e.budget -= (e.solver.steps - steps) // len(cut.pieces)
    cut.time = state.time = stretch.end
    oldest = stretch.end - stretch.period
    state.jump = state.commanded = state.at_break = state.may_have_jumped = False
    state.is_gathered = True
    if not e.solver.scales.is_full:
        rescale(e.solver.scales, state)
    for node in range(len(cut.node)):
        past, answer, first = wave_of(node, PAST), wave_of(node, ANSWER), 0
        for point in range(1, waves.count[answer]):
            append(waves, past, waves.time[answer, point], waves.value[answer, point])
        while first + 2 < waves.count[past] and waves.time[past, first + 1] < oldest:
            first += 1
        copy_wave(waves, past, past, first)
        cut.left_at[node] = last_value(waves, wave_of(node, TOLD))
        cut.bias[node] = _bias(cut, node)
