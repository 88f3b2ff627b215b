"""Solves each island by the method that suits it."""

import math

from _cosim.native import kernel
from _cosim.record import Floats
from physics.contact.newton import lay_out, minimise
from physics.contact.records import Solver
from physics.contact.sweeps import apply_impulses, sweep, weigh_rows

_ROUNDING = 2e-14  # of the largest speed: no residual can be sure to be smaller
_FEW_ROWS = 2  # for so few, sweeps are quicker than Newton's method
_NEWTON_STEPS = 100
# Multiplications in one factorization, beyond which an island is left to sweeps. The second is for
# an island whose masses differ so much that sweeps would let it collapse.
_SMALL, _SMALL_IF_UNEVEN = 2e4, 2e7
_UNEVEN = 30.0


@kernel
def _survey(s: Solver, island: int, free: Floats) -> bool:
    """Note an island's largest speed. Return whether its masses are uneven."""
    islands, tree = s.islands, s.mechanism.tree
    speed, lightest, heaviest = 0.0, math.inf, 0.0
    for k in range(islands.first_root[island], islands.first_root[island + 1]):
        root = islands.roots[k]
        lightest = min(lightest, s.mechanism.subtrees.mass[root])
        heaviest = max(heaviest, s.mechanism.subtrees.mass[root])
        for dof in range(tree.first_dof[root], tree.first_dof[root] + tree.dofs_from_root[root]):
            speed = max(speed, abs(free[dof]))
    s.newton.speed = speed
    return heaviest > _UNEVEN * lightest or islands.first_root[island] + 2 > k


@kernel
def _sweep_until(s: Solver, island: int, v: Floats, aim: float, sweeps: int) -> float:
    residual = math.inf
    for _ in range(sweeps):
        residual = sweep(s, island, v, True)
        s.sweeps += 1
        if residual <= aim:
            break
    return residual


@kernel
def solve_islands(
    s: Solver, v: Floats, free: Floats, guess: Floats, tolerance: float, effort: float
) -> float:
    """Take `v` from `free` to the solution, and return the residual.

    `guess` is a safe start. `effort` is the share of the usual iterations that may be spent.
    """
    worst, n = 0.0, s.newton
    weigh_rows(s.rows)
    for island in range(s.islands.count):
        is_uneven = _survey(s, island, free)
        aim = max(tolerance, _ROUNDING * n.speed)
        apply_impulses(s, island, v)
        residual = sweep(s, island, v, False)
        sweeps = max(1, int(effort * s.iterations))
        if residual > aim and lay_out(s, island) > (_SMALL_IF_UNEVEN if is_uneven else _SMALL):
            residual = _sweep_until(s, island, v, aim, sweeps)
        elif residual > aim:
            if s.islands.first_row[island + 1] - s.islands.first_row[island] <= _FEW_ROWS:
                residual = _sweep_until(s, island, v, aim, 8)
            if residual > aim:
                _fall_back(s, v, free, guess, residual)
                residual = minimise(s, island, v, free, aim, int(effort * _NEWTON_STEPS))
        worst = max(worst, residual)
    return worst


@kernel
def _fall_back(s: Solver, v: Floats, free: Floats, guess: Floats, residual: float) -> None:
    """Start from the guess if the last step's impulses have thrown the island further off."""
    n, distance = s.newton, 0.0
    for i in range(n.size):
        distance = max(distance, abs(free[n.dof[i]] - guess[n.dof[i]]))
    if residual > distance:
        for i in range(n.size):
            v[n.dof[i]] = guess[n.dof[i]]
