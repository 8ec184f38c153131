"""The sampling planner, after Ögretmen et al. (2024) and Langmann et al. (arXiv 2505.05157)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from lapopt.arrays import Array
from lapopt.drive.line import Line
from lapopt.drive.obstacles import Footprints, Obstacle, encounter
from lapopt.drive.paths import Paths, Point
from lapopt.drive.profile import Profile, SpeedProfiler
from lapopt.drive.screening import FINE_POINTS, Screening
from lapopt.drive.speed_samples import COUNT, Speeds, SpeedSamples
from lapopt.drive.trajectory import Trajectory
from lapopt.errors import InputError
from lapopt.schema import Section
from lapopt.vehicle.envelope import Envelope

_PROFILE_NODES = 600
# The profile leaves this much of the engine and the brakes for the longer way round an obstacle.
_PEDAL_SHARE = 0.98
_SLIGHTLY_FAST = 1.05
_CLOSENESS_WEIGHT, _HARM_OF_CONTACT = 30.0, 10.0
_FOR_EMERGENCY = 150


class Planning(Section):
    """Lengths that are left out follow from the road's width, and the horizon likewise."""

    sampling: Literal["spatial", "temporal"] = "spatial"
    profile: Literal["online", "offline"] = "online"
    reserve: float = Field(0.1, ge=0.01, le=0.9)
    """The share of the grip that the profile leaves for swerving."""
    horizon: float | None = Field(None, ge=0.2, le=20)
    edge_gap: float | None = Field(None, ge=0)
    obstacle_gap: float | None = Field(None, ge=0)


class Place(NamedTuple):
    """The car relative to the line. `heading` is that of its velocity."""

    distance: float
    offset: float
    heading: float
    speed: float


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Trajectory):
    violations: tuple[str, ...]
    """Of `envelope`, `edge` and `collision`, the checks that the plan fails."""
    clearance: float
    usage: float
    """The greatest use of the envelope, where 1 is its boundary."""
    reference: Profile

    @property
    def emergency(self) -> bool:
        """No candidate passed, and this is the one that does the least harm."""
        return bool(self.violations)


