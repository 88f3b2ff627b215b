"""A brushed motor, with a gearbox of ratio N.

    v = R i + L di/dt + ke N w;    torque = N kt i

w and the torque are the output shaft's; inertia, damping and friction are the rotor's.
"""

from typing import Any

from components import api as cs


class MotorData(cs.UserData):
    current: float = cs.to_physics(unit="A")
    speed: float = cs.to_circuit(unit="rad/s", smooth=True, doc="of the output shaft")


class MotorWinding(cs.CircuitLogic):
    plus: cs.Pin
    minus: cs.Pin
    coil: cs.Branch
    user_data: MotorData
    resistance: float = cs.param(unit="ohm", limits=cs.NOT_NEGATIVE)
    inductance: float = cs.param(0.0, unit="H", limits=cs.NOT_NEGATIVE)
    kt: float = cs.param(unit="N*m/A", positive=True)
    ke: float = cs.param(unit="V*s/rad", positive=True, doc="the same as kt unless given")
    gear_ratio: float = cs.param(1.0, doc="rotor turns for one of the shaft; negative reverses")
    torque: float = cs.state(unit="N*m", doc="electromagnetic, at the output shaft")

    def pre_step(self, circuit: cs.CircuitView) -> None:
        self.user_data.current = circuit.current(self.coil)
        self.torque = self.gear_ratio * self.kt * self.user_data.current

    def step(self, circuit: cs.CircuitView) -> None:
        emf = self.ke * self.gear_ratio * self.user_data.speed
        circuit.stamp_winding(
            self.coil, self.plus, self.minus, self.resistance, self.inductance, emf
        )


class MotorRotor(cs.ComponentLogic):
    joint: cs.Rigidbody = cs.own_shaft()
    user_data: MotorData
    kt: float
    gear_ratio: float
    inertia: float = cs.param(0.0, unit="kg*m^2", limits=cs.NOT_NEGATIVE)
    damping: float = cs.param(0.0, unit="N*m*s/rad", limits=cs.NOT_NEGATIVE)
    friction: float = cs.param(0.0, unit="N*m", limits=cs.NOT_NEGATIVE)
    angle: float = cs.state(unit="rad", doc="of the output shaft")

    def initialize(self) -> None:
        self.joint.reflected_inertia = self.inertia * self.gear_ratio**2
        self.joint.reflected_inertia_gear_ratio = self.gear_ratio
        self.joint.apply_joint_damping(self.damping * self.gear_ratio**2)
        self.joint.apply_joint_friction(self.friction * abs(self.gear_ratio))

    def physics_update(self, delta: float) -> None:
        self.joint.apply_torque(self.gear_ratio * self.kt * self.user_data.current)

    def after_physics(self) -> None:
        self.user_data.speed = self.joint.spin_rate
        self.angle = self.joint.hinge_angle


class DCMotor(cs.Component):
    """A brushed motor or gearmotor."""

    circuit_logic = MotorWinding
    component_logic = MotorRotor

    def derive(self, values: dict[str, Any]) -> None:
        for given, other in (("kt", "ke"), ("ke", "kt")):
            if given in values:
                values.setdefault(other, values[given])
