"""Finds the contacts of any pair that has a mesh, a field or a smooth shape in it.

Each solid's seeds are tried in the other's field, through a tree that skips all that is far. The
nearest seed of each small patch and direction then slides to the true contact.
"""

import math

import numpy as np

from _cosim.native import inline_kernel, kernel
from _cosim.record import Floats, Ints, Record, Vectors
from physics.collision.features import FINDER_FAILED, FOUND, GROW
from physics.collision.pair import (
    ORIGIN,
    Pair,
    Piece,
    along,
    direction_to_local,
    direction_to_world,
    offer,
    perpendicular,
    to_local,
    to_world,
)
from physics.fields.descent import descend, faces_the_other
from physics.fields.scene import Probe, clearance, distance_and_normal, in_other
from physics.fields.seeds import AT_CORNER, ON_FACE
from physics.geometry.shape import FIELD
from physics.meshes.tree import after_branch
from physics.spatial import ZERO, Vec, cross, dot, get, norm, put, scale, sub

# Lengths are in spacings of the seeds.
_COVER = 0.9  # a seed stands for the surface this far around it
_PATCH = 3.0  # the radius of a patch
_SLACK = 0.2  # contacts this much wider than the nearest are kept, besides what motion can close
_SAME = 0.3  # contacts nearer to each other than this are one
_SAME_WAY = 0.75  # the cosine between the normals of seeds that compete in a patch
_OUTWARD = 1e-5  # per metre from the middle: of level seeds, the outermost wins


class Search(Record):
    """One thread's workspace. Counts may pass the capacity, which then grows."""

    limit: float  # m: the widest gap still wanted
    slack: float  # m
    fine: float  # m: the lesser spacing of the pair
    picks: int
    contacts: int
    probe: Probe
    pick_seed: Ints  # -1 - seed for a corner that is taken where it is
    pick_value: Floats  # m
    point: Vectors  # m, on a, in the world
    normal: Vectors  # from a to b
    gap: Floats  # m
    identity: Ints

    def grow(self) -> None:
        size = max(256, 2 * len(self.gap))
        self.pick_seed, self.identity = np.zeros(size, np.int64), np.zeros(size, np.int64)
        self.pick_value, self.gap = np.zeros(size), np.zeros(size)
        self.point, self.normal = np.zeros((size, 3)), np.zeros((size, 3))

    def explain(self, _status: int) -> str:
        if self.probe.failed < 0:
            return ""
        solid = vars(self)["solids"][self.probe.failed]
        return str(solid.field.failure(self.probe.failed_at[0]))


@kernel
def find_contacts(pair: Pair, search: Search) -> int:
    probe = search.probe
    column = 1 if pair.b.kind == FIELD else 0
    a, b = probe.solids.of_geom[pair.a.geom, column], probe.solids.of_geom[pair.b.geom, column]
    search.fine = min(probe.solids.spacing[a], probe.solids.spacing[b])
    search.limit, search.slack = (
        pair.reach,
        norm((pair.travel[0], pair.travel[1], pair.travel[2])) + _SLACK * search.fine,
    )
    search.contacts, probe.failed = 0, -1
    a_first = probe.solids.spacing[a] <= probe.solids.spacing[b]
    for turn in range(2):
        is_a = a_first == (turn == 0)
        own, other = (pair.a, pair.b) if is_a else (pair.b, pair.a)
        probe.own, probe.other = (a, b) if is_a else (b, a)
        if probe.solids.spacing[probe.own] == math.inf:
            continue  # a plane has no seeds
        for axis in range(3):
            put(probe.frame, axis, direction_to_local(own, get(other.frame, axis)))
        put(probe.frame, 3, to_local(other, get(own.frame, ORIGIN)))
        _pick_seeds(search)
        if search.picks + search.contacts + 2 > len(search.gap):
            return GROW
        _refine_picks(search, own, is_a)
    _offer_contacts(pair, search, a, b)
    return FOUND if probe.failed < 0 else FINDER_FAILED


@kernel
def _pick_seeds(search: Search) -> None:
    probe = search.probe
    solids, own = probe.solids, probe.own
    leaves, count, spacing = solids.leaves[own], solids.seed_count[own], solids.spacing[own]
    patch_radius = min(_PATCH * spacing, 0.25 * solids.radius[probe.other])
    search.picks, node, patch, patch_start = 0, 1, 0, 0
    while node:
        row = solids.first_node[own] + node
        reach = search.limit + _COVER * spacing + solids.node_radius[row]
        if clearance(probe, get(solids.node_centre, row), reach) <= reach:
            ancestor = node
            while ancestor > patch:
                ancestor >>= 1
            in_patch = patch > 0 and ancestor == patch
            if not in_patch and (node >= leaves or solids.node_radius[row] <= patch_radius):
                patch, patch_start = node, search.picks
            if node < leaves:
                node *= 2
                continue
            for k in range(
                (node - leaves) * count // leaves, (node - leaves + 1) * count // leaves
            ):
                _try_seed(search, solids.first_seed[own] + k, patch_start)
        node = after_branch(node)


