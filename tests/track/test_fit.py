import pickle

import numpy as np
import pytest
import shapely

import lapopt
from benchmarks.random_tracks import random_track
from benchmarks.track_samples import edge_points
from lapopt import InputError, track_from_centreline
from lapopt.track.fit import fit_survey
from lapopt.track.layout import Layout
from lapopt.track.least_curvature import straightest
from lapopt.track.plane import frame, project

ANGLE = np.linspace(0, 2 * np.pi, 120, endpoint=False)
CIRCLE = 100 * np.cos(ANGLE), 100 * np.sin(ANGLE)


@pytest.mark.parametrize("half_width", [6, 0.005])
@pytest.mark.parametrize("anchor", ["minimum-curvature", "centre"])
def test_a_banked_circle_is_exact_far_from_the_origin(half_width, anchor):
    centre, bank = np.array([5e5, 5e6]), np.radians(20)
    x, y = CIRCLE + centre[:, None]
    track = track_from_centreline(x, y, half_width, half_width, bank=-bank, anchor=anchor)
    s = track.edges.s
    for w, radius in ((track.edges.left, 100 - half_width), (track.edges.right, 100 + half_width)):
        point = track.position(s, w)
        assert np.hypot(*(point[:, :2] - centre).T) == pytest.approx(radius, abs=1e-6)
        assert point[:, 2] == pytest.approx((radius - 100) * np.tan(bank), abs=1e-6)
        assert 1 / track.curvature(s) - w == pytest.approx(radius, rel=1e-5)
    assert track.surface(s)[:, 3] == pytest.approx(-np.tan(bank), abs=1e-6)
    assert track.position(0)[0, 1] == pytest.approx(centre[1], abs=1e-6)


def test_two_points_make_an_exact_sloping_straight():
    track = track_from_centreline([0, 75], 0, 2, 3, z=[0, 6])
    assert not track.closed
    assert track.length == pytest.approx(75)
    assert track.position(50, track.edges.at(50))[:, 1:] == pytest.approx(
        np.array([[3, 4], [-2, 4]])
    )


def test_flat_and_level_roads_have_exact_zeros(bean):
    assert not track_from_centreline(*bean.T).surface.coefficients[:, :, 2:].any()
    level = track_from_centreline(*bean.T, z=412.3).surface
    assert not level.coefficients[:, :, 3:].any()
    assert set(level(np.arange(400.0))[:, 2]) == {412.3}


def test_the_edges_are_curves_through_sparse_points():
    track = track_from_centreline(CIRCLE[0][::6], CIRCLE[1][::6], 5, 5)
    assert np.hypot(*edge_points(track)[0].T) == pytest.approx(95, abs=1e-3)


def test_another_anchor_leaves_edges_and_heights_in_place(club, edge_distance):
    centred = lapopt.load_track("club", anchor="centre")
    assert edge_distance(club, centred) < 0.005
    points = centred.position(centred.edges.s, 3.0)
    s, w = project(club.anchor, points[:, :2], centred.edges.s * club.length / centred.length, 5)
    assert club.position(s, w) == pytest.approx(points, abs=0.005)


def test_moving_turning_and_mirroring_change_nothing(bean):
    x, y, right, left = bean.T
    plain = track_from_centreline(x, y, right, left)
    other = track_from_centreline(0.6 * x + 0.8 * y + 4e5, 0.8 * x - 0.6 * y - 3e6, left, right)
    assert other.length == pytest.approx(plain.length, rel=1e-7)
    assert other.edges.left == pytest.approx(-plain.edges.right, abs=1e-4)


def test_a_tenth_of_the_size_needs_no_setting(bean):
    full, small = track_from_centreline(*bean.T), track_from_centreline(*bean.T / 10)
    assert 10 * small.edges.left == pytest.approx(full.edges.left, abs=1e-4)


def test_the_anchor_has_no_ripple(club):
    bends = np.diff(club.curvature(np.arange(0, club.length)))
    assert np.count_nonzero(np.diff(np.sign(bends[np.abs(bends) > 2e-6]))) <= 2 * 5 + 2


@pytest.mark.parametrize("noise", [0.02, 0.3])
def test_noisy_heights_give_a_drivable_road(noise):
    x = np.arange(0, 3000, 2.0)
    true = 10 * np.sin(x / 200)
    track = track_from_centreline(
        x, 0, 6, 6, true + np.random.default_rng(0).normal(0, noise, len(x))
    )
    inner = slice(50, -50)
    assert np.std(track.surface(x, 2)[inner, 2] + true[inner] / 200**2) * 80**2 < 0.05 * 9.81
    assert np.std(track.surface(x)[:, 2] - true) < noise / 3


