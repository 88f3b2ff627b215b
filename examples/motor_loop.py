"""A 20 kHz H-bridge and a 1 kHz PID loop lift an arm to one radian, and then lower it."""

import cosim as cs

builder = cs.ModelBuilder()
base = builder.add_body("base", fixed=True)
shoulder = cs.Revolute("shoulder", axis=(0, 1, 0))
base.add_child("arm", shoulder, mass=0.6, com=(0, 0, -0.15), inertia=0.002)

sim = cs.Simulation(model=builder.build())
sim.add(cs.VoltageSource("V1", "rail", "0", 24))
bridge = sim.add(cs.HBridge("U1", "rail", "0", "a", "b", frequency=20e3, dead_time=500e-9))
motor = {"resistance": 2.18, "inductance": "238uH", "kt": 0.0234, "inertia": 1.03e-6}
sim.add(cs.DCMotor("M1", "a", "b", joint="shoulder", gear_ratio=50, **motor))
encoder = sim.add(cs.Encoder("E1", joint="shoulder", counts=4096))
pid = sim.add(cs.PID("loop", kp=2.0, ki=5.0, limits=(-1, 1)))


@sim.every(1e-3)
def control(t):
    target = 1.0 if t < 0.3 else 0.25
    bridge.duty = pid(target - encoder.angle, t)


result = sim.run(0.6)
result.plot("shoulder.position", "m1.current", "u1.duty", path="motor_loop.png")
print(f"The arm is at {encoder.angle:.3f} rad. The plot is in motor_loop.png.")
