"""The entry to sweeps."""

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from lapopt.errors import InputError
from lapopt.files import PathLike
from lapopt.folders import recover_files, refuse_files
from lapopt.garage import VehicleSource
from lapopt.lap import Lap
from lapopt.problem import Problem
from lapopt.solving import as_problem
from lapopt.study.setups import Changes, Setups
from lapopt.study.sweeps.job import unpack_lap
from lapopt.study.sweeps.plan import Plan, equations_digest
from lapopt.study.sweeps.pools import open_pool
from lapopt.study.sweeps.result import Sweep
from lapopt.study.sweeps.schedule import Schedule
from lapopt.study.sweeps.store import Store
from lapopt.track.track import Track

MAX_JOBS = 512
SweepReporter = Callable[[int, int, Path], None] | None
"""Is told the number of finished points, the number of all, and the folder."""


def sweep(
    track: Track | Problem | PathLike,
    vehicle: VehicleSource | None = None,
    model: str | None = None,
    *,
    vary: Mapping[str, Iterable[Any]] | None = None,
    setups: Setups = (),
    changes: Changes | None = None,
    out: PathLike | None = None,
    within: PathLike | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: SweepReporter = None,
    **settings: Any,
) -> Sweep:
    """Solve each of `setups` with every combination of the values in `vary`.

    The leading arguments are those of `solve`. A point with no lap is marked, and the rest go on.
    `jobs` processes work, by default one for each core, or else the Dask cluster at `scheduler`.

    Points are stored in `out` as they finish, or in a folder of `within` that is named after the
    inputs. The same call then resumes, and at the end the table, figure and report are written.
    Raises InputError for bad input, and if `out` holds a sweep of other inputs.
    """
    if jobs is not None and not 1 <= jobs <= MAX_JOBS:
        raise InputError(f"expected a count from 1 to {MAX_JOBS}", place="jobs")
    if jobs and scheduler:
        raise InputError("a cluster has its own workers, so leave this out", place="jobs")
    problem = as_problem(track, vehicle, model, {**settings, **(changes or {})})
    plan = Plan(problem, vary or {}, setups, changes)
    if out is None and within is not None:
        out = Path(within, _folder_name(problem, plan))
    run = _Run(plan, out, overwrite)
    with run.store.locked():
        run.solve(jobs, scheduler, progress)
        return run.result()


def _folder_name(problem: Problem, plan: Plan) -> str:
    words = "sweep", problem.track.name[:40], problem.vehicle.name[:40], plan.digest[:10]
    return re.sub(r"[^\w-]+", "_", "-".join(words))


class _Run:
    """A plan in its folder. Without `out` that is a temporary one, which the result keeps alive."""

    def __init__(self, plan: Plan, out: PathLike | None, overwrite: bool) -> None:
        self._scratch = TemporaryDirectory(prefix="lapopt-") if out is None else None
        self._folder = Path(self._scratch.name if self._scratch else out or ".")
        self._plan, self.store, self._is_stale = plan, Store(self._folder), overwrite
        self._stored = {
            "inputs": plan.digest,
            "equations": equations_digest(),
            "axes": plan.axes,
            "setups": plan.setups,
            "parameters": plan.parameters,
        }
        if not self._resumes(overwrite):
            refuse_files(self._folder, Sweep.file_names(), overwrite)
            self.store.create(self._stored)
            self._remove_output()
        self._records: dict[int, dict[str, Any]] = {}

    def solve(self, jobs: int | None, scheduler: str | None, progress: SweepReporter) -> None:
        plan, store, total = self._plan, self.store, len(self._plan.changes)
        stored = store.records(self._stored)
        self._records = {k: record for k, record in stored.items() if store.is_final(k, record)}
        for index, error in plan.errors.items():
            self._records[index] = error.to_json()
            store.add(index, (self._records[index], None), plan.digest)
        report = progress or (lambda *_: None)
        report(len(self._records), total, self._folder)
        if len(self._records) < total:
            self._remove_output()
        with open_pool(jobs, scheduler, total - len(self._records)) as pool:
            for index, record in Schedule(plan, store, self._records).run(pool):
                self._records[index] = record
                report(len(self._records), total, self._folder)

    def result(self) -> Sweep:
        kept = None if self._scratch else self._folder
        result = Sweep(self._stored, self._records, kept, self._lap)
        if kept and (self._is_stale or not (kept / Sweep.file_names()[-1]).exists()):
            result.save(kept, overwrite=True)
        return result

    def _lap(self, index: int) -> Lap:
        if self.store.plan()["inputs"] != self._plan.digest:
            raise InputError("another sweep has replaced this one", self._folder)
        problem = self._plan.problem(index)
        return unpack_lap(problem, self._records[index], self.store.solution(index))

    def _resumes(self, overwrite: bool) -> bool:
        try:
            if self.store.exists:
                self._refuse_other(self.store.plan())
        except InputError:
            if overwrite:
                return False
            raise
        return self.store.exists

    def _refuse_other(self, earlier: dict[str, Any]) -> None:
        for part in ("inputs", "equations"):
            if earlier[part] not in (None, self._stored[part]):
                remedy = "choose another folder or ask for --overwrite"
                raise InputError(f"holds a sweep of other {part}; {remedy}", self._folder)

    def _remove_output(self) -> None:
        """Tables and laps of an earlier state must not outlive it, should this run be killed."""
        recover_files(self._folder, Sweep.file_names())
        for name in reversed(Sweep.file_names()):
            (self._folder / name).unlink(missing_ok=True)
