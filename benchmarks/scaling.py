"""cosim against itself: a user's part, two threads, and the first run ever."""

import importlib.util
import os
import runpy
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from timing import Row, best_times, print_rows

import cosim as cs
from components.motors import dc_motor

EXAMPLES = Path(__file__).parent.parent / "examples"
MOTOR = {"resistance": 0.365, "inductance": 161e-6, "kt": 0.123, "inertia": 5e-4}
STRETCH = 0.2  # s
RELEASE = "d510a53"
PACKAGES = ("_cosim", "circuits", "physics", "components", "cosim")


def drive(motor=cs.DCMotor, **settings):
    """Return a switched drive on a battery."""
    sim = cs.Simulation(record=["m1.speed"], **settings)
    sim.add(cs.Battery("B1", "bus", "0", voltage=24, capacity="100 Ah", resistance=0.02))
    sim.add(cs.Capacitor("C1", "bus", "0", 470e-6, initial_voltage=24))
    sim.add(cs.HBridge("U1", "bus", "0", "a", "b", duty=0.5, dead_time=500e-9))
    sim.add(motor("M1", "a", "b", **MOTOR))
    return sim


def cost(sim, duration):
    """Return the seconds for each simulated second, once the start is over."""
    before = sim.run(duration).statistics["wall_seconds"]
    return (sim.run(duration).statistics["wall_seconds"] - before) / duration


def users_motor():
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copy(dc_motor.__file__, folder)
        spec = importlib.util.spec_from_file_location("my_motor", copy)
        module = sys.modules["my_motor"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        runs = (lambda m=m: cost(drive(m), 0.1) for m in (module.DCMotor, cs.DCMotor))
        theirs, ours = best_times(*runs, repeats=5)
    yield Row(
        "A user's copy of `dc_motor`",
        f"{theirs:.2f} s/s",
        f"the built-in {ours:.2f} s/s",
        f"{ours / theirs:.2f}",
    )


def rolling_balls(count, threads):
    """Return what times a stretch of a switched drive, with balls rolling beside it."""
    builder = cs.ModelBuilder()
    builder.add_body("floor", fixed=True).add_geom(cs.Plane())
    for k in range(count):
        ball = builder.add_body(f"ball{k}", pos=(0.2 * k, 0, 0.05), linear_velocity=(0, 1, 0))
        ball.add_geom(cs.Sphere(0.05))
    sim = drive(model=builder.build(), threads=threads, exchange=5e-4)
    sim.run(0.3)

    def run():
        sim.run(STRETCH)

    return run


def median_times(*runs):
    return np.median([best_times(*runs, repeats=1) for _ in range(15)], axis=0)


def two_threads():
    """Choose as many balls as cost what the circuit does, and then compare.

    Two separate simulations, run at once, show the most that this machine's two cores can gain.
    """
    alone = rolling_balls(1, 1)
    circuit, both = median_times(alone, rolling_balls(150, 1))
    count = round(150 * circuit / (both - circuit))
    singles = [rolling_balls(count, 1) for _ in range(2)]

    def at_once():
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda run: run(), singles))

    circuit, one, two, pair = median_times(alone, singles[0], rolling_balls(count, 2), at_once)
    yield Row(
        f"A switched drive beside {count} rolling balls",
        f"{two / STRETCH:.2f} s/s on two threads",
        f"one thread {one / STRETCH:.2f} s/s, {circuit / one:.0%} of it the circuit's",
        f"{one / two:.2f} times as fast; two separate runs gain {2 * one / pair:.2f}",
    )


def start_to_plot(root, example, runs):
    """Return the seconds of each run of an example, the first of them with an empty cache."""
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {
            "COSIM_CACHE_DIR": folder,
            "PYTHONPATH": str(root),
            "PYTHONDONTWRITEBYTECODE": "",
        }
        seconds = []
        # Python's own bytecode is there beforehand, as it is after an install.
        for arguments in [["-m", "compileall", "-q", *(root / name for name in PACKAGES)]] + [
            [root / "examples" / f"{example}.py"]
        ] * runs:
            began = time.perf_counter()
            command = [sys.executable, *arguments]
            subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True)
            seconds.append(time.perf_counter() - began)
    return seconds[1:]


def starting_up():
    """The peer is the first release, which is taken from the repository's history."""
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder, "release.zip")
        subprocess.run(["git", "archive", "-o", archive, RELEASE], cwd=EXAMPLES.parent, check=True)
        shutil.unpack_archive(archive, folder)
        for example in ("motor_loop", "gripper"):
            first, *later = start_to_plot(EXAMPLES.parent, example, runs=4)
            (released,) = start_to_plot(Path(folder), example, runs=1)
            yield Row(
                f"`examples/{example}.py`, start to plot",
                f"{first:.0f} s the first time, then {min(later):.1f} s",
                f"the first release {released:.0f} s the first time",
                f"{released / first:.1f}",
            )


def sweeper_arm():
    build = runpy.run_path(str(EXAMPLES / "sweeper_arm.py"))["build"]
    (ours,) = best_times(lambda: build().run(1.2).statistics["wall_seconds"] / 1.2)
    yield Row("`examples/sweeper_arm.py`", f"{ours:.2f} s/s", "the clock", f"{1 / ours:.2f}")


def rows():
    for part in (sweeper_arm, users_motor, two_threads, starting_up):
        yield from part()


if __name__ == "__main__":
    print_rows(rows())
