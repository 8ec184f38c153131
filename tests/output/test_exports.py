import csv
import json
import re
from dataclasses import replace
from datetime import datetime
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import shapely
from pyproj import Geod

import lapopt
from benchmarks.track_samples import edge_points, nearest
from lapopt.output.export import formats
from lapopt.output.waypoints import waypoints
from lapopt.track.geo import GeoReference

SAMPLES = {
    "tum": "traj_race_cl_berlin.csv",
    "f1tenth": "f1tenth_Spa_raceline.csv",
    "ltpl": "traj_ltpl_cl_millbrook.csv",
}
HOSTILE = '=cmd();@SUM(1),+1\n<b>&"\x01é'


def wrapped(angle):
    return (angle + np.pi) % (2 * np.pi) - np.pi


def race_line(path, name):
    """s, x, y, heading, curvature, speed and acceleration."""
    rows = np.loadtxt(path, delimiter=";")
    if name != "ltpl":
        return rows.T
    return rows[:, 7], *(rows[:, :2] + rows[:, 6:7] * rows[:, 4:6]).T, *rows[:, 8:].T


def check_conventions(path, name, heading_error, curvature_share, length_share):
    """One reading of a format, which must fit both its published sample and our export."""
    s, x, y, heading, curvature, _, _ = race_line(path, name)
    chord = np.arctan2(np.diff(y), np.diff(x))
    zero, (low, high) = (0, (0, 2 * np.pi)) if name == "f1tenth" else (np.pi / 2, (-np.pi, np.pi))
    between = heading[:-1] + wrapped(np.diff(heading)) / 2
    bend = wrapped(np.diff(chord)) / ((s[2:] - s[:-2]) / 2)
    assert low - 1e-7 <= heading.min() and heading.max() <= high + 1e-7
    assert np.abs(wrapped(between + zero - chord)).max() < heading_error
    assert np.abs(bend - curvature[1:-1]).max() < curvature_share * np.abs(curvature).max()
    assert np.diff(s) == pytest.approx(np.hypot(np.diff(x), np.diff(y)), rel=length_share)
    assert (s[0], x[-1], y[-1]) == pytest.approx((0, x[0], y[0]), abs=1e-6)


def check_acceleration(path, name):
    s, *_, v, acceleration = race_line(path, name)
    assert acceleration[:-1] == pytest.approx(np.diff(v**2) / (2 * np.diff(s)), abs=1e-3)


def check_road(path):
    rows = np.loadtxt(path, delimiter=";")
    forward = rows[2:, :2] - rows[:-2, :2]
    to_the_right = forward[:, ::-1] * [1, -1] / np.hypot(*forward.T)[:, None]
    assert (to_the_right * rows[1:-1, 4:6]).sum(axis=1).min() > 0.99
    assert rows[:, 2:4].min() >= 0
    assert (-rows[:, 3] < rows[:, 6]).all() and (rows[:, 6] < rows[:, 2]).all()


@pytest.mark.parametrize("name", SAMPLES)
def test_layout_and_conventions_are_those_of_the_sample(name, car, reference_data, tmp_path):
    sample = reference_data / "exports" / SAMPLES[name]
    ours = car.export(tmp_path / "line.csv", name)
    theirs, own = (path.read_text().splitlines() for path in (sample, ours))
    assert own[2] == theirs[2]
    assert [line[0] == "#" for line in own[:4]] == [line[0] == "#" for line in theirs[:4]]
    assert len({re.sub(r"-?\d+\.\d{7}", "N", lines[5]) for lines in (own, theirs)}) == 1
    check_conventions(sample, name, heading_error=0.08, curvature_share=0.4, length_share=0.04)
    check_road(sample) if name == "ltpl" else check_acceleration(sample, name)


@pytest.mark.parametrize("name", SAMPLES)
def test_heading_curvature_and_acceleration_agree_with_the_points(name, car, tmp_path):
    path = car.export(tmp_path / "line.csv", name, step=0.5)
    check_conventions(path, name, heading_error=3e-4, curvature_share=0.01, length_share=2e-4)
    check_acceleration(path, name)
    s, *_, v, _ = race_line(path, name)
    assert (2 * np.diff(s) / (v[1:] + v[:-1])).sum() == pytest.approx(car.time, rel=1e-3)


