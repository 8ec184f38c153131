"""Which cones form the sides of the lane, and in what order. Cones are rows of (x, y, radius)."""

from contextlib import suppress

import numpy as np
import shapely
from scipy.spatial import KDTree

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.track.lane import find_lane
from lapopt.track.plane import distance_to_segments, norm
from lapopt.track.polyline import distances, looped

# Half the diagonal of the square bases, which are 228 mm and 285 mm wide.
SMALL_RADIUS, LARGE_RADIUS = 0.162, 0.202
SAME_CONE = 0.7
# A rung this many times the usual length ends a lane.
_WIDENING = 2.5
# Of each colour, for unused cones to count as a lane.
_FEWEST_CONES = 5
# In widths: how far apart the arms of a junction may end.
_REACH = 3.5


def boundaries(left: Array, right: Array) -> tuple[list[Array], bool]:
    """The ordered cones of each side, and whether they close. Raises InputError."""
    sides, kept = (left, right), [_without_twins(left), _without_twins(right)]
    for _ in range(50):
        *ends, closed = find_lane(left[kept[0]], right[kept[1]], _WIDENING)
        orders = [index[_once_each(end)] for index, end in zip(kept, ends, strict=True)]
        lines = [side[order] for side, order in zip(sides, orders, strict=True)]
        if min(map(len, lines)) < 2 + closed:
            raise InputError("the blue and yellow cones enclose no lane")
        spikes = [_spikes(lines[0], lines[1], closed), _spikes(lines[1], lines[0], closed)]
        if not any(spike.any() for spike in spikes):
            break
        kept = [np.setdiff1d(k, o[spike]) for k, o, spike in zip(kept, orders, spikes, strict=True)]
    return [_shaping(line, closed) for line in lines], closed


def refuse_crossing(lines: list[Array], closed: bool, unused: list[Array], width: float) -> None:
    """Raise InputError if the lane is only part of a course that crosses itself or branches.

    At a junction the `unused` blue and yellow cones carry on as a second lane, or the two sides
    cross, or the lane stops at its own side.
    """
    second = _second_lane(unused[0][:, :2], unused[1][:, :2], width)
    apart = np.minimum(*(distance_to(second, line, closed) for line in lines))
    sides = (shapely.LineString(looped(line[:, :2], closed)) for line in lines)
    junctions = [
        *second[apart.argsort()][np.sort(apart) < _REACH * width],
        *shapely.get_coordinates(shapely.intersection(*sides)),
        *([] if closed else _dead_ends(lines, width)),
    ]
    if junctions:
        raise InputError(
            "the lane crosses itself, branches or breaks off here, so the cones do not tell the "
            "route. Keep the cones of one unbroken lane; for a skidpad or a figure of eight, give "
            "a centre line, or straights and arcs",
            place="x = {:.1f}, y = {:.1f}".format(*junctions[0]),
        )


def _second_lane(left: Array, right: Array, width: float) -> Array:
    """The left cones of a lane of about this width; none if the cones are only scattered."""
    left, right = (
        own[KDTree(other).query(own)[0] < 2 * width]
        for own, other in ((left, right), (right, left))
    )
    if min(len(left), len(right)) >= _FEWEST_CONES:
        with suppress(InputError):
            i, j, closed = find_lane(left, right, _WIDENING)
            line, opposite = left[_once_each(i)], right[_once_each(j)]
            if min(len(line), len(opposite)) >= _FEWEST_CONES:
                even = np.abs(distance_to(line, opposite, closed) / width - 1) < 0.3
                return line[even & (even.sum() >= _FEWEST_CONES)]
    return left[:0]


def _dead_ends(lines: list[Array], width: float) -> Array:
    """The last cones of sides that point at the middle of the lane, if both its ends lie near."""
    ends = np.vstack([line[[0, -1], :2] for line in lines])
    ahead = ends - np.vstack([line[[1, -2], :2] for line in lines])
    ahead *= _REACH * width / norm(ahead)[:, None]
    along = distances(lines[0], False)
    middle = lines[0][np.minimum(along, along[-1] - along) > 2 * _REACH * width, :2]
    if len(middle) < 2 or norm(ends[1] - ends[0]) > 2 * _REACH * width:
        return ends[:0]
    rays = shapely.linestrings(np.stack([ends, ends + ahead], axis=1))
    return ends[shapely.dwithin(rays, shapely.LineString(middle), width / 2)]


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


def distance_to(points: Array, line: Array, closed: bool) -> Array:
    corners = looped(line[:, :2], closed)
    tree = shapely.STRtree(shapely.linestrings(np.stack([corners[:-1], corners[1:]], axis=1)))
    return tree.query_nearest(
        shapely.points(points[:, :2]), return_distance=True, all_matches=False
    )[1]


def _spikes(line: Array, opposite: Array, closed: bool) -> Array:
    """Which cones stand in the lane: too near the other side, and off their neighbours' line."""
    room = distance_to(line, opposite, closed)
    jut = distance_to_segments(line[:, :2], *(np.roll(line[:, :2], by, axis=0) for by in (1, -1)))
    beside = np.minimum(np.roll(room, 1), np.roll(room, -1))
    return (room < 0.7 * np.median(room)) & (jut > 0.2 * np.median(room)) & (room < beside)
