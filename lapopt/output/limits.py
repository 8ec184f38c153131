"""What keeps the car from going faster, at each point of a lap.

A hard limit shows in its multiplier. The peak of a tyre's force curve is no constraint and has
none, so the tyres are judged by the share of their grip in use.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from lapopt.arrays import Array

if TYPE_CHECKING:
    from lapopt.lap import Lap
    from lapopt.optimize.trajectory import Trajectory

FREE = "in transition"
FULL_GRIP = 0.96
# A limit binds where less than this share of it is left.
_SLACK = 0.01
_TYRE_ROW = re.compile(r"grip|(grip|wheelspin) \w\w|slip .*")
_ROW_NAMES = {
    "engine": "power",
    "engine table": "power",
    "rev limit": "top speed",
    "load": "take-off",
} | {f"load {wheel}": "wheel lift" for wheel in ("fl", "fr", "rl", "rr")}
_BOUND_NAMES = {
    **{(speed, 1): "top speed" for speed in ("v", "vx")},
    **{("steer", side): "steering lock" for side in (1, -1)},
    ("force", 1): "drive force",
    ("throttle", 1): "power",
    ("force", -1): "brake force",
    ("brake", 1): "brake force",
}
# A pedal that is released holds nobody back, and w is bounded only to hold a given line.
_IDLE_BOUNDS = {("throttle", -1), ("brake", -1), ("w", 1), ("w", -1)}
_RATE_NAMES = {"steer": "steering rate"} | dict.fromkeys(
    ("force", "throttle", "brake"), "pedal rate"
)


def limiting(lap: Lap, s: Array | None = None) -> Array:
    """The name of the limit at each distance, by default at each of the lap's samples."""
    s = lap["s"] if s is None else s
    nodes = lap.layout.mesh.nodes
    nearest = np.searchsorted((nodes[1:] + nodes[:-1]) / 2, s)
    names = np.full(len(nodes), FREE, dtype=object)
    for name, binds in reversed(list(_candidates(lap))):
        names[binds] = name
    return names[nearest]


def limit_shares(lap: Lap) -> dict[str, float]:
    """The share of the lap time that each limit rules, the largest first."""
    names, steps = limiting(lap, (lap["s"][1:] + lap["s"][:-1]) / 2), np.diff(lap["t"])
    shares = {name: float(steps[names == name].sum() / lap.time) for name in sorted(set(names))}
    return dict(sorted(shares.items(), key=lambda item: -item[1]))


def edge_contacts(lap: Lap) -> tuple[Array, Array]:
    """(s, w) of the places on the edges where more room would gain most time."""
    prices, edges = lap.trajectory.prices, lap.track.edges
    assert prices is not None
    by_side = np.array([prices.edges[:, 4:].sum(axis=1), prices.edges[:, :3].sum(axis=1)])
    side, station = np.nonzero(by_side > 0.05 * by_side.max())
    return edges.s[station], np.array([edges.left, edges.right])[side, station]


def _candidates(lap: Lap) -> Iterator[tuple[str, Array]]:
    """Each limit with the nodes at which it binds. Where several do, the first counts."""
    trajectory, mesh, prices = lap.trajectory, lap.layout.mesh, lap.trajectory.prices
    assert prices is not None
    # At an interior point's optimum, multiplier × slack is the barrier parameter.
    least = lap.layout.barrier * lap.time / len(mesh.nodes) / _SLACK
    controls = trajectory.names[trajectory.states :][: prices.rates.shape[1]]
    # The limits come after one equation for each variable that is not a control.
    first = len(trajectory.names) - len(controls)
    binding = (prices.rows[:, first:] * mesh.weights[:, None] > least).T
    rows: dict[str, Array] = dict(zip(lap.summary["rows"][first:], binding, strict=True))
    tyres = [rows.pop(name) for name in list(rows) if _TYRE_ROW.fullmatch(name)]
    yield from ((_ROW_NAMES.get(name, name), binds) for name, binds in rows.items())
    yield from _bounds(trajectory, prices.bounds * mesh.weights[:, None] / least)
    yield from _tyre_limits(lap, tyres)
    for name, price in zip(controls, prices.rates.T, strict=True):
        yield _RATE_NAMES.get(name, f"rate of {name}"), np.abs(price) > least
    yield "energy budget", np.full(len(mesh.nodes), (prices.budgets > least).any())


def _bounds(trajectory: Trajectory, prices: Array) -> Iterator[tuple[str, Array]]:
    for name, price, values in zip(trajectory.names, prices.T, trajectory.at_nodes.T, strict=True):
        size = np.abs(values).max()
        for side in (1, -1):
            # A design variable is constant, and its bound says nothing about any one place.
            telling = np.ptp(values) > 1e-5 * size and (name, side) not in _IDLE_BOUNDS
            if telling or (name, side) in _BOUND_NAMES:
                yield _BOUND_NAMES.get((name, side), f"bound on {name}"), side * price * size > 1


def _tyre_limits(lap: Lap, constrained: list[Array]) -> Iterator[tuple[str, Array]]:
    """Where the tyres are spent, by what they are spent on."""
    at = lap.at(lap.layout.mesh.nodes)
    used = [values > FULL_GRIP for name, values in at.items() if name.startswith("grip_used")]
    spent = np.any([np.zeros(len(at["s"])), *constrained, *used], axis=0)
    if "ax" in at and "ay" in at:
        yield "braking grip", spent & (at["ax"] < -np.abs(at["ay"]))
        yield "traction", spent & (at["ax"] > np.abs(at["ay"]) / 3)
    front, rear = (_axle_use(at, axle) for axle in "fr")
    if front is not None and rear is not None:
        yield "front grip", spent & (front > rear)
        yield "rear grip", spent
    yield "cornering grip" if "ay" in at else "grip", spent


def _axle_use(at: dict[str, Array], axle: str) -> Array | None:
    """The mean of both tyres' grip in use, weighted by their loads."""
    names = [(f"grip_used_{axle}{side}", f"load_{axle}{side}") for side in "lr"]
    if not all(name in at for pair in names for name in pair):
        return None
    total = sum(at[load] for _, load in names)
    return sum(at[used] * at[load] for used, load in names) / np.maximum(total, 1e-9)
