"""Smooth lines between the edges: the middle, and the line of least curvature."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from lapopt.arrays import Array
from lapopt.track.banded import bounded_minimum, difference_matrix, stencil_matrix
from lapopt.track.corridor import LEFT, RIGHT, Border, fold_ratio
from lapopt.track.plane import frame, norm, project
from lapopt.track.polyline import distances, turns
from lapopt.track.smoothing import Basis
from lapopt.track.spline import Spline
from lapopt.track.survey import Survey

MAX_STEPS = 12


@dataclass(frozen=True)
class Guide:
    """A line by arc length, and the station on it of each rung of a survey."""

    line: Spline
    stations: Array
    survey: Survey

    def borders(self, stride: int = 1) -> tuple[Border, Border]:
        """The left and the right edge, from every `stride`-th rung."""
        survey, near = self.survey, self.stations[::stride]
        return (
            Border.beside(self.line, LEFT, survey.left[::stride], near, survey.scale),
            Border.beside(self.line, RIGHT, survey.right[::stride], near, survey.scale),
        )


def middle_line(survey: Survey, spacing: float) -> Guide:
    """The smoothed middle of the road, with knots about `spacing` apart."""
    along = distances(survey.middle, survey.closed)
    stations, basis = along[: len(survey.left)], Basis.spaced(along[-1], spacing, survey.closed)
    line = basis.fit(stations, survey.middle, survey.scale / 4)
    return _by_arc_length(Guide(line, stations, survey), spacing)


def straighten(
    guide: Guide,
    margins: tuple[float, float] = (0.0, 0.0),
    easing: float = 0.0,
    tolerance: float = 0.1,
    stride: int = 1,
    stiffness: Array | None = None,
) -> Guide:
    """The line that minimises ∫ κ² + (easing κ′)² ds, `margins` inside the left and right edge.

    Gauss-Newton steps move the knots sideways until none moves more than `tolerance` widths.
    `stiffness` weighs the integrand at each rung. An open line keeps its ends.
    """
    spacing = guide.line.span / (len(guide.line.knots) - 1)
    for _ in range(MAX_STEPS):
        line = guide.line
        knots = line.knots[:-1] if line.periodic else line.knots
        here = frame(line, knots)
        # The polygon's own curvature: the spline's would make the steps overshoot at short waves.
        curvature = turns(here.point, line.periodic) / knots[1]
        left, right = (edge.room(len(line.knots) - 1) for edge in guide.borders(stride))
        low, high = _bounds(curvature, right + margins[1], left - margins[0], guide)
        weight = (
            np.ones(len(knots))
            if stiffness is None
            else np.interp(knots, guide.stations, stiffness)
        )
        shift = _least_curvature_shift(
            line, curvature, low, high, easing, weight, guide.survey.scale
        )
        moved = Basis(line.span, len(line.knots) - 1, line.periodic).fit(knots, here.offset(shift))
        guide = _by_arc_length(Guide(moved, guide.stations, guide.survey), spacing)
        if np.abs(shift).max() < tolerance * guide.survey.scale:
            break
    return guide


def _bounds(curvature: Array, low: Array, high: Array, guide: Guide) -> tuple[Array, Array]:
    """The room to each side, kept short of the centre of curvature, where knots would collide."""
    reach = 0.5 / np.maximum(np.abs(curvature), 1e-12)
    middle, half = (low + high) / 2, np.maximum(high - low, 0) / 2
    limits = np.where(curvature < 0, -reach, -np.inf), np.where(curvature > 0, reach, np.inf)
    low, high = np.clip(middle - half, *limits), np.clip(middle + half, *limits)
    if not guide.line.periodic:
        low[[0, 1, -2, -1]] = high[[0, 1, -2, -1]] = 0
    return low - 1e-7 * guide.survey.scale, high + 1e-7 * guide.survey.scale


def _least_curvature_shift(
    line: Spline,
    curvature: Array,
    low: Array,
    high: Array,
    easing: float,
    weight: Array,
    scale: float,
) -> Array:
    """A shift α changes κ √ds to (κ + α″ + κ²α/2) √ds, to first order."""
    count, step = len(curvature), line.knots[1]
    rows = np.arange(count) if line.periodic else np.arange(1, count - 1)
    stencil = np.tile(np.array([1.0, -2.0, 1.0]) / step**2, (len(rows), 1))
    stencil[:, 1] += curvature[rows] ** 2 / 2
    change = stencil_matrix(rows - 1, stencil, count)
    rate = difference_matrix(len(rows), 1, line.periodic) * (easing / step)
    cost = change.T @ (sparse.diags_array(weight[rows]) + rate.T @ rate)
    gap = 1e-9 / scale**2
    return bounded_minimum(cost @ change, cost @ curvature[rows], low, high, line.periodic, gap)


def _by_arc_length(guide: Guide, spacing: float) -> Guide:
    """The same line with s as its arc length, starting abreast of the survey's start."""
    line, survey = guide.line, guide.survey
    u = np.linspace(0, line.span, 3 * len(line.knots) - 2)
    points, speed = line(u), norm(line(u, 1))
    middle_speed = norm(line((u[1:] + u[:-1]) / 2, 1))
    s = np.concatenate([[0], np.cumsum(speed[:-1] + 4 * middle_speed + speed[1:]) * u[1] / 6])
    laps = np.floor(guide.stations / line.span) * line.periodic
    stations = np.interp(guide.stations - laps * line.span, u, s) + laps * s[-1]
    basis = Basis.spaced(s[-1], spacing, line.periodic)
    if not line.periodic:
        return Guide(basis.fit(s, points), stations, survey)
    start = (survey.left[0] + survey.right[0]) / 2 if survey.start is None else survey.start
    zero = project(line, start[None], guide.stations[:1], survey.scale / 2)[0][0]
    origin = zero / 2 * norm(line([0.0, zero], 1)).sum()
    return Guide(basis.fit(s[:-1] - origin, points[:-1]), stations - origin, survey)


def worst_folds(guide: Guide) -> tuple[Array, Array]:
    """Stations along the line, and the fold ratio at each."""
    intervals = 12 * (len(guide.line.knots) - 1)
    s = np.linspace(0, guide.line.span, intervals + 1)
    left, right = (border.offsets(intervals) for border in guide.borders())
    return s, fold_ratio(frame(guide.line, s).curvature, left, right)
