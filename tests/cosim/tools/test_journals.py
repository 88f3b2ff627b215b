"""A journal outlives the release that wrote it, and never serves another model."""

import functools
import json
import math
import shutil
import sys

import numpy as np
import pytest
from reference import DATA

import cosim as cs
from _cosim.declared.declarations import Declaration, declarations_of
from circuits.model import element
from cosim.loading.catalogue import import_file
from cosim.tools.sweeps import run
from cosim.tools.sweeps.digest import digest

STORED = DATA / "stored"
RISE = 1 - 1 / math.e  # each study lasts one time constant
GAINS = {"function": RISE / 0.5, "urdf": RISE / 0.5, "part": RISE}


@pytest.fixture
def studies(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    return import_file(tmp_path / "studies.py")


@pytest.fixture
def runs(monkeypatch):
    """The values of each case that is run."""
    seen, run_case = [], run.run_case

    def noting(make, outcome, *rest):
        seen.extend(outcome["values"].values())
        return run_case(make, outcome, *rest)

    monkeypatch.setattr(run, "run_case", noting)
    return seen


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("kind", GAINS)
def test_a_stored_journal_is_resumed(studies, runs, kind, version):
    journal = studies.HERE / f"sweep_{version}_{kind}.journal"
    lines = [json.loads(line) for line in journal.read_text().splitlines()]
    table = cs.sweep(**studies.STUDIES[kind], workers=1, resume=journal)
    assert list(table["x"][:2]) == [line["outcome"]["measured"]["x"] for line in lines[1:]]
    assert table["x"] == pytest.approx(GAINS[kind] * np.array([6, 12, 24]), rel=3e-3)
    if version == 2 and (kind == "urdf" or sys.version_info[:2] == (3, 11)):  # as its bytecode is
        assert runs == [24], "The digest has moved. It must rest only on what users state."
    runs.clear()
    assert cs.sweep(**studies.STUDIES[kind], workers=1, resume=journal).rows == table.rows
    assert runs == []


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("kind", "file", "old", "new"),
    [
        ("function", "studies.py", "inertia=0.01", "inertia=0.0103"),
        ("function", "studies.py", '"duration": 0.08', '"duration": 0.09'),
        ("function", "studies.py", '{"x": last_speed}', '{"y": last_speed}'),
        ("urdf", "wheel.urdf", 'izz="0.01"', 'izz="0.0103"'),
        ("part", "studies.py", "1.0 / self", "1.03 / self"),
        ("part", "studies.py", "max(v(out))", "mean(v(out))"),
    ],
)
def test_a_stored_journal_of_another_model_is_refused(studies, kind, file, old, new, version):
    path, journal = studies.HERE / file, studies.HERE / f"sweep_{version}_{kind}.journal"
    changed = path.with_stem("changed") if path.suffix == ".py" else path
    changed.write_text(path.read_text().replace(old, new))
    study = (import_file(changed) if path.suffix == ".py" else studies).STUDIES[kind]
    before = journal.read_bytes()
    with pytest.raises(cs.ModelError, match="another model"):
        cs.sweep(**study, workers=1, resume=journal)
    assert journal.read_bytes() == before


def test_an_old_journal_with_none_of_the_cases_is_checked_all_the_same(studies):
    study = studies.STUDIES["function"] | {"vary": {"volts": [1]}, "workers": 1}
    journal = studies.HERE / "sweep_1_function.journal"
    with pytest.raises(cs.ModelError, match="another model"):
        cs.sweep(**study | {"model": functools.partial(studies.wheel, inertia=1)}, resume=journal)
    assert cs.sweep(**study, resume=journal)["x"] == pytest.approx([GAINS["function"]], rel=3e-3)


def machine(
    mu=0.5, limit=1, gain=1, ratio=2, size=0.1, gravity=0, text="v(a)", period=1e-3, **more
):
    builder = cs.ModelBuilder()
    builder.options.gravity = (0, 0, gravity)
    base = builder.add_body("base", fixed=True)
    base.add_child("a", cs.Revolute("a", limits=(0, limit))).add_geom(cs.Box(size, 1, 1), mu=mu)
    base.add_child("b", cs.Revolute("b"), mass=1, inertia=1)
    builder.add_gear("a", "b", ratio)
    builder.add_actuator(cs.PositionActuator("a", (0, gain, 0)))
    sim = cs.Simulation(model=builder.build(), **more)
    sim.add(cs.BehavioralVoltage("B1", "b", "0", text))
    sim.add(cs.DCMotor("M1", "b", "0", joint="a", resistance=2, kt=0.5))
    sim.every(period)(print)
    return sim


def test_all_that_is_stated_moves_the_digest():
    changes = {"mu": 0, "limit": 2, "gain": 2, "ratio": 3, "size": 0.2, "gravity": -1}
    changes |= {"text": "v(c)", "period": 2e-3, "tolerance": 1e-4}
    digests = [digest(machine(**{name: value})) for name, value in changes.items()]
    assert len({digest(machine()), *digests}) == 1 + len(changes)


def test_new_defaults_and_internals_do_not_move_the_digest(monkeypatch):
    before, make_joint = digest(machine()), cs.Revolute.__init__

    def with_more(self, *arguments, novelty=0.0, **named):
        make_joint(self, *arguments, **named)
        vars(self).update(novelty=novelty, _cache=object())

    monkeypatch.setattr(cs.Revolute, "__init__", with_more)
    monkeypatch.setitem(declarations_of(cs.DCMotor), "novelty", Declaration("param", 1.0))
    monkeypatch.setattr(element, "_defaults_of", element._defaults_of.__wrapped__)  # uncached
    assert machine()["m1"].novelty == 1
    assert digest(machine(threads=1)) == before
