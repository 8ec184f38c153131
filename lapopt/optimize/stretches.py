"""Improve a guess for a long lap one stretch at a time.

Every step of IPOPT is as short as the worst corner of the lap allows, so its iterations grow with
the length of the track. Corners hardly feel each other, though. Solving overlapping stretches in
turn leaves the whole lap only a few iterations from its optimum, at a cost linear in its length.
"""

import copy
from dataclasses import replace

import numpy as np

from lapopt.optimize.edge_rows import EdgeRows
from lapopt.optimize.layout import Layout
from lapopt.optimize.stage import Approach, Runner
from lapopt.optimize.task import Task
from lapopt.optimize.trajectory import Prices, Trajectory

# In intervals: how far each stretch advances, and how far it looks beyond that.
_ADVANCE, _OVERLAP = 150, 35
_LEAST_STRETCHES = 3


def is_long(task: Task, layout: Layout) -> bool:
    """Whether stretches pay. A budget or a design variable ties the whole lap together."""
    tied = task.kernel.budgets or any(control.max_rate == 0 for control in task.model.controls)
    return not tied and layout.mesh.intervals >= _LEAST_STRETCHES * _ADVANCE


def solve_by_stretches(
    runner: Runner, layout: Layout, edges: EdgeRows, guess: Trajectory, approach: Approach
) -> Trajectory:
    """A better guess on the layout's mesh. A stretch that fails is left as it was."""
    mesh, first_record = layout.mesh, len(runner.records)
    whole = guess.on(mesh)
    whole = replace(whole, values=whole.values.copy(), prices=copy.deepcopy(whole.prices))
    for first in range(0, mesh.intervals - _OVERLAP, _ADVANCE):
        last = min(first + _ADVANCE + _OVERLAP, mesh.intervals)
        _solve_stretch(runner, layout, edges, whole, approach, first, last)
        runner.merge_records(first_record)
    return whole


def _solve_stretch(
    runner: Runner,
    layout: Layout,
    edges: EdgeRows,
    whole: Trajectory,
    approach: Approach,
    first: int,
    last: int,
) -> None:
    """Solve intervals `first` to `last`, and write the result into `whole`."""
    mesh, prices, s = layout.mesh, whole.prices, runner.task.corridor.s
    assert prices
    part = replace(mesh, breaks=mesh.breaks[first : last + 1], periodic=False)
    nodes = slice(first * mesh.scheme.degree, last * mesh.scheme.degree)
    inside = (s > part.breaks[0]) & (s <= part.breaks[-1])
    values = np.vstack([whole.values[mesh.support[first, 0]], whole.at_nodes[nodes]])
    densities = prices.rows[nodes], prices.bounds[nodes], prices.rates[nodes]
    own_prices = Prices(*densities, prices.edges * inside[:, None], prices.budgets)
    stage = runner.run(
        replace(layout, mesh=part, pace=layout.pace[nodes], ends=values[[0, -1], : whole.states]),
        edges.select(inside[edges.gaps.station]),
        replace(whole, mesh=part, values=values, prices=own_prices),
        approach,
    )
    if stage.converged and (found := stage.trajectory.prices):
        whole.at_nodes[nodes] = stage.trajectory.at_nodes
        prices.rows[nodes], prices.bounds[nodes] = found.rows, found.bounds
        prices.rates[nodes], prices.edges[inside] = found.rates, found.edges[inside]
