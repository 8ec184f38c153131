"""Smooth lines between the edges: the middle, and the line of least curvature."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from lapopt.arrays import Array
from lapopt.track.banded import bounded_minimum, difference_matrix, stencil_matrix
from lapopt.track.corridor import LEFT, RIGHT, Border, overreach
from lapopt.track.plane import frame, norm, project
from lapopt.track.polyline import chords, distances, turns
from lapopt.track.smoothing import Basis
from lapopt.track.spline import Spline
from lapopt.track.survey import RUNGS_PER_WIDTH, Survey

MAX_STEPS, MAX_STRETCH = 12, 2.0
# The largest fold ratio κw that the edges may reach, and how many tighter anchors are tried.
SAFE_FOLD, MAX_TIGHTENINGS = 0.85, 7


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
    """Seeks the line that minimises ∫ κ² + (easing κ′)² + tension ds between the edges.

    The edges are judged at every `stride`-th rung.
    `tension`, in 1/m², is given at each rung. An open line keeps its ends, unless they are free.
    """

    easing: float = 0.0
    stride: int = 1
    tension: Array | None = None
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
        cost = change.T @ (sparse.eye_array(len(rows)) + rate.T @ rate)
        hessian, gradient = cost @ change, cost @ curvature[rows]
        if self.tension is not None:  # And it changes ds to (1 − κα + α′²/2) ds.
            pull = np.interp(np.arange(count) * step, guide.stations, self.tension) / 2
            slope = difference_matrix(count, 1, closed) / step
            hessian += slope.T @ sparse.diags_array(pull[: slope.shape[0]]) @ slope
            gradient -= pull * curvature
        low, high = self._bounds(guide, curvature)
        return bounded_minimum(hessian, gradient, low, high, closed, 1e-9 / guide.survey.scale**2)

    def _bounds(self, guide: Guide, curvature: Array) -> tuple[Array, Array]:
        """The room to each side, short of the centre of curvature, where knots would collide."""
        high, low = (border.room(guide.basis.intervals) for border in guide.borders(self.stride))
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

    Tension draws the line in at a hairpin, and so sends its curvature to the apex, where w is
    small. It doubles there until the edges are safe; failing that, the least overreach wins.
    """
    scale = survey.scale
    best = Straightening(easing=scale, stride=4).run(middle_line(survey, scale / 2), scale / 10)
    if _overreach(best, stride=4, max_fold=0.9 * SAFE_FOLD).max() < 0:
        return best
    guide, excess = by_arc_length(best, scale / 6), _overreach(best)
    least, tension = excess.max(), np.zeros(len(excess))
    for _ in range(MAX_TIGHTENINGS):
        if least <= 0:
            break
        tension += np.maximum(tension, 1 / scale**2) * _near(guide, excess > 0, 4 * scale)
        guide = Straightening(easing=scale / 4, tension=tension).run(guide, scale / 20)
        if (excess := _overreach(guide)).max() < least:
            best, least = guide, excess.max()
    return best


def _overreach(guide: Guide, stride: int = 1, max_fold: float = SAFE_FOLD) -> Array:
    """The largest `overreach` of the edges beside each rung."""
    intervals = round(guide.line.span / guide.survey.scale * RUNGS_PER_WIDTH / stride)
    s = np.linspace(0, guide.line.span, intervals + 1)
    left, right = (border.offsets(intervals) for border in guide.borders(stride))
    excess = overreach(frame(guide.line, s).curvature, left, right, max_fold)
    nearby = np.lib.stride_tricks.sliding_window_view(np.pad(excess, 2, "edge"), 5).max(axis=1)
    return nearby[np.rint(guide.stations / s[1]).astype(np.intp) % len(s)]


def _near(guide: Guide, marked: Array, reach: float) -> Array:
    """1 at the rungs within `reach` of a marked one, fading to 0 at twice that."""
    laps = (-1, 0, 1) if guide.line.periodic else (0,)
    places = np.sort(np.add.outer(np.multiply(laps, guide.line.span), guide.stations[marked]), None)
    after = np.searchsorted(places, guide.stations)
    apart = np.abs(places.take([after - 1, after], mode="clip") - guide.stations).min(axis=0)
    return np.clip(2 - apart / reach, 0, 1)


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
