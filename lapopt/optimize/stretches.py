"""Improve a guess for a long lap one stretch at a time.

Every step of IPOPT is as short as the worst corner of the lap allows, so its iterations grow with
the length of the track. Corners hardly feel each other, though. Solving overlapping stretches in
turn leaves the whole lap only a few iterations from its optimum, at a cost linear in its length.
"""

import copy
from dataclasses import replace
from itertools import pairwise

import numpy as np

from lapopt.optimize.edge_rows import EdgeRows
from lapopt.optimize.layout import Ends, Layout
from lapopt.optimize.mesh import Mesh
from lapopt.optimize.stage import Approach, Runner
from lapopt.optimize.task import Task
from lapopt.optimize.trajectory import Prices, Trajectory

# In intervals: the least that a stretch advances, and how far it looks beyond that.
_LEAST_ADVANCE, _OVERLAP = 80, 28
# A stretch of a small model is longer, so that starting IPOPT stays a small part of its cost.
_LEAST_VARIABLES = 2000
# With fewer, the overlaps cost what the saved iterations gain.
_LEAST_STRETCHES = 5


def stretches_to_solve(task: Task, mesh: Mesh, earlier: Mesh) -> list[range]:
    """The intervals of each stretch in which `mesh` is new. None, unless stretches pay.

    On a circuit the last one runs on over the start line.
    """
    advance = max(_LEAST_ADVANCE, _LEAST_VARIABLES / mesh.scheme.degree / len(task.model.variables))
    # A budget or a design variable ties the whole lap together.
    tied = task.kernel.budgets or any(control.max_rate == 0 for control in task.model.controls)
    if tied or mesh.intervals < _LEAST_STRETCHES * advance:
        return []
    starts = np.linspace(0, mesh.intervals, round(mesh.intervals / advance) + 1).astype(int)
    end = mesh.intervals + _OVERLAP * mesh.periodic
    stretches = [range(first, min(after + _OVERLAP, end)) for first, after in pairwise(starts)]
    is_new = ~np.isin(mesh.breaks[:-1], earlier.breaks)
    return [stretch for stretch in stretches if is_new.take(stretch, mode="wrap").any()]


def solve_stretches(
    runner: Runner,
    layout: Layout,
    edges: EdgeRows,
    guess: Trajectory,
    approach: Approach,
    stretches: list[range],
) -> Trajectory:
    """A better guess on the layout's mesh. A stretch that fails is left as it was."""
    first_record, whole = len(runner.records), guess.on(layout.mesh)
    whole = replace(whole, values=whole.values.copy(), prices=copy.deepcopy(whole.prices))
    for stretch in stretches:
        _solve_stretch(runner, layout, edges, whole, approach, stretch)
        runner.merge_records(first_record)
    return whole


def _solve_stretch(
    runner: Runner,
    layout: Layout,
    edges: EdgeRows,
    whole: Trajectory,
    approach: Approach,
    stretch: range,
) -> None:
    """Solve the intervals of `stretch`, and write the result into `whole`."""
    mesh, prices, length = layout.mesh, whole.prices, runner.task.track.length
    assert prices
    first, last = stretch.start, stretch.stop
    two_laps = np.append(mesh.breaks, mesh.breaks[1:] + length)
    part = replace(mesh, breaks=two_laps[first : last + 1], periodic=False)
    nodes = np.arange(first * mesh.scheme.degree, last * mesh.scheme.degree) % len(mesh.nodes)
    s = part.unwrapped(runner.task.corridor.s, length)
    inside = (s > part.breaks[0]) & (s <= part.breaks[-1])
    values = np.vstack([whole.values[mesh.support[first, 0]], whole.at_nodes[nodes]])
    densities = prices.rows[nodes], prices.bounds[nodes], prices.rates[nodes]
    own_prices = Prices(*densities, prices.edges * inside[:, None], prices.budgets)
    ends = Ends(*(x[: whole.states] for x in (values[0], values[-1], own_prices.rows[-1])))
    stage = runner.run(
        replace(layout, mesh=part, pace=layout.pace[nodes], ends=ends),
        edges.select(inside[edges.gaps.station]),
        replace(whole, mesh=part, values=values, prices=own_prices),
        approach,
    )
    if stage.converged and (found := stage.trajectory.prices):
        whole.at_nodes[nodes] = stage.trajectory.at_nodes
        prices.rows[nodes], prices.bounds[nodes] = found.rows, found.bounds
        prices.rates[nodes], prices.edges[inside] = found.rates, found.edges[inside]
