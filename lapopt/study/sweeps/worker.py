"""A local worker process. It talks over its standard streams, and so opens no port."""

import os
import pickle
import signal
import sys
import threading
from contextlib import suppress
from importlib import import_module
from queue import SimpleQueue
from typing import BinaryIO

from lapopt.streams import private_streams


def serve() -> None:
    """Answer each pickled list of `solve_point`'s arguments with the pickled outcome."""
    # Ctrl-C reaches the whole process group, and is the parent's to act on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    source, answers = private_streams()
    requests: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(source, requests), daemon=True).start()
    job = import_module("lapopt.study.sweeps.job")
    with suppress(BrokenPipeError):
        while True:
            pickle.dump(job.solve_point(*pickle.loads(requests.get())), answers)
            answers.flush()


def _listen(source: BinaryIO, requests: "SimpleQueue[bytes]") -> None:
    """The input ends when the parent does, however that died. Then stop, even within a solve."""
    try:
        while True:
            requests.put(pickle.load(source))
    finally:
        os._exit(0)


if __name__ == "__main__":
    try:
        serve()
    except Exception:
        sys.excepthook(*sys.exc_info())
    # An orderly shutdown would wait for the input, which the listener holds.
    os._exit(1)
