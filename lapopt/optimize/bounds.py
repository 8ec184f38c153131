"""The bounds on the NLP's variables: the model's own, the road, a fixed line and the start."""

import numpy as np

from lapopt.arrays import Array
from lapopt.optimize.mesh import Mesh, on_lap
from lapopt.optimize.task import Task

_CRAWL = 0.02


def variable_bounds(task: Task, mesh: Mesh) -> tuple[Array, Array]:
    """Lower and upper, for the variables of each point in turn, divided by their nominal sizes."""
    model, w, places = task.model, task.model.index("w"), on_lap(mesh.points, task.track.length)
    limits = np.array([[v.lower for v in model.variables], [v.upper for v in model.variables]])
    bounds = np.repeat(limits[:, None], len(places), axis=1)
    # These bounds catch the car where it has no edge rows, and never bind at a solution.
    right, left = task.corridor.centre_range(places, 0.8)
    spare = 0.005 * task.corridor.width + np.maximum(right - left, 0)
    bounds[0, :, w] = np.maximum(right - spare, limits[0, w])
    bounds[1, :, w] = np.minimum(left + spare, limits[1, w])
    if task.line:
        # Holding w at every node would make the scheme differentiate it twice, and ring.
        ends = np.unique(mesh.support[:, [0, -1]])
        tube = (0.02 if task.line_stiffness else 1e-5) * task.corridor.width
        bounds[:, :, w] = limits[:, w, None]
        bounds[:, ends, w] = task.line(places[ends]) + tube * np.array([[-1], [1]])
    bounds[:, : mesh.first_node, len(model.states) :] = 0
    if task.start_speed is not None and mesh.breaks[0] == 0:
        # The least speed keeps dt/ds finite, and must not push a car that is only starting.
        speed = model.index(model.speed)
        crawl = task.start_speed / 2 + _CRAWL * np.sqrt(mesh.points)
        bounds[0, :, speed] = np.minimum(limits[0, speed], crawl)
        # The driver chooses where on the start line to stand, and which way to point.
        rolling = model.rolling(task.start_speed)
        for column, variable in enumerate(model.variables):
            if variable.name not in ("w", "yaw"):
                bounds[:, 0, column] = rolling.get(variable.name, 0.0)
    return (bounds[0] / task.nominals).ravel(), (bounds[1] / task.nominals).ravel()
