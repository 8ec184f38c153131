"""The caller's end of the process that an FMU runs in, so that it cannot take the caller down."""

import os
import pickle
import shutil
import signal
import subprocess
import tempfile
import threading
import weakref
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from lapopt.fmi.archive import Archive
from lapopt.fmi.faults import FmuCrash, FmuError
from lapopt.fmi.host.messages import Ports, Setup
from lapopt.fmi.host.watchdog import LAST_WORDS
from lapopt.streams import start_worker

_LOG, _LOG_TAIL_BYTES, _MOST_LOG_BYTES = "lapopt-worker.log", 4000, 1_000_000


class Worker:
    """Starts its process on the first call, and again after the FMU has ended it."""

    def __init__(self, archive: Archive) -> None:
        self._archive, self._lock = archive, threading.Lock()
        self._process: _Process | None = None
        self.seconds_in_fmu = 0.0
        """The CPU time of all calls of the FMU's evaluation functions so far."""
        self.last_fault = ""
        """Why the FMU last failed at a point, with its own last message."""

    @property
    def process_id(self) -> int | None:
        return self._process.child.pid if self._process else None

    def call(
        self, function: str, setup: Setup, ports: Ports, timeout: float, *arguments: Any
    ) -> Any:
        """A function of `host.derivatives`. Raises FmuError, and FmuCrash after a second crash."""
        with self._lock:
            with suppress(FmuCrash):
                return self._call(function, setup, ports, timeout, arguments)
            return self._call(function, setup, ports, timeout, arguments)

    def _call(self, function: str, setup: Setup, ports: Ports, timeout: float, rest: tuple) -> Any:
        process, self._process = self._process or _Process(self._archive), None
        changed = None if setup.key == process.setup_key else setup
        try:
            reply = process.exchange((function, changed, ports, timeout, rest))
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            raise self._ending(process, timeout) from error
        except BaseException:
            process.close()
            raise
        if isinstance(reply, FmuError):
            said = _quoted(process.log())
            process.close()
            raise FmuError(reply.cause + said, self._archive.path)
        self._process, process.setup_key = process, setup.key
        result, fault, seconds = reply
        self.seconds_in_fmu += seconds
        if fault:
            self.last_fault = fault + _quoted(process.log())
        return result

    def _ending(self, process: "_Process", timeout: float) -> FmuError:
        with suppress(subprocess.TimeoutExpired):
            process.child.wait(5)
        log, code, path = process.log(), process.child.returncode, self._archive.path
        process.close()
        if LAST_WORDS in log:
            cause = (
                f"the FMU hangs: no answer in {timeout:g} s (if it is only slow, raise `timeout`)"
            )
            return FmuError(cause + _quoted(log.partition(LAST_WORDS)[0]), path)
        how = signal.strsignal(-code) if code and code < 0 else f"exit status {code}"
        return FmuCrash(f"the FMU crashed ({how}){_quoted(log)}", path)


class _Process:
    """A worker process with its own unpacked copy of the FMU."""

    def __init__(self, archive: Archive) -> None:
        folder = Path(tempfile.mkdtemp(prefix="lapopt-fmu-"))
        self._log, self.setup_key = folder / _LOG, None  # type: Path, str | None
        try:
            archive.unpack(folder)
            with self._log.open("ab") as log:
                self.child = start_worker("lapopt.fmi.host", str(folder), stderr=log, cwd=folder)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        self._unsent = [archive.description.binary]
        self.close = weakref.finalize(self, _close, self.child, folder, os.getpid())

    def exchange(self, request: tuple) -> Any:
        assert self.child.stdin and self.child.stdout
        if self._log.stat().st_size > _MOST_LOG_BYTES:
            os.truncate(self._log, 0)
        for message in (*self._unsent, request):
            pickle.dump(message, self.child.stdin, pickle.HIGHEST_PROTOCOL)
        self._unsent = []
        self.child.stdin.flush()
        return pickle.load(self.child.stdout)

    def log(self) -> str:
        """The end of what the FMU has printed."""
        with suppress(OSError), self._log.open("rb") as file:
            if file.seek(max(0, file.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES)):
                file.readline()
            return file.read().decode(errors="replace")
        return ""


def worker_for(archive: Archive) -> Worker:
    """The worker that all setups of one FMU share. A forked process gets its own."""
    return _shared_worker(archive, os.getpid())


@lru_cache(maxsize=4)
def _shared_worker(archive: Archive, process_id: int) -> Worker:
    return Worker(archive)


def _close(child: subprocess.Popen[bytes], folder: Path, owner: int) -> None:
    if os.getpid() == owner:
        with suppress(OSError), child:
            child.kill()
        shutil.rmtree(folder, ignore_errors=True)


def _quoted(log: str) -> str:
    """The FMU's last message, for an error of ours."""
    lines = ["".join(filter(str.isprintable, line)).strip() for line in log.splitlines()]
    last = list(dict.fromkeys(filter(None, reversed(lines))))[:3]
    return f"; its last messages: {' | '.join(reversed(last))[-500:]}" if last else ""
