"""A full disk, a kill, a second process and a damaged cache lose and corrupt nothing."""

import errno
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import pytest

import lapopt
from lapopt.errors import OccupiedError
from lapopt.files import atomic_path
from lapopt.folders import atomic_files, recover_files, save_fresh
from lapopt.native.compiler import cached_library, compilers, load_library
from lapopt.track.cache import cached

RUN = Path(__file__).parents[1] / "fixtures" / "run-v1"
NAMES = ("only_old", "only_new", "inner/both", "marker")
OLD = {"only_old": b"old", "inner/both": b"old", "marker": b"old", "notes": b"mine"}
NEW = {"only_new": b"new", "inner/both": b"new", "marker": b"new"}
ANSWER = "EXPORT int answer(void) { return 42; }"
needs_compiler = pytest.mark.skipif(not compilers(), reason="no C compiler")


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def visible(folder):
    return {name: data for name, data in contents(folder).items() if not name.startswith(".")}


def fill(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def write(folder, files=NEW, overwrite=True, ready=lambda: None):
    with atomic_files(folder, NAMES, overwrite) as scratch:
        fill(scratch, files)
        ready()
    return folder


@contextmanager
def full_disk(room):
    """The system refuses to let any file of this process grow past `room` bytes."""
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@contextmanager
def before_each_rename(action):
    rename = os.replace
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "replace", lambda *paths: action() or rename(*paths))
        yield


@pytest.fixture(scope="module")
def lap():
    stored = lapopt.load_lap(RUN)
    stored.plot()  # Matplotlib writes its own cache on first use.
    return replace(stored, summary={**stored.summary, "vehicle": "another"})


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LAPOPT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize("room", [0, 60_000])
def test_a_full_disk_keeps_the_old_run_and_leaves_no_new_one(lap, tmp_path, room):
    run = shutil.copytree(RUN, tmp_path / "run")
    before = contents(tmp_path)
    for folder in (run, tmp_path / "new"):
        with pytest.raises(lapopt.InputError, match="cannot write here"), full_disk(room):
            lap.save(folder, overwrite=True)
    assert (contents(tmp_path), list(tmp_path.iterdir())) == (before, [run])


def test_a_full_disk_keeps_a_whole_study(tmp_path):
    lapopt.compare(RUN, setups=[{"margin": 0.2}]).save(tmp_path)
    before, other = contents(tmp_path), lapopt.compare(RUN, setups=[{"margin": 0.3}])
    # There is room for the laps, and none for the report.
    with pytest.raises(lapopt.InputError, match="cannot write here"), full_disk(500_000):
        other.save(tmp_path, overwrite=True)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["track.npz", "line.csv", "report.html"])
def test_a_full_disk_keeps_the_old_file(lap, tmp_path, name):
    save = {"track.npz": lap.track.save, "line.csv": lap.export, "report.html": lap.report}[name]
    fill(tmp_path, {name: b"old"})
    with pytest.raises(lapopt.InputError, match="cannot write here"), full_disk(1000):
        save(tmp_path / name, overwrite=True)
    assert contents(tmp_path) == {name: b"old"}


@pytest.mark.parametrize("fault", [PermissionError(13, "open in Excel"), KeyboardInterrupt()])
@pytest.mark.parametrize("step", range(7))
def test_a_fault_at_any_step_of_replacing_puts_the_old_files_back(tmp_path, fault, step):
    steps = itertools.count()

    def fail():
        if next(steps) == step:
            raise fault

    fill(tmp_path, OLD)
    with pytest.raises((lapopt.InputError, KeyboardInterrupt)), before_each_rename(fail):
        write(tmp_path)
    assert contents(tmp_path) == OLD


