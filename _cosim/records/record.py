"""Records: objects whose fields Python and compiled code both read and write in place.

A record's annotated fields are laid out as 8-byte words: the scalars first, then a pointer for each
nested record, and a pointer and a shape for each array. A kernel receives a record as one pointer,
so calls are cheap however many arrays it has, and each class is a type of its own.
"""

import copy
import ctypes
import inspect
import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, TypeVar, get_args, get_origin

import numpy as np
from numpy.typing import NDArray

from _cosim.errors import ModelError


@dataclass(frozen=True)
class ArrayForm:
    """The element type and shape of an array field; None is a length fixed only at run time."""

    dtype: str
    shape: tuple[int | None, ...] = (None,)
    padded: bool = False


LANES = 4  # doubles in a block (see `native.blocks`)
STEADY = object()  # marks a scalar that never changes while an entry point that reads it runs

Floats = Annotated[NDArray[np.float64], ArrayForm("f8")]
# Followed by spare zeros, so that kernels may work on it in whole blocks.
Padded = Annotated[NDArray[np.float64], ArrayForm("f8", padded=True)]
Floats2D = Annotated[NDArray[np.float64], ArrayForm("f8", (None, None))]
Floats3D = Annotated[NDArray[np.float64], ArrayForm("f8", (None, None, None))]
Vectors = Annotated[NDArray[np.float64], ArrayForm("f8", (None, 3))]
Ints = Annotated[NDArray[np.int64], ArrayForm("i8")]
Ints2D = Annotated[NDArray[np.int64], ArrayForm("i8", (None, None))]
# Never negative, and half the size of Ints. Kernels can only use len, [k] and [k] = on them.
Indices = Annotated[NDArray[np.uint32], ArrayForm("u4")]
Flags = Annotated[NDArray[np.bool_], ArrayForm("?")]


class Field:
    """Where a field lies in its record, and how Python reads and writes it.

    One with no `__get__` is read straight from the record's dictionary.
    """

    words = 1
    name = ""
    offset = 0  # in words
    guard: int | None = None  # the phases in which it may be written; None for any

    def signature(self) -> tuple[object, ...]:
        """Return all that compiled code assumes about this field."""
        return (type(self).__name__, self.name, self.offset, self.guard)

    def put(self, record: Any, value: Any) -> None:
        raise NotImplementedError

    def __set__(self, record: Any, value: Any) -> None:
        if self.guard is not None and not record._gate.phase & self.guard:
            record._refuse_write(self.name)
        self.put(record, value)


class Scalar(Field):
    """A float, int or bool. With `as_float` an int or bool is stored as a double all the same."""

    def __init__(
        self, kind: type, as_float: bool = False, optional: bool = False, steady: bool = False
    ) -> None:
        self.steady = steady  # so a kernel need read it only once
        self.kind = kind
        self.as_float = as_float or kind is float
        self.optional = optional  # None is stored as NaN

    def signature(self) -> tuple[object, ...]:
        return (*super().signature(), self.kind.__name__, self.as_float, self.optional, self.steady)

    def __get__(self, record: Any, owner: type | None = None) -> Any:
        if record is None:
            return self
        value = (record._floats if self.as_float else record._ints)[self.offset]
        return None if self.optional and value != value else self.kind(value)

    def __set__(self, record: Any, value: Any) -> None:
        if self.guard is None and type(value) is self.kind:  # the engine's own, at every stop
            (record._floats if self.as_float else record._ints)[self.offset] = value
        else:
            super().__set__(record, value)

    def put(self, record: Any, value: Any) -> None:
        if self.optional and value is None:
            record._floats[self.offset] = math.nan
        elif self.as_float:
            record._floats[self.offset] = float(self.kind(value))
        else:
            record._ints[self.offset] = int(self.kind(value))


class Constant(Field):
    """A whole number that is the same in every record of the class, and takes no room."""

    words = 0

    def __init__(self, value: int) -> None:
        self.value = value

    def signature(self) -> tuple[object, ...]:
        return (*super().signature(), self.value)

    def __get__(self, record: Any, owner: type | None = None) -> Any:
        return self if record is None else self.value


class Choice(Field):
    """One of a few words, stored as its index."""

    def __init__(self, choices: Sequence[str]) -> None:
        self.choices = tuple(choices)

    def signature(self) -> tuple[object, ...]:
        return (*super().signature(), self.choices)

    def __get__(self, record: Any, owner: type | None = None) -> Any:
        return self if record is None else self.choices[record._ints[self.offset]]

    def put(self, record: Any, value: str) -> None:
        record._ints[self.offset] = self.choices.index(value)


