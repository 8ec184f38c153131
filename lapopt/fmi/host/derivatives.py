"""Values, Jacobians and Hessians of an FMU, from whichever derivatives it can be trusted with.

A pattern is a Boolean matrix, and a sparse result has a column for each of its `np.nonzero`.
"""

import numpy as np

from lapopt.arrays import Array
from lapopt.fmi.host.messages import Method, Scales
from lapopt.fmi.host.sampler import Sampler


def values(sampler: Sampler, points: Array) -> Array:
    results = np.empty((len(points), sampler.ports.unknowns))
    for chunk in sampler.chunks(len(points), 1):
        results[chunk] = sampler.values(points[chunk, None])[:, 0]
    return results


def constants(sampler: Sampler) -> Array:
    """Unknowns that are fixed once the FMU is initialised, so that no point is needed."""
    return np.array(sampler.read())


def values_later(sampler: Sampler, points: Array, time: float) -> Array:
    """`values` with the FMU's clock moved on."""
    sampler.set_time(time)
    results = values(sampler, points)
    sampler.instance.spoil()
    return results


def jacobian(
    sampler: Sampler, points: Array, pattern: Array, scales: Scales, method: Method
) -> Array:
    if method == "differences":
        return differences(sampler, points, pattern, scales)[0]
    rows, columns = np.nonzero(pattern)
    forward = method == "directional"
    seeds, colour = _colours(pattern if forward else pattern.T)
    index = (colour[columns], rows) if forward else (colour[rows], sampler.among_varied(columns))
    derive, moves = sampler.directional if forward else sampler.adjoint, np.zeros(len(seeds), bool)
    moves[0] = True
    results = np.empty((len(points), len(rows)))
    for chunk in sampler.chunks(len(points), len(seeds)):
        visits = np.repeat(points[chunk, None], len(seeds), axis=1)
        results[chunk] = derive(visits, seeds if forward else seeds[None], moves)[:, *index]
    return results


def differences(sampler: Sampler, points: Array, pattern: Array, scales: Scales) -> Array:
    """The Jacobian by second-order differences, stacked on the gap between their two slopes.

    They are central, except beside a bound or where the FMU fails on one side.
    """
    rows, columns = np.nonzero(pattern)
    seeds, colour = _colours(pattern)
    results = np.empty((2, len(points), len(rows)))
    for chunk in sampler.chunks(len(points), 1 + 2 * len(seeds)):
        base = points[chunk]
        a = _inward_steps(base, scales, scales.step)
        b = np.where((base - a < scales.lower) | (base - a > scales.upper), 2 * a, -a)
        found = sampler.values(np.hstack([_visits(base, a, seeds), _visits(base, b, seeds)[:, 1:]]))
        a, b, change = a[:, columns], b[:, columns], found[:, 1:] - found[:, :1]
        first = change[:, colour[columns], rows] / a
        second = change[:, len(seeds) + colour[columns], rows] / b
        slope = (first * b - second * a) / (b - a)
        results[:, chunk] = np.where(np.isnan(slope), np.fmax(first, second), slope), first - second
    return results


def hessian(
    sampler: Sampler, points: Array, weights: Array, pattern: Array, scales: Scales, method: Method
) -> Array:
    """The Hessian of weights·unknowns on an upper triangular pattern, by differencing once more."""
    i, j = np.nonzero(pattern)
    results = np.empty((len(points), len(i)))
    if len(i):
        single = np.union1d(i, j)
        steps = 1 + len(single) + (0 if method == "adjoint" else len(i))
        size = 10 * scales.step if method == "differences" else scales.step
        for chunk in sampler.chunks(len(points), steps):
            h = _inward_steps(points[chunk], scales, size)
            results[chunk] = _HESSIANS[method](sampler, points[chunk], weights[chunk], h, i, j)
    return results


def _by_adjoints(sampler: Sampler, x: Array, weights: Array, h: Array, i: Array, j: Array) -> Array:
    moved, place = np.unique(j, return_inverse=True)
    visits = _visits(x, h, _units(x, moved))
    found = sampler.adjoint(visits, weights[:, None], np.ones(visits.shape[1], bool))
    entry = sampler.among_varied(i)
    return (found[:, 1 + place, entry] - found[:, 0, entry]) / h[:, j]


def _by_directions(
    sampler: Sampler, x: Array, weights: Array, h: Array, i: Array, j: Array
) -> Array:
    # The pattern is sorted by i, so the FMU moves once for each i.
    seeded, place = np.unique(j, return_inverse=True)
    shifts = np.vstack([np.zeros((len(seeded) - 1, x.shape[1])), _units(x, i)])
    moves = np.diff(np.r_[np.full(len(seeded), -1), i], prepend=-2) > 0
    found = sampler.directional(_visits(x, h, shifts), _units(x, np.r_[seeded, j]), moves)
    slopes = (found @ weights[:, :, None])[:, :, 0]
    return (slopes[:, len(seeded) :] - slopes[:, place]) / h[:, i]


def _by_values(sampler: Sampler, x: Array, weights: Array, h: Array, i: Array, j: Array) -> Array:
    single = np.union1d(i, j)
    found = sampler.values(
        _visits(x, h, np.vstack([_units(x, single), _units(x, i) + _units(x, j)]))
    )
    change = ((found[:, 1:] - found[:, :1]) @ weights[:, :, None])[:, :, 0]
    by_i, by_j = (change[:, np.searchsorted(single, k)] for k in (i, j))
    return (change[:, len(single) :] - by_i - by_j) / (h[:, i] * h[:, j])


_HESSIANS = {"adjoint": _by_adjoints, "directional": _by_directions, "differences": _by_values}


def _units(points: Array, columns: Array) -> Array:
    return np.eye(points.shape[1])[columns]


def _visits(points: Array, steps: Array, shifts: Array) -> Array:
    """Each point, and then the point moved by each row of `shifts` times its steps."""
    visits, (visit, column) = np.repeat(points[:, None], 1 + len(shifts), axis=1), shifts.nonzero()
    visits[:, 1 + visit, column] += steps[:, column] * shifts[visit, column]
    return visits


def _inward_steps(points: Array, scales: Scales, size: float) -> Array:
    """Steps that can be taken twice without crossing an upper bound."""
    steps = size * np.maximum(scales.nominal, np.abs(points))
    return np.where(points + 2 * steps > scales.upper, -steps, steps)


def _colours(pattern: Array) -> tuple[Array, Array]:
    """Seeds that each take several columns with no row in common, and each column's seed."""
    colour, taken = np.zeros(pattern.shape[1], int), np.zeros(pattern.T.shape, bool)
    used = pattern.any(axis=0)
    for column in np.flatnonzero(used):
        colour[column] = np.argmin((taken & pattern[:, column]).any(axis=1))
        taken[colour[column]] |= pattern[:, column]
    return ((np.arange(colour.max() + 1)[:, None] == colour) & used).astype(float), colour
