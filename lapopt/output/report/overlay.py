"""Laps on one grid of distance, in the units that race engineers read."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from lapopt.arrays import Array
from lapopt.errors import InputError, suggest
from lapopt.output.comparison import Laps, named, stations
from lapopt.output.corners import find_corners
from lapopt.output.limits import FREE, limiting
from lapopt.output.report.charts import colour
from lapopt.vehicle.physics import G

MAX_LAPS = 24
KMH = 3.6
# Points along the lap; and values in all, which keeps a page of many laps small enough to send.
_FEWEST_POINTS, _MOST_POINTS, _MOST_VALUES = 1200, 4000, 1_200_000
_SHOWN_UNITS = {"rad": ("°", 180 / np.pi), "m/s2": ("g", 1 / G)}
_LABELS = {
    "v": "speed",
    "gap": "time gap",
    "z": "height",
    "w": "lateral offset",
    "t": "time",
    "steer": "steering",
    "ax": "longitudinal accel.",
    "ay": "lateral accel.",
    "az": "vertical accel.",
}
_LIMIT_COLOURS = {
    "power": "#009e73",
    "drive force": "#7fcf9f",
    "top speed": "#00573f",
    "traction": "#e6b800",
    "braking grip": "#d62f1f",
    "brake force": "#7a1208",
    "cornering grip": "#0072b2",
    "front grip": "#56b4e9",
    "rear grip": "#6a3d9a",
    "steering rate": "#cc79a7",
    "pedal rate": "#f0934d",
    FREE: "#cfd3d9",
}


class Overlay:
    """`channels[k][name]` is lap k's channel at the first lap's distances `s`, in shown units."""

    def __init__(self, laps: Laps) -> None:
        self.laps = named(laps)
        if not 1 <= len(self.laps) <= MAX_LAPS:
            raise InputError(f"between 1 and {MAX_LAPS} laps can be shown, not {len(self.laps)}")
        self.names, listed = list(self.laps), list(self.laps.values())
        self.reference, self.corners = listed[0], find_corners(listed[0])
        affordable = _MOST_VALUES // sum(len(lap.channels) for lap in listed)
        count = min(max(len(self.reference["s"]), _FEWEST_POINTS), _MOST_POINTS, affordable)
        self.s = np.linspace(0, self.reference["s"][-1], max(count, 200))
        self.units = {name: unit for lap in listed for name, unit in lap.units.items()}
        own_s = [np.interp(self.s, stations(lap, self.reference), lap["s"]) for lap in listed]
        self.limits = [limiting(lap, s) for lap, s in zip(listed, own_s, strict=True)]
        self.channels = [
            {name: x * self._shown(name)[1] for name, x in lap.at(s).items()}
            for lap, s in zip(listed, own_s, strict=True)
        ]
        if len(listed) > 1:
            self.units["gap"] = "s"
            for channels in self.channels:
                channels["gap"] = channels["t"] - self.channels[0]["t"]

    def label(self, channel: str) -> str:
        """The channel's name in words, with its unit. Raises InputError if no lap has it."""
        if channel not in self.units:
            raise InputError(f"no channel '{channel}'. {suggest(channel, self.units)}")
        unit = self._shown(channel)[0]
        return _LABELS.get(channel, channel.replace("_", " ")) + (f" ({unit})" if unit else "")

    @cached_property
    def limit_colours(self) -> dict[str, str]:
        """Each limit that occurs, with a colour that is the same in every report."""
        found = set(np.concatenate(self.limits))
        known = {name: shade for name, shade in _LIMIT_COLOURS.items() if name in found}
        others = sorted(found - set(known))
        return known | {name: colour(-1 - k) for k, name in enumerate(others)}

    def having(self, channel: str) -> list[tuple[int, Array]]:
        """The number and the values of each lap that has the channel."""
        return [(k, own[channel]) for k, own in enumerate(self.channels) if channel in own]

    def _shown(self, channel: str) -> tuple[str, float]:
        unit = self.units[channel]
        if channel in ("v", "vx"):
            return "km/h", KMH
        if not unit and channel.startswith(("throttle", "brake", "grip_used")):
            return "%", 100.0
        return _SHOWN_UNITS.get(unit, (unit, 1.0))
