"""`lapopt line`."""

from pathlib import Path
from typing import Annotated

import typer

from lapopt.cli import problem_options as options
from lapopt.cli.common import Json, Overwrite, emit, note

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
    from lapopt import run_folder
    from lapopt.lines import MINIMUM_CURVATURE, solve_on_line
    from lapopt.output.comparison import cautions

    if out is not None:
        run_folder.refuse_occupied(out, overwrite)
    problem = options.problem_from_options(problem_file, track, vehicle, model, changes, tolerance)
    with options.ProgressLine() as progress:
        lap = solve_on_line(problem, line=follow or MINIMUM_CURVATURE, progress=progress)
    words = problem.track.name, problem.vehicle.name, follow.stem if follow else MINIMUM_CURVATURE
    folder = lap.save(out or run_folder.fresh_folder(*words), overwrite)
    for warning in cautions(lap):
        note(f"warning: this lap {warning}")
    what = "on the line of least curvature"
    if follow:
        moved = "smoothing moved it by {rms_moved_m:.3f} m RMS and at most {max_moved_m:.3f} m"
        what = f"on {follow}; {moved.format_map(lap.summary['line'])}"
    text = (
        f"lap time {lap.time:.3f} s ± {lap.error:.2g} s ({lap.summary['model']}) {what}\n"
        f"written to {folder}"
    )
    emit({**lap.summary, "out": str(folder)}, as_json, text)
