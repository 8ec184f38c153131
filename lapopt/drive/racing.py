"""Run a scenario: the planner in closed loop, with perfect tracking or with the dynamic car."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lapopt.arrays import Array
from lapopt.drive.followers import CYCLE, DynamicFollower, PerfectFollower
from lapopt.drive.history import History
from lapopt.drive.line import Line
from lapopt.drive.obstacles import Obstacle
from lapopt.drive.outcome import Outcome
from lapopt.drive.outlines import least_clearance, least_gap
from lapopt.drive.plan import Plan
from lapopt.drive.planner import Planner
from lapopt.drive.profile import SpeedProfiler
from lapopt.drive.scenario import Other, Scenario, load_scenario, problem_of
from lapopt.drive.trajectory import Trajectory
from lapopt.errors import InputError, blaming
from lapopt.files import PathLike
from lapopt.optimize.stage import Reporter
from lapopt.problem import Problem
from lapopt.solving import solve
from lapopt.vehicle.envelope import Envelope

_MARGIN_SHARE = 0.05
# A run ends once the car has stood this long, or has taken this many times a clear run's time.
_STANDING, _PATIENCE = 3.0, 20


@dataclass(frozen=True, eq=False, repr=False)
class Race(Outcome):
    line: Line
    plans: tuple[Plan, ...]
    obstacles: tuple[Obstacle, ...]
    size: tuple[float, float]
    """The car's length and width."""

    def outlines(self, times: Array) -> list[Array]:
        """The corners of the car, and then of each obstacle, at these times."""
        distance, offset, heading = (
            np.interp(times, self["t"], self[x]) for x in ("distance", "offset", "heading")
        )
        own = self.line.outlines(distance, offset, heading, self.size)
        return [own, *(obstacle.outlines(self.line, times) for obstacle in self.obstacles)]

    def plot(self) -> Any:
        from lapopt.output.drive_plots import plot_race

        return plot_race(self)


def race(
    scenario: PathLike, changes: Mapping[str, Any] | None = None, *, progress: Reporter = None
) -> Race:
    """Run a scenario file or a bundled scenario, with `changes` at dotted keys.

    `progress` is that of `solve`, for the racing line.
    Raises InputError for a bad scenario, and SolveError if the dynamic car spins.
    """
    loaded, file = load_scenario(scenario, changes)
    with blaming(file):
        return Course(problem_of(loaded, file), progress).run(loaded, file.stem)


