"""An FMU as the optimiser's kernel."""

from __future__ import annotations

import copy
from functools import cached_property, partial
from typing import TYPE_CHECKING

import casadi as ca
import numpy as np

from lapopt.arrays import Array, Expr
from lapopt.errors import SolveError
from lapopt.fmi.admission import admit
from lapopt.fmi.chain import Chain
from lapopt.fmi.faults import FmuCrash, FmuError
from lapopt.fmi.trust import Call, Derivatives
from lapopt.fmi.wiring import Wiring
from lapopt.native.batch import BatchFunction
from lapopt.vehicle.kernel import Pattern

if TYPE_CHECKING:
    from lapopt.fmi.model import FmuModel

# A line search may stray to where the FMU crashes. Each time costs new worker processes.
_MOST_CRASHES = 3
_MOST_SETBACKS = 100


class Circuitry:
    """What all setups of one FMU on one track share: compiled wiring, and checked derivatives."""

    def __init__(self, model: FmuModel, level: int) -> None:
        self.model = model
        self.wiring = wiring = Wiring(model, model.binding, level)
        equations = wiring.equations
        self.columns, self.channel_columns = map(wiring.columns, (wiring.rows, wiring.channels))
        self.ports, self.channel_ports = self.columns.ports, self.channel_columns.ports
        self._slopes = ca.vertcat(*(equations.derivatives[x.name] for x in model.states))
        pace = 1 / equations.progress
        self._rows = ca.vertcat(
            pace,
            pace * self._slopes,
            *equations.residuals.values(),
            *equations.limits.values(),
            *(pace * rate for rate in equations.budgets.values()),
        )

    @cached_property
    def derivatives(self) -> Derivatives:
        return admit(self.model, self.wiring, self.knowns)

    @cached_property
    def knowns(self) -> BatchFunction:
        return self._compiled("knowns", self.wiring.knowns)

    @cached_property
    def value(self) -> BatchFunction:
        return self._compiled("rows", self._rows, self.wiring.rows.symbols)

    @cached_property
    def rates(self) -> BatchFunction:
        equations = self.wiring.equations
        rates = ca.vertcat(equations.progress, self._slopes, *equations.residuals.values())
        return self._compiled("rates", rates, self.wiring.rows.symbols)

    @cached_property
    def outputs(self) -> BatchFunction:
        values = ca.vertcat(ca.SX(0, 1), *(x.value for x in self.wiring.outputs.values()))
        return self._compiled("outputs", values, self.wiring.channels.symbols)

    @cached_property
    def jacobian(self) -> BatchFunction:
        return self._chain.jacobian(self.derivatives.pattern)

    @cached_property
    def weights(self) -> BatchFunction:
        return self._chain.weights()

    @cached_property
    def hessian(self) -> BatchFunction:
        return self._chain.hessian(self.derivatives.pattern, self.derivatives.hessian_pattern)

    @cached_property
    def _chain(self) -> Chain:
        return Chain(self.wiring, self._rows)

    def _compiled(self, name: str, result: Expr, *more: Expr) -> BatchFunction:
        return BatchFunction.of(self.wiring.function(f"fmu_{name}", ca.densify(result), *more))


