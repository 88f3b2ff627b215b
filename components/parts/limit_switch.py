"""A limit switch, which is pressed while its joint is at or beyond a place."""

from typing import Any

from components import api as cs
from components.parts._sensing import OPEN
from components.parts._trip import Cam, Trip, check_place


class LimitContact(Trip):
    a: cs.Pin
    b: cs.Pin
    side: str = cs.param("above", choices=("above", "below"), doc="on which it is pressed")
    normally_closed: bool = cs.param(False)
    resistance: float = cs.param(0.05, unit="ohm", positive=True, doc="when closed")

    def _depth(self) -> tuple[float, float]:
        sign = 1.0 if self.side == "above" else -1.0
        return sign * self.user_data._position, sign * self.user_data._rate

    def step(self, circuit: cs.CircuitView) -> None:
        closed = self._is_active(circuit) != self.normally_closed
        circuit.stamp_conductance_dynamic(self.a, self.b, 1.0 / self.resistance if closed else OPEN)


class LimitSwitch(cs.Component):
    """A contact that a joint closes, or opens, at an `angle` or a `position`."""

    circuit_logic = LimitContact
    component_logic = Cam
    energy_balance = "heat"

    def derive(self, values: dict[str, Any]) -> None:
        check_place(self.label, values)
