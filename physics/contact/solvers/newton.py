"""An augmented Lagrangian, minimised by Newton's method: exact whatever the ratio of masses.

A round minimises (v - v*)' M (v - v*) / 2 plus a convex term for each row, whose impulse is the
projection of p - rho u on the row's set, with p the last round's impulse. A cone alone would lift a
sliding body, so each round adds the last one's mu |u_t| to the normal velocity (De Saxce and Feng,
1998). The Hessian M + J' G J is stored by its envelope.
"""

import math

from _cosim.records.native import inline_kernel, kernel
from _cosim.records.record import Floats
from physics.contact.records import BOUNDED, CONE, PINNED, ContactSolver
from physics.contact.rows.free import store_jacobian
from physics.contact.rows.shared import row_velocity
from physics.contact.solvers.sweeps import MEASURE, bounds, sweep
from physics.spatial import ZERO, Sym, Vec, add, dot, get, put, scale, sub, sym_times

_PENALTY = 1e2  # times the island's largest mass
_MOST_BOOST = 1e4  # of the penalty, when the impulses are slow to settle
_STALLED_ROUNDS = 12
_SEARCHES = 40
_ROUNDING = 1e-15
_NONE = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


@kernel
def lay_out(s: ContactSolver, island: int) -> float:
    """Number an island's dofs and find its envelope. Return the cost of one factorization."""
    tree, islands, rows, n = s.mechanism.tree, s.islands, s.rows, s.newton
    size = 0
    for k in range(islands.first_root[island], islands.first_root[island + 1]):
        root = islands.roots[k]
        islands.offset[root] = islands.leader[root] = size  # the leader is now the first column
        size += tree.dofs_from_root[root]
    for k in range(islands.first_row[island], islands.first_row[island + 1]):
        a, b = rows.root_a[islands.rows[k]], rows.root_b[islands.rows[k]]
        if a != 0 and b != 0:
            islands.leader[max(a, b)] = min(islands.leader[max(a, b)], islands.offset[min(a, b)])
    stored, cost = 0, 0.0
    for k in range(islands.first_root[island], islands.first_root[island + 1]):
        root = islands.roots[k]
        for j in range(tree.dofs_from_root[root]):
            i, dof = islands.offset[root] + j, tree.first_dof[root] + j
            n.dof[i], n.local[dof], n.first[i] = dof, i, islands.leader[root]
            width = i - n.first[i] + 1
            stored += width
            n.diagonal[i] = stored - 1
            cost += 0.5 * width * width
    n.size = size
    return cost if stored <= len(n.hessian) else math.inf


