"""A model's equations, traced once on symbols and checked against the contract."""

import casadi as ca

from lapopt.arrays import Expr
from lapopt.errors import InputError
from lapopt.track.road import ROAD_SIZE, Road, RoadKind
from lapopt.vehicle.model import Model


class ModelGraph:
    """The equations over three vectors: `variables`, a `road` row and `parameters`.

    Raises InputError if the model breaks the contract.
    """

    def __init__(self, model: Model, level: int = RoadKind.ANY) -> None:
        names = model.names
        self.variables = ca.SX.sym("variables", len(names))
        self.road = ca.SX.sym("road", ROAD_SIZE)
        self.parameters = ca.SX.sym("parameters", len(model.parameters))
        _check_declarations(model, names)
        self.equations = model.equations(
            dict(zip(names, self.variables.elements(), strict=True)),
            dict(zip(model.parameters, self.parameters.elements(), strict=True)),
            Road(self.road.elements(), level),
        )
        self._check_equations(model)
        self.derivatives = ca.vertcat(*(self.equations.derivatives[x.name] for x in model.states))
        self.residuals = ca.vertcat(ca.SX(0, 1), *self.equations.residuals.values())

    def function(self, name: str, result: Expr, *more_inputs: Expr) -> ca.Function:
        """`result` as a function of (variables, road, parameters, *more_inputs)."""
        inputs = [self.variables, self.road, self.parameters, *more_inputs]
        return ca.Function(name, inputs, [ca.cse(ca.SX(result))])

    def _check_equations(self, model: Model) -> None:
        states = {state.name for state in model.states}
        if odd := states ^ set(self.equations.derivatives):
            raise InputError(f"states and derivatives differ in {sorted(odd)}", place=model.name)
        if len(self.equations.residuals) != len(model.algebraics):
            raise InputError("there must be one residual per algebraic variable", place=model.name)
        if "v" not in states and "v" not in self.equations.outputs:
            raise InputError("the speed 'v' must be a state or an output", place=model.name)


def _check_declarations(model: Model, names: tuple[str, ...]) -> None:
    if len(set(names)) < len(names):
        raise InputError("two variables share a name", place=model.name)
    for required in ("w", model.speed):
        if required not in names[: len(model.states)]:
            raise InputError(f"the model needs a state '{required}'", place=model.name)
    for variable in model.variables:
        if not (variable.nominal > 0 and variable.lower <= variable.upper):
            cause = f"'{variable.name}' needs a positive nominal size and ordered bounds"
            raise InputError(cause, place=model.name)
