"""A plan, and the hard checks that make one of a candidate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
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

    def standing(self, distance: float, reach: float, horizon: float) -> "Situation":
        """With only the obstacles that stay for `horizon` seconds within `reach` of `distance`."""
        times, length = self.time + np.array([0, horizon]), self.paths.size[0]

        def stands_in_reach(obstacle: Obstacle) -> bool:
            if abs(np.subtract(*obstacle.at(times)[0])) > length:
                return False
            apart = obstacle.behind(self.paths.line, self.time, distance + reach / 2)
            return bool(abs(apart) < reach / 2 + length + obstacle.length + 2 * self.gap)

        return replace(self, obstacles=list(filter(stands_in_reach, self.obstacles)))

    def encounters(
        self,
        distance: Array,
        time: Array,
        offset: Array,
        slope: Array,
        stretch: Array,
        slack: Array | float = 0.0,
    ) -> tuple[Array, Array]:
        """For each candidate, its closeness to all the obstacles and its hardest impact.

        `slack` is more room ahead and behind, in gaps.
        """
        closeness, impact = np.zeros((2, len(distance)))
        if not (len(distance) and self.obstacles):
            return closeness, impact
        length, width = self.paths.size
        sine, flank = slope / stretch, width / 2 + self.gap + 1e-9
        car = Footprints(
            self.time + time,
            distance,
            offset,
            forward=np.sqrt(np.maximum(stretch**2 - slope**2, 0)),
            sine=sine,
            reach=(length + width * np.abs(sine)) / 2 + ((2 + slack) * self.gap + 1e-9),
            breadth=flank + length / 2 * np.abs(sine),
            flank=flank,
        )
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
            time=self.time + point.time,
            distance=distance,
            offset=point.offset,
            heading=np.arcsin(np.clip(point.slope / point.stretch, -1, 1)),
            curvature=point.curvature,
            speed=speed,
            acceleration=acceleration / point.stretch,
            slip_rate=np.zeros(len(speed)),
            violations=tuple(name for name, fails in failed.items() if fails),
            usage=float(point.usage[-1]),
        )
