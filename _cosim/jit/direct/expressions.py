"""Compiles the expressions of a function."""

import ast
import builtins
import inspect
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from _cosim.jit.direct import memory
from _cosim.jit.direct.arithmetic import binary, compare, unary, whole_power
from _cosim.jit.direct.library import FORMS
from _cosim.jit.direct.values import (
    BOOL,
    COMPLEX,
    FLOAT,
    INT,
    Items,
    Known,
    Pointer,
    Several,
    Unsupported,
    Value,
    items_of,
    number,
    tuple_of,
)
from _cosim.jit.direct.writer import BasicBlock, Writer
from _cosim.records.record import Field

Invoke = Callable[[Writer, types.FunctionType, list[Value]], Value]
_MISSING = object()
_KNOWN = (str, types.NoneType, type, types.ModuleType, types.FunctionType, type(len), np.ufunc)


def member_of(record: type, name: str, after: type | None = None) -> Any:
    """Return an attribute as its class holds it; with `after`, as `super()` finds it."""
    classes = record.__mro__[record.__mro__.index(after) + 1 if after else 0 :]
    return next((vars(each)[name] for each in classes if name in vars(each)), _MISSING)


class Expressions:
    def __init__(self, function: types.FunctionType, w: Writer, invoke: Invoke) -> None:
        """`invoke` writes a call to another function, given all of its arguments in order."""
        self.function, self.w, self._invoke = function, w, invoke
        cells = (cell.cell_contents for cell in function.__closure__ or ())
        self._enclosed = dict(zip(function.__code__.co_freevars, cells, strict=True))

    def local(self, name: str) -> Value:
        raise NotImplementedError

    def value(self, node: ast.AST) -> Value:
        try:
            method = getattr(self, f"_of_{type(node).__name__.lower()}")
        except AttributeError:
            raise Unsupported(f"the expression {ast.unparse(node)}") from None
        return method(node)  # type: ignore[no-any-return]

    def values(self, nodes: list[ast.expr]) -> list[Value]:
        found: list[Value] = []
        for node in nodes:
            is_spread = isinstance(node, ast.Starred)
            found += items_of(self.value(node.value)) if is_spread else [self.value(node)]  # type: ignore[attr-defined]
        return found

    def constant(self, thing: Any) -> Value:
        thing = thing.item() if isinstance(thing, np.float64 | np.int64 | np.bool_) else thing
        if isinstance(thing, int | float):
            return number(thing)
        if type(thing) is complex:
            return self.w.complex(number(thing.real), number(thing.imag))
        if type(thing) is tuple:
            return tuple_of([*map(self.constant, thing)])
        if type(thing) is np.ndarray:
            return memory.constant_array(self.w, thing)
        if isinstance(thing, _KNOWN):
            return Value(Known(thing))
        raise Unsupported(f"a constant {type(thing).__name__}")

    def _of_constant(self, node: ast.Constant) -> Value:
        return self.constant(node.value)

    def _of_name(self, node: ast.Name) -> Value:
        if node.id in self.function.__code__.co_varnames:
            return self.local(node.id)
        for namespace in (self._enclosed, self.function.__globals__, vars(builtins)):
            if node.id in namespace:
                return self.constant(namespace[node.id])
        raise Unsupported(f"the name {node.id}")

    def _of_tuple(self, node: ast.Tuple) -> Value:
        return tuple_of(self.values(node.elts))

    def _of_binop(self, node: ast.BinOp) -> Value:
        return self.operate(type(node.op), self.value(node.left), self.value(node.right))

    def operate(self, operator: type, a: Value, b: Value) -> Value:
        w, one = self.w, number(1.0)
        if not (operator is ast.Pow and (a.kind, b.kind, b.integer) == (FLOAT, INT, None)):
            return binary(w, operator, a, b)
        power, is_inverse = (
            self.call(self.constant(whole_power), [a, b]),
            compare(w, ast.Lt, b, number(0)),
        )
        return binary(
            w, ast.Div, w.select(is_inverse, one, power), w.select(is_inverse, power, one)
        )

    def _of_unaryop(self, node: ast.UnaryOp) -> Value:
        return unary(self.w, type(node.op), self.value(node.operand))

    def _of_compare(self, node: ast.Compare) -> Value:
        w, left, arrivals = self.w, self.value(node.left), []
        for operator, each in zip(node.ops, node.comparators, strict=True):
            right = self.value(each)
            test, left = compare(w, type(operator), left, right), right
            if each is not node.comparators[-1]:
                arrivals.append((self._go_on_if(test), number(False)))
        last = Value(BOOL, (test,))
        return w.meet([*arrivals, (w.block, last)]) if arrivals else last

    def _go_on_if(self, test: str, wanted: bool = True) -> BasicBlock:
        """Go on in a block for the wanted outcome of a test, and return one for the other."""
        onward, other = self.w.new_block(), self.w.new_block()
        self.w.branch(test, *((onward, other) if wanted else (other, onward)))
        self.w.block = onward
        return other

    def _of_boolop(self, node: ast.BoolOp) -> Value:
        arrivals = []
        for each in node.values[:-1]:
            value = self.value(each)
            arrivals.append((self._go_on_if(self.w.truth(value), type(node.op) is ast.And), value))
        value = self.value(node.values[-1])
        return self.w.meet([*arrivals, (self.w.block, value)])

    def _of_ifexp(self, node: ast.IfExp) -> Value:
        arrivals = []
        for block, each in zip(self.fork(node.test), (node.body, node.orelse), strict=True):
            self.w.block = block
            value = self.value(each)
            arrivals.append((self.w.block, value))
        return self.w.meet(arrivals)

    def fork(self, test: ast.expr) -> tuple[BasicBlock, BasicBlock]:
        """Return the blocks for when a test holds, and for when it does not."""
        yes, no = self.w.new_block(), self.w.new_block()
        self._branch(test, yes, no)
        return yes, no

    def _branch(self, test: ast.expr, yes: BasicBlock, no: BasicBlock) -> None:
        if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            self._branch(test.operand, no, yes)
        elif isinstance(test, ast.BoolOp):
            for each in test.values[:-1]:
                onward = self.w.new_block()
                self._branch(each, *((onward, no) if type(test.op) is ast.And else (yes, onward)))
                self.w.block = onward
            self._branch(test.values[-1], yes, no)
        else:
            self.w.branch(self.w.truth(self.value(test)), yes, no)

    def _of_attribute(self, node: ast.Attribute) -> Value:
        match node.value:
            case ast.Call(ast.Name("super"), []):
                this = self.local(self.function.__code__.co_varnames[0])
                return self.attribute(this, node.attr, after=self._enclosed["__class__"])
        return self.attribute(self.value(node.value), node.attr)

    def attribute(self, owner: Value, name: str, after: type | None = None) -> Value:
        kind = owner.kind
        if isinstance(kind, Known) and isinstance(kind.thing, type | types.ModuleType):
            return self.constant(getattr(kind.thing, name, _MISSING))
        if isinstance(kind, Items) and name == "shape":
            return Value(Several((INT,) * kind.axes), owner.words[1:])
        if kind is COMPLEX and name in ("real", "imag"):
            return self.w.parts(owner)[name == "imag"]
        if not isinstance(kind, Pointer):
            raise Unsupported(f"the attribute {name} of {kind}")
        member = member_of(kind.record, name, after)
        if isinstance(member, Field) and not after:
            return memory.read_field(self.w, owner.word, member)
        if isinstance(member, property):
            return self.call(self.constant(member.fget), [owner])
        if isinstance(member, types.FunctionType):
            return Value(Pointer(kind.record, member), owner.words)
        return self.constant(member.__func__ if isinstance(member, staticmethod) else member)

    def set_attribute(self, owner: Value, name: str, value: Value) -> None:
        if not isinstance(owner.kind, Pointer):
            raise Unsupported(f"an assignment to an attribute of {owner.kind}")
        member = member_of(owner.kind.record, name)
        if isinstance(member, property):
            self.call(self.constant(member.fset), [owner, value])
        else:
            memory.write_field(self.w, owner.word, owner.kind.record, member, value)

    def _of_subscript(self, node: ast.Subscript) -> Value:
        owner, index = self.value(node.value), node.slice
        if isinstance(index, ast.Slice) and not index.step:
            start, stop = (self.value(end) if end else None for end in (index.lower, index.upper))
            return memory.stretch_of(self.w, owner, start, stop)
        return self.item(owner, self.value(index))

    def item(self, owner: Value, index: Value) -> Value:
        if isinstance(owner.kind, Pointer):
            return self.call(self.attribute(owner, "__getitem__"), [index])
        return memory.read_item(self.w, owner, index)

    def set_item(self, owner: Value, index: Value, value: Value) -> None:
        if isinstance(owner.kind, Pointer):
            self.call(self.attribute(owner, "__setitem__"), [index, value])
        else:
            memory.write_item(self.w, owner, index, value)

    def _of_call(self, node: ast.Call) -> Value:
        callee, arguments = self.value(node.func), self.values(node.args)
        return self.call(
            callee, arguments, {k.arg or "": self.value(k.value) for k in node.keywords}
        )

    def call(self, callee: Value, arguments: list[Value], named: Any = None) -> Value:
        kind, function = callee.kind, None
        if isinstance(kind, Pointer):
            function, arguments = (
                kind.method,
                [Value(Pointer(kind.record), callee.words), *arguments],
            )
        elif isinstance(kind, Known):
            function = kind.thing
        if function in FORMS and not named:
            try:
                inspect.signature(FORMS[function]).bind(self.w, *arguments)
            except TypeError as problem:
                raise Unsupported(f"{function}: {problem}") from None
            return FORMS[function](self.w, *arguments)
        if not isinstance(function, types.FunctionType):
            raise Unsupported(f"a call of {function or kind}")
        return self._invoke(self.w, function, self._in_order(function, arguments, named or {}))

    def _in_order(self, function: Any, arguments: list[Value], named: Any) -> list[Value]:
        """Return a value for each parameter of a function."""
        code = function.__code__
        if code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS | inspect.CO_GENERATOR):
            raise Unsupported(f"the parameters of {function.__name__}")
        if len(arguments) == code.co_argcount and not (named or code.co_kwonlyargcount):
            return arguments
        try:
            bound = inspect.signature(function).bind(*arguments, **named)
        except TypeError as problem:
            raise Unsupported(f"{function.__name__}: {problem}") from None
        bound.apply_defaults()
        return [v if isinstance(v, Value) else self.constant(v) for v in bound.arguments.values()]
