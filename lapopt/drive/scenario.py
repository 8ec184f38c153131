"""A scenario file: a stretch of a track, its grip, and what is in the way."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveFloat, field_validator

from lapopt.drive.planner import Planning
from lapopt.errors import InputError, suggest
from lapopt.files import PathLike, bundled
from lapopt.garage import load_vehicle
from lapopt.problem import Problem, _beside, load_problem
from lapopt.schema import Section, read_toml, validate, with_changes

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

    _any_case = field_validator("tracking", mode="before")(
        lambda x: x.lower() if isinstance(x, str) else x
    )


def load_scenario(
    source: PathLike, changes: Mapping[str, Any] | None = None
) -> tuple[Scenario, Path]:
    """A scenario file or a bundled scenario, with `changes` at dotted keys, and its file."""
    names, file = bundled("scenarios"), Path(source)
    if not file.is_file():
        if file.stem.lower() not in names or file.parent.name not in ("", "scenarios"):
            raise InputError(f"no such scenario file or name. {suggest(file.stem, names)}", source)
        file = names[file.stem.lower()]
    table = validate(Scenario, read_toml(file), file).model_dump()
    for key in changes or {}:
        part = key.partition(".")[0].strip().lower()
        if "." in key and isinstance(table.get(part), str) and part in ("track", "vehicle"):
            table[part] = {"file" if part == "track" else "base": table[part]}
    return validate(Scenario, with_changes(table, changes or {})), file


def problem_of(scenario: Scenario, file: Path) -> Problem:
    """The track and the vehicle. Their files count from the scenario's folder."""
    track = scenario.track if isinstance(scenario.track, dict) else {"file": scenario.track}
    track = {k: _beside(file, x) if k.lower() in ("file", "grip") else x for k, x in track.items()}
    return load_problem(None, {"track": track, "vehicle": load_vehicle(scenario.vehicle, file)})
