"""`lapopt compare`, `sensitivity`, `tune` and `sweep`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lapopt.cli.common import emit, lap_time, note
from lapopt.cli.destination import Destination, FolderOptions
from lapopt.cli.groups import grouped
from lapopt.cli.problem_options import SolveOptions
from lapopt.cli.progress import PointCounter, ProgressLine, note_stage
from lapopt.cli.study_options import parse_common, parse_free, parse_setup, parse_vary
from lapopt.cli.study_tables import deltas_by_corner, table
from lapopt.errors import SolveError
from lapopt.folders import RESULTS

if TYPE_CHECKING:
    from lapopt.problem import Problem
    from lapopt.study.result import Study

_SETUP = typer.Option(
    "--setup",
    metavar="KEY=VALUE[,KEY=VALUE]...",
    help="One setup's changes. vehicle=V is a whole car, and name=TEXT labels it.",
)
Vary = Annotated[
    list[str] | None,
    typer.Option(metavar="KEY=FIRST:LAST:COUNT", help="One axis of the grid; or KEY=A,B,C."),
]
Jobs = Annotated[
    int | None, typer.Option(metavar="N", help="Local processes. [default: one for each core]")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Solve on this Dask cluster instead.")
]
Params = Annotated[
    list[str] | None,
    typer.Option("--param", metavar="KEY", help="Only this key. [default: all of the vehicle's]"),
]
Free = Annotated[list[str], typer.Option(metavar="KEY=LOW:HIGH", help="A value to optimise.")]
Probes = Annotated[
    int, typer.Option(metavar="N", help="Values across each range to check the optimum against.")
]


def register(app: typer.Typer) -> None:
    for command in (compare, sweep, sensitivity, tune):
        app.command()(grouped(command))


def compare(setups: Annotated[list[str], _SETUP], given: SolveOptions, to: FolderOptions) -> None:
    """Compare setups or cars with a baseline, on one mesh."""
    from lapopt.study import comparison

    parsed = [parse_setup(text) for text in setups]
    names = comparison.Comparison.file_names(*comparison.setup_runs(len(parsed)))
    destination, problem = to.destination(names), given.problem()
    common = parse_common(given.changes)
    result = comparison.compare(problem, setups=parsed, changes=common, progress=note_stage)
    text = f"{table(result.rows())}\n\n{table(deltas_by_corner(result.corners()))}"
    _show(result, _saved(result, problem, destination), to.as_json, text)


def sweep(
    *,
    vary: Vary = None,
    setups: Annotated[list[str] | None, _SETUP] = None,
    given: SolveOptions,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    to: FolderOptions,
) -> None:
    """Solve a grid of setups, cars or circuits. The same command resumes it."""
    from lapopt.study.sweeps import sweeping

    axes, parsed = parse_vary(vary or []), [parse_setup(text) for text in setups or []]
    first = {key.lower(): str(values[0]) for key, values in axes.items() if values}
    track, vehicle = given.track or first.get("track"), given.vehicle or first.get("vehicle")
    result = sweeping.sweep(
        replace(given, track=track, vehicle=vehicle).problem(),
        vary=axes,
        setups=parsed,
        changes=parse_common(given.changes),
        out=to.out,
        within=RESULTS,
        overwrite=to.overwrite,
        jobs=jobs,
        scheduler=scheduler,
        progress=PointCounter(),
    )
    rows = result.rows()
    if not result.solved:
        raise SolveError(f"no point has a lap; the first: {rows[0]['error']}")
    if len(result.solved) < len(rows):
        note(f"warning: {len(rows) - len(result.solved)} of {len(rows)} points have no lap")
    assert result.folder
    _show(result, result.folder, to.as_json, table(rows))


def sensitivity(*, params: Params = None, given: SolveOptions, to: FolderOptions) -> None:
    """Find what each parameter and the track's width are worth."""
    from lapopt.study import sensitivities

    destination, problem = to.destination(sensitivities.Sensitivities.file_names()), given.problem()
    with ProgressLine() as progress:
        result = sensitivities.sensitivity(problem, keys=params, progress=progress)
    rows = [row for row in result.rows() if params or row["s_per_unit"]] or result.rows()
    text = f"{lap_time(result.lap)}\n\n{table(rows)}\n\n{table(result.width())}"
    _show(result, _saved(result, problem, destination), to.as_json, text)


def tune(*, free: Free, probes: Probes = 5, given: SolveOptions, to: FolderOptions) -> None:
    """Optimise setup values within bounds, together with the line."""
    from lapopt.study import tuning

    ranges = parse_free(free)
    destination, problem = to.destination(tuning.Tuning.file_names()), given.problem()
    with ProgressLine() as progress:
        result = tuning.tune(problem, free=ranges, probes=probes, progress=progress)
    text = f"{table(result.rows())}\n\n{table(result.comparison.rows())}"
    _show(result, _saved(result, problem, destination), to.as_json, text)


def _saved(result: "Study", problem: "Problem", destination: Destination) -> Path:
    return destination.save(result.save, result.kind, problem.track.name, problem.vehicle.name)


def _show(result: "Study", folder: Path, as_json: bool, text: str) -> None:
    text += f"\n\nwritten to {folder}; open {folder / 'report.html'}"
    emit({**result.to_json(), "out": str(folder)}, as_json, text)
