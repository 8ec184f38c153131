"""Aero maps, powertrains and energy."""

import numpy as np
import pytest

import lapopt
from lapopt.errors import InputError
from lapopt.vehicle.lookup import curve
from lapopt.vehicle.pedals import greatest_drive, wheel_demands
from tests.vehicle.bench import MODELS, G, Probe, car, short_circuit, straight, total_load

RPM, TORQUE, GEARS = [2000, 4000, 6000, 8000], [300, 450, 500, 400], [3.0, 2.0, 1.5]
ENGINE = {"rpm": RPM, "torque": TORQUE, "gears": GEARS, "final_drive": 4.0}


def geared(**changes):
    return car("gt3", powertrain={"engine": ENGINE}, **changes)


def aero_map(tmp_path, unit="m", factor=1.0):
    """A plane over both ride heights, in shuffled rows."""
    rows = [
        f"{6 - 20 * front - 10 * rear},{front * factor},{rear * factor},1.35,{0.4 + rear - front}"
        for rear in (0.12, -0.02, 0.05)
        for front in (-0.02, 0.1)
    ]
    header = f"downforce_area,front_ride_height_{unit},rear_ride_height_{unit},drag_area,balance"
    (tmp_path / "map.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
    return str(tmp_path / "map.csv")


def test_a_table_is_straight_between_its_rounded_knots():
    knots, values = [0.0, 1.0, 5.0], [0.0, 2.0, 0.0]
    found = [float(curve(x, knots, values)) for x in (-3, 0.5, 1.0, 2.0, 9)]
    assert found == pytest.approx([0, 1, 2 - 2.5 * 5 / 16 / 6, 1.5, 0])


@pytest.mark.parametrize("model", MODELS)
def test_an_aero_map_is_read_at_the_ride_heights_that_it_causes(tmp_path, model):
    level = {"suspension__anti_squat": 0.0, "chassis__cg_height": 1e-3}
    vehicle = car(aero__map_file=aero_map(tmp_path), **level)
    run = lapopt.integrate(
        vehicle.build(model), None, 1.0, {"v": 60.0}, {"force": 2916.0}, step=0.1
    )
    front, rear = 0.06, 0.09
    for _ in range(30):
        downforce = 0.6 * run["v"][-1] ** 2 * (6 - 20 * front - 10 * rear)
        on_front = (0.4 + rear - front) * downforce
        front = 0.06 - on_front / 2 * (1 / 200e3 + 1 / 250e3)
        rear = 0.09 - (downforce - on_front) / 2 * (1 / 220e3 + 1 / 250e3)
    assert total_load(run)[-1] - vehicle.mass * G == pytest.approx(downforce, rel=0.015)
    if model == "multibody":
        heights = [run["ride_height_front"][-1], run["ride_height_rear"][-1]]
        assert heights == pytest.approx([front, rear], abs=1e-3)


def test_the_areas_go_on_scaling_a_map(tmp_path):
    vehicle = car(aero__map_file=aero_map(tmp_path, "mm", 1e3))
    doubled = vehicle.changed({"aero.downforce_area": 2 * vehicle.aero.downforce_area})
    forces = [x.aero.forces(np.array([10.0, 0.0]), [0.04, 0.05]) for x in (vehicle, doubled)]
    assert float(forces[0].front_downforce) == pytest.approx(60 * 4.7 * 0.41)
    assert float(forces[1].front_downforce) == pytest.approx(2 * 60 * 4.7 * 0.41)


def test_a_map_must_be_a_whole_grid_in_metres(tmp_path):
    with pytest.raises(InputError, match="in metres"):
        car(aero__map_file=aero_map(tmp_path, "m", 1e3))
    path = tmp_path / "map.csv"
    path.write_text(path.read_text(encoding="utf-8").rsplit("\n", 1)[0], encoding="utf-8")
    with pytest.raises(InputError, match=r"map\.csv.*one row for each pair"):
        car(aero__map_file=str(path))


def test_the_engine_pulls_in_its_best_gear():
    vehicle, speeds = geared(), np.linspace(1, 46, 91)
    rpm = np.outer(speeds / 0.345 * 4 * 30 / np.pi, GEARS)
    exact = (np.interp(rpm, RPM, TORQUE, right=0) * GEARS * 4 / 0.345).max(axis=1)
    found = np.array([float(greatest_drive(vehicle, speed)) for speed in speeds])
    clear_of_the_limiter = (np.abs(rpm / 8000 - 1) > 0.04).all(axis=1)
    assert found[clear_of_the_limiter] == pytest.approx(exact[clear_of_the_limiter], rel=0.025)
    assert float(greatest_drive(vehicle, 52.0)) < 1


def test_max_power_scales_a_torque_curve(tmp_path):
    rows = "".join(f"{rpm};{torque}\n" for rpm, torque in zip(RPM, TORQUE, strict=True))
    (tmp_path / "dyno.csv").write_text(f"RPM;Torque (Nm)\n{rows}", encoding="utf-8")
    vehicle = geared()
    assert vehicle.changed({"powertrain.engine.file": str(tmp_path / "dyno.csv")}) == vehicle
    peak = vehicle.numbers()["powertrain.max_power"]
    assert peak == pytest.approx(400 * 8000 * np.pi / 30)
    stronger = vehicle.changed({"powertrain.max_power": 1.2 * peak})
    assert float(greatest_drive(stronger, 30.0)) == pytest.approx(
        1.2 * float(greatest_drive(vehicle, 30.0))
    )


def test_a_geared_lap_shifts_and_keeps_below_the_rev_limit():
    lap = lapopt.solve(short_circuit(), geared(powertrain__engine__final_drive=5.0))
    assert set(lap["gear"]) == {1, 2, 3}
    assert lap["v"].max() <= 8000 * np.pi / 30 / 7.5 * 0.345 * 1.002
    assert np.quantile(lap["throttle"], 0.9) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(("drive", "front_share"), [("rear", 0.0), ("front", 1.0), ("all", 0.4)])
@pytest.mark.parametrize("model", ["double-track", "multibody"])
def test_drive_and_brakes_reach_the_right_wheels(model, drive, front_share):
    built = car(powertrain__drive=drive, suspension__both__wheel_inertia=0.02).build(model)
    for force, share in ((2000.0, front_share), (-2000.0, 0.6)):
        run = lapopt.integrate(built, None, 0.5, {"v": 30.0}, {"force": force}, step=0.25)
        assert [run["fx_fl"][-1], run["fx_rr"][-1]] == pytest.approx(
            [share * force / 2, (1 - share) * force / 2], abs=3
        )


@pytest.mark.parametrize(
    ("differential", "force", "moved"),
    [
        ("open", 4e3, 0),
        ("viscous", 4e3, 10.47 * 30),
        ("locking", 4e3, (50 + 0.4 * 1320) / 2),
        ("locking", -4e3, 25),
    ],
)
def test_a_differential_moves_torque_to_the_slower_wheel(differential, force, moved):
    vehicle = car(powertrain__differential=differential, powertrain__preload=50.0)
    left, right = map(float, wheel_demands(vehicle, "rear", force, [29.9, 20.0]))
    assert (right - left) / 2 * 0.33 == pytest.approx(moved, rel=5e-3)
    assert left + right == pytest.approx(force if force > 0 else 0.4 * force)


def test_regeneration_takes_only_what_the_driven_wheels_brake():
    energy = {"efficiency": 0.9, "regeneration": 0.7, "max_regeneration_power": 60e3}
    probe = Probe(car("electric", energy=energy).build("point-mass"), straight())
    rates = [probe(v=30.0, force=force)["energy_rate"] for force in (5e3, -2.5e3, -15e3)]
    assert rates == pytest.approx([150e3 / 0.9, -0.7 * 0.4 * 75e3, -0.7 * 60e3], rel=5e-3)


def drive_energy(lap):
    return np.trapezoid(np.maximum(lap["power"], 0), lap["t"])


def coasting_time(lap):
    idle = (np.abs(lap["force"]) < 0.03 * 660 * G) & (lap["v"] > 30)
    return np.trapezoid(idle.astype(float), lap["t"])


@pytest.mark.parametrize("model", ["point-mass", "double-track"])
def test_a_tighter_budget_is_met_by_lift_and_coast(model):
    free = lapopt.solve(short_circuit(), car(), model)
    budgets = [share * drive_energy(free) for share in (0.8, 0.6)]
    laps = [
        lapopt.solve(short_circuit(), car(energy={"budget": budgets[0]}), model),
        lapopt.solve(
            short_circuit(),
            car(energy={"fuel_budget": budgets[1] / 0.4 / 43e6, "efficiency": 0.4}),
            model,
        ),
    ]
    assert free.time + 0.02 < laps[0].time < laps[1].time - 0.1
    assert coasting_time(free) + 0.3 < coasting_time(laps[0]) < coasting_time(laps[1])
    for lap, budget in zip(laps, budgets, strict=True):
        assert 0.97 * budget < drive_energy(lap) < 1.003 * budget
        # The throttle is still wide open out of the corners, where energy buys most.
        assert lap["force"].max() > 0.7 * 660 * G


def test_a_sliding_car_keeps_to_its_top_speed():
    lap = lapopt.solve(short_circuit(), car(powertrain__top_speed=25.0))
    assert lap["v"].max() == pytest.approx(25, rel=2e-3)


def test_the_slip_limit_does_not_set_the_lap_time():
    lap = lapopt.solve(short_circuit(), car())
    freer = lapopt.solve(lap.problem, changes={"vehicle.tyres.slip_limit": 3.0}, guess=lap)
    assert freer.time == pytest.approx(lap.time, rel=1e-3)


def test_an_area_that_is_changed_together_with_the_map_counts(tmp_path):
    both = {"map_file": aero_map(tmp_path), "downforce_area": 9.0}
    changed = car(**{f"aero__{key}": x for key, x in both.items()})
    assert changed == car(aero__map_file=both["map_file"]).changed({"aero.downforce_area": 9.0})
    in_file = lapopt.load_vehicle({"base": "formula1", "aero": both})
    assert in_file == car(aero__map_file=both["map_file"])
