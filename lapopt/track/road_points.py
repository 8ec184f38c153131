"""The points of a cloud that lie over the road, in the road's own coordinates."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.track.plane import project
from lapopt.track.polyline import expand
from lapopt.track.track import Track

# Points are pooled in patches: this many across the road, and as many along one width.
PATCHES = 8
# Kerbs and walls stand at the edges, so this share of the width is left out at each.
VERGE = 0.02
# More points than this for each width of length add nothing, so a denser cloud is thinned.
MAX_POINTS_PER_WIDTH = 30_000
MAX_GAP_WIDTHS = 8


@dataclass(frozen=True)
class RoadPoints:
    """The (s, w, z) of points on the road, their patch, and if they lie over another stretch."""

    s: Array
    w: Array
    z: Array
    patch: Array
    shared: Array

    def __getitem__(self, which: Array | slice) -> "RoadPoints":
        return RoadPoints(*(column[which] for column in vars(self).values()))


class _Locator:
    """Finds the stretches of road at a point in constant time, on a grid of squares."""

    def __init__(self, track: Track, scale: float) -> None:
        self.track, self.scale, edges = track, scale, track.edges
        lanes = np.ceil((edges.left - edges.right) / scale * 12).astype(np.intp) + 1
        row, lane = expand(lanes)
        w = edges.right[row] + (edges.left - edges.right)[row] * lane / (lanes[row] - 1)
        plan = track.position(edges.s[row], w)[:, :2]
        self.corner = plan.min(axis=0) - scale
        squares = self._square(plan)
        order = np.argsort(squares, kind="stable")
        squares, s = squares[order], edges.s[row][order]
        another = np.diff(s, prepend=0) > 2 * scale
        first = another | (np.diff(squares, prepend=-1) != 0)
        # Either side of a circuit's start line is one stretch.
        seam = (s > track.length - 2 * scale) & (np.roll(s, 1) < 2 * scale) & track.closed
        first &= ~(seam & (np.diff(squares, prepend=-1) == 0))
        self.squares, self.stations = squares[first], s[first]

    def _square(self, plan: Array) -> Array:
        index = np.clip((plan - self.corner) * (4 / self.scale), 0, 2**30).astype(np.int64)
        return index[:, 0] << 31 | index[:, 1]

    def locate(self, block: Array) -> RoadPoints:
        squares = self._square(block[:, :2])
        order = np.argsort(squares)  # In order, the look-ups that follow stay in the CPU's cache.
        block, squares = block[order], squares[order]
        first = np.searchsorted(self.squares, squares)
        stretches = np.searchsorted(self.squares, squares, side="right") - first
        point, rank = expand(stretches)
        near, track = self.stations[first[point] + rank], self.track
        s, w = project(track.anchor, block[point, :2], near, self.scale / 2)
        s = s % track.length if track.closed else s
        left, right = track.edges.at(s)
        across = (w - right) / (left - right)
        patch = (s * (PATCHES / self.scale)).astype(np.int32) * PATCHES + (across * PATCHES).astype(
            np.int32
        )
        inside = (np.abs(across - 0.5) < 0.5 - VERGE) & (s >= 0) & (s <= track.length)
        return RoadPoints(s, w, block[point, 2], patch, stretches[point] > 1)[inside]


def points_on_road(track: Track, blocks: Iterable[Array], scale: float) -> RoadPoints:
    """Raises InputError unless the blocks of (x, y, z) rows cover the road."""
    locator, rng = _Locator(track, scale), np.random.default_rng(0)
    limit, share, parts = MAX_POINTS_PER_WIDTH * track.length / scale, 1.0, []
    for block in blocks:
        parts.append(locator.locate(block if share == 1 else block[rng.random(len(block)) < share]))
        if sum(len(part.s) for part in parts) > limit:
            share, parts = share / 2, [part[rng.random(len(part.s)) < 0.5] for part in parts]
    if sum(len(part.s) for part in parts) < 50:
        raise InputError(
            "hardly any point lies on the road; cloud and edges must share coordinates"
        )
    points = RoadPoints(
        *map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True))
    )
    _require_cover(track, points.s, scale)
    return points


def _require_cover(track: Track, s: Array, scale: float) -> None:
    covered = np.flatnonzero(np.bincount((s / scale).astype(np.intp))) * scale
    ends = (
        [covered[-1] - track.length, covered[0] + track.length]
        if track.closed
        else [0, track.length]
    )
    stations = np.concatenate([ends[:1], covered, ends[1:]])
    gaps = np.diff(stations)
    if gaps.max() > MAX_GAP_WIDTHS * scale:
        place = track.place(stations[gaps.argmax()] % track.length)
        raise InputError(
            f"the cloud has no points on the next {gaps.max():.0f} m of road", place=place
        )
