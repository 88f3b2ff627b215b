"""A cache key changes whenever the machine code would, and only then."""

import enum
import os
import shutil
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import pytest

import _cosim
import cosim as cs
from _cosim.jit.fingerprint import fingerprint
from circuits.model.logic import CIRCUIT_HOOKS

ohms = gain = 1.0


def hook(self):
    return self.ohms * sum(gain for _ in range(2))


def test_a_variable_that_is_only_named_like_a_field_does_not_count(monkeypatch):
    first = fingerprint([hook])
    monkeypatch.setitem(globals(), "ohms", 2.0)
    assert fingerprint([hook]) == first
    monkeypatch.setitem(globals(), "gain", 2.0)
    assert fingerprint([hook]) != first


def test_a_method_that_is_patched_into_a_built_in_part_counts(monkeypatch):
    half = cs.DCMotor.circuit_logic
    roots = [CIRCUIT_HOOKS["step"].run, half]
    first = fingerprint(roots)
    monkeypatch.setattr(half, "step", hook)
    assert fingerprint(roots) != first
    monkeypatch.undo()
    assert fingerprint(roots) == first


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (namedtuple("Levels", "low high"), namedtuple("Levels", "high low")),
        (namedtuple("Levels", "low", defaults=[1]), namedtuple("Levels", "low", defaults=[2])),
        (enum.IntEnum("Mode", "OFF ON"), enum.IntEnum("Mode", "ON OFF")),
        (enum.IntEnum("Mode", "OFF ON").OFF, enum.IntEnum("Mode", "OFF AUTO ON").OFF),
    ],
)
def test_the_layout_of_a_named_tuple_or_an_enum_counts(one, other, monkeypatch):
    monkeypatch.setitem(globals(), "gain", one)
    first = fingerprint([hook])
    monkeypatch.setitem(globals(), "gain", other)
    assert fingerprint([hook]) != first


def test_the_text_of_a_method_that_calls_its_parent_counts(tmp_path):
    """Such a method is compiled from its file, which may have been edited since it was run."""
    path, namespace = tmp_path / "part.py", {"__name__": "part"}
    path.write_text("def siemens(self):\n    return 2 * super().siemens()\n")
    exec(compile(path.read_text(), path, "exec"), namespace)
    first = fingerprint([namespace["siemens"]])
    path.write_text("def siemens(self):\n    return 30 * super().siemens()\n")
    assert fingerprint([namespace["siemens"]]) != first


PROGRAM = """
from _cosim.jit.entry import entry_point
from _cosim.records.native import call
from _cosim.records.record import Floats, Record
class Row(Record):
    items: Floats
def past_the_end(row, _):
    return int(row.items[2])
row = Row(items=Row(items=[1, 2, 3]).items[:2])
print(call(entry_point(past_the_end, Row, Row, label="it"), row, row))
"""


def test_numbas_settings_and_edits_to_the_runtime_leave_no_stale_code(tmp_path):
    shutil.copytree(Path(_cosim.__file__).parent, tmp_path / "_cosim")
    (tmp_path / "main.py").write_text(PROGRAM)

    def run(**settings):
        env = os.environ | {"COSIM_CACHE_DIR": str(tmp_path / "cache")} | settings
        command = [sys.executable, "-B", tmp_path / "main.py"]
        done = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
        return int(done.stdout), "compiling" in done.stderr

    raised = -1
    assert run(NUMBA_BOUNDSCHECK="0", NUMBA_DISABLE_JIT="1") == (raised, True)
    assert run() == (raised, False)
    assert run(NUMBA_OPT="0") == (raised, True)
    for name in ("record.py", "native.py"):
        with open(tmp_path / "_cosim" / "records" / name, "a") as file:
            file.write("EDITED = True\n")
        assert run() == (raised, True)
