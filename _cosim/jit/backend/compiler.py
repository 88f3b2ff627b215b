"""Turns plain Python functions into one object file, with numba. Imported only when it is needed.

numba would optimise and emit every function, and then again inside each of its callers. Here each
function is only lowered; the entry points are then linked with all that they reach, and optimised
and emitted once.
"""

import builtins
import re
import types as python
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from numba.core import codegen, compiler, config, errors, types, utils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.core.typing.templates import fold_arguments

from _cosim.errors import OWN_FOLDERS
from _cosim.jit.backend import lanes, primitives
from _cosim.jit.backend.lowering import FunctionType, RecordType
from _cosim.jit.backend.pipeline import KernelPipeline
from _cosim.jit.fingerprint import is_library, names_in, python_function
from _cosim.jit.machine_code import needed_from_outside, optimise
from _cosim.jit.request import (
    SHORT_HELPER,
    CompileError,
    MachineCode,
    Request,
    bounds_check_everywhere,
)
from _cosim.jit.rewrite import with_static_parents
from _cosim.records.native import is_fused
from _cosim.records.record import Record

# Code that allocates nothing sees only records' arrays, which have no reference counts to keep.
_NO_REFERENCE_COUNTS = """
define void @NRT_incref(ptr %array) alwaysinline { ret void }
define void @NRT_decref(ptr %array) alwaysinline { ret void }
"""


class _LoweredLibrary(codegen.JITCodeLibrary):
    """The IR of one function, neither linked, optimised nor emitted."""

    is_kernel = False  # read by `_cosim.jit.backend.elements`
    may_fail = True  # see `_cosim.jit.backend.pipeline`

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        for function in self._final_module.functions:  # numba names these alike in every module
            if function.name.startswith("__excinfo_unwrap_args") and not function.is_declaration:
                function.linkage = llvm.Linkage.internal
        self._finalized = True


class Function:
    """A Python function as compiled code sees it, with one version for each list of types."""

    def __init__(self, source: python.FunctionType, compilation: "Compilation") -> None:
        self.source = source
        self.compilation = compilation
        self.versions: dict[tuple[Any, ...], Any] = {}
        self._numba_type_ = FunctionType(self)

    def resolve(self, args: Sequence[Any], keywords: dict[str, Any]) -> Any:
        """Return the signature of a call, compiling the version that it needs."""
        declared = utils.pysignature(self.source)
        try:
            folded = fold_arguments(
                declared,
                tuple(args),
                keywords,
                lambda _index, _parameter, kind: types.unliteral(kind),
                lambda _index, _parameter, default: types.Omitted(default),
                lambda _index, _parameter, kinds: types.StarArgTuple(kinds),
            )
        except TypeError as problem:
            raise errors.TypingError(f"{self.source.__name__}: {problem}") from None
        return self.version(tuple(folded)).signature.replace(pysig=declared)

    def version(self, args: tuple[Any, ...]) -> Any:
        if args not in self.versions:
            self.versions[args] = None
            try:
                self.versions[args] = self._lower(args)
            except errors.NumbaError as problem:
                self.versions[args] = problem
            except BaseException:
                del self.versions[args]
                raise
        found = self.versions[args]
        if found is None:
            raise errors.TypingError(f"{self.source.__name__} is recursive")
        if isinstance(found, Exception):
            raise found
        return found

    def _lower(self, args: tuple[Any, ...]) -> Any:
        mark = self.source.__dict__.get("cosim_kernel")
        flags = compiler.Flags()
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.nrt = mark is None
        flags.boundscheck = mark is None or bounds_check_everywhere()
        flags.error_model = "python" if mark is None else "numpy"
        if mark and is_fused(self.source):
            flags.fastmath = {"contract"}
        is_short = len(self.source.__code__.co_code) < SHORT_HELPER
        flags.forceinline = mark == "inline" or (mark is None and is_short)
        target = cpu_target.target_context
        library = _LoweredLibrary(target.codegen(), self.source.__name__)
        library.is_kernel = mark is not None
        function = self.compilation.rebind(self.source)
        pipeline = KernelPipeline if library.is_kernel else compiler.Compiler
        result = compiler.compile_extra(
            cpu_target.typing_context, target, function, args, None, flags, {}, library, pipeline
        )
        target.insert_user_function((self, args), result.fndesc, [library])
        return result


