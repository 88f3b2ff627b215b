"""A motor turns a flywheel through two gears. When it reverses, the current shows the backlash."""

import math

import cosim as cs

builder = cs.ModelBuilder()
builder.options.dt = 0.0005
frame = builder.add_body("frame", fixed=True)
pinion = frame.add_child("pinion", cs.Revolute("drive"))
pinion.add_geom(cs.Gear(module="2mm", teeth=20, backlash="0.4mm"), mu=0.1)
# The pitch circles touch 60 mm apart. The wheel is turned so that a gap faces a tooth.
load = cs.Revolute("load", friction=0.02)
wheel = frame.add_child("wheel", load, pos=(0.06, 0, 0), mass=1.0, inertia=2e-3)
wheel.add_geom(cs.Gear(math.pi / 40, module="2mm", teeth=40, backlash="0.4mm"), mu=0.1)

sim = cs.Simulation(model=builder.build())
supply = sim.add(cs.VoltageSource("V1", "rail", "0", 1.0))
motor = {"resistance": 4.0, "inductance": "0.2mH", "kt": 0.15, "inertia": 5e-6}
sim.add(cs.DCMotor("M1", "rail", "0", joint="drive", **motor))

sim.run(0.15)
supply.value = -1.0  # the motor runs free, and its current falls, until the other flanks meet
result = sim.run(0.1)
result.plot("drive.velocity", "load.velocity", "m1.current", path="gear_backlash.png")
