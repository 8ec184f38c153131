"""The tracker, and whole laps with it."""

import json

import casadi as ca
import numpy as np
import pytest

import lapopt
from benchmarks import driving_cases as cases
from benchmarks.driving_accuracy import circuit
from lapopt import Equations, Model, Output, Variable, drive
from lapopt.track.fit import fit_survey
from lapopt.track.joint import TrackJoint
from lapopt.track.layout import Layout


@pytest.fixture(scope="module")
def highway():
    return cases.highway()


@pytest.fixture(scope="module")
def bend():
    segments = [{"straight": 40}, {"left": 70, "radius": 50, "bank": 5}, {"straight": 30}]
    return fit_survey(Layout(width=8, closed=False, segments=segments).survey())


def test_probing_finds_the_cars_dimensions():
    car = lapopt.load_vehicle("gt3")
    handling = drive.Handling.of(drive.PlanarDoubleTrack(car).model, 60.0)
    found = handling.mass, handling.axles.to_front, handling.axles.to_rear, handling.axles.gyration
    chassis = car.chassis
    given = car.mass, chassis.to_front_axle, chassis.to_rear_axle, chassis.yaw_inertia / car.mass
    assert found == pytest.approx(given, rel=0.03)


@pytest.mark.parametrize("seed", range(4))
def test_a_wrong_speedometer_costs_less_than_60_cm(highway, seed):
    run = cases.highway_run(highway, True, seed, deviation=0.02 * (seed > 1))
    assert 0.05 < np.abs(run["lead"]).max() < 0.6
    assert np.abs(run["lateral_error"]).max() < 0.1


@pytest.mark.parametrize(("deviation", "helps"), [(0.02, False), (0.05, True)])
def test_compensation_acts_only_beyond_the_dead_band(highway, deviation, helps):
    on, off = (
        np.abs(cases.highway_run(highway, x, 3, seconds=15.0, deviation=deviation)["lead"]).max()
        for x in (True, False)
    )
    assert (off > 0.5, on < off, on == off) == (helps, helps, not helps)


def test_compensation_shortens_the_recovery_from_a_lag(highway):
    assert cases.recovery_time(highway, True) < 0.9 * cases.recovery_time(highway, False)


@pytest.mark.parametrize(("ahead", "judgement"), [(0.4, "on time"), (2, "lead"), (-2, "lag")])
def test_lead_and_lag_are_judged_and_opposed(straight, ahead, judgement):
    handling = drive.Handling.of(lapopt.load_vehicle("ideal").build(), 30.0)
    state = drive.CarState(100 + ahead, 0.3, 0, 20, 0, 0, 0, 0)
    helped, plain = (
        drive.Tracker(straight, handling, drive.Tuning(compensation=on)).step(
            5.0, state, drive.Trajectory.along(straight, 20)
        )
        for on in (True, False)
    )
    assert (helped.judgement, helped.lead, helped.lateral_error) == (
        judgement,
        pytest.approx(ahead),
        0.3,
    )
    assert helped.steer < 0
    assert np.sign(helped.force - plain.force) == -np.sign(ahead) * (judgement != "on time")


@pytest.mark.parametrize(
    ("track", "vehicle"),
    [("autocross", "kart"), ("indoor", "roboracer"), ("hill_climb", "gt3"), ("club", "ideal")],
)
def test_laps_stay_on_the_track_and_on_time(track, vehicle):
    summary = lapopt.simulate(lapopt.solve(track, vehicle)).summary
    assert summary["status"] == "completed"
    assert 0 < summary["min_clearance_m"] < 2 * summary["margin_m"]
    assert summary["lap_time_s"] == pytest.approx(summary["planned_lap_time_s"], rel=2e-3)
    assert 1.005 < summary["lap_time_s"] / summary["optimal_lap_time_s"] < 1.06


def test_a_standing_lap_of_a_circuit_ends_elsewhere_than_it_began():
    run = lapopt.simulate(lapopt.solve("indoor", "roboracer", start="standing"))
    assert run.summary["status"] == "completed"
    assert run["v"][0] < 0.1 < run["v"][-1]


def test_a_launch_at_the_limit_of_traction_starts():
    lap = lapopt.solve("hill_climb", "formula1", changes={"vehicle.tyres.grip_scale": 1.05})
    summary = lapopt.simulate(lap).summary
    assert summary["lap_time_s"] == pytest.approx(summary["planned_lap_time_s"], rel=2e-3)


def test_a_real_circuit_at_95_percent_grip(reference_data):
    summary = lapopt.simulate(lapopt.solve(circuit("Norisring"), "formula1")).summary
    assert summary["min_clearance_m"] > 0
    assert summary["max_lateral_error_m"] < 0.3


