"""The direct compiler must give what Python gives, and must know all of the engine's own code."""

import importlib
import itertools
import math
import pkgutil
import re
import typing
from pathlib import Path

import numpy as np
import pytest

from _cosim.declared.hooks import defines
from _cosim.jit import entry
from _cosim.jit.direct import program
from _cosim.jit.direct.values import Unsupported
from _cosim.records.native import RAISED, blocks, call, kernel, larger, largest, total, zero_block
from _cosim.records.record import Flags, Floats2D, Indices, Padded, Record
from circuits.model.logic import CIRCUIT_HOOKS
from components.component_logic import PHYSICS_HOOKS
from cosim.loading.catalogue import built_in_parts

TABLE = np.array([[1.5, -2.0], [0.25, 8.0]])


class Sheet(Record):
    a: float
    b: float
    i: int
    j: int
    out: Padded
    grid: Floats2D
    flags: Flags
    order: Indices


def sheet(a, b, i, j):
    grid = np.arange(12.0).reshape(4, 3)
    arrays = {"grid": grid, "flags": [True, False, True], "order": [2, 0, 1]}
    return Sheet(a=a, b=b, i=i, j=j, out=np.zeros(24), **arrays)


def keep(s, values):
    for k in range(len(values)):
        s.out[k] = values[k]


def operators(s):
    a, b, i, j = s.a, s.b, s.i, s.j
    keep(s, (a // b, a % b, a / b, a**3, b**-2, b**i, -a, abs(a), min(a, b, i), max(a, j), i / j))
    s.out[11], s.out[12], s.out[13], s.out[14] = i // j, i % j, i >> 1 ^ j << 2, ~i & 5 | abs(j)
    s.out[15], s.out[16], s.out[17] = (a < b <= i) + (i in (3, -7)), a and b, i or j
    s.out[18], s.out[19], s.out[20] = round(a), math.floor(a) + int(b), round(a / 7, 2)
    s.out[-1], s.flags[1] = (i, a) == (3, 2.5), not a
    return 0


def swapped(first, second=2, *, scale=1.0):
    return (second * scale, first) if first > 0 else (1, 2)


def flow(s):
    total, pair = 0, (0, 0.5)  # both widen in the loop
    for k in range(s.i, s.j, 2 if s.j > s.i else -1):
        if k == 1:
            continue
        for index in s.order:
            total += s.grid[k % 4][index] * TABLE[k & 1, 1]
            if total > 40.0:
                break
        else:
            pair = swapped(total, scale=s.a)
        if k > 5:
            break
    count = 0
    while True:
        if count % 2 == 0:
            carried = count * s.b  # read on the next round too
        count += 1
        s.out[5] += carried
        if count > 3:
            break
    x, y, z = s.grid[1]
    keep(s, (total + 0.0, pair[0] + 0.0, pair[1], x + y * z, len(s.out[s.i : s.j]) + 0.0))
    for weight in (s.a, s.b):
        s.out[6] += weight * s.flags[count - 2]
    return count


@kernel
def by_blocks(s):
    for k in range(len(s.out)):
        s.out[k] = s.a * (k - 9)
    most, whole = zero_block(), zero_block()
    for k in blocks(0, len(s.out)):
        s.out[k] = 1.0 - s.out[k] / 4.0
        most, whole = larger(most, abs(s.out[k])), whole + s.out[k]
    s.a, s.b = largest(most), total(whole)
    return 0


def complexes(s):
    z, whole = complex(s.a, s.i), 0.0
    for _ in range(2):
        whole = whole * z + s.b * z - (1 - 2j) * (z if s.j > 0 else 0.5)
    keep(s, (whole.real, (-whole * s.j).imag))
    return 0


def faulty(s):
    if s.a > 1.0:
        raise ValueError
    s.b = s.grid[s.i, 0] / s.b + 1 // s.j
    return 7


def allocates(s):
    return len(np.zeros(s.i))


@pytest.fixture
def compiled(monkeypatch):
    """Take this file for one of the engine's."""
    monkeypatch.setattr(program, "OWN_FOLDERS", (__file__, *program.OWN_FOLDERS))
    engines = []

    def address(function):
        engines.append(entry._link(program.compile_directly([(function, [Sheet])]), 1))
        return engines[-1][1][0]

    return address


@pytest.mark.parametrize("function", [operators, flow, by_blocks, complexes])
def test_compiled_code_gives_what_python_gives(compiled, function):
    address = compiled(function)
    for case in itertools.product((2.5, -3.5, 0.0, 6.0), (2.0, -0.5), (3, -7, 0), (9, -2)):
        ours, python = sheet(*case), sheet(*case)
        assert call(address, ours, 0) == function(python)
        assert (ours.out.tolist(), ours.a, ours.b) == (python.out.tolist(), python.a, python.b), (
            case
        )
        assert ours.flags.tolist() == python.flags.tolist()


def test_a_hook_raises_where_python_would(compiled):
    address = compiled(faulty)
    assert call(address, sheet(0.0, 1.0, -4, 1), 0) == 7
    for case in ((2.0, 1.0, 0, 1), (0, 1.0, 4, 1), (0, 1.0, -5, 1), (0, 0.0, 0, 1), (0, 1.0, 0, 0)):
        assert call(address, sheet(*case), 0) == RAISED


def test_what_it_does_not_know_is_refused(compiled):
    with pytest.raises(Unsupported, match="zeros"):
        compiled(allocates)


def test_a_file_that_was_edited_after_it_was_imported_is_not_trusted(tmp_path, monkeypatch):
    monkeypatch.setattr(program, "OWN_FOLDERS", (str(tmp_path),))
    namespace, file = {}, tmp_path / "edited.py"
    file.write_text("def answer(s):\n    return 2\n")
    exec(compile("def answer(s):\n    return 1\n", str(file), "exec"), namespace)
    with pytest.raises(Unsupported, match="has changed"):
        program.compile_directly([(namespace["answer"], [Sheet])])


def engine_entry_points():
    """Yield each kernel that is named in a call of `entry_point`, with its records' classes."""
    for package in map(importlib.import_module, ("circuits", "physics", "cosim")):
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            text = Path(found.module_finder.find_spec(found.name).origin).read_text("utf-8")
            for name in re.findall(r"entry_point\(\s*(\w+),", text):
                if function := vars(importlib.import_module(found.name)).get(name):
                    yield function, [*typing.get_type_hints(function).values()][:-1]


def test_the_engine_and_the_parts_need_no_numba():
    """numba would compile them too, but the first run would take several times as long."""
    requests = {(function, *classes) for function, classes in engine_entry_points()}
    for part in built_in_parts().values():
        for half, hooks in (
            (part.circuit_logic, CIRCUIT_HOOKS),
            (part.component_logic, PHYSICS_HOOKS),
        ):
            for name, hook in hooks.items() if half and half.__name__ != "Beam" else ():
                if defines(half, name):  # a beam's hook allocates
                    requests.add((hook.run, half, [*hook.run.__annotations__.values()][1]))
    assert len(requests) > 100
    whole = program._Program()
    for number, (function, *classes) in enumerate(requests):
        whole.add_entry(f"entry_{number}", (function, classes))
