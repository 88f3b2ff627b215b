"""A servo runs into a stop. Its stall current drags a tired battery down, and it resets."""

import cosim as cs

builder = cs.ModelBuilder()
frame = builder.add_body("frame", fixed=True)
frame.add_child("horn", cs.Revolute("axle", axis=(0, 0, 1)), mass=0.02, inertia=1e-4)

sim = cs.Simulation(model=builder.build())
sag = {"resistance": 1.0, "slow_resistance": 2.0, "recovery_time": 0.5}
sim.add(cs.Battery("B1", "vcc", "0", voltage=4.8, capacity="800 mAh", **sag))
sim.add(cs.Capacitor("C1", "vcc", "0", "470u"))
sim.add(cs.VoltageSource("V1", "pulse", "0", cs.Pulse(0, 3.3, 0.05, width="2ms", period="20ms")))
servo = sim.add(
    cs.real_parts.HitecHS475HB("S1", "vcc", "0", "pulse", joint="axle", min_voltage=3.3)
)
sim.joint("axle").apply_joint_limits(-0.6, 0.6)

result = sim.run(1.2)
result.plot("s1.goal", "s1.angle", "s1.supply_current", "v(vcc)", path="servo_brownout.png")
print(f"The servo stalled at {servo.angle:.2f} rad, and has reset {servo.resets} times.")
