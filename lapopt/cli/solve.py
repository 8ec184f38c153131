"""`lapopt solve` and `lapopt line`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lapopt.cli.common import emit, lap_time, warn_about
from lapopt.cli.destination import FolderOptions
from lapopt.cli.groups import grouped
from lapopt.cli.problem_options import SolveOptions
from lapopt.cli.progress import ProgressLine

if TYPE_CHECKING:
    from lapopt.lap import Lap

Guess = Annotated[Path | None, typer.Option(metavar="RUN", help="An earlier run to start from.")]
Follow = Annotated[
    Path | None,
    typer.Option(metavar="LINE.csv", help="Your own line. [default: that of least curvature]"),
]


def register(app: typer.Typer) -> None:
    for command in (solve, line):
        app.command()(grouped(command))


def solve(*, given: SolveOptions, guess: Guess = None, to: FolderOptions) -> None:
    """Find the fastest lap, and write it to a run folder."""
    from lapopt import solving

    lap, folder = _run(partial(solving.solve, guess=guess), given, to)
    summary = lap.summary
    text = (
        f"{lap_time(lap)}\n{summary['nodes']} nodes, {summary['iterations']} iterations, "
        f"{summary['solve_time_s']:.1f} s; written to {folder}"
    )
    emit({**summary, "out": str(folder)}, to.as_json, text)


def line(*, given: SolveOptions, follow: Follow = None, to: FolderOptions) -> None:
    """Find the best speed on the minimum-curvature line, or your own."""
    from lapopt.lines import MINIMUM_CURVATURE, solve_on_line

    solver = partial(solve_on_line, line=follow or MINIMUM_CURVATURE)
    lap, folder = _run(solver, given, to, follow.stem if follow else MINIMUM_CURVATURE)
    what = "on the line of least curvature"
    if follow:
        moved = "smoothing moved it by {rms_moved_m:.3f} m RMS and at most {max_moved_m:.3f} m"
        what = f"on {follow}; {moved.format_map(lap.summary['line'])}"
    text = f"{lap_time(lap, 'model')} {what}\nwritten to {folder}"
    emit({**lap.summary, "out": str(folder)}, to.as_json, text)


def _run(
    solver: Callable[..., "Lap"], given: SolveOptions, to: FolderOptions, *more_words: str
) -> tuple["Lap", Path]:
    from lapopt.stored import RUN_FILES

    destination, problem = to.destination(RUN_FILES), given.problem()
    words = problem.track.name, problem.vehicle.name, *more_words
    with destination.keeping_failure(*words), ProgressLine() as progress:
        lap = solver(problem, progress=progress)
    folder = destination.save(lap.save, *words)
    warn_about(lap)
    return lap, folder
