"""Grip that varies along and across the road, as a factor on every tyre's friction."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike as OsPath
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.files import PathLike, read_text
from lapopt.schema import Section, validate
from lapopt.track.readers.table import read_table
from lapopt.track.road import LANES
from lapopt.track.spline import frozen
from lapopt.track.track import Track

LEAST, MOST = 0.05, 5.0
_STATIONS_PER_WIDTH = 8
_SAMPLES_PER_LANE = 3
# Along the road, grip is smoothed over this many stations: a quarter of the road's width.
_BLUR = 2.0


class Patch(Section):
    """A stretch with other grip. `across` runs from 0 at the right edge to 1 at the left."""

    start: float = Field(ge=0)
    end: float = Field(ge=0)
    factor: float = Field(ge=LEAST, le=MOST)
    across: tuple[float, float] = (0.0, 1.0)

    @model_validator(mode="after")
    def _lies_on_the_road(self) -> Self:
        if not 0 <= self.across[0] < self.across[1] <= 1:
            raise ValueError("`across` is two rising shares of the width, from 0 to 1")
        return self


class _Patches(Section):
    grip: list[Patch] = Field(max_length=1000)


def with_grip(track: Track, source: Any) -> Track:
    """The track with the grip of some patches, of a table, or of a grid file and its JSON data.

    Raises InputError.
    """
    parts = list(source) if isinstance(source, list | tuple) else [source]
    width = track.width
    s = np.linspace(0, track.length, int(_STATIONS_PER_WIDTH * track.length / width) + 3)
    offsets = (np.arange(LANES * _SAMPLES_PER_LANE) - _SAMPLES_PER_LANE // 2) / _SAMPLES_PER_LANE
    across = (offsets / (LANES - 1)).clip(0, 1)
    if all(isinstance(part, Mapping) for part in parts):
        factors = _from_patches(track, validate(_Patches, {"grip": parts}).grip, s, across)
    elif all(isinstance(part, str | OsPath) for part in parts) and len(parts) <= 2:
        factors = _from_files(track, parts, s, across, width)
    else:
        raise InputError("expected patches, a table, or a grid and its JSON file", place="grip")
    lanes = factors.reshape(len(s), LANES, -1).mean(axis=2)
    return replace(track, grip=frozen(_road_columns(track, s, lanes - 1)))


def graded(track: Track) -> Track:
    """The track with its grip blurred right across the road.

    Within a slippery lane nothing points an optimiser to the better one beside it. Here it does.
    """
    if track.grip is None:
        return track
    lanes = track.grip[:, 2:].reshape(-1, 2, LANES)
    blurred = gaussian_filter1d(lanes, LANES / 3, mode="nearest").reshape(len(lanes), -1)
    return replace(track, grip=frozen(np.hstack([track.grip[:, :2], blurred])))


def _from_patches(track: Track, patches: Sequence[Patch], s: Array, across: Array) -> Array:
    """Where patches overlap, the later one counts."""
    factors = np.ones((len(s), len(across)))
    for index, patch in enumerate(patches):
        wraps = patch.end < patch.start
        if patch.start >= track.length or patch.start == patch.end or (wraps and not track.closed):
            cause = f"`start` and `end` must mark a stretch of the track's {track.length:.0f} m"
            raise InputError(cause, place=f"grip.{index}")
        end = patch.end + wraps * track.length
        laps = (-track.length, 0, track.length) if track.closed else (0,)
        # The share of each station's own stretch that is covered, so that no patch is too short.
        along = sum(_overlap(s + lap, s[1], patch.start, end) for lap in laps)
        step = 1 / (_SAMPLES_PER_LANE * (LANES - 1))
        right, left = patch.across
        aside = _overlap(across, step, right or -1, left if left < 1 else 2)
        factors += np.outer(np.minimum(along, 1), aside) * (patch.factor - factors)
    return factors


def _overlap(centres: Array, size: float, start: float, end: float) -> Array:
    return ((end - centres) / size + 0.5).clip(0, 1) - ((start - centres) / size + 0.5).clip(0, 1)


def _from_files(track: Track, paths: list[Any], s: Array, across: Array, width: float) -> Array:
    """Each place takes the nearest point's value, or 1 if none is within the road's width."""
    table_path, *data = sorted(paths, key=lambda path: Path(path).suffix.lower() == ".json")
    table = read_table(table_path)
    values = _read_json(data[0], len(table)) if data else table.column("grip", "mu", "mue")
    if (odd := np.flatnonzero(~((values >= LEAST) & (values <= MOST)))).size:
        cause = f"grip is a factor from {LEAST:g} to {MOST:g}, not {values[odd[0]]:g}"
        raise InputError(cause, data[0], f"index {odd[0]}") if data else table.error(odd[0], cause)
    if not table.has("x_m", "x"):
        stations = table.column("s_m", "s")
        if (falling := np.flatnonzero(np.diff(stations) < 0)).size:
            raise table.error(falling[0] + 1, "s_m must not fall from one row to the next")
        return np.outer(np.interp(s, stations, values), np.ones(len(across)))
    left, right = (edge[:, None] for edge in track.edges.at(s))
    places = track.position(s[:, None], right + across * (left - right))[:, :2]
    points = np.column_stack([table.column("x_m", "x"), table.column("y_m", "y")])
    nearest = KDTree(points).query(places, distance_upper_bound=width)[1]
    if (nearest == len(points)).all():
        raise InputError("no point of this map lies on the track", table_path)
    return np.append(values, 1.0)[nearest].reshape(len(s), -1)


def _read_json(path: PathLike, count: int) -> Array:
    """`{"0": [1.0], …}`: the value for each row of the grid file."""
    try:
        data = json.loads(read_text(path))
        return np.array([data[str(index)] for index in range(count)], dtype=float).reshape(count)
    except KeyError as error:
        raise InputError(f"the grid has {count} points, but {error} is missing", path) from error
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError("expected JSON that maps each index to one number", path) from error


def _road_columns(track: Track, s: Array, extra: Array) -> Array:
    """The grip columns of `road_table` at each station."""
    left, right = track.edges.at(s)
    spacing = (left - right) / (LANES - 1)
    extra, slope = (_blurred(extra, order, track.closed) for order in (0, 1))
    # The lanes follow the edges, and the slope is wanted at constant w.
    drift = np.gradient(right[:, None] + spacing[:, None] * np.arange(LANES), s, axis=0)
    slope = slope / s[1] - drift * np.gradient(extra, axis=1) / spacing[:, None]
    return np.column_stack([right, 1 / spacing, extra, slope])


def _blurred(values: Array, order: int, closed: bool) -> Array:
    if not closed:
        return gaussian_filter1d(values, _BLUR, axis=0, order=order, mode="nearest")
    lap = gaussian_filter1d(values[:-1], _BLUR, axis=0, order=order, mode="wrap")
    return np.vstack([lap, lap[:1]])
