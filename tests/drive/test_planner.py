"""The local planner, and scenarios with it."""

import json

import numpy as np
import pytest

import lapopt
from benchmarks import driving_cases as cases
from lapopt import drive
from lapopt.drive.scenario import load_scenario
from lapopt.files import bundled

SAMPLINGS = ("spatial", "temporal")


def planner(line, club, **keys):
    return drive.Planner(line, club.envelope, drive.Planning(**keys))


def wall(distance):
    return drive.Obstacle.steady(distance, 0.0, 0.1, 40.0)


@pytest.mark.parametrize("sampling", SAMPLINGS)
def test_a_plan_agrees_with_its_own_positions(club, sampling):
    line = club.line
    plan = planner(line, club, sampling=sampling).plan(2.0, drive.Place(120.0, 1.0, 0.02, 25.0))
    points = line.place(plan.distance, plan.offset)
    velocity = np.gradient(points, plan.time, axis=0)
    normal = line.sample(line.axes[:, 2], plan.distance)
    turning = (np.cross(velocity, np.gradient(velocity, plan.time, axis=0)) * normal).sum(axis=1)
    inner = slice(2, -2)
    assert plan.at_time(2.0)[1:4] == pytest.approx([120, 1, 0.02])
    assert np.linalg.norm(velocity, axis=1)[inner] == pytest.approx(plan.speed[inner], rel=3e-3)
    assert (turning / plan.speed**3)[inner] == pytest.approx(plan.curvature[inner], abs=5e-4)
    assert np.median(np.abs(np.gradient(plan.speed, plan.time) - plan.acceleration)) < 0.05


@pytest.mark.parametrize("sampling", SAMPLINGS)
def test_it_stops_before_a_thin_wall_across_the_start_line(club, sampling):
    line = club.line
    plan = planner(line, club, sampling=sampling).plan(
        0.0, drive.Place(3 * line.length - 60, 0, 0, 30.0), [wall(30.0)]
    )
    assert not plan.emergency
    assert plan.distance[-1] < 3 * line.length + 30 - club.envelope.car.length / 2


def test_with_no_way_out_it_brakes_hardest_and_is_marked(club, straight):
    plan = planner(straight, club).plan(0.0, drive.Place(100.0, 0, 0, 50.0), [wall(130.0)])
    hardest = drive.SpeedProfiler(straight, club.envelope).braking(100.0, 50.0, 300.0)
    assert (plan.emergency, plan.violations) == (True, ("collision",))
    assert plan.usage <= 1
    assert plan.at_distance(125.0).speed < 1.02 * np.interp(125, hardest.distance, hardest.speed)


def test_a_car_over_the_edge_is_marked_and_led_back(club, straight):
    plan = planner(straight, club).plan(0.0, drive.Place(100.0, 6.0, 0, 20.0))
    assert plan.violations == ("edge",)
    assert abs(plan.offset[-1]) < 4


def test_a_speed_limit_of_zero_stops_the_car_there(club, straight):
    limit, place = np.where(straight.distance < 60, np.inf, 0), drive.Place(0.0, 0, 0, 20.0)
    stopping = planner(straight, club)
    for cycle in range(30):
        plan = stopping.plan(0.3 * cycle, place, speed_limit=limit)
        point = plan.at_time(0.3 * (cycle + 1))
        place = drive.Place(point.distance, point.offset, point.heading, point.speed)
        assert not plan.emergency
    assert (place.distance, place.speed) == pytest.approx((60, 0), abs=1)


def test_spatial_sampling_keeps_the_braking_point_after_a_slow_start(club):
    points = cases.braking_points(club, 770.0, 0.6)
    assert points["spatial"] == pytest.approx(points["profile"], abs=2)
    assert points["temporal"] < points["profile"] - 15


@pytest.mark.parametrize("tracking", ["perfect", "dynamic"])
@pytest.mark.parametrize("name", bundled("scenarios"))
def test_bundled_scenarios(club, name, tracking):
    run = club.run(load_scenario(name, {"tracking": tracking})[0])
    assert (run.summary["status"], run.summary["emergency_plans"]) == ("completed", 0)
    for obstacle in run.obstacles:
        assert obstacle.behind(club.line, run["t"][-1], run["distance"][-1]) > 0


