"""Time the online profile, a planning step and a coupler step, each as called from Python.

    python -m benchmarks.driving [--cpu]

LAPOPT_PEER_PYTHON names an interpreter that has trajectory-planning-helpers. Its profile is then
timed on the same windows, in turns with ours. benchmarks/driving_accuracy.py has the other figures.
On a busy machine, --cpu counts processor time and not wall time.
"""

import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import lapopt
from lapopt.drive import Body, Obstacle, Place, PlanarState, Planner, RoadCoupler, SpeedProfiler
from lapopt.drive.racing import Course
from lapopt.vehicle.physics import G

ROUNDS, POINTS = 25, 600
CLOCK = time.thread_time if "--cpu" in sys.argv else time.perf_counter
# How many times faster than the peer's profile each is to be.
TARGETS = {"profile": 70, "planning step": 3, "coupler step": 3000}


def timed(function, *arguments):
    began = CLOCK()
    result = function(*arguments)
    return CLOCK() - began, result


def wet_patch(line, distance, random):
    """New grip at every node for every call, so that nothing can be remembered."""
    ahead = (line.distance - distance) % line.length
    wet = np.abs(ahead - random.uniform(300, 500)) < 100
    return np.where(wet, random.uniform(0.6, 0.9), random.uniform(0.97, 1.0))


def profile_times(course, distances, speeds, random):
    profiler, line = SpeedProfiler(course.line, course.envelope), course.line

    def profile(distance, speed, grip):
        return profiler.profile(distance, speed, (POINTS - 1) * line.step, grip).apexes

    for distance, speed in zip(distances, speeds, strict=True):
        yield timed(profile, distance, speed, wet_patch(line, distance, random))[0]


def planning_times(course, distance, speed):
    """Cycle after cycle among three slower cars, the profile included."""
    planner, place, cycle = Planner(course.line, course.envelope), Place(distance, 0, 0, speed), 0
    while True:
        if cycle % 50 == 0:
            gaps = place.distance + place.speed * np.array([2.5, 5, 7])
            others = [Obstacle.steady(x, 0.0, 4.8, 1.9, 20.0, 0.1 * cycle) for x in gaps]
        seconds, plan = timed(planner.plan, 0.1 * cycle, place, others)
        yield seconds
        cycle += 1
        point = plan.at_time(0.1 * cycle)
        place = Place(point.distance, point.offset, point.heading, point.speed)


def coupler_times(line):
    """At 60 m/s and 100 Hz, weaving about the line, with the load read out."""
    coupler, distance = RoadCoupler(line, Body(800, (100, 500, 1000), 0.3)), 0.0
    while True:
        places = distance + 0.6 * np.arange(200)
        poses = [coupler.plane_pose(x, np.sin(x / 50)) for x in places.tolist()]
        for state in [PlanarState(*pose, 60.0, -0.5, 0.1, 1.0, 6.0) for pose in poses]:
            began = time.perf_counter()
            _ = coupler.step(state).load
            yield time.perf_counter() - began
        distance += 120


@contextmanager
def peer(course):
    """A function from a window to the peer's time for it, or to NaN if there is no peer."""
    if not (python := os.environ.get("LAPOPT_PEER_PYTHON")):
        yield lambda *_: np.nan
        return
    envelope, line = course.envelope, course.line
    level, rows = np.abs(envelope.verticals - G).argmin(), slice(None, None, 8)
    speeds = envelope.speeds[rows]
    car = {
        "ggv": np.column_stack(
            [speeds, envelope.braking[rows, level], envelope.lateral[rows, level]]
        ).tolist(),
        "ax_max_machines": np.column_stack([speeds, envelope.engine[rows, level]]).tolist(),
        "drag_coeff": envelope.drag[-1] / envelope.top_speed**2 * envelope.car.mass,
        "m_veh": envelope.car.mass,
        "dyn_model_exp": float(np.median(envelope.exponent)),
        "el_lengths": [line.step] * (POINTS - 1),
    }
    command = [python, str(Path(__file__).with_name("peer_profile.py")), CLOCK.__name__]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:

        def run(distance, speed, grip):
            nodes = line.nodes(line.window(distance, (POINTS - 1) * line.step))
            window = {"kappa": line.rate[nodes, 2].tolist(), "mu": grip[nodes].tolist()}
            print(json.dumps({**window, "v_start": speed}), file=process.stdin, flush=True)
            return float(process.stdout.readline())

        print(json.dumps(car), file=process.stdin)
        yield run


def measure():
    course = Course(lapopt.load_problem(None, {"track": "grand_prix", "vehicle": "formula1"}))
    line, random = course.line, np.random.default_rng(0)
    distances = np.linspace(0, line.length, 200 * ROUNDS, endpoint=False)
    speeds = line.sample(SpeedProfiler(line, course.envelope).lap(0.85).speed, distances)
    sources = {
        "profile": (profile_times(course, distances.tolist(), speeds.tolist(), random), 200),
        "planning step": (planning_times(course, 0.0, speeds[0]), 32),
        "coupler step": (coupler_times(line), 1000),
    }
    times = defaultdict(list)
    with peer(course) as run_peer:
        for distance, speed in zip(distances[::200], speeds[::200], strict=True):
            times["peer"].append(run_peer(distance, speed, wet_patch(line, distance, random)))
            for name, (source, count) in sources.items():
                times[name] += [next(source) for _ in range(count)]
    return times


def main():
    times = measure()
    peer_median = np.median(times["peer"])
    print(f"{'':14}{'median':>12}{'99th':>12}   times faster than the peer's median (target)")
    for name, seconds in times.items():
        median, worst = np.percentile(seconds, [50, 99])
        ratios = f"{peer_median / median:.1f}, {peer_median / worst:.1f} ({TARGETS.get(name)})"
        print(
            f"{name:14}{median * 1e6:9.1f} µs{worst * 1e6:9.1f} µs   {ratios * (name in TARGETS)}"
        )


if __name__ == "__main__":
    main()
