"""Describes a mechanism as plain objects."""

import copy
import os
from typing import TYPE_CHECKING, Any

from _cosim.errors import ModelError, UnknownNameError, suggest
from physics.checks import direction, inertia_matrix, not_negative, vector
from physics.joints import FLOATING, Fixed, Floating, Joint
from physics.options import Options

if TYPE_CHECKING:
    from physics.model import Model


class Body:
    """A rigid body. Get one from `ModelBuilder.add_body` or from another body's `add_child`."""

    def __init__(
        self,
        builder: "ModelBuilder",
        name: str,
        parent: int,
        joint: Joint,
        *,
        pos: Any = (0, 0, 0),
        quat: Any = (0, 0, 0, 1),
        mass: float | str | None = None,
        inertia: Any = None,
        com: Any = None,
        linear_velocity: Any = (0, 0, 0),
        angular_velocity: Any = (0, 0, 0),
    ) -> None:
        label = f"Body '{name}'"
        if not isinstance(joint, Joint):
            raise ModelError(f"{label} needs a joint, such as cs.Revolute('name'), not {joint!r}.")
        self._builder = builder
        self.name, self.parent, self.joint = name, parent, joint  # parent 0 is the world
        self.pos = vector(pos, "m", f"{label} pos")
        self.quat = direction(quat, f"{label} quat", 4)
        self.mass = None if mass is None else not_negative(mass, "kg", f"{label} mass")
        self.inertia = None if inertia is None else inertia_matrix(inertia, f"{label} inertia")
        self.com = None if com is None else vector(com, "m", f"{label} com")
        self.linear_velocity = vector(linear_velocity, "m/s", f"{label} linear_velocity")
        self.angular_velocity = vector(angular_velocity, "rad/s", f"{label} angular_velocity")
        if joint.kind != FLOATING and (self.linear_velocity.any() or self.angular_velocity.any()):
            raise ModelError(f"{label} is not free, so give its velocity to its joint instead.")
        self.index = builder._register(self)

    def add_child(self, name: str, joint: Joint, **properties: Any) -> "Body":
        """Add a body on a joint. The properties are those of `add_body`, relative to this body."""
        return Body(self._builder, name, self.index, joint, **properties)


class ModelBuilder:
    """Collects bodies and joints; `build` checks them and returns a Model."""

    def __init__(self) -> None:
        self.options = Options()
        self._bodies: dict[str, Body] = {}
        self._joints: dict[str, Body] = {}

    def add_body(self, name: str, fixed: bool = False, **properties: Any) -> Body:
        """Add a free body, or one fixed to the world.

        Properties: `pos` (m), `quat` (x, y, z, w), `mass` (kg), `inertia` (kg m^2, about `com`),
        `com` (m, in the body's frame) and, if free, `linear_velocity` and `angular_velocity`.
        """
        return Body(self, name, 0, Fixed() if fixed else Floating(), **properties)

    def add_robot(
        self,
        path: str | os.PathLike[str],
        fixed: bool = True,
        *,
        pos: Any = (0, 0, 0),
        quat: Any = (0, 0, 0, 1),
        prefix: str = "",
    ) -> Body:
        """Add the links and joints of a URDF file, their names after `prefix`; return its root."""
        from physics.urdf import read_urdf

        return read_urdf(self, path, fixed, pos, quat, prefix)

    def body(self, name: str) -> Body:
        if name.lower() not in self._bodies:
            raise UnknownNameError(f"No body is named '{name}'. {suggest(name, self._bodies)}")
        return self._bodies[name.lower()]

    def _register(self, body: Body) -> int:
        names = [("body", body.name, self._bodies)]
        if body.joint.name is not None:
            names.append(("joint", body.joint.name, self._joints))
        for kind, name, taken in names:
            if not isinstance(name, str) or not name:
                raise ModelError(f"A {kind} needs a name, not {name!r}.")
            if name.lower() in taken:
                raise ModelError(f"There is a {kind} named '{name}' already. Rename one.")
        for _, name, taken in names:
            taken[name.lower()] = body
        return len(self._bodies)

    def build(self) -> "Model":
        """Return a model that later changes to this builder do not affect."""
        from physics.model import Model

        return Model(copy.deepcopy(self))
