"""An H-bridge with bipolar PWM: four switches, each with a body diode.

In each period, `a` is high and `b` low for the middle (1 + duty) / 2, and the reverse for the rest,
so the mean of v(a, b) is duty * v(supply, common). A switch closes one dead time after it is told
to, and opens at once. A new duty acts at once.
"""

import math
from collections.abc import Iterator
from typing import Any

from circuits.devices.diode import Diode
from components import api as cs


class BridgeSwitches(cs.CircuitLogic):
    supply: cs.Pin
    common: cs.Pin
    a: cs.Pin
    b: cs.Pin
    frequency: float = cs.param(20e3, unit="Hz", positive=True)
    dead_time: float = cs.param(0.0, unit="s", limits=cs.NOT_NEGATIVE)
    on_resistance: float = cs.param(0.02, unit="ohm", positive=True, doc="of each switch")
    off_resistance: float = cs.param(1e6, unit="ohm", positive=True)
    duty: float = cs.command(0.0, limits=(-1.0, 1.0))
    enabled: bool = cs.command(True, doc="if not, all four switches are open")
    _wanted: float = cs.state()  # 1 forward, -1 reverse, 0 off
    _closes_at: float = cs.state()
    _closed: float = cs.state()

    def pre_step(self, circuit: cs.CircuitView) -> None:
        cycle = math.floor(circuit.time * self.frequency)
        rest = 0.25 * (1.0 - self.duty)  # of a period, at each of its ends
        rise, fall = (cycle + rest) / self.frequency, (cycle + 1.0 - rest) / self.frequency
        if not self.enabled or abs(self.duty) == 1.0:
            wanted = self.duty if self.enabled else 0.0
        elif not circuit.reached(rise):
            wanted = -1.0
            circuit.request_time(rise)
        elif not circuit.reached(fall):
            wanted = 1.0
            circuit.request_time(fall)
        else:
            wanted = -1.0
            circuit.request_time((cycle + 1.0 + rest) / self.frequency)
        if wanted != self._wanted:
            self._wanted = wanted
            self._closes_at = circuit.time + self.dead_time
        self._closed = wanted if circuit.reached(self._closes_at) else 0.0
        circuit.request_time(self._closes_at)

    def step(self, circuit: cs.CircuitView) -> None:
        forward = 1.0 / (self.on_resistance if self._closed > 0.0 else self.off_resistance)
        reverse = 1.0 / (self.on_resistance if self._closed < 0.0 else self.off_resistance)
        circuit.stamp_conductance_dynamic(self.supply, self.a, forward)
        circuit.stamp_conductance_dynamic(self.b, self.common, forward)
        circuit.stamp_conductance_dynamic(self.supply, self.b, reverse)
        circuit.stamp_conductance_dynamic(self.a, self.common, reverse)


class HBridge(cs.Component):
    """Drives a load between `a` and `b`; set `duty`, from -1 to 1, from a controller."""

    circuit_logic = BridgeSwitches
    diode_saturation_current: float = cs.param(1e-12, unit="A", positive=True)

    def derive(self, values: dict[str, Any]) -> None:
        if values["dead_time"] * values["frequency"] >= 0.5:
            raise cs.ModelError(
                f"{self.label}: a dead_time of {values['dead_time']:g} s takes half the period or "
                "more, so no switch would close. Shorten it."
            )

    def parts(self) -> Iterator[Diode]:
        for leg in "ab":
            yield Diode(f"high_{leg}", leg, "supply", self.diode_saturation_current)
            yield Diode(f"low_{leg}", "common", leg, self.diode_saturation_current)
