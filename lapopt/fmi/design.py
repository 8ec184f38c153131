"""Parameters of a black box as design variables, by differencing whole batches."""

import itertools
from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np

from lapopt.arrays import Array
from lapopt.fmi.kernel import FmuKernel
from lapopt.vehicle.kernel import Pattern
from lapopt.vehicle.model import Variable


class DesignKernel:
    """A kernel with the variables `design` inserted before its `column`.

    An FMU's parameter cannot change from node to node, and need not: the optimiser ties a design
    variable's values together. So the FMU gets their mean, and the rest enters to first order.
    """

    def __init__(
        self,
        kernel: FmuKernel,
        at: Callable[[tuple[float, ...]], FmuKernel],
        design: tuple[Variable, ...],
        column: int,
        size: int,
    ) -> None:
        self._kernel, self._at = kernel, lru_cache((len(design) + 2) ** 2)(at)
        self._design = np.arange(column, column + len(design))
        self._others = np.delete(np.arange(size), self._design)
        self._nominal, self._lower, self._upper = np.array(
            [(x.nominal, x.lower, x.upper) for x in design]
        ).T
        self.residuals, self.limits, self.budgets = kernel.residuals, kernel.limits, kernel.budgets
        self.output_units = kernel.output_units

    @cached_property
    def jacobian_pattern(self) -> Pattern:
        rows, columns = self._kernel.jacobian_pattern
        design, every = np.meshgrid(self._design, np.arange(self._kernel.rows), indexing="ij")
        return np.r_[rows, every.ravel()], np.r_[self._others[columns], design.ravel()]

    @cached_property
    def hessian_pattern(self) -> Pattern:
        i, j = self._kernel.hessian_pattern
        design, others = (x.ravel() for x in np.meshgrid(self._design, self._others, indexing="ij"))
        first, second = (self._design[k] for k in np.triu_indices(len(self._design)))
        return (
            np.r_[self._others[i], np.minimum(design, others), first],
            np.r_[self._others[j], np.maximum(design, others), second],
        )

    def value(self, variables: Array, road: Array) -> Array:
        mean, given = self._split(variables, road)
        rows, spread = self._near(mean).value(*given), variables[:, self._design] - mean
        if (np.abs(spread) > 1e-9 * self._nominal).any():
            rows = rows + np.einsum("pnr,np->nr", self._slopes(mean, given), spread)
        return rows

    def jacobian(self, variables: Array, road: Array) -> Array:
        mean, given = self._split(variables, road)
        return np.hstack([self._near(mean).jacobian(*given), *self._slopes(mean, given)])

    def hessian(self, variables: Array, road: Array, weights: Array) -> Array:
        mean, given = self._split(variables, road)
        steps, (rows, columns) = self._steps(mean), self._kernel.jacobian_pattern
        gather = np.eye(len(self._others))[columns]

        def gradient(*moved: int) -> Array:
            return (self._near(mean, *moved).jacobian(*given) * weights[:, rows]) @ gather

        def total(*moved: int) -> Array:
            return np.einsum("nr,nr->n", self._near(mean, *moved).value(*given), weights)

        base = gradient()
        mixed = [(gradient(k) - base) / step for k, step in enumerate(steps)]
        pairs = itertools.combinations_with_replacement(range(len(steps)), 2)
        pure = [
            (total(i, j) - total(i) - total(j) + total()) / (steps[i] * steps[j]) for i, j in pairs
        ]
        return np.column_stack([self._near(mean).hessian(*given, weights), *mixed, *pure])

    def outputs(self, variables: Array, road: Array) -> Array:
        mean, given = self._split(variables, road)
        return self._near(mean).outputs(*given)

    def _split(self, variables: Array, road: Array) -> tuple[Array, tuple[Array, Array]]:
        mean = np.nan_to_num(variables[:, self._design].mean(axis=0))
        return np.clip(mean, self._lower, self._upper), (variables[:, self._others], road)

    def _steps(self, mean: Array) -> Array:
        steps = 10 * self._kernel.derivatives.scales.step * self._nominal
        return np.where(mean + 2 * steps > self._upper, -steps, steps)

    def _near(self, mean: Array, *moved: int) -> FmuKernel:
        """The kernel one step along each of the `moved` design variables."""
        counts = np.bincount(np.array(moved, int), minlength=len(mean))
        return self._at(tuple((mean + counts * self._steps(mean)).tolist()))

    def _slopes(self, mean: Array, given: tuple[Array, Array]) -> list[Array]:
        base = self._near(mean).value(*given)
        return [
            (
                4 * self._near(mean, k).value(*given)
                - self._near(mean, k, k).value(*given)
                - 3 * base
            )
            / (2 * step)
            for k, step in enumerate(self._steps(mean))
        ]
