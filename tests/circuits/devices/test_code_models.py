"""XSPICE's analog models, LTspice's OTA and modulator, filters and lines, against closed forms."""

import numpy as np
import pytest
from scipy import signal, special

import cosim as cs

RAMP = "V1 x 0 PWL(0 -2 1 2)\n"


def run(text, tran="1", **settings):
    return cs.loads(f"Blocks\n{text}\n.tran {tran}\n", **settings).run()


def at(result, name, times):
    return np.interp(times, result.time, result[name])


@pytest.mark.parametrize(
    ("line", "model", "wanted"),
    [
        ("x y", "gain(in_offset=1 gain=3 out_offset=-2)", lambda x: 3 * x + 1),
        ("%vd(0 x) %i(y)", "gain(gain=2)", lambda x: 2 * x),
        ("[x x] y", "summer(in_gain=[1 2] in_offset=[0, 1] out_gain=2)", lambda x: 6 * x + 4),
        ("[x x] y", "mult(in_offset=[0 1])", lambda x: x * (x + 1)),
        ("x x y", "divide(den_offset=3)", lambda x: x / (x + 3)),
        (
            "x y",
            "limit(gain=2 out_lower_limit=-1 out_upper_limit=3)",
            lambda x: np.clip(2 * x, -1, 3),
        ),
        ("x y", "pwl(x_array=[0 1 1.5] y_array=[0 1 0])", lambda x: np.minimum(x, 3 - 2 * x)),
        (
            "x y",
            "int(out_ic=1 out_lower_limit=0.75 out_upper_limit=9)",
            lambda x: np.maximum(
                0.75 + np.where(x > 0, x**2 / 8, 0), np.where(x < 0, 0.5 + x**2 / 8, 0)
            ),
        ),
        ("x y", "d_dt(gain=2)", lambda x: 8 + 0 * x),
        ("x y", "slew(rise_slope=1 fall_slope=1)", lambda x: -2 + (x + 2) / 4),
        ("x y null", "delay(delay=0.25)", lambda x: np.maximum(x - 1, -2)),
        (
            "x y",
            "sine(cntl_array=[-2 2] freq_array=[0 4])",
            lambda x: np.sin(np.pi * (x + 2) ** 2 / 4),
        ),
    ],
)
def test_a_block_gives_its_function(line, model, wanted):
    times = np.linspace(0.03, 0.97, 22)
    result = run(f"{RAMP}A1 {line} m\n.model m {model}\nR1 y 0 1")
    assert at(result, "v(y)", times) == pytest.approx(wanted(4 * times - 2), abs=6e-3)


def test_a_current_is_read_by_a_port_or_from_a_source():
    result = run("V1 a 0 2\nR1 a b 4\nA1 %id(b 0) y m\nA2 %vnam V1 z m\n.model m gain")
    assert (result["v(y)"][-1], result["v(z)"][-1]) == pytest.approx((0.5, -0.5))


def test_hysteresis_moves_the_ramp_against_the_input():
    result = run("V1 x 0 PWL(0 -2 1 2 2 -2)\nA1 x y m\n.model m hyst(hyst=0.4)", "2")
    assert at(result, "v(x)", result.crossings("v(y)", 0.5)) == pytest.approx([0.9, 0.1], abs=1e-4)


def test_a_zener_and_a_switch_have_their_figures():
    result = run(
        "I1 0 k 20m\nA1 0 k z\n.model z zener(v_breakdown=5.6 i_breakdown=20m r_breakdown=2)\n"
        "V1 c 0 0.5\nI2 0 s 1m\nA2 c (s 0) m\n.model m aswitch(r_on=10 r_off=100k)"
    )
    assert (result["v(k)"][-1], result["v(s)"][-1]) == pytest.approx((5.6, 1.0), rel=1e-4)


def test_a_winding_on_a_core_is_an_inductor_until_it_saturates():
    result = run(
        """V1 a 0 PWL(0 0 1n 1)
        R1 a b 1u
        A1 (b 0) (m 0) coil
        .model coil lcouple(num_turns=10)
        A2 (m 0) iron
        .model iron core(h_array=[-1100 -100 100 1100] b_array=[-1.1 -1 1 1.1]
        + area=1e-4 length=0.1)""",
        "1.05m",
        record=["i(R1)"],
    )
    assert at(result, "i(r1)", [0.5e-3, 1.05e-3]) == pytest.approx([0.5, 6.0], rel=2e-3)


