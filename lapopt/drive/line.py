"""A line on the road, by its own length: what coupler, tracker, profile and planner refer to."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from lapopt.arrays import Array, Expr
from lapopt.errors import InputError
from lapopt.native.batch import BatchFunction
from lapopt.track.coupling import RoadFrame
from lapopt.track.joint import Surface, TrackJoint
from lapopt.track.plane import project
from lapopt.track.road import ROAD_SIZE, Road, road_table
from lapopt.track.smoothing import Basis
from lapopt.track.spline import ORDER, Spline
from lapopt.track.track import Track

if TYPE_CHECKING:
    from lapopt.lap import Lap

# Nodes lie a metre apart, or this share of the road's width where that is less.
_STEP_SHARE = 0.125
MAX_NODES = 2_000_000
CORNERS = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j]) / 2


@dataclass(frozen=True, eq=False, repr=False)
class Line:
    """The road's frame at evenly spaced nodes, from the start to the finish inclusive.

    The frame has x along the line and z normal to the road. Arrays have a row for each node.
    """

    distance: Array
    """Along the line in 3D, m."""
    station: Array
    """The track's s."""
    position: Array
    axes: Array
    """The frame's x, y and z as rows, in world axes."""
    rate: Array
    """Ω, the frame's rotation per metre in its own axes. Ωz is the geodesic curvature."""
    rate_change: Array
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
        return cls.on_track(lap.track, lambda s: offset(s)[:, 0], step)

    @classmethod
    def on_track(
        cls, track: Track, w: Callable[[Array], Array] | None = None, step: float | None = None
    ) -> Line:
        """The line at the lateral offset `w(s)`, lightly smoothed; by default the road's middle."""
        edges = track.edges
        width = float(np.median(edges.left - edges.right))
        values = (edges.left + edges.right) / 2 if w is None else w(edges.s)
        smoothing = max(width * (0.5 if w is None else _STEP_SHARE), edges.s[1])
        basis = Basis.spaced(track.length, smoothing, track.closed)
        offset = basis.fit(edges.s, values[:, None], smoothing)

        def frames(s: Array) -> Array:
            return _track_frames()(road_table(track, s), offset.taylor(s)[:, 0])

        nodes = _nodes(
            frames, track.length, min(1.0, _STEP_SHARE * width) if step is None else step
        )
        left, right = (_edge_offset(track, *nodes[1:4], side) for side in (0, 1))
        lateral = offset(nodes[1])
        grip = _track_grip()(road_table(track, nodes[1]), lateral)
        return cls(*nodes, left, right, lateral[:, 0], grip[:, 0], track.closed)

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
        nodes = _nodes(
            lambda s: _ribbon_frames()(ribbon.taylor(s).reshape(len(s), -1)), basis.length, step
        )
        ones = np.ones(len(nodes[0]))
        return cls(*nodes, width / 2 * ones, -width / 2 * ones, 0 * ones, ones, closed)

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

    def nodes(self, index: Array) -> Array:
        """Node numbers of any size as rows: a circuit repeats, and an open line holds its ends."""
        last = len(self.distance) - 1
        return index % last if self.closed else np.clip(index, 0, last)

    def window(self, distance: float, horizon: float) -> Array:
        """Two or more node numbers, from the last one not after `distance` to the horizon."""
        first, count = math.floor(distance / self.step + 1e-6), round(horizon / self.step)
        count = count if self.closed else min(count, len(self.distance) - 1 - first)
        return np.arange(first, first + max(count, 1) + 1)

    def nearest(self, distance: float) -> int:
        """The row of the node that is nearest to a distance."""
        index, last = round(distance / self.step), len(self.distance) - 1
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


def hermite(knots: Array, values: Array, slopes: Array, periodic: bool = False) -> Spline:
    """The piecewise cubic with these values and slopes, a column for each channel."""
    step = np.diff(knots)[:, None]
    chord, terms = np.diff(values, axis=0) / step, np.zeros((ORDER, *values[1:].shape))
    terms[0], terms[1] = values[:-1], slopes[:-1]
    terms[2] = (3 * chord - 2 * slopes[:-1] - slopes[1:]) / step
    terms[3] = (slopes[:-1] + slopes[1:] - 2 * chord) / step**2
    return Spline(knots, terms, periodic)


def running_integral(step: float, values: Array, slopes: Array) -> Array:
    """The integral of `hermite` on even knots, from the first knot to each."""
    pieces = step / 2 * (values[:-1] + values[1:]) - step**2 / 12 * np.diff(slopes, axis=0)
    return np.insert(np.cumsum(pieces, axis=0), 0, 0.0, axis=0)


def horner(terms: Expr, x: Expr) -> Expr:
    """Σ terms[k] xᵏ for a column of terms, or for each column of a matrix."""
    return ca.vertcat(*(ca.polyval(column[::-1], x) for column in ca.horzsplit(terms)))


def _nodes(frames: Callable[[Array], Array], span: float, step: float) -> tuple[Array, ...]:
    """The first six fields of a Line, from the rows of `_frame_row` at any stations."""
    if not (step > 0 and span / step <= MAX_NODES):
        raise InputError(
            f"the step must be positive and give at most {MAX_NODES} nodes", place="step"
        )
    s = np.linspace(0, span, max(round(span / min(step, 1.0)), 8) + 1)
    stretch = frames(s)[:, -1]
    along = running_integral(s[1], stretch, np.gradient(stretch, s[1]))
    distance = np.linspace(0, along[-1], max(round(along[-1] / step), 8) + 1)
    station = hermite(along, s[:, None], 1 / stretch[:, None])(distance)[:, 0]
    position, axes, rate, change, _ = np.split(frames(station), [3, 12, 15, 18], axis=1)
    return distance, station, position, axes.reshape(-1, 3, 3), rate, change


def _edge_offset(track: Track, station: Array, position: Array, axes: Array, side: int) -> Array:
    """How far along each frame's y the left (0) or the right (1) edge lies."""
    offset, s = np.zeros(len(station)), station
    for _ in range(4):
        points = position[:, :2] + offset[:, None] * axes[:, 1, :2]
        s, w = project(track.anchor, points, s, 4 * track.edges.s[1])
        offset += track.edges.at(s)[side] - w
    return offset


def _frame_row(surface: Surface) -> Expr:
    joint, frame = TrackJoint(surface, 0.0), RoadFrame.along(surface, 0.0)
    row = ca.vertcat(joint.position, ca.vec(joint.triad), frame.rate, frame.rate_change)
    return ca.densify(ca.cse(ca.vertcat(row, frame.stretch)))


@cache
def _track_frames() -> BatchFunction:
    road, offset = ca.SX.sym("road", ROAD_SIZE), ca.SX.sym("offset", ORDER)
    # With w counted from the line, the joint's triad is the line's frame.
    row = _frame_row(lambda ds, w: Road(road).point(ds, horner(offset, ds) + w))
    return BatchFunction.of(ca.Function("track_frames", [road, offset], [row]))


@cache
def _track_grip() -> BatchFunction:
    road, w = ca.SX.sym("road", ROAD_SIZE), ca.SX.sym("w")
    return BatchFunction.of(ca.Function("track_grip", [road, w], [Road(road).grip(0.0, w)]))


@cache
def _ribbon_frames() -> BatchFunction:
    terms = ca.SX.sym("ribbon", ORDER, 6)
    row = _frame_row(lambda ds, w: horner(terms[:, :3], ds) + w * horner(terms[:, 3:], ds))
    return BatchFunction.of(ca.Function("ribbon_frames", [ca.vec(terms)], [row]))
