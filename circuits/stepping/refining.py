"""Raises a step of second order to the exact step of the circuit as it is linearised.

Left alone, the two stages detune a resonance by 3e-4 and damp it, which adds up over the cycles.
With K = G + alpha C, whose factors are at hand, let M = alpha C K^-1 (a backward Euler stage) and
N = M - 1. The exact step of a free, linear circuit is a Laguerre series in N, which converges for
every stable mode:

    exp(h A) = M (sum over k of L_k(1 / g) (-N)^k)

The two stages are its terms up to k = 2, and the bend of the charges, d = q1 - q0 - g (q2 - q0), is
-(1 - g) N^2 q0. So the rest is had by adding to the history of the second stage

    r = c_1 N d + c_2 N^2 d + ... + E / 3

at the price of one solve with the old factors for each term. No device is evaluated. The last term
makes the step of third order in all that drives the linear circuit: sources, and the curves of
devices. If b is the bend of the charges' rates, what drives them has the bend b - A d, and

    E = M g h (b - A d) = M (g h b - d) + d

The series is cut at one of three lengths, each of them L-stable. Its last weight is chosen so that
r = -d where a source pins a charge or a flux (N = -1, E = d). That makes the current of a capacitor
across a source, and the voltage of a coil that a current feeds, right to second order.
"""

import math
from typing import Any

import numpy as np
from numpy.polynomial.laguerre import Laguerre

from _cosim.records.native import blocks, inline_kernel, kernel, larger, largest, zero_block
from circuits.lu import sparse
from circuits.stepping.solver import GAMMA, CircuitSolver, add_charges

FUSED_MULTIPLY_ADD = True

# The solves that each length takes. At 0.09 rad a step, the usual, they err by these in a radian:
_DECAYING, _RINGING, _LASTING = 3, 4, 7  # 1e-5, 3e-7 and 1e-10
# After the series, the rows of `bends` are g h b - d and N times that, and then E and N E.
_DRIVE, _DRIVEN = _LASTING + 1, _LASTING + 3
ROWS = _DRIVEN + 2
# An error counts if it could add up to this share of what is allowed, while a resonance's age
# doubles.
_BUDGET = 0.15
_LONG = 0.02  # the share of the first term that counts by then, at which the drive counts too
# A resonance through the mechanism spans several windows, so this share of one hardly turns it.
_OF_WINDOW = 0.02
_LOOK_EVERY, _RINGS_FOR = 11, 40  # steps
# The series diverges for a mode that grows about as fast as the step is long, as where a trigger
# flips. A step is left as it is if the last term is this many times the bend or the error allowed.
_DIVERGING = 3.0
_SLOW = 0.1  # the most |N|^2 of a resonance that the steps follow
# E / 3 may be this many tolerances of the charge that a step moves, plus this share of its error.
_OF_MOVED, _OF_ALLOWED = 5.0, 0.02
# Steps under this share of a typical one are the few of an edge, whose errors do not add up.
_BRIEF, _OF_ALLOWED_IF_BRIEF = 0.002, 0.33


def _weights(solves: int, exact: int, pinned: float) -> list[float]:
    """Return c_0 (which is 0), c_1 and so on, of which `exact` are those of the series."""
    terms = [Laguerre.basis(k + 2)(1.0 / GAMMA) * (-1) ** (k + 1) for k in range(1, exact + 1)]
    weights = [0.0, *(term / (1.0 - GAMMA) for term in terms), *[0.0] * (solves - 2 - exact)]
    so_far = sum(weight * (-1) ** k for k, weight in enumerate(weights))
    return [*weights, (pinned - so_far) * (-1) ** (solves - 1), *[0.0] * (_LASTING - solves)]


# (2, solves, k): without E, as at a break, where the rates at the start are not known; and with it.
_WEIGHTS = np.zeros((2, _LASTING + 1, _LASTING))
_WEIGHTS[:, [_DECAYING, _RINGING, _LASTING]] = [
    [_weights(_DECAYING, 1, pinned), _weights(_RINGING, 2, pinned), _weights(_LASTING, 4, pinned)]
    for pinned in (-1.0, -4.0 / 3.0)
]
# With y_j = alpha K^-1 N^j d, the series is C (sum of weight_j y_j) + pinned d, for these weights.
_CARRIED = _WEIGHTS @ np.tril([[(-1.0) ** (k - 1 - j) for j in range(7)] for k in range(7)], -1)


