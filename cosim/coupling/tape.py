"""A buffer of recorded rows, which kernels fill and Python drains."""

from _cosim.native import inline_kernel, kernel, peek
from _cosim.record import Floats, Floats2D, Indices, Ints, Record


class Tape(Record):
    """Each signal is a sum of weight * (the double at an address)."""

    first: Indices  # (signals + 1,)
    weight: Floats
    address: Ints
    rows: Floats2D  # (capacity, 1 + signals): the time, then the signals
    count: int


@inline_kernel
def is_full(tape: Tape) -> bool:
    return tape.count >= len(tape.rows)


@kernel
def write_row(tape: Tape, time: float) -> None:
    row = tape.rows[tape.count]
    row[0] = time
    for signal in range(len(row) - 1):
        value = 0.0
        for k in range(tape.first[signal], tape.first[signal + 1]):
            value += tape.weight[k] * peek(tape.address[k])
        row[signal + 1] = value
    tape.count += 1


@kernel
def erase_after(tape: Tape, time: float) -> None:
    while tape.count > 0 and tape.rows[tape.count - 1, 0] > time:
        tape.count -= 1
