"""Resonances keep their amplitude and pitch, growing modes grow, and nothing stalls."""

import math

import numpy as np
import pytest

import cosim as cs

LAMP = "V9 s 0 12\nR9 s 0 14"


@pytest.mark.parametrize(
    ("ohms", "henries", "farads", "stop"), [(0.0316, 1e-3, 1e-6, 0.5), (30e3, 7863.5588, 3e-15, 1)]
)
def test_a_driven_resonance_builds_up_beside_a_large_load(load, ohms, henries, farads, stop):
    hertz = 1 / (math.tau * math.sqrt(henries * farads))
    tank = f"V1 i 0 SIN(0 0.1 {hertz})\nR1 i b {ohms}\nL1 b a {henries}\nC1 a 0 {farads}"
    result = load(f"{LAMP}\n{tank}\n.tran {stop} uic", record=["i(l1)"]).run()
    swing = np.abs(result["i(l1)"][result.time > stop - 3 / hertz]).max()
    assert swing == pytest.approx(-0.1 / ohms * math.expm1(-stop * ohms / (2 * henries)), rel=2e-3)


@pytest.mark.parametrize("volts", [1e-6, 1.0, 1e6])
def test_a_lossless_tank_keeps_its_phase_for_5000_cycles(load, volts):
    result = load(f"{LAMP}\nC1 a 0 1 ic={volts}\nL1 a 0 1\n.tran {5000 * math.tau} uic").run()
    assert np.abs(result["v(a)"] / volts - np.cos(result.time)).max() < 1e-3


@pytest.mark.parametrize("henries", [1, 1e-4])
def test_an_unstable_operating_point_is_left(load, henries):
    """With the current -g v + b v^3, relaxing or nearly a sine, the swing is 2 sqrt(g / (3 b))."""
    farads, stop = (1e-9, 0.1) if henries == 1 else (1e-4, 2)
    text = f"V1 s 0 1\nL1 s a {henries}\nC1 a 0 {farads}\nB1 a s I=-5m*v(a,s)+1m*v(a,s)**3"
    result = load(f"{text}\n.tran {stop}").run()
    swing = np.ptp(result["v(a)"][result.time > 0.7 * stop]) / 2
    assert swing == pytest.approx(2 * math.sqrt(5 / 3), rel=2e-3)


def test_a_mode_that_begins_to_grow_during_the_run_is_followed(load):
    law = "B1 a 0 I=(1m-6m*min(time,1))*v(a)+1m*v(a)**3"
    result = load(f"L1 a 0 1m\nC1 a 0 10u\n{law}\n.tran 2").run()
    assert result["v(a)"][result.time > 1.9].max() == pytest.approx(2 * math.sqrt(5 / 3), rel=2e-3)


def test_a_growing_mode_that_is_too_fast_to_follow_is_named(load):
    with pytest.warns(cs.CosimWarning, match=r"node 'a' is unstable at 159\.\d+ MHz"):
        load("L1 a 0 1n\nC1 a 0 1n\nR1 a 0 -100\n.tran 10").run()


def test_a_coil_that_a_sine_current_feeds_has_its_voltage(load):
    result = load("I1 0 a SIN(0 0.1 1712.5)\nR1 a b 6\nL1 b 0 0.5m\n.tran 0.25").run()
    omega, later = math.tau * 1712.5, result.time > 1e-6
    exact = 0.1 * omega * 0.5e-3 * np.cos(omega * result.time)
    assert np.abs(result["v(b)"] - exact)[later].max() < 3e-3 * exact.max()
    assert result.statistics["steps"] < 100 * 0.25 * 1712.5


def test_a_capacitor_across_a_sine_source_has_its_current(load):
    result = load("V1 a 0 SIN(0 1 50)\nC1 a 0 1m\n.tran 0.1", record=["i(c1)"]).run()
    exact = 0.1 * math.pi * np.cos(100 * math.pi * result.time)
    assert np.abs(result["i(c1)"] - exact)[result.time > 1e-6].max() < 0.01 * exact.max()


