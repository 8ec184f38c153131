"""Convergence of `formula1` as `multibody` on every full-size reference circuit.

Name circuits, such as `Spa`, to solve only those.
"""

import sys
from collections.abc import Collection
from pathlib import Path

from benchmarks.harness import Timing, print_table, reference_data, time_process

MOST_MEGABYTES = 1500
HEADER = ("Circuit", "Status", "Lap, s", "Error, s", "Nodes", "Iterations", "Time, s", "Memory, MB")


def time_lap(circuit: Path) -> Timing:
    """One `lapopt solve` under default settings."""
    options = ["--track", circuit, "--vehicle", "formula1", "--model", "multibody", "--json"]
    return time_process([sys.executable, "-m", "lapopt", "solve", *options])


def row(name: str, run: Timing) -> list[object]:
    result = run.result
    times = [f"{result.get(key, float('nan')):.3f}" for key in ("lap_time_s", "lap_time_error_s")]
    counts = [result.get(key, "") for key in ("nodes", "iterations")]
    return [name, result["status"], *times, *counts, f"{run.seconds:.1f}", f"{run.megabytes:.0f}"]


def main(names: Collection[str] = ()) -> bool:
    """Print a run on each full-size circuit. True if all are optimal."""
    files = [
        path for x in ("centrelines", "edges") for path in (reference_data() / x).glob("*.csv")
    ]
    chosen = (path for path in files if path.stem in names or not names)
    circuits, good = sorted(path for path in chosen if "1to10" not in path.name), []

    def solved(circuit: Path) -> list[object]:
        run = time_lap(circuit)
        good.append(_is_good(run))
        return row(circuit.stem, run)

    print_table("formula1 as multibody on every circuit", HEADER, map(solved, circuits))
    return all(good)


def _is_good(run: Timing) -> bool:
    return run.result["status"] == "optimal" and not run.megabytes >= MOST_MEGABYTES


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1:]) else 1)
