import casadi as ca
import numpy as np
import pytest

import lapopt
from lapopt.errors import InputError
from tests.vehicle.bench import (
    WHEELS,
    G,
    Probe,
    car,
    circle,
    short_circuit,
    straight,
    total_load,
    twisted,
)
from tests.vehicle.world import UP, World, angular, rate, unit

UNDAMPED = {
    "aero__air_density": 0.0,
    "tyres__grip_scale": 1e-12,
    "tyres__rolling_resistance": 0.0,
    "tyres__slip_limit": 1e3,
    "powertrain__viscosity": 0.0,
    "suspension__both__damping": 0.0,
    "suspension__both__tyre_damping": 0.0,
}


def random_state(model, seed):
    rng = np.random.default_rng(seed)
    sizes = {"w": 4, "yaw": 0.5, "vy": 1.5, "vz": 0.3, "heave": 0.002, "steer": 0.15, "force": 3e3}
    sizes |= {"pitch": 0.002, "roll": 0.002, "roll_rate": 0.7, "pitch_rate": 0.5, "yaw_rate": 0.8}
    for wheel in WHEELS:
        sizes |= {f"travel_{wheel}": 0.002, f"travel_rate_{wheel}": 0.6, f"slip_speed_{wheel}": 1}
    state = {
        name: model.rolling(25.0).get(name, 0) + rng.uniform(-1, 1) * sizes.get(name, 0)
        for name in model.names
    }
    # The body sits low, on wheels that are far up their slides.
    state["heave"] -= 0.05
    return (
        state
        | {f"travel_{x}": state[f"travel_{x}"] + 0.04 for x in WHEELS}
        | {"s": rng.uniform(50, 190)}
    )


class NewtonEuler:
    """Forces and rates of momentum in world axes, by differences along the model's own motion."""

    def __init__(self, seed):
        self.car = car("gt3", aero__air_density=0.0)
        model = self.car.build("multibody")
        self.world, probe = World(self.car, twisted()), Probe(model, twisted())
        self.flow = lambda state: probe(**state)
        self.state = random_state(model, seed)
        self.now = self.flow(self.state)

    def rate(self, quantity):
        return lambda state: rate(quantity, self.flow, state)

    def road_force(self, k):
        """The force on a wheel, and the point at which it acts."""
        centre, axes = self.world.wheel(self.state, k)
        point, normal = self.world.under(self.state, centre)
        forward = unit(np.cross(axes[:, 1], normal))
        fx, fy, load = (self.now[f"{name}_{WHEELS[k]}"] for name in ("fx", "fy", "load"))
        return fx * forward + fy * np.cross(normal, forward) + load * normal, point

    def wheel_inertia(self, k):
        """The rates of a wheel's momentum and of its moment of momentum about its centre."""
        world = self.world

        def spinning(state):
            inertia = world.parts[k].wheel_inertia
            return inertia * self.flow(state)[f"spin_{WHEELS[k]}"] * world.wheel(state, k)[1][:, 1]

        acceleration = self.rate(self.rate(lambda state: world.wheel(state, k)[0]))(self.state)
        return world.unsprung[k] * acceleration, self.rate(spinning)(self.state)

    def body_inertia(self):
        world = self.world

        def centre(state):
            origin, axes = world.pose(state)
            return origin + axes @ world.centre

        def spinning(state):
            axes = world.pose(state)[1]
            turning = angular(axes, self.rate(lambda x: world.pose(x)[1])(state))
            return axes @ world.inertia @ axes.T @ turning

        force = world.sprung * self.rate(self.rate(centre))(self.state)
        return force, self.rate(spinning)(self.state), centre(self.state)

    def wheel_surplus(self, k):
        """What a wheel passes to its upright: a force, and a torque about its centre."""
        (force, point), (pushing, turning) = self.road_force(k), self.wheel_inertia(k)
        arm = point - self.world.wheel(self.state, k)[0]
        # The belt rolls at its own radius, so the force along it acts at that depth.
        forward = unit(np.cross(arm, self.world.wheel(self.state, k)[1][:, 1]))
        deeper = self.car.tyres.radius * unit(arm) - arm
        torque = np.cross(arm, force) + np.cross(deeper, (force @ forward) * forward)
        return force - self.world.unsprung[k] * G * UP - pushing, torque - turning


@pytest.fixture(scope="module", params=range(3))
def balance(request):
    return NewtonEuler(request.param)


def test_newton_and_euler_hold_on_a_twisted_banked_road(balance):
    force, torque, centre = balance.body_inertia()
    force += balance.world.sprung * G * UP
    for k in range(4):
        pushing, turning = balance.wheel_surplus(k)
        force -= pushing
        torque -= turning + np.cross(balance.world.wheel(balance.state, k)[0] - centre, pushing)
    weight = balance.car.mass * G
    assert np.abs(force).max() < 5e-4 * weight
    assert np.abs(torque).max() < 5e-4 * weight
    # So the joint carries nothing, and its closure holds.
    joint = lapopt.TrackJoint.at(twisted(), balance.state["s"], balance.state["w"])
    closure = joint.closure(joint.from_world(ca.DM(force)), joint.from_world(ca.DM(torque)))
    assert np.abs(ca.evalf(closure).full()).max() < 1e-3 * weight


