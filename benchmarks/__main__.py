"""Rerun every table of docs/benchmarks.md, on an otherwise idle machine: `python -m benchmarks`."""

import os
import subprocess
import sys

from benchmarks.harness import peer_python

TIMINGS = (["speed"], ["studies", "sweep_speed"], ["fmu"], ["driving"], ["interfaces"])

if __name__ == "__main__":
    os.environ["LAPOPT_PEER_PYTHON"] = peer_python()
    codes = [
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments]).returncode
        for name, *arguments in TIMINGS
    ]
    sys.exit(max(codes))
