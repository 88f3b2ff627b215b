import math

import numpy as np
import pytest

import cosim as cs
from circuits.model.circuit import directives_of
from circuits.netlist.reader import read_netlist


def level(load, text, node="out"):
    return load(text).operating_point()[f"v({node})"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("4k7", 4700),
        ("2R2", 2.2),
        ("10uF", 1e-5),
        ("3\u00b5", 3e-6),
        ("1Meg", 1e6),
        ("2mil", 50.8e-6),
        ("-.5e1V", -5),
        ("{(-2)**3}", -8),
        ("{-2**2}", -4),
        ("'2 ^ -1 + 7 % 4'", 3.5),
        ("{1 < 2 ? 0 ? 5 : 6 : 7}", 6),
        ("{0 ? 1 : 0 ? 2 : 3}", 3),
        ("{if(2 >= 2 & 1 != 2, {3}, 1/0)}", 3),
        ("{limit(5, 3, -1) + max(1, 2, 4) + min(1, 2)}", 8),
        ("{pwr(-4, 0.5) - 10 * pwrs(-4, 0.5)}", 22),
        ("{table(1.5, 1, 10, 2, 20) + table(9, 1, 1, 2, 2)}", 17),
        ("{log(e) + ln(e) + log10(1k) + sgn(-3) + u(2) + uramp(-2)}", 5),
        ("{int(-2.7) + floor(-2.7) + ceil(2.2) + temp}", 25),
        ("{asin(1) + atan(1) + acos(0)}", 1.25 * math.pi),
    ],
)
def test_values(load, text, expected):
    assert load(f"V1 out 0 {text}")["v1"].value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("E1 out 0 a 0 4", 8),
        ("E1 out 0 (a,b) -4", 4),
        ("E1 out 0 POLY(1) a 0 0 4", 8),
        ("E1 out 0 POLY(2) (a,0) (b,0) 1 0 0 1 10 100 1000", 1 + 4 + 60 + 900 + 8000),
        ("E1 out 0 VALUE = { v(a) * V(b) }", 6),
        ("E1 out 0 VALUE {v(b,a)}", 1),
        ("E1 out 0 vol='v(a)+1'", 3),
        ("E1 out 0 TABLE {v(a)} = (0,0) (4,1)", 0.5),
        ("E1 out 0 TABLE { v(a) } ((0,0) (1,7))", 7),
        ("E1 out 0 a 0 table=(0,0, 4,2)", 1),
        ("G1 0 out a 0 3", 6),
        ("G1 0 out a 0 3 m=2", 12),
        ("F1 0 out Va 3", -6),
        ("F1 0 out POLY(1) Va 0 0 1", 4),
        ("H1 out 0 Va 5", -10),
        ("B1 out 0 V = v(a) > 1 ? i(Ra) * 2 : 0", 4),
        ("B1 out 0 V=i(D1)\nD1 c 0 d\nI1 0 c 3m\n.model d D", 3e-3),
        ("B1 0 out I=v(a)**3 tripdv=1", 8),
        ("R2 a out R={v(b)}", 0.5),
        ("R2 a out 1 tc=0.1,0.01\n.temp 37", 0.5),
        ("R2 a out rm 1\n.model rm RES(R=2 TC1=0.05)\n.options temp=37", 0.5),
        ("R2 a out 6 m=2", 0.5),
        ("R2 a Net-(R2-Pad2) 1\nR3 Net-_R2-Pad2_ out 2\n.PROBE/CSDF\n.lib", 0.5),
        ("R2 a out {x}\n.param x 1 + 4 / 2", 0.5),
        ("L1 a out 1m Rser=3", 0.5),
        ("V2 out 0 8 Rser=3", 2),
        ("S1 a out b 0 s\n.model s SW(VT=2 RON=3)", 0.5),
        ("S1 a out b 0 s\n.model s VSWITCH(VON=4 VOFF=2 RON=1 ROFF=9)", 0.5),
        ("S1 a out b 0 s\n.model s SW(VT=3 VH=-1 RON=1 ROFF=9)", 0.5),
        ("W1 a out Va s\n.model s CSW(IT=-3 RON=3)", 0.5),
        ("D1 b out d\n.model d D(Ron=1 Vfwd=0.6)", 1.2),
        ("X1 a out half r=3\n.subckt half p gnd PARAMS: r=1\nR1 p gnd {r}\n.ends", 0.5),
        ("X1 a out half {r=3}\n.subckt half p n\nR1 p n {r}\n.ends", 0.5),
        ("X1 a out half m=2\n.subckt half p n\nR1 p n 6\n.ends", 0.5),
        ("R2 a out {f(y)}\n.param y = x + 1, x=0.5\n.func f(z) {2*z}", 0.5),
        ("R2 a\n* between\n+ out $ note\n+ 3 ; note", 0.5),
    ],
)
def test_each_way_to_write_an_element(load, line, expected):
    text = f"Va a 0 2\nRa a 0 1\nVb b 0 DC 3\nRload out 0 1\n{line}"
    assert level(load, text) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            "PULSE(0 2 1m 1m 1m 0 2m)",
            lambda t: np.where(t < 1e-3, 0, 2 - 2 * abs((t / 1e-3 - 1) % 2 - 1)),
        ),
        ("PWL(0 0 1m 2 2m 0) r=0", lambda t: 2 - 2 * abs(t / 1e-3 % 2 - 1)),
        ("PWL REPEAT FOREVER (0 0 1m 2 2m 0) ENDREPEAT", lambda t: 2 - 2 * abs(t / 1e-3 % 2 - 1)),
        ("PWL(0,0 1m,1 +1m,3)", lambda t: np.interp(t, [0, 1e-3, 2e-3], [0, 1, 3])),
        ("DC 7 SINE(1 2 500 0 0 90) AC 1", lambda t: 1 + 2 * np.cos(1e3 * np.pi * t)),
        ("SINE(0 1 1k 0 0 0 2)", lambda t: np.sin(2e3 * np.pi * t) * (t < 2e-3)),
        ("EXP(0 1 0 1m 1 1)", lambda t: 1 - np.exp(-t / 1e-3)),
    ],
)
def test_waveforms(load, source, expected):
    result = load(f"V1 a 0 {source}\nR1 a 0 1\n.tran 7m").run()
    assert result["v(a)"] == pytest.approx(expected(result.time), abs=1e-6)


