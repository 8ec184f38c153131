"""Which setup is faster, by how much, and where."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lapopt.errors import InputError
from lapopt.files import PathLike
from lapopt.garage import VehicleSource
from lapopt.lap import Lap
from lapopt.optimize.solution import Solution
from lapopt.output import study_plots
from lapopt.output.comparison import distinct, time_gap
from lapopt.output.corners import corner_table
from lapopt.output.report.charts import Drawing, Section
from lapopt.output.tables import Row
from lapopt.problem import Problem
from lapopt.solving import as_problem
from lapopt.study.result import Study, on_one_circuit
from lapopt.study.setups import Changes, Setups, label, named_setups, with_common
from lapopt.study.shared_mesh import NamedReporter, blamed_on, difference_error, solve_together
from lapopt.track.track import Track

MAX_SETUPS = 23


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Study):
    """Laps by name, the baseline first."""

    laps: dict[str, Lap]
    changes: dict[str, Changes]
    delta_errors: dict[str, float]
    """How far each of `deltas` may be from the exact difference, s."""

    kind, extra_tables, run_names = "compare", ("corners", "gaps"), ("baseline",)

    @property
    def baseline(self) -> Lap:
        return next(iter(self.laps.values()))

    @property
    def deltas(self) -> dict[str, float]:
        """Each lap's time less the baseline's, s."""
        return {name: lap.time - self.baseline.time for name, lap in self.laps.items()}

    def rows(self) -> list[Row]:
        return [
            {"name": name, "status": lap.summary["status"]}
            | {"lap_time_s": lap.time, "lap_time_error_s": lap.error}
            | {"delta_s": self.deltas[name], "delta_error_s": self.delta_errors[name]}
            | {"nodes": lap.summary["nodes"]}
            for name, lap in self.laps.items()
        ]

    def corners(self) -> list[Row]:
        """A row for each corner and each lap of the baseline's circuit."""
        return corner_table(on_one_circuit(self.laps))

    def gaps(self) -> list[Row]:
        """The running time gap to the baseline: a row for each lap and distance."""
        return [
            {"lap": name, "s_m": round(s, 3), "gap_s": round(gap, 6)}
            for name, lap in on_one_circuit(self.laps).items()
            for s, gap in zip(*(x.tolist() for x in time_gap(lap, self.baseline)), strict=True)
        ]

    def to_json(self) -> dict[str, Any]:
        changes = ({key: label(x) for key, x in each.items()} for each in self.changes.values())
        laps = [row | {"parameters": x} for row, x in zip(self.rows(), changes, strict=True)]
        return {"laps": laps, "corners": self.corners()}

    def __repr__(self) -> str:
        deltas = ", ".join(f"{name}: {delta:+.3f} s" for name, delta in self.deltas.items())
        return f"<Comparison {deltas}>"

    def _section(self) -> Section:
        return study_plots.comparison_section(self.rows())

    def _drawings(self) -> list[Drawing]:
        return [study_plots.gap_chart(on_one_circuit(self.laps)), *super()._drawings()]

    def _named_laps(self) -> dict[str, Lap]:
        return self.laps

    def _runs(self) -> dict[str, Lap]:
        names = (*self.run_names, *setup_runs(len(self.laps) - 1))
        return dict(zip(names, self.laps.values(), strict=True))


def compare(
    track: Track | Problem | PathLike,
    vehicle: VehicleSource | None = None,
    model: str | None = None,
    *,
    setups: Setups,
    changes: Changes | None = None,
    progress: NamedReporter = None,
    **settings: Any,
) -> Comparison:
    """The baseline, which the arguments of `solve` state, against each of `setups`.

    A setup maps dotted keys to new values; `{"vehicle": "gt3"}` is a whole car. `setups` is a list
    of them, or maps names to them. `changes` hold for every lap, those of whole cars too.
    Raises InputError and SolveError, which name the setup.
    """
    named = named_setups(setups)
    if not 1 <= len(named) <= MAX_SETUPS:
        cause = f"a comparison takes 1 to {MAX_SETUPS} setups; a sweep takes more"
        raise InputError(cause, place="setups")
    problem = as_problem(track, vehicle, model, {**settings, **(changes or {})})
    names = distinct(["baseline", *(name for name, _ in named)])
    each = [{}, *(with_common(setup, changes or {}) for _, setup in named)]
    return compared(problem, dict(zip(names, each, strict=True)), progress)


def compared(
    problem: Problem,
    setups: Mapping[str, Changes],
    progress: NamedReporter = None,
    near: Sequence[Solution] = (),
) -> Comparison:
    """The problem with each of `setups`, of which the first is the baseline."""
    problems, tasks = {}, {}
    for name, changes in setups.items():
        with blamed_on(name):
            problems[name] = problem.changed(changes)
            tasks[name] = problems[name].task()
    solutions = solve_together(tasks, progress, near)
    laps = {name: lap_of(problems[name], x) for name, x in zip(setups, solutions, strict=True)}
    errors = [difference_error(solutions[0], solution) for solution in solutions]
    return Comparison(laps, dict(setups), dict(zip(setups, errors, strict=True)))


def lap_of(problem: Problem, solution: Solution) -> Lap:
    return Lap.of(problem, solution, sum(record["seconds"] for record in solution.records))


def setup_runs(count: int) -> list[str]:
    """The names of the setups' run folders."""
    return [f"setup-{number}" for number in range(1, count + 1)]
