"""A tracker, actuators and a car, run together."""

import math
from collections.abc import Callable

import numpy as np

from lapopt.drive.history import History
from lapopt.drive.plants import Actuator, Plant
from lapopt.drive.tracker import CarState, Tracker
from lapopt.drive.trajectory import Trajectory
from lapopt.errors import SolveError
from lapopt.vehicle.model import Model, Variable

Sensor = Callable[[float, CarState], CarState]
"""From the time and the true state to what the tracker is told."""

_UNITS = {
    **{"t": "s", "distance": "m", "offset": "m", "heading": "rad", "v": "m/s"},
    **{"lateral_error": "m", "lead": "m", "side_slip": "rad", "yaw_rate": "rad/s"},
    **{"ax": "m/s2", "ay": "m/s2", "az": "m/s2"},
}
_SPUN = 1.2


class ClosedLoop:
    """The actuators lag as the tracker's tuning says, within the bounds and rates of `model`."""

    def __init__(
        self,
        plant: Plant,
        tracker: Tracker,
        model: Model,
        force: float = 0.0,
        sensor: Sensor | None = None,
    ) -> None:
        self.plant, self._tracker, self._sensor = plant, tracker, sensor
        tuning, controls = tracker.tuning, {x.name: x for x in model.controls}
        self._turning = controls.get("side_force") or controls["steer"]
        self._steer = Actuator(self._turning, tuning.steer_lag, tuning.step, plant.state.steer)
        pedal = controls.get("force", Variable("force", "m/s2", 1.0))
        self._units = _UNITS | {x.name: x.unit for x in (pedal, self._turning)}
        self._force = Actuator(pedal, tuning.pedal_lag, tuning.step, force)
        self._samples: list[tuple[float, ...]] = []

    @property
    def time(self) -> float:
        return len(self._samples) * self._tracker.tuning.step

    def step(self, trajectory: Trajectory) -> None:
        """One cycle of the tracker. Raises SolveError if the car spins or is far off the road."""
        state, time, line = self.plant.state, self.time, self._tracker.line
        told = self._sensor(time, state) if self._sensor else state
        command = self._tracker.step(time, told, trajectory)
        speed, slip = math.hypot(state.vx, state.vy), math.atan2(state.vy, max(state.vx, 1e-3))
        errors = command.lateral_error, command.lead
        motion = slip, state.yaw_rate, *self.plant.readings().values()
        self._samples.append(
            (time, *state[:3], speed, *errors, *motion, self._force.value, state.steer)
        )
        if abs(state.heading) > _SPUN or abs(command.lateral_error) > line.width:
            raise self.failure(
                "the car spun" if abs(state.heading) > _SPUN else "the car ran off the road"
            )
        controls = self._steer.follow(command.steer), self._force.follow(command.force)
        self.plant.step(self._tracker.tuning.step, *controls)

    def follow(self, trajectory: Trajectory, distance: float) -> History:
        """Run until the car is past `distance`. Raises SolveError if it does not get there."""
        patience = 2 * trajectory.at_distance(distance).time + 10
        while not self._samples or self._samples[-1][1] < distance:
            if self.time > patience:
                raise self.failure("the car did not arrive")
            self.step(trajectory)
        return self.history()

    def history(self) -> History:
        units = self._units
        return History(dict(zip(units, np.array(self._samples).T, strict=True)), units)

    def failure(self, cause: str) -> SolveError:
        distance = self.plant.state.distance
        message = f"{cause} after {self.time:.2f} s, {distance:.0f} m along the line"
        return SolveError(message, distance=distance, last_iterate=self.history().columns())