class Compilation:
    """The functions and record types of one compilation.

    cosim's own are kept for later compilations. A user's are not, for their globals may change.
    """

    def __init__(self, parent: "Compilation | None" = None) -> None:
        self.own = parent or self
        self.functions: dict[Any, Function] = {}

    def function(self, source: python.FunctionType) -> Any:
        if source.__dict__.get("cosim_kernel") == "primitive":
            return (vars(lanes) | vars(primitives))[source.__name__]
        compilation = self.own if source.__code__.co_filename.startswith(OWN_FOLDERS) else self
        if source not in compilation.functions:
            compilation.functions[source] = Function(source, compilation)
        return compilation.functions[source]

    def record(self, kind: type[Record]) -> RecordType:
        ours = kind.__module__.partition(".")[0] in ("_cosim", "circuits", "physics", "components")
        return RecordType(kind, self.own if ours else self)

    def rebind(self, source: python.FunctionType) -> python.FunctionType:
        """Copy a function, with each function that it refers to replaced by its compiled form."""
        source = with_static_parents(source)
        names = names_in(source)
        namespace = {"__name__": source.__module__, "__builtins__": vars(builtins)}
        namespace["print"] = NotImplemented  # it needs the interpreter, so it must not compile
        namespace |= self._replaced(source.__globals__, names, depth=3)
        cells = tuple(
            python.CellType(self._replace(cell.cell_contents, names, depth=3))
            for cell in source.__closure__ or ()
        )
        copy = python.FunctionType(source.__code__, namespace, None, source.__defaults__, cells)
        copy.__kwdefaults__ = source.__kwdefaults__
        return copy

    def _replaced(self, namespace: dict[str, Any], names: list[str], depth: int) -> dict[str, Any]:
        return {n: self._replace(namespace[n], names, depth) for n in names if n in namespace}

    def _replace(self, value: Any, names: list[str], depth: int) -> Any:
        if function := python_function(value):
            return self.function(function)
        if isinstance(value, np.ndarray):  # numba takes a large one by address, not by value
            _KEPT.append(np.array(value, order="C"))
            return _KEPT[-1]
        if getattr(value, "__name__", "") in ("numpy", "random") and "random" in names:
            raise errors.TypingError("Compiled, its random numbers have no seed. Use cs.Random.")
        if isinstance(value, python.ModuleType) and depth and not is_library(value.__name__):
            module = python.ModuleType(value.__name__)
            vars(module).update(self._replaced(vars(value), names, depth - 1))
            return module
        return value


_OWN = Compilation()
_KEPT: list[Any] = []  # the copies of global arrays that machine code may point into


def load_runtime() -> None:
    """Make numba's allocator and helper functions known to the linker."""
    with global_compiler_lock, _own_settings():
        rtsys.initialize(cpu_target.target_context)


@contextmanager
def _own_settings() -> Iterator[None]:
    """Set aside the two settings by which numba would drop a hook's checks, or compile nothing."""
    config.reload_config()
    theirs = config.BOUNDSCHECK, config.DISABLE_JIT
    config.BOUNDSCHECK, config.DISABLE_JIT = None, False
    try:
        yield
    finally:
        config.BOUNDSCHECK, config.DISABLE_JIT = theirs


def compile_together(requests: Sequence[Request]) -> MachineCode:
    """Return an object file whose symbol `cosim_entry_k` is the k-th function."""
    compilation = Compilation(_OWN)
    with global_compiler_lock, _own_settings(), warnings.catch_warnings():
        warnings.simplefilter("ignore", errors.NumbaWarning)
        load_runtime()
        try:
            results = [
                compilation.function(function).version(tuple(map(compilation.record, classes)))  # type: ignore
                for function, classes in requests
            ]
        except Exception as problem:  # numba raises plain exceptions too for what it lacks
            is_engine = all(kind.__base__ is Record for _, kinds in requests for kind in kinds)
            raise CompileError(str(problem) if is_engine else _explain(problem)) from problem
        return _emit(results)


def _explain(problem: Exception) -> str:
    """Reduce numba's report to its reason and the innermost line of the user's code."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(problem))
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    reasons = [line for line in lines if not line.startswith("Failed in nopython mode")]
    places = re.findall(r'File "(.+?)", line (\d+)', text)
    theirs = [place for place in places if not place[0].startswith(OWN_FOLDERS)]
    theirs = [place for place in theirs if "numba" not in re.split(r"[\\/]", place[0])]
    where = "{}, line {}: ".format(*(theirs or places)[0]) if places else ""
    return where + (reasons[0][:200] if reasons else type(problem).__name__)


def _emit(results: Sequence[Any]) -> MachineCode:
    generator = cpu_target.target_context.codegen()
    module = codegen.JITCodeLibrary(generator, "cosim")._final_module
    libraries = [result.library for result in results]
    for library in libraries:  # grows as it goes
        if isinstance(library, _LoweredLibrary):
            module.link_in(library._final_module, preserve=True)
            libraries += [
                o for o in dict.fromkeys(library._linking_libraries) if o not in libraries
            ]
    if not any(map(_allocates, set(libraries) - {rtsys.library})):
        module.link_in(llvm.parse_assembly(_NO_REFERENCE_COUNTS))
    for library in libraries:  # numba's own come last: only what is needed by then is taken
        if not isinstance(library, _LoweredLibrary):
            module.link_in(library._get_module_for_linking(), preserve=True)
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration and not symbol.name.startswith("llvm."):
            symbol.linkage = llvm.Linkage.internal
    for number, result in enumerate(results):
        function = module.get_function(result.fndesc.llvm_func_name)
        function.name, function.linkage = f"cosim_entry_{number}", llvm.Linkage.external
    optimise(module, generator._tm, is_from_numba=True)
    outside = needed_from_outside(module)
    missing = [name for name in outside if not llvm.address_of_symbol(name)]
    if missing:
        raise CompileError(f"It needs {missing[0]}, which numba has not linked.")
    return MachineCode(
        generator._tm.emit_object(module),
        needs_numba=bool(outside),
        cacheable=not any(_holds_address(library) for library in libraries),
    )


def _allocates(library: Any) -> bool:
    names = {function.name for function in library._final_module.functions}
    counting = {"NRT_incref", "NRT_decref", "NRT_MemInfo_call_dtor", "NRT_Free"}
    return any(name.startswith("NRT_") for name in names - counting)


def _holds_address(library: Any) -> bool:
    variables = library._final_module.global_variables
    return any(variable.name.startswith("numba.dynamic.globals") for variable in variables)
