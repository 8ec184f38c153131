"""The planner's candidate speeds: polynomials that scale a reference profile."""

from typing import NamedTuple

import numpy as np

from lapopt.arrays import Array
from lapopt.drive.profile import Profile


def _shapes() -> Array:
    """Rows of (end ratio, the share of the horizon in which it is reached, whether it stops)."""
    gentle, brisk = 1 - 0.85 * np.linspace(0, 1, 19) ** 2, 1 - 0.7 * np.linspace(0, 1, 12) ** 1.5
    stops = np.geomspace(0.9, 0.06, 7)
    return np.array(
        [*((x, 1, 0) for x in gentle), *((x, 0.35, 0) for x in brisk), *((0, x, 1) for x in stops)]
    )


_SHAPES, _STOP_GAIN, _STOPPING_ROOM = _shapes(), 0.4, 1.3
BRAKING_RESERVES = (0.7, 0.2)
"""The last candidates brake with all the grip but these shares of the reserve."""
COUNT = len(_SHAPES) + len(BRAKING_RESERVES)


class Speeds(NamedTuple):
    """A row for each candidate, and a column for each of its points."""

    distance: Array
    speed: Array
    acceleration: Array


class _Shape(NamedTuple):
    end: Array
    blend: Array
    """Falls from 1 to 0, with `slope` per horizon."""
    slope: Array
    gain: Array

    def applied(
        self, value: Array, rate: Array, start: float, horizon: float
    ) -> tuple[Array, Array]:
        """A reference and its rate, taken from `start` times itself to `end` times itself.

        The fading part shrinks with the reference, to keep to its braking. It grows only by `gain`,
        so that a slower candidate also accelerates more gently, even from rest.
        """
        follows = np.where(
            (value > value[:, :1]) | ((value == value[:, :1]) & (rate > 0)), self.gain, 1
        )
        fading, change = value[:, :1] + follows * (value - value[:, :1]), start - self.end
        fading_rate = self.blend * follows * rate + self.slope * fading / horizon
        result = self.end * value + change * self.blend * fading
        return np.maximum(result, 0), self.end * rate + change * fading_rate


class SpeedSamples:
    """The speed goes by a polynomial from the present one to a share of the reference's.

    Spatial sampling takes the reference at the same place, so braking points and apexes stay put.
    Temporal sampling takes it at the same time. Either looks as far as the reference gets within
    `horizon` seconds, and in any case well past the stopping distance.
    """

    def __init__(
        self, reference: Profile, braking: list[Profile], horizon: float, temporal: bool
    ) -> None:
        self._reference, self._braking, self._temporal = reference, braking, temporal
        self._times = reference.time[np.isfinite(reference.time)]
        self._start, places = reference.distance[0], reference.distance[: len(self._times)]
        stop = self._start + _STOPPING_ROOM * (braking[0].distance[-1] - self._start)
        self._duration = min(max(horizon, np.interp(stop, places, self._times)), self._times[-1])
        self.reach = max(float(self._at_time(self._duration, places)) - self._start, 1e-6)
        """The distance that the reference covers."""
        self._ratio = (braking[0].speed[0] + 1e-9) / (reference.speed[0] + 1e-9)

    def all(self, points: int, run_out: float) -> Speeds:
        """Each planned stop gets `run_out` more metres, so that it is not made in a dead end."""
        scaled = self._scaled(_SHAPES, points)
        scaled.distance[:, -1] += run_out * _SHAPES[:, 2]
        return Speeds(
            *map(np.vstack, zip(scaled, *(_sampled(x, points) for x in self._braking), strict=True))
        )

    def one(self, index: int, points: int) -> Speeds:
        if index < len(_SHAPES):
            return self._scaled(_SHAPES[[index]], points)
        return _sampled(self._braking[index - len(_SHAPES)], points)

    def costs(self) -> Array:
        """The mean squared shortfall from the reference. Stops cost more, the sooner they come."""
        end, span, stops = _SHAPES.T
        short, start = 1 - end, self._ratio - end
        cruising = short**2 + span * (start**2 / 5 - 2 * short * start / 3)
        return np.append(np.where(stops, 2 - span, cruising), [2] * len(BRAKING_RESERVES))

    def _scaled(self, shapes: Array, points: int) -> Speeds:
        end, span, stops = shapes.T[:, :, None]
        share = np.linspace(0, 1, points) * np.where(stops, span, 1)
        left = np.maximum(1 - share / span, 0)
        # A stop is a steady deceleration. Other changes begin at once and end smoothly.
        blend, slope = np.where(stops, left, left**2), np.where(stops, -1, -2 * left) / span
        shape = _Shape(end, blend, slope, _STOP_GAIN * stops)
        return self._in_time(share, shape) if self._temporal else self._in_space(share, shape)

    def _in_space(self, share: Array, shape: _Shape) -> Speeds:
        """The polynomial acts on V², which is regular at rest."""
        distance = self._start + share * self.reach
        square, acceleration = _along(self._reference, distance)
        squared = shape._replace(end=shape.end**2)
        square, rate = squared.applied(square, acceleration, self._ratio**2, 2 * self.reach)
        return Speeds(distance, np.sqrt(square), rate)

    def _in_time(self, share: Array, shape: _Shape) -> Speeds:
        time, reference = share * self._duration, self._reference
        speed, rate = (self._at_time(time, x) for x in (reference.speed, reference.acceleration))
        speed, acceleration = shape.applied(speed, rate, self._ratio, max(self._duration, 1e-9))
        covered = np.diff(time) * (speed[:, 1:] + speed[:, :-1]) / 2
        distance = self._start + np.insert(covered.cumsum(axis=1), 0, 0, axis=1)
        return Speeds(distance, speed, acceleration)

    def _at_time(self, time: Array | float, values: Array) -> Array:
        return np.asarray(np.interp(time, self._times, values[: len(self._times)]))


def _sampled(profile: Profile, points: int) -> Speeds:
    distance = np.linspace(profile.distance[0], profile.distance[-1], points)[None]
    square, acceleration = _along(profile, distance)
    return Speeds(distance, np.sqrt(square), acceleration)


def _along(profile: Profile, distance: Array) -> tuple[Array, Array]:
    square, rate = (
        np.interp(distance, profile.distance, x) for x in (profile.speed**2, profile.acceleration)
    )
    return square, rate
