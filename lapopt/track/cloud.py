"""All four height channels from a point cloud, with walls, cars and bridges left out."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy import sparse

from lapopt.arrays import Array
from lapopt.track.banded import BandedSystem, stencil_matrix
from lapopt.track.relief import smoothing_length
from lapopt.track.road_points import PATCHES, RoadPoints, points_on_road
from lapopt.track.smoothing import Basis
from lapopt.track.spline import Spline
from lapopt.track.track import Residuals, Track


def with_cloud_heights(track: Track, blocks: Iterable[Array]) -> Track:
    """The track with the heights of the cloud, given as blocks of (x, y, z) rows.

    A first surface follows the medians of patches, where only one stretch of road lies. It then
    picks the points that refine it. Raises InputError where the cloud does not cover the road.
    """
    scale = track.scale
    points = points_on_road(track, blocks, scale)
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
