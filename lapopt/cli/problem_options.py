"""The options that state a problem, which `solve` and every study share."""

import os
import sys
import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lapopt.cli.common import note
from lapopt.errors import InputError

if TYPE_CHECKING:
    from lapopt.optimize.stage import Progress
    from lapopt.problem import Problem

ProblemFile = Annotated[
    str | None,
    typer.Argument(metavar="[PROBLEM.toml]", help="A problem file, or a bundled problem's name."),
]
TrackName = Annotated[
    str | None, typer.Option("--track", metavar="T", help="A track's name, or any track file.")
]
VehicleName = Annotated[
    str | None,
    typer.Option("--vehicle", metavar="V", help="A bundled car, a vehicle file or an FMU."),
]
ModelName = Annotated[
    str | None, typer.Option("--model", metavar="M", help="point-mass, double-track or multibody.")
]
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a key, such as vehicle.mass=700."),
]
Tolerance = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", help="The lap time's allowed error. [default: 0.05% of it]"),
]
OutFolder = Annotated[
    Path | None,
    typer.Option("--out", metavar="DIR", help="Where to write. [default: a new folder in results]"),
]


def parse_value(text: str) -> Any:
    """A TOML value. Anything else is text, so that names need no quotes."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        return text.strip()


def split_assignment(text: str, option: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key.strip() and equals and value.strip()):
        raise InputError(f"expected KEY=VALUE, but got '{text}'", place=option)
    return key.strip(), value


def parse_changes(texts: list[str] | None) -> dict[str, Any]:
    """The values of --set by their keys."""
    pairs = (split_assignment(text, "--set") for text in texts or [])
    return {key: parse_value(value) for key, value in pairs}


def problem_from_options(
    file: str | None,
    track: str | None,
    vehicle: str | None,
    model: str | None,
    changes: list[str] | None,
    tolerance: float | None,
) -> "Problem":
    from lapopt.native.compiler import compilers
    from lapopt.problem import load_problem

    named = {"track": track, "vehicle": vehicle, "model": model, "tolerance": tolerance}
    given = {key: value for key, value in named.items() if value is not None}
    problem = load_problem(file, given | parse_changes(changes))
    for remark in problem.track.notes:
        note(f"note: {remark}")
    if not (compilers() or os.environ.get("LAPOPT_CC")):
        note('note: with no C compiler lapopt is slower; the extra "compiler" brings one')
    return problem


class ProgressLine:
    """Shows a solve's progress: live on a terminal, and otherwise a line for each stage."""

    def __init__(self) -> None:
        self._live = sys.stderr.isatty()

    def __enter__(self) -> "ProgressLine":
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            print("\r" + " " * 70, end="\r", file=sys.stderr, flush=True)

    def __call__(self, progress: "Progress") -> None:
        text = f"stage {progress.stage}: {progress.nodes} nodes"
        if self._live:
            text += f", iteration {progress.iteration}, about {progress.lap_time:.2f} s"
            print(f"\r{text:<70}", end="", file=sys.stderr, flush=True)
        elif progress.iteration == 0:
            note(text)