def test_ddt_and_idt(load):
    text = "V1 a 0 SIN(0 1 1)\nB1 d 0 V=ddt(v(a)**2)\nB2 i 0 V=idt(v(a), 3)\n.tran 1m 1"
    result = load(text).run()
    angle = 2 * np.pi * result.time
    assert result["v(d)"] == pytest.approx(2 * np.pi * np.sin(2 * angle), abs=0.05)
    assert result["v(i)"] == pytest.approx(3 + (1 - np.cos(angle)) / (2 * np.pi), abs=1e-4)


def test_a_narrow_pulse_in_an_expression_is_not_stepped_over(load):
    text = "B1 0 a I=(time > 0.3) & (time < 0.3 + 1u)\nC1 a 0 1u\n.tran 1 uic"
    assert load(text).run()["v(a)"][-1] == pytest.approx(1.0, rel=1e-3)


def test_startup_ramps_the_sources_from_zero(load):
    result = load("V1 a 0 10\nR1 a b 1k\nC1 b 0 1u\n.tran 0 1m 0 startup").run()
    assert result["v(a)"] == pytest.approx(10 * np.minimum(result.time / 20e-6, 1))
    assert result["v(b)"][-1] == pytest.approx(10 * (1 - math.exp(-0.99)), rel=1e-3)


def test_ic_holds_a_node_and_a_coil_for_the_operating_point(load):
    text = (
        "C1 a 0 1u\nR1 a 0 1k\nL1 b 0 1m\nR2 b 0 1\n.ic V(a)=2 I(L1)=3\n.tran 1m\n.print tran i(l1)"
    )
    result = load(text).run()
    assert [result["v(a)"][-1], result["i(l1)"][-1]] == pytest.approx(
        [2 / math.e, 3 / math.e], rel=1e-3
    )


def test_a_part_in_a_subcircuit_reads_its_own_units(load):
    sim = load(
        ".param ohms=2\nV1 a 0 12\nX1 a drive k=0.1\n.subckt drive p k=1\n"
        'XM p 0 DC_Motor Resistance={ohms*2} inductance=238uH kt={k} inertia="10 g*cm^2"\n.ends'
    )
    assert (sim["x1.xm"].inductance, sim["x1.xm"].inertia) == pytest.approx((238e-6, 1e-6))
    assert sim.operating_point(mechanism="held")["i(v1)"] == pytest.approx(-3.0)
    assert sim.run(0.05)["x1.xm.speed"][-1] == pytest.approx(120.0, rel=1e-3)


