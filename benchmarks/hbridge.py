"""The switched H-bridge drive, beside ngspice and pulsim, and with a Python loop."""

import itertools
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from netlist_peer import read_raw
from timing import Row, best_times, print_rows

import cosim as cs

HERE = Path(__file__).parent
NETLIST = HERE.parent / "tests" / "data" / "coupled" / "hbridge_drive.cir"
TIMES, _, SPEED = np.loadtxt(NETLIST.with_suffix(".csv"), delimiter=",", skiprows=1).T
DURATION = 0.2
# ngspice's deck is set to the fastest that keeps speed within 0.1%, and saves two signals.
FASTEST = {"tolerance": 0.02, "energy": False, "record": ["xm1.current", "xm1.speed"]}


def speed_error(times, speed):
    miss = np.interp(TIMES, times, speed) - SPEED
    return f"{np.sqrt(np.mean(miss**2)) / SPEED.max():.3%}"


class Ours:
    def __init__(self, **settings):
        self.settings = settings

    def __call__(self):
        sim = cs.load(NETLIST, **self.settings)
        sim.read("xm1.speed")  # builds it, and compiles it if need be
        began = time.perf_counter()
        result = sim.run()
        seconds = time.perf_counter() - began
        self.error = speed_error(result.time, result["xm1.speed"])
        return seconds


class Ngspice:
    def __call__(self):
        with tempfile.TemporaryDirectory() as folder:
            raw = Path(folder, "out.raw")
            command = ["ngspice", "-b", "-r", raw, HERE / "hbridge_ngspice.cir"]
            began = time.perf_counter()
            subprocess.run(command, capture_output=True, check=True)
            seconds = time.perf_counter() - began
            waves = read_raw(raw)
        self.error = speed_error(waves["time"], waves["v(w)"])
        return seconds


class Pulsim:
    """Ideal diodes behind 0.72 V, and the longest fixed step that keeps speed within 0.1%."""

    def __call__(self):
        import pulsim

        net = pulsim.CircuitBuilder()
        net.add_voltage_source("V1", "src", "gnd", 24)
        net.add_resistor("Rs", "src", "bus", 0.05)
        net.add_capacitor("Cb", "bus", "gnd", 470e-6, 24)
        legs = [("bus", "a"), ("a", "gnd"), ("bus", "b"), ("b", "gnd")]
        for k, (high, low) in enumerate(legs):
            net.add_switch(f"S{k}", high, low, 50, 1e-6)
        for k, (high, low) in enumerate(legs):
            net.add_diode(f"D{k}", low, f"d{k}", 200, 1e-9, 0)
            net.add_voltage_source(f"VD{k}", f"d{k}", high, 0.72)
        net.add_resistor("Rm", "a", "m1", 0.365)
        net.add_inductor("Lm", "m1", "m2", 161e-6, 0)
        net.add_ideal_transformer("K", "m2", "b", "w", "gnd", 1 / 0.123)
        net.add_capacitor("J", "w", "gnd", 5e-4, 0)
        net.add_resistor("B", "w", "gnd", 1e4)
        masks = [pulsim.SwitchStateMask(8) for _ in range(5)]
        for phase, switch in ((0, 1), (0, 2), (2, 0), (2, 3), (4, 1), (4, 2)):
            masks[phase].set(switch, True)
        # The edges lie just after ticks, so that rounding cannot move them by one.
        gates = pulsim.NativeMultiMaskPwm(50e-6, [0.001, 0.011, 0.751, 0.761, 1.0], masks)
        began = time.perf_counter()
        result = pulsim.simulate(net, t_end=DURATION, dt=5e-7, switch_fn=gates, store_every=10)
        seconds = time.perf_counter() - began
        self.error = speed_error(result.times, result.v("w"))
        return seconds


def speed_loop():
    sim = cs.Simulation()
    sim.add(cs.VoltageSource("V1", "src", "0", 24), cs.Resistor("Rs", "src", "bus", 0.05))
    sim.add(cs.Capacitor("Cb", "bus", "0", "470u", initial_voltage=24))
    bridge = sim.add(cs.HBridge("U1", "bus", "0", "a", "b", frequency=20e3, dead_time=500e-9))
    constants = {"resistance": 0.365, "inductance": 161e-6, "kt": 0.123, "inertia": 5e-4}
    motor = sim.add(cs.DCMotor("M1", "a", "b", damping=1e-4, **constants))
    pid = sim.add(cs.PID("loop", kp=0.02, ki=1.0, limits=(-1, 1)))

    @sim.every(1e-3)
    def control(t):
        bridge.duty = pid(100 - motor.speed, t)

    sim.read("m1.speed")
    began = time.perf_counter()
    sim.run(1.0)
    assert abs(motor.speed - 100) < 0.1
    return time.perf_counter() - began


def rows():
    ours = {"default settings": Ours(), "fastest settings": Ours(**FASTEST)}
    peers = {"ngspice": Ngspice(), "pulsim": Pulsim()}
    runs = ours | peers
    cost = dict(zip(runs, np.divide(best_times(*runs.values(), repeats=5), DURATION), strict=True))
    for peer, label in itertools.product(peers, ours):
        yield Row(
            f"H-bridge drive, {label}",
            f"{cost[label]:.2f} s/s",
            f"{peer} {cost[peer]:.2f} s/s",
            f"{cost[peer] / cost[label]:.1f} times as fast",
            f"speed {runs[label].error}; {peer} {runs[peer].error}",
        )
    (seconds,) = best_times(speed_loop)
    yield Row(
        "With a 1 kHz Python speed loop",
        f"{seconds:.2f} s/s",
        "the clock",
        f"{1 / seconds:.1f} times real time",
    )
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    usual, two, one = best_times(Ours(), Ours(threads=2), Ours(threads=1))
    os.sched_setaffinity(0, cores)
    for label, seconds in (("default", usual), ("threads=2", two)):
        yield Row(
            f"Pinned to one core, {label}",
            f"{seconds / DURATION:.3f} s/s",
            f"threads=1 {one / DURATION:.3f} s/s",
            f"{one / seconds:.2f}",
        )


if __name__ == "__main__":
    print_rows(rows())
