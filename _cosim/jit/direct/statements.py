"""Compiles the statements of a function. A variable is whichever value was last given to it."""

import ast
import types
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

from _cosim.jit.direct.arithmetic import binary, compare
from _cosim.jit.direct.expressions import Expressions, Invoke
from _cosim.jit.direct.memory import length_of
from _cosim.jit.direct.values import (
    BLOCK,
    BOOL,
    INT,
    NONE,
    Items,
    Kind,
    Known,
    Unsupported,
    Value,
    common,
    items_of,
    number,
    zero,
)
from _cosim.jit.direct.writer import BasicBlock, Writer
from _cosim.records.native import blocks
from _cosim.records.record import LANES

# Where paths meet, a variable that some have not set is left as only its kind; and one that they
# have set to kinds with nothing in common, as None.
Variables = dict[str, Value | Kind | None]
Path = tuple[BasicBlock, Variables]


@dataclass
class Lessons:
    """What shows only after the code that depends on it is written."""

    preset: dict[str, Kind] = field(default_factory=dict)  # read where they may not have been set
    widened: dict[tuple[ast.AST, str], Kind | None] = field(default_factory=dict)  # by a loop


class Learned(Exception):
    """There is a new lesson, with which the function must be written again."""


def _common(kinds: list[Kind | None]) -> Kind | None:
    try:
        return None if None in kinds else reduce(common, kinds)  # type: ignore[arg-type]
    except Unsupported:
        return None


def _kind(held: Value | Kind | None) -> Kind | None:
    return held.kind if isinstance(held, Value) else held


def _assigned(node: ast.AST) -> list[str]:
    names = (each for each in ast.walk(node) if type(each) is ast.Name)
    return [*dict.fromkeys(each.id for each in names if type(each.ctx) is ast.Store)]


