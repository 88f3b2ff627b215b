"""Logic by its truth tables and its delays, in each dialect and as parts."""

import itertools

import numpy as np
import pytest

import cosim as cs

BRIDGES = """
.model in adc_bridge(in_low=0.5 in_high=0.5 rise_delay=0 fall_delay=0)
.model out dac_bridge(t_rise=0 t_fall=0)
"""
# a, b and c count in binary, one step a microsecond.
COUNTING = "".join(
    f"V{name} v{name} 0 PULSE(0 1 {n}u 1f 1f {n}u {2 * n}u)\n"
    for name, n in zip("abc", (1, 2, 4), strict=True)
)
ROWS = [row[::-1] for row in itertools.product((0, 1), repeat=3)]
TRUTHS = {
    "and": all,
    "nand": lambda row: not all(row),
    "or": any,
    "nor": lambda row: not any(row),
    "xor": lambda row: sum(row) % 2,
    "xnor": lambda row: 1 - sum(row) % 2,
}


def run(text, stop="8u", **settings):
    return cs.loads(f"Logic\n{text}{BRIDGES}.tran {stop}\n", **settings).run()


def middles(result, name, count=8):
    return np.interp((np.arange(count) + 0.5) * 1e-6, result.time, result[name]).round(6).tolist()


def counted(text, **settings):
    return run(f"{COUNTING}Ain [va vb vc] [a b c] in\nAout [y] [vy] out\n{text}\n", **settings)


@pytest.mark.parametrize("name", TRUTHS)
def test_a_gate_follows_its_truth_table_in_every_form(name):
    wanted = [float(TRUTHS[name](row)) for row in ROWS]
    assert middles(counted(f"A1 [a b c] y g\n.model g d_{name}"), "v(vy)") == wanted
    assert middles(run(f"{COUNTING}X1 va vb vc y {name}_gate high=1"), "v(y)") == wanted
    if "x" not in name:
        pspice = f"U1 {name}(3) $G_DPWR $G_DGND a b c y D0_GATE IO_STD"
        assert middles(counted(pspice), "v(vy)") == wanted
        outputs, function = ("y 0", name[1:]) if name[0] == "n" else ("0 y", name)
        assert middles(run(f"{COUNTING}A1 va 0 vb 0 vc {outputs} 0 {function}"), "v(y)") == wanted


def test_ltspices_xor_is_high_for_exactly_one_input():
    result = run(f"{COUNTING}A1 va vb vc 0 0 0 y 0 XOR")
    assert middles(result, "v(y)") == [float(sum(row) == 1) for row in ROWS]


def test_a_table_an_expression_and_inverted_ports():
    wanted = [float((a and not b) or c) for a, b, c in ROWS]
    for text in (
        'A1 [a b c] y g\n.model g d_lut(table_values="01001111")',
        "A1 [a ~b] ~m g\nA2 [m ~c] ~y g\n.model g d_and",
        "U1 LOGICEXP(3,1) p g a b c y D0_GATE IO_STD LOGIC: m = {a & ~b} y = {(m | c) ^ '0}",
    ):
        assert middles(counted(text), "v(vy)") == wanted


def test_an_edge_is_exact_on_a_slow_ramp_and_after_each_delay():
    result = run(
        """V1 x 0 PWL(0 0 1m 1 2m 0)
        A1 [x] [a] slow
        .model slow adc_bridge(in_low=0.3 in_high=0.7 rise_delay=1u fall_delay=2u)
        A2 a b g
        .model g d_buffer(rise_delay=10u fall_delay=20u)
        A3 [b] [y] ramp
        .model ramp dac_bridge(out_low=0 out_high=4 t_rise=8u t_fall=4u)""",
        "2m",
    )
    assert result.crossings("v(y)", 1) == pytest.approx([313e-6, 1723e-6], abs=1e-10)
    assert result.crossings("v(y)", 3) == pytest.approx([713e-6, 1323e-6], abs=1e-10)


@pytest.mark.parametrize(("inertial", "edges"), [("false", 6), ("true", 0)])
def test_pulses_pass_through_a_long_delay_unless_it_is_inertial(inertial, edges):
    result = run(
        "V1 x 0 PULSE(0 1 1u 1f 1f 100n 200n 3)\nA1 [x] [a] in\nA2 a y g\nA3 [y] [vy] out\n"
        f".model g d_buffer(rise_delay=3u fall_delay=3u inertial_delay={inertial})"
    )
    assert result.crossings("v(vy)", 0.5) == pytest.approx(
        4e-6 + 1e-7 * np.arange(edges), abs=1e-11
    )


