"""Smooth lines between the edges: the middle, and the line of least curvature."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from lapopt.arrays import Array
from lapopt.track.banded import bounded_minimum, difference_matrix, stencil_matrix
from lapopt.track.corridor import LEFT, RIGHT, Border, fold_ratio
from lapopt.track.plane import frame, norm, project
from lapopt.track.polyline import chords, distances, turns
from lapopt.track.smoothing import Basis
from lapopt.track.spline import Spline
from lapopt.track.survey import Survey

MAX_STEPS, MAX_STRETCH = 12, 2.0
# The fold ratio κw above which another anchor is sought, and how often.
SAFE_FOLD, MAX_REWEIGHTINGS = 0.85, 4


@dataclass(frozen=True)
class Guide:
    """A line by arc length, and the station on it of each rung of a survey."""

    line: Spline
    stations: Array
    survey: Survey

    @property
    def basis(self) -> Basis:
        return Basis(self.line.span, len(self.line.knots) - 1, self.line.periodic)

    def borders(self, stride: int = 1) -> tuple[Border, Border]:
        """The left and the right edge, from every `stride`-th rung."""
        survey, near = self.survey, self.stations[::stride]
        return (
            Border.beside(self.line, LEFT, survey.left[::stride], near, survey.scale),
            Border.beside(self.line, RIGHT, survey.right[::stride], near, survey.scale),
        )


@dataclass(frozen=True)
class Straightening:
    """Seeks the line that minimises ∫ stiffness κ² + (easing κ′)² ds between the edges.

    The line stays `margins` inside the left and right edge, judged at every `stride`-th rung.
    `stiffness` is given at each rung. An open line keeps its ends, unless they are free.
    """

    margins: tuple[float, float] = (0.0, 0.0)
    easing: float = 0.0
    stride: int = 1
    stiffness: Array | None = None
    free_ends: bool = False

    def run(self, guide: Guide, tolerance: float) -> Guide:
        """Gauss-Newton steps move the knots sideways, until none moves by `tolerance` metres."""
        spacing = guide.basis.step
        for _ in range(MAX_STEPS):
            knots = guide.line.knots[: -1 if guide.line.periodic else None]
            here = frame(guide.line, knots)
            # The polygon's curvature: with the spline's, the steps overshoot at short waves.
            shift = self._shift(guide, turns(here.point, guide.line.periodic) / knots[1])
            points = here.offset(shift)
            # A long step round a hairpin would tear the line: shorten it.
            stretch = norm(chords(points, guide.line.periodic)).max() / knots[1]
            if stretch > MAX_STRETCH:
                points = here.offset(shift * (MAX_STRETCH - 1) / (stretch - 1))
            moved = guide.basis.fit(knots, points)
            guide = by_arc_length(replace(guide, line=moved), spacing)
            if np.abs(shift).max() < tolerance:
                break
        return guide

    def _shift(self, guide: Guide, curvature: Array) -> Array:
        """A shift α changes κ √ds to (κ + α″ + κ²α/2) √ds, to first order."""
        count, step, closed = len(curvature), guide.basis.step, guide.line.periodic
        rows = np.arange(count) if closed else np.arange(1, count - 1)
        stencil = np.tile(np.array([1.0, -2.0, 1.0]) / step**2, (len(rows), 1))
        stencil[:, 1] += curvature[rows] ** 2 / 2
        change = stencil_matrix(rows - 1, stencil, count)
        rate = difference_matrix(len(rows), 1, closed) * (self.easing / step)
        weight = np.ones(len(rows))
        if self.stiffness is not None:
            weight = np.interp(rows * step, guide.stations, self.stiffness)
        cost = change.T @ (sparse.diags_array(weight) + rate.T @ rate)
        low, high = self._bounds(guide, curvature)
        gap = 1e-9 / guide.survey.scale**2
        return bounded_minimum(cost @ change, cost @ curvature[rows], low, high, closed, gap)

    def _bounds(self, guide: Guide, curvature: Array) -> tuple[Array, Array]:
        """The room to each side, short of the centre of curvature, where knots would collide."""
        left, right = (border.room(guide.basis.intervals) for border in guide.borders(self.stride))
        high, low = left - self.margins[0], right + self.margins[1]
        middle, half = (low + high) / 2, np.maximum(high - low, 0) / 2
        reach = 0.5 / np.maximum(np.abs(curvature), 1e-12)
        limits = np.where(curvature < 0, -reach, -np.inf), np.where(curvature > 0, reach, np.inf)
        low, high = np.clip(middle - half, *limits), np.clip(middle + half, *limits)
        if not (guide.line.periodic or self.free_ends):
            low[[0, 1, -2, -1]] = high[[0, 1, -2, -1]] = 0
        return low - 1e-7 * guide.survey.scale, high + 1e-7 * guide.survey.scale


def middle_line(survey: Survey, spacing: float) -> Guide:
    """The smoothed middle of the road, with knots about `spacing` apart."""
    along = distances(survey.middle, survey.closed)
    stations, basis = along[: len(survey.left)], Basis.spaced(along[-1], spacing, survey.closed)
    line = basis.fit(stations, survey.middle, survey.scale / 4)
    return by_arc_length(Guide(line, stations, survey), spacing)


def anchor_line(survey: Survey) -> Guide:
    """An eased line of least curvature, moved where the surface on it would come near to folding.

    Stiffening the line where κw is large sends its curvature to the apex, where w is small.
    If that does not help, the line stays where it was.
    """
    scale = survey.scale
    least = Straightening(easing=scale, stride=4).run(middle_line(survey, scale / 2), scale / 10)
    ratio = _fold_ratios(least, stride=4)
    if ratio.max() < 0.9 * SAFE_FOLD or (ratio := _fold_ratios(least)).max() < SAFE_FOLD:
        return least
    moved, stiffness = by_arc_length(least, scale / 4), np.ones(len(ratio))
    for _ in range(MAX_REWEIGHTINGS):
        stiffness = stiffness * np.clip(ratio / (0.75 * SAFE_FOLD), 1, 1.5) ** 3
        moved = Straightening(easing=scale / 2, stiffness=stiffness).run(moved, scale / 10)
        if (ratio := _fold_ratios(moved)).max() < SAFE_FOLD:
            return moved
    return least


def _fold_ratios(guide: Guide, stride: int = 1) -> Array:
    """The largest κw near each rung."""
    intervals = guide.basis.intervals * 12 // stride
    s = np.linspace(0, guide.line.span, intervals + 1)
    left, right = (border.offsets(intervals) for border in guide.borders(stride))
    ratio = fold_ratio(frame(guide.line, s).curvature, left, right)
    nearby = np.lib.stride_tricks.sliding_window_view(np.pad(ratio, 2, "edge"), 5).max(axis=1)
    return np.interp(guide.stations, s, nearby)


def by_arc_length(guide: Guide, spacing: float) -> Guide:
    """The same line with s as its arc length. A circuit starts abreast of the first rung."""
    line, survey = guide.line, guide.survey
    u = np.linspace(0, line.span, 3 * round(line.span / spacing + len(line.knots)) // 2 + 1)
    points, speed = line(u), norm(line(u, 1))
    middle_speed = norm(line((u[1:] + u[:-1]) / 2, 1))
    s = np.concatenate([[0], np.cumsum(speed[:-1] + 4 * middle_speed + speed[1:]) * u[1] / 6])
    laps = np.floor(guide.stations / line.span) * line.periodic
    stations = np.interp(guide.stations - laps * line.span, u, s) + laps * s[-1]
    basis = Basis.spaced(s[-1], spacing, line.periodic)
    if not line.periodic:
        return Guide(basis.fit(s, points), stations, survey)
    start = (survey.left[0] + survey.right[0]) / 2 if survey.origin is None else survey.origin
    zero = project(line, start[None], guide.stations[:1], survey.scale / 2)[0][0]
    origin = zero / 2 * norm(line([0.0, zero], 1)).sum()
    return Guide(basis.fit(s[:-1] - origin, points[:-1]), stations - origin, survey)
