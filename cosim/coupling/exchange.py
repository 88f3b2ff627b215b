"""Steps the circuit and the mechanism together, window by window.

The circuit solves window k against predicted slots. Physics then integrates it under the exact
means that the circuit found, while the circuit goes on to window k + 1 if the slots can be
predicted so far. If physics ended too far from what the circuit had been told, both go back to the
start of window k and try a shorter one. Physics catches up before Python sees anything.
"""

import math

from _cosim.records.native import call, kernel
from _cosim.records.record import Record
from circuits.stepping import solver as circuit_status
from circuits.stepping.solver import CircuitSolver
from cosim.coupling.checkpoint import restore, save
from cosim.coupling.lane import UNDONE, Lane, restore_lane, step_lane
from cosim.coupling.means import Means, Sent, begin_means, deliver_means, wiggles
from cosim.coupling.physics_job import PhysicsJob, collect, post
from cosim.coupling.prediction import (
    BEND_SLACK,
    Predictor,
    feeds_step,
    measure_miss,
    predict,
    promise,
    take_sample,
)
from cosim.coupling.tape import Tape, erase_after, is_full, write_row
from cosim.coupling.windows import probe as stages
from cosim.coupling.windows.breakaway import holds_a_joint
from cosim.coupling.windows.ends import next_multiple, place_end
from cosim.coupling.windows.length import (
    UNSTABLE_GAIN,
    Verdict,
    WindowLength,
    is_forced,
    is_jump,
    jolt_share,
    may_overlap,
    note_gain,
    note_hit,
    note_miss,
    note_prediction,
    note_step,
    wants_probe,
    weigh_blow,
)
from cosim.coupling.windows.probe import GainProbe, nudge_feeds, plan_probe, read_probe
from cosim.coupling.windows.ripple import (
    LEAST_SCALE,
    NEGLIGIBLE,
    Ripple,
    follow_ripple,
    is_harmless,
)
from cosim.coupling.windows.rules import BREAKAWAY, ERROR, longest_after, longest_window
from physics.dynamics import state as physics_status
from physics.dynamics.gauge import has_blow

# What `advance` returns. After PAUSED, or once a workspace has grown, it can be called again.
DONE, PAUSED, CIRCUIT_FAILED, PHYSICS_FAILED, BAD_MEAN, BAD_SLOT, UNSTABLE, WANTS_CUT = range(8)
_GO_ON = DONE
LEFT_WHOLE = 8  # what the cut returns if the whole circuit is to take the next step
_MOMENT = 0.01  # of the longest window
_LAUNCH_WINDOW = 1e-5  # s, after a body has been moved or thrown, for nothing has looked ahead


class Exchange(Record):
    lane: Lane  # its checkpoint has the circuit at the start of both windows under way
    solver: CircuitSolver  # the lane's, as is `means`
    job: PhysicsJob
    means: Means
    sent: Sent
    verdict: Verdict
    predictor: Predictor
    length: WindowLength
    probe: GainProbe
    ripple: Ripple
    circuit_tape: Tape
    physics_tape: Tape
    control: int  # the address of the entry point that runs compiled controllers, or 0
    control_record: int
    control_due: float  # s, when it must next be called
    control_slack: float  # s, by which it may be early or late
    cut: int  # the address of the entry point that steps the circuit in pieces, or 0
    cut_record: int
    cut_due: float  # s, from when it is to be tried; with no `cut`, Python is then asked for one
    erases: bool  # it is called only to erase the pieces' rows after the present time

    has_physics: bool
    target: float  # s, where `advance` stops
    span: float  # s, from the last target to this one
    budget: int  # steps left before a pause, in which Python looks for Ctrl-C
    rewind: bool  # go back to `settled`, and do nothing else
    settled: float  # s; nothing up to here will be done again
    status: int  # of the circuit, or the slot that is not finite

    is_open: bool  # the circuit is partway through a window
    window: int  # which of the two checkpoints and promises is that window's
    start: float  # s
    end: float
    nominal: float
    is_pending: bool  # physics has the window before it to do, or to be judged on
    is_posted: bool
    pending_nominal: float
    windows: int
    repeats: int
    squared_bend: float  # of the mechanism, integrated over the windows that were too long for it
    bent_body: int


