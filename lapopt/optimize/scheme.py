"""Radau IIA collocation on [0, 1].

These schemes damp stiff modes, and have no node at an interval's start, so they can leave a
standstill, where the equations over distance are singular.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lapopt.arrays import Array


@dataclass(frozen=True)
class Scheme:
    """A collocation scheme whose last node is the interval's end."""

    name: str
    nodes: tuple[float, ...]
    order: int

    @property
    def degree(self) -> int:
        return len(self.nodes)

    @cached_property
    def weights(self) -> Array:
        """The quadrature weights of the nodes."""
        moments = 1 / np.arange(1, self.degree + 1)
        return np.linalg.solve(np.vander(self.nodes, increasing=True).T, moments)

    @cached_property
    def derivative(self) -> Array:
        """From the values at the start and the nodes to the slopes at the nodes."""
        return self.slopes(np.array(self.nodes))

    def basis(self, tau: Array) -> Array:
        """From the values at the start and the nodes to the values at `tau`."""
        return np.vander(tau, self.degree + 1, increasing=True) @ self._coefficients

    def slopes(self, tau: Array) -> Array:
        powers = np.vander(tau, self.degree, increasing=True) * np.arange(1, self.degree + 1)
        return powers @ self._coefficients[1:]

    @cached_property
    def _coefficients(self) -> Array:
        return np.linalg.inv(np.vander((0.0, *self.nodes), increasing=True))


SCHEMES = {
    scheme.name: scheme
    for scheme in (
        Scheme("radau1", (1.0,), order=1),
        Scheme("radau2", (1 / 3, 1.0), order=3),
        Scheme("radau3", ((4 - 6**0.5) / 10, (4 + 6**0.5) / 10, 1.0), order=5),
    )
}
