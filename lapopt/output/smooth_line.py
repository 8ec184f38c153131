"""The lap's offset w(s) without the solver's kinks, and no nearer to the edges than the lap."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from lapopt.arrays import Array
from lapopt.output.clearance import Clearance
from lapopt.output.outline import outline_task
from lapopt.track.banded import BandedSystem, difference_matrix, stencil_matrix
from lapopt.track.nudging import nudge
from lapopt.track.smoothing import Basis
from lapopt.track.spline import Spline

if TYPE_CHECKING:
    from lapopt.lap import Lap

# The smoothing length as a share of the solver's interval. Less leaves the mesh's pattern in the
# curvature, and more moves the line for no gain.
_SMOOTHING = 0.25
# Kept beyond the lap's least clearance, in road widths.
_CUSHION = 2e-5


def smooth_offset(lap: Lap) -> Spline:
    """The w that minimises ∫ (w − the lap's)² + (ℓ³ w‴)² ds and keeps the lap's least clearance.

    ℓ follows the mesh, since the solver's own w has a slight kink at the end of each interval.
    """
    s, periodic = lap.track.edges.s, lap.layout.mesh.periodic
    if (task := outline_task(lap)) is None:
        # With no outline, no move is known to be safe.
        return Basis.spaced(s[-1], s[1], periodic).fit(s, _own_offset(lap))
    basis = Basis.spaced(s[-1], 2 * s[1], periodic)
    design = stencil_matrix(*basis.local(s), basis.size)
    cost = design.T @ design + _roughness(lap, basis)
    free = BandedSystem(cost, periodic).solve(design.T @ _own_offset(lap))
    clearance = Clearance(lap, task, basis.spline(free))
    change = nudge(
        basis,
        cost,
        clearance.s,
        lambda change: clearance.limits(basis.spline(free + change[:, None])),
        _CUSHION * lap.track.width,
    )
    return basis.spline(free + change[:, None])


def _own_offset(lap: Lap) -> Array:
    return lap.trajectory.at(lap.track.edges.s)[:, [lap.trajectory.names.index("w")]]


def _roughness(lap: Lap, basis: Basis) -> sparse.sparray:
    breaks, third = lap.layout.mesh.breaks, difference_matrix(basis.size, 3, basis.periodic)
    places = (np.arange(third.shape[0]) - 0.5) * basis.step
    lengths = np.interp(places, (breaks[1:] + breaks[:-1]) / 2, np.diff(breaks))
    # The upper limit keeps the equations well conditioned.
    weights = np.clip(_SMOOTHING * lengths / basis.step, 0.5, 30) ** 6
    return third.T @ sparse.diags_array(weights * basis.step / lap.track.edges.s[1]) @ third
