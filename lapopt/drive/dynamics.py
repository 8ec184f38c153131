"""Any model as numeric functions of time, whether it has equations or is a black box."""

from collections.abc import Callable
from functools import cache

import casadi as ca
import numpy as np

from lapopt.arrays import Array
from lapopt.drive.radau import jacobian_of
from lapopt.native.batch import BatchFunction
from lapopt.track.fit import track_from_centreline
from lapopt.track.road import road_kind, road_table
from lapopt.track.track import Track
from lapopt.vehicle.graph import ModelGraph
from lapopt.vehicle.model import Model

Rows = Callable[[Array, Array], Array]


@cache
def plane() -> Track:
    """A level straight along x, without end, on which (s, w, yaw) is a pose in the plane."""
    return track_from_centreline(np.array([0.0, 100.0]), np.zeros(2), 5.0, 5.0)


class Dynamics:
    """`rates` and `outputs` take rows of `model.variables` and of `road_table`.

    A row of `rates` is (ds/dt, the states' time derivatives, the residuals).
    """

    def __init__(self, model: Model, track: Track | None = None) -> None:
        self.track = track or plane()
        self.model = model.for_simulation().on_track(self.track)
        has_equations = type(self.model).equations is not Model.equations
        build = _from_equations if has_equations else _from_kernel
        self.rates, self.outputs, self.output_units = build(self.model, road_kind(self.track))
        self.sizes = np.array([variable.nominal for variable in self.model.variables])

    def road(self, s: float) -> Array:
        return road_table(self.track, np.array([s]))[0]

    def rates_at(self, variables: Array, road: Array) -> Array:
        """`rates` of many rows at one place."""
        return self.rates(variables, np.tile(road, (len(variables), 1)))

    def settle(self, values: Array, road: Array, free: list[int], rows: list[int]) -> Array | None:
        """`values` with the `free` ones moved until `rows` of the rates vanish, or else None."""

        def residuals(trials: Array) -> Array:
            variables = np.tile(values, (len(trials), 1))
            variables[:, free] = trials
            return self.rates_at(variables, road)[:, rows]

        settled = values.copy()
        for _ in range(60):
            value, jacobian = jacobian_of(residuals, settled[free], self.sizes[free])
            if not np.isfinite(jacobian).all():
                break
            step = np.linalg.lstsq(jacobian * self.sizes[free], -value)[0]
            longest = np.abs(step).max(initial=0)
            # Short steps keep a tyre from jumping over its peak.
            settled[free] += step * self.sizes[free] / max(1, longest / 0.3)
            if longest < 1e-9:
                return settled
        return None


def _from_equations(model: Model, kind: int) -> tuple[Rows, Rows, dict[str, str]]:
    graph, parameters = ModelGraph(model, kind), np.array(list(model.parameters.values()), float)
    outputs = graph.equations.outputs

    def compiled(name: str, *parts: ca.SX) -> Rows:
        function = BatchFunction.of(
            graph.function(name, ca.densify(ca.vertcat(ca.SX(0, 1), *parts)))
        )
        return lambda variables, road: function(variables, road, parameters)

    return (
        compiled("rates", graph.equations.progress, graph.derivatives, graph.residuals),
        compiled("outputs", *(output.value for output in outputs.values())),
        {name: output.unit for name, output in outputs.items()},
    )


def _from_kernel(model: Model, kind: int) -> tuple[Rows, Rows, dict[str, str]]:
    kernel, states = model.kernel(kind), len(model.states)

    def from_distance(variables: Array, road: Array) -> Array:
        rows = kernel.value(variables, road)[:, : 1 + states + len(model.algebraics)]
        rows[:, 0] = 1 / rows[:, 0]
        rows[:, 1 : 1 + states] *= rows[:, :1]
        return rows

    return getattr(kernel, "rates", from_distance), kernel.outputs, kernel.output_units
