"""`Result`: the recorded signals of a simulation."""

import functools
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from _cosim.errors import CosimError, UnknownNameError, suggest
from circuits.element import node_name
from cosim.signals import signal_name


class Result:
    """`result.time`, and `result[name]` for each signal: read-only arrays in SI units."""

    def __init__(
        self,
        chunks: Sequence[NDArray[np.float64]],
        units: Mapping[str, str],
        *,
        complete: bool = True,
        printed: Sequence[str] = (),
        title: str = "",
        statistics: Mapping[str, float] | None = None,
    ) -> None:
        self._chunks = chunks
        self.units = dict(units)  # by signal
        self.complete = complete  # False if an exception or Ctrl-C stopped the run
        self.title = title
        self.statistics = dict(statistics or {})
        self._columns = {name: column for column, name in enumerate(["time", *units])}
        # The signals that a CSV or a plot shows: those of `.print`, or else all.
        printed = [name for name in dict.fromkeys(map(signal_name, printed)) if name in units]
        self.printed = printed or list(units)

    @functools.cached_property
    def _table(self) -> NDArray[np.float64]:
        table = np.concatenate([chunk.T for chunk in self._chunks], axis=1)
        table.flags.writeable = False
        return table

    @property
    def time(self) -> NDArray[np.float64]:
        return self._table[0]

    def __getitem__(self, name: str) -> NDArray[np.float64]:
        name = signal_name(name)
        if name in self._columns:
            return self._table[self._columns[name]]
        if name in ("v(0)", "v(gnd)"):
            return np.zeros_like(self.time)
        if nodes := re.fullmatch(r"v\((.+),(.+)\)", name):
            plus, minus = (self[f"v({node_name(node)})"] for node in nodes.groups())
            return plus - minus
        raise UnknownNameError(
            f"'{name}' was not recorded. {suggest(name, self.units)} "
            "To record another signal, list it in record= or on a .print line."
        )

    def __contains__(self, name: str) -> bool:
        return signal_name(name) in self._columns

    def __iter__(self) -> Iterator[str]:
        return iter(self.units)

    def __repr__(self) -> str:
        end = f" to {self.time[-1]:g} s" if len(self.time) else ""
        mark = "" if self.complete else ", incomplete"
        return f"<Result: {len(self.units)} signals, {len(self.time)} rows{end}{mark}>"

    def to_pandas(self) -> Any:
        """Return a DataFrame with a column for each signal, indexed by time."""
        try:
            import pandas
        except ImportError:
            raise CosimError("to_pandas needs pandas. Run: pip install pandas") from None
        index = pandas.Index(self.time, name="time")
        frame = pandas.DataFrame({name: self[name] for name in self}, index=index)
        frame.attrs["units"] = dict(self.units)
        return frame

    def plot(self, *signals: str, path: str | os.PathLike[str] | None = None) -> Any:
        """Draw signals against time, a panel for each unit; save to `path` if one is given.

        Return the matplotlib figure.
        """
        from cosim.plot import plot_result

        return plot_result(self, [signal_name(name) for name in signals] or self.printed, path)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .csv of the printed signals, or a .npz of all."""
        from cosim.storage import save_result

        save_result(self, path)
