"""Where one limit hands over to another, the mesh must be fine enough to price both."""

import numpy as np

from lapopt.arrays import Array
from lapopt.optimize.solution import Solution

# The share of a limit's whole price that may hang on which side of a handover one node lies.
_AIM = 0.0025
# A limit counts if loosening it by its own scale would gain this share of the lap time.
_LEAST_WORTH = 0.005


def parts_for_handovers(solution: Solution) -> Array:
    """The parts to cut each interval into, so that sensitivities are sound.

    A node's price goes wholly to the limit that binds there, such as to the drive force or to the
    power. The lap time hardly feels that, but the derivatives by both are off by half a node.
    """
    task, trajectory = solution.task, solution.stage.trajectory
    mesh, prices = trajectory.mesh, trajectory.prices
    assert prices
    bounds = np.delete(prices.bounds * task.nominals, task.model.index("w"), axis=1)
    limits = prices.rows[:, len(task.row_names) - len(task.kernel.limits) :]
    densities = np.hstack([limits, bounds, -bounds]).clip(min=0)
    worth = mesh.weights @ densities
    counted = worth > _LEAST_WORTH * solution.stage.time
    shares = densities[:, counted] / worth[counted]
    lower, higher = np.sort([shares, np.roll(shares, 1, axis=0)], axis=0)
    jumps = (higher * (lower < 0.1 * higher)).max(axis=1, initial=0.0)
    jumps[: mesh.first_node] = 0
    half_node = np.diff(mesh.breaks) / (2 * mesh.scheme.degree)
    return jumps.reshape(mesh.intervals, -1).max(axis=1) * half_node / _AIM
