"""The standard streams of a worker process."""

import os
from typing import BinaryIO


def private_streams() -> tuple[BinaryIO, BinaryIO]:
    """Take standard input and output for the worker's own messages.

    Other code then reads nothing and prints to standard error. On Windows, loading NumPy would
    otherwise hang while a thread waits on standard input (numpy/numpy#24290).
    """
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, replies
