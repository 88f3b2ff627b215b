"""Settings of a mechanism that may change between runs."""

from collections.abc import Callable
from typing import Any

from _cosim.declarations import read_positive
from _cosim.errors import UnknownAttributeError, suggest
from physics.checks import vector

_READERS: dict[str, Callable[[Any], Any]] = {
    "dt": lambda value: read_positive(value, "s", "options.dt"),
    "gravity": lambda value: tuple(vector(value, "m/s^2", "options.gravity").tolist()),
}


class Options:
    dt: float = 0.005  # s: the step of a World, and the longest exchange of a Simulation
    gravity: tuple[float, float, float] = (0.0, 0.0, -9.81)  # m/s^2

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in _READERS:
            raise UnknownAttributeError(f"There is no option '{name}'. {suggest(name, _READERS)}")
        super().__setattr__(name, _READERS[name](value))
