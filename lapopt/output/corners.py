"""The corners of a circuit, and what each lap does in them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from lapopt.arrays import Array
from lapopt.output.comparison import Laps, along, named

if TYPE_CHECKING:
    from lapopt.lap import Lap
    from lapopt.track.track import Track

LEAST_TURN = np.radians(12)
LARGEST_RADIUS = 70
"""In road widths. A gentler bend is a straight."""
# A bend is where the curvature exceeds this share of its peak. A dip below it parts two bends.
_CORE = 0.4


@dataclass(frozen=True)
class Corner:
    """A section of the lap, from one braking point to the next, so the straight after counts too.

    Distances are in metres and `angle` is in radians, positive to the left. On a flying lap one
    section crosses the line: its `start` is negative or its `end` beyond the lap's length. Any
    other run begins with a section called "start", which has no bend.
    """

    name: str
    start: float
    apex: float
    exit: float
    end: float
    angle: float = 0.0

    @property
    def direction(self) -> str:
        return "left" if self.angle > 0 else "right" if self.angle < 0 else "straight"


class _Bend(NamedTuple):
    entry: float
    apex: float
    exit: float
    angle: float


def find_corners(lap: Lap) -> list[Corner]:
    """Sections that cover the lap once. The bends come from the track, so all cars share them."""
    periodic, length = lap.layout.mesh.periodic, float(lap["s"][-1])
    bends = _bends(lap.track, periodic)
    before = [bends[-1].apex - length if periodic and bends else 0.0, *(b.apex for b in bends)]
    starts = []
    for previous, bend in zip(before, bends, strict=False):
        braking = _braking_point(lap, lap, previous, bend.apex)
        starts.append(bend.entry if braking is None else braking)
    ends = [*starts, starts[0] + length if periodic and bends else length]
    corners = [
        Corner(f"T{number}", start, bend.apex, min(bend.exit, end), end, bend.angle)
        for number, (start, bend, end) in enumerate(zip(starts, bends, ends[1:], strict=True), 1)
    ]
    if not bends or (not periodic and ends[0] > 0):
        return [Corner("start", 0.0, 0.0, ends[0], ends[0]), *corners]
    return corners


def corner_table(laps: Laps) -> list[dict[str, Any]]:
    """A row for each corner and lap. The first lap sets the sections and is the base of `delta_s`.

    Each lap's times add up to its lap time. `braking_m` is None where the car does not slow for
    the corner. Raises InputError for laps of different circuits.
    """
    by_name = named(laps)
    reference = next(iter(by_name.values()))
    corners, length = find_corners(reference), float(reference["s"][-1])
    previous = corners[-1].apex - length if reference.layout.mesh.periodic else 0.0
    rows = []
    for corner in corners:
        ends = np.array([corner.start, corner.end])
        times = [np.ptp(along(lap, reference, "t", ends)) for lap in by_name.values()]
        start, end = (s if 0 <= s <= length else s % length for s in (corner.start, corner.end))
        place = {"start_m": start, "apex_m": corner.apex, "end_m": end}
        for (name, lap), time in zip(by_name.items(), times, strict=True):
            braking = _braking_point(lap, reference, previous, corner.apex)
            rows.append(
                {"corner": corner.name, "direction": corner.direction, **place, "lap": name}
                | {"time_s": float(time), "delta_s": float(time - times[0])}
                | {"braking_m": None if braking is None else braking % length}
                | _speeds(lap, reference, corner)
            )
        previous = corner.apex
    return rows


def _speeds(lap: Lap, reference: Lap, corner: Corner) -> dict[str, float]:
    v = along(lap, reference, "v", np.linspace(corner.start, corner.exit, 400))
    speeds = {"entry": v[0], "min": v.min(), "exit": v[-1]}
    return {f"{name}_speed_mps": float(speed) for name, speed in speeds.items()}


def _braking_point(lap: Lap, reference: Lap, after: float, apex: float) -> float | None:
    """Where the speed leaves its peak between two apexes, if it has one there."""
    s = np.linspace(after, apex, 1000)
    v = along(lap, reference, "v", s)
    # Only what follows the previous corner's slowest point belongs to this one.
    first = int(np.argmax(np.diff(v) >= 0)) if (np.diff(v) >= 0).any() else len(v) - 1
    peak = np.flatnonzero(v >= (1 - 1e-4) * v[first:].max())[-1]
    return float(s[peak]) if v[peak:].min() < 0.99 * v[peak] else None


def _bends(track: Track, periodic: bool) -> list[_Bend]:
    """The bends of the anchor line, which is near any racing line, in the order of their apexes."""
    width = track.width
    s = np.linspace(0, track.length, max(len(track.edges.s) // 4, 200))
    if periodic:
        s = s + s[np.abs(track.curvature(s)).argmin()]
    curvature, step = track.curvature(s), s[1] - s[0]
    # A road that is only a line has no width to measure its bends by.
    least = min(1 / (LARGEST_RADIUS * width), _CORE * np.abs(curvature).max())
    bends = []
    for run in np.split(np.arange(len(s)), np.flatnonzero(np.diff(curvature > 0)) + 1):
        for part in _single_bends(run, np.abs(curvature) * step):
            size, angle = np.abs(curvature[part]), float(curvature[part].sum() * step)
            if abs(angle) > LEAST_TURN and size.max() > least:
                core, tip = (s[part[size >= share * size.max()]] for share in (_CORE, 0.95))
                places = np.array([core[0], np.median(tip), core[-1]])
                places -= track.length * (periodic and places[1] >= track.length)
                bends.append(_Bend(*places.tolist(), angle))  # type: ignore[call-arg]
    return sorted(bends, key=lambda bend: bend.apex)


def _single_bends(run: Array, turn: Array) -> Iterator[Array]:
    """Indices that all turn one way, parted wherever the road nearly straightens in between."""
    size = turn[run]
    lower_peak = np.minimum(np.maximum.accumulate(size), np.maximum.accumulate(size[::-1])[::-1])
    depth = (size + 1e-12) / (lower_peak + 1e-12)
    if depth.min() < _CORE:
        for part in np.split(run, [depth.argmin()]):
            yield from _single_bends(part, turn)
    else:
        yield run
