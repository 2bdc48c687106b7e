"""The `utilmap` command: finds the command asked for, and turns a user's mistake into a message."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import Annotated

import typer

from utilmap.errors import UtilmapError
from utilmap.messages import on_command_line
from utilmap.version import __version__

# Each is a module here, with a function `command` or, for a group, a Typer `app`.
COMMANDS = (
    "demo",
    "app",
    "list",
    "show",
    "inspect",
    "predict",
    "score",
    "calculator",
    "insert",
    "summarise",
    "psa",
    "simulate",
    "trial",
    "shortfall",
    "ageing",
    "fit",
    "study",
    "appendix",
    "verify",
    "new",
    "example",
    "addin",
)
INTERRUPTED = 130


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"utilmap {__version__}")
        raise typer.Exit


def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Map questionnaire answers to health utilities, and hand the mapping on as an Excel calculator."""


def build_app(names: Sequence[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        callback=_top,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name in names:
        module = import_module(f"utilmap.cli.{name}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            app.command(name)(module.command)
    return app


def _built_without_collecting(names: Sequence[str]) -> typer.Typer:
    """What is imported lives until the end. Searching it for garbage is a tenth of a short command's time."""
    # Pydantic would open every installed package in search of plugins, and we use none.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    gc.disable()
    app = build_app(names)
    gc.freeze()
    gc.enable()
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Always ends in SystemExit: 0, 2 for a mistake, or 130 for Ctrl-C."""
    own_process = arguments is None
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    for stream in (sys.stdout, sys.stderr):
        # A Windows console's code page may lack a character of a citation or a path.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Only the command that is asked for is imported.
    names = [name for name in arguments[:1] if name in COMMANDS] or COMMANDS
    try:
        app = _built_without_collecting(names) if own_process else build_app(names)
        app(arguments, prog_name="utilmap", windows_expand_args=False)
    except UtilmapError as error:
        typer.echo(f"Error: {error.worded(on_command_line)}", err=True)
        sys.exit(2)
    except MemoryError:
        typer.echo("Error: this job needs more memory than is free. Try fewer rows, terms or draws.", err=True)
        sys.exit(2)
    except OSError as error:
        typer.echo(f"Error: {error.filename or 'the output cannot be written'}: {error.strerror or error}.", err=True)
        sys.exit(2)
    except (KeyboardInterrupt, SystemExit) as stop:
        # Once a command is running, typer turns Ctrl-C into a silent exit.
        if isinstance(stop, SystemExit) and stop.code != INTERRUPTED:
            raise
        typer.echo("Stopped. No file was left half written.", err=True)
        sys.exit(INTERRUPTED)
    finally:
        if own_process:
            _drop_unwritable_output()
            # The process is ending, so its memory need not be searched for garbage either.
            gc.freeze()


def _drop_unwritable_output() -> None:
    """Python would try to write it again on leaving, and add its own complaint and exit code."""
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError):
            sys.stdout.close()
