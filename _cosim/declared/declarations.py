"""How a class declares its parameters and its state, and how given values are checked."""

import math
import numbers
import types
from dataclasses import dataclass, replace
from typing import Any, Union, get_args, get_origin

import numpy as np

from _cosim.declared.table import Table
from _cosim.errors import ModelError, suggest
from _cosim.records.record import Floats
from _cosim.units.quantities import read_quantity

REQUIRED: Any = type("Required", (), {"__repr__": lambda self: "required"})()
_WORDS = {"true": True, "yes": True, "on": True, "1": True}
_WORDS |= {"false": False, "no": False, "off": False, "0": False}


@dataclass(frozen=True)
class Declaration:
    """What is known of one field. `kind` and `optional` come from its annotation."""

    role: str
    default: Any = REQUIRED
    unit: Any = None  # for a Table, a pair: the units of x and of y
    doc: str = ""
    limits: tuple[float, float] = (-math.inf, math.inf)
    positive: bool = False
    choices: tuple[str, ...] = ()
    mean: bool = False
    smooth: bool = False
    held: bool = False  # in a result, it steps from sample to sample
    scale: float = math.inf
    kind: Any = float
    optional: bool = False

    def annotated(self, annotation: Any) -> "Declaration":
        kinds = [annotation]
        if get_origin(annotation) in (Union, types.UnionType):
            kinds = [kind for kind in get_args(annotation) if kind is not type(None)]
        kind = kinds[0] if len(kinds) == 1 else object
        if np.ndarray in (kind, get_origin(kind)):
            kind = Floats
        optional = self.default is None or type(None) in get_args(annotation)
        return replace(self, kind=kind, optional=optional)

    def convert(self, value: Any, label: str) -> Any:
        """Return a given value as this field holds it, or raise an error that starts with label."""
        if value is None and self.optional:
            return None
        if self.choices:
            for choice in self.choices:
                if choice.lower() == str(value).lower():
                    return choice
            raise ModelError(f"{label}: '{value}' is not known. {suggest(value, self.choices)}")
        if self.kind is bool:
            key = str(int(value) if value in (0, 1) else value).lower()
            if key not in _WORDS:
                raise ModelError(f"{label}: {value!r} is neither true nor false. Write 1 or 0.")
            return _WORDS[key]
        if self.kind is Table:
            return Table.read(value, self.unit or (None, None), label)
        if self.kind == Floats:
            items = value.split(",") if isinstance(value, str) else np.ravel(value).tolist()
            return np.array([self._number(item, label) for item in items], float)
        return self._number(value, label) if self.kind in (float, int) else value

    def _number(self, value: Any, label: str) -> float:
        number = read_number(value, self.unit, label)
        low, high = self.limits
        if not math.isfinite(number) and number != self.default:
            need = "a finite number"
        elif self.positive and number <= 0:
            need = "above 0"
        elif not low <= number <= high:
            need = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        elif self.kind is int and number != int(number):
            need = "a whole number"
        else:
            return int(number) if self.kind is int else number
        raise ModelError(
            f"{label} is {number:g}{' ' + self.unit if self.unit else ''}; it must be {need}."
        )


def read_number(value: Any, unit: str | None, label: str) -> float:
    """Return a number, or text such as '20g', as a float in `unit`."""
    if type(value) is float:
        return value
    if isinstance(value, str):
        return read_quantity(value, unit, label)
    if isinstance(value, float | numbers.Real) or (
        isinstance(value, np.ndarray) and value.size == 1
    ):
        return float(np.asarray(value).item())
    raise ModelError(f"{label}: {value!r} is not a number. Give a number, or text such as '10k'.")


def read_positive(value: Any, unit: str | None, label: str) -> float:
    """Return a number, or text, that must be finite and above zero."""
    if type(value) is float and 0.0 < value < math.inf:
        return value
    return float(Declaration("param", unit=unit, positive=True).convert(value, label))


def param(
    default: Any = REQUIRED,
    *,
    unit: str | tuple[str | None, str | None] | None = None,
    positive: bool = False,
    limits: tuple[float, float] = (-math.inf, math.inf),
    choices: tuple[str, ...] = (),
    doc: str = "",
) -> Any:
    """Declare a parameter. Text given for it is read against `unit`; `default=None` is optional."""
    return Declaration("param", default, unit, doc, limits, positive, tuple(choices))


def command(
    default: float = 0.0,
    *,
    unit: str | None = None,
    limits: tuple[float, float] = (-math.inf, math.inf),
    doc: str = "",
) -> Any:
    """Declare an input that a controller sets, such as a duty. It is cheap to set, and a signal."""
    return Declaration("command", default, unit, doc, limits)


def state(
    default: float = 0.0, *, unit: str | None = None, held: bool = False, doc: str = ""
) -> Any:
    """Declare what a part remembers. It is a signal, unless its name starts with an underscore.

    A `held` one, like a sample-and-hold, is never interpolated in a result.
    """
    return Declaration("state", default, unit, doc, held=held)


def derived() -> Any:
    """Declare a constant (a number, an array or a Table) that `initialize` works out."""
    return Declaration("derived")


def declarations_of(owner: Any) -> dict[str, Declaration]:
    """Return what an element, a half or a mailbox declares, or what its class does."""
    return owner._declarations  # type: ignore[no-any-return]


def read_declarations(cls: type, annotations: dict[str, Any]) -> dict[str, Declaration]:
    """Take the declarations out of a class's body. A bare annotation declares a parameter."""
    inherited: dict[str, Declaration] = {}
    for base in reversed(cls.__mro__[1:]):
        inherited |= vars(base).get("_declarations", {})
    found = dict(inherited)
    for name in dict.fromkeys([*annotations, *vars(cls)]):
        value = vars(cls).get(name, REQUIRED)
        if isinstance(value, Declaration):
            declaration = value
        elif name in inherited:  # a subclass gives a new default
            declaration = replace(inherited[name], default=value)
        elif name in annotations:
            declaration = Declaration("param", value)
        else:
            continue
        if name in annotations:
            declaration = declaration.annotated(annotations[name])
        elif name not in inherited:
            declaration = declaration.annotated(float)
        found[name] = declaration
        if name in vars(cls):
            delattr(cls, name)
    return found


NOT_NEGATIVE = (0.0, math.inf)
