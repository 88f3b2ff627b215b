"""What threads need to know of the machine."""

import ctypes
import os
import sys


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def sleep_function() -> tuple[int, int]:
    """Return the address of a C function that sleeps, and its argument for a short nap."""
    if sys.platform == "win32":
        function, nap = ctypes.windll.kernel32.Sleep, 1  # ms
    else:
        function, nap = ctypes.CDLL(None).usleep, 50  # us
    return ctypes.cast(function, ctypes.c_void_p).value or 0, nap
