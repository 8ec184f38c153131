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
from lapopt.drive.line_frames import MAX_NODES
from lapopt.errors import InputError
from lapopt.vehicle.envelope import Envelope
from lapopt.vehicle.physics import G

MAX_GRIP = 10.0
_GRIP, _MOST, _STEP, _NEXT = map(passes.Node._fields.index, ("grip", "most", "step", "next_most"))
# A start this little above the limit is rounding in the caller's state, and not an emergency.
_ROUNDING = 1.001
_APEX_SHARE = 0.98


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
        binding = (self.speed >= _APEX_SHARE * cap).tobytes()
        while (first := binding.find(1, last + 2)) >= 0:
            last = (binding + b"\0").find(0, first) - 1
            lowest = first + int(cap[first : last + 1].argmin())
            if 0 < lowest < len(cap) - 1 and cap[lowest] < cap[lowest - 1]:
                apexes.append(self.distance[lowest])
        return np.array(apexes)

    def ahead_of(self, distance: float, line: Line, horizon: float) -> "Profile":
        """Of the profile of a whole lap of `line`, the part that starts at `distance`."""
        places = line.step * line.window(distance, horizon)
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
        self._backward, self._forward = (Sweep(passes.fastest(k), patches) for k in (True, False))
        self._brake = Sweep(passes.slowest(), patches)
        ones = np.ones(len(line.distance))
        road = line.rate[:, 2], line.rate[:, 1], G * line.up
        self._rows = np.column_stack([*road, line.grip, ones, line.step * ones, ones])
        self._tabulate_caps(Sweep(passes.grip_needed(), patches))

    def profile(
        self,
        distance: float,
        speed: float,
        horizon: float = 600.0,
        grip: ArrayLike = 1.0,
        speed_limit: ArrayLike | None = None,
    ) -> Profile:
        """From the car's present state, `horizon` metres on or to the end of an open line.

        Nothing past the horizon is braked for. Raises InputError for a value out of range.
        """
        places, rows = self._window(distance, speed, horizon, grip, speed_limit)
        cap = rows[:, _MOST].copy()
        rows[:, _MOST] = self._forward(passes.State(speed**2), rows, self._grid)[:, 0]
        lawful = driven = np.sqrt(self._ceiling(rows))
        if speed > _ROUNDING * lawful[0] + 1e-9:
            rows[:, _MOST] = cap
            driven = np.sqrt(self._recover(speed, rows))
        return Profile(places, driven, lawful, np.sqrt(cap))

    def braking(
        self, distance: float, speed: float, horizon: float, grip: ArrayLike = 1.0
    ) -> Profile:
        """The hardest braking along the line, to a stop if that comes within the horizon."""
        places, rows = self._window(distance, speed, horizon, grip, None)
        squares, rates = self._brake(passes.State(speed**2), rows, self._grid)[:, :2].T
        if squares.min() == 0:
            last = max(int(squares.argmin()), 1)
            places, squares = places[: last + 1], np.append(squares[:last], 0)
            rest = squares[-2] / max(-2 * rates[last - 1], 1e-9)
            places[-1] = min(places[-2] + rest + 1e-6, places[-1])
        speeds = np.sqrt(squares)
        return Profile(places, speeds, speeds, np.sqrt(rows[: len(places), _MOST]))

    def lap(self, grip: ArrayLike = 1.0, speed_limit: ArrayLike | None = None) -> Profile:
        """A flying lap of a circuit, or an open line from rest, with a speed for each node."""
        line, count = self.line, len(self.line.distance) - 1
        if not line.closed:
            return self.profile(0.0, 0.0, line.length, grip, speed_limit)
        # Two laps from rest come first, and one follows to brake for.
        laps = self.profile(0.0, 0.0, 4 * line.length, grip, speed_limit)
        kept = slice(2 * count, 3 * count + 1)
        return Profile(line.distance, laps.speed[kept], laps.lawful[kept], laps.cap[kept])

    def _ceiling(self, rows: Array) -> Array:
        """The most u from which the car can brake to stay within `most`."""
        backward = rows[::-1].copy()
        backward[1:, _STEP], backward[0, _STEP] = rows[:0:-1, _STEP], 0
        backward[:-1, _NEXT] = backward[1:, _MOST]
        return self._backward(passes.State(backward[0, _MOST]), backward, self._grid)[::-1, 0]

    def _recover(self, speed: float, rows: Array) -> Array:
        """Brake until the car is under the ceiling, and drive on from there."""
        squares = self._brake(passes.State(speed**2), rows, self._grid)[:, 0]
        under = squares <= self._ceiling(rows)
        if under.any():
            rest = rows[under.argmax() :]
            rest[0, _STEP], first = 0, passes.State(squares[-len(rest)])
            rest[:, _MOST] = self._forward(first, rest, self._grid)[:, 0]
            squares[-len(rest) :] = self._ceiling(rest)
        return squares

    def _window(
        self,
        distance: float,
        speed: float,
        horizon: float,
        grip: ArrayLike,
        limit: ArrayLike | None,
    ) -> tuple[Array, Array]:
        """The distances and the rows of `passes.Node`, with the cap as `most`."""
        line, step = self.line, self.line.step
        if not (
            math.isfinite(distance)
            and 0 <= speed < math.inf
            and 0 < horizon <= 5 * MAX_NODES * step
        ):
            raise InputError(
                "distance, speed and horizon must be finite, and the last two not negative"
            )
        index = line.window(distance, horizon)
        nodes = line.nodes(index)
        rows = self._rows.take(nodes, axis=0)
        rows[:, _GRIP] = scale = rows[:, _GRIP] * self._at(grip, nodes, "grip")
        if not (scale.min() > 0 and scale.max() <= MAX_GRIP):
            raise InputError(f"expected values above 0 and up to {MAX_GRIP:g}", place="grip")
        rows[:, _MOST] = np.interp(2 * MAX_GRIP * nodes + scale, self._cap_keys, self._caps)
        if limit is not None:
            most = self._at(limit, nodes, "speed_limit")
            if not most.min() >= 0:
                raise InputError("expected speeds that are not negative", place="speed_limit")
            np.minimum(rows[:, _MOST], most**2, out=rows[:, _MOST])
        places = index * step
        places[0] = distance
        rows[0] += (distance / step - index[0]) * (rows[1] - rows[0])
        rows[0, _STEP], rows[1, _STEP] = 0, places[1] - distance
        return places, rows

    def _at(self, given: ArrayLike, nodes: Array, name: str) -> Array:
        values = np.asarray(given, dtype=float)
        if values.ndim and values.shape != self.line.distance.shape:
            cause = f"expected one number, or one for each of the {len(self._rows)} nodes"
            raise InputError(cause, place=name)
        return values.take(nodes) if values.ndim else values

    def _tabulate_caps(self, grip_needed: Sweep) -> None:
        """Bracket the cap for any grip: each node gets the grip it needs at a range of speeds.

        The nodes' tables are laid end to end on one rising axis, so one look-up serves them all.
        """
        squares, rows = self.envelope.speeds**2, self._rows.copy()
        needed, rows[:, _GRIP] = np.full((len(rows), len(squares) + 2), 1.5 * MAX_GRIP), 1
        for column, rows[:, _MOST] in enumerate(squares, 1):
            needed[:, column] = grip_needed(0, rows, self._grid)[:, 0]
        # On a steep bank a slow car needs more grip than a fast one. The cap is the upper limit.
        needed[:, 0] = 0
        slow = np.arange(needed.shape[1]) <= needed[:, 1:].argmin(axis=1)[:, None]
        needed = np.maximum.accumulate(np.where(slow, 0, needed).clip(0, 1.5 * MAX_GRIP), axis=1)
        self._cap_keys = (needed + 2 * MAX_GRIP * np.arange(len(rows))[:, None]).ravel()
        self._caps = np.tile(np.pad(squares, 1, "edge"), len(rows))
