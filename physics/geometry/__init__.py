"""The shapes that bodies are made of, and `Geom`, which places one on a body."""

from physics.geometry.convex import Convex
from physics.geometry.geom import Geom
from physics.geometry.primitives import Box, Capsule, Cylinder, Plane, Sphere
from physics.geometry.shape import MassProperties, Shape

__all__ = [
    "Box",
    "Capsule",
    "Convex",
    "Cylinder",
    "Geom",
    "MassProperties",
    "Plane",
    "Shape",
    "Sphere",
]
