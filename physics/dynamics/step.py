"""One step of a mechanism, of second order: drift half a step, kick, and drift again.

    q_mid = q + h/2 v;   M(q_mid) (v' - v) = h force(q_mid, v_mid) + impulses;   q' = q_mid + h/2 v'

Parts push between `begin_step` and `finish_step`, so their forces too are those of the midpoint.
"""

from _cosim.records.native import call, kernel
from physics.doubts import WHIRLING, doubt
from physics.dynamics.alignment import FLOORS, damp_aligned, is_aligned
from physics.dynamics.constraints import hold_joints, seat_on_stops
from physics.dynamics.equations import (
    check_finite,
    factor_mass_matrix,
    find_forces,
    find_inertias,
    find_mass_matrix,
    gather_loads,
    solve_mass_matrix,
)
from physics.dynamics.haste import check_haste
from physics.dynamics.kinematics import (
    carry_riders,
    drift,
    find_angles,
    find_first_pulls,
    find_lengths,
    find_poses,
    find_velocities,
)
from physics.dynamics.state import (
    BEGIN,
    FINISH,
    NEEDS_SOLVER,
    NO_INERTIA,
    OK,
    PEEK,
    REFRESH,
    RESUME,
    RUN,
    Mechanism,
)
from physics.dynamics.tumbling import check_unbalance, steady_tumbling
from physics.joints.kinds import BALL
from physics.spatial import get, norm

# The midpoint velocity is first guessed from the last acceleration. It is found again while that
# guess, times the angle turned in the step, is off by more than this share of the velocity.
_MIDPOINT_TOLERANCE = 1e-6
_MIDPOINT_PASSES = 20
_MOST_MISS = 0.01  # of the largest speed, in the second pass, which only the velocities can cause


@kernel
def begin_step(m: Mechanism) -> None:
    state = m.state
    drift(m, state.v, 0.5 * m.step)
    for dof in range(len(state.v)):
        m.dofs.start_v[dof] = state.v[dof]
        state.v[dof] += 0.5 * m.step * state.acceleration[dof]
    is_seen = m.task == BEGIN or m.steps_left <= 1 or m.loads.pushed_count > 0
    find_poses(m, m.tree.everyone if is_seen else m.tree.bearers)
    find_velocities(m)


@kernel
def finish_step(m: Mechanism) -> int:
    state = m.state
    if m.task != RESUME:
        status = _kick(m)
        if status != OK:
            return status
    if m.is_let_go:
        return OK
    if m.solve != 0:
        status = call(m.solve, m.solver, 0)
        if status != OK:
            return status
    elif m.is_coupled:
        return NEEDS_SOLVER
    else:
        hold_joints(m)
        for dof in range(len(state.v)):
            gained = state.v[dof] - m.dofs.start_v[dof]
            state.acceleration[dof] = 0.0 if state.v[dof] == 0.0 else gained / m.step
    for dof in range(len(state.v) if m.gauge.tolerance == 0.0 else 0):
        check_haste(m, dof, m.factors[m.tree.row_start[dof]])
    if m.read_joints != 0 and m.steps_left <= 1:
        call(m.read_joints, m, 0)
    drift(m, state.v, 0.5 * m.step)
    if m.solve == 0:
        seat_on_stops(m)
    elif m.is_shifted:
        drift(m, m.dofs.shift, 1.0)
    state.time += m.step
    state.last_step = m.step
    return OK


@kernel
def _kick(m: Mechanism) -> int:
    """Set the velocities to what they would be at the end of the step, with no impulses."""
    v, start, change = m.state.v, m.dofs.start_v, m.dofs.change
    find_inertias(m)
    for floor in FLOORS:
        find_mass_matrix(m)
        weightless = factor_mass_matrix(m, floor)
        if weightless < 0:
            if _find_midpoint(m, floor):
                break
        elif floor > 0.0:
            m.culprit = m.tree.dof_body[weightless]
            return NO_INERTIA
        for dof in range(len(v)):
            v[dof] = start[dof]
        find_velocities(m)
    check_unbalance(m)
    for dof in range(len(v)):
        v[dof], m.dofs.unheld[dof] = start[dof] + m.step * change[dof], change[dof]
    return check_finite(m)


@kernel
def _find_midpoint(m: Mechanism, floor: float) -> bool:
    """Find the accelerations at the midpoint's velocities. Return False to try a higher floor."""
    v, start, change = m.state.v, m.dofs.start_v, m.dofs.change
    for passes in range(_MIDPOINT_PASSES):
        find_forces(m, change)
        if floor > 0.0:
            damp_aligned(m)
        solve_mass_matrix(m, change)
        steady_tumbling(m)
        miss = fastest = 0.0
        for dof in range(len(v)):
            midpoint = start[dof] + 0.5 * m.step * (change[dof] + m.state.reaction[dof])
            # A lone joint's forces do not depend on its velocity.
            is_lone = m.tree.dof_parent[dof] < 0 and m.tree.kind[m.tree.dof_body[dof]] != BALL
            if not is_lone and abs(midpoint - v[dof]) > miss:
                miss, m.culprit = abs(midpoint - v[dof]), m.tree.dof_body[dof]
            v[dof], fastest = midpoint, max(fastest, abs(midpoint))
        if passes == 1 and miss > _MOST_MISS * fastest:
            if floor < FLOORS[-1] and is_aligned(m):
                return False
            turn = m.step * norm(get(m.state.angular_velocity, m.culprit))
            doubt(m.state.doubts, WHIRLING, m.state.time, turn, m.culprit, 0)
        if not m.step * miss > _MIDPOINT_TOLERANCE:
            break
        find_velocities(m)
    return True


@kernel
def refresh(m: Mechanism) -> None:
    find_poses(m, m.tree.everyone)
    find_velocities(m)
    carry_riders(m)
    if m.task != BEGIN:
        find_angles(m)
    find_lengths(m)


@kernel
def run_mechanism(m: Mechanism) -> int:
    """The entry point: half a step, or `steps_left` whole ones. Readings are fresh afterwards.

    PEEK only finds `dofs.unheld` for the bodies as they stand, and spoils the state.
    """
    if m.task == RUN or m.task == FINISH or m.task == PEEK:
        gather_loads(m)
    if m.task == PEEK:
        return _kick(m)
    while m.task != REFRESH:
        if m.task == BEGIN or m.task == RUN:
            begin_step(m)
        if m.task == BEGIN:
            carry_riders(m)
            return OK
        status = finish_step(m)
        if status != OK:
            return status
        m.steps_left -= 1
        if m.task == FINISH or m.steps_left <= 0:
            break
        m.task = RUN
    refresh(m)
    if m.task == REFRESH and m.state.last_step == 0.0:
        find_first_pulls(m)
    return OK
