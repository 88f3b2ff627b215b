"""`Component`: a part as users place it, which owns its two halves once the run has begun."""

import difflib
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, ClassVar, get_args

from _cosim.declared.declarations import REQUIRED, Declaration, declarations_of
from _cosim.declared.describing import describe_fields
from _cosim.declared.hooks import defines
from _cosim.declared.logic import SIGNAL_ROLES, Declared, link_fields
from _cosim.declared.noise import Random
from _cosim.display import table
from _cosim.errors import ModelError, UnknownAttributeError, suggest, warn
from _cosim.jit.fingerprint import names_reached
from _cosim.records.record import Constant, fields_of
from circuits.model.element import Element, given_to, update_parameters
from circuits.model.layout import STAMPED, Device, Layout
from circuits.model.logic import Branch, CircuitLogic, InitialCurrent, Node, Pin
from components.component_logic import ComponentLogic, PhysicsTick, own_joints_of
from components.mailbox import UserData
from physics.rigidbody import Rigidbody

_HOOKS = ("initialize", "pre_step", "step", "physics_update", "after_physics", "update")


class Component(Device):
    """Name the halves in `circuit_logic` and `component_logic`; either may be left out.

    Its pins are those of the circuit logic, unless it lists `pins` itself. Its parameters are those
    of both halves, any that it declares itself, and the name of a joint or body for each Rigidbody.
    """

    circuit_logic: ClassVar[type[CircuitLogic] | None] = None
    component_logic: ClassVar[type[ComponentLogic] | None] = None
    type_name: ClassVar[str]  # on an X line: the class's name in snake case; empty for a base
    _signals: ClassVar[dict[str, Declaration]] = {}
    _own_declarations: ClassVar[dict[str, Declaration]] = {}
    _is_metered = False  # its current is wanted, so it has an ammeter
    _meets_ground = False  # it has been seen to stamp to ground

    def __init_subclass__(cls) -> None:
        inherited = cls._declarations
        super().__init_subclass__()
        changed = {n: d for n, d in cls._declarations.items() if d is not inherited.get(n)}
        cls._own_declarations = cls._own_declarations | changed
        if "type_name" not in vars(cls):
            words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", cls.__name__)
            cls.type_name = words.lower()
        _check_halves(cls)
        if "pins" not in vars(cls) and ("circuit_logic" in vars(cls) or not cls.pins):
            cls.pins = tuple(links_of(cls.circuit_logic, Pin))
        cls._declarations, cls._signals = {}, {}
        for half in filter(None, (cls.circuit_logic, cls.component_logic)):
            _merge_declarations(cls, half)
        cls._declarations |= cls._own_declarations

    def __init__(self, name: str, *nodes: Any, **parameters: Any) -> None:
        self._halves: list[Declared] = []  # filled in when the run begins
        self._children: dict[str, Element] = {}
        super().__init__(name, *nodes, **parameters)
        self._renew_children()

    @classmethod
    def _positional(cls) -> list[str]:
        return []

    @property
    def logic(self) -> Any:
        """The circuit logic (or else the other half), whose state a method may read and set."""
        if not self._halves:
            raise ModelError(f"{self.label} is not running. Add it with sim.add, and use it there.")
        return self._halves[0]

    def parts(self) -> Iterable[Element]:
        """Override this to yield the elements and parts inside this one.

        Their nodes are the names of this part's pins and inner nodes, "0", or new names.
        """
        return ()

    def _renew_children(self) -> None:
        """Make the inner parts, or pass them their new parameters."""
        outer = dict(zip(self.pins, self.nodes, strict=True)) | {"0": "0"}
        fresh = {child.name: child for child in self.parts()}
        inner = self.name.lower()
        for key, child in fresh.items():
            child.__dict__["name"] = f"{self.name}.{key}"
            child.__dict__["nodes"] = tuple(outer.get(n, f"{inner}.{n}") for n in child.nodes)
        if not self._is_running:
            self._children = fresh
            for child in fresh.values():
                if isinstance(child, Component):
                    child._renew_children()
            return
        if _wiring(fresh) != _wiring(self._children):
            raise ModelError(
                f"That changes what {self.label} is made of, which cannot be done once the run has "
                "begun. Build a new simulation."
            )
        for key, child in self._children.items():
            commands = child._signals if isinstance(child, Component) else {}
            for name in given_to(child).keys() - commands:
                del given_to(child)[name]
            update_parameters(child, given_to(fresh[key]))

    @property
    def _is_running(self) -> bool:
        return "_begun" in vars(self)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in super().__getstate__().items() if key != "_begun"}

    def _update(self, changes: dict[str, Any]) -> None:
        super()._update(changes)
        if self._children:
            self._renew_children()

    def _family(self) -> Iterator["Component"]:
        """Yield this part, and every part inside it."""
        yield self
        for child in self._children.values():
            if isinstance(child, Component):
                yield from child._family()

    def _place(self, layout: Layout) -> None:
        if self._is_metered and self.circuit_logic and len(self.pins) == 2 and not self._children:
            layout.meter()
        layout.pins()
        if self.circuit_logic:
            self._place_logic(layout, self.circuit_logic)
        for child in self._children.values():
            layout.place(child)

    def _place_logic(self, layout: Layout, kind: type[CircuitLogic]) -> None:
        pins = dict(zip(self.pins, layout.pins(), strict=True))
        inner = {name: f"{self.name}.{name}".lower() for name in local_unknowns(kind)}
        unknowns = {
            name: pins[name] if name in pins
            else (layout.branch if link_fields(kind)[name] == Branch else layout.node)(inner[name])
            for name in inner
        }  # fmt: skip
        nodes = [k for k in unknowns.values() if not layout.is_branch[k]]
        for node in [*nodes[1:], *[0] * (len(nodes) == 1)]:
            layout.link(nodes[0], node)
        if self._meets_ground:
            layout.link(nodes[0], 0, STAMPED)
        if len(pins) == 2 and not self._children and self.pins[0] in unknowns:
            is_one_branch = len(unknowns) == 3 and len(links_of(kind, Branch)) == 1
            layout.part_current(list(unknowns).index(self.pins[0]), is_one_branch)
        layout.hooks.append((self._halves[0], [*unknowns.values()], self))  # type: ignore

    def _holder(self, signal: str) -> Declared:
        """Return the record that has the true value of a signal."""
        role = self._signals[signal].role
        if role in ("to_physics", "to_circuit"):
            return vars(self._halves[0 if role == "to_physics" else -1])["user_data"]
        first = self._halves[0]
        return first if signal in declarations_of(first) else self._halves[-1]

    def __getattr__(self, name: str) -> Any:
        if name in self._signals and self.__dict__.get("_halves"):
            return getattr(self._holder(name), name)
        return super().__getattr__(name)

    def _read(self, name: str) -> Any:
        if name in self._signals:
            if self._copied_by():
                raise self._not_the_running_one()
            return self._signals[name].default
        hint = suggest(name, [*self._declarations, *self._signals])
        raise UnknownAttributeError(f"{self.label} has no parameter or signal '{name}'. {hint}")

    def _tables(self) -> list[str]:
        rows = [
            (name, getattr(self, name) if self._halves else None, unit, notes)
            for name, unit, _, notes in describe_fields(self._signals)
        ]
        return [*super()._tables(), table(["signal", "now", "unit", ""], rows)]

    def _set(self, name: str, value: Any) -> None:
        declaration = self._signals.get(name)
        if (
            declaration is None
            and self._on_change
            and name in links_of(self.component_logic, Rigidbody)
        ):
            raise ModelError(
                f"{self.label} cannot move to another {name} once the run has begun. "
                "Build a new simulation."
            )
        if declaration is None:
            super()._set(name, value)
        elif declaration.role != "command":
            raise UnknownAttributeError(f"{self.name}.{name} is a reading, which cannot be set.")
        else:
            low, high = declaration.limits
            if isinstance(value, float) and low < value < high and declaration.kind is float:
                value = float(value)
            else:
                value = declaration.convert(value, f"{self.name} {name}")
            self._given[name] = self._values[name] = value
            if self._on_change:
                self._on_change(self, name)


