"""All the candidates of a planning step, checked at a few points and put in order."""

from collections.abc import Iterator

import numpy as np

from lapopt.arrays import Array
from lapopt.drive.paths import DISTANCE, POSE, Point
from lapopt.drive.plan import Candidate, Situation
from lapopt.drive.speed_samples import COUNT, SpeedSamples

POINTS, FINE_POINTS = 30, 120
_SPEED_WEIGHT, _EFFORT_WEIGHT, _CLOSENESS_WEIGHT = 100.0, 10.0, 30.0
# Harm is counted like a speed of impact, in m/s.
_HARM_OF_EXCESS, _HARM_OF_CONTACT = 100.0, 10.0
# A path with no way on costs as much as driving at a quarter of the profile's speed.
_DEAD_END_COST = 56.0
# New candidates soon keep this many more gaps from obstacles, so that a car which is a little early
# or late still passes the checks of the next step.
_SLACK, _SLACK_TIME = 0.5, 0.3
_BATCH = 150


class Screening:
    """Candidate k is the speed curve k % COUNT on the path k // COUNT.

    `fine` are the rows of one speed curve at FINE_POINTS: an apex is easily missed between the
    coarse points, so each path is held against the edges there. A candidate passes only with
    `share` of the grip, so that the next step can still continue it.
    """

    def __init__(
        self,
        situation: Situation,
        standing: Situation,
        paths: Array,
        samples: SpeedSamples,
        fine: Array,
        share: float,
    ):
        self._situation, self._paths, self._samples = situation, paths, samples
        speeds = samples.all(POINTS, run_out=situation.paths.line.width)
        rows = np.vstack([situation.paths.rows(speeds, situation.grip), fine])
        followed = situation.paths.follow_all(paths, rows)
        self._distance = speeds.distance
        self._points = followed[:-FINE_POINTS].reshape(COUNT, POINTS, -1, len(paths))
        last = Point(*self._points[:, -1].transpose(1, 2, 0).reshape(len(Point._fields), -1))
        whole = Point(*followed[-FINE_POINTS:].transpose(1, 2, 0))
        reached = np.searchsorted(fine[1:-1, DISTANCE], speeds.distance[:, -1])
        outside = _overstep(whole.clearance / situation.paths.line.width, reached).ravel()
        self._harm = _HARM_OF_EXCESS * (last.excess + outside)
        self._passes = (self._harm == 0) & (last.tyres <= share)
        slowness = np.tile(samples.costs(), len(paths))
        self._cost = _SPEED_WEIGHT * slowness + _EFFORT_WEIGHT * last.effort / POINTS
        if standing.obstacles:
            self._cost += _DEAD_END_COST * _dead_ends(standing, fine, whole).repeat(COUNT)

    def best(self) -> Iterator[Candidate]:
        """Those that pass, from the cheapest on. The strides grow, as neighbours fail alike."""
        passed = np.flatnonzero(self._passes)
        waiting, ranked, totals = passed[np.argsort(self._cost[passed])], passed[:0], np.zeros(0)
        while len(waiting):
            batch, waiting = waiting[:_BATCH], waiting[_BATCH:]
            closeness, impact = self._encounters(batch)
            ranked = np.append(ranked, batch[impact == 0])
            totals = np.append(
                totals, (self._cost[batch] + _CLOSENESS_WEIGHT * closeness)[impact == 0]
            )
            # Obstacles only add to a cost, so the dearer candidates can mostly be left unseen.
            if len(waiting) and self._cost[waiting[0]] < totals.min(initial=np.inf):
                continue
            order = ranked[np.argsort(totals)]
            yield from (self._candidate(order[2**k - 1]) for k in range(len(order).bit_length()))
            ranked, totals = ranked[:0], totals[:0]

    def least_harmful(self) -> Candidate:
        """What the car can really do comes first, and then the gentlest impact."""
        count = np.count_nonzero(self._harm == 0) + _BATCH
        pool = np.argsort(self._harm)[:count]
        impact = self._encounters(pool)[1]
        harm = self._harm[pool] + impact + _HARM_OF_CONTACT * (impact > 0)
        return self._candidate(pool[np.argmin(harm + 1e-6 * self._cost[pool])])

    def _candidate(self, index: int) -> Candidate:
        path, curve = divmod(index, COUNT)
        return Candidate(self._paths[path], self._samples.one(curve, FINE_POINTS))

    def _encounters(self, chosen: Array) -> tuple[Array, Array]:
        if not self._situation.obstacles:
            return np.zeros(len(chosen)), np.zeros(len(chosen))
        path, curve = np.divmod(chosen, COUNT)
        time, offset, slope, stretch = (self._points[curve, :, k, path] for k in range(POSE))
        slack = _SLACK * np.minimum(time / _SLACK_TIME, 1)
        return self._situation.encounters(
            self._distance[curve], time, offset, slope, stretch, slack
        )


def _dead_ends(standing: Situation, fine: Array, paths: Point) -> Array:
    """Whether each path is closed to the car at any speed, somewhere within the whole reach.

    A slow candidate or a stop may end before that place, and would lead the car into a corner.
    """
    distance = np.broadcast_to(fine[:, DISTANCE], paths.offset.shape)
    blocked = (
        standing.encounters(distance, 0 * distance, paths.offset, paths.slope, paths.stretch)[1] > 0
    )
    too_tight = np.abs(paths.curvature).max(axis=1) > standing.paths.tightest
    return blocked | too_tight | (paths.clearance[:, 1:].min(axis=1) < 0)


def _overstep(clearance: Array, reached: Array) -> Array:
    """How far each path is past an edge, in road widths, up to each of the points `reached`.

    A car that is already out there may first get a little worse, or it could never turn back.
    """
    start, ahead = clearance[0, 0], clearance[:, 1:]
    worst = np.minimum.accumulate(ahead, axis=1)[:, reached]
    if start < -1e-3:
        worst = np.minimum(worst - start + 0.02, ahead[:, reached])
    return np.maximum(-worst, 0)
