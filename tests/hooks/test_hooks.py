"""Users' parts: compiled and interpreted, the contract, and the traps of compiling them."""

import math
import os
import subprocess
import sys
import threading
import traceback
from pathlib import Path

import numpy as np
import pytest
from fan import Fan, FanData, FanRotor, FanWinding
from reference import DATA
from scipy.optimize import brentq

import cosim as cs

FLYWHEEL = DATA / "coupled" / "brake_stop.urdf"
FAN_SOURCE = Path(__file__).parent.parent / "fan.py"
FAN_SPEED = brentq(lambda w: 0.2 * (12 - 0.2 * w) / 4 - 1e-4 * w * w, 0, 60)
both_ways = pytest.mark.parametrize("jit", [True, False], ids=["compiled", "interpreted"])


def part(circuit_logic=None, component_logic=None):
    halves = {"circuit_logic": circuit_logic, "component_logic": component_logic}
    return type("Mine", (cs.Component,), halves)


def fan_sim(kind=Fan, jit=True, **changes):
    sim = cs.load(urdf=FLYWHEEL, jit=jit, threads=2)
    given = {"joint": "axle", "resistance": 4, "ke": 0.2, "kt": 0.2, "drag": 1e-4} | changes
    sim.add(cs.VoltageSource("V1", "bus", "0", 12), kind("F1", "bus", "0", **given))
    return sim


def divider(logic, jit=True, source=10, **parameters):
    """Run a two-pin part below 1 ohm, and return the result."""
    sim = cs.Simulation(jit=jit)
    sim.add(cs.VoltageSource("V1", "in", "0", source), cs.Resistor("R1", "in", "out", 1))
    sim.add(part(logic)("X1", "out", "0", **parameters))
    return sim.run(1e-3)


class Conductor(cs.CircuitLogic):
    a: cs.Pin
    b: cs.Pin

    def siemens(self):
        return 1.0

    def step(self, circuit):
        circuit.stamp_conductance_dynamic(self.a, self.b, self.siemens())


def test_fan_settles_where_torque_meets_drag_with_the_same_bits_interpreted():
    compiled, interpreted = (fan_sim(jit=jit).run(0.1) for jit in (True, False))
    assert compiled["f1.spin_rate"][-1] == pytest.approx(FAN_SPEED, rel=1e-5)
    assert np.array_equal(compiled["f1.current"], interpreted["f1.current"])


def test_fan_compiles_when_typed_with_no_file():
    namespace = {"__name__": "notebook"}
    exec(compile(FAN_SOURCE.read_text(), "<cell>", "exec"), namespace)
    result = fan_sim(namespace["Fan"]).run(0.1)  # a fall back to Python would warn
    assert result["f1.spin_rate"][-1] == pytest.approx(FAN_SPEED, rel=1e-5)


def test_the_latching_pattern_with_slots_by_index_follows_the_fan():
    class Data(cs.UserData):
        current: float = cs.to_physics()
        spin: float = cs.to_circuit()

    class Winding(FanWinding):
        user_data: Data
        latched: float = cs.state(0.0)

        def pre_step(self, circuit):
            for slot in range(2):
                if slot == 0:
                    self.user_data[slot] = circuit.current(self.coil)
                else:
                    self.latched = self.user_data[slot]

        def step(self, circuit):
            emf = self.ke * self.latched
            circuit.stamp_winding(self.coil, self.plus, self.minus, self.resistance, 1e-3, emf)

    class Rotor(cs.ComponentLogic):
        joint: cs.Rigidbody
        user_data: Data
        kt: float
        drag: float

        def physics_update(self, delta):
            self.user_data[1] = speed = self.joint.spin_rate
            self.joint.apply_torque(self.kt * self.user_data[0] - self.drag * speed * abs(speed))

    latched, fan = fan_sim(part(Winding, Rotor)).run(0.05), fan_sim().run(0.05)
    speed = np.interp(fan.time, latched.time, latched["axle.velocity"])
    assert speed == pytest.approx(fan["axle.velocity"], abs=0.003 * FAN_SPEED)


