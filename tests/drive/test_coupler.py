"""The road coupler as a component."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import lapopt
from benchmarks import driving_cases as cases
from lapopt import drive

G = 9.81
BODY = drive.Body(800.0, (100.0, 500.0, 1000.0), 0.3)
RADIUS, STRAIGHT = 25.0, 150.0


def stadium(bank=0.0, ramp=0.0):
    """The published test tracks. Height changes on the straights, and bank in the turns."""
    turn = np.pi * RADIUS
    s = np.linspace(0, 2 * (STRAIGHT + turn), 901)
    second, along = np.divmod(s, STRAIGHT + turn)
    angle = np.clip(along - STRAIGHT / 2, 0, turn) / RADIUS
    run = np.minimum(along, STRAIGHT / 2) - np.maximum(along - STRAIGHT / 2 - turn, 0)
    side, share = (
        (-1) ** second,
        np.sin(np.minimum(1.25 * np.minimum(angle, np.pi - angle), np.pi / 2)) ** 2,
    )
    point = side * (run + RADIUS * np.exp(1j * (angle - np.pi / 2)))
    left, lean = side * 1j * np.exp(1j * angle), np.radians(bank) * share
    points = np.column_stack([point.real, point.imag, ramp * side * np.sin(np.pi * run / STRAIGHT)])
    lateral = np.column_stack([left.real * np.cos(lean), left.imag * np.cos(lean), np.sin(lean)])
    return drive.Line.on_ribbon(points, lateral, 16.0, closed=True)


@pytest.mark.parametrize(
    ("bank", "ramp", "lateral", "vertical"),
    [(0, 0, 8, G), (0, 12.5, 8, G), (-30, 0, 1.982, 12.472), (-90, 0, -G, 7.904)],
)
def test_the_four_test_tracks_are_driven_end_to_end(bank, ramp, lateral, vertical):
    line, car = stadium(bank, ramp), lapopt.load_vehicle("formula1")
    run = cases.coupled_run(
        car, line, drive.Trajectory.along(line, 200**0.5, 1.1), line.length, drive.Tuning(step=0.02)
    )
    assert np.abs(run["lateral_error"]).max() < 0.3
    assert np.abs(run["lead"]).max() < 0.2
    for middle in (0.25, 0.75):
        felt = [np.interp(middle * line.length, run["distance"], run[x]) for x in ("ay", "az")]
        assert felt == pytest.approx([lateral, vertical], abs=0.05)


def test_a_level_road_gives_no_load():
    line, random = stadium(), np.random.default_rng(0)
    coupler = drive.RoadCoupler(line, BODY)
    for distance in np.arange(0, line.length, 3.3):
        x, y, heading = coupler.plane_pose(distance, random.uniform(-8, 8))
        state = coupler.step(drive.PlanarState(x, y, heading + 0.2, *random.normal(0, 9, 5)))
        assert np.abs(state.load).max() < 1e-9


def test_nothing_drifts_over_a_hundred_laps(ring):
    """Unrolled, a banked circle is an arc of a wider one, on which the planar car goes round."""
    bank = np.radians(20)
    line = ring(20)
    radius = line.length / (2 * np.pi)
    wide, coupler = radius / np.cos(bank), drive.RoadCoupler(line, BODY)
    for distance in np.linspace(0, 100 * line.length, 3001):
        angle = distance / wide
        place = (wide - 2) * np.sin(angle), wide - (wide - 2) * np.cos(angle)
        state = coupler.step(
            drive.PlanarState(*place, angle, 30, 0, 30 / (wide - 2), 0, 900 / (wide - 2))
        )
    assert state[:3] == pytest.approx([100 * line.length, 2, 0], abs=1e-3)
    assert state[3:6] == pytest.approx(line.place(0.0, 2.0)[0], abs=1e-3)


def test_pose_velocity_and_spin_agree_with_each_other(club):
    line, step = club.line, 1e-3
    coupler = drive.RoadCoupler(line, BODY, 3 * line.length)
    for distance in 3 * line.length + np.arange(-30, 900, 71.3):
        x, y, heading = coupler.plane_pose(distance, 2.5)
        heading += 0.1
        states = [
            coupler.step(
                drive.PlanarState(
                    x + 30 * t * np.cos(heading),
                    y + 30 * t * np.sin(heading),
                    heading + 0.4 * t,
                    30,
                    0,
                    0.4,
                    0,
                    12,
                )
            )
            for t in (-step, 0, step)
        ]
        before, now, after = (Rotation.from_euler("xyz", state[6:9]) for state in states)
        velocity = np.subtract(states[2][3:6], states[0][3:6]) / (2 * step)
        assert states[1][:3] == pytest.approx([distance, 2.5, 0.1], abs=1e-4)
        assert now.inv().apply(velocity) == pytest.approx(states[1][9:12], abs=0.02)
        assert (before.inv() * after).as_rotvec() / (2 * step) == pytest.approx(
            states[1][12:15], abs=2e-3
        )


def test_an_open_road_goes_straight_on_and_a_lost_car_is_refused(straight):
    coupler = drive.RoadCoupler(straight, BODY)
    for x in (-20.0, 450.0, 950.0):
        assert coupler.step(drive.PlanarState(x, 1, 0, 9, 0, 0, 0, 0))[:2] == pytest.approx([x, 1])
    with pytest.raises(lapopt.InputError, match="not by the road"):
        coupler.step(drive.PlanarState(np.nan, 0, 0, 9, 0, 0, 0, 0))


def test_las_vegas_against_the_track_joint(reference_data):
    errors = cases.coupler_errors(reference_data / "centrelines" / "LVMS_2d_centerline_banking.csv")
    falls = 1 - errors["coupled"] / errors["uncoupled"]
    assert (falls[:3] > [0.95, 0.9, 0.9]).all()
    assert errors["coupled"][3] < 0.1 * errors["no feedback"][3]
