"""On the first run ever, a second process compiles some of the kernels into the cache.

It takes those that the simulation is likely to need, the longest first. Each process claims an
entry point before it compiles it, and takes others while it waits for one that the other claimed.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from _cosim.jit.entry import before_compiling, cache_folder, entry_point, is_cached
from _cosim.jit.request import Request
from _cosim.machine import usable_cores
from circuits.exact.records import Exact
from circuits.exact.steps import run_exact
from circuits.stepping.newton import newton
from circuits.stepping.solver import CircuitSolver
from circuits.stepping.transient import run_solver
from cosim.coupling.exchange import Exchange, advance
from cosim.coupling.physics_job import PhysicsJob, run_job
from cosim.ledger.circuit_meter import CircuitMeter, meter_circuit


def _requests(has_parts: bool, has_contact: bool) -> list[Request]:
    requests: list[Request] = [
        (run_solver, [CircuitSolver]),
        *[(run_exact, [Exact, CircuitSolver])] * has_parts,  # most have a switched drive
        (advance, [Exchange]),
        (newton, [CircuitSolver]),
        *[(run_job, [PhysicsJob])] * has_parts,
        (meter_circuit, [CircuitMeter, CircuitSolver]),
    ]
    if has_contact:
        from physics.contact import engine

        requests.insert(0, (engine.solve_step, [engine.ContactSolver]))
    return requests


def _claim(folder: str, request: Request) -> bool:
    """Say whether this process is the first to ask for an entry point."""
    try:
        Path(folder, request[0].__name__).mkdir()
    except FileExistsError:
        return False
    return True


def _compile_one(folder: str, requests: list[Request]) -> bool:
    """Compile the first that nobody has claimed, and say whether there was one."""
    for function, classes in requests:
        if _claim(folder, (function, classes)):
            with before_compiling(None):
                entry_point(function, *classes, label="the solvers")
            return True
    return False


def _can_share() -> bool:
    with suppress(OSError):
        cache_folder().mkdir(parents=True, exist_ok=True)
    return usable_cores() > 1 and bool(sys.executable) and os.access(cache_folder(), os.W_OK)


@contextmanager
def second_compiler(has_parts: bool, has_contact: bool) -> Iterator[None]:
    requests = _requests(has_parts, has_contact)
    if is_cached(requests[0][0], *requests[0][1]) or not _can_share():
        yield
        return
    paths = [str(Path(__file__).parents[2]), *filter(None, [os.environ.get("PYTHONPATH")])]
    call = f"import {__name__} as it; it.compile_ahead({has_parts}, {has_contact})"
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        subprocess.Popen(
            [sys.executable, "-P", "-c", call, folder],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as helper,
    ):

        def wait_for(wanted: Request) -> None:
            if wanted[0] in dict(requests) and not _claim(folder, wanted):
                while helper.poll() is None and not is_cached(wanted[0], *wanted[1]):
                    if not _compile_one(folder, requests):
                        time.sleep(0.02)

        try:
            with before_compiling(wait_for):
                yield
        finally:
            helper.kill()


def compile_ahead(has_parts: bool, has_contact: bool) -> None:
    requests = _requests(has_parts, has_contact)
    while _compile_one(sys.argv[1], requests):
        pass
