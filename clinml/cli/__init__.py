"""The command line. Commands import what they need when they run, so that ``clinml --help`` comes up at once."""

import codecs
import errno
import os
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated

import typer

from clinml.base import ClinmlError, collect_seldom
from clinml.cli import data, extract, models, planning, studies
from clinml.cli.options import Unencrypted, say

_INTERRUPTED = 130  # the shell's status for Ctrl-C

cli = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@cli.callback(invoke_without_command=True)
def _root(context: typer.Context) -> None:
    """Screening models from routine clinical measurements. With no command, opens the dashboard."""
    if context.invoked_subcommand is None:
        app()
    elif context.invoked_subcommand not in ("app", "open"):  # a server should let go of closed tables soon
        collect_seldom()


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
    unencrypted: Unencrypted = False,
) -> None:
    """Open the dashboard."""
    from clinml.ui.server import launch

    launch(port, browser, address, allow_host or [], shared, scheduler, unencrypted)


@cli.command("open")
def open_() -> None:
    """Open the dashboard, or show the one that this command has already started."""
    from clinml.ui import server

    if lock := server.claim():
        say(["Starting clinml. It opens in your browser."])
        with lock:
            server.launch(on_desktop=True)
    else:
        say(["clinml is already running. It opens in your browser."])


@cli.command()
def stop() -> None:
    """Stop the dashboard that `clinml open` started. Saved studies are kept."""
    from clinml.ui import server

    say(["clinml has stopped." if server.stop() else "clinml is not running."])


for command in (
    planning.plan,
    extract.extract,
    data.inspect,
    studies.run,
    studies.report,
    studies.refit,
    models.screen,
    models.mapping,
    models.validate,
    models.monitor,
    models.export,
    data.metrics,
    data.sample,
):
    cli.command()(command)


@contextmanager
def _stopping_quietly() -> Iterator[None]:
    """After Ctrl-C, any failure is put down to it: a library that is stopped as it loads raises errors of its own."""
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    was_pressed = False

    def interrupt(*_: object) -> None:
        nonlocal was_pressed
        was_pressed = True
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    except BaseException as ending:
        if not was_pressed or (isinstance(ending, SystemExit) and not ending.code):
            raise
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        typer.echo("Interrupted. What was saved before is unchanged.", err=True)
        sys.exit(_INTERRUPTED)
    finally:
        if not was_pressed:
            signal.signal(signal.SIGINT, signal.default_int_handler)


def _reader_has_gone(error: OSError) -> bool:
    """Windows reports a closed pipe as an invalid argument, met while printing."""
    frames = traceback.walk_tb(error.__traceback__)
    return error.errno == errno.EINVAL and any(frame.f_code is typer.echo.__code__ for frame, _ in frames)


def _in_ascii(error: UnicodeError) -> tuple[str, int]:
    """For output whose encoding lacks a character. An escaped minus sign would read as part of its number."""
    escaped, end = codecs.backslashreplace_errors(error)
    return str(escaped).replace("\\u2212", "-"), end


def main() -> None:
    codecs.register_error("in-ascii", _in_ascii)
    sys.stdout.reconfigure(errors="in-ascii")  # type: ignore[union-attr]
    try:
        with _stopping_quietly():
            cli(prog_name="clinml", windows_expand_args=False)  # a column may be named 10*9/L or %x%
    except ClinmlError as error:
        say(f"Error: {error}".splitlines(), err=True)
        sys.exit(2)
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        if not (is_full or _reader_has_gone(error)):
            raise
        if is_full:
            say([f"Error: {error.strerror}. Make room, and try again. What was saved before is unchanged."], err=True)
        with suppress(OSError):  # or Python would try to print the rest as it ends
            descriptor = sys.stdout.fileno()
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        sys.exit(2 if is_full else 1)
