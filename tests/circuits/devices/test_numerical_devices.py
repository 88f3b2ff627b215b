"""Devices on a mesh, against closed forms and against ngspice's CIDER."""

import math
import re
import shutil
import subprocess

import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid
from scipy.optimize import brentq

import cosim as cs
from circuits.devices.numerical.structure.cards import read_cards
from circuits.devices.numerical.structure.spacing import mesh_lines

Q, VT, VACUUM = 1.602176634e-19, 0.0258649, 8.8541878e-14  # C; V at 27 degC; F/cm
PLAIN = """
+ domain num=1 material=1
+ material num=1 silicon nc=3e19 nv=3e19 eg=1.1 tn=1u tp=1u
+ mobility material=1 electron majority mumax=1000 vsat=1e7
+ mobility material=1 hole minority mumax=400"""
NI = 3e19 * math.exp(-1.1 / (2 * VT))


def junction(acceptors, donors, length, more=""):
    """An abrupt one in the middle, of 1 mm^2."""
    return f""".model m numd
+ options defa=1u
+ x.mesh width={length} number=401 {PLAIN}
+ doping uniform p.type conc={acceptors} x.high={length / 2}
+ doping uniform n.type conc={donors} x.low={length / 2}
+ {more}
"""


def depletion(acceptors, donors, volts):
    """Return the depleted widths in cm, on the p side and the n side."""
    barrier = VT * (math.log(acceptors * donors / NI**2) - 2) - volts
    width = math.sqrt(2 * 11.7 * VACUUM * barrier * (1 / acceptors + 1 / donors) / Q)
    return width * donors / (acceptors + donors), width * acceptors / (acceptors + donors)


POWER_DIODE = """.model m numd level=1
+ options defa=1u
+ x.mesh loc=0 n=1
+ x.mesh loc=30 n=61
+ domain num=1 mat=1
+ material num=1 silicon tn=100n tp=60n
+ doping gauss p.type conc=1e19 x.l=0 char.l=2
+ doping unif n.type conc=3e14
+ doping erfc n.type conc=1e19 x.l=30 char.l=2
+ models bgn srh auger conctau concmob fieldmob tempmob aval
"""
BIPOLAR = """.model m nbjt level=1
+ options defa=400p base.length=2 base.area=0.3 base.depth=0.56
+ x.mesh w=1 n=40
+ x.mesh w=1.5 h.s=0.025 h.m=0.1 r=1.3
+ domain num=1 material=1
+ domain num=2 material=2 x.h=0.1
+ material num=1 silicon nbgnn=3e17
+ material num=2 polysilicon
+ mobility mat=1 concmod={fit} fieldmod={fit} init
+ mobility mat=1 hole minor init
+ doping gauss {outer} conc=5e19 x.l=0 x.h=0.1 char.l=0.13
+ doping exp {inner} conc=2e18 x.l=0 char.l=0.17
+ doping lin {outer} conc=1e18 x.l=2.5 char.l=0.6
+ doping unif {outer} conc=1e16
+ models bgn srh auger conctau concmob fieldmob
"""
MOS = """.model m numos
+ x.mesh w=0.6 n=4
+ x.mesh w=1.2 n=8
+ x.mesh w=0.6 n=4
+ y.mesh l=-0.02 n=1
+ y.mesh l=0 n=2
+ y.mesh l=0.008 n=4
+ y.mesh l=0.04 n=6
+ y.mesh l=0.3 n=10
+ y.mesh l=1 n=12
+ domain num=1 material=1 y.h=0
+ domain num=2 material=2 y.l=0
+ material num=1 oxide
+ material num=2 silicon
+ interface dom=2 nei=1 x.l=0.6 x.h=1.8 layer.width=0.005 {more}
+ elec num=1 x.l=2.1 y.l=0 y.h=0
+ elec num=2 x.l=0.45 x.h=1.95 iy.h=1
+ elec num=3 x.h=0.3 y.l=0 y.h=0
+ elec num=4 y.l=1
+ contact num=2 workf={gate}
+ doping unif {inner} conc=4e16
+ doping gauss {outer} conc=1e19 x.l=0 x.h=0.5 y.l=0 char.l=0.08 lat.rotate ratio=0.8
+ doping gauss {outer} conc=1e19 x.l=1.9 x.h=2.4 y.l=0 char.l=0.08 lat.erfc
+ {cards}
"""
PLANAR_DIODE = """.model m numd level=2
+ options defw=1m
+ x.mesh w=3 n=8
+ y.mesh w=4 n=16
+ domain num=1 material=1
+ material num=1 silicon tn=20n tp=20n
+ electrode num=1 x.h=0.75 y.h=0
+ electrode num=2 y.l=4
+ doping gauss p.type conc=1e18 x.l=0 x.h=1 y.l=0 char.l=0.5 lat.rotate
+ doping unif n.type conc=4e15
+ doping gauss n.type conc=1e18 x.l=0 x.h=3 y.l=4 char.l=0.3
+ models srh concmob fieldmob
"""
N, P = {"outer": "n.type", "inner": "p.type"}, {"outer": "p.type", "inner": "n.type"}
RECOVERY = "V1 a 0 PULSE(5 -40 20n 10n)\nR1 a b 20\nD1 b 0 m\n.tran 1n 150n\n"
SWITCH = "V1 a 0 PULSE(0 {0}3 1n 1n 1n 8n)\nR1 a b 5k\nV2 p 0 {0}5\nR2 p c 2k\n{1}\n.tran .1n 20n\n"
SURFACE = "models surfmob transmob fieldmob concmob srh"
AS_IN_NGSPICE = {
    "recovery": RECOVERY + POWER_DIODE,
    "recovery, hot": RECOVERY + POWER_DIODE + ".temp 125\n",
    "avalanche": "V1 a 0 PWL(0 0 1u -600)\nR1 a b 2k\nD1 b 0 m\n.tran 5n 2u\n" + POWER_DIODE,
    "npn": SWITCH.format("", "Q1 c b 0 m") + BIPOLAR.format(fit="sg", **N),
    "pnp": SWITCH.format("-", "Q1 c b 0 m area=2") + BIPOLAR.format(fit="ct", **P),
    "nmos": SWITCH.format("", "M1 c b 0 0 m w=30u")
    + MOS.format(more="", gate=4.1, cards=f"{SURFACE}\n+ method onec", **N),
    "pmos": SWITCH.format("-", "M1 c b 0 0 m w=30u")
    + MOS.format(more="", gate=5.1, cards=f"{SURFACE} matchmob\n+ method onec", **P),
    "two dimensions": "V1 a 0 PWL(0 3 20n -20)\nR1 a b 2k\nD1 b 0 m\n.tran 1n 20n\n" + PLANAR_DIODE,
}


