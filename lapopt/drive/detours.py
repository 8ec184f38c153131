"""Paths that go round standing obstacles and come back to the line.

A path that moves aside once keeps its offset to the horizon. Where the line crosses the road, no
such offset both clears an obstacle and stays between the edges.
"""

from collections.abc import Iterator
from random import Random
from typing import NamedTuple

import numpy as np

from lapopt.arrays import Array
from lapopt.drive.obstacles import Obstacle
from lapopt.drive.paths import LANES, PATH_SIZE, Start, path_rows
from lapopt.drive.plan import Situation
from lapopt.drive.screening import FINE_POINTS

# In road widths: the most spare room beside an obstacle, and the longest move from or to the line.
_MOST_SPARE, _LONGEST_MOVE = 0.2, 8.0
# A shorter move could hide its sharpest bend between the points at which it is checked.
_POINTS_PER_MOVE = 12


class Gate(NamedTuple):
    """Where the car's centre can pass an obstacle on one side."""

    distance: float
    reach: float
    """The car is beside the obstacle within so much of `distance`."""
    tight: float
    """The offset that just clears it."""
    wide: float


class _Stay(NamedTuple):
    """A stretch on which a path keeps one offset."""

    start: float
    end: float
    offset: float


def detours(situation: Situation, start: Start, reach: float) -> Array:
    """LANES paths past the obstacles within `reach`, or none if there is no way past any.

    The obstacles must stand. The paths are drawn at random, anew for each time, so a car that
    waits goes on searching.
    """
    gates = sorted(
        gate
        for obstacle in situation.obstacles
        for gate in _gates(situation, obstacle, start.distance)
        if -gate.reach < gate.distance - start.distance < reach + gate.reach
    )
    if not gates:
        return np.zeros((0, PATH_SIZE))
    random, width = Random(round(1000 * situation.time)), situation.paths.line.width
    drawn = np.array([_detour(gates, start.distance, width, random) for _ in range(LANES)])
    drawn[:, ::3] = np.maximum(drawn[:, ::3], _POINTS_PER_MOVE * reach / FINE_POINTS)
    spans, ends, moves = drawn[:, 0], drawn[:, 1], drawn[:, 2:]
    return path_rows(start.distance, np.array(start[1:]), spans, ends, moves, np.zeros(LANES))


def _detour(gates: list[Gate], distance: float, width: float, random: Random) -> tuple[float, ...]:
    """The first move's span and end, then the start, span and size of the two later moves."""
    # The nearer a gate, the more often it is drawn.
    gate = gates[int(len(gates) * random.random() ** 1.5)]
    later = [x for x in gates if x.distance - x.reach > gate.distance + gate.reach]
    away, back = (width * _LONGEST_MOVE ** random.random() for _ in range(2))
    first = second = _through(gate, random)
    if later and random.random() < 0.5:
        second = _through(random.choice(later[:4]), random)
    elif (turn := second.start - away) > distance + width and random.random() < 0.6:
        first = _Stay(turn, turn, 0.0)
    span = max(first.start - distance, gate.reach * random.uniform(0.3, 2.5))
    leave, go_on = max(first.end, distance), max(second.end, distance)
    across = leave, second.start - leave, second.offset - first.offset
    return span, first.offset, *across, go_on, back, -second.offset


def _through(gate: Gate, random: Random) -> _Stay:
    start, end = (gate.distance + gate.reach * random.uniform(*x) for x in ((-1, 0.5), (-0.5, 1)))
    return _Stay(start, end, random.uniform(gate.tight, gate.wide))


def _gates(situation: Situation, obstacle: Obstacle, distance: float) -> Iterator[Gate]:
    """One for each side with room."""
    paths, (length, width) = situation.paths, situation.paths.size
    middle = distance - float(obstacle.behind(paths.line, situation.time, distance))
    reach = (length + obstacle.length) / 2 + 2 * situation.gap
    offset, clear = obstacle.at(situation.time)[1], (width + obstacle.width) / 2 + situation.gap
    rooms = np.minimum(*(paths.room(middle + x * obstacle.length) for x in (-0.5, 0.5)))
    for side, room in zip((1, -1), rooms, strict=True):
        if (spare := min(room - side * offset - clear, _MOST_SPARE * paths.line.width)) > 0:
            yield Gate(middle, reach, offset + side * clear, offset + side * (clear + spare))