def test_a_subcircuit_wins_over_a_part_of_its_name(load):
    assert level(
        load, "I1 0 out 1\nX1 out 0 dc_motor\n.subckt dc_motor a b\nR1 a b 5\n.ends"
    ) == pytest.approx(5)


def test_includes_are_found_as_windows_finds_them(load, tmp_path):
    (tmp_path / "My Models").mkdir()
    (tmp_path / "My Models" / "Parts.LIB").write_text(".include more.inc\n.end\n")
    (tmp_path / "My Models" / "more.inc").write_bytes(b".param a=2 ; 1 \xb5F\r\n")
    (tmp_path / "corners.lib").write_text(
        ".lib slow\n.param b=3\n.endl\n.lib fast\n.param b=5\n.endl"
    )
    text = '.inc "my models\\parts.lib"\n.lib corners.lib fast\n.lib C:\\nowhere\\standard.dio\n'
    assert level(load, text + "V1 out 0 {a*b}") == 10
    with pytest.raises(cs.ModelError, match=r"no model 'BAT54'.*standard\.dio was not found"):
        load(text + "D1 a 0 BAT54")


def test_a_control_block_runs_nothing_but_gives_its_tran(load, tmp_path):
    sim = load(f"V1 a 0 1\n.control\nshell touch {tmp_path / 'ran'}\ntran 1u 2m\n.endc")
    assert sim.run().time[-1] == 2e-3
    assert not (tmp_path / "ran").exists()


def test_a_control_block_after_the_end_gives_only_an_analysis_that_is_lacking(load):
    script = ".end\n.control\ntran 1u 2m\n.endc"
    assert load(f"V1 a 0 1\n{script}").circuit.stop == 2e-3
    with pytest.warns(cs.CosimWarning, match="after .end"):
        assert load(f"V1 a 0 1\n.tran 1m\n{script}").circuit.stop == 1e-3


def test_parameters_can_be_replaced(load, tmp_path):
    load(".param a=1 b={2*a}\nV1 out 0 {b}")
    assert directives_of(read_netlist(tmp_path / "test.cir", {}, {"A": "2k"})).parameters == {
        "a": 2e3,
        "b": 4e3,
    }
    with pytest.raises(cs.UnknownNameError, match=r"no .param 'c'"):
        read_netlist(tmp_path / "test.cir", {}, {"c": 1})


