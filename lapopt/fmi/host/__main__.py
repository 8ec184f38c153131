"""Serve requests for one unpacked FMU, until the caller closes standard input.

Requests and replies are pickles on the standard streams. Whatever the FMU prints goes to standard
error, which the caller keeps in a file.
"""

import os
import pickle
import shutil
import signal
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from fmpy.fmi1 import FMICallException

from lapopt.fmi.faults import FmuError
from lapopt.fmi.host import derivatives
from lapopt.fmi.host.instance import Instance
from lapopt.fmi.host.messages import Binary, Ports, Setup
from lapopt.fmi.host.sampler import Sampler
from lapopt.fmi.host.watchdog import Watchdog
from lapopt.streams import private_streams


class Host:
    def __init__(self, folder: Path, binary: Binary) -> None:
        self._load = partial(Instance, folder, binary)
        self._instance: Instance | None = None
        self._samplers: dict[Ports, Sampler] = {}
        self._inputs: tuple[int, ...] = ()
        self._watchdog = Watchdog()

    def answer(
        self, function: str, setup: Setup | None, ports: Ports, timeout: float, arguments: tuple
    ) -> tuple[Any, str, float]:
        """The result of one of `derivatives`, the last fault, and the seconds inside the FMU."""
        if self._instance is None:
            with self._watchdog.watching_load(timeout):
                self._instance = self._load()
        self._instance.setup = setup or self._instance.setup
        if ports.inputs != self._inputs:
            self._inputs = ports.inputs
            self._instance.spoil()
        if ports not in self._samplers:
            self._samplers[ports] = Sampler(self._instance, ports, self._watchdog.feed)
        sampler = self._samplers[ports]
        sampler.begin()
        with self._watchdog.watching(timeout):
            result = getattr(derivatives, function)(sampler, *arguments)
        return result, sampler.fault, sampler.seconds


def serve(folder: Path, requests: BinaryIO, replies: BinaryIO) -> None:
    host = Host(folder, pickle.load(requests))
    while True:
        request = pickle.load(requests)
        try:
            reply: Any = host.answer(*request)
        except FmuError as error:
            reply = error
        except FMICallException as error:
            reply = FmuError(f"the FMU reports an error: {error}")
        pickle.dump(reply, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()


def leave(folder: Path) -> None:
    """Tidy up, since the caller may have been killed. The FMU's exit handlers could hang."""
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    np.seterr(all="ignore")
    requests, replies = private_streams()
    folder = Path(sys.argv[1])
    signal.signal(signal.SIGTERM, lambda *_: leave(folder))
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        serve(folder, requests, replies)
    leave(folder)


if __name__ == "__main__":
    main()