def halves_of(part: Component) -> list[Declared]:
    """Return the halves of a running part: the circuit's first, if it has one."""
    return part._halves


def begin_running(part: Component) -> list[Declared]:
    """Forget a part's halves, and return the list to put the new ones in."""
    part._halves, part._begun, part._meets_ground = [], True, False
    return part._halves


def note_metered(part: Component, is_metered: bool) -> None:
    """Say whether `i(name)` is wanted from the start, before the part is laid out."""
    part._is_metered = is_metered


def note_ground(part: Component) -> None:
    part._meets_ground = True


def signals_of(part: Component | type[Component]) -> dict[str, Declaration]:
    return part._signals


def holder_of(part: Component, signal: str) -> Declared:
    return part._holder(signal)


def family_of(part: Component) -> Iterator[Component]:
    return part._family()


def children_of(element: Element) -> Iterable[Element]:
    """Return the elements and parts directly inside a part."""
    return element._children.values() if isinstance(element, Component) else ()


def with_inner_elements(element: Element) -> Iterator[Element]:
    """Yield an element, and all the elements and parts inside it at any depth."""
    yield element
    for child in children_of(element):
        yield from with_inner_elements(child)


def _wiring(children: dict[str, Element]) -> object:
    return {key: (type(child).__name__, child.nodes) for key, child in children.items()}


def links_of(half: type[Declared] | None, kind: Any) -> list[str]:
    """Return the names of a half's fields that have this annotation."""
    return [name for name, link in link_fields(half).items() if link == kind]


