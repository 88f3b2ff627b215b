"""The report, opened from a file. What it reads out is compared with the result's own samples."""

import hashlib
import io
import math
import re

import numpy as np
import pytest
from browsers import numbers
from click.testing import CliRunner
from contact_scenes import dropped_boxes
from matplotlib.image import imread

import cosim as cs
from cosim.cli import main
from cosim.results.report import packing
from cosim.results.scenery import Scenery, place_riders, swung
from cosim.results.scope.bands import bands_of
from cosim.results.scope.bundle import uplot_files
from physics.world import engine_of

MARKUP = "</script><img/src=x/onerror=window.hit=1><b>"
DRIVE = """Drive
V1 rail 0 12
XU1 rail 0 a b h_bridge frequency=20k dead_time=500n duty=0.3
XM1 a b dc_motor resistance=2.18 inductance=238u kt=0.0234 inertia=1e-6
.tran 1u 0.25 uic
.print tran xm1.current xm1.speed v(a)
"""
UNITS = {"xm1.current": "A", "xm1.speed": "rad/s", "v(a)": "V"}


@pytest.fixture(scope="module")
def drive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drive")
    (folder / "drive.cir").write_text(DRIVE)
    result = cs.load(folder / "drive.cir").run()
    result.save(folder / "drive.html")
    return result, (folder / "drive.html").as_uri()


@pytest.fixture(scope="module")
def waves(tmp_path_factory):
    """A sine of 2 V on 1 V, a square wave, and a ripple of 1 mV on 64.1 V, 41.86 s into a run."""
    path = tmp_path_factory.mktemp("waves") / "waves.html"
    sim = cs.Simulation(tolerance=1e-5)
    sim.add(cs.VoltageSource("V1", "sine", "0", cs.Sine(1, 2, 1234, delay=41.86)))
    sim.add(cs.VoltageSource("V2", "square", "0", cs.Pulse(0, 5, 41.86, 1e-8, 1e-8, 1e-4, 2e-4)))
    sim.add(cs.VoltageSource("V3", "=ripple", "0", cs.Sine(64.1, 1e-3, 1e3, delay=41.86)))
    sim.run(41.88).save(path)
    return path.as_uri()


def saved(page, result, path, **options):
    result.save(path)
    page.open(path.as_uri(), **options)


def test_uplot_is_the_one_that_its_makers_released():
    """The digest is of dist/uPlot.iife.min.js in npm's uplot 1.6.31."""
    found = hashlib.sha256(uplot_files()[0].encode()).hexdigest()
    assert found == "2d27e8ad3d228164525ce213f9dc716f39b4e3aee0cc773fb3491c96cf4921a2"


def test_readings_at_random_zooms_are_the_results_own(either_browser, drive):
    page, (result, url), random = either_browser, drive, np.random.default_rng(1)
    page.open(url)
    for span in 10 ** random.uniform(-7, -1, 8):
        start = random.uniform(0, 0.25 - span)
        page.zoom(start, span)
        time = start + span * page.hover(random.uniform(0.1, 0.9))
        for name, unit in UNITS.items():
            expected = np.interp(time, result.time, result[name])
            assert page.reading(name, unit) == pytest.approx([expected], rel=1e-4, abs=1e-6)
    assert not page.faults


def test_a_drag_zooms_to_every_cycle_and_the_axes_follow(either_browser, drive):
    page, (result, url) = either_browser, drive
    page.open(url)
    page.zoom(0.2, 2e-3)
    start, end = 0.2 + 2e-3 * np.array(page.drag(0.2, 0.7))
    drawn = np.array(page.run("return scope.panels[0].plot.data"), float)
    x, y = drawn[:, np.isfinite(drawn[1])]
    assert np.count_nonzero((y[:-1] < 0.5) & (y[1:] >= 0.5)) == pytest.approx(20, abs=1)
    labels, shares, _ = page.marks(0, 1)
    amperes = np.polyval(np.polyfit(shares, [numbers(text, "A")[0] for text in labels], 1), y)
    expected = np.interp(start + x * (end - start), result.time, result["xm1.current"])
    assert amperes == pytest.approx(expected, abs=2e-3)


