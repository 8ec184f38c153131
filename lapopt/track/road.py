"""The road near one station, as a model sees it: a few numbers and no spline look-up."""

from __future__ import annotations

from enum import IntEnum
from typing import TYPE_CHECKING

import casadi as ca
import numpy as np

from lapopt.arrays import Array, Expr

if TYPE_CHECKING:
    from lapopt.track.track import Track

CHANNELS, TERMS = 6, 6
SURFACE_SIZE = 1 + CHANNELS * TERMS
LANES = 9
"""Grip is given on this many lines along the road, evenly spread from edge to edge."""
ROAD_SIZE = SURFACE_SIZE + 2 + 2 * LANES
# The least width, in lanes, at which Gaussian weights blend neighbours without steps.
_LANE_BLUR = 0.55


class RoadKind(IntEnum):
    """What a whole track lacks, so that its terms can be left out of the expression graph."""

    ANY = 0
    LEVEL = 1
    """One horizontal plane, with the same grip everywhere."""
    EVEN_GRIP = 2


def road_table(track: Track, s: Array) -> Array:
    """For each station a row of ROAD_SIZE numbers: s, the six splines' local coefficients, grip.

    Grip is the right edge's w, the lanes per metre, each lane's factor less 1, and its slope in s.
    """
    rows = np.zeros((len(s), ROAD_SIZE))
    rows[:, 0], rows[:, 1:SURFACE_SIZE] = s, track.surface.taylor(s).reshape(len(s), -1)
    if (grip := track.grip) is not None:
        laps = np.asarray(s) / track.length
        place = (laps % 1 if track.closed else laps.clip(0, 1)) * (len(grip) - 1)
        before = place.astype(int).clip(0, len(grip) - 2)
        change = grip[before + 1] - grip[before]
        rows[:, SURFACE_SIZE:] = grip[before] + (place - before)[:, None] * change
    return rows


def road_kind(track: Track) -> RoadKind:
    if track.grip is not None:
        return RoadKind.ANY
    heights = track.surface.taylor(track.surface.knots[:-1])[:, 2:].reshape(-1, 4 * TERMS)
    return RoadKind.EVEN_GRIP if heights[:, 1:].any() else RoadKind.LEVEL


def is_level(track: Track) -> bool:
    """Whether the road is one horizontal plane with the same grip everywhere."""
    return road_kind(track) == RoadKind.LEVEL


class Road:
    """The surface about one station, from a row of `road_table` (numbers or symbols).

    `level` is a RoadKind. What that kind lacks is a structural zero, so that its terms drop out of
    the expression graph. The equations are the same.
    """

    def __init__(self, row: Expr, level: int = RoadKind.ANY) -> None:
        self.s = row[0]
        self._polynomials = [
            [row[1 + channel * TERMS + power] for power in range(TERMS)]
            for channel in range(CHANNELS)
        ]
        self._grip = [] if level else [row[k] for k in range(SURFACE_SIZE, ROAD_SIZE)]
        if level == RoadKind.LEVEL:
            self._polynomials[2:] = [[self._polynomials[2][0]], [0.0], [0.0], [0.0]]

    def point(self, ds: Expr, w: Expr) -> Expr:
        """r = (p + w n, c0 + w (c1 + w (c2 + w c3))), at `ds` metres past the station."""
        x, y, *heights = (_horner(terms, ds) for terms in self._polynomials)
        dx, dy = (_horner(_differentiate(terms), ds) for terms in self._polynomials[:2])
        stretch = ca.sqrt(dx**2 + dy**2)
        return ca.vertcat(x - w * (dy / stretch), y + w * (dx / stretch), _horner(heights, w))

    def grip(self, ds: Expr, w: Expr) -> Expr:
        """The factor on tyre friction at a point of the surface."""
        if not self._grip:
            return 1.0
        right, density, *lanes = self._grip
        apart = ((w - right) * density - ca.DM(range(LANES))) / _LANE_BLUR
        weights = ca.exp(-0.5 * apart**2)
        extra = ca.vertcat(*lanes[:LANES]) + ds * ca.vertcat(*lanes[LANES:])
        return 1 + ca.dot(weights, extra) / (ca.sum1(weights) + 1e-60)


def _horner(coefficients: list[Expr], x: Expr) -> Expr:
    value = coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):
        value = coefficient + x * value
    return value


def _differentiate(coefficients: list[Expr]) -> list[Expr]:
    return [power * coefficient for power, coefficient in enumerate(coefficients)][1:]
