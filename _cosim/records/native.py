"""What kernels are written with: the `kernel` mark, and the few operations below Python's level.

A kernel stays a plain Python function, which tests and debuggers can call. It is compiled as part
of each entry point that reaches it (see `_cosim.jit.entry`). The primitives here have their
compiled forms in `_cosim.jit.direct.library`, and for numba in `_cosim.jit.backend.primitives`.
"""

import ctypes
import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from _cosim.errors import ModelError
from _cosim.records.record import Ints, Record, address_of, save_backup

F = TypeVar("F", bound=Callable[..., Any])

RAISED = -1  # what `call` returns when the function that it called raised an exception

# numba's own convention: status f(result*, exception**, first record, second record).
NATIVE_FUNCTION = ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_void_p] * 4)
_Slots = ctypes.c_int64 * 2
_function_at = functools.lru_cache(NATIVE_FUNCTION)


def kernel(function: F) -> F:
    """Mark engine code: no allocation, no bounds checks, no negative indices, and 1/0 is inf.

    Any other function that compiled code reaches is compiled as a user's: checked, and free to
    allocate. COSIM_BOUNDS_CHECK=1 in the environment checks kernels too.
    """
    function.__dict__["cosim_kernel"] = "plain"
    return function


def inline_kernel(function: F) -> F:
    """Mark a small, hot kernel that is always inlined."""
    function.__dict__["cosim_kernel"] = "inline"
    return function


def primitive(function: F) -> F:
    function.__dict__["cosim_kernel"] = "primitive"
    return function


def is_fused(function: Callable[..., Any]) -> bool:
    """Say whether a kernel may round a * b + c once. No other liberty is ever taken.

    Long chains gain from it. A module, or a package, asks for it with `FUSED_MULTIPLY_ADD = True`.
    """
    path = function.__module__.split(".")
    owners = (sys.modules.get(".".join(path[: k + 1])) for k in range(len(path)))
    return any(getattr(owner, "FUSED_MULTIPLY_ADD", False) for owner in owners)


@primitive
def call(address: int, first: Record | int, second: Record | int) -> int:
    """Call an entry point with two records or their addresses; return its result, or RAISED."""
    return bind(address, first, second)()


def bind(address: int, first: Record | int, second: Record | int) -> Callable[[], int]:
    """Prepare a `call`, to be made again and again, on one thread at a time."""
    slots = _Slots()
    result = ctypes.addressof(slots)
    pointers = [address_of(r) if isinstance(r, Record) else int(r) for r in (first, second)]
    run = functools.partial(_function_at(int(address)), result, result + 8, *pointers)
    return lambda: slots[0] if run() in (0, -2) else RAISED


def cell(record: Record, name: str) -> Any:
    """Return a scalar field as a ctypes object, whose `value` is the quickest way to it."""
    is_float = getattr(type(record), name).as_float
    return (ctypes.c_double if is_float else ctypes.c_int64).from_address(address_of(record, name))


@primitive
def call_c(address: int, argument: int) -> None:
    """Call a C function of one integer."""
    ctypes.CFUNCTYPE(None, ctypes.c_uint32)(int(address))(argument)


@primitive
def call_control(address: int, time: float, inputs: int, outputs: int) -> None:
    """Call a C function of a double and two pointers."""
    kind = ctypes.CFUNCTYPE(None, ctypes.c_double, ctypes.c_void_p, ctypes.c_void_p)
    kind(int(address))(time, int(inputs), int(outputs))


@primitive
def peek(address: int) -> float:
    """Read the double at an address."""
    return ctypes.c_double.from_address(int(address)).value


@primitive
def poke(address: int, value: float) -> None:
    """Write the double at an address."""
    ctypes.c_double.from_address(int(address)).value = value


@primitive
def copy_bytes(target: int, source: int, count: int) -> None:
    ctypes.memmove(int(target), int(source), int(count))


@primitive
def back_up(record: Record) -> None:
    """Save the scalars of a record, and of its `user_data`, for `restore_backup`."""
    for each in (record, record.__dict__.get("user_data")):
        if each is not None:
            save_backup(each)


@primitive
def load_acquire(counters: Ints, index: int) -> int:
    """Read a counter, and see all that its writer did before `store_release`."""
    return int(counters[index])


@primitive
def store_release(counters: Ints, index: int, value: int) -> None:
    counters[index] = value


@primitive
def compare_and_swap(counters: Ints, index: int, expected: int, value: int) -> bool:
    """Atomically set a counter that holds `expected`; return whether it did."""
    if counters[index] != expected:
        return False
    counters[index] = value
    return True


@primitive
def scalar_or_vector(value: Any) -> tuple[bool, float, float, float]:
    """Return (True, value, 0, 0) for a number, and (False, x, y, z) for three."""
    if not hasattr(value, "__len__"):
        return True, float(value), 0.0, 0.0
    if len(value) != 3:
        raise ModelError(f"A vector has three numbers, not {len(value)}.")
    return False, float(value[0]), float(value[1]), float(value[2])


@primitive
def blocks(start: int, stop: int) -> Iterator[Any]:
    """Yield indices into `Padded` arrays, each of which picks several items at once.

    What they pick takes + - * /, `abs` and the four functions below. Compiled, a block is LANES
    items and the last runs on into the padding; in Python it is the whole stretch.
    """
    yield slice(start, stop)


@primitive
def zero_block() -> Any:
    """Return the start of a running sum or maximum over blocks."""
    return np.zeros(1)


@primitive
def larger(first: Any, second: Any) -> Any:
    """Compare item by item. A NaN in `second` is passed over."""
    return np.where(second > first, second, first)


@primitive
def largest(block: Any) -> float:
    return float(block.max())


@primitive
def total(block: Any) -> float:
    return float(block.sum())


@primitive
def spin_hint() -> None:
    """Tell the processor that this loop only waits, so that it favours a core's other thread."""
