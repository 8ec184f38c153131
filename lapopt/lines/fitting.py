"""From a user's points to a smooth offset w(s), moved no further than their own noise."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.lines.locating import locate
from lapopt.track.smoothing import Basis
from lapopt.track.spline import Spline
from lapopt.track.survey import MAX_COORDINATE
from lapopt.track.track import Track

MIN_POINTS, MAX_POINTS = 8, 1_000_000
# In road widths: the range of smoothing lengths, the least noise that is assumed, and the
# distance over which each end of a line bends to meet the other.
_SHORTEST, _LONGEST, _LEAST_NOISE, _JOIN = 1 / 16, 3.0, 3e-5, 8.0
_NORMAL_QUARTILE = 0.6745


def fit_line(
    track: Track,
    points: ArrayLike,
    flying: bool = True,
    ease: Callable[[Array], Array] = np.asarray,
) -> tuple[Array, dict[str, Any]]:
    """w at the stations of the track's edges, and a record of how far smoothing moved the points.

    On a circuit the line is closed, unless it begins at the start line of a lap that is not
    `flying`. `ease` has the last word on the offsets. Raises InputError unless the points run once
    along the whole track.
    """
    rows, scale = _checked(points), track.scale
    s, w = locate(track, rows, scale)
    closed = track.closed and (flying or abs(s[0]) > scale / 4)
    s, w = _one_lap(track, s, w, closed, scale)
    noise = max(_scatter(s, w), _rounding(rows))
    basis = Basis.spaced(track.length, scale / 6, closed)
    target = _joined(s, w, track.length, scale) if closed else w
    line = _smoothest(basis, s, target, max(noise, _LEAST_NOISE * scale), scale)
    smooth = line(track.edges.s)[:, 0]
    eased = ease(smooth)
    easing = np.interp(s % track.length, track.edges.s, eased - smooth)
    moved = np.abs(line(s)[:, 0] + easing - w)
    record = {
        "points": len(s),
        "noise_m": noise,
        "rms_moved_m": float(np.sqrt(np.mean(moved**2))),
        "max_moved_m": float(moved.max()),
        "max_moved_at_m": float(s[moved.argmax()] % track.length),
    }
    return eased, record


def _checked(points: ArrayLike) -> Array:
    try:
        rows = np.asarray(points, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError("a line is a file, or rows of x and y") from error
    if rows.ndim != 2 or rows.shape[1] not in (2, 3) or not (np.abs(rows) < MAX_COORDINATE).all():
        raise InputError("a line is rows of x and y, in metres, and all must be numbers")
    if not MIN_POINTS <= len(rows) <= MAX_POINTS:
        raise InputError(f"a line needs {MIN_POINTS} to {MAX_POINTS:,} points, not {len(rows):,}")
    return rows[:, :2]


def _one_lap(track: Track, s: Array, w: Array, closed: bool, scale: float) -> tuple[Array, Array]:
    """The points of the first lap, in order. No line is invented across an unusual gap."""
    start, slack = (s[0], 0.0) if closed else (0.0, 1e-3 * scale)
    kept = np.flatnonzero((s >= start - slack) & (s < start + track.length + slack))
    kept = kept[np.unique(s[kept].round(6), return_index=True)[1]]
    if len(kept) < MIN_POINTS:
        raise InputError(f"the line has fewer than {MIN_POINTS} distinct points on the track")
    ends = np.r_[start, s[kept], start + track.length]
    gaps = np.diff(ends)
    if gaps.max() > max(3 * scale, min(4 * np.percentile(gaps, 90), track.length / 8)):
        place = track.place(ends[gaps.argmax()] % track.length)
        raise InputError(
            f"the line has no point for {gaps.max():.1f} m from {place}; "
            "it must cover the whole track"
        )
    return s[kept], w[kept]


def _joined(s: Array, w: Array, length: float, scale: float) -> Array:
    """w with its ends eased together, if they clearly miss each other, as a driven lap's do."""
    seam = np.where(s < s[0] + length / 2, s - s[0], s - s[0] - length) / scale
    near = np.argsort(np.abs(seam))[:12]
    side = np.where(seam >= 0, 0.5, -0.5)
    # A cubic plus a step, by least squares.
    solver = np.linalg.pinv(design := np.column_stack([side[near], np.vander(seam[near], 4)]))
    terms = solver @ w[near]
    scatter = np.linalg.norm(design @ terms - w[near]) / np.sqrt(len(near) - len(terms))
    if abs(terms[0]) < 4 * scatter * np.linalg.norm(solver[0]):
        return w
    share = np.minimum(np.abs(seam) / min(_JOIN, length / scale / 2), 1)
    return w - terms[0] * side * (1 + np.cos(np.pi * share)) / 2


def _scatter(s: Array, w: Array) -> float:
    """The noise's σ, from sixth divided differences, in which the line's shape cancels."""
    near = sliding_window_view(s, 7)
    weights = 1 / np.prod(near[:, :, None] - near[:, None, :] + np.eye(7), axis=2)
    rough = (weights * sliding_window_view(w, 7)).sum(axis=1) / np.linalg.norm(weights, axis=1)
    return float(np.median(np.abs(rough)) / _NORMAL_QUARTILE)


def _rounding(points: Array) -> float:
    """The σ of rounding to the decimals in use. Along an axis it shows as no scatter."""
    exact = (d for d in range(6) if np.abs(points - points.round(d)).max() < 1e-8)
    return 10.0 ** -next(exact, 9) / 12**0.5


def _smoothest(basis: Basis, s: Array, w: Array, allowed: float, scale: float) -> Spline:
    """The smoothest fit whose RMS distance from the points is `allowed` (Morozov's principle)."""
    low, high = _SHORTEST * scale, _LONGEST * scale
    for _ in range(8):
        middle = np.sqrt(low * high)
        miss = basis.fit(s, w[:, None], middle)(s)[:, 0] - w
        low, high = (middle, high) if np.mean(miss**2) < allowed**2 else (low, middle)
    return basis.fit(s, w[:, None], low)
