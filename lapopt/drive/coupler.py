"""The road coupler: it puts a car that knows only the plane onto a 3D road."""

import cmath
import math
import struct
from functools import cache, partial
from typing import NamedTuple

import casadi as ca
import numpy as np

from lapopt.arrays import Expr
from lapopt.drive.compiled import Recurrence, Stepper
from lapopt.drive.curves import differentiated, hermite, horner, running_integral
from lapopt.drive.line import Line
from lapopt.errors import InputError
from lapopt.track.coupling import Body, PlanarMotion, RoadFrame, couple
from lapopt.vehicle.physics import G


class PlanarState(NamedTuple):
    """A planar car's centre of gravity. Velocity and acceleration are in body axes."""

    x: float
    y: float
    heading: float
    vx: float
    vy: float
    yaw_rate: float
    ax: float
    """v̇x − r vy, with the road's load included."""
    ay: float
    """v̇y + r vx, with the road's load included."""


class SpatialState(NamedTuple):
    """The same car on the 3D road. From `vx` on, all is in body axes."""

    distance: float
    """Along the line, counting on from lap to lap."""
    offset: float
    heading: float
    """Relative to the line."""
    x: float
    y: float
    z: float
    """With x and y, the point of the road under the centre of gravity."""
    roll: float
    pitch: float
    yaw: float
    """The body is turned by yaw, then pitch, then roll."""
    vx: float
    vy: float
    vz: float
    roll_rate: float
    pitch_rate: float
    yaw_rate: float
    roll_acceleration: float
    pitch_acceleration: float
    ax: float
    ay: float
    az: float
    """With ax and ay, what an accelerometer at the centre of gravity reads."""
    fx: float
    fy: float
    fz: float
    mx: float
    my: float
    mz: float

    @property
    def load(self) -> tuple[float, ...]:
        """The force and the moment to apply at the planar car's centre of gravity."""
        return self[-6:]


class _Unrolled(NamedTuple):
    """The unrolled line as a whole."""

    step: Expr
    pieces: Expr
    closed: Expr
    lap_chord: Expr
    lap_bearing: Expr
    """With `lap_chord`, where the first lap ends."""
    lap_turn: Expr
    half_turn: Expr
    """Half of `lap_turn`, less whole turns."""

    def lap_pose(self, lap: Expr) -> tuple[Expr, Expr, Expr]:
        """The start of a lap, from a geometric series in closed form, so that nothing drifts."""
        chord = self.lap_chord * ca.sin(lap * self.half_turn) / ca.sin(self.half_turn)
        bearing = self.lap_bearing + (lap - 1) * self.half_turn
        return chord * ca.cos(bearing), chord * ca.sin(bearing), lap * self.lap_turn


# After the SpatialState, the kernel remembers where it last found the car and where to look next.
_LAST, _GUESS, _FOUND = range(len(SpatialState._fields), len(SpatialState._fields) + 3)
_TERMS, _CHANNELS = 4, 15
# A piece of the line also serves this share of its length beyond either end.
_OVERLAP = 0.25
_MOST_PIECES_TRIED = 200


class RoadCoupler:
    """Follows one planar car along the unrolled `line`, starting near `distance`.

    The unrolled line starts at the origin, heading along x. A lap of it does not close, so each
    further lap is the first one, moved by the rigid motion from its start to its end.
    """

    def __init__(self, line: Line, body: Body, distance: float = 0.0) -> None:
        self.line, count = line, len(line.distance) - 1
        heading = running_integral(line.step, line.rate[:, 2], line.rate_change[:, 2])
        tangent = np.exp(1j * heading)
        point = running_integral(line.step, tangent, 1j * line.rate[:, 2] * tangent)
        self._curve = hermite(
            line.distance,
            np.column_stack([point.real, point.imag, heading]),
            np.column_stack([tangent.real, tangent.imag, line.rate[:, 2]]),
        )
        terms = np.dstack([self._curve.coefficients, line.shape.coefficients])[:_TERMS]
        half_turn = math.remainder(heading[-1], math.tau) / 2 or 1e-30
        lap = *cmath.polar(point[-1]), float(heading[-1]), half_turn
        self._unrolled = _Unrolled(line.step, count, line.closed, *lap)
        shared = np.array([body.mass, *body.inertia, body.cg_height, *self._unrolled])
        stepper = Stepper(_recurrence(), np.moveaxis(terms, 0, -1).reshape(count, -1), shared)
        stepper.state[[_LAST, _GUESS]] = distance
        # A step takes a microsecond, so every look-up that can be is made here.
        self._run, self._state = stepper.run, stepper.state.data
        self._write = partial(struct.Struct(f"{len(stepper.row)}d").pack_into, stepper.row.data, 0)
        self._read = partial(struct.Struct(f"{_LAST}d").unpack, self._state[:_LAST])

    def plane_pose(self, distance: float, offset: float = 0.0) -> tuple[float, float, float]:
        """Where to put the planar car, as (x, y, heading), for it to be there on the road."""
        lap = math.floor(distance / self.line.length) if self.line.closed else 0
        x, y, heading = self._curve(distance - lap * self.line.length)[0].tolist()
        lap_x, lap_y, turn = self._unrolled.lap_pose(float(lap))
        point = cmath.rect(1, turn) * (complex(x, y) + 1j * cmath.rect(offset, heading))
        return lap_x + point.real, lap_y + point.imag, heading + turn

    def step(self, state: PlanarState) -> SpatialState:
        """The car's 3D motion and the road's load. Raises InputError if it is not by the road."""
        self._write(*state)
        self._run()
        if not self._state[_FOUND]:
            self._search(state)
        return tuple.__new__(SpatialState, self._read())

    def _search(self, state: PlanarState) -> None:
        """Each run tries the piece of the line that the one before pointed to."""
        for _ in range(_MOST_PIECES_TRIED):
            self._run()
            if self._state[_FOUND]:
                return
        self._state[_GUESS] = self._state[_LAST]
        raise InputError(f"the planar car at ({state[0]:g}, {state[1]:g}) is not by the road")


