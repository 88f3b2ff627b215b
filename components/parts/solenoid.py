"""A solenoid whose 1/L is linear in the position x, from 0 (open) to the stroke (closed).

    d(flux)/dt = v - R i, where flux = L(x) i;    force = -(flux^2 / 2) d(1/L)/dx

The force is linear in the flux squared, so that is what crosses to physics.
"""

from typing import Any

from components import api as cs


class SolenoidData(cs.UserData):
    _flux_squared: float = cs.to_physics(unit="Wb^2")
    _closure: float = cs.to_circuit(smooth=True, limits=(0.0, 1.0))  # x over the stroke


class SolenoidCoil(cs.CircuitLogic):
    plus: cs.Pin
    minus: cs.Pin
    coil: cs.Branch
    user_data: SolenoidData
    resistance: float = cs.param(unit="ohm", limits=cs.NOT_NEGATIVE)
    inductance_open: float = cs.param(unit="H", positive=True)
    inductance_closed: float = cs.param(unit="H", positive=True)
    current: float = cs.state(unit="A")
    flux: float = cs.state(unit="Wb", doc="linked with the coil")

    def inductance(self) -> float:
        closure = self.user_data._closure
        return 1.0 / ((1.0 - closure) / self.inductance_open + closure / self.inductance_closed)

    def pre_step(self, circuit: cs.CircuitView) -> None:
        self.current = circuit.current(self.coil)
        self.flux = self.inductance() * self.current
        self.user_data._flux_squared = self.flux * self.flux

    def step(self, circuit: cs.CircuitView) -> None:
        circuit.stamp_winding(self.coil, self.plus, self.minus, self.resistance, self.inductance())


class SolenoidPlunger(cs.ComponentLogic):
    joint: cs.Rigidbody = cs.own_slide()
    user_data: SolenoidData
    inductance_open: float
    inductance_closed: float
    stroke: float = cs.param(unit="m", positive=True)
    mass: float = cs.param(0.0, unit="kg", limits=cs.NOT_NEGATIVE, doc="of the plunger")
    spring: float = cs.param(0.0, unit="N/m", limits=cs.NOT_NEGATIVE)
    preload: float = cs.param(0.0, unit="N", doc="of the spring, when open")
    damping: float = cs.param(0.0, unit="N*s/m", limits=cs.NOT_NEGATIVE)
    friction: float = cs.param(0.0, unit="N", limits=cs.NOT_NEGATIVE)
    position: float = cs.state(unit="m")
    speed: float = cs.state(unit="m/s")
    force: float = cs.state(unit="N", doc="magnetic")

    def initialize(self) -> None:
        self.joint.added_mass = self.mass
        self.joint.apply_joint_limits(0.0, self.stroke)
        self.joint.apply_joint_damping(self.damping)
        self.joint.apply_joint_friction(self.friction)

    def physics_update(self, delta: float) -> None:
        gradient = (1.0 / self.inductance_open - 1.0 / self.inductance_closed) / self.stroke
        self.force = 0.5 * self.user_data._flux_squared * gradient
        self.joint.apply_force(self.force - self.preload - self.spring * self.joint.slide_position)

    def after_physics(self) -> None:
        self.position = self.joint.slide_position
        self.speed = self.joint.slide_speed
        self.user_data._closure = self.position / self.stroke


class Solenoid(cs.Component):
    """A pull solenoid with a return spring and two inelastic stops."""

    circuit_logic = SolenoidCoil
    component_logic = SolenoidPlunger

    def derive(self, values: dict[str, Any]) -> None:
        if values.get("inductance_closed", float("inf")) <= values.get("inductance_open", 0.0):
            raise cs.ModelError(
                f"{self.label}: inductance_closed must exceed inductance_open, or it would not "
                "pull. Swap them."
            )
