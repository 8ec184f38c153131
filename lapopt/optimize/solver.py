"""From a task to a verified optimum: coarse to fine, until the error is within the tolerance."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lapopt.errors import SolveError
from lapopt.optimize.assessment import assess
from lapopt.optimize.layout import Layout
from lapopt.optimize.solution import Solution
from lapopt.optimize.stage import Progress, Runner, Stage, edge_gaps, edge_rows
from lapopt.optimize.start import cautious_speed, first_mesh, rolling_guess
from lapopt.optimize.task import Task
from lapopt.optimize.trajectory import Trajectory

Reporter = Callable[[Progress], None] | None


def optimise(task: Task, guess: Trajectory | None = None, progress: Reporter = None) -> Solution:
    runner, width = Runner(task, progress), task.corridor.width
    mesh, speed = first_mesh(task), cautious_speed(task)
    smoothing = np.full(len(task.model.controls), 1e-3)
    layout = Layout(mesh, np.full(len(mesh.nodes), 1 / speed), smoothing, 1e-3)
    stage = runner.run(layout, None, guess or rolling_guess(task, mesh, speed), 1.0, 150)
    if not stage.converged:
        stage = runner.run(
            replace(layout, smoothing=smoothing * 30), None, rolling_guess(task, mesh, speed), 0.1
        )
    for barrier, parts in ((1e-4, 2), (1e-5, 1)):
        fine = _converged(stage).layout.mesh.split(parts)
        pace = stage.layout.mesh.linear(stage.pace[:, None], fine.nodes)[:, 0]
        layout = Layout(fine, pace, smoothing * barrier * 1e3, barrier, 2.5e-4 * width)
        edges = edge_rows(task, layout, stage.trajectory, 10 * barrier * width)
        stage = runner.run(layout, edges, stage.trajectory, 10 * barrier)
    return _settled(runner, _converged(stage))


def optimise_on(
    task: Task, layout: Layout, guess: Trajectory, progress: Reporter = None, refine: bool = False
) -> Solution:
    runner = Runner(task, progress)
    stage = runner.run(layout, edge_rows(task, layout, guess, layout.pad / 2), guess, 1e-4)
    return _settled(runner, _converged(stage))


def _settled(runner: Runner, stage: Stage) -> Solution:
    task, layout = runner.task, stage.layout
    for _ in range(4):
        if edge_gaps(task, stage.trajectory).clearance.min() >= 0:
            break
        edges = edge_rows(task, layout, stage.trajectory, layout.pad / 2)
        stage = _converged(runner.run(layout, edges, stage.trajectory, layout.barrier))
    assessment = assess(task, stage)
    return Solution(task, stage, assessment.error, assessment.verification, runner.records)


def _converged(stage: Stage) -> Stage:
    if not stage.converged:
        raise SolveError(f"{stage.record['status']}: {stage.worst}")
    return stage
