"""Pauses Python's cycle collector over work that makes many objects and little garbage."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_MANY = 20_000  # objects


@contextmanager
def collector_paused() -> Iterator[None]:
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            if gc.get_count()[0] > _MANY:  # else they would be gone over once for each generation
                gc.collect(1)
            gc.enable()