def test_what_there_is_no_room_for_is_a_marked_band(chromium, drive, tmp_path, monkeypatch):
    monkeypatch.setattr(packing, "MOST_BYTES", 1000)
    monkeypatch.setattr(packing, "_MOST_STRETCHES", 1000)
    page, result = chromium, drive[0]
    saved(page, result, tmp_path / "run.html")
    page.zoom(0.2, 1e-3)
    stretch = (0.2 + 1e-3 * page.hover(0.6)) // 250e-6 * 250e-6
    inside = result["xm1.current"][(result.time >= stretch) & (result.time <= stretch + 250e-6)]
    assert page.reading("xm1.current", "A") == pytest.approx([inside.min(), inside.max()], abs=1e-3)
    assert "band" in page.text('[data-name="xm1.current"]') and "bands" in page.text("#banded")


def test_a_band_keeps_one_short_pulse_and_the_mean_of_a_line():
    time = np.linspace(0, 1, 10**5 + 1)
    values = time.copy()
    values[12_345] = 24
    pieces = zip(np.array_split(time, 7), np.array_split(values, 7), strict=True)
    least, most, mean, rms = bands_of(pieces, np.array([-2, -1, 1 / 3, 2 / 3, 2]))
    assert np.isnan([least[0], mean[0]]).all()
    assert [*least[1:], *most[1:]] == pytest.approx([0, 1 / 3, 2 / 3, 24, 2 / 3, 1])
    assert (mean[2], mean[3], rms[2]) == pytest.approx((1 / 2, 5 / 6, math.sqrt(7 / 27)))


def test_a_constant_takes_no_room(drive, tmp_path):
    packer = packing.SignalPacker(drive[0]._samples)
    assert packer.signals(["v(rail)"]) == {"v(rail)": {"constant": pytest.approx(12)}}


def test_axes_tell_their_marks_apart_by_an_offset(chromium, waves):
    chromium.open(waves)
    chromium.click("Give it its own axis: v(=ripple)")
    chromium.zoom(41.8691, "50u")
    for axis, unit in enumerate("sV"):
        labels, shares, caption = chromium.marks(1, axis)
        marks = numbers(caption, unit)[0] + np.array([numbers(x, unit)[0] for x in labels])
        assert len(set(labels)) == len(labels) > 1 and max(map(len, labels)) <= 8
        if axis == 0:
            assert marks == pytest.approx(41.8691 + 50e-6 * np.array(shares), abs=1e-9)
        else:
            assert marks == pytest.approx(64.1007, abs=2e-4)


def test_cursors_measure_a_sine(either_browser, waves):
    page = either_browser
    page.open(waves)
    page.zoom(41.86, "10m")
    page.click("Cursors")
    page.settle()
    page.enter("A", 41.86 + 0.25 / 1234)
    page.enter("B", 41.86 + 8.25 / 1234)
    row = page.measures("v(sine)")
    found = [numbers(row[head], "V")[0] for head in ("A", "mean", "RMS", "peak to peak")]
    assert found == pytest.approx([3, 1, math.sqrt(3), 4], rel=2e-3)
    assert numbers(row["frequency"], "Hz") == pytest.approx([1234], rel=1e-3)
    _, share = page.drag(8.25 / 12.34, 0.9)
    change = 2 * math.sin(math.tau * 12.34 * share) - 2
    assert numbers(page.measures("v(sine)")["B \u2212 A"], "V") == pytest.approx([change], abs=0.01)
    assert numbers(page.text(".gap"), "s") == pytest.approx([0.01 * share - 0.25 / 1234], rel=1e-3)


def test_the_spectrum_has_the_lines_of_a_sine_and_of_a_square_wave(chromium, waves):
    chromium.open(waves)
    chromium.zoom(41.861, "17m")
    chromium.click("Spectrum")
    chromium.settle()
    for name, volts, hertz in (("v(sine)", 2, 1234), ("v(square)", 10 / math.pi, 5000)):
        peak = chromium.text(f'[data-name="{name}"] .remark')
        assert numbers(peak, "V") + numbers(peak, "Hz") == pytest.approx([volts, hertz], rel=3e-3)
    third = chromium.run("return valueAt(scope.channels[1].spectrum, 15000)")
    assert third == pytest.approx(10 / math.pi / 3, rel=3e-3)


