"""`lapopt simulate` and `lapopt race`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lapopt.cli import problem_options as options
from lapopt.cli.common import Json, Overwrite, emit, note
from lapopt.cli.destination import Destination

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
    app.command()(simulate)
    app.command()(race)


def simulate(
    run: Run,
    plant: PlantName = None,
    grip: Grip = 0.95,
    margin: Margin = None,
    changes: TrackerChanges = None,
    out: options.OutFolder = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Drive an optimised lap with the tracker, keeping some grip in reserve."""
    from lapopt.drive import lap_drive

    def drive() -> "Outcome":
        return lap_drive.simulate(
            run, plant, grip=grip, margin=margin, tuning=options.parse_changes(changes)
        )

    _finish(drive, (run.resolve().name, "driven"), out, overwrite, as_json)


def race(
    scenario: ScenarioFile,
    changes: ScenarioChanges = None,
    out: options.OutFolder = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Run a scenario with the local planner, and draw it."""
    from lapopt.drive import racing

    words = Path(scenario).stem, "race"
    _finish(
        lambda: racing.race(scenario, options.parse_changes(changes)),
        words,
        out,
        overwrite,
        as_json,
    )


def _finish(
    drive: Callable[[], "Outcome"],
    words: tuple[str, str],
    out: Path | None,
    overwrite: bool,
    as_json: bool,
) -> None:
    from lapopt.drive.outcome import FILES

    destination = Destination(out, overwrite, FILES)
    with destination.keeping_failure(*words):
        outcome = drive()
    folder = destination.save(outcome.save, *words)
    if (status := outcome.summary["status"]) != "completed":
        note(f"warning: the run ended with the status '{status}'")
    emit({**outcome.summary, "out": str(folder)}, as_json)
