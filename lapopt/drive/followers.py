"""Two ways to follow a plan for one planning cycle: exactly, or with the tracker and a car."""

import math

import numpy as np

from lapopt.arrays import Array
from lapopt.drive.closed_loop import ClosedLoop
from lapopt.drive.handling import Handling
from lapopt.drive.history import History, Recorder
from lapopt.drive.line import Line
from lapopt.drive.plan import Plan
from lapopt.drive.planner import Place
from lapopt.drive.plants import CoupledCar, PlanarDoubleTrack
from lapopt.drive.tracker import CarState, Tracker, Tuning
from lapopt.vehicle.envelope import Envelope

CYCLE = 0.1
_SAMPLES = 5
_UNITS = {"t": "s", "distance": "m", "offset": "m", "heading": "rad", "v": "m/s"}


class PerfectFollower:
    def __init__(self, distance: float, speed: float):
        self.place = Place(distance, 0.0, 0.0, speed)
        self._recorder = Recorder(_UNITS)
        self._record(0.0)

    def follow(self, plan: Plan, end: float) -> bool:
        """Whether the car has reached `end`."""
        for time in (plan.time[0] + CYCLE * np.arange(1, _SAMPLES + 1) / _SAMPLES).tolist():
            point = plan.at_time(time)
            self.place = Place(point.distance, point.offset, point.heading, point.speed)
            arrived = point.distance >= end - 1e-6
            self._record(point.time if arrived else time)
            if arrived:
                return True
        return False

    def history(self) -> History:
        return self._recorder.history()

    def _record(self, time: float) -> None:
        self._recorder.add({"t": time, "v": self.place.speed, **self.place._asdict()})


class DynamicFollower:
    """The planar double-track car on the road coupler."""

    def __init__(self, line: Line, envelope: Envelope, grip: Array, distance: float, speed: float):
        self._car = PlanarDoubleTrack(envelope.car)
        handling, tuning = Handling.of(self._car.model, envelope.top_speed), Tuning(headroom=0.1)
        assert handling.axles
        curvature = float(line.sample(line.rate[:, 2], distance))
        motion = speed, 0.0, curvature * speed, 0.0, curvature * handling.axles.wheelbase
        self._plant = CoupledCar(self._car, line, CarState(distance, 0.0, 0.0, *motion), grip=grip)
        self._loop = ClosedLoop(self._plant, Tracker(line, handling, tuning), self._car.model)
        self._steps = round(CYCLE / tuning.step)

    @property
    def place(self) -> Place:
        state = self._plant.state
        slip = math.atan2(state.vy, max(state.vx, 1.0))
        return Place(
            state.distance,
            state.offset,
            state.heading + slip,
            max(math.copysign(math.hypot(state.vx, state.vy), state.vx), 0),
        )

    def follow(self, plan: Plan, end: float) -> bool:
        for _ in range(self._steps):
            arrived = self._plant.state.distance >= end
            self._loop.step(plan)
            if arrived:
                return True
        return False

    def history(self) -> History:
        return self._loop.history()