@kernel
def _law(s: ContactSolver, row: int, u: Vec) -> tuple[Vec, Sym]:
    """The contact law. Return a row's impulse p at a velocity u less its target, and G = -dp/du.

    With n along the normal, t across it, and the compliances C and C_t, a contact obeys

        0 <= p_n,  0 <= u_n + C p_n,  and one of the two is zero;            (it only pushes)
        |p_t| <= mu p_n,  and on that cone p_t opposes the slip u_t + C_t p_t.  (Coulomb)

    From the last round's impulse p', the penalty rho and the lift mu |slip|, a trial impulse is

        y_n = (p'_n - rho (u_n + lift)) / (1 + rho C),   y_t = (p'_t - rho u_t) / (1 + rho C_t),

    and p is its projection on the friction cone, with g = (1 + rho C_t) / (1 + rho C):

        sticking, if |y_t| < mu y_n:   p = y
        sliding:   p_n = (y_n + mu g |y_t|) / (1 + mu^2 g),   p_t = mu p_n y_t / |y_t|
        parting, if that p_n <= 0:   p = 0
    """
    rows, rho, old = s.rows, s.newton.penalty[row], get(s.rows.impulse, row)
    if rows.law[row] == PINNED:
        return sub(old, scale(u, rho)), (rho, rho, rho, 0.0, 0.0, 0.0)
    give = 1.0 / (1.0 + rho * rows.compliance[row])
    firm = rho * give
    normal = old[0] * give - firm * (u[0] + s.newton.lift[row])
    if rows.law[row] == BOUNDED:
        least, most = bounds(rows, row)
        slope = firm if least < normal < most else 0.0
        return (min(max(normal, least), most), 0.0, 0.0), (slope, 0.0, 0.0, 0.0, 0.0, 0.0)
    sideways = 1.0 / (1.0 + rho * rows.shear_compliance[row])
    mu, x, y = rows.mu[row], (old[1] - rho * u[1]) * sideways, (old[2] - rho * u[2]) * sideways
    rho, give = rho * sideways, give / sideways
    radius = math.sqrt(x * x + y * y)
    if radius < mu * normal:
        return (normal, x, y), (firm, rho, rho, 0.0, 0.0, 0.0)
    shared = 1.0 / (1.0 + mu * mu * give)
    normal = (normal + mu * give * radius) * shared
    if normal <= 0.0:
        return ZERO, _NONE
    unit = mu / radius if radius > 0.0 else 0.0
    x, y = x * unit, y * unit  # mu times the direction of friction
    along, around = firm * shared, rho * normal * unit / (mu * mu) if mu > 0.0 else 0.0
    slopes = (
        along,
        along * x * x + around * y * y,
        along * y * y + around * x * x,
        along * x,
        along * y,
        (along - around) * x * y,
    )
    return (normal, normal * x, normal * y), slopes


@kernel
def _times_mass(s: ContactSolver, x: Floats, product: Floats) -> None:
    """Multiply by M within the island; both vectors are indexed by the mechanism's dofs."""
    tree, matrix, n = s.mechanism.tree, s.mechanism.mass_matrix, s.newton
    for i in range(n.size):
        dof = n.dof[i]
        total, other = matrix[tree.row_start[dof]] * x[dof], tree.dof_parent[dof]
        for entry in range(tree.row_start[dof] + 1, tree.row_start[dof + 1]):
            total += matrix[entry] * x[other]
            product[other] += matrix[entry] * x[dof]
            other = tree.dof_parent[other]
        product[dof] = total


@kernel
def _find_gradient(s: ContactSolver, island: int, v: Floats, free: Floats) -> float:
    """Set `gradient` to M (v - v*) - J' p. Return its size as a velocity, less what is rounding."""
    n, islands, entries, m = s.newton, s.islands, s.entries, s.mechanism
    for i in range(n.size):
        n.direction[n.dof[i]] = v[n.dof[i]] - free[n.dof[i]]
    _times_mass(s, n.direction, n.momentum)
    for i in range(n.size):
        n.gradient[i], n.noise[i] = n.momentum[n.dof[i]], 0.0
    for k in range(islands.first_row[island], islands.first_row[island + 1]):
        row = islands.rows[k]
        u = sub(row_velocity(s, row, v), get(s.rows.target, row))
        impulse = _law(s, row, u)[0]
        put(n.velocity, row, u)
        put(n.trial, row, impulse)
        noise = 4.0 * _ROUNDING * (n.penalty[row] * n.speed + abs(impulse[0]))
        for e in range(s.rows.first[row], s.rows.end[row]):
            column, i = get(entries.jacobian, e), n.local[entries.dof[e]]
            n.gradient[i] -= dot(column, impulse)
            n.noise[i] += noise * (abs(column[0]) + abs(column[1]) + abs(column[2]))
    largest = 0.0
    for i in range(n.size):
        inertia = m.mass_matrix[m.tree.row_start[n.dof[i]]]
        largest = max(largest, (abs(n.gradient[i]) - n.noise[i]) / inertia)
    return largest


