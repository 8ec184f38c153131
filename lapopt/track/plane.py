"""Plane geometry of points and of smooth lines. Points are rows of (x, y)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lapopt.arrays import Array
from lapopt.track.spline import Spline


def dot(a: Array, b: Array) -> Array:
    return a[..., 0] * b[..., 0] + a[..., 1] * b[..., 1]


def cross(a: Array, b: Array) -> Array:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def norm(a: Array) -> Array:
    return np.sqrt(dot(a, a))


def angle_between(a: Array, b: Array) -> Array:
    """The turn from a to b, anticlockwise, in −π..π."""
    return np.arctan2(cross(a, b), dot(a, b))


def direction(heading: Array) -> Array:
    return np.stack([np.cos(heading), np.sin(heading)], axis=-1)


def leftward(a: Array) -> Array:
    """a, turned a quarter turn to the left."""
    return np.stack([-a[..., 1], a[..., 0]], axis=-1)


def distance_to_segments(points: Array, start: Array, end: Array) -> Array:
    chord = end - start
    along = np.clip(dot(points - start, chord) / np.maximum(dot(chord, chord), 1e-300), 0, 1)
    return norm(points - start - along[..., None] * chord)


class Frame(NamedTuple):
    """A line's point p, unit tangent t, speed σ = |p′| and curvature κ at several stations."""

    point: Array
    tangent: Array
    speed: Array
    curvature: Array

    def offset(self, w: ArrayLike) -> Array:
        """The points at w to the left."""
        return self.point + np.asarray(w)[..., None] * leftward(self.tangent)


def frame(line: Spline, s: ArrayLike) -> Frame:
    point, first, half_second = line.leading_terms(s, 3)[:, :, :2]
    speed = norm(first)
    curvature = 2 * cross(first, half_second) / (speed * speed * speed)
    return Frame(point, first / speed[:, None], speed, curvature)


def project(line: Spline, points: Array, near: Array, reach: float) -> tuple[Array, Array]:
    """The (s, w) of each point, by Newton's method from the stations `near`.

    Steps are at most `reach` long, so a point stays with its own stretch of road where the
    circuit crosses itself or runs beside itself. On a closed line s is not wrapped.
    """
    s, w = np.array(near, dtype=float), np.empty(len(points))
    moving = np.arange(len(points))
    for _ in range(30):
        here = frame(line, s[moving])
        apart = points[moving] - here.point
        along, across = dot(here.tangent, apart), cross(here.tangent, apart)
        advance = np.clip(along / np.maximum(1 - here.curvature * across, 0.2), -reach, reach)
        s[moving] += advance / here.speed
        w[moving] = across - here.curvature * advance * along / 2
        moving = moving[np.abs(advance) > reach / 200]
        if not len(moving):
            break
    return s, w
