"""The first mesh and the first guess."""

from collections.abc import Iterator

import numpy as np

from lapopt.arrays import Array
from lapopt.optimize.layout import Layout
from lapopt.optimize.mesh import Mesh
from lapopt.optimize.scheme import SCHEMES
from lapopt.optimize.stage import Approach
from lapopt.optimize.task import Task
from lapopt.optimize.trajectory import Trajectory
from lapopt.vehicle.physics import G

_FEWEST_INTERVALS = 12
_SMOOTHING, _BARRIER = 1e-2, 1e-3
# The mesh's fineness, a factor on the guessed speed, and the approach of each attempt in turn.
_ATTEMPTS = (
    (1.0, 1.0, Approach(0.03, 100, damping=1.0, warm=False, cautious=True)),
    (1.6, 0.6, Approach(0.1, 200, damping=3.0, warm=False, cautious=True)),
    (2.5, 1.3, Approach(0.01, 400, damping=10.0, warm=False)),
)


def openings(task: Task, guess: Trajectory | None) -> Iterator[tuple[Layout, Trajectory, Approach]]:
    """Coarse problems to begin with: from the guess if there is one, and then from none."""
    if guess:
        yield _coarse_layout(task, first_mesh(task), guess), guess, _ATTEMPTS[0][2]
    for fineness, speed_factor, approach in _ATTEMPTS:
        mesh = first_mesh(task, fineness)
        start = rolling_guess(task, mesh, _cornering_speed(task, speed_factor))
        yield _coarse_layout(task, mesh, start), start, approach


def first_mesh(task: Task, fineness: float = 1.0) -> Mesh:
    """A coarse mesh: a few road widths per interval, and less where the road turns."""
    track, s = task.track, task.corridor.s
    scheme = SCHEMES[task.settings.scheme]
    fine = Mesh(s, scheme, task.start_speed is None, from_rest=task.start_speed == 0)
    middles = (s[1:] + s[:-1]) / 2
    # A road that is little more than a line takes its scale from its corners instead.
    longest = max(4 * task.corridor.width, min(0.3 * _corner_radius(task), track.length / 40))
    density = 1 / longest + _spread(np.abs(track.curvature(middles)), 48) / 0.35
    if fine.from_rest:
        density += 1 / np.sqrt(middles * longest)
    parts = density * np.diff(s) * fineness * 2 / scheme.degree
    most = task.settings.max_nodes / scheme.degree - 1
    return fine.redistributed(parts * np.clip(parts.sum(), _FEWEST_INTERVALS, most) / parts.sum())


def rolling_guess(task: Task, mesh: Mesh, speed: float) -> Trajectory:
    """The car rolls along the anchor line at one speed, with all chassis coordinates zero."""
    model, s = task.model, mesh.points
    speeds = np.full(len(s), speed)
    if task.start_speed is not None:
        # Half a g leads from the given speed to the constant one.
        change = np.clip(speed**2 - task.start_speed**2, -G * s, G * s)
        speeds = np.sqrt(task.start_speed**2 + change)
    values = np.zeros((len(s), len(model.variables)))
    for name, value in model.rolling(speeds).items():
        values[:, model.index(name)] = value
    return Trajectory(mesh, values, model.names, len(model.states))


def _coarse_layout(task: Task, mesh: Mesh, start: Trajectory) -> Layout:
    speeds = start.at(mesh.nodes)[:, task.model.index(task.model.speed)]
    pace = 1 / np.maximum(speeds, 1e-3 * speeds.max())
    return Layout(mesh, pace, np.full(len(task.model.controls), _SMOOTHING), _BARRIER)


def _cornering_speed(task: Task, factor: float) -> float:
    """A speed at which any car gets round most of the corners."""
    variable = task.model.variables[task.model.index(task.model.speed)]
    cornering = np.sqrt(G * _corner_radius(task))
    return float(min(factor * cornering, 1.5 * factor * variable.nominal, 0.8 * variable.upper))


def _corner_radius(task: Task) -> float:
    return 1 / max(float(np.quantile(np.abs(task.track.curvature(task.corridor.s)), 0.95)), 1e-9)


def _spread(values: Array, stations: int) -> Array:
    """A running mean, so that the mesh is fine before and after a corner too."""
    padded = np.pad(values, stations, mode="edge")
    return np.convolve(padded, np.hanning(2 * stations + 1) / stations, mode="valid")
