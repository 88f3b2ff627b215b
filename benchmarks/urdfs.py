"""Loads every URDF under a folder, steps it for a second, and counts those that MuJoCo loads.

    python benchmarks/urdfs.py FOLDER

PyPI's `pybullet` wheel has such a folder, `pybullet_data`. Without one there is nothing to report.
"""

import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

import mujoco
import numpy as np
from timing import Row, print_rows

import cosim as cs

FASTEST = 100.0  # m/s: ten times that of a second's fall


def trouble(path: Path) -> tuple[str, str]:
    """Return "stepped", "refused" or "blew up", and why."""
    builder = cs.ModelBuilder()
    try:
        builder.add_robot(path)
        model = builder.build()
    except cs.CosimError as problem:
        return "refused", str(problem)
    world = cs.World(model)
    try:
        world.step(round(1 / builder.options.dt))
    except cs.CosimError as problem:
        return "blew up", f"{path}: {problem}"
    speed = max(np.linalg.norm(world.body(name).linear_velocity) for name in model.bodies)
    return ("stepped", "") if speed < FASTEST else ("blew up", f"{path}: {speed:.3g} m/s")


def mujoco_loads(path: Path) -> bool:
    try:
        mujoco.MjModel.from_xml_path(str(path))
    except ValueError:
        return False
    return True


def rows(folder: Path | None = None) -> Iterator[Row]:
    if folder is None:
        return
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() == ".urdf")
    counts = {"stepped": 0, "refused": 0, "blew up": 0}
    for path in paths:
        with warnings.catch_warnings(action="ignore", category=cs.CosimWarning):
            outcome, reason = trouble(path)
        counts[outcome] += 1
        if reason:
            print(f"{outcome}: {reason}", file=sys.stderr)
    ours = ", ".join(f"{count} {outcome}" for outcome, count in counts.items())
    peer = sum(map(mujoco_loads, paths))
    ratio = f"{counts['stepped'] / max(peer, 1):.2f}"
    yield Row(f"{len(paths)} URDF files", ours, f"MuJoCo loads {peer}", ratio)


if __name__ == "__main__":
    print_rows(rows(Path(sys.argv[1]) if len(sys.argv) > 1 else None))
