"""`cosim run`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from _cosim.declarations import read_positive
from _cosim.errors import ModelError
from _cosim.units import format_quantity
from cosim.result import Result
from cosim.simulation import load
from cosim.storage import check_suffix

_FILE = click.Path(dir_okay=False, path_type=Path)
_MOST_IN_SUMMARY = 12


@click.command()
@click.argument("netlist", type=_FILE)
@click.option("--urdf", type=_FILE, help="The mechanism. Its root link is fixed.")
@click.option("--parts", type=_FILE, multiple=True, help="A Python file of your own parts.")
@click.option("--stop", metavar="TIME", help="How long to run, in place of the .tran line's.")
@click.option("--out", type=_FILE, help="Write the signals to a .csv or .npz file.")
@click.option("--plot", type=_FILE, help="Draw the signals to a .png, .svg or .pdf file.")
@click.option("--record", metavar="SIGNAL", multiple=True, help="Record only these signals.")
@click.option("--sample", metavar="TIME", help="Record on an even grid of this period.")
@click.option("--threads", type=click.IntRange(1, 2), help="1 keeps physics on the main thread.")
@click.option("--dt", metavar="TIME", help="A fixed tick for the circuit.")
@click.option("--exchange", metavar="TIME", help="A fixed time between exchanges.")
@click.option("--tolerance", type=float, default=1e-3, show_default=True, help="Relative.")
@click.option("--seed", type=int, default=0, help="Of the parts' random streams.")
@click.option("--jit/--no-jit", default=True, help="--no-jit runs hooks as plain Python.")
def run(
    netlist: Path,
    stop: str | None,
    out: Path | None,
    plot: Path | None,
    record: tuple[str, ...],
    **settings: Any,
) -> None:
    """Run a netlist, with the mechanism that its parts drive."""
    if out:
        check_suffix(out)
    for path in filter(None, (out, plot)):
        if not path.absolute().parent.is_dir():
            raise ModelError(f"Cannot write {path}: its folder does not exist. Make it first.")
    sim = load(netlist, record=record or None, **settings)
    if record:
        sim.circuit.printed = []
    duration = read_positive(stop, "s", "--stop") if stop else sim.circuit.stop
    if not duration:
        raise ModelError(f"{netlist} does not say how long to run. Add a .tran line, or --stop.")
    try:
        with _progress_bar(duration) as progress:
            result = sim.run(duration, progress=progress)
    except BaseException:
        if out and sim.time > 0:
            partial = out.with_suffix(f".incomplete{out.suffix}")
            sim.result.save(partial)
            click.echo(f"The samples up to {sim.time:g} s are in {partial}.", err=True)
        raise
    if out:
        result.save(out)
    if plot:
        result.plot(path=plot)
    _print_summary(result, sim.time)


@contextmanager
def _progress_bar(duration: float) -> Iterator[Callable[[float], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Simulating", total=duration)
        yield lambda time: bar.update(task, completed=time)


def _print_summary(result: Result, duration: float) -> None:
    counts = result.statistics
    click.echo(
        f"Simulated {format_quantity(duration, 's')} in {counts['wall_seconds']:.3g} s "
        f"({duration / counts['wall_seconds']:.3g} times real time): "
        f"{counts['steps']:,} steps, {counts['exchanges']:,} exchanges."
    )
    shown = result.printed[:_MOST_IN_SUMMARY] if len(result.time) else []
    width = max(map(len, ["signal", *shown]))
    click.echo(f"{'signal':<{width}} {'last':>12} {'least':>12} {'most':>12}")
    for name in shown:
        figures = " ".join(
            f"{x:>12.5g}" for x in (result[name][-1], result[name].min(), result[name].max())
        )
        click.echo(f"{name:<{width}} {figures} {result.units[name]}")
    if len(result.printed) > len(shown):
        click.echo(f"... and {len(result.printed) - len(shown)} more.")
