"""The step of `step.py` in scalars, for a mechanism whose joints each carry one body on a fixed
base, such as a motor on its own shaft. It is quicker to run, and much quicker to compile.
"""

import numpy as np

from _cosim.records.native import call, inline_kernel, kernel
from physics.dynamics.equations import (
    damped_inertia,
    gather_loads,
    joint_effort,
)
from physics.dynamics.haste import check_haste
from physics.dynamics.state import (
    BEGIN,
    FINISH,
    NEEDS_SOLVER,
    NO_INERTIA,
    NOT_FINITE,
    OK,
    PEEK,
    REFRESH,
    Mechanism,
)
from physics.dynamics.step import refresh
from physics.joints.friction import bounded_impulse, impulse_bounds
from physics.joints.kinds import REVOLUTE, has_axis
from physics.model.tree import Tree
from physics.spatial import (
    about,
    add,
    cross,
    dot,
    get,
    get_quat,
    get_sym,
    rotate,
    scale,
    sym_times,
    unrotate,
)


def has_only_lone_joints(tree: Tree) -> bool:
    return all(
        tree.root[body] == body and has_axis(tree.kind[body]) for body in np.flatnonzero(tree.root)
    )


@kernel
def _inertia_and_effort(m: Mechanism, body: int) -> tuple[float, float]:
    """Return a joint's inertia, and the effort on it of gravity and of the vector pushes."""
    tree, loads = m.tree, m.loads
    axis, mass = get(tree.axis, body), loads.mass[body]
    base, mount = get_quat(m.state.orientation, tree.parent[body]), get_quat(tree.rotation, body)
    force = add(get(loads.force, body), scale((m.gravity[0], m.gravity[1], m.gravity[2]), mass))
    force = unrotate(mount, unrotate(base, force))
    if tree.kind[body] != REVOLUTE:
        return mass, dot(axis, force)
    lever = cross(axis, get(tree.com, body))  # how the centre of mass moves, for each rad
    inertia = dot(axis, sym_times(get_sym(tree.inertia, body), axis)) + mass * dot(lever, lever)
    effort = dot(get(m.dofs.angular, tree.first_dof[body]), get(loads.torque, body))
    if dot(lever, lever) > 0.0:
        effort += dot(force, rotate(about(axis, m.state.q[tree.first_q[body]]), lever))
    return inertia, effort


@inline_kernel
def _held(free: float, inertia: float, bounds: tuple[float, float]) -> float:
    """Return the velocity that friction and the stops leave of `free`."""
    impulse = bounded_impulse(0.0, free, inertia, bounds[0], bounds[1])
    return 0.0 if impulse == -inertia * free else free + impulse / inertia


@kernel
def _kick(m: Mechanism, dof: int) -> int:
    """Find a joint's new velocity, with friction and stops, and in `shift` its new position."""
    body, loads, h, start = m.tree.dof_body[dof], m.loads, m.step, m.dofs.start_v[dof]
    q, lower, upper = m.state.q[m.tree.first_q[body]], loads.lower[body], loads.upper[body]
    inertia, effort = _inertia_and_effort(m, body)
    inertia, m.culprit = damped_inertia(m, body, inertia), body
    if not inertia > 0.0:
        return NO_INERTIA
    m.dofs.unheld[dof] = (effort + joint_effort(m, body, start)) / inertia
    free = start + h * m.dofs.unheld[dof]
    if not abs(free) < 1e15:
        return NOT_FINITE
    v = _held(free, inertia, impulse_bounds(loads.friction[body], h, False, False))
    end = q + 0.5 * h * v
    if not lower <= end <= upper:
        v = _held(free, inertia, impulse_bounds(loads.friction[body], h, end < lower, end > upper))
    v = free if m.is_let_go else v
    m.state.v[dof], m.dofs.shift[dof] = v, min(max(end, lower), upper)
    m.state.acceleration[dof] = 0.0 if v == 0.0 else (v - start) / h
    if m.gauge.tolerance == 0.0:
        check_haste(m, dof, 1.0 / inertia)
    return OK


@kernel
def run_lone_joints(m: Mechanism) -> int:
    """The entry point, with the tasks of `run_mechanism`."""
    tree, state = m.tree, m.state
    if m.task != REFRESH and m.task != BEGIN:
        gather_loads(m)
        if m.is_coupled:
            return NEEDS_SOLVER
    while m.task != REFRESH:
        reads = m.read_joints != 0 and m.steps_left <= 1
        if m.task != FINISH and m.task != PEEK:
            for dof in range(len(state.v)):
                state.q[tree.first_q[tree.dof_body[dof]]] += 0.5 * m.step * state.v[dof]
                m.dofs.start_v[dof] = state.v[dof]
                state.v[dof] += 0.5 * m.step * state.acceleration[dof]
            if m.task == BEGIN:
                break
            if reads:
                refresh(m)
        for dof in range(len(state.v)):
            status = _kick(m, dof)
            if status != OK:
                return status
        if m.task == PEEK:
            return OK
        if reads:
            call(m.read_joints, m, 0)
        for dof in range(len(state.v)):
            state.q[tree.first_q[tree.dof_body[dof]]] = m.dofs.shift[dof]
        state.time += m.step
        state.last_step = m.step
        m.steps_left -= 1
        if m.task == FINISH or m.steps_left <= 0:
            break
    refresh(m)
    return OK