def test_the_trigger_goes_from_edge_to_edge(chromium, waves):
    chromium.open(waves)
    chromium.zoom(41.865, "1m")
    chromium.click("Trigger")
    chromium.enter("Level", 2)
    for button, cycle in (("Next", 7), ("Next", 8), ("Previous", 7)):
        chromium.click(button)
        chromium.settle()
        edge = float(chromium.value("From")) + 0.2e-3
        assert edge == pytest.approx(41.86 + (cycle + 1 / 12) / 1234, abs=2e-6)


def test_what_is_shown_is_saved_as_a_table_and_as_a_picture(chromium, drive):
    page, (result, url) = chromium, drive
    page.open(url)
    page.enter("Find a signal", "v(a,b)")
    page.zoom(0.1, 1e-3)
    files = {}
    for kind in ("CSV", "PNG"):
        with page.tab.expect_download() as download:
            page.click(kind)
        files[kind] = download.value.path().read_bytes()
    assert files["CSV"].startswith(b'"time","xm1.current","xm1.speed","v(a)","v(a,b)"\n')
    time, *columns = np.loadtxt(io.BytesIO(files["CSV"]), delimiter=",", skiprows=1).T
    inside = (result.time >= time[0]) & (result.time <= time[-1])
    assert list(time) == list(result.time[inside]) and np.ptp(time) > 0.97e-3
    for name, column in zip([*UNITS, "v(a,b)"], columns, strict=True):
        assert column == pytest.approx(result[name][inside], rel=1e-6, abs=1e-5)
    red, _, blue, _ = imread(io.BytesIO(files["PNG"])).transpose(2, 0, 1)
    assert np.count_nonzero(blue - red > 0.3) > 2000  # the current's trace


def test_one_of_many_signals_is_found_and_the_page_fits_a_phone(either_browser, tmp_path):
    sim = cs.Simulation(cs.Circuit(cs.VoltageSource("V1", "n0", "0", 121)))
    for k in range(121):
        sim.add(cs.Resistor(f"R{k}", f"n{k}", f"n{k + 1}" if k < 120 else "0", "4.7k"))
    sim.run(1e-3).save(tmp_path / "run.npz")
    page = either_browser
    saved(page, cs.load_result(tmp_path / "run.npz"), tmp_path / "run.html", width=390)
    page.enter("Find a signal", "N11 7")
    page.settle()
    page.hover(0.5)
    assert page.reading("v(n117)", "V") == pytest.approx([4])
    assert "r7.resistance\t4.7 kohm" in page.text("#tables")
    assert page.run("return document.documentElement.scrollWidth") <= 390
    heights = page.run("return [...document.querySelectorAll('tr')].map((row) => row.offsetHeight)")
    assert max(heights) < 30


def test_the_report_has_the_measures_and_the_other_analyses(either_browser, tmp_path):
    netlist, report, page = tmp_path / "rc.cir", tmp_path / "rc.html", either_browser
    netlist.write_text(
        f"{MARKUP}\nV1 in 0 PULSE(0 1 0 1n 1n 10m 20m) ac 1\nR1 in out 1k\nC1 out 0 1u\n"
        ".tran 10u 20m\n.ac dec 50 1 100k\n.noise v(out) V1 dec 10 1 100k\n.four 50 v(in)\n"
        ".meas tran rise WHEN v(out)=0.5 RISE=1\n.meas ac corner WHEN vdb(out)=-3.0103\n"
    )
    assert CliRunner().invoke(main, ["run", str(netlist), "--report", str(report)]).exit_code == 0
    page.open(report.as_uri(), width=390)
    tables, analyses = page.text("#tables"), page.text("#analyses")
    assert float(re.search(r"rise\t(\S+)", tables)[1]) == pytest.approx(
        1e-3 * math.log(2), rel=1e-3
    )
    fundamental = numbers(re.search(r"\n50 Hz\t.*", tables)[0], "V")
    assert fundamental == pytest.approx([2 / math.pi], rel=1e-3)
    corner = float(re.search(r"corner\t(\S+)", analyses)[1])
    assert corner == pytest.approx(1e3 / math.tau, rel=1e-3)
    assert "Noise" in analyses and MARKUP in analyses
    assert page.run("return [...document.images].map((i) => i.naturalWidth > 0)") == [True, True]
    assert page.run("return document.documentElement.scrollWidth") <= 390
    assert not page.faults and not page.run("return window.hit")

    words = ["run", str(netlist), "--analysis", "ac", "--report", str(report)]
    assert CliRunner().invoke(main, words).exit_code == 0
    assert "corner" in report.read_text() and MARKUP not in report.read_text()


