"""Piecewise quintic splines of several channels."""

from dataclasses import dataclass
from functools import cached_property
from math import perm

import numpy as np
from numpy.typing import ArrayLike

from lapopt.arrays import Array

DEGREE = 5
ORDER = DEGREE + 1


@dataclass(frozen=True, eq=False)
class Spline:
    """f(s) = Σₖ coefficients[k, i] (s − knots[i])ᵏ between knots i and i + 1.

    `coefficients` has the shape (6, intervals, channels). A periodic spline wraps s, and an open
    one continues along its end tangents.
    """

    knots: Array
    coefficients: Array
    periodic: bool

    def __post_init__(self) -> None:
        for name in ("knots", "coefficients"):
            object.__setattr__(self, name, frozen(getattr(self, name)))

    @property
    def span(self) -> float:
        return float(self.knots[-1] - self.knots[0])

    @cached_property
    def uniform(self) -> bool:
        return bool(np.ptp(np.diff(self.knots)) * len(self.knots) < 1e-9 * self.span)

    def __call__(self, s: ArrayLike, derivative: int = 0) -> Array:
        """The values, or one of their derivatives, with the shape (n, channels)."""
        terms, offset = self._pieces(s)
        value = np.zeros_like(terms[0])
        for power in range(DEGREE, derivative - 1, -1):
            value *= offset
            value += perm(power, derivative) * terms[power]
        return value

    def taylor(self, s: ArrayLike) -> Array:
        """The local polynomials about each s, (f, f′, f″/2, …), with the shape (n, channels, 6)."""
        return np.moveaxis(self.leading_terms(s, ORDER), 0, -1)

    def leading_terms(self, s: ArrayLike, count: int) -> Array:
        """The first `count` Taylor coefficients about each s, shaped (count, n, channels)."""
        return shifted(*self._pieces(s), count)

    def between(self, start: float, end: float, periodic: bool = False) -> "Spline":
        """The same curve from `start`, which becomes 0, to `end`; backwards if end < start."""
        low, high, sign = min(start, end), max(start, end), 1 if end > start else -1
        laps = np.arange(np.floor(low / self.span), high / self.span) if self.periodic else [0]
        old = np.add.outer(np.multiply(laps, self.span), self.knots[:-1]).ravel()
        inner = old[(old > low + 1e-9 * self.span) & (old < high - 1e-9 * self.span)]
        knots = np.concatenate([[start], inner[::sign], [end]])
        signs = (sign ** np.arange(ORDER))[:, None, None]
        return Spline(np.abs(knots - start), self._about(knots) * signs, periodic)

    def joined(self, other: "Spline") -> "Spline":
        """The channels of both splines, which cover the same s, on the knots of both."""
        knots = np.union1d(self.knots, other.knots)
        knots = knots[np.diff(knots, prepend=-np.inf) > 1e-9 * self.span]
        knots[-1] = self.knots[-1]
        return Spline(knots, np.dstack([self._about(knots), other._about(knots)]), self.periodic)

    def _about(self, knots: Array) -> Array:
        """The polynomial between each two of `knots`, expanded about the first."""
        # At a knot itself, rounding could pick the neighbouring piece.
        half = np.diff(knots) / 2
        return shifted(self.leading_terms(knots[:-1] + half, ORDER), -half[:, None])

    def channels(self, which: slice) -> "Spline":
        return Spline(self.knots, self.coefficients[:, :, which], self.periodic)

    def _pieces(self, s: ArrayLike) -> tuple[Array, Array]:
        """A copy of the polynomial that holds at each s, and the distance from its origin."""
        first, last = self.knots[0], self.knots[-1]
        given = np.asarray(s, dtype=float).ravel()
        inside = (
            given - self.span * np.floor((given - first) / self.span)
            if self.periodic
            else np.clip(given, first, last)
        )
        index = self._interval(inside)
        terms, offset = self.coefficients.take(index, axis=1), inside - self.knots[index]
        if not self.periodic and (beyond := np.abs(given - inside) > 1e-12 * self.span).any():
            tangents = self.leading_terms(inside[beyond], 2)
            terms[:, beyond] = 0
            terms[:2, beyond], offset[beyond] = tangents, (given - inside)[beyond]
        # NumPy multiplies equal shapes several times faster than it broadcasts a short axis.
        return terms, np.repeat(offset, terms.shape[2]).reshape(terms.shape[1:])

    def _interval(self, s: Array) -> Array:
        count = len(self.knots) - 1
        if self.uniform:
            index = ((s - self.knots[0]) * (count / self.span)).astype(np.intp)
        else:
            index = np.searchsorted(self.knots, s, side="right") - 1
        return np.clip(index, 0, count - 1)


def shifted(terms: Array, offset: Array, count: int | None = None) -> Array:
    """The first coefficients of polynomials about `offset` (Horner). It overwrites `terms`."""
    for done in range(count or len(terms)):
        for power in range(len(terms) - 2, done - 1, -1):
            terms[power] += offset * terms[power + 1]
    return terms[:count]


def frozen(values: ArrayLike) -> Array:
    """A read-only copy in double precision."""
    array = np.array(values, dtype=float, order="C")
    array.flags.writeable = False
    return array
