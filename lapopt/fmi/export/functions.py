"""The CasADi functions inside an exported FMU, and the variables that they stand for."""

import re
from functools import cached_property
from typing import NamedTuple

import casadi as ca
import numpy as np

from lapopt.arrays import Array, Expr
from lapopt.track.road import ROAD_SIZE, Road
from lapopt.vehicle.graph import ModelGraph
from lapopt.vehicle.model import Model


class Row(NamedTuple):
    name: str
    unit: str
    value: Expr


class Variant:
    """One form of a model's equations. Its knowns are s and then the model's variables."""

    def __init__(self, model: Model) -> None:
        self.graph = graph = ModelGraph(model)
        equations, symbols = (
            graph.equations,
            dict(zip(model.names, graph.variables.elements(), strict=True)),
        )
        self._algebraics = graph.variables[len(model.names) - len(model.algebraics) :]
        self.core = [
            Row("der(s)", "m/s", equations.progress),
            *(
                Row(f"der({x.name})", _per_second(x.unit), equations.derivatives[x.name])
                for x in model.states
            ),
            *(Row(signal("residual", key), "", x) for key, x in equations.residuals.items()),
            *(Row(signal("limit", key), "", x) for key, x in equations.limits.items()),
            *(Row(signal("budget", key), "1/s", x) for key, x in equations.budgets.items()),
        ]
        """The rows that an optimiser needs."""
        position = Road(graph.road.elements()).point(0, symbols["w"])
        self.rows = [
            *self.core,
            Row("s_rate", "m/s", equations.progress),
            *(Row(axis, "m", position[k]) for k, axis in enumerate("xyz")),
            *(Row(x.name, x.unit, symbols[x.name]) for x in model.algebraics),
            *(
                Row(name, x.unit, x.value)
                for name, x in equations.outputs.items()
                if name not in symbols
            ),
        ]

    @cached_property
    def values(self) -> ca.Function:
        return self._function("values", _column(self.rows))

    @property
    def pattern(self) -> Array:
        """Which row depends on which of the model's variables."""
        return np.array(ca.DM(self.values.jac_sparsity(0, 0), 1), dtype=bool)

    def jacobian(self) -> ca.Function:
        """Of all rows by all knowns, row by row, given how the road changes with s."""
        graph = self.graph
        rows = self.values(graph.variables, graph.road, graph.parameters)
        road_rate = ca.SX.sym("road_rate", ROAD_SIZE)
        by_s, by_rest = ca.jtimes(rows, graph.road, road_rate), ca.jacobian(rows, graph.variables)
        return self._function("jacobian", ca.horzcat(by_s, by_rest).T, road_rate)

    def adjoint(self) -> ca.Function:
        """Of the core rows by the variables: what an optimiser differences for its Hessian."""
        seed = ca.SX.sym("seed", len(self.core))
        total = ca.dot(seed, ca.cse(_column(self.core)))
        return self._function("adjoint", ca.gradient(total, self.graph.variables), seed)

    def newton(self) -> ca.Function:
        """The residuals, and then their Jacobian by the algebraic variables, row by row."""
        residuals = ca.cse(self.graph.residuals)
        slopes = ca.jacobian(residuals, self._algebraics) if residuals.numel() else ca.SX(0, 0)
        return self._function("newton", ca.vertcat(residuals, ca.vec(slopes.T)))

    def _function(self, name: str, result: Expr, *more_inputs: Expr) -> ca.Function:
        return self.graph.function(name, ca.densify(result), *more_inputs)


def signal(kind: str, name: str) -> str:
    """The FMU's name for a residual, a limit or a budget."""
    return f"{kind}.{re.sub(r'[^A-Za-z0-9_.]', '_', name)}"


def _column(rows: list[Row]) -> Expr:
    return ca.SX(ca.vertcat(*(row.value for row in rows)))


def _per_second(unit: str) -> str:
    if match := re.fullmatch(r"(.*)/s(\d?)", unit):
        return f"{match[1]}/s{int(match[2] or 1) + 1}"
    return f"{unit or 1}/s"
