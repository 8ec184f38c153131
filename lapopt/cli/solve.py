"""`lapopt solve`."""

from pathlib import Path
from typing import Annotated

import typer

from lapopt.cli import problem_options as options
from lapopt.cli.common import Json, Overwrite, emit, warn_about
from lapopt.cli.destination import Destination

Guess = Annotated[Path | None, typer.Option(metavar="RUN", help="An earlier run to start from.")]


def register(app: typer.Typer) -> None:
    app.command()(solve)


def solve(
    problem_file: options.ProblemFile = None,
    track: options.TrackName = None,
    vehicle: options.VehicleName = None,
    model: options.ModelName = None,
    changes: options.Changes = None,
    tolerance: options.Tolerance = None,
    guess: Guess = None,
    out: options.OutFolder = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Find the fastest lap, and write it to a run folder."""
    from lapopt import solving
    from lapopt.stored import RUN_FILES

    destination = Destination(out, overwrite, RUN_FILES)
    problem = options.problem_from_options(problem_file, track, vehicle, model, changes, tolerance)
    words = problem.track.name, problem.vehicle.name
    with destination.keeping_failure(*words), options.ProgressLine() as progress:
        lap = solving.solve(problem, guess=guess, progress=progress)
    folder, summary = destination.save(lap.save, *words), lap.summary
    warn_about(lap)
    text = (
        f"lap time {lap.time:.3f} s ± {lap.error:.2g} s ({summary['status']})\n"
        f"{summary['nodes']} nodes, {summary['iterations']} iterations, "
        f"{summary['solve_time_s']:.1f} s; written to {folder}"
    )
    emit({**summary, "out": str(folder)}, as_json, text)
