"""Waiting for the disk. Without that, a rename can reach it before the file's content does."""

import errno
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

# What a file system that has no such call answers, as some network and virtual ones do.
_UNSUPPORTED = (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS)


def flush(path: Path) -> None:
    """Put a file, or a folder with all that it holds, on the disk. Raises OSError."""
    for inner in path.rglob("*") if path.is_dir() else ():
        _sync(inner)
    _sync(path, drive_too=True)


def flush_names(folders: Iterable[Path]) -> None:
    """Put the renames in these folders on the disk, as far as the system allows."""
    for folder in folders:
        with suppress(OSError):
            _sync(folder)


def _sync(path: Path, drive_too: bool = False) -> None:
    # Windows flushes only what is open for writing, which a folder cannot be. NTFS logs renames.
    if sys.platform == "win32" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
        if sys.platform == "darwin" and drive_too:
            import fcntl

            # There fsync stops at the drive's own cache. This slow call empties all of that.
            with suppress(OSError):
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
    finally:
        os.close(descriptor)
