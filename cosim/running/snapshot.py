"""Snapshots: the contents of every object that a simulation can reach, put back in place.

Records point at each other and at their arrays by address. A snapshot keeps each of those objects
alive and refills it, so the addresses hold again even if an array has since been replaced.
"""

import array
import datetime
import enum
import functools
import io
import logging
import numbers
import operator
import pathlib
import random
import re
import types
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

import numpy as np

from _cosim.errors import ModelError
from _cosim.jit.fingerprint import globals_in, python_function
from _cosim.records.record import Record
from circuits.model.element import Element
from cosim.origins import is_own, is_users
from cosim.results.recording.samples import Place, Samples
from cosim.running.schedule import PeriodicCall
from cosim.running.signals import Signal
from physics.collision.records import Crew
from physics.collision.threads import Helpers
from physics.geometry.geom import Geom
from physics.geometry.shape import Shape
from physics.model.assembly import Assembly
from physics.model.builder import Model

_UNCHANGING = (
    *(str, bytes, range, slice, type, type(None), numbers.Number, enum.Enum, re.Pattern),
    *(np.generic, np.dtype, np.ufunc, pathlib.PurePath, datetime.date, datetime.timedelta),
    *(types.ModuleType, logging.Logger, Model, Assembly, Geom, Shape, Samples),
    *(Signal, Place),
    *(Crew, Helpers),  # threads are spinning on these, and they hold nothing of a run
)


class Outside:
    """What a simulation refers to but does not own, so that no snapshot winds it back."""


class Guest:
    """Foreign code, whose state only it can save."""

    def keep(self, is_set_aside: bool) -> Callable[[], None]:
        """Return what puts the present state back, or raise a ModelError.

        A state that `is_set_aside` is left at once for an earlier one, and is put back only once.
        """
        raise NotImplementedError


class Snapshot(Outside):
    """A simulation at one instant. Its `restore` takes this, any number of times."""

    def __init__(
        self,
        root: object,
        time: float,
        controllers: Iterable[PeriodicCall],
        with_closures: bool,
        is_set_aside: bool = False,
        passed: Iterable[object] = (),
    ) -> None:
        """`with_closures` also takes the variables that the controllers' functions can reach.

        What is `passed` over is not saved, nor is all that only it leads to.
        """
        self.time = time  # s
        self._root = root
        walk = _Walk(with_closures, passed)
        for controller in controllers:
            name = getattr(controller.function, "__name__", repr(controller.function))
            walk.take([controller.state, *[controller.function] * with_closures], name)
        walk.take([root, *walk.put_off], None)
        self._refills = walk.refills + [guest.keep(is_set_aside) for guest in walk.guests]

    def __repr__(self) -> str:
        return f"<Snapshot at {self.time:g} s>"

    def __deepcopy__(self, _memo: object) -> "Snapshot":
        return self

    def __reduce__(self) -> Any:
        raise ModelError("A snapshot lives in its process, and cannot be saved. Save the result.")


def is_snapshot_of(snapshot: object, root: object) -> bool:
    return isinstance(snapshot, Snapshot) and snapshot._root is root


def put_back(snapshot: Snapshot) -> None:
    for refill in snapshot._refills:
        refill()


@functools.lru_cache(maxsize=1024)
def _nature(kind: type) -> tuple[bool, bool]:
    """Say whether a snapshot passes over the objects of a class, and whether they are ours."""
    is_fixed = issubclass(kind, (*_UNCHANGING, Outside)) or hasattr(kind, "is_unchanging")
    return is_fixed, issubclass(kind, Record | Element) or is_own(kind.__module__)


def is_unchanging(value: object) -> bool:
    return _nature(type(value))[0]  # type: ignore[arg-type]


class _Arrays:
    """The contents of many arrays."""

    def __init__(self) -> None:
        self._arrays: list[Any] = []
        self._contents: list[bytes] = []

    def save(self, arrays: list[Any]) -> list[Any]:
        """Save those that are plain blocks of numbers, and return the others that are not empty."""
        others = []
        for each in filter(operator.attrgetter("size"), arrays):
            if each.flags.carray and each.dtype.kind in "fiub":  # in order, and writeable
                self._arrays.append(each)
                self._contents.append(each.tobytes())
            else:
                others.append(each)
        return others

    @functools.cached_property
    def _views(self) -> list[memoryview]:
        """The quickest way into each. Most snapshots are never put back, and need none."""
        return [each.data.cast("B") for each in self._arrays]

    def refill(self) -> None:
        for view, content in zip(self._views, self._contents, strict=True):
            view[:] = content


def _refill_dicts(dicts: list[Any], contents: list[Any]) -> None:
    for each, content in zip(dicts, contents, strict=True):
        each.clear()
        each.update(content)


def _refill_lists(lists: list[Any], contents: list[Any]) -> None:
    for each, content in zip(lists, contents, strict=True):
        each[:] = content


