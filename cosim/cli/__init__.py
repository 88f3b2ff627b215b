"""The `cosim` command. Each subcommand is a module of this package."""

import sys
import warnings
from typing import Any

import click

from _cosim.errors import CosimError, CosimWarning
from cosim.cli.run import run


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        """Show our own errors and warnings as plain text, with no traceback."""
        with warnings.catch_warnings():
            usual = warnings.showwarning

            def show(message: Any, category: type[Warning], *place: Any, **more: Any) -> None:
                if issubclass(category, CosimWarning):
                    click.echo(f"Warning: {message}", err=True)
                else:
                    usual(message, category, *place, **more)

            warnings.showwarning = show
            try:
                return super().invoke(context)
            except CosimError as problem:
                raise click.ClickException(str(problem)) from None
            except KeyboardInterrupt:
                click.echo("Interrupted.", err=True)
                sys.exit(130)


@click.group(cls=_Commands)
@click.version_option(package_name="circuit-cosim")
def main() -> None:
    """Simulate a circuit and the mechanism it drives as one system."""


main.add_command(run)
