"""A line on the road, by its own length: what coupler, tracker, profile and planner refer to."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from lapopt.arrays import Array
from lapopt.drive import line_frames
from lapopt.drive.curves import hermite
from lapopt.track.smoothing import Basis
from lapopt.track.spline import Spline
from lapopt.track.track import Track

if TYPE_CHECKING:
    from lapopt.lap import Lap

# Nodes lie a metre apart, or this share of the road's width where that is less.
_STEP_SHARE = 0.125
CORNERS = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j]) / 2


@dataclass(frozen=True, eq=False, repr=False)
class Line(line_frames.Frames):
    """The frames along a line, with the road's edges and grip at each."""

    left: Array
    """The offset of the left edge along the frame's y, m."""
    right: Array
    w: Array
    """The track's lateral coordinate."""
    grip: Array
    """From the track's grip map."""
    closed: bool

    @classmethod
    def of(cls, lap: Lap, step: float | None = None) -> Line:
        """The line that a lap takes."""
        # The solver's polynomials meet with slight kinks. At each interval's end, w and its slope
        # are an order more accurate than inside it.
        ends = lap.layout.mesh.breaks
        w, small = lap.at(ends)["w"], 1e-4 * np.diff(ends)
        slopes = (w[1:] - lap.at(ends[1:] - small)["w"]) / small
        first = slopes[-1] if lap.layout.mesh.periodic else 2 * (w[1] - w[0]) / ends[1] - slopes[0]
        offset = hermite(ends, w[:, None], np.append(first, slopes)[:, None])
        return cls.on_track(lap.track, lambda s: offset(s)[:, 0], step, lap.layout.mesh.periodic)

    @classmethod
    def on_track(
        cls,
        track: Track,
        w: Callable[[Array], Array] | None = None,
        step: float | None = None,
        repeats: bool = True,
    ) -> Line:
        """The line at the lateral offset `w(s)`, lightly smoothed; by default the road's middle.

        Unless it `repeats`, the line is open even on a circuit.
        """
        edges, closed, width = track.edges, track.closed and repeats, track.width
        values = (edges.left + edges.right) / 2 if w is None else w(edges.s)
        smoothing = max(width * (0.5 if w is None else _STEP_SHARE), edges.s[1])
        offset = Basis.spaced(track.length, smoothing, closed).fit(
            edges.s, values[:, None], smoothing
        )
        frames = line_frames.on_track(
            track, offset, min(1.0, _STEP_SHARE * width) if step is None else step
        )
        left, right = (line_frames.edge_offset(track, frames, side) for side in (0, 1))
        lateral = offset(frames.station)[:, 0]
        grip = line_frames.grip_at(track, frames.station, lateral)
        return cls(**vars(frames), left=left, right=right, w=lateral, grip=grip, closed=closed)

    @classmethod
    def on_ribbon(
        cls, points: Array, lateral: Array, width: float, closed: bool, step: float = 1.0
    ) -> Line:
        """The middle of a ribbon, which may stand as steep as a wall.

        `points` are evenly spaced along it, and `lateral` holds the unit vector to the left at
        each. On a circuit the last point is the first again.
        """
        basis = Basis.spaced(len(points) - 1.0, 2.0, closed)
        ribbon = basis.fit(np.arange(len(points), dtype=float), np.hstack([points, lateral]))
        frames = line_frames.on_ribbon(ribbon, step)
        ones = np.ones(len(frames.distance))
        left = width / 2 * ones
        return cls(**vars(frames), left=left, right=-left, w=0 * ones, grip=ones, closed=closed)

    def __repr__(self) -> str:
        return f"<Line of {self.length:.1f} m, {'closed' if self.closed else 'open'}>"

    @property
    def length(self) -> float:
        return float(self.distance[-1])

    @cached_property
    def step(self) -> float:
        return float(self.distance[1])

    @cached_property
    def width(self) -> float:
        """The road's typical width."""
        return float(np.median(self.left - self.right))

    @property
    def up(self) -> Array:
        """The world's vertical in the frame."""
        return self.axes[:, :, 2]

    def nodes(self, index: ArrayLike) -> Array:
        """Node numbers of any size as rows: a circuit repeats, and an open line holds its ends."""
        last = len(self.distance) - 1
        return np.remainder(index, last) if self.closed else np.clip(index, 0, last)

    def window(self, distance: float, horizon: float) -> range:
        """Two or more node numbers, from the last one not after `distance` to the horizon."""
        first, count = math.floor(distance / self.step + 1e-6), round(horizon / self.step)
        count = count if self.closed else min(count, len(self.distance) - 1 - first)
        return range(first, first + max(count, 1) + 1)

    def nearest(self, distance: float) -> int:
        """The row of the node that is nearest to a distance."""
        index, last = math.floor(distance / self.step + 0.5), len(self.distance) - 1
        return index % last if self.closed else min(max(index, 0), last)

    def sample(self, values: Array, distance: ArrayLike) -> Array:
        """Values that are given for each node, interpolated at any distances."""
        place = np.asarray(distance) / self.step
        below = np.floor(place).astype(np.intp)
        share = (place - below).reshape(place.shape + (1,) * (values.ndim - 1))
        first, second = (values.take(self.nodes(below + k), axis=0) for k in (0, 1))
        return first + share * (second - first)

    def place(self, distance: ArrayLike, offset: ArrayLike = 0.0) -> Array:
        """The points (x, y, z) at `offset` to the left of the line."""
        frame = self.shape(distance)
        return frame[:, :3] + np.reshape(offset, (-1, 1)) * frame[:, 6:9]

    def outlines(
        self, distance: Array, offset: Array, heading: Array, size: tuple[float, float]
    ) -> Array:
        """The corners (x, y) of a rectangle of this length and width, at each pose."""
        frame, corners = self.shape(distance)[:, None], turned(CORNERS, heading, size)[:, :, None]
        aside = offset[:, None, None] + corners.imag
        return frame[..., :2] + corners.real * frame[..., 3:5] + aside * frame[..., 6:8]

    def tangents_of(self, track: Track) -> Array:
        """∂r/∂s and ∂r/∂w of the line's track at each node, in the frame's x and y."""
        s, w, small = self.station, self.w, 1e-3
        changes = [
            track.position(s + ds, w + dw) - track.position(s - ds, w - dw)
            for ds, dw in small * np.eye(2)
        ]
        return np.einsum("nij,knj->kin", self.axes[:, :2], np.array(changes) / (2 * small))

    def heading_on(self, track: Track) -> Array:
        """The line's direction relative to the TrackJoint's triad."""
        along, across = self.tangents_of(track)[0]
        return -np.arctan2(across, along)

    @cached_property
    def shape(self) -> Spline:
        """The position, the x and y axes and Ω, as twelve smooth channels."""
        x, y, z = np.moveaxis(self.axes, 1, 0)
        roll, pitch, yaw = self.rate.T[:, :, None]
        values = np.hstack([self.position, x, y, self.rate])
        slopes = np.hstack([x, yaw * y - pitch * z, roll * z - yaw * x, self.rate_change])
        return hermite(self.distance, values, slopes, self.closed)


def turned(points: Array, heading: Array, size: tuple[float, float]) -> Array:
    """Complex points of the unit square, stretched to `size` and turned by each heading."""
    return (points.real * size[0] + 1j * points.imag * size[1]) * np.exp(1j * heading)[:, None]
