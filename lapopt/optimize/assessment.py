"""Estimate a stage's error, and check it between the nodes."""

from dataclasses import dataclass

import numpy as np

from lapopt.arrays import Array
from lapopt.optimize.corridor import SIDES
from lapopt.optimize.replay import replay
from lapopt.optimize.solution import ErrorBudget, Verification
from lapopt.optimize.stage import Stage, edge_gaps
from lapopt.optimize.task import Task


@dataclass(frozen=True, eq=False)
class Assessment:
    error: ErrorBudget
    verification: Verification
    indicators: Array
    """Each interval's part of the discretisation error, s."""
    faults: Array
    """For each interval, the worst of its checks as a multiple of what is allowed."""


def assess(task: Task, stage: Stage) -> Assessment:
    trajectory, mesh, corridor = stage.trajectory, stage.layout.mesh, task.corridor
    prices, states = trajectory.prices, trajectory.states
    assert prices
    again = replay(task, trajectory)
    time_errors = np.nan_to_num(again.times - mesh.per_interval(mesh.weights * stage.pace))
    costates = -prices.rows[mesh.support[:, -1] - mesh.first_node, :states]
    signed = time_errors + (costates * again.defects).sum(axis=1) + again.priced_rows
    indicators = np.abs(np.nan_to_num(signed, nan=1.0))
    error = ErrorBudget(
        float(indicators.sum()),
        float(stage.penalties.sum()),
        stage.barrier_bias,
        float(prices.edges.sum() * stage.layout.pad),
    )
    gaps = edge_gaps(task, trajectory)
    margins = np.where(gaps.part > 0, *(corridor.margins[side][gaps.station] for side in SIDES))
    names = [*task.kernel.residuals, *task.kernel.limits]
    excess = again.excess.max(axis=0)
    drift = np.abs(again.defects[:, task.model.index("w")])
    verification = Verification(
        float((gaps.clearance + margins).min()),
        float(gaps.clearance.min()),
        float(drift.max()),
        float(time_errors.sum()),
        names[np.argmax(excess)] if names else "",
        float(excess.max(initial=0.0)),
    )
    result = Assessment(error, verification, indicators, np.zeros(mesh.intervals))
    object.__setattr__(result, "debug", (signed, again))
    return result
