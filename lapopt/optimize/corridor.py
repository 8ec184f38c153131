"""How far the car's outline is from the track's edges."""

from dataclasses import dataclass, fields
from functools import cache

import casadi as ca
import numpy as np

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.native.batch import BatchFunction
from lapopt.optimize.settings import Settings
from lapopt.track.joint import TrackJoint
from lapopt.track.road import ROAD_SIZE, Road, road_table
from lapopt.track.track import Track
from lapopt.vehicle.model import Model, Outline

SIDES = {1: "left", -1: "right"}


@dataclass(frozen=True)
class Gaps:
    """Distances from parts of the outline to an edge, less the margin, and their gradients."""

    station: Array
    part: Array
    """Positive on the left. Its size is 1 for the front corner, 2 the rear one and 3 the flank."""
    clearance: Array
    by_w: Array
    by_yaw: Array

    def select(self, index: Array) -> "Gaps":
        return Gaps(*(getattr(self, field.name)[index] for field in fields(self)))


class Corridor:
    """The room that the settings leave a car, checked at every station of the track's edges."""

    def __init__(self, track: Track, model: Model, settings: Settings) -> None:
        self.track, self.s = track, track.edges.s
        self.width = float(np.median(track.edges.left - track.edges.right))
        self.outline = model.wheels if settings.limits == "wheels" else model.body
        self.half_width, padding = self.outline.half_width, 0.0
        if settings.limits == "centre":
            self.outline, padding = Outline(), self.half_width
        self.margins = {side: _margins(track, settings, side) for side in SIDES}
        self._keep_off = {side: self.margins[side] + padding for side in SIDES}
        self._offsets = {1: track.edges.left, -1: track.edges.right}
        self._edges: dict[int, _Edge] = {}

    def centre_range(self, s: Array, share: float = 1.0) -> tuple[Array, Array]:
        """The least and greatest w for a car that is aligned with the road.

        `share` below 1 counts only that much of the car, for a range that never binds.
        """
        room = {side: self.margins[side] + self.half_width for side in SIDES}
        right, left = (
            np.interp(s, self.s, self._offsets[k] - k * np.minimum(room[k], share * room[k]))
            for k in (-1, 1)
        )
        return right, left

    def gaps(self, w: Array, yaw: Array, within: float) -> Gaps:
        """For the car's pose at each station, the gaps that may be smaller than `within`."""
        parts = [part for side in SIDES for part in self._side_gaps(side, w, yaw, within)]
        return Gaps(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(Gaps)))

    def _side_gaps(self, side: int, w: Array, yaw: Array, within: float) -> list[Gaps]:
        outline, keep_off = self.outline, self._keep_off[side]
        reach = max(outline.front, outline.rear) + outline.half_width / 2 + np.abs(keep_off).max()
        if side not in self._edges:
            self._edges[side] = _Edge(self.track, self._offsets[side], side, reach)
        edge = self._edges[side]
        swing = max(outline.front, outline.rear) * np.abs(np.sin(yaw)) + outline.half_width
        bound = (edge.innermost - side * w) * _MOST_FORESHORTENING - swing - keep_off
        near = np.flatnonzero(bound < max(within, bound.min() + 1e-9))

        frame = _frame_function()(
            road_table(self.track, self.s[near]), w[near, None], yaw[near, None]
        )
        x, y, window = edge.seen_from(near, frame)
        # Mirrored, the right side is the left.
        y = side * y - outline.half_width
        contacts = [_corner_contact(x, y, window, outline.front)]
        if outline.front + outline.rear > 0:
            contacts += [_corner_contact(x, y, window, -outline.rear)]
            contacts += [_flank_contact(x, y, window, outline)]
        return [
            Gaps(
                near,
                np.full(len(near), side * (part + 1)),
                distance - keep_off[near],
                -(normal_x * frame[:, 9] + side * normal_y * frame[:, 10]),
                side * (normal_x * outline.half_width - normal_y * at_x),
            )
            for part, (distance, normal_x, normal_y, at_x) in enumerate(contacts)
        ]


# An oblique edge is nearer than its lateral offset says, by the cosine of its angle.
_MOST_FORESHORTENING = 0.75
Window = tuple[Array, Array]
Contact = tuple[Array, Array, Array, Array | float]


