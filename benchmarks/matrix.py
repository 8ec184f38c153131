"""Convergence under default settings, and whether the reported error is true.

python -m benchmarks.matrix [convergence] [error] [starts] [--jobs N] [--only TEXT]
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

import lapopt
from benchmarks.harness import print_table, reference_data
from benchmarks.random_tracks import random_track
from lapopt.optimize.stage import STRETCHES

MODELS = ("point-mass", "double-track")
TIGHTER = 10
FINISHED = ("Solve_Succeeded", STRETCHES)


class Case(NamedTuple):
    track: str
    car: str
    model: str

    def problem(self) -> lapopt.Problem:
        return lapopt.Problem(_track(self.track), lapopt.load_vehicle(self.car), self.model)

    @property
    def group(self) -> str:
        return f"{self.car}, {self.model}{', random 3D' if self.track.isdigit() else ''}"


@cache
def _track(name: str) -> lapopt.Track:
    if name.isdigit():
        return random_track(int(name))
    return lapopt.load_track(reference_data() / name if "/" in name else name)


def cases() -> list[Case]:
    data, small = reference_data(), "centrelines/Spielberg_1to10.csv"
    files = [
        f"{path.parent.name}/{path.name}"
        for folder in ("centrelines", "edges")
        for path in sorted((data / folder).glob("*.csv"))
    ]
    pairs = [
        (file, car)
        for car in ("electric", "formula1", "gt3", "kart")
        for file in files
        if file != small
    ]
    pairs += [(small, "roboracer"), ("autocross", "formula_student")]
    pairs += [(str(seed), "gt3") for seed in range(50)]
    return [Case(*pair, model) for model in MODELS for pair in pairs]


def error_cases() -> list[Case]:
    """Every sixth case, which reaches every car, and the two small cars."""
    return [
        case
        for k, case in enumerate(cases())
        if k % 6 == 0 or case.car in ("roboracer", "formula_student")
    ]


def converge(case: Case) -> dict[str, Any]:
    problem, began = case.problem(), time.process_time()
    try:
        summary = dict(lapopt.solve(problem).summary)
    except lapopt.SolveError as error:
        summary = {"status": f"failed: {error}", "stages": [], "iterations": 0}
    stages = " ".join(
        f"{x['nodes']}:{x['iterations']}{'' if x['status'] in FINISHED else '!'}"
        for x in summary["stages"]
    )
    seconds = time.process_time() - began
    print(*case, summary["status"], stages, f"{seconds:.1f} s", file=sys.stderr, flush=True)
    return summary | {"seconds": seconds}


def error_ratio(case: Case) -> float:
    """The distance to a cold solve with a tenth of the tolerance, over the reported error."""
    lap = lapopt.solve(case.problem())
    tight = lapopt.solve(case.problem(), tolerance=lap.summary["tolerance_s"] / TIGHTER)
    ratio = (lap.time - tight.time) / lap.error
    print(
        *case,
        f"{ratio:+.2f}",
        tight.summary["status"],
        f"{tight.summary['solve_time_s']:.1f} s",
        file=sys.stderr,
        flush=True,
    )
    return abs(ratio)


def guesses(lap: lapopt.Lap) -> Iterator[lapopt.Lap]:
    """Five starts: crawling and flying along either edge, and two other cars' and models' laps."""
    left, right = lap.track.edges.at(lap["s"])
    for speed, w in (
        (0.5 * lap["v"].min(), left),
        (lap["v"].mean(), right),
        (lap["v"].min(), (left + right) / 2),
    ):
        channels = {"s": lap["s"], "v": np.full(len(w), speed), "w": w}
        yield replace(lap, channels=channels, trajectory=replace(lap.trajectory, prices=None))
    yield lapopt.solve(lap.track, "ideal")
    yield lapopt.solve(lap.problem, changes={"vehicle.tyres.grip_scale": 0.6})


def spread(case: Case) -> list[str]:
    lap = lapopt.solve(case.problem())
    starts = [lapopt.solve(lap.problem, guess=guess).time - lap.time for guess in guesses(lap)]
    moved = lapopt.solve(
        lapopt.load_track(lap.track, start=0.37 * lap.track.length), case.car, case.model
    )
    differences = [f"{1e3 * x:+.1f}" for x in (*starts, moved.time - lap.time)]
    return [
        f"{case.car} on {lap.track.name}",
        f"{1e3 * lap.error:.1f}",
        ", ".join(differences[:-1]),
        differences[-1],
    ]


def convergence_table(chosen: list[Case], run: Callable) -> None:
    results = dict(zip(chosen, run(converge, chosen), strict=True))
    rows = []
    for group in dict.fromkeys(case.group for case in chosen):
        own = [result for case, result in results.items() if case.group == group]
        seconds, iterations = ([x[key] for x in own] for key in ("seconds", "iterations"))
        recovered = sum(any(s["status"] not in FINISHED for s in x["stages"]) for x in own)
        optimal = sum(x["status"] == "optimal" for x in own)
        rows.append(
            [
                group,
                f"{optimal} of {len(own)}",
                recovered,
                f"{np.median(iterations):.0f}, {max(iterations)}",
                f"{np.median(seconds):.1f}, {max(seconds):.1f}",
            ]
        )
    print_table(
        "Convergence",
        [
            "Cases",
            "Optimal",
            "After a failed stage",
            "Iterations: median, most",
            "CPU s: median, most",
        ],
        rows,
    )


def error_table(chosen: list[Case], run: Callable) -> None:
    ratios = np.array(list(run(error_ratio, chosen)))
    row = [
        len(ratios),
        f"{np.mean(ratios <= 1):.0%}",
        f"{np.median(ratios):.2f}",
        f"{ratios.max():.2f}",
    ]
    print_table(
        "Distance to a tighter solve ÷ reported error",
        ["Cases", "At most 1", "Median", "Greatest"],
        [row],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["convergence", "error", "starts"])
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--only", default="", help="only the cases whose name has this text")
    options = parser.parse_args()

    def picked(some: list[Case]) -> list[Case]:
        return [case for case in some if options.only in " ".join(case)]

    starts = [
        Case(track, car, "double-track")
        for track, car in (
            ("centrelines/berlin_2018.csv", "electric"),
            ("centrelines/Catalunya.csv", "formula1"),
            ("edges/mount_panorama_bounds_3d.csv", "gt3"),
            ("centrelines/Norisring.csv", "kart"),
            ("autocross", "formula_student"),
            # Short laps on which a corner has two locally best styles.
            ("centrelines/Norisring.csv", "gt3"),
            ("figure_eight", "gt3"),
            ("club", "kart"),
        )
    ]
    with ProcessPoolExecutor(options.jobs) as pool:
        if "convergence" in options.parts:
            convergence_table(picked(cases()), pool.map)
        if "error" in options.parts:
            error_table(picked(error_cases()), pool.map)
        if "starts" in options.parts:
            header = [
                "Problem",
                "Reported error, ms",
                "Five other guesses, ms",
                "Start line moved, ms",
            ]
            print_table(
                "Differences from the default start", header, pool.map(spread, picked(starts))
            )


if __name__ == "__main__":
    main()