@pytest.mark.skipif(not shutil.which("ngspice"), reason="needs ngspice")
@pytest.mark.parametrize("case", AS_IN_NGSPICE)
def test_a_switching_edge_is_as_in_ngspice(case, load, tmp_path):
    result = load(AS_IN_NGSPICE[case]).run()
    nodes = [name for name in ("v(b)", "v(c)") if name in result]
    script = f".options method=gear\n.control\nrun\nwrdata out {' '.join(nodes)}\n.endc\n"
    (tmp_path / "peer.cir").write_text(f"Peer\n{AS_IN_NGSPICE[case]}{script}.end\n", "utf-8")
    subprocess.run(["ngspice", "-b", "peer.cir"], cwd=tmp_path, capture_output=True, check=False)
    table, grid = np.loadtxt(tmp_path / "out"), np.linspace(0, result.time[-1], 2000)
    assert table[-1, 0] == pytest.approx(grid[-1])
    for k, name in enumerate(nodes):
        wanted = np.interp(grid, table[:, 0], table[:, 2 * k + 1])
        miss = np.interp(grid, result.time, result[name]) - wanted
        assert np.sqrt(np.mean(miss**2)) < 0.003 * np.abs(wanted).max()
    assert not result.warnings


@pytest.mark.parametrize("volts", [0.01, 2, -30])
def test_a_bar_conducts_until_its_electrons_reach_their_top_speed(volts, load):
    model = f".model m numd\n+ x.mesh w=2 n=20 {PLAIN}\n+ doping unif conc=1e16\n+ models fieldmob"
    point = load(f"V1 a 0 {volts}\nD1 a 0 m area=1p\n{model}").operating_point()
    speed = 1000 * volts / 2e-4
    assert point["i(d1)"] == pytest.approx(Q * 1e8 * speed / math.hypot(1, speed / 1e7), rel=1e-4)


def test_a_short_diode_follows_shockleys_law(load):
    point = load(f"V1 a 0 0.45\nD1 a 0 m\n{junction(1e17, 2e16, 8)}").operating_point()
    p_side, n_side = 4e-4 - np.array(depletion(1e17, 2e16, 0.45))
    saturation = Q * 0.01 * NI**2 * VT * (1000 / (1e17 * p_side) + 400 / (2e16 * n_side))
    assert point["i(d1)"] == pytest.approx(saturation * math.expm1(0.45 / VT), rel=0.01)


