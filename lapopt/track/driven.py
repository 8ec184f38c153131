"""One whole lap out of a position log."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.track.closure import settle_ends
from lapopt.track.jitter import spaced, without_jitter
from lapopt.track.plane import cross, dot, norm
from lapopt.track.polyline import chords, distances
from lapopt.track.survey import Survey, survey_centreline

# How far apart, in metres, two passes over one spot of road may be logged.
GATE_REACH = 15.0


@dataclass(frozen=True)
class Log:
    """Rows of (x, y, z), with the time and the logger's lap number of each where it has them."""

    points: Array
    time: Array | None = None
    lap_numbers: Array | None = None

    def survey(self, width: float, lap: int | None, closed: bool | None) -> Survey:
        """A road of the given width centred on the chosen whole lap, or else the fastest."""
        laps = {} if closed is False and lap is None else self._whole_laps(width)
        if lap is not None and lap not in laps:
            raise InputError(f"lap {lap} is not a whole lap; the log has {list(laps) or 'none'}")
        notes = ["a driven line stands in for the centre line, so the edges are estimates"]
        points = self.points
        if laps:
            lap = min(laps, key=lambda number: self._duration(laps[number])) if lap is None else lap
            points, closed = _joined(self.points[laps[lap]]), closed is not False
            notes.append(f"took lap {lap} of the whole laps {list(laps)}")
        points = spaced(points, width / 4)
        keep, closed = settle_ends(points[:, :2], width, closed)
        x, y, z = without_jitter(points[keep], closed, width / 3).T
        survey = survey_centreline(x, y, width / 2, width / 2, z, closed=closed, rough=True)
        return replace(survey, notes=tuple(notes))

    def _duration(self, rows: slice) -> float:
        return float(rows.stop - rows.start if self.time is None else np.ptp(self.time[rows]))

    def _whole_laps(self, width: float) -> dict[int, slice]:
        """The rows of each lap that returns to its start, by number, with the next lap's first."""
        if self.lap_numbers is not None:
            starts = [0, *np.flatnonzero(np.diff(self.lap_numbers)) + 1, len(self.points) - 1]
            laps = {
                int(self.lap_numbers[start]): slice(start, end + 1)
                for start, end in pairwise(starts)
                if _returns(self.points[start : end + 1], width)
            }
            if len(starts) > 2 and laps:
                return laps
        passes = _gate_passes(self.points, width)
        return {n: slice(start, end + 1) for n, (start, end) in enumerate(pairwise(passes), 1)}


def _returns(points: Array, width: float) -> bool:
    far = norm(points - points[0]).max() > 2 * max(width, GATE_REACH)
    return bool(
        far and norm(points[-1] - points[0]) < GATE_REACH + norm(chords(points, False)).max()
    )


def _gate_passes(points: Array, width: float) -> list[int]:
    """The rows at which the log passes the one of twenty trial gates that it passes most often."""
    along, step = distances(points, False), chords(points, False)
    best: list[int] = []
    for gate in np.searchsorted(along, np.linspace(0, along[-1], 20, endpoint=False)):
        forward = points[min(np.searchsorted(along, along[gate] + width), len(step))] - points[gate]
        if norm(forward) < width / 2:
            continue
        apart = (points - points[gate]) / norm(forward)
        ahead = dot(forward, apart)
        rows = np.flatnonzero((ahead[:-1] <= 0) & (ahead[1:] > 0))
        onward = dot(forward, step[rows]) > 0.8 * norm(forward) * norm(step[rows])
        rows = rows[onward & (np.abs(cross(forward, apart[rows])) < min(width, GATE_REACH))]
        passes = list(rows[:1])
        for row in rows[1:]:
            if _returns(points[passes[-1] : row + 1], width):
                passes.append(row)
        best = max(best, passes, key=len)
    return best


def _joined(lap: Array) -> Array:
    """A lap with the sideways and vertical miss of its two ends spread along it."""
    along = distances(lap, False)
    early, late = np.searchsorted(along, [GATE_REACH / 3, along[-1] - GATE_REACH / 3])
    forward = (lap[early] - lap[0] + lap[-1] - lap[late - 1])[:2]
    miss = lap[-1] - lap[0]
    miss[:2] -= forward * dot(miss, forward) / dot(forward, forward)
    return lap - np.outer(along / along[-1], miss)
