"""The order of a sweep's points, and the earlier ones that each can start from."""

from collections.abc import Iterator

import numpy as np

from lapopt.arrays import Array

_CANDIDATES = 16


def coarse_to_fine(places: Array) -> Array:
    """An order in which nearly every point of a grid lies between two earlier ones."""
    levels = np.zeros(len(places), dtype=int)
    for column in places.T:
        values, index = np.unique(column, return_inverse=True)
        levels += np.argsort(_farthest_first(values))[index]
    return np.argsort(levels, kind="stable")


def _farthest_first(values: Array) -> list[int]:
    """The value nearest to zero, and then always the one farthest from all before it."""
    order, distances = [int(np.abs(values).argmin())], np.full(len(values), np.inf)
    while len(order) < len(values):
        distances = np.minimum(distances, np.abs(values - values[order[-1]]))
        order.append(int(distances.argmax()))
    return order


def neighbour_choices(offsets: Array) -> Iterator[dict[int, float]]:
    """Weights of points at `offsets` that make a guess at the origin, the best guess first.

    Between two points on a line the guess is off by the product of their distances only, which
    saves half the iterations. Failing such a pair, the nearest point serves alone.
    """
    distances = np.linalg.norm(offsets, axis=1)
    order = np.argsort(distances.round(9), kind="stable")
    near = order[:_CANDIDATES]
    i, j = (near[k] for k in np.triu_indices(len(near), 1))
    products = distances[i] * distances[j]
    between = np.einsum("ij,ij->i", offsets[i], offsets[j]) < -(1 - 1e-9) * products
    pairs = np.flatnonzero(between & (distances[i] <= 2 * distances.min(initial=np.inf)))
    for pair in pairs[np.argsort(products[pairs].round(12), kind="stable")]:
        a, b = int(i[pair]), int(j[pair])
        share = float(distances[a] / (distances[a] + distances[b]))
        yield {a: 1 - share, b: share}
    yield from ({int(k): 1.0} for k in order)
