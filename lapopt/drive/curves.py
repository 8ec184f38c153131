"""Cubics through known values and slopes, polynomials of symbols, and a quick look-up."""

from bisect import bisect_right

import casadi as ca
import numpy as np

from lapopt.arrays import Array, Expr
from lapopt.track.spline import ORDER, Spline


class Lookup:
    """Rows of numbers, interpolated linearly at one key. At that, plain floats outrun NumPy."""

    def __init__(self, keys: Array, rows: list[list[float]]) -> None:
        self._keys, self._rows = keys.tolist(), rows

    def __call__(self, key: float) -> list[float]:
        """Beyond the keys, the first or the last row."""
        return blended(*self.around(key))

    def around(self, key: float) -> tuple[list[float], list[float], float]:
        """The rows before and after `key`, and the share of the way between them."""
        keys, k = self._keys, bisect_right(self._keys, key)
        if 0 < k < len(keys):
            return self._rows[k - 1], self._rows[k], (key - keys[k - 1]) / (keys[k] - keys[k - 1])
        end = self._rows[-1 if k else 0]
        return end, end, 0.0


def blended(first: list[float], second: list[float], share: float) -> list[float]:
    return [a + share * (b - a) for a, b in zip(first, second, strict=True)]


def hermite(knots: Array, values: Array, slopes: Array, periodic: bool = False) -> Spline:
    """The piecewise cubic with these values and slopes, a column for each channel."""
    step = np.diff(knots)[:, None]
    chord, terms = np.diff(values, axis=0) / step, np.zeros((ORDER, *values[1:].shape))
    terms[0], terms[1] = values[:-1], slopes[:-1]
    terms[2] = (3 * chord - 2 * slopes[:-1] - slopes[1:]) / step
    terms[3] = (slopes[:-1] + slopes[1:] - 2 * chord) / step**2
    return Spline(knots, terms, periodic)


def running_integral(step: float, values: Array, slopes: Array) -> Array:
    """The integral of `hermite` on even knots, from the first knot to each."""
    pieces = step / 2 * (values[:-1] + values[1:]) - step**2 / 12 * np.diff(slopes, axis=0)
    return np.insert(np.cumsum(pieces, axis=0), 0, 0.0, axis=0)


def horner(terms: Expr, x: Expr) -> Expr:
    """Σ terms[k] xᵏ for a column of terms, or for each column of a matrix."""
    return ca.vertcat(*(ca.polyval(column[::-1], x) for column in ca.horzsplit(terms)))


def differentiated(terms: Expr) -> Expr:
    """The terms of the slope of `horner`."""
    return ca.diag(ca.DM(np.arange(1, terms.size1()))) @ terms[1:, :]
