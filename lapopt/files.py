"""Reading users' files, and writing so that nothing is ever left half-written."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from lapopt.disk import flush, flush_names
from lapopt.errors import InputError, OccupiedError, suggest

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
    except ValueError as error:
        raise InputError(f"not a file's name ({error})", path) from error


def refuse_existing(path: PathLike, overwrite: bool = False) -> None:
    """Raise InputError if writing to `path` would replace something. An empty folder is free.

    `overwrite` only ever frees a file.
    """
    target = Path(path)
    if target.exists() and not (target.is_file() or target.is_dir()):
        raise InputError("this is a device or a pipe, and a file is needed", path)
    if target.is_dir() and any(target.iterdir()):
        raise OccupiedError("this is a folder that holds files; choose another name", path)
    if target.is_file() and not overwrite:
        raise OccupiedError("already exists; choose another name or ask for --overwrite", path)


@contextmanager
def atomic_path(path: PathLike, overwrite: bool = False) -> Iterator[Path]:
    """Yield a temporary path, with the same suffix, that becomes `path` if the block succeeds.

    The block may create a file or a folder there. That is on the disk before it takes the name.
    """
    target = Path(path).resolve()
    refuse_existing(path, overwrite)
    temporary = target.with_name(f".{target.stem[:40]}-{uuid.uuid4().hex[:8]}.part{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        flush(temporary)
        refuse_existing(path, overwrite)
        if temporary.is_dir() and target.is_dir():
            target.rmdir()
        temporary.replace(target)
        flush_names([target.parent])
    except OSError as error:
        # Another process may have taken the name since the last look.
        refuse_existing(path, overwrite)
        raise cannot_write(path, error) from error
    finally:
        shutil.rmtree(temporary, ignore_errors=True)
        with suppress(OSError):
            temporary.unlink()


def cannot_write(path: PathLike, error: OSError) -> InputError:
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
