"""What a result says of its run, beside the samples. Files, plots and the report show it."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cosim.results.columns import signal_name
from cosim.results.energy import EnergyLedger
from cosim.results.measuring.polyline import Harmonics
from cosim.results.measuring.statements import Measurements

_LONGEST_TEXT = 2000  # of a parameter that is not a number


class Deferred(Mapping[str, str]):
    """A dictionary that is made when it is first read, and is pickled as a plain one."""

    is_unchanging = True

    def __init__(self, make: Callable[[], dict[str, str]]) -> None:
        self._made = functools.cache(make)

    def __getitem__(self, key: str) -> str:
        return self._made()[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._made())

    def __len__(self) -> int:
        return len(self._made())

    def __reduce__(self) -> Any:
        return dict, (self._made(),)


class Extras(NamedTuple):
    """What only the report shows."""

    parameter_units: Mapping[str, str] = {}
    model: Any = None
    poses: Any = None  # the model's PoseTrack
    sections: Sequence[str] = ()  # HTML, of the netlist's other analyses


class RunDetails:
    def __init__(
        self,
        units: Mapping[str, str],
        *,
        complete: bool = True,
        printed: Sequence[str] = (),
        title: str = "",
        statistics: Mapping[str, float] | None = None,
        parameters: Mapping[str, Any] | Callable[[], Mapping[str, Any]] | None = None,
        warnings: Sequence[str] = (),
        moved: Mapping[str, float] | None = None,
        energy: EnergyLedger | None = None,
        measurements: Mapping[str, float] | None = None,
        harmonics: Mapping[str, Sequence[Any]] | None = None,
    ) -> None:
        self.units = dict(units)  # by signal
        self.complete = complete  # False if an exception or Ctrl-C stopped the run
        self.title = title
        self.statistics = dict(statistics or {})
        self._parameters = parameters or {}
        self.warnings = list(warnings)
        self.moved = dict(moved or {})  # by signal, as a share of its peak; only after check=True
        self.energy = energy  # the ledger, from the start to the end
        # The signals that a CSV or a plot shows: those of `.print`, or else all.
        printed = [name for name in dict.fromkeys(map(signal_name, printed)) if name in units]
        self.printed = printed or list(units)
        spectra = {n: Harmonics(*map(np.array, x[:3]), x[3]) for n, x in (harmonics or {}).items()}  # type: ignore
        self._found = Measurements(measurements or {}), spectra

    @property
    def parameters(self) -> dict[str, Any]:
        """By ELEMENT.name, as they stood at the end: a number in SI units, or else text."""
        if "parameters" not in vars(self):
            given = self._parameters() if callable(self._parameters) else self._parameters
            self.parameters = {name: _plain(value) for name, value in given.items()}
        return vars(self)["parameters"]

    @parameters.setter
    def parameters(self, values: dict[str, Any]) -> None:
        vars(self)["parameters"] = values

    def __getstate__(self) -> dict[str, Any]:
        return {"parameters": self.parameters} | vars(self) | {"_parameters": {}}

    def _measured(self) -> tuple[Measurements, dict[str, Harmonics]]:
        return self._found

    @property
    def measurements(self) -> dict[str, float]:
        """What each `.meas` line gives, by its name; NaN, with a warning, if it fails."""
        return self._measured()[0]

    @property
    def harmonics(self) -> dict[str, Harmonics]:
        """What `.four` gives, by signal."""
        return self._measured()[1]


def _plain(value: Any) -> bool | int | float | str:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, int | float | str):
        return value
    text = repr(value.tolist() if isinstance(value, np.ndarray) else value)
    return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "..."
