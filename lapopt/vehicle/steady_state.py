"""What a car's tyres can give in a steady state, with load transfer, aero and brake balance."""

import math

import casadi as ca
import numpy as np

from lapopt.arrays import Array, Expr
from lapopt.vehicle.car import Car
from lapopt.vehicle.envelope_table import EnvelopeTable
from lapopt.vehicle.physics import G
from lapopt.vehicle.sections import AXLES

_VERTICALS = G * np.array([0, 0.5, 1, 1.5, 2, 3, 4])
_SPEEDS = 21
_BISECTIONS = 24
_MOST_ACCELERATION = 40 * G


def tabulate(car: Car, top_speed: float) -> EnvelopeTable:
    """The tyres' limits up to a speed, per unit of `tyres.grip_scale`."""
    speeds = np.linspace(0, top_speed, _SPEEDS)
    grid = np.reshape(np.meshgrid(speeds, _VERTICALS, indexing="ij"), (2, -1))
    state = ca.SX.sym("state", 4)
    holds = ca.Function("holds", [state], [_holds(car, *state.elements())]).map(grid.shape[1])
    most = np.full(grid.shape[1], _MOST_ACCELERATION)
    braking, traction, lateral = (
        _MOST_ACCELERATION * _reach(holds, grid, x * most, y * most)
        for x, y in ((-1, 0), (1, 0), (0, 1))
    )
    # The exponent puts the curve through the tighter of the two diagonal points.
    diagonal = np.minimum(*(_reach(holds, grid, x, lateral) for x in (-braking, traction)))
    exponent = -math.log(2) / np.log(np.clip(diagonal, 0.5, math.sqrt(0.5)))
    tables = {"braking": braking, "traction": traction, "lateral": lateral}
    columns = {k: (x / car.tyres.grip_scale).reshape(_SPEEDS, -1) for k, x in tables.items()}
    columns["exponent"] = exponent.round(4).reshape(_SPEEDS, -1)
    # With no load every direction fails, which says nothing about the shape.
    columns["exponent"][:, 0] = columns["exponent"][:, 1]
    axes = {"speeds": speeds, "verticals": _VERTICALS}
    return EnvelopeTable.model_validate({k: x.tolist() for k, x in (axes | columns).items()})


def _reach(holds: ca.Function, grid: Array, ax: Array, ay: Array) -> Array:
    """The greatest share of (ax, ay) that the tyres hold, at each point of the grid."""
    share = np.zeros_like(ax)
    for step in 0.5 ** np.arange(1, _BISECTIONS + 1):
        trial = share + step
        share += step * holds(np.vstack([grid, trial * ax, trial * ay])).full().ravel()
    return share


def _holds(car: Car, speed: Expr, vertical: Expr, ax: Expr, ay: Expr) -> Expr:
    """Whether each axle gives its part of the force within the friction ellipses of its tyres."""
    aero = car.steady_aero(ca.vertcat(speed, 0, 0))
    total = car.mass * vertical + aero.front_downforce + aero.rear_downforce
    loads, front_x, front_y = [total / 4] * 4, 0.5, car.front_weight
    if chassis := car.chassis:
        roll, pitch = car.mass * chassis.cg_height * -ay, car.mass * chassis.cg_height * ax
        loads = chassis.wheel_loads(total, ca.vertcat(roll, pitch - chassis.aero_pitch(aero)))
        front_x = ca.if_else(ax > 0, car.powertrain.front_drive, car.brakes.balance)
    front = _axle_holds(car, AXLES[0], loads[:2], front_x * ax, front_y * ay)
    return front * _axle_holds(car, AXLES[1], loads[2:], (1 - front_x) * ax, (1 - front_y) * ay)


def _axle_holds(car: Car, axle: str, loads: list[Expr], ax: Expr, ay: Expr) -> Expr:
    tyre, along = getattr(car.tyres, axle), car.mass * ax / 2
    grips = [car.tyres.grip_scale * x * ca.vertcat(*tyre.peak_friction(x)) for x in loads]
    moved = 0.0
    if car.powertrain.is_coupled(axle) and car.powertrain.differential == "locking":
        # The clutches move drive to the outer wheel, at most until both are equally used.
        even = (grips[1][0] - grips[0][0]) / (grips[1][0] + grips[0][0])
        moved = ca.fmax(along, 0) * ca.fmin(even, car.powertrain.locking)
    used = [(along + sign * moved) / grip[0] for grip, sign in zip(grips, (-1, 1), strict=True)]
    # The root of a negative number, where a wheel is overloaded, fails the comparison.
    side = sum(grip[1] * ca.sqrt(1 - x**2) for grip, x in zip(grips, used, strict=True))
    return (side >= car.mass * ay) * (ca.fmin(*loads) > 0)
