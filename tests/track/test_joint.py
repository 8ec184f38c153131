import casadi as ca
import numpy as np
import pytest

from lapopt import TrackJoint, load_track
from lapopt.track.road import Road, road_table


def number(expression):
    return np.array(ca.evalf(ca.densify(ca.SX(expression)))).squeeze()


def twisted(s, w):
    """A surface with curvature, climb, bank and crown, whose s is not arc length."""
    angle, radius = s / 35, 40 - w + 3 * ca.sin(s / 20)
    height = 4 * ca.sin(s / 25) + 0.3 * w * ca.cos(s / 15) - 0.02 * w**2 + 0.003 * w**3
    return ca.vertcat(radius * ca.sin(angle), -radius * ca.cos(angle), height)


def axial(matrix):
    return np.array([matrix[2, 1], matrix[0, 2], matrix[1, 0]])


@pytest.mark.parametrize("seed", range(5))
def test_rotation_rates_are_the_derivatives_of_the_triad(seed):
    s, w = np.random.default_rng(seed).uniform([0, -5], [200, 5])
    joint, h = TrackJoint(twisted, w, s), 1e-5
    triad = number(joint.triad)
    np.testing.assert_allclose(triad.T @ triad, np.eye(3), atol=1e-14)
    for rate, partial, ds, dw in ((joint.rate_s, joint.r_s, h, 0), (joint.rate_w, joint.r_w, 0, h)):
        after, before = TrackJoint(twisted, w + dw, s + ds), TrackJoint(twisted, w - dw, s - ds)
        turning = triad.T @ number(after.triad - before.triad) / (2 * h)
        moving = triad.T @ number(after.position - before.position) / (2 * h)
        np.testing.assert_allclose(number(rate), axial(turning), atol=1e-9)
        np.testing.assert_allclose(number(partial), moving, atol=1e-8)


def test_angular_acceleration_is_the_rate_of_the_angular_velocity():
    velocity, rate, h = np.array([30.0, 4.0]), np.array([-6.0, 9.0]), 1e-5
    joint = TrackJoint(twisted, 2.0, 70.0)
    s_rate, w_rate = map(number, joint.coordinate_rates(velocity))
    after, before = (
        TrackJoint(twisted, 2 + t * w_rate, 70 + t * s_rate).angular_velocity(velocity + t * rate)
        for t in (h, -h)
    )
    expected = number(after - before) / (2 * h)
    np.testing.assert_allclose(
        number(joint.angular_acceleration(velocity, rate)), expected, atol=1e-7
    )


def test_closure_is_the_virtual_work_of_the_wrench():
    force, torque = np.random.default_rng(1).normal(size=(2, 3))
    joint = TrackJoint(twisted, -3.0, 20.0)
    work = [
        force @ number(joint.r_s) + torque @ number(joint.rate_s),
        force @ number(joint.r_w) + torque @ number(joint.rate_w),
    ]
    np.testing.assert_allclose(number(joint.closure(ca.DM(force), ca.DM(torque))), work, atol=1e-14)


@pytest.mark.parametrize("bank", np.radians([0, 20, -20]))
def test_banked_circle(bank):
    def cone(s, w):
        return ca.vertcat(
            (100 - w) * ca.cos(s / 100), (100 - w) * ca.sin(s / 100), -np.tan(bank) * w
        )

    expected = np.array([0, -np.sin(bank), np.cos(bank)]) / 100
    np.testing.assert_allclose(number(TrackJoint(cone, 0.0, 12.0).rate_s), expected, atol=1e-15)


def test_flat_road_gives_the_planar_equations():
    track = load_track("autocross")
    s, w = np.array([100.0]), 0.7
    joint = TrackJoint(Road(road_table(track, s)[0].tolist(), level=True).point, w)
    stretch, curvature = np.hypot(*track.surface(s, 1)[0, :2]), track.curvature(s)[0]
    progress, w_rate = joint.coordinate_rates([10.0, 2.0])
    assert number(progress) == pytest.approx(10 / (stretch * (1 - curvature * w)), rel=1e-13)
    assert number(w_rate) == pytest.approx(2.0, rel=1e-13)
    spin = number(joint.angular_velocity([10.0, 2.0]))
    np.testing.assert_allclose(spin, [0, 0, 10 * curvature / (1 - curvature * w)], atol=1e-13)


def test_local_expansion_reaches_a_wheel_two_metres_away():
    track = load_track("grand_prix")
    stations = np.linspace(0, track.length, 60)
    for s, row in zip(stations, road_table(track, stations), strict=True):
        exact = track.position(np.array([s + 2]), np.array([1.5]))[0]
        np.testing.assert_allclose(number(Road(row.tolist()).point(2.0, 1.5)), exact, atol=1e-3)
        np.testing.assert_allclose(
            number(TrackJoint.at(track, s + 2, 1.5).position), exact, atol=1e-9
        )
