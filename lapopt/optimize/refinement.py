"""Choose the next layout from what the last solution shows."""

import numpy as np

from lapopt.arrays import Array
from lapopt.optimize.estimate import room_price
from lapopt.optimize.handover import parts_for_handovers
from lapopt.optimize.layout import Layout
from lapopt.optimize.mesh import Mesh
from lapopt.optimize.solution import Solution
from lapopt.optimize.stage import Stage

# The share of the tolerance that each cause of error is aimed at.
_DISCRETISATION, _SMOOTHING, _CLEARANCE = 0.4, 0.19, 0.13
# The barrier's bias is about six times its parameter, as a share of the lap time.
_BARRIER = 0.015
_MOST_SMOOTHING = 1e-2
_MOST_PARTS = 4.0


def next_layout(solution: Solution, fineness: float = 1.0) -> Layout:
    """A layout that should meet the tolerance, with `fineness` times the intervals needed."""
    stage, tolerance = solution.stage, solution.tolerance
    parts = fineness * _wanted_parts(solution)
    old = stage.layout.mesh
    mesh = _affordable(old.redistributed(_graded(np.clip(parts, 0.6, _MOST_PARTS), old)), solution)
    width = solution.task.corridor.width
    pad = _CLEARANCE * tolerance / max(1.5 * room_price(stage), 1e-12)
    barrier = _BARRIER * tolerance / stage.time
    return Layout(
        mesh,
        _pace_on(mesh, stage),
        _smoothing(stage, tolerance),
        barrier,
        float(min(pad, 1e-3 * width)),
    )


def repaired_layout(solution: Solution, headroom: float) -> Layout:
    """The same layout, changed only where the solution falls short or lacks `headroom`, a share."""
    stage, error, tolerance = solution.stage, solution.error, solution.tolerance
    layout, parts = stage.layout, _parts_for_checks(solution, aim=0.7)
    if solution.checks.worst <= 1 - headroom:
        parts = np.zeros(len(parts))
    smoothing, barrier, pad = layout.smoothing, layout.barrier, layout.pad
    is_tight = error.total > (1 - headroom) * tolerance
    if is_tight:
        smoothing = np.minimum(smoothing, _smoothing(stage, tolerance))
    if not solution.is_accurate:
        if error.discretisation > _DISCRETISATION * tolerance:
            parts = np.maximum(parts, 0.8 * _parts_for_error(solution))
        barrier *= min(1.0, 0.15 * tolerance / max(error.barrier, 1e-15))
        pad *= min(
            1.0, 1.5 * _CLEARANCE * tolerance / max(error.clearance - solution.unused_room, 1e-15)
        )
    counts = np.ceil(np.clip(parts, 1, _MOST_PARTS)).astype(int)
    if layout.mesh.from_rest and layout.mesh.breaks[1] < 0.01 * solution.task.corridor.width:
        counts[0] = 1
    if (counts == 1).all():
        return Layout(layout.mesh, layout.pace, smoothing, barrier, pad) if is_tight else layout
    # Trouble tends to move next door once its own interval is split.
    mesh = layout.mesh.split(
        np.maximum(counts, _greater_neighbour(counts > 1, layout.mesh) * (parts > 0.7) + 1)
    )
    mesh = _affordable(mesh, solution)
    return Layout(mesh, _pace_on(mesh, stage), smoothing, barrier, pad)


def is_spent(layout: Layout, solution: Solution) -> bool:
    """Whether solving on `layout` would gain nothing over the solution."""
    previous = solution.stage.layout
    if solution.unused_room > 0.05 * solution.tolerance:
        return False
    now, before = (np.r_[x.smoothing, x.barrier, x.pad] for x in (layout, previous))
    return layout.mesh is previous.mesh and bool((now > 0.8 * before).all())


def _affordable(mesh: Mesh, solution: Solution) -> Mesh:
    """The mesh thinned to `max_nodes`, or the solution's own if that has nearly as many."""
    most, present = solution.task.settings.max_nodes, solution.stage.layout.mesh
    if len(mesh.nodes) <= most:
        return mesh
    if len(present.nodes) > 0.9 * most:
        return present
    return mesh.redistributed(np.full(mesh.intervals, (most - 3) / len(mesh.nodes)))


def _wanted_parts(solution: Solution) -> Array:
    wishes = (
        _parts_for_error(solution),
        _parts_for_checks(solution, aim=0.2),
        parts_for_handovers(solution),
    )
    return np.max(wishes, axis=0)


def _parts_for_error(solution: Solution) -> Array:
    """The fewest intervals that meet the aim, if an interval's error falls as parts^-order."""
    order = min(solution.stage.layout.mesh.scheme.order, 2.3)
    parts = (solution.indicators + 1e-15) ** (1 / (order + 1))
    return parts * (parts.sum() / (_DISCRETISATION * solution.tolerance)) ** (1 / order)


def _parts_for_checks(solution: Solution, aim: float) -> Array:
    checks = solution.checks
    return np.maximum((checks.drift / aim) ** (1 / 3), (checks.excess / aim) ** (1 / 2))


def _graded(parts: Array, mesh: Mesh) -> Array:
    """`parts`, raised so that the size of the intervals changes gently."""
    if mesh.from_rest:
        return parts
    lengths = np.diff(mesh.breaks)
    density = parts / lengths
    return np.maximum(density, 0.7 * _greater_neighbour(density, mesh)) * lengths


def _greater_neighbour(values: Array, mesh: Mesh) -> Array:
    padded = np.pad(values, 1, mode="wrap" if mesh.periodic else "edge")
    return np.maximum(padded[:-2], padded[2:])


def _smoothing(stage: Stage, tolerance: float) -> Array:
    """Weights that put the penalty at its aim. It falls more slowly than they do."""
    share = _SMOOTHING * tolerance / max(int(np.sum(stage.roughness > 1e-9)), 1)
    ratio = share / np.maximum(stage.penalties, 1e-15)
    return np.minimum(stage.layout.smoothing * np.minimum(ratio, ratio**1.25), _MOST_SMOOTHING)


def _pace_on(mesh: Mesh, stage: Stage) -> Array:
    # Speed, unlike pace, is smooth near a standstill.
    return 1 / stage.layout.mesh.linear(1 / stage.pace[:, None], mesh.nodes)[:, 0]
