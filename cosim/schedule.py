"""Plain Python controllers, each called at its own period."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from _cosim.hooks import blame

NO_STATE: Any = object()


@dataclass
class Controller:
    function: Callable[..., Any]
    period: float  # s
    start: float  # s
    state: Any = NO_STATE
    calls: int = 0

    @property
    def due(self) -> float:
        return self.start + self.calls * self.period

    def is_due(self, time: float) -> bool:
        return self.due <= time + 1e-7 * self.period

    def run(self) -> None:
        time = self.due
        try:
            self.function(time) if self.state is NO_STATE else self.function(time, self.state)
        except Exception as problem:
            name = getattr(self.function, "__name__", repr(self.function))
            raise blame(problem, f"the controller {name}", time)  # noqa: B904
        self.calls += 1
