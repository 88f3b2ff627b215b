"""A step/direction chopper: two H-bridges that hold the currents I cos(angle) and I sin(angle).

The angle turns by a quarter of a cycle over `microsteps` steps. At each tick of its clock a bridge
puts the supply across its winding, in the sense that takes the current towards its target; from
when it gets there until the next tick, it shorts the winding (slow decay). The mean current thus
falls short by v / (2 L f), v being the winding's mean voltage, and that is the averaged model.
"""

import math
from collections.abc import Iterator

from circuits.devices.diode import Diode
from components import api as cs
from components.parts._bridge import Switches, body_diodes

_INPUT_RESISTANCE = 100e3  # ohm, from `step_input` and `direction` to `common`
_NEAR = 1e-3  # of the full current: the target has been reached
_SHORTFALL = 0.02  # of the full current at the full voltage, when L is not known


class Choppers(Switches):
    a_plus: cs.Pin
    a_minus: cs.Pin
    b_plus: cs.Pin
    b_minus: cs.Pin
    step_input: cs.Pin
    direction: cs.Pin
    frequency = 30e3
    on_resistance = 0.2
    current: float = cs.command(1.0, unit="A", limits=cs.NOT_NEGATIVE, doc="the peak in a winding")
    microsteps: int = cs.param(16, positive=True, doc="in one full step")
    threshold: float = cs.param(1.5, unit="V", doc="of the two logic inputs")
    step_rate: float = cs.command(0.0, unit="1/s", doc="of its own pulse generator; signed")
    steps: int = cs.state(0, doc="the microsteps taken, less those taken back")
    target_a: float = cs.state(unit="A")
    target_b: float = cs.state(unit="A")
    _was_high: bool = cs.state(True)
    _progress: float = cs.state()  # of the pulse generator towards its next step, from -1 to 1
    _time: float = cs.state()
    _ticks: float = cs.state()
    _drive_a: float = cs.state()  # 1 or -1, or 0 while it decays
    _drive_b: float = cs.state()
    _current_a: float = cs.state()
    _current_b: float = cs.state()

    def pre_step(self, circuit: cs.CircuitView) -> None:
        self._supply_voltage = circuit.voltage(self.supply, self.common)
        self._count_steps(circuit)
        angle = 0.5 * math.pi * self.steps / self.microsteps
        self.target_a = self.current * math.cos(angle)
        self.target_b = self.current * math.sin(angle)
        if not self.averaged:
            self._chop_both(circuit)
        self._time = circuit.time

    def _count_steps(self, circuit: cs.CircuitView) -> None:
        is_high = circuit.voltage(self.step_input, self.common) > self.threshold
        if is_high and not self._was_high:
            self.steps += 1 if circuit.voltage(self.direction, self.common) > self.threshold else -1
        self._was_high = is_high
        if self.step_rate != 0.0:
            self._progress += self.step_rate * (circuit.time - self._time)
            whole = int(self._progress * (1.0 + 1e-6))
            self.steps += whole
            self._progress -= whole
            left = math.copysign(1.0, self.step_rate) - self._progress
            circuit.request_time(circuit.time + left / self.step_rate)

    def _chop_both(self, circuit: cs.CircuitView) -> None:
        ticked = circuit.reached(self._ticks / self.frequency)
        if ticked:
            self._ticks = math.floor(circuit.time * self.frequency + 1e-6) + 1.0
        circuit.request_time(self._ticks / self.frequency)
        a = self._winding_current(circuit, self.a_plus, self._drive_a)
        b = self._winding_current(circuit, self.b_plus, self._drive_b)
        gained_a, gained_b = a - self._current_a, b - self._current_b
        self._drive_a = self._chop(circuit, ticked, self._drive_a, self.target_a - a, gained_a)
        self._drive_b = self._chop(circuit, ticked, self._drive_b, self.target_b - b, gained_b)
        self._current_a, self._current_b = a, b

    def _winding_current(self, circuit: cs.CircuitView, plus: int, drive: float) -> float:
        rail = self.supply if drive > 0.0 else self.common
        return circuit.voltage(rail, plus) / self.on_resistance if self.enabled else 0.0

    def _chop(
        self, circuit: cs.CircuitView, ticked: bool, drive: float, error: float, gained: float
    ) -> float:
        """Return a bridge's new drive, and ask for a time point where it will reach its target."""
        near = _NEAR * self.current
        if ticked:
            return math.copysign(1.0, error) if abs(error) > near else 0.0
        if drive * error <= near:
            return 0.0
        if drive * gained > 0.0:
            circuit.request_time(circuit.time + (circuit.time - self._time) * error / gained)
        return drive

    def step(self, circuit: cs.CircuitView) -> None:
        circuit.stamp_conductance_dynamic(self.step_input, self.common, 1.0 / _INPUT_RESISTANCE)
        circuit.stamp_conductance_dynamic(self.direction, self.common, 1.0 / _INPUT_RESISTANCE)
        self._stamp_bridge(circuit, self.a_plus, self.a_minus, self._drive_a, self.target_a)
        self._stamp_bridge(circuit, self.b_plus, self.b_minus, self._drive_b, self.target_b)

    def _stamp_bridge(
        self, circuit: cs.CircuitView, plus: int, minus: int, drive: float, target: float
    ) -> None:
        closed = 1.0 if self.enabled and not self.averaged else 0.0
        self._stamp_switches(circuit, plus, closed if drive > 0.0 else -closed)
        self._stamp_switches(circuit, minus, closed if drive < 0.0 else -closed)
        if self.enabled and self.averaged:
            self._stamp_regulator(circuit, plus, minus, target)

    def _stamp_regulator(
        self, circuit: cs.CircuitView, plus: int, minus: int, target: float
    ) -> None:
        """Stamp v = gain (target - i) - 2 R i, whose first term cannot exceed the supply."""
        rail, across = circuit.voltage(self.supply, self.common), circuit.voltage(plus, minus)
        if self.load_inductance is None:
            gain = max(self._supply_voltage, 1.0) / (_SHORTFALL * max(self.current, 1e-3))
        else:
            gain = 2.0 * self.load_inductance * self.frequency
        siemens = 1.0 / (gain + 2.0 * self.on_resistance)
        current = siemens * (gain * target - across)
        applied = gain * (target - current)
        if abs(applied) >= rail:
            self._stamp_switches(circuit, plus, math.copysign(1.0, applied))
            self._stamp_switches(circuit, minus, -math.copysign(1.0, applied))
            return
        duty = applied / rail
        circuit.stamp_nonlinear_current(plus, minus, -current, siemens)
        # The supply gives duty * current, which is not linear in the winding's voltage.
        slope = siemens * (gain * current - applied) / rail
        circuit.stamp_transconductance(self.supply, self.common, plus, minus, slope)
        circuit.stamp_current_source(self.supply, self.common, duty * current - slope * across)
        # Hold the winding midway between the rails, where no diode conducts.
        for pin in (plus, minus):
            for end, rail_pin in ((plus, self.supply), (minus, self.common)):
                circuit.stamp_transconductance(pin, self.common, end, rail_pin, siemens)


class StepperDriver(cs.Component):
    """Drives a two-phase stepper: a rising edge of the step goes forward if `direction` is high."""

    circuit_logic = Choppers
    energy_balance = "heat"
    max_voltage: float | None = cs.rating("_supply_voltage", unit="V")

    def parts(self) -> Iterator[Diode]:
        return body_diodes(self.pins[2:6], self.diode_saturation_current)
