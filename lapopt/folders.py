"""Writing several files into a folder: all of them or none, whatever disturbs it."""

import itertools
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from lapopt.disk import flush, flush_names
from lapopt.errors import InputError, OccupiedError
from lapopt.files import PathLike, atomic_path, cannot_write, refuse_existing

RESULTS = "results"
# Users give their own inputs these names of a run's files. Only beside a lap are they ours.
_RUN_INPUTS, _RUN_OUTPUTS = (
    ("problem.toml", "track.npz", "vehicle.fmu"),
    ("lap.npz", "summary.json"),
)


def refuse_unwritable(folder: PathLike) -> None:
    """Raise InputError if `folder` could be neither written nor made."""
    nearest = next(path for path in (Path(folder), *Path(folder).parents) if path.exists())
    if not nearest.is_dir():
        raise InputError("this is a file, and a folder is needed", nearest)
    if os.name == "posix" and not os.access(nearest, os.W_OK):
        raise InputError("cannot write here (the folder is read-only)", nearest.resolve())


def refuse_files(folder: PathLike, names: Sequence[str], overwrite: bool = False) -> None:
    """Raise InputError if `atomic_files` could not write `names`; call it before long work."""
    refuse_unwritable(folder)
    recover_files(folder, names)
    _refuse_taken(Path(folder), names, overwrite)


@contextmanager
def atomic_files(folder: PathLike, names: Sequence[str], overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch folder whose files `names` move into `folder`: all of them, or none.

    Other files of the folder stay. The last name marks a complete set: it goes first and comes
    back last, so that a mixture of old and new files never looks whole.
    """
    target = Path(folder)
    refuse_files(folder, names, overwrite)
    if not target.exists():
        with atomic_path(folder) as scratch:
            scratch.mkdir()
            yield scratch
        return
    try:
        with tempfile.TemporaryDirectory(dir=target, prefix=".", suffix=".part") as name:
            yield Path(name)
            flush(Path(name))
            with _consistent(target, names):
                _refuse_taken(target, names, overwrite)
                _exchange(Path(name), target, names)
    except OSError as error:
        raise cannot_write(folder, error) from error


def recover_files(folder: PathLike, names: Sequence[str]) -> None:
    """Put back the files that a process was replacing when it was killed. Raises InputError."""
    if _backup(Path(folder), names).is_dir():
        try:
            with _consistent(Path(folder), names):
                pass
        except OSError as error:
            raise cannot_write(folder, error) from error


def save_fresh(save: Callable[[Path], Path], *words: str, parent: PathLike = RESULTS) -> Path:
    """Call `save` on a new folder in `parent` that is named after `words`."""
    stem = "-".join(re.sub(r"[^\w.-]+", "_", word)[:40] for word in words).strip(".")
    for number in itertools.count(1):
        folder = Path(parent, f"{stem}-{number}" if number > 1 else stem)
        if not folder.exists():
            with suppress(OccupiedError):  # Another process was quicker.
                return save(folder)
    raise AssertionError


def _refuse_taken(folder: Path, names: Sequence[str], overwrite: bool) -> None:
    for path in (folder / name for name in reversed(names)):
        if path.is_dir():
            raise InputError("this is a folder, and a file must be written here", path)
        if _is_users_input(path):
            raise OccupiedError("a run would replace this input; choose another folder", path)
        refuse_existing(path, overwrite)


def _is_users_input(path: Path) -> bool:
    is_of_run = any(path.with_name(name).exists() for name in _RUN_OUTPUTS)
    return path.name in _RUN_INPUTS and path.exists() and not is_of_run


@contextmanager
def _consistent(folder: Path, names: Sequence[str]) -> Iterator[None]:
    """Keep other processes out, and undo an unfinished exchange before and after the block."""
    from filelock import FileLock

    with FileLock(lock := folder / ".lapopt-lock"):
        try:
            _roll_back(folder, names)
            yield
        finally:
            _roll_back(folder, names)
            with suppress(OSError):
                lock.unlink()


def _exchange(scratch: Path, folder: Path, names: Sequence[str]) -> None:
    """The old files wait in the backup until the new ones are in. One rename then discards it."""
    backup = _backup(folder, names)
    for name in reversed(names):
        (backup / name).parent.mkdir(parents=True, exist_ok=True)
        if (folder / name).exists():
            (folder / name).replace(backup / name)
        else:
            (backup / f"{name}.absent").touch()
    flush_names(_parents(backup, names) | _parents(folder, names))
    for name in names:
        if (scratch / name).exists():
            (folder / name).parent.mkdir(exist_ok=True)
            (scratch / name).replace(folder / name)
    flush_names(_parents(folder, names))
    backup.replace(scratch / backup.name)
    flush_names([folder])


def _roll_back(folder: Path, names: Sequence[str]) -> None:
    backup = _backup(folder, names)
    kept = [name for name in names if (backup / name).exists()]
    for name in reversed(names):
        if name in kept or (backup / f"{name}.absent").exists():
            (folder / name).unlink(missing_ok=True)
    for name in kept:
        (backup / name).replace(folder / name)
    flush_names(_parents(folder, kept))
    shutil.rmtree(backup, ignore_errors=True)


def _parents(folder: Path, names: Sequence[str]) -> set[Path]:
    return {(folder / name).parent for name in names}


def _backup(folder: Path, names: Sequence[str]) -> Path:
    return folder / f".{names[-1]}.old"