def test_ltpl_describes_the_road(ring, car, tmp_path):
    check_road(car.export(tmp_path / "club.csv", "ltpl"))
    rows = np.loadtxt(ring.export(tmp_path / "ring.csv", "ltpl"), delimiter=";")
    for side, radius in ((rows[:, 2:3], 52), (-rows[:, 3:4], 48)):
        assert np.hypot(*(rows[:, :2] + side * rows[:, 4:6]).T) == pytest.approx(radius, abs=2e-3)


def test_a_circle_has_its_closed_form(ring):
    points = waypoints(ring, 0.3)
    assert points.curvature == pytest.approx(1 / 48, rel=2e-3)
    assert points.v == pytest.approx(np.sqrt(9.81 * 48), rel=2e-3)
    assert points.distance[-1] == pytest.approx(2 * np.pi * 48, rel=1e-3)


def test_curvature_is_as_calm_as_the_cars_own_and_the_line_stays_put(particle):
    points = waypoints(particle, 0.2)
    own, lateral = particle.at(points.s), points.curvature * points.v**2
    assert np.abs(np.diff(lateral)).sum() < 1.2 * np.abs(np.diff(own["ay"])).sum()
    assert np.std(lateral - own["ay"]) < 0.6
    assert np.abs(points.position - np.column_stack([own[k] for k in "xyz"])).max() < 0.03


def least_gap(track, body, points, heading):
    """From a rectangle at each point to the edges, in plan. Negative if one is over an edge."""
    left, right = edge_points(track)
    road = shapely.symmetric_difference(shapely.Polygon(left), shapely.Polygon(right))
    corners = np.array([body.front, -body.rear])[:, None] + np.array([1j, -1j]) * body.half_width
    corners = (points @ [1, 1j])[:, None] + np.exp(1j * heading)[:, None] * corners.ravel()
    cars = shapely.convex_hull(shapely.multipoints(np.dstack([corners.real, corners.imag])))
    shapely.prepare(road)
    pieces = np.concatenate([np.stack([e[:-1], e[1:]], axis=1) for e in (left, right)])
    gap = nearest(shapely.STRtree(shapely.linestrings(pieces)), cars).min()
    return gap if shapely.contains(road, cars).all() else -np.inf


@pytest.mark.parametrize(
    ("name", "vehicle", "model", "margin"),
    [
        ("club", "gt3", "point-mass", 0),
        ("club", "gt3", "point-mass", 0.3),
        ("autocross", "kart", "point-mass", 0),
        ("indoor", "roboracer", "double-track", 0),
    ],
)
def test_the_exported_line_keeps_the_laps_clearance(name, vehicle, model, margin, tmp_path):
    lap = lapopt.solve(lapopt.load_track(name, heights=False), vehicle, model, margin=margin)
    table = pd.read_csv(lap.export(tmp_path / "line.csv", step=lap.track.width / 50))
    heading = table.heading_rad.to_numpy()
    if model == "double-track":
        tangent = lap.track.anchor(table.s_m, 1) @ [1, 1j]
        heading = np.angle(tangent) + table.yaw_rad.to_numpy()
    body, points = lap.problem.task().model.body, table[["x_m", "y_m"]].to_numpy()
    gap, promised = least_gap(lap.track, body, points, heading), lap.summary["min_clearance_m"]
    assert gap > margin
    assert gap == pytest.approx(promised, abs=5e-5 * lap.track.width)


def without_its_vehicle(lap, folder):
    problem = lap.save(folder) / "problem.toml"
    problem.write_text(problem.read_text().replace("[vehicle]", '[vehicle]\npython_class = "Mine"'))
    return lapopt.load_lap(folder)


def without_its_outline(lap):
    return replace(lap, summary={key: x for key, x in lap.summary.items() if key != "outline"})


def test_a_run_exports_the_same_line_with_its_outline_or_its_vehicle(particle, tmp_path):
    stored = without_its_vehicle(particle, tmp_path / "run")
    assert waypoints(stored, 0.5).w == pytest.approx(
        waypoints(without_its_outline(particle), 0.5).w, abs=1e-9
    )


def test_with_neither_a_run_exports_the_solvers_own_line(particle, tmp_path):
    points = waypoints(without_its_outline(without_its_vehicle(particle, tmp_path / "run")), 0.5)
    moved = np.abs(points.w - particle.at(points.s)["w"]).max()
    assert moved < particle.summary["min_clearance_m"]