@inline_kernel
def _try_seed(search: Search, seed: int, patch_start: int) -> None:
    """Let a seed take the place of a farther one that faces the same way in its patch."""
    probe = search.probe
    solids, p = probe.solids, get(probe.solids.point, seed)
    reach = search.limit + _COVER * solids.spacing[probe.own]
    value = clearance(probe, p, reach)
    if value > reach:
        return
    if solids.is_exact[probe.other]:
        search.limit = min(search.limit, max(value, 0.0) + search.slack)
    if solids.rank[seed] == AT_CORNER and value <= search.limit:
        _pick(search, -1 - seed, value)
    value -= _OUTWARD * norm(sub(p, get(solids.node_centre, solids.first_node[probe.own] + 1)))
    for k in range(patch_start, min(search.picks, len(search.gap))):
        rival = search.pick_seed[k]
        if rival >= 0 and dot(get(solids.normal, rival), get(solids.normal, seed)) > _SAME_WAY:
            if value < search.pick_value[k]:
                search.pick_seed[k], search.pick_value[k] = seed, value
            return
    _pick(search, seed, value)


@inline_kernel
def _pick(search: Search, seed: int, value: float) -> None:
    if search.picks < len(search.gap):
        search.pick_seed[search.picks], search.pick_value[search.picks] = seed, value
    search.picks += 1


@kernel
def _refine_picks(search: Search, own: Piece, is_a: bool) -> None:
    probe = search.probe
    solids = probe.solids
    spacing, ball_radius = solids.spacing[probe.own], solids.ball_radius[probe.own]
    deepest, stray = 0.0, (ZERO, -_SLACK * search.fine, ZERO)
    for k in range(-1 if ball_radius > 0.0 and search.picks else 0, search.picks):
        if k < 0:  # a ball's nearest point lies straight towards the other solid
            p = scale(in_other(probe, ZERO)[1], -ball_radius)
            facing, rank, stays, identity = scale(p, 1.0 / ball_radius), ON_FACE, False, 1
        elif search.pick_value[k] > search.limit + _COVER * spacing:
            continue
        else:
            stays = search.pick_seed[k] < 0
            seed = -1 - search.pick_seed[k] if stays else search.pick_seed[k]
            p, facing, rank = get(solids.point, seed), get(solids.normal, seed), solids.rank[seed]
            identity = 2 + seed - solids.first_seed[probe.own]
        gap, g = in_other(probe, p)
        if gap < stray[1]:
            stray = (p, gap, g)
        if -dot(facing, g) < (0.5 if rank == ON_FACE else 0.0):
            continue
        if stays:
            found = gap <= search.limit and faces_the_other(probe, p, g)
        else:
            found, p, gap, g = descend(probe, p, gap, g, rank != ON_FACE, search.limit)
        if found and gap <= search.limit:
            deepest = min(deepest, gap)
            _keep(search, own, is_a, p, gap, g, 2 * identity + stays)
    if stray[1] < 2.0 * deepest - _SLACK * search.fine:  # too deep for the surfaces to face
        _keep(search, own, is_a, stray[0], stray[1], stray[2], 0)


@kernel
def _keep(search: Search, own: Piece, is_a: bool, p: Vec, gap: float, g: Vec, name: int) -> None:
    """Add a contact, unless it is known already and no deeper now."""
    point, away = to_world(own, p), direction_to_world(own, g)
    normal = scale(away, -1.0) if is_a else away
    if not is_a:
        point = along(point, away, -gap)
    search.limit = min(search.limit, max(gap, 0.0) + search.slack)
    row = search.contacts
    for k in range(search.contacts):
        offset = sub(get(search.point, k), point)
        is_near = dot(offset, offset) < (_SAME * search.fine) ** 2
        if is_near and dot(get(search.normal, k), normal) > 0.95:
            if gap > search.gap[k] - 1e-6 * search.fine:
                return
            row = k
            break
    if row == search.contacts:
        search.contacts += 1
        search.identity[row] = 2 * name + is_a
    put(search.point, row, point)
    put(search.normal, row, normal)
    search.gap[row] = gap


@kernel
def _offer_contacts(pair: Pair, search: Search, a: int, b: int) -> None:
    probe = search.probe
    for k in range(search.contacts):
        point, normal, gap = get(search.point, k), get(search.normal, k), search.gap[k]
        if gap > search.limit:
            continue
        row = offer(pair, point, normal, gap, search.identity[k])
        if row >= 0:
            u = perpendicular(normal)
            v = cross(normal, u)
            one = _bending(probe, a, pair.a, point, normal, u, v)
            two = _bending(probe, b, pair.b, along(point, normal, gap), scale(normal, -1.0), u, v)
            uu, vv, uv = one[0] + two[0], one[1] + two[1], one[2] + two[2]
            spread = math.sqrt(0.25 * (uu - vv) ** 2 + uv * uv)
            pair.found.curvature[row, 0] = 0.5 * (uu + vv) + spread
            pair.found.curvature[row, 1] = 0.5 * (uu + vv) - spread


@kernel
def _bending(probe: Probe, solid: int, piece: Piece, point: Vec, n: Vec, u: Vec, v: Vec) -> Vec:
    """Return (uu, vv, uv) of a surface's curvature in 1/m, or zeros on an edge or a corner."""
    if not probe.solids.is_curved[solid]:
        return ZERO
    step, p = 1e-3 * probe.solids.spacing[solid], to_local(piece, point)
    n, u, v = (
        direction_to_local(piece, n),
        direction_to_local(piece, u),
        direction_to_local(piece, v),
    )
    here = distance_and_normal(probe, solid, p)[1]
    if dot(here, n) < 0.999:
        return ZERO
    along_u = sub(distance_and_normal(probe, solid, along(p, u, step))[1], here)
    along_v = sub(distance_and_normal(probe, solid, along(p, v, step))[1], here)
    if norm(along_u) + norm(along_v) > 0.1:
        return ZERO
    return scale((dot(along_u, u), dot(along_v, v), dot(along_u, v)), 1.0 / step)
