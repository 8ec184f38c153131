"""Compile C into shared libraries, cached by content."""

import ctypes
import hashlib
import importlib.util
import logging
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from lapopt.files import cache_dir

SUFFIX = {"win32": ".dll", "darwin": ".dylib"}.get(sys.platform, ".so")
# Clang for MSVC refuses these two, and no compiler on Windows needs them.
_POSIX_ONLY = ("-fPIC", "-lm") if os.name == "posix" else ()
EXPORT = """
#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT __attribute__((visibility("default")))
#endif
"""


def compilers() -> list[list[str]]:
    """The commands of the C compilers to try. LAPOPT_CC names one, or is `none`."""
    if chosen := os.environ.get("LAPOPT_CC", "").strip():
        return [] if chosen == "none" else [_words(chosen)]
    found = [[path] for name in ("cc", "gcc", "clang") if (path := shutil.which(name))]
    has_zig = importlib.util.find_spec("ziglang") is not None
    return found + [[sys.executable, "-m", "ziglang", "cc"]] * has_zig


def cached_library(
    content: str, source: Callable[[], str] | None = None, flags: Sequence[str] = ("-O1",)
) -> Path | None:
    """The library that `content` identifies, built on a miss. None if it cannot be had.

    `content` is the C source itself, unless `source` is given to generate that on demand. In the
    source, EXPORT marks public functions.
    """
    if os.environ.get("LAPOPT_CC") == "none":
        return None
    key = _digest(f"{content}{flags}{sys.platform}{platform.machine()}".encode())
    try:
        return _intact(key) or _build(key, source or (lambda: content), flags)
    except OSError as error:
        _warn(f"cannot use the cache {cache_dir('kernels')} ({error.strerror}); see LAPOPT_CACHE")
        return None


def load_library(
    content: str, source: Callable[[], str] | None = None, flags: Sequence[str] = ("-O1",)
) -> ctypes.CDLL | None:
    """`cached_library`, loaded."""
    path = cached_library(content, source, flags)
    try:
        return ctypes.CDLL(str(path)) if path else None
    except OSError:
        _warn(f"cannot load libraries from {cache_dir('kernels')}; see LAPOPT_CACHE")
        return None


def _words(command: str) -> list[str]:
    """A program's path may hold spaces and apostrophes, so it is split only if it is none."""
    with suppress(ValueError):
        if not shutil.which(command):
            return [word.strip('"') for word in shlex.split(command, posix=os.name == "posix")]
    return [command]


@cache
def _warn(cause: str) -> None:
    """Once for each cause: the answers stay the same, so only the user's time is at stake."""
    logging.getLogger("lapopt").warning("warning: running slowly, without compiled code: %s", cause)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


def _intact(key: str) -> Path | None:
    # A file's name ends in the hash of its bytes, since loading a damaged library can crash.
    for path in cache_dir("kernels").glob(f"{key}-*{SUFFIX}"):
        if path.stem.endswith(_digest(path.read_bytes())):
            return path
    return None


def _build(key: str, source: Callable[[], str], flags: Sequence[str]) -> Path | None:
    if not compilers():
        return None
    folder = cache_dir("kernels")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        file, built = Path(scratch, "source.c"), Path(scratch, f"library{SUFFIX}")
        file.write_text(EXPORT + source(), encoding="utf-8")
        options = [*flags, "-shared", "-fno-math-errno", "-o", str(built), str(file), *_POSIX_ONLY]
        # One that is found need not work: macOS has a `cc` that only offers to install one.
        if not any(_succeeds([*compiler, *options]) for compiler in compilers()):
            _warn(f"the C compiler {compilers()[0][0]} failed; see LAPOPT_CC")
            return None
        # Another process may have built it meanwhile, and Windows replaces no loaded library.
        name = f"{key}-{_digest(built.read_bytes())}{SUFFIX}"
        return _intact(key) or built.replace(folder / name)


def _succeeds(command: list[str]) -> bool:
    try:
        return subprocess.run(command, capture_output=True).returncode == 0
    except OSError:
        return False
