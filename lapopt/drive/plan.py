"""A plan, and the hard checks that make one of a candidate."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lapopt.arrays import Array
from lapopt.drive.obstacles import Footprints, Obstacle, encounter
from lapopt.drive.paths import POSE, Paths, Point
from lapopt.drive.speed_samples import Speeds
from lapopt.drive.trajectory import Trajectory


class Candidate(NamedTuple):
    path: Array
    speeds: Speeds


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Trajectory):
    violations: tuple[str, ...]
    """Of `envelope`, `edge` and `collision`, the checks that the plan fails."""
    usage: float
    """The greatest use of the envelope, where 1 is its boundary."""

    @property
    def emergency(self) -> bool:
        """No candidate passed, and this is the one that does the least harm."""
        return bool(self.violations)


@dataclass(frozen=True, eq=False)
class Situation:
    """What one planning step knows. `gap` is kept beside obstacles, and twice that ahead."""

    paths: Paths
    time: float
    obstacles: Sequence[Obstacle]
    grip: Array
    gap: float

    def encounters(
        self, distance: Array, time: Array, offset: Array, slope: Array, stretch: Array
    ) -> tuple[Array, Array]:
        """For each candidate, its closeness to all the obstacles and its hardest impact."""
        closeness, impact = np.zeros((2, len(distance)))
        if not (len(distance) and self.obstacles):
            return closeness, impact
        length, width = self.paths.size
        turned = np.abs(slope) / stretch
        reach = (length + width * turned) / 2 + (2 * self.gap + 1e-9)
        breadth = (width + length * turned) / 2 + (self.gap + 1e-9)
        car = Footprints(self.time + time, distance, offset, stretch, reach, breadth)
        for obstacle in self.obstacles:
            near, hit = encounter(self.paths.line, car, obstacle)
            closeness, impact = closeness + near, np.maximum(impact, hit)
        return closeness, impact

    def check(self, candidate: Candidate) -> Plan:
        """The candidate as a plan, with every check made at each of its points."""
        path, speeds = candidate
        points = self.paths.follow(path, self.paths.rows(speeds, self.grip)).T
        point, (distance, speed, acceleration) = Point(*points), (x[0] for x in speeds)
        failed = {
            "envelope": not point.usage[-1] <= 1,
            "edge": not point.clearance[1:].min() >= 0,
            "collision": self.encounters(speeds.distance, *points[:POSE, None])[1].any(),
        }
        return Plan(
            self.time + point.time,
            distance,
            point.offset,
            np.arcsin(np.clip(point.slope / point.stretch, -1, 1)),
            point.curvature,
            speed,
            acceleration / point.stretch,
            np.zeros(len(speed)),
            tuple(name for name, fails in failed.items() if fails),
            float(point.usage[-1]),
        )
