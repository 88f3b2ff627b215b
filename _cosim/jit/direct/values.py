"""What a Python value is in compiled code: a kind, and a few machine words."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from _cosim.records.record import LANES


class Unsupported(Exception):
    """This is more of Python than the direct compiler knows."""


@dataclass(frozen=True)
class Kind:
    @property
    def words(self) -> tuple[str, ...]:
        """The LLVM type of each of its words."""
        return ()


@dataclass(frozen=True, eq=False)
class Word(Kind):
    name: str
    llvm: str

    __eq__, __hash__ = object.__eq__, object.__hash__

    @property
    def words(self) -> tuple[str, ...]:
        return (self.llvm,)


BOOL, INT, FLOAT = Word("bool", "i1"), Word("int", "i64"), Word("float", "double")
BLOCK = Word("the index of a block", "i64")
VECTOR = Word("the doubles of a block", f"<{LANES} x double>")
COMPLEX = Word("complex", "{double, double}")
NUMBERS = (BOOL, INT, FLOAT)  # each widens to those after it


@dataclass(frozen=True)
class Known(Kind):
    """What is settled as it is compiled: a function, a class, a module, a string or None."""

    thing: Any


@dataclass(frozen=True)
class Pointer(Kind):
    """A record; or, with a function, a method that is bound to one."""

    record: Any
    method: Any = None
    words = ("ptr",)


@dataclass(frozen=True)
class Chosen(Kind):
    """One of a few strings, by its place among them."""

    choices: tuple[str, ...]
    words = ("i64",)


@dataclass(frozen=True)
class Items(Kind):
    """A C-ordered array: its address, and its length along each axis."""

    dtype: str
    axes: int
    is_writable: bool

    @property
    def words(self) -> tuple[str, ...]:
        return ("ptr", *["i64"] * self.axes)


@dataclass(frozen=True)
class Several(Kind):
    """A tuple: the words of its items, one after another."""

    kinds: tuple[Kind, ...]

    @property
    def words(self) -> tuple[str, ...]:
        return tuple(word for kind in self.kinds for word in kind.words)


@dataclass(frozen=True)
class Maybe(Kind):
    """A number or None: the number, and whether there is one."""

    number: Word

    @property
    def words(self) -> tuple[str, ...]:
        return (self.number.llvm, "i1")


class Value(NamedTuple):
    kind: Kind
    words: tuple[str, ...] = ()  # each a register, or a constant

    @property
    def word(self) -> str:
        return self.words[0]

    @property
    def integer(self) -> int | None:
        """Its value, if it is a constant whole number."""
        return int(self.word) if self.kind is INT and self.word[0] != "%" else None


NONE = Value(Known(None))


def number(value: bool | int | float) -> Value:
    if isinstance(value, bool):
        return Value(BOOL, ("true" if value else "false",))
    if isinstance(value, float):
        return Value(FLOAT, (f"0x{struct.pack('>d', value).hex()}",))
    if not -(2**63) <= value < 2**63:
        raise Unsupported(f"{value} needs more than 64 bits")
    return Value(INT, (str(int(value)),))


def zero(kind: Kind) -> Value:
    return Value(kind, tuple("0" if word == "i64" else "zeroinitializer" for word in kind.words))


def tuple_of(items: Sequence[Value]) -> Value:
    words = tuple(word for item in items for word in item.words)
    return Value(Several(tuple(item.kind for item in items)), words)


def items_of(value: Value) -> list[Value]:
    if not isinstance(value.kind, Several):
        raise Unsupported(f"{value.kind} is not a tuple")
    items, start = [], 0
    for kind in value.kind.kinds:
        items.append(Value(kind, value.words[start : (start := start + len(kind.words))]))
    return items


def common(first: Kind, second: Kind) -> Kind:
    """Return the kind that holds the values of both."""
    if first == second:
        return first
    if first in NUMBERS and second in NUMBERS:
        return max(first, second, key=NUMBERS.index)
    if COMPLEX in (first, second) and (first in NUMBERS or second in NUMBERS):
        return COMPLEX
    if isinstance(first, Several) and isinstance(second, Several):
        if len(first.kinds) == len(second.kinds):
            return Several(tuple(map(common, first.kinds, second.kinds)))
    elif isinstance(first, Items) and isinstance(second, Items):
        if (first.dtype, first.axes) == (second.dtype, second.axes):
            return Items(first.dtype, first.axes, is_writable=False)
    else:
        kinds = [k.number if isinstance(k, Maybe) else k for k in (first, second) if k != NONE.kind]
        if all(kind in NUMBERS for kind in kinds):
            return Maybe(NUMBERS[max(map(NUMBERS.index, kinds))])
    raise Unsupported(f"one value is both {first} and {second}")
