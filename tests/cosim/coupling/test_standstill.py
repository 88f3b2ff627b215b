"""What stands still, or nearly, takes no more steps than what moves."""

import math

import pytest

import cosim as cs

MOTOR = {"resistance": 4, "inductance": 1.5e-3, "kt": 0.009, "inertia": 3e-7, "gear_ratio": 30}


def assert_no_dearer(resting, moving):
    assert resting.statistics["steps"] < 1.5 * moving.statistics["steps"]
    assert resting.statistics["exchanges"] < 0.05 * moving.statistics["steps"]


def bridge(duty, has_encoder):
    builder = cs.ModelBuilder()
    builder.add_body("base", fixed=True).add_child("wheel", cs.Revolute("j"), mass=1, inertia=1e-6)
    sim = cs.Simulation(model=builder.build())
    sim.add(cs.VoltageSource("V1", "bus", "0", 11.1))
    sim.add(cs.HBridge("U1", "bus", "0", "a", "b", duty=duty))
    sim.add(cs.DCMotor("M1", "a", "b", joint="j", **MOTOR))
    if has_encoder:
        sim.add(cs.Encoder("E1", "bus", "0", "ea", "eb", joint="j"))
    return sim.run(0.2)


@pytest.mark.parametrize("has_encoder", [False, True])
@pytest.mark.parametrize("duty", [0, 1e-3])
def test_a_bridge_at_a_standstill(duty, has_encoder):
    resting = bridge(duty, has_encoder)
    assert_no_dearer(resting, bridge(0.3, has_encoder))
    assert resting["j.velocity"][-1] == pytest.approx(duty * 11.1 / 0.27, abs=1e-3)


def balance(lean, speed):
    builder = cs.ModelBuilder()
    builder.add_body("floor", fixed=True).add_geom(cs.Plane())
    robot = builder.add_body(
        "robot", pos=(0, 0, 0.04), mass=0.8, com=(0, 0, 0.08), inertia=(3e-3, 2e-3, 2e-3),
        quat=(0, math.sin(lean / 2), 0, math.cos(lean / 2)),
    )  # fmt: skip
    for side, y in (("l", 0.08), ("r", -0.08)):
        wheel = robot.add_child(side, cs.Revolute(side, axis=(0, 1, 0)), pos=(0, y, 0), mass=0.04)
        wheel.add_geom(cs.Cylinder(0.04, 0.02), quat=(0.5**0.5, 0, 0, 0.5**0.5), mu=1)
    sim = cs.Simulation(model=builder.build())
    sim.add(cs.VoltageSource("V1", "bus", "0", 11.1))
    for side in "lr":
        sim.add(cs.HBridge(f"U{side}", "bus", "0", f"{side}a", f"{side}b"))
        sim.add(cs.DCMotor(f"M{side}", f"{side}a", f"{side}b", joint=side, **MOTOR))

    @sim.every(5e-3)
    def control(t):
        duty = 16 * sim.read("robot.qy") + 0.6 * sim.read("robot.wy") + 1.4 * sim.read("robot.vx")
        duty += 0.8 * (sim.read("robot.x") - speed * t)
        sim["ul"].duty = sim["ur"].duty = min(1, max(-1, duty))

    result = sim.run(0.3)
    assert abs(sim.read("robot.qy")) < 0.05
    return result


@pytest.mark.parametrize("lean", [0, 1e-3])
def test_a_robot_that_balances_on_the_spot(lean):
    assert_no_dearer(balance(lean, 0), balance(0.1, 0.3))


def test_setting_off_from_rest_costs_fewer_windows_than_the_periods_that_follow():
    result = bridge(0.3, has_encoder=False)
    assert result.statistics["exchanges"] < 0.25 * 0.2 * 20e3
