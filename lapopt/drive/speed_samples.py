"""The planner's candidate speeds: polynomials that scale a reference profile."""

from typing import NamedTuple

import numpy as np

from lapopt.arrays import Array
from lapopt.drive.profile import Profile


def _shapes() -> Array:
    """Rows of (end ratio, the share of the horizon in which it is reached, whether it stops)."""
    gentle, brisk = 1 - 0.85 * np.linspace(0, 1, 19) ** 2, 1 - 0.7 * np.linspace(0, 1, 12) ** 1.5
    stops = np.geomspace(0.9, 0.06, 8)
    return np.array(
        [*((x, 1, 0) for x in gentle), *((x, 0.35, 0) for x in brisk), *((0, x, 1) for x in stops)]
    )


_SHAPES = _shapes()
COUNT = len(_SHAPES) + 1
"""The last candidate is the hardest braking."""


class Speeds(NamedTuple):
    """A row for each candidate, and a column for each of its points."""

    distance: Array
    speed: Array
    acceleration: Array


class SpeedSamples:
    """The speed is the reference's times a ratio that goes from the present one to an end value.

    Spatial sampling takes the reference at the same place, so braking points and apexes stay put.
    Temporal sampling takes it at the same time. Either looks as far as the reference gets within
    `horizon` seconds.
    """

    def __init__(
        self, reference: Profile, braking: Profile, horizon: float, temporal: bool
    ) -> None:
        self._reference, self._braking, self._temporal = reference, braking, temporal
        self._times = reference.time[np.isfinite(reference.time)]
        self._start, self._duration = reference.distance[0], min(horizon, self._times[-1])
        self.reach = max(self._at_time(self._duration, reference.distance) - self._start, 1e-6)
        """The distance that the reference covers."""
        self._ratio = (braking.speed[0] + 1e-9) / (reference.speed[0] + 1e-9)

    def all(self, points: int) -> Speeds:
        parts = self._scaled(_SHAPES, points), self._hardest(points)
        return Speeds(*map(np.vstack, zip(*parts, strict=True)))

    def one(self, index: int, points: int) -> Speeds:
        return (
            self._scaled(_SHAPES[[index]], points)
            if index < len(_SHAPES)
            else self._hardest(points)
        )

    def costs(self) -> Array:
        """The mean squared shortfall from the reference. Stops cost more, the sooner they come."""
        end, span, stops = _SHAPES.T
        short, start = 1 - end, self._ratio - end
        cruising = short**2 + span * (start**2 / 5 - 2 * short * start / 3)
        return np.append(np.where(stops, 2 - span, cruising), 2)

    def _scaled(self, shapes: Array, points: int) -> Speeds:
        end, span, stops = shapes.T[:, :, None]
        share = np.linspace(0, 1, points) * np.where(stops, span, 1)
        left = np.maximum(1 - share / span, 0)
        # A stop is a steady deceleration. Other changes begin at once and end smoothly.
        blend, slope = np.where(stops, left, left**2), np.where(stops, -1, -2 * left) / span
        return (self._in_time if self._temporal else self._in_space)(share, end, blend, slope)

    def _in_space(self, share: Array, end: Array, blend: Array, slope: Array) -> Speeds:
        """The polynomial scales V², which is regular at rest."""
        distance, change = self._start + share * self.reach, self._ratio**2 - end**2
        square, acceleration = _along(self._reference, distance)
        ratio = end**2 + change * blend
        gain = square * change * slope / (2 * self.reach)
        return Speeds(distance, np.sqrt(square * ratio), acceleration * ratio + gain)

    def _in_time(self, share: Array, end: Array, blend: Array, slope: Array) -> Speeds:
        time, change, reference = share * self._duration, self._ratio - end, self._reference
        speed, acceleration = (
            self._at_time(time, x) for x in (reference.speed, reference.acceleration)
        )
        ratio, gain = end + change * blend, speed * change * slope / max(self._duration, 1e-9)
        covered = (
            np.diff(self._at_time(time, reference.distance)) * (ratio[:, 1:] + ratio[:, :-1]) / 2
        )
        distance = self._start + np.insert(covered.cumsum(axis=1), 0, 0, axis=1)
        return Speeds(distance, speed * ratio, acceleration * ratio + gain)

    def _hardest(self, points: int) -> Speeds:
        braking = self._braking
        distance = np.linspace(self._start, braking.distance[-1], points)[None]
        square, acceleration = _along(braking, distance)
        return Speeds(distance, np.sqrt(square), acceleration)

    def _at_time(self, time: Array | float, values: Array) -> Array:
        return np.interp(time, self._times, values[: len(self._times)])


def _along(profile: Profile, distance: Array) -> tuple[Array, Array]:
    square, rate = (
        np.interp(distance, profile.distance, x) for x in (profile.speed**2, profile.acceleration)
    )
    return square, rate
