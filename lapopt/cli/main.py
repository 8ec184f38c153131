"""The `lapopt` command: its subcommands and exit codes."""

import atexit
import gc
import io
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from lapopt import __version__
from lapopt.cli.common import emit, note
from lapopt.errors import InputError, LapoptError, SolveError

# Each module has `register(app)`, and imports the library only inside its commands.
COMMAND_MODULES = [
    "solve",
    "study",
    "track",
    "drive",
    "export",
    "report",
    "vehicle",
    "fmu",
]
BAD_INPUT, NO_SOLUTION = 2, 3


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Minimum-lap-time optimisation on 3D circuits.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_own_options)
    for module in COMMAND_MODULES:
        import_module(f"lapopt.cli.{module}").register(app)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        print(f"lapopt {__version__}")
        raise typer.Exit


def _own_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """The options that come before a command. They act while they are read."""


def main() -> None:
    # The matrices are small: more BLAS threads only cost start-up time and memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and little garbage, and searching them takes a tenth of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name or a "±" that the console cannot show must not cost the result.
        sys.stdout.reconfigure(errors="replace")
    try:
        _run()
    except LapoptError as error:
        note("\n".join([f"error: {error}", *getattr(error, "__notes__", [])]))
        _report(error)
        sys.exit(NO_SOLUTION if isinstance(error, SolveError) else BAD_INPUT)
    except SystemExit as stop:
        if stop.code == BAD_INPUT:
            # The parser exits while it handles its own exception, which has the cause.
            explain = getattr(stop.__context__, "format_message", lambda: "bad command line")
            _report(InputError(explain()))
        raise


def _run() -> None:
    try:
        build_app()(prog_name="lapopt")
    except OSError as error:
        if error.filename is None:
            raise
        # Even looking at a path can fail: its name may be too long, or its folder closed.
        raise InputError(f"cannot use this path ({error.strerror})", error.filename) from error


def _report(error: LapoptError) -> None:
    if "--json" in sys.argv:
        emit(error.to_json(), as_json=True)
