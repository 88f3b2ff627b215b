"""`Controller`: a control law that compiles like a part, and runs inside the kernel."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from _cosim.declared.contract import Gate
from _cosim.declared.declarations import (
    NOT_NEGATIVE,
    REQUIRED,
    Declaration,
    declarations_of,
    param,
    state,
)
from _cosim.declared.hooks import Hook, empty_hook
from _cosim.errors import ModelError
from _cosim.records.native import back_up, inline_kernel
from circuits.model.element import values_of
from circuits.model.logic import CircuitLogic, Clock, Pin
from components.component import Component, links_of, local_unknowns, signals_of


@dataclass(frozen=True)
class Wire(Declaration):
    """A field of a controller that is joined to a signal, or to a command, of another part."""

    is_output: bool = False
    joined_to: Any = REQUIRED


def reads(signal: str | None = None, *, doc: str = "") -> Any:
    """Declare a controller's input. Its signal, like "M1.current", is named here or later."""
    doc = doc or "the signal that it reads"
    return Wire("state", 0.0, doc=doc, joined_to=signal or REQUIRED)


def writes(command: str | None = None, *, doc: str = "") -> Any:
    """Declare a controller's output. Its command, like "U1.duty", is named here or later."""
    doc = doc or "the command that it sets"
    return Wire("state", 0.0, doc=doc, is_output=True, joined_to=command or REQUIRED)


class PlacedController(Component):
    """What calling a subclass of `Controller` returns."""

    type_name = ""  # only a base
    _wires: ClassVar[dict[str, Wire]] = {}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        declared = declarations_of(cls.circuit_logic)
        cls._wires = {name: each for name, each in declared.items() if isinstance(each, Wire)}
        for name, wire in cls._wires.items():
            signals_of(cls).pop(name, None)
            declarations_of(cls)[name] = Declaration(
                "mount", wire.joined_to, doc=wire.doc, kind=str
            )

    def derive(self, values: dict[str, Any]) -> None:
        if values["delay"] > values.get("period", values["delay"]) * (1.0 + 1e-9):
            raise ModelError(
                f"{self.label}: a delay of {values['delay']:g} s is longer than its period. "
                "Shorten it, or hold the output back in a field declared cs.state()."
            )

    def _set(self, name: str, value: Any) -> None:
        if self._on_change and (name in self._wires or name in ("period", "delay", "offset")):
            raise ModelError(
                f"{self.name}.{name} cannot change once the run has begun. Build a new simulation."
            )
        super()._set(name, value)


class CalledPart(Component):
    """A part that is called from Python each `period`, as a plain controller is."""

    type_name = ""  # only a base

    def _signals_read(self) -> list[str]:
        raise NotImplementedError

    def _join(self, runtime: Any, inputs: Any) -> Callable[[float], None]:
        """Find what it reads and sets, and return the function to call with the time."""
        raise NotImplementedError


class Controller(CircuitLogic):
    """Declare fields with `reads`, `writes`, `param`, `command` and `state`, and define `control`.

    Calling the class, as in `Loop("loop", period=50e-6, current="M1.current")`, gives a part.
    """

    _part_type: ClassVar[type[PlacedController]]
    _is_final: ClassVar[bool] = False  # its calls cannot be undone
    period: float = param(unit="s", positive=True)
    delay: float = param(0.0, unit="s", limits=NOT_NEGATIVE, doc="from reading to writing")
    offset: float = param(0.0, unit="s", limits=NOT_NEGATIVE, doc="the time of its first call")
    _calls: float = state()
    _writings: float = state()

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if local_unknowns(cls):
            what = "pins" if links_of(cls, Pin) else "nodes or branches"
            raise ModelError(
                f"{cls.__name__}: a controller has no {what}. Use cs.reads('v(node)')."
            )
        body = {"circuit_logic": cls, "__doc__": cls.__doc__, "__module__": cls.__module__}
        cls._part_type = type(cls.__name__, (PlacedController,), body)

    def __new__(cls, *arguments: Any, **parameters: Any) -> Any:
        if arguments and isinstance(arguments[-1], Gate):  # the simulation makes the part's logic
            return super().__new__(cls)
        if cls is Controller:
            raise ModelError(
                "Controller is a base class. Subclass it, and define control(self, t)."
            )
        return cls._part_type(*arguments, **parameters)

    @empty_hook
    def control(self, t: float) -> None:
        """Runs each period, with the inputs as they are at the time t: set the outputs."""


@inline_kernel
def _run_control(logic: Controller, clock: Clock) -> int:
    back_up(logic)
    logic.control(clock.time)
    return 0


CONTROL_HOOKS = {"control": Hook(_run_control)}


def wires_of(part: PlacedController) -> dict[str, Wire]:
    return part._wires


def signals_wired_to(part: Component) -> list[str]:
    if isinstance(part, PlacedController):
        return [values_of(part)[name] for name in part._wires]
    return part._signals_read() if isinstance(part, CalledPart) else []


def joined(part: CalledPart, runtime: Any, inputs: Any) -> Callable[[float], None]:
    return part._join(runtime, inputs)


def is_final(part: PlacedController) -> bool:
    return bool(part.logic._is_final)


def part_type_of(kind: type) -> Any:
    """Return the part that runs a controller's class; any other class stands for itself."""
    return getattr(kind, "_part_type", kind)
