"""Solves each island by the method that suits it."""

import math

from _cosim.records.native import kernel
from _cosim.records.record import Floats
from physics.contact.records import CONE, RIGID, ContactSolver
from physics.contact.solvers.newton import lay_out, minimise
from physics.contact.solvers.pivoting import can_pivot, pivot
from physics.contact.solvers.sweeps import ALL, LOADED, MEASURE, apply_impulses, sweep, weigh_rows
from physics.doubts import UNSOLVED, doubt
from physics.spatial import ZERO, put

_ROUNDING = 2e-14  # of the largest speed: no residual can be sure to be smaller
_FORCE_TOLERANCE = 3e-5  # of the largest force: enough for a step far shorter than `options.dt`
_OF_SPEED = 1e-6
_HARMLESS = 0.01  # of the largest force
_FEW_ROWS, _FEW_DOFS = 2, 15  # for so few, sweeps are quicker than Newton's method
_FEW_SWEEPS = 4
_WHOLE_EVERY = 4  # the sweeps in between pass over the rows that bear nothing
# A residual within so many times of the aim is cut to this share, for many steps of rest.
_NEARLY, _POLISH = 4.0, 1e-4
_NEWTON_STEPS = 150
_FAIR = 0.01  # of a Simulation's tolerance: a residual that is not worth slow rounds to lessen
# Multiplications in one factorization, beyond which an island is left to sweeps. The second is for
# one mechanism, or an island whose masses differ so much that sweeps would let it collapse.
_SMALL, _SMALL_IF_UNEVEN = 2e4, 2e7
_UNEVEN = 30.0


@kernel
def _survey(
    s: ContactSolver, island: int, free: Floats, tolerance: float
) -> tuple[float, float, float]:
    """Return the residual to aim for, the most that is harmless, and what factorizing may cost."""
    islands, tree = s.islands, s.mechanism.tree
    first, end = islands.first_root[island], islands.first_root[island + 1]
    speed, lightest, heaviest, largest = 0.0, math.inf, 0.0, 0.0
    for k in range(first, end):
        root = islands.roots[k]
        lightest = min(lightest, s.mechanism.subtrees.mass[root])
        heaviest = max(heaviest, s.mechanism.subtrees.mass[root])
        for dof in range(tree.first_dof[root], tree.first_dof[root] + tree.dofs_from_root[root]):
            speed = max(speed, abs(free[dof]))
    for k in range(islands.first_row[island], islands.first_row[island + 1]):
        if s.rows.law[islands.rows[k]] == CONE:
            largest = max(largest, s.rows.impulse[islands.rows[k], 0])
    s.newton.speed, s.newton.heaviest = speed, heaviest
    relative = min(_FORCE_TOLERANCE * largest / max(heaviest, 1e-9), s.tolerance * s.dt)
    is_uneven = heaviest > _UNEVEN * lightest or end - first <= 2
    if largest == 0.0 and speed > 0.0:  # only joints and gears, which may move at any scale
        tolerance = min(tolerance, _OF_SPEED * speed)
    aim = max(tolerance, relative, _ROUNDING * speed)
    harmless = max(_HARMLESS * largest / max(heaviest, 1e-9), 1e3 * aim, 1e3 * s.tolerance * s.dt)
    return aim, harmless, _SMALL_IF_UNEVEN if is_uneven else _SMALL


@kernel
def _sweep_until(s: ContactSolver, island: int, v: Floats, aim: float, sweeps: int) -> float:
    residual = math.inf
    for count in range(sweeps):
        is_whole = count % _WHOLE_EVERY == 0 or count == sweeps - 1 or residual <= aim
        residual = sweep(s, island, v, ALL if is_whole else LOADED)
        s.sweeps += 1
        if is_whole and residual <= aim:
            break
    return residual


@kernel
def _restart(s: ContactSolver, v: Floats, start: Floats) -> None:
    for i in range(s.newton.size):
        v[s.newton.dof[i]] = start[s.newton.dof[i]]


