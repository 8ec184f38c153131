"""`lapopt export`."""

from pathlib import Path
from typing import Annotated

import typer

from lapopt.cli.common import Json, Overwrite, emit, warn_about
from lapopt.output.export import export_lap, formats

Run = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")]
OutFile = Annotated[Path, typer.Option("--out", metavar="FILE", help="The file to write.")]
Format = Annotated[
    str | None,
    typer.Option("--format", metavar="|".join(formats()), help="[default: the file's ending]"),
]
Step = Annotated[
    float | None,
    typer.Option(metavar="METRES", help="The spacing along the line. [default: the format's own]"),
]
TimeStep = Annotated[float | None, typer.Option(metavar="SECONDS", help="Or a spacing in time.")]


def register(app: typer.Typer) -> None:
    app.command()(export)


def export(
    run: Run,
    out: OutFile,
    format_name: Format = None,
    step: Step = None,
    time_step: TimeStep = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Write a run's line and speeds for a car, a planner or a map."""
    from lapopt.run_folder import load_lap

    lap = load_lap(run)
    result = export_lap(lap, out, format_name, step, time_step, overwrite)
    warn_about(lap)
    text = "{points} points over {length_m:.1f} m, as {format}; written to {out}"
    emit(result, as_json, text.format_map(result))
