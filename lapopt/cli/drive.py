"""`lapopt simulate` and `lapopt race`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lapopt.cli import problem_options as options
from lapopt.cli.common import emit, note
from lapopt.cli.destination import FolderOptions
from lapopt.cli.groups import grouped
from lapopt.cli.progress import ProgressLine

if TYPE_CHECKING:
    from lapopt.drive.outcome import Outcome

Run = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder that `solve` wrote.")]
PlantName = Annotated[
    str | None,
    typer.Option(
        "--plant",
        metavar="P",
        help="coupled (the planar car on the road coupler) or a model of the vehicle.",
    ),
]
Grip = Annotated[float, typer.Option(metavar="SHARE", help="The share of the grip to plan with.")]
Margin = Annotated[
    float | None,
    typer.Option(
        metavar="METRES", help="More room at each edge. [default: 3% of the road's width]"
    ),
]
TrackerChanges = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="A key of the tracker, such as steer_lag=0.05."
    ),
]
ScenarioFile = Annotated[
    str, typer.Argument(metavar="SCENARIO.toml", help="A scenario file, or a bundled one's name.")
]
ScenarioChanges = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a key, such as tracking=dynamic."),
]


def register(app: typer.Typer) -> None:
    for command in (simulate, race):
        app.command()(grouped(command))


def simulate(
    *,
    run: Run,
    plant: PlantName = None,
    grip: Grip = 0.95,
    margin: Margin = None,
    changes: TrackerChanges = None,
    to: FolderOptions,
) -> None:
    """Drive an optimised lap with the tracker, keeping some grip in reserve."""
    from lapopt.drive import lap_drive

    tuning = options.parse_changes(changes)
    drive = partial(lap_drive.simulate, run, plant, grip=grip, margin=margin, tuning=tuning)
    _run(drive, to, run.resolve().name, "driven")


def race(*, scenario: ScenarioFile, changes: ScenarioChanges = None, to: FolderOptions) -> None:
    """Run a scenario with the local planner, and draw it."""
    from lapopt.drive import racing

    drive = partial(racing.race, scenario, options.parse_changes(changes))
    _run(drive, to, Path(scenario).stem, "race")


def _run(drive: Callable[..., "Outcome"], to: FolderOptions, *words: str) -> None:
    from lapopt.drive.outcome import FILES

    destination = to.destination(FILES)
    with destination.keeping_failure(*words), ProgressLine() as progress:
        outcome = drive(progress=progress)
    folder = destination.save(outcome.save, *words)
    if (status := outcome.summary["status"]) != "completed":
        note(f"warning: the run ended with the status '{status}'")
    emit({**outcome.summary, "out": str(folder)}, to.as_json)
