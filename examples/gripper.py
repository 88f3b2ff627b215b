"""A geared finger with a rubber pad pushes a free cube onto a force sensor, and holds 5 N."""

import numpy as np

import cosim as cs

builder = cs.ModelBuilder()
table = builder.add_body("table", fixed=True)
table.add_geom(cs.Plane(), mu=0.3)
builder.add_body("jaw", fixed=True, pos=(0.021, 0, 0.02)).add_geom(cs.Box(0.01, 0.04, 0.04), k=1e5)
builder.add_body("cube", pos=(0, 0, 0.015), mass=0.03).add_geom(cs.Box(0.03, 0.03, 0.03))
knuckle = cs.Revolute("knuckle", axis=(0, 0, 1), position=-0.3)
finger = table.add_child("finger", knuckle, pos=(-0.0204, 0.06, 0.015), mass=0.02)
finger.add_geom(cs.Sphere(0.006), pos=(0, -0.06, 0), surface=cs.Layer("3mm", shore_a=30), mu=1)

sim = cs.Simulation(model=builder.build(), record=["f1.force", "m1.current", "v(sense)"])
sim.add(cs.VoltageSource("V1", "rail", "0", 12), cs.VoltageSource("V2", "vcc", "0", 5))
bridge = sim.add(cs.HBridge("U1", "rail", "0", "a", "b", frequency=20e3, dead_time=200e-9))
motor = {"resistance": 8, "inductance": "2mH", "kt": 0.012, "inertia": 2e-7, "gear_ratio": 50}
sim.add(cs.DCMotor("M1", "a", "b", joint="knuckle", **motor))
sim.add(cs.FSR("F1", "vcc", "sense", body="jaw"), cs.Resistor("R1", "sense", "0", "10k"))
sim.add(cs.Capacitor("C1", "sense", "0", "100n"))
pid = sim.add(cs.PID("loop", kp=0.02, ki=0.8, limits=(-0.5, 0.5)))


@sim.every(1e-3)
def hold(t):
    ohms = 10e3 * (5 / max(sim.read("v(sense)"), 1e-3) - 1)
    force = (6e3 / ohms) ** (1 / np.log10(6))  # the sensor's curve, from 1 N to 10 N
    bridge.duty = pid(5.0 - force, t)


if __name__ == "__main__":
    result = sim.run(1.0)
    print(f"The sensor bears {result['f1.force'][-1]:.3f} N.")
    result.plot(path="gripper.png")