class Planner:
    """Tries 40 speed curves on each of 30 paths, and returns the cheapest that passes every check.

    It remembers its last plan, and continues that smoothly while the car stays close to it.
    """

    def __init__(self, line: Line, envelope: Envelope, planning: Planning | None = None) -> None:
        self.line, self.planning = line, planning or Planning()
        self._car, asked = envelope.car, self.planning
        self._horizon = asked.horizon or min(4.0, 1.3 * line.width**0.5)
        self._gap = 0.05 * line.width if asked.obstacle_gap is None else asked.obstacle_gap
        self._paths = Paths(
            line, envelope, 0.02 * line.width if asked.edge_gap is None else asked.edge_gap
        )
        pedals = {name: _PEDAL_SHARE * getattr(envelope, name) for name in ("engine", "brakes")}
        self._profiler = SpeedProfiler(line, replace(envelope, **pedals))
        self._lookahead = max(_PROFILE_NODES * line.step, 1.5 * self._horizon * envelope.top_speed)
        self._offline = (
            self._profiler.lap(1 - asked.reserve) if asked.profile == "offline" else None
        )
        self._last: tuple[Plan, Array] | None = None

    def reset(self) -> None:
        """Forget the last plan."""
        self._last = None

    def reference(
        self,
        distance: float,
        speed: float,
        grip: ArrayLike = 1.0,
        speed_limit: ArrayLike | None = None,
    ) -> Profile:
        """The profile that candidates scale. The offline one knows neither the speed nor the grip."""
        if self._offline:
            return _ahead_of(self._offline, self.line, distance, self._lookahead)
        spared = (1 - self.planning.reserve) * np.asarray(grip)
        profile = self._profiler.profile(distance, speed, self._lookahead, spared, speed_limit)
        if speed > _SLIGHTLY_FAST * profile.ceiling[0]:
            return profile
        # A small excess is shed within the reserve.
        return replace(profile, speed=np.minimum(profile.speed, profile.ceiling))

    def plan(
        self,
        time: float,
        place: Place,
        obstacles: Sequence[Obstacle] = (),
        grip: ArrayLike = 1.0,
        speed_limit: ArrayLike | None = None,
    ) -> Plan:
        """`grip` and `speed_limit` are those of `SpeedProfiler`. Raises InputError."""
        if not (np.isfinite([time, *place]).all() and abs(place.heading) < np.pi / 2):
            raise InputError("the car's place must be finite, and it must face along the line")
        grip, (place, kept) = np.asarray(grip, dtype=float), self._continued(place)
        reference = self.reference(place.distance, place.speed, grip, speed_limit)
        spared = (1 - self.planning.reserve) * grip
        braking = self._profiler.braking(place.distance, place.speed, self._lookahead, spared)
        samples = SpeedSamples(
            reference, braking, self._horizon, self.planning.sampling == "temporal"
        )
        fine = self._paths.rows(samples.one(0, FINE_POINTS), grip)
        paths = self._candidate_paths(place, kept, fine, samples.reach)
        for choice in self._choices(
            time, Screening(self._paths, paths, samples, fine, grip), obstacles
        ):
            path, curve = divmod(choice, COUNT)
            speeds = samples.one(curve, FINE_POINTS)
            plan = self._verified(time, paths[path], speeds, obstacles, grip, reference)
            if not plan.emergency:
                break
        self._last = plan, paths[path]
        return plan

    def _continued(self, place: Place) -> tuple[Place, Array | None]:
        """Near the last plan, its path and speed are kept: the tracker corrects small errors."""
        if self._last is None:
            return place, None
        plan, path = self._last
        planned, near = plan.at_distance(place.distance), 0.1 * self.line.width
        if (
            abs(planned.distance - place.distance) > 1e-9
            or abs(planned.offset - place.offset) > near
        ):
            return place, None
        speed = np.interp(place.distance, plan.distance, plan.speed**2) ** 0.5
        close = abs(speed - place.speed) < 0.03 * speed
        return place._replace(speed=speed) if close else place, path

    def _candidate_paths(
        self, place: Place, kept: Array | None, fine: Array, reach: float
    ) -> Array:
        start = place.offset, np.tan(place.heading) * (1 - place.offset * fine[0, 2]), 0.0
        if kept is not None:
            point = Point(*self._paths.follow(kept, fine[:1])[0])
            start = point.offset, point.slope, point.bend
        span = max(min(reach, place.speed * self._horizon), 3 * self.line.width)
        paths = self._paths.candidates(fine, start, span)
        if kept is not None:
            paths[0] = kept
        return paths

    def _choices(
        self, time: float, screening: Screening, obstacles: Sequence[Obstacle]
    ) -> Iterator[int]:
        """Candidates that passed, from the cheapest on in growing strides, then the least harmful."""
        passed = np.flatnonzero(screening.harm == 0)
        closeness, impact = self._encounters(time, *screening.select(passed), obstacles)
        order = np.argsort(screening.cost[passed] + _CLOSENESS_WEIGHT * closeness)
        ranked = passed[order[impact[order] == 0]].tolist()
        # Neighbours in cost tend to fail the fine check alike.
        strides = [2**k - 1 for k in range(len(ranked).bit_length())]
        yield from (ranked[k] for k in strides)
        yield from ranked[-1:]
        pool = np.sort(np.argsort(screening.harm)[: len(passed) + _FOR_EMERGENCY])
        impact = self._encounters(time, *screening.select(pool), obstacles)[1]
        harm = screening.harm[pool] + impact + _HARM_OF_CONTACT * (impact > 0)
        yield int(pool[np.argmin(harm - 1e-4 * (pool % COUNT))])

    def _encounters(
        self, time: float, distance: Array, point: Point, obstacles: Sequence[Obstacle]
    ) -> tuple[Array, Array]:
        """For each candidate, its closeness to all the obstacles and its hardest impact."""
        closeness, impact = np.zeros((2, len(distance)))
        if not (len(distance) and obstacles):
            return closeness, impact
        half_length, half_width = self._car.length / 2, self._car.width / 2
        turned = np.abs(point.slope) / point.stretch
        reach, breadth = half_length + half_width * turned, half_width + half_length * turned
        gaps = reach + 2 * self._gap + 1e-9, breadth + self._gap + 1e-9
        car = Footprints(time + point.time, distance, point.offset, point.stretch, *gaps)
        for obstacle in obstacles:
            near, hit = encounter(self.line, car, obstacle)
            closeness, impact = closeness + near, np.maximum(impact, hit)
        return closeness, impact

    def _verified(
        self,
        time: float,
        path: Array,
        speeds: Speeds,
        obstacles: Sequence[Obstacle],
        grip: Array,
        reference: Profile,
    ) -> Plan:
        """One candidate at its fine points, with every check made again."""
        points = self._paths.follow(path, self._paths.rows(speeds, grip)).T
        point, (distance, speed, acceleration) = Point(*points), (x[0] for x in speeds)
        impact = self._encounters(time, speeds.distance, Point(*points[:, None]), obstacles)[1]
        usage, clearance = float(point.usage[-1]), float(point.clearance[1:].min())
        failed = {"envelope": not usage <= 1, "edge": not clearance >= 0, "collision": impact.any()}
        return Plan(
            time + point.time,
            distance,
            point.offset,
            np.arcsin(np.clip(point.slope / point.stretch, -1, 1)),
            point.curvature,
            speed,
            acceleration / point.stretch,
            np.zeros(len(speed)),
            tuple(name for name, fails in failed.items() if fails),
            clearance,
            usage,
            reference,
        )


def _ahead_of(lap: Profile, line: Line, distance: float, horizon: float) -> Profile:
    """The part of a whole lap's profile that starts at `distance`."""
    first = int(distance / line.step + 1e-6)
    last = first + round(horizon / line.step)
    last = last if line.closed else max(min(last, len(line.distance) - 1), first + 1)
    places = np.append(distance, line.step * np.arange(first + 1, last + 1))
    return Profile(
        places, *(line.sample(x**2, places) ** 0.5 for x in (lap.speed, lap.ceiling, lap.cap))
    )
