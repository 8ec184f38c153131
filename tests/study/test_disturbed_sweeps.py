"""However a sweep is shared out or disturbed, it ends with the same table."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import psutil
import pytest
from distributed import Client

import lapopt
from lapopt.files import bundled
from lapopt.study.sweeps import pools

MASSES = {"vehicle.mass": [1100.0 + 10 * step for step in range(21)]}
COMMAND = ["lapopt", "sweep", "--track", "club", "--vehicle", "electric", "--model", "point-mass"]
COMMAND += ["--vary", "vehicle.mass=1100:1300:21", "--jobs", "2", "--json"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def undisturbed(quick):
    return lapopt.sweep(quick, vary=MASSES, jobs=1).points


@contextmanager
def running(module_and_arguments, folder, env=None, stderr=subprocess.PIPE):
    folder.mkdir(exist_ok=True)
    with subprocess.Popen(
        [sys.executable, "-m", *map(str, module_and_arguments)],
        cwd=folder,
        env={**os.environ, **(env or {})},
        stdout=subprocess.PIPE,
        stderr=stderr,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition):
    for _ in range(2400):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("waited in vain")


def workers_after(process, points):
    assert any(line.startswith(f"{points} of") for line in process.stderr)
    return psutil.Process(process.pid).children()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_killed_sweep_leaves_no_worker_and_resumes(undisturbed, tmp_path):
    with running(COMMAND, tmp_path) as process:
        workers = workers_after(process, 4)
        assert len(workers) == 2
        assert not any(x.net_connections() for x in (psutil.Process(process.pid), *workers))
        process.kill()
    wait_until(lambda: all(map(has_ended, workers)))
    (folder,) = (tmp_path / "results").iterdir()
    kept = len(lapopt.load_sweep(folder).solved)
    assert 4 <= kept < 21
    assert not (folder / "sweep.csv").exists()
    with running(COMMAND, tmp_path) as process:
        printed, progress = process.communicate()
    assert progress.splitlines()[1] == f"{kept} of 21 points"
    assert json.loads(printed)["laps"] == undisturbed


def test_a_lost_local_worker_is_replaced(undisturbed, tmp_path):
    with running(COMMAND, tmp_path) as process:
        workers_after(process, 4)[0].kill()
        printed, _ = process.communicate()
    assert json.loads(printed)["laps"] == undisturbed


def test_a_cluster_needs_no_shared_folder_and_may_lose_a_worker(undisturbed, tmp_path):
    files = tmp_path / "client"
    files.mkdir()
    track = shutil.copy(bundled("tracks")["club"], files)
    car = shutil.copy(bundled("vehicles")["electric"], files)
    problem = lapopt.load_problem(None, {"track": track, "vehicle": car, "model": "point-mass"})
    shutil.rmtree(files)
    with ExitStack() as stack:

        def start(name, *arguments):
            own = {"LAPOPT_CACHE": str(tmp_path / name), "TMPDIR": str(tmp_path / name)}
            # By default Dask tries to reach a dead worker for half a minute.
            own["DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT"] = "8s"
            command = ["dask", *arguments, *LOOPBACK]
            return stack.enter_context(running(command, tmp_path / name, own, subprocess.DEVNULL))

        start("scheduler", "scheduler", "--port", 0, "--scheduler-file", "address.json")
        file = tmp_path / "scheduler/address.json"
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        workers = [start(x, "worker", address, "--nthreads", 1, "--no-nanny") for x in "ab"]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)

        def disturb(done, *_):
            if done == 8:
                workers[0].kill()

        sweep = lapopt.sweep(problem, vary=MASSES, scheduler=address, progress=disturb)
    assert sweep.points == undisturbed


def test_a_scheduler_that_is_not_there_is_bad_input(quick, monkeypatch):
    monkeypatch.setattr(pools, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(lapopt.InputError, match="cannot work with"):
            lapopt.sweep(quick, vary=MASSES, scheduler=f"127.0.0.1:{closed.getsockname()[1]}")