def test_by_time_from_rest(standing, tmp_path):
    table = pd.read_csv(standing.export(tmp_path / "line.csv", time_step=0.02))
    assert list(table)[: len(standing.channels)] == list(standing.columns())
    assert np.diff(table.t_s)[:-1] == pytest.approx(0.02)
    assert (table.t_s.iloc[-1], table.v_mps[0]) == pytest.approx((standing.time, 0), abs=1e-6)
    steps = np.linalg.norm(np.diff(table[["x_m", "y_m", "z_m"]], axis=0), axis=1)
    speeds = table.v_mps.rolling(2).mean()[1:]
    assert (steps / np.diff(table.t_s))[:-1] == pytest.approx(speeds[:-1], rel=1e-3, abs=5e-3)


@pytest.fixture
def located(particle, renamed):
    track = replace(particle.track, geo=GeoReference(5.97, 50.44))
    return renamed(replace(particle, track=track), vehicle=HOSTILE)


def read_geographic(path):
    """Rows of longitude, latitude and height."""
    if path.suffix == ".csv":
        return pd.read_csv(path)[["longitude_deg", "latitude_deg", "z_m"]].to_numpy()
    if path.suffix == ".geojson":
        return np.array(json.loads(path.read_text())["features"][0]["geometry"]["coordinates"])
    root = ElementTree.parse(path)
    if text := root.findtext(".//{http://www.opengis.net/kml/2.2}coordinates"):
        return np.array([row.split(",") for row in text.split()], dtype=float)
    points = root.iter("{http://www.topografix.com/GPX/1/1}trkpt")
    return np.array([[p.get("lon"), p.get("lat"), p[0].text] for p in points], dtype=float)


@pytest.mark.parametrize("name", ["gpx", "kml", "geojson", "csv"])
def test_geographic_points_lie_where_geodesy_puts_them(name, located, tmp_path):
    lon, lat, height = read_geographic(located.export(tmp_path / f"line.{name}", step=2)).T
    azimuth, _, reach = Geod(ellps="WGS84").inv(5.97 + 0 * lon, 50.44 + 0 * lat, lon, lat)
    east, north = reach * np.sin(np.radians(azimuth)), reach * np.cos(np.radians(azimuth))
    expected = waypoints(located, 2).position
    assert np.column_stack([east, north, height]) == pytest.approx(expected, abs=2e-3)


def test_gpx_times_span_the_lap(located, tmp_path):
    root = ElementTree.parse(located.export(tmp_path / "line.gpx"))
    first, *_, last = (datetime.fromisoformat(t.text) for t in root.iterfind(".//{*}time"))
    assert (last - first).total_seconds() == pytest.approx(located.time, abs=1e-5)


@pytest.mark.parametrize("name", ["csv", *SAMPLES])
def test_no_cell_is_a_formula(name, located, tmp_path):
    lap = replace(
        located,
        channels={**located.channels, HOSTILE: located["v"]},
        units={**located.units, HOSTILE: "=1"},
    )
    lines = lap.export(tmp_path / "line.csv", name).read_text(encoding="utf-8").splitlines()
    header = lines[: 1 if name == "csv" else 3]
    assert re.fullmatch(r"[-+\d.e,; ]+", lines[len(header)])
    for separator in ",;\t ":
        cells = [cell.strip() for row in csv.reader(header, delimiter=separator) for cell in row]
        assert not any(cell.startswith(tuple("=+-@")) for cell in cells)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("line.gpx", {}, "no longitude and latitude"),
        ("line.txt", {}, "does not tell the format"),
        ("line.csv", {"format": "tumm"}, "Did you mean 'tum'"),
        ("line.csv", {"step": 1, "time_step": 1}, "not both"),
        *(("line.csv", {"step": step}, "must be between") for step in (0, -1, 1e-9, 1e4, np.nan)),
        ("line.csv", {"time_step": np.inf}, "must be between"),
    ],
)
def test_a_bad_request_leaves_no_file(name, options, cause, particle, tmp_path):
    with pytest.raises(lapopt.InputError, match=cause):
        particle.export(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_the_command_writes_and_never_replaces_unasked(particle, cli, tmp_path):
    particle.save(tmp_path / "run")
    command = "export", "run", "--format", "TUM", "--step", 5, "--out", "line.csv", "--json"
    result = json.loads(cli(*command).stdout)
    assert result["points"] == len(np.loadtxt(tmp_path / "line.csv", delimiter=";"))
    assert result["length_m"] / (result["points"] - 1) == pytest.approx(5, rel=0.01)
    again = cli(*command)
    assert again.returncode == 2 and "already exists" in again.stderr
    assert set(formats()) >= {"csv", "tum", "f1tenth", "ltpl", "gpx", "kml", "geojson"}
