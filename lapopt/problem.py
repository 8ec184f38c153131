"""A problem as users state it: a track, a vehicle, a model and settings, from a file or not."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from lapopt.arrays import Array
from lapopt.errors import InputError, suggest
from lapopt.files import PathLike, file_or_bundled
from lapopt.folders import recover_files
from lapopt.garage import Vehicle, load_vehicle
from lapopt.optimize.settings import Settings
from lapopt.optimize.task import Task
from lapopt.schema import Section, flattened, lower_keys, read_toml, validate, with_changes
from lapopt.stored import RUN_FILES, refuse_newer
from lapopt.track.load import load_track
from lapopt.track.track import Track
from lapopt.vehicle.car import Car

FORMAT_VERSION = 1
_PARTS = ("track", "vehicle", "model")
_FIXED_LINE = "a problem with a fixed line cannot change its track"


@dataclass(frozen=True, eq=False)
class Problem:
    track: Track
    vehicle: Vehicle
    model: str | None = None
    settings: Settings = field(default_factory=Settings)
    track_table: Mapping[str, Any] | None = None
    """The `file` and the options that the track was loaded with, so that they can be changed."""
    line: tuple[Array, Array] | None = None
    """(s, w), densely sampled. If given, the car follows this line, on the track or not."""

    def task(self) -> Task:
        line = None
        if self.line is not None:
            from scipy.interpolate import CubicSpline

            line = CubicSpline(*self.line)
        return Task(self.track, self.vehicle.build(self.model), self.settings, line)

    def changed(self, changes: Mapping[str, Any]) -> "Problem":
        """A copy with new values at the dotted keys of a problem file. Raises InputError."""
        groups = _grouped(changes)
        vehicle = groups["vehicle"].pop("", None)
        vehicle = self.vehicle if vehicle is None else vehicle
        problem = replace(
            self,
            vehicle=_vehicle(vehicle, None, groups["vehicle"]),
            model=_model_name(groups["model"].get("", self.model)),
            settings=_settings(with_changes(self.settings.model_dump(), groups["settings"])),
        )
        if not groups["track"]:
            return problem
        if self.line is not None:
            raise InputError(_FIXED_LINE, place="track")
        source = groups["track"].pop("", self.track_table or self.track)
        track, table = _track(source, groups["track"], None)
        return replace(problem, track=track, track_table=table)

    def number(self, key: str) -> float:
        """The present value of a numeric key. Raises InputError if there is none."""
        settings = {k: x for k, x in self.settings if isinstance(x, float)}
        numbers = {f"vehicle.{k}": x for k, x in self.vehicle.numbers().items()} | settings
        # An FMU may have both `m` and `M`.
        for known in sorted(numbers, key=lambda known: known != key):
            if known.lower() == key.lower():
                return numbers[known]
        raise InputError(f"not a number of this problem. {suggest(key, numbers)}", place=key)

    def to_table(self, track_file: str) -> dict[str, Any]:
        """The content of a problem file that needs only the fitted track `track_file` beside it."""
        model = {"model": self.model} if self.model else {}
        settings = self.settings.model_dump(exclude_none=True)
        line = (
            {}
            if self.line is None
            else {"line": {k: x.tolist() for k, x in zip("sw", self.line, strict=True)}}
        )
        return {
            "track": track_file,
            **line,
            **model,
            **settings,
            "vehicle": self.vehicle.to_table(),
        }


def load_problem(
    source: PathLike | None = None, changes: Mapping[str, Any] | None = None
) -> Problem:
    """A problem file or bundled problem, with `changes` at dotted keys. Raises InputError.

    Without a source, `changes` must name the `track` and the `vehicle`.
    """
    file = _problem_file(source) if source is not None else None
    return problem_from_table(read_toml(file) if file else {}, file, changes)


def problem_from_table(
    table: Mapping[str, Any], file: Path | None, changes: Mapping[str, Any] | None = None
) -> Problem:
    """The problem that the content of `file` states. Raises InputError."""
    table = lower_keys(table, file)
    refuse_newer(table.pop("format_version", 1), FORMAT_VERSION, file)
    try:
        return _problem(table, file, _grouped(changes or {}))
    except InputError as error:
        _blame_misplaced(error, table, file)
        raise


def _problem(table: dict[str, Any], file: Path | None, groups: dict[str, dict]) -> Problem:
    sources = {}
    for part in ("track", "vehicle"):
        # A path in the file counts from the file's folder, and one given here from the present one.
        given = groups[part].pop("", None)
        sources[part] = (table.get(part), file) if given is None else (given, None)
        if sources[part][0] is None:
            raise InputError(
                f"no {part} is given; name one with --{part} or in a problem file", file
            )
    own = {key: value for key, value in table.items() if key not in (*_PARTS, "line")}
    settings = _settings(with_changes(_settings(own, file).model_dump(), groups["settings"]))
    if "line" in table and groups["track"]:
        raise InputError(_FIXED_LINE, file, "track")
    vehicle = _vehicle(*sources["vehicle"], groups["vehicle"])
    model = _model_name(groups["model"].get("", table.get("model")))
    track, track_table = _track(sources["track"][0], groups["track"], sources["track"][1])
    return Problem(track, vehicle, model, settings, track_table, _line(table, track, file))


def _blame_misplaced(error: InputError, table: dict[str, Any], file: Path | None) -> None:
    """In TOML, a key that is added at the end of a file joins the last table."""
    for place in flattened(table):
        tables, _, key = place.lower().rpartition(".")
        is_astray = f"unknown key '{key}'" in error.cause or f"no {key} is given" in error.cause
        if tables and is_astray and key in (*_PARTS, *Settings.model_fields):
            cause = "this is a key of the problem; move it above the first [table]"
            raise InputError(cause, file, place) from error


class _Line(Section):
    s: list[float]
    w: list[float]


def _line(table: dict[str, Any], track: Track, file: Path | None) -> tuple[Array, Array] | None:
    if "line" not in table:
        return None
    line = validate(_Line, table["line"], file)
    s, w = np.array(line.s), np.array(line.w)
    covers = len(s) == len(w) > 1 and np.allclose(
        s[[0, -1]], [0, track.length], atol=1e-3 * track.length
    )
    if not covers or (np.diff(s) <= 0).any():
        cause = f"s must rise from 0 to the track's {track.length:.2f} m, with one w for each"
        raise InputError(cause, file, "line")
    return s, w


def _problem_file(source: PathLike) -> Path:
    """The source may also be a run folder."""
    path = Path(source)
    recover_files(path.parent if path.name == "problem.toml" else path, RUN_FILES)
    of_run = path / "problem.toml"
    return of_run if of_run.is_file() else file_or_bundled(source, "problems")


def _grouped(changes: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Changes by the part they belong to. The key "" replaces the whole part."""
    groups: dict[str, dict[str, Any]] = {part: {} for part in (*_PARTS, "settings")}
    for key, value in changes.items():
        head, _, rest = key.strip().partition(".")
        if head.lower() == "model" and rest:
            raise InputError("the model has no keys of its own", place=key)
        if head.lower() in _PARTS:
            groups[head.lower()][rest] = value
        else:
            groups["settings"][key] = value
    return groups


