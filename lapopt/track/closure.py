"""Checks of a measured line: whether it closes, which points count, and plain mistakes."""

import numpy as np

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.track.plane import angle_between, cross, distance_to_segments, dot, norm
from lapopt.track.polyline import chords, distances, turns

MAX_TURN = np.radians(135)


def distinct(points: Array, tolerance: float) -> Array:
    """The indices of the points that do not repeat their predecessor."""
    cell = np.floor(distances(points, False) / tolerance)
    return np.flatnonzero(np.diff(cell, prepend=-1))


def settle_ends(points: Array, width: float, closed: bool | None) -> tuple[Array, bool]:
    """The indices of one pass along the line, and whether it closes. None asks for detection.

    A line is a circuit if it returns to its start, or points at it from no farther than one of
    its own steps. Raises InputError if it is too short, or a point is plainly misplaced.
    """
    step = np.median(norm(chords(points, False))) if len(points) > 1 else 0.0
    keep = distinct(points, max(min(width / 200, step / 4), 1e-9))
    if len(keep) < (3 if closed else 2):
        raise InputError(f"a track needs more than {len(keep)} distinct point(s)")
    lap = keep[: _first_return(points[keep], width)]
    if closed is None:
        closed = len(lap) < len(keep) or _one_step_short(points[keep], width)
    keep = lap if closed else keep
    _refuse_misplaced(points[keep], closed, width)
    return keep, closed


def _first_return(points: Array, width: float) -> int:
    """How many points come before the line reaches its start again; all, if it never does."""
    along, step = distances(points, False), chords(points, False)
    forward = step[0] / norm(step[0])
    ahead, aside = dot(points - points[0], forward), cross(forward, points - points[0])
    near = min(width / 20, float(norm(step[0])) / 4)
    arrives = np.flatnonzero((ahead[:-1] < -near) & (ahead[1:] >= -near)) + 1
    share = np.minimum(-ahead[arrives - 1] / (ahead[arrives] - ahead[arrives - 1]), 1)
    miss = aside[arrives - 1] + share * (aside[arrives] - aside[arrives - 1])
    level = np.abs(points[arrives, 2:] - points[0, 2:]).sum(axis=1) < width / 4
    overrun = along[-1] - along[arrives]
    returns = arrives[(np.abs(miss) < width / 2) & level & (overrun < along[-1] / 10)]
    repeats_start = len(points) > 3 and np.linalg.norm(points[-1] - points[0]) < near
    return int(returns[0]) if len(returns) else len(points) - int(repeats_start)


def _one_step_short(points: Array, width: float) -> bool:
    if len(points) < 4:
        return False
    step = chords(points, True)
    gap, bends = norm(step[-1]), np.abs(turns(points, True))
    rise = np.abs(points[-1, 2:] - points[0, 2:]).sum()
    aligned = max(bends[0], bends[-1]) <= max(1.5 * bends[1:-1].max(), 0.1)
    onward = abs(angle_between(step[-2], step[0])) < MAX_TURN
    close = gap <= 1.5 * norm(step[:-1]).max() and rise < gap / 3 + width / 4
    return bool(close and onward and (aligned or gap < width / 2))


def _refuse_misplaced(points: Array, closed: bool, width: float) -> None:
    bends = turns(points, closed)
    advice = "check this point and the order of the points"
    _refuse_at(np.abs(bends) > MAX_TURN, points, f"the line doubles back on itself; {advice}")
    steps = norm(chords(points, closed))
    far = (steps > 20 * (steps.sum() - steps)) & (len(points) > 8)
    _refuse_at(far, points, f"the next point is far from all the others, or this one is; {advice}")
    before, after = (np.roll(points[:, :2], by, axis=0) for by in (1, -1))
    zigzag = np.maximum(np.roll(bends, 1) * bends, np.roll(bends, -1) * bends) < -0.2
    jut = distance_to_segments(points[:, :2], before, after)
    spike = zigzag & (jut > width / 4) & (norm(after - before) < 2 * width)
    _refuse_at(spike, points, f"a point stands off the line of its neighbours; {advice}")


def refuse_jumps(points: Array, width: float, rough: bool) -> None:
    """Raise InputError where the height changes by more than any road's, or any noise."""
    rise = np.abs(np.diff(points[:, 2])) - norm(chords(points, False))
    cause = "the height jumps after this point; correct it, or give --no-heights"
    _refuse_at(rise > width * (3 if rough else 0.25), points, cause)


def _refuse_at(wrong: Array, points: Array, cause: str) -> None:
    if wrong.any():
        x, y = points[np.argmax(wrong), :2]
        raise InputError(cause, place=f"x = {x:.10g}, y = {y:.10g}")
