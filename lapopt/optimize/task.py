"""A track, a model and settings: everything that defines the optimal lap."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.optimize.corridor import Corridor
from lapopt.optimize.settings import Settings
from lapopt.track.road import road_kind
from lapopt.track.track import Track
from lapopt.vehicle.kernel import Kernel
from lapopt.vehicle.model import Model

RELATIVE_TOLERANCE = 5e-4
_LOOSEST_TOLERANCE = 0.01
_LINE_STIFFNESS = 1e5


@dataclass(frozen=True, eq=False)
class Task:
    track: Track
    model: Model
    settings: Settings
    line: Callable[[Array], Array] | None = None
    """w(s). If given, the car follows this line instead of staying between the edges."""

    def __post_init__(self) -> None:
        if self.settings.start == "flying" and not self.track.closed:
            cause = "a flying lap needs a closed circuit; use a standing or a rolling start"
            raise InputError(cause, place="start")
        top_speed = self.model.variables[self.model.index(self.model.speed)].upper
        if (self.start_speed or 0) > top_speed:
            cause = f"this is above the car's top speed of {top_speed:g} m/s"
            raise InputError(cause, place="start_speed")

    @property
    def start_speed(self) -> float | None:
        """None for a flying lap, which ends as it began."""
        if self.settings.start_speed is not None and self.settings.start != "flying":
            return self.settings.start_speed
        return None if self.track.closed and self.settings.start != "standing" else 0.0

    @property
    def line_stiffness(self) -> float:
        """Of the spring that holds a sliding car within millimetres of `line`; else zero.

        Each second costs ½ stiffness (distance / nominal w)² more. Pinned to the line instead, such
        a car gains by chattering its pedals at every apex.
        """
        if not (self.line and self.model.slides):
            return 0.0
        # On a narrow road, the car's own length says how closely it can follow.
        nominal, body = self.nominals[self.model.index("w")], self.model.body
        return _LINE_STIFFNESS * (nominal / max(nominal, body.front + body.rear)) ** 2

    def line_penalty(self, s: Array, values: Array) -> Array | float:
        """The spring's cost at distances s, as a share of the time spent there."""
        if self.line is None:
            return 0.0
        w = self.model.index("w")
        return self.line_stiffness / 2 * ((values[:, w] - self.line(s)) / self.nominals[w]) ** 2

    @cached_property
    def kernel(self) -> Kernel:
        return self.model.on_track(self.track).kernel(road_kind(self.track))

    @cached_property
    def corridor(self) -> Corridor:
        return Corridor(self.track, self.model, self.settings)

    @cached_property
    def cautious(self) -> "Task":
        """This task with the cautious form of its model, and no lane of grip to get stuck in."""
        model, track = self.model.cautious(), self.track
        if track.grip is not None:
            from lapopt.track.grip import graded

            track = graded(track)
        if model is self.model and track is self.track:
            return self
        twin = replace(self, model=model, track=track)
        vars(twin)["corridor"] = self.corridor
        return twin

    @cached_property
    def nominals(self) -> Array:
        """The size of each variable. That of w comes from the road."""
        sizes = np.array([variable.nominal for variable in self.model.variables])
        sizes[self.model.index("w")] = self.corridor.width / 4
        return sizes

    @property
    def row_names(self) -> list[str]:
        """The constraints at each node: defects, residuals and limits."""
        defects = [f"dynamics of {state.name}" for state in self.model.states]
        return [*defects, *self.kernel.residuals, *self.kernel.limits]

    def tolerance(self, lap_time: float) -> float:
        asked = self.settings.tolerance or RELATIVE_TOLERANCE * lap_time
        return min(asked, _LOOSEST_TOLERANCE * lap_time)
