"""`lapopt track`: list, fetch, inspect and fit tracks."""

from typing import Annotated

import typer

from lapopt.cli.common import Json, emit


def info(track: Annotated[str, typer.Argument(metavar="TRACK")], as_json: Json = False) -> None:
    """Print a track's figures."""
    from lapopt.track.load import load_track

    emit(load_track(track).summary(), as_json)


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="List, fetch, inspect and fit tracks.", no_args_is_help=True)
    group.command()(info)
    app.add_typer(group, name="track")
