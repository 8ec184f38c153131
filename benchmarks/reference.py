"""Rewrite results/reference, the bundled problems' summaries: `python -m benchmarks.reference`."""

from pathlib import Path

import lapopt
from lapopt.files import atomic_path, bundled
from lapopt.stored import write_json

FOLDER = Path(__file__).parents[1] / "results" / "reference"
# Times, counts of nodes and of iterations differ between machines, and so are left out.
EXACT = ("status", "track", "vehicle", "model", "closed", "start")
DECIMALS = {"lap_time_s": 4, "lap_time_error_s": 4, "min_clearance_m": 3, "injectivity_margin": 2}


def stable_summary(name):
    summary = lapopt.solve(bundled("problems")[name]).summary
    rounded = {key: round(summary[key], decimals) for key, decimals in DECIMALS.items()}
    return {key: summary[key] for key in EXACT} | rounded


def main():
    for name in bundled("problems"):
        with atomic_path(FOLDER / f"{name}.json", overwrite=True) as file:
            write_json(file, summary := stable_summary(name))
        print("{}: {lap_time_s} ± {lap_time_error_s} s".format(name, **summary))


if __name__ == "__main__":
    main()