def test_a_bus_is_pulled_driven_or_fought_over():
    text = "A1 $d_lo a y t\nA2 $d_hi b y t\n.model t d_tristate\n"
    assert middles(counted(text + "A3 y p\n.model p d_pullup"), "v(vy)", 4) == [1, 0, 1, 0.5]
    assert middles(counted(text), "v(vy)", 4) == [0.5, 0, 1, 0.5]
    wired = "A1 a y c\nA2 b y c\n.model c d_open_c\nA3 y p\n.model p d_pullup"
    assert middles(counted(wired), "v(vy)", 4) == [0, 0, 0, 1]


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("A1 b a null null y null m\n.model m d_tff", [0, 0, 0, 1, 1, 1, 1, 0]),
        ("A1 a c null null y null m\n.model m d_dlatch(ic=1)", [1, 1, 1, 1, 0, 1, 0, 1]),
        ("A1 b c a null null y null m\n.model m d_jkff", [0, 0, 0, 1, 1, 0, 0, 1]),
        ("A1 b c a null null y null m\n.model m d_srff", [0, 0, 0, 1, 1, 0, 0, 0.5]),
        ("A1 n a null c y n m\n.model m d_dff", [0, 1, 1, 0, 0, 0, 0, 0]),
        ("A1 a y m\n.model m d_fdiv(div_factor=3)", [0, 1, 1, 0, 0, 0, 0, 1]),
        ("U1 JKFF(1) p g $D_HI $D_HI a $D_HI $D_HI y $D_NC D0_EFF IO", [0, 0, 1, 1, 0, 0, 1, 1]),
    ],
)
def test_what_remembers(line, wanted):
    assert middles(counted(line), "v(vy)") == wanted


def counter(clock, bits=16):
    stages = "".join(f"A{k} n{k + 1} n{k} null null q{k} n{k + 1} ff\n" for k in range(bits))
    return f"{clock}\n{stages}.model ff d_dff\nAout [q{bits - 1}] [y] out\n"


OSCILLATOR = "Aclock 0 n0 clock\n.model clock d_osc(cntl_array=[0 1] freq_array=[1meg 1meg])"


PULSE = "V1 c 0 PULSE(0 1 500n 2n 2n 400n 1u)\nAclock [c] [n0] in"


def test_a_clock_source_is_stepped_only_if_it_is_read():
    result = run(counter(PULSE, 1), "2u")
    assert result.crossings("v(c)", 0.5) == pytest.approx(np.array([501, 903, 1501, 1903]) * 1e-9)
    assert result.crossings("v(y)", 0.5) == pytest.approx([503e-9, 1503e-9], abs=1e-11)
    sim = cs.loads(f"Clock\n{counter(PULSE, 1)}{BRIDGES}", record=["v(y)"])
    sim.run(1e-5)
    with pytest.raises(cs.ModelError, match="Add it to record"):
        sim.read("v(c)")
    with pytest.raises(cs.ModelError, match="V1 is a clock"):
        sim["V1"].value = 0


@pytest.mark.parametrize("clock", [OSCILLATOR, PULSE])
def test_a_counter_needs_time_points_only_for_what_is_seen(clock):
    text = counter(clock).replace("[y] out", "[y] ramp\n.model ramp dac_bridge")
    result = run(text, "70m", record=["v(y)"])
    ripple = 1e-9 + 16 * 2e-9 + 0.5e-9
    wanted = (np.array([2**15, 2**16]) - 0.5) * 1e-6 + ripple
    assert result.crossings("v(y)", 0.5) == pytest.approx(wanted, abs=1e-11)
    assert result.statistics["steps"] < 400


def test_an_input_that_changes_winds_back_the_logic_that_ran_ahead():
    """The clock is gated by a slow ramp, which the logic cannot foresee."""
    gated = (
        OSCILLATOR.replace("n0", "free")
        + "\nV1 x 0 PWL(0 1 200.2u 0 800.2u 0 1m 1)\nAin [x] [on] in\n"
        + "Ag [free on] n0 g\n.model g d_and"
    )
    result = run(counter(gated, 8), "1m", record=["v(y)", "d(q6)"])
    assert result.crossings("v(y)", 0.5) == pytest.approx([927.5e-6], abs=1e-7)
    assert result.crossings("d(q6)", 0.5) == pytest.approx([63.5e-6, 927.5e-6, 991.5e-6], abs=1e-7)


