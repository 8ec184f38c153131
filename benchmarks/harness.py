"""Timing calls and whole processes, the peer's environment, and printing tables."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
PEER_PACKAGES = (
    ["OptiLine-Py==0.2.9", "numpy==1.26.4"],
    ["--no-deps", "trajectory-planning-helpers"],
)
# The published `electric` laps keep the car's centre this far inside the edges.
PUBLISHED = ("--set", "limits=centre", "--set", "margin=0.7")


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    """Peak resident memory; NaN where the system does not report it."""
    user_seconds: float
    """CPU time outside the kernel, or NaN likewise."""
    result: dict[str, Any]


def reference_data() -> Path:
    if "LAPOPT_REFERENCE_DATA" not in os.environ:
        sys.exit("Set LAPOPT_REFERENCE_DATA to the folder of reference circuits.")
    return Path(os.environ["LAPOPT_REFERENCE_DATA"]).resolve()


def peer_python() -> str:
    """The interpreter of the peers' environment, which is made on first use."""
    if given := os.environ.get("LAPOPT_PEER_PYTHON"):
        return given
    python = HERE / ".peer" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", HERE / ".peer"], check=True)
        for packages in PEER_PACKAGES:
            subprocess.run([python, "-m", "pip", "install", "-q", *packages], check=True)
    return str(python)


def timed(
    function: Callable[..., Any], *arguments: Any, clock: Callable[[], float] = time.process_time
) -> tuple[Any, float]:
    """A call's result and its seconds, by default of this process's CPU time."""
    began = clock()
    return function(*arguments), clock() - began


def time_process(command: Sequence[Any], env: Mapping[str, str] | None = None) -> Timing:
    """Run a command on one core in a scratch folder. Its last line of output is JSON."""
    settings = {
        "OPENBLAS_NUM_THREADS": "1",
        "OMP_NUM_THREADS": "1",
        "MPLBACKEND": "Agg",
        **(env or {}),
    }
    pin = hasattr(os, "sched_setaffinity")
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
        began = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=folder,
            env={**os.environ, **settings},
            stdout=output,
            stderr=subprocess.DEVNULL,
            preexec_fn=(lambda: os.sched_setaffinity(0, {min(os.sched_getaffinity(0))}))
            if pin
            else None,
        )
        megabytes, user_seconds = _wait(process)
        seconds = time.perf_counter() - began
        output.seek(0)
        return Timing(seconds, megabytes, user_seconds, json.loads(output.read().splitlines()[-1]))


def time_lapopt(*arguments: Any, repeats: int = 5) -> Timing:
    """The median run of a `lapopt` command, after one run that fills the kernel cache."""
    command = [sys.executable, "-m", "lapopt", *arguments, "--json"]
    runs = [time_process(command) for _ in range(repeats + 1)][1:]
    return sorted(runs, key=lambda run: run.seconds)[repeats // 2]


def time_on_all_cores(*arguments: Any) -> tuple[dict[str, Any], float, float]:
    """The JSON of a `lapopt` command, its wall time, and its CPU time with its workers'."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "lapopt", *map(str, arguments), "--json"]
        before, began = os.times(), time.perf_counter()
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
        wall, after = time.perf_counter() - began, os.times()
    return json.loads(done.stdout), wall, sum(after[2:4]) - sum(before[2:4])


def time_peer(circuit: Path) -> Timing:
    return time_process([peer_python(), HERE / "peer_optiline.py", circuit])


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """A Markdown table, a row at a time."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def _wait(process: subprocess.Popen) -> tuple[float, float]:
    if not hasattr(os, "wait4"):
        process.wait()
        return float("nan"), float("nan")
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), usage.ru_utime
