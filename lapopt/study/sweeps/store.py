"""A sweep on disk: its plan, and two files for each point that is finished."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from lapopt.errors import InputError
from lapopt.files import PathLike, atomic_path, read_text, refuse_existing
from lapopt.stored import read_arrays, reading, refuse_newer, write_json
from lapopt.study.result import FORMAT_VERSION
from lapopt.study.sweeps.job import Outcome

SOLVED = ("optimal", "tolerance_not_met")
_POINT_FILE = re.compile(r"\d{5}\.(json|npz)")


class Store:
    """The folder `points` of a sweep. Every record names the inputs that it belongs to."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder, "points")
        self._plan_file = self.folder / "plan.json"

    @property
    def exists(self) -> bool:
        return self._plan_file.is_file()

    def plan(self) -> dict[str, Any]:
        """Raises InputError if this is no sweep, is damaged, or is from a newer lapopt."""
        if not self.exists:
            raise InputError("not a sweep: it has no points/plan.json", self.folder.parent)
        with reading(self._plan_file, "a sweep's plan"):
            plan = json.loads(read_text(self._plan_file))
            refuse_newer(plan["format_version"], FORMAT_VERSION, self._plan_file)
            points = [dict(point) for point in plan["parameters"]]
            lists = {key: list(plan[key]) for key in ("axes", "setups")}
            hashes = {"inputs": str(plan["inputs"]), "equations": plan.get("equations")}
            return {**hashes, "parameters": points, **lists}

    def create(self, plan: dict[str, Any]) -> None:
        """Begin a sweep. The points of an earlier one are removed, and no other file."""
        content = {"format_version": FORMAT_VERSION, **plan}
        if not self.exists:
            refuse_existing(self.folder)
            with atomic_path(self.folder) as scratch:
                scratch.mkdir()
                write_json(scratch / self._plan_file.name, content)
            return
        with self.locked():
            # These go first: with other equations, the new plan would take them for its own.
            for path in list(self.folder.iterdir()):
                if _POINT_FILE.fullmatch(path.name):
                    path.unlink()
            with atomic_path(self._plan_file, overwrite=True) as scratch:
                write_json(scratch, content)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system releases the lock of a process that is killed."""
        lock = FileLock(self.folder / "lock", timeout=0)
        try:
            lock.acquire()
        except Timeout as error:
            raise InputError("another sweep is running here", self.folder.parent) from error
        except OSError as error:
            raise InputError(f"cannot write here ({error.strerror})", self.folder) from error
        try:
            yield
        finally:
            lock.release()

    def records(self, plan: dict[str, Any]) -> dict[int, dict[str, Any]]:
        """By point. A record that is damaged, or of other inputs, counts as not there."""
        records = {}
        for index in range(len(plan["parameters"])):
            with suppress(InputError), reading(path := self._path(index, "json"), "a point"):
                record = json.loads(read_text(path))
                if record.pop("inputs") == plan["inputs"] and "status" in record:
                    records[index] = record
        return records

    def is_final(self, index: int, record: dict[str, Any]) -> bool:
        """Whether solving again would bring nothing new. A crash may not come back."""
        if record["status"] not in SOLVED:
            return record["status"] == "failed"
        with suppress(InputError), reading(path := self._path(index, "npz"), "a solution"):
            return "values" in read_arrays(path)
        return False

    def solution(self, index: int) -> bytes:
        with reading(path := self._path(index, "npz"), "a solution"):
            return path.read_bytes()

    def add(self, index: int, outcome: Outcome, inputs: str) -> None:
        """The record comes last, and marks the point as finished."""
        record, solution = outcome
        if solution:
            with atomic_path(self._path(index, "npz"), overwrite=True) as scratch:
                scratch.write_bytes(solution)
        with atomic_path(self._path(index, "json"), overwrite=True) as scratch:
            write_json(scratch, {**record, "inputs": inputs})

    def _path(self, index: int, suffix: str) -> Path:
        return self.folder / f"{index:05d}.{suffix}"
