"""One run of IPOPT on one layout."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from lapopt.arrays import Array
from lapopt.optimize.diagnosis import Violation, worst_violation
from lapopt.optimize.edge_rows import EdgeRows
from lapopt.optimize.ipopt import Point, run_ipopt
from lapopt.optimize.ipopt_options import COLD_START_OPTIONS, common_options, warm_start_options
from lapopt.optimize.layout import Layout
from lapopt.optimize.task import Task
from lapopt.optimize.trajectory import Trajectory
from lapopt.optimize.transcription import Transcription

STRETCHES = "Stretches"
"""The status in the record of a stage that was solved in parts."""
# No step may miss a constraint by more than this, or than this many times the last step's miss.
_MOST_EXCESS, _EXCESS_GROWTH = 0.25, 1.5


class Progress(NamedTuple):
    """What a solve reports after every iteration. `lap_time` is not yet that of a real lap."""

    stage: int
    nodes: int
    iteration: int
    lap_time: float


Reporter = Callable[[Progress], None] | None


@dataclass(frozen=True)
class Approach:
    """How boldly IPOPT sets out from a guess."""

    barrier: float
    """The first barrier parameter."""
    iterations: int
    damping: float = 0.0
    """Scales the Hessian's extra diagonal, which fades as the iterates become feasible.

    IPOPT has no trust region. Far from a solution, its full steps leap over the tyres' peaks.
    """
    warm: bool = True
    """Whether to use the guess's multipliers."""
    cautious: bool = False
    """Whether to solve the cautious form of the model."""


@dataclass(frozen=True, eq=False)
class Stage:
    """Where IPOPT stopped. Only if it `converged` is the trajectory an optimum of the layout."""

    task: Task
    layout: Layout
    edges: EdgeRows
    trajectory: Trajectory
    pace: Array
    """dt/ds at the nodes."""
    roughness: Array
    barrier_bias: float
    worst: Violation
    converged: bool
    record: dict[str, Any]

    @property
    def time(self) -> float:
        return float(self.layout.mesh.weights @ self.pace)

    @property
    def penalties(self) -> Array:
        """The smoothing term of each control, s."""
        return self.layout.smoothing * self.roughness


class Runner:
    """Runs the stages of one solve, reports their progress and keeps their record."""

    def __init__(self, task: Task, progress: Reporter = None) -> None:
        self.task, self._progress = task, progress
        self.records: list[dict[str, Any]] = []

    def run(self, layout: Layout, edges: EdgeRows, guess: Trajectory, approach: Approach) -> Stage:
        began = time.perf_counter()
        task = self.task.cautious if approach.cautious else self.task
        transcription = Transcription(task, layout, edges)
        nlp, warm = transcription.nlp, approach.warm and guess.prices is not None
        start = transcription.point(guess if warm else replace(guess, prices=None))
        iterations = min(approach.iterations, self.task.settings.max_iterations)
        options = common_options(approach.barrier, layout.barrier) | {"max_iter": iterations}
        options |= warm_start_options(transcription, start) if warm else COLD_START_OPTIONS
        nlp.trusted_multipliers = start.rows if warm else None
        outcome = run_ipopt(nlp, start, options, self._monitor(transcription, start, approach))
        point = outcome.point
        trajectory = transcription.trajectory(point)
        self.records.append(
            {
                "nodes": len(layout.mesh.nodes),
                "iterations": outcome.iterations,
                "status": outcome.status,
                "seconds": time.perf_counter() - began,
            }
        )
        return Stage(
            task,
            layout,
            edges,
            trajectory,
            nlp.node_values(point.z)[:, 0].copy(),
            transcription.penalties.roughness(trajectory),
            nlp.barrier_bias(point.z, point.rows, point.bounds, transcription.road_limits)
            * transcription.time_unit,
            worst_violation(transcription, point),
            outcome.converged,
            self.records[-1],
        )

    def merge_records(self, first: int) -> None:
        """Count the runs from `first` on as one stage, with their mean iterations per node."""
        runs = self.records[first:]
        nodes = sum(run["nodes"] for run in runs)
        iterations = round(sum(run["nodes"] * run["iterations"] for run in runs) / nodes)
        seconds = sum(run["seconds"] for run in runs)
        merged = {
            "nodes": nodes,
            "iterations": iterations,
            "status": STRETCHES,
            "seconds": seconds,
        }
        self.records[first:] = [merged]

    def _monitor(
        self, transcription: Transcription, start: Point, approach: Approach
    ) -> Callable[[Array], None]:
        nlp, mesh, iteration = transcription.nlp, transcription.mesh, 0
        leeway = transcription.leeway(start.z)

        def after_iteration(z: Array) -> None:
            nonlocal iteration
            worst = max(float((nlp.excess(z) / leeway).max()), 0.0)
            nlp.most_excess = leeway * max(_MOST_EXCESS, _EXCESS_GROWTH * worst)
            nlp.damping = approach.damping * (0.7**iteration + 0.3 * min(worst, 1))
            if self._progress:
                lap_time = float(mesh.weights @ nlp.node_values(z)[:, 0])
                self._progress(
                    Progress(len(self.records) + 1, len(mesh.nodes), iteration, lap_time)
                )
            iteration += 1

        return after_iteration
