import json

import numpy as np
import pytest

import lapopt
from lapopt.errors import InputError
from lapopt.track.road import Road, road_table
from tests.vehicle.bench import circle, short_circuit, straight


def grip_at(track, s, across=0.5, ahead=0.0):
    left, right = track.edges.at(s)
    return float(
        Road(road_table(track, np.array([s]))[0]).grip(ahead, right + across * (left - right))
    )


def test_a_patch_may_cross_the_start_line_and_cover_one_side():
    patch = {"start": short_circuit().length - 40, "end": 30, "factor": 0.6, "across": [0, 0.5]}
    track = lapopt.load_track(short_circuit(), grip=[patch])
    places = [
        (track.length - 20, 0.1),
        (0.0, 0.1),
        (track.length + 15, 0.1),
        (0.0, 0.9),
        (60.0, 0.1),
    ]
    assert [grip_at(track, *place) for place in places] == pytest.approx(
        [0.6, 0.6, 0.6, 1, 1], abs=2e-3
    )
    assert grip_at(track, 0.0, 0.5) == pytest.approx(0.8, abs=1e-3)


def test_a_wheel_ahead_reads_the_grip_ahead(tmp_path):
    (tmp_path / "grip.csv").write_text("s_m,grip\n0,1\n200,0.5\n", encoding="utf-8")
    track = lapopt.load_track(straight(), grip=tmp_path / "grip.csv")
    assert grip_at(track, 80.0, ahead=2.0) == pytest.approx(1 - 0.5 * 82 / 200, abs=1e-4)


def test_a_grid_with_its_json_equals_a_table_of_points(tmp_path):
    x, y = (values.ravel() for values in np.mgrid[0:200.1:0.5, -5:5.1:0.25])
    grip = (1 + 0.001 * x + 0.02 * y).round(6)
    np.savetxt(tmp_path / "grid.csv", np.c_[x, y], delimiter=";", header="x_m;y_m")
    np.savetxt(tmp_path / "points.csv", np.c_[x, y, grip], delimiter=",", header="x_m,y_m,mu")
    (tmp_path / "mu.json").write_text(
        json.dumps({k: [g] for k, g in enumerate(grip)}), encoding="utf-8"
    )
    gridded = lapopt.load_track(straight(), grip=[tmp_path / "grid.csv", tmp_path / "mu.json"])
    assert gridded.grip == pytest.approx(
        lapopt.load_track(straight(), grip=tmp_path / "points.csv").grip
    )
    assert grip_at(gridded, 100.0, 0.7) == pytest.approx(1.14, abs=2e-3)


def test_the_line_goes_round_a_slippery_lane_and_the_run_keeps_the_map(tmp_path):
    track = circle(50.0, width=8.0)
    patch = {"start": 0, "end": 1e3, "factor": 0.5, "across": [0.5, 1]}
    lap = lapopt.solve(lapopt.load_track(track, grip=[patch]), "ideal")
    assert np.hypot(lap["x"], lap["y"]).min() > 50.5
    assert lap.time == pytest.approx(2 * np.pi * np.sqrt(51.5 / 9.81), rel=0.01)
    assert np.array_equal(lapopt.load_lap(lap.save(tmp_path / "run")).track.grip, lap.track.grip)


def test_the_berlin_friction_map(reference_data):
    files = sorted((reference_data / "friction").iterdir())
    track = lapopt.load_track(reference_data / "centrelines" / "berlin_2018.csv", grip=files)
    points = np.loadtxt(files[0], delimiter=";")
    values = json.loads(files[1].read_text(encoding="utf-8"))
    stations = np.linspace(0, track.length, 60)
    middles = track.position(stations, np.mean(track.edges.at(stations), axis=0))[:, :2]
    expected = [values[str(np.square(points - xy).sum(axis=1).argmin())][0] for xy in middles]
    errors = np.subtract([grip_at(track, s) for s in stations], expected)
    assert np.std(expected) > 0.03
    assert np.abs(errors).mean() < 0.2 * np.std(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("s_m,grip\n0,100\n50,80\n", "line 2: grip is a factor from 0.05 to 5, not 100"),
        ("s_m,grip\n50,1\n0,1\n", "line 3: s_m must not fall"),
        ("x_m,y_m,grip\n900,900,1\n901,900,1\n", "no point of this map lies on the track"),
        ("x_m,y_m\n0,0\n1,0\n", "no column is named 'grip'"),
    ],
)
def test_a_bad_table_is_refused(tmp_path, text, message):
    (tmp_path / "grip.csv").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        lapopt.load_track(straight(), grip=tmp_path / "grip.csv")


@pytest.mark.parametrize(
    "grip",
    [
        0.8,
        [{"start": 300, "end": 400, "factor": 0.5}],
        [{"start": 50, "end": 20, "factor": 0.5}],
        [{"start": 0}],
    ],
)
def test_a_bad_patch_is_refused(grip):
    with pytest.raises(InputError, match="grip"):
        lapopt.load_track(straight(), grip=grip)
