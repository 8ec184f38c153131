"""From a user's points to a smooth offset w(s), moved no further than their own noise."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.track.plane import norm, project
from lapopt.track.smoothing import Basis
from lapopt.track.spline import Spline
from lapopt.track.survey import MAX_COORDINATE, RUNGS_PER_WIDTH
from lapopt.track.track import Track

MIN_POINTS, MAX_POINTS = 8, 1_000_000
MOST_LAPS = 1.2
# In road widths: the range of smoothing lengths, and the least noise that is assumed.
_SHORTEST, _LONGEST, _LEAST_NOISE = 1 / 16, 3.0, 3e-5
_NORMAL_QUARTILE = 0.6745


def fit_line(track: Track, points: ArrayLike) -> tuple[Array, dict[str, Any]]:
    """w at the stations of the track's edges, and a record of how far smoothing moved the points.

    Raises InputError unless the points run once along the whole track, in its direction.
    """
    scale = track.edges.s[1] * RUNGS_PER_WIDTH
    rows = _checked(points)
    s, w = _on_track(track, rows, scale)
    _refuse_gaps(track, s, scale)
    noise = max(_scatter(s, w), _rounding(rows))
    line = _smoothest(track, s, w, max(noise, _LEAST_NOISE * scale), scale)
    moved = np.abs(line(s)[:, 0] - w)
    record = {
        "points": len(s),
        "noise_m": noise,
        "rms_moved_m": float(np.sqrt(np.mean(moved**2))),
        "max_moved_m": float(moved.max()),
        "max_moved_at_m": float(s[moved.argmax()]),
    }
    return line(track.edges.s)[:, 0], record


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


def _on_track(track: Track, points: Array, scale: float) -> tuple[Array, Array]:
    """(s, w) of the points, in order of s."""
    nearest = _nearest_stations(track, points, scale)
    driven = _driven(track, points, nearest, scale)
    s, w = project(track.anchor, points, _own_branch(track, nearest, driven, scale), scale / 2)
    if track.closed:
        # Where two laps overlap they differ, so only the first counts.
        once = np.unwrap(s, period=track.length) - s[0] < track.length
        s, w = s[once] % track.length, w[once]
    abreast = (s > -1e-3 * scale) & (s < track.length + 1e-3 * scale)
    order = np.unique(s[abreast].round(6), return_index=True)[1]
    return s[abreast][order], w[abreast][order]


def _nearest_stations(track: Track, points: Array, scale: float) -> Array:
    edges = track.edges
    middle = track.position(edges.s, (edges.left + edges.right) / 2)[:, :2]
    apart, index = KDTree(middle).query(points)
    outside = apart - (edges.left - edges.right)[index] / 2
    # A line may begin before an open course does, and run on after it.
    beyond = (index % (len(middle) - 1) == 0) & (not track.closed)
    if beyond.all() or (outside * ~beyond).max() > scale:
        worst = int(np.argmax(outside * (beyond.all() | ~beyond)))
        raise InputError(
            f"point {worst + 1} (x = {points[worst, 0]:.1f}, y = {points[worst, 1]:.1f}) lies "
            f"{outside[worst]:.1f} m off the road; the line must be in the track's coordinates"
        )
    return edges.s[index]


def _driven(track: Track, points: Array, nearest: Array, scale: float) -> Array:
    """The distance to each point, scaled to the track's s, since noise lengthens a polygon."""
    chords = norm(np.diff(points, axis=0))
    steps = np.diff(np.unwrap(nearest, period=track.length) if track.closed else nearest)
    plain = np.abs(steps) < 6 * scale + 2 * chords
    if not steps[plain].any():
        raise InputError("the line does not advance along the track")
    if not steps[plain].sum() > 0:
        raise InputError("the line runs against the track's direction; reverse one of them")
    driven = np.append(0, np.cumsum(chords)) * (steps[plain].sum() / chords[plain].sum())
    if (laps := driven[-1] / track.length) > MOST_LAPS:
        raise InputError(f"the line goes round {laps:.1f} times; keep the points of one lap")
    return driven


def _own_branch(track: Track, nearest: Array, driven: Array, scale: float) -> Array:
    """Where the road crosses itself, the nearest station may be on the other branch.

    A point has about the same lead, of the station over the distance driven, as its neighbours.
    """
    lead = nearest - driven
    if track.closed:
        centre = np.angle(np.exp(2j * np.pi * lead / track.length).sum()) / (2 * np.pi)
        lead -= track.length * np.round(lead / track.length - centre)
    picks = np.unique(np.searchsorted(driven, np.arange(0, driven[-1] + 1e-9, scale / 2) - 1e-9))
    usual = np.median(sliding_window_view(np.pad(lead[picks], 12, "reflect"), 25), axis=1)
    expected = np.interp(driven, driven[picks], usual)
    return np.where(np.abs(lead - expected) > 6 * scale, driven + expected, nearest)


def _refuse_gaps(track: Track, s: Array, scale: float) -> None:
    """A line is not invented over a stretch that is far longer than the usual step."""
    if len(s) < MIN_POINTS:
        raise InputError(f"the line has fewer than {MIN_POINTS} distinct points on the track")
    ends = np.append(s, s[0] + track.length) if track.closed else np.r_[0, s, track.length]
    gaps = np.diff(ends)
    worst = int(gaps.argmax())
    if gaps[worst] > max(3 * scale, min(4 * np.percentile(gaps, 90), track.length / 8)):
        raise InputError(
            f"the line has no point for {gaps[worst]:.1f} m from {track.place(ends[worst])}; "
            "it must cover the whole track"
        )


def _scatter(s: Array, w: Array) -> float:
    """The noise's standard deviation, from sixth divided differences, in which the shape cancels."""
    near = sliding_window_view(s, 7)
    weights = 1 / np.prod(near[:, :, None] - near[:, None, :] + np.eye(7), axis=2)
    rough = (weights * sliding_window_view(w, 7)).sum(axis=1) / np.linalg.norm(weights, axis=1)
    return float(np.median(np.abs(rough)) / _NORMAL_QUARTILE)


def _rounding(points: Array) -> float:
    """The standard deviation of rounding to the decimals in use, which on straights is no scatter."""
    exact = (d for d in range(6) if np.abs(points - points.round(d)).max() < 1e-8)
    return 10.0 ** -next(exact, 9) / 12**0.5


def _smoothest(track: Track, s: Array, w: Array, allowed: float, scale: float) -> Spline:
    """The smoothest fit whose RMS distance from the points is `allowed` (Morozov's principle)."""
    basis = Basis.spaced(track.length, scale / 6, track.closed)
    low, high = _SHORTEST * scale, _LONGEST * scale
    for _ in range(8):
        middle = np.sqrt(low * high)
        miss = basis.fit(s, w[:, None], middle)(s)[:, 0] - w
        low, high = (middle, high) if np.mean(miss**2) < allowed**2 else (low, middle)
    return basis.fit(s, w[:, None], low)
