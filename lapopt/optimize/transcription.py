"""Direct collocation: a task on a layout becomes a separable NLP. Nothing here knows about cars."""

import numpy as np
from scipy import sparse

from lapopt.arrays import Array
from lapopt.optimize.bounds import variable_bounds
from lapopt.optimize.edge_rows import EdgeRows
from lapopt.optimize.ipopt import Point
from lapopt.optimize.layout import Layout
from lapopt.optimize.mesh import on_lap
from lapopt.optimize.penalties import Penalties
from lapopt.optimize.rows import Rows
from lapopt.optimize.separable import SeparableNlp
from lapopt.optimize.task import Task
from lapopt.optimize.trajectory import Prices, Trajectory
from lapopt.track.road import road_table

# The sweep first reduces each node on its own, which is cheap, and then joins an interval's nodes.
_LIMIT, _ALGEBRAIC, _RESIDUAL, _LINK, _STATE, _DEFECT, _CONTROL = np.arange(7) / 7
# A state is stiff if it settles more than this many times within an interval.
_STIFF = 4.0
# In nominal values: the greatest change of a control that its rate limit states unscaled.
_LONGEST_STEP = 10.0


class Transcription:
    """The NLP, and the translation between its vectors and trajectories.

    The objective is in units of the mean time per node, so that multipliers are of order one on
    any track.
    """

    def __init__(self, task: Task, layout: Layout, edges: EdgeRows) -> None:
        self.task, self.layout, self.edges = task, layout, edges
        self.mesh = mesh = layout.mesh
        model, kernel, nodes = task.model, task.kernel, len(mesh.nodes)
        self.time_unit = float(mesh.weights @ layout.pace) / nodes
        self._states, self._width = len(model.states), len(model.variables)
        self._z = np.arange(len(mesh.points) * self._width).reshape(-1, self._width)
        self._f = np.arange(nodes * (1 + len(task.row_names) + len(kernel.budgets))).reshape(
            nodes, -1
        )
        self._interval = np.arange(nodes) // mesh.scheme.degree
        self.penalties = Penalties(task, layout, self._z, self.time_unit)
        self._rows = rows = Rows()
        self.node_rows = self._add_node_rows()
        self.rate_rows = [self._add_rate_rows(k) for k in range(len(model.controls))]
        self.edge_rows = self._add_edge_rows(edges)
        self.budget_rows = self._add_budget_rows()
        self._add_constant_rows()
        cost = np.zeros(self._f.size)
        cost[self._f[:, 0]] = mesh.weights / self.time_unit
        lower, upper, ranks = np.hstack(rows.limits)
        stiffness, targets = self.penalties.springs()
        self.nlp = SeparableNlp(
            kernel,
            road_table(task.track, on_lap(mesh.nodes, task.track.length)),
            task.nominals,
            mesh.first_node,
            cost,
            self.penalties.smoothing_matrix() + sparse.diags_array(stiffness),
            -stiffness * targets,
            rows.matrix(rows.of_z, self._z.size),
            rows.matrix(rows.of_kernel, self._f.size),
            variable_bounds(task, mesh),
            (lower, upper),
            self._variable_ranks(),
            ranks,
        )
        del self._rows

    def point(self, trajectory: Trajectory) -> Point:
        """A trajectory, on any mesh, as a start for IPOPT."""
        trajectory = trajectory.on(self.mesh)
        z = np.clip((trajectory.values / self.task.nominals).ravel(), *self.nlp.bounds)
        rows, bounds = np.zeros(self.nlp.linear.shape[0]), np.zeros(self._z.shape)
        if (prices := trajectory.prices) is None:
            return Point(z, rows, bounds.ravel())
        rows[self.node_rows] = prices.rows * self._row_measure()
        bounds[self.mesh.first_node :] = prices.bounds * self._bound_measure()
        for control, (nodes, pairs, signs) in enumerate(self.rate_rows):
            rows[pairs] = np.maximum(prices.rates[nodes, control, None] / signs, 0)
        rows[self.edge_rows] = -self._gathered(prices.edges) * self._edge_unit
        rows[self.budget_rows] = prices.budgets
        return Point(z, rows / self.time_unit, bounds.ravel() / self.time_unit)

    def trajectory(self, point: Point) -> Trajectory:
        values = point.z.reshape(self._z.shape) * self.task.nominals
        values[: self.mesh.first_node, self._states :] = values[1, self._states :]
        rows = point.rows * self.time_unit
        bounds = point.bounds.reshape(self._z.shape)[self.mesh.first_node :] * self.time_unit
        rates = np.zeros((len(self.mesh.nodes), len(self.rate_rows)))
        for control, (nodes, pairs, signs) in enumerate(self.rate_rows):
            rates[nodes, control] = (rows[pairs] * signs).sum(axis=1)
        edges, gaps = np.zeros((len(self.task.corridor.s), 7)), self.edges.gaps
        np.add.at(edges, (gaps.station, gaps.part + 3), -rows[self.edge_rows] / self._edge_unit)
        densities = rows[self.node_rows] / self._row_measure(), bounds / self._bound_measure()
        prices = Prices(*densities, rates, edges, rows[self.budget_rows])
        return Trajectory(self.mesh, values, self.task.model.names, self._states, prices)

    @property
    def road_limits(self) -> Array:
        """The edge rows and the bounds on w, counting bounds after all rows."""
        bounds = self.nlp.linear.shape[0] + self._z[:, self.task.model.index("w")]
        return np.append(self.edge_rows, bounds)

    def leeway(self, z: Array) -> Array:
        """For each row, how large a miss is that moves its variable by about its nominal size.

        That is 1, but for the defects of a stiff state, such as a wheel's spin.
        """
        rows, variables = self.task.kernel.jacobian_pattern
        own = (rows == variables + 1) & (variables < self._states)
        slopes = self.task.kernel.jacobian(self.nlp.physical(z), self.nlp.road)[:, own]
        rates = np.median(np.abs(np.nan_to_num(slopes, posinf=0, neginf=0)), axis=0)
        leeway = np.ones(self.nlp.linear.shape[0])
        leeway[self.node_rows[:, variables[own]]] = np.maximum(
            self.mesh.stretch[:, None] * rates / _STIFF, 1
        )
        return leeway

    def _add_node_rows(self) -> Array:
        """At each node: D x − (ds/dτ) dx/ds = 0, residuals = 0 and limits ≤ 0."""
        mesh, kernel, states = self.mesh, self.task.kernel, self._states
        counts = states, len(kernel.residuals), len(kernel.limits)
        kinds = (_DEFECT, _RESIDUAL, _LIMIT)
        ranks = np.repeat(np.column_stack([self._ranks(kind) for kind in kinds]), counts, axis=1)
        rows = self._rows.add(np.repeat([0, 0, -np.inf], counts), 0.0, ranks)
        factors = np.ones(rows.shape)
        factors[:, :states] = -mesh.stretch[:, None] / self.task.nominals[:states]
        self._rows.of_kernel.append((rows, self._f[:, 1 : 1 + sum(counts)], factors))
        slopes = np.tile(mesh.scheme.derivative, (mesh.intervals, 1))[:, :, None]
        columns = self._z[mesh.support[self._interval], :states]
        self._rows.of_z.append((rows[:, None, :states], columns, slopes))
        return rows

    def _add_rate_rows(self, control: int) -> tuple[Array, Array, Array]:
        """±Δu ≤ max_rate Δt between neighbouring nodes, wherever that could bind.

        Returns the later nodes, their pairs of rows, and the factor on Δu in each row.
        """
        variable, column = self.task.model.controls[control], self._states + control
        earlier, later, durations = self.penalties.steps
        span = variable.upper - variable.lower
        binds = (0 < variable.max_rate < np.inf) & (0.5 * variable.max_rate * durations < span)
        earlier, later = earlier[binds], later[binds]
        ranks = np.repeat(self._ranks(_LINK)[np.minimum(earlier, later), None], 2, axis=1)
        rows = self._rows.add(-np.inf, 0.0, ranks)
        greatest_step = variable.max_rate / variable.nominal * durations[binds, None]
        # Unscaled, a rate that is meant as no limit would swamp every other row.
        scale = 1 / np.maximum(greatest_step / _LONGEST_STEP, 1)
        signs = scale * [1, -1]
        for nodes, factors in ((later, signs), (earlier, -signs)):
            columns = self._z[nodes + self.mesh.first_node, column, None]
            self._rows.of_z.append((rows, columns, factors))
        # Δt follows the pace of one node only, which keeps the rows short, times a fixed ratio.
        allowance = scale * greatest_step / self.layout.pace[earlier, None]
        self._rows.of_kernel.append((rows, self._f[earlier, :1], -allowance))
        return later, rows, signs

    def _add_edge_rows(self, edges: EdgeRows) -> Array:
        gaps, mesh, model = edges.gaps, self.mesh, self.task.model
        interval, tau = mesh.locate(
            mesh.unwrapped(self.task.corridor.s[gaps.station], self.task.track.length)
        )
        needed = self.layout.pad - gaps.clearance + gaps.by_w * edges.w + gaps.by_yaw * edges.yaw
        rows = self._rows.add(
            needed / self._edge_unit,
            np.inf,
            interval * mesh.scheme.degree + mesh.scheme.degree - 1 + _LINK,
        )
        for name, gradient in (("w", gaps.by_w), ("yaw", gaps.by_yaw)):
            if any(state.name == name for state in model.states):
                column = model.index(name)
                scale = gradient[:, None] * self.task.nominals[column] / self._edge_unit
                columns = self._z[mesh.support[interval], column]
                self._rows.of_z.append((rows[:, None], columns, mesh.scheme.basis(tau) * scale))
        return rows

    def _add_budget_rows(self) -> Array:
        count = len(self.task.kernel.budgets)
        rows = self._rows.add(-np.inf, 1.0, np.full(count, np.inf))
        columns = self._f[:, self._f.shape[1] - count :]
        self._rows.of_kernel.append((rows, columns, self.mesh.weights[:, None]))
        return rows

    def _add_constant_rows(self) -> None:
        """A control with no rate at all is a design variable: one value for the whole lap."""
        points = np.arange(self.mesh.first_node, len(self._z))
        for index, control in enumerate(self.task.model.controls):
            if control.max_rate == 0:
                rows = self._rows.add(0.0, 0.0, self._ranks(_CONTROL)[1:] + 0.01)
                column = self._z[points, self._states + index]
                self._rows.of_z += [(rows, column[1:], 1.0), (rows, column[:-1], -1.0)]

    def _ranks(self, kind: float) -> Array:
        """For each node, when the sweep reaches one kind of its unknowns."""
        degree = self.mesh.scheme.degree
        own = np.arange(len(self._interval))
        return (own if kind < _LINK else self._interval * degree + degree - 1) + kind

    def _variable_ranks(self) -> Array:
        ranks, nodes = np.zeros(self._z.shape), slice(self.mesh.first_node, None)
        states, controls = self._states, len(self.task.model.controls)
        ranks[nodes, states + controls :] = self._ranks(_ALGEBRAIC)[:, None]
        # An interval's end is shared with the next one, so it goes with that.
        shared = self.mesh.support[:, :-1].ravel()
        ranks[shared, :states] = self._ranks(_STATE)[:, None]
        ranks[shared, states : states + controls] = self._ranks(_CONTROL)[:, None]
        ranks[-1, : states + controls] = len(ranks)
        return ranks.ravel()

    def _row_measure(self) -> Array:
        """The multiplier of each node row per unit of its price."""
        measure = np.repeat(self.mesh.weights[:, None], self.node_rows.shape[1], axis=1)
        measure[:, : self._states] *= (
            self.task.nominals[: self._states] / self.mesh.stretch[:, None]
        )
        return measure

    def _bound_measure(self) -> Array:
        return self.mesh.weights[:, None] * self.task.nominals

    @property
    def _edge_unit(self) -> float:
        return self.task.nominals[self.task.model.index("w")]

    def _gathered(self, edge_prices: Array) -> Array:
        """Prices by station, each moved to the nearest row on its side."""
        gaps, gathered = self.edges.gaps, np.zeros(len(self.edge_rows))
        for part in (-3, -2, -1, 1, 2, 3):
            stations = np.flatnonzero(edge_prices[:, part + 3])
            rows = np.flatnonzero(gaps.part == part)
            rows = rows[np.argsort(gaps.station[rows], kind="stable")]
            if len(rows):
                between = (gaps.station[rows[1:]] + gaps.station[rows[:-1]]) / 2
                np.add.at(
                    gathered,
                    rows[np.searchsorted(between, stations)],
                    edge_prices[stations, part + 3],
                )
        return gathered
