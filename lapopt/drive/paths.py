"""The planner's candidate paths, and what it takes to drive one at given speeds."""

from functools import cache
from typing import NamedTuple

import casadi as ca
import numpy as np

from lapopt.arrays import Array, Expr
from lapopt.drive.compiled import Recurrence, Sweep
from lapopt.drive.curves import differentiated, horner
from lapopt.drive.limits import GRID_SIZE, PATCH_SIZE, Limits, patch_index, tabulated
from lapopt.drive.line import Line
from lapopt.drive.speed_samples import Speeds
from lapopt.track.coupling import Body, PlanarMotion, RoadFrame, couple
from lapopt.track.smoothing import Basis
from lapopt.vehicle.envelope import Envelope
from lapopt.vehicle.physics import G

# A path is a row: where it starts, its span, 1 if it counts from the road's middle, and a quintic.
# Then come two later moves aside, each as where it starts, its span and its size.
PATH_SIZE = 15
# So many paths are followed side by side, in whole vector registers.
LANES = 32
_SHORT_SPAN = 0.4
# So much extra cornering costs as much as an offset of the road's width, m/s².
_HARD_SWERVE = 33.0
# End offsets from the line, as shares of the road's width, then from its middle, as shares of the
# room there. The first row of each is for the long span, and the second for the short one.
_FROM_LINE = np.array(
    [[0, 0.08, -0.08, 0.2, -0.2, 0.35, -0.35], [0, 0.14, -0.14, 0.27, -0.27, 0.45, -0.45]]
)
_FROM_MIDDLE = np.linspace(-1, 1, 8), np.linspace(-1, 1, 7)
_ENDS = np.concatenate([[0], *_FROM_LINE, *_FROM_MIDDLE])
_SPANS = np.repeat([1, _SHORT_SPAN, 1, _SHORT_SPAN], [8, 7, 8, 7])
_BASES = np.repeat([0.0, 1.0], 15)
# From (value, slope and bend at 0, value at 1) to the quintic that ends flat and straight.
_QUINTIC = np.array(
    [
        [1, 0, 0, -10, 15, -6],
        [0, 1, 0, -6, 8, -3],
        [0, 0, 0.5, -1.5, 1.5, -0.5],
        [0, 0, 0, 10, -15, 6],
    ]
)
_NO_MOVES = np.tile([0.0, 1.0, 0.0], (len(_ENDS), 2))
_MIDDLE, _ROOM, _SLANT, _GRIP, DISTANCE = slice(9, 12), slice(12, 14), slice(14, 16), 16, 17


class Start(NamedTuple):
    """Where every path of a planning step begins."""

    distance: float
    offset: float
    slope: float
    bend: float


class Point(NamedTuple):
    """A point of a candidate. The last four sum up the candidate so far."""

    time: Expr
    offset: Expr
    slope: Expr
    stretch: Expr
    """Metres of the path for each metre of the line."""
    bend: Expr
    curvature: Expr
    clearance: Expr
    usage: Expr
    """The greatest use of the envelope or of the steering lock, where 1 is all of it."""
    tyres: Expr
    excess: Expr
    """The sum of the usage above 1."""
    effort: Expr
    """The sum of the squares of the offset, in road widths, and of the swerving."""


POSE = 4
"""So many fields of a Point say where the car is, and when."""