@kernel
def advance(e: Exchange) -> int:
    """Run to `target`. The gates are left in the phase of the last hook, which may have raised."""
    if e.rewind:
        _rewind(e)
        return DONE
    return _run_windows(e)


@kernel
def _run_windows(e: Exchange) -> int:
    if not e.has_physics:
        e.end = e.target
        status = _run_circuit(e)
        e.settled = e.solver.state.time
        return status
    status = _GO_ON
    while status == _GO_ON:
        if is_full(e.physics_tape):
            return PAUSED
        if not e.is_open:
            arrived = e.solver.state.time >= e.target
            if e.is_pending and (arrived or not may_overlap(e.length)):
                _finish_job(e)
                status = _judge(e)
                continue
            if arrived:
                return DONE
            _open_window(e)
        status = _run_circuit(e)
        if e.is_pending:
            _finish_job(e)
            verdict = _GO_ON if status == PAUSED else _judge(e)
            if verdict != _GO_ON or not e.is_open:
                status = verdict
                continue
        if status == _GO_ON:
            status = _close_window(e)
    return status


@kernel
def _open_window(e: Exchange) -> None:
    probe, state, length, m = e.probe, e.solver.state, e.length, e.job.mechanism
    if not e.is_pending and m.solve != 0 and m.state.last_step == 0.0:
        length.nominal = min(length.nominal, _LAUNCH_WINDOW)
    e.start, e.end = state.time, probe.end
    if probe.stage == stages.IDLE:
        e.nominal = longest_window(length, e.start, e.span)
        e.end = place_end(length, e.start, e.nominal, e.target)
        if not e.is_pending and (e.ripple.wants_gain or wants_probe(length)):
            _begin_probe(e)
    e.window = 1 - e.window
    save(e.lane.checkpoint, e.window)
    predict(e.predictor, e.end)
    nudge_feeds(probe, e.predictor)
    begin_means(e.means)
    state.at_break |= feeds_step(e.predictor, e.start)
    e.is_open = True
    if e.is_pending:
        post(e.job)
        e.is_posted = True


@kernel
def _begin_probe(e: Exchange) -> None:
    if plan_probe(e.probe, e.predictor, e.ripple.wants_gain):
        if e.ripple.wants_gain:
            e.end = next_multiple(e.length, e.start, 1.0, e.target)
        e.probe.stage, e.probe.end = stages.BASELINE, e.end
    else:
        e.ripple.wants_gain = False
        note_gain(e.length, e.end - e.start, 0.0)


@kernel
def _run_circuit(e: Exchange) -> int:
    solver, state = e.solver, e.solver.state
    while state.time < e.end:
        if e.budget <= 0 or is_full(e.circuit_tape):
            return PAUSED
        e.budget -= 1
        before = state.time
        if before + e.control_slack >= e.control_due:
            status = call(e.control, e.control_record, e)
            if status != DONE:
                return status
        end = e.control_due if e.control_due < e.end - e.control_slack else e.end
        status = LEFT_WHOLE
        if before >= e.cut_due:
            solver.limit = end
            status = call(e.cut, e.cut_record, e) if e.cut != 0 else WANTS_CUT
        if status == LEFT_WHOLE:
            e.status = step_lane(e.lane, end, e.start)
            if e.status == UNDONE:
                continue
            if e.status != circuit_status.OK:
                return CIRCUIT_FAILED
        elif status != DONE:
            return status
        elapsed = state.time - e.start
        if e.probe.stage != stages.IDLE:
            continue
        if status == LEFT_WHOLE:
            write_row(e.circuit_tape, state.time)
        shorter = longest_after(e.length, e.means, elapsed)
        if shorter < math.inf and e.length.is_free and elapsed > 1e-3 * e.nominal:
            _shorten(e, shorter, before)
    return _GO_ON


