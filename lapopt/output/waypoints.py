"""A lap as points that a controller can follow: evenly spaced, on a line with smooth curvature."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.output.smooth_line import smooth_offset
from lapopt.track.plane import frame, norm, project
from lapopt.track.smoothing import Basis
from lapopt.track.spline import Spline

if TYPE_CHECKING:
    from lapopt.lap import Lap

MAX_POINTS = 1_000_000


@dataclass(frozen=True, eq=False)
class Waypoints:
    """SI values at each point, from start to finish. A flying lap ends as it began."""

    lap: Lap
    distance: Array
    """Along the line itself, in plan."""
    s: Array
    """The track's own distance, at which `lap.at` gives any other channel."""
    w: Array
    t: Array
    v: Array
    position: Array
    """Rows of x, y and z."""
    heading: Array
    """Of the line, anticlockwise from +x, in −π..π."""
    curvature: Array
    """In plan, positive to the left."""

    @property
    def acceleration(self) -> Array:
        """The constant dv/dt that leads to the next point's speed."""
        steps = np.diff(self.v**2) / (2 * np.diff(self.distance))
        return np.append(steps, steps[0 if self.lap.layout.mesh.periodic else -1])

    def lonlat(self) -> tuple[Array, Array]:
        """In degrees. Raises InputError unless the track came with geographic coordinates."""
        track = self.lap.track
        if track.geo is None:
            raise InputError(
                f"the track '{track.name}' has no longitude and latitude, which this format needs; "
                "only tracks from KML, GeoJSON, GPX or logger files have them"
            )
        return track.geo.to_lonlat(self.position[:, 0], self.position[:, 1])


def waypoints(lap: Lap, step: float | None = None, time_step: float | None = None) -> Waypoints:
    """Points about `step` metres apart, or else exactly `time_step` seconds. Raises InputError.

    `step` is rounded so that it divides the line evenly. By time, the last step is the remainder.
    """
    if (step is None) == (time_step is None):
        raise InputError("give either a step in metres or a time step in seconds, not both")
    offset = smooth_offset(lap)
    line, along = _by_distance(lap, offset)
    timing = _Timing(lap, offset, along)
    if step is not None:
        distance = np.linspace(0, line.span, round(_count(line.span, step, "step", "m")) + 1)
        t, v = timing.at_distance(distance)
    else:
        assert time_step is not None
        count = np.ceil(_count(lap.time, time_step, "time step", "s") - 1e-3)
        t = np.append(np.arange(count) * time_step, lap.time)
        distance, v = timing.at_time(t)
    track, here = lap.track, frame(line, distance)
    near = np.interp(distance, along, track.edges.s)
    s = project(track.anchor, here.point, near, track.edges.s[1])[0].clip(0, track.length)
    s[[0, -1]] = near[[0, -1]]
    w = offset(s)[:, 0]
    heading = np.arctan2(here.tangent[:, 1], here.tangent[:, 0])
    return Waypoints(lap, distance, s, w, t, v, track.position(s, w), heading, here.curvature)


def _count(total: float, step: float, name: str, unit: str) -> float:
    if not total / MAX_POINTS <= step <= total / 4:
        allowed = f"between {total / MAX_POINTS:.2g} and {total / 4:.4g} {unit}"
        raise InputError(f"on this lap the {name} must be {allowed}, not {step:g}")
    return total / step


def _by_distance(lap: Lap, offset: Spline) -> tuple[Spline, Array]:
    """The line (x, y) by its own length, and that length at each station of the edges."""
    s = lap.track.edges.s
    anchor, w, slope = frame(lap.track.anchor, s), offset(s)[:, 0], offset(s, 1)[:, 0]
    stretch = norm(np.column_stack([anchor.speed * (1 - anchor.curvature * w), slope]))
    along = np.append(0, np.cumsum(stretch[1:] + stretch[:-1]) * s[1] / 2)
    basis = Basis.spaced(along[-1], 3 * s[1], offset.periodic)
    return basis.fit(along, anchor.offset(w)), along


class _Timing:
    """Time and speed along the smooth line, with the acceleration constant between stations.

    Times follow from the line and the speeds, so that all three agree, and end at the lap time.
    """

    def __init__(self, lap: Lap, offset: Spline, along: Array) -> None:
        s, self.distance = lap.track.edges.s, along
        self.v = np.sqrt(np.interp(s, lap["s"], lap["v"] ** 2))
        climb = np.diff(lap.track.position(s, offset(s)[:, 0])[:, 2])
        elapsed = np.cumsum(np.hypot(np.diff(along), climb) / (self.v[1:] + self.v[:-1]))
        self.t = np.append(0, elapsed / elapsed[-1] * lap.time)

    def at_distance(self, distance: Array) -> tuple[Array, Array]:
        """t and v."""
        k, share = _between(self.distance, distance)
        first, last = self.v[k], self.v[k + 1]
        v = np.sqrt(first**2 + share * (last**2 - first**2))
        elapsed = share * (first + last) / np.maximum(first + v, 1e-12)
        return self.t[k] + elapsed * np.diff(self.t)[k], v

    def at_time(self, t: Array) -> tuple[Array, Array]:
        """The distance and v."""
        k, elapsed = _between(self.t, t)
        first, last = self.v[k], self.v[k + 1]
        v = first + elapsed * (last - first)
        share = elapsed * (first + v) / (first + last)
        return self.distance[k] + share * np.diff(self.distance)[k], v


def _between(grid: Array, values: Array) -> tuple[Array, Array]:
    """The sample before each value, and the share of the way to the next."""
    k = np.searchsorted(grid[1:-1], values)
    return k, np.clip((values - grid[k]) / (grid[k + 1] - grid[k]), 0, 1)
