"""A switched circuit that is linear between its edges goes from each to the next in one step."""

import copy
from itertools import pairwise

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.linalg import expm

import cosim as cs
from circuits.exact.records import Spectrum
from circuits.exact.spectrum import decompose
from cosim.simulation import runner_of

PERIOD, ON, PERIODS = 20e-6, 7e-6, 400
STOP = PERIODS * PERIOD
TIMES = np.linspace(0.6 * STOP, STOP - 1.3e-6, 173)  # none is within a ramp
GATE = f"PULSE(-1 1 1u 20n 20n {ON - 20e-9} {PERIOD})"
RISE = 1.01e-6
LEG = f"""leg
V1 bus 0 12
Vg g 0 {GATE}
Sh bus a g 0 sw
Sl a 0 0 g sw
.model sw SW(vt=0 ron=10m roff=1e12)
.model d D(is=1e-12)
.tran 20u {STOP} uic
"""
EDGES = (RISE + PERIOD * np.arange(PERIODS)[:, None] + [0, ON]).ravel()


def is_on(time):
    return time > RISE and (time - RISE) % PERIOD < ON


def from_edge_to_edge(advance, state):
    rows = {}
    for start, end in pairwise(np.union1d(TIMES, [0, *EDGES[EDGES < TIMES[-1]]])):
        rows[end] = state = advance(is_on(0.5 * (start + end)), start, end, state)
    return np.array([rows[time] for time in TIMES]).T


def exponential(rates_of, count):
    """`rates_of` gives the rows of the rates of the states, on the states and then on 1."""

    def advance(on, start, end, state):
        return expm(np.vstack([rates_of(on, start), np.zeros(count + 1)]) * (end - start)) @ state

    return from_edge_to_edge(advance, np.eye(count + 1)[-1])


def error_of(result, name, truth):
    return np.abs(np.interp(TIMES, result.time, result[name]) - truth).max() / np.abs(truth).max()


def solves_in_a_period(result):
    return result.statistics["iterations"] / PERIODS


def exact_share(sim):
    """Return the exact steps and jumps, over the four that a period needs."""
    return runner_of(sim).begun().engine.exact.steps / (4 * PERIODS)


def filter_rates(farads, ohms, henries=100e-6):
    return lambda on, _: [
        [-0.01 / henries, -1 / henries, 12 * on / henries],
        [1 / farads, -1 / (ohms * farads), 0],
    ]


@pytest.mark.parametrize(
    ("lines", "rates"),
    [
        pytest.param("C1 b 0 10u\nR1 b 0 3", filter_rates(10e-6, 3), id="damped"),
        pytest.param("C1 b 0 10u\nR1 b 0 1meg", filter_rates(10e-6, 1e6), id="ringing"),
        pytest.param("C1 b 0 1n\nR1 b 0 3", filter_rates(1e-9, 3), id="stiff"),
        pytest.param("C1 b 0 10u\nR1 b 0 3\nC2 bus 0 1 ic=12", filter_rates(10e-6, 3), id="pinned"),
        pytest.param("C1 b c 10u\nV2 c 0 0\nR1 b 0 3", filter_rates(10e-6, 3), id="floating"),
        pytest.param("C1 b 0 10u\nR1 b 0 1.5811", filter_rates(10e-6, 1.5811), id="critical"),
    ],
)
def test_a_filter_behind_a_leg_follows_its_matrix_exponential(lines, rates):
    sim = cs.loads(f"{LEG}L1 a b 100u\n{lines}", record=["i(l1)", "v(b)"])
    result = sim.run()
    current, voltage, _ = exponential(rates, 2)
    assert error_of(result, "i(l1)", current) < 1e-3
    assert error_of(result, "v(b)", voltage) < 1e-3
    assert exact_share(sim) > 0.8
    assert result.energy.remainder < 1e-3


