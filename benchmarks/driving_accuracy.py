"""How well the coupler, tracker, profile and planner work, on LAPOPT_REFERENCE_DATA's circuits.

python -m benchmarks.driving_accuracy [PART]...

The parts are coupler, highway, laps, profile, grip, braking and obstacles.
"""

import os
import sys
from collections import Counter
from pathlib import Path

import numpy as np

import lapopt
from benchmarks import driving_cases as cases
from lapopt.drive.racing import Course

SEEDS, SCENARIOS = 20, 200
LAPS = [
    ("Spielberg", "formula1"),
    ("Norisring", "gt3"),
    ("berlin_2018", "electric"),
    ("mount_panorama_ribbon", "formula1"),
]
# A circuit, the middle of its chicane as a distance along the track, and the grip there.
SECTORS = [("YasMarina", 2780, 0.7), ("Monza", 940, 0.5), ("Nuerburgring", 4250, 0.85)]


def circuit(name):
    return str(Path(os.environ["LAPOPT_REFERENCE_DATA"], "centrelines", f"{name}.csv"))


def course(track, vehicle):
    return Course(lapopt.load_problem(None, {"track": track, "vehicle": vehicle}))


def coupler():
    errors = cases.coupler_errors(circuit("LVMS_2d_centerline_banking"))
    print("Las Vegas: RMS errors (and how much they fall) of", *cases.IMU, "side_slip")
    for name, values in errors.items():
        falls = 1 - values / errors["uncoupled"]
        print(f"  {name:12}", *(f"{x:9.2e} ({y:6.1%})" for x, y in zip(values, falls, strict=True)))


def highway():
    line = cases.highway()
    for on in (True, False):
        uniform, normal, large = (
            max(
                np.abs(cases.highway_run(line, on, seed, deviation=kind)["lead"]).max()
                for seed in range(SEEDS)
            )
            for kind in (None, 0.02, 0.05)
        )
        print(
            f"compensation {on}: lead or lag {uniform:.3f} m, "
            f"{normal:.3f} m and {large:.3f} m with normal errors of 2% and 5%, "
            f"back from 3 m in {cases.recovery_time(line, on):.2f} s"
        )


def laps():
    for name, vehicle in LAPS:
        summary = lapopt.simulate(lapopt.solve(circuit(name), vehicle)).summary
        print(
            name,
            vehicle,
            {k: round(x, 3) if isinstance(x, float) else x for k, x in list(summary.items())[:7]},
        )


def profile():
    for name, vehicle in [*LAPS, ("YasMarina", "formula1"), ("Zandvoort", "electric")]:
        time, optimum, excess = cases.profile_against_optimum(circuit(name), vehicle)
        print(
            f"{name} {vehicle}: {time:.3f} s against {optimum:.3f} s, "
            f"{time / optimum - 1:+.3%}; excess {excess:+.1e} m/s²"
        )


def grip():
    for name, middle, scale in SECTORS:
        on = course(circuit(name), "formula1")
        zone = {"start": middle - 300, "end": middle + 300, "scale": scale}
        for tracking in ("perfect", "dynamic"):
            results = [_sector(on, zone, tracking, kind) for kind in ("online", "offline")]
            print(f"{name} at {scale}, {tracking}: online {results[0]}; offline {results[1]}")


def braking():
    print(
        "braking points after a start at 60%:",
        cases.braking_points(course("club", "gt3"), 770.0, 0.6),
    )


def _sector(on, zone, tracking, kind):
    """The run starts 400 m before the zone, and the time is that through the zone."""
    keys = {"tracking": tracking, "planner": {"profile": kind}, "grip": [zone]}
    try:
        run = on.run(cases.scenario(start=zone["start"] - 400, distance=1020, **keys))
    except lapopt.SolveError as error:
        return str(error)
    gates = np.interp([zone["start"], zone["end"]], on.line.station, on.line.distance)
    time = np.ptp(np.interp(gates, run["distance"], run["t"]))
    return "{time:.2f} s, {status}, {emergency_plans} emergency plans".format(
        time=time, **run.summary
    )


def obstacles():
    courses = course("club", "gt3"), course(circuit("Norisring"), "formula1")
    for tracking, count in (("perfect", SCENARIOS), ("dynamic", SCENARIOS // 5)):
        runs = [_avoid(courses[seed // 8 % 2], seed, tracking) for seed in range(count)]
        gap, clearance = (
            min(run[key] for run in runs if run.get(key) is not None)
            for key in ("min_obstacle_gap_m", "min_clearance_m")
        )
        marked, plans = (
            sum(run.get(key, 0) for run in runs) for key in ("emergency_plans", "plans")
        )
        print(
            f"{tracking}: {dict(Counter(run['status'] for run in runs))}, least gap {gap:.2f} m, "
            f"least clearance {clearance:.2f} m, {marked} of {plans} plans for an emergency"
        )
        print("  not completed:", [k for k, run in enumerate(runs) if run["status"] != "completed"])


def _avoid(on, seed, tracking):
    try:
        return on.run(cases.avoidable_scenario(on, seed, tracking)).summary
    except lapopt.SolveError:
        return {"status": "spun"}


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (coupler, highway, laps, profile, grip, braking, obstacles)
    }
    for name in sys.argv[1:] or parts:
        parts[name]()
