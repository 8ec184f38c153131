"""How far a stage's lap time may be from the exact optimum."""

from dataclasses import asdict, dataclass

import numpy as np

from lapopt.arrays import Array
from lapopt.optimize.corridor import Gaps
from lapopt.optimize.edge_rows import pose
from lapopt.optimize.stage import Stage
from lapopt.optimize.task import Task
from lapopt.track.road import road_table

_GAUSS_POINTS = 4
# Where all errors have one sign the estimate is sharp, and could fall just short.
_SAFETY = 1.1


@dataclass(frozen=True)
class ErrorBudget:
    """The error by cause, in seconds."""

    discretisation: float
    smoothing: float
    """The penalty itself. Its bias is at most that, as a sharp switch gains at first order."""
    barrier: float
    clearance: float
    """The worth of the room that is left at the edges."""

    @property
    def total(self) -> float:
        return sum(asdict(self).values())


def error_budget(stage: Stage, indicators: Array, unused_room: float) -> ErrorBudget:
    return ErrorBudget(
        float(indicators.sum()),
        float(stage.penalties.sum()),
        stage.barrier_bias,
        # The rows themselves may be half a pad out.
        1.5 * room_price(stage) * stage.layout.pad + unused_room,
    )


def room_price(stage: Stage) -> float:
    """The seconds gained per metre of extra room on both sides."""
    assert stage.trajectory.prices
    return float(stage.trajectory.prices.edges.sum())


def unused_room_worth(stage: Stage, gaps: Gaps) -> float:
    """The seconds lost where a linearised edge row binds though the outline has more room."""
    assert stage.trajectory.prices
    prices, rows = stage.trajectory.prices.edges, stage.edges.gaps
    predicted = np.full(prices.shape, np.inf)
    np.minimum.at(
        predicted,
        (rows.station, rows.part + 3),
        stage.edges.predicted(*pose(stage.task, stage.trajectory)),
    )
    # A vertex that slips from flank to corner is the same contact, so take each side's least.
    least = np.full((len(prices), 2), np.inf)
    np.minimum.at(least, (gaps.station, (gaps.part > 0).astype(int)), gaps.clearance)
    gaps = gaps.select(np.isfinite(gaps.clearance))
    place = gaps.station, gaps.part + 3
    room = least[gaps.station, (gaps.part > 0).astype(int)] - predicted[place]
    return float(prices[place] @ np.maximum(room, 0))


def interval_errors(task: Task, stage: Stage) -> Array:
    """Each interval's part of the discretisation error, s.

    The lap time equals the Lagrangian, which is stationary in the variables and the multipliers.
    So integrating it exactly along the collocation polynomials shows what the nodes missed: the
    dual-weighted residual of Becker and Rannacher. No sign is allowed to cancel another.
    """
    trajectory, mesh = stage.trajectory, stage.layout.mesh
    assert trajectory.prices
    states, rows = trajectory.states, len(task.row_names)
    prices = np.vstack([trajectory.prices.rows[: mesh.first_node], trajectory.prices.rows])

    def lagrangian(s: Array, slopes: Array | None) -> Array:
        values = mesh.polynomial(trajectory.values, s)
        f = task.kernel.value(values, road_table(task.track, s))
        f[:, 0] *= 1 + task.line_penalty(s, values)
        f[:, 1 : 1 + states] = 0 if slopes is None else slopes - f[:, 1 : 1 + states]
        assert trajectory.prices
        budgets = f[:, 1 + rows :] @ trajectory.prices.budgets
        return f[:, 0] + (mesh.polynomial(prices, s) * f[:, 1 : 1 + rows]).sum(axis=1) + budgets

    points, weights = np.polynomial.legendre.leggauss(_GAUSS_POINTS + mesh.scheme.degree - 2)
    interval = np.repeat(np.arange(mesh.intervals), len(points))
    tau = np.tile((points + 1) / 2, mesh.intervals)
    s, stretch = mesh.distance(interval, tau), mesh.stretch_at(interval, tau)
    held = trajectory.values[mesh.support[interval], :states]
    slopes = np.einsum("ij,ijk->ik", mesh.scheme.slopes(tau), held) / stretch[:, None]

    def interval_means(values: Array) -> Array:
        return values.reshape(mesh.intervals, -1) @ weights / 2

    at_nodes = mesh.per_interval(mesh.weights * lagrangian(mesh.nodes, None))
    errors = np.abs(interval_means(lagrangian(s, slopes) * stretch) - at_nodes)
    if task.line:
        w = task.model.index("w")
        off_line = mesh.polynomial(trajectory.values, s)[:, w] - task.line(s)
        pull = mesh.per_interval(mesh.weights * trajectory.prices.bounds[:, w])
        errors += np.abs(pull * interval_means(off_line))
    # Where the model cannot be evaluated between the nodes, the whole interval is in doubt.
    return np.fmin(_SAFETY * errors, mesh.per_interval(mesh.weights * stage.pace))
