"""A tracker, actuators and a car, run together."""

import math
from collections.abc import Callable

from lapopt.drive.history import History, Recorder
from lapopt.drive.plants import Actuator, Plant
from lapopt.drive.tracker import CarState, Command, Tracker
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
        self._force = Actuator(pedal, tuning.pedal_lag, tuning.step, force)
        self._recorder = Recorder(_UNITS | {x.name: x.unit for x in (pedal, self._turning)})
        self._steps = 0

    @property
    def time(self) -> float:
        return self._steps * self._tracker.tuning.step

    def step(self, trajectory: Trajectory) -> None:
        """One cycle of the tracker. Raises SolveError if the car spins or is far off the road."""
        state, time, line = self.plant.state, self.time, self._tracker.line
        told = self._sensor(time, state) if self._sensor else state
        command = self._tracker.step(time, told, trajectory)
        self._record(state, command)
        if abs(state.heading) > _SPUN or abs(command.lateral_error) > line.width:
            raise self._failure(
                "the car spun" if abs(state.heading) > _SPUN else "the car ran off the road"
            )
        controls = self._steer.follow(command.steer), self._force.follow(command.force)
        self.plant.step(self._tracker.tuning.step, *controls)

    def follow(self, trajectory: Trajectory, distance: float) -> History:
        """Run until the car is past `distance`. Raises SolveError if it does not get there."""
        patience = 2 * trajectory.at_distance(distance).time + 10
        arrived = False
        while not arrived:
            if self.time > patience:
                raise self._failure("the car did not arrive")
            # A step records the state that it starts from.
            arrived = self.plant.state.distance >= distance
            self.step(trajectory)
        return self.history()

    def history(self) -> History:
        return self._recorder.history()

    def _record(self, state: CarState, command: Command) -> None:
        sample = {
            "t": self.time,
            "distance": state.distance,
            "offset": state.offset,
            "heading": state.heading,
            "v": math.hypot(state.vx, state.vy),
            "lateral_error": command.lateral_error,
            "lead": command.lead,
            "side_slip": state.side_slip,
            "yaw_rate": state.yaw_rate,
            "force": self._force.value,
            self._turning.name: state.steer,
        }
        self._recorder.add({**sample, **self.plant.readings()})
        self._steps += 1

    def _failure(self, cause: str) -> SolveError:
        distance = self.plant.state.distance
        message = f"{cause} after {self.time:.2f} s, {distance:.0f} m along the line"
        return SolveError(message, distance=distance, last_iterate=self.history().columns())
