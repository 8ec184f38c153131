"""The lane between two sets of unordered points, from their Delaunay triangulation."""

import numpy as np
from scipy.spatial import Delaunay, QhullError

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.track.plane import norm

Rung = tuple[int, int]


def find_lane(left: Array, right: Array, widening: float = np.inf) -> tuple[Array, Array, bool]:
    """The indices of the left and right end of each rung, in driving order, and if they close.

    The triangles with corners on both sides form strips that hold no other point. The longest
    strip is the lane. It ends at a rung over `widening` times the usual length.
    """
    points = np.concatenate([left, right])[:, :2]
    try:
        corners = Delaunay(points - points.mean(axis=0)).simplices
    except (QhullError, ValueError) as error:
        raise InputError("the points of the two edges enclose no lane") from error
    # Corners run anticlockwise: a side from left to right is the entry, and the reverse the exit.
    start, end = corners, np.roll(corners, -1, axis=1)
    entry, leave = (
        (start < len(left)) & (end >= len(left)),
        (start >= len(left)) & (end < len(left)),
    )
    rungs = np.stack([start[entry], end[entry], end[leave], start[leave]], axis=1)
    length = norm(points[rungs[:, ::2]] - points[rungs[:, 1::2]]).max(axis=1)
    short = rungs[length <= widening * np.median(length)].tolist() if len(rungs) else []
    if len(short) < 2:
        raise InputError("the points of the two edges enclose no lane")
    strip, closed = max(_strips({(a, b): (c, d) for a, b, c, d in short}), key=lambda s: len(s[0]))
    indices = np.array(strip)
    return indices[:, 0], indices[:, 1] - len(left), closed


def _strips(following: dict[Rung, Rung]) -> list[tuple[list[Rung], bool]]:
    """Every chain of rungs, and whether it is a cycle. It empties `following`."""
    heads = sorted(following.keys() - following.values())
    strips = []
    for head in [*heads, *sorted(following)]:
        strip = [head]
        while strip[-1] in following:
            strip.append(following.pop(strip[-1]))
        if len(strip) > 1:
            strips.append((strip[:-1], True) if strip[-1] == head else (strip, False))
    return strips
