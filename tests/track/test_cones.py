import numpy as np
import pytest
import shapely
import yaml

from benchmarks.track_samples import edge_points, nearest, road_pieces
from benchmarks.tracks import outlines
from lapopt import InputError, load_track, solve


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


def test_strays_off_the_course_are_counted_and_twins_are_cleared(write, cones, edge_distance):
    blue, yellow = cones
    twin = blue[5] + [0.1, -0.15]
    track = load_track(
        write("a.csv", fsds(blue=[*blue, twin, (0, 30), (25, -9)], yellow=yellow, unknown=[(9, 9)]))
    )
    assert track.notes == ("ignored 3 stray cone(s) off the course",)
    assert gap(track, [twin]) > 0.155
    assert edge_distance(track, load_track(write("b.csv", fsds(blue=blue, yellow=yellow)))) < 0.2


@pytest.mark.parametrize("colour", ["blue", "yellow", "unknown", "orange", "big_orange"])
@pytest.mark.parametrize("y", [-0.5, 0.9, 1.9])
def test_a_stray_in_the_lane_is_passed_on_its_wider_side(colour, y, write, cones):
    colours = {"blue": [*cones[0]], "yellow": [*cones[1]]}
    colours.setdefault(colour, []).append((30, y))
    track = load_track(write("a.csv", fsds(**colours)))
    assert gap(track, [(30, y)]) > 0.155
    assert gap(track, [(30, -1.3 * np.sign(y))]) == 0


def test_the_car_misses_a_stray_unless_told_to_ignore_it(write, cones):
    plain = load_track(write("a.csv", fsds(blue=cones[0], yellow=cones[1])))
    free = solve(plain, "formula_student", "point-mass")
    s = plain.edges.s[np.abs(plain.curvature(plain.edges.s)).argmax()]
    stray = np.array([free.at(s)[axis] for axis in "xy"])
    path = write("b.csv", fsds(blue=cones[0], yellow=cones[1], unknown=[stray]))
    lap = solve(load_track(path), "formula_student", "point-mass")
    assert "--strays ignore" in lap.summary["notes"][0]
    assert shapely.distance(outlines(lap), shapely.Point(stray)).min() > 0.155
    ignored = load_track(path, strays="ignore")
    assert ignored.fingerprint == plain.fingerprint and "may hit 1 stray" in ignored.notes[0]


def test_a_stray_that_blocks_the_timed_lane_is_refused(write):
    blue, yellow = ([(x, y) for x in range(-10, 120, 5)] for y in (1.6, -1.6))
    lane = {"blue": blue, "yellow": yellow, "big_orange": [(0, 2), (0, -2), (75, 2), (75, -2)]}
    with pytest.raises(InputError, match=r"blocks the lane at \(42.0, 0.0\).*track.strays=ignore"):
        load_track(write("a.csv", fsds(**lane, orange=[(42, 0)])))
    track = load_track(write("b.csv", fsds(**lane, orange=[(110, 0)])))
    assert track.edges.left - track.edges.right == pytest.approx(3.2 - 2 * 0.162, abs=1e-3)


def coned(centre, width, spacing, random):
    """Cones along both sides of a closed line, except where they would stand on the road."""
    normal = np.gradient(centre, axis=0) @ [[0, 1], [-1, 0]]
    normal /= np.hypot(*normal.T)[:, None]
    road, sides = shapely.LinearRing(centre), {}
    for colour, side in (("blue", 0.5), ("yellow", -0.5)):
        edge = shapely.LinearRing(centre + side * width * normal)
        along = np.arange(random.uniform(0, spacing), edge.length, spacing)
        points = shapely.line_interpolate_point(edge, along)
        points = shapely.get_coordinates(points[shapely.distance(road, points) > 0.49 * width])
        sides[colour] = points + random.normal(0, 0.03, points.shape)
    return sides


@pytest.mark.parametrize("seed", range(24))
def test_a_figure_of_eight_is_refused(seed, write):
    random, t = np.random.default_rng(seed), np.linspace(0, 2 * np.pi, 600, endpoint=False)
    length, height, skew = random.uniform([20, 8, 0], [50, 25, 0.3])
    centre = np.column_stack([length * np.sin(t), height * np.sin(2 * t)])
    centre *= 1 + skew * np.sin(t)[:, None]
    sides = coned(centre, random.uniform(3, 4.5), random.uniform(1.5, 5), random)
    with pytest.raises(InputError, match="crosses itself"):
        load_track(write("a.csv", fsds(**sides)))


@pytest.mark.parametrize("seed", range(8))
def test_a_skidpad_is_refused(seed, write):
    t = np.linspace(0, 2 * np.pi, 300, endpoint=False)
    circle = 9.125 * np.column_stack([np.sin(t), 1 - np.cos(t)])
    sides = coned(np.vstack([circle * [1, -1], circle]), 3, 3, np.random.default_rng(seed))
    chutes = [(x, y) for x in (-15, -12, 12, 15, 18) for y in (-1.5, 1.5)]
    gate = [(x, y) for x in (-0.5, 0.5) for y in (-1.6, 1.6)]
    with pytest.raises(InputError, match="skidpad"):
        load_track(write("a.csv", fsds(**sides, orange=chutes, big_orange=gate)))


@pytest.mark.parametrize("seed", range(8))
def test_scattered_cones_of_both_colours_are_no_second_lane(seed, write, cones):
    random, road = np.random.default_rng(seed), shapely.LinearRing(cones[0])
    ghosts = random.uniform(cones[0].min(axis=0) - 15, cones[0].max(axis=0) + 15, (80, 2))
    ghosts = ghosts[shapely.distance(road, shapely.points(ghosts)) > 6]
    colours = {"blue": [*cones[0], *ghosts[::2]], "yellow": [*cones[1], *ghosts[1::2]]}
    assert load_track(write("a.csv", fsds(**colours))).closed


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
