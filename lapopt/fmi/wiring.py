"""The equations around an FMU, in CasADi: what it is given, and what is made of its answers."""

import casadi as ca
import numpy as np

from lapopt.arrays import Expr
from lapopt.fmi.binding import Binding
from lapopt.fmi.columns import Columns, whole_variables
from lapopt.fmi.description import Scalar
from lapopt.fmi.planar import PlanarPath
from lapopt.track.road import ROAD_SIZE, Road, RoadKind
from lapopt.vehicle.model import Equations, Model, Output

Key = tuple[int, int]


class Wiring:
    """knowns = A(variables, road, numbers), and `equations` of those and of the FMU's unknowns.

    `numbers` are symbols for `sources`: the mapping's numbers, or the FMU's variables that hold
    them. So a changed setup needs no new compile.
    """

    def __init__(self, model: Model, binding: Binding, level: int) -> None:
        self._binding = binding
        self.variables = ca.SX.sym("variables", len(model.variables))
        self.road = ca.SX.sym("road", ROAD_SIZE)
        self.sources: list[float | str | Scalar] = []
        self._numbers: list[Expr] = []
        self._symbols = dict(zip(model.names, self.variables.elements(), strict=True))
        road = Road(self.road.elements(), level)
        self._path: PlanarPath | None = None
        if binding.mapping.planar:
            flat = level == RoadKind.LEVEL or not binding.mapping.road
            self._path = PlanarPath(binding, self._symbols, road, flat, self._number)
        self._known_scalars, self._given = self._knowns()
        self.knowns = ca.densify(ca.vertcat(*self._given.values()))
        self.rows, self.channels, self.position = (Reading(self._given) for _ in range(3))
        self.equations = self._equations(model)
        self.outputs = self._outputs(model)
        self.point = [self.position(scalar) for scalar in binding.position]
        self.numbers = ca.vertcat(ca.SX(0, 1), *self._numbers)

    def columns(self, reading: "Reading") -> Columns:
        varied = np.array(ca.which_depends(self.knowns, self.variables, 1, True), bool)
        return Columns(self._binding.description, self._known_scalars, reading.scalars, varied)

    def function(self, name: str, result: Expr, *more_inputs: Expr) -> ca.Function:
        """`result` as a function of (variables, road, numbers, *more_inputs)."""
        inputs = [self.variables, self.road, self.numbers, *more_inputs]
        return ca.Function(name, inputs, [ca.cse(ca.SX(result))])

    def _number(self, source: float | str | Scalar) -> Expr:
        self.sources.append(source)
        self._numbers.append(ca.SX.sym("number"))
        return self._numbers[-1]

    def _knowns(self) -> tuple[list[Scalar], dict[Key, Expr]]:
        binding, symbols = self._binding, self._symbols
        # In a simulation, an FMU that lapopt exported solves for its algebraic variables itself.
        free = [x for x in binding.controls + binding.algebraics if x.variable.name in symbols]
        inputs = {x.scalar: symbols[x.variable.name] for x in free}
        inputs |= self._path.inputs() if self._path else {}
        given = {x.scalar.key: symbols[x.variable.name] for x in binding.states}
        given |= {scalar.key: value for scalar, value in inputs.items()}
        if "s" in binding.roles:
            given[binding.roles["s"].key] = self.road[0]
        scalars = [*binding.description.states, *whole_variables(inputs)]
        return scalars, {
            x.key: given[x.key] if x.key in given else self._number(x) for x in scalars
        }

    def _equations(self, model: Model) -> Equations:
        binding, read, number = self._binding, self.rows, self._number
        mapping, scalars = binding.mapping, binding.read
        rates = {x.variable.name: read(binding.derivative[x.scalar.key]) for x in binding.states}
        if self._path:
            progress, path_rates, residuals = self._path.equations(read)
        else:
            rate = binding.roles.get("progress") or binding.derivative[binding.roles["s"].key]
            progress, path_rates, residuals = read(rate), {}, {}
        if len(model.algebraics) > len(residuals):
            for name, residual in mapping.residuals.items():
                residuals[name] = read(scalars["residuals"][name]) / number(residual.nominal)
        budgets = {
            name: read(scalars["budgets"][name]) / number(budget.total)
            for name, budget in mapping.budgets.items()
        }
        return Equations(path_rates | rates, progress, residuals, self._limits(), budgets)

    def _limits(self) -> dict[str, Expr]:
        limits = {}
        for name, limit in self._binding.mapping.limits.items():
            value = self.rows(self._binding.read["limits"][name])
            size = limit.nominal or max(abs(limit.lower or 0), abs(limit.upper or 0)) or 1.0
            if limit.upper is not None:
                limits[name] = (value - self._number(limit.upper)) / self._number(size)
            if limit.lower is not None:
                label = name if limit.upper is None else f"{name} (lower)"
                limits[label] = (self._number(limit.lower) - value) / self._number(size)
        return limits

    def _outputs(self, model: Model) -> dict[str, Output]:
        binding, read = self._binding, self.channels
        outputs = self._path.outputs(read) if self._path else {}
        own = binding.read["outputs"].get("v")
        if not (own and binding.description.has_unit(own, "m/s")):
            outputs.setdefault("v", Output(self._symbols[model.speed], "m/s"))
        for name, scalar in binding.read["outputs"].items():
            is_speed = name == "v" and name not in outputs
            label = (
                name if is_speed else f"fmu_{name}" if name in outputs else binding.channel(name)
            )
            outputs[label] = Output(read(scalar), scalar.unit)
        for bound in binding.algebraics:
            if solved := binding.description.scalars.get(bound.variable.name):
                outputs.setdefault(solved.name, Output(read(solved), solved.unit))
        return {name: output for name, output in outputs.items() if name not in model.names}


class Reading:
    """Gives an expression for any of the FMU's reals, and collects those that must be read."""

    def __init__(self, knowns: dict[Key, Expr]) -> None:
        self._values = dict(knowns)
        self.scalars: list[Scalar] = []

    def __call__(self, scalar: Scalar) -> Expr:
        if scalar.key not in self._values:
            self.scalars += (new := whole_variables([scalar]))
            self._values |= {x.key: ca.SX.sym("unknown") for x in new}
        return self._values[scalar.key]

    @property
    def symbols(self) -> Expr:
        return ca.vertcat(ca.SX(0, 1), *(self._values[x.key] for x in self.scalars))
