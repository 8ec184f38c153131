"""The measured edges as lateral offsets from a line."""

from dataclasses import dataclass

import numpy as np

from lapopt.arrays import Array
from lapopt.track.plane import Frame, cross, distance_to_segments, dot, norm, project
from lapopt.track.polyline import expand, looped
from lapopt.track.spline import Spline

LEFT, RIGHT = 1, -1


@dataclass(frozen=True)
class Border:
    """The points of the edge on one `side`, with their (s, w) on `line`."""

    line: Spline
    side: int
    points: Array
    s: Array
    w: Array

    @classmethod
    def beside(cls, line: Spline, side: int, points: Array, near: Array, scale: float) -> "Border":
        return cls(line, side, points, *project(line, points, near, scale / 2))

    def offsets(self, intervals: int) -> Array:
        """w at the ends of equal intervals of s. Where the edge overhangs, its innermost part."""
        closed = self.line.periodic
        u = looped(self.s, closed) * (intervals / self.line.span)
        room = self.side * looped(self.w, closed)
        if closed:
            u[-1] += intervals
        else:
            u = np.concatenate([[min(u[0], 0) - 1], u, [max(u[-1], intervals) + 1]])
            room = np.pad(room, 1, mode="edge")
        following = np.ceil(u).astype(np.intp)
        if closed:  # Exactly one lap on, whatever the rounding.
            following[-1] = following[0] + intervals
        chord, rank = expand(np.abs(np.diff(following)))
        node = np.minimum(following[:-1], following[1:])[chord] + rank
        run = np.diff(u)[chord]
        share = np.clip((node - u[chord]) / np.where(run == 0, 1, run), 0, 1)
        crossing = room[chord] + share * np.diff(room)[chord]
        inside = closed | ((node >= 0) & (node <= intervals))
        nearest = np.full(intervals + (not closed), np.inf)
        np.minimum.at(nearest, node[inside] % len(nearest), crossing[inside])
        return self.side * looped(nearest, closed)

    def room(self, intervals: int) -> Array:
        """w at each knot, or that of a nearer point of the edge that the knots would step over."""
        closed = self.line.periodic
        room = self.side * self.offsets(intervals)[: intervals + (not closed)]
        knot = np.rint(self.s * (intervals / self.line.span)).astype(np.intp)
        np.minimum.at(
            room, knot % intervals if closed else knot.clip(0, intervals), self.side * self.w
        )
        return self.side * room

    def safe_offsets(self, grid: Frame, tolerance: float, max_fold: float = np.inf) -> Array:
        """Offsets whose polyline passes outside no point of the edge by more than `tolerance`.

        They stop short of the edge wherever κw would exceed `max_fold`.
        """
        intervals, side = len(grid.point) - 1, self.side
        limit = max_fold / np.maximum(side * grid.curvature, 1e-12)
        room, cell = np.minimum(side * self.offsets(intervals), limit), self._cells(intervals)
        start, end = (corners := grid.offset(side * room))[cell], corners[cell + 1]
        advance = np.maximum(dot(grid.tangent[cell], end - start), tolerance)
        intrusion = side * cross(self.points - start, end - start) / advance
        excess = np.maximum(intrusion - tolerance, 0) * self._abreast
        # Both ends of the chord move in, but neither far past the point itself.
        ends, inside_point = (
            np.stack([cell, cell + 1]),
            side * self.w - self.line.span / intervals / 8,
        )
        safe = room.copy()
        np.minimum.at(safe, ends.ravel(), np.maximum(room[ends] - excess, inside_point).ravel())
        if self.line.periodic:
            safe[[0, -1]] = safe[[0, -1]].min()
        return side * safe

    def errors(self, corners: Array) -> Array:
        """The largest distance from a point of the edge to the polyline, at each of its corners."""
        intervals = len(corners) - 1
        cell = self._cells(intervals)
        distance = distance_to_segments(self.points, corners[cell], corners[cell + 1])
        # Only beside a steep piece can a neighbouring chord be much nearer.
        far = np.flatnonzero(distance > 0.02 * np.median(norm(np.diff(corners, axis=0))))
        around = (cell[far, None] + np.arange(-3, 4)) % intervals
        nearby = distance_to_segments(self.points[far, None], corners[around], corners[around + 1])
        distance[far] = nearby.min(axis=1)
        error = np.zeros(intervals + 1)
        np.maximum.at(error, cell, distance * self._abreast)
        return error

    @property
    def _abreast(self) -> Array:
        return self.line.periodic | ((self.s >= 0) & (self.s <= self.line.span))

    def _cells(self, intervals: int) -> Array:
        cell = np.floor(self.s * (intervals / self.line.span)).astype(np.intp)
        return cell % intervals if self.line.periodic else np.clip(cell, 0, intervals - 1)


def fold_ratio(curvature: Array, left: Array, right: Array) -> Array:
    """κw at the edge on the inside of the turn. The surface folds where it reaches 1."""
    return np.maximum(curvature * left, curvature * right)
