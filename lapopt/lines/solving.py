"""The entry for laps on a fixed line."""

import os
import time
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lapopt.arrays import Array
from lapopt.errors import blaming
from lapopt.files import PathLike
from lapopt.garage import VehicleSource
from lapopt.lap import Lap
from lapopt.lines.fitting import fit_line
from lapopt.lines.least_curvature import least_curvature_lap
from lapopt.lines.reading import read_line
from lapopt.lines.steering_lock import within_lock
from lapopt.optimize.stage import Reporter
from lapopt.optimize.task import Task
from lapopt.problem import Problem
from lapopt.solving import as_problem, solve
from lapopt.track.track import Track

MINIMUM_CURVATURE = "minimum-curvature"


def solve_on_line(
    track: Track | Problem | PathLike,
    vehicle: VehicleSource | None = None,
    model: str | None = None,
    *,
    line: PathLike | ArrayLike = MINIMUM_CURVATURE,
    changes: Mapping[str, Any] | None = None,
    progress: Reporter = None,
    **settings: Any,
) -> Lap:
    """The fastest lap along a line: a CSV file, rows of (x, y), or "minimum-curvature".

    The other arguments are those of `solve`, but the default model is the point mass. A given
    line is smoothed, and eased where it just exceeds the steering lock; `lap.summary["line"]` says
    how far that moved it. It is followed even where it leaves the track, which makes
    `min_clearance_m` negative.

    Raises InputError for a bad input and SolveError if no lap is found.
    """
    began = time.perf_counter()
    problem = replace(as_problem(track, vehicle, model, {**settings, **(changes or {})}), line=None)
    if problem.model is None and "point-mass" in getattr(problem.vehicle, "models", ()):
        problem = replace(problem, model="point-mass")
    task = problem.task()

    stages: list[dict[str, Any]] = []

    def drive(w: Array, guess: Lap | None = None) -> Lap:
        lap = solve(replace(problem, line=(task.track.edges.s, w)), guess=guess, progress=progress)
        stages.extend(lap.summary["stages"])
        return lap

    record: dict[str, Any]
    if isinstance(line, str) and line.lower() == MINIMUM_CURVATURE:
        lap, record = least_curvature_lap(task, drive), {"kind": MINIMUM_CURVATURE}
    else:
        w, fit = _given(task, line)
        lap, record = drive(w), {"kind": "given", **fit}
    record["max_off_line_m"] = _off_line(lap)
    extra = {"line": record, "solve_time_s": time.perf_counter() - began}
    extra |= {"stages": stages, "iterations": sum(stage["iterations"] for stage in stages)}
    return replace(lap, summary={**lap.summary, **extra})


def _off_line(lap: Lap) -> float:
    assert lap.problem.line
    s, w = lap.problem.line
    return float(np.abs(lap.at(s)["w"] - w).max())


def _given(task: Task, line: PathLike | ArrayLike) -> tuple[Array, dict[str, Any]]:
    flying, ease = task.start_speed is None, partial(within_lock, task)
    if not isinstance(line, str | os.PathLike):
        return fit_line(task.track, line, flying, ease)
    with blaming(line):
        return fit_line(task.track, read_line(line, task.track), flying, ease)
