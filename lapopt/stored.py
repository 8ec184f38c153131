"""What lapopt's stored files have in common: JSON, NPZ, format versions and damage."""

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.files import PathLike

# Those of a run folder. The summary comes last: a folder that has one is complete.
RUN_FILES = (
    "track.npz",
    "vehicle.fmu",
    "problem.toml",
    "lap.npz",
    "lap.csv",
    "lap.png",
    "summary.json",
)
MAX_UNPACKED_BYTES = 2_000_000_000
_BAD_CONTENT = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RuntimeError)
_BAD_ARCHIVE = (EOFError, MemoryError, zipfile.BadZipFile, zlib.error)


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def read_arrays(path: PathLike) -> dict[str, Array]:
    """The arrays of an NPZ file whose checksums hold. Call it within `reading`."""
    with Path(path).open("rb") as stream, zipfile.ZipFile(stream) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"unpacks to over {MAX_UNPACKED_BYTES / 1e9:g} GB", path)
        if broken := archive.testzip():
            raise ValueError(f"the checksum of {broken} is wrong")
        stream.seek(0)
        return dict(np.load(stream, allow_pickle=False))


def refuse_newer(version: Any, known: int, path: PathLike | None) -> None:
    """Raise InputError unless this version of lapopt reads a file's format version."""
    if type(version) is not int:
        raise InputError(f"expected a whole number, not {version!r:.20}", path, "format_version")
    if version > known:
        cause = f"format {version} needs a newer version of lapopt; this one reads up to {known}"
        raise InputError(cause, path)


@contextmanager
def reading(path: PathLike, kind: str) -> Iterator[None]:
    """Turn whatever a damaged file raises in the block into an InputError that names it."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read the file ({error.strerror or error})", path) from error
    except (*_BAD_CONTENT, *_BAD_ARCHIVE) as error:
        detail = f"no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"this is damaged, or is not {kind} ({detail})", path) from error
