"""One run of IPOPT on one layout."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from lapopt.arrays import Array
from lapopt.optimize.diagnosis import Violation, worst_violation
from lapopt.optimize.edge_rows import EdgeRows
from lapopt.optimize.ipopt import Point, run_ipopt
from lapopt.optimize.layout import Layout
from lapopt.optimize.separable import SeparableNlp
from lapopt.optimize.task import Task
from lapopt.optimize.trajectory import Trajectory
from lapopt.optimize.transcription import Transcription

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
        options = _options(approach.barrier, layout.barrier, warm) | {"max_iter": iterations}
        options["theta_max_fact"] = 100.0 if warm else _infeasibility_cap(nlp, start)
        outcome = run_ipopt(nlp, start, options, self._monitor(transcription, approach))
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
            transcription.roughness(trajectory),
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
            "status": "Stretches",
            "seconds": seconds,
        }
        self.records[first:] = [merged]

    def _monitor(self, transcription: Transcription, approach: Approach) -> Callable[[Array], None]:
        nlp, mesh, iteration = transcription.nlp, transcription.mesh, 0

        def after_iteration(z: Array) -> None:
            nonlocal iteration
            worst = max(float(nlp.excess(z).max()), 0.0)
            nlp.most_excess = max(_MOST_EXCESS, _EXCESS_GROWTH * worst)
            nlp.damping = approach.damping * (0.7**iteration + 0.3 * min(worst, 1))
            if self._progress:
                lap_time = float(mesh.weights @ nlp.node_values(z)[:, 0])
                self._progress(
                    Progress(len(self.records) + 1, len(mesh.nodes), iteration, lap_time)
                )
            iteration += 1

        return after_iteration


def _infeasibility_cap(nlp: SeparableNlp, start: Point) -> float:
    """How many times less feasible than a cold start an iterate may be.

    A tight cap stops wild steps. A nearly feasible start still needs room, about 1 per node.
    """
    violation = float(nlp.excess(start.z).clip(0, 1e6).sum())
    return max(1.5, len(nlp.road) / max(violation, 1.0))


def _options(barrier: float, final_barrier: float, warm: bool) -> dict[str, Any]:
    barrier = max(barrier, final_barrier)
    options = {
        "mu_init": barrier,
        "mu_target": final_barrier,
        "barrier_tol_factor": 30.0,
        "tol": 30 * final_barrier,
        "compl_inf_tol": final_barrier,
        "constr_viol_tol": 10 * final_barrier,
        "acceptable_iter": 0,
        # Everything is scaled already, from the car's own sizes.
        "nlp_scaling_method": "none",
        # Second-order corrections let through the long steps that do the harm.
        "max_soc": 0,
    }
    cold = {"constr_mult_init_max": 0.0, "bound_mult_init_val": 0.1}
    warm_start = {
        "warm_start_init_point": "yes",
        "warm_start_bound_push": min(100 * barrier, 0.01),
        "warm_start_slack_bound_push": min(100 * barrier, 0.01),
        "warm_start_mult_bound_push": min(10 * barrier, 1e-3),
    }
    return options | (warm_start if warm else cold)
