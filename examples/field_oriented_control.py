"""Field-oriented control of a PMSM: a compiled 20 kHz current loop under a 1 kHz speed loop."""

import cosim as cs

RESISTANCE, INDUCTANCE, BANDWIDTH = 0.4, 600e-6, 5000.0  # ohm, H, rad/s


class CurrentLoop(cs.Controller):
    current_a: float = cs.reads("M1.current_a")
    current_b: float = cs.reads("M1.current_b")
    angle: float = cs.reads("M1.electrical_angle")
    supply: float = cs.reads("v(bus)")
    duty_a: float = cs.writes("U1.duty_a")
    duty_b: float = cs.writes("U1.duty_b")
    duty_c: float = cs.writes("U1.duty_c")
    target: float = cs.command(unit="A")
    integral_d: float = cs.state(unit="V")
    integral_q: float = cs.state(unit="V")

    def control(self, t):
        alpha, beta = cs.clarke(self.current_a, self.current_b, -self.current_a - self.current_b)
        d, q = cs.park(alpha, beta, self.angle)
        v_d = BANDWIDTH * INDUCTANCE * -d + self.integral_d
        v_q = BANDWIDTH * INDUCTANCE * (self.target - q) + self.integral_q
        if 3 * (v_d**2 + v_q**2) < self.supply**2:  # integrate only while the voltage can be made
            self.integral_d += BANDWIDTH * RESISTANCE * self.period * -d
            self.integral_q += BANDWIDTH * RESISTANCE * self.period * (self.target - q)
        alpha, beta = cs.inverse_park(v_d, v_q, self.angle)
        self.duty_a, self.duty_b, self.duty_c = cs.space_vector(alpha, beta, self.supply)


sim = cs.Simulation()
sim.add(
    cs.Battery("B1", "bus", "0", voltage=24, capacity="5 Ah"),
    cs.Capacitor("C1", "bus", "0", "470u", initial_voltage=24),
    cs.Inverter("U1", "bus", "0", "a", "b", "c", frequency=20e3, dead_time="300n"),
)
motor = sim.add(
    cs.PMSM("M1", "a", "b", "c", resistance=RESISTANCE, inductance=INDUCTANCE, flux_linkage=0.008,
            pole_pairs=4, inertia=2e-5, damping=2e-4)
)  # fmt: skip
currents = sim.add(CurrentLoop("currents", period=50e-6, delay=50e-6))
speed = sim.add(cs.PID("speed", kp=0.15, ki=10.0, limits=(-5, 5)))


@sim.every(1e-3)
def hold_speed(t):
    currents.target = speed((200.0 if t < 0.05 else -100.0) - motor.speed, t)


result = sim.run(0.12)
print(result.energy)
result.plot("m1.speed", "m1.current_a", "m1.current_d", "m1.current_q", "currents.target",
            path="field_oriented_control.png")  # fmt: skip
