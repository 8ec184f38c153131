"""A survey from Formula Student cones."""

from dataclasses import dataclass, replace

import numpy as np
import shapely
from scipy.spatial import KDTree

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.track.lane import find_lane
from lapopt.track.pairing import smooth_edge, survey_curves
from lapopt.track.plane import cross, distance_to_segments, dot, leftward, norm
from lapopt.track.polyline import distances, looped
from lapopt.track.survey import Survey, checked_rows, line_scale

# Half the diagonal of the square bases, which are 228 mm and 285 mm wide.
SMALL_RADIUS, LARGE_RADIUS = 0.162, 0.202
SAME_CONE = 0.7
MAX_CONES = 100_000


@dataclass(frozen=True)
class ConeMap:
    """Rows of (x, y): blue, yellow, large orange and other cones, and the middle of each gate."""

    left: Array
    right: Array
    large: Array
    other: Array
    gates: Array

    def survey(self) -> Survey:
        """The lane that clears the cones' bases. The order of the cones does not matter."""
        sides = self._sides()
        lines, closed, strays = _boundaries(*sides)
        width = float(np.median(_distance_to(lines[0], lines[1], closed)))
        scale = line_scale(lines[0], closed, width)
        left, right = (
            _clear_of(line, np.delete(cones, stray, axis=0), closed, scale, inward)
            for line, cones, stray, inward in zip(lines, sides, strays, (-1, 1), strict=True)
        )
        survey = survey_curves(left, right, closed, scale)
        ignored = np.concatenate([sides[0][strays[0], :2], sides[1][strays[1], :2], self.other])
        gates = self.gates if len(self.gates) else _orange_gates(self.large, survey)
        return replace(survey, gates=tuple(gates[:2]), notes=_stray_notes(ignored, survey))

    def _sides(self) -> list[Array]:
        """Rows of (x, y, radius) for each side. A large cone joins the nearer colour."""
        counts = len(self.left), len(self.right)
        if min(counts) < 2 or sum(counts) > MAX_CONES:
            raise InputError(
                f"found {counts[0]} blue and {counts[1]} yellow cones; a lane needs at least 2 "
                f"of each, and at most {MAX_CONES} in all"
            )
        checked_rows(*np.concatenate([self.left, self.right, self.large, self.other, self.gates]).T)
        to_left, to_right = (KDTree(side).query(self.large)[0] for side in (self.left, self.right))
        return [
            np.concatenate([_with(small, SMALL_RADIUS), _with(self.large[own], LARGE_RADIUS)])
            for small, own in ((self.left, to_left <= to_right), (self.right, to_left > to_right))
        ]


def _with(points: Array, value: float) -> Array:
    return np.column_stack([points[:, :2], np.full(len(points), value)])


def _boundaries(left: Array, right: Array) -> tuple[list[Array], bool, list[Array]]:
    """The ordered cones of each side, whether they close, and the indices of each side's strays."""
    sides, kept = (left, right), [_without_twins(left), _without_twins(right)]
    for _ in range(50):
        *ends, closed = find_lane(left[kept[0]], right[kept[1]], widening=2.5)
        orders = [index[_once_each(end)] for index, end in zip(kept, ends, strict=True)]
        lines = [side[order] for side, order in zip(sides, orders, strict=True)]
        if min(map(len, lines)) < 2 + closed:
            raise InputError("the blue and yellow cones enclose no lane")
        spikes = [_spikes(lines[0], lines[1], closed), _spikes(lines[1], lines[0], closed)]
        if not any(spike.any() for spike in spikes):
            break
        kept = [np.setdiff1d(k, o[spike]) for k, o, spike in zip(kept, orders, spikes, strict=True)]
    lines = [_shaping(line, closed) for line in lines]
    strays = [
        np.flatnonzero(
            (_distance_to(side, line, closed) > SAME_CONE) & (side[:, 2] == SMALL_RADIUS)
        )
        for side, line in zip(sides, lines, strict=True)
    ]
    return lines, closed, strays


def _shaping(line: Array, closed: bool) -> Array:
    """The cones that shape an edge. Large ones often stand back, so they only extend its ends."""
    small = line[:, 2] == SMALL_RADIUS
    between = closed | ((np.cumsum(small) > 0) & (np.cumsum(small) < small.sum()))
    return line[small | ~between] if small.sum() > 2 else line