class Statements(Expressions):
    def __init__(
        self, function: types.FunctionType, w: Writer, invoke: Invoke, lessons: Lessons
    ) -> None:
        super().__init__(function, w, invoke)
        self._lessons = lessons
        self._variables: Variables = {name: zero(kind) for name, kind in lessons.preset.items()}
        self._is_reached = True
        self._returns: list[tuple[BasicBlock, Value]] = []
        self._breaks: list[Path] = []  # of the innermost loop
        self._continues: list[Path] = []

    def body(self, node: Any, arguments: dict[str, Value]) -> Value | None:
        """Write a whole function up to its return. Return the result, unless it always raises."""
        self._variables |= arguments
        last = ast.Return(node.body if isinstance(node, ast.Lambda) else None)
        self._run([last] if isinstance(node, ast.Lambda) else [*node.body, last])
        return self.w.meet(self._returns) if self._returns else None

    def local(self, name: str) -> Value:
        held = self._variables.get(name)
        if isinstance(held, Value):
            return held
        if held is None or name in self._lessons.preset:
            raise Unsupported(f"{name} is read before it is set, or is of two kinds")
        self._lessons.preset[name] = held
        raise Learned

    def _run(self, statements: list[Any]) -> None:
        for node in statements:
            if not self._is_reached:
                return
            if not (method := getattr(self, f"_do_{type(node).__name__.lower()}", None)):
                raise Unsupported(f"the statement {type(node).__name__}")
            try:
                method(node)
            except Unsupported as problem:
                problem.add_note(
                    f"{self.function.__code__.co_filename}:{getattr(node, 'lineno', 0)}"
                )
                raise

    def _leave(self, paths: list[Path]) -> None:
        """End the present path, and add it to those that are to meet later."""
        if self._is_reached:
            paths.append((self.w.block, self._variables))
        self._is_reached = False

    def _follow(self, block: BasicBlock, variables: Variables) -> None:
        self.w.block, self._variables, self._is_reached = block, dict(variables), True

    def _gather(self, paths: list[Path]) -> None:
        if len(paths) < 2:
            self._is_reached = False
            for path in paths:
                self._follow(*path)
            return
        w, target, met = self.w, self.w.new_block(), dict[str, Any]()
        for name in dict.fromkeys(name for _, variables in paths for name in variables):
            held = [variables[name] for _, variables in paths if name in variables]
            is_everywhere = len(held) == len(paths)
            if is_everywhere and all(each is held[0] for each in held):
                met[name] = held[0]
                continue
            met[name] = _common([*map(_kind, held)])
            if met[name] and is_everywhere and all(isinstance(each, Value) for each in held):
                met[name] = w.join([(b, variables[name]) for b, variables in paths], target)  # type: ignore[misc]
        for w.block, _ in paths:
            w.jump(target)
        self._follow(target, met)

    def _do_pass(self, _: ast.Pass) -> None:
        pass

    def _do_expr(self, node: ast.Expr) -> None:
        self.value(node.value)

    def _do_return(self, node: ast.Return) -> None:
        value = self.value(node.value) if node.value else NONE
        self._returns.append((self.w.block, value))
        self._is_reached = False

    def _do_raise(self, _: ast.Raise) -> None:
        self.w.fail_if("true")
        self._is_reached = False

    def _do_break(self, _: ast.Break) -> None:
        self._leave(self._breaks)

    def _do_continue(self, _: ast.Continue) -> None:
        self._leave(self._continues)

    def _do_assign(self, node: ast.Assign) -> None:
        value = self.value(node.value)
        for target in node.targets:
            self._assign(target, value)

    def _do_annassign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self._assign(node.target, self.value(node.value))

    def _assign(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Name):
            self._variables[target.id] = value
        elif isinstance(target, ast.Attribute):
            self.set_attribute(self.value(target.value), target.attr, value)
        elif isinstance(target, ast.Subscript):
            self.set_item(self.value(target.value), self.value(target.slice), value)
        elif isinstance(target, ast.Tuple):
            for each, item in zip(
                target.elts, self._unpacked(value, len(target.elts)), strict=True
            ):
                self._assign(each, item)
        else:
            raise Unsupported(f"an assignment to {ast.unparse(target)}")

    def _unpacked(self, value: Value, count: int) -> list[Value]:
        if isinstance(value.kind, Items):
            if self.w.checks_bounds:
                self.w.fail_if(compare(self.w, ast.NotEq, length_of(value), number(count)))
            return [self.item(value, number(k)) for k in range(count)]
        if len(items := items_of(value)) != count:
            raise Unsupported(f"{len(items)} values for {count} names")
        return items

    def _do_augassign(self, node: ast.AugAssign) -> None:
        def changed(before: Value) -> Value:
            return self.operate(type(node.op), before, self.value(node.value))

        target = node.target
        if isinstance(target, ast.Name):
            self._variables[target.id] = changed(self.local(target.id))
        elif isinstance(target, ast.Attribute):
            owner = self.value(target.value)
            self.set_attribute(owner, target.attr, changed(self.attribute(owner, target.attr)))
        else:
            owner, index = self.value(target.value), self.value(target.slice)
            self.set_item(owner, index, changed(self.item(owner, index)))

    def _do_if(self, node: ast.If) -> None:
        before, paths = self._variables, list[Path]()
        for block, body in zip(self.fork(node.test), (node.body, node.orelse), strict=True):
            self._follow(block, before)
            self._run(body)
            self._leave(paths)
        self._gather(paths)

    def _do_while(self, node: ast.While) -> None:
        def enter() -> BasicBlock | None:
            if isinstance(node.test, ast.Constant) and node.test.value is True:
                return None
            self.w.block, done = self.fork(node.test)
            return done

        self._loop(node, _assigned(node), enter)

    def _do_for(self, node: ast.For) -> None:
        w, counter = self.w, f"the counter at {node.lineno}"
        start, stop, step, item = self._counting(node.iter)
        self._variables[counter] = start

        def enter() -> BasicBlock:
            onward, done, count = w.new_block(), w.new_block(), self.local(counter)
            tests = [Value(BOOL, (compare(w, each, count, stop),)) for each in (ast.Lt, ast.Gt)]
            w.branch(w.select(compare(w, ast.Gt, step, number(0)), *tests).word, onward, done)
            w.block = onward
            return done

        def begin() -> None:
            self._assign(node.target, item(self.local(counter)))

        def end() -> None:
            self._variables[counter] = binary(w, ast.Add, self.local(counter), step)

        self._loop(node, [counter, *_assigned(node)], enter, begin, end)
        self._variables.pop(counter, None)

    def _counting(self, node: ast.expr) -> tuple[Value, Value, Value, Callable[[Value], Value]]:
        """Return a loop's start, stop and step, and what gives its item for each count."""
        callee = self.value(node.func) if isinstance(node, ast.Call) else NONE
        if not isinstance(node, ast.Call) or callee.kind not in (Known(range), Known(blocks)):
            if isinstance(node, ast.Call):
                named = {k.arg or "": self.value(k.value) for k in node.keywords}
                items = self.call(callee, self.values(node.args), named)
            else:
                items = self.value(node)
            return number(0), length_of(items), number(1), lambda count: self.item(items, count)
        given = [Value(INT, (self.w.index(each),)) for each in self.values(node.args)]
        if callee.kind == Known(blocks) and len(given) == 2:
            return given[0], given[1], number(LANES), lambda count: Value(BLOCK, count.words)
        start, stop, step, *_ = [number(0)] * (len(given) == 1) + given + [number(1)] * 3
        if callee.kind != Known(range) or not 0 < len(given) <= 3:
            raise Unsupported(f"the loop over {ast.unparse(node)}")
        if not step.integer:
            self.w.fail_if(compare(self.w, ast.Eq, step, number(0)))
        return start, stop, step, lambda count: count

    def _loop(
        self,
        node: ast.For | ast.While,
        names: list[str],
        enter: Callable[[], BasicBlock | None],
        begin: Callable[[], None] = lambda: None,
        end: Callable[[], None] = lambda: None,
    ) -> None:
        """`enter` writes the test, and returns the block for when the loop is done."""
        w, before, head = self.w, self.w.block, self.w.new_block()
        first = self._carry_into(node, names)
        at_head = dict(self._variables)
        w.jump(head)
        w.block, outer = head, (self._breaks, self._continues)
        self._breaks, self._continues, done = [], [], enter()
        begin()
        self._run(node.body)
        self._leave(self._continues)
        self._gather(self._continues)
        if self._is_reached:
            end()
            self._learn_from(node, names, at_head)
            w.jump(head)
        for name, value in first.items():
            ways = [(value.words, before.label)]
            if self._is_reached:
                ways.append((w.cast(self.local(name), value.kind).words, w.block.label))
            for k, register in enumerate(at_head[name].words):  # type: ignore[union-attr]
                listing = ", ".join(f"[{words[k]}, %{label}]" for words, label in ways)
                head.lines.insert(0, f"{register} = phi {value.kind.words[k]} {listing}")
        paths, (self._breaks, self._continues) = self._breaks, outer
        if done:
            self._follow(done, at_head)
            self._run(node.orelse)
            self._leave(paths)
        self._gather(paths)

    def _carry_into(self, node: ast.AST, names: list[str]) -> dict[str, Value]:
        """Give new registers to the variables that a loop sets, and return their first values."""
        first = {}
        for name in filter(self._variables.__contains__, names):
            held = self._variables[name]
            kind = _kind(held)
            kind = _common([kind, self._lessons.widened.get((node, name), kind)])
            self._variables[name] = kind
            if kind and isinstance(held, Value):
                first[name] = self.w.cast(held, kind)
                self._variables[name] = Value(kind, tuple(self.w.register() for _ in kind.words))
        return first

    def _learn_from(self, node: ast.AST, names: list[str], at_head: Variables) -> None:
        """Compare the variables at the end of a loop's body with those at its head."""
        has_learned = False
        for name in filter(self._variables.__contains__, names):
            held, now = at_head.get(name), _kind(self._variables[name])
            kind = _common([_kind(held), now]) if name in at_head else now
            if not isinstance(held, Value):
                at_head[name] = kind
            elif kind != held.kind:
                self._lessons.widened[node, name], has_learned = kind, True
        if has_learned:
            raise Learned
