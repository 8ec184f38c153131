"""A lap on disk: the run folder."""

import itertools
import json
import re
import zipfile
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from lapopt.arrays import Array
from lapopt.errors import InputError, SolveError
from lapopt.files import PathLike, atomic_files, read_text, refuse_files
from lapopt.lap import Lap
from lapopt.optimize.layout import Layout
from lapopt.optimize.mesh import Mesh
from lapopt.optimize.scheme import SCHEMES
from lapopt.optimize.trajectory import Prices, Trajectory
from lapopt.output.tables import write_columns
from lapopt.problem import load_problem
from lapopt.schema import read_toml
from lapopt.track.load import load_track

FORMAT_VERSION = 1
# The summary comes last: a folder that has one is complete.
RUN_FILES = (
    "track.npz",
    "vehicle.fmu",
    "problem.toml",
    "lap.npz",
    "lap.csv",
    "lap.png",
    "summary.json",
)
FAILURE_FILES = ("last_iterate.csv", "failure.json")


def fresh_folder(*words: str, parent: PathLike = "results") -> Path:
    """A path in `parent`, named after `words`, that does not exist yet."""
    stem = "-".join(re.sub(r"[^\w.-]+", "_", word)[:60] for word in words).lstrip(".")
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(path for name in names if not (path := Path(parent, name)).exists())


def refuse_occupied(folder: PathLike, overwrite: bool = False) -> None:
    """Raise InputError if a run could not be saved there; call it before a long solve."""
    refuse_files(folder, RUN_FILES, overwrite)


def save_run(lap: Lap, folder: PathLike, overwrite: bool = False, picture: bool = True) -> Path:
    with atomic_files(folder, RUN_FILES, overwrite) as scratch:
        lap.track.save(scratch / "track.npz")
        (scratch / "problem.toml").write_text(tomli_w.dumps(lap.problem_table), encoding="utf-8")
        if "fmu" in lap.problem_table["vehicle"]:
            (scratch / "vehicle.fmu").write_bytes(lap.problem.vehicle.archive.data)  # type: ignore[attr-defined]
        np.savez(scratch / "lap.npz", allow_pickle=False, **_arrays(lap))
        write_columns(scratch / "lap.csv", lap.columns())
        if picture:
            lap.plot().savefig(scratch / "lap.png", pil_kwargs={"compress_level": 1})
        _write_json(scratch / "summary.json", {**lap.summary, "format_version": FORMAT_VERSION})
    if (Path(folder) / "failure.json").exists():
        # An earlier failure's files would contradict this result.
        for name in FAILURE_FILES:
            Path(folder, name).unlink(missing_ok=True)
    return Path(folder)


def save_failure(error: SolveError, folder: PathLike) -> Path:
    """Keep a failed solve's last iterate, under names that no result has, and never beside one."""
    target = Path(folder)
    if any((target / name).exists() for name in RUN_FILES + FAILURE_FILES):
        target = fresh_folder(target.resolve().name, "failed", parent=target.resolve().parent)
    with atomic_files(target, FAILURE_FILES) as scratch:
        if error.last_iterate:
            write_columns(scratch / "last_iterate.csv", error.last_iterate)
        _write_json(scratch / "failure.json", error.to_json())
    return target


def load_lap(run: PathLike | Lap) -> Lap:
    """Open a run folder. Raises InputError if it is none, is damaged or is too new."""
    if isinstance(run, Lap):
        return run
    folder = Path(run).parent if Path(run).name in RUN_FILES else Path(run)
    if not (folder / "summary.json").is_file():
        failed = (folder / "failure.json").is_file()
        cause = (
            "this solve failed, so it has no lap"
            if failed
            else "not a run folder: it has no summary.json"
        )
        raise InputError(cause, run)
    file = folder / "summary.json"
    try:
        summary = json.loads(read_text(file))
        if (version := summary.pop("format_version")) > FORMAT_VERSION:
            raise InputError(f"run format {version} needs a newer version of lapopt", file)
        with np.load(file := folder / "lap.npz", allow_pickle=False) as stored:
            return _lap(dict(stored), summary, folder.resolve())
    except (
        OSError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        EOFError,
        zipfile.BadZipFile,
    ) as error:
        raise InputError(f"the file is missing or damaged ({error})", file) from error


def _write_json(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def _arrays(lap: Lap) -> dict[str, Array]:
    layout, mesh, trajectory = lap.layout, lap.layout.mesh, lap.trajectory
    header = {
        "units": dict(lap.units),
        "variables": trajectory.names,
        "states": trajectory.states,
        "scheme": mesh.scheme.name,
        "periodic": mesh.periodic,
        "from_rest": mesh.from_rest,
        "barrier": layout.barrier,
        "pad": layout.pad,
    }
    return {
        "header": np.array(json.dumps(header)),
        "channels": np.array([lap[name] for name in lap.units]),
        "breaks": mesh.breaks,
        "pace": layout.pace,
        "smoothing": layout.smoothing,
        "values": trajectory.values,
        **{f"{f.name}_prices": getattr(trajectory.prices, f.name) for f in fields(Prices)},
    }


def _lap(arrays: dict[str, Array], summary: dict[str, Any], folder: Path) -> Lap:
    header = json.loads(str(arrays["header"]))
    mesh = Mesh(
        arrays["breaks"], SCHEMES[header["scheme"]], header["periodic"], header["from_rest"]
    )
    prices = Prices(*(arrays[f"{field.name}_prices"] for field in fields(Prices)))
    track = load_track(folder / "track.npz")
    return Lap(
        dict(zip(header["units"], arrays["channels"], strict=True)),
        header["units"],
        summary,
        track,
        Layout(mesh, arrays["pace"], arrays["smoothing"], header["barrier"], header["pad"]),
        Trajectory(mesh, arrays["values"], tuple(header["variables"]), header["states"], prices),
        read_toml(folder / "problem.toml"),
        partial(load_problem, folder / "problem.toml", {"track": track}),
    )
