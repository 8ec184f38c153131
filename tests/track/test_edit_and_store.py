import json

import numpy as np
import pytest

from benchmarks.track_samples import edge_points
from lapopt import InputError, load_track


def test_reversing_swaps_the_edges_and_keeps_the_surface(club):
    back, s = load_track(club, reverse=True), club.edges.s
    assert (club.direction, back.direction) == ("anticlockwise", "clockwise")
    assert back.position(club.length - s, -3) == pytest.approx(club.position(s, 3))
    assert edge_points(back)[0] == pytest.approx(edge_points(club)[1][::-1])
    assert load_track(club, direction="Clockwise").fingerprint == back.fingerprint
    assert load_track(club, direction="counterclockwise").fingerprint == club.fingerprint


def test_the_start_moves_by_distance_or_to_a_point(club, edge_distance):
    moved = load_track(club, start=400)
    assert moved.length == pytest.approx(club.length)
    assert moved.position(800, 2) == pytest.approx(club.position(1200, 2), abs=club.edges.s[1] / 2)
    assert edge_distance(club, moved) < 1e-9
    assert (
        load_track(club, start=list(club.position(400, 1)[0, :2])).fingerprint == moved.fingerprint
    )


def test_a_section_may_pass_the_start_line(club, edge_distance):
    part, s = load_track(club, section=(club.length - 100, 233.3)), np.linspace(0, 333.3, 50)
    assert not part.closed
    assert part.length == pytest.approx(333.3)
    assert part.surface.taylor(s) == pytest.approx(club.surface.taylor(s - 100), abs=1e-9)
    assert edge_distance(club, part) < 0.005


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("club", {"revers": True}, "Did you mean 'reverse'"),
        ("club", {"width": 12}, "width does not apply"),
        ("club", {"start": 5000}, "not on the track"),
        ("club", {"section": "a:b"}, "section"),
        ("club", {"direction": "clockwise", "reverse": True}, "not both"),
        ("figure_eight", {"direction": "clockwise"}, "no direction"),
        ("hill_climb", {"start": 100}, "section"),
        ("hill_climb", {"section": [500, 100]}, "after it starts"),
        ("clbu", {}, "Did you mean 'club'"),
        ("missing.csv", {}, "no such file"),
    ],
)
def test_bad_options_are_refused(source, options, message):
    with pytest.raises(InputError, match=message):
        load_track(source, **options)


def test_a_saved_track_is_the_same_and_is_not_replaced_unasked(club, tmp_path):
    track = load_track(club, start=100, grip=[{"start": 0, "end": 50, "factor": 0.5}])
    track.save(path := tmp_path / "club.npz")
    loaded = load_track(path)
    assert (loaded.fingerprint, loaded.summary()) == (track.fingerprint, track.summary())
    with pytest.raises(InputError, match="already exists"):
        club.save(path)
    with pytest.raises(InputError, match="grip map"):
        load_track(path, reverse=True)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("header", lambda h: json.dumps({**json.loads(str(h)), "version": 99}), "newer"),
        ("edges", lambda edges: 30 * edges, "folds"),
        ("edges", lambda edges: edges[::-1], "cross"),
        ("knots", lambda knots: knots[:-1], "damaged"),
    ],
)
def test_a_changed_file_is_checked_on_loading(club, tmp_path, name, change, message):
    club.save(path := tmp_path / "club.npz")
    with np.load(path) as stored:
        arrays = dict(stored)
    np.savez(path, **{**arrays, name: change(arrays[name])})
    with pytest.raises(InputError, match=message):
        load_track(path)