@kernel
def _shorten(e: Exchange, shorter: float, before: float) -> None:
    """End the open window after the step from `before`; or, if that is far too late, redo it."""
    length, state = e.length, e.solver.state
    e.nominal, length.nominal = min(e.nominal, shorter), min(length.nominal, shorter)
    elapsed = state.time - e.start
    if length.aligned:
        e.end = next_multiple(length, before, 1.0, e.end)
    elif 2.0 * max(shorter, length.shortest) < elapsed:
        _restore_circuit(e, e.window)
        begin_means(e.means)
        state.at_break = True
        e.end = place_end(length, e.start, max(shorter, length.shortest), e.end)
    elif elapsed < 0.9 * (e.end - e.start):
        e.end = state.time


@kernel
def _close_window(e: Exchange) -> int:
    job, gauge, end = e.job, e.job.mechanism.gauge, e.solver.state.time
    e.status = deliver_means(e.means, e.sent, end - e.start, e.length.aligned)
    if e.status >= 0:
        return BAD_MEAN
    promise(e.predictor, e.window, end)
    job.start, job.end = e.start, end
    gauge.ripples = LEAST_SCALE if e.length.aligned else 0.0
    gauge.moment = _MOMENT * e.length.longest
    gauge.is_in_ripple = e.length.period > 0.0 and not e.length.aligned
    _aim_breakaway(e)
    e.is_open, e.is_pending, e.is_posted = False, True, False
    e.pending_nominal = e.nominal
    if e.probe.stage == stages.IDLE:
        return _GO_ON
    _finish_job(e)
    return _judge(e)


@kernel
def _aim_breakaway(e: Exchange) -> None:
    breakaway, length = e.job.breakaway, e.length
    breakaway.minds_ripple = not (length.aligned and is_harmless(e.ripple, e.predictor.tolerance))
    breakaway.slack = NEGLIGIBLE / BEND_SLACK if length.aligned and breakaway.minds_ripple else 1.0
    if e.probe.stage != stages.IDLE or not length.is_free or length.waived[BREAKAWAY]:
        breakaway.slack = 0.0


@kernel
def _finish_job(e: Exchange) -> None:
    if not e.is_posted:
        if e.job.worker_only:
            post(e.job)
        else:
            e.job.status = call(e.job.run_job, e.job, 0)
        e.is_posted = True
    collect(e.job)


@kernel
def _judge(e: Exchange) -> int:
    """Accept the window that physics has just done, or go back to its start."""
    job, predictor, length = e.job, e.predictor, e.length
    duration = job.end - job.start
    forced = is_forced(length, duration, job.end) or length.waived[ERROR]
    diverged = job.status == physics_status.NOT_FINITE
    if job.status != physics_status.OK and (forced or not diverged):
        return PHYSICS_FAILED
    if e.probe.stage != stages.IDLE:
        return _judge_probe(e, duration, forced, diverged)
    verdict = e.verdict
    _weigh_errors(e, duration, diverged)
    if verdict.miss != verdict.miss:
        e.status = predictor.worst
        return BAD_SLOT
    jumped = verdict.miss > 1.0 and is_jump(length, duration, verdict)
    if diverged or (verdict.miss > 1.0 and not forced and not jumped):
        note_miss(length, duration, verdict)
        e.repeats += 1
        _rewind(e)
    else:
        _accept(e, jumped)
    return _GO_ON


