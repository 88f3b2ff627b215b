"""Reads and writes the fields of records, and the items of arrays and tuples."""

import ast
import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from _cosim.jit.direct.arithmetic import compare
from _cosim.jit.direct.values import (
    BLOCK,
    BOOL,
    COMPLEX,
    FLOAT,
    INT,
    VECTOR,
    Chosen,
    Items,
    Maybe,
    Pointer,
    Several,
    Unsupported,
    Value,
    Word,
    items_of,
    number,
)
from _cosim.jit.direct.writer import INVARIANT, MARKS, Writer
from _cosim.records.record import Array, Choice, Constant, Field, Nested, Scalar, fields_of

_SCALARS = {float: FLOAT, int: INT, bool: BOOL}
# How an array's items lie in memory, and what they are read as.
_ITEMS = {
    "float64": ("double", FLOAT),
    "complex128": (COMPLEX.llvm, COMPLEX),
    "int64": ("i64", INT),
    "uint32": ("i32", INT),
    "bool": ("i8", BOOL),
}


def word_at(w: Writer, record: str, offset: int) -> str:
    return w.get(f"getelementptr inbounds i8, ptr {record}, i64 {8 * offset}") if offset else record


def _fixed(w: Writer, record: str, offset: int, llvm: str) -> str:
    """Load a pointer, a length or a steady scalar, which LLVM may then keep in a register."""
    return w.get(f"load {llvm}, ptr {word_at(w, record, offset)}{INVARIANT}")


def _items_kind(dtype: Any, axes: int, is_writable: bool) -> Items:
    name = next((name for name in _ITEMS if np.dtype(dtype) == name), None)
    if not (name and axes):
        raise Unsupported(f"an array of {dtype} with {axes} axes")
    return Items(name, axes, is_writable)


def read_field(w: Writer, record: str, field: Field) -> Value:
    if isinstance(field, Array):
        lengths = [
            _fixed(w, record, field.offset + axis, "i64") if length is None else str(length)
            for axis, length in enumerate(field.form.shape, 1)
        ]
        kind = _items_kind(field.form.dtype, len(lengths), field.guard is None)
        return Value(kind, (_fixed(w, record, field.offset, "ptr"), *lengths))
    if isinstance(field, Nested):
        return Value(Pointer(field.kind), (_fixed(w, record, field.offset, "ptr"),))
    if isinstance(field, Constant):
        return number(field.value)
    if isinstance(field, Choice):
        return Value(Chosen(field.choices), (_fixed(w, record, field.offset, "i64"),))
    assert isinstance(field, Scalar)
    stored, mark = FLOAT if field.as_float else INT, INVARIANT if field.steady else MARKS["scalar"]
    word = w.value(stored, f"load {stored.llvm}, ptr {word_at(w, record, field.offset)}{mark}")
    value = w.cast(word, _SCALARS[field.kind])
    if field.optional:
        return Value(Maybe(_SCALARS[field.kind]), (value.word, compare(w, ast.Eq, word, word)))
    return value


def write_field(w: Writer, record: str, owner: Any, field: Any, value: Value) -> None:
    if not isinstance(field, Scalar) or field.optional:
        raise Unsupported(f"an assignment to a field of {owner.__name__} that is not a number")
    if field.guard is not None:
        gate = fields_of(owner)["_gate"]
        pointer = _fixed(w, record, gate.offset, "ptr")
        phase = _fixed(w, pointer, fields_of(gate.kind)["phase"].offset, "i64")
        w.fail_if(w.get(f"icmp eq i64 {w.get(f'and i64 {phase}, {field.guard}')}, 0"))
    stored = FLOAT if field.as_float else INT
    word = w.cast(w.cast(value, _SCALARS[field.kind]), stored).word
    w.do(f"store {stored.llvm} {word}, ptr {word_at(w, record, field.offset)}{MARKS['scalar']}")


def constant_array(w: Writer, array: Any) -> Value:
    data, kind = array.tobytes(), _items_kind(array.dtype, array.ndim, is_writable=False)
    name, text = f"@array.{hashlib.sha256(data).hexdigest()[:24]}", data.hex("\\")
    text = f'[{len(data)} x i8] c"{chr(92) * bool(data)}{text}"'
    w.declarations[f"{name} = private unnamed_addr constant {text}, align 8"] = None
    return Value(kind, (name, *map(str, array.shape)))


def _from_the_end(w: Writer, index: str, length: str) -> str:
    later, is_negative = w.get(f"add i64 {index}, {length}"), w.get(f"icmp slt i64 {index}, 0")
    return w.get(f"select i1 {is_negative}, i64 {later}, i64 {index}")