def test_a_junction_has_the_capacitance_of_its_depleted_layer(load):
    answer = load(f"V1 a 0 DC -5 AC 1\nD1 a 0 m\n{junction(1e17, 2e16, 2)}").ac([1e6])
    farads = answer["i(d1)"][0].imag / (2e6 * math.pi)
    assert farads == pytest.approx(11.7 * VACUUM * 0.01 / sum(depletion(1e17, 2e16, -5)), rel=0.003)


def test_leakage_is_what_the_depleted_layer_generates_however_well_the_rest_conducts(load):
    model = junction(1e21, 1e15, 40, "models srh")
    text = f"V1 p 0 1000\nV2 a p -50\nD1 a p m\n.options gmin=1e-15\n{model}"
    generated = Q * 0.01 * NI / 2e-6 * sum(depletion(1e21, 1e15, -50))
    # Within some Debye lengths of its edges, the layer still has too many carriers to generate.
    assert 0.9 < -load(text).operating_point()["i(d1)"] / generated < 1.0


@pytest.mark.parametrize("level", [1, 2])
def test_a_junction_breaks_down_where_its_ionisation_integral_is_one(level, load):
    def excess(peak):
        depth = np.linspace(0, peak * 11.7 * VACUUM / (Q * 2e15), 2000)
        field = peak * (1 - depth / depth[-1]) + 1
        by_n, by_p = 7.03e5 * np.exp(-1.231e6 / field), 1.582e6 * np.exp(-2.036e6 / field)
        lead = cumulative_trapezoid(by_n - by_p, depth, initial=0)
        return np.trapezoid(by_n * np.exp(-lead), depth) - 1

    volts = brentq(excess, 1e5, 4e5) ** 2 * 11.7 * VACUUM / (2 * Q * 2e15)
    model = f""".model m numd level={level}
+ x.mesh width=16 number=160 {PLAIN}
+ doping uniform p.type conc=1e19 x.high=1.05
+ doping uniform n.type conc=2e15
+ models srh avalanche
+ options defa=1u defw=1
"""
    strip = "+ y.mesh width=1 number=2\n+ electrode x.high=0\n+ electrode x.low=16"
    text = f"V1 p 0 400\nR1 p c 10meg\nD1 0 c m\n{model}{strip * (level == 2)}"
    assert load(text).operating_point()["v(c)"] == pytest.approx(volts, rel=0.02)


@pytest.mark.parametrize("case", ["avalanche", "npn", "pmos"])
def test_the_small_signal_gain_is_the_slope_of_the_operating_point(case, load):
    level = {"avalanche": -450, "npn": 0.85, "pmos": -1.5}[case]

    def at(volts):
        return load(re.sub("V1 a 0 .*", f"V1 a 0 DC {volts} AC 1", AS_IN_NGSPICE[case]))

    node = "v(b)" if case == "avalanche" else "v(c)"
    low, high = (at(level * share).operating_point()[node] for share in (0.9999, 1.0001))
    assert at(level).ac([1.0])[node][0] == pytest.approx((high - low) / (2e-4 * level), rel=1e-3)


def test_a_fixed_charge_moves_the_threshold_by_its_own_over_the_oxides_capacitance(load):
    def current(gate, more):
        model = MOS.format(more=more, gate=4.1, cards="method onec", **N)
        return load(f"V1 d 0 0.05\nV2 g 0 {gate}\nM1 d g 0 0 m w=1u\n{model}").operating_point()

    shift = Q * 3e11 * 2e-6 / (3.9 * VACUUM)
    plain = current(0.7 + shift, "")["i(v1)"]
    assert current(0.7, "qf=3e11")["i(v1)"] == pytest.approx(plain, rel=0.03)
    assert abs(current(0.7, "")["i(v1)"]) < 0.6 * abs(plain)


def test_the_faces_of_a_thin_slab_shorten_its_lifetime_by_twice_their_speed_over_its_thickness(
    load,
):
    def current(lifetime, faces):
        model = f""".model m numd level=2
+ x.mesh w=0.1 n=2
+ y.mesh w=60 n=120
+ domain num=1 material=1
+ material num=1 tn={lifetime} tp={lifetime}
+ boundary domain=1 sn={faces} sp={faces}
+ electrode y.h=0
+ electrode y.l=60
+ doping unif p.type conc=2e16 y.h=30.2
+ doping unif n.type conc=1e16
+ models srh"""
        return load(f"V1 a 0 0.5\nD1 a 0 m\n{model}").operating_point()["i(d1)"]

    assert current(1e-6, 100) == pytest.approx(current(1 / (1e6 + 2 * 100 / 1e-5), 0), rel=0.003)


