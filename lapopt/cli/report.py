"""`lapopt report`."""

from pathlib import Path
from typing import Annotated

import typer

from lapopt.cli.common import Json, Overwrite, emit

Runs = Annotated[
    list[Path], typer.Argument(metavar="RUN...", help="Run folders; the first is the baseline.")
]
Page = Annotated[Path, typer.Option("--out", metavar="FILE.html", help="The page to write.")]
Title = Annotated[str | None, typer.Option(help="The heading. [default: cars and track]")]


def register(app: typer.Typer) -> None:
    app.command()(report)


def report(
    runs: Runs, out: Page, title: Title = None, overwrite: Overwrite = False, as_json: Json = False
) -> None:
    """Write an offline HTML page about one or more runs of a circuit."""
    from lapopt.output.comparison import distinct
    from lapopt.output.corners import corner_table
    from lapopt.output.report import write_report
    from lapopt.run_folder import load_lap

    folders = [run.resolve().parent if run.is_file() else run.resolve() for run in runs]
    laps = dict(zip(distinct([f.name for f in folders]), map(load_lap, runs), strict=True))
    write_report(laps, out, title, overwrite=overwrite)
    times = [{"name": name, "lap_time_s": lap.time} for name, lap in laps.items()]
    result = {"out": str(out), "laps": times, "corners": corner_table(laps)}
    emit(result, as_json, f"written to {out}")
