"""A survey from two edges whose points do not face each other."""

from math import dist

import numpy as np
import shapely

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.track.closure import refuse_jumps, settle_ends
from lapopt.track.plane import cross, dot, norm
from lapopt.track.polyline import (
    Subdivision,
    chords,
    distances,
    interpolate,
    looped,
    pin_straights,
)
from lapopt.track.relief import smooth_relief
from lapopt.track.survey import (
    ACROSS,
    CORNER,
    MAX_WIDENING,
    RUNGS_PER_WIDTH,
    Survey,
    checked_rows,
    line_scale,
    trimmed,
    with_height,
)


def survey_traced_edges(first: Array, second: Array, closed: bool | None = None) -> Survey:
    """Two edges in either order, each of (x, y) or (x, y, z) rows, driven the way of the first.

    Heights are taken to be rough. Raises InputError if the lines are not two sides of one road.
    """
    first, second = (checked_rows(*with_height(edge).T) for edge in (first, second))
    width, agreement, side = compare_edges(first, second)
    edges = [first, second if agreement > 0 else second[::-1]]
    ends = [settle_ends(edge, width, closed) for edge in edges]
    # A gap in one edge is a missing chord if the other edge closes.
    closed = ends[0][1] or ends[1][1]
    edges = [edge[settle_ends(edge, width, closed)[0]] for edge in edges]
    for edge in edges:
        refuse_jumps(edge, width, rough=True)
    scale = line_scale(edges[0], closed, width)
    curves = [smooth_edge(pin_straights(edge, closed, width), closed, scale) for edge in edges]
    left, right = curves if side < 0 else curves[::-1]
    return survey_curves(left, right, closed, scale)


def compare_edges(first: Array, second: Array) -> tuple[float, float, float]:
    """Their typical distance; whether they run the same way, and `second` is on the left (±1)."""
    along = distances(first, False)
    at = np.linspace(0, along[-1], 102)[1:-1]
    points, ahead = (interpolate(s, along, first[:, :2]) for s in (at, at + along[-1] / 1e6))
    line = shapely.LineString(second[:, :2])
    abreast = shapely.line_locate_point(line, shapely.points(points))
    near, onward = (
        interpolate(s, distances(second, False), second[:, :2])
        for s in (abreast, abreast + line.length / 1e6)
    )
    width = float(np.median(norm(near - points)))
    side = np.sign(cross(ahead - points, near - points)).mean()
    if not width > along[-1] / 1e6 or abs(side) < 0.7:
        raise InputError("the two lines are not the left and right edge of one road")
    return width, np.sign(np.sign(dot(ahead - points, onward - near)).mean()), np.sign(side)


def smooth_edge(points: Array, closed: bool, scale: float, corner: float = CORNER) -> Array:
    """Closely spaced rows of a smooth curve through the points, with their other columns."""
    places = Subdivision.of(norm(chords(points, closed)), closed, scale / RUNGS_PER_WIDTH)
    return np.column_stack([places.curve(points, corner)[0], places.values(points[:, 2:])])


def survey_curves(left: Array, right: Array, closed: bool, scale: float) -> Survey:
    """Closely spaced (x, y, z) rows of two edges that run the same way."""
    left, right = _abreast(left, right, closed, scale)
    i, j = _march(looped(left, closed), looped(right, closed))
    rungs = np.column_stack([left[i % len(left)], right[j % len(right)]])[: -1 if closed else None]
    widths = norm(rungs[:, :2] - rungs[:, 3:5])
    if widths.max() > MAX_WIDENING * scale:
        x, y = rungs[np.argmax(widths > MAX_WIDENING * scale), :2]
        raise InputError("the two edges part from each other", place=f"x = {x:.1f}, y = {y:.1f}")
    along = distances((rungs[:, :2] + rungs[:, 3:5]) / 2, closed)
    places = Subdivision.at(along, closed, along[: len(rungs)])
    relief = smooth_relief(places, rungs[:, [5, 2]], ACROSS, scale, rough=True)
    return Survey(*trimmed(rungs[:, :2], rungs[:, 3:5], closed), closed, scale, relief)


def _abreast(left: Array, right: Array, closed: bool, scale: float) -> tuple[Array, Array]:
    """The edges starting opposite each other; open ones also cut to end so."""
    if closed:
        return left, np.roll(right, -_facing(left, right), axis=0)
    for _ in range(2):
        i, j = _facing(right, left), _facing(left, right)
        if norm(left[i] - right[0]) < norm(right[j] - left[0]):
            left = left[i:]
        else:
            right = right[j:]
        if min(len(left), len(right)) < RUNGS_PER_WIDTH / 2:
            raise InputError(f"the two edges run side by side for less than {scale / 2:.2g} m")
        left, right = left[::-1], right[::-1]
    return left, right


def _facing(edge: Array, other: Array) -> int:
    """The nearest point of `other` to the start of `edge` at which it runs the same way."""
    opposed = dot(np.gradient(other[:, :2], axis=0), edge[1] - edge[0]) < 0
    return int(np.where(opposed, np.inf, norm(other - edge[0])).argmin())


def _march(left: Array, right: Array) -> tuple[Array, Array]:
    """The indices of rungs that step along one edge at a time, whichever keeps the rung shorter.

    Being local, this follows a road over a bridge. A step may not put the rung behind its edge.
    """
    lefts, rights = left[:, :2].tolist(), right[:, :2].tolist()

    def cost(
        start: list[float], end: list[float], opposite: list[float], side: int
    ) -> tuple[bool, float]:
        dx, dy = end[0] - start[0], end[1] - start[1]
        behind = side * (dx * (opposite[1] - end[1]) - dy * (opposite[0] - end[0])) > 0
        return behind, dist(end, opposite)

    pairs, i, j = [(0, 0)], 0, 0
    while i + 1 < len(lefts) or j + 1 < len(rights):
        if j + 1 == len(rights) or (
            i + 1 < len(lefts)
            and cost(lefts[i], lefts[i + 1], rights[j], 1)
            < cost(rights[j], rights[j + 1], lefts[i], -1)
        ):
            i += 1
        else:
            j += 1
        pairs.append((i, j))
    indices = np.array(pairs)
    return indices[:, 0], indices[:, 1]