@both_ways
def test_a_nonlinear_part_with_no_limiting_of_its_own_converges(jit):
    class Junction(Conductor):
        def step(self, circuit):
            current = 1e-14 * math.exp(circuit.voltage(self.a, self.b) / 0.025)
            circuit.stamp_nonlinear_current(self.a, self.b, current, current / 0.025)

    result = divider(Junction, jit, cs.Pulse(-100, 100, 5e-4))
    exact = brentq(lambda v: 100 - v - 1e-14 * math.exp(v / 0.025), 0, 2)
    assert result["v(out)"][[0, -1]] == pytest.approx([-100, exact], rel=1e-5)


def test_a_stamped_charge_is_integrated():
    class Varactor(Conductor):
        def step(self, circuit):
            volts = circuit.voltage(self.a, self.b)
            circuit.stamp_charge(
                self.a, self.b, 1e-4 * (volts + volts**3), 1e-4 * (1 + 3 * volts**2)
            )

    sim = cs.Simulation()
    sim.add(cs.CurrentSource("I1", "0", "a", 1), part(Varactor)("X1", "a", "0"))
    assert sim.run(1e-3)["v(a)"][-1] == pytest.approx(2, rel=1e-4)


def test_tables_choices_options_requested_times_and_noise_compile():
    class Shelf(Conductor):
        curve: cs.Table = cs.param(unit=("s", "ohm"))
        mode: str = cs.param("plain", choices=("plain", "doubled"))
        extra: float | None = cs.param(None, unit="ohm")
        noise: cs.Random
        late: bool = cs.state(False)
        drawn: float = cs.state()

        def pre_step(self, circuit):
            circuit.request_time(3.21e-4)
            self.late = circuit.reached(3.21e-4)
            self.drawn = self.noise.normal()

        def siemens(self):
            ohms = self.curve.at(0.5) * (2.0 if self.mode == "doubled" else 1.0)
            if self.extra is not None and self.late:
                ohms += self.extra
            return 1 / ohms

    given = {"curve": "0:1,1s:2", "mode": "Doubled", "extra": 1}
    result, interpreted = (divider(Shelf, jit, **given) for jit in (True, False))
    edge = list(result.time).index(3.21e-4)
    assert result["v(out)"][edge : edge + 2] == pytest.approx([7.5, 8])
    assert result["x1.drawn"] == pytest.approx(interpreted["x1.drawn"], rel=1e-12)
    assert 0.6 < result["x1.drawn"].std() < 1.4
    assert divider(Shelf, curve=[(0, 1), (1, 2)])["v(out)"][-1] == pytest.approx(6)


def test_a_class_that_cannot_compile_warns_once_with_its_line_and_still_runs():
    class Slow(Conductor):
        def siemens(self):
            return float(threading.active_count() > 0)

    line = Slow.siemens.__code__.co_firstlineno + 1
    with pytest.warns(cs.CosimWarning, match=f"Slow.*test_hooks.py, line {line}") as caught:
        assert divider(Slow)["v(out)"][-1] == pytest.approx(5)
    assert len(caught) == 1


def test_physics_hooks_run_on_their_own_thread():
    seen = set()

    class Rotor(FanRotor):
        def physics_update(self, delta):
            seen.add(threading.current_thread().name)

    fan_sim(part(FanWinding, Rotor), jit=False).run(1e-3)
    assert seen == {"cosim physics"}


def test_update_runs_at_frame_rate():
    frames = []

    class Rotor(FanRotor):
        def update(self, delta):
            frames.append(self.joint.spin_rate)

    fan_sim(part(FanWinding, Rotor)).run(0.5)
    assert len(frames) == 30 and frames[-1] == pytest.approx(FAN_SPEED, rel=1e-4)


class PublishesInStep(FanWinding):
    def step(self, circuit):
        self.user_data.current = 1.0


class WritesOtherSide(FanWinding):
    def pre_step(self, circuit):
        self.user_data.spin_rate = 1.0


class RemembersInStep(FanWinding):
    passes: int = cs.state(0)

    def step(self, circuit):
        self.passes += 1


class PushesInUpdate(FanRotor):
    def update(self, delta):
        self.joint.apply_torque(1.0)


class WritesByIndex(FanRotor):
    def after_physics(self):
        self.user_data[0] = 1.0


@both_ways
@pytest.mark.parametrize(
    ("winding", "rotor", "rule"),
    [
        (PublishesInStep, FanRotor, "trial values.*pre_step"),
        (RemembersInStep, FanRotor, "trial values.*pre_step"),
        (WritesOtherSide, FanRotor, "belongs to the component logic"),
        (FanWinding, WritesByIndex, "other side only reads"),
        (FanWinding, PushesInUpdate, "frame rate.*physics_update"),
    ],
)
def test_the_contract_is_enforced(winding, rotor, rule, jit):
    with pytest.raises(cs.ContractError, match=f"F1.*{rule}"):
        fan_sim(part(winding, rotor), jit).run(0.1)


