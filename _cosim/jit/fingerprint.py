"""A digest of all that compiled code depends on: the code, globals and layouts that it reaches."""

import contextlib
import dis
import enum
import functools
import hashlib
import inspect
import operator
import sys
import sysconfig
import tokenize
import types
import uuid
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np

from _cosim.errors import OWN_FOLDERS
from _cosim.records.native import is_fused
from _cosim.records.record import Field, Nested, Record, fields_of

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_OPERATORS = {"__getitem__", "__setitem__"}
_PROCESS = uuid.uuid4().hex
_ADDRESSED: dict[int, Any] = {}  # kept alive, so that no other object takes an address of theirs
_KEPT_WALKS: dict[object, tuple["_Digest", list[Any]]] = {}


def is_library(module_name: str | None) -> bool:
    """Say whether a module is one that numba either knows by itself or cannot compile at all."""
    top = (module_name or "").partition(".")[0]
    if top in ("numpy", "numba", "scipy"):
        return True
    file = getattr(sys.modules.get(top), "__file__", None) or _STANDARD_LIBRARY
    return top in sys.stdlib_module_names and file.startswith(_STANDARD_LIBRARY)


def python_function(value: Any) -> types.FunctionType | None:
    """Return the function to compile for a plain or an `njit` function outside the libraries."""
    if type(value).__module__.startswith("numba."):
        value = getattr(value, "py_func", None)
    if isinstance(value, types.FunctionType) and not is_library(value.__module__):
        return value
    return None