@kernel
def _next_term(solver: CircuitSolver, k: int) -> None:
    """From w in row k of `bends`, find alpha K^-1 w in `responses`, and N w in the next row."""
    bend, response, following = solver.bends[k], solver.responses[k], solver.bends[k + 1]
    for block in blocks(0, len(solver.x)):
        solver.right[block] = solver.alpha * bend[block]
        following[block] = 0.0 - bend[block]
    sparse.solve(solver.lu, solver.right, response[: len(solver.x)])
    add_charges(solver, response, following)


@inline_kernel
def _rings(solver: CircuitSolver, least: float) -> bool:
    """Say whether d, N d and N^2 d go as cos, sin and -cos of one phase in some row.

    In a mode that only decays N is real, so that d and N^2 d have one sign.
    """
    first, second, third = solver.bends[0], solver.bends[1], solver.bends[2]
    for k in range(len(solver.x)):
        turning = -first[k] * third[k]
        is_slow = turning < _SLOW * first[k] * first[k]
        if 1.5 * turning > second[k] * second[k] and is_slow:
            if turning > (least * solver.allowed_charge[k]) ** 2:
                return True
    return False


@inline_kernel
def _counts(solver: CircuitSolver, row: int, least: float) -> bool:
    """Say whether M times a row of `bends` is anywhere above `least` of what is allowed."""
    bend, following, excess = solver.bends[row], solver.bends[row + 1], zero_block()
    for k in blocks(0, len(solver.x)):
        excess = larger(excess, abs(bend[k] + following[k]) - least * solver.allowed_charge[k])
    return largest(excess) > 0.0


@inline_kernel
def _drive_room(solver: CircuitSolver, k: Any) -> Any:
    """Return how large E may be, for a block of rows."""
    early = abs(solver.stage_charge[k] - solver.state.charge[k])
    moved = larger(early, abs(solver.charge[k] - solver.history[k])) * (1.0 / GAMMA)
    is_brief = _BRIEF * solver.state.typical_step * GAMMA * solver.alpha > 1.0
    share = _OF_ALLOWED_IF_BRIEF if is_brief else _OF_ALLOWED
    return 3.0 * (_OF_MOVED * solver.tolerance * moved + share * solver.allowed_charge[k])


@inline_kernel
def _rates_bend(solver: CircuitSolver) -> float:
    """Put g h b - d in its row of `bends`, and return the largest g h b over the room for E."""
    state, bend, drive, size = solver.state, solver.bends[0], solver.bends[_DRIVE], zero_block()
    for k in blocks(0, len(state.x)):
        start = state.charge_rate[k] * (1.0 / solver.alpha)
        stage, end = solver.stage_charge[k] - state.charge[k], solver.charge[k] - solver.history[k]
        curve = stage - start - GAMMA * (end - start)
        drive[k] = curve - bend[k]
        size = larger(size, abs(curve) / _drive_room(solver, k))
    return largest(size)