class FmuKernel:
    """The `Kernel` of an FMU. It is probed when its derivatives are first asked for."""

    def __init__(self, model: FmuModel, level: int) -> None:
        self._shared = Circuitry(model, level)
        wiring = self._shared.wiring
        self.residuals, self.limits = (
            list(wiring.equations.residuals),
            list(wiring.equations.limits),
        )
        self.budgets = list(wiring.equations.budgets)
        self.output_units = {name: output.unit for name, output in wiring.outputs.items()}
        self.rows = 1 + len(model.states) + len(self.residuals + self.limits + self.budgets)
        self._set_up(model)

    def for_setup(self, model: FmuModel) -> FmuKernel:
        """This kernel with the parameter values of another model of the same FMU and mapping."""
        twin = copy.copy(self)
        twin._set_up(model)
        return twin

    @property
    def derivatives(self) -> Derivatives:
        return self._shared.derivatives

    @property
    def last_fault(self) -> str:
        """Why the FMU last failed at one of this kernel's points, for a failed solve's message."""
        return self._fault and f"The FMU could not be evaluated at some points: {self._fault}"

    @property
    def jacobian_pattern(self) -> Pattern:
        return self._shared.jacobian.pattern

    @property
    def hessian_pattern(self) -> Pattern:
        return self._shared.hessian.pattern

    def value(self, variables: Array, road: Array) -> Array:
        return self._answer(self._shared.value, variables, road)

    def rates(self, variables: Array, road: Array) -> Array:
        """Rows of (ds/dt, the states' time derivatives, the residuals), for time simulation."""
        return self._answer(self._shared.rates, variables, road)

    def jacobian(self, variables: Array, road: Array) -> Array:
        _, *numeric = self._linearised(variables, road)
        return self._shared.jacobian(variables, road, self._numbers, *numeric)

    def hessian(self, variables: Array, road: Array, weights: Array) -> Array:
        points, unknowns, slopes = self._linearised(variables, road)
        given = variables, road, self._numbers, unknowns
        pulled = self._shared.weights(*given, weights)
        curvatures = self.derivatives.hessian(self._call, points, pulled)
        return self._shared.hessian(*given, slopes, curvatures, weights)

    def outputs(self, variables: Array, road: Array) -> Array:
        unknowns = self._channels(variables, road)
        if (failed := np.isnan(unknowns).any(axis=1)).any():
            # Many cars divide by their speed, which is zero on the line of a standing start.
            least = [x.lower for x in self._model.variables]
            unknowns[failed] = self._channels(np.maximum(variables[failed], least), road[failed])
        self._require_finite(unknowns, variables, road)
        return self._shared.outputs(variables, road, self._numbers, unknowns)

    def _channels(self, variables: Array, road: Array) -> Array:
        points = self._shared.knowns(variables, road, self._numbers)
        return self._model.call(self._shared.channel_ports, "values", points)

    def _set_up(self, model: FmuModel) -> None:
        self._model, self._crashes, self._setbacks, self._fault = model, 0, 0, ""
        self._call: Call = partial(model.call, self._shared.ports)
        self._numbers = model.numbers_of(self._shared.wiring.sources)
        self._points = self._unknowns = np.zeros((0, 0))
        self._slopes: Array | None = None

    def _answer(self, function: BatchFunction, variables: Array, road: Array) -> Array:
        try:
            self._visit(variables, road)
        except FmuCrash as crash:
            self._crashes, self._fault = self._crashes + 1, crash.cause
            if self._crashes > _MOST_CRASHES:
                raise
            return np.full((len(variables), function.width), np.nan)
        rows = function(variables, road, self._numbers, self._unknowns)
        failed = np.asarray(np.isnan(self._unknowns).any(axis=1))
        rows[failed] = np.nan
        self._keep_score(failed & np.isfinite(variables).all(axis=1), variables, road)
        return rows

    def _keep_score(self, failed: Array, variables: Array, road: Array) -> None:
        """Raise SolveError if the solver is stuck against a region where the FMU fails.

        It cannot see that border, and would shorten step after step for a very long time.
        """
        if not failed.any():
            self._setbacks = max(self._setbacks - 2, 0)
            return
        self._setbacks, self._fault = self._setbacks + 1, self._model.worker.last_fault
        if self._setbacks > _MOST_SETBACKS:
            self._setbacks, node = 0, np.argmax(failed)
            values = zip(self._model.names, variables[node], strict=True)
            where = ", ".join(f"{name} = {value:.4g}" for name, value in values)
            raise SolveError(
                f"the FMU keeps failing where the solver needs to go: {self._fault}. The last such "
                f"point is s = {road[node, 0]:.1f} m, {where}. Keep the car within the FMU's range "
                "by bounds or limits in the mapping",
                distance=float(road[node, 0]),
            )

    def _visit(self, variables: Array, road: Array) -> None:
        # IPOPT asks for the value, the Jacobian and the Hessian at the same points in turn.
        points = self._shared.knowns(variables, road, self._numbers)
        if not np.array_equal(points, self._points):
            self._unknowns = self._call("values", points)
            self._points, self._slopes = points, None

    def _linearised(self, variables: Array, road: Array) -> tuple[Array, Array, Array]:
        """The knowns, the unknowns, and the nonzeros of the FMU's own Jacobian."""
        self._visit(variables, road)
        if self._slopes is None:
            self._slopes = self.derivatives.jacobian(self._call, self._points, self._unknowns)
        return self._points, self._unknowns, self._slopes

    def _require_finite(self, unknowns: Array, variables: Array, road: Array) -> None:
        """A result must not hold a NaN."""
        failed = np.isnan(unknowns).any(axis=1) & np.isfinite(variables).all(axis=1)
        if failed.any():
            where, worker = f"s = {road[np.argmax(failed), 0]:.1f} m", self._model.worker
            cause = f"the FMU's outputs cannot be read at {where}: {worker.last_fault}"
            raise FmuError(cause, self._model.binding.description.path)
