"""The tests that an FMU and its mapping pass before a lap is optimised with them."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import casadi as ca
import numpy as np

from lapopt.arrays import Array
from lapopt.fmi.columns import Columns
from lapopt.fmi.faults import FmuError
from lapopt.fmi.host.messages import Scales
from lapopt.fmi.probes import driving_points, inert_states
from lapopt.fmi.trust import SAME_VALUE, Call, Derivatives
from lapopt.fmi.wiring import Wiring
from lapopt.native.batch import BatchFunction
from lapopt.vehicle.physics import G

if TYPE_CHECKING:
    from lapopt.fmi.model import FmuModel

_FEWEST_PROBES = 8
# How far the FMU's own road may be from the problem's, as a share of the narrowest width.
_SAME_ROAD = 0.01


def admit(model: FmuModel, wiring: Wiring, knowns: BatchFunction) -> Derivatives:
    """Raises InputError for a mapping that the FMU's behaviour contradicts, or FmuError."""
    variables, road = driving_points(model, model.track)
    numbers, columns = model.numbers_of(wiring.sources), wiring.columns(wiring.rows)
    call, points = partial(model.call, columns.ports), knowns(variables, road, numbers)
    good = evaluable(call, points, columns, lambda: model.worker.last_fault)
    variables, road, points = variables[good], road[good], points[good]
    wary = model.binding.mapping.derivatives == "differences"
    derivatives = Derivatives(call, columns, _scales(model, columns, points), points, wary)
    for reading in (wiring.rows, wiring.channels):
        _require_ignorable(model, wiring.columns(reading), points)
    if idle := inert_states(derivatives, model.binding.unlisted):
        raise model.mapping_error(
            f"the state '{idle[0].name}' affects nothing, as with a position in the plane, yet a "
            "lap would have to bring it back to its start. Name it here, or else under [states]",
            "ignore",
        )
    if wiring.point:
        unknowns = model.call(wiring.columns(wiring.position).ports, "values", points)
        position = wiring.function("position", ca.vertcat(*wiring.point), wiring.position.symbols)
        found = np.array(position(variables.T, road.T, numbers, unknowns.T)).T
        _require_same_road(model, road[:, 0], variables[:, model.index("w")], found)
    return derivatives


def evaluable(call: Call, points: Array, columns: Columns, fault: Callable[[], str]) -> Array:
    """Which probes the FMU can be evaluated at. Raises FmuError if hardly any."""
    good = np.isfinite(call("values", points)).all(axis=1)
    if good.sum() < _FEWEST_PROBES:
        cause = f"the FMU fails at {len(points) - good.sum()} of {len(points)} trial points: "
        raise FmuError(cause + fault(), columns.description.path)
    return good


def _scales(model: FmuModel, columns: Columns, points: Array) -> Scales:
    """A known has its variable's size and bounds. The road's wrench has the car's weight."""
    binding = model.binding
    bound = {
        x.scalar.key: x.variable for x in binding.states + binding.controls + binding.algebraics
    }
    table = np.tile([1.0, -np.inf, np.inf], (len(columns.knowns), 1))
    table[:, 0] = np.maximum(np.abs(points).max(axis=0), 1.0)
    if binding.mapping.road:
        weight = G * model.number(binding.mapping.road.mass)
        wrench = {scalar.key for scalar in binding.wrench if scalar}
        table[[x.key in wrench for x in columns.knowns], 0] = weight
    for row, scalar in zip(table, columns.knowns, strict=True):
        if variable := bound.get(scalar.key):
            row[:] = variable.nominal, variable.lower, variable.upper
    return Scales(*table.T.copy())


def _require_ignorable(model: FmuModel, columns: Columns, points: Array) -> None:
    call, generator = partial(model.call, columns.ports), np.random.default_rng(0)
    keys, before = [x.key for x in columns.knowns], call("values", points)
    size = np.nan_to_num(np.abs(before)).max(axis=0, initial=0) + 1e-300
    for state in model.binding.ignored:
        moved = points.copy()
        moved[:, keys.index(state.key)] += generator.normal(size=len(points)) * np.geomspace(
            0.1, 1000, len(points)
        )
        changed = (np.abs(call("values", moved) - before) > SAME_VALUE * size).any(axis=0)
        if changed.any():
            dependent = columns.unknowns[changed.argmax()].name
            raise model.mapping_error(
                f"'{state.name}' cannot be ignored, because '{dependent}' depends on it. "
                "To hold it at one value, give that under [parameters]",
                "ignore",
            )


def _require_same_road(model: FmuModel, s: Array, w: Array, found: Array) -> None:
    track = model.track
    distances = np.linalg.norm(found - track.position(s, w)[:, : found.shape[1]], axis=1)
    if not distances.max() <= _SAME_ROAD * (track.edges.left - track.edges.right).min():
        raise model.mapping_error(
            f"the FMU's own track is not '{track.name}': they are {distances.max():.3g} m apart at "
            f"{track.place(s[distances.argmax()])}. Both must have the same reference line and "
            'start; for a centre line, set track.anchor = "centre"',
            "joint.position",
        )
