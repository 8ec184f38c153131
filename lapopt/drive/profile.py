"""The online speed profile, after Langmann, Ögretmen, Werner and Betz (arXiv 2505.05157)."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from lapopt.arrays import Array
from lapopt.drive import passes
from lapopt.drive.compiled import Sweep
from lapopt.drive.limits import tabulated
from lapopt.drive.line import Line
from lapopt.drive.road_ahead import DISTANCE, MOST, NEXT, RoadAhead
from lapopt.errors import InputError
from lapopt.vehicle.envelope import Envelope

# A start this little above the limit is rounding in the caller's state, and not an emergency.
_ROUNDING = 1.001
_APEX_SHARE = 0.98
_USUAL_HORIZON, _MOST_DOUBLINGS = 600.0, 4


@dataclass(frozen=True, eq=False, repr=False)
class Profile:
    """Speeds at the start and then at each node of the line."""

    distance: Array
    speed: Array
    lawful: Array
    """The profile that keeps every limit. It starts slower than the car if that is `too_fast`."""
    cap: Array
    """The most that the bend, the crest or a speed limit allows on the spot."""

    @property
    def too_fast(self) -> bool:
        """Whether the car cannot keep the limits ahead. It then brakes as hard as it can."""
        return bool(self.speed[0] > self.lawful[0])

    @cached_property
    def time(self) -> Array:
        """From the start, s. It is infinite past a stop."""
        with np.errstate(divide="ignore"):
            steps = 2 * np.diff(self.distance) / (self.speed[:-1] + self.speed[1:])
        return np.concatenate([[0.0], np.cumsum(steps)])

    @cached_property
    def acceleration(self) -> Array:
        """dV/dt, m/s²."""
        return np.gradient(self.speed**2 / 2, self.distance)

    @cached_property
    def apexes(self) -> Array:
        """The distances where the cap binds: its lowest point on each stretch driven at it."""
        cap, apexes, last = self.cap, [], -2
        binding = (self.speed >= _APEX_SHARE * cap).tobytes() + b"\0"
        while (first := binding.find(1, last + 2)) >= 0:
            last = binding.find(0, first) - 1
            lowest = first + int(cap[first : last + 1].argmin())
            if 0 < lowest < len(cap) - 1 and cap[lowest] < cap[lowest - 1]:
                apexes.append(self.distance[lowest])
        return np.array(apexes)

    def ahead_of(self, distance: float, line: Line, horizon: float) -> "Profile":
        """Of the profile of a whole lap of `line`, the part that starts at `distance`."""
        places = line.step * np.array(line.window(distance, horizon))
        places[0] = distance
        curves = self.speed, self.lawful, self.cap
        return Profile(places, *(line.sample(x**2, places) ** 0.5 for x in curves))


class SpeedProfiler:
    """The fastest way along `line` within `envelope`. Build it once, and call it at every cycle.

    `grip` is a number or one for each node of the line. It scales the tyres' limits, on top of the
    track's own grip map, and not the engine's or the brakes'. `speed_limit` is given likewise.
    """

    def __init__(self, line: Line, envelope: Envelope) -> None:
        self.line, self.envelope = line, envelope
        patches, self._grid = tabulated(envelope)
        self._forward = Sweep(passes.fastest(braking=False), patches)
        self._backward = Sweep(passes.fastest(braking=True), patches, backwards=True)
        self._brake, self._road = Sweep(passes.slowest(), patches), RoadAhead(line, envelope)

    def profile(
        self,
        distance: float,
        speed: float,
        horizon: float | None = None,
        grip: ArrayLike = 1.0,
        speed_limit: ArrayLike | None = None,
    ) -> Profile:
        """From the car's present state, `horizon` metres on or to the end of an open line.

        Nothing past the horizon is braked for, so by default it is `sight` from 600 m.
        Raises InputError for a value out of range.
        """
        if horizon is None:
            horizon = self.sight(distance, speed, _USUAL_HORIZON, grip)
        rows = self._road.rows(distance, horizon, grip, speed_limit)
        cap = np.sqrt(rows[:, MOST])
        lawful = driven = np.sqrt(self._fastest(_square(speed), rows))
        if speed > _ROUNDING * lawful[0] + 1e-9:
            rows[:, MOST] = cap**2
            driven = np.sqrt(self._recover(speed**2, rows))
        return Profile(rows[:, DISTANCE].copy(), driven, lawful, cap)

    def braking(
        self, distance: float, speed: float, horizon: float, grip: ArrayLike = 1.0
    ) -> Profile:
        """The hardest braking along the line, to a stop if that comes within the horizon."""
        rows = self._road.rows(distance, horizon, grip, None)
        states = passes.State(
            *self._brake(passes.State(_square(speed), distance), rows, self._grid).T
        )
        places, squares, rates = states.distance, states.u, states.rate
        if squares.min() == 0:
            last = max(int(squares.argmin()), 1)
            places, squares = places[: last + 1], np.append(squares[:last], 0)
            rest = squares[-2] / max(-2 * rates[last - 1], 1e-9)
            places[-1] = min(places[-2] + rest + 1e-6, places[-1])
        speeds = np.sqrt(squares)
        return Profile(places, speeds, speeds, np.sqrt(rows[: len(places), MOST]))

    def sight(self, distance: float, speed: float, least: float, grip: ArrayLike = 1.0) -> float:
        """`least` metres, doubled up to four times until the car can stop well within them."""
        for doublings in range(_MOST_DOUBLINGS):
            horizon = least * 2**doublings
            if self.braking(distance, speed, 0.75 * horizon, grip).speed[-1] == 0:
                return horizon
        return least * 2**_MOST_DOUBLINGS

    def lap(self, grip: ArrayLike = 1.0, speed_limit: ArrayLike | None = None) -> Profile:
        """A flying lap of a circuit, or an open line from rest, with a speed for each node."""
        line, count = self.line, len(self.line.distance) - 1
        if not line.closed:
            return self.profile(0.0, 0.0, line.length, grip, speed_limit)
        # Two laps from rest come first, and one follows to brake for.
        laps = self.profile(0.0, 0.0, 4 * line.length, grip, speed_limit)
        kept = slice(2 * count, 3 * count + 1)
        return Profile(line.distance, laps.speed[kept], laps.lawful[kept], laps.cap[kept])

    def _fastest(self, square: float, rows: Array) -> Array:
        """V² from a forward and a backward pass. It lowers the rows' `most`."""
        rows[:-1, NEXT], first = rows[1:, MOST], passes.State(square, rows[0, DISTANCE])
        rows[:, MOST] = self._forward(first, rows, self._grid)[:, 0]
        return self._ceiling(rows)

    def _ceiling(self, rows: Array) -> Array:
        """The most V² from which the car can brake to stay within `most`."""
        rows[1:, NEXT] = rows[:-1, MOST]
        last = passes.State(rows[-1, MOST], rows[-1, DISTANCE])
        return self._backward(last, rows, self._grid)[:, 0]

    def _recover(self, square: float, rows: Array) -> Array:
        """Brake until the car is under the ceiling, and drive on from there."""
        squares = self._brake(passes.State(square, rows[0, DISTANCE]), rows, self._grid)[:, 0]
        under = squares <= self._ceiling(rows)
        if under.any():
            first = under.argmax()
            squares[first:] = self._fastest(squares[first], rows[first:])
        return squares


def _square(speed: float) -> float:
    if not 0 <= speed < math.inf:
        raise InputError("expected a finite number that is not negative", place="speed")
    return speed**2
