"""A handle on one body and its joint, for hooks and for plain Python alike."""

import math
from typing import Any

import numpy as np

from _cosim import contract
from _cosim.contract import Gate
from _cosim.errors import ContractError, ModelError, UnknownAttributeError, suggest
from _cosim.native import call, scalar_or_vector
from _cosim.record import Floats, Record
from physics.checks import direction, vector
from physics.joints import FLOATING, PRISMATIC, REVOLUTE
from physics.spatial import ZERO, Vec, add, cross, get, get_quat, norm, put, rotate, unrotate
from physics.state import REFRESH, Mechanism


class Rigidbody(Record):
    """Values are SI, and vectors are in the world. What is applied stays until it is changed."""

    _mechanism: Mechanism
    _body: int
    _row: int  # of `Pushes`
    _gate: Gate

    def __setattr__(self, name: str, value: Any) -> None:
        member = getattr(type(self), name, None)
        if member is None or (isinstance(member, property) and member.fset is None):
            settable = [n for n, m in vars(Rigidbody).items() if getattr(m, "fset", None)]
            raise UnknownAttributeError(f"'{name}' cannot be set. {suggest(name, settable)}")
        super().__setattr__(name, value)

    def _check_push(self, value: float, least: float = -math.inf) -> None:
        if self._gate.phase == contract.UPDATE:
            raise ContractError(_NO_PUSH_FROM_UPDATE)
        if value < least:
            raise ModelError("Friction, damping, mass and inertia cannot be negative.")
        if not abs(value) < math.inf:
            raise ModelError("It applied a value that is not finite (NaN or inf). Check its maths.")

    def _check_hinge(self) -> None:
        if self._mechanism.tree.kind[self._body] != REVOLUTE:
            raise ModelError(
                "That needs a hinge, but this joint is not revolute. Name one that is."
            )

    def _check_slide(self) -> None:
        if self._mechanism.tree.kind[self._body] != PRISMATIC:
            raise ModelError(
                "That needs a slide, but this joint is not prismatic. Name one that is."
            )

    def _check_axis(self) -> None:
        if not self.is_hinge and self._mechanism.tree.kind[self._body] != PRISMATIC:
            raise ModelError("That needs a revolute or a prismatic joint. Name one that is.")

    def apply_torque(self, torque: Any) -> None:
        """Apply N m: a number acts about the hinge, on child and parent; a vector is external."""
        is_scalar, x, y, z = scalar_or_vector(torque)
        self._check_push(x + y + z)
        if is_scalar:
            self._check_hinge()
        pushes = self._mechanism.pushes
        put(pushes.torque, self._row, ZERO if is_scalar else (x, y, z))
        if self.is_hinge:
            pushes.effort[self._row] = x if is_scalar else 0.0

    def apply_force(self, force: Any) -> None:
        """Apply N: a number acts along the slide, on child and parent; a vector at the centre."""
        is_scalar, x, y, z = scalar_or_vector(force)
        self._check_push(x + y + z)
        if is_scalar:
            self._check_slide()
        pushes = self._mechanism.pushes
        put(pushes.force, self._row, ZERO if is_scalar else (x, y, z))
        if not self.is_hinge:
            pushes.effort[self._row] = x if is_scalar else 0.0

    def apply_joint_friction(self, breakaway: float) -> None:
        """Add dry friction to the joint, in N m or N. It holds a joint that is pushed by less."""
        self._check_push(breakaway, 0.0)
        self._check_axis()
        self._mechanism.pushes.friction[self._row] = breakaway

    def apply_joint_damping(self, damping: float) -> None:
        """Add viscous friction to the joint, in N m s/rad or N s/m. Any amount is stable."""
        self._check_push(damping, 0.0)
        self._check_axis()
        self._mechanism.pushes.damping[self._row] = damping

    def apply_joint_limits(self, lower: float, upper: float) -> None:
        """Add inelastic stops to the joint, in rad or m."""
        self._check_push(0.0)
        self._check_axis()
        if not lower <= upper:
            raise ModelError("The lower limit is above the upper. Give them in that order.")
        self._mechanism.pushes.lower[self._row] = lower
        self._mechanism.pushes.upper[self._row] = upper

    def couple_joint(
        self,
        leader: "Rigidbody",
        ratio: float = 1.0,
        backlash: float = 0.0,
        friction: float = math.inf,
    ) -> None:
        """Make this joint move `ratio` times as far as another, from where they are now.

        As a gear it has `backlash` of free play. Given `friction`, in N m or N at this joint, it is
        a clutch: it locks under less, slips under more, and lets go at 0.
        """
        self._check_push(ratio + backlash)
        self._check_axis()
        if not (backlash >= 0.0 and friction >= 0.0) or (backlash > 0.0 and friction < math.inf):
            raise ModelError("A coupling takes a backlash or a friction, and neither is negative.")
        if leader._body == self._body:
            raise ModelError("A joint cannot be coupled to itself. Name another.")
        pushes, row = self._mechanism.pushes, self._row
        is_new = pushes.leader[row] != leader._body or pushes.ratio[row] != ratio
        if is_new or pushes.grip[row] < math.inf:
            pushes.offset[row] = self.joint_position - ratio * leader.joint_position
        pushes.leader[row], pushes.ratio[row] = leader._body, ratio
        pushes.backlash[row], pushes.grip[row] = backlash, friction

    @property
    def reflected_inertia(self) -> float:
        """A rotor's inertia as the joint feels it (N^2 J), in kg m^2; in kg on a slide."""
        return self._mechanism.pushes.reflected_inertia[self._row]

    @reflected_inertia.setter
    def reflected_inertia(self, inertia: float) -> None:
        self._check_push(inertia, 0.0)
        self._check_axis()
        self._mechanism.pushes.reflected_inertia[self._row] = inertia

    @property
    def reflected_inertia_gear_ratio(self) -> float:
        """Turns of that rotor for one of the joint (N). It decides the reaction on the housing."""
        return self._mechanism.pushes.gear_ratio[self._row]

    @reflected_inertia_gear_ratio.setter
    def reflected_inertia_gear_ratio(self, ratio: float) -> None:
        self._check_push(ratio)
        if ratio == 0.0:
            raise ModelError("A gear ratio cannot be 0. Give 1 for a direct drive.")
        self._mechanism.pushes.gear_ratio[self._row] = ratio

    @property
    def added_mass(self) -> float:
        """Mass, in kg, that rides at the body's centre of mass, such as a plunger."""
        return self._mechanism.pushes.added_mass[self._row]

    @added_mass.setter
    def added_mass(self, mass: float) -> None:
        self._check_push(mass, 0.0)
        self._mechanism.pushes.added_mass[self._row] = mass

    @property
    def is_hinge(self) -> bool:
        return self._mechanism.tree.kind[self._body] == REVOLUTE

    @property
    def joint_position(self) -> float:
        """The position of a hinge, in rad, or of a slide, in m."""
        self._check_axis()
        return self._mechanism.state.q[self._mechanism.tree.first_q[self._body]]

    @joint_position.setter
    def joint_position(self, position: float) -> None:
        self._check_axis()
        tree = self._mechanism.tree
        (value,) = vector(position, "rad" if self.is_hinge else "m", "The joint's position", 1)
        low, high = tree.lower[self._body], tree.upper[self._body]
        if not low <= value <= high:
            raise ModelError(f"The joint cannot be at {value:g}; its limits are {low:g}, {high:g}.")
        self._set_state([value], [self.joint_velocity])

    @property
    def joint_velocity(self) -> float:
        self._check_axis()
        return self._mechanism.state.v[self._mechanism.tree.first_dof[self._body]]

    @joint_velocity.setter
    def joint_velocity(self, velocity: float) -> None:
        value = vector(velocity, "rad/s" if self.is_hinge else "m/s", "The joint's velocity", 1)
        self._set_state([self.joint_position], list(value))

    @property
    def hinge_angle(self) -> float:
        """In rad, counting whole turns."""
        self._check_hinge()
        return self.joint_position

    @hinge_angle.setter
    def hinge_angle(self, value: float) -> None:
        self._check_hinge()
        self.joint_position = value

    @property
    def spin_rate(self) -> float:
        """In rad/s about the hinge, relative to the parent."""
        self._check_hinge()
        return self.joint_velocity

    @spin_rate.setter
    def spin_rate(self, value: float) -> None:
        self._check_hinge()
        self.joint_velocity = value

    @property
    def slide_position(self) -> float:
        self._check_slide()
        return self.joint_position

    @slide_position.setter
    def slide_position(self, value: float) -> None:
        self._check_slide()
        self.joint_position = value

    @property
    def slide_speed(self) -> float:
        self._check_slide()
        return self.joint_velocity

    @slide_speed.setter
    def slide_speed(self, value: float) -> None:
        self._check_slide()
        self.joint_velocity = value

    @property
    def hinge_axis(self) -> Floats:
        """The unit axis of the hinge or slide."""
        self._check_axis()
        m = self._mechanism
        quat = get_quat(m.state.orientation, self._body)
        return np.array(rotate(quat, get(m.tree.axis, self._body)))

    @property
    def position(self) -> Floats:
        """The origin of the body's frame."""
        return np.array(get(self._mechanism.state.position, self._body))

    @position.setter
    def position(self, position: Any) -> None:
        self._place(position=vector(position, "m", "position"))

    @property
    def orientation(self) -> Floats:
        """A quaternion (x, y, z, w)."""
        return np.array(get_quat(self._mechanism.state.orientation, self._body))

    @orientation.setter
    def orientation(self, orientation: Any) -> None:
        self._place(orientation=direction(orientation, "orientation", 4))

    @property
    def center_of_mass(self) -> Floats:
        return np.array(get(self._mechanism.state.centre, self._body))

    @property
    def linear_velocity(self) -> Floats:
        """The velocity of `position`."""
        return np.array(get(self._mechanism.state.linear_velocity, self._body))

    @linear_velocity.setter
    def linear_velocity(self, velocity: Any) -> None:
        self._place(linear_velocity=vector(velocity, "m/s", "linear_velocity"))

    @property
    def angular_velocity(self) -> Floats:
        return np.array(get(self._mechanism.state.angular_velocity, self._body))

    @angular_velocity.setter
    def angular_velocity(self, velocity: Any) -> None:
        self._place(angular_velocity=vector(velocity, "rad/s", "angular_velocity"))

    def _place(self, **changes: Floats) -> None:
        """Change one of a free body's position, orientation and velocities, keeping the others."""
        tree = self._mechanism.tree
        if tree.kind[self._body] != FLOATING:
            raise ModelError(
                f"Only a free body's {next(iter(changes))} can be set. For one on a hinge or a "
                "slide, set joint_position or joint_velocity."
            )
        origin, quat, velocity, spin = (
            changes.get(name, getattr(self, name))
            for name in ("position", "orientation", "linear_velocity", "angular_velocity")
        )
        arm = np.array(rotate(tuple(quat), get(tree.com, self._body)))
        self._set_state([*(origin + arm), *quat], [*(velocity + np.cross(spin, arm)), *spin])

    def _set_state(self, q: list[float], v: list[float]) -> None:
        if not self._gate.phase & (contract.IDLE | contract.INITIALIZE):
            raise ContractError("A hook moves a body by pushing it. Set poses between steps.")
        m = self._mechanism
        first_q, first_dof = m.tree.first_q[self._body], m.tree.first_dof[self._body]
        m.state.q[first_q : first_q + len(q)] = q
        m.state.v[first_dof : first_dof + len(v)] = v
        m.state.last_step, m.task = 0.0, REFRESH
        call(m.run, m, 0)

    def to_world(self, direction: Any) -> Vec:
        """Turn a vector from the body's axes into the world's."""
        quat = get_quat(self._mechanism.state.orientation, self._body)
        return rotate(quat, _three(direction))

    def to_local(self, direction: Any) -> Vec:
        """Turn a vector from the world's axes into the body's."""
        quat = get_quat(self._mechanism.state.orientation, self._body)
        return unrotate(quat, _three(direction))

    def velocity_at(self, point: Any) -> Vec:
        """Return the velocity, in the world, of a point given in the body's frame."""
        state = self._mechanism.state
        swing = cross(get(state.angular_velocity, self._body), self.to_world(point))
        return add(get(state.linear_velocity, self._body), swing)

    @property
    def gravity(self) -> Vec:
        """In m/s^2."""
        gravity = self._mechanism.gravity
        return gravity[0], gravity[1], gravity[2]

    @property
    def mass(self) -> float:
        """In kg, with all that parts have added."""
        pushes, mass = self._mechanism.pushes, self._mechanism.tree.mass[self._body]
        for row in range(len(pushes.body)):
            if pushes.body[row] == self._body:
                mass += pushes.added_mass[row]
        return mass

    @property
    def weight(self) -> float:
        """The mass times the strength of gravity, in N."""
        return self.mass * norm(self.gravity)

    @property
    def joint_force(self) -> Floats:
        """The force, in N, of the parent on this body through its joint, over the last step."""
        return np.array(get(self._mechanism.readings.joint_force, self._body))

    @property
    def joint_force_local(self) -> Floats:
        """`joint_force` in the body's own frame."""
        return np.array(get(self._mechanism.readings.joint_force_local, self._body))

    @property
    def joint_torque(self) -> Floats:
        """The torque, in N m, that goes with `joint_force`, about the origin of the body."""
        return np.array(get(self._mechanism.readings.joint_torque, self._body))

    @property
    def joint_torque_local(self) -> Floats:
        """`joint_torque` in the body's own frame."""
        return np.array(get(self._mechanism.readings.joint_torque_local, self._body))

    @property
    def contact_force(self) -> Floats:
        """The sum of the contact forces on this body over the last step, in N."""
        return np.array(get(self._mechanism.readings.contact_force, self._body))

    @property
    def contact_normal_force(self) -> float:
        """The sum of the sizes of their normal parts, in N. Two jaws of 5 N each read 10 N."""
        return self._mechanism.readings.contact_normal_force[self._body]

    @property
    def contact_torque(self) -> Floats:
        """The torque of the contact forces about the centre of mass, in N m."""
        return np.array(get(self._mechanism.readings.contact_torque, self._body))

    @property
    def contact_point(self) -> Floats:
        """The centre of pressure; zero with no contact."""
        return np.array(get(self._mechanism.readings.contact_point, self._body))

    @property
    def contact_area(self) -> float:
        """The area that bears load, in m^2. A rigid point or edge has none."""
        return self._mechanism.readings.contact_area[self._body]

    @property
    def friction_use(self) -> float:
        """The share of the available friction that is in use: 1 while sliding."""
        return self._mechanism.readings.friction_use[self._body]

    @property
    def in_contact(self) -> bool:
        return bool(self._mechanism.readings.in_contact[self._body] > 0.0)


def _three(value: Any) -> Vec:
    is_scalar, x, y, z = scalar_or_vector(value)
    if is_scalar:
        raise ModelError("A vector has three numbers, not one.")
    return x, y, z


_NO_PUSH_FROM_UPDATE = "It may not push a body here. " + contract.UPDATE_RULE
