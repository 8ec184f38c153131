"""One run of IPOPT on one layout."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lapopt.arrays import Array
from lapopt.optimize.corridor import Gaps
from lapopt.optimize.diagnosis import Violation, worst_violation
from lapopt.optimize.ipopt import Point, run_ipopt
from lapopt.optimize.layout import EdgeRows, Layout, choose_edge_rows
from lapopt.optimize.task import Task
from lapopt.optimize.trajectory import Trajectory
from lapopt.optimize.transcription import Transcription

# Edge rows are made only where the car is within this share of the road's width of an edge.
NEAR_EDGE = 0.15


class Progress(NamedTuple):
    """What a solve reports after every iteration. `lap_time` is not yet that of a real lap."""

    stage: int
    nodes: int
    iteration: int
    lap_time: float


@dataclass(frozen=True, eq=False)
class Stage:
    """Where IPOPT stopped. Only if it `converged` is the trajectory an optimum of the layout."""

    layout: Layout
    edges: EdgeRows | None
    trajectory: Trajectory
    pace: Array
    """dt/ds at the nodes."""
    penalties: Array
    """The smoothing term of each control, s."""
    barrier_bias: float
    worst: Violation
    converged: bool
    record: dict[str, Any]

    @property
    def time(self) -> float:
        return float(self.layout.mesh.weights @ self.pace)


class Runner:
    """Runs the stages of one solve, reports their progress and keeps their record."""

    def __init__(self, task: Task, progress: Callable[[Progress], None] | None = None) -> None:
        self.task, self._progress = task, progress
        self.records: list[dict[str, Any]] = []

    def run(
        self,
        layout: Layout,
        edges: EdgeRows | None,
        guess: Trajectory,
        barrier: float,
        max_iterations: int | None = None,
    ) -> Stage:
        """Solve from `guess`, starting at the barrier parameter `barrier`."""
        began = time.perf_counter()
        transcription = Transcription(self.task, layout, edges)
        nlp, mesh, start = transcription.nlp, layout.mesh, transcription.point(guess)
        iteration = 0

        def report(z: Array) -> bool:
            nonlocal iteration
            if self._progress:
                lap_time = float(mesh.weights @ nlp.node_values(z)[:, 0])
                self._progress(
                    Progress(len(self.records) + 1, len(mesh.nodes), iteration, lap_time)
                )
            iteration += 1
            return False

        limit = min(max_iterations or np.inf, self.task.settings.max_iterations)
        outcome = run_ipopt(
            nlp, start, _options(start, barrier, layout.barrier, int(limit)), report
        )
        trajectory, pace = (
            transcription.trajectory(outcome.point),
            nlp.node_values(outcome.point.z)[:, 0],
        )
        record = {
            "nodes": len(mesh.nodes),
            "iterations": outcome.iterations,
            "status": outcome.status,
            "seconds": time.perf_counter() - began,
        }
        self.records.append(record)
        return Stage(
            layout,
            edges,
            trajectory,
            pace,
            layout.smoothing * transcription.roughness(trajectory),
            nlp.complementarity(outcome.point.z, outcome.point.rows, outcome.point.bounds)
            * transcription.time_unit,
            worst_violation(transcription, outcome.point),
            outcome.converged,
            record,
        )


def pose(task: Task, trajectory: Trajectory) -> tuple[Array, Array]:
    """w and yaw at the corridor's stations."""
    names = [state.name for state in task.model.states]
    columns = [names.index(name) for name in ("w", "yaw") if name in names]
    w, *yaw = trajectory.mesh.polynomial(trajectory.values[:, columns], task.corridor.s).T
    return w, yaw[0] if yaw else np.zeros_like(w)


def edge_gaps(task: Task, trajectory: Trajectory) -> Gaps:
    return task.corridor.gaps(*pose(task, trajectory), NEAR_EDGE * task.corridor.width)


def edge_rows(task: Task, layout: Layout, guess: Trajectory, slack: float) -> EdgeRows:
    """The rows for a solve that will stay near `guess`."""
    return choose_edge_rows(
        task.corridor, layout.mesh, edge_gaps(task, guess), *pose(task, guess), slack
    )


OVERRIDES: dict[str, Any] = {}


def _options(start: Point, barrier: float, final_barrier: float, limit: int) -> dict[str, Any]:
    options = {
        "max_iter": limit,
        "mu_init": max(barrier, final_barrier),
        "mu_target": final_barrier,
        "tol": max(10 * final_barrier, 1e-4),
        "compl_inf_tol": 10 * final_barrier,
        "constr_viol_tol": max(10 * final_barrier, 1e-4),
        "acceptable_iter": 0,
        "nlp_scaling_method": "none",
        "theta_max_fact": 1.5,
    }
    if start.rows is not None:
        options |= {
            "warm_start_init_point": "yes",
            "warm_start_bound_push": barrier,
            "warm_start_slack_bound_push": barrier,
            "warm_start_mult_bound_push": barrier / 10,
            "theta_max_fact": 100.0,
        }
    return options | OVERRIDES