class Array(Field):
    """A C-ordered array. Python may replace it, with one of another size too; a kernel may not."""

    def __init__(self, form: ArrayForm) -> None:
        self.form = form
        self.words = 1 + len(form.shape)
        empty = np.zeros([length or 0 for length in form.shape], form.dtype)
        self.empty = empty, _start_of(empty)  # shared by all records that are given no other

    def signature(self) -> tuple[object, ...]:
        return (*super().signature(), self.form)

    def put(self, record: Any, value: Any) -> None:
        array = np.ascontiguousarray(value, self.form.dtype)
        shape = self.form.shape
        if array.size == 0 and array.ndim != len(shape):
            array = array.reshape([length or 0 for length in shape])
        if array.ndim != len(shape) or (
            shape != (None,)
            and any(n not in (None, actual) for n, actual in zip(shape, array.shape, strict=True))
        ):
            raise TypeError(f"{self.name} needs the shape {shape}, not {array.shape}")
        if self.form.padded and len(array) % LANES and not _has_room(array):
            array = np.concatenate([array, np.zeros(-len(array) % LANES)])[: len(array)]
        record.__dict__[self.name] = array
        for word, number in enumerate((_start_of(array), *array.shape), self.offset):
            record._ints[word] = number


def _start_of(array: NDArray[Any]) -> int:
    """Return an array's address. numpy's own way takes several times as long."""
    if array.flags.carray and array.size:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # type: ignore[arg-type]
    return int(array.ctypes.data)


def whole_blocks(length: int) -> int:
    """Round a length up to a multiple of LANES."""
    return length + -length % LANES


def _has_room(array: NDArray[Any]) -> bool:
    if not isinstance(owner := array.base, np.ndarray):
        return False
    return _start_of(array) + 8 * whole_blocks(len(array)) <= _start_of(owner) + owner.nbytes


class Nested(Field):
    """A reference to another record."""

    def __init__(self, kind: type["Record"]) -> None:
        self.kind = kind

    def put(self, record: Any, value: "Record") -> None:
        if type(value) is not self.kind:
            raise TypeError(f"{self.name} needs a {self.kind.__name__}, not {value!r}")
        record.__dict__[self.name] = value
        record._ints[self.offset] = address_of(value)


