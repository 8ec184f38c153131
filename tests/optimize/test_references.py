"""Published laps, and real circuits from their raw files."""

import numpy as np
import pytest

import lapopt
from benchmarks.random_tracks import random_track


@pytest.mark.parametrize(
    ("circuit", "car", "margin", "published", "allowed"),
    [
        ("berlin_2018", "electric", 0.7, 85.864, 0.002),
        ("Zandvoort", "electric", 0.7, 129.604, 0.002),
        ("Catalunya", "electric", 0.7, 138.100, 0.002),
        ("Norisring", "electric", 0.7, 63.91, 0.003),
        ("catalunya_reference", "formula1", 0.0, 77.791, 0.005),
    ],
)
def test_published_laps(reference_data, circuit, car, margin, published, allowed):
    file = reference_data / "centrelines" / f"{circuit}.csv"
    lap = lapopt.solve(file, car, limits="centre", margin=margin)
    assert lap.summary["status"] == "optimal"
    assert lap.time == pytest.approx(published, rel=allowed)


def assert_sound(lap):
    assert lap.summary["status"] == "optimal"
    assert lap.error <= 5e-4 * lap.time
    assert lap.summary["min_clearance_m"] >= 0
    assert all(np.isfinite(values).all() for values in lap.channels.values())
    path = np.linalg.norm(np.diff([lap["x"], lap["y"], lap["z"]]), axis=0)
    assert np.sum(2 * path / (lap["v"][1:] + lap["v"][:-1])) == pytest.approx(lap.time, rel=1e-3)


@pytest.mark.parametrize("model", ["point-mass", "double-track"])
@pytest.mark.parametrize(
    ("file", "car"),
    [
        ("edges/mount_panorama_bounds_3d.csv", "gt3"),
        ("centrelines/mount_panorama_ribbon.csv", "electric"),
        ("centrelines/LVMS_2d_centerline_banking.csv", "formula1"),
        ("centrelines/Suzuka.csv", "formula1"),
        ("centrelines/Norisring.csv", "kart"),
        ("centrelines/Spielberg_1to10.csv", "roboracer"),
    ],
)
def test_real_circuits(reference_data, file, car, model):
    assert_sound(lapopt.solve(reference_data / file, car, model))


@pytest.mark.parametrize("model", ["point-mass", "double-track"])
@pytest.mark.parametrize("seed", [0, 1, 2])
def test_random_circuits(seed, model):
    assert_sound(lapopt.solve(random_track(seed), "gt3", model))


def test_top_speed_holds_and_the_straights_are_driven_straight(reference_data):
    lap = lapopt.solve(reference_data / "centrelines/Spielberg_1to10.csv", "roboracer")
    assert lap["v"].max() == pytest.approx(15.0, rel=3e-3)
    assert np.median(np.abs(lap["side_slip"][lap["v"] > 14.9])) < 0.02


def test_a_car_with_no_power_limit_is_held_down_over_the_crests(reference_data):
    lap = lapopt.solve(reference_data / "edges/mount_panorama_bounds_3d.csv", "ideal")
    assert_sound(lap)
    assert lap["az"].min() == pytest.approx(0, abs=0.5)
