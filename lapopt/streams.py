"""Worker processes that talk over their standard streams, and so open no port."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any, BinaryIO


def start_worker(module: str, *arguments: str, **options: Any) -> subprocess.Popen[bytes]:
    """Run `module` with this process's packages and cache, in whatever folder `options` name."""
    paths = (str(Path(folder).absolute()) for folder in (*sys.path, str(Path(__file__).parents[1])))
    env = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
    env["OPENBLAS_NUM_THREADS"] = "1"  # The workers fill the cores already.
    if cache := os.environ.get("LAPOPT_CACHE"):
        env["LAPOPT_CACHE"] = str(Path(cache).absolute())
    command, pipe = [sys.executable, "-P", "-u", "-m", module, *arguments], subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, env=env, **options)


def private_streams() -> tuple[BinaryIO, BinaryIO]:
    """Take standard input and output for the worker's own messages.

    Other code then reads nothing and prints to standard error. On Windows, loading NumPy would
    otherwise hang while a thread waits on standard input (numpy/numpy#24290).
    """
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, replies