def _place(w: Writer, array: Value, indices: Sequence[str]) -> str:
    """Return the address of an item, or of the first item of a row."""
    assert isinstance(array.kind, Items)
    offset = indices[0]
    for axis, length in enumerate(array.words[2:], 1):
        offset = w.get(f"mul nsw i64 {offset}, {length}")
        if axis < len(indices):
            offset = w.get(f"add nsw i64 {offset}, {indices[axis]}")
    llvm = _ITEMS[array.kind.dtype][0]
    return w.get(f"getelementptr inbounds {llvm}, ptr {array.word}, i64 {offset}")


def address_of_item(w: Writer, array: Value, index: Value) -> tuple[str, int]:
    """Return the address that an index picks, and how many axes it takes."""
    if not isinstance(array.kind, Items):
        raise Unsupported(f"an index into {array.kind}")
    given, indices = items_of(index) if isinstance(index.kind, Several) else [index], []
    if not 0 < len(given) <= array.kind.axes:
        raise Unsupported("more indices than axes, or none")
    if index.kind is BLOCK and (array.kind.dtype, array.kind.axes) != ("float64", 1):
        raise Unsupported("a block of what is not a row of floats")
    for each, length in zip(given, array.words[1:], strict=False):
        word = each.word if index.kind is BLOCK else w.index(each)
        if (each.integer or 0) < 0 or not (w.is_kernel or array.kind.dtype == "uint32"):
            word = _from_the_end(w, word, length)
        if w.checks_bounds:
            w.fail_if(w.get(f"icmp uge i64 {word}, {length}"))
        indices.append(word)
    return _place(w, array, indices), len(indices)


def read_item(w: Writer, array: Value, index: Value) -> Value:
    if isinstance(array.kind, Several):
        return _pick(w, items_of(array), index)
    (address, axes), kind = address_of_item(w, array, index), array.kind
    assert isinstance(kind, Items)
    if axes < kind.axes:
        rest = Items(kind.dtype, kind.axes - axes, kind.is_writable)
        return Value(rest, (address, *array.words[1 + axes :]))
    llvm, item = _access(kind, index)
    word = w.get(f"load {llvm}, ptr {address}{_suffix(kind, item)}")
    if llvm == item.llvm:
        return Value(item, (word,))
    return w.value(item, f"icmp ne i8 {word}, 0" if item is BOOL else f"zext {llvm} {word} to i64")


def write_item(w: Writer, array: Value, index: Value, value: Value) -> None:
    (address, axes), kind = address_of_item(w, array, index), array.kind
    assert isinstance(kind, Items)
    if axes < kind.axes or not kind.is_writable:
        raise Unsupported("an assignment to a whole row, or to a constant array")
    llvm, item = _access(kind, index)
    word = w.cast(value, item).word
    if llvm != item.llvm:
        word = w.get(f"{'zext' if item is BOOL else 'trunc'} {item.llvm} {word} to {llvm}")
    w.do(f"store {llvm} {word}, ptr {address}{_suffix(kind, item)}")


def _access(kind: Items, index: Value) -> tuple[str, Word]:
    return (VECTOR.llvm, VECTOR) if index.kind is BLOCK else _ITEMS[kind.dtype]


def _suffix(kind: Items, item: Word) -> str:
    return ", align 8" * (item is VECTOR) + MARKS[kind.dtype]


def _pick(w: Writer, items: list[Value], index: Value) -> Value:
    if index.integer is not None and -len(items) <= index.integer < len(items):
        return items[index.integer]
    if len({item.kind for item in items}) != 1:
        raise Unsupported("an index that is not constant, into a tuple of several kinds")
    word = _from_the_end(w, w.index(index), str(len(items)))
    if w.checks_bounds:
        w.fail_if(w.get(f"icmp uge i64 {word}, {len(items)}"))
    picked = items[0]
    for k, item in enumerate(items[1:], 1):
        picked = w.select(w.get(f"icmp eq i64 {word}, {k}"), item, picked)
    return picked


def length_of(value: Value) -> Value:
    if isinstance(value.kind, Items):
        return Value(INT, value.words[1:2])
    return number(len(items_of(value)))


def stretch_of(w: Writer, array: Value, start: Value | None, stop: Value | None) -> Value:
    """Return `array[start:stop]`."""
    if not isinstance(array.kind, Items):
        raise Unsupported(f"a slice of {array.kind}")
    length, nought = length_of(array), number(0)

    def within(end: Value) -> Value:
        end = Value(INT, (_from_the_end(w, w.index(end), length.word),))
        return w.outside("llvm.smin.i64", INT, w.outside("llvm.smax.i64", INT, end, nought), length)

    first, last = within(start) if start else nought, within(stop) if stop else length
    count = w.value(INT, f"sub nsw i64 {last.word}, {first.word}")
    count = w.outside("llvm.smax.i64", INT, count, nought)
    return Value(array.kind, (_place(w, array, [first.word]), count.word, *array.words[2:]))
