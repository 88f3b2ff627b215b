"""Says how far apart two programs' waveforms are, for `netlists.py`, which has the rules.

Ours have "is_driven" too, which says that a sine sets the phase of what oscillates.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from netlist_peer import Waves

import cosim as cs
from cosim.results.measuring.polyline import Polyline

BOUND = 0.01
QUIET = 1e-3  # of the largest node; a smaller one is judged against this
POINTS = 20_011
LAGS = 1, 10, 100, 1000  # points
DEVIATIONS = 4.5  # one statistic in a thousand is this far from the mean of twelve others


def grid_of(waves: Waves) -> Any:
    """Return even times without the ends, at which an edge may or may not have been taken."""
    return np.linspace(waves["time"][0], waves["time"][-1], POINTS)[1:-1]


def cycle(times: Any, values: Any) -> tuple[float, float, float] | None:
    """Return the period, the swing and the RMS swing in a run's second half, if it oscillates."""
    late = times > 0.5 * (times[0] + times[-1])
    times, values = times[late], values[late]
    low, high = (values.min(), values.max()) if late.any() else (0.0, 0.0)
    side = (values > low + 0.7 * (high - low)).astype(int) - (values < low + 0.3 * (high - low))
    clear = np.flatnonzero(side)
    rises = clear[1:][np.diff(side[clear]) > 0]
    if len(rises) < 3:
        return None
    share = (low + 0.7 * (high - low) - values[rises - 1]) / (values[rises] - values[rises - 1])
    at = times[rises - 1] + share * (times[rises] - times[rises - 1])
    whole = np.interp(np.linspace(at[0], at[-1], 10 * POINTS), times, values)
    return (at[-1] - at[0]) / (len(at) - 1), high - low, whole.std()


def edges(waves: Waves, name: str, level: float) -> Any:
    """Return a signal's crossings, but for those of glitches that last a millionth of the run."""
    times = Polyline(waves["time"], waves[name]).crossings(level)
    is_close = np.diff(times) < 1e-6 * waves["time"][-1]
    return times[~(np.r_[is_close, False] | np.r_[False, is_close])] if len(times) else times


def lined_up(ours: Waves, theirs: Waves, name: str, grid: Any) -> Any:
    """Return our times that answer to the grid's, if both have much the same edges."""
    level = 0.5 * (theirs[name].min() + theirs[name].max())
    a, b = edges(ours, name, level), edges(theirs, name, level)
    count = min(len(a), len(b))
    slack = 1e-3 * grid[-1] + BOUND * b[:count] * (not ours["is_driven"])
    if abs(len(a) - len(b)) > 1 or not count or (np.abs(a[:count] - b[:count]) > slack).any():
        return grid
    return grid + np.interp(grid, b[:count], a[:count] - b[:count])


def difference(ours: Waves, theirs: Waves) -> tuple[float, str]:
    """Return the largest difference of any node, and that node."""
    names = [name for name in theirs if name in ours and name != "time"]
    grid = grid_of(theirs)
    floor = QUIET * max([1e-3, *(np.abs(theirs[name]).max() for name in names)])
    worst = 0.0, ""
    for name in names:
        wanted, error = np.interp(grid, theirs["time"], theirs[name]), np.inf
        peak = max(np.abs(wanted).max(), floor)
        for times in (grid, lined_up(ours, theirs, name, grid)):
            miss = np.interp(times, ours["time"], ours[name]) - wanted
            error = min(error, np.sqrt(np.mean(miss**2)) / peak)
        cycles = [cycle(each["time"], each[name]) for each in (ours, theirs) if error > BOUND]
        if cycles and all(cycles) and not ours["is_driven"]:
            period, *amplitudes = np.abs(np.divide(*cycles) - 1.0)
            error = min(error, max(period, min(amplitudes)))
        worst = max(worst, (float(error), name))
    return worst


def net_difference(result: cs.Result, theirs: Waves) -> tuple[float, str]:
    """Return the largest share of the run for which a net's level differs, and that net."""
    grid = grid_of({"time": result.time})
    rows, worst = np.searchsorted(theirs.get("time", []), grid, "right") - 1, (0.0, "")
    for net in theirs.keys() - {"time"}:
        ours = {"time": result.time, net: result[f"d({net})"], "is_driven": True}
        levels = np.repeat(np.nan_to_num(theirs[net], nan=0.5), 2)[:-1]
        steps = {"time": np.repeat(theirs["time"], 2)[1:], net: levels}
        shares = [
            np.mean(np.abs(np.interp(times, ours["time"], ours[net]) - theirs[net][rows]) > 0.25)
            for times in (grid, lined_up(ours, steps, net, grid))
        ]
        worst = max(worst, (float(min(shares)), f"d({net})"))
    return worst


def statistics(waves: Waves, name: str, grid: Any) -> Any:
    """Return a node's mean, and the RMS of its deviation and of its change over each lag."""
    values = np.interp(grid, waves["time"], waves[name])
    changes = [np.sqrt(np.mean((values[lag:] - values[:-lag]) ** 2)) for lag in LAGS]
    return np.array([values.mean(), values.std(), *changes])


def strangeness(runs: Iterable[Waves], theirs: Waves) -> tuple[float, str]:
    """Return the largest miss of a statistic, over 1% plus what chance explains; and its name."""
    grid, names = grid_of(theirs), ["mean", "deviation", *(f"change over {k} points" for k in LAGS)]
    ours = [{n: statistics(run, n, grid) for n in run if n != "time"} for run in runs]
    worst = 0.0, ""
    for node in ours[0]:
        table, wanted = np.array([run[node] for run in ours]), statistics(theirs, node, grid)
        least = 1e-9 * np.abs(wanted).max() + 1e-300
        allowed = BOUND * np.abs(wanted) + DEVIATIONS * table.std(axis=0, ddof=1) + least
        shares = np.abs(table.mean(axis=0) - wanted) / allowed
        worst = max(worst, (float(shares.max()), f"the {names[shares.argmax()]} of {node}"))
    return worst