@cache
def _recurrence() -> Recurrence:
    state, row = ca.SX.sym("state", _FOUND + 1), ca.SX.sym("planar", len(PlanarState._fields))
    shared, terms = (
        ca.SX.sym("shared", 5 + len(_Unrolled._fields)),
        ca.SX.sym("piece", _TERMS, _CHANNELS),
    )
    mass, roll, pitch, yaw, height, *whole = shared.elements()
    line, last, guess = _Unrolled(*whole), state[_LAST], state[_GUESS]
    node = ca.floor(guess / line.step)
    lap = line.closed * ca.floor(node / line.pieces)
    piece = ca.fmin(ca.fmax(node - lap * line.pieces, 0), line.pieces - 1)
    knot = (lap * line.pieces + piece) * line.step
    car = _in_lap(PlanarState(*row.elements()), *line.lap_pose(lap))
    spatial = _on_piece(terms, car, Body(mass, (roll, pitch, yaw), height), guess - knot, line.step)

    distance, share = knot + spatial[0], spatial[0] / line.step
    # The first and the last piece of an open line go straight on.
    low = ca.if_else(line.closed + piece > 0, -_OVERLAP, -ca.inf)
    high = ca.if_else(line.closed + line.pieces - 1 > piece, 1 + _OVERLAP, ca.inf)
    found = ca.logic_and(low < share, share < high)
    memory = ca.if_else(
        found, ca.vertcat(distance, 2 * distance - last), ca.vertcat(last, distance)
    )
    result = ca.vertcat(distance, spatial[1:], memory, found)
    return Recurrence(state, row, shared, ca.vec(terms), piece, result)


def _in_lap(car: PlanarState, x: Expr, y: Expr, turn: Expr) -> PlanarState:
    """The car as seen from a lap's start."""
    cos, sin, dx, dy = ca.cos(turn), ca.sin(turn), car.x - x, car.y - y
    return car._replace(x=cos * dx + sin * dy, y=cos * dy - sin * dx, heading=car.heading - turn)


def _on_piece(terms: Expr, car: PlanarState, body: Body, guess: Expr, step: Expr) -> Expr:
    """A `SpatialState` whose distance counts from the piece's start, as `guess` does."""
    along, beyond, offset = _project(terms, ca.vertcat(car.x, car.y), guess, step)
    direction, position, e_x, e_y, rate = ca.vertsplit(
        horner(terms[:, 2:], along), [0, 1, 4, 7, 10, 13]
    )
    relative, e_z = ca.remainder(car.heading - direction, math.tau), ca.cross(e_x, e_y)
    e_z /= ca.norm_2(e_z)
    frame = RoadFrame(
        rate, horner(differentiated(terms[:, 12:]), along), ca.vertcat(e_x[2], e_y[2], e_z[2])
    )
    motion = PlanarMotion(offset, relative, car.vx, car.vy, car.yaw_rate, car.ax, car.ay)
    result = couple(frame, motion, body, G)
    return ca.vertcat(
        along + beyond,
        offset,
        relative,
        position + beyond * e_x + offset * e_y,
        _attitude(e_x, e_y, e_z, relative),
        result.velocity,
        result.spin,
        result.spin_rate[:2],
        result.specific_force,
        result.force,
        result.moment,
    )


def _project(terms: Expr, point: Expr, guess: Expr, step: Expr) -> tuple[Expr, Expr, Expr]:
    """The nearest place on a piece by Newton's method, how far the point is past it, and aside."""
    along, beyond = guess, 0.0
    for _ in range(4):
        along = ca.fmin(ca.fmax(along + beyond, -_OVERLAP * step), (1 + _OVERLAP) * step)
        apart, slopes = (
            point - horner(terms[:, :2], along),
            horner(differentiated(terms[:, :3]), along),
        )
        tangent = slopes[:2] / ca.norm_2(slopes[:2])
        offset = tangent[0] * apart[1] - tangent[1] * apart[0]
        beyond = ca.dot(tangent, apart) / ca.fmax(1 - offset * slopes[2], 0.2)
    return along, beyond, offset


def _attitude(e_x: Expr, e_y: Expr, e_z: Expr, heading: Expr) -> Expr:
    forward = ca.cos(heading) * e_x + ca.sin(heading) * e_y
    left = ca.cos(heading) * e_y - ca.sin(heading) * e_x
    pitch = ca.atan2(-forward[2], ca.norm_2(forward[:2]))
    return ca.vertcat(ca.atan2(left[2], e_z[2]), pitch, ca.atan2(forward[1], forward[0]))
