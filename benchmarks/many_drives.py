"""12 and 48 switched drives on one bus, each at its own duty, as a netlist and as parts.

Each run is 0.2 s from rest with default settings, and records every signal. The bus has 470 uF
and 20 S for each drive. ngspice would take minutes, so it runs the first 10 ms of twelve drives.
"""

import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from hbridge import DURATION, Ngspice
from spice import ngspice
from timing import Row, best_times, print_rows

import cosim as cs

MOTOR = {"resistance": 0.365, "inductance": 161e-6, "kt": 0.123, "inertia": 5e-4, "damping": 1e-4}
BRIDGE = """Vga# ga# 0 PULSE(0 1 0.45u 100n 100n {high}u 50u)
Vgb# gb# 0 PULSE(0 1 {delay}u 100n 100n {low}u 50u)
S1_# bus a# ga# 0 sw
S2_# a# 0 gb# 0 sw
S3_# bus b# gb# 0 sw
S4_# b# 0 ga# 0 sw
D1_# a# bus dd
D2_# 0 a# dd
D3_# b# bus dd
D4_# 0 b# dd
"""
OUR_MOTOR = "XM# a# b# dc_motor " + " ".join(f"{name}={value}" for name, value in MOTOR.items())
SPICE_MOTOR = """Rm# a# m1_# 0.365
Lm# m1_# m2_# 0.161m ic=0
Vi# m2_# m3_# 0
Eemf# m3_# b# w# 0 0.123
Ftq# 0 w# Vi# 0.123
Cj# w# 0 5e-4 ic=0
Rb# w# 0 1e4
.save v(w#)"""
SHORT = 0.01  # s


def duties(count):
    return 0.2 + 0.6 * (np.arange(count) + 0.5) / count


def netlist(count, motor, stop):
    lines = [
        "Drives",
        "V1 src 0 24",
        f"Rs src bus {0.05 / count}",
        f"Cb bus 0 {470 * count}u ic=24",
    ]
    for k, on in enumerate(25 * (1 + duties(count))):
        bridge = BRIDGE.format(high=on - 0.6, delay=on + 0.45, low=49.4 - on)
        lines.append((bridge + motor).replace("#", str(k)))
    lines += [".model sw SW(vt=0.5 vh=0 ron=20m roff=1meg)", ".model dd D(is=1e-12 n=1)"]
    return "\n".join([*lines, f".tran 50u {stop} 0 50u uic", ".end"])


def as_netlist(count):
    return cs.loads(netlist(count, OUR_MOTOR, DURATION))


def as_parts(count):
    sim = cs.Simulation()
    sim.add(cs.VoltageSource("V1", "src", "0", 24), cs.Resistor("Rs", "src", "bus", 0.05 / count))
    sim.add(cs.Capacitor("Cb", "bus", "0", 470e-6 * count, initial_voltage=24))
    for k, duty in enumerate(duties(count)):
        sim.add(cs.HBridge(f"U{k}", "bus", "0", f"a{k}", f"b{k}", duty=duty, dead_time=500e-9))
        sim.add(cs.DCMotor(f"XM{k}", f"a{k}", f"b{k}", **MOTOR))
    return sim


def cost(sim):
    """Return the seconds for each simulated second."""
    return sim.run(DURATION).statistics["wall_seconds"] / DURATION


def megabytes(sim):
    tracemalloc.start()
    sim.run(DURATION / 4)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def beside_ngspice():
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        table = ngspice(netlist(12, SPICE_MOTOR, SHORT), Path(folder))[1]
        peer = (time.perf_counter() - began) / SHORT
    result = as_netlist(12).run(SHORT)
    ours = result.statistics["wall_seconds"] / SHORT
    error = max(
        np.abs(np.interp(table["time"], result.time, result[f"xm{k}.speed"]) - speed).max()
        / speed.max()
        for k, speed in enumerate(table[f"v(w{k})"] for k in range(12))
    )
    work, accuracy = "12 drives, netlist, the first 10 ms", f"speeds within {error:.3%}"
    return Row(work, f"{ours:.1f} s/s", f"ngspice {peer:.0f} s/s", f"{peer / ours:.1f}", accuracy)


def rows():
    as_netlist(12).run(0.002), as_parts(12).run(0.002)  # compiles
    yield beside_ngspice()
    for form, build in (("netlist", as_netlist), ("parts", as_parts)):
        runs = (lambda n=n, build=build: cost(build(n)) for n in (12, 48))
        twelve, many, peer = best_times(*runs, Ngspice(), repeats=2)
        peer /= DURATION
        one_drive = f"ngspice, for one drive, {peer:.1f} s/s"
        yield Row(f"12 drives, {form}", f"{twelve:.1f} s/s", one_drive, f"{peer / twelve:.2f}")
        small, large = megabytes(build(12)), megabytes(build(48))
        yield Row(
            f"48 drives, {form}",
            f"{many:.1f} s/s; {large:.0f} MB for 50 ms",
            f"12 drives {twelve:.1f} s/s; {small:.0f} MB",
            f"{twelve / many:.2f}; {small / large:.2f}",
        )


if __name__ == "__main__":
    print_rows(rows())
