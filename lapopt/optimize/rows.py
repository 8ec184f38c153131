"""The constraints of a separable NLP, collected term by term."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from lapopt.arrays import Array

Term = tuple[Array, Array, Array | float]


@dataclass
class Rows:
    """Constraints under construction. A term is (rows, columns, factors), broadcast together."""

    count: int = 0
    of_z: list[Term] = field(default_factory=list)
    of_kernel: list[Term] = field(default_factory=list)
    limits: list[Array] = field(default_factory=list)

    def add(self, lower: Array | float, upper: Array | float, ranks: Array) -> Array:
        """Append a row for each of `ranks`, and return their indices in that shape."""
        self.limits.append(np.reshape(np.broadcast_arrays(lower, upper, ranks), (3, -1)))
        self.count += ranks.size
        return np.arange(self.count - ranks.size, self.count).reshape(ranks.shape)

    def matrix(self, terms: list[Term], width: int) -> sparse.csr_array:
        flat = [[part.ravel() for part in np.broadcast_arrays(*term)] for term in terms]
        rows, columns, factors = (np.concatenate(parts) for parts in zip(*flat, strict=True))
        return sparse.csr_array((factors, (rows, columns)), (self.count, width))
