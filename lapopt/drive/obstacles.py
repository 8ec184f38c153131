"""Things on the road, and how near a candidate comes to them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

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

    def at(self, time: Array | float) -> tuple[Any, Any]:
        return np.interp(time, self.time, self.distance), np.interp(time, self.time, self.offset)

    def behind(self, line: Line, time: Array | float, distance: Array | float) -> Array:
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
    forward: Array
    """Metres at the car's offset for each metre of the line."""
    sine: Array
    """Of the heading."""
    reach: Array
    """How far the car and its safety gap extend along the line."""
    breadth: Array
    flank: float
    """How far they extend to the car's own side."""


def encounter(line: Line, car: Footprints, obstacle: Obstacle) -> tuple[Array, Array]:
    """For each candidate its closeness from 0 to 1, and its speed of impact, or 0 if it misses.

    The steps between the points are checked too, so no speed is enough to jump an obstacle.
    """
    closeness, impact = np.zeros((2, len(car.time)))
    distance, offset = obstacle.at(car.time)
    apart, aside, size = (
        car.distance - distance,
        car.offset - offset,
        car.reach + obstacle.length / 2,
    )
    for lap in _laps_within(line, apart, 3 * size.max()):
        along = (apart - lap * line.length) * car.forward
        x, y = along / size, aside / (car.breadth + obstacle.width / 2)
        near = 1 / (1 + x * x / 4 + y * y)
        closeness += (near * near * near).mean(axis=1)
        hit: Any = _crosses_square(x, y)
        # A box along the line will do to pass a moving car, but not to get out from behind one.
        if np.ptp(distance) <= obstacle.length:
            steps = np.nonzero(hit)
            hit[steps] = ~_beside(line, car, obstacle, along, aside, steps)
        rows = hit.any(axis=1).nonzero()[0]
        step = hit[rows].argmax(axis=1)
        covered, duration = (np.abs(z[rows, step + 1] - z[rows, step]) for z in (along, car.time))
        impact[rows] = np.maximum(impact[rows], covered / (duration + 1e-9) + 1e-3)
    return closeness, impact


def _crosses_square(x: Array, y: Array) -> Array:
    """Whether each step from a point to the next meets the square |x|, |y| ≤ 1."""
    x0, x1, y0, y1 = x[:, :-1], x[:, 1:], y[:, :-1], y[:, 1:]
    dx, dy = np.abs(x1 - x0), np.abs(y1 - y0)
    overlaps = (np.abs(x0 + x1) <= 2 + dx) & (np.abs(y0 + y1) <= 2 + dy)
    return overlaps & (np.abs(x0 * y1 - x1 * y0) <= dx + dy)


def _beside(
    line: Line, car: Footprints, obstacle: Obstacle, along: Array, aside: Array, steps: tuple
) -> Array:
    """Whether a standing obstacle is wholly to one side of the car over each of these steps."""
    ends = np.add.outer([0, 1], np.ravel_multi_index(steps, along.shape))
    along, aside, sine = along.take(ends), aside.take(ends), car.sine.take(ends)
    curvature = line.rate[line.nearest(obstacle.at(car.time[0, 0])[0]), 2]
    # In a bend, `along` and `aside` hold in the line's axes halfway between the two.
    bend = curvature * along / 2
    heading = np.arcsin(sine.clip(-1, 1)) + bend
    across = aside * np.cos(heading) - along * (1 + curvature * aside / 2) * np.sin(heading)
    turned = heading + bend
    extent = obstacle.length * np.abs(np.sin(turned)) + obstacle.width * np.abs(np.cos(turned))
    return (np.sign(across) * (np.abs(across) > car.flank + extent / 2)).prod(axis=0) > 0


def _laps_within(line: Line, apart: Array, reach: float) -> range:
    """The numbers of laps by which the obstacle's distance may be shifted to come within reach."""
    low, high = apart.min() - reach, apart.max() + reach
    if not line.closed:
        return range(int(low <= 0 <= high))
    nearest = math.ceil(low / line.length)
    return range(nearest, math.floor(high / line.length) + 1)
