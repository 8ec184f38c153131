"""A chain of straights and arcs from the origin along +x. A length of NaN stands for "auto"."""

import numpy as np

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.track.plane import cross, direction
from lapopt.track.polyline import Subdivision


def _advance(heading: Array, length: Array, curvature: Array) -> Array:
    """The chords of arcs and straights."""
    turn = length * curvature
    return (length * np.sinc(turn / (2 * np.pi)))[:, None] * direction(heading + turn / 2)


def joints(lengths: Array, curvature: Array) -> tuple[Array, Array]:
    """The point and heading at the start of each segment, and at the end of the last."""
    headings = np.concatenate([[0], np.cumsum(lengths * curvature)])
    steps = _advance(headings[:-1], lengths, curvature)
    return np.concatenate([[[0, 0]], np.cumsum(steps, axis=0)]), headings


def centre_line(places: Subdivision, curvature: Array) -> tuple[Array, Array]:
    """The point and the unit tangent at each place."""
    corners, headings = joints(places.lengths, curvature)
    index, into = places.chord, places.fraction * places.lengths[places.chord]
    centre = corners[index] + _advance(headings[index], into, curvature[index])
    if places.closed:  # Spread what rounded figures leave of the gap.
        centre -= np.outer(places.distance / places.lengths.sum(), corners[-1])
    return centre, direction(headings[index] + into * curvature[index])


def with_auto_arc(lengths: Array, curvature: Array) -> Array:
    """The lengths, with the "auto" arc turning just far enough to regain the first heading."""
    auto = np.isnan(lengths) & (curvature != 0)
    if auto.sum() > 1:
        raise InputError('only one angle can be "auto"')
    if not auto.any():
        return lengths
    bend = curvature[auto][0]
    angle = 2 * np.pi - np.sign(bend) * np.nansum(lengths * curvature) % (2 * np.pi)
    return np.where(auto, max(angle, 1e-9) / abs(bend), lengths)


def with_auto_straights(lengths: Array, curvature: Array) -> Array:
    """The lengths, with the "auto" straights as long as it takes to return to the origin."""
    auto = np.flatnonzero(np.isnan(lengths))
    if not len(auto):
        return lengths
    lengths = np.nan_to_num(lengths)
    corners, headings = joints(lengths, curvature)
    along = direction(headings[auto])
    if len(auto) > 2 or (len(auto) == 2 and abs(cross(*along)) < 1e-3):
        raise InputError('at most two straights can be "auto", and they must not be parallel')
    lengths[auto] = np.linalg.lstsq(along.T, -corners[-1])[0]
    if lengths[shortest := auto[lengths[auto].argmin()]] <= 0:
        cause = f'this "auto" straight would be {lengths[shortest]:.1f} m long; choose another'
        raise InputError(cause, place=f"segments.{shortest}")
    return lengths
