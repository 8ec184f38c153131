"""The road's frame along a line, from the TrackJoint, at evenly spaced nodes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import casadi as ca
import numpy as np

from lapopt.arrays import Array, Expr
from lapopt.drive.curves import hermite, horner, running_integral
from lapopt.errors import InputError
from lapopt.native.batch import BatchFunction
from lapopt.track.coupling import RoadFrame
from lapopt.track.joint import Surface, TrackJoint
from lapopt.track.plane import project
from lapopt.track.road import ROAD_SIZE, Road, road_table
from lapopt.track.spline import ORDER, Spline
from lapopt.track.track import Track

MAX_NODES = 2_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Frames:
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


def on_track(track: Track, offset: Spline, step: float) -> Frames:
    """Along the line w = offset(s)."""

    def rows(s: Array) -> Array:
        return _track_frames()(road_table(track, s), offset.taylor(s)[:, 0])

    return _evenly(rows, track.length, step)


def on_ribbon(ribbon: Spline, step: float) -> Frames:
    """`ribbon` has three channels for its middle, and three for the direction to the left."""
    return _evenly(
        lambda s: _ribbon_frames()(ribbon.taylor(s).reshape(len(s), -1)), ribbon.span, step
    )


def edge_offset(track: Track, frames: Frames, side: int) -> Array:
    """How far along each frame's y the left (0) or the right (1) edge lies."""
    offset, s = np.zeros(len(frames.station)), frames.station
    for _ in range(4):
        points = frames.position[:, :2] + offset[:, None] * frames.axes[:, 1, :2]
        s, w = project(track.anchor, points, s, 4 * track.edges.s[1])
        offset += track.edges.at(s)[side] - w
    return offset


def grip_at(track: Track, s: Array, w: Array) -> Array:
    return _track_grip()(road_table(track, s), w[:, None])[:, 0]


def _evenly(rows: Callable[[Array], Array], span: float, step: float) -> Frames:
    """From a function that gives `_frame_row` at any stations."""
    if not (step > 0 and span / step <= MAX_NODES):
        raise InputError(f"it must be positive and give at most {MAX_NODES} nodes", place="step")
    s = np.linspace(0, span, max(round(span / min(step, 1.0)), 8) + 1)
    stretch = rows(s)[:, -1]
    along = running_integral(s[1], stretch, np.gradient(stretch, s[1]))
    distance = np.linspace(0, along[-1], max(round(along[-1] / step), 8) + 1)
    station = hermite(along, s[:, None], 1 / stretch[:, None])(distance)[:, 0]
    position, axes, rate, change, _ = np.split(rows(station), [3, 12, 15, 18], axis=1)
    return Frames(distance, station, position, axes.reshape(-1, 3, 3), rate, change)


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
