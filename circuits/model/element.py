"""The base of all that is placed in a circuit: a name, nodes, and checked parameters."""

import copy
import functools
from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import Any, ClassVar

from _cosim.declared.declarations import REQUIRED, Declaration, read_declarations
from _cosim.declared.describing import describe_fields
from _cosim.display import card, paragraphs, table
from _cosim.errors import ModelError, UnknownAttributeError, suggest
from _cosim.records.record import own_annotations

GROUND = "0"
_ATOMS = frozenset({str, float, int, bool, type(None)})


def node_name(node: object) -> str:
    """Return the one spelling of a node's name."""
    name = str(node).strip().lower()
    return GROUND if name == "gnd" else name


class Element:
    """Takes a name, a node for each pin, and then its parameters, in order or by name."""

    pins: ClassVar[tuple[str, ...]] = ()
    _declarations: ClassVar[dict[str, Declaration]] = {}

    def __init_subclass__(cls) -> None:
        cls._declarations = read_declarations(cls, own_annotations(cls))

    def __init__(self, name: str, *arguments: Any, **parameters: Any) -> None:
        if not isinstance(name, str) or not name or set(name) & set(" \t\n(),"):
            raise ModelError(
                f"{type(self).__name__} needs a name first, with no spaces, commas or brackets; "
                f"it got {name!r}."
            )
        self.name = name
        self._origin = ""  # the file and line that it came from, as the start of a message
        self._on_change: Callable[[Element, str], None] | None = None
        count = len(self.pins)
        in_order = dict(zip(self._positional(), arguments[count:], strict=False))
        nodes = arguments[:count]
        if len(arguments) != count + len(in_order) or not all(map(_is_node, nodes)):
            raise ModelError(
                f"{self.label} takes {count} nodes ({', '.join(self.pins) or 'none'}), but got "
                f"{', '.join(map(repr, arguments)) or 'none'}. Give parameters as name=value."
            )
        if twice := in_order.keys() & parameters.keys():
            raise ModelError(f"{self.label}: {min(twice)} is given twice. Remove one.")
        self.nodes = tuple(map(node_name, nodes))
        self._given: dict[str, Any] = {}
        self._values: dict[str, Any] = {}
        self._update(in_order | parameters)

    @classmethod
    def _positional(cls) -> list[str]:
        """Return the parameters that may follow the nodes without their names."""
        return list(cls._declarations)[:1]

    @classmethod
    def _kind_for(cls, parameters: Mapping[str, Any]) -> Any:
        """Return the class whose declarations hold, for one whose parameters choose a subclass."""
        return cls

    @property
    def label(self) -> str:
        """Its name and its type, for a message."""
        return f"{self.name} ({type(self).__name__})"

    @property
    def parameters(self) -> dict[str, Any]:
        """The value of every parameter, in SI units."""
        return dict(self._values)

    def _update(self, changes: dict[str, Any]) -> None:
        """Check and take new values; on an error, nothing changes."""
        given = dict(self._given)
        for name, value in changes.items():
            if name not in self._declarations:
                hint = suggest(name, self._declarations)
                raise UnknownAttributeError(f"{self.label} has no parameter '{name}'. {hint}")
            given[name] = self._declarations[name].convert(value, f"{self.name} {name}")
        values, unconverted = _defaults_of(type(self))  # type: ignore[arg-type]
        values = values.copy()
        for name in given:
            values.pop(name, None)
        for name in filter(values.__contains__, unconverted):
            values[name] = self._declarations[name].convert(values[name], f"{self.name} {name}")
        values |= given
        self.derive(values)
        if not self._declarations.keys() <= values.keys():
            missing = [name for name in self._declarations if name not in values]
            raise ModelError(f"{self.label} needs {', '.join(missing)}. Add {missing[0]}=...")
        self._given, self._values = given, values

    def derive(self, values: dict[str, Any]) -> None:
        """Override this to check parameters against each other, or to fill some in from others.

        It runs whenever one changes. `values` has those given and those with defaults.
        """

    def __getattr__(self, name: str) -> Any:
        try:
            return self.__dict__["_values"][name]
        except KeyError:
            pass
        if name.startswith("_") or "name" not in self.__dict__:
            raise AttributeError(name)
        return self._read(name)

    def _read(self, name: str) -> Any:
        hint = suggest(name, self._declarations)
        raise UnknownAttributeError(f"{self.label} has no parameter '{name}'. {hint}")

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_") or "_values" not in self.__dict__:
            self.__dict__[name] = value
        elif isinstance(getattr(type(self), name, None), property):
            super().__setattr__(name, value)
        else:
            if (runner := self._copied_by()) and runner.is_running:
                raise self._not_the_running_one()
            self._set(name, value)

    def _copied_by(self) -> Any:
        """Return what runs a copy of this element, if anything does."""
        state = self.__dict__
        return state["_copy_in"]() if "_copy_in" in state and "_owner" not in state else None

    def _not_the_running_one(self) -> ModelError:
        return ModelError(
            f"Simulation(circuit) runs a copy of {self.label}, not this object. "
            f"Use sim['{self.name}'], or add the part with sim.add."
        )

    def _set(self, name: str, value: Any) -> None:
        before = self._given, self._values
        self._update({name: value})
        try:
            if self._on_change:
                self._on_change(self, name)
        except Exception:
            self._given, self._values = before
            if self._on_change:
                self._on_change(self, name)
            raise

    def __getstate__(self) -> dict[str, Any]:
        """A copy is a description again: it belongs to no simulation."""
        state = {
            key: value for key, value in vars(self).items() if key not in ("_owner", "_copy_in")
        }
        return state | {"_on_change": None} | ({"_halves": []} if "_halves" in state else {})

    def __deepcopy__(self, memo: dict[int, Any]) -> "Element":
        twin = memo[id(self)] = object.__new__(type(self))
        vars(twin).update({key: _copied(value, memo) for key, value in self.__getstate__().items()})
        return twin

    def __repr__(self) -> str:
        given = [f"{name}={value!r}" for name, value in self._given.items()]
        return f"{type(self).__name__}({', '.join([*map(repr, (self.name, *self.nodes)), *given])})"

    def _repr_html_(self) -> str:
        about = (type(self).__doc__ or "").strip().partition("\n")[0]
        wiring = table(["pin", "node"], zip(self.pins, self.nodes, strict=False))
        return card(self.label, paragraphs(about), wiring, *self._tables())

    def _tables(self) -> list[str]:
        """Return what a notebook shows below the pins. The parameters that were given lead."""
        fields = sorted(
            describe_fields(self._declarations), key=lambda f: f.name not in self._given
        )
        rows = [
            (name, self._values[name], unit, "yes" * (name in self._given), notes)
            for name, unit, _, notes in fields
            if self._values.get(name) is not None
        ]
        return [table(["parameter", "value", "unit", "given", ""], rows)]