def test_a_kill_at_any_step_of_replacing_or_recovering_loses_nothing(tmp_path):
    """A copy of the folder before each rename is what a kill there would leave."""
    folder, left = fill(tmp_path / "live", OLD), []

    def copy():
        left.append(shutil.copytree(folder, tmp_path / str(len(left))))

    with before_each_rename(copy):
        write(folder)
        assert contents(folder) == {**NEW, "notes": b"mine"}
        recover_files(folder := left[-1], NAMES)
    assert len(left) == 10
    for remains in left:
        assert "marker" not in visible(remains) or visible(remains) in (
            OLD,
            contents(tmp_path / "live"),
        )
        recover_files(remains, NAMES)
        assert visible(remains) == OLD


@pytest.mark.skipif(os.name == "nt", reason="sends a POSIX signal")
def test_a_run_that_is_killed_while_it_is_replaced_still_opens(tmp_path):
    run = shutil.copytree(RUN, tmp_path / "run")
    script = (
        "import os, lapopt; from lapopt.run_folder import save_run; rename = os.replace\n"
        "os.replace = lambda a, b: os.kill(os.getpid(), 9) if str(b) == 'run/lap.npz' "
        "else rename(a, b)\n"
        "save_run(lapopt.load_lap('run'), 'run', overwrite=True, picture=False)"
    )
    assert (
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -signal.SIGKILL
    )
    assert not (run / "summary.json").exists()
    assert lapopt.load_lap(run).time == lapopt.load_lap(RUN).time
    assert visible(run) == contents(RUN)


@contextmanager
def power_cut_watch(root):
    """Yield the files that took a visible name in `root` before their content was on the disk."""
    synced, early, rename, fsync = set(), [], os.replace, os.fsync

    def watched(source, target):
        if not any(part.startswith(".") for part in Path(target).relative_to(root).parts):
            moved = [Path(source), *Path(source).rglob("*")]
            early.extend(x for x in moved if x.is_file() and state(x.stat()) not in synced)
        rename(source, target)

    def state(status):
        return status.st_ino, status.st_size, status.st_mtime_ns

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda file: synced.add(state(os.fstat(file))) or fsync(file))
        patch.setattr(os, "replace", watched)
        yield early
    assert synced


def test_nothing_takes_its_name_before_it_is_on_the_disk(lap, tmp_path):
    with power_cut_watch(tmp_path) as early:
        for _ in range(2):
            lap.save(tmp_path / "run", overwrite=True)
            lap.export(tmp_path / "line.csv", overwrite=True)
            lap.track.save(tmp_path / "track.npz", overwrite=True)
        lapopt.sweep(RUN, vary={"margin": [0.1]}, out=tmp_path / "sweep")
    assert early == []


@pytest.mark.parametrize(("code", "expected"), [(errno.ENOSPC, OLD), (errno.EINVAL, NEW)])
def test_a_failed_flush_keeps_the_old_files_unless_the_system_has_none(
    tmp_path, monkeypatch, code, expected
):
    def fail(_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, "fsync", fail)
    with suppress(lapopt.InputError):
        write(fill(tmp_path, OLD))
    assert contents(tmp_path) == {**expected, "notes": b"mine"}


@pytest.mark.parametrize("name", ["problem.toml", "track.npz", "vehicle.fmu"])
def test_overwriting_never_takes_a_users_input_for_an_earlier_run(lap, tmp_path, name):
    with pytest.raises(lapopt.InputError, match="would replace this input"):
        lap.save(fill(tmp_path, {name: b"mine"}), overwrite=True)
    assert contents(tmp_path) == {name: b"mine"}