def doubling(line, levels):
    return "\n".join(line.format(k=k, n=k + 1) for k in range(levels))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A1 a b c gate", "line 2: There is no model 'gate'"),
        ("Z1 d g 0 m", "MESFETs"),
        ("E1 a 0 FREQ {v(b)} = (0, 0, 0)", "FREQ"),
        ("M1 d g 0 0 m\n.model m NMOS level=49", "line 3: .*BSIM"),
        ("D1 a 0 d1n414\n.model D1N4148 D", "Did you mean 'd1n4148'"),
        ("D1 a 0 q\n.model q NPN", "starts with Q"),
        ("D1 a 0 d\n.model d D(IS=10 n RS=1)", "line 3: .*did you mean 10n"),
        ("R1 a 0", "R1 is missing its value"),
        ("R1 a 0 1.2.3", "not a number"),
        ("R1 a 0 {rr}\n.param r=1", "'rr' has no value.*Did you mean 'r'"),
        ("R1 a 0 {1/0}", "not finite"),
        ("R1 a 0 {1+", "never closed"),
        ("R1 a 0 1\nr1 a 0 2", "line 3: The name r1 is taken"),
        ("V1 a 0 PWL(0 0 1)", "pairs"),
        ("B1 a 0 V=__import__(1)", "not supported"),
        ("R1 a 0 {a}\n.param a={b} b={a}", "defined by itself"),
        ("R1 a 0 {f(1)}\n.func f(x) {f(x)}", "nested"),
        ("R1 a 0 {" + "(" * 5000 + "1" + ")" * 5000 + "}", "nested"),
        (
            "R1 a 0 {f0(1)}\n.func f30(x) x\n" + doubling(".func f{k}(x) f{n}(x)+f{n}(x)", 30),
            "limit",
        ),
        ("X1 a s\n.subckt s p\nX1 p t\n.ends\n.subckt t p\nX1 p s\n.ends", "recursive"),
        ("X1 a s0\n" + doubling(".subckt s{k} p\nX1 p s{n}\nX2 p s{n}\n.ends", 40), "limit"),
        ("X1 a s0\n" + doubling(".subckt s{k} p\nX1 p s{n}\n.ends", 2000), "limit"),
        ("X1 a b s\n.subckt s p\n.ends", "has 2 nodes.*1 pins: p"),
        (".subckt s p\nR1 p 0 1", "line 2: .*no .ends"),
        (".include test.cir", "cycle: test.cir > test.cir"),
        (".include nothing.inc", "no file 'nothing.inc'"),
        (".trann 1m", "Did you mean '.tran'"),
        (".dc V1 0 1 1e-12", "limit"),
        ("XM a 0 dc_motor inertia=10 g", 'did you mean "10 g", in quotes'),
        ("XM a 0 dc_motor kt=1 resistance=1 KT=2", "kt is given twice"),
        ("U1 a 0 b c h_bridge frequency=20k", "Name it XU1"),
        ("* nothing", "no elements"),
        ("X1 a 0 fan", "--parts"),
        ("R1 a 0 4,7k", r"Write 4\.7k"),
        ("J1 __J1", "exclude it from simulation"),
        (".param T=1\nV1 a 0 PULSE(0 1 0 0 0 T/2 T)", "in braces"),
        (".print tran v(a)*i(V1)", "line 2: .*not expressions"),
        (".param s=90rpm\nXM a 0 dc_motor kt=1 resistance=1 max_speed={2*s}", r"Write 9\.42"),
    ],
    ids=lambda value: value[:20],
)
def test_faults_are_named(load, text, message):
    with pytest.raises(cs.ModelError, match=message):
        load(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Q1 a a 0 q\nQ2 a a 0 q\n.model q NPN(RCO=2 KF=1 mfg=Some One Vceo=40)", "q: rco is not"),
        ("M1 a a 0 m\n.model m VDMOS(RD=-1m)", "rd is negative"),
        ("L1 a 0 1m Rsr=2", "rsr is not modelled.*Did you mean 'rser'"),
        ("V1 a 0 SIN(0 1 1MHz)", "millihertz"),
        ("C1 a 0 1u ic=5\n.tran 1m", "ic= of C1 has no effect"),
        ("X1 a s gian=2\n.subckt s p gain=1\nR1 p 0 {gain}\n.ends", "Did you mean 'gain'"),
        (".step param r 1 5 1\nR1 a 0 {r}", "one run, with r = 1"),
        ("R1 a 0 1\n.end\nR2 a 0 1\n.tran 1", "line 4: .*after .end"),
        (".param f=2MHz", "Write 2MEG"),
        ("X1 a s c=5F\n.subckt s p c=1\nC1 p 0 {c}\n.ends", "femto"),
        ("X1 a s r=5M\n.subckt s p r=1\nR1 p 0 {r}\n.ends", "5MEG"),
        ("V1 a 0 SIN(0 2,5 50)", r"Write 2\.5"),
        ("E1 a 0 b 0 2,5", r"Write 2\.5"),
        (".tran 0,5", r"Write 0\.5"),
        (".tran 10m 1u", "before one step"),
        ("X1 a b s\n.subckt s p p\nR1 p 0 1\n.ends", "listed twice; inside X1, it stands for a"),
        (".global p\nX1 a s\n.subckt s p\nR1 p 0 1\n.ends", "also a global node"),
    ],
)
def test_nothing_is_dropped_in_silence(load, text, message):
    with pytest.warns(cs.CosimWarning, match=message) as caught:
        load(text)
    assert len(caught) == 1


@pytest.mark.parametrize(
    "text",
    [
        "V1 a 0 SIN(0,2,50)",
        "V1 a 0 PULSE(0, 5, 0, 1u,1u,1m,2m)",
        "V1 a 0 PWL(0,0 1,5 2,5 3,0)",
        "E1 1,0 2,0 10",
        "R1 a 0 1\n.end\nThat is all of version 2.\n.end",
    ],
)
def test_what_is_no_slip_draws_no_warning(load, text):
    assert not load(text)._runner.warnings


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (".param s=3000rpm\n{motor} max_speed={{s}}", 100 * math.pi),
        (".param s=3000rpm t={{s}}\n{motor} max_speed=t", 100 * math.pi),
        (".subckt s a v=1\n{motor} max_speed={{v}}\n.ends\nX1 a s v=3000rpm", 100 * math.pi),
        (".param s=2k\n{motor} max_speed=s/4+1", 501),
    ],
)
def test_a_parts_value_keeps_its_unit_by_way_of_parameters(load, lines, expected):
    (motor,) = load(lines.format(motor="XM a 0 dc_motor kt=1 resistance=1")).circuit
    assert motor.max_speed == pytest.approx(expected)


