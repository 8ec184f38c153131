"""The choices that turn a task into one particular NLP."""

from dataclasses import dataclass

from lapopt.arrays import Array
from lapopt.optimize.mesh import Mesh


@dataclass(frozen=True, eq=False)
class Ends:
    """What the rest of the lap means to a stretch of it."""

    first: Array
    last: Array
    """The states that its two ends are drawn to."""
    worth: Array
    """The seconds that the rest of the lap gains per unit of each last state: the costates."""


@dataclass(frozen=True, eq=False)
class Layout:
    """Setups solved with one layout share their numerical error, so that it cancels."""

    mesh: Mesh
    pace: Array
    """A reference dt/ds at the nodes, which sets scales and the weight of the smoothing."""
    smoothing: Array
    """For each control, the cost in seconds of ∫ (du/dt / nominal)² dt."""
    barrier: float
    """IPOPT's final barrier parameter, in units of the mean time per node."""
    pad: float = 0.0
    """Extra clearance in metres, which absorbs what the edge rows miss."""
    ends: Ends | None = None
    """Given if the mesh is only a stretch of the lap."""