def own_annotations(cls: type) -> dict[str, Any]:
    """Return the annotations of the class being defined, resolved where it is being defined."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_name in ("__init_subclass__", "_declare"):
        frame = frame.f_back
    try:
        found = inspect.get_annotations(
            cls, globals=frame.f_globals, locals=dict(frame.f_locals), eval_str=True
        )
    except NameError as problem:
        raise ModelError(f"{cls.__name__}: {problem}. Define it above this class.") from None
    return {name: kind for name, kind in found.items() if ClassVar not in (kind, get_origin(kind))}


def field_for(annotation: Any) -> Field | None:
    """Return the field that an annotation stands for, or None if it cannot be laid out."""
    if get_origin(annotation) is Annotated:
        kind, mark = get_args(annotation)[:2]
        if mark is STEADY:
            return Scalar(kind, steady=True)
        return Array(mark) if isinstance(mark, ArrayForm) else field_for(kind)
    if annotation in (float, int, bool):
        return Scalar(annotation)
    if isinstance(annotation, type) and issubclass(annotation, Record):
        return Nested(annotation)
    return None


class Record:
    """Base of all records. Scalars start at zero and arrays empty."""

    _fields: ClassVar[dict[str, Field]] = {}
    _scalar_words: ClassVar[int] = 0
    _size: ClassVar[int] = 0  # in words

    def __init_subclass__(cls) -> None:
        fields: dict[str, Field] = {}
        for base in reversed(cls.__mro__[1:]):
            inherited = vars(base).get("_fields", {})
            fields |= {name: copy.copy(field) for name, field in inherited.items()}
        fields |= cls._declare()
        ordered = sorted(fields, key=lambda name: not isinstance(fields[name], Scalar | Choice))
        cls._fields, cls._size = {name: fields[name] for name in ordered}, 0
        for name, field in cls._fields.items():
            field.name, field.offset = name, cls._size
            cls._size += field.words
            setattr(cls, name, field)
        cls._scalar_words = sum(isinstance(field, Scalar | Choice) for field in fields.values())

    @classmethod
    def _declare(cls) -> dict[str, Field]:
        """Return the fields that this class adds."""
        fields = {}
        for name, annotation in own_annotations(cls).items():
            field = field_for(annotation)
            if field is None:
                raise TypeError(f"{cls.__name__}.{name}: cannot lay out {annotation}")
            fields[name] = field
        return fields

    def __init__(self, **values: Any) -> None:
        # The words after the fields hold the copy of the scalars that `back_up` makes.
        words = np.zeros(self._size + self._scalar_words + 1, np.int64)
        self.__dict__.update(
            _words=words,
            _address=_start_of(words),
            _ints=memoryview(words),  # type: ignore[arg-type]
            _floats=memoryview(words.view(np.float64)),  # type: ignore[arg-type]
        )
        for name, field in self._fields.items():
            if isinstance(field, Array) and name not in values:
                self.__dict__[name], words[field.offset] = field.empty
        for name, value in values.items():
            self._fields[name].put(self, value)

    def _refuse_write(self, name: str) -> None:
        """A class whose fields have guards raises its error here."""
        raise NotImplementedError


R = TypeVar("R", bound=Record)


def fields_of(record: Record | type[Record]) -> dict[str, Any]:
    return record._fields


def scalar_span(record: Record | type[Record]) -> tuple[int, int]:
    """Return how many words the scalars take, and the word at which their backup starts."""
    return record._scalar_words, record._size


def from_rows(kind: type[R], rows: Sequence[Mapping[str, Any]]) -> R:
    """Make a record of arrays from one mapping of field names to values for each row."""
    return kind(**{name: [row[name] for row in rows] for name in (rows[0] if rows else ())})


def aligned_zeros(shape: int | tuple[int, ...]) -> NDArray[np.float64]:
    """Return zeros with room for whole blocks, none of which straddles two lines of the cache."""
    count = math.prod(shape) if isinstance(shape, tuple) else shape
    owner = np.zeros(whole_blocks(count) + LANES)
    start = -(_start_of(owner) // 8) % LANES
    return owner[start : start + count].reshape(shape)


def with_zeros(record: R, length: int | tuple[int, ...], names: str) -> R:
    """Give each array field in `names`, separated by spaces, that many zeros; return the record."""
    for name in names.split():
        setattr(record, name, aligned_zeros(length))
    return record


def sized(record: R, length: int) -> R:
    """Give each array of a record this many rows of zeros."""
    for name, field in fields_of(record).items():
        if isinstance(field, Array):
            setattr(record, name, np.zeros((length, *(n or 0 for n in field.form.shape[1:]))))
    return record


def pack(record: R) -> R:
    """Move a record's rows of floats into one buffer, which a checkpoint copies at one go."""
    rows = {
        name: getattr(record, field.name)
        for name, field in record._fields.items()
        if isinstance(field, Array) and field.form.dtype == "f8" and field.words == 2
    }
    buffer, start = aligned_zeros(sum(whole_blocks(len(row)) for row in rows.values())), 0
    for name, row in rows.items():
        buffer[start : start + len(row)] = row
        setattr(record, name, buffer[start : start + len(row)])
        start += whole_blocks(len(row))
    record.__dict__["_buffer"] = buffer
    return record


def address_of(record: Record, name: str | None = None, *index: int) -> int:
    """Return the address of a record, of a scalar field, or of an element of an array field."""
    if name is None:
        return int(record.__dict__["_address"])
    field = record._fields[name]
    if isinstance(field, Array):
        array = getattr(record, field.name)
        return int(array.ctypes.data + sum(map(int.__mul__, map(int, index), array.strides)))
    return address_of(record) + 8 * field.offset


def scalars_of(record: Record) -> NDArray[np.int64]:
    """Return a view of the words that hold a record's scalars."""
    return record.__dict__["_words"][: record._scalar_words]


def storage_of(record: Record) -> Iterator[NDArray[Any]]:
    """Yield a record's scalars and each of its arrays, without those of nested records."""
    yield scalars_of(record)
    buffer = record.__dict__.get("_buffer", np.zeros(0))
    yield buffer
    owner = buffer if buffer.base is None else buffer.base
    for field in record._fields.values():
        if isinstance(field, Array) and getattr(record, field.name).base is not owner:
            yield getattr(record, field.name)


def save_backup(record: Record) -> None:
    words = record.__dict__["_words"]
    words[record._size : -1] = words[: record._scalar_words]


def restore_backup(record: Record) -> None:
    """Put back the scalars that the last `back_up` saved."""
    words = record.__dict__["_words"]
    words[: record._scalar_words] = words[record._size : -1]
