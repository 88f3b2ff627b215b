"""The joints that hold a body to its parent. A joint sits at the origin of the child's frame."""

import math
from typing import Any, ClassVar

from _cosim.declarations import Declaration, read_number
from _cosim.errors import ModelError
from physics.checks import direction, not_negative

FIXED, REVOLUTE, PRISMATIC, FLOATING = range(4)


class Joint:
    kind: ClassVar[int]

    def __init__(self, name: str | None = None) -> None:
        self.name = name


class Fixed(Joint):
    """Welds the child to its parent."""

    kind = FIXED


class Floating(Joint):
    """Leaves the child free; the parent only gives it its starting place."""

    kind = FLOATING


class AxisJoint(Joint):
    """One degree of freedom on an axis of the child's frame; `position` and `velocity` start it."""

    units: ClassVar[tuple[str, str, str, str]]  # position, velocity, effort, damping

    def __init__(
        self,
        name: str,
        axis: Any = (0, 0, 1),
        *,
        limits: tuple[float | str, float | str] | None = None,
        damping: float | str = 0.0,
        friction: float | str = 0.0,
        position: float | str | None = None,
        velocity: float | str = 0.0,
    ) -> None:
        super().__init__(name)
        label = f"Joint '{name}'"
        length, speed, effort, viscous = self.units
        self.axis = direction(axis, f"{label} axis")
        ends = (-math.inf, math.inf) if limits is None else limits
        self.limits = tuple(read_number(end, length, f"{label} limits") for end in ends)
        if len(self.limits) != 2 or not self.limits[0] <= self.limits[1]:
            raise ModelError(f"{label} limits are {limits}; give (lower, upper), in that order.")
        self.damping = not_negative(damping, viscous, f"{label} damping")
        self.friction = not_negative(friction, effort, f"{label} friction")
        low, high = self.limits
        start = min(max(0.0, low), high) if position is None else position
        within = Declaration("param", unit=length, limits=(low, high))
        self.position = within.convert(start, f"{label} position")
        self.velocity = Declaration("param", unit=speed).convert(velocity, f"{label} velocity")


class Revolute(AxisJoint):
    """A hinge: positions in rad, friction in N m, damping in N m s/rad."""

    kind = REVOLUTE
    units = ("rad", "rad/s", "N*m", "N*m*s/rad")


class Prismatic(AxisJoint):
    """A slide: positions in m, friction in N, damping in N s/m."""

    kind = PRISMATIC
    units = ("m", "m/s", "N", "N*s/m")
