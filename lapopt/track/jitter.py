"""Scatter in the plan position of a measured line, and its removal."""

from math import dist

import numpy as np

from lapopt.arrays import Array
from lapopt.track.plane import norm
from lapopt.track.polyline import Subdivision, chords, turns
from lapopt.track.smoothing import Basis

# Above this much noise in heading, in radians, offsetting a line by its width frays the edges.
MAX_HEADING_NOISE = 0.02


def is_jittery(points: Array, width: float) -> bool:
    """Whether close points zigzag, judged by the median second difference of their turns."""
    if len(points) < 20 or np.median(norm(chords(points, False))) > width / 2:
        return False
    return bool(np.median(np.abs(np.diff(turns(points, False), 2))) / 8 > MAX_HEADING_NOISE / 2)


def spaced(points: Array, spacing: float) -> Array:
    """The rows that lie `spacing` from the last one kept, without a standing car's drift."""
    plan, keep = points[:, :2].tolist(), [0]
    for index, point in enumerate(plan):
        if dist(point, plan[keep[-1]]) >= spacing:
            keep.append(index)
    return points[keep]


def without_jitter(points: Array, closed: bool, smoothing: float) -> Array:
    """The rows, moved in plan on to a curve that has no waves shorter than 2π `smoothing`."""
    lengths = norm(chords(points, closed))
    places = Subdivision.of(lengths, closed, smoothing / 3)
    basis = Basis.spaced(lengths.sum(), smoothing, closed)
    line = basis.fit(places.distance, places.curve(points)[0], smoothing)
    return np.column_stack([line(places.along[: len(points)]), points[:, 2:]])
