"""The Radau IIA method of order 5 (Hairer and Wanner), for many short calls in a row.

A controller interrupts the integration every few milliseconds. Library solvers would start afresh
each time; this one keeps its Jacobian, its factors and its step size from call to call.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lapopt.arrays import Array

Slopes = Callable[[Array], Array]
"""From rows of y to rows of dy/dt."""
SlopesAt = Callable[[Array], Slopes]
"""The slopes for rows at which these shares of the interval have passed."""

STAGES = 3
_ROOT = math.sqrt(6)
_NODES = np.array([(4 - _ROOT) / 10, (4 + _ROOT) / 10, 1.0])
_POWERS = np.arange(1, 4)
_TO_POLYNOMIAL = np.linalg.inv(_NODES[:, None] ** _POWERS)
_DERIVATIVE = (_POWERS * _NODES[:, None] ** (_POWERS - 1)) @ _TO_POLYNOMIAL
_ERROR_WEIGHTS = np.array([-13 - 7 * _ROOT, -13 + 7 * _ROOT, -1]) / 3
_REAL_EIGENVALUE = 3 + 3 ** (2 / 3) - 3 ** (1 / 3)
_MOST_ITERATIONS, _MOST_HALVINGS, _MOST_STEPS = 7, 26, 100_000
_NEWTON_TOLERANCE = 0.1


def jacobian_of(function: Callable[[Array], Array], at: Array, sizes: Array) -> tuple[Array, Array]:
    """The value and the forward-difference Jacobian of a function of rows, in one call."""
    steps = 1e-6 * sizes
    rows = function(at + np.vstack([np.zeros(len(at)), np.diag(steps)]))
    return rows[0], (rows[1:] - rows[0]).T / steps


class _Matrices(NamedTuple):
    """For one Jacobian and one step size."""

    derivative: Array
    """From the stages to their slopes."""
    newton: Array
    """The inverse of Newton's matrix."""
    error: Array
    """From the defect to the weighted error, with the stiff parts damped."""

    @classmethod
    def of(cls, jacobian: Array, step: float, weights: Array) -> "_Matrices":
        derivative, identity = _DERIVATIVE / step, np.eye(len(jacobian))
        newton = derivative[:, None, :, None] * identity[:, None, :]
        for stage in range(STAGES):
            newton[stage, :, stage] -= jacobian
        damping = np.linalg.inv(_REAL_EIGENVALUE / step * identity - jacobian)
        inverse = np.linalg.inv(newton.reshape(STAGES * len(jacobian), -1))
        return cls(derivative, inverse, weights[:, None] * damping[: len(weights)])


class Radau:
    """Advances `y`, holding each step's error in its first `checked` parts to tolerance × sizes."""

    def __init__(self, slopes_at: SlopesAt, y: Array, sizes: Array, checked: int, tolerance: float):
        self.y = y
        self._slopes_at, self._sizes, self._checked = slopes_at, sizes, checked
        self._weights = 1 / (tolerance * sizes)
        self._stages, self._last_step, self._halvings = np.zeros((STAGES, len(y))), math.inf, 0
        self._slope, self._jacobian = np.zeros(len(y)), np.zeros((0, 0))
        self._matrices: dict[float, _Matrices] = {}
        self._stale = True

    def advance(self, duration: float) -> bool:
        """Move on by `duration`, in steps of duration/2ᵏ. False if no step is short enough."""
        done, fresh = 0.0, False
        for _ in range(_MOST_STEPS):
            if self._stale:
                self._linearise(done)
                fresh = True
            share = 0.5**self._halvings
            error = self._attempt(done, share, share * duration)
            if error <= 1:
                done, fresh = done + share, False
                if error < 0.04 and self._halvings and done % (2 * share) == 0:
                    self._halvings -= 1
                if done == 1:
                    return True
            elif math.isinf(error) and not fresh:
                self._stale = True
            elif self._halvings == _MOST_HALVINGS:
                break
            else:
                self._halvings += 1
        return False

    def _linearise(self, done: float) -> None:
        slopes = self._slopes_at(np.full(len(self.y) + 1, done))
        self._slope, self._jacobian = jacobian_of(slopes, self.y, self._sizes)
        self._matrices, self._stale = {}, False

    def _attempt(self, done: float, share: float, step: float) -> float:
        """Take the step if its error, which is returned, is at most 1."""
        if step not in self._matrices:
            self._matrices[step] = _Matrices.of(
                self._jacobian, step, self._weights[: self._checked]
            )
        matrices = self._matrices[step]
        stages = self._collocate(self._slopes_at(done + share * _NODES), step, matrices)
        if stages is None:
            return math.inf
        error = _largest(matrices.error.dot(self._slope + _ERROR_WEIGHTS.dot(stages) / step))
        if error <= 1:
            self.y, self._slope = self.y + stages[2], matrices.derivative[2].dot(stages)
            self._stages, self._last_step = stages, step
        return error

    def _collocate(self, slopes: Slopes, step: float, matrices: _Matrices) -> Array | None:
        """The changes of y at the three nodes, by Newton's method. None if that fails."""
        stages, previous = _extrapolation(step / self._last_step).dot(self._stages), math.inf
        for iteration in range(_MOST_ITERATIONS):
            residual = slopes(self.y + stages) - matrices.derivative.dot(stages)
            change = matrices.newton.dot(residual.ravel()).reshape(STAGES, -1)
            stages += change
            size = _largest(change * self._weights)
            if not size < previous:
                break
            left = size * min(1, size / (previous - size)) if iteration else size
            if left < _NEWTON_TOLERANCE:
                self._stale = iteration > 2
                return stages
            previous = size
        self._last_step = math.inf
        return None


def _largest(values: Array) -> float:
    """The greatest size, or NaN. On small arrays this is several times faster than `max`."""
    sizes = np.abs(values)
    return sizes.item(sizes.argmax())


@lru_cache(maxsize=64)
def _extrapolation(ratio: float) -> Array:
    """From one step's stages to a guess for the next, which is `ratio` times as long."""
    return ((1 + ratio * _NODES[:, None]) ** _POWERS - 1) @ _TO_POLYNOMIAL