@pytest.mark.parametrize("scatter", ["receiver", "pixels"])
def test_a_jittery_centre_line_keeps_its_width(scatter):
    angle = np.linspace(0, 2 * np.pi, 2000, endpoint=False)
    line = 100 * np.array([np.cos(angle), np.sin(angle)])
    noise = np.random.default_rng(0).normal(0, 0.1, line.shape)
    track = track_from_centreline(
        *(line + noise if scatter == "receiver" else (4 * line).round() / 4), 5, 5
    )
    assert track.closed
    assert np.hypot(*edge_points(track)[0].T) == pytest.approx(95, abs=0.15)
    assert 0.1 < track.residuals.edge.max() < 0.5
    assert "jittery" in track.notes[0]


def hairpin(radius, angle=180, **options):
    segments = [{"straight": 80}, {"left": angle, "radius": radius}, {"straight": 80}]
    return fit_survey(Layout(width=10, closed=False, segments=segments).survey(), **options)


def test_an_inner_loop_is_trimmed_to_a_corner_that_is_not_cut():
    left = edge_points(hairpin(3, 120))[0]
    tip = np.array([80 - 2 * np.tan(np.radians(60)), 5])
    infield = shapely.Polygon(left)
    assert infield.is_valid
    assert infield.distance(shapely.Point(tip)) < 0.002
    assert infield.exterior.distance(shapely.Point(tip)) < 0.3


def test_a_hairpin_that_would_fold_moves_the_anchor():
    track = hairpin(5.3)
    assert track.injectivity_margin > 1.15
    assert not track.notes


def test_round_a_thin_wall_only_a_sliver_is_left_out():
    track = hairpin(5.05)
    assert track.injectivity_margin > 1.15
    assert "sliver" in track.notes[0]
    assert track.residuals.edge.max() < 1


def test_a_fold_is_refused_by_its_place():
    with pytest.raises(InputError, match=r"s = 8\d\.\d m .* folds"):
        hairpin(3, 120, anchor="centre")


@pytest.mark.parametrize(
    ("rows", "closed"),
    [
        (range(80), True),
        ([*range(80), 0], True),
        ([*range(80), 0, 1, 2], True),
        ([*range(40), 39, *range(40, 80)], True),
        (range(76), False),
        (range(40), False),
    ],
)
def test_ends_are_joined_only_if_they_meet(bean, rows, closed):
    track = track_from_centreline(*bean[list(rows)].T)
    assert track.closed is closed
    assert not closed or track.fingerprint == track_from_centreline(*bean.T).fingerprint


def test_a_spiral_ramp_is_not_closed():
    assert not track_from_centreline(*CIRCLE, 4, 4, z=3 * ANGLE).closed


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": [0, 50, 100, 50, 200]}, "doubles back"),
        ({"x": [0, 1, np.nan, 3, 4]}, "point 3"),
        ({"x": np.arange(7) * 5, "y": [0, 0, 0, 4, 0, 0, 0]}, "x = 15, y = 4: a point stands off"),
        ({"x": [*range(0, 50, 5), 1e6]}, "far from all the others"),
        ({"left": [4, 400, 4]}, "point 2 .* usual width"),
        ({"z": [10, 100, 10]}, "height jumps"),
        ({"x": [1, 1, 1]}, "distinct"),
        ({"x": [0, 0.001, 0.002]}, "in metres"),
        ({"x": [0, 1e7, 1e7 + 5], "y": [0, 0, 5]}, "limit"),
        ({"right": -4}, "widths"),
        ({"bank": 12}, "radians"),
        ({"y": [0, 1]}, "equally many"),
    ],
)
def test_bad_arrays_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        track_from_centreline(**{"x": [0, 50, 100], "y": 0, "right": 4, "left": 4, **change})


def test_the_minimum_curvature_line_of_a_ring_is_its_outer_limit():
    ring = track_from_centreline(*CIRCLE, 6, 6)
    line = straightest(ring, ring.edges.right + 2, ring.edges.left - 1).line
    assert line.span == pytest.approx(2 * np.pi * 104, rel=1e-4)


def test_the_minimum_curvature_line_keeps_its_margins_and_bends_least(club):
    line = straightest(club, club.edges.right + 2, club.edges.left - 1).line
    here = frame(line, np.linspace(0, line.span, 3000))
    for edge, margin in zip(edge_points(club), (1, 2), strict=True):
        gap = shapely.distance(shapely.LineString(edge), shapely.LineString(here.point))
        assert gap == pytest.approx(margin, abs=0.02)
    centred = lapopt.load_track("club", anchor="centre")
    assert np.mean(here.curvature**2) < 0.8 * np.mean(centred.curvature(centred.edges.s) ** 2)


def test_every_random_circuit_is_valid():
    for seed in range(50):
        track = random_track(seed)
        assert track.closed
        assert 1000 < track.length < 7000
        assert track.injectivity_margin > 1.5
        assert track.residuals.edge.max() < 0.1


def test_a_track_is_immutable_and_picklable(club):
    assert pickle.loads(pickle.dumps(club)).fingerprint == club.fingerprint
    with pytest.raises(ValueError, match="read-only"):
        club.edges.left[0] = 0
