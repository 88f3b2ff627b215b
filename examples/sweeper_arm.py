"""A gearmotor swings an arm into loose blocks. Watch it: cosim view sweeper_arm.py"""

import cosim as cs


def build() -> cs.Simulation:
    builder = cs.ModelBuilder()
    builder.add_body("floor", fixed=True).add_geom(cs.Plane())
    post = builder.add_body("post", pos=(0, 0, 0.02), fixed=True)
    post.add_geom(cs.Cylinder(0.025, 0.04))
    arm = post.add_child("arm", cs.Revolute("shoulder", axis=(0, 0, 1)), pos=(0, 0, 0.03), mass=0.1)
    arm.add_geom(cs.Box(0.2, 0.02, 0.016), pos=(0.08, 0, 0))
    for level in range(3):
        block = builder.add_body(f"block{level}", pos=(0.1, 0.09, 0.03 + 0.06 * level), mass=0.08)
        block.add_geom(cs.Box(0.05, 0.05, 0.06))
    builder.add_body("ball", pos=(-0.08, -0.1, 0.035), mass=0.05).add_geom(cs.Sphere(0.035))

    sim = cs.Simulation(cs.Circuit(title="Sweeper arm"), builder.build())
    sim.add(cs.VoltageSource("V1", "rail", "0", 12))
    bridge = sim.add(cs.HBridge("U1", "rail", "0", "a", "b", frequency=20e3, dead_time=500e-9))
    winding = {"resistance": 2.18, "inductance": 238e-6, "kt": 0.0234, "inertia": 1e-6}
    motor = sim.add(cs.DCMotor("M1", "a", "b", joint="shoulder", gear_ratio=100, **winding))
    pid = sim.add(cs.PID("loop", kp=1.5, ki=0.5, limits=(-0.4, 0.4)))

    @sim.every(1e-3, state={"angle": 1.5})  # a number in a state gets a slider
    def target(t, state):
        bridge.duty = pid(state["angle"] - motor.angle, t)

    return sim


if __name__ == "__main__":
    result = build().run(1.2)
    result.plot("shoulder.position", "m1.current", path="sweeper_arm.png")
    result.save("sweeper_arm.html")
