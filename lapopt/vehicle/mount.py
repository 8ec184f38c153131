"""A free chassis hung on the TrackJoint: heave along the normal, then yaw, pitch and roll."""

import casadi as ca

from lapopt.arrays import Expr
from lapopt.track.joint import TrackJoint
from lapopt.vehicle.model import Symbols


class Mount:
    """The coordinates' rates from the chassis's speeds, and the road as the chassis sees it.

    `velocity` (of the centre of gravity) and `turning` are absolute and in body axes.
    """

    def __init__(self, joint: TrackJoint, variables: Symbols, cg_height: Expr) -> None:
        self._joint = joint
        self.velocity = ca.vertcat(*(variables[name] for name in ("vx", "vy", "vz")))
        self.turning = ca.vertcat(*(variables[f"{name}_rate"] for name in ("roll", "pitch", "yaw")))
        pitch, roll = variables["pitch"], variables["roll"]
        self.rotation = _turn(variables["yaw"], 2) @ (_turn(pitch, 1) @ _turn(roll, 0))
        """From body axes to triad axes."""
        self.height = cg_height + variables["heave"]
        moving = self.rotation @ self.velocity
        self.triad_velocity = self._triad_velocity(moving)
        self.progress, w_rate = joint.coordinate_rates(self.triad_velocity)
        p, q, r = ca.vertsplit(
            self.turning - self.rotation.T @ joint.angular_velocity(self.triad_velocity)
        )
        yaw_rate = (q * ca.sin(roll) + r * ca.cos(roll)) / ca.cos(pitch)
        self.rates = {
            "w": w_rate,
            "heave": moving[2],
            "yaw": yaw_rate,
            "pitch": q * ca.cos(roll) - r * ca.sin(roll),
            "roll": p + yaw_rate * ca.sin(pitch),
        }
        self._shape = _local_shape(joint)

    def from_world(self, vector: Expr) -> Expr:
        return self.rotation.T @ self._joint.from_world(vector)

    def on_triad(self, point: Expr) -> Expr:
        """A point of the chassis, from the triad's origin and in its axes."""
        return self.rotation @ point + ca.vertcat(0, 0, self.height)

    def road_under(self, point: Expr) -> tuple[Expr, Expr]:
        """The road's normal in body axes under a point of the chassis, and the distance to it."""
        x, y, z = ca.vertsplit(self.on_triad(point))
        (xx, xy, yy), (xxx, xxy, xyy, yyy) = self._shape
        square = ca.vertcat(xx * x + xy * y, xy * x + yy * y)
        products = ca.vertcat(x * x / 2, x * y, y * y / 2)
        cube = ca.blockcat([[xxx, xxy, xyy], [xxy, xyy, yyy]]) @ products
        height = ca.dot(square / 2 + cube / 3, ca.vertcat(x, y))
        normal = ca.vertcat(-(square + cube), 1)
        normal *= 1 / ca.norm_2(normal)
        return self.rotation.T @ normal, (z - height) * normal[2]

    def _triad_velocity(self, moving: Expr) -> Expr:
        """Solve moving = u + ω(u) × height e_z in the surface for the origin's velocity u."""
        by_x, by_y = (self._joint.angular_velocity(unit) for unit in ca.horzsplit(ca.DM.eye(2)))
        a, b = 1 + self.height * by_x[1], self.height * by_y[1]
        c, d = -self.height * by_x[0], 1 - self.height * by_y[0]
        return ca.blockcat([[d, -b], [-c, a]]) @ moving[:2] / (a * d - b * c)


def _turn(angle: Expr, axis: int) -> Expr:
    matrix, (i, j) = ca.SX.eye(3), ((axis + 1) % 3, (axis + 2) % 3)
    matrix[i, i] = matrix[j, j] = ca.cos(angle)
    matrix[j, i], matrix[i, j] = ca.sin(angle), -ca.sin(angle)
    return matrix


def _local_shape(joint: TrackJoint) -> tuple[list[Expr], list[Expr]]:
    """The second and third derivatives of the road's height z(x, y) over the triad's plane.

    A triad that moves along a geodesic tilts at (z_xy, −z_xx) per metre of x and at (z_yy, −z_xy)
    per metre of y. The rates of those tilts, seen without the triad's yaw, are the next order.
    """
    tilts, changes = [], []
    for x, y in ((1, 0), (0, 1)):
        tilt = joint.angular_velocity(ca.DM([x, y]))
        rate = joint.angular_acceleration(ca.DM([x, y]), tilt[2] * ca.DM([y, -x]))
        tilts.append(tilt)
        changes.append(rate[:2] + tilt[2] * ca.vertcat(-tilt[1], tilt[0]))
    second = [-tilts[0][1], tilts[0][0], tilts[1][0]]
    return second, [-changes[0][1], changes[0][0], -changes[1][1], changes[1][0]]
