"""The compiled forms of built-in functions, of `math`, and of the primitives of `native`."""

import ast
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from _cosim.jit.direct.arithmetic import binary, compare, extreme, magnitude
from _cosim.jit.direct.memory import address_of_item, length_of, read_item, word_at
from _cosim.jit.direct.values import (
    BOOL,
    FLOAT,
    INT,
    NONE,
    NUMBERS,
    VECTOR,
    Pointer,
    Unsupported,
    Value,
    number,
    tuple_of,
    zero,
)
from _cosim.jit.direct.writer import Writer, listed
from _cosim.records import native
from _cosim.records.record import LANES, fields_of, scalar_span

FORMS: dict[Any, Callable[..., Value]] = {}  # each takes a writer, and then the arguments
_IN_LLVM = "sqrt exp log log2 log10 sin cos fabs copysign"
_IN_C = "tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh expm1 log1p erf erfc"
_OF_TWO = ("copysign", "atan2")


def _form_of(function: Any) -> Callable[[Any], Any]:
    return lambda form: FORMS.setdefault(function, form)


def _on_floats(symbol: str, count: int, w: Writer, *arguments: Value) -> Value:
    if len(arguments) != count:
        raise Unsupported(f"{symbol} of {len(arguments)} numbers")
    return w.outside(symbol, FLOAT, *(w.cast(each, FLOAT) for each in arguments))


def _rounded(how: str, kind: Any, w: Writer, value: Value) -> Value:
    if (value := w.number(value)).kind is not FLOAT:
        raise Unsupported(f"{how} of a whole number")
    return w.cast(w.outside(f"llvm.{how}.f64", FLOAT, value), kind)


for _name in f"{_IN_LLVM} {_IN_C}".split():
    _symbol = f"llvm.{_name}.f64" if _name in _IN_LLVM.split() else _name
    FORMS[getattr(math, _name)] = partial(_on_floats, _symbol, 1 + (_name in _OF_TWO))
FORMS |= {
    math.floor: partial(_rounded, "floor", INT),
    math.ceil: partial(_rounded, "ceil", INT),
    np.floor: partial(_rounded, "floor", FLOAT),
    np.ceil: partial(_rounded, "ceil", FLOAT),
    math.isnan: lambda w, x: Value(BOOL, (compare(w, ast.NotEq, w.number(x), w.number(x)),)),
    math.isinf: lambda w, x: Value(BOOL, (compare(w, ast.Eq, magnitude(w, x), number(math.inf)),)),
    math.isfinite: lambda w, x: Value(
        BOOL, (compare(w, ast.Lt, magnitude(w, x), number(math.inf)),)
    ),
    abs: magnitude,
    min: lambda w, *values: extreme(w, ast.Lt, [*values]),
    max: lambda w, *values: extreme(w, ast.Gt, [*values]),
    len: lambda _, value: length_of(value),
    int: lambda w, value: w.cast(value, INT),
    float: lambda w, value: w.cast(value, FLOAT),
    complex: lambda w, real, imaginary: w.complex(real, imaginary),
    bool: lambda w, value: Value(BOOL, (w.truth(value),)),
    native.zero_block: lambda _: zero(VECTOR),
}


@_form_of(round)
def _round(w: Writer, value: Value, digits: Value | None = None) -> Value:
    if not digits:
        return _rounded("rint", INT, w, value)
    if digits.integer is None or not 0 <= digits.integer <= 22 or value.kind is not FLOAT:
        raise Unsupported("round to digits that are not a small constant")
    scale = number(10.0**digits.integer)
    scaled = binary(w, ast.Mult, value, scale)
    rounded = binary(w, ast.Div, _rounded("rint", FLOAT, w, scaled), scale)
    return w.select(FORMS[math.isinf](w, scaled).word, value, rounded)


def _address(w: Writer, value: Value) -> str:
    if isinstance(value.kind, Pointer):
        return value.word
    return w.get(f"inttoptr i64 {w.index(value)} to ptr")


@_form_of(native.call)
def _call(w: Writer, address: Value, first: Value, second: Value) -> Value:
    result = w.slot()
    w.do(f"store i64 0, ptr {result}")
    pointers = [result, w.slot(), _address(w, first), _address(w, second)]
    status = w.get(f"call i32 {_address(w, address)}(ptr {', ptr '.join(pointers)})")
    ends = [w.get(f"icmp eq i32 {status}, {code}") for code in (0, -2)]
    has_returned = w.get(f"or i1 {ends[0]}, {ends[1]}")
    return w.select(has_returned, w.value(INT, f"load i64, ptr {result}"), number(native.RAISED))


