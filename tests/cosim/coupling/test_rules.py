"""For each rule of the window's length, a model that is right with it and wrong without it."""

import numpy as np
import pytest
from scipy.signal import lsim

import cosim as cs
from cosim.coupling.windows import rules
from cosim.simulation import runner_of

LIGHT = {"resistance": 4.0, "inductance": 2.75e-6, "kt": 0.0274, "inertia": 1e-7}


def motor_on(value, source=cs.VoltageSource, **constants):
    motor = cs.DCMotor("M1", "a", "0", **constants)
    return cs.Simulation(cs.Circuit(source("V1", "a", "0", value), motor))


def speed_from(time, volts, resistance, inductance, kt, inertia):
    rates = [[-resistance / inductance, -kt / inductance], [kt / inertia, 0]]
    return lsim((rates, [[1 / inductance], [0]], [[0, 1]], [[0]]), volts, time - time[0])[1]


def speed_error(result, time, speed):
    miss = np.interp(time, result.time, result["m1.speed"]) - speed
    return np.sqrt(np.mean(miss**2)) / np.abs(speed).max()


def spring(run):
    builder, rate = cs.ModelBuilder(), 2 * np.pi * 440
    joint = cs.Prismatic("j", axis=(1, 0, 0), position=1e-4, stiffness=0.01 * rate**2)
    builder.add_body("base", fixed=True).add_child("mass", joint, mass=0.01, inertia=1e-6)
    result = run(cs.Simulation(model=builder.build()), 0.1)
    return np.abs(result["j.position"] / 1e-4 - np.cos(rate * result.time)).max() / 1e-3


def steady_current(run):
    result = run(motor_on(12, **LIGHT, friction=1e-4), 0.5)
    return np.abs(result["m1.current"][result.time > 0.1] * 0.0274 / 1e-4 - 1).max() / 1e-3


class MarkData(cs.UserData):
    seen: bool = cs.to_circuit(False)


class MarkOutput(cs.CircuitLogic):
    out: cs.Pin
    user_data: MarkData

    def step(self, circuit):
        circuit.stamp_current_source(circuit.ground, self.out, 1.0 * self.user_data.seen)


class MarkDisc(cs.ComponentLogic):
    joint: cs.Rigidbody
    user_data: MarkData

    def after_physics(self):
        self.user_data.seen = 1e-3 < self.joint.hinge_angle % 1.0 < 0.021


class IndexMark(cs.Component):
    circuit_logic, component_logic = MarkOutput, MarkDisc


def index_mark(run):
    builder = cs.ModelBuilder()
    joint = cs.Revolute("j", velocity=97)
    builder.add_body("base", fixed=True).add_child("disc", joint, mass=1, inertia=1)
    circuit = cs.Circuit(IndexMark("S1", "a", joint="j"), cs.Resistor("R1", "a", "0", 1))
    result = run(cs.Simulation(circuit, builder.build()), 20 / 97)
    return abs(np.count_nonzero(np.diff(result["v(a)"] > 0.5)) - 40) / 0.5


def undeclared_ripple(run):
    """A ripple of 1 kHz swells slowly, up to 4% of the speed, in step with a controller."""
    constants = {"resistance": 2.0, "inductance": 1e-4, "kt": 0.05, "inertia": 2.5e-5}
    sim = motor_on("12+v(swell)*sin(2*pi*1k*time)", cs.BehavioralVoltage, **constants)
    sim.add(cs.VoltageSource("V2", "swell", "0", cs.PiecewiseLinear([(0.2, 0), (0.6, 30)])))
    sim.every(1e-3)(lambda t: None)
    result = run(sim, 0.8)
    admittance = 1 / abs((2 + 0.2j * np.pi) * 2j * np.pi * 1e3 * 2.5e-5 / 0.05 + 0.05)
    return abs(np.ptp(result["m1.speed"][result.time > 0.799]) / (60 * admittance) - 1) / 0.01


def pulse_and_its_opposite(run):
    points = [(0.5, 1), (0.5001, 1), (0.5001001, 2), (0.50012, 2), (0.5001201, 0), (0.50014, 0)]
    points.append((0.5001401, 1))
    constants = LIGHT | {"inertia": 1e-6}
    result = run(motor_on(cs.PiecewiseLinear(points), **constants), 0.6)
    time = 0.5001 + np.linspace(0, 1e-4, 1001)
    change = speed_from(time, np.interp(time, *np.transpose(points)) - 1, **constants)
    return speed_error(result, time, 1 / 0.0274 + change) / 5e-4


def breakaway(run):
    """The current rises over the friction's 1 A for a millisecond, though its mean does not."""
    points = [(0, -0.7), (0.101, -0.7), (0.102, -1.3), (0.103, -0.7)]
    constants = {"resistance": 1, "kt": 0.1, "inertia": 1e-3, "friction": 0.1}
    result = run(motor_on(cs.PiecewiseLinear(points), cs.CurrentSource, **constants), 0.3)
    return abs(result["m1.speed"].max() / (100 * 0.5 * 0.3 * 1e-3) - 1) / 0.01


MODELS = {
    rules.ERROR: spring,
    rules.LOOP_GAIN: steady_current,
    rules.PULSE: index_mark,
    rules.JITTER: undeclared_ripple,
    rules.SURPRISE: pulse_and_its_opposite,
    rules.BREAKAWAY: breakaway,
}


@pytest.mark.parametrize("rule", rules.RULES, ids=lambda rule: MODELS[rule].__name__)
def test_each_rule_is_needed(rule):
    """Each model returns its error, as a share of what is allowed."""

    def run_without(sim, seconds):
        runner_of(sim).begun().exchange.length.waived[rule] = True
        return sim.run(seconds)

    assert MODELS[rule](cs.Simulation.run) < 1 < MODELS[rule](run_without)


def test_a_breakaway_is_found_on_each_joint_of_a_part():
    """A brake's armature lets go of the magnet while the shaft that it brakes is turning."""
    builder = cs.ModelBuilder()
    builder.add_body("base", fixed=True).add_child("disc", cs.Revolute("j", velocity=9), inertia=1)
    sim = cs.Simulation(model=builder.build())
    sim.add(cs.CurrentSource("I1", "0", "a", cs.PiecewiseLinear([(0, 1), (0.5, 1), (0.6, 0)])))
    magnet = {"resistance": 1, "pull_in_current": 0.6, "drop_out_current": 0.225}
    sim.add(cs.SpringBrake("K", "a", "0", joint="j", torque=1, travel_time=1e-5, **magnet))
    assert sim.run(1.0).crossings("k.closure", 0.5)[-1] == pytest.approx(0.5775, abs=2e-4)
