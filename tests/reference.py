"""Scores a result against a reference waveform."""

import csv
from pathlib import Path

import numpy as np

import cosim as cs

DATA = Path(__file__).parent / "data"


def rms_error(result, name, time, expected):
    """Return a signal's RMS error at these times, as a share of the expected peak."""
    miss = np.interp(time, result.time, result[name]) - expected
    return np.sqrt(np.mean(miss**2)) / np.abs(expected).max()


def load_case(netlist, **settings):
    urdf = netlist.with_suffix(".urdf")
    return cs.load(netlist, urdf if urdf.exists() else None, **settings)


def worst_error(result, table):
    """Return the largest `rms_error` against the columns of a CSV file."""
    with open(table, encoding="utf-8", newline="") as file:
        _, *names = next(csv.reader(file))
        time, *columns = np.loadtxt(file, delimiter=",").T
    assert result.time[-1] >= time[-1]
    return max(rms_error(result, n, time, y) for n, y in zip(names, columns, strict=True))