def test_what_a_freewheeling_diode_takes_in_is_heat(load):
    text = f"""V1 bus 0 24
Vg g 0 PULSE(0 5 0 50n 50n 25u 50u)
S1 a 0 g 0 sw
.model sw sw ron=0.5 vt=2.5
L1 bus a 100u
D1 a bus m
{POWER_DIODE}"""
    result = load(text, record=["v(a,bus)", "i(d1)"]).run(60e-6)
    joules = np.trapezoid(result["v(a,bus)"] * result["i(d1)"], result.time)
    assert result.energy["d1"].heat == pytest.approx(joules, rel=0.005)


def test_a_model_reads_the_same_however_it_is_spelt_and_once_it_is_printed(load):
    text = f"V1 a 0 0.7\nD1 a 0 m area=3 temp=50\n{POWER_DIODE}"
    wanted = load(text).operating_point()["i(d1)"]
    other = text.replace("conc=3e14", "\n+ + conc = {2*half} ; the drift layer\n+ * a note\n+")
    other = other.replace("mat=1", "material 1").replace("aval", "avalanche ^surfmob\n+ title So")
    for each in (f".param half=1.5e14\n{other}".upper().replace("\n", "\r\n"), text):
        assert load(each).operating_point()["i(d1)"] == pytest.approx(wanted, rel=1e-9)
        again = cs.loads(str(load(each).circuit))
        assert again.operating_point()["i(d1)"] == pytest.approx(wanted, rel=1e-9)


@pytest.mark.parametrize(
    ("card", "first", "last"),
    [
        ("h.s=0.01 h.m=0.1", 0.01, 0.1),
        ("h.e=0.02", None, 0.02),
        ("h.s=0.05 h.e=0.002", 0.05, 0.002),
    ],
)
def test_a_graded_mesh_has_the_spaces_that_its_card_asks_for(card, first, last):
    spaces = 1e4 * np.diff(mesh_lines(read_cards(f"x.mesh w=2 r=1.5 {card}")))
    assert (spaces.sum(), spaces[0], spaces[-1]) == pytest.approx((2, first or spaces[0], last))
    assert np.exp(np.abs(np.diff(np.log(spaces))).max()) == pytest.approx(1.5, abs=0.1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("conc=4e15", "cnoc=4e15", "'cnoc' is not a setting of doping.*conc"),
        ("conc=4e15", "", "needs conc="),
        ("conc=4e15", "conc", "needs a value"),
        ("unif n.type", "n.type", "just one of uniform"),
        ("unif n.type", "ascii infile=a.txt", "not read from a file"),
        ("x.h=0.75", "x=0.75", "could be x.high or x.low"),
        ("+ models", "+ modells", "not a card.*models"),
        ("tn=20n", "tn=0", "tn is 0; it must be above 0"),
        ("w=3 n=8", "w=3 n=2.5", "whole number"),
        ("w=3 n=8", "w=3", "cannot be spaced"),
        ("w=3 n=8", "w=3 n=1e12", "limit of 10,000 nodes"),
        ("w=3 n=8", "w=3 h.s=1n", "limit of 10,000 nodes"),
        ("w=3 n=8", "w=3 n=900", "limit of 10,000 nodes"),
        ("w=3 n=8", "w=3 n=8\n+ x.mesh l=2 n=12", "not beyond the one before"),
        ("+ y.mesh w=4 n=16\n", "", "Add y.mesh"),
        ("level=2", "level=1", "y.mesh.*level=2"),
        ("level=2", "level=3", "from 1 to 2"),
        ("num=1 material=1", "num=1 material=2", "names a material that no card has"),
        ("num=2 y.l=4", "num=3 y.l=4", "number from 1 to 2"),
        ("num=2 y.l=4", "num=2 x.h=0", "overlaps"),
        ("+ electrode num=2 y.l=4\n", "", "electrode 2"),
        ("x.l=0 x.h=1 ", "x.l=1 x.h=0 ", "low x above its high"),
        ("+ models", "+ boundary domain=2\n+ models", "domain that is not there"),
    ],
)
def test_a_faulty_model_is_refused_with_its_cause(old, new, message, load):
    assert old in PLANAR_DIODE
    with pytest.raises(cs.ModelError, match=f"line 4: .*{message}"):
        load(f"V1 a 0 1\nD1 a 0 m\n{PLANAR_DIODE.replace(old, new)}")


def test_its_noise_is_refused_rather_than_left_out(load):
    with pytest.raises(cs.ModelError, match="noise is not modelled"):
        load(f"V1 a 0 1\nR1 a b 1k\nD1 b 0 m\n{POWER_DIODE}").noise("v(b)", [1e3])
