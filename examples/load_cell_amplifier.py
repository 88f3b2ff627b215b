"""A weight drops onto a kitchen scale: a load cell, an instrumentation amplifier and an ADC."""

import cosim as cs

CAPACITY, RATED_OUTPUT, GAIN, SUPPLY = 50.0, 2e-3, 201, 5.0  # N, V/V, ratio, V

builder = cs.ModelBuilder()
base = builder.add_body("base", fixed=True)
pan = base.add_child("pan", cs.Fixed("beam"), mass=0.1)
pan.add_geom(cs.Box(0.2, 0.2, 0.01), k=5e3)
builder.add_body("weight", pos=(0, 0, 0.04), mass=1.0).add_geom(cs.Sphere(0.03))

sim = cs.Simulation(model=builder.build())
sim.add(
    cs.VoltageSource("V1", "vcc", "0", SUPPLY),
    cs.LoadCell("LC1", "vcc", "0", "p", "n", body="pan", capacity=CAPACITY,
                rated_output=RATED_OUTPUT),
    # Two op-amps with a gain of 1 + R1 / R2, about a reference of 1.25 V.
    cs.VoltageSource("V2", "ref", "0", 1.25),
    cs.OpAmp("U1", "n", "f1", "vcc", "0", "mid"),
    cs.Resistor("R1", "ref", "f1", "200k"),
    cs.Resistor("R2", "f1", "mid", "1k"),
    cs.OpAmp("U2", "p", "f2", "vcc", "0", "out"),
    cs.Resistor("R3", "mid", "f2", "1k"),
    cs.Resistor("R4", "f2", "out", "200k"),
    cs.Resistor("R5", "out", "filtered", "10k"),
    cs.Capacitor("C1", "filtered", "0", "4u7", initial_voltage=1.25),
)  # fmt: skip
adc = sim.add(cs.ADC("adc", "filtered", "ref", bits=12, reference=2.5, noise="0.3mV", frequency=80))

result = sim.run(0.5)
newtons = adc.voltage / (GAIN * RATED_OUTPUT * SUPPLY) * CAPACITY
print(f"The scale reads {newtons / 9.81 - 0.1:.3f} kg.")
result.plot("lc1.force", "v(out)", "v(filtered)", "adc.code", path="load_cell_amplifier.png")
