"""The coupler's equations, against published figures and the exact motion."""

import casadi as ca
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from lapopt.track.coupling import Body, PlanarMotion, RoadFrame, couple, path_rates
from lapopt.track.joint import TrackJoint

G = 9.81
BODY = Body(800.0, (100.0, 500.0, 1000.0), 0.3)


def number(expression):
    return np.array(ca.evalf(ca.SX(expression))).squeeze()


def banked_circle(radius, bank):
    def surface(s, n):
        reach = radius - n * np.cos(bank)
        return ca.vertcat(reach * ca.cos(s / radius), reach * ca.sin(s / radius), n * np.sin(bank))

    return surface


@pytest.mark.parametrize(
    ("bank", "lateral", "vertical", "fy", "fz", "mx"),
    [
        (0, 8, 9.81, 0, 0, 0),
        (-30, 1.982, 12.472, 3957, -2129, 69.3),
        (-90, -9.81, 7.904, 7848, 1525, 0),
    ],
)
def test_mid_turn_of_the_published_test_tracks(bank, lateral, vertical, fy, fz, mx):
    frame, speed = RoadFrame.along(banked_circle(25, np.radians(bank)), 0.0, 7.0), 200**0.5
    yaw_rate = frame.rate[2] * speed
    result = couple(frame, PlanarMotion(0, 0, speed, 0, yaw_rate, 0, yaw_rate * speed), BODY, G)
    assert number(result.specific_force) == pytest.approx([0, lateral, vertical], abs=6e-4)
    assert number(result.force) == pytest.approx([0, fy, fz], abs=0.6)
    assert number(result.moment) == pytest.approx([mx, 0, 0], abs=0.06)


def twisted(s, w):
    """A climbing, winding, twisting surface whose s is not a distance."""
    bank = 0.4 * ca.sin(s / 17)
    return ca.vertcat(1.3 * s, 9 * ca.sin(s / 21) + w, 4 * ca.cos(s / 15) + w * bank + 0.01 * w**2)


def rates(f, t, step=1e-3):
    return (8 * (f(t + step) - f(t - step)) - f(t + 2 * step) + f(t - 2 * step)) / (12 * step)


@pytest.mark.parametrize("time", [0.3, 1.1, 2.4])
def test_motion_off_the_line_matches_finite_differences(time):
    t = ca.SX.sym("t")
    s, n, heading = 15 * t + 2 * t**2, 4 + 2 * ca.sin(1.3 * t), 0.2 + 0.3 * ca.sin(2 * t)
    frame, joint = RoadFrame.along(twisted, 0.5, s), TrackJoint(twisted, 0.5, s)

    def dot(x):
        return ca.jacobian(x, t)

    cos, sin = ca.cos(heading), ca.sin(heading)
    progress = frame.stretch * dot(s)
    along, yaw_rate = progress * (1 - n * frame.rate[2]), dot(heading) + frame.rate[2] * progress
    vx, vy = cos * along + sin * dot(n), cos * dot(n) - sin * along
    motion = PlanarMotion(
        n, heading, vx, vy, yaw_rate, dot(vx) - yaw_rate * vy, dot(vy) + yaw_rate * vx
    )
    result = couple(frame, motion, BODY, G)

    def at(expression):
        function = ca.Function("f", [t], [expression])
        return lambda instant: np.array(function(instant)).squeeze()

    attitude = at(joint.triad @ ca.blockcat([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]))
    origin = at(joint.position + n * joint.triad[:, 1])

    def centre(instant):
        return origin(instant) + BODY.cg_height * attitude(instant)[:, 2]

    def spin(instant):
        turn = attitude(instant - 1e-4).T @ attitude(instant + 1e-4)
        return Rotation.from_matrix(turn).as_rotvec() / 2e-4

    def momentum(instant):
        return attitude(instant) @ (BODY.inertia * spin(instant))

    to_body = attitude(time).T
    felt = to_body @ (rates(lambda instant: rates(centre, instant), time) + np.array([0, 0, G]))
    own_moment = [0, 0, BODY.inertia[2] * at(dot(yaw_rate))(time)]
    assert at(result.velocity)(time) == pytest.approx(to_body @ rates(origin, time), abs=1e-7)
    assert at(result.spin)(time) == pytest.approx(spin(time), abs=1e-6)
    assert at(result.specific_force)(time) == pytest.approx(felt, abs=1e-5)
    assert own_moment - at(result.moment)(time) == pytest.approx(
        to_body @ rates(momentum, time), abs=0.01
    )
    expected = at(ca.vertcat(progress, dot(n), dot(heading)))(time)
    assert at(ca.vertcat(*path_rates(frame, motion)))(time) == pytest.approx(expected)


def test_a_level_road_adds_nothing():
    frame = RoadFrame.along(banked_circle(25, 0.0), 1.0, 3.0)
    result = couple(frame, PlanarMotion(3, 0.2, 30, -1, 0.7, -5, 12), BODY, G)
    assert not number(ca.vertcat(result.force, result.moment)).any()
