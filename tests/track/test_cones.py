import numpy as np
import pytest
import shapely
import yaml

from benchmarks.track_samples import edge_points, nearest, road_pieces
from lapopt import InputError, load_track


@pytest.fixture(scope="module")
def cones():
    """Blue and yellow cones along the bundled autocross, about 2.3 m apart."""
    return [edge[:-8:16] for edge in edge_points(load_track("autocross"))]


def fsds(**colours):
    rows = [f"{colour},{x},{y},0,0,0,0" for colour, points in colours.items() for x, y in points]
    return "\n".join(np.random.default_rng(0).permutation(rows))


def gap(track, points):
    return nearest(shapely.STRtree(road_pieces(track)), shapely.points(points))


def test_shuffled_cones_give_a_lane_that_just_clears_each_base(write, cones):
    blue, yellow = cones
    track = load_track(
        write("a.csv", fsds(blue=blue, yellow=yellow, big_orange=[(20, 2.6), (20, -1.7)]))
    )
    assert track.direction == "anticlockwise"
    assert gap(track, np.vstack(cones)).min() > 0.155
    assert np.median(gap(track, np.vstack(cones))) == pytest.approx(0.162, abs=0.005)
    assert gap(track, [(20, -1.7)]) == pytest.approx(0.202, abs=0.01)
    assert track.position(0)[0, 0] == pytest.approx(20, abs=0.2)
    assert load_track(write("b.csv", fsds(blue=yellow, yellow=blue))).direction == "clockwise"


def test_strays_are_reported_and_twins_are_cleared(write, cones, edge_distance):
    blue, yellow = cones
    twin = blue[5] + [0.1, -0.15]
    strays = [(30, -0.3), (0, 30), (25, -9)]
    track = load_track(
        write("a.csv", fsds(blue=[*blue, twin, *strays], yellow=yellow, unknown=[(9, 9)]))
    )
    assert track.notes[0] == "ignored 4 stray cone(s)"
    assert track.notes[1].endswith("hit them: (30.0, -0.3)")
    assert gap(track, [twin]) > 0.155
    assert edge_distance(track, load_track(write("b.csv", fsds(blue=blue, yellow=yellow)))) < 0.2


def test_an_open_course_is_timed_between_its_gates(write):
    def listed(points):
        return [{"position": [x, y, 0]} for x, y in points]

    sides = {
        name: listed((x, y) for x in range(-10, 120, 5)) for name, y in (("left", 2), ("right", -2))
    }
    gates = listed([(0, 4), (0, -4), (75, 4), (75, -4)])
    track = load_track(write("a.yaml", yaml.safe_dump({"track": {**sides, "time_keeping": gates}})))
    assert track.position([0, track.length])[:, 0] == pytest.approx([0, 75], abs=1e-6)


def test_a_gap_in_the_cones_is_never_silent(write, cones):
    left, right = (side[7:] for side in cones)
    gapped = load_track(
        write("a.csv", fsds(blue=left, yellow=right, big_orange=[(20, 2), (20, -2)]))
    )
    assert "open course" in gapped.notes[-1]
    sides = [[{"position": [*point, 0]} for point in side.tolist()] for side in (left, right)]
    track = {"left": sides[0], "right": sides[1], "lanesFirstWithLastConnected": True}
    with pytest.raises(InputError, match="too wide a gap"):
        load_track(write("a.yaml", yaml.safe_dump({"track": track})))


def test_large_orange_cones_are_the_gates_of_a_table(write):
    blue, yellow = ([(x, y) for x in range(5, 75, 5)] for y in (2, -2))
    orange = [(x, y) for x in (-0.3, 0.3, 74.7, 75.3) for y in (2, -2)]
    track = load_track(write("a.csv", fsds(blue=blue, yellow=yellow, big_orange=orange)))
    assert track.length == pytest.approx(75, abs=0.35)


def test_fssim_and_one_colour_only(write, cones):
    document = {"cones_left": cones[0].tolist(), "cones_right": cones[1].tolist()}
    assert load_track(write("a.yaml", yaml.safe_dump(document))).closed
    with pytest.raises(InputError, match="0 yellow"):
        load_track(write("a.csv", fsds(blue=cones[0])))