@kernel
def refine(
    solver: CircuitSolver, step: float, error: float, is_pinned: bool, is_long: bool
) -> float:
    """Correct a step whose bend, in `bends`, is `error` times what is allowed, if that matters.

    Errors only add up while something rings, so otherwise only one step in a few is looked into.
    But one is refined if a charge may be pinned, and if it is so long as to span several points.
    Return the error that is put down to what drives the circuit, as a share of what is allowed.
    """
    state, is_needed = solver.state, is_pinned or (is_long and error > 0.7)
    is_growing = state.time < state.growing_until  # however small it is as yet
    first_term = 0.04 * error * math.sqrt(error)  # about, for a resonance
    could_count = first_term * solver.trial_time > _BUDGET * step
    if not (could_count or is_needed or is_growing or error > _OF_ALLOWED):
        return 0.0
    knows_rates = not (state.at_break or state.may_have_jumped)
    is_driven = (_rates_bend(solver) if knows_rates else 0.0) > 0.5
    # A resonance may also pass through the mechanism, which drives the circuit by its feeds.
    is_fed = len(solver.feeds.address) > 0 and state.since_jump > _LOOK_EVERY
    is_turning = step > _OF_WINDOW * (solver.limit - solver.feeds.origin)
    is_driven |= knows_rates and could_count and is_fed and is_turning
    if state.ringing == 0 and not is_fed:
        state.rings_since = state.time
    least = 0.0 if is_growing else _BUDGET * step / (solver.trial_time - state.rings_since)
    state.unlooked += could_count
    is_due = state.unlooked >= _LOOK_EVERY or (state.ringing > 0 and first_term > least)
    if not (is_needed or is_driven or is_growing or is_due):
        return 0.0
    _next_term(solver, 0)
    _next_term(solver, 1)
    if _rings(solver, _BUDGET * step / solver.trial_time):
        state.ringing = _RINGS_FOR if solver.may_ring else 0
        state.suspicion += state.unlooked
        state.review_at *= state.suspicion < solver.patience
    else:
        state.ringing = max(state.ringing - max(state.unlooked, 1), 0)
    state.unlooked, solves = 0, _DECAYING
    if not (is_needed or is_driven or is_growing or state.ringing > 0):
        return 0.0
    _next_term(solver, 2)
    for length in (_RINGING, _LASTING):
        adds_up = (state.ringing > 0 or is_growing) and _counts(solver, solves - 1, least)
        if adds_up or (is_long and length == _RINGING):
            while solves < length:
                _next_term(solver, solves)
                solves += 1
    if _counts(solver, solves - 1, _DIVERGING * max(error, 1.0)):
        return 0.0
    # What the drive leaves out adds up only by way of the changes in the steps' length.
    is_driven |= knows_rates and (is_pinned or least < _LONG * first_term)
    _add_series(solver, int(is_driven), solves)
    drive_error = _add_drive(solver, 0.0 if is_pinned else least) if is_driven else 0.0
    for k in blocks(0, len(solver.x)):
        solver.x[k] += solver.shift[k]
    solver.is_refined = True
    return drive_error


@inline_kernel
def _add_series(solver: CircuitSolver, kind: int, solves: int) -> None:
    size, solver.bend_share = len(solver.x), 0.0
    first, second = solver.responses[0], solver.responses[1]
    for k in blocks(0, size):
        solver.shift[k] = solver.flow_shift[k] = 0.0
        solver.stage_shift[k] = (1.0 - GAMMA) * first[k] + GAMMA * second[k]
        solver.carried[k] = _CARRIED[kind, solves, 0] * first[k]
    for term in range(1, solves):
        _add_term(solver, term, _WEIGHTS[kind, solves, term])
        earlier, response = solver.responses[term - 1], solver.responses[term]
        for k in blocks(0, size):
            solver.flow_shift[k] += _WEIGHTS[kind, solves, term] * earlier[k]
            solver.carried[k] += _CARRIED[kind, solves, term] * response[k]


@kernel
def _add_term(solver: CircuitSolver, row: int, weight: float) -> None:
    """Add a row of `bends` to the history, and its response to the solution."""
    bend, following, response = solver.bends[row], solver.bends[row + 1], solver.responses[row]
    for k in blocks(0, len(solver.x)):
        solver.shift[k] += weight * response[k]
        solver.charge[k] += weight * (bend[k] + following[k])
        solver.history[k] += weight * bend[k]


@inline_kernel
def _add_drive(solver: CircuitSolver, least: float) -> float:
    bends, size = solver.bends, len(solver.x)
    _next_term(solver, _DRIVE)
    bend, drive, rest, driven = bends[0], bends[_DRIVE], bends[_DRIVE + 1], bends[_DRIVEN]
    response, excess = solver.responses[_DRIVE], zero_block()
    for k in blocks(0, size):
        driven[k] = drive[k] + rest[k] + bend[k]
        solver.carried[k] += (1.0 / 3.0) * response[k]
        excess = larger(excess, abs(driven[k]) - 3.0 * min(least, 0.01) * solver.allowed_charge[k])
    if largest(excess) == 0.0:
        return 0.0
    _next_term(solver, _DRIVEN)
    _add_term(solver, _DRIVEN, 1.0 / 3.0)
    solver.bend_share = 1.0 / 3.0
    following, error = bends[_DRIVEN + 1], zero_block()
    for k in blocks(0, size):
        solver.flow_shift[k] += (1.0 / 3.0) * response[k]
        error = larger(error, abs(driven[k] + following[k]) / _drive_room(solver, k))
    return largest(error)
