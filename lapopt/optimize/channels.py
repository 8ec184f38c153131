"""A trajectory as named channels along the lap."""

from collections.abc import Mapping

import numpy as np

from lapopt.arrays import Array
from lapopt.optimize.mesh import Mesh
from lapopt.optimize.task import Task
from lapopt.optimize.trajectory import Trajectory
from lapopt.track.road import road_table

LEADING_UNITS = {"s": "m", "t": "s", "x": "m", "y": "m", "z": "m", "w": "m", "v": "m/s"}
# Samples are the nodes, and more between any that are further apart than this share of the width.
_LONGEST_STEP = 0.25


def channel_units(task: Task) -> dict[str, str]:
    variables = {variable.name: variable.unit for variable in task.model.variables}
    return LEADING_UNITS | variables | task.kernel.output_units


def sample_channels(task: Task, trajectory: Trajectory, pace: Array) -> dict[str, Array]:
    """Every channel of `channel_units`, from the start line to the finish inclusive."""
    mesh = trajectory.mesh
    s = _samples(mesh, max(_LONGEST_STEP * task.corridor.width, 2 * task.corridor.s[1]))
    values = trajectory.at(s)
    outputs = task.kernel.outputs(values, road_table(task.track, s))
    channels = dict(zip(trajectory.names, values.T, strict=True))
    channels |= dict(zip(task.kernel.output_units, outputs.T, strict=True))
    channels |= dict(zip("xyz", task.track.position(s, channels["w"]).T, strict=True))
    channels |= {"s": s, "t": _elapsed(mesh, pace, s)}
    return {name: channels[name] for name in channel_units(task)}


def trajectory_from_channels(task: Task, mesh: Mesh, channels: Mapping[str, Array]) -> Trajectory:
    """A guess from any earlier lap: variables are matched by name, and the others roll along."""
    model = task.model
    s = mesh.points * (channels["s"][-1] / task.track.length)
    known = model.rolling(np.interp(s, channels["s"], channels["v"]))
    values = np.zeros((len(s), len(model.variables)))
    for column, variable in enumerate(model.variables):
        if variable.name in channels:
            values[:, column] = np.interp(s, channels["s"], channels[variable.name])
        else:
            values[:, column] = known.get(variable.name, 0.0)
    return Trajectory(mesh, values, model.names, len(model.states))


def _samples(mesh: Mesh, longest: float) -> Array:
    knots = np.append(mesh.breaks[0], mesh.nodes[:-1])
    counts = np.append(0, np.cumsum(np.ceil(np.diff(knots, append=mesh.breaks[-1]) / longest)))
    return np.interp(np.arange(counts[-1] + 1), counts, np.append(knots, mesh.breaks[-1]))


def _elapsed(mesh: Mesh, pace: Array, s: Array) -> Array:
    """t(s): the collocation polynomial of dt/ds = pace, which ends at the lap time exactly."""
    slopes = (pace * mesh.stretch).reshape(mesh.intervals, -1)
    within = np.linalg.solve(mesh.scheme.derivative[:, 1:], slopes.T).T
    starts = np.append(0, np.cumsum(within[:-1, -1]))
    interval, tau = mesh.locate(s)
    return starts[interval] + (mesh.scheme.basis(tau)[:, 1:] * within[interval]).sum(axis=1)
