"""Solve several setups so that most of their numerical error cancels."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, fields, replace
from functools import partial

import numpy as np

from lapopt.errors import InputError, SolveError
from lapopt.optimize.edge_rows import pose
from lapopt.optimize.layout import Layout
from lapopt.optimize.mesh import Mesh
from lapopt.optimize.solution import Solution
from lapopt.optimize.solver import optimise, optimise_on
from lapopt.optimize.stage import Progress, Reporter
from lapopt.optimize.task import Task
from lapopt.optimize.trajectory import Trajectory

_MOST_ROUNDS = 6
_HEADROOM = 0.7
# Cars whose sizes differ by more than this factor are too unlike to start from one another.
_ALIKE = 1.6
NamedReporter = Callable[[str, Progress], None] | None
"""Is told a setup's name and the progress of its solve."""


def with_headroom(task: Task, progress: Reporter = None) -> Solution:
    """The optimum on a layout that is fine enough to meet the tolerance for other setups too."""
    strict = _StrictTask(**{field.name: getattr(task, field.name) for field in fields(Task)})
    vars(strict)["kernel"] = task.kernel
    return replace(optimise(strict, None, progress), task=task)


class _StrictTask(Task):
    def tolerance(self, lap_time: float) -> float:
        return _HEADROOM * super().tolerance(lap_time)


def solve_together(
    tasks: Mapping[str, Task], progress: NamedReporter = None, near: Sequence[Solution] = ()
) -> list[Solution]:
    """The optimum of each task, on one mesh as far as they have one track and kind of start.

    Like cars also share the rest of the layout and their guess, so equal tasks give equal laps.
    `near` may hold a solution to start each task from. Raises SolveError with the task's name.
    """
    guesses = _guesses(tasks, progress, near)
    leaders = [next(x for x in guesses if _is_kin(x, guess.task)) for guess in guesses]
    layouts = _first_layouts(guesses, leaders)
    solutions, used = list(guesses), dict[int, Layout]()
    for _ in range(_MOST_ROUNDS):
        for index, (name, task) in enumerate(tasks.items()):
            layout, guess = layouts[leaders[index]], guesses[index].stage.trajectory
            if used.get(index) is not layout:
                with blamed_on(name):
                    solution = optimise_on(
                        task, layout, guess, progress and partial(progress, name)
                    )
                solutions[index], used[index] = solution, layout
                _pass_on(layouts, leaders[index], solution.stage.layout)
    return solutions


def difference_error(one: Solution, other: Solution) -> float:
    """How far the difference of two lap times may be from the exact one, s.

    On one layout, only the change in each cause of error counts, interval by interval. The edge
    rows are exact where they were made, so theirs returns as the two lines part.
    """
    if one.stage.layout is not other.stage.layout:
        return one.error.total + other.error.total
    ours, theirs = asdict(one.error), asdict(other.error)
    by_cause = sum(abs(ours[cause] - theirs[cause]) for cause in ours)
    by_interval = np.abs(one.indicators - other.indicators).sum()
    w, other_w = (pose(x.task, x.stage.trajectory)[0] for x in (one, other))
    parted = min(1.0, 10 * np.abs(w - other_w).max() / one.task.corridor.width)
    # IPOPT stops once it is this near to the optimum of its layout.
    stopping = one.stage.layout.barrier * one.stage.time * (one.stage.time != other.stage.time)
    return float(by_cause + by_interval + parted * one.error.clearance + stopping)


def fits(trajectory: Trajectory, task: Task) -> bool:
    """Whether a trajectory of the task's track can start it, multipliers and all."""
    prices = trajectory.prices
    return (
        prices is not None
        and _suits(trajectory.mesh, task)
        and trajectory.names == task.model.names
        and prices.rows.shape[1] == len(task.row_names)
        and len(prices.budgets) == len(task.kernel.budgets)
    )


@contextmanager
def blamed_on(name: str) -> Iterator[None]:
    """Put a setup's name before the message of any failure."""
    try:
        yield
    except SolveError as error:
        details = error.constraint, error.distance, error.last_iterate
        raise SolveError(f"{name}: {error.cause}", *details) from error
    except InputError as error:
        raise InputError(str(error), place=name) from error


def _guesses(
    tasks: Mapping[str, Task], progress: NamedReporter, near: Sequence[Solution]
) -> list[Solution]:
    guesses: list[Solution] = []
    for index, (name, task) in enumerate(tasks.items()):
        with blamed_on(name):
            known = (x for x in (*near[index : index + 1], *guesses) if _is_kin(x, task))
            report = progress and partial(progress, name)
            guesses.append(next(known, None) or with_headroom(task, report))
    return guesses


def _first_layouts(guesses: list[Solution], leaders: list[Solution]) -> dict[Solution, Layout]:
    """Each leader's layout, on a mesh that is as fine as that of every guess on its road."""
    meshes: dict[Solution, Mesh] = {}
    layouts = {}
    for leader in leaders:
        first, *others = (guess for guess in guesses if _has_road_of(guess, leader.task))
        if first not in meshes:
            meshes[first] = _covering(first.stage.layout.mesh, others)
        layouts[leader] = _moved(leader.stage.layout, meshes[first])
    return layouts


def _covering(mesh: Mesh, solutions: list[Solution]) -> Mesh:
    parts = np.ones(mesh.intervals)
    for other in (solution.stage.layout.mesh for solution in solutions):
        passed = np.interp(mesh.breaks, other.breaks, np.arange(len(other.breaks)))
        parts = np.maximum(parts, np.ceil(np.diff(passed) - 0.2))
    return mesh.split(parts.astype(int)) if parts.max() > 1 else mesh


def _pass_on(layouts: dict[Solution, Layout], leader: Solution, layout: Layout) -> None:
    """Give a leader a new layout, and its mesh to all who had the same one."""
    old = layouts[leader].mesh
    layouts |= {key: _moved(x, layout.mesh) for key, x in layouts.items() if x.mesh is old}
    layouts[leader] = layout


def _moved(layout: Layout, mesh: Mesh) -> Layout:
    if mesh is layout.mesh:
        return layout
    speed = layout.mesh.linear(1 / layout.pace[:, None], mesh.nodes)[:, 0]
    return replace(layout, mesh=mesh, pace=1 / speed)


def _is_kin(solution: Solution, task: Task) -> bool:
    return (
        _has_road_of(solution, task)
        and fits(solution.stage.trajectory, task)
        and np.abs(np.log(solution.task.nominals / task.nominals)).max() < np.log(_ALIKE)
    )


def _has_road_of(solution: Solution, task: Task) -> bool:
    same_track = solution.task.track.fingerprint == task.track.fingerprint
    return same_track and _suits(solution.stage.layout.mesh, task)


def _suits(mesh: Mesh, task: Task) -> bool:
    kind = task.start_speed is None, task.start_speed == 0, task.settings.scheme
    return (mesh.periodic, mesh.from_rest, mesh.scheme.name) == kind