def _without_twins(cones: Array) -> Array:
    """The indices of the cones, less those that stand right beside another."""
    order = np.lexsort(cones[:, :2].T)
    twins = KDTree(cones[order, :2]).query_pairs(SAME_CONE, output_type="ndarray")
    return np.delete(order, twins[:, 1])


def _once_each(indices: Array) -> Array:
    return indices[np.sort(np.unique(indices, return_index=True)[1])]


def _distance_to(points: Array, line: Array, closed: bool) -> Array:
    corners = looped(line[:, :2], closed)
    tree = shapely.STRtree(shapely.linestrings(np.stack([corners[:-1], corners[1:]], axis=1)))
    return tree.query_nearest(
        shapely.points(points[:, :2]), return_distance=True, all_matches=False
    )[1]


def _spikes(line: Array, opposite: Array, closed: bool) -> Array:
    """Which cones stand in the lane: too near the other side, and off their neighbours' line."""
    room = _distance_to(line, opposite, closed)
    jut = distance_to_segments(line[:, :2], *(np.roll(line[:, :2], by, axis=0) for by in (1, -1)))
    beside = np.minimum(np.roll(room, 1), np.roll(room, -1))
    return (room < 0.7 * np.median(room)) & (jut > 0.2 * np.median(room)) & (room < beside)


def _clear_of(line: Array, cones: Array, closed: bool, scale: float, inward: int) -> Array:
    """A smooth edge through `line`, moved into the lane until it clears every cone's base."""
    edge = smooth_edge(_with(line, 0), closed, scale, corner=np.pi)
    points = edge[:, :2]
    padded = np.concatenate([points[-1:], points, points[:1]]) if closed else points
    tangent = np.gradient(padded, axis=0)[slice(1, -1) if closed else slice(None)]
    tangent /= norm(tangent)[:, None]
    near = KDTree(points).sparse_distance_matrix(KDTree(cones[:, :2]), 1.5, output_type="ndarray")
    place, cone = near["i"], near["j"]
    apart = cones[cone, :2] - points[place]
    # The dent is flat across the base, and fades out over a metre beyond it.
    fade = np.clip(np.abs(dot(tangent[place], apart)) - 0.25, 0, 1)
    nearest = KDTree(points).query(cones[:, :2])[1]
    own_depth = inward * cross(tangent[nearest], cones[:, :2] - points[nearest])
    needed = (own_depth + cones[:, 2] - SMALL_RADIUS)[cone] * np.cos(np.pi / 2 * fade) ** 2
    dent = np.zeros(len(points))
    np.maximum.at(dent, place, needed)
    return _with(points + inward * (SMALL_RADIUS + dent)[:, None] * leftward(tangent), 0)


def _orange_gates(large: Array, survey: Survey) -> Array:
    """The middle of each group of large cones, in driving order. A circuit has only one."""
    if not len(large):
        return large
    s = distances(survey.middle, False)[KDTree(survey.middle).query(large)[1]]
    groups = np.split(large[s.argsort()], np.flatnonzero(np.diff(np.sort(s)) > 8) + 1)
    if survey.closed:
        return large[norm(large - groups[0][0]) < 8 + survey.scale].mean(axis=0, keepdims=True)
    return np.array([group.mean(axis=0) for group in groups])[[0, -1][: len(groups)]]


def _stray_notes(strays: Array, survey: Survey) -> tuple[str, ...]:
    if not len(strays):
        return ()
    rung = KDTree(survey.middle).query(strays)[1]
    across = survey.left[rung] - survey.right[rung]
    apart = (strays - survey.middle[rung]) / dot(across, across)[:, None]
    inside = strays[(np.abs(dot(across, apart)) < 0.5) & (np.abs(cross(across, apart)) < 0.1)]
    places = ", ".join(f"({x:.1f}, {y:.1f})" for x, y in inside[:20])
    in_lane = (f"{len(inside)} of them inside the lane, where the car may hit them: {places}",)
    return (f"ignored {len(strays)} stray cone(s)", *(in_lane if len(inside) else ()))
