"""Try an FMU out at points that a lap could pass through, before a solve relies on it."""

from collections.abc import Sequence

import numpy as np

from lapopt.arrays import Array
from lapopt.fmi.description import Scalar
from lapopt.fmi.trust import Derivatives
from lapopt.track.road import road_table
from lapopt.track.track import Track
from lapopt.vehicle.model import Model

PROBES = 256


def scatter(centres: Array, sizes: Array, lower: Array, upper: Array) -> Array:
    """Points from 1% to all of `sizes` away from the centres, and strictly within the bounds."""
    generator = np.random.default_rng(0)
    reach = sizes * 10 ** generator.uniform(-2, 0, (len(centres), 1))
    centres = np.clip(centres, lower, upper)
    first, last = np.maximum(centres - reach, lower), np.minimum(centres + reach, upper)
    return first + (last - first) * generator.uniform(0.02, 0.98, centres.shape)


def driving_points(model: Model, track: Track) -> tuple[Array, Array]:
    """Rows of variables and of the road, about straight running at all speeds and places."""
    generator, speed = np.random.default_rng(1), model.variables[model.index(model.speed)]
    s = generator.uniform(0, track.length, PROBES)
    fastest = min(2.5 * speed.nominal, speed.upper)
    speeds = generator.uniform(max(0.1 * fastest, speed.lower), fastest, PROBES)
    centres = np.zeros((PROBES, len(model.variables)))
    for name, value in model.rolling(speeds).items():
        centres[:, model.index(name)] = value
    sizes, lower, upper = np.array([(x.nominal, x.lower, x.upper) for x in model.variables]).T
    # A state that follows the speed, such as a wheel's spin, never strays far from it.
    sizes[np.ptp(centres, axis=0) > 0.5 * sizes] *= 0.05
    variables = scatter(centres, sizes, lower, upper)
    left, right = track.edges.at(s)
    variables[:, model.index("w")] = right + (left - right) * generator.uniform(0.1, 0.9, PROBES)
    return variables, road_table(track, s)


def inert_states(
    derivatives: Derivatives, candidates: list[Scalar], aside: Sequence[Scalar] = ()
) -> list[Scalar]:
    """The candidates that affect no unknown, except each other's rates and those `aside`."""
    columns = derivatives.columns
    description = columns.description
    rate_of = {
        x.key: y.key for x, y in zip(description.states, description.derivatives, strict=True)
    }
    inert, knowns = list(candidates), [x.key for x in columns.knowns]
    while True:
        own_rates = {rate_of[x.key] for x in inert}
        needless = own_rates | ({x.key for x in aside} - set(rate_of.values()))
        needed = np.array([x.key not in needless for x in columns.unknowns])
        felt = {
            key
            for key, x in zip(knowns, derivatives.influence[needed].any(axis=0), strict=True)
            if x
        }
        # Where a state's derivative is an alias of another state, nothing is read for it.
        felt |= set(rate_of.values()) - own_rates
        remaining = [x for x in inert if x.key not in felt]
        if len(remaining) == len(inert):
            return inert
        inert = remaining
