"""From a task to a verified optimum: coarse to fine, until the error is within the tolerance."""

from dataclasses import replace

import numpy as np

from lapopt.errors import SolveError
from lapopt.native.threads import one_blas_thread
from lapopt.optimize.edge_rows import EdgeRows, edge_rows, with_earlier_rows
from lapopt.optimize.failure import refuse_impossible, unsolved, unverified
from lapopt.optimize.layout import Layout
from lapopt.optimize.refinement import is_spent, next_layout, repaired_layout
from lapopt.optimize.solution import Solution
from lapopt.optimize.stage import Approach, Reporter, Runner, Stage
from lapopt.optimize.start import openings
from lapopt.optimize.stretches import solve_stretches, stretches_to_solve
from lapopt.optimize.task import Task
from lapopt.optimize.trajectory import Trajectory

_MOST_REPAIRS = 10
# A new layout that needs a repair anyway gets this much to spare, so that other setups can keep it.
_HEADROOM = 0.2
# Setups on one layout differ by milliseconds, which the choice of edge rows must not disturb.
_WARM_SLACK = 0.1
_ROUGH_BARRIER, _ROUGH_FINENESS, _ROUGH_SMOOTHING, _ROUGH_SLACK = 3e-4, 0.8, 10.0, 10.0
_LEAD_IN = Approach(1e-3, 150, cautious=True)


@one_blas_thread()
def optimise(task: Task, guess: Trajectory | None = None, progress: Reporter = None) -> Solution:
    """The optimum, from a guess that may be poor, or from none. Raises SolveError."""
    refuse_impossible(task)
    return _from_scratch(Runner(task, progress), guess)


@one_blas_thread()
def optimise_on(
    task: Task, layout: Layout, guess: Trajectory, progress: Reporter = None
) -> Solution:
    """The optimum near `guess`. Raises SolveError.

    `layout` is kept unless the lap would fail its checks or the tolerance on it.
    """
    refuse_impossible(task)
    runner = Runner(task, progress)
    try:
        return _repair(runner, _continue(runner, layout, guess, layout.barrier, _WARM_SLACK))
    except SolveError:
        fresh = _from_scratch(runner, None)
    try:
        return _repair(runner, _continue(runner, layout, fresh.stage.trajectory, _ROUGH_BARRIER))
    except SolveError:
        return fresh


def _from_scratch(runner: Runner, guess: Trajectory | None) -> Solution:
    task, failures = runner.task, []
    for layout, start, approach in openings(task, guess):
        edges = edge_rows(task, layout.mesh, start, slack=0.01 * task.corridor.width, near=0.5)
        try:
            return _refine(runner, _converged(task, runner.run(layout, edges, start, approach)))
        except SolveError as failure:
            failures.append(failure)
        if _is_hopeless(task, failures):
            break
    raise failures[-1]


def _is_hopeless(task: Task, failures: list[SolveError]) -> bool:
    """Two different starts that stop at one place have met the problem, and not bad luck."""
    places = [failure.distance or 0.0 for failure in failures[-2:]]
    return len(places) == 2 and abs(places[0] - places[1]) < 4 * task.corridor.width


def _refine(runner: Runner, stage: Stage) -> Solution:
    """Two new meshes: one to find the lap's shape, and one to meet the tolerance."""
    layout = next_layout(Solution.of(runner, stage), _ROUGH_FINENESS)
    # Smoother controls on the way lead to the better of two local optima more often.
    smoothing = np.minimum(_ROUGH_SMOOTHING * layout.smoothing, stage.layout.smoothing)
    layout = replace(layout, smoothing=smoothing, barrier=max(layout.barrier, _ROUGH_BARRIER))
    stage = _continue(runner, layout, stage.trajectory, _ROUGH_BARRIER, _ROUGH_SLACK, lead_in=True)
    layout = next_layout(Solution.of(runner, stage))
    stage = _continue(runner, layout, stage.trajectory, _ROUGH_BARRIER / 6, slack=1)
    return _repair(runner, stage, _HEADROOM)


def _repair(runner: Runner, stage: Stage, headroom: float = 0.0) -> Solution:
    """Solve again until every check passes and the tolerance is met, or cannot be."""
    best: Solution | None = None
    for remaining in reversed(range(_MOST_REPAIRS)):
        solution = Solution.of(runner, stage)
        if solution.checks.passed:
            if solution.is_accurate:
                return solution
            best = solution if best is None or solution.error.total < best.error.total else best
        layout = repaired_layout(solution, headroom)
        if not remaining or (solution.checks.passed and is_spent(layout, solution)):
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


def _continue(
    runner: Runner,
    layout: Layout,
    guess: Trajectory,
    barrier: float,
    slack: float = 0.5,
    earlier: EdgeRows | None = None,
    lead_in: bool = False,
) -> Stage:
    """Solve on a layout from a nearby solution. `slack` is the edge rows' own, in pads."""
    task = runner.task
    stretches = stretches_to_solve(task, layout.mesh, guess.mesh) if guess.prices else []
    if lead_in and task.model.slides and task.cautious is not task:
        guess = _led_in(runner, layout, guess, stretches)
    edges = edge_rows(task, layout.mesh, guess, slack * layout.pad + 1e-9)
    if earlier:
        edges = with_earlier_rows(task, edges, earlier, guess, layout.pad)
    bold = Approach(barrier, 150)
    if stretches:
        guess = solve_stretches(runner, layout, edges, guess, bold, stretches)
        bold = replace(bold, barrier=layout.barrier)
    damped = replace(bold, barrier=max(100 * bold.barrier, 3e-3), iterations=400, damping=0.3)
    approaches = [bold, damped]
    if guess.prices is None:
        approaches = [Approach(3e-3, 300, damping=0.3, warm=False)]
    for approach in approaches:
        stage = runner.run(layout, edges, guess, approach)
        if stage.converged:
            break
    return _converged(task, stage)


def _led_in(
    runner: Runner, layout: Layout, guess: Trajectory, stretches: list[range]
) -> Trajectory:
    """The cautious car's lap, on a mesh that is fine enough to tell the styles of cornering apart.

    It only leads the way. A mesh fitted to it would be fine at the wrong braking points.
    """
    layout = replace(layout, barrier=max(layout.barrier, _LEAD_IN.barrier))
    edges = edge_rows(runner.task, layout.mesh, guess, _ROUGH_SLACK * layout.pad)
    if stretches:
        return solve_stretches(runner, layout, edges, guess, _LEAD_IN, stretches)
    stage = runner.run(layout, edges, guess, _LEAD_IN)
    return stage.trajectory if stage.converged else guess


def _converged(task: Task, stage: Stage) -> Stage:
    if not stage.converged:
        raise unsolved(task, stage)
    return stage
