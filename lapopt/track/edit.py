"""Reverse a track, move its start line, or cut out a section. The road itself stays the same."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.track.corridor import LEFT, RIGHT, Border
from lapopt.track.plane import frame, norm, project
from lapopt.track.spline import Spline
from lapopt.track.track import PLAN, Edges, Residuals, Track


def edited(
    track: Track,
    direction: str | None = None,
    reverse: bool = False,
    start: Sequence[float] | None = None,
    section: Sequence[float] | None = None,
) -> Track:
    """The track after each of these changes in turn; see `load_track`."""
    if direction and reverse:
        raise InputError("give either a direction or reverse, not both")
    if direction and not track.direction:
        raise InputError("the track does not go round once, so it has no direction; use reverse")
    reverse = reverse or (direction is not None and direction != track.direction)
    if track.grip is not None and (reverse or start or section):
        raise InputError("this track already has a grip map; edit the plain track, then add grip")
    if reverse:
        track = reversed_track(track)
    if start is not None:
        track = with_start(track, start[0] if len(start) == 1 else station_near(track, start))
    return track if section is None else section_of(track, *section)


def timed_between(track: Track, gates: Sequence[ArrayLike]) -> Track:
    """The track from the first gate to the second, or else to its end or once round."""
    if not gates:
        return track
    stations = [station_near(track, gate) for gate in gates]
    if not track.closed:
        return section_of(track, *sorted([*stations, track.length][:2]))
    return with_start(track, *stations) if len(gates) == 1 else section_of(track, *stations)


def reversed_track(track: Track) -> Track:
    """The track driven the other way: s becomes length − s, and w becomes −w."""
    backwards = track.surface.between(track.length, 0, track.closed)
    odd_powers_flipped = backwards.coefficients * [1, 1, 1, -1, 1, -1]
    edges, errors = track.edges, track.residuals
    return replace(
        track,
        surface=Spline(backwards.knots, odd_powers_flipped, track.closed),
        edges=Edges(edges.s, -edges.right[::-1], -edges.left[::-1], track.closed),
        residuals=Residuals(errors.edge[::-1], errors.height[::-1]),
    )


def with_start(track: Track, start: float) -> Track:
    """The circuit with s = 0 at the station of its edges nearest to `start`."""
    if not track.closed:
        raise InputError("only a circuit's start line can be moved; cut a section instead")
    _require_on_track(track, start)
    edges, errors = track.edges, track.residuals
    first = round(start / edges.s[1])
    order = (first + np.arange(len(edges.s))) % (len(edges.s) - 1)
    return replace(
        track,
        surface=track.surface.between(edges.s[first], edges.s[first] + track.length, True),
        edges=Edges(edges.s, edges.left[order], edges.right[order], True),
        residuals=Residuals(errors.edge[order], errors.height[order]),
    )


def section_of(track: Track, start: float, end: float) -> Track:
    """The open course from s = `start` to `end`. On a circuit it may pass the start line."""
    _require_on_track(track, start, end)
    end += track.length if track.closed and end < start else 0
    step = track.edges.s[1]
    if end - start < 4 * step:
        raise InputError(f"a section must end at least {4 * step:.2g} m after it starts")
    surface = track.surface.between(start, end)
    s = np.linspace(0, surface.span, round(surface.span / step) + 1)
    old = np.concatenate([[start], np.arange(start // step + 1, end / step) * step, [end]])
    line = surface.channels(PLAN)
    left, right = (
        Border(line, side, track.position(old, w)[:, :2], old - start, w).safe_offsets(
            frame(line, s), step / 400
        )
        for side, w in zip((LEFT, RIGHT), track.edges.at(old), strict=True)
    )
    nearest = np.rint((start + s) / step).astype(np.intp) % (len(track.edges.s) - track.closed)
    errors = Residuals(track.residuals.edge[nearest], track.residuals.height[nearest])
    return replace(track, surface=surface, edges=Edges(s, left, right, False), residuals=errors)


def station_near(track: Track, point: ArrayLike) -> float:
    """The s abreast of the point (x, y), on the nearest stretch of road."""
    edges, target = track.edges, np.asarray(point, dtype=float)[None, :2]
    middle = track.position(edges.s, (edges.left + edges.right) / 2)[:, :2]
    near: Array = edges.s[[norm(middle - target).argmin()]]
    s = project(track.anchor, target, near, track.scale / 2)[0][0]
    return float(s % track.length if track.closed else np.clip(s, 0, track.length))


def _require_on_track(track: Track, *stations: float) -> None:
    for s in stations:
        if not 0 <= s <= track.length + 0.05:
            raise InputError(f"{s:g} m is not on the track, which is {track.length:.1f} m long")
