"""Whole-process times beside OptiLine-Py, warm re-solves, and growth with the length of a track.

Run it on an otherwise idle machine: `python -m benchmarks.speed`. The peer takes about ten minutes.
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import lapopt
from benchmarks.harness import (
    PUBLISHED,
    Timing,
    print_table,
    reference_data,
    time_lapopt,
    time_peer,
    time_process,
)
from benchmarks.random_tracks import random_track

CIRCUITS = ("berlin_2018", "Zandvoort", "Catalunya")


def circuit(name: str) -> Path:
    return reference_data() / "centrelines" / f"{name}.csv"


def beside_the_peer(peers: dict[str, Timing]) -> Iterator[list[str]]:
    """`electric` from the raw file to the finished run folder. Fills `peers`."""
    ratios = []
    for name in CIRCUITS:
        peer = peers[name] = time_peer(circuit(name))
        ours = time_lapopt("solve", "--track", circuit(name), "--vehicle", "electric", *PUBLISHED)
        ratios.append(peer.seconds / ours.seconds)
        yield [
            name,
            f"{peer.seconds:.1f} s, {peer.megabytes:.0f} MB",
            f"{ours.seconds:.2f} s, {ours.megabytes:.0f} MB",
            f"{ratios[-1]:.0f} ({peer.user_seconds / ours.user_seconds:.0f})",
            f"{peer.result['lap_time_s']:.3f}",
            "{lap_time_s:.3f} ± {lap_time_error_s:.3f}".format_map(ours.result),
        ]
    yield ["geometric mean", "", "", f"{statistics.geometric_mean(ratios):.0f}", "", ""]


def other_models(peer_berlin: float) -> Iterator[list[str]]:
    panorama = reference_data() / "edges" / "mount_panorama_bounds_3d.csv"
    for track, model in (
        (circuit("Catalunya"), "point-mass"),
        (circuit("Catalunya"), "double-track"),
        (circuit("Catalunya"), "multibody"),
        (panorama, "point-mass"),
        (panorama, "double-track"),
        (panorama, "multibody"),
    ):
        arguments = ("solve", "--track", track, "--vehicle", "formula1", "--model", model)
        with tempfile.TemporaryDirectory() as cache:
            command = [sys.executable, "-m", "lapopt", *arguments, "--json"]
            first = time_process(command, {"LAPOPT_CACHE": cache})
            runs = [
                time_process(command, {"LAPOPT_CACHE": cache})
                for _ in range(1 if model == "multibody" else 3)
            ]
        warm = sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]
        yield [
            track.stem,
            model,
            f"{warm.seconds:.2f} s, {warm.megabytes:.0f} MB",
            f"{peer_berlin / warm.seconds:.1f}",
            f"{first.seconds:.1f} s",
            "{nodes}, {iterations}".format_map(warm.result),
        ]


def warm_starts() -> Iterator[list[str]]:
    for name, car in (("berlin_2018", "electric"), ("Catalunya", "formula1"), ("Spa", "gt3")):
        problem = lapopt.load_problem(None, {"track": circuit(name), "vehicle": car})
        lapopt.solve(problem)
        cold, lap = _timed(problem)
        row = [f"{car} on {name}", f"{cold:.2f} s"]
        for key in ("vehicle.mass", "vehicle.tyres.grip_scale", "vehicle.powertrain.max_power"):
            warm, _ = _timed(problem.changed({key: 1.02 * problem.number(key)}), guess=lap)
            row.append(f"{warm:.2f} s ({warm / cold:.2f})")
        yield row


def growth() -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        for seed in (0, 1):
            runs = []
            for length in (5_000, 50_000):
                file = Path(folder, f"{seed}-{length}.npz")
                random_track(seed, length).save(file)
                command = ["-m", "lapopt", "solve", "--track", file, "--vehicle", "gt3", "--json"]
                runs.append(time_process([sys.executable, *command]))
            small, large = runs
            yield [
                str(seed),
                *(f"{run.seconds:.1f} s, {run.megabytes:.0f} MB" for run in runs),
                f"{large.seconds / small.seconds:.1f}",
                f"{large.megabytes / small.megabytes:.1f}",
            ]


def _timed(problem: lapopt.Problem, guess: lapopt.Lap | None = None) -> tuple[float, lapopt.Lap]:
    began = time.perf_counter()
    lap = lapopt.solve(problem, guess=guess)
    return time.perf_counter() - began, lap


def main() -> float:
    """Print the tables, and return the peer's time on Berlin, the yardstick of other benchmarks."""
    peers: dict[str, Timing] = {}
    header = [
        "Circuit",
        "OptiLine-Py",
        "lapopt",
        "Times faster (by user CPU)",
        "Peer's lap, s",
        "lapopt's lap, s",
    ]
    print_table("`electric` beside the peer", header, beside_the_peer(peers))
    berlin = peers["berlin_2018"].seconds
    header = [
        "Circuit",
        "Model",
        "Warm cache",
        "Peer's Berlin run ÷ this",
        "First run",
        "Nodes, iterations",
    ]
    print_table("`formula1`", header, other_models(berlin))
    header = ["Problem", "Cold", "Mass +2%", "Grip +2%", "Power +2%"]
    print_table("Warm re-solves, through the API", header, warm_starts())
    print_table(
        "Ten times the length", ["Seed", "5 km", "50 km", "Time ratio", "Memory ratio"], growth()
    )
    return berlin


if __name__ == "__main__":
    main()
