"""Name the constraint that an iterate misses by the most."""

from typing import NamedTuple

import numpy as np

from lapopt.optimize.corridor import SIDES
from lapopt.optimize.ipopt import Point
from lapopt.optimize.transcription import Transcription


class Violation(NamedTuple):
    constraint: str
    distance: float
    size: float


def worst_violation(transcription: Transcription, point: Point) -> Violation:
    """The constraint that a point misses by the most, in scaled units."""
    nlp, task, nodes = transcription.nlp, transcription.task, transcription.mesh.nodes
    excess = nlp.excess(point.z)
    row = int(np.argmax(excess))
    size = float(excess[row])
    if row < transcription.node_rows.size:
        node, column = divmod(row, len(task.row_names))
        return Violation(task.row_names[column], nodes[node], size)
    for control, (later, rows, _) in zip(task.model.controls, transcription.rate_rows, strict=True):
        if row in rows:
            return Violation(f"rate of {control.name}", nodes[later[(row - rows[0, 0]) // 2]], size)
    if row in transcription.edge_rows:
        gap = transcription.edges.gaps.select(row - transcription.edge_rows[0])
        return Violation(
            f"{SIDES[int(np.sign(gap.part))]} edge", float(task.corridor.s[gap.station]), size
        )
    if row in transcription.budget_rows:
        name = task.kernel.budgets[row - transcription.budget_rows[0]]
        return Violation(f"{name} budget", task.track.length, size)
    return Violation("design variable", 0.0, size)