@_form_of(native.call_c)
def _call_c(w: Writer, address: Value, argument: Value) -> Value:
    short = w.get(f"trunc i64 {w.index(argument)} to i32")
    w.do(f"call void {_address(w, address)}(i32 {short})")
    return NONE


@_form_of(native.call_control)
def _call_control(w: Writer, address: Value, time: Value, inputs: Value, outputs: Value) -> Value:
    arrays = f"ptr {_address(w, inputs)}, ptr {_address(w, outputs)}"
    w.do(f"call void {_address(w, address)}({listed([w.cast(time, FLOAT)])}, {arrays})")
    return NONE


@_form_of(native.peek)
def _peek(w: Writer, address: Value) -> Value:
    return w.value(FLOAT, f"load double, ptr {_address(w, address)}")


@_form_of(native.poke)
def _poke(w: Writer, address: Value, value: Value) -> Value:
    w.do(f"store double {w.cast(value, FLOAT).word}, ptr {_address(w, address)}")
    return NONE


def _copy(w: Writer, target: str, source: str, count: str) -> Value:
    w.declarations["declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)"] = None
    w.do(f"call void @llvm.memcpy.p0.p0.i64(ptr {target}, ptr {source}, i64 {count}, i1 false)")
    return NONE


@_form_of(native.copy_bytes)
def _copy_bytes(w: Writer, target: Value, source: Value, count: Value) -> Value:
    return _copy(w, _address(w, target), _address(w, source), w.index(count))


@_form_of(native.back_up)
def _back_up(w: Writer, record: Value) -> Value:
    assert isinstance(record.kind, Pointer)
    records = [(record.kind.record, record.word)]
    if mailbox := fields_of(record.kind.record).get("user_data"):
        pointer = w.get(f"load ptr, ptr {word_at(w, record.word, mailbox.offset)}")
        records.append((mailbox.kind, pointer))
    for kind, pointer in records:
        count, backup = scalar_span(kind)
        _copy(w, word_at(w, pointer, backup), pointer, str(8 * count))
    return NONE


@_form_of(native.load_acquire)
def _load_acquire(w: Writer, counters: Value, index: Value) -> Value:
    counter = address_of_item(w, counters, index)[0]
    return w.value(INT, f"load atomic i64, ptr {counter} acquire, align 8")


@_form_of(native.store_release)
def _store_release(w: Writer, counters: Value, index: Value, value: Value) -> Value:
    counter = address_of_item(w, counters, index)[0]
    w.do(f"store atomic i64 {w.index(value)}, ptr {counter} release, align 8")
    return NONE


@_form_of(native.compare_and_swap)
def _compare_and_swap(w: Writer, counters: Value, index: Value, old: Value, new: Value) -> Value:
    counter = address_of_item(w, counters, index)[0]
    outcome = w.get(
        f"cmpxchg ptr {counter}, i64 {w.index(old)}, i64 {w.index(new)} acq_rel acquire"
    )
    return w.value(BOOL, f"extractvalue {{i64, i1}} {outcome}, 1")


@_form_of(native.scalar_or_vector)
def _scalar_or_vector(w: Writer, value: Value) -> Value:
    if value.kind in NUMBERS:
        return tuple_of([number(True), w.cast(value, FLOAT), number(0.0), number(0.0)])
    w.fail_if(compare(w, ast.NotEq, length_of(value), number(3)))
    items = [w.cast(read_item(w, value, number(k)), FLOAT) for k in range(3)]
    return tuple_of([number(False), *items])


@_form_of(native.spin_hint)
def _spin_hint(w: Writer) -> Value:
    import llvmlite.binding as llvm

    if llvm.get_process_triple().startswith("x86"):
        w.declarations["declare void @llvm.x86.sse2.pause()"] = None
        w.do("call void @llvm.x86.sse2.pause()")
    return NONE


@_form_of(native.larger)
def _larger(w: Writer, first: Value, second: Value) -> Value:
    (a,), (b,), llvm = w.cast(first, VECTOR).words, w.cast(second, VECTOR).words, VECTOR.llvm
    is_larger = w.get(f"fcmp ogt {llvm} {b}, {a}")
    return w.value(VECTOR, f"select <{LANES} x i1> {is_larger}, {llvm} {b}, {llvm} {a}")


def _fold(combine: Callable[[Writer, Value, Value], Value], w: Writer, block: Value) -> Value:
    vector = listed([w.cast(block, VECTOR)])
    a, b, c, d = (w.value(FLOAT, f"extractelement {vector}, i64 {k}") for k in range(LANES))
    return combine(w, combine(w, a, c), combine(w, b, d))


FORMS[native.largest] = partial(_fold, lambda w, a, b: extreme(w, ast.Gt, [a, b]))
FORMS[native.total] = partial(_fold, lambda w, a, b: binary(w, ast.Add, a, b))
