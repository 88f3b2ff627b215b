"""Ordinary circuits that a shorter step does not help. The bare figures are ngspice's."""

import math

import numpy as np
import pytest
from reference import DATA

import cosim as cs

SCHMITT = """V1 s 0 9
V2 i 0 SIN(3 3 2)
Ri i b 1k
R1 s a 1k
R2 s o 470
R3 a c 2.7k
R4 c 0 4.7k
Re e 0 180
Q1 a b e n
Q2 o c e n
.model n NPN(bf=150)
.tran 25m 10"""
ASTABLE = """V1 s 0 {volts}
R1 s a {ohms}
R2 s o {ohms}
R3 s b {{20*{ohms}}}
R4 s c {{23*{ohms}}}
C1 a c {first}
C2 o b {second}
Q1 a b 0 n
Q2 o c 0 n
.model n NPN(is=1e-14 bf=150 {more})
.tran {stop} uic"""
# The right-half-plane zero of the OP177A's model, which has a pole at +1 / (R2 |C1|) too.
ZERO = """V1 in 0 SIN(0 1 1meg)
E1 a 0 in 0 1e6
R1 a b 1
{store}
R2 b 0 1u
G1 0 out b 0 1
R3 out 0 1
C2 out 0 79.5n
D1 out 0 d
.model d D
V2 p 0 PULSE(0 1 1n 10p 10p 4n 10n)
R4 p q 10
C3 q 0 1p
.tran 0.05n 40n"""


def last_before(result, name, level):
    """Return the time points after which a signal rises through a level, and falls through it."""
    change = np.diff((result[name] > level) * 1)
    return np.flatnonzero(change > 0), np.flatnonzero(change < 0)


@pytest.mark.parametrize(("settings", "volts"), [({}, 1e-3), ({"dt": 2e-4}, 1e-2)])
def test_a_trigger_with_no_capacitance_flips_at_its_thresholds(load, settings, volts):
    """ngspice needs some picofarads for these."""
    result = load(SCHMITT, **settings).run()
    rises, falls = last_before(result, "v(o)", 7)
    assert result["v(i)"][rises[-19:]] == pytest.approx([3.5566] * 19, abs=volts)
    assert result["v(i)"][falls[-19:]] == pytest.approx([1.9269] * 19, abs=volts)


@pytest.mark.parametrize(
    ("volts", "ohms", "first", "second", "more", "period"),
    [
        (20.8, 1280, 1.83073e-6, 1.16434e-6, "", 58.814e-3),
        (11.7, 814, 46.683e-9, 37.4398e-9, "rb=20 rc=1 re=.3 ikf=.2 ise=.1p {caps}", 1.05102e-3),
    ],
)
def test_a_multivibrator_keeps_its_period_and_has_no_spike(
    load, volts, ohms, first, second, more, period
):
    more = more.format(caps="cje=20p cjc=8p tf=.4n")
    values = {"volts": volts, "ohms": ohms, "first": first, "second": second, "more": more}
    result = load(ASTABLE.format(**values, stop=60 * period)).run()
    falls = result.time[last_before(result, "v(o)", 5)[1]]
    assert np.diff(falls)[-50:] == pytest.approx([period] * 50, rel=1e-3)
    assert -0.1 < result["v(o)"].min() < result["v(o)"].max() < volts + 0.1


@pytest.mark.parametrize(
    ("name", "volts"),
    [
        ("balanced_rectifier", 243.527),
        ("dead_time_pump", 19.4008),
        ("dickson_pump", 24.612),
        ("faint_diodes", 24.1216),
        ("tight_flyback", 984.88),
    ],
)
def test_a_circuit_of_diodes_runs_to_its_end(monkeypatch, name, volts):
    monkeypatch.setattr("circuits.exact.build._FIRST_REST", 3)
    result = cs.load(DATA / "stalls" / f"{name}.cir", energy=False).run()
    assert result["v(o)"][-1] == pytest.approx(volts, rel=1e-3)
    assert result.statistics["steps"] < 5000


def test_thousands_of_crossings_that_each_end_on_a_short_step_are_no_chatter(load):
    """The coil's current goes between 0.4 and 0.6 A, and so each way takes L / R ln(1.5)."""
    text = """V1 s 0 1
Vr ref 0 0.5
S1 s a ref m sw
S2 a 0 m ref sw
L1 a m 1u
R1 m 0 1
.model sw SW(vt=0 vh=0.1 ron=1u roff=1G)
.tran 2m uic"""
    result = load(text, tolerance=2e-5, energy=False).run()
    rises = result.time[last_before(result, "v(a)", 0.5)[0]]
    assert np.diff(rises)[-2000:].mean() == pytest.approx(2e-6 * math.log(1.5), rel=1e-4)


@pytest.mark.parametrize("store", ["C1 a b -39.75n", "B1 a b I=39.75n*ddt(v(b,a))"])
def test_a_fast_pole_that_nothing_could_limit_is_damped_with_a_warning(load, store):
    with pytest.warns(cs.CosimWarning, match="is unstable.*nothing.*could limit.*is damped"):
        result = load(ZERO.format(store=store), energy=False).run()
    omega, late = math.tau * 1e6, result.time > 1e-10
    exact = np.sin(omega * result.time) - omega * 39.75e-9 * np.cos(omega * result.time)
    assert result["v(b)"][late] == pytest.approx(exact[late], abs=1e-3)


def test_a_fast_pole_that_a_device_limits_is_followed(load):
    """It has the same speed, and the diodes stop it where they carry the resistor's current."""
    text = "C1 a 0 1p\nR1 a 0 -1\nD1 a 0 d\nD2 0 a d\n.model d D\n.tran 1n 10n"
    volts = abs(load(text, energy=False).run()["v(a)"][-1])
    assert 1e-14 * math.exp(volts / 0.025865) == pytest.approx(volts, rel=1e-2)
