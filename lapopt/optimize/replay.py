"""Drive each interval of a solution again, with an adaptive Runge-Kutta method."""

from collections.abc import Callable

import numpy as np

from lapopt.arrays import Array
from lapopt.optimize.task import Task
from lapopt.optimize.trajectory import Trajectory
from lapopt.track.road import road_table

_TOLERANCE = 3e-4
_MOST_STEPS = 3000
# Bogacki and Shampine's pair of orders 3 and 2: the stages, and the error's weights.
_STAGES = ((0.5, (0.5,)), (0.75, (0.0, 0.75)), (1.0, (2 / 9, 1 / 3, 4 / 9)))
_ERROR = (-5 / 72, 1 / 12, 1 / 9, -1 / 8)


def replay(task: Task, trajectory: Trajectory) -> tuple[Array, Array]:
    """For each interval, by how much the states miss its end, and the time it takes.

    Controls and algebraic variables follow the solution. NaN marks an interval that cannot be
    integrated. A standstill is singular over distance, so the first interval from rest is left out.
    """
    mesh, states = trajectory.mesh, trajectory.states
    inputs = np.ascontiguousarray(trajectory.at_nodes[:, states:])

    def slope(interval: Array, tau: Array, y: Array) -> Array:
        s = mesh.distance(interval, tau)
        f = task.kernel.value(
            np.hstack([y[:, 1:], mesh.linear(inputs, s)]), road_table(task.track, s)
        )
        return f[:, : 1 + states] * mesh.stretch_at(interval, tau)[:, None]

    ends = trajectory.values[mesh.support[:, -1], :states]
    y = np.column_stack([np.zeros(mesh.intervals), trajectory.values[mesh.support[:, 0], :states]])
    y[: mesh.from_rest, 1:] = ends[: mesh.from_rest]
    tolerance = _TOLERANCE * np.append(np.inf, task.nominals[:states])
    with np.errstate(all="ignore"):
        # The controls have a kink at each node, so the integrator stops there.
        for begin, end in zip((0.0, *mesh.scheme.nodes), mesh.scheme.nodes, strict=False):
            active = np.flatnonzero(np.isfinite(y[:, 0]))[int(mesh.from_rest) :]
            _integrate(slope, y, active, begin, end, tolerance)
    return y[:, 1:] - ends, y[:, 0]


def _integrate(
    slope: Callable[[Array, Array, Array], Array],
    y: Array,
    active: Array,
    begin: float,
    end: float,
    tolerance: Array,
) -> None:
    """Advance rows `active` of y in place, all at once but each with steps of its own."""
    tau, step = np.full(len(active), begin), np.full(len(active), 0.34)
    first = slope(active, tau, y[active])
    for _ in range(_MOST_STEPS):
        step, slopes = np.minimum(step, end - tau), [first]
        for share, weights in _STAGES:
            trial = y[active] + step[:, None] * sum(map(np.multiply, weights, slopes))
            slopes.append(slope(active, tau + share * step, trial))
        error = step[:, None] * sum(map(np.multiply, _ERROR, slopes))
        ratio = np.nan_to_num(np.abs(error / tolerance).max(axis=1), nan=1e6)
        good = ratio <= 1
        y[active[good]], first[good] = trial[good], slopes[-1][good]
        tau += np.where(good, step, 0)
        step = step * np.clip(0.8 / np.cbrt(ratio + 1e-12), 0.2, 4)
        unfinished = tau < end - 1e-12
        y[active[unfinished & (step < 1e-8)]] = np.nan
        going = unfinished & (step >= 1e-8)
        active, tau, step, first = active[going], tau[going], step[going], first[going]
        if not len(active):
            return
    y[active] = np.nan
