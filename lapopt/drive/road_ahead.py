"""The rows that the speed profile sweeps: the road ahead, with its grip and its speed caps."""

import ctypes
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from lapopt.arrays import Array
from lapopt.drive import passes
from lapopt.drive.compiled import Sweep, address
from lapopt.drive.limits import tabulated
from lapopt.drive.line import Line
from lapopt.drive.line_frames import MAX_NODES
from lapopt.errors import InputError
from lapopt.native.compiler import load_library
from lapopt.vehicle.envelope import Envelope
from lapopt.vehicle.physics import G

MAX_GRIP = 10.0
_FARTHEST, _WIDTH = 1e12, len(passes.Node._fields)
DISTANCE, GRIP, MOST, NEXT = map(
    passes.Node._fields.index, ("distance", "grip", "most", "next_most")
)
# `RoadAhead._interpret` in C. A node's cap is near its neighbour's, so the search starts there.
_GATHER = f"""
enum {{ WIDTH = {_WIDTH}, DISTANCE = {DISTANCE}, GRIP = {GRIP}, MOST = {MOST} }};
EXPORT int gather(int nodes, int closed, const double* road, const double* needed,
    const double* squares, long long first, int count, const double* grip, int stride,
    double* rows) {{
  long long node = closed ? (first % (nodes - 1) + nodes - 1) % (nodes - 1) : first;
  for (long long done = 0, level = 0; done < count; ++done, ++node) {{
    if (closed && node == nodes - 1) node = 0;
    const long long at = node < 0 ? 0 : node < nodes ? node : nodes - 1;
    double* restrict row = rows + done * WIDTH;
    __builtin_memcpy(row, road + at * WIDTH, sizeof(double[WIDTH]));
    const double scale = row[GRIP] *= grip[at * stride], *own = needed + at;
    if (!(scale > 0 && scale <= {MAX_GRIP})) return 0;
    while (own[level * nodes] > scale) --level;
    while (own[(level + 1) * nodes] <= scale) ++level;
    const double low = own[level * nodes], share = (scale - low) / (own[(level + 1) * nodes] - low);
    row[MOST] = squares[level] + share * (squares[level + 1] - squares[level]);
    row[DISTANCE] = (first + done) * road[WIDTH + DISTANCE];
  }}
  return 1;
}}
"""


class RoadAhead:
    """Every node has a table of the grip that it needs at each speed, which brackets its cap."""

    def __init__(self, line: Line, envelope: Envelope) -> None:
        self._line, ones = line, np.ones(len(line.distance))
        (_, crest, curvature), (climb, lean, weight) = line.rate.T, G * line.up.T
        road = line.distance, curvature, crest, climb, lean, weight, line.grip
        self._road = np.column_stack(passes.Node(*road, most=ones, next_most=ones))
        self._squares = np.pad(envelope.speeds**2, 1, "edge")
        self._needed = _grip_needed(self._road, envelope)
        tables = map(address, (self._road, self._needed, self._squares))
        library = load_library(_GATHER, flags=("-O2",))
        self._compiled = library and partial(library.gather, len(ones), int(line.closed), *tables)

    def rows(
        self, distance: float, horizon: float, grip: ArrayLike, limit: ArrayLike | None
    ) -> Array:
        """A `passes.Node` at `distance` and at each node after it, with the cap as `most`."""
        line = self._line
        if not (abs(distance) < _FARTHEST and 0 < horizon <= 5 * MAX_NODES * line.step):
            raise InputError("distance and horizon must be finite, and the horizon positive")
        window = line.window(distance, horizon)
        rows = self._gather(window, self._per_node(grip, "grip"))
        if rows is None:
            raise InputError(f"expected values above 0 and up to {MAX_GRIP:g}", place="grip")
        if limit is not None:
            most = self._per_node(limit, "speed_limit").take(line.nodes(window), mode="clip")
            if not most.min() >= 0:
                raise InputError("expected speeds that are not negative", place="speed_limit")
            np.minimum(rows[:, MOST], most**2, out=rows[:, MOST])
        start = rows[0]
        start += (distance / line.step - window.start) * (rows[1] - start)
        start[DISTANCE] = distance
        return rows

    def _per_node(self, given: ArrayLike, name: str) -> Array:
        values = np.asarray(given, dtype=float)
        if values.ndim and values.shape != self._line.distance.shape:
            cause = f"expected one number, or one for each of the {len(self._road)} nodes"
            raise InputError(cause, place=name)
        return values if values.flags.carray else values.copy()

    def _gather(self, window: range, grip: Array) -> Array | None:
        """The rows of these nodes with their grip and cap, or None for a grip out of range."""
        if not self._compiled:
            return self._interpret(window, grip)
        rows, first = np.empty((len(window), _WIDTH)), ctypes.c_longlong(window.start)
        valid = self._compiled(first, len(window), address(grip), grip.ndim, address(rows))
        return rows if valid else None

    def _interpret(self, window: range, grip: Array) -> Array | None:
        nodes = self._line.nodes(window)
        rows = self._road[nodes]
        rows[:, DISTANCE] = np.multiply(window, self._line.step)
        rows[:, GRIP] = scale = rows[:, GRIP] * grip.take(nodes, mode="clip")
        rows[:, MOST] = np.interp(2 * MAX_GRIP * nodes + scale, *self._end_to_end)
        return rows if scale.min() > 0 and scale.max() <= MAX_GRIP else None

    @cached_property
    def _end_to_end(self) -> tuple[Array, Array]:
        """The nodes' tables on one rising axis, so that one look-up serves them all."""
        keys = self._needed + 2 * MAX_GRIP * np.arange(len(self._road))
        return keys.ravel("F"), np.tile(self._squares, len(self._road))


def _grip_needed(road: Array, envelope: Envelope) -> Array:
    """A row for each speed and a column for each node, rising from 0 to more than MAX_GRIP."""
    (patches, grid), rows = tabulated(envelope), road.copy()
    sweep, beyond = Sweep(passes.grip_needed(), patches), 1.5 * MAX_GRIP
    needed, rows[:, GRIP] = np.full((len(envelope.speeds) + 2, len(rows)), beyond), 1
    for level, rows[:, MOST] in enumerate(envelope.speeds**2, 1):
        np.fmin(sweep(0, rows, grid)[:, 0], beyond, out=needed[level])
    # On a steep bank a slow car needs more grip than a fast one. The cap is the upper limit.
    needed[np.arange(len(needed))[:, None] <= needed[1:].argmin(axis=0)] = 0
    return np.maximum.accumulate(needed, out=needed)
