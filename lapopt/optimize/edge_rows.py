"""The linear constraints that keep the car's outline on the track, between the nodes too."""

from dataclasses import dataclass

import numpy as np

from lapopt.arrays import Array
from lapopt.optimize.corridor import Gaps
from lapopt.optimize.mesh import Mesh
from lapopt.optimize.task import Task
from lapopt.optimize.trajectory import Trajectory

# Rows are made only where the car is within this share of the road's width of an edge.
NEAR_EDGE = 0.15
_STILL_VALID_YAW = 0.02


@dataclass(frozen=True, eq=False)
class EdgeRows:
    """Gaps, each linearised about the pose that the car had at its station."""

    gaps: Gaps
    w: Array
    yaw: Array

    def select(self, index: Array) -> "EdgeRows":
        return EdgeRows(self.gaps.select(index), self.w[index], self.yaw[index])

    def predicted(self, w: Array, yaw: Array) -> Array:
        """The clearance that each row stands for, given the pose at every station."""
        gaps = self.gaps
        moved, turned = w[gaps.station] - self.w, yaw[gaps.station] - self.yaw
        return gaps.clearance + gaps.by_w * moved + gaps.by_yaw * turned


def pose(task: Task, trajectory: Trajectory) -> tuple[Array, Array]:
    """w and yaw at the corridor's stations."""
    states = trajectory.names[: trajectory.states]
    columns = [states.index(name) for name in ("w", "yaw") if name in states]
    w, *yaw = trajectory.mesh.polynomial(trajectory.values[:, columns], task.corridor.s).T
    return w, yaw[0] if yaw else np.zeros_like(w)


def edge_gaps(task: Task, trajectory: Trajectory) -> Gaps:
    return task.corridor.gaps(*pose(task, trajectory), NEAR_EDGE * task.corridor.width)


def edge_rows(
    task: Task, mesh: Mesh, guess: Trajectory, slack: float, near: float = NEAR_EDGE
) -> EdgeRows:
    """The rows for a solve on `mesh` that stays near `guess`, true to within `slack` metres."""
    corridor, (w, yaw) = task.corridor, pose(task, guess)
    w = np.clip(w, *corridor.centre_range(corridor.s, 0.9))
    gaps = corridor.gaps(w, yaw, -np.inf if task.line else near * corridor.width)
    # Moving sideways is no way to clear an edge that lies straight ahead.
    useful = np.isfinite(gaps.clearance) & (np.sign(gaps.part) * gaps.by_w < -0.2)
    gaps = gaps.select(useful & (task.line is None))
    per_node = corridor.s[1] / np.interp(corridor.s[gaps.station], mesh.nodes, mesh.weights)
    per_node *= np.where(gaps.clearance < 0.03 * corridor.width, 1.0, 0.4)
    gaps = gaps.select(_thinned(gaps, per_node, slack))
    return EdgeRows(gaps, w[gaps.station], yaw[gaps.station])


def with_earlier_rows(
    task: Task, rows: EdgeRows, earlier: EdgeRows, guess: Trajectory, pad: float
) -> EdgeRows:
    """`rows`, and those of `earlier` that still bind at `guess`.

    A flank's nearest vertex changes with yaw. Rows for only the latest one can cycle for ever.
    """
    gaps, (w, yaw) = earlier.gaps, pose(task, guess)
    still_valid = np.abs(yaw[gaps.station] - earlier.yaw) < _STILL_VALID_YAW
    kept = still_valid & (earlier.predicted(w, yaw) < 3 * pad)
    return EdgeRows(
        Gaps.joined([rows.gaps, gaps.select(kept)]),
        np.append(rows.w, earlier.w[kept]),
        np.append(rows.yaw, earlier.yaw[kept]),
    )


def _thinned(gaps: Gaps, least_density: Array, slack: float) -> Array:
    """The gaps from which the others follow.

    Between two rows a distance d apart, a gap c(s) can sag by c″ d²/8. A wide gap may sag more.
    """
    clearance = gaps.clearance
    if len(clearance) < 3:
        return np.arange(len(clearance))
    joined = (np.diff(gaps.station) == 1) & (np.diff(gaps.part) == 0)
    bend = np.pad(np.where(joined[1:] & joined[:-1], np.diff(clearance, 2), 0), 1)
    allowed = slack + 0.15 * np.maximum(clearance, 0)
    density = np.minimum(np.sqrt(np.abs(bend) / (8 * allowed)) + least_density, 1.0)
    bins = np.floor(np.cumsum(density)) + np.cumsum(np.append(True, ~joined))
    order = np.lexsort((clearance, bins))
    return order[np.append(True, np.diff(bins[order]) > 0)]
