"""From a task to a verified optimum: coarse to fine, until the error is within the tolerance."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from lapopt.errors import SolveError
from lapopt.optimize.edge_rows import EdgeRows, edge_rows, with_earlier_rows
from lapopt.optimize.failure import refuse_impossible, unsolved, unverified
from lapopt.optimize.layout import Layout
from lapopt.optimize.refinement import next_layout, repaired_layout
from lapopt.optimize.solution import Solution
from lapopt.optimize.stage import Approach, Reporter, Runner, Stage
from lapopt.optimize.start import cautious_speed, first_mesh, rolling_guess
from lapopt.optimize.stretches import is_long, solve_by_stretches
from lapopt.optimize.task import Task
from lapopt.optimize.trajectory import Trajectory

_MOST_REPAIRS = 10
_COARSE_SMOOTHING, _COARSE_BARRIER = 1e-2, 1e-3
_ROUGH_BARRIER = 3e-4


def optimise(task: Task, guess: Trajectory | None = None, progress: Reporter = None) -> Solution:
    """The optimum, from a guess that may be poor, or from none. Raises SolveError."""
    refuse_impossible(task)
    return _from_scratch(Runner(task, progress), guess)


def optimise_on(
    task: Task, layout: Layout, guess: Trajectory, progress: Reporter = None
) -> Solution:
    """The optimum near `guess`. Raises SolveError.

    `layout` is kept unless the lap would fail its checks or the tolerance on it.
    """
    refuse_impossible(task)
    runner = Runner(task, progress)
    try:
        return _repair(runner, _continue(runner, layout, guess, layout.barrier))
    except SolveError:
        fresh = _from_scratch(runner, None)
    try:
        return _repair(runner, _continue(runner, layout, fresh.stage.trajectory, _ROUGH_BARRIER))
    except SolveError:
        return fresh


def _from_scratch(runner: Runner, guess: Trajectory | None) -> Solution:
    failures: list[SolveError] = []
    for layout, start, approach in _openings(runner.task, guess):
        slack = 0.01 * runner.task.corridor.width
        stage = runner.run(
            layout, edge_rows(runner.task, layout.mesh, start, slack, 0.5), start, approach
        )
        try:
            return _refine(runner, _converged(runner.task, stage))
        except SolveError as failure:
            failures.append(failure)
        if _is_hopeless(runner.task, failures):
            break
    raise failures[-1]


def _openings(
    task: Task, guess: Trajectory | None
) -> Iterator[tuple[Layout, Trajectory, Approach]]:
    """Coarse problems to begin with, each more cautious than the last."""
    bold = Approach(0.03, 100, damping=1.0, warm=False, cautious=True)
    attempts = [(guess, 1.0, 1.0, bold)] if guess else []
    attempts += [
        (None, 1.0, 1.0, bold),
        (None, 1.6, 0.6, Approach(0.1, 200, damping=3.0, warm=False, cautious=True)),
        (None, 2.5, 1.3, Approach(0.01, 400, damping=10.0, warm=False)),
    ]
    for given, fineness, speed_factor, approach in attempts:
        mesh = first_mesh(task, fineness)
        start = given or rolling_guess(task, mesh, cautious_speed(task, speed_factor))
        speeds = start.at(mesh.nodes)[:, task.model.index(task.model.speed)]
        smoothing = np.full(len(task.model.controls), _COARSE_SMOOTHING)
        pace = 1 / np.maximum(speeds, 1e-3 * speeds.max())
        yield (
            Layout(mesh, pace, smoothing, _COARSE_BARRIER),
            start,
            approach,
        )


def _is_hopeless(task: Task, failures: list[SolveError]) -> bool:
    """Two different starts that stop at one place have met the problem, and not bad luck."""
    places = [failure.distance or 0.0 for failure in failures[-2:]]
    return len(places) == 2 and abs(places[0] - places[1]) < 4 * task.corridor.width


def _refine(runner: Runner, stage: Stage) -> Solution:
    """Two new meshes: one to find the lap's shape, and one to meet the tolerance."""
    layout = _affordable(runner.task, next_layout(Solution.of(runner, stage)), stage)
    layout = replace(layout, barrier=max(layout.barrier, _ROUGH_BARRIER))
    stage = _continue(runner, layout, stage.trajectory, _ROUGH_BARRIER, slack=10)
    layout = _affordable(runner.task, next_layout(Solution.of(runner, stage)), stage)
    return _repair(runner, _continue(runner, layout, stage.trajectory, _ROUGH_BARRIER / 6, slack=1))


def _repair(runner: Runner, stage: Stage) -> Solution:
    """Solve again until every check passes and the tolerance is met, or cannot be."""
    task, best = runner.task, None
    for remaining in reversed(range(_MOST_REPAIRS)):
        solution = Solution.of(runner, stage)
        if solution.checks.passed:
            if solution.is_accurate:
                return solution
            best = solution if best is None or solution.error.total < best.error.total else best
        layout = _affordable(task, repaired_layout(solution), stage)
        if not remaining or (solution.checks.passed and _is_spent(layout, solution)):
            break
        barrier = stage.layout.barrier * (1 if layout.mesh is stage.layout.mesh else 3)
        try:
            stage = _continue(runner, layout, stage.trajectory, barrier, earlier=stage.edges)
        except SolveError:
            if best is None:
                raise
            break
    if best is None:
        raise unverified(solution)
    return best


def _is_spent(layout: Layout, solution: Solution) -> bool:
    """Whether the new layout is too like the last to gain anything."""
    previous = solution.stage.layout
    if solution.unused_room > 0.05 * solution.tolerance:
        return False
    now, before = (np.r_[x.smoothing, x.barrier, x.pad] for x in (layout, previous))
    return layout.mesh is previous.mesh and bool((now > 0.8 * before).all())


def _affordable(task: Task, layout: Layout, stage: Stage) -> Layout:
    """The layout, thinned to `max_nodes` if it has more."""
    mesh, most = layout.mesh, task.settings.max_nodes
    if len(mesh.nodes) <= most:
        return layout
    if len(stage.pace) > 0.9 * most:
        return replace(layout, mesh=stage.layout.mesh, pace=stage.pace)
    thinned = mesh.redistributed(np.full(mesh.intervals, (most - 3) / len(mesh.nodes)))
    return replace(
        layout, mesh=thinned, pace=mesh.linear(layout.pace[:, None], thinned.nodes)[:, 0]
    )


def _continue(
    runner: Runner,
    layout: Layout,
    guess: Trajectory,
    barrier: float,
    slack: float = 0.5,
    earlier: EdgeRows | None = None,
) -> Stage:
    """Solve on a layout from a nearby solution. `slack` is the edge rows' own, in pads."""
    task = runner.task
    edges = edge_rows(task, layout.mesh, guess, slack * layout.pad + 1e-9)
    if earlier:
        edges = with_earlier_rows(task, edges, earlier, guess, layout.pad)
    elif guess.prices and guess.mesh is not layout.mesh and is_long(task, layout):
        guess = solve_by_stretches(runner, layout, edges, guess, Approach(barrier, 150))
        barrier = layout.barrier
    approaches = [Approach(barrier, 150), Approach(max(100 * barrier, 3e-3), 400, damping=0.3)]
    if guess.prices is None:
        approaches = [Approach(3e-3, 300, damping=0.3, warm=False)]
    for approach in approaches:
        stage = runner.run(layout, edges, guess, approach)
        if stage.converged:
            break
    return _converged(task, stage)


def _converged(task: Task, stage: Stage) -> Stage:
    if not stage.converged:
        raise unsolved(task, stage)
    return stage
