"""Small mechanisms and waveform readings that the actuator tests share."""

import numpy as np

import cosim as cs


def wheel(inertia=1e-6, gravity=(0, 0, 0), **settings):
    """Return a simulation with a balanced wheel on the joint 'axle'."""
    builder = cs.ModelBuilder()
    builder.options.gravity = gravity
    base = builder.add_body("base", fixed=True)
    base.add_child("wheel", cs.Revolute("axle", axis=(0, 0, 1)), mass=1, inertia=(inertia,) * 3)
    return cs.Simulation(model=builder.build(), **settings)


def first_time(result, happened, after=0.0):
    """Return the first time, from `after` on, at which a condition on the samples holds."""
    return result.time[np.flatnonzero(happened & (result.time >= after))[0]]


def switched_coil(sim, volts, off_at, clamp):
    """Feed the nodes 'bus' and 'low' until `off_at`; then 'low' may rise `clamp` above 'bus'."""
    sim.add(cs.VoltageSource("V", "bus", "0", volts))
    sim.add(cs.VoltageSource("Vgate", "gate", "0", cs.Pulse(1, -1, off_at)))
    sim.add(cs.Switch("S", "low", "0", "gate", "0", on_resistance=1e-3, off_resistance=1e8))
    sim.add(cs.Diode("D", "low", "clamp"), cs.VoltageSource("Vclamp", "clamp", "bus", clamp))
