"""One suite of physical checks, over all three models."""

import numpy as np
import pytest

import lapopt
from lapopt.track.grip import with_grip
from lapopt.track.road import RoadKind
from tests.vehicle.bench import (
    MODELS,
    WHEELS,
    G,
    Probe,
    car,
    circle,
    rolling_mass,
    straight,
    total_load,
    twisted,
)

pytestmark = pytest.mark.parametrize("model", MODELS)
AIRLESS = {"aero__air_density": 0.0}


def cornering(probe, side=1, **more):
    """Some state with every coordinate and speed in play. `side` −1 gives its mirror image."""
    odd = {"w": 1.5, "yaw": 0.1, "vy": -0.4, "yaw_rate": 0.3, "steer": 0.03, "side_force": 3000.0}
    odd |= {"roll": 0.002, "roll_rate": -0.05}
    even = {"force": 1500.0, "heave": -0.004, "pitch": 0.001, "vz": 0.05, "pitch_rate": 0.02}
    inner = "l" if side > 0 else "r"
    even |= {f"travel_f{inner}": 0.002, f"travel_rate_r{inner}": 0.1}
    return probe(s=100.0, v=25.0, **{k: side * x for k, x in odd.items()}, **even, **more)


@pytest.mark.parametrize(
    "name", ["electric", "formula1", "gt3", "formula_student", "kart", "roboracer"]
)
def test_static_loads(model, name):
    vehicle = car(name, tyres__rolling_resistance=0.0)
    at_rest = Probe(vehicle.build(model), straight())(v=0.0)
    assert total_load(at_rest) == pytest.approx(vehicle.mass * G)
    if model != "point-mass":
        front = vehicle.chassis.front_weight * vehicle.mass * G / 2
        assert [at_rest["load_fl"], at_rest["load_fr"]] == pytest.approx([front, front])


def test_a_car_at_rest_stays_at_rest(model):
    at_rest = Probe(car().build(model), straight())(v=0.0)
    assert max(abs(rate) for name, rate in at_rest.items() if name.endswith("'")) < 1e-9


def test_rolls_down_a_slope(model):
    vehicle = car(**AIRLESS)
    run = lapopt.integrate(vehicle.build(model), straight(grade=-0.1), 2.0, {"v": 10.0})
    expected = G * np.sin(np.arctan(0.1)) * vehicle.mass / rolling_mass(vehicle, model)
    assert run["v"][-1] - run["v"][100] == pytest.approx(expected, rel=1e-3)


def test_load_over_a_crest(model):
    vehicle, speed, radius = car(**AIRLESS), 30.0, 300.0
    start = {"s": 60.0, "v": speed}
    run = lapopt.integrate(vehicle.build(model), straight(crest_radius=radius), 1.6, start)
    top = np.abs(run["s"] - 100).argmin()
    expected = vehicle.mass * (G - run["v"][top] ** 2 / radius)
    assert total_load(run)[top] == pytest.approx(expected, rel=3e-3)


@pytest.mark.parametrize("headwind", [0.0, 8.0])
def test_coasts_down_against_the_air(model, headwind):
    vehicle = car(aero__wind=[-headwind, 0.0], aero__downforce_area=0.0, aero__air_density=1.1)
    run = lapopt.integrate(vehicle.build(model), None, 2.0, {"v": 50.0})
    rate = 0.5 * 1.1 * vehicle.aero.drag_area / rolling_mass(vehicle, model)
    slowing = 1 / (run["v"][-1] + headwind) - 1 / (run["v"][100] + headwind)
    assert slowing == pytest.approx(rate, rel=2e-3)


def test_downforce_and_load_transfer(model):
    vehicle = car(aero__drag_area=0.0, tyres__grip_scale=3.0)
    run = lapopt.integrate(vehicle.build(model), None, 1.0, {"v": 40.0}, {"force": -3000.0})
    downforce, chassis = 2.7 * run["v"][-1] ** 2, vehicle.chassis
    assert total_load(run)[-1] == pytest.approx(vehicle.mass * G + downforce, rel=2e-3)
    if model != "point-mass":
        steady = chassis.front_weight * vehicle.mass * G + vehicle.aero.balance * downforce
        transfer = run["load_fl"][-1] + run["load_fr"][-1] - steady
        assert transfer == pytest.approx(3000 * chassis.cg_height / chassis.wheelbase, rel=0.06)


def test_without_friction_the_energy_is_kept(model):
    vehicle, track = car(**AIRLESS, tyres__grip_scale=1e-9, chassis__cg_height=1e-3), twisted()
    run = lapopt.integrate(vehicle.build(model), track, 2.0, {"s": 40.0, "v": 15.0, "w": 4.0})
    height = track.position(run["s"], run["w"])[:, 2]
    # What is missing goes into the body's rotation and its springs.
    assert np.ptp(run["v"] ** 2 / 2 + G * height) < 0.02 * G * np.ptp(height)


