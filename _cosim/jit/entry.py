"""Entry points: kernels compiled to machine code, cached on disk and known by their address.

An entry point takes one or two records and returns an integer. Entry points call each other by
address (`native.call`), so each is compiled and cached by itself. A cache file is named by the
fingerprint of what went into it; loading one needs llvmlite but not numba.
"""

import contextlib
import ctypes
import functools
import hashlib
import importlib.metadata
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from _cosim.collector import collector_paused
from _cosim.errors import ModelError
from _cosim.files import replacing
from _cosim.jit.fingerprint import fingerprint
from _cosim.jit.request import C_LIBRARY, MachineCode, Request, bounds_check_everywhere

_KEEP_SECONDS = 90 * 86400  # cache files unused for this long are removed
# Any of numba's variables may change the code, but for these, which the compiler does not heed.
_NUMBA_SETTING = re.compile("NUMBA_(?!BOUNDSCHECK|DISABLE_JIT|CACHE|NUM_THREADS|THREADING).*")
_lock = threading.RLock()
_loaded: dict[str, tuple[Any, list[int]]] = {}  # the engine owns the code at those addresses
_waiting: ContextVar[Callable[[Request], None] | None] = ContextVar("waiting", default=None)


@contextlib.contextmanager
def before_compiling(wait: Callable[[Request], None] | None) -> Iterator[None]:
    """In a block, first call `wait` with what is not in the cache: another process may add it."""
    token = _waiting.set(wait)
    try:
        yield
    finally:
        _waiting.reset(token)


def cache_folder() -> Path:
    if folder := os.environ.get("COSIM_CACHE_DIR"):
        return Path(folder)
    if folder := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(folder, "cosim")
    import platformdirs

    return platformdirs.user_cache_path("cosim")


def entry_point(function: Callable[..., Any], *classes: Any, label: str) -> int:
    """Return the address of an engine kernel, compiled for records of these classes."""
    return _load(_engine_key(function, *classes), [(function, classes)], label)[0]


@functools.cache
def _engine_key(function: Any, *classes: Any) -> str:
    return _key([(function, classes)])


def is_cached(function: Callable[..., Any], *classes: Any) -> bool:
    """Say whether an engine kernel can be had without compiling it."""
    key = _engine_key(function, *classes)
    return key in _loaded or (cache_folder() / f"{key}.bin").exists()


def _key(requests: Sequence[Request]) -> str:
    roots = ((function, *classes) for function, classes in requests)
    return fingerprint([repr(_toolchain()), bounds_check_everywhere(), *roots])[:40]


def entry_points(requests: Sequence[Request], label: str) -> list[int]:
    """Compile functions together, or load them, and return their addresses."""
    return _load(_key(requests), requests, label)


def _load(key: str, requests: Sequence[Request], label: str) -> list[int]:
    with _lock:
        if key not in _loaded:
            path = cache_folder() / f"{key}.bin"
            code = _read(path)
            if code is None and (wait := _waiting.get()):
                wait(requests[0])
                code = _read(path)
            if code is None:
                code = _compile(requests, label)
                _write(path, code)
            _loaded[key] = _link(code, len(requests))
        return _loaded[key][1]


@functools.cache
def _toolchain() -> tuple[object, ...]:
    """Return all that shapes machine code besides the functions themselves."""
    import llvmlite.binding as llvm

    root = Path(__file__).parent.parent
    files = sorted([*root.glob("jit/**/*.py"), *root.glob("records/*.py")])
    own = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    versions = [importlib.metadata.version(name) for name in ("numba", "llvmlite", "numpy")]
    processor = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    settings = sorted(item for item in os.environ.items() if _NUMBA_SETTING.fullmatch(item[0]))
    return own, versions, processor, settings, llvm.get_process_triple(), sys.version_info[:2]


def _compile(requests: Sequence[Request], label: str) -> MachineCode:
    print(f"cosim: compiling {label} (once; it is cached for later runs)", file=sys.stderr)
    from _cosim.jit.direct.program import compile_directly
    from _cosim.jit.direct.values import Unsupported

    with collector_paused():
        with contextlib.suppress(Unsupported):
            return compile_directly(requests)
        from _cosim.jit.backend.compiler import compile_together

        return compile_together(requests)


def _read(path: Path) -> MachineCode | None:
    """Read a cache file: a SHA-256 of the rest, a byte for `needs_numba`, and the object file."""
    try:
        data = path.read_bytes()
    except OSError:
        return None
    if hashlib.sha256(data[32:]).digest() != data[:32]:
        return None
    with contextlib.suppress(OSError):
        path.touch()
    return MachineCode(data[33:], bool(data[32]), cacheable=True)


def _write(path: Path, code: MachineCode) -> None:
    if not code.cacheable:
        return
    body = bytes([code.needs_numba]) + code.object_file
    with contextlib.suppress(OSError, ModelError):  # with no cache we are slower, not wrong
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(hashlib.sha256(body).digest() + body)
        for old in path.parent.glob("[0-9a-f]" * 40 + ".bin"):
            if old.stat().st_mtime < time.time() - _KEEP_SECONDS:
                old.unlink()


def _link(code: MachineCode, count: int) -> tuple[Any, list[int]]:
    """Load machine code into an engine of its own, where its names can meet no others."""
    import llvmlite.binding as llvm

    if code.needs_numba:
        from _cosim.jit.backend.compiler import load_runtime

        load_runtime()
    _choose_c_library()
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code.object_file))
    engine.finalize_object()
    return engine, [engine.get_function_address(f"cosim_entry_{k}") for k in range(count)]


@functools.cache
def _choose_c_library() -> None:
    """On Windows, LLVM would find `sin` in an older library than Python's, with other last bits."""
    import llvmlite.binding as llvm

    if sys.platform == "win32":
        library = ctypes.CDLL("ucrtbase")
        for name in C_LIBRARY:
            if function := getattr(library, name, None):
                llvm.add_symbol(name, ctypes.cast(function, ctypes.c_void_p).value)
