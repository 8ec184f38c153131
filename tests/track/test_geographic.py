import json
import zipfile

import numpy as np
import pytest
from pyproj import Geod

from benchmarks.track_samples import edge_points
from lapopt import InputError, load_track
from lapopt.track.geo import GeoReference

ANGLE = np.linspace(0, 360, 72, endpoint=False)


def ring(radius, azimuth=ANGLE, height=0.0):
    """Rows of (longitude, latitude, height), clockwise on the ellipsoid from the north."""
    lon, lat, _ = Geod(ellps="WGS84").fwd(*np.broadcast_arrays(9.0, 61.0, azimuth, radius))
    return np.column_stack(np.broadcast_arrays(lon, lat, height))


def radii(track):
    """The distance of each edge's points from the ring's centre, through longitude and latitude."""
    places = [track.geo.to_lonlat(*edge.T) for edge in edge_points(track)]
    return [Geod(ellps="WGS84").inv(*np.broadcast_arrays(9.0, 61.0, *place))[2] for place in places]


def kml(*lines, comma=","):
    texts = (" ".join(comma.join(map(str, row)) for row in line) for line in lines)
    marks = "".join(
        f"<Placemark><LineString><coordinates>{t}</coordinates></LineString></Placemark>"
        for t in texts
    )
    return f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{marks}</Document></kml>'


def gpx(rows):
    points = "".join(f'<trkpt lon="{x}" lat="{y}"><ele>{z}</ele></trkpt>' for x, y, z in rows)
    return f"<gpx><trk><trkseg>{points}</trkseg></trk></gpx>"


@pytest.mark.parametrize("comma", [",", ", ", " "])
def test_unpaired_edges_may_start_anywhere_and_run_either_way(write, comma):
    inner = ring(95, np.linspace(500, 140, 50, endpoint=False))
    track = load_track(write("a.kml", kml(ring(105), comma=comma)), write("b.kml", kml(inner)))
    left, right = radii(track)
    assert (left, right) == (pytest.approx(105, abs=0.005), pytest.approx(95, abs=0.005))


def test_names_say_which_side_is_which(write):
    track = load_track(write("a_left.kml", kml(ring(95))), write("a_right.kml", kml(ring(105))))
    assert track.direction == "anticlockwise"
    assert "against the order" in track.notes[0]


def test_open_edges_are_cut_to_where_both_exist(write):
    track = load_track(
        write("a.kml", kml(ring(105, ANGLE[:30]), ring(95, ANGLE[4:36]))), anchor="centre"
    )
    assert track.length == pytest.approx(100 * np.radians(125), abs=0.5)


def test_kmz_keeps_its_place_on_earth_when_saved(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.kmz", "w") as archive:
        archive.writestr("doc.kml", kml(ring(105, height=50), ring(95, height=50)))
    load_track(tmp_path / "a.kmz").save(tmp_path / "a.npz")
    track = load_track(tmp_path / "a.npz")
    assert radii(track)[0] == pytest.approx(105, abs=0.005)
    assert track.position(10)[0, 2] == pytest.approx(50)


def test_traced_edges_follow_the_road_over_a_bridge(write, edge_distance):
    eight, geo = load_track("figure_eight"), GeoReference(9, 61)
    edges = (
        eight.position(eight.edges.s, eight.edges.left)[::9],
        eight.position(eight.edges.s, eight.edges.right)[::13],
    )
    lines = [np.column_stack([*geo.to_lonlat(*edge.T[:2]), edge[:, 2]]) for edge in edges]
    track = load_track(write("a.kml", kml(*lines)))
    assert (
        edge_distance(track, np.column_stack(track.geo.from_lonlat(*np.vstack(lines).T[:2]))) < 0.02
    )
    assert track.summary()["height_range_m"] == pytest.approx(7.5, abs=0.3)


def test_lines_that_are_no_road_are_refused(write):
    with pytest.raises(InputError, match="not the left and right edge"):
        load_track(write("a.kml", kml(ring(100), ring(100))))
    with pytest.raises(InputError, match="found 3 lines"):
        load_track(write("a.kml", kml(ring(90), ring(100), ring(110))))


def test_geojson_needs_a_width_and_keeps_long_straights_straight(write):
    corners = ring(200, np.array([45, 135, 225, 315, 45]))[:, :2].tolist()
    path = write("a.geojson", json.dumps({"type": "LineString", "coordinates": corners}))
    with pytest.raises(InputError, match="--width"):
        load_track(path)
    assert radii(load_track(path, width=10))[0].min() == pytest.approx(200 / 2**0.5 + 5, abs=0.1)


@pytest.fixture(scope="module")
def session():
    """A standing start, a part lap, laps of 110 m and 100 m radius, and a part lap."""
    rng = np.random.default_rng(0)
    azimuth = np.concatenate(
        [np.full(50, -100.0), np.arange(-100, 360, 1.0), np.arange(360, 790, 2.0)]
    )
    radius = 100 + 10 * np.sin(np.radians(azimuth.clip(0, 360) / 2)) ** 2
    rows = ring(radius + rng.normal(0, 0.2, len(azimuth)), azimuth, rng.normal(0, 5, len(azimuth)))
    return rows, (azimuth // 360 + 1).astype(int)


def test_a_logger_file_gives_its_fastest_whole_lap_flat(write, session):
    lines = [f"{lap},{y},{x},{z},9,9" for (x, y, z), lap in zip(*session, strict=True)]
    head = "Made by a logger\nFormat,3\n\nlap_number,latitude,longitude,altitude,speed,speed\n"
    head += ",deg,deg,m,m/s,m/s\n,100: gps,100: gps,100: gps,100: gps,200: obd\n"
    path = write("a.csv", head + "\n".join(lines))
    track = load_track(path, width=10)
    assert radii(track)[0] == pytest.approx(105, abs=0.5)
    assert track.summary()["height_range_m"] == 0
    assert radii(load_track(path, width=10, lap=1))[0].max() == pytest.approx(115, abs=0.5)
    with pytest.raises(InputError, match=r"the log has \[1, 2\]"):
        load_track(path, width=10, lap=3)


def test_gpx_laps_are_found_by_position_and_heights_are_tamed(write, session):
    track = load_track(write("a.gpx", gpx(session[0])), width=10, heights=True)
    assert track.closed
    assert 2 * np.pi * 100 < track.length < 2 * np.pi * 112
    assert 0 < np.abs(track.surface(track.edges.s, 2)[:, 2]).max() < 1e-3


def test_a_gpx_that_does_not_return_is_an_open_course(write):
    assert not load_track(write("a.gpx", gpx(ring(100)[:60])), width=10).closed
