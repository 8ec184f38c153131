"""The entry to the optimiser."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from lapopt.errors import InputError
from lapopt.files import PathLike
from lapopt.garage import VehicleSource
from lapopt.lap import Lap
from lapopt.optimize.channels import trajectory_from_channels
from lapopt.optimize.layout import Layout
from lapopt.optimize.solution import Solution
from lapopt.optimize.solver import optimise, optimise_on
from lapopt.optimize.stage import Reporter
from lapopt.optimize.start import first_mesh
from lapopt.optimize.task import Task
from lapopt.problem import Problem, load_problem
from lapopt.run_folder import load_lap
from lapopt.track.track import Track


def solve(
    track: Track | Problem | PathLike,
    vehicle: VehicleSource | None = None,
    model: str | None = None,
    *,
    changes: Mapping[str, Any] | None = None,
    guess: Lap | PathLike | None = None,
    same_mesh: bool = False,
    progress: Reporter = None,
    **settings: Any,
) -> Lap:
    """The fastest lap of a vehicle on a track, or of a `Problem` or problem file given alone.

    `settings` are the top-level keys of a problem file, such as `margin` or `tolerance`, and
    `changes` are any dotted keys. `guess` is a lap or a run folder, of any model or setup.
    A guess of the same model and track keeps its mesh, so that most of the error cancels between
    the two laps; `same_mesh` asks that of another model's too. Intervals are split only if the
    checks or the tolerance demand it: `lap.layout.mesh is guess.layout.mesh` says they did not.

    Raises InputError for a bad input and SolveError if no lap is found.
    """
    began = time.perf_counter()
    problem = as_problem(track, vehicle, model, {**settings, **(changes or {})})
    task, guess = problem.task(), None if guess is None else load_lap(guess)
    if same_mesh and not (guess is not None and _shares_mesh(guess, task)):
        raise InputError("same_mesh needs a guess with the same track, start and scheme")
    if guess is None:
        solution = optimise(task, None, progress)
    elif _shares_mesh(guess, task) and _shares_model(guess, task):
        solution = optimise_on(task, guess.layout, guess.trajectory, progress)
    else:
        start = trajectory_from_channels(task, first_mesh(task), guess.channels)
        solution = optimise(task, start, progress)
        if same_mesh:
            solution = _moved_to(guess.layout, solution, progress)
    return Lap.of(problem, solution, time.perf_counter() - began)


def as_problem(
    track: Track | Problem | PathLike,
    vehicle: VehicleSource | None = None,
    model: str | None = None,
    changes: Mapping[str, Any] | None = None,
) -> Problem:
    """The problem that the leading arguments of `solve` state."""
    given = {key: x for key, x in (("vehicle", vehicle), ("model", model)) if x is not None}
    given |= changes or {}
    if isinstance(track, Problem):
        return track.changed(given) if given else track
    if vehicle is None and not isinstance(track, Track):
        return load_problem(track, given)
    return load_problem(None, {"track": track, **given})


def _shares_mesh(lap: Lap, task: Task) -> bool:
    mesh = lap.layout.mesh
    return (
        (lap.track is task.track or lap.track.fingerprint == task.track.fingerprint)
        and (mesh.periodic, mesh.from_rest) == (task.start_speed is None, task.start_speed == 0)
        and mesh.scheme.name == task.settings.scheme
    )


def _shares_model(lap: Lap, task: Task) -> bool:
    """Whether the lap's variables and multipliers fit the task as they are."""
    prices = lap.trajectory.prices
    return (
        prices is not None
        and lap.trajectory.names == task.model.names
        and prices.rows.shape[1] == len(task.row_names)
        and len(prices.budgets) == len(task.kernel.budgets)
    )


def _moved_to(other: Layout, solution: Solution, progress: Reporter) -> Solution:
    """The solution on the mesh of another model's layout."""
    layout = replace(solution.stage.layout, mesh=other.mesh, pace=other.pace)
    moved = optimise_on(solution.task, layout, solution.stage.trajectory, progress)
    return replace(moved, records=solution.records + moved.records)