def test_the_report_keeps_names_as_text_and_replays_from_the_start(chromium, tmp_path):
    (tmp_path / "late.cir").write_text("Late\nV0 z 0 1\n.tran 1m 0.5 0.3\n")
    circuit = cs.load(tmp_path / "late.cir").circuit
    circuit.title = MARKUP
    page, sim = chromium, cs.Simulation(circuit, dropped_boxes())
    sim.add(cs.VoltageSource("V1", MARKUP, "0", cs.Sine(0, 2, 10)))
    sim.add(cs.Resistor(f"R{MARKUP}", MARKUP, "0", 4))
    with pytest.warns(cs.CosimWarning):
        sim.add(cs.DCMotor(f"M{MARKUP}", "0", "0", resistance=1, kt=1, ke=2, inertia=1))
        saved(page, sim.run(), tmp_path / "run.html")
    page.enter("Find a signal", "script")
    assert page.text("h1") == page.tab.title() == MARKUP
    assert f"M{MARKUP} (DCMotor) has kt" in page.text("#warnings")
    assert page.tab.locator("img, b").count() == 0
    row = page.tab.locator("tr", has_text=f"r{MARKUP}").first.locator("td").all_inner_texts()
    assert float(row[4]) == pytest.approx(2**2 / 2 / 4 * 0.5, rel=0.01)  # its heat

    def red_rows(share):
        """Return the top of the boxes, in pixels from the bottom of the replay."""
        return page.tab.evaluate(
            """share => {
                const scrub = document.getElementById("scrub");
                scrub.value = share;
                scrub.dispatchEvent(new Event("input"));
                const gl = document.getElementById("scene").getContext("webgl2");
                const {width, height} = gl.canvas, pixels = new Uint8Array(4 * width * height);
                gl.readPixels(0, 0, width, height, gl.RGBA, gl.UNSIGNED_BYTE, pixels);
                const last = pixels.findLastIndex((x, k) => k % 4 == 0 && x > 99 && !pixels[k + 1]);
                return last / 4 / width;
            }""",
            share,
        )

    assert red_rows(0) - 5 > red_rows(0.2) > red_rows(1) + 5 > 5
    assert page.reading("v(z)", "V") == [1]
    red_rows(0.5)
    assert page.reading("v(z)", "V") == []  # before the start of .tran, there is nothing to read
    assert not page.faults


def test_the_camera_takes_in_all_that_a_hinge_can_reach():
    builder = cs.ModelBuilder()
    base = builder.add_body("base", fixed=True)
    arm = base.add_child("arm", cs.Revolute("j", axis=(0, 1, 0)), mass=1, inertia=1)
    arm.add_child("tip", cs.Fixed(), pos=(0, 0, -1), mass=1).add_geom(cs.Sphere(0.01))
    model = builder.build()
    state = engine_of(cs.World(model)).mechanism.state
    scenery = Scenery(model, *swung(model, state.position, state.orientation))
    assert scenery.middle == pytest.approx([0, 0, 0], abs=1e-9)
    assert scenery.size == pytest.approx(2 * math.sqrt(2), rel=0.1)


def test_a_replay_finds_a_welded_body_from_its_parent():
    builder, quarter = cs.ModelBuilder(), [0, 0, 0.5**0.5, 0.5**0.5]
    arm = builder.add_body("arm", mass=1, inertia=1)
    hand = arm.add_child("hand", cs.Fixed(), pos=(1, 0, 0), quat=quarter, mass=1, inertia=1)
    hand.add_child("tip", cs.Fixed(), pos=(2, 0, 0), mass=1, inertia=1)
    poses = np.zeros((1, 4, 7))
    poses[0, 1] = [0, 0, 5, *quarter]
    place_riders(builder.build(), poses)
    assert poses[0, 3] == pytest.approx([-2, 1, 5, 0, 0, 1, 0], abs=1e-12)
