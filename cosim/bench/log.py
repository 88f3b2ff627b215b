"""Measured logs, as scopes, loggers and spreadsheets save them."""

import csv
import io
import math
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from _cosim.errors import ModelError, UnknownNameError, suggest, warn
from _cosim.files import read_text
from _cosim.units import MULTIPLIERS, read_quantity

Array = NDArray[np.float64]
_DELIMITERS = [";", "\t", ",", "|", " "]  # a comma may also be the decimal mark, so it comes late
_PLAIN = str.maketrans(",\u2212\u2013", ".--")
_SAMPLE = 40  # lines
_BRACKETED = re.compile(r"(?![vi]\()(.*?)\s*[(\[]([^()\[\]]+)[)\]]", re.IGNORECASE)
_TIME = re.compile(r"(time|zeit|temps|seconds?|elapsed|t|x-axis)(stamp)?(\b|_)", re.IGNORECASE)


class Log(Mapping[str, Array]):
    """Columns of numbers by name, in any letter case. An empty cell is NaN."""

    def __init__(self, columns: list[Array], headers: list[list[str]], source: str) -> None:
        self.source = source
        self._columns = columns
        self._headers = headers  # for each column, the texts above it; the first is its name

    def __iter__(self) -> Iterator[str]:
        return (texts[0] for texts in self._headers)

    def __len__(self) -> int:
        return len(self._columns)

    def __getitem__(self, name: str | int) -> Array:
        return self._columns[self._index(name)]

    def _index(self, name: str | int) -> int:
        """Find a column by its number from 0, or by a text above it, with or without its unit."""
        if isinstance(name, int) and 0 <= name < len(self):
            return name
        wanted = str(name).strip().lower()
        for spell in (str, _without_unit):
            found = [
                k
                for k, texts in enumerate(self._headers)
                if wanted in map(str.lower, map(spell, texts))
            ]
            if len(found) == 1:
                return found[0]
            if found:
                raise UnknownNameError(
                    f"{self.source} has several columns '{name}'. Give a number: one of {found}."
                )
        raise UnknownNameError(
            f"{self.source} has no column '{name}' of plain numbers (with no units or thousands "
            f"separators in its cells). {suggest(str(name), self)}"
        )

    def _time_column(self) -> int:
        named = (k for k, texts in enumerate(self._headers) if any(map(_TIME.match, texts)))
        return next(named, 0)

    def _in_unit(self, name: str | int, unit: str | None) -> Array:
        """Return a column, converted from the unit in its header: `Time (ms)` or `speed_rpm`."""
        index = self._index(name)
        column, texts = self._columns[index], self._headers[index]
        bracketed = [match[2] for text in texts if (match := _BRACKETED.fullmatch(text))]
        bare = [*texts[1:], *re.findall(r"[_/ ]([^_/ ]+)$", texts[0])]
        for written in (bracketed or bare) if unit else ():
            if written == unit or (written.lower() in MULTIPLIERS and written != "g"):
                break
            written = "degC" if unit == "K" and written in ("C", "\u00b0C") else written
            try:
                zero, one = (read_quantity(f"{x} {written}", unit, self.source) for x in (0, 1))
            except ModelError:
                if bracketed:
                    warn(f"{self.source}: '{written}' in '{texts[0]}' is taken to mean {unit}.")
                continue
            return zero + (one - zero) * column
        return column


def _without_unit(text: str) -> str:
    match = _BRACKETED.fullmatch(text)
    return match[1] if match else text


def as_log(given: Any, label: str) -> Log:
    """Return a Log for a path, a Log, or anything that maps names to columns."""
    if isinstance(given, Log):
        return given
    if isinstance(given, str | os.PathLike):
        return read_log(given)
    try:
        columns = np.array([given[name] for name in given], float)
    except (TypeError, ValueError, IndexError):
        columns = np.empty(0)
    if columns.ndim != 2:
        raise ModelError(f"{label} must be a path, or map names to columns of one length.")
    return Log(list(columns), [[str(name)] for name in given], label)


def _number(cell: str) -> float | None:
    """Return a cell's number, NaN if it is empty, or None if it is text."""
    try:
        return float(cell.translate(_PLAIN)) if cell else math.nan
    except ValueError:
        return None


def _rows(text: str, source: str) -> list[tuple[int, list[str]]]:
    """Return the line number and the cells of each row that is not blank."""
    lines = [line for line in text.splitlines() if line.strip()]
    middle = lines[len(lines) // 2 :][:_SAMPLE]  # clear of titles and footers
    sample = "\n".join(re.sub(" +", " ", line[:1000].strip(" ")) for line in middle)
    sniffer = csv.Sniffer()
    sniffer.preferred = _DELIMITERS
    try:
        sniffed = sniffer.sniff(sample, "".join(_DELIMITERS))
        stream = io.StringIO(text, newline=None)
        reader = csv.reader(stream, delimiter=sniffed.delimiter, skipinitialspace=True)
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error:
        raise ModelError(
            f"{source} is not a table. Save it as CSV, with a time column and at least one more."
        ) from None
    return [(line, cells) for line, cells in rows if any(cells)]


def read_log(path: str | os.PathLike[str]) -> Log:
    """Read a CSV file. Title rows, semicolons, tabs and decimal commas are all understood."""
    source = str(path)
    rows = _rows(read_text(path), source)
    width = max(len(cells) for _, cells in rows[len(rows) // 2 :][:_SAMPLE])
    cells = [(row + [""] * width)[:width] for _, row in rows]
    numbers = [list(map(_number, row)) for row in cells]
    table = np.array(numbers, float)
    is_text = np.array([[number is None for number in row] for row in numbers])
    late = slice(len(rows) // 2, None)
    kept = np.flatnonzero(np.isfinite(table[late]).sum(axis=0) > is_text[late].sum(axis=0))
    is_data = ~is_text[:, kept].any(axis=1) & (np.isfinite(table[:, kept]).sum(axis=1) > 1)
    if is_data.sum() < 2:
        raise ModelError(f"{source} has no two rows of numbers. Check that it is the right file.")
    first, last = np.flatnonzero(is_data)[[0, -1]]
    # A row just above that is mostly numbers is a spoilt one, not a header.
    first -= first > 1 and 2 * np.isfinite(table[first - 1, kept]).sum() > len(kept)
    for row in range(first, last + 1):
        if is_text[row, kept].any() or any(rows[row][1][width:]):
            raise ModelError(
                f"{source}:{rows[row][0]}: this row is not numbers in the same columns as the "
                "others. Correct it or remove it."
            )
    above = _header_rows(cells[:first], kept)
    headers = [[row[k] for row in above if row[k]] or [str(n)] for n, k in enumerate(kept)]
    return Log(list(table[first : last + 1, kept].T), headers, source)


def _header_rows(rows: list[list[str]], kept: NDArray[np.intp]) -> list[list[str]]:
    """Return the row of names, and the row of units below it if there is one."""
    rows = [[re.sub(r"^[#%]\s*", "", cell) for cell in row] for row in rows[-2:]]
    if len(rows) < 2:
        return rows
    upper, lower = ([row[k] for k in kept] for row in rows)
    are_names = all(cell and _number(cell) is None for cell in upper)
    return rows if are_names and all(map(_is_unit, lower)) else rows[1:]


def _is_unit(cell: str) -> bool:
    unit = r"[munk\u00b5]?(s|V|A|N|Nm|m|W|Hz)|(second|volt|ampere|amp)s?|rad(/s)?|deg|rpm|\u00b0C?"
    return re.fullmatch(rf"|-|[(\[].*[)\]]|{unit}", cell, re.IGNORECASE) is not None
