"""Definitions as they are written, and the scope of each instance of one."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from random import Random

from _cosim.declared.declarations import read_number
from _cosim.errors import ModelError, warn
from _cosim.units.quantities import encoding_hint
from circuits.expressions.chance import RANDOM_FUNCTIONS, draw
from circuits.expressions.functions import number_of
from circuits.expressions.graph import CONSTANT, Expression, walk, wrap
from circuits.expressions.parser import MAX_NESTING, Bound, Names, parse, spice_number
from circuits.model.element import GROUND
from circuits.netlist.conditions import Conditions, test_of, with_conditions
from circuits.netlist.slips import misread_suffix
from circuits.netlist.text.cards import Card
from circuits.netlist.text.fields import Fields, split

MAX_CALLS = 10_000  # of a netlist's own functions, for one card
MAX_STRING = 100_000  # letters

SETTINGS = (".options", ".option", ".opt", ".temp")

_NAMED = re.compile(r"([^\s(]+)\s*(.*)")
_FUNCTION = re.compile(r"([\w.]+)\s*\(([\w\s,]*)\)\s*=?\s*(.+)")
_WITHOUT_EQUALS = re.compile(
    r"(?<!\S)([^\W\d]\w*)\s+(\S.*?)\s(?<![-+*/^(,]\s)(?=\s*(?:[^\W\d]\w*\s|$))"
)
_OPERAND = re.compile(r"[\d.]+[eEdD][-+]\w+|[\w.]+")
_PIECE = re.compile(r'"([^"]+)"|(\w+)')
_STRING = re.compile(r'(?:"[^"]+"|\{\w+\}|\w+\b)+')
_SUFFIX = re.compile(r"(?i)(meg|[tgkmunpf\u00b5])?([vahfs\u03a9]|hz|ohms?)?")
# PSpice's logic has supply pins that may be left out, and that play no part here.
_OPTIONAL = re.compile(r"(?i)\soptional\s*:(\s*[^\s=]+\s*=\s*\$[^\s=]+)+")
_PARAMS = re.compile(r"(?i)(?<![^\s,)])params\s*:")


def split_call(text: str) -> Fields:
    """Split a `.subckt` or X line. IsSpice puts its parameters in one pair of braces."""
    text = _OPTIONAL.sub(" ", text)
    before, _, braced = text.rstrip().partition("{")
    if "=" not in before and re.match(r"\s*\w+\s*=(?!=)", braced) and braced.endswith("}"):
        text = f"{before} {braced[:-1]}"
    return split(_PARAMS.sub(" ", text))


@dataclass(eq=False)
class Definition:
    """A subcircuit, or the top level. Nothing in it is looked at closely until it is used."""

    card: Card | None = None
    parent: "Definition | None" = None
    cards: list[Card] = field(default_factory=list)
    models: dict[str, list[Card]] = field(default_factory=dict)
    subcircuits: dict[str, list["Definition"]] = field(default_factory=dict)
    parameter_cards: list[Card] = field(default_factory=list)
    unplaced: list[Card] = field(default_factory=list)  # those at the top level of a library
    conditions: dict[Card, Conditions] = field(default_factory=dict)  # of those within an `.if`

    def subcircuit(self, name: str) -> "list[Definition]":
        """Return the definitions of a name that are in sight, innermost first."""
        return next((h.subcircuits[name] for h in self.lineage() if name in h.subcircuits), [])

    def lineage(self) -> Iterator["Definition"]:
        home: Definition | None = self
        while home:
            yield home
            home = home.parent


def sort_cards(cards: Iterable[Card]) -> Definition:
    """File each card under the definition that it belongs to, and return the top level."""
    top = home = Definition()
    for card, conditions in with_conditions(cards):
        if conditions:
            home.conditions[card] = conditions
        if card.text[0] != "." and not card.from_library:
            home.cards.append(card)
            continue
        keyword = card.keyword if card.text[0] == "." else ""
        if keyword in (".subckt", ".model"):
            if not (named := _NAMED.match(card.rest)):
                raise card.error(f"{keyword} needs a name.")
            if keyword == ".model":
                home.models.setdefault(named[1].lower(), []).append(card)
            else:
                home.subcircuits.setdefault(named[1].lower(), []).append(Definition(card, home))
                home = home.subcircuits[named[1].lower()][-1]
        elif keyword == ".ends":
            if home is top and not card.from_library:
                raise card.error("This .ends has no .subckt. Remove it.")
            home = home.parent or top
        elif keyword in (".param", ".params", ".parameter", ".func"):
            home.parameter_cards.append(card)
        elif keyword == ".global":
            top.cards.append(card)
        elif home is top and card.from_library and keyword in SETTINGS:
            # They come first, so that the netlist's own win.
            top.cards.insert(sum(each.from_library for each in top.cards), card)
        elif home is top and card.from_library:
            top.unplaced.append(card)
        else:
            home.cards.append(card)
    if home.card:
        raise home.card.error("This .subckt has no .ends. Add one.")
    return top


@dataclass
class Shared:
    """What all the scopes of one netlist have in common."""

    missing: Sequence[str] = ()  # libraries that were not found
    global_nodes: set[str] = field(default_factory=set)
    options: dict[str, float] = field(default_factory=dict)
    time_step: float = 0.0  # s, of `.tran`
    stop: float = 0.0
    calls: int = 0
    random: Random = field(default_factory=lambda: Random(0))
    draws: int = 0
    from_ltspice: bool = False
    took_temperature: bool = False  # some value was worked out for one temperature
    _said: set[object] = field(default_factory=set)

    def warn(self, card: Card, message: str | None) -> None:
        """Warn of a card once, however many instances it has. With no message, do nothing."""
        if message and (card, message) not in self._said:
            self._said.add((card, message))
            warn(f"{card.origin}{message}")

    def warn_once(self, subject: str, message: str) -> None:
        if subject not in self._said:
            self._said.add(subject)
            warn(message)

    def not_found(self, what: str, hint: str) -> ModelError:
        if self.missing:
            hint = (
                f"The library {self.missing[-1]} was not found: put it beside the netlist. {hint}"
            )
        return ModelError(f"There is no {what}. {hint}")


class Scope(Names):
    """The parameters, functions and nodes of the top level, or of one instance of a subcircuit."""

    def __init__(
        self, definition: Definition, shared: Shared, caller: "Scope | None" = None, name: str = ""
    ) -> None:
        self.definition, self.shared, self.caller, self.name = definition, shared, caller, name
        self.pins: dict[str, str] = {}
        self.values: dict[str, Expression] = {}
        self.texts: dict[str, tuple[str, Card]] = {}  # of each parameter
        self.models: dict[str, object] = {}  # those that have been read
        self.used: set[str] = set()  # the parameters that something has read
        self._passed: dict[str, str] = {}  # the text of each parameter that is given from outside
        self._functions: dict[str, tuple[list[str], str]] = {}
        self._under_way: set[str] = set()
        for card in definition.parameter_cards:
            if card not in definition.conditions:
                with card.blamed():
                    self._declare(card)

    def take_branches(self) -> None:
        """Drop what stands in a branch of an `.if` that is not taken, once parameters are given."""
        whole, outcomes = self.definition, dict[Card, bool]()

        def outcome(test: Card) -> bool:
            if test not in outcomes:
                with test.blamed():
                    outcomes[test] = self.number(test_of(test).strip()) != 0
            return outcomes[test]

        def counts(card: Card | None) -> bool:
            return not card or all(
                outcome(t) == wanted for t, wanted in whole.conditions.get(card, ())
            )

        if not whole.conditions:
            return
        for card in whole.parameter_cards:
            if card in whole.conditions and counts(card):
                with card.blamed():
                    self._declare(card)
        self.definition = kept = replace(whole) if whole.card else whole
        kept.cards = list(filter(counts, whole.cards))
        models = {name: list(filter(counts, each)) for name, each in whole.models.items()}
        inner = {n: [d for d in each if counts(d.card)] for n, each in whole.subcircuits.items()}
        kept.models = {name: each for name, each in models.items() if each}
        kept.subcircuits = {name: each for name, each in inner.items() if each}

    def _declare(self, card: Card) -> None:
        if function := _FUNCTION.fullmatch(card.rest.lower()):
            self._functions[function[1]] = function[2].replace(",", " ").split(), function[3]
            return
        if card.keyword == ".func":
            raise ModelError("Write a function as .func name(a, b) {expression}.")
        words, named, trailing = split(card.rest)
        if not named and (plain := _WITHOUT_EQUALS.findall(f"{card.rest} ")):
            named = {name.lower(): text for name, text in plain}
        elif words or trailing:
            raise unexpected((words or trailing)[0], [*named.values()][-1] if named else "")
        self.texts |= {name: (text, card) for name, text in named.items()}
        if not card.included:
            self.shared.warn(card, misread_suffix(card.rest))

    def replace(self, name: str, value: str | float) -> None:
        """Give a parameter of the top level a value in place of its own."""
        self.values[name.lower()] = self.expression(text := _as_text(name, value))
        self._passed[name.lower()] = text

    def pass_in(self, values: Mapping[str, str | float]) -> list[str]:
        """Take the parameters of an X line, which are read inside the subcircuit, as in ngspice.

        Return those that come out otherwise if read beside the X line, as in LTspice and PSpice.
        """
        assert self.caller
        self._passed = {name.lower(): _as_text(name, value) for name, value in values.items()}
        differing = []
        for name, text in reversed(self._passed.items()):
            if self.string(name) is not None:
                continue
            draws = self.shared.draws
            inside = self.values.get(name) or self._work_out(name, 0)
            with suppress(ModelError):
                if draws == self.shared.draws and not _are_alike(
                    inside, self.caller.expression(text)
                ):
                    differing.append(name)
        return differing

    def _written(self, name: str) -> "tuple[str, Scope] | None":
        """Return the text that gives a parameter its value, and the scope that reads it."""
        for scope in self.chain():
            if name in scope._passed:
                text = scope._passed[name]
                is_handed_on = scope.caller and name in _OPERAND.findall(text.lower())
                return text, scope.caller if scope.caller and is_handed_on else scope
            if name in scope.texts:
                return scope.texts[name][0], scope
        return None

    def spelling(self, text: str) -> str:
        """Follow a bare parameter's name back to the text of its value."""
        place: tuple[str, Scope] | None = text, self
        seen = set()
        while place and place not in seen:
            seen.add(place)
            text = place[0].strip("{}' ")
            place = place[1]._written(text.lower())
        return text

    def string(self, text: str, depth: int = 0) -> str | None:
        """Join quoted text and the parameters that hold some; return None for anything else."""
        if not _STRING.fullmatch(text) or depth > MAX_NESTING:
            return None
        joined = ""
        for quoted, name in _PIECE.findall(text):
            place = self._written(name.lower()) if name else None
            piece = place and place[1].string(place[0], depth + 1) if name else quoted
            if piece is None:
                return None
            if len(joined := joined + piece) > MAX_STRING:
                raise ModelError(f"A parameter's text is past the limit of {MAX_STRING:,} letters.")
        return joined

    def numbers_behind(self, text: str) -> Iterator[str]:
        """Yield the numbers, as written, of an expression and of the parameters that it uses."""
        places = [(text, self)]
        seen = set(places)
        for text, scope in places:
            for word in _OPERAND.findall(text):
                if word[0] in ".0123456789":
                    yield word
                elif (place := scope._written(word.lower())) and place not in seen:
                    seen.add(place)
                    places.append(place)

    def settle(self) -> dict[str, float]:
        """Work the parameters out in order, and return those that are numbers."""
        numbers = {}
        for name in self.texts:
            with suppress(ModelError, RecursionError):  # a fault counts only where it is used
                numbers[name] = self.number(name)
        return numbers

    def chain(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.caller

    def homes(self) -> list["Scope"]:
        """Return where to look for a model or a function: around its definition, then callers."""
        around = list(self.definition.lineage())
        return sorted(self.chain(), key=lambda scope: scope.definition not in around)

    def value(self, name: str, depth: int) -> Expression | None:
        circular = False
        for scope in self.chain():
            circular |= name in scope._under_way and name not in scope._passed
            is_here = name in scope.values or name in scope.texts or name in scope._passed
            if is_here and name not in scope._under_way:
                scope.used.add(name)
                return scope.values.get(name) or scope._work_out(name, depth)
        if circular:
            raise ModelError(f"The parameter '{name}' is defined by itself. Break the circle.")
        if name == "gmin" and name in self.shared.options:
            return wrap(self.shared.options[name])
        return None

    def _work_out(self, name: str, depth: int) -> Expression:
        self._under_way.add(name)
        try:
            if name in self._passed:
                text, number = self._passed[name], spice_number(self._passed[name])
                found = parse(text, _OnCall(self), depth) if number is None else wrap(number)
            else:
                text, card = self.texts[name]
                with card.blamed():
                    found = parse(text, self, depth)
        finally:
            self._under_way.remove(name)
        self.values[name] = found
        return found

    def call(self, name: str, arguments: Sequence[Expression], depth: int) -> Expression | None:
        for scope in self.homes():
            if name in scope._functions:
                names, body = scope._functions[name]
                if len(names) != len(arguments):
                    raise ModelError(f"{name} takes {len(names)} arguments, not {len(arguments)}.")
                self.shared.calls += 1
                if self.shared.calls > MAX_CALLS:
                    raise ModelError(f"Functions are called past the limit of {MAX_CALLS:,} times.")
                return parse(body, Bound(dict(zip(names, arguments, strict=True)), self), depth)
        if (name, len(arguments)) in RANDOM_FUNCTIONS:
            self.shared.draws += 1
            numbers = [self.fixed(each, f"An argument of {name}") for each in arguments]
            return wrap(draw(self.shared.random, name, numbers))
        return None

    def node(self, name: str) -> str:
        name = name.lower()
        if name in self.pins and name != GROUND:
            return self.pins[name]
        name = GROUND if name == "gnd" else name.strip()
        if not self.name:
            return name
        is_global = name == GROUND or name in self.shared.global_nodes or name.startswith("$g_")
        return name if is_global else self.element(name).lower()

    def element(self, name: str) -> str:
        return f"{self.name}.{name}" if self.name else name

    def known(self) -> Iterable[str]:
        return [name for scope in self.chain() for name in (*scope.values, *scope.texts)]

    def expression(self, text: str) -> Expression:
        number = spice_number(text)
        return parse(text, self) if number is None else wrap(number)

    def number(self, text: str) -> float:
        """Return the value of a number or of an expression, at the circuit's temperature."""
        number = spice_number(text)
        if number is None and re.fullmatch(r"[+-]?[\d.][\w.,]*", text):
            hint = encoding_hint(text) or " Write one such as 4.7k or 1e-3."
            raise ModelError(f"'{text}' is not a number.{hint}")
        return self.fixed(parse(text, self) if number is None else wrap(number), f"'{text[:80]}'")

    def fixed(self, expression: Expression, what: str = "Its value") -> float:
        celsius = wrap(self.shared.options.get("temp", 27.0))
        number = number_of(expression, what, celsius)
        self.shared.took_temperature |= expression.kind != CONSTANT
        return number


class _OnCall(Bound):
    """The names of an X line's values: the subcircuit's parameters, but the caller's nodes."""

    def __init__(self, inner: Scope) -> None:
        super().__init__({}, inner.caller or inner)
        self._inner = inner

    def value(self, name: str, depth: int) -> Expression | None:
        return self._inner.value(name, depth)

    def call(self, name: str, arguments: Sequence[Expression], depth: int) -> Expression | None:
        return super().call(name, arguments, depth) or self._inner.call(name, arguments, depth)


def _as_text(name: str, value: str | float) -> str:
    return value if isinstance(value, str) else repr(read_number(value, None, name))


def _are_alike(one: Expression, other: Expression) -> bool:
    first, second = ([(node.kind, repr(node.data)) for node in walk(x)] for x in (one, other))
    return first == second


def unexpected(word: str, before: str = "") -> ModelError:
    """Return the error for a word too many, which is most often a multiplier after a space."""
    if (
        _SUFFIX.fullmatch(word)
        and before[-1:].isdigit()
        and spice_number(before + word) is not None
    ):
        return ModelError(f'Unexpected "{word}"; did you mean {before}{word}?')
    if re.fullmatch(r"[\w.]+([-+*/][\w.]+)+", word):
        return ModelError(f'Unexpected "{word}". Put an expression in braces: {{{word}}}.')
    return ModelError(f'Unexpected "{word}". Remove it, or start a comment with a semicolon.')
