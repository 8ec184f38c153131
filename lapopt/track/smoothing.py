"""Least-squares quintic splines on uniform knots, with a roughness penalty."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from lapopt.arrays import Array
from lapopt.track.banded import BandedSystem, difference_matrix, stencil_matrix
from lapopt.track.spline import DEGREE, ORDER, Spline

MIN_INTERVALS = 12
# Row k holds the coefficients of uᵏ in the six B-splines that are not zero on 0 ≤ u ≤ 1.
_B_SPLINES = (
    np.array(
        [
            [1, 26, 66, 26, 1, 0],
            [-5, -50, 0, 50, 5, 0],
            [10, 20, -60, 20, 10, 0],
            [-10, 20, 0, -20, 10, 0],
            [5, -20, 30, -20, 5, 0],
            [-1, 5, -10, 10, -5, 1],
        ]
    )
    / 120
)


@dataclass(frozen=True)
class Basis:
    """The quintic B-splines on uniform knots over 0 ≤ s ≤ length."""

    length: float
    intervals: int
    periodic: bool

    @classmethod
    def spaced(cls, length: float, spacing: float, periodic: bool) -> "Basis":
        return cls(length, max(round(length / spacing), MIN_INTERVALS), periodic)

    @property
    def step(self) -> float:
        return self.length / self.intervals

    @property
    def size(self) -> int:
        return self.intervals + (0 if self.periodic else DEGREE)

    def local(self, s: Array) -> tuple[Array, Array]:
        """The first B-spline that is not zero at each s, and the six values from it on."""
        u = s / self.step
        first = np.floor(u) if self.periodic else np.clip(np.floor(u), 0, self.intervals - 1)
        values = np.vander(u - first, ORDER, increasing=True) @ _B_SPLINES
        return first.astype(np.intp) % self.intervals, values

    def roughness(self, smoothing: float, order: int = 3) -> sparse.sparray:
        """The matrix of ∫ (ℓᵐ f⁽ᵐ⁾)² ds for the smoothing length ℓ and the order m."""
        differences = difference_matrix(self.size, order, self.periodic)
        return differences.T @ differences * (self.step * (smoothing / self.step) ** (2 * order))

    def spline(self, control: Array, offset: Array | float = 0.0) -> Spline:
        """The spline with the given B-spline weights, one column a channel, plus `offset`."""
        window = control[(np.arange(self.intervals) + np.arange(ORDER)[:, None]) % self.size]
        to_powers = _B_SPLINES / self.step ** np.arange(ORDER)[:, None]
        coefficients = np.tensordot(to_powers, window - window[0], 1)
        coefficients[0] += window[0] + offset
        return Spline(np.linspace(0, self.length, self.intervals + 1), coefficients, self.periodic)

    def fit(self, s: Array, values: Array, smoothing: float = 0.0, order: int = 3) -> Spline:
        """The f that minimises ∫ (f − values)² + (ℓᵐ f⁽ᵐ⁾)² ds, from evenly spread samples.

        Waves shorter than about 2πℓ are removed. A trace of smoothing is always kept, to settle
        what the samples leave open.
        """
        design, mean = stencil_matrix(*self.local(s), self.size), values.mean(axis=0)
        penalty = (
            self.roughness(smoothing, order) if smoothing else self.roughness(self.step / 9, 5)
        )
        normal = design.T @ design + penalty * (len(s) / self.length)
        control = BandedSystem(normal, self.periodic).solve(design.T @ (values - mean))
        return self.spline(control, mean)
