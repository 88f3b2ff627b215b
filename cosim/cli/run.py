"""`cosim run`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import click

from _cosim.declared.declarations import read_positive
from _cosim.errors import CosimError, ModelError
from _cosim.units.quantities import format_quantity
from circuits.model.circuit import directives_of
from cosim.cli.shared.options import FILE, given, model_options, progress_bar
from cosim.cli.shared.steady import ANALYSES, first_analysis, other_sections, run_steady
from cosim.coupling.worker import Interrupts
from cosim.loading.scene import build
from cosim.results.plot import PICTURES
from cosim.results.result import Result, samples_of, save_report, summary_of
from cosim.results.storage import SIGNAL_FILES, check_target, incomplete_name
from cosim.simulation import Simulation

_MOST_IN_SUMMARY = 12


@click.command()
@click.option("--stop", metavar="TIME", help="How long to run, in place of the .tran line's.")
@click.option("--out", type=FILE, help="Stream the signals to a .csv, .npz, .raw or .vcd file.")
@click.option("--plot", type=FILE, help="Draw the signals to a .png, .svg or .pdf file.")
@click.option("--report", type=FILE, help="Write one .html file that opens with no network.")
@click.option("--check", is_flag=True, help="Repeat with tighter steps; say how far signals move.")
@click.option(
    "--analysis",
    type=click.Choice(ANALYSES),
    help="Which to run, if the netlist has several.",
)
@click.option(
    "--mechanism",
    type=click.Choice(["held", "free"]),
    help="Whether it may move in the analyses other than .tran.",
)
@model_options
def run(
    source: str,
    stop: str | None,
    out: Path | None,
    plot: Path | None,
    report: Path | None,
    check: bool,
    analysis: str | None,
    mechanism: str | None,
    **settings: Any,
) -> None:
    """Run a netlist or a Python scene, with the mechanism that its parts drive."""
    for path, suffixes in ((out, SIGNAL_FILES), (plot, PICTURES), (report, (".html",))):
        if path:
            check_target(path, suffixes)
    if analysis not in (None, "tran") and (stop or check):
        raise ModelError(f"--stop and --check are for .tran, not for .{analysis}.")
    sim = build(source, **given(settings))
    if settings["record"]:
        directives_of(sim.circuit).printed = []
    has_run = sim.time > 0 or "tran" in directives_of(sim.circuit).analyses
    analysis = analysis or (
        "tran" if stop or check or (report and has_run) else first_analysis(sim)
    )
    if mechanism == "held" and analysis == "tran":
        raise ModelError("--mechanism held is not for .tran, in which it moves. Add --analysis.")
    if analysis != "tran":
        directives_of(sim.circuit).mechanism = mechanism or directives_of(sim.circuit).mechanism
        return run_steady(sim, analysis, out, plot, report)
    sections = other_sections(sim) if report else []
    duration = read_positive(stop, "s", "--stop") if stop else (sim.circuit.stop or 0.0) - sim.time
    if duration > 0:
        with _keeping_drawings(sim, plot, report, sections), progress_bar("Simulating") as show:
            end = sim.time + duration
            sim.run(duration, progress=lambda t: show(t, end), out=out, check=check)
    elif check or not sim.time:
        raise ModelError(f"{source} does not say how long to run. Add a .tran line, or --stop.")
    elif out:  # a script that has run itself
        with Interrupts():
            sim.result.save(out)
    _draw(sim.result, plot, report, sections)
    _print_summary(sim.result, sim.time)


def _draw(result: Result, plot: Path | None, report: Path | None, sections: Sequence[str]) -> None:
    with Interrupts():  # a first Ctrl-C waits
        if report:
            save_report(result, report, sections)
        if plot:
            result.plot(path=plot)


@contextmanager
def _keeping_drawings(
    sim: Simulation, plot: Path | None, report: Path | None, sections: Sequence[str]
) -> Iterator[None]:
    """If the run stops, draw it as far as it came, and say where all of it is."""
    try:
        yield
    except (CosimError, KeyboardInterrupt) as problem:
        paths = [path and incomplete_name(path) for path in (plot, report)]
        if sim.time > 0:
            with suppress(CosimError):  # the first error is the one to tell
                _draw(sim.result, paths[0], paths[1], sections)
                end = samples_of(sim.result).span()[1]
                for path in filter(None, paths):
                    problem.add_note(f"The run up to {end:g} s is drawn in {path}.")
        raise


def _print_summary(result: Result, duration: float) -> None:
    counts = result.statistics
    click.echo(
        f"Simulated {format_quantity(duration, 's')} in {counts['wall_seconds']:.3g} s "
        f"({duration / counts['wall_seconds']:.3g} times real time): "
        f"{counts['steps']:,} steps, {counts['exchanges']:,} exchanges."
    )
    if not samples_of(result).length:
        return click.echo("Nothing was recorded: the run ended before the START of .tran.")
    if not [*result]:
        return click.echo("No signal was recorded. Name some with --record, such as BODY.pitch.")
    shown = result.printed[:_MOST_IN_SUMMARY]
    if result.moved:
        shown = list(dict.fromkeys([*result.printed, *result.moved]))
    width = max(map(len, ["signal", *shown]))
    heads = ["last", "least", "most", *(["moved"] if result.moved else [])]
    click.echo(f"{'signal':<{width}} " + " ".join(f"{head:>12}" for head in heads))
    for name in shown:
        signal = summary_of(result, name)
        figures = " ".join(f"{x:>12.5g}" for x in (signal.final, signal.least, signal.most))
        moved = f" {result.moved[name]:>12.3%}" if result.moved else ""
        click.echo(f"{name:<{width}} {figures}{moved} {result.units[name]}")
    if len(result.printed) > len(shown):
        click.echo(f"... and {len(result.printed) - len(shown)} more.")
    for name, value in result.measurements.items():
        click.echo(f"{name} = {value:.6g}")
    for name, harmonics in result.harmonics.items():
        click.echo(f"\nHarmonics of {name}\n{harmonics}")
