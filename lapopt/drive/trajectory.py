"""What a tracker is to follow: a path beside a line, and when to be where."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lapopt.arrays import Array
from lapopt.drive.curves import Lookup, blended
from lapopt.drive.line import Line
from lapopt.errors import InputError


class Waypoint(NamedTuple):
    time: float
    distance: float
    """Along the line."""
    offset: float
    heading: float
    """The path's direction relative to the line."""
    curvature: float
    """The path's own geodesic curvature, 1/m."""
    speed: float
    acceleration: float
    slip_rate: float
    """The rate of the car's side slip where that is planned, or else zero, rad/s."""


_TIME, _SPEED = map(Waypoint._fields.index, ("time", "speed"))


@dataclass(frozen=True, eq=False, repr=False)
class Trajectory:
    """The fields of `Waypoint` as arrays, in rising time. Beyond its ends it holds them."""

    time: Array
    distance: Array
    offset: Array
    heading: Array
    curvature: Array
    speed: Array
    acceleration: Array
    slip_rate: Array

    @classmethod
    def along(
        cls, line: Line, speed: ArrayLike, laps: float = 1.0, side_slip: Array | None = None
    ) -> Trajectory:
        """The line itself, at one speed or at a speed for each node, from time zero."""
        count = math.ceil((len(line.distance) - 1) * (laps if line.closed else 1))
        nodes, zero = line.nodes(np.arange(count + 1)), np.zeros(count + 1)
        speeds = np.broadcast_to(np.asarray(speed, dtype=float), line.distance.shape)
        # The last node of a lap from rest has its own speed, and not the first one's.
        speeds = np.append(speeds[0], np.resize(speeds[1:], count))
        if not (np.isfinite(speeds).all() and speeds[0] >= 0 and speeds[1:].min() > 0):
            raise InputError("speeds must be positive", place="speed")
        time = np.append(0, np.cumsum(2 * line.step / (speeds[:-1] + speeds[1:])))
        distance, acceleration = (
            line.step * np.arange(count + 1),
            np.gradient(speeds**2 / 2, line.step),
        )
        slip_rate = zero if side_slip is None else np.gradient(side_slip[nodes], line.step) * speeds
        return cls(time, distance, zero, zero, line.rate[nodes, 2], speeds, acceleration, slip_rate)

    def at_distance(self, distance: float) -> Waypoint:
        return _between(*self._by_distance.around(distance))

    def at_time(self, time: float) -> Waypoint:
        first, second, share = self._by_time.around(time)
        # The speed changes evenly in time between waypoints, so the distance does not.
        before, after = first[_SPEED], second[_SPEED]
        covered = share * (2 * before + share * (after - before)) / (before + after or 1)
        return _between(first, second, covered)

    @cached_property
    def _by_distance(self) -> Lookup:
        return Lookup(self.distance, self._rows)

    @cached_property
    def _by_time(self) -> Lookup:
        return Lookup(self.time, self._rows)

    @cached_property
    def _rows(self) -> list[list[float]]:
        return np.transpose([getattr(self, name) for name in Waypoint._fields]).tolist()


def _between(first: list[float], second: list[float], share: float) -> Waypoint:
    """At this share of the distance, along which it is V² that changes evenly."""
    point, before, after = blended(first, second, share), first[_SPEED], second[_SPEED]
    point[_SPEED] = speed = math.sqrt((1 - share) * before * before + share * after * after)
    elapsed = share * (before + after) / (before + speed or 1)
    point[_TIME] = first[_TIME] + elapsed * (second[_TIME] - first[_TIME])
    return Waypoint._make(point)
