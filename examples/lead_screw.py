"""A motor turns an M8 screw, which draws a nut up to its head. The current shows the stall."""

import cosim as cs

builder = cs.ModelBuilder()
builder.options.dt = 0.002
frame = builder.add_body("frame", fixed=True)
screw = frame.add_child("screw", cs.Revolute("spindle", axis=(0, 0, -1)))
screw.add_geom(cs.Bolt("M8", length="20mm"), mu=0.15, density=7800)
# The nut cannot turn. It starts five pitches along the screw, 0.95 mm under the head.
nut = frame.add_child("nut", cs.Prismatic("travel"), pos=(0, 0, -5 * 1.25e-3))
nut.add_geom(cs.Nut("M8"), mu=0.15, density=7800)

sim = cs.Simulation(model=builder.build())
sim.add(cs.VoltageSource("V1", "rail", "0", 12))
motor = {"resistance": 4.0, "inductance": "1mH", "kt": 0.02, "inertia": 1e-6, "friction": 1e-3}
sim.add(cs.DCMotor("M1", "rail", "0", joint="spindle", gear_ratio=20, **motor))

result = sim.run(0.3)
result.plot("travel.position", "spindle.velocity", "m1.current", path="lead_screw.png")
travel, current = result["travel.position"][-1], result["m1.current"][-1]
print(f"The nut stopped after {1e3 * travel:.2f} mm, and the motor draws {current:.2f} A.")