def test_the_online_profile_gains_time_when_grip_drops(club):
    online, offline = (
        club.run(load_scenario("grip_drop", {"planner.profile": kind})[0]).summary
        for kind in ("online", "offline")
    )
    assert online["time_s"] < offline["time_s"] - 0.1


@pytest.mark.parametrize("seed", [*range(12), 19, 21, 36, 68, 167, 178, 193])
def test_avoidable_obstacles_are_passed(club, seed):
    """In the last seven, an obstacle stands where the line crosses the road."""
    summary = club.run(cases.avoidable_scenario(club, seed)).summary
    assert summary["status"] == "completed"
    assert summary["min_obstacle_gap_m"] > 0.45


@pytest.mark.parametrize("tracking", ["perfect", "dynamic"])
@pytest.mark.parametrize(("start", "sampling"), [(10, "spatial"), (600, "temporal")])
def test_it_pulls_out_from_a_standstill(club, start, sampling, tracking):
    keys = {"obstacles": [{"at": start + 12.6}], "planner": {"sampling": sampling}}
    run = club.run(cases.scenario(start=start, speed=0, distance=30, tracking=tracking, **keys))
    assert (run.summary["status"], run.summary["emergency_plans"]) == ("completed", 0)
    assert run.summary["min_obstacle_gap_m"] > 0.3


def test_it_waits_where_it_has_no_room_to_pull_out(club):
    summary = club.run(cases.scenario(speed=0, distance=30, obstacles=[{"at": 7}])).summary
    assert (summary["status"], summary["emergency_plans"]) == ("stopped", 0)


def test_on_ice_it_looks_far_enough_to_stop(club, straight):
    plan = planner(straight, club).plan(0.0, drive.Place(0.0, 0, 0, 50.0), [wall(700.0)], 0.1)
    assert (plan.emergency, plan.speed[-1]) == (False, 0)
    assert plan.distance[-1] < 700


def test_a_run_that_no_car_could_drive_is_not_completed(club):
    summary = club.run(cases.scenario(start=600, distance=20, speed=45)).summary
    assert summary["status"] in ("beyond_the_envelope", "left_the_track")


def test_the_dynamic_car_needs_a_chassis():
    with pytest.raises(lapopt.InputError, match="no double-track model"):
        lapopt.race("obstacle", {"vehicle": "ideal", "tracking": "dynamic"})


def test_a_collision_is_reported(club):
    late = {"at": 60, "width": 30, "appears": 1.0}
    summary = club.run(cases.scenario(distance=100, obstacles=[late])).summary
    assert (summary["status"], summary["min_obstacle_gap_m"]) == ("collision", 0)
    assert summary["emergency_plans"] > 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("tracking = 'exact'", "tracking"),
        ("start = 5000", "start: the track is only"),
        ("[[obstacles]]\nat = 10\nofset = 1", "Did you mean 'offset'"),
        ("[[grip]]\nstart = 1\nend = 2\nscale = 70", "grip.0.scale"),
    ],
)
def test_a_bad_scenario_names_the_file_and_the_key(tmp_path, text, cause):
    file = tmp_path / "bad.toml"
    file.write_text(f"track = 'indoor'\nvehicle = 'roboracer'\n{text}")
    with pytest.raises(lapopt.InputError, match=rf"bad\.toml.*{cause}"):
        lapopt.race(file)


def test_the_command_on_a_small_track_with_files_beside_the_scenario(cli, tmp_path):
    folder = tmp_path / "mine"
    folder.mkdir()
    (folder / "hall.toml").write_text(bundled("tracks")["indoor"].read_text())
    (folder / "race.toml").write_text(
        "Track = 'hall.toml'\nvehicle = 'roboracer'\nspeed = 0\n[[obstacles]]\nat = 10\npace = 0.3"
    )
    done = cli("race", "mine/race.toml", "--set", "vehicle.mass=4", "--out", "out", "--json")
    summary = json.loads(done.stdout)
    assert summary["status"] == "completed"
    assert summary["min_obstacle_gap_m"] > 0
    assert (tmp_path / "out/drive.png").read_bytes().startswith(b"\x89PNG")
    assert cli("race", "overtak").returncode == 2
