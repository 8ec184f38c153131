"""From a survey to a Track."""

from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from lapopt.arrays import Array
from lapopt.errors import InputError, suggest
from lapopt.track.anchor import SAFE_FOLD, Guide, anchor_line, middle_line
from lapopt.track.corridor import Border, overreach
from lapopt.track.heights import height_channels, values_at
from lapopt.track.plane import frame
from lapopt.track.spline import Spline
from lapopt.track.survey import (
    MAX_RUNGS,
    RUNGS_PER_WIDTH,
    Survey,
    survey_centreline,
    survey_edge_pairs,
)
from lapopt.track.track import Edges, Residuals, Track

Anchor: TypeAlias = Literal["minimum-curvature", "centre"]
EDGE_TOLERANCE = 0.1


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
    try:
        guide = _anchored(survey, anchor)
    except np.linalg.LinAlgError as error:
        raise InputError(
            "no smooth line runs between the edges; check points and widths"
        ) from error
    line, borders = guide.line, guide.borders()
    edges, edge_error, notes = _close_edges(borders, survey.scale, may_narrow=anchor != "centre")
    s = edges.s
    if survey.plan_error is not None:
        edge_error += values_at(guide, s, guide.stations, survey.plan_error)
        notes += (f"smoothed a jittery centre line by up to {survey.plan_error.max():.2g} m",)
    height_error = np.zeros_like(s)
    if survey.relief is not None:
        height_error = values_at(guide, s, guide.stations, survey.relief.error)
    if height_error.max() > survey.scale / 20:
        moved = f"{height_error.max():.2g} m"
        notes += (f"smoothed rough heights by up to {moved}; grade and bank are uncertain",)
    heights = height_channels(guide, borders[0].s, borders[1].s)
    surface = Spline(line.knots, np.dstack([line.coefficients, heights]), survey.closed)
    residuals = Residuals(edge_error, height_error)
    return Track(name, surface, edges, residuals, survey.geo, notes=(*survey.notes, *notes))


def _close_edges(
    borders: tuple[Border, Border], scale: float, may_narrow: bool
) -> tuple[Edges, Array, tuple[str, ...]]:
    """The `_edges` on the usual grid, or on one twice as fine if only that is within tolerance.

    The solver checks every station, so a finer grid for all tracks would cost every lap time.
    """
    span = borders[0].line.span
    intervals = round(span / scale * RUNGS_PER_WIDTH)
    usual = _edges(np.linspace(0, span, intervals + 1), borders, scale, may_narrow)
    if usual[1].max() <= EDGE_TOLERANCE or 2 * intervals > MAX_RUNGS:
        return usual
    finer = _edges(np.linspace(0, span, 2 * intervals + 1), borders, scale, may_narrow)
    return finer if finer[1].max() <= EDGE_TOLERANCE else usual


def _edges(
    s: Array, borders: tuple[Border, Border], scale: float, may_narrow: bool
) -> tuple[Edges, Array, tuple[str, ...]]:
    """The edges on the grid `s`, their error, and a note if they had to stop short of a fold.

    Round the end of a thin wall every anchor comes near to folding, and a sliver beside the wall
    is left out. A larger loss is not accepted: the surface then folds, and the track is refused.
    """
    line = borders[0].line
    grid, max_fold = frame(line, s), SAFE_FOLD if may_narrow else np.inf
    measured = [border.offsets(len(s) - 1) for border in borders]
    loss = overreach(grid.curvature, measured[0], measured[1], max_fold)
    max_fold = np.inf if loss.max() > scale / 4 else max_fold
    left, right = (border.safe_offsets(grid, 1e-4 * scale, max_fold) for border in borders)
    error = np.maximum(borders[0].errors(grid.offset(left)), borders[1].errors(grid.offset(right)))
    error = np.maximum(error, loss)
    x, y = grid.point[loss.argmax()]
    note = (
        f"left out a sliver inside the hairpin at x = {x:.1f}, y = {y:.1f}, lest the surface fold"
    )
    return Edges(s, left, right, line.periodic), error, (note,) if loss.max() > 0 else ()


def _anchored(survey: Survey, anchor: Anchor) -> Guide:
    if anchor not in (choices := ("minimum-curvature", "centre")):
        raise InputError(f"unknown anchor '{anchor}'. {suggest(anchor, choices)}")
    return middle_line(survey, survey.scale / 2) if anchor == "centre" else anchor_line(survey)
