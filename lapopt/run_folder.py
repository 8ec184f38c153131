"""A lap on disk: the run folder."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from lapopt.arrays import Array
from lapopt.errors import InputError, OccupiedError, SolveError
from lapopt.files import PathLike, read_text
from lapopt.folders import atomic_files, recover_files, refuse_files, save_fresh
from lapopt.lap import Lap
from lapopt.output.tables import write_columns
from lapopt.problem import FORMAT_VERSION, problem_from_table
from lapopt.schema import read_toml
from lapopt.solution_arrays import from_arrays, to_arrays
from lapopt.stored import RUN_FILES, read_arrays, reading, refuse_newer, write_json
from lapopt.track.load import load_track

FAILURE_FILES = ("last_iterate.csv", "failure.json")
# What every version has written, and the rest of lapopt relies on.
_SUMMARY_TYPES: dict[type | tuple[type, ...], str] = {
    str: "status start track vehicle model track_source",
    (int, float): "lap_time_s lap_time_error_s tolerance_s iterations nodes solve_time_s "
    "min_clearance_m injectivity_margin",
    bool: "closed",
    list: "notes rows stages",
    dict: "error_budget_s verification",
}


def save_run(lap: Lap, folder: PathLike, overwrite: bool = False, picture: bool = True) -> Path:
    """Write a run folder, whole or not at all. Raises InputError."""
    version = {"format_version": FORMAT_VERSION}
    with atomic_files(folder, RUN_FILES, overwrite) as scratch:
        lap.track.save(scratch / "track.npz")
        problem = tomli_w.dumps({**version, **lap.problem_table})
        (scratch / "problem.toml").write_text(problem, encoding="utf-8", errors="replace")
        if "fmu" in lap.problem_table["vehicle"]:
            (scratch / "vehicle.fmu").write_bytes(lap.problem.vehicle.archive.data)  # type: ignore[attr-defined]
        arrays = to_arrays(lap.layout, lap.trajectory, units=dict(lap.units))
        np.savez(scratch / "lap.npz", channels=[lap[name] for name in lap.units], **arrays)
        write_columns(scratch / "lap.csv", lap.columns())
        if picture:
            lap.plot().savefig(scratch / "lap.png", pil_kwargs={"compress_level": 1})
        write_json(scratch / "summary.json", {**lap.summary, **version})
    if (Path(folder) / "failure.json").exists():
        # An earlier failure's files would contradict this result.
        for name in FAILURE_FILES:
            Path(folder, name).unlink(missing_ok=True)
    return Path(folder)


def save_failure(error: SolveError, folder: PathLike) -> Path:
    """Keep a failed solve's last iterate, under names that no result has, and never beside one."""

    def save(target: Path) -> Path:
        refuse_files(target, RUN_FILES)
        with atomic_files(target, FAILURE_FILES) as scratch:
            if error.last_iterate:
                write_columns(scratch / "last_iterate.csv", error.last_iterate)
            write_json(scratch / "failure.json", error.to_json())
        return target

    try:
        return save(Path(folder))
    except OccupiedError:
        taken = Path(folder).resolve()
        return save_fresh(save, taken.name, "failed", parent=taken.parent)


def load_lap(run: PathLike | Lap) -> Lap:
    """Open a run folder. Raises InputError if it is none, is damaged or is too new."""
    if isinstance(run, Lap):
        return run
    folder = Path(run).parent if Path(run).name in RUN_FILES else Path(run)
    recover_files(folder, RUN_FILES)
    if not (folder / "summary.json").is_file():
        raise InputError(_why_no_run(folder), run)
    with reading(folder / "summary.json", "a run's summary"):
        summary = _summary(folder / "summary.json")
    with reading(folder / "lap.npz", "a lap of this run"):
        return _checked(_lap(read_arrays(folder / "lap.npz"), summary, folder))


def _why_no_run(folder: Path) -> str:
    if (folder / "failure.json").is_file():
        return "this solve failed, so it has no lap"
    if inner := sorted(path.parent.name for path in folder.glob("*/summary.json")):
        return f"not a run folder; choose one of the runs in it, such as {folder / inner[0]}"
    return "not a run folder: it has no summary.json" if folder.exists() else "there is no such run"


def _summary(file: Path) -> dict[str, Any]:
    summary = json.loads(read_text(file))
    refuse_newer(summary.pop("format_version"), FORMAT_VERSION, file)
    for kind, keys in _SUMMARY_TYPES.items():
        if wrong := [key for key in keys.split() if not isinstance(summary[key], kind)]:
            raise ValueError(f"'{wrong[0]}' has the wrong type")
    json.dumps(summary, allow_nan=False)
    return summary


def _checked(lap: Lap) -> Lap:
    """Files copied in from another run would give a plausible and wrong lap."""
    if not np.isclose(lap["t"][-1], lap.time, rtol=1e-6):
        raise ValueError("its lap time is not that of summary.json")
    position = np.column_stack([lap[axis] for axis in "xyz"])
    if not np.allclose(lap.track.position(lap["s"], lap["w"]), position, rtol=0, atol=1e-3):
        raise ValueError("it does not lie on track.npz")
    return lap


def _lap(arrays: dict[str, Array], summary: dict[str, Any], folder: Path) -> Lap:
    units = json.loads(str(arrays["header"]))["units"]
    track, file = load_track(folder / "track.npz"), folder.resolve() / "problem.toml"
    # The table is read now, since the folder may be replaced before the problem is asked for.
    table = {key: x for key, x in read_toml(file).items() if key != "format_version"}
    if not isinstance(table.get("vehicle"), dict):
        raise InputError("a run's problem needs its [vehicle] table", file)
    return Lap(
        dict(zip(units, arrays["channels"], strict=True)),
        units,
        summary,
        track,
        *from_arrays(arrays),
        table,
        partial(problem_from_table, table, file, {"track": track}),
    )