def test_demands_saturate_in_simulation(model):
    vehicle = car(**AIRLESS, powertrain__max_power=100e3, tyres__grip_scale=0.5)
    built = vehicle.build(model)
    driving = lapopt.integrate(built, None, 0.5, {"v": 50.0}, {"force": 40e3})
    assert driving["power"][-1] == pytest.approx(100e3)
    braking = lapopt.integrate(built, None, 0.5, {"v": 50.0}, {"force": -40e3})
    assert 0.7 * 0.5 * 1.75 * G < -braking["ax"][-1] < 0.5 * 1.82 * G


@pytest.mark.parametrize("name", ["electric", "gt3"])
@pytest.mark.parametrize(("speed", "force"), [(0.0, 0.0), (3.0, -5000.0)])
def test_friction_stops_a_car_and_never_drives_it_backwards(model, name, speed, force):
    vehicle = car(name)
    built = vehicle.build(model if model in vehicle.models else None)
    run = lapopt.integrate(built, None, 2.0, {"v": speed}, {"force": force}, step=0.25)
    resistance = vehicle.tyres.rolling_resistance * vehicle.mass * G
    stop = rolling_mass(vehicle, built.name) * speed**2 / 2 / (resistance - force)
    assert run["s"][-1] == pytest.approx(stop, rel=0.03, abs=2e-3)
    assert run[built.speed][-1] == pytest.approx(0, abs=2e-3)


def test_mirror_image(model):
    built = car("gt3").build(model)
    left, right = (cornering(Probe(built, twisted(side)), side) for side in (1, -1))
    for name, sign in (("s'", 1), ("w'", -1), ("yaw'", -1), ("ax", 1), ("ay", -1), ("az", 1)):
        assert right[name] == pytest.approx(sign * left[name], rel=1e-6)
    if model != "point-mass":
        assert right["yaw_rate'"] == pytest.approx(-left["yaw_rate'"], rel=1e-6)
        assert right["load_fr"] == pytest.approx(left["load_fl"], rel=1e-6)


def test_a_level_road_gives_the_planar_equations(model):
    built, track = car("gt3").build(model), circle(60.0, width=10.0)
    general, level = (
        cornering(Probe(built, track, kind)) for kind in (RoadKind.ANY, RoadKind.LEVEL)
    )
    assert level == pytest.approx(general, rel=1e-7, abs=1e-9)
    if model != "multibody":
        vx, vy = level[built.speed], level.get("vy", 0.0)
        curvature = track.curvature(100.0)[0]
        progress = (vx * np.cos(0.1) - vy * np.sin(0.1)) / (1 - 1.5 * curvature)
        assert level["s'"] == pytest.approx(progress, rel=1e-5)
        assert level["w'"] == pytest.approx(vx * np.sin(0.1) + vy * np.cos(0.1))
        assert level["yaw'"] == pytest.approx(level["yaw_rate"] - curvature * progress, rel=1e-4)


def test_a_grip_map_acts_as_the_grip_scale(model):
    damp = with_grip(twisted(), {"start": 20, "end": 200, "factor": 0.8})
    mapped = cornering(Probe(car().build(model), damp))
    scaled = cornering(Probe(car(tyres__grip_scale=0.8).build(model), twisted()))
    assert mapped == pytest.approx(scaled, rel=1e-5, abs=1e-9)


def test_each_wheel_reads_the_grip_under_it(model):
    track = with_grip(straight(), {"start": 0, "end": 200, "factor": 0.5, "across": [0.5, 1]})
    probe = Probe(car(powertrain__viscosity=0.0).build(model), track)
    middle = float(np.mean(track.edges.at(50.0)))
    if model == "point-mass":
        used = [probe(v=20.0, w=middle + w, side_force=2e3)["grip_used"] for w in (3.5, -3.5)]
        assert used[0] == pytest.approx(2 * used[1], rel=1e-3)
    else:
        state = probe(v=20.0, w=middle, vy=-0.1)
        grips = [state[f"fy_{wheel}"] / state[f"load_{wheel}"] for wheel in WHEELS]
        assert 0.5 < grips[0] / grips[1] < 0.75
        assert 0.5 < grips[2] / grips[3] < 0.75


def test_steady_cornering_at_the_friction_limit(model):
    bank = 0.3
    constant = {"friction_x": [1.0, 1.0], "friction_y": [1.0, 1.0], "min_friction": 0.1}
    vehicle = car(**AIRLESS, **{f"tyres__both__{key}": x for key, x in constant.items()})
    # Stiff tyres lose little to their slip angles.
    vehicle = vehicle.changed(
        {"tyres.both.reference_slip_angle": [0.05, 0.05], "chassis.cg_height": 0.05}
    )
    lap = lapopt.solve(circle(100.0, bank), vehicle, model, limits="centre")
    radius = np.hypot(lap["x"], lap["y"]).mean()
    speed = np.sqrt(G * radius * np.tan(np.pi / 4 + bank))
    assert lap.time == pytest.approx(2 * np.pi * radius / speed, rel=5e-3)


def test_standing_start_at_constant_force(model):
    vehicle = car(**AIRLESS, powertrain__max_force=2000.0)
    lap = lapopt.solve(straight(length=60.0), vehicle, model)
    assert lap.time == pytest.approx(
        np.sqrt(2 * 60 * rolling_mass(vehicle, model) / 2000), rel=2e-3
    )
