"""A cam of your own, written as a Python function, presses a switch twice in each turn."""

import math

import cosim as cs


@cs.register_sdf(parameters={"radius": 0.01, "lift": 0.002, "lobes": 2, "thickness": 0.006})
def Cam(point, parameters):
    x, y, z = point
    radius, lift, lobes, thickness = parameters
    rim = radius + lift * (0.5 - 0.5 * math.cos(lobes * math.atan2(y, x)))
    return max(math.hypot(x, y) - rim, abs(z) - thickness / 2)


builder = cs.ModelBuilder()
builder.options.dt = 0.001
frame = builder.add_body("frame", fixed=True)
frame.add_child("cam", cs.Revolute("shaft")).add_geom(Cam(), mu=0.1)
# The button starts 1 mm clear of the cam, on a spring.
button = frame.add_child("button", cs.Prismatic("stroke", axis=(1, 0, 0)), pos=(0.013, 0, 0))
button.add_geom(cs.Sphere(0.002), density=7800)
builder.add_actuator(cs.PositionActuator("stroke", gains=(0, 1000, 1)))

sim = cs.Simulation(model=builder.build())
sim.add(cs.VoltageSource("V1", "rail", "0", 5), cs.Resistor("R1", "rail", "sense", "10k"))
sim.add(cs.BumpSwitch("S1", "sense", "0", body="button", operating_force=0.3))
motor = {"resistance": 10.0, "inductance": "1mH", "kt": 0.01, "inertia": 2e-7}
sim.add(cs.DCMotor("M1", "rail", "0", joint="shaft", gear_ratio=30, **motor))

result = sim.run(0.5)
result.plot("stroke.position", "v(sense)", "m1.current", path="cam_switch.png")
