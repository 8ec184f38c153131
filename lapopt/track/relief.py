"""Smoothing of measured heights, as much as their own noise calls for."""

import numpy as np

from lapopt.arrays import Array
from lapopt.track.polyline import interpolate, looped
from lapopt.track.smoothing import Basis

# The noise allowed in vertical curvature, times the road's width: 0.03 g at 80 m/s on 12 m.
CURVATURE_NOISE = 6e-4
# ∫ k⁴/(1 + k⁶)² dk/π over k > 0: the curvature variance that the smoother passes from white noise.
_NOISE_GAIN = 1 / 18


def smooth_heights(
    along: Array, heights: Array, at: Array, closed: bool, width: float, noise: float = 0.0
) -> Array:
    """Each column of `heights`, measured at the distances `along`, smoothed and taken at `at`.

    On a circuit `along` ends with the lap length. White noise of density N (variance times
    spacing, m³) leaves a curvature variance N/(18 ℓ⁵), which sets the smoothing length ℓ.
    `noise` is the least N to assume, for sources whose errors neighbouring points share.
    """
    length, steps = float(along[-1]), np.diff(along)
    density = max(_noise_density(along[: len(heights)], heights, width), noise)
    smoothing = (_NOISE_GAIN * density * (width / CURVATURE_NOISE) ** 2) ** 0.2
    # Below a third of the spacing, the corners of the polyline would show through.
    smoothing = max(smoothing, float(steps @ steps) / length / 3, width / 4)
    basis = Basis.spaced(length, smoothing, closed)
    samples = max(8 * basis.intervals, 2 * len(along))
    even = (np.arange(samples) + 0.5) * (length / samples)
    return basis.fit(even, interpolate(even, along, looped(heights, closed)), smoothing)(at)


def _noise_density(along: Array, heights: Array, width: float) -> float:
    """From fourth differences of means over half a width, which a real road all but lacks."""
    _, cell, count = np.unique(np.floor(along / (width / 2)), False, True, True)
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
