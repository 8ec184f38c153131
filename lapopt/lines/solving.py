"""The entry for laps on a fixed line."""

import os
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lapopt.arrays import Array
from lapopt.errors import SolveError, blaming
from lapopt.files import PathLike
from lapopt.garage import VehicleSource
from lapopt.lap import Lap
from lapopt.lines.fitting import fit_line
from lapopt.lines.least_curvature import least_curvature_lap
from lapopt.lines.reading import read_line
from lapopt.optimize.stage import Reporter
from lapopt.problem import Problem
from lapopt.solving import as_problem, solve
from lapopt.track.plane import norm
from lapopt.track.polyline import chords, turns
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
    line is smoothed, and `lap.summary["line"]` says how far that moved it. It is followed even
    where it leaves the track, which makes `min_clearance_m` negative.

    Raises InputError for a bad input and SolveError if no lap is found.
    """
    began = time.perf_counter()
    problem = replace(as_problem(track, vehicle, model, {**settings, **(changes or {})}), line=None)
    if problem.model is None and "point-mass" in getattr(problem.vehicle, "models", ()):
        problem = replace(problem, model="point-mass")

    def drive(w: Array, guess: Lap | None = None) -> Lap:
        _refuse_too_tight(problem, w)
        return solve(
            replace(problem, line=(problem.track.edges.s, w)), guess=guess, progress=progress
        )

    if isinstance(line, str) and line.lower() == MINIMUM_CURVATURE:
        lap, record = least_curvature_lap(problem.task(), drive), {"kind": MINIMUM_CURVATURE}
    else:
        w, fit = _given(problem.track, line, problem.task().start_speed is None)
        lap, record = drive(w), {"kind": "given", **fit}
    extra = {"line": record, "solve_time_s": time.perf_counter() - began}
    return replace(lap, summary={**lap.summary, **extra})


def _refuse_too_tight(problem: Problem, w: Array) -> None:
    """No speed suits a bend beyond the steering lock, which the solver is slow to find out."""
    track, s = problem.track, problem.track.edges.s
    points, least = track.position(s, w), problem.task().model.min_turn_radius
    bend = np.abs(turns(points, False)[1:] * np.cos(track.bank(s[1:]))) / norm(
        chords(points, False)
    )
    if bend.max() * least > 1:
        worst = float(s[bend.argmax() + 1])
        cause = (
            f"the line bends with a radius of {1 / bend.max():.2f} m at {track.place(worst)}, "
            f"and the car can steer no tighter than {least:.2f} m"
        )
        raise SolveError(cause, "steering lock", worst)


def _given(track: Track, line: PathLike | ArrayLike, flying: bool) -> tuple[Array, dict[str, Any]]:
    if not isinstance(line, str | os.PathLike):
        return fit_line(track, line, flying)
    with blaming(line):
        return fit_line(track, read_line(line, track), flying)
