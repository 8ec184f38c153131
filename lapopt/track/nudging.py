"""The least smooth change to an offset w(s) that keeps it within limits."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from lapopt.arrays import Array
from lapopt.track.banded import least_within, stencil_matrix
from lapopt.track.smoothing import Basis

_MOST_STEPS = 6


class Limits(NamedTuple):
    """Values that must not be negative, each at one of evenly spaced stations."""

    station: Array
    value: Array
    gradient: Array
    """By w at the station before, at the station itself and at the one after."""


def nudge(
    basis: Basis,
    cost: sparse.sparray,
    s: Array,
    limits: Callable[[Array], Limits],
    cushion: float,
) -> Array:
    """The B-spline weights c of least cᵀ cost c for which `limits(c)` hold, by Gauss-Newton steps.

    `s` holds the stations. The steps aim at values of `cushion`, so that they end above zero.
    If the limits cannot all hold, the result is a compromise.
    """
    count, lack = len(s) - basis.periodic, 0.0
    design, change = stencil_matrix(*basis.local(s[:count]), basis.size), np.zeros(basis.size)
    for _ in range(_MOST_STEPS):
        found = limits(change)
        if (found.value >= 0).all():
            break
        # Limits with more to spare than any has lacked are left to the next step, which is rare.
        lack = max(lack, -found.value.min())
        station, value, gradient = (part[found.value < lack + 2 * cushion] for part in found)
        first = station - 1 if basis.periodic else np.clip(station - 1, 0, count - 3)
        size = np.abs(gradient).sum(axis=1)
        rows = stencil_matrix(first, gradient / size[:, None], count) @ design
        change = least_within(cost, rows, rows @ change + (cushion - value) / size, basis.periodic)
    return change