@pytest.mark.parametrize(("charge", "farads"), [("2n*time", 0), ("2n*time+1p*v(a)", 1e-12)])
@pytest.mark.parametrize("stop", [1e-3, 1, 1000])
def test_a_charge_that_grows_with_time_drives_its_current(load, charge, farads, stop):
    result = load(f"C1 a 0 Q={charge}\nR1 a 0 1G\n.tran {stop}").run()
    exact = 2 * math.expm1(-stop / (1e9 * farads)) if farads else -2
    assert result["v(a)"][-1] == pytest.approx(exact, rel=2e-3)
    assert result.statistics["steps"] < 2000


def test_a_tank_that_is_let_go_among_fast_edges_keeps_its_phase(load):
    """It is damped until 100 s, and shares its steps with a chopper that is five times as fast."""
    tank = "I1 0 a PULSE(0 1 101)\nC1 a 0 1\nL1 a 0 1\nS1 a 0 g 0 sw\nVg g 0 PULSE(1 0 100)"
    chopper = "V2 p 0 PULSE(0 9 0 0 0 0.5 1.3)\nR2 p q 1\nL2 q 0 1\n.model sw SW(vt=0.5)"
    result = load(f"{tank}\n{chopper}\n.tran 3000").run()
    exact = np.sin(np.maximum(result.time - 101, 0))
    assert np.abs(result["v(a)"] - exact)[result.time > 102].max() < 0.01


def test_a_macromodels_parasitic_instability_is_named_and_left_out(load):
    with pytest.warns(cs.CosimWarning, match="only a macromodel's doing"):
        result = load(
            "V1 s 0 1\nR1 s a 2\nR2 a 0 -1\nC1 a 0 1p\nV2 b 0 SIN(0 1 1k)\nR3 b 0 1\n.tran 1m"
        ).run()
    assert result["v(a)"] == pytest.approx(-1)


@pytest.mark.parametrize("volts", [0.1, 0.01])
def test_a_small_swing_on_a_large_bias_lasts(load, volts):
    text = f"V1 s 0 12\nL1 s a 1m ic=1\nC1 a 0 1u ic={12 + volts}\nI1 a 0 1\n.tran 0.1 uic"
    result = load(text).run()
    assert np.ptp(result["v(a)"][result.time > 0.09]) / 2 == pytest.approx(volts, rel=0.01)


@pytest.mark.parametrize(
    ("current", "slope"),
    [("abs(sin(time))", lambda t: np.cos(t % np.pi)), ("v(x)**2", lambda t: np.sin(2 * t))],
)
def test_a_coil_that_an_expression_feeds_has_its_voltage(load, current, slope):
    result = load(f"V1 x 0 SIN(0 1 {1 / math.tau})\nB1 0 a I={current}\nL1 a 0 1\n.tran 200").run()
    is_smooth = np.abs(np.sin(result.time)) > 1e-5
    assert np.abs(result["v(a)"] - slope(result.time))[is_smooth].max() < 0.01
    assert result.statistics["steps"] < 300 * 200 / np.pi


@pytest.mark.parametrize("lag", [0, 1e-6, 1e-4, 1e-3], ids="a lag of {} rad".format)
@pytest.mark.parametrize("store", ["coil", "capacitor"])
def test_what_differentiates_a_curve_shows_no_spikes(load, store, lag):
    """A coil with a resistor across it, or a capacitor behind one, is driven by a cubed sine."""
    for size, rate, value in 10 ** np.random.default_rng(0).uniform(
        [-1, -1, -6], [1, 4, 0], (12, 3)
    ):
        text = f"V1 x 0 SIN(0 {size} {rate / math.tau})\n.tran {10 / rate}\n"
        if store == "coil":
            text += f"B1 0 a I=v(x)*v(x)*v(x)\nL1 a 0 {value}\n"
            text += f"R1 a 0 {rate * value / lag}" if lag else ""
        else:
            text += f"B1 a 0 V=v(x)*v(x)*v(x)\nV2 a b 0\nC1 {'c' if lag else 'b'} 0 {value}\n"
            text += f"R1 b c {lag / rate / value}" if lag else ""
        signal = "v(a)" if store == "coil" else "i(v2)"
        result = load(text, record=[signal]).run()
        angle = rate * result.time
        exact = sum(c * np.exp(1j * n * angle) / (1 + 1j * n * lag) for n, c in ((1, 1), (3, -1)))
        exact = 0.75 * size**3 * rate * value * exact.real
        assert np.abs(result[signal] - exact).max() < 0.01 * np.abs(exact).max()
