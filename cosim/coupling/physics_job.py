"""One window of physics, and the thread that takes it off the circuit's hands.

The circuit's thread posts a job and solves its own next window. Whichever thread claims the job
first does it, so a busy or single core costs little, and the result is the same bits either way.

A window is one step of second order. While something rings, whose phase would drift by such steps,
it is done again in two halves, and the two results give one of fourth order.
"""

from _cosim.declared import contract
from _cosim.declared.contract import Gate
from _cosim.records.native import (
    RAISED,
    call,
    call_c,
    compare_and_swap,
    kernel,
    load_acquire,
    spin_hint,
    store_release,
)
from _cosim.records.record import Floats, Ints, Record
from components.component_logic import PhysicsTick
from cosim.coupling.checkpoint import Checkpoint, restore, save
from cosim.coupling.means import Sent, lean
from cosim.coupling.windows.breakaway import (
    HIGHEST,
    LOWEST,
    Breakaway,
    drive_to,
    gauge_breakaway,
    note_speeds,
    plan_breakaway,
)
from physics.dynamics.gauge import begin_gauging, end_gauging, gauge_end_forces
from physics.dynamics.state import OK, PEEK, REFRESH, Mechanism
from physics.dynamics.step import BEGIN, FINISH
from physics.refining.extrapolation import extrapolate
from physics.refining.trends import Trends, bring_forward

HOOK_RAISED = -1  # beside the statuses of `physics.dynamics.state`
POSTED, CLAIMED, DONE, STOP = 0, 16, 32, 48  # counters, each on a cache line of its own
_SPINS = 20_000  # some hundreds of microseconds of waiting, after which a thread sleeps
_NAPS = 100  # after which the worker sleeps for longer, since the sides seem not to overlap


class PhysicsJob(Record):
    mechanism: Mechanism
    run_mechanism: int  # the addresses of entry points
    run_job: int
    meter: int  # 0 if energy is not metered
    meter_record: int
    logic: Ints  # (parts,) addresses
    physics_update: Ints  # 0 if the part has no such hook
    after_physics: Ints
    tick: PhysicsTick
    gate: Gate
    checkpoint: Checkpoint
    sent: Sent
    breakaway: Breakaway
    trends: Trends
    may_halve: bool  # no setting fixes the step
    peeks: bool  # a user's part pushes, whose force may set in at any moment
    whole_q: Floats  # workspace, for the state after the window was taken in one step
    whole_v: Floats
    start: float  # s
    end: float
    step_start: float  # s, of the step that the meter is to take in
    status: int
    failed: int  # the part whose hook raised
    counters: Ints
    worker_only: bool  # leave every job to the worker, where a debugger expects it
    is_light: bool  # a job costs less than waiting for one would, so the worker naps between looks
    sleep: int  # the address of the C function that sleeps
    nap: int  # its argument


@kernel
def _run_hooks(job: PhysicsJob, hooks: Ints, phase: int) -> bool:
    job.gate.phase = phase
    for part in range(len(hooks)):
        if hooks[part] != 0 and call(hooks[part], job.logic[part], job.tick) == RAISED:
            job.failed = part
            return False
    return True


@kernel
def run_job(job: PhysicsJob) -> int:
    """Step from `start` to `end`; if they are equal, only let the parts publish."""
    m = job.mechanism
    save(job.checkpoint, 0)
    if job.end <= job.start:
        return _publish(job, job.start, job.end)
    m.kept_memory = m.state.memory
    if plan_breakaway(job.breakaway, job.sent, m):
        _try_extremes(job)
    begin_gauging(m.gauge, m.state.v, job.start)
    status = _step(job, job.start, job.end)
    start = job.start
    if status == OK and job.may_halve and m.gauge.trace.is_ringing:
        start = 0.5 * (job.start + job.end)
        status = _step_in_halves(job, start)
        if status == HOOK_RAISED:  # get as far as can be; the next window will raise it again
            restore(job.checkpoint, 0)
            start, status = job.start, _step(job, job.start, job.end)
    if status != OK:
        return status
    end_gauging(m.gauge, m.tree, m.state.v, job.end - job.start)
    gauge_breakaway(job.breakaway, job.sent, m, job.end - job.start)
    status = _publish(job, start, job.end)
    if status == OK and job.peeks:
        _peek_at_forces(job)
    lean(job.sent, 0.0)
    return status


