"""What the compiler is asked for, and what it gives back."""

import functools
import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from _cosim.errors import CosimError
from _cosim.records.record import Record

Request = tuple[Callable[..., Any], Sequence[type[Record]]]  # a function and its arguments' classes

# A hook's helpers with less bytecode than this are inlined, so that pins are constants in stamps.
SHORT_HELPER = 500

# C functions that every Python process has loaded already.
C_LIBRARY = frozenset(
    """bcmp memcpy memset memmove memcmp sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh
    atan2 sincos exp exp2 expm1 log log2 log10 log1p pow sqrt cbrt hypot _hypot fmod floor ceil fabs
    erf erfc""".split()
)


class CompileError(CosimError):
    """numba cannot compile a function. The message names the line."""


class MachineCode(NamedTuple):
    object_file: bytes
    needs_numba: bool  # it calls numba's run-time library, to allocate for instance
    cacheable: bool  # it holds no address of this process


@functools.cache
def bounds_check_everywhere() -> bool:
    """Read once, for a process keeps the kernels that it has lowered."""
    return os.environ.get("COSIM_BOUNDS_CHECK") == "1"
