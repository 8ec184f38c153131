"""`lapopt compare`, `sensitivity`, `tune` and `sweep`."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lapopt.cli import problem_options as options
from lapopt.cli.common import Json, Overwrite, emit, note
from lapopt.cli.destination import Destination
from lapopt.cli.study_options import parse_common, parse_free, parse_setup, parse_vary
from lapopt.errors import SolveError
from lapopt.folders import RESULTS

if TYPE_CHECKING:
    from lapopt.optimize.stage import Progress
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
_MOST_PRINTED = 200


def register(app: typer.Typer) -> None:
    for command in (compare, sweep, sensitivity, tune):
        app.command()(command)


def compare(
    setups: Annotated[list[str], _SETUP],
    problem_file: options.ProblemFile = None,
    track: options.TrackName = None,
    vehicle: options.VehicleName = None,
    model: options.ModelName = None,
    changes: options.Changes = None,
    tolerance: options.Tolerance = None,
    out: options.OutFolder = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Compare setups or cars with a baseline, on one mesh."""
    from lapopt.study import comparison

    parsed = [parse_setup(text) for text in setups]
    names = comparison.Comparison.file_names(*comparison.setup_runs(len(parsed)))
    destination = Destination(out, overwrite, names)
    problem = options.problem_from_options(problem_file, track, vehicle, model, changes, tolerance)
    common = parse_common(changes)
    result = comparison.compare(problem, setups=parsed, changes=common, progress=_note_stage)
    text = f"{_table(result.rows())}\n\n{_table(_deltas_by_corner(result.corners()))}"
    _show(result, _saved(result, problem, destination), as_json, text)


def sweep(
    problem_file: options.ProblemFile = None,
    vary: Vary = None,
    setups: Annotated[list[str] | None, _SETUP] = None,
    track: options.TrackName = None,
    vehicle: options.VehicleName = None,
    model: options.ModelName = None,
    changes: options.Changes = None,
    tolerance: options.Tolerance = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    out: options.OutFolder = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Solve a grid of setups, cars or circuits. The same command resumes it."""
    from lapopt.study.sweeps import sweeping

    axes, parsed = parse_vary(vary or []), [parse_setup(text) for text in setups or []]
    first = {key.lower(): str(values[0]) for key, values in axes.items() if values}
    track, vehicle = track or first.get("track"), vehicle or first.get("vehicle")
    problem = options.problem_from_options(problem_file, track, vehicle, model, changes, tolerance)
    result = sweeping.sweep(
        problem,
        vary=axes,
        setups=parsed,
        changes=parse_common(changes),
        out=out,
        within=RESULTS,
        overwrite=overwrite,
        jobs=jobs,
        scheduler=scheduler,
        progress=_PointCounter(),
    )
    rows = result.rows()
    if not result.solved:
        raise SolveError(f"no point has a lap; the first: {rows[0]['error']}")
    if len(result.solved) < len(rows):
        note(f"warning: {len(rows) - len(result.solved)} of {len(rows)} points have no lap")
    assert result.folder
    _show(result, result.folder, as_json, _table(rows))


def sensitivity(
    problem_file: options.ProblemFile = None,
    params: Params = None,
    track: options.TrackName = None,
    vehicle: options.VehicleName = None,
    model: options.ModelName = None,
    changes: options.Changes = None,
    tolerance: options.Tolerance = None,
    out: options.OutFolder = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Find what each parameter and the track's width are worth, from one solve."""
    from lapopt.study import sensitivities

    destination = Destination(out, overwrite, sensitivities.Sensitivities.file_names())
    problem = options.problem_from_options(problem_file, track, vehicle, model, changes, tolerance)
    with options.ProgressLine() as progress:
        result = sensitivities.sensitivity(problem, keys=params, progress=progress)
    rows = [row for row in result.rows() if params or row["s_per_unit"]] or result.rows()
    lap = f"lap time {result.lap.time:.3f} s ± {result.lap.error:.2g} s"
    text = f"{lap} ({result.lap.summary['status']})\n\n{_table(rows)}\n\n{_table(result.width())}"
    _show(result, _saved(result, problem, destination), as_json, text)


def tune(
    free: Free,
    problem_file: options.ProblemFile = None,
    probes: Probes = 5,
    track: options.TrackName = None,
    vehicle: options.VehicleName = None,
    model: options.ModelName = None,
    changes: options.Changes = None,
    tolerance: options.Tolerance = None,
    out: options.OutFolder = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Optimise setup values within bounds, together with the line."""
    from lapopt.study import tuning

    ranges = parse_free(free)
    destination = Destination(out, overwrite, tuning.Tuning.file_names())
    problem = options.problem_from_options(problem_file, track, vehicle, model, changes, tolerance)
    with options.ProgressLine() as progress:
        result = tuning.tune(problem, free=ranges, probes=probes, progress=progress)
    text = f"{_table(result.rows())}\n\n{_table(result.comparison.rows())}"
    _show(result, _saved(result, problem, destination), as_json, text)


def _note_stage(name: str, progress: "Progress") -> None:
    if progress.iteration == 0:
        note(f"{name}: stage {progress.stage}, {progress.nodes} nodes")


class _PointCounter:
    """Names the folder, then counts: in place on a terminal, and otherwise line by line."""

    def __init__(self) -> None:
        self._begun = False

    def __call__(self, done: int, total: int, folder: Path) -> None:
        if not self._begun:
            note(f"sweeping into {folder}")
        self._begun = True
        end = "\r" if sys.stderr.isatty() and done < total else "\n"
        print(f"{done} of {total} points", end=end, file=sys.stderr, flush=True)


def _saved(result: "Study", problem: "Problem", destination: Destination) -> Path:
    return destination.save(result.save, result.kind, problem.track.name, problem.vehicle.name)


def _show(result: "Study", folder: Path, as_json: bool, text: str) -> None:
    text += f"\n\nwritten to {folder}; open {folder / 'report.html'}"
    emit({**result.to_json(), "out": str(folder)}, as_json, text)


def _deltas_by_corner(rows: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """A row for each corner: the baseline's time, and each setup's difference."""
    corners: dict[str, dict[str, Any]] = {}
    for row in rows:
        if row["corner"] in corners:
            corners[row["corner"]][row["lap"]] = f"{row['delta_s']:+.4f}"
        else:
            place = {key: row[key] for key in ("corner", "direction", "apex_m")}
            corners[row["corner"]] = place | {"time_s": f"{row['time_s']:.3f}"}
    return list(corners.values())


def _table(rows: Sequence[Mapping[str, Any]]) -> str:
    """Aligned columns. Empty ones are left out."""
    from lapopt.output.study_plots import FORMATS

    def cell(heading: str, value: Any) -> str:
        if isinstance(value, float):
            return format(value, FORMATS.get(heading, ".6g"))
        return "" if value is None else str(value)

    columns = [[key, *(cell(key, row[key]) for row in rows[:_MOST_PRINTED])] for key in rows[0]]
    padded = [[x.ljust(max(map(len, each))) for x in each] for each in columns if any(each[1:])]
    more = [f"and {len(rows) - _MOST_PRINTED} more"] if rows[_MOST_PRINTED:] else []
    return "\n".join([*("  ".join(line).rstrip() for line in zip(*padded, strict=True)), *more])