@pytest.mark.skipif(os.name == "nt", reason="makes a named pipe")
def test_a_pipe_is_never_replaced_by_a_file(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(lapopt.InputError, match="a pipe"), atomic_path(pipe, True) as scratch:
        scratch.touch()
    assert pipe.is_fifo()


def at_once(job, count=4):
    """Each job writes its own files, and waits for the others before it moves them in."""
    barrier, waited = threading.Barrier(count, timeout=60), set()

    def run(number):
        def ready():
            if number not in waited:
                waited.add(number)
                barrier.wait()

        return job(dict.fromkeys(NAMES, bytes([number])), ready)

    with ThreadPoolExecutor(count) as pool:
        return [pool.submit(run, number) for number in range(count)]


def test_writers_that_choose_one_fresh_name_all_keep_their_results(tmp_path):
    def job(files, ready):
        return save_fresh(lambda to: write(to, files, False, ready), "a", "b", parent=tmp_path)

    folders = [future.result() for future in at_once(job)]
    assert [set(contents(folder).values()) for folder in folders] == [
        {bytes([k])} for k in range(4)
    ]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a-b", "a-b-2", "a-b-3", "a-b-4"]


@pytest.mark.parametrize("overwrite", [False, True])
def test_writers_to_one_folder_never_mix(tmp_path, overwrite):
    futures = at_once(lambda files, ready: write(tmp_path, files, overwrite, ready))
    refused = [future.exception() for future in futures if future.exception()]
    assert [type(error) for error in refused] == ([] if overwrite else [OccupiedError] * 3)
    assert (set(visible(tmp_path)), len(set(visible(tmp_path).values()))) == (set(NAMES), 1)


@needs_compiler
def test_two_solves_share_a_cold_cache_and_survive_its_damage(cli, tmp_path, cache):
    def solve(_=None):
        done = cli("solve", RUN, "--json")
        assert (done.returncode, "warning" in done.stderr) == (0, False), done.stderr
        return json.loads(done.stdout)

    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(solve, range(2)))
    libraries = list((cache / "kernels").iterdir())
    assert libraries
    for library in libraries:
        library.write_bytes(library.read_bytes()[:3000])
    results.append(solve())
    times = {lapopt.load_lap(tmp_path / result["out"]).time for result in results}
    assert (len({result["out"] for result in results}), len(times)) == (3, 1)


@needs_compiler
def test_a_full_disk_leaves_no_kernel_and_says_why_it_is_slow(cache, caplog):
    with full_disk(10):
        assert load_library(ANSWER) is None
    assert (contents(cache), "cannot use the cache" in caplog.text) == ({}, True)
    assert load_library(ANSWER).answer() == 42


@needs_compiler
def test_a_compiler_that_fails_gives_way_to_the_next(cache, monkeypatch):
    broken = [sys.executable, "-c", "raise SystemExit(1)"]
    monkeypatch.setattr("lapopt.native.compiler.compilers", lambda: [broken, *compilers()])
    assert cached_library(ANSWER) is not None


def test_a_compiler_with_an_odd_name_only_fails(cache, monkeypatch):
    monkeypatch.setenv("LAPOPT_CC", "o'neil/cc")
    assert (compilers(), cached_library(ANSWER)) == ([["o'neil/cc"]], None)


@needs_compiler
def test_an_fmu_is_never_made_of_a_damaged_library(lap, tmp_path, cache):
    model = lapopt.load_vehicle("ideal").build()
    lapopt.export_fmu(model, lap.track, tmp_path / "first.fmu")
    for library in (cache / "kernels").iterdir():
        library.write_bytes(library.read_bytes()[:3000])
    lapopt.export_fmu(model, lap.track, tmp_path / "second.fmu")
    assert "error" not in lapopt.check_fmu(tmp_path / "second.fmu")


def test_a_fit_outlives_a_full_disk_and_a_damaged_entry(lap, cache):
    fits = []

    def load():
        return cached([RUN / "lap.csv"], None, lambda: fits.append(1) or lap.track).fingerprint

    with full_disk(1000):
        assert load() == lap.track.fingerprint
    assert (contents(cache), load(), load(), len(fits)) == ({}, *[lap.track.fingerprint] * 2, 2)
    (entry,) = (cache / "fits").iterdir()
    whole = entry.read_bytes()
    for damaged in (b"", whole[:-100], whole[:9000] + b"damaged!" + whole[9008:]):
        entry.write_bytes(damaged)
        assert load() == lap.track.fingerprint
    assert (load(), len(fits)) == (lap.track.fingerprint, 5)
