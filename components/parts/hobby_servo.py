"""A hobby servo: its goal is (pulse width - neutral_pulse) * angle_per_pulse_width."""

import math

from components import api as cs
from components.actuation.servo import ServoDrive, ServoGears, _Servo

_INPUT = 1e-5  # S, from the signal pin to common
_SHORTEST, _LONGEST = 0.2, 2.0  # of the neutral pulse; others are ignored


class PulseDrive(ServoDrive):
    signal: cs.Pin
    neutral_pulse: float = cs.param(1.5e-3, unit="s", positive=True)
    angle_per_pulse_width: float = cs.param(
        0.5e3 * math.pi, unit="rad/s", doc="as '0.09 deg/us'; negative reverses"
    )
    travel: float = cs.param(math.pi, unit="rad", positive=True, doc="from end to end")
    dead_band: float = cs.param(4e-6, unit="s", limits=cs.NOT_NEGATIVE, doc="its whole width")
    threshold: float = cs.param(1.5, unit="V", positive=True, doc="of the signal pin")
    timeout: float = cs.param(math.inf, unit="s", positive=True, doc="with no pulse, it goes limp")
    pulse_width: float = cs.state(unit="s", doc="the last one")
    goal: float = cs.state(unit="rad")
    _level: float = cs.state()  # V above the threshold, at the last time point
    _rose_at: float = cs.state(-1.0)  # s
    _limp_at: float = cs.state()  # s

    def pre_step(self, circuit: cs.CircuitView) -> None:
        self.time_pulse(circuit)
        self.read_bridge(circuit)
        if not self.is_awake(circuit):
            self._rose_at, self._limp_at = -1.0, 0.0
        self._slack = 0.5 * self.dead_band * abs(self.angle_per_pulse_width)
        self.drive_to(circuit, self.goal, not circuit.reached(self._limp_at))
        circuit.request_time(self._limp_at)

    def time_pulse(self, circuit: cs.CircuitView) -> None:
        last, self._level = self._level, circuit.voltage(self.signal, self.common) - self.threshold
        if (last > 0.0) == (self._level > 0.0):
            return
        crossed = circuit.time - (circuit.time - self._last_time) * self._level / (
            self._level - last
        )
        width = crossed - self._rose_at
        if self._level > 0.0:
            self._rose_at = crossed
        elif _SHORTEST < width / self.neutral_pulse < _LONGEST:
            goal = (width - self.neutral_pulse) * self.angle_per_pulse_width
            self.goal = min(max(goal, -0.5 * self.travel), 0.5 * self.travel)
            self.pulse_width, self._limp_at = width, crossed + min(self.timeout, 1e30)

    def step(self, circuit: cs.CircuitView) -> None:
        self.stamp_bridge(circuit)
        circuit.stamp_conductance_dynamic(self.signal, self.common, _INPUT)


class HobbyServo(_Servo):
    """A servo that is told its angle by a pulse on its signal pin, and draws from its supply."""

    circuit_logic = PulseDrive
    component_logic = ServoGears
