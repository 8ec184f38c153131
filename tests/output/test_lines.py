import json

import numpy as np
import pytest

import lapopt
from lapopt.drive import Line
from lapopt.lines.fitting import fit_line
from lapopt.lines.reading import read_line
from lapopt.output.waypoints import waypoints
from lapopt.track.fit import track_from_centreline


def circle(radius, count=150, turns=1.0):
    angle = 1 + np.linspace(0, 2 * np.pi * turns, count, endpoint=False)
    return radius * np.column_stack([np.cos(angle), np.sin(angle)])


def bending(lap):
    points = waypoints(lap, 0.5)
    return np.trapezoid(points.curvature**2, points.distance)


@pytest.fixture(scope="module")
def points(particle):
    return waypoints(particle, 1.0).position[:-1, :2]


def test_a_given_circle_on_a_banked_road_has_its_closed_form():
    bank, radius = np.radians(15), 51
    track = track_from_centreline(*circle(50).T, 3, 3, bank=-bank, closed=True)
    lap = lapopt.solve_on_line(track, "ideal", line=circle(radius))
    speed = np.sqrt(9.81 * radius * (1 + np.tan(bank)) / (1 - np.tan(bank)))
    assert lap.time == pytest.approx(2 * np.pi * radius / speed, rel=5e-4)
    assert lap.summary["line"]["max_moved_m"] < 1e-3


def test_a_line_off_the_road_is_followed_and_flagged(ring):
    lap = lapopt.solve_on_line(ring.problem, line=circle(47.5))
    assert lap.summary["min_clearance_m"] == pytest.approx(-0.5, abs=0.01)


def test_least_curvature_on_a_ring_is_the_widest_circle_that_fits(ring):
    lap = lapopt.solve_on_line(ring.problem, margin=0.25, changes={"vehicle.width": 1.0})
    assert np.hypot(lap["x"], lap["y"]) == pytest.approx(52 - 0.5 - 0.25, abs=0.02)


def test_least_curvature_bends_less_and_is_slower_than_the_optimum(particle):
    section = {"start": 560, "end": 700, "margin": 0.5}
    lap = lapopt.solve_on_line(particle.problem, sections=[section])
    assert 0 <= lap.summary["verification"]["min_clearance_over_margin_m"] < 0.05
    assert bending(lap) < bending(particle)
    assert particle.time < lap.time < 1.05 * particle.time


def test_a_car_that_does_not_fit_has_no_line(ring):
    with pytest.raises(lapopt.SolveError, match="too wide"):
        lapopt.solve_on_line(ring.problem, margin=2.1)


@pytest.mark.parametrize("name", ["csv", "tum", "f1tenth", "ltpl"])
def test_every_exported_layout_reads_back(name, particle, points, tmp_path):
    path = particle.export(tmp_path / "line.csv", name, step=1.0)
    assert read_line(path, particle.track)[:-1] == pytest.approx(points, abs=2e-3)


@pytest.mark.parametrize(
    ("header", "row"),
    [("", "{} {}"), ("My line\n\nX (m);Y (m)\n", "{};{}"), ("# y,x\n", "{1},{0}")],
)
def test_plain_tables(header, row, club, points, tmp_path):
    body = "\n".join(row.format(*point) for point in points)
    (tmp_path / "line.csv").write_text(header + (body.replace(".", ",") if ";" in row else body))
    assert read_line(tmp_path / "line.csv", club) == pytest.approx(points)


def test_the_optimal_line_gives_the_optimal_time(particle, points):
    lap = lapopt.solve_on_line(particle.problem, line=np.roll(points, 400, axis=0))
    assert lap.time == pytest.approx(particle.time, abs=lap.error + particle.error)


def test_noise_is_measured_and_costs_little(particle, points):
    noisy = points + np.random.default_rng(1).normal(0, 0.05, points.shape)
    lap = lapopt.solve_on_line(particle.problem, line=noisy.round(2))
    assert lap.summary["line"]["noise_m"] == pytest.approx(0.05, rel=0.15)
    assert lap.summary["line"]["rms_moved_m"] == pytest.approx(0.05, rel=0.15)
    assert lap.time == pytest.approx(particle.time, rel=5e-3)