class Paths:
    """Quintics in distance, added to the line or to the middle of the road."""

    def __init__(self, line: Line, envelope: Envelope, margin: float) -> None:
        self.line, car = line, envelope.car
        self.size = car.length, car.width
        patches, grid = tabulated(envelope)
        self._one = Sweep(_recurrence(rough=False), patches)
        self._all = Sweep(_recurrence(rough=True), patches, LANES)
        tightest = np.tan(car.driver.max_steer) / car.chassis.wheelbase if car.chassis else np.inf
        tightest = max(tightest, 1.05 * np.abs(line.rate[:, 2]).max())
        self.tightest = tightest
        self._shared = np.array([*grid, car.length / 2, 1 / tightest, 1 / line.width])
        middle = Basis.spaced(line.length, line.width / 2, line.closed).fit(
            line.distance, (line.left + line.right)[:, None] / 2, line.width / 2
        )
        room, slant = zip(
            *(_room(line, x, car.length, car.width / 2 + margin) for x in (1, -1)), strict=True
        )
        shape = (middle(line.distance, order) for order in range(3))
        self._table = np.column_stack(
            [line.rate, line.rate_change, line.up, *shape, *room, *slant, line.grip]
        )

    def rows(self, speeds: Speeds, grip: Array) -> Array:
        """What `follow` needs of the road and the speeds, candidate after candidate."""
        distance, speed, acceleration = speeds
        road = self.line.sample(self._table, distance.ravel())
        road[:, _GRIP] *= self.line.sample(grip, distance.ravel()) if grip.ndim else grip
        duration, later = np.zeros_like(speed), np.ones_like(speed)
        duration[:, 1:] = 2 * np.diff(distance) / np.maximum(speed[:, 1:] + speed[:, :-1], 1e-3)
        later[:, 0] = 0
        return np.hstack(
            [road, np.reshape([distance, speed, acceleration, duration, later], (5, -1)).T]
        )

    def follow(self, path: Array, rows: Array) -> Array:
        """A row of `Point` for each of the rows."""
        return self._one(0.0, rows, np.concatenate([self._shared, path]))

    def follow_all(self, paths: Array, rows: Array) -> Array:
        """`follow` for all the candidates, along a last axis, with a rough use of the envelope."""
        if len(paths) > LANES:
            return np.dstack([self.follow_all(x, rows) for x in (paths[:LANES], paths[LANES:])])
        shared = np.empty((len(self._shared) + PATH_SIZE, LANES))
        shared[:-PATH_SIZE] = self._shared[:, None]
        shared[-PATH_SIZE:] = np.resize(paths, (LANES, PATH_SIZE)).T
        return self._all(0.0, rows, shared)[:, :, : len(paths)]

    def room(self, distance: float) -> Array:
        """How far the car's centre may go to the left and to the right."""
        return self._table[self.line.nearest(distance), _ROOM]

    def candidates(self, rows: Array, start: Start, span: float) -> Array:
        """Paths that move aside once, from the first of the rows. One keeps the offset."""
        middle, (left, right) = rows[:, _MIDDLE], rows[:, _ROOM].T
        low, high = (-right - middle[:, 0]).max(), (left - middle[:, 0]).min()
        # The outer lanes keep a little room for the car to turn into them.
        ends = np.where(
            _BASES, (low + high) / 2 + 0.47 * (high - low) * _ENDS, self.line.width * _ENDS
        )
        ends[0], begin = start.offset, start[1:] - _BASES[:, None] * middle[0]
        return path_rows(start.distance, begin, span * _SPANS, ends, _NO_MOVES, _BASES)


def path_rows(
    distance: float, begin: Array, spans: Array, ends: Array, moves: Array, bases: Array
) -> Array:
    """Paths from the offset, slope and bend `begin` at `distance`, which reach `ends` first."""
    terms = np.column_stack([begin * spans[:, None] ** np.arange(3), ends]) @ _QUINTIC
    return np.column_stack([np.full(len(spans), distance), spans, bases, terms, moves])


def _room(line: Line, side: int, length: float, half_width: float) -> tuple[Array, Array]:
    """How far the car's centre may go left (1) or right (−1), and the edge's slope to the line.

    The room is that of a car parallel to the edge. A car on the line itself always fits.
    """
    edge, nodes = (line.left if side > 0 else -line.right), np.arange(len(line.distance))
    reach = max(round(length / 2 / line.step), 1)
    steps = np.arange(-reach, reach + 1)[:, None]
    beside = edge[line.nodes(nodes + steps)]
    rise = (beside[-1] - beside[0]) / (2 * reach)
    slope, overhang = rise / line.step, np.maximum(-side * line.rate[:, 2], 0) * length**2 / 8
    room = (beside - rise * steps).min(axis=0) - overhang - half_width
    return np.maximum(room, 0.005 * line.width + length / 2 * np.abs(slope)), side * slope


