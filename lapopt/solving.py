"""The entry to the optimiser."""

import time
from collections.abc import Mapping
from typing import Any

from lapopt.errors import InputError
from lapopt.files import PathLike
from lapopt.garage import VehicleSource
from lapopt.lap import Lap
from lapopt.optimize.channels import trajectory_from_channels
from lapopt.optimize.solver import Reporter, optimise, optimise_on
from lapopt.optimize.start import first_mesh
from lapopt.optimize.task import Task
from lapopt.problem import Problem, load_problem
from lapopt.track.track import Track


def solve(
    track: Track | Problem | PathLike,
    vehicle: VehicleSource | None = None,
    model: str | None = None,
    *,
    changes: Mapping[str, Any] | None = None,
    guess: Lap | None = None,
    same_mesh: bool = False,
    progress: Reporter = None,
    **settings: Any,
) -> Lap:
    """The fastest lap of a vehicle on a track, or of a `Problem` or problem file given alone.

    `settings` are the top-level keys of a problem file, such as `margin` or `tolerance`, and
    `changes` are any dotted keys. `guess` is an earlier lap to start from, of any model or setup.
    With `same_mesh` its mesh is kept, so that most of the error cancels between the two laps.

    Raises InputError for a bad input and SolveError if no lap is found.
    """
    began = time.perf_counter()
    problem = as_problem(track, vehicle, model, {**settings, **(changes or {})})
    task = problem.task()
    if guess is not None and _is_like(guess, task):
        solution = optimise_on(task, guess.layout, guess.trajectory, progress, refine=not same_mesh)
    elif same_mesh:
        raise InputError("same_mesh needs a guess with the same track, start and model")
    else:
        start = guess and trajectory_from_channels(task, first_mesh(task), dict(guess.channels))
        solution = optimise(task, start, progress)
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


def _is_like(lap: Lap, task: Task) -> bool:
    """Whether the lap's mesh, variables and multipliers fit the task as they are."""
    mesh, prices = lap.layout.mesh, lap.trajectory.prices
    return (
        prices is not None
        and (lap.track is task.track or lap.track.fingerprint == task.track.fingerprint)
        and (mesh.periodic, mesh.from_rest) == (task.start_speed is None, task.start_speed == 0)
        and mesh.scheme.name == task.settings.scheme
        and lap.trajectory.names == task.model.names
        and prices.rows.shape[1] == len(task.row_names)
        and len(prices.budgets) == len(task.kernel.budgets)
    )