def _settings(table: dict[str, Any], file: Path | None = None) -> Settings:
    for key in table:
        if key in Car.model_fields:
            raise InputError(f"unknown key; this is a key of the car, 'vehicle.{key}'", file, key)
        if key not in Settings.model_fields:
            raise InputError(
                f"unknown key. {suggest(key, [*Settings.model_fields, *_PARTS])}", file, key
            )
    return validate(Settings, table, file)


def _model_name(name: Any) -> str | None:
    return None if name is None else str(name)


def _vehicle(source: Any, file: Path | None, changes: dict[str, Any]) -> Vehicle:
    vehicle = load_vehicle(source, file)
    try:
        return vehicle.changed(changes) if changes else vehicle
    except InputError as error:
        raise InputError(
            error.cause, error.file, f"vehicle.{error.place or ''}".rstrip(".")
        ) from error


def _track(source: Any, options: dict[str, Any], file: Path | None) -> tuple[Track, dict | None]:
    if isinstance(source, Track):
        if options:
            raise InputError("a track that is already loaded takes no options", place="track")
        return source, None
    table = lower_keys(source, file) if isinstance(source, Mapping) else {"file": source}
    table |= {key: _beside(file, table[key]) for key in ("file", "grip") if key in table}
    table |= lower_keys(options)
    names = table.pop("file", None)
    paths = list(names) if isinstance(names, list | tuple) else [names]
    if not (paths and all(path and isinstance(path, str | os.PathLike) for path in paths)):
        raise InputError("expected a track's name or file, or a table with `file`", file, "track")
    return load_track(*paths, **table), {"file": paths, **table}


def _beside(file: Path | None, names: Any) -> Any:
    """Files that a problem file names, counted from its folder. A track's bare name stays."""
    if isinstance(names, list):
        return [_beside(file, name) for name in names]
    if file is None or not isinstance(names, str):
        return names
    path, is_bare = file.parent / names, Path(names).stem == names
    return names if is_bare and not path.is_file() else str(path)