@kernel
def _fill_hessian(s: ContactSolver, island: int) -> None:
    n, islands, entries, tree = s.newton, s.islands, s.entries, s.mechanism.tree
    hessian = n.hessian
    for k in range(n.diagonal[n.size - 1] + 1):
        hessian[k] = 0.0
    for i in range(n.size):
        other = n.dof[i]
        for entry in range(tree.row_start[other], tree.row_start[other + 1]):
            hessian[n.diagonal[i] - i + n.local[other]] = s.mechanism.mass_matrix[entry]
            other = tree.dof_parent[other]
    for k in range(islands.first_row[island], islands.first_row[island + 1]):
        row = islands.rows[k]
        slopes = _law(s, row, get(n.velocity, row))[1]
        if slopes[0] == 0.0:
            continue
        for e in range(s.rows.first[row], s.rows.end[row]):
            i, column = n.local[entries.dof[e]], sym_times(slopes, get(entries.jacobian, e))
            for other in range(s.rows.first[row], s.rows.end[row]):
                j = n.local[entries.dof[other]]
                if j <= i:
                    hessian[n.diagonal[i] - i + j] += dot(column, get(entries.jacobian, other))


@kernel
def _find_direction(s: ContactSolver) -> None:
    """Solve H direction = -gradient by Cholesky, keeping the inverse of each pivot."""
    n, hessian, x = s.newton, s.newton.hessian, s.newton.gradient
    for i in range(n.size):
        row, first = n.diagonal[i] - i, n.first[i]
        pivot, forward = hessian[row + i], -x[i]
        for j in range(first, i):
            other, total = n.diagonal[j] - j, hessian[row + j]
            for k in range(max(first, n.first[j]), j):
                total -= hessian[row + k] * hessian[other + k]
            total *= hessian[other + j]
            hessian[row + j] = total
            pivot -= total * total
            forward -= total * x[j]
        hessian[row + i] = 1.0 / math.sqrt(max(pivot, _ROUNDING * hessian[row + i]))
        x[i] = forward * hessian[row + i]
    for i in range(n.size - 1, -1, -1):
        row = n.diagonal[i] - i
        n.direction[n.dof[i]] = solved = x[i] * hessian[row + i]
        for j in range(n.first[i], i):
            x[j] -= hessian[row + j] * solved


@kernel
def _search(s: ContactSolver, island: int) -> float:
    """Return how far to go along `direction`: to the root of the cost's slope, but at most 1."""
    n, islands = s.newton, s.islands
    _times_mass(s, n.direction, n.pushed)
    base = bend = 0.0
    for i in range(n.size):
        base += n.direction[n.dof[i]] * n.momentum[n.dof[i]]
        bend += n.direction[n.dof[i]] * n.pushed[n.dof[i]]
    at_start = base
    for k in range(islands.first_row[island], islands.first_row[island + 1]):
        row = islands.rows[k]
        put(n.along, row, row_velocity(s, row, n.direction))
        at_start -= dot(get(n.along, row), get(n.trial, row))
    low, high, length = 0.0, 1.0, 1.0
    for _ in range(_SEARCHES):
        slope, curvature = base + length * bend, bend
        for k in range(islands.first_row[island], islands.first_row[island + 1]):
            row = islands.rows[k]
            along = get(n.along, row)
            impulse, slopes = _law(s, row, add(get(n.velocity, row), scale(along, length)))
            slope -= dot(along, impulse)
            curvature += dot(along, sym_times(slopes, along))
        if abs(slope) <= 0.01 * abs(at_start) or (slope < 0.0 and length == 1.0) or at_start >= 0.0:
            break
        low, high = (length, high) if slope < 0.0 else (low, length)
        length -= slope / curvature
        if not low < length < high:
            length = 0.5 * (low + high)
    return length


@inline_kernel
def _lift(s: ContactSolver, row: int, u: Vec, impulse: Vec) -> float:
    _, x, y = add(u, scale(impulse, s.rows.shear_compliance[row]))
    return s.rows.mu[row] * math.sqrt(x * x + y * y) if s.rows.law[row] == CONE else 0.0


