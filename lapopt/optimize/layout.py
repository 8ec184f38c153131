"""The choices that turn a task into one particular NLP."""

from dataclasses import dataclass

import numpy as np

from lapopt.arrays import Array
from lapopt.optimize.corridor import Corridor, Gaps
from lapopt.optimize.mesh import Mesh


@dataclass(frozen=True, eq=False)
class EdgeRows:
    """Linear constraints that keep the outline on the track: gaps, linearised about a pose."""

    gaps: Gaps
    w: Array
    yaw: Array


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


def choose_edge_rows(
    corridor: Corridor, mesh: Mesh, gaps: Gaps, w: Array, yaw: Array, slack: float
) -> EdgeRows:
    """Thin out the gaps to those from which the others follow to within `slack` metres.

    Between two rows a distance d apart, a gap c(s) can sag by c″ d²/8. A wide gap may sag more.
    """
    gaps = gaps.select(np.isfinite(gaps.clearance))
    clearance, step = gaps.clearance, corridor.s[1]
    joined = (np.diff(gaps.station) == 1) & (np.diff(gaps.part) == 0)
    bend = np.pad(np.where(joined[1:] & joined[:-1], np.diff(clearance, 2), 0), 1)
    allowed = slack + 0.25 * np.maximum(clearance, 0)
    per_node = step / np.interp(corridor.s[gaps.station], mesh.nodes, mesh.weights)
    per_node *= np.where(clearance < 0.03 * corridor.width, 1.0, 0.4)
    density = np.minimum(np.sqrt(np.abs(bend) / (8 * allowed)) + per_node, 1.0)
    bins = np.floor(np.cumsum(density)) + np.cumsum(np.append(True, ~joined))
    order = np.lexsort((clearance, bins))
    chosen = gaps.select(order[np.append(True, np.diff(bins[order]) > 0)])
    return EdgeRows(chosen, w[chosen.station], yaw[chosen.station])