@kernel
def _weigh_errors(e: Exchange, duration: float, diverged: bool) -> None:
    """Find the worst of the slots' misses and the mechanism's bends."""
    verdict, predictor, gauge = e.verdict, e.predictor, e.job.mechanism.gauge
    verdict.miss, verdict.retry, verdict.is_struck = 1e12, 0.0, False
    if diverged:
        return
    jolt = jolt_share(e.length, duration)
    verdict.miss = measure_miss(predictor, _pending_window(e), e.job.end, gauge, jolt)
    note_prediction(e.length, verdict.miss)
    verdict.is_struck = predictor.is_jolted
    verdict.culprit, verdict.error = predictor.worst, predictor.worst_error
    if gauge.miss / BEND_SLACK > verdict.miss:
        verdict.miss, verdict.retry = gauge.miss / BEND_SLACK, gauge.retry
        verdict.culprit, verdict.error = len(predictor.source) + gauge.culprit, gauge.surprise
    if has_blow(gauge, e.job.mechanism.tree, e.job.mechanism.state.v):
        weigh_blow(e.length, verdict, e.job.start, duration)


@kernel
def _accept(e: Exchange, jumped: bool) -> None:
    job, predictor, length, gauge = e.job, e.predictor, e.length, e.job.mechanism.gauge
    e.is_pending, e.settled = False, job.end
    e.windows += 1
    if has_blow(gauge, job.mechanism.tree, job.mechanism.state.v):
        length.struck_at = job.end
    write_row(e.physics_tape, job.end)
    if gauge.miss > BEND_SLACK and not jumped:
        bend = min(gauge.miss * gauge.tolerance, 1.0)
        e.squared_bend, e.bent_body = (
            e.squared_bend + bend**2 * (job.end - job.start),
            gauge.culprit,
        )
    if jumped:  # what came before says nothing of what follows
        gauge.trace.step = length.rejected_length = 0.0
        culprit = e.verdict.culprit
        if culprit < len(predictor.source) and not predictor.smooth[culprit]:
            note_step(length, culprit, job.end)
    else:
        note_hit(length, e.pending_nominal, e.verdict.miss, gauge)
    is_stale = jumped or predictor.is_jolted  # the open window was told what no longer holds
    take_sample(predictor, job.end, is_stale)
    length.last, length.wiggles = job.end - job.start, wiggles(e.means, e.sent, predictor.tolerance)
    if length.period > 0.0:
        is_stale |= follow_ripple(e.ripple, predictor, e.means, e.sent, length, job.mechanism)
    if is_stale:
        _rewind(e)


@kernel
def _judge_probe(e: Exchange, duration: float, forced: bool, diverged: bool) -> int:
    probe, m = e.probe, e.job.mechanism
    if e.ripple.wants_gain and not m.is_let_go and holds_a_joint(e.job.breakaway, m):
        _rewind(e)
        m.is_let_go = True  # and it begins again
        return _GO_ON
    known, is_let_go = read_probe(probe, e.predictor) or diverged, m.is_let_go
    stage = stages.IDLE if known else probe.stage
    _rewind(e)
    m.is_let_go = is_let_go and not known
    probe.stage = stage
    if known and e.ripple.wants_gain:
        e.ripple.wants_gain = False
        e.ripple.gain = math.inf if diverged else probe.gain * (e.length.period / duration) ** 2
    elif known:
        note_gain(e.length, duration, 1.0 if diverged else probe.gain)
    return UNSTABLE if known and forced and probe.gain > UNSTABLE_GAIN else _GO_ON


@kernel
def _pending_window(e: Exchange) -> int:
    return 1 - e.window if e.is_open else e.window


@kernel
def _restore_circuit(e: Exchange, copy: int) -> None:
    restore_lane(e.lane, copy)
    e.lane.latches.searching = False
    erase_after(e.circuit_tape, e.solver.state.time)
    if e.control != 0:
        e.control_due = 0.0
    if e.cut != 0:
        e.erases = True
        call(e.cut, e.cut_record, e)
        e.erases = False


@kernel
def _rewind(e: Exchange) -> None:
    """Put both sides back to `settled`."""
    if e.is_pending and e.is_posted:
        restore(e.job.checkpoint, 0)
    if e.is_pending or e.is_open:
        _restore_circuit(e, _pending_window(e) if e.is_pending else e.window)
    e.is_pending = e.is_open = e.lane.latches.searching = False
    e.probe.stage = stages.IDLE
    if e.has_physics:
        e.job.mechanism.is_let_go = False