@pytest.mark.parametrize("name", ["figure_eight", "hill_climb"])
@pytest.mark.parametrize("seed", range(4))
def test_any_spacing_start_and_overlap_give_the_same_line(name, seed):
    track, random = lapopt.load_track(name), np.random.default_rng(seed)

    def w(s):
        left, right = track.edges.at(s)
        return (left + right) / 2 + np.sin(16 * np.pi * s / track.length)

    first = random.uniform(0, track.length) if track.closed else -20
    s = first + np.arange(0, 1.05 * track.length, random.choice([0.3, 1, 3]))
    rows = track.position(s, w(s)) + random.normal(0, 0.03, (len(s), 3))
    assert fit_line(track, rows)[0] == pytest.approx(w(track.edges.s), abs=0.15)


def test_ends_that_miss_each_other_are_eased_together(ring):
    spiral = circle(1, 300) * np.linspace(49.5, 50.5, 300)[:, None]
    lap = lapopt.solve_on_line(ring.problem, line=spiral)
    assert lap.summary["line"]["max_moved_m"] == pytest.approx(0.5, abs=0.02)
    assert lap.time == pytest.approx(2 * np.pi * np.sqrt(50 / 9.81), rel=0.03)


def test_after_a_standing_start_the_line_need_not_close(club):
    s = club.edges.s
    w = np.mean(club.edges.at(s), axis=0) + np.linspace(-2, 2, len(s))
    assert fit_line(club, club.position(s, w), flying=False)[0] == pytest.approx(w, abs=0.02)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (circle(50)[::-1], "against the track's direction"),
        (circle(50) + 500, "off the road"),
        (circle(50, turns=0.5), "must cover the whole track"),
        (circle(50, turns=2), "goes round 2.0 times"),
        (circle(50, 5), "needs 8 to"),
        (circle(50) * np.nan, "must be numbers"),
        (circle(50)[[0] * 20], "does not advance"),
        ([[1, 2], [3]], "rows of x and y"),
        ("missing.csv", "missing.csv: cannot read"),
    ],
)
def test_an_unusable_line_is_refused(line, cause, ring):
    with pytest.raises(lapopt.InputError, match=cause):
        lapopt.solve_on_line(ring.problem, line=line)


def test_a_bend_beyond_the_steering_lock_is_refused(ring):
    with pytest.raises(lapopt.SolveError, match=r"radius of 50\.00 m"):
        changes = {"vehicle.driver.max_steer": 0.03}
        lapopt.solve_on_line(ring.track, "gt3", line=circle(50), changes=changes)


@pytest.fixture(scope="module")
def kart():
    """It takes the hairpin at full lock."""
    return lapopt.solve("autocross", "kart", "point-mass")


@pytest.mark.parametrize("step", [0.2, 1, 2, 3])
def test_a_line_at_full_lock_can_be_followed(step, kart, tmp_path):
    path = kart.export(tmp_path / "line.csv", "tum", step)
    lap = lapopt.solve_on_line(kart.problem, line=path)
    assert lap.time == pytest.approx(kart.time, rel=5e-3)
    assert lap.summary["line"]["max_moved_m"] < 0.04
    bend = np.abs(waypoints(lap, 0.1).curvature).max()
    assert 1 / bend == pytest.approx(1.05 / np.tan(0.42), rel=0.03)


@pytest.mark.parametrize("source", ["point-mass", "double-track"])
def test_a_car_that_slides_follows_the_line_of_either_model(source):
    best = lapopt.solve("autocross", "kart", source)
    line = waypoints(best, 2).position
    lap = lapopt.solve_on_line(best.problem, model="double-track", line=line, max_nodes=3000)
    assert lap.summary["status"] == "optimal" and lap.summary["iterations"] < 400
    assert lap.summary["line"]["max_off_line_m"] < 0.015
    assert source == "point-mass" or lap.time == pytest.approx(best.time, rel=0.01)


def test_the_line_of_a_drive_can_be_followed(reference_data):
    best = lapopt.solve(reference_data / "centrelines/berlin_2018.csv", "electric", "point-mass")
    lap = lapopt.solve_on_line(best.problem, line=Line.of(best).position)
    assert lap.time == pytest.approx(best.time, rel=2e-3)


def test_the_command_writes_an_ordinary_run(particle, cli, tmp_path):
    particle.export(tmp_path / "mine.csv", "tum")
    done = cli("line", "--track", "club", "--vehicle", "gt3", "--follow", "mine.csv", "--json")
    result = json.loads(done.stdout)
    lap = lapopt.load_lap(tmp_path / result["out"])
    assert (result["model"], result["line"]["kind"]) == ("point-mass", "given")
    assert lap.time == pytest.approx(particle.time, rel=1e-3)
    assert "line.max_moved_m" in lap.report(tmp_path / "lap.html").read_text(encoding="utf-8")
