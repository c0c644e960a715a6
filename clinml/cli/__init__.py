"""The command line. Commands import what they need when they run, so that ``clinml --help`` comes up at once."""

import sys
from typing import Annotated

import typer

from clinml.base.errors import ClinmlError
from clinml.cli import data, models, studies

cli = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@cli.callback(invoke_without_command=True)
def _root(context: typer.Context) -> None:
    """Screening models from routine clinical measurements. With no command, opens the dashboard."""
    if context.invoked_subcommand is None:
        app()


@cli.command()
def app(
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="By default, the first free one from 8501.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open a browser.")] = True,
    address: Annotated[str, typer.Option(help="Where to listen. Any other makes the dashboard shared.")] = "127.0.0.1",
    allow_host: Annotated[list[str] | None, typer.Option(help="A host name by which visitors reach it.")] = None,
    shared: Annotated[bool, typer.Option("--shared", help="Others can reach it, as behind a reverse proxy.")] = False,
    scheduler: Annotated[str | None, typer.Option(help="Fit on the Dask scheduler at this address.")] = None,
) -> None:
    """Open the dashboard."""
    from clinml.ui.launch import launch

    launch(port, browser, address, allow_host or [], shared, scheduler)


for command in (
    data.inspect,
    studies.run,
    studies.report,
    studies.refit,
    models.screen,
    models.validate,
    models.export,
    data.metrics,
    data.sample,
):
    cli.command()(command)


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        cli(prog_name="clinml")
    except ClinmlError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)
