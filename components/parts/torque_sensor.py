"""A torque sensor in a joint: a shaft's if it is a hinge, a reaction sensor if it is fixed."""

from components import api as cs
from components.parts._strain_bridge import Flexure, StrainBridge


class TorqueSensorShaft(Flexure):
    joint: cs.Rigidbody
    capacity: float = cs.param(unit="N*m", positive=True)
    axis: str = cs.param(
        "hinge", choices=("hinge", "x", "y", "z"), doc="the hinge's, or one of the child's frame"
    )
    overload: float | None = cs.rating("torque", unit="N*m")
    torque: float = cs.state(unit="N*m", doc="of the parent on the child")
    _x: float = cs.derived()  # the axis, in the child's frame
    _y: float = cs.derived()
    _z: float = cs.derived()

    def initialize(self) -> None:
        if self.axis != "hinge":
            self._x, self._y, self._z = (float(self.axis == name) for name in "xyz")
        elif self.joint.is_hinge:
            self._x, self._y, self._z = self.joint.to_local(self.joint.hinge_axis)
        else:
            raise cs.ModelError("Its joint is not a hinge, so give it axis=x, y or z.")

    def after_physics(self) -> None:
        x, y, z = self.joint.joint_torque_local
        self.torque = self._x * x + self._y * y + self._z * z
        self._strain(self.torque / self.capacity)


class TorqueSensor(cs.Component):
    """A strain-gauge bridge that reads the torque which a joint carries."""

    circuit_logic = StrainBridge
    component_logic = TorqueSensorShaft
    energy_balance = "heat"