def test_the_multibody_car_follows_a_bend(bend):
    car, line = lapopt.load_vehicle("gt3"), drive.Line.on_track(bend)
    model, handling = (
        car.build("multibody"),
        drive.Handling.of(drive.PlanarDoubleTrack(car).model, 30.0),
    )
    start = {"v": 22.0, "w": line.w[0], "yaw": line.heading_on(bend)[0]}
    loop = drive.ClosedLoop(
        drive.JointCar(model, bend, line, start, handling), drive.Tracker(line, handling), model
    )
    run = loop.follow(drive.Trajectory.along(line, 22.0), line.length - 1)
    assert np.abs(run["lateral_error"]).max() < 0.1
    assert run["ay"].max() > 7


def test_an_fmu_drives_its_lap(bend, tmp_path):
    lapopt.export_fmu(lapopt.load_vehicle("gt3").build("point-mass"), bend, tmp_path / "car.fmu")
    summary = lapopt.simulate(lapopt.solve(bend, tmp_path / "car.fmu")).summary
    assert (summary["plant"], summary["status"]) == ("fmu", "completed")


class PedalCar(Model):
    """A linear single-track car whose throttle weakens with speed. It ignores slopes."""

    speed = "vx"
    states = tuple(Variable(name, "", 1.0) for name in ("w", "yaw", "vx", "vy", "yaw_rate"))
    controls = (
        Variable("steer", "rad", 0.1, -0.4, 0.4),
        *(Variable(x, "", 1.0, 0.0, 1.0) for x in ("throttle", "brake")),
    )

    def equations(self, x, parameters, road):
        vx, vy, r, cos, sin = x["vx"], x["vy"], x["yaw_rate"], ca.cos(x["yaw"]), ca.sin(x["yaw"])
        front, rear = 70 * (x["steer"] - (vy + 1.2 * r) / vx), 80 * (1.5 * r - vy) / vx
        joint, velocity = (
            TrackJoint(road.point, x["w"]),
            ca.vertcat(cos * vx - sin * vy, sin * vx + cos * vy),
        )
        progress, w_rate = joint.coordinate_rates(velocity)
        rates = {
            "w": w_rate,
            "yaw": r - joint.angular_velocity(velocity)[2],
            "vx": 150 * x["throttle"] / (10 + vx) - 9 * x["brake"] - 0.2 + r * vy,
            "vy": front + rear - r * vx,
            "yaw_rate": (1.2 * front - 1.5 * rear) / 1.7,
        }
        return Equations(
            rates, progress, outputs={"v": Output(vx, "m/s"), "ay": Output(front + rear, "m/s2")}
        )


def test_a_users_model_with_pedals_is_driven(bend):
    model, line = PedalCar(), drive.Line.on_track(bend)
    handling = drive.Handling.of(model, 25.0)
    start = {"v": 18.0, "w": line.w[0], "yaw": line.heading_on(bend)[0]}
    loop = drive.ClosedLoop(
        drive.JointCar(model, bend, line, start, handling), drive.Tracker(line, handling), model
    )
    run = loop.follow(
        drive.Trajectory.along(line, 16 + 2 * np.cos(line.distance / 15)), line.length - 1
    )
    assert np.abs(run["lateral_error"]).max() < 0.1
    assert np.abs(run["lead"]).max() < 0.2


def test_a_car_that_cannot_follow_is_no_result(bend):
    line = drive.Line.on_track(bend)
    with pytest.raises(lapopt.SolveError, match=r"spun|off the road") as caught:
        cases.coupled_run(
            lapopt.load_vehicle("gt3"), line, drive.Trajectory.along(line, 45.0), line.length
        )
    assert "lateral_error_m" in caught.value.last_iterate


def test_the_command(cli, tmp_path):
    lapopt.solve("indoor", "roboracer", "point-mass").save(tmp_path / "run")
    done = cli("simulate", "run", "--out", "run", "--json")
    summary = json.loads(done.stdout)
    assert summary["plant"] == "coupled"
    assert summary["max_lateral_error_m"] < summary["min_clearance_m"]
    assert {"lap_time_s", "max_lead_lag_m"} < json.loads(
        (tmp_path / "run/drive.json").read_text()
    ).keys()
    assert (tmp_path / "run/drive.csv").read_text().startswith("t_s,s_m,w_m,x_m,y_m,z_m,")
    for arguments, cause in (
        (["--out", "run"], "already exists"),
        (["--plant", "multibdy"], "'multibody'"),
        (["--grip", "95"], "grip"),
    ):
        refused = cli("simulate", "run", *arguments)
        assert (refused.returncode, cause in refused.stderr) == (2, True)
