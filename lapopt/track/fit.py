"""From a survey to a Track."""

from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from lapopt.arrays import Array
from lapopt.errors import InputError, suggest
from lapopt.track.anchor import Guide, middle_line, straighten
from lapopt.track.plane import frame, project
from lapopt.track.smoothing import Basis
from lapopt.track.spline import Spline
from lapopt.track.survey import (
    ACROSS,
    RUNGS_PER_WIDTH,
    Survey,
    survey_centreline,
    survey_edge_pairs,
)
from lapopt.track.track import Edges, Residuals, Track

Anchor: TypeAlias = Literal["minimum-curvature", "centre"]


def track_from_centreline(
    x: ArrayLike,
    y: ArrayLike,
    right: ArrayLike,
    left: ArrayLike,
    z: ArrayLike | None = None,
    bank: ArrayLike | None = None,
    closed: bool | None = None,
    *,
    name: str = "track",
    anchor: Anchor = "minimum-curvature",
) -> Track:
    """Fit a centre line with its plan widths to the right and left, in metres.

    A positive `bank`, in radians, raises the left edge. Single numbers hold for every point.
    `closed` is detected unless given. Raises InputError.
    """
    return fit_survey(survey_centreline(x, y, right, left, z, bank, closed), name, anchor)


def track_from_edges(
    left: ArrayLike,
    right: ArrayLike,
    closed: bool | None = None,
    *,
    name: str = "track",
    anchor: Anchor = "minimum-curvature",
) -> Track:
    """Fit facing points of the two edges, as rows of (x, y) or (x, y, z). Raises InputError."""
    return fit_survey(survey_edge_pairs(left, right, closed), name, anchor)


def fit_survey(survey: Survey, name: str = "track", anchor: Anchor = "minimum-curvature") -> Track:
    """Anchor the surface, measure the edges from the anchor, and carry the heights over."""
    guide = _anchored(survey, anchor)
    line, closed = guide.line, survey.closed
    s = np.linspace(0, line.span, round(line.span / survey.scale * RUNGS_PER_WIDTH) + 1)
    grid, borders = frame(line, s), guide.borders()
    left, right = (border.safe_offsets(grid, 1e-4 * survey.scale) for border in borders)
    edge_error = np.maximum(
        borders[0].errors(grid.offset(left)), borders[1].errors(grid.offset(right))
    )
    height_error = np.zeros_like(s)
    if survey.height_error is not None:
        height_error = _along(guide, s, guide.stations, survey.height_error)
    heights = _height_channels(guide, borders[0].s, borders[1].s)
    surface = Spline(line.knots, np.concatenate([line.coefficients, heights], axis=2), closed)
    edges, residuals = Edges(s, left, right, closed), Residuals(edge_error, height_error)
    return Track(name, surface, edges, residuals, survey.geo, notes=survey.notes)


def _anchored(survey: Survey, anchor: Anchor) -> Guide:
    if anchor not in (choices := ("minimum-curvature", "centre")):
        raise InputError(f"unknown anchor '{anchor}'. {suggest(anchor, choices)}")
    middle = middle_line(survey, survey.scale / 2)
    return middle if anchor == "centre" else straighten(middle, easing=survey.scale, stride=4)


def _height_channels(guide: Guide, left_s: Array, right_s: Array) -> Array:
    """The spline coefficients of c0..c3: cubics across the anchor through four lines of heights."""
    survey, line = guide.survey, guide.line
    if survey.heights is None or not np.ptp(survey.heights):
        level = np.zeros((*line.coefficients.shape[:2], 4))
        level[0, :, 0] = 0 if survey.heights is None else survey.heights[0, 0]
        return level
    basis = Basis(line.span, len(line.knots) - 1, line.periodic)
    at = (np.arange(4 * basis.intervals) + 0.5) * basis.step / 4
    w, z = np.empty((2, len(at), 4))
    for lane, share in enumerate(ACROSS):
        points = survey.right + share * (survey.left - survey.right)
        s, offset = project(line, points, right_s + share * (left_s - right_s), survey.scale / 2)
        w[:, lane] = _along(guide, at, s, offset)
        z[:, lane] = _along(guide, at, s, survey.heights[:, lane])
    return basis.fit(at, _cubics(w, z, survey.scale), survey.scale / 4).coefficients


def _along(guide: Guide, at: Array, s: Array, values: Array) -> Array:
    if guide.line.periodic:
        return np.interp(at, s, values, period=guide.line.span)
    return np.interp(at, np.maximum.accumulate(s), values)


def _cubics(w: Array, z: Array, scale: float) -> Array:
    """The coefficients in w of a cubic through each row. A very narrow road stays plane."""
    middle, level = w.mean(axis=1), z.mean(axis=1)
    powers = np.vander(((w - middle[:, None]) / scale).ravel(), 4, True).reshape(-1, 4, 4)
    normal = powers.mT @ powers + np.diag([0, 1e-18, 1e-6, 1e-6])
    terms = np.linalg.solve(normal, powers.mT @ (z - level[:, None])[..., None])[..., 0]
    terms /= scale ** np.arange(4)
    for done in range(3):
        for power in range(2, done - 1, -1):
            terms[:, power] -= middle * terms[:, power + 1]
    terms[:, 0] += level
    return terms
