"""The third-party samples, against figures read from the files themselves."""

import re

import numpy as np
import pytest

from benchmarks.track_samples import edge_points, nearest, obstacles, road_pieces, samples
from lapopt import load_track
from lapopt.track.plane import project
from lapopt.track.survey import survey_centreline


def test_every_sample_fits_and_clears_its_cones_and_cells(reference_data):
    found = samples(reference_data)
    assert len(found) == 42
    for sample in found:
        track, walls = sample.load(), obstacles(sample.files[0])
        assert track.closed is (sample.name != "pacsim_acceleration"), sample.name
        assert track.injectivity_margin > 1.15, sample.name
        assert track.residuals.edge.max() < sample.tolerance, sample.name
        assert walls is None or nearest(walls, road_pieces(track)).min() > 0, sample.name


@pytest.mark.parametrize("name", ["Austin", "Norisring", "Shanghai"])
def test_edges_follow_the_tightest_hairpins(name, reference_data, edge_distance, tmp_path):
    path = reference_data / f"centrelines/{name}.csv"
    load_track(path).save(tmp_path / "track.npz")
    survey = survey_centreline(*np.loadtxt(path, delimiter=",").T)
    measured = np.vstack([survey.left, survey.right])
    assert edge_distance(load_track(tmp_path / "track.npz"), measured) < 0.1


def test_mount_panorama_is_one_road_in_both_formats(reference_data, edge_distance):
    path = reference_data / "edges/mount_panorama_bounds_3d.csv"
    track, measured = load_track(path), np.loadtxt(path, delimiter=",", skiprows=1).reshape(-1, 3)
    assert edge_distance(track, measured) < 0.02
    ribbon = load_track(reference_data / "centrelines/mount_panorama_ribbon.csv")
    points = ribbon.position(ribbon.edges.s, np.mean(ribbon.edges.at(ribbon.edges.s), axis=0))
    z = track.position(*project(track.anchor, points[:, :2], ribbon.edges.s, 5))[:, 2]
    assert np.std(z - points[:, 2]) < 0.03


def test_traced_points_lie_on_the_fitted_edges(reference_data, edge_distance):
    paths = sorted(reference_data.glob("geo/catalunya_*.kml"))
    track = load_track(*paths)
    for path in paths:
        text = re.search(r"<coordinates>(.*?)<", path.read_text(), re.DOTALL)[1]
        lon, lat, _ = np.array(text.replace(",", " ").split(), float).reshape(-1, 3).T
        assert edge_distance(track, np.column_stack(track.geo.from_lonlat(lon, lat))) < 0.1


def test_suzuka_keeps_its_width_over_the_bridge(reference_data):
    track = load_track(reference_data / "centrelines/Suzuka.csv")
    assert track.direction is None
    assert np.linalg.norm(np.subtract(*edge_points(track)), axis=1) == pytest.approx(11.6, abs=3.9)


def test_las_vegas_leans_into_its_left_turns(reference_data):
    track = load_track(reference_data / "centrelines/LVMS_2d_centerline_banking.csv")
    assert np.degrees(track.bank(track.edges.s).min()) == pytest.approx(-20, abs=0.1)
