"""A scenario file: a stretch of a track, its grip, and what is in the way."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveFloat

from lapopt.drive.planner import Planning
from lapopt.files import PathLike, file_or_bundled
from lapopt.problem import Problem, problem_from_table
from lapopt.schema import Section, any_case, read_toml, validate, with_changes

MAX_ITEMS = 200


class GripZone(Section):
    """On a circuit, `end` < `start` crosses the line."""

    start: float = Field(ge=0)
    end: float = Field(ge=0)
    scale: float = Field(ge=0.05, le=3)


class Other(Section):
    """An obstacle. Its size is the car's unless given."""

    at: float = Field(ge=0)
    offset: float = 0.0
    """To the left of the racing line."""
    pace: float = Field(0.0, ge=0, le=2)
    """Its speed as a share of the car's own on a clear lap."""
    length: PositiveFloat | None = None
    width: PositiveFloat | None = None
    appears: float = Field(0.0, ge=0)
    """The time from which the planner knows of it."""


class Scenario(Section):
    """docs/driving.md explains every key. Places are the track's distance s."""

    description: str = ""
    track: str | dict[str, Any]
    vehicle: str | dict[str, Any]
    start: float = Field(0.0, ge=0)
    distance: float | None = Field(None, gt=0, le=100_000)
    speed: float | None = Field(None, ge=0, le=200)
    tracking: Literal["perfect", "dynamic"] = "perfect"
    planner: Planning = Field(default_factory=Planning)
    grip: tuple[GripZone, ...] = Field((), max_length=MAX_ITEMS)
    obstacles: tuple[Other, ...] = Field((), max_length=MAX_ITEMS)

    _words = any_case("tracking")


def load_scenario(
    source: PathLike, changes: Mapping[str, Any] | None = None
) -> tuple[Scenario, Path]:
    """A scenario file or a bundled scenario, with `changes` at dotted keys, and its file."""
    file = file_or_bundled(source, "scenarios")
    table = validate(Scenario, read_toml(file), file).model_dump()
    changes = {key: _from_here(value) for key, value in (changes or {}).items()}
    for key in changes:
        part = key.partition(".")[0].strip().lower()
        if "." in key and isinstance(table.get(part), str) and part in ("track", "vehicle"):
            table[part] = {"file" if part == "track" else "base": table[part]}
    return validate(Scenario, with_changes(table, changes)), file


def _from_here(value: Any) -> Any:
    """A file that a change names counts from the present folder, not from the scenario's."""
    is_file = isinstance(value, str | Path) and Path(value).suffix and Path(value).is_file()
    return str(Path(value).resolve()) if is_file else value


def problem_of(scenario: Scenario, file: Path) -> Problem:
    """The track and the vehicle. Their files count from the scenario's folder."""
    return problem_from_table({"track": scenario.track, "vehicle": scenario.vehicle}, file)
