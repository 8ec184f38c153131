"""Linear systems and quadratic programs along a line or a loop, solved in linear time."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.linalg import cho_solve_banded, cholesky_banded

from lapopt.arrays import Array

# How far a row of `least_within` gives way per unit of its multiplier.
_YIELD = 1e-11


def stencil_matrix(first: Array, weights: Array, columns: int) -> sparse.csr_array:
    """Row i holds weights[i] from column first[i] on, wrapping round past the last column."""
    rows, width = weights.shape
    indices = (first[:, None] + np.arange(width)) % columns
    return sparse.csr_array(
        (weights.flatten(), indices.ravel(), np.arange(rows + 1) * width), shape=(rows, columns)
    )


def difference_matrix(count: int, order: int, periodic: bool) -> sparse.csr_array:
    """The finite differences of the given order of `count` values."""
    rows = count if periodic else count - order
    weights = np.diff(np.eye(order + 1), order, axis=0)
    return stencil_matrix(np.arange(rows), weights.repeat(rows, axis=0), count)


class BandedSystem:
    """A symmetric positive matrix whose band may wrap round its corners.

    Numbering a loop's unknowns from both ends in turn makes that an ordinary band, twice as wide.
    """

    def __init__(self, matrix: sparse.sparray, periodic: bool) -> None:
        index = np.arange(matrix.shape[0])
        self._rank = np.minimum(2 * index, 2 * index[::-1] + 1) if periodic else index
        self._order = np.argsort(self._rank)
        entries = matrix.tocoo()
        row, column = self._rank[entries.row], self._rank[entries.col]
        lower = row >= column
        self._bands = np.zeros(((row - column).max() + 1, len(index)), order="F")
        self._bands[(row - column)[lower], column[lower]] = entries.data[lower]

    def solve(self, right_side: Array, diagonal: Array | None = None) -> Array:
        """x with (matrix + diag(diagonal)) x = right_side."""
        bands = self._bands.copy(order="F")
        if diagonal is not None:
            bands[0] += diagonal[self._order]
        factor = cholesky_banded(bands, overwrite_ab=True, lower=True, check_finite=False)
        solution = cho_solve_banded((factor, True), right_side[self._order], check_finite=False)
        return solution[self._rank]


def bounded_minimum(
    hessian: sparse.sparray, gradient: Array, low: Array, high: Array, periodic: bool, gap: float
) -> Array:
    """The x that minimises ½ xᵀHx + gᵀx within low < x < high, by a primal-dual interior method.

    It stops on the central path, where slack times multiplier is `gap`, so whatever the cost
    leaves undecided is centred between the bounds.
    """
    system, side = BandedSystem(hessian, periodic), np.array([[1.0], [-1.0]])
    x = (low + high) / 2
    slack = np.stack([x - low, high - x])
    force = max(np.abs(hessian @ x + gradient).mean() * slack.mean(), gap) / slack
    for _ in range(60):
        mean_gap = (slack * force).mean()
        push = max(0.1 * mean_gap, gap) / slack
        step = system.solve(push[0] - push[1] - hessian @ x - gradient, (force / slack).sum(axis=0))
        slack_step = side * step
        force_step = push - force - force * slack_step / slack
        primal, dual = _step_length(slack_step / slack), _step_length(force_step / force)
        x, slack, force = x + primal * step, slack + primal * slack_step, force + dual * force_step
        if mean_gap < 2 * gap and min(primal, dual) == 1:
            break
    return x


def least_within(
    hessian: sparse.sparray, rows: sparse.sparray, low: Array, periodic: bool
) -> Array:
    """The x that minimises ½ xᵀHx with rows @ x ≥ low, by a primal-dual interior method.

    H and the rows are to be of order 1. Rows that contradict each other share the shortfall.
    """
    x, size = np.zeros(hessian.shape[0]), low.max()
    slack = np.maximum(-low, size)
    # From multipliers that are too small the steps are short, and from large ones they are not.
    force = 1e6 * size**2 / slack
    for _ in range(60):
        miss, gap = rows @ x + _YIELD * force - slack - low, (slack * force).mean()
        if gap < 1e-3 * size**2 and np.abs(miss).max() < 1e-3 * size:
            break
        stiffness, wanted = 1 / (slack / force + _YIELD), 0.1 * gap / force - slack - miss
        system = BandedSystem(hessian + rows.T @ sparse.diags_array(stiffness) @ rows, periodic)
        step = system.solve(rows.T @ (force + stiffness * wanted) - hessian @ x)
        force_step = stiffness * (wanted - rows @ step)
        slack_step = rows @ step + _YIELD * force_step + miss
        share = _step_length(np.append(slack_step / slack, force_step / force))
        x, slack, force = x + share * step, slack + share * slack_step, force + share * force_step
    return x


def _step_length(relative_step: ArrayLike) -> float:
    """The longest step, up to 1, that keeps every positive quantity positive."""
    return 0.99 / max(-float(np.min(relative_step)), 0.99)