@kernel
def _distance(s: ContactSolver, a: Floats, b: Floats) -> float:
    largest = 0.0
    for i in range(s.newton.size):
        largest = max(largest, abs(a[s.newton.dof[i]] - b[s.newton.dof[i]]))
    return largest


@kernel
def _is_decided(s: ContactSolver, island: int) -> bool:
    """Say whether at most one pair of geoms is in rigid contact.

    Several may share a load in many ways. Newton's method shares it evenly; sweeps would not.
    """
    rows, pair = s.rows, -1
    for k in range(s.islands.first_row[island], s.islands.first_row[island + 1]):
        row = s.islands.rows[k]
        if rows.role[row] == RIGID and rows.is_closed[row]:
            if pair >= 0 and rows.key[row] != pair:
                return False
            pair = rows.key[row]
    return True


@kernel
def _solve_small(
    s: ContactSolver,
    island: int,
    v: Floats,
    free: Floats,
    guess: Floats,
    aim: float,
    residual: float,
) -> float:
    """Pivot; or else sweep for as long as that gains fast, and then turn to Newton's method."""
    if can_pivot(s, island):
        pivoted = pivot(s, island, v, free, aim)
        if pivoted <= aim:
            return pivoted
    fair = _FAIR * s.mechanism.gauge.tolerance * s.newton.speed * s.mechanism.step / s.dt
    is_warm = residual < _distance(s, free, guess)
    rows = s.islands.first_row[island + 1] - s.islands.first_row[island]
    if not is_warm:  # as after an impact, whose impulses would stay locked in as a strain
        _restart(s, v, free if rows <= _FEW_ROWS else guess)
        for k in range(s.islands.first_row[island], s.islands.first_row[island + 1]):
            put(s.rows.impulse, s.islands.rows[k], ZERO)
    if rows <= _FEW_ROWS or (is_warm and s.newton.size <= _FEW_DOFS and _is_decided(s, island)):
        last = math.inf
        while aim < residual < 0.5 * last:
            last, residual = residual, _sweep_until(s, island, v, aim, _FEW_SWEEPS)
    if residual > aim:
        residual = minimise(s, island, v, free, aim, fair, int(s.effort * _NEWTON_STEPS))
    if residual == math.inf:  # keep momentum at least, from the last round's impulses
        _restart(s, v, free)
        apply_impulses(s, island, v)
    if residual > max(aim, fair):
        residual = _sweep_until(s, island, v, aim, int(s.effort * _NEWTON_STEPS))
    return residual


@kernel
def solve_islands(
    s: ContactSolver, v: Floats, free: Floats, guess: Floats, tolerance: float
) -> float:
    """Take `v` from `free` to the solution, and return the residual. `guess` is a safe start."""
    worst, state, was_iterated = 0.0, s.mechanism.state, s.mechanism.state.was_iterated
    weigh_rows(s.rows)
    for island in range(s.islands.count):
        aim, harmless, affordable = _survey(s, island, free, tolerance)
        apply_impulses(s, island, v)
        residual = sweep(s, island, v, MEASURE)
        # Impulses that have just taken out an error would put it back if they were used again.
        root = s.islands.roots[s.islands.first_root[island]]
        iterates = residual > (0.1 * aim if was_iterated[root] else aim)
        if s.effort == 1.0:
            was_iterated[root] = iterates
        if iterates and lay_out(s, island) > affordable:
            residual = _sweep_until(s, island, v, aim, max(1, int(s.effort * s.iterations)))
        elif iterates:
            if residual < _NEARLY * aim:
                aim = max(_POLISH * residual, _ROUNDING * s.newton.speed)
            residual = _solve_small(s, island, v, free, guess, aim, residual)
        if residual > harmless and s.effort == 1.0:
            doubt(state.doubts, UNSOLVED, state.time, residual, root, 0)
        worst = max(worst, residual)
        for k in range(s.islands.first_root[island], s.islands.first_root[island + 1]):
            if s.effort == 1.0:
                s.mechanism.gauge.residual[s.islands.roots[k]] = residual
    return worst
