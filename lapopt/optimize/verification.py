"""Check a solution between its nodes, independently of the NLP."""

from dataclasses import dataclass

import numpy as np

from lapopt.arrays import Array
from lapopt.optimize.corridor import SIDES, Gaps
from lapopt.optimize.replay import replay
from lapopt.optimize.stage import Stage
from lapopt.optimize.task import Task
from lapopt.track.road import road_table

# What a lap may show and still be called optimal.
MOST_DRIFT = 0.01
"""A replayed interval's miss, as a share of the road's width."""
MOST_EXCESS = 0.05
"""Of a limit between the nodes, as a share of its scale."""
_CHECKS_PER_NODE = 3


@dataclass(frozen=True)
class Verification:
    min_clearance_m: float
    """From the outline to the nearer edge."""
    min_clearance_over_margin_m: float
    replay_position_error_m: float
    replay_time_error_s: float
    worst_limit: str
    worst_limit_excess: float


@dataclass(frozen=True, eq=False)
class Checks:
    """For each interval, how many times the allowed drift and excess it shows."""

    drift: Array
    excess: Array
    on_track: bool
    tightest: float
    """The distance at which the clearance is least."""
    report: Verification

    @property
    def worst(self) -> float:
        return float(max(self.drift.max(), self.excess.max()))

    @property
    def passed(self) -> bool:
        return self.worst <= 1 and self.on_track


def verify(task: Task, stage: Stage, gaps: Gaps) -> Checks:
    mesh, corridor = stage.layout.mesh, task.corridor
    misses, times = replay(task, stage.trajectory)
    lag = times - mesh.per_interval(mesh.weights * stage.pace)
    if mesh.from_rest:
        lag[0] = 0
    ahead = lag / stage.pace[mesh.support[:, -1] - mesh.first_node]
    drift = np.nan_to_num(np.hypot(misses[:, task.model.index("w")], ahead), nan=corridor.width)
    excess = _limit_excess(task, stage)
    if mesh.from_rest:
        # Forces step at t = 0, so the first polynomial overshoots however short it is.
        excess[0] = 0
    margins = np.where(gaps.part > 0, *(corridor.margins[side][gaps.station] for side in SIDES))
    report = Verification(
        float((gaps.clearance + margins).min()),
        float(gaps.clearance.min()),
        float(drift.max()),
        float(np.nansum(lag)),
        task.kernel.limits[np.argmax(excess.max(axis=0))] if excess.size else "",
        float(excess.max(initial=0.0)),
    )
    allowed_drift = MOST_DRIFT * max(corridor.width, _least_scale(stage))
    tightest = float(corridor.s[gaps.station[np.argmin(gaps.clearance)]])
    on_track = task.line is not None or report.min_clearance_over_margin_m >= 0
    worst_excess = excess.max(axis=1, initial=0.0) / MOST_EXCESS
    return Checks(drift / allowed_drift, worst_excess, on_track, tightest, report)


def _least_scale(stage: Stage) -> float:
    """Stands in for the width of a road that is only a line: the distance driven in 0.1 s."""
    return 0.1 / float(np.mean(stage.pace))


def _limit_excess(task: Task, stage: Stage) -> Array:
    """Intervals × limits: the greatest value on a dense grid."""
    mesh, count = stage.layout.mesh, len(task.kernel.limits)
    points = _CHECKS_PER_NODE * mesh.scheme.degree
    tau = np.tile((np.arange(points) + 0.5) / points, mesh.intervals)
    s = mesh.distance(np.repeat(np.arange(mesh.intervals), points), tau)
    # Before the first node of an open run the controls are not defined.
    s = np.maximum(s, mesh.nodes[0]) if mesh.first_node else s
    f = task.kernel.value(stage.trajectory.at(s), road_table(task.track, s))
    end = 1 + len(task.row_names)
    limits = np.nan_to_num(f[:, end - count : end], nan=1.0)
    return limits.reshape(mesh.intervals, points, count).max(axis=1)
