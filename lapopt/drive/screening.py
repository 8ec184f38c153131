"""Every candidate of a planning step, checked at a few points against edges and envelope."""

import numpy as np

from lapopt.arrays import Array
from lapopt.drive.paths import DISTANCE, Paths, Point
from lapopt.drive.speed_samples import COUNT, SpeedSamples

POINTS, FINE_POINTS = 30, 120
_SPEED_WEIGHT, _EFFORT_WEIGHT, _HARM_WEIGHT = 100.0, 10.0, 100.0
_CLEARANCE = Point._fields.index("clearance")


class Screening:
    """Candidate k is the speed curve k % COUNT on the path k // COUNT.

    `fine` are the rows of one speed curve at FINE_POINTS: an apex is easily missed between the
    coarse points, so each path is held against the edges there.
    """

    def __init__(
        self, paths: Paths, candidates: Array, samples: SpeedSamples, fine: Array, grip: Array
    ) -> None:
        speeds = samples.all(POINTS)
        rows = np.vstack([paths.rows(speeds, grip), fine])
        followed = [paths.follow(path, rows) for path in candidates]
        self._distance = speeds.distance
        self._points = [x[:-FINE_POINTS].reshape(COUNT, POINTS, -1) for x in followed]
        last = Point(*np.vstack([points[:, -1] for points in self._points]).T)

        clearance = np.array([x[1 - FINE_POINTS :, _CLEARANCE] for x in followed])
        reached = np.searchsorted(fine[1:-1, DISTANCE], speeds.distance[:, -1])
        outside = np.maximum(-np.minimum.accumulate(clearance, axis=1)[:, reached], 0).ravel()
        self.harm = _HARM_WEIGHT * (last.excess + outside / paths.line.width)
        """Zero for a candidate that passes."""
        slowness = np.tile(samples.costs(), len(candidates))
        self.cost = _SPEED_WEIGHT * slowness + _EFFORT_WEIGHT * last.effort / POINTS

    def select(self, chosen: Array) -> tuple[Array, Point]:
        """The distances and the points of some candidates, which must be in rising order."""
        path, curve = np.divmod(chosen, COUNT)
        parts = np.split(curve, np.searchsorted(path, np.arange(1, len(self._points))))
        points = np.vstack([x[part] for x, part in zip(self._points, parts, strict=True)])
        return self._distance[curve], Point(*np.moveaxis(points, -1, 0))
