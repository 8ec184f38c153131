"""Things on the road, and how near a candidate comes to them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lapopt.arrays import Array
from lapopt.drive.line import Line
from lapopt.errors import InputError

_FOREVER = 1e6


@dataclass(frozen=True, eq=False)
class Obstacle:
    """A rectangle aligned with the line, whose centre moves linearly between predicted places.

    Before the first time and after the last it stands. Raises InputError for a bad prediction.
    """

    time: Array
    distance: Array
    """Along the line. On a circuit any lap will do."""
    offset: Array
    length: float
    width: float

    def __post_init__(self) -> None:
        columns = [np.atleast_1d(x).astype(float) for x in (self.time, self.distance, self.offset)]
        if len({x.shape for x in columns}) > 1 or not all(np.isfinite(x).all() for x in columns):
            raise InputError(
                "time, distance and offset must be finite and equally long", place="obstacle"
            )
        if (np.diff(columns[0]) <= 0).any() or not (self.length >= 0 and self.width >= 0):
            raise InputError("times must rise, and sizes must not be negative", place="obstacle")
        for name, column in zip(("time", "distance", "offset"), columns, strict=True):
            object.__setattr__(self, name, column)

    @classmethod
    def steady(
        cls,
        distance: float,
        offset: float,
        length: float,
        width: float,
        speed: float = 0.0,
        time: float = 0.0,
    ) -> Obstacle:
        """One that is at `distance` at `time`, and keeps its offset and its speed."""
        ahead = np.array([0, _FOREVER])
        return cls(time + ahead, distance + speed * ahead, np.full(2, offset), length, width)

    def at(self, time: Array) -> tuple[Array, Array]:
        return np.interp(time, self.time, self.distance), np.interp(time, self.time, self.offset)

    def behind(self, line: Line, time: Array, distance: Array) -> Array:
        """How far it is behind a car at `distance`, the shorter way round a circuit."""
        apart = distance - self.at(time)[0]
        return apart - line.length * np.round(apart / line.length) * line.closed

    def outlines(self, line: Line, time: Array) -> Array:
        return line.outlines(*self.at(time), np.zeros(len(time)), (self.length, self.width))


class Footprints(NamedTuple):
    """Where the car is: a row for each candidate, and a column for each of its points."""

    time: Array
    distance: Array
    offset: Array
    stretch: Array
    """Metres of the car's path for each metre of the line."""
    reach: Array
    """How far the car and its safety gap extend along the line."""
    breadth: Array


def encounter(line: Line, car: Footprints, obstacle: Obstacle) -> tuple[Array, Array]:
    """For each candidate its closeness from 0 to 1, and its speed of impact, or 0 if it misses.

    The steps between the points are checked too, so no speed is enough to jump an obstacle.
    """
    closeness, impact = np.zeros((2, len(car.time)))
    distance, offset = obstacle.at(car.time)
    apart, size = car.distance - distance, car.reach + obstacle.length / 2
    for lap in _laps_within(line, apart, 3 * size.max()):
        # In these units the two touch on the square |x| = |y| = 1.
        x = (apart - lap * line.length) * car.stretch / size
        y = (car.offset - offset) / (car.breadth + obstacle.width / 2)
        near = 1 / (1 + x * x / 4 + y * y)
        closeness += (near * near * near).mean(axis=1)
        x0, x1, y0, y1 = x[:, :-1], x[:, 1:], y[:, :-1], y[:, 1:]
        dx, dy = np.abs(x1 - x0), np.abs(y1 - y0)
        hit = (np.abs(x0 + x1) <= 2 + dx) & (np.abs(y0 + y1) <= 2 + dy)
        hit &= np.abs(x0 * y1 - x1 * y0) <= dx + dy
        rows = hit.any(axis=1).nonzero()[0]
        step = hit[rows].argmax(axis=1)
        closing = (
            dx[rows, step]
            * size[rows, step]
            / (car.time[rows, step + 1] - car.time[rows, step] + 1e-9)
        )
        impact[rows] = np.maximum(impact[rows], closing + 1e-3)
    return closeness, impact


def _laps_within(line: Line, apart: Array, reach: float) -> range:
    """The numbers of laps by which the obstacle's distance may be shifted to come within reach."""
    low, high = apart.min() - reach, apart.max() + reach
    if not line.closed:
        return range(int(low <= 0 <= high))
    nearest = math.ceil(low / line.length)
    return range(nearest, math.floor(high / line.length) + 1)
