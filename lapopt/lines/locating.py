"""Where on the track each point of a user's line lies."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial import KDTree

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.track.plane import norm, project
from lapopt.track.track import Track

MOST_LAPS = 1.2


def locate(track: Track, points: Array, scale: float) -> tuple[Array, Array]:
    """(s, w) of each point. On a circuit s begins within half a lap of zero, and is not wrapped.

    `scale` is the road's typical width. Raises InputError for a line that lies elsewhere, runs
    the wrong way or goes round more than once.
    """
    nearest = _nearest_stations(track, points, scale)
    driven = _driven(track, points, nearest, scale)
    s, w = project(track.anchor, points, _own_branch(track, nearest, driven, scale), scale / 2)
    if track.closed:
        s = np.unwrap(s, period=track.length) - track.length * np.round(s[0] / track.length)
    return s, w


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