def test_each_strut_and_hub_carries_what_its_wheel_passes_on(balance):
    world, state, vehicle = balance.world, balance.state, balance.car
    axle_torques = np.zeros(2)
    for k, name in enumerate(WHEELS):
        force, torque = balance.wheel_surplus(k)
        travel, speed, part = state[f"travel_{name}"], state[f"travel_rate_{name}"], world.parts[k]
        (centre, axes), moved = (
            world.wheel(state | {f"travel_{name}": travel + h}, k) for h in (0, 1e-5)
        )
        work = (force @ (moved[0] - centre) + torque @ angular(axes, moved[1] - axes)) / 1e-5
        strut = world.static_loads[k] - part.unsprung_mass * G + part.spring_rate * travel
        strut += part.bump_stop_rate * (travel - part.bump_stop_gap)
        strut += part.anti_roll_rate * (travel - state[f"travel_{WHEELS[k ^ 1]}"])
        rebound = 0.5 - 0.5 * np.tanh(speed / 0.02)
        strut += speed * (part.damping + rebound * (part.rebound_damping - part.damping))
        assert work == pytest.approx(strut, abs=3.0)
        axle_torques[k // 2] -= torque @ axes[:, 1]
    resistance = vehicle.tyres.rolling_resistance * vehicle.mass * G
    assert axle_torques.sum() == pytest.approx(
        (state["force"] - resistance) * vehicle.tyres.radius, abs=0.5
    )


def test_each_tyre_reads_the_road_under_its_own_contact_point(balance):
    world, state = balance.world, balance.state
    for k, name in enumerate(WHEELS):
        centre, axes = world.wheel(state, k)
        point, normal = world.under(state, centre)
        velocity = balance.rate(lambda x, k=k: world.wheel(x, k)[0])(state)
        part, radius = world.parts[k], np.linalg.norm(centre - point)
        spring = balance.now[f"load_{name}"] + part.tyre_damping * velocity @ normal
        deflection = (spring - world.static_loads[k]) / part.tyre_rate
        assert deflection == pytest.approx(balance.car.tyres.radius - radius, abs=2e-5)
        camber = -world.sides[k] * np.arcsin(axes[:, 1] @ normal)
        assert balance.now[f"camber_{name}"] == pytest.approx(camber, abs=1e-4)
        turning = angular(axes, balance.rate(lambda x, k=k: world.wheel(x, k)[1])(state))
        forward = unit(np.cross(axes[:, 1], normal))
        across = (velocity + np.cross(turning, point - centre)) @ np.cross(normal, forward)
        angle = -np.arctan(across / (velocity @ forward))
        assert balance.now[f"slip_angle_{name}"] == pytest.approx(angle, abs=1e-4)


def test_ride_frequencies_match_the_quarter_car():
    spring, bar, tyre, unsprung = 200e3, 30e3, 250e3, 16.0
    rates = {"spring_rate": spring, "anti_roll_rate": bar, "unsprung_mass": unsprung}
    vehicle = car(
        **UNDAMPED,
        **{
            f"suspension__both__{key}": x
            for key, x in (rates | {"roll_centre_height": 0.0}).items()
        },
        suspension__anti_dive=0.0,
        suspension__anti_squat=0.0,
        chassis__front_weight=0.5,
        chassis__cg_height=0.33,
    )
    probe = Probe(vehicle.build("multibody"), straight())
    names = [state.name for state in probe.model.states]
    nudged = [[probe(**{name: h}) for h in (1e-6, -1e-6)] for name in names]
    jacobian = np.array([[(a[f"{x}'"] - b[f"{x}'"]) / 2e-6 for x in names] for a, b in nudged])
    found = np.sort(np.linalg.eigvals(jacobian).imag)[-7:]

    def quarter_car(mass, rate):
        return np.sqrt(
            np.roots([mass * unsprung, -(mass * (rate + tyre) + unsprung * rate), rate * tyre])
        )

    expected = [
        *quarter_car(660 / 4 - unsprung, spring),
        *quarter_car(425 / (4 * 1.7**2) - unsprung, spring),
        *quarter_car(112.5 / (4 * 0.73**2) - unsprung, spring + 2 * bar),
        np.sqrt((spring + 2 * bar + tyre) / unsprung),
    ]
    assert found == pytest.approx(np.sort(expected), rel=1e-6)


def test_energy_is_kept_without_dampers_and_tyre_slip():
    vehicle = car(
        "gt3",
        **UNDAMPED,
        suspension__both__rebound_damping=0.0,
        suspension__both__bump_stop_gap=1.0,
    )
    model, world = vehicle.build("multibody"), World(vehicle, twisted())
    start = {"s": 40.0, "v": 15.0, "w": 4.0, "vz": 0.08, "roll_rate": 0.1, "yaw_rate": 0.6}
    run = lapopt.integrate(model, twisted(), 1.0, start, {"steer": 0.1}, step=0.05, tolerance=1e-8)
    probe = Probe(model, twisted())

    def flow(state):
        return probe(**state)

    def energy(state):
        origin, axes = world.pose(state)
        turning = np.array([state[f"{name}_rate"] for name in ("roll", "pitch", "yaw")])
        velocity = np.array([state[f"v{axis}"] for axis in "xyz"]) + np.cross(turning, world.centre)
        total = world.sprung * (velocity @ velocity / 2 + G * (origin + axes @ world.centre)[2])
        total += turning @ world.inertia @ turning / 2
        for k, (name, part) in enumerate(zip(WHEELS, world.parts, strict=True)):
            centre, travel = world.wheel(state, k)[0], state[f"travel_{name}"]
            velocity = rate(lambda x, k=k: world.wheel(x, k)[0], flow, state, 1e-4)
            deflection = vehicle.tyres.radius - np.linalg.norm(
                centre - world.under(state, centre)[0]
            )
            total += part.unsprung_mass * (velocity @ velocity / 2 + G * (centre[2] - travel))
            total += part.wheel_inertia * flow(state)[f"spin_{name}"] ** 2 / 2
            total += world.static_loads[k] * (travel + deflection)
            total += (part.spring_rate * travel**2 + part.tyre_rate * deflection**2) / 2
            touch_down, pressed = 0.6 * world.static_loads[k], part.tyre_rate * deflection
            softened = max(touch_down - world.static_loads[k] - pressed, 0)
            total -= softened**4 / (24 * touch_down**2 * part.tyre_rate)
            total += part.anti_roll_rate * (travel - state[f"travel_{WHEELS[k ^ 1]}"]) ** 2 / 4
        return total

    states = [{name: run[name][k] for name in ("s", *model.names)} for k in range(len(run["t"]))]
    assert min(run[f"load_{wheel}"].min() for wheel in WHEELS) > 100
    assert vehicle.mass * np.ptp(run["v"] ** 2 / 2) > 2000
    assert np.ptp([energy(state) for state in states]) < 0.3


def settled(vehicle, **controls):
    run = lapopt.integrate(vehicle.build("multibody"), None, 1.5, {"v": 30.0}, controls, step=0.1)
    return {name: values[-1] for name, values in run.channels.items()}


def test_full_anti_squat_and_a_roll_centre_at_the_centre_of_gravity_leave_the_springs_alone():
    light = {"suspension__both__unsprung_mass": 1.0, "suspension__both__wheel_inertia": 0.05}
    light |= {"aero__air_density": 0.0, "suspension__both__tyre_rate": 2e6}
    plain = car(**light, suspension__anti_squat=0.0, suspension__both__roll_centre_height=0.0)
    linked = car(**light, suspension__anti_squat=1.0, suspension__both__roll_centre_height=0.3)
    squat = [settled(vehicle, force=3000.0)["travel_rl"] for vehicle in (plain, linked)]
    assert squat[0] == pytest.approx(3000 * 0.3 / 3.4 / 2 / 220e3, rel=0.02)
    assert abs(squat[1]) < 0.02 * squat[0]
    turns = [settled(vehicle, steer=0.02) for vehicle in (plain, linked)]
    roll = [turn["travel_fr"] - turn["travel_fl"] for turn in turns]
    assert abs(roll[1]) < 0.03 * roll[0]


def test_a_dropped_car_falls_freely_and_lands():
    vehicle = car(aero__air_density=0.0)
    run = lapopt.integrate(vehicle.build("multibody"), None, 1.5, {"v": 10.0, "heave": 0.2})
    assert total_load(run)[:15].max() < 1e-6
    assert run["heave"][15] == pytest.approx(0.2 - G * 0.15**2 / 2, abs=2e-3)
    assert total_load(run)[-1] == pytest.approx(vehicle.mass * G, rel=1e-2)


def test_runs_across_the_start_line_in_time():
    track = circle(60.0, 0.3)
    start = {"s": track.length - 5, "v": 13.5, "w": 1.0, "yaw_rate": 0.2}
    runs = [
        lapopt.integrate(car().build("multibody"), track, 1.0, start | moved, {"steer": 0.05})
        for moved in ({}, {"s": 100.0})
    ]
    assert runs[0]["s"][-1] > track.length + 5
    for name in ("w", "heave", "load_fl"):
        assert runs[0][name] == pytest.approx(runs[1][name], rel=1e-3, abs=1e-5)


def test_a_stiff_suspension_tends_to_the_double_track_model():
    rigid = lapopt.solve(short_circuit(), car(), "double-track")
    rates = {"spring_rate": 4e6, "tyre_rate": 5e6, "damping": 3e4, "anti_roll_rate": 0.0}
    stiff = car(
        **{f"suspension__both__{key}": x for key, x in rates.items()},
        suspension__both__wheel_inertia=0.1,
    )
    assert lapopt.solve(short_circuit(), stiff, "multibody").time == pytest.approx(
        rigid.time, rel=5e-3
    )


def test_unsprung_masses_must_fit_inside_the_car():
    with pytest.raises(InputError, match="whole car"):
        car(suspension__both__unsprung_mass=60.0).build("multibody")
