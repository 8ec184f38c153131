"""The options that state a problem, which `solve` and every study share."""

import os
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lapopt.cli.common import note
from lapopt.errors import InputError

if TYPE_CHECKING:
    from lapopt.problem import Problem

ProblemFile = Annotated[
    str | None,
    typer.Argument(metavar="PROBLEM.toml", help="A problem file, or a bundled problem's name."),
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
    """A TOML value, or a number such as `.5`. Anything else is text, which needs no quotes."""
    if re.fullmatch(r"\s*[-+]?(\.\d+|\d+\.)\s*", text):
        return float(text)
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


@dataclass(frozen=True)
class ProblemOptions:
    problem_file: ProblemFile = None
    track: TrackName = None
    vehicle: VehicleName = None
    model: ModelName = None
    changes: Changes = None

    def problem(self) -> "Problem":
        """Load it, and pass on what the fit of its track has to say. Raises InputError."""
        from lapopt.problem import load_problem

        given = {key: x for key, x in vars(self).items() if x is not None}
        file, changes = given.pop("problem_file", None), given.pop("changes", None)
        try:
            problem = load_problem(file, given | parse_changes(changes))
        except InputError as error:
            if file and self.vehicle and not self.track and str(error.file) == str(file):
                error.add_note("A track is given with --track.")
            raise
        for remark in problem.track.notes:
            note(f"note: {remark}")
        return problem


@dataclass(frozen=True)
class SolveOptions(ProblemOptions):
    tolerance: Tolerance = None

    def problem(self) -> "Problem":
        from lapopt.native.compiler import compilers

        problem = super().problem()
        if not (compilers() or os.environ.get("LAPOPT_CC")):
            note('note: with no C compiler lapopt is slower; the extra "compiler" brings one')
        return problem
