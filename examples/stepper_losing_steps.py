"""A stepper turns a load ever faster, until its torque has fallen too far and it stalls."""

import cosim as cs

builder = cs.ModelBuilder()
frame = builder.add_body("frame", fixed=True)
frame.add_child("pulley", cs.Revolute("axle", axis=(0, 0, 1)), mass=0.05, inertia=5e-6)

sim = cs.Simulation(model=builder.build())
sim.add(cs.VoltageSource("V1", "bus", "0", 12))
windings = ("a1", "a2", "b1", "b2")
driver = sim.add(cs.StepperDriver("U1", "bus", "0", *windings, "0", "0", current=2, microsteps=8))
motor = sim.add(cs.real_parts.StepperOnline17HE19("M1", *windings, joint="axle", inertia=8e-6))
sim.joint("axle").apply_joint_friction(0.25)


@sim.every(1e-3)
def accelerate(t):
    driver.step_rate = 80_000 * t  # microsteps a second


result = sim.run(0.25)
result.plot("m1.speed", "m1.current_a", "m1.lost_steps", path="stepper_losing_steps.png")
print(f"It reached {result['m1.speed'].max():.0f} rad/s, and has lost {motor.lost_steps} steps.")