@pytest.mark.parametrize(
    "text",
    [
        ".temp 127\nR1 a 0 1",
        "title\nR1 a 0 1\n.control\noption temp=127\nop\noption temp=0\nop\n.endc",
        "title\nR1 a 0 1\n.control\nset color0=white\nset temp = 127\nop\n.endc",
    ],
)
def test_a_temperature_is_found_wherever_it_is_set(tmp_path, text):
    (tmp_path / "a.cir").write_text(text)
    assert cs.load(tmp_path / "a.cir").circuit.temperature == pytest.approx(400.15)


def test_an_element_that_a_lib_line_leaves_out_draws_a_warning(load, tmp_path):
    (tmp_path / "load.inc").write_text("R2 a 0 1\n")
    with pytest.warns(cs.CosimWarning, match="use .include"):
        load("V1 a 0 1\n.lib load.inc")


@pytest.mark.parametrize(("name", "remedy"), [("a.URDF", "--urdf"), ("a.asc", "SPICE Netlist")])
def test_a_file_of_another_kind_is_named(name, remedy):
    with pytest.raises(cs.ModelError, match=remedy):
        cs.load(name)


def test_an_element_in_the_title_draws_a_warning(tmp_path):
    (tmp_path / "a.cir").write_text("V1 a 0 5\nR1 a 0 1k\n")
    with pytest.warns(cs.CosimWarning, match="first line of a netlist is its title"):
        cs.load(tmp_path / "a.cir")


def test_a_library_places_models_and_subcircuits(tmp_path):
    (tmp_path / "vendor.lib").write_text(
        ".subckt AMP in out params: gain=2\nE1 out 0 in 0 {gain}\n.ends\n.model DX D(IS=1n N=2)\n"
    )
    library = cs.SpiceLibrary(tmp_path / "vendor.lib")
    sim = cs.Simulation()
    sim.add(cs.CurrentSource("I1", "0", "a", 1e-3), library["dx"]("D1", "a", "0", area=10))
    sim.add(library["AMP"]("U1", "a", "b", gain="1k"))
    assert library.pins("amp") == ("in", "out")
    assert sim.run(1e-3)["v(b)"][-1] == pytest.approx(2e3 * 0.025865 * math.log(1e5), rel=1e-4)
    with pytest.raises(cs.ModelError, match="Did you mean 'gain'"):
        library["AMP"]("U2", "a", "b", gian=3)


def test_ltspices_loose_spellings(load):
    sim = load("V1 a 0 PWL(0 0 1 0 + 2 5)\nL\u00a7T1 a 0 1\nL2 b 0 1\nK1 T1 L2 1.")
    assert (sim["V1"].value.points[-1], sim["K1"].inductors) == ((3, 5), ("l\u00a7t1", "l2"))


@pytest.mark.parametrize("rest", ["x4 Rser=.2", "V=35 Rser=.2 x4"])
def test_ltspices_count_puts_copies_in_parallel(load, rest):
    capacitor = load(f"C1 x1 x2 68u {rest}")["C1"]
    assert (capacitor.capacitance, capacitor.series_resistance) == pytest.approx((272e-6, 0.05))


def test_a_line_whose_value_is_one_parameter_reads_as_the_same_line_in_full():
    text = "Cells\n.param big=2M\n.subckt cell a r=1k\nR1 a 0 {r}\nR2 a 0 {(r)}\n.ends\nV1 a 0 1\n"
    with pytest.warns(cs.CosimWarning, match="milliohm") as caught:
        sim = cs.loads(text + "X1 a cell r={3*4}\nX2 a cell\nX3 a cell r=-5\nR9 a 0 {BIG}\n")
    assert len(caught) == 1
    for name in ("r1", "r2"):
        assert [sim[f"x{k}.{name}"].resistance for k in (1, 2, 3)] == [12.0, 1000.0, -5.0]
    with pytest.raises(cs.ModelError, match=r"line 8: 'none' has no value"):
        cs.loads(text + "R3 a 0 {none}\n")