class _Edge:
    """One edge as a polyline, and for each station the run of its vertices within `reach`."""

    def __init__(self, track: Track, offsets: Array, side: int, reach: float) -> None:
        points, count = track.position(track.edges.s, offsets), len(offsets)
        if track.closed:
            self.points = np.vstack([points[:-1], points[:-1], points])
            station = np.arange(count) + count - 1
        else:
            ends = points[[0, -1]] - points[[1, -2]]
            beyond = (
                points[[0, -1]] + ends * (4 * reach + 1) / np.linalg.norm(ends, axis=1)[:, None]
            )
            self.points, station = np.vstack([beyond[0], points, beyond[1]]), np.arange(count) + 1
        along = np.append(0, np.cumsum(np.linalg.norm(np.diff(self.points, axis=0), axis=1)))
        # Reach counts along the edge and along s: an oblique edge runs far between two stations.
        steps = int(reach / track.edges.s[1]) + 1
        first = np.minimum(np.searchsorted(along, along[station] - reach) - 1, station - steps)
        last = np.maximum(np.searchsorted(along, along[station] + reach, "right"), station + steps)
        self.first, self.last = np.maximum(first, 0), np.minimum(last, len(along) - 1)
        # A lower bound on how far out the edge is beside each station, seen from its tangent.
        outward = side * offsets
        outward = (
            np.r_[outward[:-1], outward[:-1], outward]
            if track.closed
            else np.pad(outward, 1, "edge")
        )
        runs = np.column_stack([self.first, self.last]).ravel()
        bend = np.maximum(-side * track.curvature(track.edges.s), 0) * reach**2 / 2
        self.innermost = np.minimum.reduceat(outward, runs)[::2] - bend

    def seen_from(self, stations: Array, frame: Array) -> tuple[Array, Array, Window]:
        """The vertices of each station's run in body axes, end to end, with the runs' layout."""
        counts = self.last[stations] - self.first[stations] + 1
        starts = np.cumsum(counts) - counts
        index = np.arange(counts.sum()) + np.repeat(self.first[stations] - starts, counts)
        x, y = np.zeros((2, len(index)))
        for axis in range(3):
            offset = self.points[:, axis][index] - np.repeat(frame[:, axis], counts)
            x += offset * np.repeat(frame[:, 3 + axis], counts)
            y += offset * np.repeat(frame[:, 6 + axis], counts)
        return x, y, (starts, counts)


def _argmin(values: Array, window: Window) -> Array:
    """The index of the least value in each run."""
    starts, counts = window
    hits = np.flatnonzero(values <= np.repeat(np.minimum.reduceat(values, starts), counts))
    return hits[np.searchsorted(hits, starts)]


def _corner_contact(x: Array, y: Array, window: Window, corner: float) -> Contact:
    """The signed distance from (corner, 0) to each run, with the direction to it."""
    starts, counts = window
    nearest = _argmin((x - corner) ** 2 + y**2, window)
    begin = np.clip(nearest + np.array([[-1], [0]]), starts, starts + counts - 2)
    px, py, dx, dy = x[begin] - corner, y[begin], x[begin + 1] - x[begin], y[begin + 1] - y[begin]
    length = np.maximum(np.hypot(dx, dy), 1e-12)
    share = np.clip(-(px * dx + py * dy) / length**2, 0, 1)
    px, py = px + share * dx, py + share * dy
    best = np.argmin(np.hypot(px, py), axis=0), np.arange(len(starts))
    # At a vertex, only the two segments' mean normal tells inside from outside.
    normals, at_vertex = np.array([-dy, dx]) / length, (share[0] == 1) & (share[1] == 0)
    outward = np.where(at_vertex, normals.sum(axis=1), normals[:, *best])
    px, py = px[best], py[best]
    outward_x, outward_y = outward / np.maximum(np.hypot(*outward), 1e-12)
    distance = np.copysign(np.hypot(px, py), px * outward_x + py * outward_y)
    touching = np.abs(distance) < 1e-6
    scale = np.where(touching, 1.0, distance)
    normal = np.where(touching, [outward_x, outward_y], [px / scale, py / scale])
    return distance, normal[0], normal[1], corner


def _flank_contact(x: Array, y: Array, window: Window, outline: Outline) -> Contact:
    """The distance from the outline's side to the nearest vertex abreast of it."""
    abreast = np.where((x <= outline.front) & (x >= -outline.rear), y, np.inf)
    nearest = _argmin(abreast, window)
    return abreast[nearest], np.zeros(len(nearest)), np.ones(len(nearest)), x[nearest]


@cache
def _frame_function() -> BatchFunction:
    """(road, w, yaw) to the body's origin, its x and y axes, and ∂r/∂w in those two axes."""
    road, w, yaw = ca.SX.sym("road", ROAD_SIZE), ca.SX.sym("w"), ca.SX.sym("yaw")
    joint = TrackJoint(Road(road).point, w)
    turn = ca.blockcat([[ca.cos(yaw), -ca.sin(yaw)], [ca.sin(yaw), ca.cos(yaw)]])
    frame = ca.vertcat(joint.position, ca.vec(joint.triad[:, :2] @ turn), turn.T @ joint.r_w[:2])
    return BatchFunction.of(ca.Function("frame", [road, w, yaw], [ca.densify(frame)]))


def _margins(track: Track, settings: Settings, side: int) -> Array:
    s, name = track.edges.s, SIDES[side]
    own = getattr(settings, f"margin_{name}")
    margins = np.full(len(s), settings.margin if own is None else own)
    for index, section in enumerate(settings.sections):
        wraps = section.end < section.start
        if section.start > track.length or (wraps and not track.closed):
            cause = f"this is not a stretch of the track, which runs from 0 to {track.length:.1f} m"
            raise InputError(cause, place=f"sections.{index}")
        # One station more at each end, so that the margin holds between stations too.
        after, before = s >= section.start - s[1], s <= section.end + s[1]
        value = section.margin if getattr(section, name) is None else getattr(section, name)
        if value is not None:
            margins[after | before if wraps else after & before] = value
    return margins
