"""A half bridge: the mean of v(out, common) is duty * v(supply, common)."""

from components import api as cs
from components.parts._bridge import Legs, _Bridge


class OneLeg(Legs):
    out: cs.Pin
    duty: float = cs.command(0.0, limits=(0.0, 1.0))
    _wanted: float = cs.state()
    _closes_at: float = cs.state()
    _closed: float = cs.state()

    def pre_step(self, circuit: cs.CircuitView) -> None:
        self._supply_voltage = circuit.voltage(self.supply, self.common)
        if not self.averaged:
            self._wanted, self._closes_at, self._closed = self._modulate(
                circuit, self.duty, self.enabled, self._wanted, self._closes_at
            )

    def step(self, circuit: cs.CircuitView) -> None:
        if self.averaged and self.enabled:
            self._stamp_mean(circuit, self.out, self.duty, 0.5 * self.duty * (1.0 - self.duty))
        else:
            self._stamp_switches(circuit, self.out, 0.0 if self.averaged else self._closed)


class HalfBridge(_Bridge):
    """Switches `out` between `supply` and `common`; set `duty`, from 0 to 1."""

    circuit_logic = OneLeg
