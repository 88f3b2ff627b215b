"""Devices against closed forms, and against ngspice where it is installed."""

import math
import shutil
import subprocess

import numpy as np
import pytest

import cosim as cs
from cosim.simulation import runner_of

MOS = "NMOS(VTO=1 KP=80u GAMMA=0.5 PHI=0.7 RD=5 RS=4 CGSO=.3n CGDO=.2n CBD=1p CBS=2p TOX=20n"
SHORT = " LEVEL=3 NSUB=2e16 XJ=.3u LD=.1u THETA=.06 ETA=.04 KAPPA=.4 NFS=5e11 DELTA=.8 UO=550"
BJT = (
    "IS=14f BF=180 NF=1.02 VAF=60 VAR=20 IKF=30m ISE=40f NE=1.4 BR=4 IKR=10m ISC=1p RB=80 RBM=9 "
    "RE=.5 RC=2 CJE=20p CJC=8p XCJC=.6 CJS=2p MJS=.3 TF=.5n XTF=3 VTF=2 ITF=.1 TR=40n XTB=1.5"
)
VBIC = (
    "LEVEL=4 IS=2f NF=1.01 NR=1.02 IBEI=2e-17 IBEN=5f NEN=1.8 IBCI=.2f IBCN=9f VEF=40 VER=9 "
    "IKF=20m IKR=5m RCX=9 RCI=150 VO=1.5 GAMM=2e-11 HRCF=2 RBX=20 RBI=90 RE=2 RS=30 RBP=40 WBE=.7 "
    "CJE=9p CJC=4p CJEP=3p CJCP=5p CBEO=1p CBCO=1p ISP=.3f WSP=.8 IKP=2m IBEIP=.1f IBCIP=.1f "
    "AVC1=2 AVC2=15 TF=.5n QTF=.3 XTF=3 VTF=2 ITF=30m TR=20n XRCI=1.5 XRBI=1 XVO=1 XII=2 EAIE=1.1"
)
CARDS = {
    "vbic": ("Q1 c b 0 n m", f"NPN({VBIC} VBBE=2.5 NBBE=4)", 1),
    "vbic, smooth": (
        "Q1 c b 0 n m area=2",
        f"PNP({VBIC} AJE=.05 AJC=.05 AJS=.1 VRT=3 QBM=1 NKF=.6 ISRR=1.3 XIKF=1 TNF=1e-4)",
        -1,
    ),
    "diode": ("D1 c b m", "D(IS=2n N=1.7 RS=2 IKF=20m CJO=20p M=.4 VJ=.7 TT=30n BV=4 IBV=1m)", 1),
    "npn": ("Q1 c b 0 m", f"NPN({BJT} IRB=50u)", 1),
    "pnp": ("Q1 c b 0 m 2", f"PNP({BJT} NK=0.7)", -1),
    "level 1": ("M1 c b 0 n m W=100u L=2u", f"{MOS} LAMBDA=.03)", 1),
    "level 3": ("M1 c b 0 n m W=100u L=2u", f"{MOS}{SHORT})", 1),
    "level 3, vmax": ("M1 c b 0 n m W=100u L=2u", f"{MOS}{SHORT} VMAX=1e5)", 1),
    "from doping": ("M1 c b 0 n m W=300u L=2u", "PMOS(TOX=30n NSUB=1e16 UO=250 NSS=1e10)", -1),
    "jfet": ("J1 c b 0 m", "NJF(VTO=-2 BETA=1m LAMBDA=.02 RD=9 RS=8 CGS=4p CGD=3p VTOTC=-2m)", 1),
    "vdmos": (
        "M1 c b 0 m",
        "VDMOS(pchan VTO=-2 KP=.05 RD=2 RS=1 RB=3 RG=9 LAMBDA=.01 THETA=.1 MTRIODE=1.3 "
        "KSUBTHRES=.2 CGS=20p CGDMAX=30p CGDMIN=3p A=.5 CJO=9p TT=20n RQ=20 VQ=5)",
        -1,
    ),
}


def bench(name, celsius=27):
    line, card, sign = CARDS[name]
    return (
        f"V1 s 0 SIN({4 * sign} {6 * sign} 700k)\n"
        f"V2 i 0 PULSE({-3 * sign} {5 * sign} .2u .5u .1u .5u 2u)\n"
        f"V3 n 0 {-2 * sign}\nR1 i b 2k\nR2 s c 1k\n{line}\n.model m {card}\n.temp {celsius}\n"
    )