@pytest.mark.parametrize(
    "lines",
    [
        "A1 x y m\n.model m s_xfer(num_coeff=[0.5 1] den_coeff=[1 0.4 1] denormalized_freq=1e4)",
        "E1 y 0 LAPLACE {V(x)} = {(1 + s/2e4) / (s*s/1e8 + 0.4*s/1e4 + 1)}",
        "E1 y 0 x 0 Laplace=(1+s/2e4)/((s/1e4)**2+0.4*s/1e4+1)",
        "B1 0 y I=v(x) Laplace=1e4*(1e4+s/2)/(s^2+4k*s+1e8)\nR1 y 0 1",
    ],
)
def test_a_transfer_function_has_its_step_and_its_frequency_response(lines):
    sim = cs.loads(f"Filter\nV1 x 0 PWL(0 0 1p 1) AC 1\n{lines}\n.tran 2m")
    system = [5e3, 1e8], [1, 4e3, 1e8]
    times, wanted = signal.step(system, T=np.linspace(0, 2e-3, 50))
    assert at(sim.run(), "v(y)", times) == pytest.approx(wanted, abs=3e-3)
    assert sim.ac([1e3])["v(y)"] == pytest.approx(signal.freqs(*system, [2e3 * np.pi])[1])


def test_a_function_that_is_not_rational_is_refused():
    with pytest.raises(cs.ModelError, match="ratio of polynomials"):
        run(f"{RAMP}E1 y 0 x 0 Laplace=1/sqrt(1+s)")


def test_an_ota_saturates_and_a_modulator_follows_its_input():
    result = run(
        f"{RAMP}A1 0 x 0 0 0 0 y 0 OTA G=2m Iout=1m Rout=1k Vhigh=9 Vlow=-9\n"
        "V2 c 0 0.25\nA2 c 0 0 0 0 0 z 0 MODULATOR mark=9 space=1"
    )
    assert result["v(y)"] == pytest.approx(np.tanh(2 * result["v(x)"]), abs=2e-3)
    assert result["v(z)"] == pytest.approx(np.sin(6 * np.pi * result.time), abs=2e-3)


def test_a_line_reflects_as_its_lattice_says():
    result = run(
        "V1 s 0 PULSE(1 2 1n 1p 1p)\nR1 s a 150\nT1 a 0 b 0 Z0=50 TD=10n\nR2 b 0 1G", "80n"
    )
    trips = np.arange(4)
    assert at(result, "v(b)", (1 + 20 * trips) * 1e-9) == pytest.approx(2 - 0.5**trips, rel=1e-4)
    assert result.crossings("v(b)", 1.25) == pytest.approx([11.0005e-9], abs=1e-13)


def test_a_line_has_its_phase_in_a_frequency_response():
    sim = cs.loads("Line\nV1 a 0 AC 1\nT1 a 0 b 0 Z0=50 F=25meg\nR2 b 0 50")
    assert sim.ac([1e7])["v(b)"] == pytest.approx(np.exp(-0.2j * np.pi))


def test_a_line_without_distortion_only_attenuates():
    result = run(
        "V1 a 0 PULSE(0 1 1n 1n 1n 3n)\nO1 a 0 b 0 m\nR2 b 0 50\n"
        ".model m ltra r=10 l=250n g=4m c=100p len=2",
        "20n",
    )
    assert at(result, "v(b)", [10.5e-9, 13.5e-9, 18e-9]) == pytest.approx(
        [0, np.exp(-0.4), 0], abs=2e-3
    )


def test_coupled_lines_carry_an_even_and_an_odd_mode():
    result = run(
        "V1 a 0 PULSE(0 1 0 1p)\nV2 b 0 0\nP1 a b 0 c d 0 m\n"
        ".model m cpl length=1 l=250n 110n 250n c=100p 0 100p",
        "9n",
    )
    assert result.crossings("v(d)", -0.5) == pytest.approx(np.sqrt([140e-19, 360e-19]), rel=1e-3)


def test_a_resistive_line_diffuses():
    result = run("V1 a 0 PULSE(0 1 0 1p)\nU1 a b 0 m L=1\n.model m urc rperl=1k cperl=1n", "100n")
    assert result["v(b)"][-1] == pytest.approx(2 * special.erfc(0.5 / np.sqrt(0.1)), rel=0.01)


def test_a_capacitor_and_a_coil_start_from_their_own_values():
    result = run(
        "A1 a 0 c\nR1 a 0 1\nA2 b 0 l\nR2 b 0 1\n"
        ".model c capacitoric(c=1 ic=2)\n.model l inductoric(l=1 ic=2)"
    )
    assert (result["v(a)"][-1], result["v(b)"][-1]) == pytest.approx(
        (2 / np.e, -2 / np.e), rel=1e-3
    )


