"""Reading users' files, and writing so that nothing is ever left half-written."""

import itertools
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from lapopt.errors import InputError, OccupiedError, suggest

PathLike: TypeAlias = str | os.PathLike[str]
MAX_TEXT_BYTES = 200_000_000
RESULTS = "results"


def read_text(path: PathLike, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """The content of a UTF-8 text file. Raises InputError if it is unreadable or too large."""
    try:
        if Path(path).stat().st_size > max_bytes:
            raise InputError(f"the file is larger than the limit of {max_bytes / 1e6:g} MB", path)
        return Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read the file ({error.strerror})", path) from error
    except UnicodeDecodeError as error:
        cause = "this is not UTF-8 text; save the file as UTF-8"
        raise InputError(cause, path, f"byte {error.start}") from error
    except ValueError as error:
        raise InputError(f"not a file's name ({error})", path) from error


def refuse_existing(path: PathLike, overwrite: bool = False) -> None:
    """Raise InputError if writing to `path` would replace something. An empty folder is free."""
    target = Path(path)
    occupied = any(target.iterdir()) if target.is_dir() else target.exists()
    if occupied and not overwrite:
        raise OccupiedError("already exists; choose another name or ask for --overwrite", path)


@contextmanager
def atomic_path(path: PathLike, overwrite: bool = False) -> Iterator[Path]:
    """Yield a temporary path, with the same suffix, that becomes `path` if the block succeeds.

    The block may create a file or a folder there. `overwrite` only ever replaces a file.
    """
    target = Path(path).resolve()
    refuse_existing(path, overwrite)
    temporary = target.with_name(f".{target.stem[:40]}-{uuid.uuid4().hex[:8]}.part{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        refuse_existing(path, overwrite)
        if temporary.is_dir() and target.is_dir():
            target.rmdir()
        temporary.replace(target)
    except OSError as error:
        # Another process may have taken the name since the last look.
        refuse_existing(path, overwrite)
        raise _unwritable(path, error) from error
    finally:
        shutil.rmtree(temporary, ignore_errors=True)
        with suppress(OSError):
            temporary.unlink()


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
            with _consistent(target, names):
                _refuse_taken(target, names, overwrite)
                _exchange(Path(name), target, names)
    except OSError as error:
        raise _unwritable(folder, error) from error


def recover_files(folder: PathLike, names: Sequence[str]) -> None:
    """Put back the files that a process was replacing when it was killed. Raises InputError."""
    if _backup(Path(folder), names).is_dir():
        try:
            with _consistent(Path(folder), names):
                pass
        except OSError as error:
            raise _unwritable(folder, error) from error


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
    for name in reversed(names):
        if (folder / name).is_dir():
            raise InputError("this is a folder, and a file must be written here", folder / name)
        refuse_existing(folder / name, overwrite)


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
    for name in names:
        if (scratch / name).exists():
            (folder / name).parent.mkdir(exist_ok=True)
            (scratch / name).replace(folder / name)
    backup.replace(scratch / backup.name)


def _roll_back(folder: Path, names: Sequence[str]) -> None:
    backup = _backup(folder, names)
    kept = [name for name in names if (backup / name).exists()]
    for name in reversed(names):
        if name in kept or (backup / f"{name}.absent").exists():
            (folder / name).unlink(missing_ok=True)
    for name in kept:
        (backup / name).replace(folder / name)
    shutil.rmtree(backup, ignore_errors=True)


def _backup(folder: Path, names: Sequence[str]) -> Path:
    return folder / f".{names[-1]}.old"


def _unwritable(path: PathLike, error: OSError) -> InputError:
    return InputError(f"cannot write here ({error.strerror or error})", path)


def cache_dir(section: str) -> Path:
    """A folder of the per-user cache, which LAPOPT_CACHE moves. It may not exist yet."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("LAPOPT_CACHE") or user_cache_path("lapopt")) / section


def bundled(kind: str) -> dict[str, Path]:
    """The bundled `tracks`, `vehicles` or `problems`, by name."""
    package = Path(__file__).parent
    # A checkout keeps them at its top, where they are edited; a wheel holds them inside.
    root = package / "data" if (package / "data").is_dir() else package.parent
    return {path.stem: path for path in sorted((root / kind).glob("*.toml"))}


def file_or_bundled(source: PathLike, kind: str) -> Path:
    """The file `source`, or the bundled one of that name. Raises InputError if there is neither."""
    names, path = bundled(kind), Path(source)
    if path.is_file():
        return path
    # `KIND/NAME.toml` is how a checkout names it, and works from an installed copy too.
    name = path.stem.lower()
    if name in names and path.as_posix().lower() in (name, f"{kind}/{name}.toml"):
        return names[name]
    raise InputError(f"no such {kind[:-1]} file or name. {suggest(name, names)}", source)
