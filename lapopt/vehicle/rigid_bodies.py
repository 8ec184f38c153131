"""The accelerations of a chassis and the four masses that slide on it, by d'Alembert's principle.

The unknowns are X = (a − g, dω/dt) of the chassis at the body origin, and each travel's q̈. A
wheel's centre c accelerates by J X + d q̈ + bias + g, with J = (1, −[c]×) and d its slide. Each
travel's own equation gives its q̈ from X, which leaves one symmetric system of six equations.
"""

from typing import NamedTuple

import casadi as ca

from lapopt.arrays import Expr
from lapopt.vehicle.car import Car
from lapopt.vehicle.wheel import Corner, Wheel


class Wrench(NamedTuple):
    force: Expr
    torque: Expr


def sprung_inertia(car: Car, corners: list[Corner]) -> Expr:
    """The 6 × 6 inertia about the body origin: the whole car at rest, less its unsprung masses."""
    assert car.chassis
    whole = ca.diag(ca.vertcat(car.mass, car.mass, car.mass, car.chassis.inertia))
    return whole - sum(_point_inertia(corner, corner.home) for corner in corners)


def accelerations(
    car: Car, turning: Expr, on_chassis: Wrench, wheels: list[Wheel], on_wheels: list[Wrench]
) -> tuple[Expr, Expr, list[Expr]]:
    """a − g, dω/dt and each q̈, under wrenches about the body origin and the wheels' centres."""
    mass = sprung_inertia(car, [wheel.corner for wheel in wheels])
    momenta = mass[:, 3:] @ turning
    gyroscopic = ca.vertcat(ca.cross(turning, momenta[:3]), ca.cross(turning, momenta[3:]))
    pushing, travels = ca.vertcat(*on_chassis) - gyroscopic, []
    for wheel, (force, torque) in zip(wheels, on_wheels, strict=True):
        corner, unsprung = wheel.corner, wheel.corner.suspension.unsprung_mass
        force = force - unsprung * wheel.bias_acceleration
        along = ca.dot(corner.slide, force) + ca.dot(wheel.twist, torque) - wheel.strut
        line = ca.vertcat(corner.slide, ca.cross(corner.home, corner.slide))
        share = line / ca.sumsqr(corner.slide)
        mass += _point_inertia(corner, wheel.centre) - unsprung * share @ line.T
        pushing += ca.vertcat(force, torque + ca.cross(wheel.centre, force)) - along * share
        travels.append((along / (unsprung * ca.sumsqr(corner.slide)), share))
    diagonal, upper, order = ca.ldl(ca.triu2symm(ca.triu(mass)), False)
    solution = ca.ldl_solve(pushing, diagonal, upper, order)
    return solution[:3], solution[3:], [free - ca.dot(share, solution) for free, share in travels]


def _point_inertia(corner: Corner, position: Expr) -> Expr:
    jacobian = ca.horzcat(ca.DM.eye(3), -ca.skew(position))
    return corner.suspension.unsprung_mass * (jacobian.T @ jacobian)