@pytest.mark.skipif(not shutil.which("ngspice"), reason="needs ngspice")
@pytest.mark.parametrize(
    ("name", "celsius"), [(n, t) for n in CARDS for t in (27, 110) if t == 27 or "vbic" not in n]
)
def test_waveforms_agree_with_ngspice(load, tmp_path, name, celsius):
    text = bench(name, celsius) + ".tran 2n 4u\n"
    script = ".options reltol=1e-5\n.control\nrun\nwrdata peer.txt v(c) v(b)\n.endc\n.end\n"
    (tmp_path / "peer.cir").write_text(f"Peer\n{text}{script}")
    subprocess.run(
        ["ngspice", "-n", "-b", "peer.cir"], cwd=tmp_path, capture_output=True, timeout=60
    )
    time, drain, _, gate = np.loadtxt(tmp_path / "peer.txt").T
    assert time[-1] == pytest.approx(4e-6)
    result = load(text).run()
    for signal, expected in (("v(c)", drain), ("v(b)", gate)):
        miss = np.interp(time, result.time, result[signal]) - expected
        assert np.sqrt(np.mean(miss**2)) < 0.003 * np.abs(expected).max()


def slopes_and_differences(sim, random):
    """Yield the slopes of all terms by each unknown, and their central differences."""
    sim.run(1e-7)
    engine = runner_of(sim).runtime.engine
    solver, terms = engine.solver, engine.solver.terms
    owners = np.repeat(np.arange(len(terms.source)), np.diff(terms.first))

    def values(x):
        solver.x[:] = x
        engine.stamp_only()
        return solver.state.value.copy()

    for scale in (0.4, 0.4, 3.0) * 8:
        x = random.uniform(-scale, scale, len(solver.x)) * (np.arange(len(solver.x)) > 0)
        if not np.abs(middle := values(x)).max() < 1e3:
            continue
        slope = solver.state.slope.copy()
        for k, step in enumerate(1e-6 * np.eye(len(x))[1:], 1):
            by_control = slope * ((terms.plus == k) * 1.0 - (terms.minus == k))
            differences = (values(x + step) - values(x - step)) / 2e-6
            yield np.bincount(owners, by_control, len(middle)), differences, 1e-6 * np.abs(middle)


EXPRESSION = (
    "B1 c 0 I=tanh(v(b))*exp(v(c))/(2+sin(v(s))) + pwrs(v(b,c),1.5) + ln(1+v(s)**2)*sqrt(4+v(c))"
    " + atan2(v(b),v(c)) + limit(v(b)*v(s),-.1,v(c)+4) + table(v(c),-1,2,0,0,2,5)*cos(v(b))"
    " + (v(s)>0 ? abs(v(b))**v(c) : min(v(b),v(c)))"
)


@pytest.mark.parametrize("name", [*CARDS, "recombination", "expression"])
def test_slopes_agree_with_finite_differences(load, name):
    text = {
        "recombination": bench("diode").replace("IKF=20m", "ISR=5n NR=2 IKR=1m"),
        "expression": f"V1 s 0 1\nV2 b 0 1\nV3 c 0 1\n{EXPRESSION}",
    }.get(name) or bench(name)
    found = list(slopes_and_differences(load(text), np.random.default_rng(1)))
    assert len(found) > 20
    for slopes, differences, rounding in found:
        assert (np.abs(slopes - differences) <= 1e-4 * np.abs(slopes) + rounding + 1e-19).all()


@pytest.mark.parametrize("name", ["level 3", "jfet", "vdmos", "npn"])
def test_each_pin_has_a_current_that_obeys_kirchhoff(load, name):
    pins = ("ic(q1)", "ib(q1)") if name == "npn" else [f"i{p}({CARDS[name][0][:2]})" for p in "dg"]
    result = load(bench(name), record=[*pins, "i(r1)", "i(r2)"]).run(4e-6)
    for pin, resistor in zip(pins, ("i(r2)", "i(r1)"), strict=True):
        assert np.abs(result[pin] - result[resistor]).max() < 2e-3 * np.abs(result[resistor]).max()


def test_a_diode_recovers_after_its_stored_charge_is_gone(load):
    text = "I1 0 a PULSE(1 -0.5 1u 1p)\nD1 a 0 d\n.model d D(TT=1u BV=50)\n.tran 4u"
    result = load(text).run()
    assert result.time[np.argmax(result["v(a)"] < 0)] - 1e-6 == pytest.approx(
        1e-6 * math.log(3), rel=0.01
    )


def test_a_transformer_has_its_ratio():
    sim = cs.Simulation()
    sim.add(cs.VoltageSource("V1", "a", "0", cs.Sine(0, 1, 1e3)), cs.Inductor("L1", "a", "0", 1e-3))
    sim.add(cs.Inductor("L2", "b", "0", 9e-3), cs.Resistor("R1", "b", "0", 100))
    sim.add(cs.InductorCoupling("K1", ["L1", "L2"], 1.0))
    result = sim.run(2e-3)
    assert result["v(b)"][1:] == pytest.approx(3 * result["v(a)"][1:], abs=1e-6)


def test_couplings_that_would_make_energy_are_refused(load):
    coils = "".join(f"L{k} a{k} 0 1m Rser=1\nR{k} a{k} 0 1\n" for k in range(3))
    with pytest.raises(cs.ModelError, match=r"K1 and K2.*make energy"):
        load(f"{coils}K1 L0 L1 0.99\nK2 L0 L2 0.99").run(1e-3)