def test_a_snapshot_and_a_changed_parameter_carry_the_logic_along():
    sim = cs.Simulation()
    sim.add(cs.LogicClock("U1", "clock", frequency=1e6), cs.Resistor("R1", "q2", "0", 1e3))
    sim.add(cs.BinaryCounter("U2", "clock", "0", "q0", "q1", "q2", output_resistance=0))
    sim.run(5.2e-6)
    saved, first = sim.snapshot(), sim.run(20e-6)["v(q2)"].copy()
    sim.restore(saved)
    assert np.array_equal(sim.run(20e-6)["v(q2)"], first)
    sim["R1"].resistance = 50
    edges = sim.run(20e-6).crossings("v(q2)", 2.5)
    assert edges == pytest.approx(3.51e-6 + 4e-6 * np.arange(11), abs=1e-10)


def test_a_net_between_parts_has_a_voltage_and_an_expression_can_read_it():
    result = run(f"{COUNTING}X1 va m not_gate high=1\nX2 m n not_gate high=1\nB1 y 0 V=3*v(n)")
    assert middles(result, "v(m)", 4) == [1, 0, 1, 0]
    assert middles(result, "v(y)", 4) == [0, 3, 0, 3]


def test_parts_of_different_levels_meet_on_a_node():
    result = run(f"{COUNTING}X1 va m logic_buffer high=1\nX2 m y logic_buffer high=5")
    assert result["v(m)"].max() == 1 and result["v(y)"].max() == 0


def test_a_ring_oscillates_and_a_latch_through_nodes_settles():
    ring = "".join(f"X{k} n{k} n{(k + 1) % 3} not_gate delay=100n\n" for k in range(3))
    edges = run(ring).crossings("v(n0)", 2.5, direction="rising")
    assert np.diff(edges) == pytest.approx(600e-9)
    result = run("V1 s 0 0\nA1 s qb 0 0 0 q 0 0 OR td=1n\nA2 s q 0 0 0 qb 0 0 OR td=1n")
    assert np.ptp(result["v(q)"]) == 0 and result["v(q)"][0] + result["v(qb)"][0] == 1


def test_an_oscillator_follows_the_integral_of_its_control():
    result = run(
        "V1 x 0 PWL(0 0 1m 1)\nA1 x a m\nA2 [a] [y] out\n"
        ".model m d_osc(cntl_array=[0 1] freq_array=[0 20k] rise_delay=0 fall_delay=0)",
        "0.99m",
    )
    wanted = np.sqrt(0.5 * np.arange(1, 20) / 1e7)
    assert result.crossings("v(y)", 0.5) == pytest.approx(wanted, rel=1e-4)


def test_one_shots_and_samples():
    result = run(
        f"""{COUNTING}Vr r 0 PWL(0 0 8u 8)
        X1 va 0 once one_shot width=2.5u high=1 delay=0
        X2 va 0 again one_shot width=2.5u high=1 delay=0 retriggerable=1
        X3 r va held sample_and_hold high=1
        A1 r 0 0 vb 0 0 tracked 0 SAMPLEHOLD"""
    )
    assert result.crossings("v(once)", 0.5) == pytest.approx(
        [1e-6, 3.5e-6, 5e-6, 7.5e-6], abs=1e-10
    )
    assert result.crossings("v(again)", 0.5) == pytest.approx([1e-6], abs=1e-10)
    assert middles(result, "v(held)") == pytest.approx([0, 1, 1, 3, 3, 5, 5, 7], abs=1e-4)
    assert middles(result, "v(tracked)") == pytest.approx(
        [0, 0, 2.5, 3.5, 4, 4, 6.5, 7.5], abs=1e-4
    )


def test_a_schmitt_trigger_with_an_rc_has_the_period_of_its_thresholds():
    period = 1e-4 * 2 * np.log(0.7 / 0.3)
    for line in (
        "A1 c 0 0 0 0 y 0 0 SCHMITT Vt=0.5 Vh=0.2 Rout=1m",
        "X1 c y schmitt_trigger high=1 hysteresis=0.4 inverting=1 delay=0 output_resistance=0",
    ):
        edges = run(f"{line}\nR1 y c 10k\nC1 c 0 10n", "1m uic").crossings("v(y)", 0.5)
        assert edges[-1] - edges[-3] == pytest.approx(period, rel=1e-3)


