"""A two-wheeled robot drives into a wall, feels it with a bump switch, backs off and turns."""

import math

import cosim as cs

builder = cs.ModelBuilder()
builder.add_body("floor", fixed=True).add_geom(cs.Plane())
builder.add_body("wall", fixed=True, pos=(0.35, 0, 0.05)).add_geom(cs.Box(0.02, 2.0, 0.1))
robot = builder.add_body(
    "robot", pos=(0, 0, 0.03), mass=0.5, com=(-0.02, 0, 0), inertia=(1e-3,) * 3
)
robot.add_geom(cs.Sphere(0.01), pos=(-0.06, 0, -0.02), mu=0.02)  # a ball caster
bumper = robot.add_child("bumper", cs.Fixed(), pos=(0.05, 0, 0), mass=0.01)
bumper.add_geom(cs.Sphere(0.02), k=2e3, mu=0.1)
for side, y in (("left", 0.06), ("right", -0.06)):
    wheel = robot.add_child(side, cs.Revolute(side, axis=(0, 1, 0)), pos=(0, y, 0), mass=0.03)
    wheel.add_geom(cs.Cylinder(0.03, 0.01), quat=(math.sqrt(0.5), 0, 0, math.sqrt(0.5)), mu=0.9)

signals = ["robot.x", "robot.y", "left.velocity", "right.velocity", "v(bump)", "b1.current"]
sim = cs.Simulation(model=builder.build(), record=signals)
sim.add(
    cs.Battery("B1", "bus", "0", voltage=6, capacity="2000 mAh", resistance=0.3),
    cs.Resistor("R1", "bus", "bump", "10k"),
    cs.BumpSwitch("S1", "bump", "0", body="bumper", operating_force=0.5),
)
for side in ("left", "right"):
    sim.add(
        cs.HBridge(f"U{side}", "bus", "0", f"{side}+", f"{side}-", averaged=True),
        cs.DCMotor(f"M{side}", f"{side}+", f"{side}-", joint=side, gear_ratio=50, resistance=6,
                   inductance="1m", kt=0.005, inertia=5e-8),
    )  # fmt: skip


@sim.every(0.01, state={"bumped": -math.inf})
def steer(t, memory):
    if sim.read("v(bump)") < 1.0:
        memory["bumped"] = t
    since = t - memory["bumped"]
    wanted = (-0.5, -0.5) if since < 0.3 else (-0.4, 0.4) if since < 0.8 else (0.5, 0.5)
    for bridge, duty in zip((sim["Uleft"], sim["Uright"]), wanted, strict=True):
        bridge.duty += min(max(duty - bridge.duty, -0.1), 0.1)  # gently, or it would tip


result = sim.run(2.5)
result.plot(path="bump_robot.png")
