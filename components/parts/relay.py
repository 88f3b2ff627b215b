"""A changeover relay. Each contact touches only while the armature is at its own end."""

from components import api as cs
from components.actuation.armature import Armature, ArmatureData, MagnetCoil, _Electromagnet

_AT_STOP = 1e-9  # of the travel


class RelayData(ArmatureData):
    contact: int = cs.to_circuit(-1, doc="1 on normally_open, -1 on normally_closed, 0 between")


class RelayCircuit(MagnetCoil):
    common: cs.Pin
    normally_open: cs.Pin
    normally_closed: cs.Pin
    user_data: RelayData
    contact_resistance: float = cs.param(0.05, unit="ohm", positive=True)
    off_resistance: float = cs.param(1e9, unit="ohm", positive=True)
    contact_rating: float | None = cs.rating("contact_current", unit="A", averaged_over=1.0)
    contact_current: float = cs.state(unit="A", doc="into common")

    def conductance(self, side: int) -> float:
        touches = self.user_data.contact == side
        return 1.0 / (self.contact_resistance if touches else self.off_resistance)

    def pre_step(self, circuit: cs.CircuitView) -> None:
        self.read_coil(circuit)
        made = self.conductance(1) * circuit.voltage(self.common, self.normally_open)
        rested = self.conductance(-1) * circuit.voltage(self.common, self.normally_closed)
        self.contact_current = made + rested

    def step(self, circuit: cs.CircuitView) -> None:
        self.stamp_coil(circuit)
        circuit.stamp_conductance_dynamic(self.common, self.normally_open, self.conductance(1))
        circuit.stamp_conductance_dynamic(self.common, self.normally_closed, self.conductance(-1))


class RelayArmature(Armature):
    user_data: RelayData

    def after_physics(self) -> None:
        self.read_armature()
        self.user_data.contact = int(self.closure > 1.0 - _AT_STOP) - int(self.closure < _AT_STOP)


class Relay(_Electromagnet):
    """A relay with a moving armature, so that it pulls in and drops out at different currents."""

    circuit_logic = RelayCircuit
    component_logic = RelayArmature
