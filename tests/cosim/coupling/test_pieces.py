"""Many switched drives on one supply are stepped in pieces, and that changes no answer."""

from itertools import pairwise

import numpy as np
import pytest

import cosim as cs
from cosim.coupling.pieces import waves
from cosim.coupling.pieces.finding import find_cut
from cosim.simulation import runner_of

SUPPLY, SOURCE_OHMS, FARADS, HENRIES, OHMS, CLOSED = 24.0, 0.05, 470e-6, 200e-6, 1.0, 0.01
DUTIES = np.linspace(0.2, 0.8, 10)
TIMES = np.linspace(1.234e-5, 1.99e-3, 200)


def passes_of(sim):
    pieces = runner_of(sim).begun().coupler.pieces
    return pieces.cut.passes if pieces else 0


def choppers(periods, esr, **settings):
    """Half-bridges into coils, each with its own duty."""
    lines = [f"choppers\nV1 src 0 {SUPPLY}\nRs src bus {SOURCE_OHMS}"]
    lines += [f"Cb bus {'e' if esr else 0} {FARADS} ic={SUPPLY}", f"Re e 0 {esr}" * bool(esr)]
    for k, (duty, period) in enumerate(zip(DUTIES, periods, strict=True)):
        lines += [
            f"Vg{k} g{k} 0 PULSE(-1 1 0 2p 2p {duty * period - 2e-12} {period})",
            f"Sh{k} bus a{k} g{k} 0 sw\nSl{k} a{k} 0 0 g{k} sw",
            f"L{k} a{k} b{k} {HENRIES}\nR{k} b{k} 0 {OHMS}",
        ]
    lines += [f".model sw SW(vt=0 vh=0 ron={CLOSED} roff=1e9)\n.tran 50u 2m uic\n.end"]
    return cs.loads("\n".join(lines), **settings)


def exact(equations, state, periods):
    """Return outputs at TIMES, by matrix exponentials from edge to edge.

    `equations` takes which switches are on, and gives the matrices of the rates and the outputs.
    """
    cycles = np.arange(60)[:, None]
    edges = np.concatenate([cycles * periods, (cycles + DUTIES) * periods]).ravel()
    rows = {}
    for start, end in pairwise(np.union1d(TIMES, edges[edges < TIMES[-1]])):
        rates, outputs = equations((0.5 * (start + end) / periods % 1 < DUTIES).astype(float))
        poles, shapes = np.linalg.eig(rates)
        state = (shapes @ (np.exp(poles * (end - start)) * np.linalg.solve(shapes, state))).real
        rows[end] = outputs @ state
    return np.array([rows[time] for time in TIMES]).T


def error_of(result, name, truth):
    return np.abs(np.interp(TIMES, result.time, result[name]) - truth).max() / np.abs(truth).max()


@pytest.mark.parametrize(
    ("periods", "esr"),
    [
        pytest.param(np.full(10, 50e-6), 0.0, id="one frequency"),
        pytest.param(np.full(10, 50e-6), 0.004, id="a bus that jumps"),
        pytest.param(np.linspace(40e-6, 57e-6, 10), 0.0, id="ten frequencies"),
    ],
)
def test_choppers_on_one_bus_follow_the_exact_solution(periods, esr):
    def equations(is_on):  # of the coils' currents, the capacitor's voltage, and 1
        bus = np.r_[-esr * SOURCE_OHMS * is_on, SOURCE_OHMS, esr * SUPPLY] / (SOURCE_OHMS + esr)
        coils = (np.outer(is_on, bus) - (OHMS + CLOSED) * np.eye(10, 12)) / HENRIES
        store = (np.r_[-is_on * SOURCE_OHMS, 0, SUPPLY] - bus) / (SOURCE_OHMS * FARADS)
        return np.vstack([coils, store, np.zeros(12)]), np.vstack([np.eye(10, 12), bus])

    sim = choppers(periods, esr, record=["i(l0)", "i(l9)", "v(bus)", "v(b0,b9)"])
    result = sim.run()
    assert passes_of(sim) > 10
    first, *_, last, bus = exact(equations, np.r_[np.zeros(10), SUPPLY, 1.0], periods)
    truths = {"i(l0)": first, "i(l9)": last, "v(b0,b9)": OHMS * (first - last), "v(bus)": bus}
    for name, truth in truths.items():
        assert error_of(result, name, truth) < 1.5e-3
    assert result.energy.remainder < 1e-3


def test_a_current_that_magnifies_the_bus_keeps_its_accuracy():
    """Behind a wire, a local capacitor turns a bus ripple of 0.1% into half an ampere."""
    lines = ["wired\nV1 src 0 24\nRs src bus 2m\nCb bus 0 10m ic=24"]
    for k, duty in enumerate(DUTIES):
        lines += [
            f"Vw{k} bus w{k} 0\nRw{k} w{k} r{k} 50m\nC{k} r{k} 0 100u ic=24\nR{k} a{k} 0 4",
            f"Vg{k} g{k} 0 PULSE(-1 1 0 2p 2p {duty * 50}u 50u)\nS{k} r{k} a{k} g{k} 0 sw",
        ]
    text = "\n".join([*lines, ".model sw SW(vt=0 ron=1u roff=1e9)\n.tran 50u 2m uic\n.end"])

    def equations(is_on):  # of the local voltages, the bus, and 1
        wires = (np.eye(12)[10] - np.eye(10, 12)) / 0.05
        local = (wires - is_on[:, None] * np.eye(10, 12) / 4) / 100e-6
        bus = (np.r_[np.zeros(10), -1, 24] / 2e-3 - wires.sum(axis=0)) / 10e-3
        return np.vstack([local, bus, np.zeros(12)]), wires

    sim = cs.loads(text, record=["i(vw0)"])
    truth = exact(equations, np.r_[np.full(11, 24.0), 1.0], np.full(10, 50e-6))[0]
    assert error_of(sim.run(), "i(vw0)", truth) < 2e-3
    assert passes_of(sim) > 0


