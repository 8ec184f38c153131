"""Reading users' files, and writing so that nothing is ever left half-written."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from lapopt.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]
MAX_TEXT_BYTES = 200_000_000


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


def refuse_existing(path: PathLike, overwrite: bool = False) -> None:
    """Raise InputError if writing to `path` would replace something. An empty folder is free."""
    target = Path(path)
    occupied = any(target.iterdir()) if target.is_dir() else target.exists()
    if occupied and not overwrite:
        raise InputError("already exists; choose another name or ask for --overwrite", path)


@contextmanager
def atomic_path(path: PathLike, overwrite: bool = False) -> Iterator[Path]:
    """Yield a temporary path, with the same suffix, that becomes `path` if the block succeeds.

    The block may create a file or a folder there. `overwrite` only ever replaces a file.
    """
    target = Path(path).resolve()
    refuse_existing(path, overwrite)
    temporary = target.with_name(f".{target.stem}-{uuid.uuid4().hex[:8]}.part{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        refuse_existing(path, overwrite)
        if temporary.is_dir() and target.is_dir():
            target.rmdir()
        temporary.replace(target)
    except OSError as error:
        raise InputError(f"cannot write here ({error.strerror or error})", path) from error
    finally:
        if temporary.is_dir():
            shutil.rmtree(temporary, ignore_errors=True)
        elif temporary.exists():
            temporary.unlink()


def refuse_files(folder: PathLike, names: Sequence[str], overwrite: bool = False) -> None:
    """Raise InputError if `folder` is a file, or holds one of `names` that may not be replaced."""
    if Path(folder).exists() and not Path(folder).is_dir():
        raise InputError("this is a file, and a folder is needed", folder)
    for name in reversed(names):
        refuse_existing(Path(folder, name), overwrite)


@contextmanager
def atomic_files(folder: PathLike, names: Sequence[str], overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch folder whose files `names` move into `folder` if the block succeeds.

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
            refuse_files(folder, names, overwrite)
            for file in reversed(names):
                (target / file).unlink(missing_ok=True)
            for file in names:
                if Path(name, file).exists():
                    Path(name, file).replace(target / file)
    except OSError as error:
        raise InputError(f"cannot write here ({error.strerror or error})", folder) from error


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
