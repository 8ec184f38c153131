"""The road coupler: it puts a car that knows only the plane onto a 3D road."""

import cmath
import math
import struct
from functools import cache
from typing import NamedTuple

import casadi as ca
import numpy as np

from lapopt.arrays import Expr
from lapopt.drive.compiled import Call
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


# The kernel's input: a PlanarState, the guess and the knot, then the lap's pose, body and piece.
_WRITE, _READ = struct.Struct("10d"), struct.Struct(f"{len(SpatialState._fields)}d")
_LAP, _BODY, _PIECE = slice(10, 13), slice(13, 19), slice(19, None)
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
        self.line, self._step, self._count = line, line.step, len(line.distance) - 1
        heading = running_integral(line.step, line.rate[:, 2], line.rate_change[:, 2])
        tangent = np.exp(1j * heading)
        point = running_integral(line.step, tangent, 1j * line.rate[:, 2] * tangent)
        self._unrolled = hermite(
            line.distance,
            np.column_stack([point.real, point.imag, heading]),
            np.column_stack([tangent.real, tangent.imag, line.rate[:, 2]]),
        )
        terms = np.dstack([self._unrolled.coefficients, line.shape.coefficients])[:_TERMS]
        self._pieces = list(np.moveaxis(terms, 0, -1).reshape(self._count, -1))
        self._lap_shift, self._lap_turn = complex(point[-1]), float(heading[-1])
        self._call = Call(*_kernel())
        self._call.inputs[_BODY] = body.mass, *body.inertia, body.cg_height, line.step
        self._piece, self._inputs, self._outputs = (
            self._call.inputs[_PIECE],
            self._call.inputs.data,
            self._call.outputs.data,
        )
        self._distance, self._advance, self._lap = distance, 0.0, 0

    def plane_pose(self, distance: float, offset: float = 0.0) -> tuple[float, float, float]:
        """Where to put the planar car, as (x, y, heading), for it to be there on the road."""
        lap = math.floor(distance / self.line.length) if self.line.closed else 0
        x, y, heading = self._unrolled(distance - lap * self.line.length)[0].tolist()
        shift, turn = self._lap_pose(lap)
        point = shift + cmath.rect(1, turn) * (complex(x, y) + 1j * cmath.rect(offset, heading))
        return point.real, point.imag, heading + turn

    def step(self, state: PlanarState) -> SpatialState:
        """The car's 3D motion and the road's load. Raises InputError if it is not by the road."""
        step, guess = self._step, self._distance + self._advance
        for _ in range(_MOST_PIECES_TRIED):
            index = int(guess // step)
            lap, piece = divmod(index, self._count)
            past_an_end = lap and not self.line.closed
            if past_an_end:
                index = piece = 0 if lap < 0 else self._count - 1
            elif lap != self._lap:
                self._enter(lap)
            self._piece[:] = self._pieces[piece]
            _WRITE.pack_into(self._inputs, 0, *state, guess, index * step)
            self._call.run()
            result = tuple.__new__(SpatialState, _READ.unpack(self._outputs))
            found = result[0]
            if -_OVERLAP <= found / step - index <= 1 + _OVERLAP or (
                past_an_end and (found < 0 or found > self.line.length)
            ):
                self._distance, self._advance = found, found - self._distance
                return result
            if not math.isfinite(guess := found):
                break
        raise InputError(f"the planar car at ({state[0]:g}, {state[1]:g}) is not by the road")

    def _enter(self, lap: int) -> None:
        shift, turn = self._lap_pose(lap)
        self._lap, self._call.inputs[_LAP] = lap, (shift.real, shift.imag, turn)

    def _lap_pose(self, lap: int) -> tuple[complex, float]:
        """The start of a lap, from a geometric series in closed form, so that nothing drifts."""
        half = math.remainder(self._lap_turn, math.tau) / 2
        size = math.sin(lap * half) / math.sin(half) if half else lap
        return self._lap_shift * cmath.rect(size, (lap - 1) * half), lap * self._lap_turn


@cache
def _kernel() -> tuple[Expr, Expr]:
    symbols = ca.SX.sym("inputs", _PIECE.start + _TERMS * _CHANNELS)
    x, y, heading, *motion, guess, knot = symbols[: _LAP.start].elements()
    lap_x, lap_y, lap_turn = symbols[_LAP].elements()
    mass, roll, pitch, yaw, height, step = symbols[_BODY].elements()
    terms = ca.reshape(symbols[_PIECE], _TERMS, _CHANNELS)
    cos, sin, dx, dy = ca.cos(lap_turn), ca.sin(lap_turn), x - lap_x, y - lap_y
    point = ca.vertcat(cos * dx + sin * dy, cos * dy - sin * dx)
    along, beyond, offset = _project(terms, point, guess - knot, step)

    direction, position, e_x, e_y, rate = ca.vertsplit(
        horner(terms[:, 2:], along), [0, 1, 4, 7, 10, 13]
    )
    relative, e_z = ca.remainder(heading - lap_turn - direction, math.tau), ca.cross(e_x, e_y)
    e_z /= ca.norm_2(e_z)
    frame = RoadFrame(
        rate, horner(differentiated(terms[:, 12:]), along), ca.vertcat(e_x[2], e_y[2], e_z[2])
    )
    body = Body(mass, (roll, pitch, yaw), height)
    result = couple(frame, PlanarMotion(offset, relative, *motion), body, G)
    return symbols, ca.vertcat(
        knot + along + beyond,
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
