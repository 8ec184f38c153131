"""Several laps side by side: their names, a common distance, and the running time gap."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.track.plane import project

if TYPE_CHECKING:
    from lapopt.lap import Lap

Laps: TypeAlias = "Lap | Sequence[Lap] | Mapping[str, Lap]"
# Two fits are of one circuit if a lap of one stays within this many road widths of the other.
_SAME_ROAD = 3.0


def named(laps: Laps) -> dict[str, Lap]:
    """The laps by name, in their order. Without names they are told apart by car and model."""
    if isinstance(laps, Mapping):
        return {str(name): lap for name, lap in laps.items()}
    listed = list(laps) if isinstance(laps, Sequence) else [laps]
    names = [str(lap.summary["vehicle"]) for lap in listed]
    if len({lap.summary["model"] for lap in listed}) > 1:
        names = ["{vehicle} ({model})".format_map(lap.summary) for lap in listed]
    return dict(zip(distinct(names), listed, strict=True))


def distinct(names: Sequence[str]) -> list[str]:
    """The names, all numbered if any two are the same."""
    if len(set(names)) == len(names):
        return list(names)
    return [f"{number}: {name}" for number, name in enumerate(names, 1)]


def cautions(lap: Lap) -> list[str]:
    """What a user must know before trusting a lap, each as the rest of a sentence about it."""
    found = []
    if lap.summary["status"] != "optimal":
        found.append(f"did not meet its tolerance: its time may be {lap.error:.3f} s off")
    if (clearance := lap.summary["min_clearance_m"]) < -5e-4:
        found.append(f"takes the car {-clearance:.3f} m beyond the edge of the track")
    return found


def stations(lap: Lap, reference: Lap) -> Array:
    """The reference's distance s abreast of each sample of `lap`.

    The tracks may be two fits of one circuit, such as with another width. Raises InputError if
    they differ in place, direction or start line.
    """
    track = reference.track
    if lap.track is track or lap.track.fingerprint == track.fingerprint:
        return lap["s"]
    width = max(track.width, lap.track.width)
    near = lap["s"] * (track.length / lap.track.length)
    s, w = project(track.anchor, np.column_stack([lap["x"], lap["y"]]), near, width / 2)
    misses = np.r_[w, s[0], s[-1] - track.length]
    if not (np.abs(misses).max() < _SAME_ROAD * width and np.diff(s).min() > -width):
        raise InputError(
            f"a lap of '{lap.track.name}' cannot be laid over one of '{track.name}': "
            "they differ in track, direction or start line"
        )
    return np.maximum.accumulate(s - np.interp(s, s[[0, -1]], misses[-2:]))


def along(lap: Lap, reference: Lap, channel: str, s: Array) -> Array:
    """A channel of `lap` at the reference's distances. Beyond its ends, the lap repeats."""
    length = reference["s"][-1]
    laps = np.where((s < 0) | (s > length), np.floor(s / length), 0)
    values = np.interp(s - laps * length, stations(lap, reference), lap[channel])
    return values + laps * lap.time if channel == "t" else values


def time_gap(lap: Lap, reference: Lap) -> tuple[Array, Array]:
    """The reference's distances, and how many seconds later `lap` passes each.

    The gap runs from zero to the difference of the lap times. Raises InputError for laps of
    different circuits.
    """
    return reference["s"], along(lap, reference, "t", reference["s"]) - reference["t"]
