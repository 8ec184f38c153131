"""Rerun every table of docs/benchmarks.md, on an otherwise idle machine: `python -m benchmarks`."""

import subprocess
import sys

TIMINGS = (["speed"], ["studies", "sweep_speed"], ["fmu"], ["driving"], ["interfaces"])

if __name__ == "__main__":
    codes = [
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments]).returncode
        for name, *arguments in TIMINGS
    ]
    sys.exit(max(codes))
