"""Say where and why a problem has no lap."""

import numpy as np

from lapopt.arrays import Array
from lapopt.errors import SolveError
from lapopt.optimize.solution import Solution
from lapopt.optimize.stage import Stage
from lapopt.optimize.task import Task
from lapopt.track.road import road_table

_STATUS_WORDS = {
    "Infeasible_Problem_Detected": "no drivable lap was found",
    "Maximum_Iterations_Exceeded": "the solver did not converge",
    "Invalid_Number_Detected": "the model gave NaN or infinity",
}
_STEEP_GRADE = 0.15


def refuse_impossible(task: Task) -> None:
    """Raise SolveError if the car, with its margins, is wider than the road."""
    corridor = task.corridor
    right, left = corridor.centre_range(corridor.s)
    # Widths are in plan, and a banked road is wider along its surface.
    edges = task.track.edges
    across = task.track.position(edges.s, edges.left) - task.track.position(edges.s, edges.right)
    road = np.linalg.norm(across, axis=1)
    needed = edges.left - edges.right - (left - right)
    worst = int(np.argmin(road - needed))
    if road[worst] <= needed[worst] and task.line is None:
        raise SolveError(
            f"the car is too wide: with its margins it needs {needed[worst]:.2f} m, and the road "
            f"is {road[worst]:.2f} m wide {_place(task, corridor.s[worst])}",
            "track width",
            float(corridor.s[worst]),
        )


def unsolved(task: Task, stage: Stage) -> SolveError:
    """The error for a stage that did not converge."""
    status, worst = stage.record["status"], stage.worst
    headline = _STATUS_WORDS.get(status, f"the solver stopped ({status})")
    cause = (
        f"{headline}: the worst constraint is '{worst.constraint}' {_place(task, worst.distance)}"
    )
    cause += "".join(f"; {remark}" for remark in _remarks(task, stage, worst.distance))
    return SolveError(
        cause + _fault(task), worst.constraint, float(worst.distance), _iterate(task, stage)
    )


def unverified(solution: Solution) -> SolveError:
    """The error for an optimum of the NLP that fails a check between the nodes."""
    task, checks, mesh = solution.task, solution.checks, solution.stage.layout.mesh
    constraint, faults = checks.report.worst_limit, checks.excess
    if checks.drift.max() > checks.excess.max():
        constraint, faults = "dynamics", checks.drift
    distance = float(mesh.breaks[np.argmax(faults)])
    if faults.max() <= 1:
        constraint, distance = "track edge", checks.tightest
    cause = (
        f"no lap passed the checks between the nodes: '{constraint}' fails {_place(task, distance)}"
    )
    if len(mesh.nodes) > task.settings.max_nodes / 2:
        cause += f"; max_nodes = {task.settings.max_nodes} may be too few"
    return SolveError(cause + _fault(task), constraint, distance, _iterate(task, solution.stage))


def _fault(task: Task) -> str:
    """A black box says in its own words why it could not be evaluated."""
    fault = getattr(task.kernel, "last_fault", "")
    return f"; {fault}" if fault else ""


def _place(task: Task, s: float) -> str:
    return f"at {task.track.place(float(s))}"


def _remarks(task: Task, stage: Stage, s: float) -> list[str]:
    """What is special about the road, and which of the car's limits are reached, around s."""
    track, nodes, reach = (
        task.track,
        stage.layout.mesh.nodes,
        max(3 * task.corridor.width, task.corridor.s[1]),
    )
    stations = task.corridor.s[np.abs(task.corridor.s - s) <= reach]
    remarks = []
    radius = 1 / max(np.abs(track.curvature(stations)).max(), 1e-9)
    if radius < 1.3 * task.model.min_turn_radius:
        remarks.append(
            f"the corner is too tight for full lock: its widest line has a radius of about "
            f"{radius:.1f} m, and the car turns in {task.model.min_turn_radius:.1f} m"
        )
    grade = track.surface(stations, 1)[:, 2]
    if np.abs(grade).max() > _STEEP_GRADE:
        steepest = grade[np.argmax(np.abs(grade))]
        remarks.append(f"the hill is steep, with a grade of {steepest:+.0%}")
    values = stage.trajectory.at_nodes[np.abs(nodes - s) <= max(reach, np.abs(nodes - s).min())]
    for variable, column in zip(task.model.variables, values.T, strict=True):
        room = np.minimum(column - variable.lower, variable.upper - column).min()
        if room < 0.02 * variable.nominal:
            stalls = variable.name == task.model.speed and column.min() < 0.1 * variable.nominal
            remarks.append("the car stalls" if stalls else f"{variable.name} is at its limit")
    return remarks


def _iterate(task: Task, stage: Stage) -> dict[str, Array]:
    """The variables and the limits at the nodes."""
    nodes, values = stage.layout.mesh.nodes, stage.trajectory.at_nodes
    rows = task.kernel.value(values, road_table(task.track, nodes))[:, 1 : 1 + len(task.row_names)]
    states = stage.trajectory.states
    limits = dict(zip(task.row_names[states:], rows[:, states:].T, strict=True))
    return {"s": nodes, **dict(zip(task.model.names, values.T, strict=True)), **limits}
