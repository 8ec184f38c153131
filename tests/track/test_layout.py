import numpy as np
import pytest
import shapely

from benchmarks.track_samples import road_pieces
from lapopt import InputError, load_track
from lapopt.files import bundled

STADIUM = """width = 10
segments = [
  { straight = 300 }, { left = 180, radius = 50 }, { straight = %s }, { left = 180, radius = 50 },
]"""


def test_auto_closes_a_stadium(write):
    track = load_track(write("a.toml", STADIUM % '"auto"'), anchor="centre")
    assert track.closed
    assert track.length == pytest.approx(600 + 100 * np.pi, rel=1e-4)


def test_a_near_miss_is_neither_closed_nor_left_open_silently(write):
    with pytest.raises(InputError, match=r'3\.00 m from its start.*"auto"'):
        load_track(write("a.toml", STADIUM % 297))
    assert not load_track(write("a.toml", STADIUM % 297), closed=False).closed


def test_bank_leans_into_the_bend_and_crown_lifts_the_centre(write):
    text = "width = 10\ncrown = 0.1\nheight = 5\nsegments = [{right = 360, radius = 80, bank = 10}]"
    track = load_track(write("a.toml", text))
    left, right = track.edges.at(100)
    z = track.position(100, [left, (left + right) / 2, right])[:, 2]
    rise = 5 * np.tan(np.radians(10))
    assert z == pytest.approx([4.9 + rise, 5, 4.9 - rise], abs=1e-3)
    assert track.direction == "clockwise"


@pytest.mark.parametrize(
    ("segments", "message"),
    [
        ("{ left = 90 }", "segments.0: an arc needs a radius"),
        ("{ straight = 90, left = 3 }", "exactly one"),
        ("{ strait = 90 }", "Did you mean 'straight'"),
        ("{ straight = -5 }", "between 0"),
        ('{ straight = 50 }, { straight = "auto" }', "would be -50.0 m"),
        ("{ left = 360, radius = 50, height = 2 }", "starting height"),
        ("", "at least 1"),
    ],
)
def test_mistakes_are_named(write, segments, message):
    with pytest.raises(InputError, match=message):
        load_track(write("a.toml", f"width = 8\nsegments = [{segments}]"))


@pytest.mark.parametrize("name", bundled("tracks"))
def test_bundled_tracks_cross_themselves_only_on_the_bridge(name):
    track = load_track(name)
    assert track.closed is (name != "hill_climb")
    assert track.injectivity_margin > 1.3
    pieces = road_pieces(track)
    i, j = shapely.STRtree(pieces).query(pieces, "intersects")
    crossing = (j - i > 5) & (j - i < len(pieces) - 5)
    z = track.position(track.edges.s)[:, 2]
    assert crossing.any() == (name == "figure_eight")
    assert (np.abs(z[i] - z[j])[crossing] > 6).all()
