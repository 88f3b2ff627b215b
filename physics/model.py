"""A built mechanism: the builder's objects checked and flattened into read-only arrays."""

import copy
from typing import Any

import numpy as np

from _cosim.errors import UnknownNameError, suggest
from _cosim.record import Floats, Ints, Record, Vectors, storage_of
from physics.builder import ModelBuilder
from physics.inertia import mass_properties
from physics.joints import FIXED, FLOATING, AxisJoint
from physics.spatial import Quaternions, Symmetrics, compose, cross, rotate


class Tree(Record):
    """Bodies come after their parents; body 0 is the world.

    A free body has seven coordinates (its centre of mass, and its quaternion) and six degrees of
    freedom (the velocity of that centre, and its angular velocity, both in the world).
    """

    # One for each body.
    parent: Ints
    root: Ints  # the first moving body on the way from the world; 0 for one that cannot move
    kind: Ints  # of its joint
    first_q: Ints
    first_dof: Ints
    offset: Vectors  # m, of its frame in its parent's, with the joint at zero
    rotation: Quaternions
    axis: Vectors  # in its own frame
    mass: Floats  # kg
    com: Vectors  # m, in its own frame
    inertia: Symmetrics  # kg m^2, about its centre of mass, in its own frame
    lower: Floats  # the joint's limits
    upper: Floats
    damping: Floats
    friction: Floats

    # One for each degree of freedom.
    dof_body: Ints
    dof_parent: Ints  # the next one towards the root, or -1
    row_start: Ints  # (dofs + 1,) the mass matrix has, in a row, the dof and then its ancestors


class Model:
    """A mechanism, ready for `World` or `Simulation`. Any number of them can share one."""

    def __init__(self, description: ModelBuilder) -> None:
        self._description = description
        self.options = description.options
        bodies = list(description._bodies.values())
        self.body_names = ["world", *(body.name for body in bodies)]
        self.bodies = {name: body.index for name, body in description._bodies.items()}
        self.joints = {name: body.index for name, body in description._joints.items()}
        self._rows = [_WORLD]
        self._dofs: dict[str, list[int]] = {"dof_body": [], "dof_parent": [], "row_start": [0]}
        self._last_dof = [-1]
        self._poses: list[Any] = [(np.zeros(3), (0.0, 0.0, 0.0, 1.0))]
        self.start_q: list[float] = []
        self.start_v: list[float] = []
        for body in bodies:
            self._add(body)
        self.tree = Tree.from_rows(self._rows)
        for name, values in self._dofs.items():
            setattr(self.tree, name, values)
        for array in storage_of(self.tree):
            array.flags.writeable = False

    def _add(self, body: Any) -> None:
        joint = body.joint
        parent = 0 if joint.kind == FLOATING else body.parent
        mass, com, inertia = mass_properties(body)
        row = _WORLD | {
            "parent": parent,
            "root": self._rows[parent]["root"] or (0 if joint.kind == FIXED else body.index),
            "kind": joint.kind,
            "first_q": len(self.start_q),
            "first_dof": len(self.start_v),
            "offset": body.pos,
            "rotation": body.quat,
            "mass": mass,
            "com": com,
            "inertia": inertia[(0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)],
        }
        origin, quat = self._poses[body.parent]
        origin, quat = origin + rotate(quat, body.pos), compose(quat, body.quat)
        self._poses.append((origin, quat))
        if isinstance(joint, AxisJoint):
            row |= {"axis": joint.axis, "damping": joint.damping, "friction": joint.friction}
            row["lower"], row["upper"] = joint.limits
            self.start_q.append(joint.position)
            self.start_v.append(joint.velocity)
        elif joint.kind == FLOATING:
            arm, spin = rotate(quat, com), body.angular_velocity
            self.start_q += [*(origin + arm), *quat]
            self.start_v += [*(body.linear_velocity + cross(spin, arm)), *spin]
        self._rows.append(row)
        last, starts = self._last_dof[parent], self._dofs["row_start"]
        for dof in range(row["first_dof"], len(self.start_v)):
            self._dofs["dof_body"].append(body.index)
            self._dofs["dof_parent"].append(last)
            starts.append(starts[-1] + 1 + (starts[last + 1] - starts[last] if last >= 0 else 0))
            last = dof
        self._last_dof.append(last)

    def builder(self) -> ModelBuilder:
        """Return a builder that starts from a copy of this mechanism."""
        return copy.deepcopy(self._description)

    def find(self, kind: str, name: str) -> int:
        """Return the number of a "body", or of the child of a "joint"."""
        names = self.bodies if kind == "body" else self.joints
        if name.lower() not in names:
            raise UnknownNameError(f"No {kind} is named '{name}'. {suggest(name, names)}")
        return names[name.lower()]

    def label(self, body: int) -> str:
        """Name a body by its joint, if that has a name."""
        joints = [name for name, child in self.joints.items() if child == body]
        return f"joint '{joints[0]}'" if joints else f"body '{self.body_names[body]}'"


_WORLD: dict[str, Any] = {
    **dict.fromkeys(("parent", "root", "kind", "first_q", "first_dof"), 0),
    **dict.fromkeys(("mass", "damping", "friction"), 0.0),
    **dict.fromkeys(("offset", "axis", "com"), (0.0, 0.0, 0.0)),
    "rotation": (0.0, 0.0, 0.0, 1.0),
    "inertia": (0.0,) * 6,
    "lower": -np.inf,
    "upper": np.inf,
}
