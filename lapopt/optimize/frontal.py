"""Hand IPOPT the frontal linear solver of frontal.c, through its hook for MA27 libraries."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from lapopt.arrays import Array
from lapopt.native.compiler import load_library

# Without a compiler IPOPT's own MUMPS gives the same steps, only more slowly.
MUMPS: dict[str, Any] = {"linear_solver": "mumps"}


@cache
def frontal_library() -> ctypes.CDLL | None:
    source = Path(__file__).with_name("frontal.c").read_text(encoding="utf-8")
    return load_library(source, flags=("-O3",))


@contextmanager
def linear_solver(order: Array, multipliers: int) -> Iterator[dict[str, Any]]:
    """IPOPT's options for one solve in this thread.

    `order` is the order in which to eliminate the unknowns of IPOPT's step equations. Those are
    numbered: free variables, slacks, equality multipliers, inequality multipliers.
    Knowing how many `multipliers` there are, it can give up early on the wrong inertia.
    """
    library = frontal_library()
    if library is None:
        yield MUMPS
        return
    indices = np.ascontiguousarray(order, dtype=np.intc)
    library.set_order(ctypes.c_void_p(indices.ctypes.data), len(indices))
    library.set_multipliers(multipliers)
    try:
        yield {
            "linear_solver": "ma27",
            "hsllib": library._name,
            "linear_system_scaling": "none",
            "ma27_pivtol": 1e-6,
            "ma27_pivtolmax": 0.1,
            "ma27_liw_init_factor": 1.5,
            "ma27_la_init_factor": 1.5,
        }
    finally:
        library.set_order(None, 0)
