"""Cubics through known values and slopes, and polynomials of symbols."""

import casadi as ca
import numpy as np

from lapopt.arrays import Array, Expr
from lapopt.track.spline import ORDER, Spline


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
