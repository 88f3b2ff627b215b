"""Parses the text of an expression into a graph, by precedence climbing."""

import functools
import re
from collections.abc import Iterable, Sequence

from _cosim.errors import ModelError, suggest
from _cosim.units.quantities import MULTIPLIERS, encoding_hint, scaled, split_number
from circuits.expressions import functions, graph
from circuits.expressions.graph import Expression, wrap
from circuits.model.element import node_name

MAX_NESTING = 100  # of brackets, functions and parameters together

_SPACE = re.compile(r"\s*")
_TOKEN = re.compile(
    r"(?P<number>(?:\d+\.?\d*|\.\d+)(?:[ed][+-]?\d+)?[\w\u03a9]*)|(?P<name>[^\W\d][\w.#$]*)"
    r"|(?P<mark>\*\*|&&|\|\||[=!<>]=|<>|\S)|(?P<end>$)"
)
# A foreign letter right after the digits may be a multiplier, such as a garbled micro sign.
_SUFFIX = re.compile(r"(?![^\0-\x7f\u00b0\u03a9\u03c9])(?:[^\W\d]|[/%\u00b0])*")
_PROBED = re.compile(r"\s*([^\s(),]+)(?:[\s,]+([^\s(),]+))?\s*\)")
_COMPARISONS = ("<", ">", "<=", ">=", "==", "!=", "<>")
_EXCLUSIVE_OR = functions.OPERATORS["&"][0]  # of a ^ between comparisons, as LTspice has it
_SIDE = 300  # characters beside a ^, in which a comparison is looked for
_CLOSERS = {"(": ")", "{": "}", "'": "'", '"': '"'}


@functools.lru_cache(maxsize=4096)
def spice_number(text: str) -> float | None:
    """Read a number as SPICE does: a multiplier may follow it, and then any letters."""
    digits, suffix = split_number(text) or ("", "")
    if not digits or not _SUFFIX.fullmatch(suffix):
        return None
    suffix = suffix.lower()
    if suffix.startswith("mil"):
        return 25.4 * scaled(digits, -6)
    return scaled(digits, MULTIPLIERS.get(suffix[:3], MULTIPLIERS.get(suffix[:1], 0)))


class Names:
    """What the names in an expression stand for. A netlist's scopes add their own."""

    def value(self, name: str, depth: int) -> Expression | None:
        return None

    def call(self, name: str, arguments: Sequence[Expression], depth: int) -> Expression | None:
        return None

    def node(self, name: str) -> str:
        return node_name(name)

    def element(self, name: str) -> str:
        return name

    def known(self) -> Iterable[str]:
        return ()


class Bound(Names):
    """Some names with fixed values, such as a function's arguments, in front of others."""

    def __init__(self, values: dict[str, Expression], outer: Names) -> None:
        self._values, self._outer = values, outer

    def value(self, name: str, depth: int) -> Expression | None:
        return self._values.get(name) or self._outer.value(name, depth)

    def call(self, name: str, arguments: Sequence[Expression], depth: int) -> Expression | None:
        return self._outer.call(name, arguments, depth)

    def node(self, name: str) -> str:
        return self._outer.node(name)

    def element(self, name: str) -> str:
        return self._outer.element(name)

    def known(self) -> Iterable[str]:
        return [*self._values, *self._outer.known()]


def parse(text: str, names: Names, depth: int = 0) -> Expression:
    parser = _Parser(text.lower(), names)
    expression = parser.expression(0, depth)
    if parser.kind != "end":
        raise parser.unexpected("an operator")
    return expression


