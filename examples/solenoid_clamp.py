"""Two equal solenoids are switched off together. A zener lets one go far sooner than a diode."""

import cosim as cs

coil = {"resistance": 10, "inductance_open": "29mH", "inductance_closed": "100mH"}
plunger = {"stroke": "5mm", "mass": "20g", "spring": 200, "preload": "1N"}

sim = cs.Simulation()
sim.add(cs.VoltageSource("V1", "bus", "0", 12))
sim.add(cs.VoltageSource("V2", "gate", "0", cs.Pulse(-1, 1, delay="2ms", width="48ms")))
for name in ("diode", "zener"):
    sim.add(cs.Solenoid(name, "bus", f"{name}_low", **coil, **plunger))
    sim.add(cs.Switch(f"S_{name}", f"{name}_low", "0", "gate", "0", on_resistance=0.05))
sim.add(cs.Diode("D1", "diode_low", "bus"))
sim.add(cs.Diode("D2", "0", "zener_low", breakdown_voltage=47))

result = sim.run(0.12)
shown = [f"{name}.{signal}" for signal in ("current", "position") for name in ("diode", "zener")]
result.plot(*shown, "v(diode_low)", "v(zener_low)", path="solenoid_clamp.png")
for name in ("diode", "zener"):
    opened = result.time[result[f"{name}.position"] > 0][-1]
    print(f"With the {name}, it is open {1e3 * (opened - 0.05):.1f} ms after the switch.")
