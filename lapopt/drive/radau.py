"""The Radau IIA method of order 5 (Hairer and Wanner), for many short calls in a row.

A controller interrupts the integration every few milliseconds. Library solvers would start afresh
each time; this one keeps its Jacobian, its factors and its step size from call to call.
"""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from lapopt.arrays import Array

Slopes = Callable[[Array, Array], Array]
"""(the shares of the interval that have passed, a row of states for each) to rows of dy/dt."""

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


class Radau:
    """Advances `y`, holding each step's error in its first `checked` parts to tolerance × sizes."""

    def __init__(self, slopes: Slopes, y: Array, sizes: Array, checked: int, tolerance: float):
        self.y = y
        self._slopes, self._sizes, self._checked = slopes, sizes, checked
        self._weights = 1 / (tolerance * sizes)
        self._stages, self._last_step, self._halvings = np.zeros((STAGES, len(y))), math.inf, 0
        self._slope, self._jacobian = np.zeros(len(y)), np.zeros((0, 0))
        self._inverses: dict[float, tuple[Array, Array]] = {}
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
        shares = np.full(len(self.y) + 1, done)
        self._slope, self._jacobian = jacobian_of(
            lambda rows: self._slopes(shares, rows), self.y, self._sizes
        )
        self._inverses, self._stale = {}, False

    def _attempt(self, done: float, share: float, step: float) -> float:
        """Take the step if its error, which is returned, is at most 1."""
        if step not in self._inverses:
            self._inverses[step] = _inverses(self._jacobian, step)
        newton, damping = self._inverses[step]
        stages = self._collocate(done + share * _NODES, step, newton)
        if stages is None:
            return math.inf
        defect = damping @ (self._slope + _ERROR_WEIGHTS @ stages / step)
        error = float(np.abs(defect * self._weights)[: self._checked].max())
        if error <= 1:
            self.y, self._slope = self.y + stages[2], _DERIVATIVE[2] @ stages / step
            self._stages, self._last_step = stages, step
        return error

    def _collocate(self, shares: Array, step: float, newton: Array) -> Array | None:
        """The changes of y at the three nodes, by Newton's method. None if that fails."""
        stages = _extrapolation(step / self._last_step) @ self._stages
        derivative, previous = _DERIVATIVE / step, math.inf
        for iteration in range(_MOST_ITERATIONS):
            residual = self._slopes(shares, self.y + stages) - derivative @ stages
            change = (newton @ residual.ravel()).reshape(STAGES, -1)
            stages += change
            size = float(np.abs(change * self._weights).max())
            if not size < previous:
                break
            left = size * min(1, size / (previous - size)) if iteration else size
            if left < _NEWTON_TOLERANCE:
                self._stale = iteration > 2
                return stages
            previous = size
        self._last_step = math.inf
        return None


def _inverses(jacobian: Array, step: float) -> tuple[Array, Array]:
    """Those of Newton's matrix, and of the one that keeps stiff parts out of the error estimate."""
    size = len(jacobian)
    newton = (_DERIVATIVE / step)[:, None, :, None] * np.eye(size)[:, None, :]
    for stage in range(STAGES):
        newton[stage, :, stage] -= jacobian
    damping = _REAL_EIGENVALUE / step * np.eye(size) - jacobian
    return np.linalg.inv(newton.reshape(STAGES * size, -1)), np.linalg.inv(damping)


@lru_cache(maxsize=64)
def _extrapolation(ratio: float) -> Array:
    """From one step's stages to a guess for the next, which is `ratio` times as long."""
    return ((1 + ratio * _NODES[:, None]) ** _POWERS - 1) @ _TO_POLYNOMIAL
