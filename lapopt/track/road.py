"""The road near one station, as a model sees it: a few numbers and no spline look-up."""

from __future__ import annotations

from typing import TYPE_CHECKING

import casadi as ca
import numpy as np

from lapopt.arrays import Array, Expr

if TYPE_CHECKING:
    from lapopt.track.track import Track

CHANNELS, TERMS = 6, 6
ROAD_SIZE = 1 + CHANNELS * TERMS


def road_table(track: Track, s: Array) -> Array:
    """For each station a row of ROAD_SIZE numbers: s, then the six splines' local coefficients."""
    return np.column_stack([s, track.surface.taylor(s).reshape(len(s), -1)])


def is_level(track: Track) -> bool:
    """Whether the road is one horizontal plane."""
    heights = track.surface.taylor(track.surface.knots[:-1])[:, 2:].reshape(-1, 4 * TERMS)
    return not heights[:, 1:].any()


class Road:
    """The surface about one station, from a row of `road_table` (numbers or symbols).

    With `level` the height's coefficients are structural zeros, so that all 3D terms drop out of
    the expression graph. The equations are the same.
    """

    def __init__(self, row: Expr, level: bool = False) -> None:
        self.s = row[0]
        self._polynomials = [
            [row[1 + channel * TERMS + power] for power in range(TERMS)]
            for channel in range(CHANNELS)
        ]
        if level:
            self._polynomials[2:] = [[self._polynomials[2][0]], [0.0], [0.0], [0.0]]

    def point(self, ds: Expr, w: Expr) -> Expr:
        """r = (p + w n, c0 + w (c1 + w (c2 + w c3))), at `ds` metres past the station."""
        x, y, *heights = (_horner(terms, ds) for terms in self._polynomials)
        dx, dy = (_horner(_differentiate(terms), ds) for terms in self._polynomials[:2])
        stretch = ca.sqrt(dx**2 + dy**2)
        return ca.vertcat(x - w * (dy / stretch), y + w * (dx / stretch), _horner(heights, w))

    def grip(self, ds: Expr, w: Expr) -> Expr:
        """The factor on tyre friction at a point of the surface."""
        return 1.0


def _horner(coefficients: list[Expr], x: Expr) -> Expr:
    value = coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):
        value = coefficient + x * value
    return value


def _differentiate(coefficients: list[Expr]) -> list[Expr]:
    return [power * coefficient for power, coefficient in enumerate(coefficients)][1:]
