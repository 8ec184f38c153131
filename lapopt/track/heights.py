"""A survey's heights, carried over to cubics across the anchor line."""

import numpy as np

from lapopt.arrays import Array
from lapopt.track.anchor import Guide
from lapopt.track.plane import project
from lapopt.track.spline import ORDER, shifted
from lapopt.track.survey import ACROSS


def height_channels(guide: Guide, left_s: Array, right_s: Array) -> Array:
    """The spline coefficients of c0..c3, given the stations of both ends of each rung."""
    survey, basis, relief = guide.survey, guide.basis, guide.survey.relief
    if relief is None or not np.ptp(relief.heights):
        level = np.zeros((ORDER, basis.intervals, 4))
        level[0, :, 0] = 0 if relief is None else relief.heights[0, 0]
        return level
    at = (np.arange(4 * basis.intervals) + 0.5) * basis.step / 4
    w, z = np.empty((2, len(at), 4))
    for lane, share in enumerate(ACROSS):
        points = survey.right + share * (survey.left - survey.right)
        near = right_s + share * (left_s - right_s)
        s, offset = project(guide.line, points, near, survey.scale / 2)
        w[:, lane] = values_at(guide, at, s, offset)
        z[:, lane] = values_at(guide, at, s, relief.heights[:, lane])
    # Rungs fan out unevenly in a bend. Noisy heights do not justify the bumps that this makes.
    smoothing = float(np.clip(relief.smoothing / 2, survey.scale / 4, 1.5 * survey.scale))
    plane = relief.smoothing > 2 * survey.scale
    return basis.fit(at, _cubics(w, z, survey.scale, plane), smoothing).coefficients


def values_at(guide: Guide, at: Array, s: Array, values: Array) -> Array:
    """Values known at the stations s of the guide, at the stations `at`."""
    if guide.line.periodic:
        return np.interp(at, s, values, period=guide.line.span)
    return np.interp(at, np.maximum.accumulate(s), values)


def _cubics(w: Array, z: Array, scale: float, plane: bool) -> Array:
    """The coefficients in w of a cubic through each row. A very narrow road stays plane."""
    middle, level = w.mean(axis=1), z.mean(axis=1)
    powers = np.vander(((w - middle[:, None]) / scale).ravel(), 4, True).reshape(-1, 4, 4)
    normal = powers.mT @ powers + np.diag([0, 1e-18, *[1e9 if plane else 1e-6] * 2])
    terms = np.linalg.solve(normal, powers.mT @ (z - level[:, None])[..., None])[..., 0]
    terms /= scale ** np.arange(4)
    terms = shifted(terms.T, -middle).T
    terms[:, 0] += level
    return terms
