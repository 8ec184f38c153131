"""Smoothing of measured heights, as much as their own noise calls for."""

from dataclasses import dataclass

import numpy as np

from lapopt.arrays import Array
from lapopt.track.polyline import Subdivision
from lapopt.track.smoothing import Basis

# The noise allowed in vertical curvature, times the road's width: 0.03 g at 80 m/s on 12 m.
CURVATURE_NOISE = 6e-4
# ∫ k⁴/(1 + k⁶)² dk/π over k > 0: the curvature variance that the smoother passes from white noise.
_NOISE_GAIN = 1 / 18


@dataclass(frozen=True)
class Relief:
    """Four smooth heights across each rung, and how far they lie from the measured ones.

    `smoothing` is the length below which the measurements held only noise.
    """

    heights: Array
    error: Array
    smoothing: float = 0.0


def smoothing_length(noise_density: float, width: float) -> float:
    """White noise of density N (variance times spacing) leaves a curvature variance N/(18 ℓ⁵)."""
    return max((_NOISE_GAIN * noise_density * (width / CURVATURE_NOISE) ** 2) ** 0.2, width / 4)


def smooth_relief(
    places: Subdivision, sides: Array, across: Array, width: float, rough: bool = False
) -> Relief | None:
    """The relief at `places`, from the measured heights of a right and a left side; None if zero.

    `across` is where each height is wanted, from that right side (0) to that left (1). The errors
    of `rough` heights, from a terrain model or a receiver, are shared by neighbouring points, so
    they are sought over a longer base.
    """
    count, steps = len(places.chord), places.lengths
    if not np.ptp(sides):
        return Relief(np.full((count, 4), sides[0, 0]), np.zeros(count)) if sides.any() else None
    density = _noise_density(places.along[: len(sides)], sides, width * (3 if rough else 0.5))
    # Below a third of the spacing, the interpolation between the points would show through.
    smoothing = max(smoothing_length(density, width), min(float(np.median(steps)) / 3, 4 * width))
    # Across the road, that much noise outweighs the banking: keep only its trend.
    swamped = smoothing > 2 * width
    middle = _smoothed(places, sides.mean(axis=1), smoothing)
    rise = _smoothed(places, sides[:, 1] - sides[:, 0], smoothing * (3 if rough and swamped else 1))
    error = np.abs(middle + rise * [-0.5, 0.5] - places.values(sides)).max(axis=1)
    return Relief(middle + rise * (across - 0.5), error, smoothing_length(density, width))


def _smoothed(places: Subdivision, values: Array, smoothing: float) -> Array:
    length = places.along[-1]
    basis = Basis.spaced(length, smoothing, places.closed)
    samples = max(8 * basis.intervals, 2 * len(values))
    even = Subdivision.at(
        places.along, places.closed, (np.arange(samples) + 0.5) * length / samples
    )
    return basis.fit(even.distance, even.values(values[:, None]), smoothing)(places.distance)


def _noise_density(along: Array, heights: Array, base: float) -> float:
    """From fourth differences of means over `base`, which a real road all but lacks."""
    _, cell, count = np.unique(np.floor(along / base), False, True, True)
    if len(count) < 12:
        return 0.0
    means = np.column_stack([np.bincount(cell, column) / count for column in (along, *heights.T)])
    window = np.lib.stride_tricks.sliding_window_view(means, 5, axis=0)
    apart = window[:, 0, :, None] - window[:, 0, None, :] + np.eye(5)
    weights = 1 / apart.prod(axis=2)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    scatter = np.abs(np.einsum("nk,nck->nc", weights, window[:, 1:]))
    deviation = np.quantile(scatter, 0.8, axis=0).max() / 1.28
    return float(deviation**2 * along[-1] / len(count))
