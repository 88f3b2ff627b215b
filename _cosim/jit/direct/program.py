"""Compiles entry points and all that they reach into one module."""

import ast
import functools
import types
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from _cosim.errors import OWN_FOLDERS
from _cosim.jit.direct.statements import Learned, Lessons, Statements
from _cosim.jit.direct.values import BOOL, INT, NONE, Kind, Pointer, Unsupported, Value
from _cosim.jit.direct.writer import METADATA, Writer, listed
from _cosim.jit.fingerprint import codes_in
from _cosim.jit.machine_code import needed_from_outside, optimise, parsed, processor
from _cosim.jit.request import SHORT_HELPER, MachineCode, Request, bounds_check_everywhere
from _cosim.records.native import is_fused

_LONG = 400  # instructions: a longer kernel is not inlined, for LLVM is slow on long functions


class _Version(NamedTuple):
    symbol: str
    kind: Kind  # of its result
    may_fail: bool  # then it also returns whether it has raised

    @property
    def returned(self) -> str:
        return f"{{{', '.join((*self.kind.words, *['i1'] * self.may_fail))}}}"


@functools.cache
def _parsed(file: str) -> tuple[set[types.CodeType], dict[int, list[Any]]]:
    """Return the code that a file now stands for, and its functions by their first lines."""
    try:
        tree = ast.parse(Path(file).read_bytes(), file)
        codes = set(codes_in(compile(tree, file, "exec", dont_inherit=True)))
    except (OSError, SyntaxError, ValueError):
        return set(), {}
    nodes = defaultdict(list)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            nodes[min(n.lineno for n in [node, *getattr(node, "decorator_list", ())])].append(node)
    return codes, nodes


def _tree_of(function: types.FunctionType) -> Any:
    code = function.__code__
    is_primitive = function.__dict__.get("cosim_kernel") == "primitive"
    if is_primitive or not code.co_filename.startswith(OWN_FOLDERS):
        raise Unsupported(f"a call of {function.__qualname__}")
    codes, nodes = _parsed(code.co_filename)
    if code not in codes or len(nodes[code.co_firstlineno]) != 1:
        raise Unsupported(f"the text of {function.__qualname__} is missing, or has changed")
    return nodes[code.co_firstlineno][0]


class _Program:
    def __init__(self) -> None:
        self.declarations: dict[str, None] = {}
        self.definitions: list[str] = []
        self._versions: dict[Any, _Version | None] = {}

    def invoke(self, w: Writer, function: types.FunctionType, arguments: list[Value]) -> Value:
        key = function, tuple(each.kind for each in arguments)
        if key not in self._versions:
            self._versions[key] = None
            self._versions[key] = self._define(*key)
        if not (version := self._versions[key]):
            raise Unsupported(f"{function.__name__} is recursive")
        result = w.get(f"call {version.returned} {version.symbol}({listed(arguments)})")
        count = len(version.kind.words)
        words = [
            w.get(f"extractvalue {version.returned} {result}, {k}")
            for k in range(count + version.may_fail)
        ]
        if version.may_fail:
            w.fail_if(words.pop())
        return Value(version.kind, tuple(words))

    def _define(self, function: types.FunctionType, kinds: Sequence[Kind]) -> _Version:
        code, mark = function.__code__, function.__dict__.get("cosim_kernel")
        tree, lessons = _tree_of(function), Lessons()
        symbol = f'@"{function.__name__}.{len(self._versions)}"'
        while True:
            w = Writer(self.declarations, bool(mark), bool(mark) and is_fused(function))
            w.checks_bounds |= bounds_check_everywhere()
            arguments = [Value(kind, tuple(w.register() for _ in kind.words)) for kind in kinds]
            named = dict(zip(code.co_varnames, arguments, strict=False))
            try:
                result = Statements(function, w, self.invoke, lessons).body(tree, named)
                break
            except Learned:
                continue
        version = _Version(symbol, (result or NONE).kind, w.may_fail)
        if result:
            returned = "poison"
            words = [*zip(result.kind.words, result.words, strict=True), ("i1", "false")]
            for k, (llvm, word) in enumerate(words[: len(words) - (not w.may_fail)]):
                returned = w.get(f"insertvalue {version.returned} {returned}, {llvm} {word}, {k}")
            w.block.end = f"ret {version.returned} {returned}"
        failure = ", ".join([*(f"{llvm} poison" for llvm in version.kind.words), "i1 true"])
        failure = f"fail:\nret {version.returned} {{{failure}}}\n" * w.may_fail
        is_inline = mark == "inline" or (not mark and len(code.co_code) < SHORT_HELPER)
        is_long = bool(mark) and sum(len(block.lines) for block in w.blocks) > _LONG
        hint = "alwaysinline" if is_inline else "noinline" * is_long
        head = f"define internal {version.returned} {symbol}({listed(arguments)}) nounwind {hint}"
        self.definitions.append(f"{head} {{\n{w.text()}\n{failure}}}")
        return version

    def add_entry(self, symbol: str, request: Request) -> None:
        """Define status f(result*, exception**, first record, second record), as numba would."""
        function, classes = request
        w = Writer(self.declarations, is_kernel=True, is_fused=False)
        records = [Value(Pointer(kind), (w.register(),)) for kind in classes]
        result = self.invoke(w, function, records)  # type: ignore[arg-type]
        if result.kind in (INT, BOOL):
            w.do(f"store i64 {w.index(result)}, ptr %result")
        elif result != NONE:
            raise Unsupported(f"an entry point that returns {result.kind}")
        w.block.end = "ret i32 0"
        head = f"define i32 @{symbol}(ptr %result, ptr %exception, {listed(records)}) nounwind"
        self.definitions.append(f"{head} {{\n{w.text()}\nfail:\nret i32 1\n}}")


def compile_directly(requests: Sequence[Request]) -> MachineCode:
    """Return an object file whose symbol `cosim_entry_k` is the k-th function."""
    program = _Program()
    for number, request in enumerate(requests):
        program.add_entry(f"cosim_entry_{number}", request)
    module = parsed("\n".join([*program.declarations, *program.definitions, *METADATA]))
    optimise(module, processor())
    if outside := needed_from_outside(module):
        raise Unsupported(f"it needs {outside[0]}")
    return MachineCode(processor().emit_object(module), needs_numba=False, cacheable=True)