@cache
def _recurrence(rough: bool) -> Recurrence:
    state, row = ca.SX.sym("point", len(Point._fields)), ca.SX.sym("row", DISTANCE + 5)
    shared, patch = ca.SX.sym("shared", GRID_SIZE + 3 + PATH_SIZE), ca.SX.sym("patch", PATCH_SIZE)
    grid, sizes, path = ca.vertsplit(shared, [0, GRID_SIZE, GRID_SIZE + 3, shared.numel()])
    half_length, turn_radius, per_width = sizes.elements()
    before, frame = Point(*state.elements()), RoadFrame(*ca.vertsplit(row[:9], 3))
    distance, speed, along_line, duration, later = row[DISTANCE:].elements()

    n, slope, bend = (_offset(path, distance) + path[2] * row[_MIDDLE]).elements()
    stretch, curvature, direction = _geometry(frame, n, slope, bend)
    turning = curvature * speed
    motion = PlanarMotion(
        n, None, speed, 0, turning, along_line * (1 / stretch), turning * speed, direction
    )
    ax, ay, az = couple(frame, motion, Body(0, (0, 0, 0), 0), G).specific_force.elements()
    limits = Limits.at(grid, patch, speed, az, row[_GRIP])
    tyres, pedals = limits.usage(ax, ay, rough)
    usage = ca.fmax(ca.fmax(tyres, pedals), ca.fabs(curvature) * turn_radius)
    left, right = (row[_ROOM] - half_length * ca.fabs(direction[1] - row[_SLANT])).elements()
    swerving = (curvature - frame.rate[2]) * speed**2 * (1 / _HARD_SWERVE)
    point = Point(
        later * (before.time + duration * (before.stretch + stretch) / 2),
        *(n, slope, stretch, bend, curvature),
        ca.fmin(left - n, right + n),
        ca.fmax(later * before.usage, usage),
        ca.fmax(later * before.tyres, tyres),
        later * before.excess + ca.fmin(ca.fmax(usage - 1, 0), 1e3),
        later * before.effort + (n * per_width) ** 2 + swerving**2,
    )
    # The line's own vertical acceleration picks the patch, which shortens the chain of operations.
    index = patch_index(grid, speed, G * frame.up[2] - frame.rate[1] * speed**2)
    return Recurrence(state, row, shared, patch, index, ca.vertcat(*point))


def _geometry(
    frame: RoadFrame, n: Expr, slope: Expr, bend: Expr
) -> tuple[Expr, Expr, tuple[Expr, Expr]]:
    """The stretch, the curvature and the direction of the path n(s) beside the unrolled line."""
    turn, forward = frame.rate[2], 1 - n * frame.rate[2]
    stretch = ca.sqrt(forward**2 + slope**2)
    per, swerve = 1 / stretch, forward * bend + slope * (slope * turn + n * frame.rate_change[2])
    return stretch, (turn + swerve * per**2) * per, (forward * per, slope * per)


def _offset(path: Expr, distance: Expr) -> Expr:
    """The value, slope and bend of the first quintic and the later moves together."""
    total = _quintic(path[3:9], distance - path[0], path[1])
    for start, span, size in (move.elements() for move in ca.vertsplit(path[9:], 3)):
        total += size * _quintic(ca.SX(_QUINTIC[3]), ca.fmax(distance - start, 0), span)
    return total


def _quintic(terms: Expr, along: Expr, span: Expr) -> Expr:
    """The value, slope and bend, which stay as they are past the span."""
    per, slope = 1 / span, differentiated(terms)
    share, orders = ca.fmin(along * per, 1), (terms, slope, differentiated(slope))
    return ca.vertcat(*(horner(x, share) * per**order for order, x in enumerate(orders)))
