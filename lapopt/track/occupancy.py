"""A survey from an occupancy grid: the ring of free cells round an island."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.track.lane import find_lane
from lapopt.track.plane import direction, leftward, norm
from lapopt.track.polyline import Subdivision, chords, interpolate, looped
from lapopt.track.survey import RUNGS_PER_WIDTH, Survey, road_scale

# A patch of unknown cells in the lane is a gap between laser beams up to this area, in m².
MAX_BLIND_SPOT = 0.05
# The edges stay this share of a cell clear of the walls, so that a car at the edge touches none.
CLEARANCE = 0.1
MIN_LANE_CELLS, MAX_REGIONS = 4, 30
_ALL_NEIGHBOURS = np.ones((3, 3), bool)


@dataclass(frozen=True)
class Grid:
    """Cells by [row, column], with row 0 at the bottom. `origin` is that corner's (x, y, yaw)."""

    free: Array
    occupied: Array
    resolution: float
    origin: Array

    def survey(self) -> Survey:
        """The anticlockwise lane, inside free space. Raises InputError if there is no ring."""
        obstacles, island, window = self._ring()
        corners, owner = _wall_corners(obstacles)
        inner = _sides(corners, owner, island)
        sides = [self._metres(corners[which] + window) for which in (inner, ~inner)]
        left, right, closed = find_lane(sides[0], sides[1])
        rungs = np.column_stack([sides[0][left], sides[1][right]])
        widths = norm(rungs[:, :2] - rungs[:, 2:])
        if not closed or np.median(widths) < MIN_LANE_CELLS * self.resolution:
            raise InputError(f"found no lane round the island that is {MIN_LANE_CELLS} cells wide")
        extra = len(np.setdiff1d(owner, [1, island]))
        notes = (f"the lane passes {extra} free-standing obstacle(s) on their wider side",)
        inset = (rungs[:, 2:] - rungs[:, :2]) * (CLEARANCE * self.resolution / widths[:, None])
        return replace(
            _subdivided(rungs + np.hstack([inset, -inset])), notes=notes if extra else ()
        )

    def _ring(self) -> tuple[Array, int, Array]:
        """The labelled obstacles of the free region with the largest island; 1 is the outside.

        Also the island's label, and the (column, row) of the labels' first cell in the grid.
        """
        regions, _ = ndimage.label(self.free)
        windows, sizes = ndimage.find_objects(regions), np.bincount(regions.ravel())
        rim = set(_rim(regions))
        rings = []
        for label in np.argsort(-sizes[1:])[:MAX_REGIONS] + 1:
            obstacles = self._obstacles(regions, label, windows[label - 1])
            areas = np.bincount(obstacles.ravel())[2:]
            if len(areas) and (span := _span(obstacles, int(areas.argmax()) + 2)) > 0.25:
                # The land round a drawn circuit is a ring too, but it reaches the picture's rim.
                rank = (label not in rim, span * max(obstacles.shape))
                rings.append((rank, obstacles, int(areas.argmax()) + 2, windows[label - 1]))
        if not rings:
            raise InputError(
                "found no free lane round an island; close any gap in the walls, and check "
                "negate and the thresholds"
            )
        _, obstacles, island, (rows, columns) = max(rings, key=lambda ring: ring[0])
        if self._surrounds_a_drawing(obstacles[1:-1, 1:-1], island):
            raise InputError("the lane is open to the land around it; close the gap in its wall")
        return obstacles, island, np.array([columns.start - 1, rows.start - 1])

    def _surrounds_a_drawing(self, obstacles: Array, island: int) -> bool:
        """Whether the ring is the blank page round an infield: it takes up the picture's rim."""
        if obstacles.shape != self.free.shape:
            return False
        return bool(
            (_rim(obstacles) == 0).mean() > 0.9 and self.free[obstacles == island].mean() > 0.5
        )

    def _obstacles(self, regions: Array, label: int, window: tuple[slice, slice]) -> Array:
        """Labels for all that is not the region, with a border of one cell, less blind spots."""
        blocked = np.pad(regions[window] != label, 1, constant_values=True)
        obstacles, count = ndimage.label(blocked, _ALL_NEIGHBOURS)
        real = np.bincount(obstacles.ravel()) * self.resolution**2 > MAX_BLIND_SPOT
        real[obstacles[np.pad(self.occupied[window], 1, constant_values=True)]] = True
        return (np.arange(count + 1, dtype=np.int32) * real)[obstacles]

    def _metres(self, corners: Array) -> Array:
        east = direction(self.origin[2]) * self.resolution
        return self.origin[:2] + corners @ np.stack([east, leftward(east)])


def _rim(cells: Array) -> Array:
    return np.concatenate([cells[[0, -1]].ravel(), cells[:, [0, -1]].ravel()])


def _span(obstacles: Array, label: int) -> float:
    """An island's size as a share of its region's: a speckle in an infield makes no ring."""
    return max(np.ptp(axis) + 1 for axis in np.nonzero(obstacles == label)) / max(obstacles.shape)


def _wall_corners(obstacles: Array) -> tuple[Array, Array]:
    """The (column, row) of each cell corner between lane and obstacle, and that obstacle."""
    around = obstacles[:-1, :-1], obstacles[:-1, 1:], obstacles[1:, :-1], obstacles[1:, 1:]
    owner = np.maximum(np.maximum(*around[:2]), np.maximum(*around[2:]))
    least = np.minimum(np.minimum(*around[:2]), np.minimum(*around[2:]))
    rows, columns = np.nonzero((least == 0) & (owner > 0))
    return np.column_stack([columns, rows]) + 1.0, owner[rows, columns]


def _sides(corners: Array, owner: Array, island: int) -> Array:
    """Which corners bound the lane on the inside. An obstacle joins the wall nearer to it."""
    gaps = np.full((2, owner.max() + 1), np.inf)
    for gap, wall in zip(gaps, (island, 1), strict=True):
        np.minimum.at(gap, owner, KDTree(corners[owner == wall]).query(corners)[0])
    return (gaps[0] < gaps[1])[owner]


def _subdivided(rungs: Array) -> Survey:
    """Straight edges between the rungs' ends, which cut across every bay and touch no cell."""
    step = norm(chords((rungs[:, :2] + rungs[:, 2:]) / 2, True))
    widths = norm(rungs[:, :2] - rungs[:, 2:])
    scale = road_scale(step.sum(), np.inf, float(np.average(widths, weights=step)), True)
    places = Subdivision.of(step, True, scale / RUNGS_PER_WIDTH / 2)
    dense = interpolate(places.distance, places.along, looped(rungs, True))
    # A map has no start line, so it goes where mapping usually begins: nearest to (0, 0).
    dense = np.roll(dense, -norm(dense[:, :2] + dense[:, 2:]).argmin(), axis=0)
    return Survey(dense[:, :2], dense[:, 2:], True, scale)
