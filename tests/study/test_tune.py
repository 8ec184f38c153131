import json

import casadi as ca
import pytest

import lapopt
from benchmarks.studies import central_difference, club, tuning_lead

ENGINE = {
    "vehicle.powertrain.engine.rpm": [1000, 4000, 7000, 9000],
    "vehicle.powertrain.engine.torque": [200, 300, 310, 220],
    "vehicle.powertrain.engine.final_drive": 5.0,
}


def test_the_brake_balance_is_as_good_as_the_best_of_a_fine_sweep():
    tuned, swept, lead = tuning_lead(club(), "vehicle.brakes.balance", (0.5, 0.7))
    assert tuned == pytest.approx(swept, abs=0.01)
    assert lead >= 0


def test_the_gearing_is_as_good_as_the_best_of_a_fine_sweep(quick):
    key = "vehicle.powertrain.engine.final_drive"
    tuned, swept, lead = tuning_lead(quick.changed(ENGINE), key, (4.0, 8.0))
    assert tuned == pytest.approx(swept, abs=0.2)
    assert lead >= 0


def test_the_probes_lead_out_of_a_shallow_valley(knob_car):
    car = knob_car(
        lambda x: 1 + 0.05 * ca.exp(-50 * (x - 0.1) ** 2) + 0.1 * ca.exp(-50 * (x - 0.8) ** 2)
    )
    car.parameters["knob"] = 0.13
    free = {"vehicle.knob": (0, 1)}
    local = lapopt.tune("indoor", car, free=free, probes=0)
    best = lapopt.tune("indoor", car, free=free)
    assert local.values["vehicle.knob"] == pytest.approx(0.1, abs=0.005)
    assert best.values["vehicle.knob"] == pytest.approx(0.8, abs=0.005)
    assert best.lap.time / local.lap.time == pytest.approx((1.05 / 1.1) ** 0.5, rel=5e-4)


def test_a_key_that_also_moves_the_outline_ends_where_the_lap_time_is_level():
    key = "vehicle.chassis.front_weight"
    tuned = lapopt.tune(club(), free={key: (0.35, 0.6)}, probes=0)
    assert 0.35 < tuned.values[key] < 0.6
    before = central_difference(tuned.comparison.baseline, key, 0.002)
    assert abs(central_difference(tuned.lap, key, 0.002)) < 0.1 * abs(before)


def test_keys_that_only_help_or_only_hurt_go_to_their_bounds(quick):
    free = {
        "vehicle.mass": (1100, 1150),
        "vehicle.width": (1.8, 2.2),
        "vehicle.powertrain.max_force": (5000, 7500),
        "vehicle.tyres.both.friction": (0.9, 1.05),
    }
    tuned = lapopt.tune(quick, free=free, probes=0)
    assert list(tuned.values.values()) == [1100, 1.8, 7500, 1.05]
    assert tuned.lap.problem.vehicle.tyres.rear.friction == 1.05


@pytest.mark.parametrize(
    ("key", "bounds", "cause"),
    [
        ("vehicle.suspension.front.spring_rate", (1e4, 2e5), "no effect"),
        ("vehicle.brakes.balance", (0.7, 0.5), "below the high"),
        ("vehicle.brakes.balance", (50, 70), "less than or equal to 1"),
        ("vehicle.brakes.balanse", (0.5, 0.7), "Did you mean 'balance'"),
        ("vehicle.mass", (1, float("inf")), "finite"),
        ("margin", (0, 1), "only the vehicle's"),
        ("track.width", (8, 12), "sweep it"),
    ],
)
def test_what_cannot_be_tuned_is_refused_with_the_reason(quick, key, bounds, cause):
    with pytest.raises(lapopt.InputError, match=cause):
        lapopt.tune(quick, free={key: bounds})


def test_the_command_stores_the_tuned_car(cli, tmp_path):
    problem = "--track", "club", "--vehicle", "electric", "--model", "point-mass"
    done = cli("tune", *problem, "--free", "vehicle.width=1.8:2.2", "--out", "out", "--json")
    result, lap = json.loads(done.stdout), lapopt.load_lap(tmp_path / "out/tuned")
    assert result["parameters"] == {"vehicle.width": lap.problem.vehicle.width}
    assert lap.time == result["lap_time_s"] < result["baseline_lap_time_s"]