@kernel
def _try_extremes(job: PhysicsJob) -> None:
    """Step with the drives of resting joints at each end of their range, and then forget that."""
    for end in (LOWEST, HIGHEST):
        drive_to(job.breakaway, job.sent, end)
        note_speeds(job.breakaway, job.mechanism, end, _step(job, job.start, job.end) == OK)
        restore(job.checkpoint, 0)
    lean(job.sent, 0.0)


@kernel
def _peek_at_forces(job: PhysicsJob) -> None:
    """Ask the parts what they would do at the end of the step, and then forget that."""
    m = job.mechanism
    for dof in range(len(job.whole_v)):
        job.whole_v[dof] = m.dofs.unheld[dof]
    save(job.checkpoint, 1)
    m.task = PEEK
    has_pushed = _run_hooks(job, job.physics_update, contract.PHYSICS_UPDATE)
    is_known = has_pushed and call(job.run_mechanism, m, 0) == OK
    restore(job.checkpoint, 1)
    if is_known:
        gauge_end_forces(m.gauge, m.tree, job.whole_v, m.dofs.unheld, m.step)


@kernel
def _step_in_halves(job: PhysicsJob, middle: float) -> int:
    m = job.mechanism
    for k in range(len(job.whole_q)):
        job.whole_q[k] = m.state.q[k]
    for dof in range(len(job.whole_v)):
        job.whole_v[dof], m.gauge.free_gain[dof] = m.state.v[dof], 0.0
    restore(job.checkpoint, 0)
    lean(job.sent, -1.0)
    status = _step(job, job.start, middle) or _publish(job, job.start, middle)
    if status != OK:
        return status
    lean(job.sent, 1.0)
    status = _step(job, middle, job.end)
    if status != OK:
        return status
    extrapolate(m, job.whole_q, job.whole_v)
    m.task = REFRESH
    return call(job.run_mechanism, m, 0)


@kernel
def _step(job: PhysicsJob, start: float, end: float) -> int:
    m = job.mechanism
    m.step = job.tick.delta = end - start
    m.task = BEGIN
    status = call(job.run_mechanism, m, 0)
    if status != OK:
        return status
    job.tick.time = 0.5 * (start + end)
    if not _run_hooks(job, job.physics_update, contract.PHYSICS_UPDATE):
        return HOOK_RAISED
    m.task = FINISH
    return call(job.run_mechanism, m, 0)


@kernel
def _publish(job: PhysicsJob, start: float, end: float) -> int:
    """Show the parts and the meter the end of a step."""
    job.step_start, job.mechanism.state.time, job.tick.time = start, end, end
    if end > start:
        bring_forward(job.trends, end - start)
    if not _run_hooks(job, job.after_physics, contract.AFTER_PHYSICS):
        return HOOK_RAISED
    if job.meter != 0:
        call(job.meter, job.meter_record, job)
    return OK


@kernel
def post(job: PhysicsJob) -> None:
    store_release(job.counters, POSTED, job.counters[POSTED] + 1)


@kernel
def _try_job(job: PhysicsJob, number: int) -> bool:
    if not compare_and_swap(job.counters, CLAIMED, number - 1, number):
        return False
    job.status = call(job.run_job, job, 0)
    store_release(job.counters, DONE, number)
    return True


@kernel
def collect(job: PhysicsJob) -> None:
    """Return when the posted job is done, doing it here if the worker has not begun it."""
    number = job.counters[POSTED]
    if load_acquire(job.counters, DONE) == number:
        return
    if not job.worker_only and _try_job(job, number):
        return
    spins = 0
    while load_acquire(job.counters, DONE) != number:
        spin_hint()
        spins += 1
        if spins > _SPINS:
            call_c(job.sleep, job.nap)


@kernel
def serve(job: PhysicsJob) -> int:
    """The worker's loop, until STOP is set."""
    seen, spins = load_acquire(job.counters, CLAIMED), 0
    while load_acquire(job.counters, STOP) == 0:
        number = load_acquire(job.counters, POSTED)
        spin_hint()
        spins += 1
        if number != seen:
            seen, spins = number, 0
            _try_job(job, number)
        elif spins > _SPINS or job.is_light:
            call_c(job.sleep, job.nap * (10 if spins > _SPINS + _NAPS else 1))
    return 0
