"""Compile C into shared libraries, cached by content."""

import ctypes
import hashlib
import importlib.util
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from lapopt.files import cache_dir

SUFFIX = {"win32": ".dll", "darwin": ".dylib"}.get(sys.platform, ".so")
EXPORT = """
#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT __attribute__((visibility("default")))
#endif
"""


def find_compiler() -> list[str] | None:
    """The command of a C compiler. LAPOPT_CC names one, or switches compiling off as `none`."""
    if chosen := os.environ.get("LAPOPT_CC"):
        return None if chosen == "none" else shlex.split(chosen, posix=os.name == "posix")
    for name in ("cc", "gcc", "clang"):
        if found := shutil.which(name):
            return [found]
    return [sys.executable, "-m", "ziglang", "cc"] if importlib.util.find_spec("ziglang") else None


def compile_library(source: str, target: Path, flags: Sequence[str] = ("-O1",)) -> bool:
    """Build `source`, in which EXPORT marks public functions. False if no compiler can."""
    compiler = find_compiler()
    if compiler is None:
        return False
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "source.c")
        file.write_text(EXPORT + source, encoding="utf-8")
        common = ["-shared", "-fPIC", "-fno-math-errno", "-o", str(target), str(file), "-lm"]
        try:
            return subprocess.run([*compiler, *flags, *common], capture_output=True).returncode == 0
        except OSError:
            return False


def cached_library(
    content: str, source: Callable[[], str] | None = None, flags: Sequence[str] = ("-O1",)
) -> Path | None:
    """The library that `content` identifies, built on a miss. None if it cannot be had.

    `content` is the C source itself, unless `source` is given to generate that on demand.
    """
    if os.environ.get("LAPOPT_CC") == "none":
        return None
    key = _digest(f"{content}{flags}{sys.platform}{platform.machine()}".encode())
    try:
        return _intact(key) or _build(key, source or (lambda: content), flags)
    except OSError:
        return None


def load_library(
    content: str, source: Callable[[], str] | None = None, flags: Sequence[str] = ("-O1",)
) -> ctypes.CDLL | None:
    """`cached_library`, loaded."""
    path = cached_library(content, source, flags)
    with suppress(OSError):
        return ctypes.CDLL(str(path)) if path else None
    return None


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


def _intact(key: str) -> Path | None:
    # A file's name ends in the hash of its bytes, since loading a damaged library can crash.
    for path in cache_dir("kernels").glob(f"{key}-*{SUFFIX}"):
        if path.stem.endswith(_digest(path.read_bytes())):
            return path
    return None


def _build(key: str, source: Callable[[], str], flags: Sequence[str]) -> Path | None:
    if find_compiler() is None:
        return None
    folder = cache_dir("kernels")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        built = Path(scratch, f"library{SUFFIX}")
        if not compile_library(source(), built, flags):
            return None
        return built.replace(folder / f"{key}-{_digest(built.read_bytes())}{SUFFIX}")
