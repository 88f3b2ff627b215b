"""`.if`, random values and noise, and a circuit written back as a netlist."""

import warnings
from math import gamma
from pathlib import Path

import numpy as np
import pytest

import cosim as cs

CIRCUITS = Path(__file__).parents[2] / "data" / "circuits"
CHOICE = """Choice
.param n=1
.subckt load a PARAMS: kind=0
.if (kind == 0)
.param r=1
.elseif(kind = 1)
.param r=2
.else
.param r=4
  .if (n > 2)
  R2 a 0 4
  .endif
.endif
R1 a 0 {r}
.ends
I1 0 a 1
X1 a load kind={n}
"""


@pytest.mark.parametrize(("n", "ohms"), [(0, 1), (1, 2), (2, 4), (3, 2)])
def test_only_the_branch_that_is_taken_counts(n, ohms):
    assert cs.loads(CHOICE, parameters={"n": n}).operating_point()["v(a)"] == pytest.approx(ohms)


def test_an_if_that_is_not_closed_is_refused():
    with pytest.raises(cs.ModelError, match=r"line 2: This \.if has no \.endif"):
        cs.loads("Open\n.if (1)\nR1 a 0 1\n")


@pytest.mark.parametrize(
    ("call", "deviation"),
    [
        ("agauss(10, 3, 3)", 1),
        ("gauss(10, 0.2, 2)", 1),
        ("unif(10, 0.3)", 3**0.5),
        ("limit(10, 2)", 2),
        ("mc(10, 0.3)", 3**0.5),
        ("10+flat(3)", 3**0.5),
    ],
)
def test_a_random_value_has_its_spread_and_follows_the_seed(call, deviation):
    text = "Chance\n" + "".join(f"R{k} a 0 {{{call}}}\n" for k in range(400))
    first, again, other = (
        [r.resistance for r in cs.loads(text, seed=s).circuit] for s in (0, 0, 1)
    )
    assert first == again != other
    assert np.mean(first) == pytest.approx(10, abs=0.2 * deviation)
    assert np.std(first) == pytest.approx(deviation, rel=0.15)


@pytest.mark.parametrize(
    ("source", "mean", "rms"),
    [
        ("TRNOISE(2 1m)", 0, 2 * (2 / 3) ** 0.5),
        ("DC 0 TRNOISE(0 0 0 0 2 1m 3m)", 1.5, 3**0.5),
        ("TRRANDOM(1 1m 0 3 1)", 1, 2),
    ],
)
def test_noise_has_its_mean_and_its_power(source, mean, rms):
    result = cs.loads(f"Noise\nV1 a 0 {source}\n.tran 4").run()
    assert result.mean("v(a)") == pytest.approx(mean, abs=0.12)
    assert result.rms("v(a)") == pytest.approx(rms, rel=0.05)


MIXED = """Mixed
V1 in 0 SIN(0 2 1k 0 0 30) AC 1
B1 b 0 V=limit(v(in), -1, 1) * table(i(V1), -1, 1, 1, 2) - (time > 1m ? 2**v(in) : 0)
E1 f 0 b 0 Laplace=1/(1+s*1e-4)
T1 f 0 far 0 Z0=50 TD=0.2m
R1 far 0 80 tc=1m
A1 [%vd(in 0)] [~a] adc
A2 a q null null null half div
.model adc adc_bridge
.model div d_dff(ic=1)
X1 q logic_clock frequency=3k
A3 in 0 0 0 0 0 s 0 SCHMITT Vt=0 Vh=1
XM1 s 0 dc_motor resistance=2 inductance=1m kt=0.01 inertia=1e-7
.temp 50
.tran 2m
.meas top max v(far)
"""


@pytest.mark.parametrize(
    "path", [None, *sorted(CIRCUITS.glob("*.cir"))[::3]], ids=lambda p: getattr(p, "stem", "mixed")
)
def test_a_printed_circuit_reads_back_as_the_same(path):
    with warnings.catch_warnings(action="ignore"):
        first = cs.load(path) if path else cs.loads(MIXED)
        second = cs.loads(str(first.circuit))
        one, other = (each.run(0.3 * first.circuit.stop) for each in (first, second))
    for name in (name for name in one if name.startswith("v(")):
        assert other.rms(name) == pytest.approx(one.rms(name), rel=1e-3, abs=1e-6)


def test_a_circuit_from_python_is_printed_with_spices_letters():
    circuit = cs.Circuit(
        cs.VoltageSource("supply", "a", "0", 5), cs.Resistor("R1", "a", "0", "4k7")
    )
    circuit.add(cs.CCVS("meter", "b", "0", "supply", 2))
    assert str(circuit) == "Circuit\nVsupply a 0 5\nR1 a 0 4700\nHmeter b 0 Vsupply 2\n.end"


def test_loads_refuses_the_name_of_a_file():
    with pytest.raises(cs.ModelError, match="use load"):
        cs.loads("board.cir")


@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        ("AM(1 2 0.5 1k 9k)", lambda t: 1 + (2 + 0.5 * np.sin(1e3 * t)) * np.sin(9e3 * t)),
        ("AM(0 2 1 1k 9k 1m 90 90)", lambda t: (2 + np.cos(1e3 * t)) * np.cos(9e3 * t)),
        ("SFFM(1 2 9k 3 1k 1m 90 0)", lambda t: 1 + 2 * np.sin(9e3 * t + 3 * np.cos(1e3 * t))),
    ],
)
def test_modulated_sources_as_later_versions_of_ngspice_write_them(source, wanted):
    result = cs.loads(f"Modulated\nV1 a 0 {source}\nR1 a 0 1\n.tran 2m").run()
    since = result.time - 1e-3 * ("1m" in source)
    clear = np.abs(since) > 1e-7
    expected = np.where(since > 0, wanted(2 * np.pi * since), 0)
    assert result["v(a)"][clear] == pytest.approx(expected[clear], abs=5e-3)


def test_a_telegraph_signal_with_no_times_is_left_out_with_a_warning():
    with pytest.warns(cs.CosimWarning, match="two mean times"):
        sim = cs.loads("Noise\nV1 a 0 DC 0 TRNOISE(1m 1u 0 0 5)\nR1 a 0 1\n.tran 1m")
    assert sim.run().rms("v(a)") == pytest.approx(1e-3 * np.sqrt(2 / 3), rel=0.1)


def test_the_later_form_of_sffm_keeps_its_frequency_positive():
    with pytest.warns(cs.CosimWarning, match="index is cut to 4"):
        result = cs.loads("FM\nV1 a 0 SFFM(0 1 4k 9 1k 0 0 0)\n.tran 1m").run()
    angle = 2e3 * np.pi * result.time
    assert result["v(a)"] == pytest.approx(np.sin(4 * angle + 4 * np.sin(angle)), abs=5e-3)


@pytest.mark.parametrize("slope", [0.5, 1.7])
def test_pink_noise_changes_between_samples_as_its_filter_says(slope):
    """The changes are fractional noise of the order d. ngspice's are 6% and 18% smaller."""
    result = cs.loads(f"Pink\nV1 a 0 TRNOISE(0 1u {slope} 1)\n.tran 30m").run()
    changes = np.diff(np.interp(1e-6 * np.arange(30_000), result.time, result["v(a)"]))
    d = slope / 2 - 1
    assert changes.std() == pytest.approx(gamma(1 - 2 * d) ** 0.5 / gamma(1 - d), rel=0.02)
