"""How near a run came to obstacles and edges, measured on true outlines in the plan view."""

from collections.abc import Sequence

import numpy as np

from lapopt.drive.history import History
from lapopt.drive.line import CORNERS, Line, turned
from lapopt.drive.obstacles import Obstacle

Size = tuple[float, float]
# The outline's corners and the middles of its flanks.
_PROBES = np.append(CORNERS, [0.5j, -0.5j])


def least_gap(run: History, line: Line, obstacles: Sequence[Obstacle], size: Size) -> float | None:
    """Zero after a collision, and None if the car came near no obstacle."""
    import shapely

    gaps = []
    for obstacle in obstacles:
        # Where the track crosses itself, what is near in the plan view may be on the bridge.
        apart = obstacle.behind(line, run["t"], run["distance"])
        if (near := np.abs(apart) < 10 * line.width + obstacle.length).any():
            own = line.outlines(
                run["distance"][near], run["offset"][near], run["heading"][near], size
            )
            other = obstacle.outlines(line, run["t"][near])
            gaps.append(float(shapely.distance(*shapely.polygons([own, other])).min()))
    return min(gaps, default=None)


def least_clearance(run: History, line: Line, size: Size) -> float:
    """From the car's outline to the nearer edge, across the line."""
    probes = turned(_PROBES, run["heading"], size) + 1j * run["offset"][:, None]
    curvature = line.sample(line.rate[:, 2], run["distance"])[:, None]
    along = probes.real / (1 - curvature * probes.imag)
    offset = probes.imag - curvature * probes.real * along / 2
    left, right = (
        line.sample(x, run["distance"][:, None] + along) for x in (line.left, line.right)
    )
    return float(np.minimum(left - offset, offset - right).min())
