"""Ease a line where it bends a little more than the car can steer.

An optimal line may run at full lock, and sampling or smoothing it then overshoots.
"""

import numpy as np

from lapopt.arrays import Array
from lapopt.errors import SolveError
from lapopt.optimize.task import Task
from lapopt.track.banded import stencil_matrix
from lapopt.track.nudging import Limits, nudge
from lapopt.track.plane import angle_between, frame, norm
from lapopt.track.smoothing import Basis
from lapopt.track.track import Track

# The share of the lock that is kept in hand, and in road widths how far a line may move for it.
_LEAST_RESERVE = (0.005, 0.05)
# Tyres must slip to turn a car, so with little in hand it crawls, and its solve is slow.
# It takes the first of these that is possible.
_SLIP_RESERVES = (*((reserve, 0.025) for reserve in (0.15, 0.12, 0.09, 0.06)), (0.03, 0.05))
# In road widths, the length over which a move fades.
_FADE = 0.25


def within_lock(task: Task, w: Array) -> Array:
    """The nearest offsets to `w`, at the edges' stations, that the car can steer along.

    Raises SolveError if they are far: no speed suits such a bend, as the solver is slow to find.
    """
    track, model, periodic = task.track, task.model, task.start_speed is None
    # The model's radius is its rear axle's, and a sliding car's reference point runs outside that.
    least = np.hypot(model.min_turn_radius, model.wheels.rear * model.slides)
    reserves = _SLIP_RESERVES if model.slides else (_LEAST_RESERVE,)
    radius = least / (1 - reserves[-1][0])
    station, room, _ = _Bends(track, periodic, radius).limits(w)
    if not model.min_turn_radius or (room >= 0).all():
        return w
    for reserve, furthest in reserves:
        bends = _Bends(track, periodic, least / (1 - reserve))
        eased = _eased(track, w, bends)
        fits = (bends.limits(eased).value > -reserve).all()
        if fits and np.abs(eased - w).max() < furthest * track.scale:
            return eased
    worst = float(track.edges.s[station[room.argmin()]])
    cause = (
        f"the line bends with a radius of {radius / (1 - room.min()):.2f} m at "
        f"{track.place(worst)}, and the car can steer no tighter than {least:.2f} m"
    )
    raise SolveError(cause, "steering lock", worst)


def _eased(track: Track, w: Array, bends: "_Bends") -> Array:
    s = track.edges.s
    basis = Basis.spaced(track.length, 2 * s[1], bends.periodic)
    design = stencil_matrix(*basis.local(s), basis.size)
    cost = design.T @ design + basis.roughness(_FADE * track.scale) / s[1]
    return w + design @ nudge(basis, cost, s, lambda c: bends.limits(w + design @ c), cushion=1e-3)


class _Bends:
    """The curvature in the road's surface, from each three stations in a row."""

    def __init__(self, track: Track, periodic: bool, radius: float) -> None:
        s, self.periodic, self._radius = track.edges.s, periodic, radius
        self._station = np.arange(0 if periodic else 1, len(s) - 1)
        self._triples = np.add.outer(self._station, [-1, 0, 1]) % (len(s) - periodic)
        self._anchor, self._small = frame(track.anchor, s), 1e-5 * s[1]
        self._tilt = np.cos(track.bank(s[self._station]))

    def limits(self, w: Array) -> Limits:
        """The share of the lock that is left, where that is little."""
        points, moved = (self._anchor.offset(x)[self._triples] for x in (w, w + self._small))
        room = self._room(points, self._tilt)
        tight = room < 0.3
        points, moved, room, tilt = points[tight], moved[tight], room[tight], self._tilt[tight]
        changes = [self._room(np.where(k[:, None], moved, points), tilt) - room for k in np.eye(3)]
        return Limits(self._station[tight], room, np.column_stack(changes) / self._small)

    def _room(self, points: Array, tilt: Array) -> Array:
        back, ahead = points[:, 1] - points[:, 0], points[:, 2] - points[:, 1]
        curvature = 2 * angle_between(back, ahead) / (norm(back) + norm(ahead))
        return 1 - np.abs(curvature) * tilt * self._radius