@functools.lru_cache(maxsize=256)
def _defaults_of(kind: type[Element]) -> tuple[dict[str, Any], list[str]]:
    """Return a class's defaults, and the names of those that each element must convert."""
    declared = {n: d for n, d in kind._declarations.items() if d.default is not REQUIRED}
    is_ready = {
        name: type(d.default) is d.kind in (float, bool) or (d.default is None and d.optional)
        for name, d in declared.items()
    }
    return {n: d.default for n, d in declared.items()}, [n for n in declared if not is_ready[n]]


def _copied(value: Any, memo: dict[int, Any]) -> Any:
    if type(value) in _ATOMS or (type(value) is tuple and _ATOMS.issuperset(map(type, value))):
        return value
    if type(value) is dict and _ATOMS.issuperset(map(type, value.values())):
        return dict(value)
    return copy.deepcopy(value, memo)


def plain_element(
    kind: Any, name: str, nodes: tuple[str, ...], value: float, origin: str
) -> Element:
    """Make an element from its first parameter alone, with no checks: the caller has made them."""
    key, defaults = _first_and_defaults(kind)
    element: Element = object.__new__(kind)
    state = element.__dict__
    state["name"], state["_origin"], state["_on_change"], state["nodes"] = name, origin, None, nodes
    state["_given"], state["_values"] = {key: value}, defaults.copy()
    state["_values"][key] = value
    return element


@functools.cache
def _first_and_defaults(kind: Any) -> tuple[str, dict[str, Any]]:
    return kind._positional()[0], kind("example", *kind.pins, 1.0)._values


def values_of(element: Element) -> dict[str, Any]:
    """Return the value of every parameter: the element's own dictionary, not a copy."""
    return element._values


def given_to(element: Element) -> dict[str, Any]:
    """Return likewise those values that are not defaults."""
    return element._given


class SavedSettings:
    """Both dictionaries of many elements. Setting a parameter replaces them, and so keeps these."""

    def __init__(self, elements: list[Element]) -> None:
        self._elements = elements
        self._saved = [[*map(attrgetter(name), elements)] for name in ("_given", "_values")]

    def put_back(self) -> None:
        for element, given, values in zip(self._elements, *self._saved, strict=True):
            element.__dict__["_given"], element.__dict__["_values"] = given, values


def positional_of(element: Element | type[Element]) -> list[str]:
    return element._positional()


def kind_for(kind: type[Element], parameters: Mapping[str, Any]) -> Any:
    return kind._kind_for(parameters)


def update_parameters(element: Element, changes: dict[str, Any]) -> None:
    """Check and take new values, without telling a running simulation."""
    element._update(changes)


def origin_of(element: Element) -> str:
    """Return the file and line that an element came from, as the start of a message."""
    return element._origin


def note_origin(element: Element, origin: str) -> None:
    vars(element)["_origin"] = element._origin or origin


def report_changes(element: Element, listener: Callable[[Element, str], None]) -> None:
    """Have `listener` called with the element and the name of each parameter that is set."""
    element.__dict__["_on_change"] = listener


def divert_settings(element: Element, taker: Callable[[str, Any], None] | None) -> None:
    """Hand what is set on an element to `taker` instead, until this is called with None."""
    if taker:
        vars(element)["_set"] = taker
    else:
        del vars(element)["_set"]


def note_owner(element: Element, simulation: object) -> None:
    """Note the simulation that runs this very element."""
    vars(element)["_owner"] = simulation


def owner_of(element: Element) -> object:
    return vars(element).get("_owner")


def note_copy(element: Element, copied_by: Callable[[], Any]) -> None:
    """`copied_by` is a weak reference to what runs a copy of the element, and has `is_running`."""
    vars(element)["_copy_in"] = copied_by


def _is_node(value: object) -> bool:
    return isinstance(value, str | int) and bool(str(value).strip())
