"""The chain rule through an FMU: F = B(z, y), with y = f(A(z)) known only as numbers."""

from collections.abc import Callable

import casadi as ca
import numpy as np

from lapopt.arrays import Array, Expr
from lapopt.fmi.wiring import Wiring
from lapopt.native.batch import BatchFunction


class Chain:
    """Compiled functions of (variables, road, numbers, unknowns, ...) for the rows F."""

    def __init__(self, wiring: Wiring, rows: Expr) -> None:
        self._wiring, self._rows, self._unknowns = wiring, rows, wiring.rows.symbols
        self._weights = ca.SX.sym("weights", rows.numel())
        both = wiring.function("both", ca.vertcat(rows, wiring.knowns), self._unknowns)
        self._content = both.serialize()

    def jacobian(self, pattern: Array) -> BatchFunction:
        """Of (..., f′): F′ = B_z + B_y f′ A′."""

        def derive() -> list[Expr]:
            nonzeros, slopes = _sparse("slopes", pattern)
            by_both = ca.jacobian(self._rows, self._both)
            return [by_both @ self._tangent(slopes), nonzeros]

        return self._compiled("chain_jacobian", derive, pattern)

    def weights(self) -> BatchFunction:
        """Of (..., λ): the weights μ = B_yᵀ λ of the FMU's unknowns."""
        return self._compiled("chain_weights", lambda: [ca.densify(self._pulled), self._weights])

    def hessian(self, pattern: Array, second_pattern: Array) -> BatchFunction:
        """Of (..., f′, (μ·f)″, λ): (λ·F)″ = Tᵀ (λ·B)″ T + A′ᵀ (μ·f)″ A′ + (f′ᵀμ)·A″."""

        def derive() -> list[Expr]:
            wiring, (nonzeros, slopes) = self._wiring, _sparse("slopes", pattern)
            second_nonzeros, upper = _sparse("curvatures", second_pattern)
            tangent, given = self._tangent(slopes), ca.jacobian(wiring.knowns, wiring.variables)
            outer = ca.hessian(ca.dot(self._weights, self._rows), self._both)[0]
            prices = ca.SX.sym("prices", wiring.knowns.numel())
            inner = ca.hessian(ca.dot(prices, wiring.knowns), wiring.variables)[0]
            total = (
                tangent.T @ (outer @ tangent)
                + given.T @ (ca.triu2symm(upper) @ given)
                + ca.substitute(inner, prices, ca.densify(slopes.T @ self._pulled))
            )
            return [ca.triu(total), nonzeros, second_nonzeros, self._weights]

        return self._compiled("chain_hessian", derive, pattern, second_pattern)

    @property
    def _both(self) -> Expr:
        return ca.vertcat(self._wiring.variables, self._unknowns)

    @property
    def _pulled(self) -> Expr:
        return ca.gradient(ca.dot(self._weights, self._rows), self._unknowns)

    def _tangent(self, slopes: Expr) -> Expr:
        """T = d(z, y)/dz."""
        wiring = self._wiring
        given = ca.jacobian(wiring.knowns, wiring.variables)
        return ca.vertcat(ca.SX.eye(wiring.variables.numel()), slopes @ given)

    def _compiled(
        self, name: str, derive: Callable[[], list[Expr]], *patterns: Array
    ) -> BatchFunction:
        def build() -> ca.Function:
            result, *more_inputs = derive()
            return self._wiring.function(name, result, self._unknowns, *more_inputs)

        return BatchFunction(f"{name}{[x.tolist() for x in patterns]}{self._content}", build)


def _sparse(name: str, pattern: Array) -> tuple[Expr, Expr]:
    """Symbols for the nonzeros in NumPy's order, row by row, and the matrix that holds them."""
    rows, columns = np.nonzero(pattern)
    transposed = ca.Sparsity.triplet(*pattern.shape[::-1], columns.tolist(), rows.tolist())
    nonzeros = ca.SX.sym(name, len(rows))
    return nonzeros, ca.SX(transposed, nonzeros).T
