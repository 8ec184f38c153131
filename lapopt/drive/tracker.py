"""The tracker: LQR steering, and cascaded position and speed loops with lead-lag compensation.

The structure is that of arXiv 2502.03974, which gives no gains. Here they follow from the car.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import Field

from lapopt.drive.curves import Lookup
from lapopt.drive.handling import Handling
from lapopt.drive.line import Line
from lapopt.drive.steering import LateralTask, Motion, SideForce, Steering
from lapopt.drive.trajectory import Trajectory, Waypoint
from lapopt.schema import Section
from lapopt.vehicle.physics import G

# For about so long, the measured speed is trusted above the measured position, s.
_TRUST_TIME = 0.3


class Tuning(Section):
    """What the tracker is told about its task. Times are in seconds."""

    step: float = Field(0.01, ge=1e-3, le=0.05)
    steer_lag: float = Field(0.02, ge=0, le=0.5)
    pedal_lag: float = Field(0.02, ge=0, le=1)
    headroom: float = Field(0.5, ge=0, le=1)
    """The share of the grip that the trajectory leaves free for catching up."""
    compensation: bool = True
    dead_band: float = Field(0.5, ge=0)
    closing_time: float = Field(1.0, gt=0)


class CarState(NamedTuple):
    """What the tracker measures: the pose relative to the line, and the motion in body axes."""

    distance: float
    offset: float
    heading: float
    vx: float
    vy: float
    yaw_rate: float
    ay: float
    """What an accelerometer at the centre of gravity reads."""
    steer: float
    """Where the steering is now."""

    @property
    def side_slip(self) -> float:
        return math.atan2(self.vy, max(self.vx, 1e-3))


class Command(NamedTuple):
    steer: float
    """The angle in rad; for a particle, the side force in N."""
    force: float
    lateral_error: float
    """Positive to the left of the path."""
    lead: float
    """How far the car is ahead of where it should be at this time. A lag is negative."""
    judgement: str
    """`lead` or `lag` beyond the dead band, or else `on time`."""


@dataclass
class Pid:
    """Its integral part is bounded, so that it cannot wind up."""

    proportional: float
    integral: float
    derivative: float
    step: float
    most_stored: float
    stored: float = 0.0
    last: float | None = None

    def __call__(self, error: float) -> float:
        change, self.last = (0.0 if self.last is None else error - self.last), error
        self.stored = _within(self.stored + self.integral * error * self.step, self.most_stored)
        return self.proportional * error + self.stored + self.derivative * change / self.step


class Speedometer:
    """The measured speed, less the slow part of its disagreement with the measured position."""

    def __init__(self, line: Line, step: float) -> None:
        self._line, self._step, self._bias = line, step, 0.0
        self._last: tuple[float, float] | None = None

    def __call__(self, state: CarState) -> float:
        speed = math.copysign(math.hypot(state.vx, state.vy), state.vx)
        along = state.vx * math.cos(state.heading) - state.vy * math.sin(state.heading)
        turn = float(self._line.rate[self._line.nearest(state.distance), 2])
        progress = along / max(1 - state.offset * turn, 0.1)
        if self._last:
            error = (progress + self._last[1]) / 2 - (state.distance - self._last[0]) / self._step
            # A jump of the position is not taken for an error of the speed.
            self._bias += (_within(error, 0.1 * abs(speed)) - self._bias) * self._step / _TRUST_TIME
        self._last = state.distance, progress
        return speed - self._bias


class Tracker:
    """Call `step` once every `tuning.step`. The trajectory may change from call to call."""

    def __init__(self, line: Line, handling: Handling, tuning: Tuning | None = None) -> None:
        self.tuning = tuning = tuning or Tuning()
        self.line, self._mass, self._gravity = line, handling.mass, (G * line.up[:, :2]).tolist()
        self._resistance = Lookup(handling.speeds, handling.resistance[:, None].tolist())
        # A command takes effect over the step that follows it.
        self._steer_lag = tuning.steer_lag + tuning.step
        self._pedal_lag = tuning.pedal_lag + tuning.step
        self._steering = (
            Steering(handling, self._steer_lag, tuning.step)
            if handling.axles
            else SideForce(handling, self._steer_lag)
        )
        self._speedometer = Speedometer(line, tuning.step)
        rate = min(4.0, 0.7 / self._pedal_lag)
        self._position = Pid(0.4 * rate, 0.005 * rate**2, 0.4, tuning.step, 0.1 * tuning.headroom)
        self._speed = Pid(rate, 0.1 * rate**2, 0.0, tuning.step, min(tuning.headroom, 0.03) * G)

    def step(self, time: float, state: CarState, trajectory: Trajectory) -> Command:
        """The steer and the force for a car in `state` at `time`."""
        speed = self._speedometer(state)
        here = trajectory.at_distance(state.distance)
        lead = state.distance - trajectory.at_time(time).distance
        climb, lean = self._gravity_along(here)
        task = self._lateral_task(state, speed, here, trajectory, lean)
        steer = self._steering.command(
            task, Motion(state.vx, state.vy, state.yaw_rate, state.ay, state.steer)
        )
        planned = trajectory.at_distance(state.distance + speed * self._pedal_lag).acceleration
        resistance = self._resistance(speed)[0] + climb + self._steering.cornering_drag
        force = self._mass * (planned + self._correction(lead, speed, here) + resistance)
        late = abs(lead) > self.tuning.dead_band
        judgement = ("lead" if lead > 0 else "lag") if late else "on time"
        return Command(steer, force * (1 - self._steering.sliding), task.error, lead, judgement)

    def _lateral_task(
        self, state: CarState, speed: float, here: Waypoint, trajectory: Trajectory, lean: float
    ) -> LateralTask:
        soon = trajectory.at_distance(state.distance + speed * self._steer_lag)
        course = state.heading + state.side_slip - here.heading
        return LateralTask(
            state.offset - here.offset,
            speed * math.sin(course),
            here.curvature,
            soon.curvature,
            here.curvature * speed**2 + lean,
            soon.curvature * speed**2 + lean,
            soon.slip_rate,
        )

    def _correction(self, lead: float, speed: float, here: Waypoint) -> float:
        """The acceleration that restores the timing. The speed aimed at belongs to the car's
        place, and not to the time, so that a late car still brakes where it should."""
        tuning = self.tuning
        # Speed costs grip by its square. Only a quarter of the headroom is spent on it.
        faster = min(self._position(-lead), tuning.headroom / 8 * here.speed)
        feedback = self._speed(here.speed + max(faster, -0.1 * here.speed) - speed)
        excess = lead - _within(lead, tuning.dead_band) if tuning.compensation else 0.0
        compensation = _within(-2 * excess / tuning.closing_time**2, tuning.headroom * G / 2)
        spare = (0.05 + tuning.headroom) * max(G, abs(here.acceleration))
        # Too fast is worse than too slow.
        return min(max(feedback + compensation, -2.5 * spare), spare)

    def _gravity_along(self, point: Waypoint) -> tuple[float, float]:
        """The specific force that holds a car against gravity, along and across the path."""
        x, y = self._gravity[self.line.nearest(point.distance)]
        cos, sin = math.cos(point.heading), math.sin(point.heading)
        return cos * x + sin * y, cos * y - sin * x


def _within(value: float, size: float) -> float:
    return -size if value < -size else size if value > size else value