class Course:
    """A car, its envelope and its racing line on one track, for any number of scenarios."""

    def __init__(self, problem: Problem, progress: Reporter = None) -> None:
        self.track, self.envelope = problem.track, Envelope.of(problem.vehicle)
        margin = _MARGIN_SHARE * self.track.width
        self.line = Line.of(solve(problem, model="point-mass", margin=margin, progress=progress))
        self.profiler = SpeedProfiler(self.line, self.envelope)
        self._planners: dict[Any, Planner] = {}

    def run(self, scenario: Scenario, name: str = "scenario") -> Race:
        """The scenario's own `track` and `vehicle` are not read."""
        line, grip, share = self.line, self._grip(scenario), 1 - scenario.planner.reserve
        clear, start = self.profiler.lap(share).speed, self._distance(scenario.start, "start")
        end = min(
            start + (scenario.distance or line.length), math.inf if line.closed else line.length
        )
        natural = float(line.sample(self.profiler.lap(share * grip).speed, start))
        speed = natural if scenario.speed is None else scenario.speed
        others = [
            self._obstacle(x, k, clear, end - start) for k, x in enumerate(scenario.obstacles)
        ]
        perfect = scenario.tracking == "perfect"
        follower = (
            PerfectFollower(start, speed)
            if perfect
            else DynamicFollower(line, self.envelope, grip, start, speed)
        )
        plans = tuple(self._drive(scenario, follower, others, grip, end, clear.mean()))
        history = self._channels(follower.history(), plans, grip, clear)
        size = self.envelope.car.length, self.envelope.car.width
        summary = _summary(history, line, plans, others, size, end, perfect)
        summary |= {"scenario": name, "tracking": scenario.tracking}
        summary |= scenario.planner.model_dump(include={"profile", "sampling"})
        return Race(history.channels, history.units, summary, line, plans, tuple(others), size)

    def _drive(
        self,
        scenario: Scenario,
        follower: DynamicFollower | PerfectFollower,
        obstacles: list[Obstacle],
        grip: Array,
        end: float,
        usual_speed: float,
    ) -> Iterator[Plan]:
        """Plan and follow, cycle after cycle, until the car arrives or is stuck."""
        planner, moved = self._planner(scenario), 0.0
        patience = _PATIENCE * (end - follower.place.distance) / usual_speed + _STANDING
        for cycle in range(math.ceil(patience / CYCLE)):
            time, pairs = CYCLE * cycle, zip(obstacles, scenario.obstacles, strict=True)
            known = [obstacle for obstacle, other in pairs if other.appears <= time + 1e-9]
            yield (plan := planner.plan(time, follower.place, known, grip))
            if follower.follow(plan, end) or time > moved + _STANDING:
                return
            moved = time if follower.place.speed > 0.01 * usual_speed else moved

    def _planner(self, scenario: Scenario) -> Planner:
        if scenario.planner not in self._planners:
            self._planners[scenario.planner] = Planner(self.line, self.envelope, scenario.planner)
        self._planners[scenario.planner].reset()
        return self._planners[scenario.planner]

    def _distance(self, s: float, place: str) -> float:
        if s >= self.track.length:
            raise InputError(f"the track is only {self.track.length:.1f} m long", place=place)
        return float(np.interp(s, self.line.station, self.line.distance))

    def _grip(self, scenario: Scenario) -> Array:
        s, grip = self.line.station, np.ones(len(self.line.station))
        for index, zone in enumerate(scenario.grip):
            self._distance(zone.start, f"grip.{index}.start")
            if zone.end < zone.start and not self.line.closed:
                raise InputError(
                    "on an open course, the end comes after the start", place=f"grip.{index}"
                )
            after, before = s >= zone.start, s <= zone.end
            grip[after | before if zone.end < zone.start else after & before] = zone.scale
        return grip

    def _obstacle(self, other: Other, index: int, clear: Array, span: float) -> Obstacle:
        line, car = self.line, self.envelope.car
        size = other.length or car.length, other.width or car.width
        start = self._distance(other.at, f"obstacles.{index}.at")
        if not other.pace:
            return Obstacle.steady(start, other.offset, *size)
        lap = Trajectory.along(line, other.pace * clear, math.ceil(2 * span / line.length) + 2)
        time = lap.time - lap.at_distance(start).time
        return Obstacle(time, lap.distance, np.full(len(time), other.offset), *size)

    def _channels(
        self, driven: History, plans: Sequence[Plan], grip: Array, clear: Array
    ) -> History:
        line, distance = self.line, driven["distance"]
        cycle = np.minimum((driven["t"] / CYCLE + 1e-6).astype(int), len(plans) - 1)
        more = {
            **dict(zip("xyz", line.place(distance, driven["offset"]).T, strict=True)),
            "clear_v": line.sample(clear, distance),
            "grip": line.sample(grip, distance),
            "emergency": np.array([float(plan.emergency) for plan in plans])[cycle],
        }
        units = dict(zip(more, ["m", "m", "m", "m/s", "", ""], strict=True))
        return History({**driven.channels, **more}, {**driven.units, **units})


def _summary(
    history: History,
    line: Line,
    plans: Sequence[Plan],
    obstacles: list[Obstacle],
    size: tuple[float, float],
    end: float,
    perfect: bool,
) -> dict[str, Any]:
    distance, arrived = history["distance"], history["distance"][-1] >= end - 1e-6
    gap, clearance = least_gap(history, line, obstacles, size), least_clearance(history, line, size)
    faults = {
        "collision": gap == 0,
        "left_the_track": clearance < 0,
        # Only perfect tracking would follow such a plan.
        "beyond_the_envelope": perfect and any("envelope" in plan.violations for plan in plans),
        "stopped": not arrived,
    }
    return {
        "status": next((name for name, found in faults.items() if found), "completed"),
        "time_s": float(np.interp(end, distance, history["t"])) if arrived else None,
        "distance_m": float(min(distance[-1], end) - distance[0]),
        "min_clearance_m": clearance,
        "min_obstacle_gap_m": gap,
        "plans": len(plans),
        "emergency_plans": sum(plan.emergency for plan in plans),
    }
