"""Experiments with the coupler, tracker, profile and planner. The tests run small ones too."""

from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicSpline, RegularGridInterpolator

import lapopt
from lapopt import drive
from lapopt.drive.scenario import Scenario
from lapopt.lines.steering_lock import within_lock
from lapopt.track.fit import fit_survey
from lapopt.track.layout import Layout
from lapopt.vehicle.physics import G

HIGHWAY_SPEED = 100 / 3.6
IMU = ("az", "ay", "yaw_rate")


def start_on(line, speed, distance=0.0):
    return drive.CarState(distance, 0, 0, speed, 0, speed * line.rate[0, 2], 0, 0)


def coupled_run(car, line, target, end, tuning=None, *, start=None, sensor=None, feedback=True):
    planar = drive.PlanarDoubleTrack(car)
    tracker = drive.Tracker(line, drive.Handling.of(planar.model, 1.2 * target.speed.max()), tuning)
    start = start or start_on(line, target.speed[0])
    plant = drive.CoupledCar(planar, line, start, feedback=feedback)
    return drive.ClosedLoop(plant, tracker, planar.model, sensor=sensor).follow(target, end)


def coupler_errors(source, vehicle="gt3"):
    """RMS errors of IMU over a lap, against the double-track car on the TrackJoint.

    All cars follow one line at speeds that the level road allows too.
    """
    car, track = lapopt.load_vehicle(vehicle), lapopt.load_track(source)
    line = drive.Line.of(lapopt.solve(track, car, "point-mass", margin=1.0))
    level = drive.Line.on_track(
        lapopt.load_track(source, heights=False), CubicSpline(line.station, line.w)
    )
    speeds = drive.SpeedProfiler(level, lapopt.Envelope.of(car)).lap(0.8).speed
    on_level = drive.Trajectory.along(level, speeds, 1.3)
    target = drive.Trajectory.along(line, np.interp(line.station, level.station, speeds), 1.3)
    model = car.build("double-track")
    start = {"vx": speeds[0], "w": line.w[0], "yaw": line.heading_on(track)[0]}
    handling = drive.Handling.of(drive.PlanarDoubleTrack(car).model, 1.2 * speeds.max())
    loop = drive.ClosedLoop(
        drive.JointCar(model, track, line, start, handling), drive.Tracker(line, handling), model
    )
    runs = {
        "truth": (line, loop.follow(target, 1.2 * line.length)),
        "uncoupled": (level, coupled_run(car, level, on_level, 1.2 * level.length)),
        "coupled": (line, coupled_run(car, line, target, 1.2 * line.length)),
        "no feedback": (line, coupled_run(car, line, target, 1.2 * line.length, feedback=False)),
    }
    sampled = {name: _settled_lap(*pair, track) for name, pair in runs.items()}
    truth = sampled.pop("truth")
    return {name: np.sqrt(np.mean((x - truth) ** 2, axis=1)) for name, x in sampled.items()}


def _settled_lap(line, run, track):
    """IMU and the side slip at the same stations of one whole lap, after a fifth of one."""
    s = np.linspace(0.2, 1.2, 2000) * track.length
    distance = (
        np.interp(s % track.length, line.station, line.distance) + s // track.length * line.length
    )
    return np.array([np.interp(distance, run["distance"], run[x]) for x in (*IMU, "side_slip")])


def highway():
    bends = [{"left": 25, "radius": 600}, {"right": 40, "radius": 450}, {"left": 20, "radius": 800}]
    segments = [{"straight": 100}, *bends, {"straight": 150}]
    return drive.Line.on_track(
        fit_survey(Layout(width=7.5, closed=False, segments=segments).survey())
    )


def highway_run(line, compensation, seed=None, lag=0.0, seconds=36.0, deviation=None):
    """At 100 km/h with slow actuators. With a seed, the measured speed is out by up to 2%, or
    by this standard `deviation`, drawn anew every second."""
    random = np.random.default_rng(seed)
    errors = random.normal(0, deviation, 99) if deviation else random.uniform(-0.02, 0.02, 99)

    def sensor(time, state):
        return state._replace(vx=state.vx * (1 + errors[int(time)]))

    target = drive.Trajectory.along(line, HIGHWAY_SPEED)
    return coupled_run(
        lapopt.load_vehicle("electric"),
        line,
        replace(target, time=target.time - lag / HIGHWAY_SPEED),
        seconds * HIGHWAY_SPEED,
        drive.Tuning(step=0.02, steer_lag=0.1, pedal_lag=0.2, compensation=compensation),
        sensor=None if seed is None else sensor,
    )


