"""What the benchmarks share: timing two things in turn, and printing one kind of table."""

import time
from collections.abc import Callable, Iterable
from typing import NamedTuple


class Row(NamedTuple):
    work: str
    ours: str  # with its unit
    peer: str  # its name and its figure
    ratio: str
    accuracy: str = ""


def best_times(*runs: Callable[[], float | None], repeats: int = 3) -> list[float]:
    """Call each in turn, `repeats` times over, and return the least seconds that each took.

    A run that returns a number has timed itself, to leave its set-up out.
    """
    best = [float("inf")] * len(runs)
    for _ in range(repeats):
        for k, run in enumerate(runs):
            began = time.perf_counter()
            own = run()
            best[k] = min(best[k], time.perf_counter() - began if own is None else own)
    return best


def print_rows(rows: Iterable[Row]) -> None:
    print("| Work | cosim | Peer | Ratio | Accuracy |\n|---|---|---|---|---|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
