import json

import numpy as np
import pytest

import lapopt
from benchmarks.studies import (
    DOUBLE_TRACK_KEYS,
    MULTIBODY_KEYS,
    central_difference,
    club,
    sensitivity_misses,
)


def worst_miss(problem, keys):
    misses = sensitivity_misses(lapopt.solve(problem), keys)
    return max((abs(miss), key) for key, miss in misses.items())


def test_ten_double_track_keys_match_central_differences():
    assert worst_miss(club(), DOUBLE_TRACK_KEYS) < (0.02,)


@pytest.fixture(scope="module")
def multibody_lap():
    return lapopt.solve(club("formula1", "multibody"))


def test_five_multibody_keys_match_central_differences(multibody_lap):
    misses = sensitivity_misses(multibody_lap, MULTIBODY_KEYS)
    assert misses == pytest.approx(dict.fromkeys(MULTIBODY_KEYS, 0), abs=0.02)


def test_a_spring_matches_the_difference_of_the_objective_with_its_smoothing(multibody_lap):
    def objective(lap):
        return lap.time + lap.summary["error_budget_s"]["smoothing"]

    key = "vehicle.suspension.front.spring_rate"
    expected = central_difference(multibody_lap, key, of=objective)
    assert lapopt.sensitivity(multibody_lap, keys=key)[key] == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize(
    ("changes", "keys"),
    [
        ({"limits": "centre", "margin": 0.5}, ["margin", "vehicle.width"]),
        (
            {"limits": "wheels", "margin_left": 1.0, "vehicle.chassis.rear_track": 1.8},
            ["margin_left", "vehicle.chassis.rear_track"],
        ),
        ({"start": "rolling", "start_speed": 15.0}, ["start_speed"]),
        (
            {"start": "standing", "vehicle.powertrain.top_speed": 35.0},
            ["vehicle.powertrain.top_speed"],
        ),
        ({"vehicle.driver.pedal_time": 2.0}, ["vehicle.driver.pedal_time"]),
        ({"vehicle.energy.budget": 2.5e6}, ["vehicle.energy.budget", "vehicle.aero.drag_area"]),
    ],
)
def test_edges_starts_bounds_rates_and_budgets_are_priced(quick, changes, keys):
    assert worst_miss(quick.changed(changes), keys) < (0.02,)


def test_a_friction_circle_scales_with_the_root_of_grip_and_not_with_mass():
    found = lapopt.sensitivity("indoor", "ideal")
    assert found["vehicle.tyres.grip_scale"] == pytest.approx(-found.lap.time / 2, rel=2e-3)
    assert found["vehicle.mass"] * found.values["vehicle.mass"] == pytest.approx(0, abs=5e-3)


def test_an_fmu_has_the_sensitivities_and_the_best_setup_of_its_twin(quick, tmp_path):
    lapopt.export_fmu(quick.task().model, quick.track, tmp_path / "car.fmu")
    fmu = quick.changed({"vehicle": tmp_path / "car.fmu"})
    keys = ["vehicle.mass", "vehicle.width", "vehicle.powertrain.max_force"]
    theirs, ours = (lapopt.sensitivity(problem, keys=keys).slopes for problem in (fmu, quick))
    assert theirs == pytest.approx(ours, rel=0.01)
    tuned = lapopt.tune(fmu, free={"vehicle.mass": (1150, 1250)}, probes=0)
    assert tuned.values == {"vehicle.mass": 1150}


def test_all_keys_are_ranked_and_the_corners_add_up_to_the_margin(quick):
    found = lapopt.sensitivity(quick)
    assert found.slopes.keys() == {"margin", *(f"vehicle.{k}" for k in quick.vehicle.numbers())}
    assert (np.diff(found.to_frame()["s_per_percent"].abs()) <= 0).all()
    assert found["vehicle.suspension.front.spring_rate"] == 0
    worth = sum(row["left_s_per_m"] + row["right_s_per_m"] for row in found.width())
    assert worth == pytest.approx(found["margin"])

    key = "vehicle.tyres.both.friction"
    axles = found["vehicle.tyres.front.friction"] + found["vehicle.tyres.rear.friction"]
    assert lapopt.sensitivity(found.lap, keys=[key])[key] == pytest.approx(axles, rel=1e-4)


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        ("mass", "vehicle.mass"),
        ("track.width", "margin"),
        ("tolerance", "not a continuous"),
        ("vehicle.energy.budget", "not set"),
    ],
)
def test_a_key_without_a_derivative_is_refused(quick, key, cause):
    with pytest.raises(lapopt.InputError, match=cause):
        lapopt.sensitivity(quick, keys=[key])


def test_the_command_agrees_with_its_stored_lap(cli, tmp_path):
    problem = "--track", "club", "--vehicle", "electric", "--model", "point-mass"
    done = cli("sensitivity", *problem, "--param", "vehicle.mass", "--out", "out", "--json")
    printed = json.loads(done.stdout)["sensitivities"]
    stored = lapopt.sensitivity(lapopt.load_lap(tmp_path / "out/baseline"), keys="vehicle.mass")
    assert printed == pytest.approx(stored.slopes)
    assert "vehicle.mass" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
