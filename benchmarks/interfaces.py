"""Every command and its public function, on a small circuit and on one ten times the usual size.

    python -m benchmarks.interfaces [NAME...]     only the jobs whose names start so

A command is a whole process on one core, with its start-up and the files that it writes. A function
runs in this process, which has its imports and kernels already. The car is the `gt3` point mass, so
that the solver does not hide the rest; `benchmarks.speed` times the other models.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import lapopt
from benchmarks.harness import print_table, time_process, timed
from benchmarks.random_tracks import random_track

SEED, SMALL, LARGE = 101, 1_200, 50_000
LONG_SECONDS = 8
CAR, MODEL = "gt3", "point-mass"
MASS, BALANCE = "vehicle.mass", "vehicle.aero.balance"
START_UPS = {
    "`python`, doing nothing": ["-c", "pass"],
    "`import lapopt`": ["-c", "import lapopt"],
    "`lapopt --help`": ["-m", "lapopt", "--help"],
    "`lapopt solve --help`": ["-m", "lapopt", "solve", "--help"],
    "`lapopt track list`": ["-m", "lapopt", "track", "list"],
    "`lapopt tyre gt3`": ["-m", "lapopt", "tyre", CAR],
    "`lapopt envelope gt3`": ["-m", "lapopt", "envelope", CAR],
}


@dataclass(frozen=True)
class Job:
    arguments: list
    function: Callable[[], object]


def jobs(folder: Path, length: float) -> dict[str, Job]:
    """The jobs on a random 3D circuit, whose inputs are written to `folder`."""
    folder.mkdir()
    survey, fitted, run, fmu = (folder / x for x in ("survey.csv", "track.npz", "run", "car.fmu"))
    _write_survey(survey, random_track(SEED, length))
    lapopt.load_track(survey).save(fitted)
    problem = lapopt.load_problem(None, {"track": fitted, "vehicle": CAR, "model": MODEL})
    lap, scenario = lapopt.solve(problem), _write_scenario(folder, length)
    lap.save(run)
    model = problem.vehicle.build(MODEL)
    lapopt.export_fmu(model, problem.track, fmu)
    given = ["--track", fitted, "--vehicle", CAR, "--model", MODEL]
    return {
        "track fit": Job([survey, "--out", "a.npz"], lambda: lapopt.load_track(survey)),
        "track info": Job([fitted], lambda: lapopt.load_track(fitted).summary()),
        "solve": Job(given, lambda: lapopt.solve(problem)),
        "line": Job(given, lambda: lapopt.solve_on_line(problem)),
        "export": Job(
            [run, "--format", "tum", "--out", "a.csv"],
            lambda: lap.export(folder / "line.csv", "tum", overwrite=True),
        ),
        "report": Job([run, "--out", "a.html"], lambda: lap.report(folder / "lap.html", True)),
        "compare": Job(
            [*given, "--setup", f"{MASS}=1350"],
            lambda: lapopt.compare(problem, setups=[{MASS: 1350}]),
        ),
        "sensitivity": Job(given, lambda: lapopt.sensitivity(problem)),
        "tune": Job(
            [*given, "--free", f"{BALANCE}=0.3:0.5", "--probes", 0],
            lambda: lapopt.tune(problem, free={BALANCE: (0.3, 0.5)}, probes=0),
        ),
        "sweep": Job(
            [*given, "--vary", f"{MASS}=1250:1350:3", "--jobs", 1],
            lambda: lapopt.sweep(problem, vary={MASS: [1250, 1300, 1350]}, jobs=1),
        ),
        "fmu export": Job(
            [*given, "--out", "a.fmu"], lambda: lapopt.export_fmu(model, problem.track, fmu, True)
        ),
        "fmu check": Job([fmu], lambda: lapopt.check_fmu(fmu)),
        "simulate": Job([run], lambda: lapopt.simulate(lap)),
        "race": Job([scenario], lambda: lapopt.race(scenario)),
    }


def _write_survey(path: Path, track: lapopt.Track) -> None:
    s = np.arange(0, track.length - 1, 2.0)
    points = np.hstack([track.position(s, offsets) for offsets in track.edges.at(s)])
    header = ",".join(f"{side}_{axis}" for side in ("left", "right") for axis in "xyz")
    np.savetxt(path, points, "%.3f", ",", header=header, comments="")


def _write_scenario(folder: Path, length: float) -> Path:
    """A tenth of the lap, past one obstacle."""
    path = folder / "scenario.toml"
    keys = f'track = "track.npz"\nvehicle = "{CAR}"\ndistance = {length / 10}\n'
    path.write_text(f"{keys}obstacles = [{{ at = {length / 12} }}]\n", encoding="utf-8")
    return path


def seconds(function: Callable[[], object]) -> float:
    return timed(function, clock=time.perf_counter)[1]


def start_up_seconds(arguments: list[str]) -> float:
    def run() -> None:
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)

    return sorted(seconds(run) for _ in range(3))[1]


def job_seconds(name: str, job: Job) -> tuple[str, str]:
    """Of the command and of the function. A long command is nearly all function already."""
    command = time_process(
        [sys.executable, "-m", "lapopt", *name.split(), *job.arguments, "--json"]
    )
    if "error" in command.result:
        sys.exit(f"lapopt {name}: {command.result['error']}")
    function = f"{seconds(job.function):.2f}" if command.seconds < LONG_SECONDS else "not timed"
    return f"{command.seconds:.2f}", function


def row(name: str, small: Job, large: Job) -> list[str]:
    small.function()  # imports and compiles
    return [f"`{name}`", *job_seconds(name, small), *job_seconds(name, large)]


def main(wanted: tuple[str, ...] = ()) -> None:
    starts = ([name, f"{start_up_seconds(x):.2f}"] for name, x in START_UPS.items())
    print_table("Start-up", ["Process", "Seconds"], starts)
    sizes = (f"{length / 1000:g} km" for length in (SMALL, LARGE))
    header = ["Seconds", *(f"{kind}, {size}" for size in sizes for kind in ("Command", "Function"))]
    with tempfile.TemporaryDirectory() as folder:
        small, large = (jobs(Path(folder, str(length)), length) for length in (SMALL, LARGE))
        names = [name for name in small if name.startswith(wanted or "")]
        print_table("Commands and functions", header, (row(x, small[x], large[x]) for x in names))


if __name__ == "__main__":
    main(tuple(sys.argv[1:]))