def test_unequal_motor_constants_warn():
    with pytest.warns(cs.CosimWarning, match="kt = 0.1 but ke = 0.2"):
        fan_sim(kt=0.1).run(1e-3)


def test_a_subclass_with_the_same_fields_runs_its_own_helper_and_can_call_super():
    class Tripled(Conductor):
        def siemens(self):
            return 3 * super().siemens()

    class Both(Tripled):
        def step(self, circuit):
            super().step(circuit)
            Conductor.step(self, circuit)

    volts = [divider(kind)["v(out)"][-1] for kind in (Conductor, Tripled, Both)]
    assert volts == pytest.approx([10 / 2, 10 / 4, 10 / 7])


@both_ways
def test_an_exception_in_a_hook_reaches_the_caller_with_its_line(jit):
    class Rotor(FanRotor):
        calls: int = cs.state(0)

        def physics_update(self, delta):
            self.calls += 1
            self.joint.apply_torque(1e-3 / (200 - self.calls))

    sim = fan_sim(part(FanWinding, Rotor), jit)
    with pytest.raises(ZeroDivisionError) as caught:
        sim.run(10)
    assert "200 - self.calls" in "".join(traceback.format_exception(caught.value))
    assert "F1" in caught.value.__notes__[0]
    assert not sim.result.complete and sim.result["f1.calls"][-1] == 199


@both_ways
def test_an_index_out_of_range_is_an_error(jit):
    class Winding(FanWinding):
        def pre_step(self, circuit):
            self.user_data[self.coil - 1] = 1.0

    with pytest.raises(IndexError):
        fan_sim(part(Winding, FanRotor), jit).run(1e-3)


class StampsNaN(FanWinding):
    def step(self, circuit):
        emf = math.nan if circuit.time > 5e-3 else 0.0
        circuit.stamp_winding(self.coil, self.plus, self.minus, 1.0, 1e-3, emf)


class PublishesNaN(FanRotor):
    def after_physics(self):
        self.user_data.spin_rate = math.nan if self.time > 5e-3 else 0.0


class RunsAway(FanRotor):
    def physics_update(self, delta):
        self.joint.apply_torque(1 + self.joint.spin_rate**2)


@pytest.mark.parametrize(
    ("winding", "rotor"),
    [(StampsNaN, FanRotor), (FanWinding, PublishesNaN), (FanWinding, RunsAway)],
)
def test_nan_or_divergence_stops_the_run_and_names_the_part(winding, rotor):
    with pytest.raises(cs.SimulationError, match=r"t = .*F1 \(Mine\)"):
        fan_sim(part(winding, rotor)).run(0.1)


GAIN = 1.0


def gain():
    return GAIN


def test_a_changed_global_is_seen(monkeypatch):
    class Scaled(Conductor):
        def siemens(self):
            return gain()

    assert divider(Scaled)["v(out)"][-1] == pytest.approx(5)
    monkeypatch.setitem(globals(), "GAIN", 4.0)
    assert divider(Scaled)["v(out)"][-1] == pytest.approx(2)