def amplifier(source, load_ohms=1e6, **figures):
    sim = cs.Simulation(record=["v(out)", "i(vp)", "i(vn)"])
    sim.add(cs.VoltageSource("Vp", "p", "0", 12), cs.VoltageSource("Vn", "n", "0", -12))
    sim.add(cs.VoltageSource("Vin", "in", "0", source, ac_magnitude=1))
    sim.add(cs.Resistor("R1", "fb", "0", 1e5), cs.Resistor("R2", "out", "fb", 9e5))
    sim.add(
        cs.Resistor("RL", "out", "0", load_ohms),
        cs.OpAmp("U1", "in", "fb", "p", "n", "out", **figures),
    )
    return sim


def test_an_op_amp_has_its_gain_bandwidth_and_offset():
    sim = amplifier(0.1, gain=1e4, gain_bandwidth=2e6, offset_voltage=1e-3)
    assert sim.operating_point()["v(out)"] == pytest.approx(0.101 * 10 / 1.001, rel=1e-5)
    assert sim.ac([2e5])["vm(out)"] == pytest.approx(10 / math.sqrt(2), rel=2e-3)


def test_an_op_amp_slews_and_stops_short_of_its_rails():
    result = amplifier(cs.Pulse(-5, 5, 1e-4), slew_rate="0.5 V/us", high_headroom=1.5).run(2e-4)
    before, early, late, last = np.interp(
        [9e-5, 1.1e-4, 1.3e-4, 2e-4], result.time, result["v(out)"]
    )
    assert [before, late - early, last] == pytest.approx([-12, 10, 10.5], rel=1e-3)


def test_an_op_amp_draws_its_limited_current_from_the_supply():
    point = amplifier(1.0, 10, current_limit=0.02, quiescent_current=1e-3).operating_point()
    assert [point["v(out)"], point["i(vp)"], point["i(vn)"]] == pytest.approx(
        [0.2, -0.021, 1e-3], rel=1e-4
    )


def test_a_comparator_has_its_thresholds_and_delay(load):
    result = load(
        "V1 a 0 PWL(0 0 1m 2 2m 0)\nV2 r 0 1\nV3 s 0 5\n"
        "X1 a r s 0 out comparator hysteresis=0.2 delay=10u\n.tran 2m"
    ).run()
    edges = result.time[1:][np.diff(result["v(out)"] > 2.5)]
    assert edges == pytest.approx([0.56e-3, 1.56e-3], rel=2e-4)


@pytest.mark.parametrize(
    ("celsius", "volts"), [(-30, [0.8307862, 3.574186]), (110, [0.6343863, 2.842812])]
)
def test_a_vbic_follows_the_temperature_as_in_ngspice_46(load, celsius, volts):
    """The figures are its own. Version 39 is off by some percent, away from tnom."""
    text = f"I1 0 b 50u\nV1 s 0 5\nR1 s c 500\nQ1 c b 0 m\n.model m NPN({VBIC})\n.temp {celsius}"
    point = load(text).operating_point()
    assert [point["v(b)"], point["v(c)"]] == pytest.approx(volts, rel=2e-4)


def test_a_vbic_heats_by_what_it_takes_but_only_with_a_fifth_node(load):
    text = f"I1 0 b 50u\nV1 c 0 5\nQ1 c b 0 0 t m\n.model m NPN({VBIC} RTH=2k)"
    point = load(text).operating_point()
    watts = 50e-6 * point["v(b)"] - 5 * point["i(v1)"]
    assert watts > 0.01 and point["v(t)"] == pytest.approx(2e3 * watts, rel=1e-3)
    with pytest.warns(cs.CosimWarning, match="only with a fifth node"):
        load(text.replace(" t m", " m"))


def test_a_vbics_excess_phase_is_a_bessel_filter_and_its_noise_is_refused(load):
    sim = load("V1 b 0 0.6 AC 1\nV2 c 0 5\nQ1 c b 0 m\n.model m NPN(LEVEL=9 TD=1n)")
    slow, fast = sim.ac([1, 2e8])["i(v2)"]
    lag = 2j * np.pi * 2e8 * 1e-9
    assert fast / slow == pytest.approx(1 / (1 + lag + lag**2 / 3), rel=1e-4)
    with pytest.raises(cs.ModelError, match="noise is not modelled"):
        sim.noise("v(c)", frequencies=[1e3])


def test_a_vdmos_gives_off_all_the_power_that_it_takes(load):
    """ngspice 46 loses an eighth of it in its own example of an amplifier."""
    point = load(
        "V1 d 0 18\nV2 g 0 4.5\nM1 d g 0 j c m thermal\nV3 c 0 27\n"
        ".model m VDMOS(VTO=4 KP=6 RD=0.1 RS=0.2 RTHJC=0.8)"
    ).operating_point()
    watts = -18 * point["i(v1)"]
    assert watts > 5 and (point["i(v3)"], point["v(j)"] - 27) == pytest.approx(
        (watts, 0.8 * watts), rel=1e-3
    )
