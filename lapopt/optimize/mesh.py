"""The division of a lap into intervals, and interpolation on it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lapopt.arrays import Array
from lapopt.optimize.scheme import Scheme


@dataclass(frozen=True, eq=False)
class Mesh:
    """Intervals between `breaks`, each with the nodes of a scheme.

    Variables are held at *points*: the nodes, and for a run that is not periodic also its start.
    From a standstill speed grows as √s, which no polynomial in s follows. Such a mesh is
    therefore laid out in √s, where speed is linear like it is in time.
    """

    breaks: Array
    scheme: Scheme
    periodic: bool
    from_rest: bool = False

    @property
    def intervals(self) -> int:
        return len(self.breaks) - 1

    @property
    def first_node(self) -> int:
        """The index of the first point that is a node."""
        return 0 if self.periodic else 1

    @cached_property
    def nodes(self) -> Array:
        """The distance s of each node."""
        return self.distance(*self._node_places)

    @cached_property
    def points(self) -> Array:
        return self.nodes if self.periodic else np.concatenate([self.breaks[:1], self.nodes])

    @cached_property
    def stretch(self) -> Array:
        """ds/dτ at each node, where τ runs from 0 to 1 over its interval."""
        return self.stretch_at(*self._node_places)

    @cached_property
    def weights(self) -> Array:
        """The metres that each node stands for in an integral."""
        return self.stretch * np.tile(self.scheme.weights, self.intervals)

    @cached_property
    def support(self) -> Array:
        """For each interval, the points at its start and at its nodes."""
        degree = self.scheme.degree
        starts = np.arange(self.intervals) * degree + self.first_node - 1
        return (starts[:, None] + np.arange(degree + 1)) % len(self.points)

    def distance(self, interval: Array, tau: Array) -> Array:
        coordinate = self._coordinates[interval] + tau * self._steps[interval]
        return coordinate**2 if self.from_rest else coordinate

    def stretch_at(self, interval: Array, tau: Array) -> Array:
        step = self._steps[interval]
        return 2 * (self._coordinates[interval] + tau * step) * step if self.from_rest else step

    def locate(self, s: Array) -> tuple[Array, Array]:
        """The interval and τ of each distance."""
        coordinate = np.sqrt(np.maximum(s, 0)) if self.from_rest else s
        interval = np.searchsorted(self._coordinates[1:-1], coordinate)
        return interval, (coordinate - self._coordinates[interval]) / self._steps[interval]

    def unwrapped(self, s: Array, lap: float) -> Array:
        """Distances on the lap, as a stretch counts them that runs on over the start line."""
        return np.where(s < self.breaks[0], s + lap, s)

    def polynomial(self, values: Array, s: Array) -> Array:
        """Columns of values at the points, through each interval's collocation polynomial."""
        interval, tau = self.locate(s)
        return np.einsum("ij,ijk->ik", self.scheme.basis(tau), values[self.support[interval]])

    def linear(self, values: Array, s: Array) -> Array:
        """Columns of values at the nodes, joined by straight lines, which never overshoot."""
        nodes = self.nodes
        if self.periodic:
            nodes, values = np.append(self.breaks[0], nodes), np.vstack([values[-1:], values])
        left = np.clip(np.searchsorted(nodes, s) - 1, 0, max(len(nodes) - 2, 0))
        share = np.clip((s - nodes[left]) / (nodes[left + 1] - nodes[left]), 0, 1)[:, None]
        return values[left] * (1 - share) + values[left + 1] * share

    def per_interval(self, node_values: Array) -> Array:
        """The sum of a value over each interval's nodes."""
        return node_values.reshape(self.intervals, -1).sum(axis=1)

    def split(self, parts: Array | int) -> "Mesh":
        """Each interval cut into a whole number of equal parts."""
        counts = np.broadcast_to(parts, self.intervals)
        interval = np.repeat(np.arange(self.intervals), counts)
        index = np.arange(len(interval)) - np.repeat(np.cumsum(counts) - counts, counts)
        starts = self.distance(interval, index / counts[interval])
        return replace(self, breaks=np.append(starts, self.breaks[-1]))

    def redistributed(self, parts: Array) -> "Mesh":
        """A new mesh with about `parts` intervals, any positive number, in each present one."""
        total = np.append(0, np.cumsum(parts))
        targets = np.linspace(0, total[-1], max(round(total[-1]), 4) + 1)
        coordinates = np.interp(targets, total, self._coordinates)
        breaks = coordinates**2 if self.from_rest else coordinates
        return replace(self, breaks=np.append(breaks[:-1], self.breaks[-1]))

    @cached_property
    def _coordinates(self) -> Array:
        return np.sqrt(self.breaks) if self.from_rest else self.breaks

    @cached_property
    def _steps(self) -> Array:
        return np.diff(self._coordinates)

    @property
    def _node_places(self) -> tuple[Array, Array]:
        interval = np.repeat(np.arange(self.intervals), self.scheme.degree)
        return interval, np.tile(self.scheme.nodes, self.intervals)


def on_lap(s: Array, lap: float) -> Array:
    """The reverse of `Mesh.unwrapped`. The finish line itself stays at `lap`."""
    return np.where(s > lap * (1 + 1e-12), s - lap, s)
