"""All four height channels from a point cloud, with walls, cars and bridges left out."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.track.banded import BandedSystem, stencil_matrix
from lapopt.track.plane import project
from lapopt.track.polyline import expand
from lapopt.track.relief import smoothing_length
from lapopt.track.smoothing import Basis
from lapopt.track.spline import Spline
from lapopt.track.survey import RUNGS_PER_WIDTH
from lapopt.track.track import Residuals, Track

# Points are pooled in patches: this many across the road, and as many along one width.
PATCHES = 8
# Kerbs and walls stand at the edges, so this share of the width is left out at each.
VERGE = 0.02
# More points than this for each width of length add nothing, so a denser cloud is thinned.
MAX_POINTS_PER_WIDTH = 30_000
MAX_GAP_WIDTHS = 8


@dataclass(frozen=True)
class RoadPoints:
    """The (s, w, z) of points on the road, their patch, and if they lie over another stretch."""

    s: Array
    w: Array
    z: Array
    patch: Array
    shared: Array

    def __getitem__(self, which: Array | slice) -> "RoadPoints":
        return RoadPoints(*(column[which] for column in vars(self).values()))


def with_cloud_heights(track: Track, blocks: Iterable[Array]) -> Track:
    """The track with the heights of the cloud, given as blocks of (x, y, z) rows.

    A first surface follows the medians of patches, where only one stretch of road lies. It then
    picks the points that refine it. Raises InputError where the cloud does not cover the road.
    """
    scale = track.edges.s[1] * RUNGS_PER_WIDTH
    points = _on_road(track, blocks, scale)
    _require_cover(track, points.s, scale)
    basis = Basis.spaced(track.length, scale / 2, track.closed)
    if track.surface.uniform:
        basis = replace(basis, intervals=len(track.surface.knots) - 1)
    heights = _rough_surface(basis, points[~points.shared], scale)
    for _ in range(4):
        heights, error, kept = _refined(basis, heights, points, scale)
    cell = np.minimum(points.s[kept] / basis.step, basis.intervals - 1).astype(np.intp)
    squares = np.bincount(cell, error[kept] ** 2, basis.intervals)
    rms = np.sqrt(squares / np.maximum(np.bincount(cell, minlength=basis.intervals), 1))
    note = (
        f"{kept.sum()} points lie on the road, {np.sqrt(np.mean(error[kept] ** 2)):.3f} m RMS from "
        f"the surface; {(~kept).sum()} more over it were left out"
    )
    return replace(
        track,
        surface=track.anchor.joined(heights),
        residuals=Residuals(
            track.residuals.edge, np.interp(track.edges.s, heights.knots[:-1], rms)
        ),
        notes=(*track.notes, note),
    )


class _Locator:
    """Finds the stretches of road at a point in constant time, on a grid of squares."""

    def __init__(self, track: Track, scale: float) -> None:
        self.track, self.scale, edges = track, scale, track.edges
        lanes = np.ceil((edges.left - edges.right) / scale * 12).astype(np.intp) + 1
        row, lane = expand(lanes)
        w = edges.right[row] + (edges.left - edges.right)[row] * lane / (lanes[row] - 1)
        plan = track.position(edges.s[row], w)[:, :2]
        self.corner = plan.min(axis=0) - scale
        squares = self._square(plan)
        order = np.argsort(squares, kind="stable")
        squares, s = squares[order], edges.s[row][order]
        another = np.diff(s, prepend=0) > 2 * scale
        first = another | (np.diff(squares, prepend=-1) != 0)
        # Either side of a circuit's start line is one stretch.
        seam = (s > track.length - 2 * scale) & (np.roll(s, 1) < 2 * scale) & track.closed
        first &= ~(seam & (np.diff(squares, prepend=-1) == 0))
        self.squares, self.stations = squares[first], s[first]

    def _square(self, plan: Array) -> Array:
        index = np.clip((plan - self.corner) * (4 / self.scale), 0, 2**30).astype(np.int64)
        return index[:, 0] << 31 | index[:, 1]

    def locate(self, block: Array) -> RoadPoints:
        squares = self._square(block[:, :2])
        order = np.argsort(squares)  # In order, the look-ups that follow stay in the CPU's cache.
        block, squares = block[order], squares[order]
        first = np.searchsorted(self.squares, squares)
        stretches = np.searchsorted(self.squares, squares, side="right") - first
        point, rank = expand(stretches)
        near, track = self.stations[first[point] + rank], self.track
        s, w = project(track.anchor, block[point, :2], near, self.scale / 2)
        s = s % track.length if track.closed else s
        left, right = track.edges.at(s)
        across = (w - right) / (left - right)
        patch = (s * (PATCHES / self.scale)).astype(np.int32) * PATCHES + (across * PATCHES).astype(
            np.int32
        )
        inside = (np.abs(across - 0.5) < 0.5 - VERGE) & (s >= 0) & (s <= track.length)
        return RoadPoints(s, w, block[point, 2], patch, stretches[point] > 1)[inside]


def _on_road(track: Track, blocks: Iterable[Array], scale: float) -> RoadPoints:
    locator, rng = _Locator(track, scale), np.random.default_rng(0)
    limit, share, parts = MAX_POINTS_PER_WIDTH * track.length / scale, 1.0, []
    for block in blocks:
        parts.append(locator.locate(block if share == 1 else block[rng.random(len(block)) < share]))
        if sum(len(part.s) for part in parts) > limit:
            share, parts = share / 2, [part[rng.random(len(part.s)) < 0.5] for part in parts]
    if sum(len(part.s) for part in parts) < 50:
        raise InputError(
            "hardly any point lies on the road; cloud and edges must share coordinates"
        )
    return RoadPoints(
        *map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True))
    )


def _require_cover(track: Track, s: Array, scale: float) -> None:
    covered = np.flatnonzero(np.bincount((s / scale).astype(np.intp))) * scale
    ends = (
        [covered[-1] - track.length, covered[0] + track.length]
        if track.closed
        else [0, track.length]
    )
    stations = np.concatenate([ends[:1], covered, ends[1:]])
    gaps = np.diff(stations)
    if gaps.max() > MAX_GAP_WIDTHS * scale:
        place = track.place(stations[gaps.argmax()] % track.length)
        raise InputError(
            f"the cloud has no points on the next {gaps.max():.0f} m of road", place=place
        )


def _rough_surface(basis: Basis, points: RoadPoints, scale: float) -> Spline:
    """A robust fit of the patches' medians, from stiff and lenient to supple and strict."""
    points = points[:: max(round(len(points.s) / (basis.length / scale * PATCHES**2 * 15)), 1)]
    order = np.lexsort((points.z, points.patch))
    _, first, count = np.unique(points.patch[order], return_index=True, return_counts=True)
    medians = points[order[first + (count - 1) // 2]]
    weight = np.ones(len(first))
    for step, smoothing in enumerate([2, 2, 2, 2, 1.5, 1.5, 1, 1, 0.7, 0.5, 0.5]):
        heights = _fit(basis, medians, weight, smoothing * scale, scale)
        error = np.abs(medians.z - _height(heights, medians))
        spread = max(1.5 * np.median(error), scale / 1000)
        # Least absolute errors first, which cannot lock on to a bridge; then Cauchy's weights.
        weight = (
            1 / np.maximum(error / spread, 1) if step < 3 else 1 / (1 + (error / (3 * spread)) ** 2)
        )
    return heights


def _refined(
    basis: Basis, heights: Spline, points: RoadPoints, scale: float
) -> tuple[Spline, Array, Array]:
    """The surface through the points near `heights`, each point's error, and which were near."""
    error = points.z - _height(heights, points)
    sample = np.abs(error[:: len(error) // 200_000 + 1])
    noise = max(1.48 * float(np.median(sample)), scale * 1e-4)
    kept = np.abs(error) < 4 * noise
    patch = points.patch[kept]
    count = np.bincount(patch)
    s, w, mean_error = (
        np.bincount(patch, column[kept])[count > 0] / count[count > 0]
        for column in (points.s, points.w, error)
    )
    means = RoadPoints(s, w, mean_error, np.flatnonzero(count), np.zeros(len(s), bool))
    means = replace(means, z=_height(heights, means) + mean_error)
    # A height at one offset rests on about a quarter of the points.
    smoothing = smoothing_length(4 * noise**2 * basis.length / kept.sum(), scale)
    return _fit(basis, means, count[count > 0], smoothing, scale), error, kept


def _height(heights: Spline, points: RoadPoints) -> Array:
    z = np.empty(len(points.s))
    for start in range(0, len(z), 20_000):
        part = slice(start, start + 20_000)
        (c0, c1, c2, c3), w = heights(points.s[part]).T, points.w[part]
        z[part] = c0 + w * (c1 + w * (c2 + w * c3))
    return z


def _fit(basis: Basis, points: RoadPoints, weight: Array, smoothing: float, scale: float) -> Spline:
    """Weighted least squares for c0..c3, with the roughness of the heights along the road."""
    first, along = basis.local(points.s)
    across, root = np.vander(points.w / scale, 4, increasing=True), np.sqrt(weight)
    rows = (along[:, :, None] * across[:, None, :]).reshape(len(root), -1) * root[:, None]
    design, level = stencil_matrix(4 * first, rows, 4 * basis.size), np.median(points.z)
    lanes = np.vander(np.linspace(-0.8, 0.8, 5), 4, increasing=True)
    penalty = sparse.kron(basis.roughness(smoothing), lanes.T @ lanes / 5)
    # Where points are few, prefer a plane cross-section.
    flatness = sparse.kron(
        sparse.eye_array(basis.size), np.diag([0, 1e-9, 1e-7, 1e-7]) * basis.step
    )
    normal = design.T @ design + (penalty + flatness) * (weight.sum() / basis.length)
    control = BandedSystem(normal, basis.periodic).solve(design.T @ (root * (points.z - level)))
    return basis.spline(control.reshape(-1, 4) / scale ** np.arange(4), np.array([level, 0, 0, 0]))
