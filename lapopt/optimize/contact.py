"""Distances from a rectangle's corners and flank to an edge, at many stations at once.

Each station sees a run of the edge's vertices. The runs lie end to end in flat arrays, in the
body's axes, shifted so that the flank is y = 0 and mirrored so that the edge is at y > 0.
"""

from weakref import WeakKeyDictionary

import numpy as np

from lapopt.arrays import Array
from lapopt.track.track import Track

Runs = tuple[Array, Array]
"""Where each run starts, and its length."""
Contact = tuple[Array, Array, Array, Array | float]
"""The signed distance, the two components of its direction, and the x that it starts from."""


class Edge:
    """One edge as a polyline, and for each station the run of its vertices within `reach`."""

    def __init__(self, track: Track, side: int, reach: float) -> None:
        self.reach, offsets = reach, track.edges.left if side > 0 else track.edges.right
        s, curvature = track.edges.s, track.curvature(track.edges.s)
        points = track.position(s, offsets)
        # Metres that the edge advances along the road at each station, however oblique it is.
        advance = s[1] * np.maximum(1 - curvature * offsets, 0.05)
        columns = np.column_stack([points, side * offsets, advance])
        if track.closed:
            station = np.arange(len(s)) + len(s) - 1
            columns = np.vstack([columns[:-1], columns[:-1], columns])
        else:
            station, beyond = np.arange(len(s)) + 1, columns[[0, -1]]
            outward = points[[0, -1]] - points[[1, -2]]
            beyond[:, :3] += outward * 4 * reach / np.linalg.norm(outward, axis=1)[:, None]
            beyond[:, :3] += outward
            columns = np.vstack([beyond[0], columns, beyond[1]])
        self._coordinates = np.ascontiguousarray(columns[:, :3].T)
        along = np.cumsum(columns[:, 4])
        self._first = np.maximum(np.searchsorted(along, along[station] - reach) - 1, 0)
        last = np.searchsorted(along, along[station] + reach, "right")
        self._last = np.minimum(last, len(along) - 1)
        runs = np.column_stack([self._first, self._last]).ravel()
        bend = np.maximum(-side * curvature, 0) * reach**2 / 2
        self.innermost = np.minimum.reduceat(columns[:, 3], runs)[::2] - bend
        """A lower bound on how far out the edge is beside each station, seen from its tangent."""

    def seen_from(self, stations: Array, frame: Array) -> tuple[Array, Array, Runs]:
        """The runs in axes whose origin and two directions are the columns of `frame`."""
        counts = self._last[stations] - self._first[stations] + 1
        starts = np.cumsum(counts) - counts
        index = np.arange(counts.sum()) + np.repeat(self._first[stations] - starts, counts)
        x, y = np.zeros((2, len(index)))
        for axis, coordinate in enumerate(self._coordinates):
            offset = coordinate[index] - np.repeat(frame[:, axis], counts)
            x += offset * np.repeat(frame[:, 3 + axis], counts)
            y += offset * np.repeat(frame[:, 6 + axis], counts)
        return x, y, (starts, counts)


_LATEST: WeakKeyDictionary[Track, dict[int, Edge]] = WeakKeyDictionary()


def edge_of(track: Track, side: int, reach: float) -> Edge:
    """An edge with at least this reach. It is rounded up, so that similar setups share one."""
    edges, reach = _LATEST.setdefault(track, {}), 1.1 ** np.ceil(np.log(reach + 1e-9) / np.log(1.1))
    if side not in edges or edges[side].reach != reach:
        edges[side] = Edge(track, side, reach)
    return edges[side]


def corner_contact(x: Array, y: Array, runs: Runs, corner: float) -> Contact:
    """From the point (corner, 0) to the nearest point of each run."""
    starts, counts = runs
    nearest = _argmin((x - corner) ** 2 + y**2, runs)
    # The two segments that meet at the nearest vertex.
    begin = np.clip(nearest + np.array([[-1], [0]]), starts, starts + counts - 2)
    px, py, dx, dy = x[begin] - corner, y[begin], x[begin + 1] - x[begin], y[begin + 1] - y[begin]
    length = np.maximum(np.hypot(dx, dy), 1e-12)
    share = np.clip(-(px * dx + py * dy) / length**2, 0, 1)
    px, py = px + share * dx, py + share * dy
    best = np.argmin(np.hypot(px, py), axis=0), np.arange(len(starts))
    # At a vertex, only the two segments' mean normal tells inside from outside.
    normals, at_vertex = np.array([-dy, dx]) / length, (share[0] == 1) & (share[1] == 0)
    outward = np.where(at_vertex, normals.sum(axis=1), normals[:, *best])
    outward /= np.maximum(np.hypot(*outward), 1e-12)
    # Past the end of a run, the edge's direction says nothing about which side the point is on.
    past_end = (nearest == starts) & (share[0] == 0) | (nearest == starts + counts - 1) & (
        share[1] == 1
    )
    offset = np.array([px[best], py[best]])
    distance = np.copysign(
        np.hypot(*offset), np.where(past_end, offset[1], (offset * outward).sum(axis=0))
    )
    touching = np.abs(distance) < 1e-6
    normal = np.where(touching, outward, offset / np.where(touching, 1.0, distance))
    return distance, normal[0], normal[1], corner


def flank_contact(x: Array, y: Array, runs: Runs, front: float, rear: float) -> Contact:
    """From the flank to the nearest vertex abreast of it; infinite if there is none."""
    abreast = np.where((x <= front) & (x >= -rear), y, np.inf)
    nearest = _argmin(abreast, runs)
    return abreast[nearest], np.zeros(len(nearest)), np.ones(len(nearest)), x[nearest]


def _argmin(values: Array, runs: Runs) -> Array:
    """The index of the least value in each run."""
    starts, counts = runs
    hits = np.flatnonzero(values <= np.repeat(np.minimum.reduceat(values, starts), counts))
    return hits[np.searchsorted(hits, starts)]