def recovery_time(line, compensation):
    """From a lag of 3 m until the car is back within the dead band for good."""
    run = highway_run(line, compensation, lag=3.0, seconds=10.0)
    return run["t"][np.abs(run["lead"]) > 0.5][-1]


def profile_against_optimum(track, vehicle):
    """The profile's lap time, the optimal-control one on its line and envelope, and its excess."""
    envelope = lapopt.Envelope.of(lapopt.load_vehicle(vehicle))
    problem = lapopt.load_problem(
        None, {"track": track, "vehicle": envelope.car, "model": "point-mass"}
    )
    free = lapopt.solve(problem)
    line = drive.Line.of(free)
    profile = drive.SpeedProfiler(line, envelope).lap()
    stations, offset = problem.track.edges.s, CubicSpline(line.station, line.w)
    # The profile knows no steering lock, which a line that was solved at full lock just exceeds.
    easing = CubicSpline(stations, within_lock(problem.task(), offset(stations)) - offset(stations))
    s = np.linspace(0, problem.track.length, 40 * len(line.station))
    optimum = lapopt.solve(replace(problem, line=(s, offset(s) + easing(s))), guess=free)
    return profile.time[-1], optimum.time, envelope_excess(line, envelope, profile, 1.0)


def envelope_excess(line, envelope, profile, grip):
    """The most, in m/s², by which a node's cornering or a step's acceleration is outside."""

    def along(values):
        return line.sample(values, profile.distance)

    speed, (_, crest, curvature), up = profile.speed, along(line.rate).T, G * along(line.up).T
    point = np.column_stack([speed, up[2] - crest * speed**2])
    braking, traction, lateral, exponent, engine = (
        RegularGridInterpolator(
            (envelope.speeds, envelope.verticals), getattr(envelope, name), "linear", False, None
        )(point)
        for name in ("braking", "traction", "lateral", "exponent", "engine")
    )
    grip, cornering = along(grip * line.grip), np.abs(curvature * speed**2 + up[1])
    left = grip * np.maximum(1 - (cornering / (grip * lateral)) ** exponent, 0) ** (1 / exponent)
    passive = -np.interp(speed, envelope.speeds, envelope.drag) - up[0]
    most, least = (
        np.convolve(passive + limit, [0.5, 0.5], "valid")
        for limit in (
            np.minimum(left * traction, engine),
            -np.minimum(left * braking, envelope.brakes),
        )
    )
    mean = np.diff(speed**2) / (2 * np.diff(profile.distance))
    return max((cornering - grip * lateral).max(), (mean - most).max(), (least - mean).max())


def scenario(**keys):
    return Scenario.model_validate({"track": "", "vehicle": "", **keys})


def avoidable_scenario(course, seed, tracking="perfect"):
    """One to three cars, standing or slower, of which the first is beyond the stopping distance.

    Every fourth starts so that the start line lies between the car and the first of them.
    """
    random, line = np.random.default_rng(seed), course.line
    start = line.length * (1 - random.uniform(0.002, 0.03) if seed % 4 == 0 else random.uniform())
    speed = float(line.sample(course.profiler.lap(0.9).speed, start))
    stop = course.profiler.braking(start, speed, 1000.0, 0.93).distance[-1]
    places = (
        stop + 15 + np.cumsum(random.uniform([0, 10, 10], [60, 70, 70]))[: random.integers(1, 4)]
    )
    obstacles = []
    for place in places:
        room = line.sample(line.right, place) + 1, line.sample(line.left, place) - 1
        pace = random.uniform(0.2, 0.65) if random.uniform() < 0.5 else 0.0
        offset = random.uniform(*room) * random.integers(2)
        obstacles.append({"at": station(line, place), "offset": offset, "pace": pace})
    return scenario(
        start=station(line, start),
        distance=(places[-1] - start + 60) / (1 - max(x["pace"] for x in obstacles)),
        planner={"sampling": ("spatial", "temporal")[seed // 4 % 2]},
        obstacles=obstacles,
        tracking=tracking,
    )


def station(line, distance):
    return float(np.interp(distance % line.length, line.distance, line.station))


def braking_points(course, distance, share):
    """Where the fixed profile starts to brake, and where the first plans after a slow start do."""
    lap = course.profiler.lap(0.9)
    place = drive.Place(distance, 0, 0, share * float(course.line.sample(lap.speed, distance)))
    curves = {"profile": lap.ahead_of(distance, course.line, 600)}
    for sampling in ("spatial", "temporal"):
        planning = drive.Planning(profile="offline", sampling=sampling)
        curves[sampling] = drive.Planner(course.line, course.envelope, planning).plan(0.0, place)
    return {name: x.distance[np.argmax(x.acceleration < 0)] for name, x in curves.items()}
