"""Runs every benchmark, or those named, and prints one table. Run nothing else meanwhile."""

import importlib
import sys
from pathlib import Path

from timing import print_rows


def all_rows(names):
    for name in names:
        yield from getattr(importlib.import_module(name), "rows", tuple)()


if __name__ == "__main__":
    print_rows(all_rows(sys.argv[1:] or sorted(p.stem for p in Path(__file__).parent.glob("*.py"))))