class _Parser:
    def __init__(self, text: str, names: Names) -> None:
        self.text, self.names = text, names
        self.end = 0  # of the present token
        self.kind = self.token = ""
        self._truths: set[Expression] = set()  # those that are 1 or 0 by their form
        self._advance()

    def _advance(self) -> str:
        taken = self.token
        space = _SPACE.match(self.text, self.end)
        match = _TOKEN.match(self.text, space.end() if space else self.end)
        assert match and match.lastgroup
        self.kind, self.token, self.end = match.lastgroup, match[0], match.end()
        return taken

    def unexpected(self, wanted: str) -> ModelError:
        found = f"has '{self.token}'" if self.token else "ends"
        message = f"The expression '{self.text[:80]}' {found} where {wanted} belongs."
        return ModelError(message + encoding_hint(self.token))

    def _expect(self, mark: str) -> None:
        if self.token != mark:
            raise self.unexpected(f"'{mark}'")
        self._advance()

    def expression(self, above: int, depth: int) -> Expression:
        """Read operands, and the operators between them that bind tighter than `above`."""
        if depth > MAX_NESTING:
            raise ModelError(
                f"An expression is nested deeper than the limit of {MAX_NESTING}. Split it, and "
                "see that no function calls itself."
            )
        left = self._operand(depth + 1)
        while (precedence := self._precedence()) > above:
            mark = self._advance()
            right = self.expression(precedence, depth + 1)
            if mark == "^" and (precedence == _EXCLUSIVE_OR or {left, right} <= self._truths):
                mark = "!="  # nobody raises one truth to the power of another
            left = functions.OPERATORS[mark][1](left, right)
            if mark in (*_COMPARISONS, "&", "&&", "|", "||"):
                self._truths.add(left)
        cases = []
        while self.token == "?" and above == 0:
            self._advance()
            cases.append((left, self.expression(0, depth + 1)))
            self._expect(":")
            left = self.expression(1, depth + 1)
        for condition, chosen in reversed(cases):
            left = graph.select(condition, chosen, left)
        return left

    def _precedence(self) -> int:
        """Return how tightly the present token binds, or 0 if it is no operator."""
        if self.token == "^":
            before, after = (
                self.text[max(self.end - _SIDE, 0) : self.end - 1],
                self.text[self.end :],
            )
            if _compares(before[::-1], ")}") and _compares(after[:_SIDE], "({"):
                return _EXCLUSIVE_OR
        return functions.OPERATORS[self.token][0] if self.token in functions.OPERATORS else 0

    def _operand(self, depth: int) -> Expression:
        if self.kind == "number":
            if (number := spice_number(self.token)) is None:
                raise self.unexpected("a number")
            self._advance()
            return wrap(number)
        if self.token in _CLOSERS:
            closer = _CLOSERS[self._advance()]
            inner = self.expression(0, depth)
            self._expect(closer)
            return inner
        if self.token in ("+", "-", "!", "~"):
            sign = self._advance()
            x = self.expression(functions.UNARY_PRECEDENCE, depth)
            if sign in "+-":
                return x if sign == "+" else -x
            self._truths.add(x := functions.is_false(x))
            return x
        if self.kind != "name":
            raise self.unexpected("a value")
        name = self._advance()
        if self.token != "(":
            return self._named(name, depth)
        return self._probe(name) if name in ("v", "i") else self._call(name, depth)

    def _named(self, name: str, depth: int) -> Expression:
        if found := self.names.value(name, depth):
            return found
        if name in ("time", "temp", "temper"):
            return Expression(graph.TIME if name == "time" else graph.TEMPERATURE)
        if name == "vt":
            return (Expression(graph.TEMPERATURE) + 273.15) * (1.380649e-23 / 1.602176634e-19)
        if name in functions.CONSTANTS:
            return wrap(functions.CONSTANTS[name])
        hint = suggest(name, known) if (known := [*self.names.known()]) else ""
        raise ModelError(f"'{name}' has no value. Define it with .param. {hint}".strip())

    def _probe(self, letter: str) -> Expression:
        match = _PROBED.match(self.text, self.end)
        if not match or (letter == "i" and match[2]):
            raise ModelError("Write v(node), v(node,node) or i(element).")
        self.end = match.end()
        self._advance()
        if letter == "i":
            return Expression(graph.CURRENT, (), self.names.element(match[1]))
        return voltage(self.names.node(match[1]), self.names.node(match[2] or "0"))

    def _call(self, name: str, depth: int) -> Expression:
        self._advance()
        arguments: list[Expression] = []
        while self.token != ")":
            if arguments and self.token != ",":
                raise self.unexpected("',' or ')'")
            if arguments:
                self._advance()
            arguments.append(self.expression(0, depth))
        self._advance()
        if found := self.names.call(name, arguments, depth):
            return found
        if name not in functions.FUNCTIONS:
            hint = suggest(name, functions.FUNCTIONS)
            raise ModelError(f"The function '{name}' is not supported. {hint}")
        least, most, function = functions.FUNCTIONS[name]
        if not least <= len(arguments) <= most:
            count = least if least == most else f"at least {least}" if most > 9 else "1 or 2"
            raise ModelError(f"{name} takes {count} arguments, but has {len(arguments)}.")
        result = function(*arguments)
        if name in ("u", "stp", "buf", "inv"):
            self._truths.add(result)
        return result


def _compares(side: str, openers: str) -> bool:
    """Say whether the operand on one side of a ^ is a comparison. `side` reads away from it."""
    depth, is_bracketed = 0, side.lstrip()[:1] in openers
    for mark in re.findall(r"[(){}<>&|?:,^=]", side):
        depth += (mark in openers) - (mark in "(){}" and mark not in openers)
        if depth < 0 or (depth == 0 and mark in "&|?:,^"):
            return False
        if mark in "<>=" and depth <= is_bracketed:
            return True
        is_bracketed &= depth > 0
    return False


def voltage(plus: str, minus: str) -> Expression:
    return Expression(graph.VOLTAGE, (), (plus, minus))
