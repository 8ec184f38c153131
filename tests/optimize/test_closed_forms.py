import numpy as np
import pytest

import lapopt
from lapopt.optimize.edge_rows import edge_rows
from lapopt.optimize.layout import Layout
from lapopt.optimize.mesh import Mesh
from lapopt.optimize.scheme import SCHEMES
from lapopt.optimize.settings import Settings
from lapopt.optimize.stage import Approach, Runner
from lapopt.optimize.start import rolling_guess
from lapopt.optimize.task import Task
from lapopt.track.fit import track_from_centreline
from tests.optimize.shapes import G, Rocket, circle, rocket_time, straight


@pytest.mark.parametrize(
    ("bank", "speed", "time"),
    [(0, 31.3209, 20.0607), (20, 45.8668, 13.6988), (-20, 21.388, 29.3771)],
)
@pytest.mark.parametrize("half_width", [0.005, 4.0])
def test_banked_circle(bank, speed, time, half_width):
    # The shortest way round is the inner edge, which is put at a radius of 100 m.
    lap = lapopt.solve(circle(100 + half_width, half_width, np.radians(bank)), "ideal")
    assert lap.summary["status"] == "optimal"
    assert lap.time == pytest.approx(time, rel=2e-4)
    assert abs(lap.time - time) <= lap.error + 5e-5
    assert lap["v"].mean() == pytest.approx(speed, rel=2e-4)


@pytest.mark.parametrize("grade", [0.0, 0.1])
def test_standing_start(grade):
    slope = np.arctan(grade)
    exact = np.sqrt(2 * 200 / np.cos(slope) / (G * (np.cos(slope) - np.sin(slope))))
    lap = lapopt.solve(straight(200, grade=grade), "ideal")
    assert (lap.summary["start"], lap.summary["closed"], lap["v"][0]) == ("standing", False, 0)
    assert abs(lap.time - exact) <= lap.error <= 5e-4 * exact
    assert lap["t"][-1] == pytest.approx(lap.time, rel=1e-12)
    np.testing.assert_allclose(lap["t"], exact * np.sqrt(lap["s"] / lap["s"][-1]), atol=2e-3)


def test_rolling_start():
    lap = lapopt.solve(straight(200), "ideal", start_speed=20.0)
    assert abs(lap.time - (np.sqrt(400 + 2 * G * 200) - 20) / G) <= lap.error


def test_a_crest_limits_the_speed():
    x, radius = np.linspace(-300, 300, 301), 150.0
    z = 100**2 / (2 * radius) * np.exp(-((x / 100) ** 2))
    lap = lapopt.solve(
        track_from_centreline(x, 0 * x, 0.1, 0.1, z=z, closed=False), "ideal", start_speed=45.0
    )
    top = lap.at(np.interp(0, lap["x"], lap["s"]))
    assert top["az"] == pytest.approx(G - top["v"] ** 2 / radius, abs=0.05)
    assert top["v"] <= np.sqrt(G * radius)
    assert lap["load"].min() > -0.01 * 1000 * G


@pytest.mark.parametrize("start_speed", [0.0, 10.0])
def test_a_users_own_model(start_speed):
    lap = lapopt.solve(straight(300), Rocket(), start_speed=start_speed)
    assert abs(lap.time - rocket_time(300, start_speed)) <= lap.error
    draggy = lapopt.solve(lap.problem, changes={"vehicle.drag": 0.005}, guess=lap)
    assert abs(draggy.time - rocket_time(300, start_speed, 0.005)) <= draggy.error


def test_a_budget_is_spent_first():
    # With no drag, 4 s of thrust and then a coast is the fastest use of 20 m/s of impulse.
    lap = lapopt.solve(straight(300), Rocket(drag=0.0, impulse=20.0))
    assert abs(lap.time - (4 + (300 - 40) / 20)) <= lap.error


@pytest.mark.parametrize(("name", "counts"), [("radau1", 64), ("radau2", 32), ("radau3", 24)])
def test_observed_order(name, counts):
    task = Task(straight(300), Rocket(), Settings(start_speed=15.0, scheme=name))

    def error(intervals):
        mesh = Mesh(np.linspace(0, task.track.length, intervals + 1), SCHEMES[name], False)
        layout = Layout(mesh, np.full(len(mesh.nodes), 0.04), np.zeros(1), 1e-13)
        guess = rolling_guess(task, mesh, 25.0)
        stage = Runner(task).run(
            layout, edge_rows(task, mesh, guess, 0.1), guess, Approach(0.01, 100)
        )
        assert stage.converged
        return abs(stage.time - rocket_time(task.track.length, 15.0))

    assert np.log2(error(counts) / error(2 * counts)) == pytest.approx(
        SCHEMES[name].order, abs=0.35
    )