class _Walk:
    """Goes one level at a time, and takes all of a level's objects of one class together."""

    def __init__(self, with_closures: bool, passed: Iterable[object]) -> None:
        self._arrays = _Arrays()
        self.refills: list[Callable[[], object]] = [self._arrays.refill]
        self.put_off: list[object] = []  # the engine's objects, that a controller refers to
        self.guests: dict[Guest, None] = {}
        self._with_closures = with_closures
        self._seen = {id(each): each for each in passed}

    def take(self, roots: Iterable[Any], controller: str | None) -> None:
        """Save all that the roots reach. What a controller reaches must be saved whole."""
        level, seen = list(roots), self._seen
        while level:
            by_kind: dict[type, list[Any]] = defaultdict(list)
            for value in level:
                by_kind[type(value)].append(value)
            level = []
            for kind, values in by_kind.items():
                is_fixed, is_engines = _nature(kind)
                if is_fixed or kind is object:
                    continue
                fresh = {key: value for value in values if (key := id(value)) not in seen}
                if issubclass(kind, Guest):
                    self.guests |= dict.fromkeys(fresh.values())
                elif is_engines and controller:
                    self.put_off += fresh.values()
                elif fresh:
                    seen |= fresh
                    level += self._take_alike(kind, [*fresh.values()], is_engines, controller)

    def _take_alike(
        self, kind: type, values: list[Any], is_engines: bool, controller: str | None
    ) -> Iterable[Any]:
        """Save objects of one class, and return what they hold."""
        if kind is dict:
            self._later(_refill_dicts, values, [*map(dict.copy, values)])
            return chain.from_iterable(map(dict.values, values))
        if kind is list:
            self._later(_refill_lists, values, [*map(list.copy, values)])
        if kind is list or kind is tuple:
            return chain.from_iterable(values)
        if kind is np.ndarray:
            values = self._arrays.save(values)
        inside: list[Any] = []
        for value in values:
            inside += self._items(value) if issubclass(kind, _CONTAINERS) else ()
            if is_engines:
                inside += self._attributes(value)
            elif controller:
                inside += self._foreign(value, controller)
        return inside

    def _later(self, function: Callable[..., object], *arguments: Any) -> None:
        self.refills.append(functools.partial(function, *arguments))

    def _items(self, value: Any) -> Iterable[Any]:
        """Save a container, and return what it holds."""
        if isinstance(value, np.ndarray):
            if value.flags.writeable:
                self._later(np.copyto, value, value.copy())
            return value.ravel() if value.dtype == object else ()
        if isinstance(value, bytearray | array.array):
            self._later(value.__setitem__, slice(None), value[:])
        elif isinstance(value, list | deque):
            self._later(value.clear)
            self._later(value.extend, list(value))
        elif isinstance(value, dict | set):
            self._later(value.clear)
            self._later(value.update, dict(value) if isinstance(value, dict) else set(value))
        return value.values() if isinstance(value, dict) else value

    def _attributes(self, value: Any) -> list[Any]:
        inside = [vars(value)] if hasattr(value, "__dict__") else []
        has_slots = hasattr(value, "__slots__") and not isinstance(value, tuple)
        for kind in type(value).__mro__ if has_slots else ():
            for slot in vars(kind).values():
                if isinstance(slot, types.MemberDescriptorType) and hasattr(value, slot.__name__):
                    inside.append(slot.__get__(value))
                    self._later(slot.__set__, value, inside[-1])
        return inside

    def _foreign(self, value: Any, controller: str) -> list[Any]:
        """Save an object that is not of the engine's own classes."""
        value = python_function(value) or value  # what numba has compiled keeps nothing
        if isinstance(value, types.FunctionType):
            return self._variables(value) if self._with_closures else []
        if isinstance(value, types.MethodType | types.BuiltinFunctionType):
            return [value.__self__, getattr(value, "__func__", None)]
        if isinstance(value, functools.partial):
            return [value.func, value.args, value.keywords]
        if isinstance(value, np.random.Generator):
            self._later(setattr, value.bit_generator, "state", value.bit_generator.state)
        elif isinstance(value, np.random.RandomState):
            self._later(value.set_state, value.get_state())
        elif isinstance(value, random.Random):
            self._later(value.setstate, value.getstate())
        elif not isinstance(value, _CONTAINERS):
            is_plain = hasattr(value, "__dict__") or hasattr(value, "__slots__")
            if not is_plain or isinstance(value, io.IOBase) or hasattr(type(value), "fileno"):
                raise ModelError(
                    f"The controller {controller} holds a {type(value).__name__}, which cannot be "
                    "wound back. Keep its memory in numbers, lists, dicts, arrays or plain objects."
                )
        members = vars(type(value)).values() if is_users(type(value).__module__) else ()
        return [*self._attributes(value), *filter(callable, members)]

    def _variables(self, function: types.FunctionType) -> list[Any]:
        inside = [function.__defaults__, function.__kwdefaults__, vars(function)]
        for cell in function.__closure__ or ():
            if cell != types.CellType():  # a variable that is not yet assigned
                inside.append(cell.cell_contents)
                self._later(setattr, cell, "cell_contents", inside[-1])
        if is_users(function.__module__):
            for name in function.__globals__.keys() & globals_in(function):
                inside.append(function.__globals__[name])
                self._later(function.__globals__.__setitem__, name, inside[-1])
        return inside


_CONTAINERS = (np.ndarray, bytearray, array.array, list, deque, dict, set, tuple, frozenset)
