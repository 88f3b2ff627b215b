"""Writes results as CSV or npz, a chunk at a time, or as a report."""

import csv
import json
import os
import re
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from _cosim.errors import CosimError, ModelError
from _cosim.files import replacing
from cosim.results.columns import signal_name
from cosim.results.details import Extras, RunDetails
from cosim.results.recording.samples import Samples
from cosim.results.recording.viewers import tables_of, write_raw, write_vcd
from cosim.results.report.page import report_page

NPZ_VERSION = 1
SIGNAL_FILES = (".csv", ".npz", ".raw", ".vcd")
ABOUT = "cosim"  # the array that holds the JSON
_ROWS_AT_ONCE = 4096
_LAST_BYTES = 2**24  # of a CSV, which hold its last two lines
FilePath = str | os.PathLike[str]


def check_target(path: FilePath, suffixes: Sequence[str] = (*SIGNAL_FILES, ".html")) -> str:
    """Refuse, before any work is done, a file that could not be written. Return its suffix."""
    suffix = Path(path).suffix.lower()
    if suffix not in suffixes:
        choices = " or ".join(filter(None, suffixes))
        raise ModelError(f"Cannot tell how to write {path}. End its name in {choices}.")
    if not Path(path).absolute().parent.is_dir():
        raise ModelError(f"Cannot write {path}: its folder does not exist. Make it first.")
    if not os.access(Path(path).resolve().parent, os.W_OK) and not Path(path).is_fifo():
        raise ModelError(f"Cannot write {path}: its folder is read-only. Choose another.")
    if Path(path).is_dir():
        raise ModelError(f"Cannot write {path}: it is a folder. Choose another name.")
    return suffix


def save_run(run: RunDetails, samples: Samples, extras: Extras, path: FilePath) -> None:
    suffix = check_target(path)
    with replacing(path) as draft:
        if suffix == ".html":
            draft.write_text(report_page(run, samples, extras), encoding="utf-8")
        elif suffix == ".npz":
            _write_npz(run, samples, extras, draft)
        elif suffix == ".raw":
            units = {"time": "s", **run.units}
            tables = tables_of(samples, list(units))
            write_raw(draft, run.title, "Transient Analysis", units, samples.length, tables)
        elif suffix == ".vcd":
            write_vcd(draft, run.title, list(run.units), samples)
        else:
            _write_csv(run, samples, draft)


def save_run_or_part(
    run: RunDetails, samples: Samples, extras: Extras, path: FilePath, spare: Path
) -> None:
    """If the writing stops, keep a CSV's whole lines in `spare`, and note what is where."""
    note = f"No samples were saved in {path}."
    try:
        if check_target(path) != ".csv" or Path(path).is_fifo():
            return save_run(run, samples, extras, path)
        with replacing(path) as draft:
            try:
                _write_csv(run, samples, draft)
            except (OSError, CosimError, KeyboardInterrupt):
                if draft.is_file() and (end := _cut_to_whole_lines(draft)) is not None:
                    os.replace(draft, spare)
                    note = f"Only the samples up to {end:g} s were saved, in {spare}."
                raise
    except (CosimError, KeyboardInterrupt) as problem:
        if not Path(path).is_fifo():
            problem.add_note(note)
        raise


def _cut_to_whole_lines(path: Path) -> float | None:
    """Return the time on the last line that is left, if that is a row."""
    with path.open("r+b") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - _LAST_BYTES))
        *lines, cut = file.read().split(b"\n")
        file.truncate(size - len(cut))
    return float(lines[-1].partition(b",")[0]) if len(lines) > 1 else None


def save_arrays(about: Mapping[str, Any], columns: Mapping[str, Any], path: FilePath) -> None:
    arrays: dict[str, Any] = {ABOUT: json.dumps({"version": NPZ_VERSION, **about}), **columns}
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, **arrays)


def save_table(rows: Iterable[Iterable[Any]], path: FilePath) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        for cells in rows:
            writer.writerow(spreadsheet_text(x) if isinstance(x, str) else x for x in cells)


def incomplete_name(path: FilePath) -> Path:
    """Return where the samples of a stopped run go, so that an earlier whole run is left alone."""
    return Path(path).with_suffix(f".incomplete{Path(path).suffix or '.png'}")


def spreadsheet_text(text: str) -> str:
    """Put an apostrophe before whatever a spreadsheet would take for a formula.

    Where the separator is a semicolon, a cell can also begin after one.
    """
    return re.sub(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@])""", r"\1'", text)


def _write_csv(run: RunDetails, samples: Samples, path: Path) -> None:
    names = ["time", *run.printed]
    line = ",".join(["%r", *["%.10g"] * len(run.printed)]) + "\n"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerow(map(spreadsheet_text, names))
        for columns in zip(*(samples.pieces(signal_name(name)) for name in names), strict=True):
            for start in range(0, len(columns[0]), _ROWS_AT_ONCE):
                lists = (column[start : start + _ROWS_AT_ONCE].tolist() for column in columns)
                file.writelines(line % row for row in zip(*lists, strict=True))


def _write_npz(run: RunDetails, samples: Samples, extras: Extras, path: Path) -> None:
    about = {
        "version": NPZ_VERSION,
        "units": run.units,
        "complete": run.complete,
        "printed": run.printed,
        "title": run.title,
        "statistics": run.statistics,
        "parameters": run.parameters,
        "parameter_units": dict(extras.parameter_units),
        "warnings": run.warnings,
        "moved": run.moved,
        "measurements": run.measurements,
        "harmonics": {n: [*map(list, each[:3]), each.thd] for n, each in run.harmonics.items()},
        "energy": run.energy and {"rows": run.energy.rows, "scale": run.energy.scale},
    }
    header = {"descr": np.dtype(float).str, "fortran_order": False, "shape": (samples.length,)}
    with zipfile.ZipFile(path, "w") as archive:
        with archive.open(f"{ABOUT}.npy", "w") as member:
            np.save(member, json.dumps(about), allow_pickle=False)
        for name in ["time", *run.units]:
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array_header_1_0(member, header)
                for piece in samples.pieces(name):
                    member.write(piece.tobytes())
