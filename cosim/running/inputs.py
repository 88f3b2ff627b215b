"""Finds by name what can be set from outside: parameters, commands and controllers' set points."""

import functools
import math
import numbers
from collections.abc import Callable, Iterable, Iterator, MutableMapping
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any

from _cosim.declared.declarations import Declaration, declarations_of
from _cosim.errors import UnknownNameError, suggest
from circuits.devices.sources import Source
from circuits.model.circuit import Circuit
from circuits.model.element import Element, positional_of, values_of
from circuits.model.waveforms import Waveform, field_units
from components.component import Component
from cosim.running.schedule import PeriodicCall

LIVELY = (Component, Source)  # their commands and levels are changed in place


@dataclass(frozen=True)
class Input:
    name: str
    role: str  # "parameter", "command" or "state" (a number in a controller's state)
    declaration: Declaration
    read: Callable[[], Any]
    write: Callable[[Any], None]
    field: tuple[Element, str] | None = None  # if `write` does no more than set this

    @property
    def unit(self) -> str:
        return str(self.declaration.unit) if isinstance(self.declaration.unit, str) else ""

    @property
    def is_number(self) -> bool:
        value = self.read()
        return isinstance(value, numbers.Real) and math.isfinite(value)


class Inputs(dict[str, Input]):
    """`ELEMENT.parameter`, `SOURCE.field` of a waveform, and `CONTROLLER.key` of a state."""

    def __init__(self, circuit: Circuit, controllers: Iterable[PeriodicCall]) -> None:
        self._short: dict[str, Input] = {}
        for element in circuit:
            found = list(_of_element(element))
            self |= {each.name: each for each in found}
            if found and positional_of(element):
                self._short[element.name.lower()] = found[0]
        for controller in controllers:
            for each in _of_controller(controller):
                self.setdefault(each.name, each)

    def find(self, name: str) -> Input:
        """An element's name alone stands for its value: `R1` is `r1.resistance`."""
        key = name.strip().lower()
        if found := self.get(key) or self._short.get(key):
            return found
        raise UnknownNameError(f"There is nothing named '{name}' to set. {suggest(key, self)}")


def parameters_of(circuit: Circuit) -> Callable[[], dict[str, Any]]:
    """Return what lists each element's parameters as they are now, by `ELEMENT.name`.

    In a loop of short runs, listing them each time would cost as much as the runs do.
    """
    names = [element.name for element in circuit]
    copies = [values_of(e).copy() if isinstance(e, LIVELY) else values_of(e) for e in circuit]
    return lambda: {
        f"{element}.{name}".lower(): value
        for element, values in zip(names, copies, strict=True)
        for name, value in values.items()
        if value is not None
    }


def parameter_units(circuit: Circuit) -> Callable[[], dict[str, str]]:
    """Return what lists their units, which only a report or a file needs."""
    names, kinds = [element.name for element in circuit], [*map(type, circuit)]
    units = {
        kind: {name: _unit_of(element, name, d) for name, d in declarations_of(element).items()}
        for kind, element in dict(zip(kinds, circuit, strict=True)).items()
    }
    return lambda: {
        f"{element}.{name}".lower(): str(unit)
        for element, kind in zip(names, kinds, strict=True)
        for name, unit in units[kind].items()
        if unit and isinstance(unit, str)
    }


def _is_level(element: Element, name: str) -> bool:
    return name == "value" and hasattr(type(element), "unit")


def _unit_of(element: Element, name: str, declaration: Declaration) -> Any:
    return element.unit if _is_level(element, name) else declaration.unit


def _of_element(element: Element) -> Iterator[Input]:
    for name, declaration in declarations_of(element).items():
        if declaration.role == "mount":
            continue
        is_level = _is_level(element, name)
        yield Input(
            f"{element.name}.{name}".lower(),
            "command" if declaration.role == "command" or is_level else "parameter",
            replace(declaration, unit=element.unit) if is_level else declaration,
            functools.partial(getattr, element, name),
            functools.partial(setattr, element, name),
            (element, name),
        )
        if is_level and isinstance(wave := element.value, Waveform):
            for key, unit in field_units(wave, element.unit).items():
                if isinstance(getattr(wave, key), numbers.Real | str):
                    yield _of_waveform(element, key, unit)


def _of_waveform(source: Element, field: str, unit: str | None) -> Input:
    name = f"{source.name}.{field}".lower()
    declaration = Declaration("param", math.inf, unit)

    def waveform() -> Any:
        if not hasattr(source.value, field):
            raise UnknownNameError(f"{source.name} no longer has a waveform with a {field}.")
        return source.value

    def write(value: Any) -> None:
        source.value = replace(waveform(), **{field: declaration.convert(value, name)})

    def read() -> float:
        return declaration.convert(getattr(waveform(), field), name)

    return Input(name, "parameter", declaration, read, write)


def _of_controller(controller: PeriodicCall) -> Iterator[Input]:
    state = controller.state
    is_mapping = isinstance(state, MutableMapping)
    if is_mapping:
        keys = list(state)
    else:
        keys = (
            [f.name for f in fields(state)]
            if is_dataclass(state)
            else getattr(state, "__dict__", [])
        )
    get = state.__getitem__ if is_mapping else functools.partial(getattr, state)
    put = state.__setitem__ if is_mapping else functools.partial(setattr, state)
    for key in keys:
        if isinstance(key, str) and key[:1] != "_" and isinstance(get(key), numbers.Real):
            name = f"{getattr(controller.function, '__name__', 'controller')}.{key}".lower()
            declaration = Declaration("param", kind=bool if isinstance(get(key), bool) else float)

            def write(value: Any, key: str = key, name: str = name, d: Any = declaration) -> None:
                number = d.convert(value, name)
                put(key, int(number) if type(get(key)) is int and number % 1 == 0 else number)

            yield Input(name, "state", declaration, functools.partial(get, key), write)
