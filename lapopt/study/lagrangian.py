"""What a change of the problem does to the optimal lap time, to first order.

At an optimum the Lagrangian L equals the lap time T, and is stationary in the variables and the
multipliers. So dT/dp = ∂L/∂p with both held fixed, and no further solve is needed.
"""

import copy
import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.optimize.corridor import SIDES
from lapopt.optimize.edge_rows import pose
from lapopt.optimize.task import Task
from lapopt.optimize.trajectory import Trajectory
from lapopt.problem import Problem
from lapopt.study.numbers import Number, shifted
from lapopt.track.road import road_table
from lapopt.vehicle.kernel import Kernel, SymbolicKernel

_STEP = 1e-5
# Gaps wider than this share of the road's width have no price to speak of.
_TOUCHING = 0.005


class Lagrangian:
    """L at the optimum `trajectory` of `task`. Each method gives its change for another task, s."""

    def __init__(self, task: Task, trajectory: Trajectory) -> None:
        assert trajectory.prices
        self._task, self._trajectory, self._prices = task, trajectory, trajectory.prices

    def change(self, other: Task) -> float:
        return self.by_equations(other) + self.by_declarations(other)

    def by_equations(self, other: Task) -> float:
        """Through the model's dynamics, residuals, limits and budgets."""
        if other.model.parameters == self._task.model.parameters:
            return 0.0
        rows = self._kernel_for(other).value(self._trajectory.at_nodes, self._road)
        return float(np.vdot(self._weights, rows - self._rows))

    def by_declarations(self, other: Task) -> float:
        """Through what lies outside the equations: bounds, rates, the outline and the start."""
        return self._by_bounds(other) + self._by_edges(other) + self._by_start(other)

    def _kernel_for(self, other: Task) -> Kernel:
        """The other task's kernel, without tracing or checking its equations again."""
        kernel = self._task.kernel
        if isinstance(kernel, SymbolicKernel):
            twin = copy.copy(kernel)
            twin.parameters = np.array(list(other.model.parameters.values()), dtype=float)
            return twin
        if hasattr(kernel, "for_setup"):
            return kernel.for_setup(other.model.on_track(other.track))
        return other.kernel

    def _by_bounds(self, other: Task) -> float:
        old, new = _bounds(self._task), _bounds(other)
        moved = (old != new) & np.isfinite(old) & np.isfinite(new)
        return float(self._bound_slopes[moved] @ (new[moved] - old[moved]))

    def _by_edges(self, other: Task) -> float:
        task = self._task
        outline = "wheels" if task.settings.limits == "wheels" else "body"
        if getattr(other.model, outline) != getattr(task.model, outline):
            gained = np.nan_to_num(self._clearances(other) - self._own_clearances)
            return -float(np.vdot(self._prices.edges, gained))
        if other.settings == task.settings:
            return 0.0
        old, new = task.corridor.margins, other.corridor.margins
        prices = room_prices(self._trajectory)
        return float(sum(prices[side] @ (new[side] - old[side]) for side in SIDES))

    def _by_start(self, other: Task) -> float:
        """The first interval's defects are all that the given states of a start enter."""
        task, mesh = self._task, self._trajectory.mesh
        if task.start_speed is None:
            return 0.0
        old, new = (x.model.rolling(x.start_speed) for x in (task, other))
        moved = [new.get(x.name, 0.0) - old.get(x.name, 0.0) for x in task.model.states]
        slopes = mesh.scheme.weights * mesh.scheme.derivative[:, 0]
        return float(slopes @ self._prices.rows[: len(slopes), : len(moved)] @ moved)

    def _clearances(self, task: Task) -> Array:
        """In the shape of the edges' prices; NaN where the car is far from the edge."""
        gaps = task.corridor.gaps(*self._pose, _TOUCHING * task.corridor.width)
        gaps = gaps.select(np.isfinite(gaps.clearance))
        table = np.full(self._prices.edges.shape, np.nan)
        table[gaps.station, gaps.part + 3] = gaps.clearance
        return table

    @cached_property
    def _own_clearances(self) -> Array:
        return self._clearances(self._task)

    @cached_property
    def _pose(self) -> tuple[Array, Array]:
        """Where the edges have no price, the car is put mid-road, so that no gap is measured."""
        (w, yaw), prices = pose(self._task, self._trajectory), self._prices.edges.sum(axis=1)
        edges, is_priced = self._task.track.edges, prices > 1e-3 * prices.sum() / len(prices) ** 0.5
        return np.where(is_priced, w, (edges.left + edges.right) / 2), yaw * is_priced

    @cached_property
    def _road(self) -> Array:
        return road_table(self._task.track, self._trajectory.mesh.nodes)

    @cached_property
    def _rows(self) -> Array:
        return self._task.kernel.value(self._trajectory.at_nodes, self._road)

    @cached_property
    def _weights(self) -> Array:
        """∂L/∂F at each node. A defect is dx/ds less the kernel's row, hence its sign."""
        prices, metres = self._prices, self._trajectory.mesh.weights[:, None]
        signs = np.where(np.arange(prices.rows.shape[1]) < self._trajectory.states, -1, 1)
        return np.hstack([metres, metres * prices.rows * signs, metres * prices.budgets])

    @cached_property
    def _bound_slopes(self) -> Array:
        """∂L by each entry of `_bounds`."""
        trajectory, model = self._trajectory, self._task.model
        forces = trajectory.mesh.weights[:, None] * self._prices.bounds
        steps = np.abs(trajectory.at_nodes - np.roll(trajectory.at_nodes, 1, axis=0))
        by_rate = np.zeros(len(model.variables))
        for column, control in enumerate(model.controls, trajectory.states):
            # Where the rate binds, the step between two nodes is in proportion to it.
            worth = np.abs(self._prices.rates[:, column - trajectory.states]) @ steps[:, column]
            by_rate[column] = worth / (control.nominal * control.max_rate) if worth else 0.0
        return -np.column_stack([forces.clip(max=0).sum(0), forces.clip(min=0).sum(0), by_rate])


class Nudges:
    """Tasks that lie one small step from a problem."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._values = problem, problem.vehicle.numbers()

    def along(self, number: Number) -> tuple[Task, float]:
        """The task and the step, which goes back if the number cannot grow."""
        try:
            return self._task({number: _step(number)}), _step(number)
        except InputError:
            return self._task({number: -_step(number)}), -_step(number)

    def along_all(self, numbers: Sequence[Number]) -> Task:
        """With steps of unequal sizes, so that their effects cannot cancel."""
        return self._task({x: _step(x) * math.log(index) for index, x in enumerate(numbers, 2)})

    def _task(self, steps: dict[Number, float]) -> Task:
        return shifted(self._problem, self._values, steps).task()


def _step(number: Number) -> float:
    return _STEP * (abs(number.value) or 1.0)


def room_prices(trajectory: Trajectory) -> dict[int, Array]:
    """For each of SIDES, the seconds gained per metre that its edge moves out, at each station."""
    assert trajectory.prices
    edges = trajectory.prices.edges
    return {1: edges[:, 4:].sum(axis=1), -1: edges[:, :3].sum(axis=1)}


def _bounds(task: Task) -> Array:
    return np.array([(x.lower, x.upper, x.max_rate) for x in task.model.variables])
