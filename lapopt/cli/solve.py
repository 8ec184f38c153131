"""`lapopt solve`."""

from pathlib import Path
from typing import Annotated

import typer

from lapopt.cli import problem_options as options
from lapopt.cli.common import Json, Overwrite, emit, note
from lapopt.errors import SolveError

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
    from lapopt import run_folder, solving

    if out is not None:
        run_folder.refuse_occupied(out, overwrite)
    problem = options.problem_from_options(problem_file, track, vehicle, model, changes, tolerance)
    earlier = run_folder.load_lap(guess) if guess else None
    words = problem.track.name, problem.vehicle.name
    try:
        with options.ProgressLine() as progress:
            lap = solving.solve(problem, guess=earlier, progress=progress)
    except SolveError as error:
        if error.last_iterate:
            kept = run_folder.save_failure(error, out or run_folder.fresh_folder(*words, "failed"))
            error.add_note(f"The solver's last iterate, which is not a lap, is in {kept}")
        raise
    folder = lap.save(out or run_folder.fresh_folder(*words), overwrite)
    summary = lap.summary
    if summary["status"] != "optimal":
        note(f"warning: the error is above the tolerance of {summary['tolerance_s']:.3g} s")
    text = (
        f"lap time {lap.time:.3f} s ± {lap.error:.2g} s ({summary['status']})\n"
        f"{summary['nodes']} nodes, {summary['iterations']} iterations, "
        f"{summary['solve_time_s']:.1f} s; written to {folder}"
    )
    emit({**summary, "out": str(folder)}, as_json, text)
