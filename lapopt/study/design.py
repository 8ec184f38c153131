"""Parameters of a model as design variables: controls with one value for the whole lap."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from lapopt.arrays import Array, Expr
from lapopt.errors import InputError
from lapopt.optimize.layout import Layout
from lapopt.optimize.task import Task
from lapopt.optimize.trajectory import Trajectory
from lapopt.study.numbers import Number
from lapopt.track.road import Road
from lapopt.vehicle.kernel import Kernel, Pattern
from lapopt.vehicle.model import Equations, Model, Symbols, Variable


@dataclass(frozen=True)
class Range:
    """A number of the vehicle that may take any value from `low` to `high`."""

    number: Number
    low: float
    high: float

    @property
    def key(self) -> str:
        return self.number.key

    @property
    def span(self) -> float:
        return self.high - self.low

    @property
    def variable(self) -> Variable:
        name = self.number.parameters[0]
        return Variable(name, "", self.span, self.low, self.high, max_rate=0.0)


@dataclass(frozen=True, eq=False)
class DesignTask(Task):
    """A task whose last controls are `ranges`.

    The outline and the bounds stay those of the setup that the task was made from. What a design
    variable does through them is charged to first order: `charges` holds the seconds per unit.
    """

    ranges: Sequence[Range] = ()
    charges: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, task: Task, ranges: Sequence[Range], charges: Mapping[str, float]) -> "DesignTask":
        model = _freed(task.model, ranges)
        return cls(task.track, model, task.settings, task.line, ranges, charges)

    @cached_property
    def kernel(self) -> Kernel:
        if not any(self.charges.values()):
            return super().kernel
        slopes = np.array([self.charges[x.key] for x in self.ranges]) / self.track.length
        return _Charged(super().kernel, self._columns, slopes, self._present)  # type: ignore[return-value]

    def values(self, trajectory: Trajectory) -> dict[str, float]:
        means = trajectory.at_nodes[:, self._columns].mean(axis=0)
        return {x.key: float(mean) for x, mean in zip(self.ranges, means, strict=True)}

    def widened(self, layout: Layout, plain: Trajectory) -> tuple[Layout, Trajectory]:
        """A plain task's solution as a start for this one, without its multipliers."""
        values = np.insert(plain.values, [self._columns[0]] * len(self.ranges), self._present, 1)
        smoothing = np.append(layout.smoothing, np.full(len(self.ranges), layout.smoothing.min()))
        trajectory = replace(plain, values=values, names=self.model.names, prices=None)
        return replace(layout, smoothing=smoothing), trajectory

    def narrowed(self, layout: Layout, own: Trajectory) -> tuple[Layout, Trajectory]:
        """This task's solution as a start for a plain one."""
        assert own.prices
        columns, count = self._columns, len(self.ranges)
        bounds = np.delete(own.prices.bounds, columns, axis=1)
        return replace(layout, smoothing=layout.smoothing[:-count]), replace(
            own,
            values=np.delete(own.values, columns, axis=1),
            names=tuple(np.delete(own.names, columns).tolist()),
            prices=replace(own.prices, bounds=bounds, rates=own.prices.rates[:, :-count]),
        )

    @property
    def _columns(self) -> Array:
        return np.array([self.model.index(x.variable.name) for x in self.ranges])

    @property
    def _present(self) -> Array:
        return np.array([self.model.parameters[x.variable.name] for x in self.ranges])


def _freed(model: Model, ranges: Sequence[Range]) -> Model:
    if hasattr(model, "with_design_variables"):
        if paired := [x.key for x in ranges if len(x.number.parameters) > 1]:
            raise InputError("free each axle of an FMU by its own key", place=paired[0])
        return model.with_design_variables([x.variable for x in ranges])
    if type(model).equations is Model.equations:
        cause = "a model without `equations` cannot be tuned; sweep its parameters instead"
        raise InputError(cause, place=model.name)
    return _Freed(model, ranges)


class _Freed(Model):
    def __init__(self, model: Model, ranges: Sequence[Range]) -> None:
        self._model, self._ranges = model, ranges
        self.name, self.speed, self.parameters = model.name, model.speed, model.parameters
        self.states, self.algebraics = model.states, model.algebraics
        self.controls = (*model.controls, *(x.variable for x in ranges))
        self.body, self.wheels = model.body, model.wheels
        self.min_turn_radius, self.slides = model.min_turn_radius, model.slides

    def equations(self, variables: Symbols, parameters: Symbols, road: Road) -> Equations:
        free = {
            name: variables[x.variable.name] for x in self._ranges for name in x.number.parameters
        }
        return self._model.equations(variables, {**parameters, **free}, road)

    def rolling(self, speed: Expr) -> dict[str, Expr]:
        names = [x.variable.name for x in self._ranges]
        return self._model.rolling(speed) | {name: self.parameters[name] for name in names}


class _Charged:
    """A kernel whose dt/ds gains slopes · (variables[columns] − origin)."""

    def __init__(self, kernel: Kernel, columns: Array, slopes: Array, origin: Array) -> None:
        self._kernel, self._columns, self._slopes, self._origin = kernel, columns, slopes, origin

    def __getattr__(self, name: str) -> Any:
        return getattr(self._kernel, name)

    @property
    def jacobian_pattern(self) -> Pattern:
        rows, columns = self._kernel.jacobian_pattern
        return np.r_[rows, 0 * self._columns], np.r_[columns, self._columns]

    def value(self, variables: Array, road: Array) -> Array:
        rows = self._kernel.value(variables, road).copy()
        rows[:, 0] += (variables[:, self._columns] - self._origin) @ self._slopes
        return rows

    def jacobian(self, variables: Array, road: Array) -> Array:
        slopes = np.tile(self._slopes, (len(variables), 1))
        return np.hstack([self._kernel.jacobian(variables, road), slopes])
