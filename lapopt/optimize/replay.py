"""Drive each interval of a solution again with an adaptive integrator, independently of the NLP."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lapopt.arrays import Array
from lapopt.optimize.task import Task
from lapopt.optimize.trajectory import Trajectory
from lapopt.track.road import road_table

_TOLERANCE = 1e-4
_MOST_STEPS = 2000
# Bogacki and Shampine's pair of orders 3 and 2: the stages, and the error's weights.
_STAGES = ((0.5, (0.5,)), (0.75, (0.0, 0.75)), (1.0, (2 / 9, 1 / 3, 4 / 9)))
_ERROR = (-5 / 72, 1 / 12, 1 / 9, -1 / 8)


@dataclass(frozen=True, eq=False)
class Replay:
    """For each interval, what the replay found."""

    defects: Array
    """The replayed states at its end less the solution's, in SI units."""
    times: Array
    priced_rows: Array
    """The integral of the residuals and limits times their prices, s."""
    excess: Array
    """The greatest value of each limit, and size of each residual."""
    budgets: Array


def replay(task: Task, trajectory: Trajectory) -> Replay:
    """Integrate from the start of each interval to its end, under the solution's controls."""
    mesh, states, kernel = trajectory.mesh, trajectory.states, task.kernel
    assert trajectory.prices
    rows = slice(1 + states, 1 + len(task.row_names))
    linear = np.hstack([trajectory.at_nodes[:, states:], trajectory.prices.rows[:, states:]])
    inputs = len(task.nominals) - states
    excess = np.full((mesh.intervals, rows.stop - rows.start), -np.inf)

    def slope(interval: Array, tau: Array, y: Array) -> tuple[Array, Array]:
        s = mesh.distance(interval, tau)
        given = mesh.linear(linear, s)
        f = kernel.value(np.hstack([y[:, :states], given[:, :inputs]]), road_table(task.track, s))
        priced = np.einsum("ij,ij->i", f[:, rows], given[:, inputs:])
        rates = np.column_stack([f[:, 1 : 1 + states], f[:, 0], priced, f[:, rows.stop :]])
        f[:, rows.start : rows.start + len(kernel.residuals)] **= 2
        return rates * mesh.stretch_at(interval, tau)[:, None], f[:, rows]

    y = np.zeros((mesh.intervals, states + 2 + len(kernel.budgets)))
    y[:, :states] = trajectory.values[mesh.support[:, 0], :states]
    active = np.arange(mesh.intervals)[1 if mesh.from_rest else 0 :]
    for begin, end in zip((0.0, *mesh.scheme.nodes), mesh.scheme.nodes, strict=False):
        _integrate(slope, y, excess, active, begin, end, _TOLERANCE * task.nominals[:states])
    excess[:, : len(kernel.residuals)] = np.sqrt(np.maximum(excess[:, : len(kernel.residuals)], 0))
    defects = y[:, :states] - trajectory.values[mesh.support[:, -1], :states]
    if mesh.from_rest:
        defects[0], y[0, states] = 0, np.nan
    return Replay(defects, y[:, states], y[:, states + 1], excess, y[:, states + 2 :])


def _integrate(
    slope: Callable[[Array, Array, Array], tuple[Array, Array]],
    y: Array,
    greatest: Array,
    active: Array,
    begin: float,
    end: float,
    tolerance: Array,
) -> None:
    """Advance rows `active` of y in place, all at once but each with steps of its own.

    `slope` also returns values whose maximum along the way is kept in `greatest`.
    """
    tau, step = np.full(len(active), begin), np.full(len(active), min(end - begin, 0.34))
    first = slope(active, tau, y[active])[0]
    for _ in range(_MOST_STEPS):
        step = np.minimum(step, end - tau)
        slopes = [first]
        for share, weights in _STAGES:
            trial = y[active] + step[:, None] * sum(map(np.multiply, weights, slopes))
            rates, watched = slope(active, tau + share * step, trial)
            slopes.append(rates)
        error = step[:, None] * sum(map(np.multiply, _ERROR, slopes))
        ratio = np.nan_to_num(np.abs(error[:, : len(tolerance)] / tolerance).max(axis=1), nan=1e6)
        good = ratio <= 1
        y[active[good]], first[good] = trial[good], rates[good]
        greatest[active[good]] = np.maximum(greatest[active[good]], watched[good])
        tau += np.where(good, step, 0)
        step = step * np.clip(0.8 / np.cbrt(ratio + 1e-12), 0.2, 4)
        going = tau < end - 1e-12
        active, tau, step, first = active[going], tau[going], step[going], first[going]
        if not len(active):
            return
    y[active] = np.nan
