import numpy as np
import pytest

import lapopt
from lapopt.track.fit import track_from_centreline
from tests.optimize.shapes import bean


def moved(line):
    return line | {"x": line["x"] + 5e5, "y": line["y"] + 4e6, "z": line["z"] + 900}


def turned(line):
    point = (line["x"] + 1j * line["y"]) * np.exp(2j)
    return line | {"x": point.real, "y": point.imag}


def mirrored(line):
    return line | {
        "y": -line["y"],
        "bank": -line["bank"],
        "left": line["right"],
        "right": line["left"],
    }


def started_elsewhere(line):
    return {key: np.roll(values, 111) for key, values in line.items()}


def anchored_on_the_centre(line):
    return line | {"anchor": "centre"}


@pytest.fixture(scope="module", params=["point-mass", "double-track"])
def lap(request):
    return lapopt.solve(track_from_centreline(**bean()), "gt3", request.param)


@pytest.mark.parametrize(
    "change", [moved, turned, mirrored, started_elsewhere, anchored_on_the_centre]
)
def test_the_lap_does_not_depend_on_the_coordinates(lap, change):
    other = lapopt.solve(track_from_centreline(**change(bean())), "gt3", lap.summary["model"])
    assert abs(other.time - lap.time) <= lap.error


def test_a_tenth_of_the_size_takes_the_root_of_the_time():
    small = {key: values if key == "bank" else values / 10 for key, values in bean().items()}
    laps = [lapopt.solve(track_from_centreline(**line), "ideal") for line in (bean(), small)]
    assert abs(laps[1].time * np.sqrt(10) - laps[0].time) <= laps[0].error


@pytest.mark.parametrize("scheme", ["radau2", "radau3"])
def test_the_error_covers_a_far_tighter_solve(lap, scheme):
    tight = lapopt.solve(lap.problem, tolerance=lap.error / 8, scheme=scheme)
    assert tight.summary["status"] == "optimal"
    assert abs(tight.time - lap.time) <= lap.error


@pytest.mark.parametrize("same_mesh", [False, True])
def test_a_guess_from_another_model_and_car_leads_to_the_same_lap(lap, same_mesh):
    other_model = {"point-mass": "double-track", "double-track": "point-mass"}[lap.summary["model"]]
    guess = lapopt.solve(lap.track, "kart", other_model)
    again = lapopt.solve(lap.problem, guess=guess, same_mesh=same_mesh)
    assert abs(again.time - lap.time) <= lap.error


def test_a_small_change_is_solved_warm_on_the_same_mesh(lap):
    heavier = lapopt.solve(lap.problem, changes={"vehicle.mass": 1351.0}, guess=lap)
    assert heavier.layout.mesh is lap.layout.mesh
    assert 0 < heavier.time - lap.time < 0.01
    assert heavier.summary["iterations"] < lap.summary["iterations"] / 2


def test_the_default_start_finds_the_style_that_a_slippery_lap_leads_to():
    """Begun as it is set up, this car settles 0.1% slower, with less side slip in four corners."""
    lap = lapopt.solve("figure_eight", "gt3")
    slippery = lapopt.solve(lap.problem, changes={"vehicle.tyres.grip_scale": 0.6})
    assert lapopt.solve(lap.problem, guess=slippery).time == pytest.approx(lap.time, abs=lap.error)
