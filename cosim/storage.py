"""Writes results as CSV or npz."""

import csv
import json
import os
from pathlib import Path

import numpy as np

from _cosim.errors import ModelError
from _cosim.files import replacing
from cosim.result import Result

NPZ_VERSION = 1


def check_suffix(path: str | os.PathLike[str]) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in (".csv", ".npz"):
        raise ModelError(f"Cannot tell how to write {path}. End its name in .csv or .npz.")
    return suffix


def save_result(result: Result, path: str | os.PathLike[str]) -> None:
    write = _write_csv if check_suffix(path) == ".csv" else _write_npz
    with replacing(path) as draft:
        write(result, draft)


def _write_csv(result: Result, path: Path) -> None:
    names = ["time", *result.printed]
    line = ",".join(["%r", *["%.10g"] * len(result.printed)]) + "\n"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerow(names)
        rows = zip(*(result[name].tolist() for name in names), strict=True)
        file.writelines(line % row for row in rows)


def _write_npz(result: Result, path: Path) -> None:
    about = {"version": NPZ_VERSION, "units": result.units, "complete": result.complete}
    arrays = {name: result[name] for name in ["time", *result]}
    with path.open("wb") as file:
        np.savez(file, allow_pickle=False, cosim=json.dumps(about), **arrays)