def test_a_conductor_that_nothing_holds_is_named():
    with pytest.warns(cs.CosimWarning, match="'b' has no DC path"):
        run("V1 a 0 1\nP1 a b 0 c d 0 m\n.model m cpl length=1 l=2 1 2 c=1 -0.5 1")


@pytest.mark.parametrize("inputs", [2, 3])
def test_a_table_is_straight_along_each_axis_and_level_beyond_it(tmp_path, inputs):
    def wanted(x, y, z):
        return 1 + 2 * np.clip(x, -1, 1.5) * y - y + (inputs - 2) * 3 * z * y

    axes = [[-1, 0, 0.2, 1.5], [-3, 1, 3], [0, 4]][:inputs]
    z, y, x = np.meshgrid(axes[-1] if inputs == 3 else [0], axes[1], axes[0], indexing="ij")
    rows = [[len(axis)] for axis in axes] + axes + wanted(x, y, z).reshape(-1, 4).tolist()
    text = "* sizes, axes and values\n" + "\n".join(" ".join(map(str, row)) for row in rows)
    (tmp_path / "t.table").write_text(text)
    ports = "x %vd(0 x) z" if inputs == 3 else "x %vd(0 x)"
    netlist = f"{RAMP}V2 z 0 1\nA1 {ports} y m\nR1 y 0 1\n.model m table{inputs}d(gain=-2 offset=1 "
    netlist += f'file="{tmp_path}/t.table")'
    x = np.linspace(-1.9, 1.9, 22)
    assert at(run(netlist), "v(y)", (x + 2) / 4) == pytest.approx(
        2 * wanted(x, -x, 1) - 1, abs=0.02
    )
    (tmp_path / "t.table").write_text(text + " 7")
    with pytest.raises(cs.ModelError, match="is no table"):
        run(netlist)


def test_a_controlled_delay_goes_from_nothing_to_its_longest_and_keeps_a_narrow_pulse():
    text = "A1 s y x m\nA2 p q x m\n.model m delay(has_delay_cnt=true delmax=0.1)\n"
    result = run(f"{RAMP}V2 s 0 SIN(0 1 5)\nV3 p 0 PULSE(0 1 0.8 1u 1u 0.1m 9)\n{text}")
    times = np.linspace(0, 1, 97)
    wanted = np.sin(10 * np.pi * (times - 0.1 * np.clip(4 * times - 2, 0, 1)))
    assert at(result, "v(y)", times) == pytest.approx(wanted, abs=3e-3)
    assert result.crossings("v(q)", 0.5) == pytest.approx([0.9000005, 0.9001015], abs=1e-7)


def test_the_meters_add_up_what_is_on_their_nodes():
    text = "C1 a 0 1u\nV1 a b 0\nC2 b 0 2u\nR1 a 0 1\nL1 c 0 3m\nL2 d c 6m\nR2 d 0 1\n"
    models = ".model farads cmeter(gain=1meg)\n.model henries lmeter"
    result = run(f"{text}A1 a y farads\nA2 c z henries\n{models}")
    assert (result["v(y)"][-1], result["v(z)"][-1]) == pytest.approx((3, 2e-3))


def test_ramptime_brings_a_capacitor_up_to_its_first_value():
    with pytest.warns(cs.CosimWarning, match="no source"):
        result = run("A1 a 0 c\nR1 a 0 1\n.model c capacitoric(c=1 ic=2)\n.option ramptime=0.2")
    assert at(result, "v(a)", [0, 0.1, 0.2, 1]) == pytest.approx([0, 1, 2, 2 / np.e**0.8], abs=2e-3)


def test_a_triangle_follows_the_integral_of_its_frequency():
    """ngspice aims each slope at the present frequency's corner, and is up to 0.1 V off here."""
    model = "triangle(cntl_array=[0 10] freq_array=[500 10k] out_low=-1 out_high=1)"
    result = run(f"V1 x 0 PWL(0 0 2m 2)\nA1 x y m\n.model m {model}", "2m")
    phase = 500 * result.time + 0.5 * 950e3 * result.time**2
    assert result["v(y)"] == pytest.approx(1 - 4 * np.abs(phase % 1 - 0.5), abs=2e-3)


def test_sharp_edges_on_a_lossy_line_do_not_breed_time_points():
    """The front arrives smaller by exp(-R / 2 Z)."""
    result = run(
        "V1 a 0 PULSE(0 1 1n 0 0 5n)\nO1 a 0 b 0 m\nR2 b 0 50\n"
        ".model m ltra r=20 l=250n g=0 c=100p len=2",
        "60n",
    )
    assert at(result, "v(b)", [10.99e-9, 11.01e-9]) == pytest.approx([0, np.exp(-0.4)], abs=0.01)
    assert len(result.time) < 3000
