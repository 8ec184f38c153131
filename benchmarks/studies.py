"""The speed and accuracy of setup studies: `python -m benchmarks.studies [NAME]...`."""

import sys

import numpy as np

import lapopt
from benchmarks.harness import PUBLISHED, print_table, reference_data, time_on_all_cores, timed

HUNDRED_SETUPS = ("vehicle.mass=1100:1300:10", "vehicle.tyres.grip_scale=0.9:1.1:10")
DOUBLE_TRACK_KEYS = (
    "vehicle.mass",
    "vehicle.width",
    "vehicle.tyres.grip_scale",
    "vehicle.powertrain.max_power",
    "vehicle.powertrain.max_force",
    "vehicle.aero.drag_area",
    "vehicle.aero.downforce_area",
    "vehicle.chassis.cg_height",
    "vehicle.chassis.front_weight",
    "vehicle.brakes.balance",
)
MULTIBODY_KEYS = (
    "vehicle.mass",
    "vehicle.tyres.grip_scale",
    "vehicle.powertrain.max_power",
    "vehicle.aero.downforce_area",
    "vehicle.chassis.cg_height",
)
# One per cent of these is worth a millisecond or less, so the smoothing penalty's change shows.
SLIGHT_KEYS = ("vehicle.suspension.front.spring_rate", "vehicle.suspension.front.anti_roll_rate")


def berlin():
    return reference_data() / "centrelines" / "berlin_2018.csv"


def club(vehicle="electric", model=None, **more):
    return lapopt.load_problem(None, {"track": "club", "vehicle": vehicle, "model": model, **more})


def hundred_setups(track=None, jobs=2):
    """100 `electric` setups on Berlin through the command, with the report, as the peer is run."""
    problem = ["--track", track or berlin(), "--vehicle", "electric", *PUBLISHED]
    grid = [word for axis in HUNDRED_SETUPS for word in ("--vary", axis)]
    result, wall, cpu = time_on_all_cores("sweep", *problem, *grid, "--jobs", jobs)
    laps = result["laps"]
    return {
        "wall_s": wall,
        "cpu_s": cpu,
        "optimal": sum(lap["status"] == "optimal" for lap in laps),
        "meshes": len({lap["nodes"] for lap in laps}),
    }


def sweep_speed():
    hundred = hundred_setups()
    name = f"100 setups on Berlin ({hundred['optimal']} optimal), two workers"
    yield name, f"{hundred['wall_s']:.1f}", f"{hundred['cpu_s']:.1f}"
    problem = ["--track", "club", "--vehicle", "electric", "--model", "point-mass", "--jobs", 1]
    for count in (20, 200):
        _, wall, cpu = time_on_all_cores(
            "sweep", *problem, "--vary", f"vehicle.mass=1100:1300:{count}"
        )
        yield f"{count} `point-mass` setups on `club`, one process", f"{wall:.1f}", f"{cpu:.1f}"


def central_difference(lap, key, share=0.01, of=lambda lap: lap.time):
    """From two full solves, with the key `share` of its value (or 2 cm of zero) to either side."""
    value = lap.problem.number(key)
    step = share * abs(value) or 0.02
    down, up = (lap.problem.changed({key: value + x}) for x in (-step, step))
    high = lapopt.solve(up, guess=lap)
    low = lapopt.solve(down, guess=high)
    if low.layout is not high.layout:
        high = lapopt.solve(up, guess=low)
    return (of(high) - of(low)) / (2 * step)


def sensitivity_misses(lap, keys):
    """Each sensitivity's relative distance from a central difference."""
    found = lapopt.sensitivity(lap, keys=keys)
    return {key: found[key] / central_difference(lap, key) - 1 for key in keys}


def sensitivity_accuracy():
    cases = (
        (club(), DOUBLE_TRACK_KEYS),
        (club("formula1", "multibody"), (*MULTIBODY_KEYS, *SLIGHT_KEYS)),
    )
    for problem, keys in cases:
        lap = lapopt.solve(problem)
        for key, miss in sensitivity_misses(lap, keys).items():
            yield lap.summary["model"], key, f"{miss:+.2%}"


def sensitivity_cost():
    lapopt.solve(club())  # Imports are no part of either time.
    for problem in (club(), club(track=str(berlin())), club("formula1", "multibody")):
        lap, solving = timed(lapopt.solve, problem)
        extra = min(timed(lapopt.sensitivity, lap)[1] for _ in range(3))
        case = "{vehicle} ({model}) on {track}".format_map(lap.summary)
        yield case, f"{solving:.2f}", f"{extra:.3f}", f"{extra / solving:.1%}"


def difference_errors():
    """The miss is from the same difference at a twentieth of the tolerance."""
    cases = {
        "electric": [("mass", 1), ("mass", 60), ("aero.downforce_area", 0.5), ("width", -0.2)],
        "formula1": [("mass", 1), ("brakes.balance", 0.02), ("tyres.grip_scale", -0.05)],
    }
    for vehicle, steps in cases.items():
        problem = club(vehicle)
        setups = {
            f"{name} {step:+g}": {(key := f"vehicle.{name}"): problem.number(key) + step}
            for name, step in steps
        }
        usual = lapopt.compare(problem, setups=setups)
        tolerance = usual.baseline.summary["tolerance_s"] / 20
        tight = lapopt.compare(problem, setups=setups, tolerance=tolerance)
        for name in setups:
            delta = usual.deltas[name]
            figures = delta, usual.delta_errors[name], abs(delta - tight.deltas[name])
            yield vehicle, name, *(f"{1e3 * figure:.2f}" for figure in figures)


def tuning_lead(problem, key, ends, count=21):
    """The tuned value, a sweep's best, and by how much the first is faster on one mesh, s."""
    tuned = lapopt.tune(problem, free={key: ends})
    swept = lapopt.sweep(problem, vary={key: np.linspace(*ends, count)}, jobs=1)
    best = swept.points[swept.solved[0]]["parameters"]
    pair = lapopt.compare(tuned.lap.problem, setups={"sweep": best})
    return tuned.values[key], best[key], pair.deltas["sweep"]


def tuning_leads():
    for name, ends in (("brakes.balance", (0.5, 0.7)), ("chassis.roll_balance", (0.4, 0.8))):
        tuned, swept, lead = tuning_lead(club(), f"vehicle.{name}", ends)
        yield f"{name}={ends[0]}:{ends[1]}", f"{tuned:.4f}", f"{swept:.3f}", f"{1e3 * lead:.2f}"


TABLES = {
    sweep_speed: ("Sweeps", "case", "wall, s", "CPU, s"),
    sensitivity_cost: ("All sensitivities", "case", "solve, CPU s", "extra, CPU s", "share"),
    sensitivity_accuracy: ("Sensitivities against central differences", "model", "key", "miss"),
    difference_errors: ("Differences, ms", "car", "change", "difference", "stated error", "miss"),
    tuning_leads: ("Tuning against 21 points", "range", "tuned", "best point", "lead, ms"),
}


def main(names=()):
    for rows, (title, *header) in TABLES.items():
        if not names or rows.__name__ in names:
            print_table(title, header, rows())


if __name__ == "__main__":
    main(sys.argv[1:])
