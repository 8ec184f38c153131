"""End the worker if the FMU does not come back from a call."""

import faulthandler
import math
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

# The caller finds this in the log. It is how `faulthandler` begins its report, too.
LAST_WORDS = "Timeout ("
_TICK = 0.25


class Watchdog:
    """Counts ticks and not the clock, so that a suspended process is not taken for a hung one."""

    def __init__(self) -> None:
        self._timeout = self._left = math.inf
        threading.Thread(target=self._watch, daemon=True).start()

    def feed(self) -> None:
        self._left = self._timeout

    @contextmanager
    def watching(self, timeout: float) -> Iterator[None]:
        self._timeout = self._left = timeout
        try:
            yield
        finally:
            self._timeout = self._left = math.inf

    @contextmanager
    def watching_load(self, timeout: float) -> Iterator[None]:
        """Loading a library holds the interpreter's lock, so a thread in C has to watch that."""
        faulthandler.dump_traceback_later(timeout, exit=True)
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()

    def _watch(self) -> None:
        while self._left >= 0:
            time.sleep(_TICK)
            self._left -= _TICK
        os.write(2, f"\n{LAST_WORDS}{self._timeout} s)\n".encode())
        os._exit(1)
