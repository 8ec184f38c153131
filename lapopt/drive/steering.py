"""Steering: LQR on the single-track model's errors, with feed-forward."""

import math
from operator import mul
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_continuous_are

from lapopt.arrays import Array
from lapopt.drive.curves import Lookup
from lapopt.drive.handling import Axles, Handling
from lapopt.vehicle.physics import G

# The design takes the tyres to have this share of their first stiffness, as in a hard corner.
_WORKING_STIFFNESS = 0.4
# Past this share of the peak slip angle, the rear axle counts as sliding.
_SLIDING = 1.2
_COUNTERSTEER = 0.7
# The path's bandwidth in units of √(g/wheelbase), and the observer's in units of that.
_BANDWIDTH, _OBSERVER = 2.0, 4.0
_YAW_WEIGHT = 9.0


class LateralTask(NamedTuple):
    """The errors from the path, and what it needs now and one actuator lag from now."""

    error: float
    error_rate: float
    curvature: float
    next_curvature: float
    acceleration: float
    """The specific force across the path."""
    next_acceleration: float
    slip_rate: float
    """The planned rate of the side slip, which the yaw rate makes up for."""


class Motion(NamedTuple):
    vx: float
    vy: float
    yaw_rate: float
    ay: float
    steer: float


class Steering:
    """Asks the front axle for a side force, and steers to the slip angle that gives it.

    The slip angle stays below its peak, and a sliding rear is caught by itself. Each axle's force
    is read from a rough tyre curve, which the measured accelerations keep correct.
    """

    def __init__(self, handling: Handling, lag: float, step: float) -> None:
        assert handling.axles
        self._axles = axles = handling.axles
        self._slowest, self._step = float(handling.speeds[0]), step
        bandwidth = min(_BANDWIDTH * math.sqrt(G / axles.wheelbase), 0.4 / lag)
        stiffness = np.column_stack([axles.front_stiffness, axles.rear_stiffness])
        gains = [
            lqr_gains(axles, speed, both, lag, min(bandwidth, 0.7 * speed / axles.wheelbase))
            for speed, both in zip(handling.speeds, _WORKING_STIFFNESS * stiffness, strict=True)
        ]
        self._schedule = Lookup(handling.speeds, np.hstack([stiffness, gains]).tolist())
        self._learning = min(_OBSERVER * bandwidth * step, 0.5)
        self._biases, self._last_yaw_rate = [0.0, 0.0], math.nan
        self.cornering_drag = 0.0
        """The deceleration that the slip angles cause, m/s²."""
        self.sliding = 0.0
        """From 0 while the rear axle grips, to 1 once it is far past its peak."""

    def command(self, task: LateralTask, motion: Motion) -> float:
        axles, speed = self._axles, max(motion.vx, self._slowest)
        cf, cr, *gains = self._schedule(speed)
        course = math.atan((motion.vy + axles.to_front * motion.yaw_rate) / speed)
        rear_slip = math.atan((axles.to_rear * motion.yaw_rate - motion.vy) / speed)
        front_slip = motion.steer - course
        front, rear = self._axle_forces(
            motion, cf * self._curve(front_slip), cr * self._curve(rear_slip)
        )
        self.cornering_drag = max(front * front_slip + rear * rear_slip, 0.0)
        excess = max(abs(rear_slip) - _SLIDING * axles.peak_slip, 0.0)
        self.sliding = min(excess / (0.6 * axles.peak_slip), 1.0)

        share = axles.to_rear / axles.wheelbase
        errors = (
            task.error,
            task.error_rate,
            motion.yaw_rate - task.curvature * speed + task.slip_rate,
            rear - (1 - share) * task.acceleration,
            front - share * task.acceleration,
        )
        wanted = share * task.next_acceleration - sum(map(mul, gains, errors))
        slip = self._inverse_curve((wanted + self._biases[0]) / cf)
        slip -= _COUNTERSTEER * math.copysign(excess, rear_slip)
        return course + slip + axles.wheelbase * (task.next_curvature - task.curvature)

    def _axle_forces(self, motion: Motion, *from_curves: float) -> list[float]:
        axles, change = self._axles, motion.yaw_rate - self._last_yaw_rate
        turning = 0.0 if math.isnan(change) else axles.gyration * change / self._step
        front = (axles.to_rear * motion.ay + turning) / axles.wheelbase
        for k, measured in enumerate((front, motion.ay - front)):
            self._biases[k] += self._learning * (from_curves[k] - measured - self._biases[k])
        self._last_yaw_rate = motion.yaw_rate
        return [force - bias for force, bias in zip(from_curves, self._biases, strict=True)]

    def _curve(self, slip: float) -> float:
        """Side force over stiffness. At the peak slip angle it is half that angle."""
        return slip / math.sqrt(1 + 3 * (slip / self._axles.peak_slip) ** 2)

    def _inverse_curve(self, force: float) -> float:
        peak = self._axles.peak_slip
        force = min(max(force, -peak / 2), peak / 2)
        return force / math.sqrt(1 - 3 * (force / peak) ** 2)


class SideForce:
    """For a particle the LQR of the double integrator is known in closed form."""

    cornering_drag = sliding = 0.0

    def __init__(self, handling: Handling, lag: float) -> None:
        self._mass, self._bandwidth = handling.mass, min(3.0, 0.3 / lag)

    def command(self, task: LateralTask, motion: Motion) -> float:
        rate = self._bandwidth
        return self._mass * (
            task.next_acceleration - rate**2 * task.error - math.sqrt(3) * rate * task.error_rate
        )


def lqr_gains(axles: Axles, speed: float, stiffness: Array, lag: float, bandwidth: float) -> Array:
    """The gains on (e, ė, yaw rate, rear force, front force), with forces per unit of mass.

    The input u is the front force asked for. The cost is (ω²e)² + (ωė)² + (3ωkr)² + (u + rear)²,
    for the bandwidth ω and the radius of gyration k.
    """
    _, rate, yaw, rear, front = np.eye(5)
    turning = (axles.to_front * front - axles.to_rear * rear) / axles.gyration
    slipping = yaw - (front + rear) / speed
    dynamics = np.array(
        [
            rate,
            front + rear,
            turning,
            stiffness[1] * (slipping + axles.to_rear * turning / speed),
            stiffness[0] * (slipping - axles.to_front * turning / speed) - front / lag,
        ]
    )
    weights = np.diag(
        [bandwidth**4, bandwidth**2, _YAW_WEIGHT * bandwidth**2 * axles.gyration, 1, 0]
    )
    cost = solve_continuous_are(dynamics, front[:, None] / lag, weights, 1.0, s=rear[:, None])
    return front @ cost / lag + rear
