"""One step of a mechanism, of second order: drift half a step, kick, and drift again.

    q_mid = q + h/2 v;   M(q_mid) (v' - v) = h force(q_mid, v_mid) + impulses;   q' = q_mid + h/2 v'

Parts push between `begin_step` and `finish_step`, so their forces too are those of the midpoint.
"""

from _cosim.native import kernel
from physics.constraints import hold_joints, seat_on_stops
from physics.dynamics import (
    factor_mass_matrix,
    find_forces,
    find_inertias,
    find_mass_matrix,
    gather_loads,
    solve_mass_matrix,
)
from physics.kinematics import drift, find_poses, find_velocities
from physics.state import NO_INERTIA, NOT_FINITE, OK, Mechanism

REFRESH, BEGIN, FINISH, RUN = range(4)  # the tasks of `run_mechanism`

# The midpoint velocity is first guessed from the last acceleration. It is found again while that
# guess, times the angle turned in the step, is off by more than this share of the velocity.
_MIDPOINT_TOLERANCE = 1e-6
_MIDPOINT_PASSES = 20


@kernel
def begin_step(m: Mechanism) -> None:
    state = m.state
    drift(m, state.v, 0.5 * m.step)
    for dof in range(len(state.v)):
        m.dofs.start_v[dof] = state.v[dof]
        state.v[dof] += 0.5 * m.step * state.acceleration[dof]
    refresh(m)


@kernel
def finish_step(m: Mechanism) -> int:
    state = m.state
    gather_loads(m)
    status = _kick(m)
    if status != OK:
        return status
    hold_joints(m)
    for dof in range(len(state.v)):
        if not abs(state.v[dof]) < 1e15:
            m.culprit = m.tree.dof_body[dof]
            return NOT_FINITE
        gained = state.v[dof] - m.dofs.start_v[dof]
        stopped = state.v[dof] == 0.0
        state.acceleration[dof] = 0.0 if stopped else gained / m.step
    drift(m, state.v, 0.5 * m.step)
    seat_on_stops(m)
    state.time += m.step
    return OK


@kernel
def _kick(m: Mechanism) -> int:
    """Set the velocities to what they would be at the end of the step, with no impulses."""
    v, start, change = m.state.v, m.dofs.start_v, m.dofs.change
    for attempt in range(_MIDPOINT_PASSES):
        find_inertias(m)
        find_forces(m, change)
        if attempt == 0:
            find_mass_matrix(m)
            weightless = factor_mass_matrix(m)
            if weightless >= 0:
                m.culprit = m.tree.dof_body[weightless]
                return NO_INERTIA
        solve_mass_matrix(m, change)
        miss = 0.0
        for dof in range(len(v)):
            midpoint = start[dof] + 0.5 * m.step * change[dof]
            if m.tree.dof_parent[dof] >= 0:  # a lone joint's forces do not depend on its velocity
                miss = max(miss, abs(midpoint - v[dof]))
            v[dof] = midpoint
        if not m.step * miss > _MIDPOINT_TOLERANCE:
            break
        find_velocities(m)
    for dof in range(len(v)):
        v[dof] = start[dof] + m.step * change[dof]
    return OK


@kernel
def refresh(m: Mechanism) -> None:
    find_poses(m)
    find_velocities(m)


@kernel
def run_mechanism(m: Mechanism) -> int:
    """The entry point: half a step, or `steps_left` whole ones. Readings are fresh afterwards."""
    while m.task != REFRESH:
        if m.task != FINISH:
            begin_step(m)
        if m.task == BEGIN:
            return OK
        status = finish_step(m)
        if status != OK:
            return status
        m.steps_left -= 1
        if m.task == FINISH or m.steps_left <= 0:
            break
    refresh(m)
    return OK
