"""The signed distance to triangles: nearest points from a tree, signs from winding numbers."""

import math
from typing import Any

import numpy as np

from _cosim.entry import entry_point
from _cosim.native import inline_kernel, kernel
from _cosim.record import Floats, Record, Vectors
from physics.fields.field import Array, Field, Query, answer
from physics.meshes.tree import after_branch, leaf_count, per_node, radii_about, tree_order
from physics.spatial import Vec, cross, dot, get, norm, put, scale, sub

_FAR = 2.0  # radii from a node, beyond which its triangles act as one dipole
_ROUGH = 0.5  # a lower bound may understate the squared distance by this factor


class TriangleTree(Record):
    """Triangles in the order of a tree from `physics.meshes.tree`."""

    leaves: int
    is_simple: bool  # one closed surface, so the side of the nearest face gives the sign
    tiny: float  # m: nearer than this, the direction to the surface is only rounding
    corners: Vectors  # (3 triangles, 3) m
    low: Vectors  # (2 leaves, 3) m: each node's box
    high: Vectors
    centre: Vectors  # m: each node's centre of area
    radius: Floats  # m, about that
    area: Vectors  # m^2: the sum of each node's normals times areas


def make_tree(vertices: Array, faces: Any, is_simple: bool) -> TriangleTree:
    leaves = leaf_count(len(faces), 4)
    corners = vertices[faces]
    corners = corners[tree_order(corners.mean(axis=1), leaves)]
    areas = 0.5 * np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    weights = np.linalg.norm(areas, axis=1, keepdims=True)
    centres = per_node(np.add, weights * corners.mean(axis=1), leaves)
    centres /= per_node(np.add, weights, leaves)
    return TriangleTree(
        leaves=leaves,
        is_simple=is_simple,
        tiny=1e-10 * np.abs(vertices).max(),
        corners=corners.reshape(-1, 3),
        low=per_node(np.minimum, corners.min(axis=1), leaves),
        high=per_node(np.maximum, corners.max(axis=1), leaves),
        centre=centres,
        radius=radii_about(centres, corners, leaves),
        area=per_node(np.add, areas, leaves),
    )


def triangle_field(label: str, tree: TriangleTree) -> Field:
    return Field(label, entry_point(mesh_distance, Query, TriangleTree, label="meshes"), tree)


@inline_kernel
def _triangles_of(tree: TriangleTree, node: int) -> tuple[int, int]:
    count, leaf = len(tree.corners) // 3, node - tree.leaves
    return leaf * count // tree.leaves, (leaf + 1) * count // tree.leaves


@inline_kernel
def _corners(tree: TriangleTree, k: int) -> tuple[Vec, Vec, Vec]:
    return get(tree.corners, 3 * k), get(tree.corners, 3 * k + 1), get(tree.corners, 3 * k + 2)


@inline_kernel
def _box_distance_squared(tree: TriangleTree, node: int, p: Vec) -> float:
    below, above = sub(get(tree.low, node), p), sub(p, get(tree.high, node))
    x = max(below[0], above[0], 0.0)
    y = max(below[1], above[1], 0.0)
    z = max(below[2], above[2], 0.0)
    return x * x + y * y + z * z


@inline_kernel
def _from_segment(offset: Vec, edge: Vec) -> Vec:
    """Return the vector to a point from the nearest point of an edge, given it from the start."""
    return sub(offset, scale(edge, min(max(dot(offset, edge) / dot(edge, edge), 0.0), 1.0)))


@inline_kernel
def _from_triangle(p: Vec, a: Vec, b: Vec, c: Vec) -> tuple[Vec, bool]:
    """Return the vector to p from the nearest point of a triangle, and if that is on no edge."""
    normal = cross(sub(b, a), sub(c, a))
    best, within = (math.inf, 0.0, 0.0), True
    for _ in range(3):
        edge, offset = sub(b, a), sub(p, a)
        if dot(cross(edge, offset), normal) <= 0.0:
            within, away = False, _from_segment(offset, edge)
            if dot(away, away) < dot(best, best):
                best = away
        a, b, c = b, c, a
    if within:
        best = scale(normal, dot(sub(p, a), normal) / dot(normal, normal))
    return best, within


@kernel
def winding_number(tree: TriangleTree, p: Vec) -> float:
    """Return the solid angle of the mesh over 4 pi: 1 inside and 0 outside, even if it leaks.

    Far nodes are dipoles (Barill and others, 2018); near triangles are exact (Van Oosterom and
    Strackee, 1983).
    """
    angle, node = 0.0, 1
    while node:
        offset = sub(get(tree.centre, node), p)
        squared = dot(offset, offset)
        if squared > (_FAR * tree.radius[node]) ** 2:
            angle += dot(offset, get(tree.area, node)) / (squared * math.sqrt(squared))
        elif node < tree.leaves:
            node *= 2
            continue
        else:
            first, last = _triangles_of(tree, node)
            for k in range(first, last):
                a, b, c = _corners(tree, k)
                a, b, c = sub(a, p), sub(b, p), sub(c, p)
                la, lb, lc = norm(a), norm(b), norm(c)
                below = la * lb * lc + dot(a, b) * lc + dot(b, c) * la + dot(c, a) * lb
                angle += 2.0 * math.atan2(dot(a, cross(b, c)), below)
        node = after_branch(node)
    return angle / (4.0 * math.pi)


@kernel
def nearest_triangle(
    tree: TriangleTree, query: Query, p: Vec, exact_within: float
) -> tuple[int, Vec, bool, float]:
    """Return a triangle, the vector to p from it, if that starts on no edge, and a distance.

    They are the nearest's if that is within `exact_within`; else the distance is a lower bound.
    """
    found, away, within = 0, (0.0, 0.0, 0.0), False
    least = cutoff = math.inf
    query.stack[0], depth = 1, 1
    while depth:
        depth -= 1
        node = query.stack[depth]
        if _box_distance_squared(tree, node, p) >= cutoff:
            continue
        if node < tree.leaves:
            near, far = 2 * node, 2 * node + 1
            if _box_distance_squared(tree, far, p) < _box_distance_squared(tree, near, p):
                near, far = far, near
            query.stack[depth], query.stack[depth + 1] = far, near
            depth += 2
            continue
        first, last = _triangles_of(tree, node)
        for k in range(first, last):
            a, b, c = _corners(tree, k)
            offset, on_face = _from_triangle(p, a, b, c)
            if dot(offset, offset) < least:
                found, away, within, least = k, offset, on_face, dot(offset, offset)
                cutoff = min(least, max(exact_within * exact_within, _ROUGH * least))
    return found, away, within and cutoff == least, math.sqrt(cutoff)


@kernel
def mesh_distance(query: Query, tree: TriangleTree) -> int:
    p = (query.x, query.y, query.z)
    exact_within = math.inf if query.wants_gradient else query.limit
    found, away, on_face, distance = nearest_triangle(tree, query, p, exact_within)
    a, b, c = _corners(tree, found)
    put(query.corners, 0, a)
    put(query.corners, 1, b)
    put(query.corners, 2, c)
    normal = cross(sub(b, a), sub(c, a))
    normal = scale(normal, 1.0 / norm(normal))
    if distance < tree.tiny:
        return answer(query, dot(away, normal), normal)
    if on_face and tree.is_simple:
        sign = math.copysign(1.0, dot(away, normal))
    elif _box_distance_squared(tree, 1, p) > 0.0:
        sign = 1.0
    else:
        sign = -1.0 if winding_number(tree, p) > 0.5 else 1.0
    return answer(query, sign * distance, scale(away, sign / norm(away)))