def test_files_of_stimuli_and_of_states(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "up.txt").write_text("* time up\r\n0 1s\r\n4.2us 0S\r\n")
    (tmp_path / "states.txt").write_text(
        "0 0s 0 -> 2\n 1 -> 1\n1 0s 0 -> 0\n 1 -> 2\n2 1s U -> 0\n"
    )
    result = counted(
        'A1 [up] s\n.model s d_source(input_file="up.txt")\n'
        'A2 [up] a null [y] m\n.model m d_state(state_file="states.txt")'
    )
    assert middles(result, "v(vy)") == [0, 0, 0, 1, 1, 0, 0, 1]


@pytest.mark.parametrize(
    ("text", "error", "words"),
    [
        (
            "A1 [a y] y g\n.model g d_nand(rise_delay=0 fall_delay=0)",
            cs.SimulationError,
            "A1 is in a loop",
        ),
        (
            f"{OSCILLATOR}\nA1 n0 y g\n.model g d_buffer(rise_delay=1 fall_delay=1)",
            cs.SimulationError,
            "through A1",
        ),
        ("A1 [a b] g\n.model g d_and", cs.ModelError, "port 'out'"),
        ("A1 a y g\n.model g d_cosim", cs.ModelError, "'d_cosim' is not supported"),
        ("A1 %v a y g\n.model g d_buffer", cs.ModelError, "cannot be %v"),
        ("U1 ROM(1,1) p g a y", cs.ModelError, "ROM is not supported"),
    ],
)
def test_what_cannot_run_is_named(text, error, words):
    with pytest.raises(error, match=words):
        counted(text, stop="1m")


def test_a_net_that_nothing_drives_draws_a_warning():
    with pytest.warns(cs.CosimWarning, match="Nothing drives 'bb'"):
        counted("A1 [a bb] y g\n.model g d_and")


def test_a_three_state_net_lets_go_of_its_node():
    result = counted("A1 a b y t\n.model t d_tristate\nV1 s 0 1\nR1 s y 980")
    assert middles(result, "v(y)", 4) == pytest.approx([1, 1, 0.02, 3.254])


def test_a_memory_reads_back_what_was_written():
    """Address a is written with its own complement while c is low."""
    result = counted("A1 [~a] [y] [a] ~c [$d_hi] m\n.model m d_ram")
    assert middles(result, "v(vy)") == [0.5] * 4 + [1, 0, 1, 0]


def test_real_nets_add_up_as_a_sampled_filter():
    """y takes 1 + y / 2 at each rise of a."""
    result = run(
        f"""{COUNTING}Ain [va] [a] in
        A1 $d_hi null x one
        A2 x a r hold
        A3 r x half
        A4 r y volts
        .model one d_to_real
        .model hold real_delay
        .model half real_gain(gain=0.5)
        .model volts real_to_v"""
    )
    assert middles(result, "v(y)")[1::2] == [1, 1.5, 1.75, 1.875]


@pytest.mark.parametrize("delays", [(1e-9, 1e-9), (30e-9, 4e-9), (1e-9, 700e-9)])
@pytest.mark.parametrize("inertial", ["true", "false"])
def test_a_clock_comes_through_a_bridge_as_any_other_voltage_does(delays, inertial):
    """A source that counts its cycles is no clock, so the circuit finds its crossings."""
    model = "adc_bridge(rise_delay={} fall_delay={} inertial_delay={})".format(*delays, inertial)
    sources = "V1 a 0 PULSE(0 1 0.2u 50n 50n 400n 1u)\nV2 b 0 PULSE(0 1 0.2u 50n 50n 400n 1u 99)"
    result = run(f"{sources}\nA1 [a b] [p q] m\n.model m {model}", record=["d(p)", "d(q)"])
    for level in (0.25, 0.75):
        edges = result.crossings("d(q)", level)
        assert len(edges) and result.crossings("d(p)", level) == pytest.approx(edges, abs=1e-11)


def test_an_oscillator_keeps_its_phase_when_its_frequency_is_set():
    """The control is set while an edge is on its way through the delay."""
    model = "d_osc(cntl_array=[0 4] freq_array=[0 4meg] rise_delay=50n fall_delay=50n)"
    sim = cs.loads(f"Clocks\nV1 x 0 1\nA1 x y m\n.model m {model}\nX1 z logic_clock frequency=1meg")
    sim.run(1.02e-6)
    sim["V1"].value, sim["X1"].frequency = 0.5, 0.5e6
    result = sim.run(4.5e-6)
    wanted = 1e-6 * np.array([0.5, 1, 1.98, 2.98, 3.98, 4.98]) + 50e-9
    assert result.crossings("d(y)", 0.5) == pytest.approx(wanted, abs=1e-10)
    assert np.diff(result.crossings("v(z)", 2.5))[-2:] == pytest.approx([1e-6] * 2, abs=1e-10)


