"""The TrackJoint: two coordinates (s, w) that carry a triad over the road surface.

The formulation is that of Sivaramakrishnan, Danaei, Verulkar and Trinter, "A 2-DOF MultiBody Track
Joint for Race Car Optimization". The triad has e_x along increasing s, e_z along the upward normal
and e_y to the left. Vectors are in triad axes unless they are said to be in world axes.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import casadi as ca
import numpy as np

from lapopt.arrays import Expr
from lapopt.track.road import Road, road_table

if TYPE_CHECKING:
    from lapopt.track.track import Track

Surface = Callable[[Expr, Expr], Expr]


class TrackJoint:
    """The joint at (s, w) on `surface`, any symbolic map from (s, w) to a point in world axes.

    For a `Road`, pass `road.point`; s then counts from the road's station. Every attribute is a
    CasADi SX expression. `casadi.evalf` turns one without symbols into numbers.
    """

    def __init__(self, surface: Surface, w: Expr, s: Expr = 0.0) -> None:
        self._symbols = ca.SX.sym("joint", 2)
        self._place = ca.vertcat(ca.SX(s), ca.SX(w))
        self._general = _geometry(surface(self._symbols[0], self._symbols[1]), self._symbols)
        here = ca.substitute(list(self._general.values()), [self._symbols], [self._place])
        geometry = dict(zip(self._general, here, strict=True))
        self.position: Expr = geometry["position"]
        """The triad's origin in world axes, m."""
        self.triad: Expr = geometry["triad"]
        """The matrix with columns e_x, e_y, e_z in world axes."""
        self.r_s: Expr = geometry["r_s"]
        """∂r/∂s = (a, 0, 0)."""
        self.r_w: Expr = geometry["r_w"]
        """∂r/∂w = (b_x, b_y, 0)."""
        self.rate_s: Expr = geometry["rate_s"]
        """Ω_s, the triad's rotation per unit of s, rad/m."""
        self.rate_w: Expr = geometry["rate_w"]
        """Ω_w, the triad's rotation per unit of w, rad/m."""
        self._turning = geometry["turning"]

    @classmethod
    def at(cls, track: Track, s: float, w: Expr) -> TrackJoint:
        """The joint on `track` at a numeric station."""
        return cls(Road(road_table(track, np.array([float(s)]))[0].tolist()).point, w)

    def coordinate_rates(self, velocity: Expr) -> tuple[Expr, Expr]:
        """(ds/dt, dw/dt) for the origin's velocity: ẇ = v_y/b_y and ṡ = (v_x − b_x ẇ)/a."""
        w_rate = velocity[1] / self.r_w[1]
        return (velocity[0] - self.r_w[0] * w_rate) / self.r_s[0], w_rate

    def angular_velocity(self, velocity: Expr) -> Expr:
        """ω = Ω_s ṡ + Ω_w ẇ for the origin's velocity, rad/s."""
        return self._turning @ ca.vertcat(velocity[0], velocity[1])

    def angular_acceleration(self, velocity: Expr, velocity_rate: Expr) -> Expr:
        """dω/dt, given the time derivative of the velocity's triad components, rad/s²."""
        by_s, by_w = self._turning_gradient
        s_rate, w_rate = self.coordinate_rates(velocity)
        change = (by_s * s_rate + by_w * w_rate) @ ca.vertcat(velocity[0], velocity[1])
        return change + self.angular_velocity(velocity_rate)

    def in_surface_force(self, force: Expr, torque: Expr) -> Expr:
        """The power of a wrench at the origin per unit of velocity along e_x and e_y, N.

        This is the closure in the triad's own speeds: it is zero for the wrench the joint carries.
        """
        return force[:2] + self._turning.T @ torque

    def closure(self, force: Expr, torque: Expr) -> Expr:
        """The d'Alembert residuals (f·r_s + τ·Ω_s, f·r_w + τ·Ω_w), zero: the road does no work."""
        return ca.horzcat(self.r_s[:2], self.r_w[:2]).T @ self.in_surface_force(force, torque)

    def from_world(self, vector: Expr) -> Expr:
        """A world vector, such as gravity, in triad axes."""
        return self.triad.T @ vector

    @cached_property
    def _turning_gradient(self) -> list[Expr]:
        gradient = ca.densify(ca.jacobian(self._general["turning"], self._symbols))
        here = ca.substitute(gradient, self._symbols, self._place)
        return [ca.reshape(here[:, k], 3, 2) for k in range(2)]


def _geometry(r: Expr, coordinates: Expr) -> dict[str, Expr]:
    def partials(vector: Expr) -> list[Expr]:
        return ca.horzsplit(ca.densify(ca.jacobian(vector, coordinates)))

    r_s, r_w = partials(r)
    (r_ss, r_sw), (_, r_ww) = partials(r_s), partials(r_w)
    a = ca.norm_2(r_s)
    e_x = r_s / a
    normal = ca.cross(e_x, r_w)
    b_x, b_y = ca.dot(r_w, e_x), ca.norm_2(normal)
    e_z = normal / b_y
    if normal[0].is_zero() and normal[1].is_zero():
        # Stating what a level road implies keeps these constants out of every derivative.
        e_z = ca.sign(normal[2]) * ca.SX([0, 0, 1])
    e_y = ca.cross(e_z, e_x)

    def rotation_rate(r_sq: Expr, r_wq: Expr) -> Expr:
        pitch = -ca.dot(e_z, r_sq) / a
        return ca.vertcat((ca.dot(e_z, r_wq) + b_x * pitch) / b_y, pitch, ca.dot(e_y, r_sq) / a)

    rate_s, rate_w = rotation_rate(r_ss, r_sw), rotation_rate(r_sw, r_ww)
    return {
        "position": r,
        "triad": ca.horzcat(e_x, e_y, e_z),
        "r_s": ca.vertcat(a, 0, 0),
        "r_w": ca.vertcat(b_x, b_y, 0),
        "rate_s": rate_s,
        "rate_w": rate_w,
        # Rotation per metre travelled along e_x and along e_y.
        "turning": ca.horzcat(rate_s / a, (rate_w - b_x * rate_s / a) / b_y),
    }
