"""Takes out overlap and drift by moving the bodies, so that no force or velocity shows it.

The shift is the least, by mass, that meets the same rows with no friction. It also puts a body that
bounced where it would be, had the impulse come at the time of impact and not at the midpoint.
"""

import math

from _cosim.native import kernel
from physics.contact.records import BOUNDED, FRICTION, GEAR, LOOP, RIGID, SOFT, STOP, TWIST, Solver
from physics.contact.rows import row_velocity
from physics.spatial import ZERO, add, get, norm, put, scale

_SLOP = 1e-7  # m; a contact's overlap is left until it passes this
_DRIFT = 1e-9  # m or rad, likewise for the others


@kernel
def aim_recovery(s: Solver) -> float:
    """Turn the rows into those of the shift. Return the largest that is called for, or 0."""
    rows, h, largest = s.rows, s.mechanism.step, 0.0
    share = 1.0 - math.exp(math.log(max(1.0 - s.erp, 1e-300)) * h / s.dt)
    for row in range(rows.count):
        role, is_loaded = rows.role[row], rows.impulse[row, 0] > 0.0
        gap = rows.gap[row] + 0.5 * h * rows.end_speed[row] + 0.125 * h * h * rows.curving[row, 0]
        target, needed = (-gap, 0.0, 0.0), 0.0
        if role == FRICTION or role == TWIST:
            rows.least[row] = rows.most[row] = 0.0
        elif role == LOOP:
            moved = add(
                row_velocity(s, row, s.mechanism.state.v), scale(get(rows.curving, row), h / 4)
            )
            target = scale(add(get(s.loops.apart, rows.source[row]), scale(moved, 0.5 * h)), -1.0)
            needed = norm(target) if norm(target) > _DRIFT else 0.0
        elif role == GEAR or (role == STOP and gap < 0.0):
            needed = abs(gap) if abs(gap) > _DRIFT else 0.0
        elif role == SOFT and gap < 0.0:
            target = ZERO
        elif role == RIGID and is_loaded and rows.rebound[row] >= 0.0:
            target = (rows.rebound[row] - gap, 0.0, 0.0)
            rows.law[row], rows.least[row], needed = BOUNDED, -math.inf, abs(target[0])
        elif role == RIGID and gap < 0.0:
            target = (share * -gap, 0.0, 0.0)
            needed = target[0] if gap < -_SLOP else 0.0
        largest = max(largest, needed)
        rows.mu[row] = rows.compliance[row] = rows.shear_compliance[row] = 0.0
        put(rows.target, row, target)
        put(rows.impulse, row, ZERO)
    return largest
