"""Runs every benchmark, or those named, and prints one table. Run nothing else meanwhile."""

import importlib
import inspect
import sys
from pathlib import Path

from timing import print_rows


def all_rows(names):
    for name in names:
        rows = getattr(importlib.import_module(name), "rows", None)
        parameters = inspect.signature(rows).parameters.values() if rows else ()
        if any(parameter.default is parameter.empty for parameter in parameters):
            print(f"{name} needs a folder of files; run it by itself.", file=sys.stderr)
        elif rows:
            yield from rows()


if __name__ == "__main__":
    print_rows(all_rows(sys.argv[1:] or sorted(p.stem for p in Path(__file__).parent.glob("*.py"))))