def test_a_coil_takes_one_step_and_one_jump_at_each_edge_and_ends_exactly():
    sim = cs.loads(f"{LEG}L1 a b 100u\nR1 b 0 2")
    result = sim.run(EDGES[-1] - 1e-7)
    lag = 100e-6 / 2.01
    peak = 12 / 2.01 * (1 - np.exp(-ON / lag)) / (1 - np.exp(-PERIOD / lag))
    expected = 12 / 2.01 + (peak - 12 / 2.01) * np.exp(1e-7 / lag)
    assert sim.read("i(l1)") == pytest.approx(expected, rel=1e-6)
    assert solves_in_a_period(result) < 6


def test_each_corner_of_a_gate_is_a_time_point_though_no_step_ends_there():
    """The upper gate floats on the leg's output."""
    lines = LEG.replace("Sh bus a g 0", f"Vh h a {GATE}\nSh bus a h a")
    result = cs.loads(f"{lines}L1 a b 100u\nR1 b 0 2").run()
    corners = (EDGES[:, None] + [-10e-9, 10e-9]).ravel()
    expected = np.interp(result.time, corners, np.tile([-1, 1, 1, -1], PERIODS))
    assert np.abs(result["v(h,a)"] - expected).max() < 1e-6
    assert np.abs(result["v(g)"] - expected).max() < 1e-6
    assert np.abs(result.time[result.time.searchsorted(corners - 1e-15)] - corners).max() < 1e-15
    assert solves_in_a_period(result) < 6


def test_a_gate_that_has_a_load_gives_it_its_energy():
    result = cs.loads(f"{LEG}L1 a b 100u\nR1 b 0 2\nRg g 0 50".replace("20n 20n", "1u 1u")).run()
    joules = (STOP - PERIODS * 2 * 1e-6 * 2 / 3) / 50  # a ramp's mean square is a third
    assert result.energy["rg"].heat == pytest.approx(joules, rel=1e-4)


@pytest.mark.parametrize("ohms", [2, 100], ids=["it always flows", "it stops in each period"])
def test_a_freewheeling_diode_keeps_to_its_curve(ohms):
    def advance(on, start, end, state):
        def rates(_, y):
            drop = 0.0258649 * np.log1p(max(y[0], 0) / 1e-12)
            return [
                ((12 - 0.01 * y[0] if on else -drop) - y[1]) / 100e-6,
                (y[0] - y[1] / ohms) / 1e-5,
            ]

        def stops(_, y):
            return 1 if on else y[0]

        stops.terminal = True
        if on or state[0] > 0:
            run = solve_ivp(
                rates, (start, end), state, "DOP853", events=stops, rtol=1e-9, atol=1e-9
            )
            if not run.status:
                return run.y[:, -1]
            start, state = run.t[-1], run.y[:, -1]
        return [0, state[1] * np.exp((start - end) / (ohms * 1e-5))]

    lines = LEG.replace("Sl a 0 0 g sw", "D1 0 a d").replace("1e12", "1e7")
    sim = cs.loads(f"{lines}L1 a b 100u\nC1 b 0 10u\nR1 b 0 {ohms}", record=["i(l1)", "v(b)"])
    result = sim.run()
    current, voltage = from_edge_to_edge(advance, [0, 0])
    assert error_of(result, "i(l1)", current) < 1.5e-3
    assert error_of(result, "v(b)", voltage) < 1.5e-3
    assert np.interp(TIMES, result.time, result["v(b)"]).mean() == pytest.approx(
        voltage.mean(), 3e-4
    )
    assert exact_share(sim) > 0.4


