"""A buffer of recorded rows, which kernels fill and Python drains."""

from collections.abc import Sequence
from ctypes import c_double

import numpy as np

from _cosim.records.native import inline_kernel, kernel, peek
from _cosim.records.record import Floats, Floats2D, Indices, Ints, Record


class Tape(Record):
    """Each signal is a sum of weight * (the double at an address): one term, and seldom more."""

    weight: Floats  # (terms,) first the signals' first terms
    address: Ints
    column: Indices  # (terms,) in a row
    rows: Floats2D  # (capacity, 1 + signals): the time, then the signals
    count: int


@inline_kernel
def is_full(tape: Tape) -> bool:
    return tape.count >= len(tape.rows)


@kernel
def write_row(tape: Tape, time: float) -> None:
    rows, row, signals = tape.rows, tape.count, tape.rows.shape[1] - 1
    rows[row, 0] = time
    for k in range(signals):
        rows[row, k + 1] = tape.weight[k] * peek(tape.address[k])
    for k in range(signals, len(tape.weight)):
        rows[row, tape.column[k]] += tape.weight[k] * peek(tape.address[k])
    tape.count += 1


@kernel
def erase_after(tape: Tape, time: float) -> None:
    while tape.count > 0 and tape.rows[tape.count - 1, 0] > time:
        tape.count -= 1


def write_first_row(tape: Tape) -> None:
    """Do from Python what `write_row` does at time 0, which is slow there for many signals."""
    terms = [cell.value for cell in map(c_double.from_address, tape.address.tolist())]
    tape.rows[0], tape.count = np.bincount(tape.column, tape.weight * terms, tape.rows.shape[1]), 1


def aim_tape(tape: Tape, sums: Sequence[Sequence[tuple[float, int]]]) -> None:
    """Give each column its (weight, address)s."""
    terms = [(*each[0], column) for column, each in enumerate(sums, 1)]
    terms += [(*term, column) for column, each in enumerate(sums, 1) for term in each[1:]]
    for k, name in enumerate(("weight", "address", "column")):
        setattr(tape, name, [term[k] for term in terms])


def resize_tape(tape: Tape, capacity: int, width: int) -> None:
    """Keep the rows, with NaN in any new columns."""
    earlier = tape.rows[: tape.count]
    tape.rows = np.full((capacity, width), np.nan)
    tape.rows[: tape.count, : earlier.shape[1]] = earlier


def keep_from(tape: Tape, first: int, room: int = 0) -> None:
    """Drop the rows before `first`. At least half the tape is then free, and `room` rows."""
    tape.rows[: tape.count - first] = tape.rows[first : tape.count]
    tape.count -= first
    if 2 * max(tape.count, room) > len(tape.rows):
        resize_tape(tape, 2 * max(len(tape.rows), room), tape.rows.shape[1])
