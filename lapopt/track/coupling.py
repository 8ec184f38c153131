"""The road coupler's equations: what a 3D road adds to the motion of a planar car.

The method is that of Sagmeister, Pitschi, Haja and Lienkamp (arXiv 2608.09402). The road is a
ribbon along a line on the surface. Unrolled, that line is a plane curve of the same length and
geodesic curvature, on which the planar car drives. All here is symbolic in and out.
"""

from typing import NamedTuple

import casadi as ca

from lapopt.arrays import Expr
from lapopt.track.joint import Surface, TrackJoint


class RoadFrame(NamedTuple):
    """The ribbon at one point of its line: x along the line, z normal to the road."""

    rate: Expr
    """Ω, the frame's rotation per metre of the line, rad/m. Ωz is the geodesic curvature."""
    rate_change: Expr
    """dΩ per metre of the line, rad/m²."""
    up: Expr
    """The world's vertical in the frame: (−sin μ, cos μ sin φ, cos μ cos φ)."""
    stretch: Expr = 1.0
    """Metres of the line per unit of the surface's s."""

    @classmethod
    def along(cls, surface: Surface, w: Expr, s: Expr = 0.0) -> "RoadFrame":
        """The frame of the line of constant `w` on any surface, such as `road.point`, at `s`."""
        station = ca.SX.sym("station")
        joint = TrackJoint(surface, w, station)
        stretch = joint.r_s[0]
        rate = joint.rate_s / stretch
        change = ca.densify(ca.jacobian(rate, station)) / stretch
        return cls(
            *ca.substitute([rate, change, joint.triad[2, :].T, stretch], [station], [ca.SX(s)])
        )


class PlanarMotion(NamedTuple):
    """A planar car on the unrolled road. Velocity and acceleration are in body axes."""

    offset: Expr
    """n, to the left of the line along the surface, m."""
    heading: Expr
    """ψ, relative to the line, rad."""
    vx: Expr
    vy: Expr
    yaw_rate: Expr
    ax: Expr = 0.0
    """v̇x − r vy, with the road's force included."""
    ay: Expr = 0.0
    """v̇y + r vx, with the road's force included."""
    direction: tuple[Expr, Expr] | None = None
    """(cos ψ, sin ψ), for a caller who has them cheaply."""

    @property
    def to_body(self) -> Expr:
        """Q, which turns the road's x and y axes into the body's."""
        cos, sin = self.direction or (ca.cos(self.heading), ca.sin(self.heading))
        return ca.blockcat([[cos, sin], [-sin, cos]])


class Body(NamedTuple):
    mass: Expr
    inertia: tuple[Expr, Expr, Expr]
    """In roll, pitch and yaw about the centre of gravity, kg m²."""
    cg_height: Expr


class Coupling(NamedTuple):
    """The car's 3D motion, and the wrench to apply at its centre of gravity, in body axes."""

    velocity: Expr
    spin: Expr
    spin_rate: Expr
    """The rate of `spin` without its yaw part, which is the planar car's own."""
    specific_force: Expr
    """What an accelerometer at the centre of gravity reads, m/s²."""
    force: Expr
    moment: Expr


def path_rates(frame: RoadFrame, motion: PlanarMotion) -> tuple[Expr, Expr, Expr]:
    """(ṡ, ṅ, ψ̇), with s in metres of the line: ṡ = v·e_x/(1 − nΩz), ṅ = v·e_y, ψ̇ = r − Ωz ṡ."""
    along, across = ca.vertsplit(motion.to_body.T @ ca.vertcat(motion.vx, motion.vy))
    progress = along / (1 - motion.offset * frame.rate[2])
    return progress, across, motion.yaw_rate - frame.rate[2] * progress


def couple(frame: RoadFrame, motion: PlanarMotion, body: Body, gravity: Expr) -> Coupling:
    """F = −m (ζ + Γ) and M = −I ω̇ − ω × Iω, which are zero on a level road.

    ζ is the acceleration of the centre of gravity that the planar car lacks, and Γ is the
    difference between the true and the planar gravity, whose size is `gravity` in m/s².
    """
    n, turn, rate, change = motion.offset, motion.to_body, frame.rate, frame.rate_change
    s_rate, n_rate, heading_rate = path_rates(frame, motion)
    along = (turn.T @ ca.vertcat(motion.ax, motion.ay))[0]
    s_accel = (along + 2 * rate[2] * s_rate * n_rate + n * change[2] * s_rate**2) / (
        1 - n * rate[2]
    )

    tilt, frame_tilt_rate = turn @ rate[:2] * s_rate, change[:2] * s_rate**2 + rate[:2] * s_accel
    spin = ca.vertcat(tilt, motion.yaw_rate)
    spin_rate = ca.vertcat(turn @ frame_tilt_rate + heading_rate * ca.vertcat(tilt[1], -tilt[0]), 0)

    lift = n * rate[0] * s_rate
    lift_rate = n_rate * rate[0] * s_rate + n * frame_tilt_rate[0]
    velocity, arm = ca.vertcat(motion.vx, motion.vy, lift), ca.vertcat(0, 0, body.cg_height)
    origin = ca.vertcat(tilt[1] * lift, -tilt[0] * lift, lift_rate + ca.cross(spin, velocity)[2])
    zeta = origin + ca.cross(spin_rate, arm) + ca.cross(spin, ca.cross(spin, arm))
    gamma = gravity * ca.vertcat(turn @ frame.up[:2], frame.up[2] - 1)

    inertia = ca.vertcat(*body.inertia)
    return Coupling(
        velocity,
        spin,
        spin_rate,
        ca.vertcat(motion.ax, motion.ay, gravity) + zeta + gamma,
        -body.mass * (zeta + gamma),
        -inertia * spin_rate - ca.cross(spin, inertia * spin),
    )
