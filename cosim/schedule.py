"""Plain Python controllers, each called at its own period, perhaps with a computing delay."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from _cosim.hooks import blame
from circuits.element import Element

NO_STATE: Any = object()
Setting = tuple[Element, str, Any]


@dataclass
class Controller:
    function: Callable[..., Any]
    period: float  # s
    start: float  # s
    state: Any = NO_STATE
    delay: float = 0.0  # s, from a call until what it set on the elements takes effect
    circuit: Iterable[Element] = ()
    calls: int = 0
    pending: list[tuple[float, list[Setting]]] = field(default_factory=list)

    @property
    def due(self) -> float:
        """The time of its next call, or of its next delayed settings if that is sooner."""
        call = self.start + self.calls * self.period
        return min(call, self.pending[0][0]) if self.pending else call

    def is_due(self, time: float) -> bool:
        return self.due <= time + 1e-7 * self.period

    def run(self) -> None:
        now = self.due
        try:
            while self.is_due(now):
                if self.pending and self.pending[0][0] <= now + 1e-7 * self.period:
                    for setting in self.pending.pop(0)[1]:
                        setattr(*setting)
                else:
                    self._call(self.start + self.calls * self.period)
                if not self.delay:
                    break
        except Exception as problem:
            name = getattr(self.function, "__name__", repr(self.function))
            raise blame(problem, f"the controller {name}", now)  # noqa: B904

    def _call(self, time: float) -> None:
        settings: list[Setting] = []
        held = list(self.circuit) if self.delay else ()
        for element in held:
            vars(element)["_set"] = functools.partial(_put_off, settings, element)
        try:
            self.function(time) if self.state is NO_STATE else self.function(time, self.state)
        finally:
            for element in held:
                del vars(element)["_set"]
        if settings:
            self.pending.append((time + self.delay, settings))
        self.calls += 1


def _put_off(settings: list[Setting], element: Element, name: str, value: Any) -> None:
    settings.append((element, name, value))
