from physics.geometry import Box, Capsule, Convex, Cylinder, Geom, Plane, Shape, Sphere

__all__ = ["Box", "Capsule", "Convex", "Cylinder", "Geom", "Plane", "Shape", "Sphere"]