@kernel
def _start(s: ContactSolver, island: int, v: Floats) -> None:
    n, islands, rows = s.newton, s.islands, s.rows
    for k in range(islands.first_row[island], islands.first_row[island + 1]):
        row = islands.rows[k]
        if rows.is_free[row]:
            store_jacobian(s, row)
        mobility = rows.mobility[row, 0] + rows.mobility[row, 1] + rows.mobility[row, 2]
        mass = 1.0 / mobility if mobility > 0.0 else 1.0
        n.penalty[row] = _PENALTY * (mass if rows.law[row] == BOUNDED else max(mass, n.heaviest))
        u = sub(row_velocity(s, row, v), get(rows.target, row))
        n.lift[row] = _lift(s, row, u, get(rows.impulse, row))
        n.last_lift[row] = n.last_miss[row] = 0.0


@kernel
def _end_round(s: ContactSolver, island: int, accelerates: bool) -> bool:
    """Take the trial impulses, and new lifts by Anderson's secant. Say if the lifts moved less."""
    n, islands, rows = s.newton, s.islands, s.rows
    first, end = islands.first_row[island], islands.first_row[island + 1]
    along = square = lifted = settled = 0.0
    for k in range(first, end):
        row = islands.rows[k]
        miss = _lift(s, row, get(n.velocity, row), get(n.trial, row)) - n.lift[row]
        moved = sub(get(n.trial, row), get(rows.impulse, row))
        settled = max(settled, math.sqrt(dot(moved, moved)) / n.penalty[row])
        put(rows.impulse, row, get(n.trial, row))
        if n.trial[row, 0] > 0.0:
            along += miss * (miss - n.last_miss[row])
            square += (miss - n.last_miss[row]) ** 2
            lifted = max(lifted, abs(miss))
        n.last_miss[row] = miss
    mix = min(max(along / square, -4.0), 0.5) if accelerates and square > 0.0 else 0.0
    for k in range(first, end):
        row = islands.rows[k]
        asked = n.lift[row] + n.last_miss[row]
        n.lift[row] = max(0.0, asked - mix * (asked - n.last_lift[row]))
        n.last_lift[row] = asked
    return lifted < 2.0 * settled


@kernel
def minimise(
    s: ContactSolver, island: int, v: Floats, free: Floats, aim: float, fair: float, budget: int
) -> float:
    """Improve `v` and the impulses of an island that `lay_out` has seen.

    Once the residual is `fair`, it stops as soon as a round gains little.
    Return the residual, or inf if the budget of steps ends with `v` out of balance.
    """
    n, islands = s.newton, s.islands
    _start(s, island, v)
    residual, best, boost = math.inf, math.inf, 1.0
    rounds = stalled = steps = 0
    while True:
        unbalanced = _find_gradient(s, island, v, free)
        enough = aim if rounds == 0 else max(aim, 0.1 * residual)
        if budget <= 0 and unbalanced > enough:
            return math.inf
        if steps > 0 and unbalanced <= enough:
            lags = _end_round(s, island, rounds > 0 and stalled == 0)
            last, residual = residual, max(sweep(s, island, v, MEASURE), unbalanced)
            stalled = 0 if residual < 0.9 * best else stalled + 1
            best, rounds, steps = min(best, residual), rounds + 1, 0
            is_fair = 0.2 * last < residual <= fair
            if residual <= aim or is_fair or budget <= 0 or stalled > _STALLED_ROUNDS:
                return residual
            if lags and residual > 0.2 * last and boost < _MOST_BOOST:
                boost *= 10.0
                for k in range(islands.first_row[island], islands.first_row[island + 1]):
                    n.penalty[islands.rows[k]] *= 10.0
            continue
        _fill_hessian(s, island)
        _find_direction(s)
        length = _search(s, island)
        for i in range(n.size):
            v[n.dof[i]] += length * n.direction[n.dof[i]]
        s.factorizations += 1
        steps, budget = steps + 1, budget - 1