def edges_in_ns(lines):
    """The clock rises at 5 ns and 20 ns, the data falls at 10 ns, and on is low from 30 to 45."""
    waves = {"clock": "0 0 5n 0 5n 1 10n 1 10n 0 20n 0 20n 1", "data": "0 1 10n 1 10n 0"}
    waves["on"] = "0 1 30n 1 30n 0 45n 0 45n 1"
    sources = "".join(f"V{name} v{name} 0 PWL({wave})\n" for name, wave in waves.items())
    text = f"{sources}Ain [vclock vdata von] [clock data on] in\n{lines}"
    result = run(text, "70n", record=["d(y)"])
    return 1e9 * result.crossings("d(y)", 0.25)


def test_pspices_delays_are_those_of_the_card():
    """ngspice 39 has the first edge at 14.1 ns and lets go at once; 46 has that edge at 20.2 ns."""
    edges = edges_in_ns(
        """U1 DFF(1) p g $D_HI $D_HI clock data q $D_NC store IO
        U2 BUF3 p g q on y drive IO
        .model store ueff(tpclkqhlTY=8.1ns tpclkqlhTY=8.1ns)
        .model drive utgate(tpzhTY=9ns tpzlTY=7.7ns tphzTY=2ns tplzTY=6.1ns)"""
    )
    assert edges == pytest.approx([5 + 8.1, 20 + 8.1, 30 + 6.1, 45 + 7.7], abs=0.01)


def test_a_pins_delay_is_that_of_the_first_case_that_is_true():
    rule = """U1 PINDLY(1,1,1) p g data on clock y IO TRISTATE: ENABLE HI = on y = {{CASE(
        + TRN_Z$, DELAY(-1,4ns,-1), ~(TRN_LH | TRN_$L), DELAY(-1,3ns,-1),
        + {}TRN_HL, DELAY(-1,2ns,-1), DELAY(-1,9ns,-1))}}"""
    assert edges_in_ns(rule.format("")) == pytest.approx([12, 33, 49], abs=0.01)
    with pytest.warns(cs.CosimWarning, match="longest of its cases"):
        edges = edges_in_ns(rule.format("CHANGED(clock,0) & "))
    assert edges == pytest.approx([19, 33, 49], abs=0.01)


def test_parameters_hold_text_and_join_it():
    text = """.param low="0100" high="1111" both=low{high}
        .subckt gate p q r out table="00000000"
        A1 [p q r] out g
        .model g d_lut table_values=table
        .ends
        X1 a b c y gate table=both"""
    assert middles(counted(text), "v(vy)") == [0, 1, 0, 0, 1, 1, 1, 1]
    doubled = " ".join(f"s{k + 1}=s{k}{{s{k}}}" for k in range(40))
    with pytest.raises(cs.ModelError, match="past the limit of 100,000"):
        counted(f'{text.replace("=both", "=s40")}\n.param s0="0" {doubled}')


def test_a_filter_behind_a_modulator_rings_in_phase_for_hundreds_of_cycles():
    """The two outputs add up to 1 V, so their common mode is an LC with no loss after a step."""
    result = run(
        """V1 x 0 SIN(0 0.95 1k)
        A1 x d m
        .model m d_pwm(frequency=1.2meg)
        A2 [d ~d] [p n] out
        L1 p a 33u
        L2 n b 33u
        C1 a 0 0.1u
        C2 b 0 0.1u
        R1 a b 8""",
        "3m uic",
    )
    wanted = 1 - np.cos(result.time / np.sqrt(33e-13))
    assert result["v(a)"] + result["v(b)"] == pytest.approx(wanted, abs=5e-3)


@pytest.mark.parametrize(("clock", "first"), [("n0", 501.8e-9), ("~n0", 903.8e-9)])
def test_a_flip_flop_waits_until_its_clock_is_no_longer_unknown(clock, first):
    text = counter(PULSE.replace("] in", "] band\n.model band adc_bridge"), 1)
    result = run(text.replace("n1 n0", f"n1 {clock}"), "4u", record=["v(y)"])
    assert result.crossings("v(y)", 0.5) == pytest.approx(
        first + 3e-9 + 1e-6 * np.arange(4), abs=1e-11
    )
