"""The quadratic part of the objective: the smoothing of the controls, and springs."""

import numpy as np
from scipy import sparse

from lapopt.arrays import Array
from lapopt.optimize.layout import Layout
from lapopt.optimize.mesh import on_lap
from lapopt.optimize.task import Task
from lapopt.optimize.trajectory import Trajectory

# A stretch starts where the last one left the car. Its end is a guess, so that spring is soft.
_START_STIFFNESS, _END_STIFFNESS = 1e4, 30.0


class Penalties:
    """`indices` numbers the variables, points × columns. `time_unit` is the objective's, s."""

    def __init__(self, task: Task, layout: Layout, indices: Array, time_unit: float) -> None:
        self.task, self.layout, self.mesh, self.time_unit = task, layout, layout.mesh, time_unit
        self._z, self._states = indices, len(task.model.states)
        self._controls = self._states + np.arange(len(task.model.controls))
        self.steps = _steps(layout)

    def roughness(self, trajectory: Trajectory) -> Array:
        """∫ (du/dt / nominal)² dt of each control, which `Layout.smoothing` prices."""
        earlier, later, durations = self.steps
        scaled = trajectory.at_nodes[:, self._controls] / self.task.nominals[self._controls]
        return (1 / durations) @ (scaled[later] - scaled[earlier]) ** 2

    def smoothing_matrix(self) -> sparse.csr_array:
        earlier, later, durations = self.steps
        at_nodes = self._z[self.mesh.first_node :, self._controls]
        a, b = at_nodes[earlier].ravel(), at_nodes[later].ravel()
        weights = (2 * self.layout.smoothing / durations[:, None] / self.time_unit).ravel()
        entries = (
            np.r_[weights, weights, -weights, -weights],
            (np.r_[a, b, a, b], np.r_[a, b, b, a]),
        )
        return sparse.csr_array(entries, (self._z.size, self._z.size))

    def springs(self) -> tuple[Array, Array]:
        """For each variable, a stiffness and a target. Unlike bounds, these can always be met."""
        stiffness, targets = np.zeros((2, *self._z.shape))
        if ends := self.layout.ends:
            states = slice(self._states)
            lead = ends.worth * self.task.nominals[states] ** 2 / _END_STIFFNESS / self.time_unit
            stiffness[0, states], targets[0, states] = _START_STIFFNESS, ends.first
            stiffness[-1, states], targets[-1, states] = _END_STIFFNESS, ends.last + lead
        if self.task.line:
            nodes = slice(self.mesh.first_node, None), self.task.model.index("w")
            durations = self.mesh.weights * self.layout.pace / self.time_unit
            stiffness[nodes] += self.task.line_stiffness * durations
            targets[nodes] = self.task.line(on_lap(self.mesh.nodes, self.task.track.length))
        return stiffness.ravel(), (targets / self.task.nominals).ravel()


def _steps(layout: Layout) -> tuple[Array, Array, Array]:
    """Each pair of neighbouring nodes, with the reference time between them."""
    mesh, pace = layout.mesh, layout.pace
    later = np.arange(mesh.first_node, len(mesh.nodes))
    earlier = (later - 1) % len(mesh.nodes)
    lengths = np.diff(mesh.nodes, prepend=mesh.breaks[0])[later]
    return earlier, later, lengths * (pace[earlier] + pace[later]) / 2
