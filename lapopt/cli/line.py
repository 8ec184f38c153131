"""`lapopt line`."""

from pathlib import Path
from typing import Annotated

import typer

from lapopt.cli import problem_options as options
from lapopt.cli.common import Json, Overwrite, emit, warn_about
from lapopt.cli.destination import Destination

Follow = Annotated[
    Path | None,
    typer.Option(metavar="LINE.csv", help="Your own line. [default: that of least curvature]"),
]


def register(app: typer.Typer) -> None:
    app.command()(line)


def line(
    problem_file: options.ProblemFile = None,
    track: options.TrackName = None,
    vehicle: options.VehicleName = None,
    model: options.ModelName = None,
    follow: Follow = None,
    changes: options.Changes = None,
    tolerance: options.Tolerance = None,
    out: options.OutFolder = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Find the best speed along the minimum-curvature line, or along a line of your own."""
    from lapopt.lines import MINIMUM_CURVATURE, solve_on_line
    from lapopt.stored import RUN_FILES

    destination = Destination(out, overwrite, RUN_FILES)
    problem = options.problem_from_options(problem_file, track, vehicle, model, changes, tolerance)
    words = problem.track.name, problem.vehicle.name, follow.stem if follow else MINIMUM_CURVATURE
    with destination.keeping_failure(*words), options.ProgressLine() as progress:
        lap = solve_on_line(problem, line=follow or MINIMUM_CURVATURE, progress=progress)
    folder = destination.save(lap.save, *words)
    warn_about(lap)
    what = "on the line of least curvature"
    if follow:
        moved = "smoothing moved it by {rms_moved_m:.3f} m RMS and at most {max_moved_m:.3f} m"
        what = f"on {follow}; {moved.format_map(lap.summary['line'])}"
    text = (
        f"lap time {lap.time:.3f} s ± {lap.error:.2g} s ({lap.summary['model']}) {what}\n"
        f"written to {folder}"
    )
    emit({**lap.summary, "out": str(folder)}, as_json, text)
