"""Six-step commutation of a BLDC motor from the voltages at its Hall sensors' pins."""

import cosim as cs


class SixStep(cs.Controller):
    hall_a: float = cs.reads("v(ha)")
    hall_b: float = cs.reads("v(hb)")
    hall_c: float = cs.reads("v(hc)")
    duty_a: float = cs.writes("U1.duty_a")
    duty_b: float = cs.writes("U1.duty_b")
    duty_c: float = cs.writes("U1.duty_c")
    on_a: bool = cs.writes("U1.enabled_a")
    on_b: bool = cs.writes("U1.enabled_b")
    on_c: bool = cs.writes("U1.enabled_c")
    throttle: float = cs.command(0.5, limits=(0, 1))

    def control(self, t):
        a, b, c = self.hall_a > 2.5, self.hall_b > 2.5, self.hall_c > 2.5
        # One phase is pulsed high, one is held low, and the third floats.
        self.on_a, self.duty_a = a != c, self.throttle * a
        self.on_b, self.duty_b = b != a, self.throttle * b
        self.on_c, self.duty_c = c != b, self.throttle * c


sim = cs.Simulation()
sim.add(
    cs.VoltageSource("V1", "bus", "0", 24),
    cs.VoltageSource("V2", "logic", "0", 5),
    *(cs.Resistor(f"R{pin}", "logic", pin, "4k7") for pin in ("ha", "hb", "hc")),
    cs.Inverter("U1", "bus", "0", "a", "b", "c", frequency=20e3, dead_time="300n"),
    cs.SensoredBLDC("M1", "a", "b", "c", "ha", "hb", "hc", "0", resistance=1.2, inductance="400u",
                    kt=0.036, pole_pairs=4, inertia=1e-5, damping=2e-4),
)  # fmt: skip
commutator = sim.add(SixStep("commutator", period=50e-6))
sim.run(0.04)
commutator.throttle = 0.9
result = sim.run(0.04)
result.plot("m1.speed", "m1.current_a", "m1.current_b", "v(ha)", path="six_step_bldc.png")