def test_a_diode_leaves_its_breakdown_when_its_current_ends():
    """It breaks down at each turn-on of a boost converter. Recording i(d1) bars exact steps."""
    text = f"""boost
V1 s 0 200
Rs s bus 14.3
Cb bus 0 8u
Vg g 0 PULSE(0 1 0.4u 1n 1n 11.96u {PERIOD})
L1 bus a 1.134m
S1 a 0 g 0 sw
D1 a b d
R1 b 0 383.5
C1 b 0 20.6n
.model sw SW(vt=0.5 ron=17.5 roff=240meg)
.model d D(is=300n n=1.04 rs=3.84 bv=260)
.tran 20u {STOP} uic"""
    sim = cs.loads(text)
    newton = cs.loads(text, record=["v(b)", "i(d1)"], tolerance=1e-4).run(STOP)
    assert error_of(sim.run(), "v(b)", np.interp(TIMES, newton.time, newton["v(b)"])) < 2e-3
    assert exact_share(sim) > 0.4


class Chopped(cs.CircuitLogic):
    plus: cs.Pin
    minus: cs.Pin
    coil: cs.Branch
    ohms: float = cs.param(2.0, unit="ohm")
    _volts: float = cs.state()

    def pre_step(self, circuit):
        start = RISE + PERIOD * np.floor((circuit.time + 1e-12 - RISE) / PERIOD)
        is_off = circuit.reached(start + ON)
        self._volts = 0.0 if is_off else 12.0
        circuit.request_time(start + (PERIOD if is_off else ON))

    def step(self, circuit):
        circuit.stamp_winding(self.coil, self.plus, self.minus, self.ohms, 100e-6, self._volts)


class Chopper(cs.Component):
    circuit_logic = Chopped
    energy_balance = "supplied"


def test_a_users_part_takes_them_too_and_a_changed_parameter_is_heeded():
    sim = cs.Simulation(record=["v(a)"])
    part = sim.add(Chopper("U1", "a", "0"))
    load = sim.add(cs.Resistor("R1", "a", "0", 1))
    change = TIMES[40]
    sim.run(change)
    part.ohms, load.resistance = 0.5, 1.5
    result = sim.run(STOP - change)

    def rates(on, time):
        return [[-(3 if time < change - 1e-12 else 2) / 100e-6, 12 * on / 100e-6]]

    current, _ = exponential(rates, 1)
    assert error_of(result, "v(a)", current * np.where(TIMES > change, 1.5, 1)) < 1e-3
    assert exact_share(sim) > 0.8


def test_a_copy_and_a_reset_go_on_with_the_same_bits():
    sim = cs.loads(f"{LEG}L1 a b 100u\nC1 b 0 10u\nR1 b 0 3\nD1 0 a d")
    sim.run(0.5 * STOP)
    twin = copy.deepcopy(sim)
    whole = sim.run(0.5 * STOP)["v(b)"]
    assert exact_share(sim) > 0.8
    assert np.array_equal(twin.run(0.5 * STOP)["v(b)"], whole)
    sim.reset()
    sim.run(0.5 * STOP)
    assert np.array_equal(sim.run(0.5 * STOP)["v(b)"], whole)


def spectrum_of(matrix):
    zeros = {name: np.zeros_like(matrix, complex) for name in ("shifted", "vectors", "inverse")}
    spectrum = Spectrum(matrix=matrix.astype(complex), **zeros)
    return decompose(spectrum, len(matrix)), spectrum


@pytest.mark.parametrize(
    "matrix",
    [
        np.random.default_rng(1).uniform(-0.4, 0.4, (7, 7)),
        np.roll(np.eye(4), 1, axis=0),
        np.eye(3) - 1 / 3,
        np.zeros((2, 2)),
    ],
    ids=["random", "a cycle", "repeated", "zero"],
)
def test_the_modes_make_up_their_matrix(matrix):
    is_fit, found = spectrum_of(matrix)
    assert is_fit
    assert np.abs(found.vectors * np.diag(found.matrix) @ found.inverse - matrix).max() < 1e-13


def test_a_chain_of_integrators_has_too_few_modes_and_is_refused():
    assert not spectrum_of(np.array([[1.0, 0.3], [0.0, 1.0]]))[0]
