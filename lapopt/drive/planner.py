"""The sampling planner, after Ögretmen et al. (2024) and Langmann et al. (arXiv 2505.05157)."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from lapopt.arrays import Array
from lapopt.drive.detours import detours
from lapopt.drive.line import Line
from lapopt.drive.obstacles import Obstacle
from lapopt.drive.paths import Paths, Point, Start
from lapopt.drive.plan import Candidate, Plan, Situation
from lapopt.drive.profile import Profile, SpeedProfiler
from lapopt.drive.screening import FINE_POINTS, Screening
from lapopt.drive.speed_samples import BRAKING_RESERVES, Speeds, SpeedSamples
from lapopt.errors import InputError
from lapopt.schema import Section, any_case
from lapopt.vehicle.envelope import Envelope

_PROFILE_NODES = 600
# The profile leaves this much of the engine and the brakes for the longer way round an obstacle.
_PEDAL_SHARE = 0.98
_SLIGHTLY_FAST = 1.05


class Planning(Section):
    """The horizon and the gaps follow from the road's width unless they are given."""

    sampling: Literal["spatial", "temporal"] = "spatial"
    profile: Literal["online", "offline"] = "online"
    reserve: float = Field(0.1, ge=0.01, le=0.9)
    """The share of the grip that the profile leaves. Candidates may use half of it."""
    horizon: float | None = Field(None, ge=0.2, le=20)
    edge_gap: float | None = Field(None, ge=0)
    obstacle_gap: float | None = Field(None, ge=0)

    _words = any_case("sampling", "profile")


class Place(NamedTuple):
    """The car relative to the line. `heading` is that of its velocity."""

    distance: float
    offset: float
    heading: float
    speed: float


class Planner:
    """Tries 40 speed curves on each of 30 paths, and returns the cheapest that passes every check.

    It remembers its last plan, and continues that smoothly while the car stays close to it.
    """

    def __init__(self, line: Line, envelope: Envelope, planning: Planning | None = None) -> None:
        self.line, self.planning = line, planning or Planning()
        asked, width = self.planning, line.width
        self._horizon = asked.horizon or min(4.0, 1.3 * width**0.5)
        self._gap = 0.05 * width if asked.obstacle_gap is None else asked.obstacle_gap
        edge_gap = 0.02 * width if asked.edge_gap is None else asked.edge_gap
        self._paths = Paths(line, envelope, edge_gap)
        pedals = {name: _PEDAL_SHARE * getattr(envelope, name) for name in ("engine", "brakes")}
        self._profiler = SpeedProfiler(line, replace(envelope, **pedals))
        self._lookahead = max(_PROFILE_NODES * line.step, 1.5 * self._horizon * envelope.top_speed)
        self._share = 1 - asked.reserve
        self._offline = self._profiler.lap(self._share) if asked.profile == "offline" else None
        self._last: tuple[Plan, Candidate] | None = None

    def reset(self) -> None:
        """Forget the last plan."""
        self._last = None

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
        situation = Situation(self._paths, time, obstacles, np.asarray(grip, float), self._gap)
        place, kept = self._continued(place)
        screening = self._screen(situation, place, kept, speed_limit)
        for candidate in self._in_order(screening, place, kept):
            plan = situation.check(candidate)
            if not plan.emergency:
                break
        self._last = plan, candidate
        return plan

    def _continued(self, place: Place) -> tuple[Place, Candidate | None]:
        """Near the last plan, its path and speed are kept: the tracker corrects small errors."""
        if self._last is None:
            return place, None
        plan, candidate = self._last
        planned = plan.at_distance(place.distance)
        if (
            max(abs(planned.distance - place.distance), abs(planned.offset - place.offset))
            > 0.1 * self.line.width
        ):
            return place, None
        close = abs(planned.speed - place.speed) < 0.03 * planned.speed
        return place._replace(speed=planned.speed) if close else place, candidate

    def _screen(
        self, situation: Situation, place: Place, kept: Candidate | None, limit: ArrayLike | None
    ) -> Screening:
        grip, state = situation.grip, (place.distance, place.speed)
        sight = self._profiler.sight(*state, self._lookahead, self._share * grip)
        shares = (1 - part * self.planning.reserve for part in BRAKING_RESERVES)
        braking = [self._profiler.braking(*state, sight, share * grip) for share in shares]
        reference = self._reference(place, sight, self._share * grip, limit)
        temporal = self.planning.sampling == "temporal"
        samples = SpeedSamples(reference, braking, self._horizon, temporal)
        fine = self._paths.rows(samples.one(0, FINE_POINTS), situation.grip)
        start = self._start(place, kept, fine[:1])
        span = max(min(samples.reach, place.speed * self._horizon), 3 * self.line.width)
        paths = self._paths.candidates(fine, start, span)
        if kept:
            paths[0] = kept.path
        standing = situation.standing(place.distance, samples.reach, self._horizon)
        paths = np.vstack([paths, detours(standing, start, samples.reach)])
        return Screening(situation, standing, paths, samples, fine, (1 + self._share) / 2)

    def _start(self, place: Place, kept: Candidate | None, row: Array) -> Start:
        if kept:
            point = Point(*self._paths.follow(kept.path, row)[0])
            return Start(place.distance, point.offset, point.slope, point.bend)
        forward = 1 - place.offset * float(self.line.sample(self.line.rate[:, 2], place.distance))
        return Start(place.distance, place.offset, np.tan(place.heading) * forward, 0.0)

    def _reference(
        self, place: Place, sight: float, grip: Array, limit: ArrayLike | None
    ) -> Profile:
        if self._offline:
            if limit is not None:
                raise InputError("only the online profile takes one", place="speed_limit")
            return self._offline.ahead_of(place.distance, self.line, sight)
        profile = self._profiler.profile(place.distance, place.speed, sight, grip, limit)
        # The candidates shed a small excess within the reserve.
        slight = place.speed <= _SLIGHTLY_FAST * profile.lawful[0]
        return replace(profile, speed=profile.lawful) if slight else profile

    def _in_order(
        self, screening: Screening, place: Place, kept: Candidate | None
    ) -> Iterator[Candidate]:
        """New candidates, then the rest of the last plan, and at last the least harmful one."""
        yield from screening.best()
        if kept and (rest := _rest_of(kept.speeds, place)):
            yield Candidate(kept.path, rest)
        yield screening.least_harmful()


def _rest_of(speeds: Speeds, place: Place) -> Speeds | None:
    """The points still ahead, if the car is on them and they end at rest or are a third of all."""
    distance, speed, acceleration = (x[0] for x in speeds)
    first = int(np.searchsorted(distance, place.distance, "right"))
    enough = len(distance) - first >= (FINE_POINTS // 3 if speed[-1] else 1)
    planned = np.interp(place.distance, distance, speed**2) ** 0.5
    if not (enough and abs(planned - place.speed) < 1e-6):
        return None
    now = place.distance, place.speed, np.interp(place.distance, distance, acceleration)
    return Speeds(
        *(np.append(x, rest[0, first:])[None] for x, rest in zip(now, speeds, strict=True))
    )
