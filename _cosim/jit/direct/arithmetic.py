"""Python's operators on numbers, on blocks of doubles, and on tuples and choices."""

import ast

from _cosim.jit.direct.values import (
    BOOL,
    COMPLEX,
    FLOAT,
    INT,
    NONE,
    VECTOR,
    Chosen,
    Kind,
    Known,
    Maybe,
    Several,
    Unsupported,
    Value,
    common,
    items_of,
    number,
    tuple_of,
)
from _cosim.jit.direct.writer import Writer
from _cosim.records.native import kernel
from _cosim.records.record import LANES

_ON_FLOATS = {ast.Add: "fadd", ast.Sub: "fsub", ast.Mult: "fmul", ast.Div: "fdiv"}
_ON_INTEGERS = {ast.Add: "add nsw", ast.Sub: "sub nsw", ast.Mult: "mul"}
_ON_BITS: dict[type, str] = {ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor"}
_SHIFTS: dict[type, str] = {ast.LShift: "shl", ast.RShift: "ashr"}
_TESTS = {  # of integers, and of floats
    ast.Eq: ("eq", "oeq"),
    ast.NotEq: ("ne", "une"),
    ast.Lt: ("slt", "olt"),
    ast.LtE: ("sle", "ole"),
    ast.Gt: ("sgt", "ogt"),
    ast.GtE: ("sge", "oge"),
}
_ZERO, _ONE = number(0), number(1)


def _alike(w: Writer, a: Value, b: Value) -> tuple[Value, Value]:
    """Return two numbers both as floats, or else both as integers."""
    a, b = w.number(a), w.number(b)
    kind = FLOAT if FLOAT in (a.kind, b.kind) else INT
    return w.cast(a, kind), w.cast(b, kind)


def _apply(w: Writer, instruction: str, a: Value, b: Value) -> Value:
    return w.value(a.kind, f"{instruction} {a.kind.words[0]} {a.word}, {b.word}")


def binary(w: Writer, operator: type, a: Value, b: Value) -> Value:
    if VECTOR in (a.kind, b.kind) and operator in _ON_FLOATS:
        return _apply(w, _ON_FLOATS[operator] + w.liberty, w.cast(a, VECTOR), w.cast(b, VECTOR))
    if COMPLEX in (a.kind, b.kind):
        return _on_complex(w, operator, a, b)
    if isinstance(a.kind, Several) and operator is ast.Add:
        return tuple_of(items_of(a) + items_of(b))
    if operator in _ON_BITS and a.kind is b.kind is BOOL:
        return _apply(w, _ON_BITS[operator], a, b)
    if instruction := _ON_BITS.get(operator) or _SHIFTS.get(operator):
        return w.value(INT, f"{instruction} i64 {w.index(a)}, {w.index(b)}")
    if operator is ast.Pow:
        return _power(w, w.number(a), w.number(b))
    a, b = _alike(w, w.cast(a, FLOAT) if operator is ast.Div else a, b)
    if operator in (ast.Div, ast.FloorDiv, ast.Mod) and not w.is_kernel:
        w.fail_if(compare(w, ast.Eq, b, _ZERO))
    if operator in (ast.FloorDiv, ast.Mod):
        return (_divide_integers if a.kind is INT else _divide_floats)(w, a, b)[operator is ast.Mod]
    if operator not in _ON_FLOATS:
        raise Unsupported(f"the operator {operator.__name__}")
    on_floats = _ON_FLOATS[operator] + w.liberty
    return _apply(w, _ON_INTEGERS[operator] if a.kind is INT else on_floats, a, b)


def _on_complex(w: Writer, operator: type, a: Value, b: Value) -> Value:
    (p, q), (r, s) = w.parts(a), w.parts(b)
    if operator in (ast.Add, ast.Sub):
        return w.complex(binary(w, operator, p, r), binary(w, operator, q, s))
    if operator is not ast.Mult:
        raise Unsupported(f"the operator {operator.__name__} of complex numbers")
    pr, qs, ps, qr = (binary(w, ast.Mult, *pair) for pair in ((p, r), (q, s), (p, s), (q, r)))
    if a.kind is not b.kind:  # a real factor needs only two products
        return w.complex(pr, qr if a.kind is COMPLEX else ps)
    return w.complex(binary(w, ast.Sub, pr, qs), binary(w, ast.Add, ps, qr))


def _divide_integers(w: Writer, a: Value, b: Value) -> tuple[Value, Value]:
    """Return a // b and a % b, or zeros where the processor would trap."""
    is_least = compare(w, ast.Eq, a, number(-(2**63)))
    overflows = w.get(f"and i1 {is_least}, {compare(w, ast.Eq, b, number(-1))}")
    traps = w.get(f"or i1 {overflows}, {compare(w, ast.Eq, b, _ZERO)}")
    a, b = w.select(traps, _ZERO, a), w.select(traps, _ONE, b)
    quotient, rest = _apply(w, "sdiv", a, b), _apply(w, "srem", a, b)
    differ = compare(w, ast.Lt, _apply(w, "xor", rest, b), _ZERO)
    is_over = w.get(f"and i1 {differ}, {w.truth(rest)}")
    quotient = w.select(is_over, _apply(w, "sub", quotient, _ONE), quotient)
    return quotient, w.select(is_over, _apply(w, "add", rest, b), rest)


def _divide_floats(w: Writer, a: Value, b: Value) -> tuple[Value, Value]:
    """Return a // b and a % b, with Python's roundings and signs of zero."""
    rest, ratio, one = _apply(w, "frem", a, b), _apply(w, "fdiv", a, b), number(1.0)
    nearly = _apply(w, "fdiv", _apply(w, "fsub", a, rest), b)
    differ = w.get(f"xor i1 {compare(w, ast.Lt, b, _ZERO)}, {compare(w, ast.Lt, rest, _ZERO)}")
    is_over = w.get(f"and i1 {differ}, {w.truth(rest)}")
    nearly = w.select(is_over, _apply(w, "fsub", nearly, one), nearly)
    whole = w.outside("llvm.floor.f64", FLOAT, nearly)
    is_under = compare(w, ast.Gt, _apply(w, "fsub", nearly, whole), number(0.5))
    whole = w.select(is_under, _apply(w, "fadd", whole, one), whole)
    zeros = [w.outside("llvm.copysign.f64", FLOAT, number(0.0), sign) for sign in (ratio, b)]
    whole = w.select(w.truth(b), w.select(w.truth(nearly), whole, zeros[0]), ratio)
    rest = w.select(w.truth(rest), w.select(is_over, _apply(w, "fadd", rest, b), rest), zeros[1])
    return whole, rest


def _power(w: Writer, base: Value, exponent: Value) -> Value:
    if exponent.kind is FLOAT:
        return w.outside("llvm.pow.f64", FLOAT, w.cast(base, FLOAT), exponent)
    times = exponent.integer
    if times is None or (times < 0 and base.kind is not FLOAT):
        raise Unsupported("a power of a whole number that may not be whole")
    result = _ONE
    for bit in reversed(f"{abs(times):b}"):
        result = binary(w, ast.Mult, result, base) if bit == "1" else result
        base = binary(w, ast.Mult, base, base)
    result = w.cast(result, base.kind)
    return binary(w, ast.Div, _ONE, result) if times < 0 else result


@kernel
def whole_power(base: float, times: int) -> float:
    """Return base ** abs(times), by squaring. It is compiled like any other kernel."""
    result, times = 1.0, abs(times)
    while times > 0:
        result *= base if times & 1 else 1.0
        base, times = base * base, times >> 1
    return result


def unary(w: Writer, operator: type, value: Value) -> Value:
    if operator is ast.Not:
        return w.value(BOOL, f"xor i1 {w.truth(value)}, true")
    if operator is ast.USub and value.integer is not None:
        return number(-value.integer)
    if operator is ast.USub and value.kind is COMPLEX:
        return w.complex(*(unary(w, operator, part) for part in w.parts(value)))
    value = w.number(value)
    if operator is ast.USub:
        is_float = value.kind is FLOAT
        return w.value(FLOAT, f"fneg double {value.word}") if is_float else _negated(w, value)
    if operator is ast.Invert and value.kind is INT:
        return _apply(w, "xor", value, number(-1))
    raise Unsupported(f"the operator {operator.__name__} of {value.kind}")


def _negated(w: Writer, value: Value) -> Value:
    return w.value(INT, f"sub i64 0, {w.index(value)}")


def compare(w: Writer, operator: type, a: Value, b: Value) -> str:
    if operator in (ast.Is, ast.IsNot) and b == NONE:
        is_there = a.words[1] if isinstance(a.kind, Maybe) else number(a != NONE).word
        return is_there if operator is ast.IsNot else w.get(f"xor i1 {is_there}, true")
    if operator in (ast.In, ast.NotIn):
        found = "false"
        for item in items_of(b):
            found = w.get(f"or i1 {found}, {compare(w, ast.Eq, a, item)}")
        return found if operator is ast.In else w.get(f"xor i1 {found}, true")
    if operator not in _TESTS:
        raise Unsupported(f"the comparison {operator.__name__}")
    if operator in (ast.Eq, ast.NotEq):
        if isinstance(a.kind, Several) and len(a.kind.kinds) == len(items_of(b)):
            same = "true"
            for first, second in zip(items_of(a), items_of(b), strict=True):
                same = w.get(f"and i1 {same}, {compare(w, ast.Eq, first, second)}")
            return same if operator is ast.Eq else w.get(f"xor i1 {same}, true")
        if isinstance(a.kind, Maybe) or isinstance(b.kind, Maybe):
            raise Unsupported("== of what may be None")
        choices: list[Kind] = [*map(Known, a.kind.choices)] if isinstance(a.kind, Chosen) else []
        if b.kind in choices:
            a, b = Value(INT, a.words), number(choices.index(b.kind))
    a, b = _alike(w, a, b)
    if a.kind is INT:
        return w.get(f"icmp {_TESTS[operator][0]} i64 {a.word}, {b.word}")
    return w.get(f"fcmp {_TESTS[operator][1]} double {a.word}, {b.word}")


def extreme(w: Writer, operator: type, values: list[Value]) -> Value:
    """Return the least or the greatest. As in Python, a NaN counts only if it comes first."""
    best, *others = map(w.number, items_of(values[0]) if len(values) == 1 else values)
    for other in others:
        kind = common(best.kind, other.kind)
        best, other = w.cast(best, kind), w.cast(other, kind)
        best = w.select(compare(w, operator, other, best), other, best)
    return best


def magnitude(w: Writer, value: Value) -> Value:
    if value.kind is VECTOR:
        return w.outside(f"llvm.fabs.v{LANES}f64", VECTOR, value)
    if (value := w.number(value)).kind is FLOAT:
        return w.outside("llvm.fabs.f64", FLOAT, value)
    return w.select(compare(w, ast.Lt, value, _ZERO), _negated(w, value), value)