def test_the_cache_is_used_until_a_callee_in_another_file_is_edited(tmp_path):
    (tmp_path / "main.py").write_text(
        "import cosim as cs, law\n"
        "class Logic(cs.CircuitLogic):\n"
        "    a: cs.Pin\n"
        "    b: cs.Pin\n"
        "    def step(self, circuit):\n"
        "        circuit.stamp_conductance_dynamic(self.a, self.b, law.siemens())\n"
        "class Mine(cs.Component):\n"
        "    circuit_logic = Logic\n"
        "sim = cs.Simulation()\n"
        "sim.add(cs.CurrentSource('I1', 0, 1, 1), Mine('X1', 1, 0))\n"
        "print(sim.run(1)['v(1)'][-1])\n"
    )

    def run(siemens):
        (tmp_path / "law.py").write_text(f"def siemens():\n    return {siemens}\n")
        command = [sys.executable, "-B", "main.py"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
        return float(done.stdout), "compiling" in done.stderr

    unseen = 2 + int.from_bytes(os.urandom(6)) / 2**48
    assert run(4.0)[0] == 0.25
    assert run(4.0) == (0.25, False)
    assert run(unseen) == (pytest.approx(1 / unseen), True)


def test_halves_may_share_only_a_mailbox():
    class Greedy(cs.CircuitLogic):
        joint: cs.Rigidbody
        user_data: FanData

    with pytest.raises(cs.ModelError, match="share nothing but a mailbox"):
        part(Greedy)


@both_ways
def test_the_moment_at_which_pre_step_flips_a_latch_is_found(jit):
    class Comparator(Conductor):
        on: bool = cs.state(False)

        def pre_step(self, circuit):
            volts = circuit.voltage(self.a, self.b)
            self.on = volts > 2 or (self.on and volts > 1)

        def step(self, circuit):
            circuit.stamp_current_source(self.a, self.b, 2e-3 * self.on)

    sim = cs.Simulation(jit=jit)
    sim.add(cs.CurrentSource("I1", "0", "a", 1e-3), cs.Capacitor("C1", "a", "0", 1e-6))
    sim.add(part(Comparator)("X1", "a", "0"))
    result = sim.run(0.0505)
    volts = result["v(a)"][result.time > 2e-3]
    assert (volts.min(), volts.max()) == pytest.approx((1, 2), abs=1e-3)
    assert np.count_nonzero(np.diff(result["x1.on"]) > 0) == 25


class ShadowsAConstant(Conductor):
    gain = 1.0

    def initialize(self):
        self.gain = 2.0


class TakesAPinForABranch(Conductor):
    def pre_step(self, circuit):
        circuit.current(self.a)


@pytest.mark.parametrize(
    ("logic", "remedy"), [(ShadowsAConstant, "cs.derived"), (TakesAPinForABranch, "cs.Branch")]
)
def test_slips_that_would_be_silent_are_refused(logic, remedy):
    with pytest.raises(cs.ContractError, match=remedy):
        divider(logic)


@pytest.mark.parametrize(("name", "remedy"), [("PreStep", "pre_step"), ("after_physics", "other")])
def test_a_hook_that_would_never_run_is_refused(name, remedy):
    with pytest.raises(cs.ModelError, match=remedy):
        part(type("Logic", (Conductor,), {name: lambda self: None}))


def test_changes_reach_parts_two_levels_down():
    class Variable(Conductor):
        ohms: float

        def siemens(self):
            return 1 / self.ohms

    class Inner(cs.Component):
        pins = ("a", "b")
        ohms: float

        def parts(self):
            yield part(Variable)("r", "a", "b", ohms=self.ohms)

    class Outer(cs.Component):
        pins = ("a", "b")
        ohms: float = cs.command(1.0)

        def parts(self):
            yield Inner("inner", "a", "b", ohms=self.ohms)

    sim = cs.Simulation()
    outer = sim.add(Outer("X1", "a", "0"), cs.CurrentSource("I1", "0", "a", 1))
    assert sim.run(1)["v(a)"][-1] == pytest.approx(1)
    outer.ohms = 5
    assert sim.run(1)["v(a)"][-1] == pytest.approx(5)


def test_a_change_after_a_reading_still_sets_the_start():
    sim = cs.Simulation()
    sim.add(cs.Capacitor("C1", "a", "0", 1, initial_voltage=1), cs.Resistor("R1", "a", "0", 1))
    assert sim.read("v(a)") == pytest.approx(1)
    sim["c1"].initial_voltage = 2
    assert sim.run(1)["v(a)"][[0, -1]] == pytest.approx([2, 2 / math.e], rel=1e-3)


def test_an_edit_to_a_class_with_no_module_is_seen():
    source = "class Logic(Conductor):\n    def siemens(self):\n        return {}\n"
    for siemens in (3.0, 9.0):
        namespace = {"Conductor": Conductor}
        exec(source.format(siemens), namespace)
        assert divider(namespace["Logic"])["v(out)"][-1] == pytest.approx(10 / (1 + siemens))


def test_a_second_process_compiles_nothing_for_a_motor():
    command = [sys.executable, "-m", "cosim", "run", DATA / "coupled" / "motor_start.cir"]
    runs = [subprocess.run(command, capture_output=True, text=True, check=True) for _ in range(2)]
    assert "compiling" not in runs[1].stderr
