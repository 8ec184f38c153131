"""A model over distance, as numeric functions of many nodes at once, with exact derivatives."""

from collections.abc import Callable, Hashable
from functools import cached_property, lru_cache
from typing import Protocol

import casadi as ca
import numpy as np

from lapopt.arrays import Array, Expr
from lapopt.native.batch import BatchFunction
from lapopt.vehicle.graph import ModelGraph
from lapopt.vehicle.model import Model

Pattern = tuple[Array, Array]


class Kernel(Protocol):
    """F = (dt/ds, d(states)/ds, residuals, limits, d(budgets)/ds) and its derivatives.

    `variables` (nodes × model.variables, in SI units) and `road` (from `road_table`) have a row
    per node, and so has every result. A node that cannot be evaluated gives NaN.
    """

    residuals: list[str]
    limits: list[str]
    budgets: list[str]
    output_units: dict[str, str]

    @property
    def jacobian_pattern(self) -> Pattern:
        """(row of F, variable) for each column of `jacobian`."""

    @property
    def hessian_pattern(self) -> Pattern:
        """(i, j) with i ≤ j for each column of `hessian`."""

    def value(self, variables: Array, road: Array) -> Array: ...

    def jacobian(self, variables: Array, road: Array) -> Array: ...

    def hessian(self, variables: Array, road: Array, weights: Array) -> Array:
        """The nonzeros of the Hessian of weights·F."""

    def outputs(self, variables: Array, road: Array) -> Array:
        """A column for each of `output_units`."""


class Trace:
    """F and the outputs as CasADi functions of (variables, road, parameters)."""

    def __init__(self, model: Model, level: int) -> None:
        self.graph = graph = ModelGraph(model, level)
        equations = graph.equations
        pace = 1 / equations.progress
        rows = ca.vertcat(
            pace,
            pace * graph.derivatives,
            graph.residuals,
            *equations.limits.values(),
            *(pace * rate for rate in equations.budgets.values()),
        )
        self.node = graph.function("node", ca.densify(rows))
        self.content = self.node.serialize()

    @cached_property
    def outputs(self) -> ca.Function:
        values = [output.value for output in self.graph.equations.outputs.values()]
        return self.graph.function("outputs", ca.densify(ca.vertcat(ca.SX(0, 1), *values)))

    @cached_property
    def outputs_content(self) -> str:
        return self.outputs.serialize()


class SymbolicKernel:
    """The kernel of a model written in CasADi, compiled and cached by its content."""

    def __init__(self, model: Model, level: int) -> None:
        self._trace = _trace(model, level)
        equations = self._trace.graph.equations
        self.parameters = np.array(list(model.parameters.values()), dtype=float)
        self.residuals, self.limits = list(equations.residuals), list(equations.limits)
        self.budgets = list(equations.budgets)
        self.output_units = {name: output.unit for name, output in equations.outputs.items()}

    @property
    def jacobian_pattern(self) -> Pattern:
        return self._jacobian.pattern

    @property
    def hessian_pattern(self) -> Pattern:
        return self._hessian.pattern

    def value(self, variables: Array, road: Array) -> Array:
        return self._value(variables, road, self.parameters)

    def jacobian(self, variables: Array, road: Array) -> Array:
        return self._jacobian(variables, road, self.parameters)

    def hessian(self, variables: Array, road: Array, weights: Array) -> Array:
        return self._hessian(variables, road, self.parameters, weights)

    def outputs(self, variables: Array, road: Array) -> Array:
        return self._outputs(variables, road, self.parameters)

    @cached_property
    def _value(self) -> BatchFunction:
        return BatchFunction(self._trace.content, lambda: self._trace.node)

    @cached_property
    def _jacobian(self) -> BatchFunction:
        return self._derived(
            "jacobian", lambda rows: ca.jacobian(rows, self._trace.graph.variables)
        )

    @cached_property
    def _hessian(self) -> BatchFunction:
        weights = ca.SX.sym("weights", self._trace.node.size1_out(0))

        def upper_triangle(rows: Expr) -> Expr:
            return ca.triu(ca.hessian(ca.dot(weights, rows), self._trace.graph.variables)[0])

        return self._derived("hessian", upper_triangle, weights)

    @cached_property
    def _outputs(self) -> BatchFunction:
        return BatchFunction(self._trace.outputs_content, lambda: self._trace.outputs)

    def _derived(self, name: str, derive: Callable[[Expr], Expr], *more: Expr) -> BatchFunction:
        def build() -> ca.Function:
            graph = self._trace.graph
            rows = self._trace.node(graph.variables, graph.road, graph.parameters)
            return graph.function(f"node_{name}", derive(rows), *more)

        return BatchFunction(name + self._trace.content, build)


def _trace(model: Model, level: int) -> Trace:
    """Tracing would be a fifth of a warm solve, and setups of one structure share the result."""
    if (structure := model.structure()) is None:
        return Trace(model, level)
    slot = _trace_slot(structure, level)
    if not slot:
        slot.append(Trace(model, level))
    return slot[0]


@lru_cache(maxsize=8)
def _trace_slot(structure: Hashable, level: int) -> list[Trace]:
    return []