MOTOR = {"resistance": 0.365, "inductance": 161e-6, "kt": 0.123, "inertia": 2e-5}


def drives(count=8, **settings):
    sim = cs.Simulation(**settings)
    sim.add(cs.VoltageSource("V1", "src", "0", 24), cs.Resistor("Rs", "src", "bus", 0.005))
    sim.add(cs.Capacitor("C1", "bus", "0", 4e-3, initial_voltage=24))
    for k in range(count):
        sim.add(cs.HBridge(f"U{k}", "bus", "0", f"a{k}", f"b{k}", duty=0.2 + 0.6 * k / count))
        sim.add(cs.DCMotor(f"M{k}", f"a{k}", f"b{k}", **MOTOR))
    return sim


def test_motors_follow_changes_of_duty_supply_and_parameters():
    sim = drives()
    sim.run(0.004)
    sim["U2"].duty, sim["V1"].value, sim["M3"].kt, sim["C1"].capacitance = -0.5, 20.0, 0.1, 3e-3
    before = passes_of(sim)
    result = sim.run(0.016)
    assert passes_of(sim) > before + 100
    for name, duty, kt in [("m0", 0.2, 0.123), ("m2", -0.5, 0.123), ("m3", 0.425, 0.1)]:
        assert result.mean(f"{name}.speed", 0.019) == pytest.approx(duty * 20 / kt, rel=1e-3)
    assert result.energy.remainder < 2e-3


def test_the_bits_depend_on_neither_threads_nor_a_snapshot():
    one, two = drives(threads=1), drives(threads=2)
    for sim in (one, two):
        sim.run(0.003)
    snapshot = two.snapshot()
    two.run(0.001)
    two.restore(snapshot)
    first, second = one.run(0.002), two.run(0.002)
    assert passes_of(one) > 50
    for name in first:
        assert np.array_equal(first[name], second[name])


def test_a_sampled_or_a_saved_run_has_the_same_signals(tmp_path):
    whole = drives().run(0.003)
    sampled = drives(sample=1e-6, record=list(whole)).run(0.003)
    drives().run(0.003, out=tmp_path / "run.npz")
    saved = cs.load_result(tmp_path / "run.npz")
    for name in ("m1.current", "v(bus)", "m7.speed"):
        assert np.array_equal(saved[name], whole[name])
        assert sampled[name] == pytest.approx(np.interp(sampled.time, whole.time, whole[name]))


class Opening(cs.CircuitLogic):
    """It opens for good at the first moment that its current passes a limit."""

    a: cs.Pin
    b: cs.Pin
    limit: float = cs.param(unit="A")
    opened_at: float = cs.state(unit="s")

    def pre_step(self, circuit):
        if self.opened_at == 0.0 and circuit.voltage(self.a, self.b) / OHMS > abs(self.limit):
            if self.limit < 0.0:
                raise ValueError("blown")
            self.opened_at = circuit.time

    def step(self, circuit):
        circuit.stamp_conductance_dynamic(self.a, self.b, 0.01 if self.opened_at else 1 / OHMS)


class Trip(cs.Component):
    circuit_logic = Opening


def tripping(limit):
    """A coil of 2 mH charges from a stiff bus through a switch that stays on, beside choppers."""
    sim = choppers(np.full(10, 50e-6), 0.0)
    sim["Rs"].resistance = 1e-5
    sim.add(cs.HBridge("U1", "bus", "0", "p", "n", duty=1.0, on_resistance=1e-6))
    sim.add(cs.Inductor("Lt", "p", "q", 2e-3), Trip("trip", "q", "n", limit=limit))
    return sim


def test_a_users_part_in_a_piece_flips_at_the_right_moment():
    sim = tripping(10.0)
    opened_at = sim.run()["trip.opened_at"]
    assert passes_of(sim) > 20
    assert set(opened_at) == {0.0, opened_at[-1]}
    assert opened_at[-1] == pytest.approx(-2e-3 * np.log(1 - 10 / SUPPLY), rel=3e-4)


def test_an_error_in_a_piece_is_reported_as_any_other():
    sim = tripping(-10.0)
    with pytest.raises(Exception, match="blown"):
        sim.run()
    assert passes_of(sim) > 10
    assert sim.time == pytest.approx(-2e-3 * np.log(1 - 10 / SUPPLY), abs=50e-6)


def test_the_cut_is_at_the_rails_and_keeps_coupled_coils_together():
    sim = choppers(np.full(10, 50e-6), 0.0)
    sim.add(cs.InductorCoupling("K1", inductors=["L0", "L1"], coefficient=0.5))
    runtime = runner_of(sim).begun()
    *pieces, hub = find_cut(runtime.engine.circuit, runtime.engine.layout)
    assert [element.name for element in hub.elements] == ["V1", "Rs", "Cb"]
    assert hub.ports == ["bus"]
    assert sorted(len(piece.elements) for piece in pieces) == [5] * 8 + [11]


def test_a_thinned_wave_stays_within_its_tolerance():
    time = np.sort(np.random.default_rng(1).uniform(0, 10, 2000))
    value = np.sin(time) + (time > 5)
    pool = waves.Waves(time=[time, time], value=[value, value], count=[2000, 0])
    waves.thin(pool, 0, 1e-3)
    count = pool.count[0]
    assert count < 150  # chords of sqrt(8e-3) rad, or longer
    assert (
        np.abs(np.interp(time, pool.time[0, :count], pool.value[0, :count]) - value).max() <= 1e-3
    )
