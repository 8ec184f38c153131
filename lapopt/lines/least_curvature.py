"""The line of least curvature on which a car's whole outline keeps to the track."""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import CubicSpline

from lapopt.arrays import Array
from lapopt.errors import SolveError
from lapopt.lap import Lap
from lapopt.lines.steering_lock import within_lock
from lapopt.optimize.corridor import Gaps
from lapopt.optimize.edge_rows import NEAR_EDGE, pose
from lapopt.optimize.failure import refuse_impossible
from lapopt.optimize.task import Task
from lapopt.track.anchor import Guide
from lapopt.track.least_curvature import straightest
from lapopt.track.plane import angle_between, frame, project
from lapopt.track.spline import Spline
from lapopt.track.track import Track

_MOST_PASSES = 8
# Kept free besides the margins, in road widths: a solved lap follows its line only so closely.
_SPARE = 5e-4


def least_curvature_lap(task: Task, drive: Callable[[Array, Lap | None], Lap]) -> Lap:
    """`drive(w, guess)` solves a lap along w. Raises SolveError if the car finds no room.

    How far the car's corners swing out depends on the line and on the side slip, so the room for
    its centre shrinks until they clear the edges: first by geometry alone, then by solved laps.
    """
    refuse_impossible(task)
    corridor = task.corridor
    room, spare = np.array(corridor.centre_range(corridor.s)), _SPARE * corridor.width
    guide, lap = None, None
    for _ in range(2):
        guide = _straightest(task.track, room, guide)
        w, yaw = _pose(task.track, guide.line)
        room = _narrowed(room, corridor.gaps(w, yaw, NEAR_EDGE * corridor.width), w, spare)
    for number in range(_MOST_PASSES):
        guide = _straightest(task.track, room, guide)
        w = within_lock(task, _pose(task.track, guide.line)[0])
        lap = drive(w, lap)
        gaps = corridor.gaps(*pose(task, lap.trajectory), NEAR_EDGE * corridor.width)
        if gaps.clearance.min() >= 0:
            return lap
        room = _narrowed(room, gaps, w, spare * 2 ** (number + 1))
    raise _no_room(task.track, corridor.s[gaps.station[gaps.clearance.argmin()]])


def _straightest(track: Track, room: Array, start: Guide | None) -> Guide:
    right, left = room
    if (left <= right).any():
        raise _no_room(track, track.edges.s[np.argmin(left - right)])
    return straightest(track, right, left, start)


def _pose(track: Track, line: Spline) -> tuple[Array, Array]:
    """w and yaw of a line (x, y) at the stations of the edges."""
    s = track.edges.s
    # A little past both ends, so that every station lies between two points.
    own = np.arange(-4, len(s) + 4) * line.span / (len(s) - 1)
    here = frame(line, own)
    stations, w = project(track.anchor, here.point, own * s[-1] / line.span, track.scale / 2)
    yaw = angle_between(frame(track.anchor, stations).tangent, here.tangent)
    ahead = stations > np.maximum.accumulate(np.append(-np.inf, stations[:-1]))
    return tuple(CubicSpline(stations[ahead], np.column_stack([w, yaw])[ahead])(s).T)


def _narrowed(room: Array, gaps: Gaps, w: Array, spare: float) -> Array:
    """The room, cut back to the w at which each gap would close, less `spare`."""
    # Moving sideways is no way to clear an edge that lies straight ahead.
    gaps = gaps.select(np.isfinite(gaps.clearance) & (np.abs(gaps.by_w) > 0.2))
    limit, room = w[gaps.station] - (gaps.clearance - spare) / gaps.by_w, room.copy()
    np.maximum.at(room[0], gaps.station[gaps.part < 0], limit[gaps.part < 0])
    np.minimum.at(room[1], gaps.station[gaps.part > 0], limit[gaps.part > 0])
    return room


def _no_room(track: Track, s: float) -> SolveError:
    cause = f"on the line of least curvature the car does not fit at {track.place(s)}"
    return SolveError(cause, "track edge", float(s))
