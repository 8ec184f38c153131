"""Slow fits, kept by the content of their inputs."""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from lapopt.errors import InputError
from lapopt.files import cache_dir
from lapopt.track.storage import read_track
from lapopt.track.track import Track


def sha256(path: Path) -> str:
    """The hash of a file's content. Raises InputError if it cannot be read."""
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"cannot read the file ({error.strerror})", path) from error


def cached(inputs: Iterable[Path], settings: object, fit: Callable[[], Track]) -> Track:
    """The stored result of `fit` for these files, settings and fitting code, or else a new one."""
    code = sorted(Path(__file__).parent.rglob("*.py"))
    key = hashlib.sha256(repr([settings, *map(sha256, [*inputs, *code])]).encode()).hexdigest()
    path = cache_dir("fits") / f"{key[:32]}.npz"
    with suppress(InputError):
        return read_track(path)
    track = fit()
    with suppress(InputError):  # A cache that cannot be written only costs time.
        track.save(path, overwrite=True)
    return track
