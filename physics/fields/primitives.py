"""The exact distance fields of the primitives, for their contacts with meshes and fields."""

import functools
import math

import numpy as np

from _cosim.entry import entry_point
from _cosim.native import inline_kernel, kernel
from _cosim.record import Record
from physics.collision.pair import unit
from physics.fields.field import Field, Query, answer
from physics.fields.seeds import Seeds, Solid, onto, seeds_on_triangles
from physics.geometry.shape import BOX, CAPSULE, CYLINDER, PLANE, SPHERE, Shape
from physics.spatial import Vec, norm, scale


class Primitive(Record):
    kind: int
    x: float  # m: half the edges of its bounds
    y: float
    z: float


@inline_kernel
def _box(p: Vec, half: Vec) -> tuple[float, Vec]:
    x, y, z = abs(p[0]) - half[0], abs(p[1]) - half[1], abs(p[2]) - half[2]
    distance = max(x, y, z)
    if distance > 0.0:
        away = (max(x, 0.0), max(y, 0.0), max(z, 0.0))
        distance = norm(away)
        away = scale(away, 1.0 / distance)
    elif z == distance:
        away = (0.0, 0.0, 1.0)
    else:
        away = (1.0, 0.0, 0.0) if x == distance else (0.0, 1.0, 0.0)
    signed = (
        math.copysign(away[0], p[0]),
        math.copysign(away[1], p[1]),
        math.copysign(away[2], p[2]),
    )
    return distance, signed


@kernel
def primitive_distance(query: Query, shape: Primitive) -> int:
    x, y, z = query.x, query.y, query.z
    if shape.kind == PLANE:
        return answer(query, z, (0.0, 0.0, 1.0))
    if shape.kind == BOX:
        distance, away = _box((x, y, z), (shape.x, shape.y, shape.z))
        return answer(query, distance, away)
    if shape.kind == CYLINDER:
        r = math.sqrt(x * x + y * y)
        distance, away = _box((r, 0.0, z), (shape.x, math.inf, shape.z))
        cosine, sine = (x / r, y / r) if r > 0.0 else (1.0, 0.0)
        return answer(query, distance, (away[0] * cosine, away[0] * sine, away[2]))
    core = shape.z - shape.x if shape.kind == CAPSULE else 0.0
    offset = (x, y, z - min(max(z, -core), core))
    return answer(query, norm(offset) - shape.x, unit(offset))


def primitive_solid(shape: Shape) -> Solid:
    """Return a primitive's solid, which equal primitives share."""
    half = tuple(shape.bounds()[1].tolist())
    known = _solids(shape._kind, half)
    if not known:
        known.append(_make_solid(shape, *half))
    return known[0]


@functools.lru_cache(maxsize=256)
def _solids(_kind: int, _half: tuple[float, ...]) -> list[Solid]:
    return []


def _make_solid(shape: Shape, x: float, y: float, z: float) -> Solid:
    entry = entry_point(primitive_distance, Query, Primitive, label="the primitives' fields")
    field = Field(repr(shape), entry, Primitive(kind=shape._kind, x=x, y=y, z=z))
    if shape._kind == PLANE:  # it has no seed of any rank
        seeds = Seeds(np.zeros((1, 3)), np.eye(3)[2:], np.zeros(1, np.int64), math.inf, math.inf)
    else:
        seeds = onto(field, seeds_on_triangles(*shape.to_mesh(), is_faceted=shape._kind == BOX))
    return Solid(field, seeds, *shape.bounds(), ball_radius=x if shape._kind == SPHERE else 0.0)