def codes_in(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from codes_in(constant)


def names_in(function: types.FunctionType) -> list[str]:
    """Return the global and attribute names that a function uses."""
    return sorted({name for code in codes_in(function.__code__) for name in code.co_names})


def globals_in(function: types.FunctionType) -> set[str]:
    """Return those of its names that a function uses as global variables, not as attributes."""
    return {
        instruction.argval
        for code in codes_in(function.__code__)
        for instruction in dis.get_instructions(code)
        if instruction.opname.endswith(("_GLOBAL", "_NAME"))
    }


def is_record_class(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, Record)


def calls_parents(function: types.FunctionType) -> bool:
    """Say whether a function may hold `super().name` or `Parent.name`."""
    values = [function.__globals__.get(name) for name in names_in(function)]
    values += [cell.cell_contents for cell in function.__closure__ or ()]
    return "super" in function.__code__.co_names or any(map(is_record_class, values))


def names_reached(kind: type, *methods: str) -> set[str]:
    """Return every name in the code that these methods could reach, helpers included."""
    return set(_walked((kind,), methods).names)


class _Digest:
    def __init__(self) -> None:
        self.parts: list[object] = []
        self.seen: dict[int, int] = {}
        self.names = set(_OPERATORS)
        self.owners: list[Any] = []  # classes and modules, whose attributes count if they are named
        self.is_own = True  # it has met no function of a user's

    def value(self, value: Any) -> None:
        function = python_function(value)
        if function or isinstance(value, type | types.ModuleType):
            self.definition(function or value)
        elif isinstance(value, property):
            self.value((value.fget, value.fset))
        elif isinstance(value, staticmethod | classmethod):
            self.value(value.__func__)
        elif isinstance(value, np.ndarray):
            self.parts.append((value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()))
        elif isinstance(value, tuple | list):
            self.parts.append((type(value).__name__, len(value), getattr(value, "_fields", ())))
            for item in value:
                self.value(item)
        elif isinstance(value, frozenset):
            self.parts.append(sorted(map(repr, value)))
        elif isinstance(value, enum.Enum):
            self.value((type(value), value.name))
        elif isinstance(value, int | float | complex | str | bytes | slice | np.generic | None):
            self.parts.append(value)
        elif isinstance(value, np.dtype):
            self.parts.append(str(value))
        elif type(value).__module__.lstrip("_").startswith(("ctypes", "cffi", "numba")):
            _ADDRESSED[id(value)] = value  # it stands for an address in this process
            self.parts.append((_PROCESS, id(value)))
        elif isinstance(value, np.ufunc | types.BuiltinFunctionType) or is_library(
            getattr(value, "__module__", None)
        ):
            self.parts.append((getattr(value, "__module__", ""), getattr(value, "__name__", "")))
            self.value(getattr(value, "__wrapped__", None))  # a user's function under a decorator
        elif not isinstance(value, Field | types.CodeType):
            self.parts.append(type(value).__name__)  # no code that uses it can be compiled

    def definition(self, value: Any) -> None:
        if id(value) in self.seen:
            self.parts.append(self.seen[id(value)])
            return
        self.seen[id(value)] = len(self.seen)
        self.parts.append(value.__name__)
        is_record = is_record_class(value)
        if isinstance(value, types.FunctionType):
            self.function(value)
        elif isinstance(value, enum.EnumType):
            members: Any = value.__members__
            self.parts.append([base.__name__ for base in value.__mro__])
            self.value([(name, member.value) for name, member in members.items()])
        elif isinstance(value, type) and issubclass(value, tuple):  # a named tuple's class
            self.value((getattr(value, "_fields", ()), getattr(value.__new__, "__defaults__", ())))
        elif is_record or not is_library(getattr(value, "__module__", value.__name__)):
            self.owners.append(value)
        if is_record:
            for field in fields_of(value).values():
                self.parts.append(field.signature())
                if isinstance(field, Nested):
                    self.definition(field.kind)

    def function(self, function: types.FunctionType) -> None:
        self.parts.append(function.__dict__.get("cosim_kernel"))
        if self.parts[-1] == "primitive":
            return
        self.parts.append(bool(self.parts[-1]) and is_fused(function))
        for code in codes_in(function.__code__):
            arguments = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
            self.parts.append((code.co_code, code.co_names, code.co_exceptiontable, arguments))
            self.parts.append(code.co_flags & inspect.CO_VARARGS)
            self.value(code.co_consts)
        self.value((function.__defaults__, sorted((function.__kwdefaults__ or {}).items())))
        self.value([cell.cell_contents for cell in function.__closure__ or ()])
        names = names_in(function)
        self.names.update(names)
        # A script's loop variable is often named like a field. Our own code is spared the search.
        is_own = function.__code__.co_filename.startswith(OWN_FOLDERS)
        self.is_own &= is_own
        for name in names if is_own else sorted(globals_in(function)):
            if name in function.__globals__:
                self.parts.append(name)
                self.value(function.__globals__[name])
        if not is_own and calls_parents(function):  # it is compiled from its text as that is now
            with contextlib.suppress(OSError, SyntaxError, tokenize.TokenError):
                self.parts.append(inspect.getsource(function.__code__))

    def attributes(self) -> None:
        """Add each attribute of a reached class or module that any reached code names."""
        done: set[tuple[int, str]] = set()
        count = -1
        while count != len(done):
            count = len(done)
            for number, owner in enumerate(list(self.owners)):
                for depth, holder in enumerate(getattr(owner, "__mro__", (owner, object))[:-1]):
                    for name in sorted(self.names & vars(holder).keys()):
                        if (key := (number, f"{depth}.{name}")) not in done:
                            done.add(key)
                            self.parts.append(key)
                            self.value(vars(holder)[name])

    @functools.cached_property
    def digest(self) -> str:
        return hashlib.sha256(repr(self.parts).encode()).hexdigest()

    def members(self) -> list[Any]:
        """Return all the attributes of the reached classes and modules, named or not."""
        holders = (each for o in self.owners for each in getattr(o, "__mro__", (o, object))[:-1])
        return [member for holder in holders for member in vars(holder).values()]


def _is_ours(owner: Any) -> bool:
    """Say whether it is a module of ours, or a class at the top level of one."""
    module = sys.modules.get(owner.__module__) if isinstance(owner, type) else owner
    is_listed = module is owner or getattr(module, owner.__name__, None) is owner
    return is_listed and (getattr(module, "__file__", None) or "").startswith(OWN_FOLDERS)


def _walked(roots: tuple[Any, ...], methods: tuple[str, ...] = ()) -> _Digest:
    """A walk over our own code alone is kept, until an attribute of a class in it is replaced."""
    walk, before = _KEPT_WALKS.get((roots, methods), (None, []))
    if walk and len(now := walk.members()) == len(before) and all(map(operator.is_, now, before)):
        return walk
    walk = _Digest()
    walk.names.update(methods)
    walk.value(roots)
    walk.attributes()
    if walk.is_own and all(map(_is_ours, walk.owners)):
        _KEPT_WALKS[roots, methods] = walk, walk.members()
    return walk


def fingerprint(roots: Iterable[Hashable]) -> str:
    """Return a digest that changes whenever code compiled from these roots would."""
    return _walked(tuple(roots)).digest
