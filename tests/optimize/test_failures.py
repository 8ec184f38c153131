import numpy as np
import pytest

import lapopt
from lapopt import InputError, SolveError
from lapopt.track.fit import fit_survey, track_from_centreline
from lapopt.track.layout import Layout
from tests.optimize.shapes import Rocket, straight


def test_a_car_wider_than_the_road():
    x = np.linspace(0, 300, 151)
    half_width = 3 - 2.1 * np.exp(-(((x - 200) / 20) ** 2))
    with pytest.raises(SolveError, match=r"too wide.*2\.04 m.*1\.80 m") as caught:
        lapopt.solve(track_from_centreline(x, 0 * x, half_width, half_width, closed=False), "gt3")
    assert caught.value.distance == pytest.approx(200, abs=2)


@pytest.mark.parametrize("model", ["point-mass", "double-track"])
def test_a_corner_tighter_than_full_lock(model):
    segments = [{"straight": 60}, {"left": 180, "radius": 3.5}, {"straight": 40}]
    track = fit_survey(Layout(width=4, closed=False, segments=segments).survey())
    with pytest.raises(SolveError, match="too tight for full lock") as caught:
        lapopt.solve(track, "formula1", model)
    assert caught.value.distance == pytest.approx(65, abs=15)


@pytest.mark.parametrize("model", ["point-mass", "double-track"])
def test_a_hill_too_steep(model):
    x = np.linspace(0, 600, 301)
    z = 0.5 * 30 * np.logaddexp(0, (x - 150) / 30)
    track = track_from_centreline(x, 0 * x, 4.0, 4.0, z=z, closed=False)
    with pytest.raises(SolveError, match=r"hill.*\+[345]\d%") as caught:
        lapopt.solve(track, "electric", model, changes={"vehicle.powertrain.max_force": 2500.0})
    assert caught.value.distance > 120
    assert caught.value.last_iterate["s"][-1] == pytest.approx(track.length)


def test_a_tolerance_that_cannot_be_met_is_reported():
    lap = lapopt.solve("club", "gt3", "point-mass", tolerance=1e-4, max_nodes=500)
    assert lap.summary["status"] == "tolerance_not_met"
    assert lap.error > 1e-4
    assert lap.summary["nodes"] <= 500


def test_an_exception_in_a_callback_reaches_the_caller():
    def progress(report):
        if report.iteration == 3:
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        lapopt.solve("club", "ideal", progress=progress)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"start": "flying"}, "needs a closed circuit"),
        ({"start": "rolling"}, "start_speed"),
        ({"start_speed": 500.0}, "top speed"),
        ({"margn": 1}, "Did you mean 'margin'"),
        ({"tolerance": 0}, "greater than 0"),
        ({"sections": [{"start": 50, "end": 10, "margin": 1}]}, "sections.0"),
        ({"changes": {"vehicle.mas": 1}}, "Did you mean 'mass'"),
        ({"changes": {"vehicle.mass": float("nan")}}, "vehicle.mass"),
        ({"model": "doubletrack"}, "Did you mean 'double-track'"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(InputError, match=message):
        lapopt.solve(straight(100), "electric", **settings)


def test_a_model_that_breaks_the_contract():
    model = Rocket()
    model.states += (lapopt.Variable("heat", "K", 300.0),)
    with pytest.raises(InputError, match="heat"):
        lapopt.solve(straight(100), model)