def local_unknowns(kind: type[CircuitLogic]) -> list[str]:
    """Return the fields that stand for unknowns, in the order of their numbers from 1."""
    numbers = {name: f.value for name, f in fields_of(kind).items() if isinstance(f, Constant)}
    return sorted(numbers, key=numbers.__getitem__)


def mailbox_of(half: type[Declared] | None) -> type[UserData] | None:
    return link_fields(half).get("user_data")


def _check_halves(cls: type[Component]) -> None:
    for field, base, allowed in (
        ("circuit_logic", CircuitLogic, (Pin, Node, Branch, Random)),
        ("component_logic", ComponentLogic, (Rigidbody, PhysicsTick, Random)),
    ):
        half = getattr(cls, field)
        if half is not None and not (isinstance(half, type) and issubclass(half, base)):
            raise ModelError(f"{cls.__name__}.{field} must be a subclass of cs.{base.__name__}.")
        _check_hook_names(half or base, base)
        for name, link in link_fields(half).items():
            is_mailbox = isinstance(link, type) and issubclass(link, UserData)
            if link not in allowed and not (is_mailbox and name == "user_data"):
                kind = get_args(link)[1] if get_args(link) else link.__name__
                raise ModelError(
                    f"{cls.__name__}: a {base.__name__} cannot hold a {kind} named {name}. "
                    "The two halves share nothing but a mailbox, in the field user_data."
                )
    boxes = {mailbox_of(cls.circuit_logic), mailbox_of(cls.component_logic)} - {None}
    if len(boxes) > 1:
        raise ModelError(f"The halves of {cls.__name__} must annotate user_data with one class.")


def _check_hook_names(half: type, base: type) -> None:
    """Refuse a method that looks like a hook and would never be called."""
    hooks = {hook.replace("_", ""): hook for hook in _HOOKS}
    own = [hook for hook in _HOOKS if hasattr(base, hook)]
    for name in dir(half):
        hook = hooks.get(name.lower().replace("_", ""))
        is_suspect = hook and name not in own and name[0] != "_" and callable(getattr(half, name))
        if hook and is_suspect and name not in names_reached(half, *own):
            remedy = f"Name it {hook}." if hasattr(base, hook) else "Move it to the other half."
            raise ModelError(f"{half.__name__}.{name} is no hook of a {base.__name__}. {remedy}")
    for hook in [hook for hook in own if not defines(half, hook)]:
        for name in difflib.get_close_matches(hook, set(dir(half)) - set(dir(base)), cutoff=0.85):
            if callable(getattr(half, name)) and name not in names_reached(half, *own):
                warn(f"{half.__name__}.{name} is never called. Did you mean the hook {hook}?")


def _conflict(first: Declaration, second: Declaration) -> bool:
    defaults = [d.default for d in (first, second) if isinstance(d.default, int | float | str)]
    units = [d.unit for d in (first, second) if d.unit]
    return len(set(defaults)) > 1 or len(set(units)) > 1


def _merge_declarations(cls: type[Component], half: type[Declared]) -> None:
    box = mailbox_of(half)
    for name, declaration in (
        *declarations_of(half).items(),
        *(declarations_of(box).items() if box else ()),
    ):
        if declaration.role in SIGNAL_ROLES and not name.startswith("_"):
            # A slot wins over a state of the same name, which is most often its latched copy.
            if name not in cls._signals or declaration.role.startswith("to_"):
                cls._signals[name] = declaration
        if isinstance(declaration, InitialCurrent):
            if declaration.branch not in (branches := links_of(half, Branch)):
                hint = suggest(declaration.branch, branches)
                raise ModelError(f"{half.__name__}.{name} must name a cs.Branch. {hint}")
        earlier = cls._declarations.get(name)
        if earlier and declaration.role == "param" and _conflict(earlier, declaration):
            raise ModelError(
                f"The halves of {cls.__name__} give '{name}' different defaults or units, but it "
                "is one parameter. Rename one, or leave one as a bare annotation."
            )
        if declaration.role in ("param", "command") and (
            earlier is None or earlier.default is REQUIRED
        ):
            unit = declaration.unit or (earlier.unit if earlier else None)
            cls._declarations[name] = replace(declaration, unit=unit)
    for name in links_of(half, Rigidbody):
        default = None if name in own_joints_of(half) else REQUIRED
        doc = "the name of its body" if name == "body" else "the name of its joint"
        cls._declarations[name] = Declaration("mount", default, doc=doc, kind=str)
    for name in (*cls._declarations, *cls._signals):
        if name in ("name", "nodes") or hasattr(Component, name):
            raise ModelError(f"{half.__name__}.{name}: that name is taken. Choose another.")
        if (
            name in cls._signals
            and name in cls._declarations
            and cls._signals[name].role != "command"
        ):
            raise ModelError(f"{cls.__name__} has a parameter and a signal '{name}'. Rename one.")
