"""The measured edges as lateral offsets from a line."""

from dataclasses import dataclass

import numpy as np

from lapopt.arrays import Array
from lapopt.track.plane import Frame, cross, distance_to_segments, dot, leftward, norm, project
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
        room = np.minimum(side * self.offsets(intervals), limit)
        ends, wanted = self._corrections(grid, room, tolerance)
        np.minimum.at(room, ends, wanted)
        if self.line.periodic:
            room[[0, -1]] = room[[0, -1]].min()
        return side * room

    def _corrections(self, grid: Frame, room: Array, tolerance: float) -> tuple[Array, Array]:
        """The corners of each chord that passes outside a point, and the room that mends it.

        Both corners move in, but the inner one only just past the point: the chord turns about it.
        """
        side, cell = self.side, self._cells(len(room) - 1)
        corners = grid.offset(side * room)
        chord = corners[cell + 1] - corners[cell]
        advance = np.maximum(dot(grid.tangent[cell], chord), tolerance)
        excess = side * cross(self.points - corners[cell], chord) / advance - tolerance
        cut = np.flatnonzero((excess > 0) & self._abreast)
        cell, excess, point_room = cell[cut], excess[cut], side * self.w[cut]
        inner = cell + (room[cell + 1] < room[cell])
        outer = 2 * cell + 1 - inner
        lowest = np.minimum(point_room, room[inner]) - self.line.span / len(room) / 30
        inner_room = np.maximum(room[inner] - excess, lowest)
        pivot = grid.point[inner] + side * inner_room[:, None] * leftward(grid.tangent[inner])
        outward = side * leftward(grid.tangent[outer])
        ray = self.points[cut] + tolerance * outward - pivot
        with np.errstate(divide="ignore", invalid="ignore"):
            outer_room = cross(ray, pivot - grid.point[outer]) / cross(ray, outward)
        outer_room = np.where(inner_room > lowest, room[outer] - excess, outer_room)
        return np.concatenate([inner, outer]), np.append(inner_room, np.fmax(outer_room, lowest))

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


def overreach(curvature: Array, left: Array, right: Array, max_fold: float) -> Array:
    """How many metres the edge on the inside of the turn lies beyond κw = `max_fold`."""
    return (fold_ratio(curvature, left, right) - max_fold) / np.maximum(np.abs(curvature), 1e-12)
