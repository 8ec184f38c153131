"""One point of a sweep. It needs no file, so it runs on any machine."""

import io
import threading
from collections.abc import Sequence
from dataclasses import fields, replace
from operator import attrgetter
from typing import Any

import numpy as np

from lapopt import __version__
from lapopt.arrays import Array
from lapopt.errors import InputError, LapoptError
from lapopt.lap import Lap
from lapopt.optimize.channels import channel_units, sample_channels
from lapopt.optimize.layout import Layout
from lapopt.optimize.solver import optimise_on
from lapopt.optimize.stage import Stage
from lapopt.optimize.trajectory import Prices, Trajectory
from lapopt.problem import Problem
from lapopt.solution_arrays import PRICES, from_arrays, to_arrays
from lapopt.study.comparison import lap_of
from lapopt.study.shared_mesh import fits, with_headroom

Start = list[tuple[bytes, float]]
"""Packed solutions, the nearest first, with their weights in the guess."""
Outcome = tuple[dict[str, Any], bytes | None]
"""The lap's summary and its packed solution, or a failure's status and message and None."""

# A Dask worker may have several threads, and neither CasADi's symbols nor an FMU can be shared.
_ONE_AT_A_TIME = threading.Lock()


def solve_point(problem: Problem, start: Start, version: str) -> Outcome:
    """Solve from neighbours' solutions, or from nothing. `version` is the client's."""
    try:
        if version != __version__:
            raise InputError(f"a worker has lapopt {__version__}, and the client has {version}")
        with _ONE_AT_A_TIME:
            return _solved(problem, start)
    except LapoptError as error:
        return {key: error.to_json()[key] for key in ("status", "error")}, None
    except Exception as error:  # A user's model may raise anything, and the other points go on.
        return crashed(f"{type(error).__name__}: {error}")


def crashed(cause: str) -> Outcome:
    return {"status": "crashed", "error": cause}, None


def unpack_lap(problem: Problem, summary: dict[str, Any], packed: bytes) -> Lap:
    task, (layout, trajectory, pace) = problem.task(), _unpack(packed)
    channels, table = sample_channels(task, trajectory, pace), problem.to_table("track.npz")
    units = channel_units(task)
    return Lap(channels, units, summary, task.track, layout, trajectory, table, problem)


def _solved(problem: Problem, start: Start) -> Outcome:
    task = problem.task()
    near = [(*_unpack(packed)[:2], weight) for packed, weight in start]
    if near := [each for each in near if fits(each[1], task)]:
        layouts, trajectories, weights = zip(*near, strict=True)
        solution = optimise_on(task, layouts[0], _mean(trajectories, weights))
    else:
        # Once more, so that its edge rows are as fine as those of the points that start from it.
        first = with_headroom(task)
        solution = optimise_on(task, first.stage.layout, first.stage.trajectory)
        solution = replace(solution, records=first.records + solution.records)
    lap = lap_of(problem, solution)
    speeds = {"min_speed_mps": float(lap["v"].min()), "max_speed_mps": float(lap["v"].max())}
    return {**lap.summary, **speeds}, _pack(solution.stage)


def _mean(trajectories: Sequence[Trajectory], weights: Sequence[float]) -> Trajectory:
    """On the first one's mesh."""
    aligned = [trajectory.on(trajectories[0].mesh) for trajectory in trajectories]

    def mean_of(name: str) -> Array:
        return np.average([attrgetter(name)(each) for each in aligned], axis=0, weights=weights)

    prices = Prices(*(mean_of(f"prices.{field.name}") for field in fields(Prices)))
    return replace(aligned[0], values=mean_of("values"), prices=prices)


def _pack(stage: Stage) -> bytes:
    """As NPZ. The multipliers only start other solves, so single precision does for them."""
    arrays = to_arrays(stage.layout, stage.trajectory)
    arrays |= {key: arrays[key].astype(np.float32) for key in PRICES}
    np.savez_compressed(stream := io.BytesIO(), own_pace=stage.pace, **arrays)
    return stream.getvalue()


def _unpack(packed: bytes) -> tuple[Layout, Trajectory, Array]:
    with np.load(io.BytesIO(packed), allow_pickle=False) as arrays:
        return *from_arrays(arrays), arrays["own_pace"]
