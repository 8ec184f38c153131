"""The room that a lap's car has on a line that differs a little from the lap's own."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from lapopt.arrays import Array
from lapopt.optimize.corridor import Corridor
from lapopt.optimize.edge_rows import pose
from lapopt.optimize.task import Task
from lapopt.track.nudging import Limits
from lapopt.track.plane import cross, frame, leftward
from lapopt.track.spline import Spline
from lapopt.track.track import Edges, Track

if TYPE_CHECKING:
    from lapopt.lap import Lap

# An export has points between the stations of the edges, so the car is checked there too.
_POSES_PER_STATION = 4
# In road widths: a gap that the poses between stations, or the line's own heading, could close.
_LEAST_WATCHED = 2e-3


class Clearance:
    """How much more room than the lap's least the outline has, on lines near to `offset`."""

    def __init__(self, lap: Lap, task: Task, offset: Spline) -> None:
        self._least = lap.summary["verification"]["min_clearance_over_margin_m"]
        self._slides = task.model.slides
        fine = replace(task, track=replace(task.track, edges=_subdivided(task.track)))
        self._corridor: Corridor = fine.corridor
        self.s, self._yaw = self._corridor.s, pose(fine, lap.trajectory)[1]
        self._within, self._watched = self._near_an_edge(task.corridor, offset)

    def limits(self, offset: Spline) -> Limits:
        """With the lap's own yaw. A car that cannot slide must also fit pointing along the line."""
        s, yaw = self.s[self._watched], self._yaw[self._watched]
        w, slope = offset(s)[:, 0], offset(s, 1)[:, 0]
        parts = [self._limits(w, yaw, np.zeros(len(s)))]
        if not self._slides:
            parts.append(self._limits(w, *_course(self._corridor.track, s, w, slope)))
        return Limits(*map(np.concatenate, zip(*parts, strict=True)))

    def _near_an_edge(self, corridor: Corridor, offset: Spline) -> tuple[float, Array]:
        """The widest gap that mending `offset` could close, and the poses that have such a gap."""
        w, yaw = offset(corridor.s)[:, 0], self._yaw[::_POSES_PER_STATION]
        gaps, near = corridor.gaps(w, yaw, self._least + 0.02 * corridor.width), np.zeros(len(w))
        shortfall = max(self._least - gaps.clearance.min(), 0)
        within = self._least + 3 * shortfall + _LEAST_WATCHED * corridor.width
        near[gaps.station[gaps.clearance < within]] = 1
        return within, np.interp(self.s, corridor.s, near) > 0

    def _limits(self, *at_watched: Array) -> Limits:
        """From w, the yaw, and the yaw's derivative by the slope w′."""
        edges, poses = self._corridor.track.edges, np.zeros((3, len(self.s)))
        # In the middle of the road, the poses that are not watched cost no time.
        poses[0], poses[:, self._watched] = (edges.left + edges.right) / 2, at_watched
        gaps = self._corridor.gaps(poses[0], poses[1], self._within)
        gaps = gaps.select((gaps.clearance < self._within) & self._watched[gaps.station])
        turning = gaps.by_yaw * poses[2, gaps.station] / (2 * self.s[1])
        gradient = np.column_stack([-turning, gaps.by_w, turning])
        return Limits(gaps.station, gaps.clearance - self._least, gradient)


def _subdivided(track: Track) -> Edges:
    """The same two polylines, with more stations along each of their chords."""
    edges = track.edges
    s = np.linspace(0, track.length, _POSES_PER_STATION * (len(edges.s) - 1) + 1)
    here, cell = frame(track.anchor, s), np.arange(len(s)) // _POSES_PER_STATION

    def offsets(w: Array) -> Array:
        corners = frame(track.anchor, edges.s).offset(w)
        chord = np.diff(corners, axis=0).take(cell, axis=0, mode="clip")
        return cross(corners[cell] - here.point, chord) / cross(leftward(here.tangent), chord)

    return Edges(s, offsets(edges.left), offsets(edges.right), track.closed)


def _course(track: Track, s: Array, w: Array, slope: Array) -> tuple[Array, Array]:
    """The angle on the road from ∂r/∂s to the line, and its derivative by the slope w′."""
    small = 1e-3 * track.edges.s[1]
    here = track.position(s, w)
    along, across = ((track.position(s + a, w + b) - here) / small for a, b in small * np.eye(2))
    line, area = along + slope[:, None] * across, np.linalg.norm(np.cross(along, across), axis=1)
    return np.arctan2(slope * area, (line * along).sum(axis=1)), area / (line**2).sum(axis=1)
