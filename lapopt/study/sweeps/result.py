"""The table of a sweep."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from lapopt.errors import InputError
from lapopt.files import PathLike
from lapopt.lap import Lap
from lapopt.output import study_plots
from lapopt.output.report.charts import Section
from lapopt.output.tables import Row
from lapopt.study.result import Study
from lapopt.study.setups import describe
from lapopt.study.sweeps.store import SOLVED, Store

_RESULTS = ("status", "lap_time_s", "lap_time_error_s", "min_speed_mps", "max_speed_mps", "nodes")


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Study):
    """Points in the order of the grid. Only those with a status in SOLVED have a lap time."""

    plan: dict[str, Any]
    records: dict[int, dict[str, Any]]
    """By point: the summary of its lap, or why it has none."""
    folder: Path | None
    _lap: Callable[[int], Lap] | None = None

    kind, run_names = "sweep", ("fastest", "slowest")

    @cached_property
    def points(self) -> list[Row]:
        """The `parameters` and the results of each point."""
        points = []
        for index, parameters in enumerate(self.plan["parameters"]):
            record = self.records.get(index, {"status": "pending"})
            setup = {"setup": self.plan["setups"][index]} if self.plan["setups"] else {}
            results = {key: record.get(key) for key in (*_RESULTS, "error")}
            points.append({"parameters": parameters, **setup, **results})
        return points

    @property
    def solved(self) -> list[int]:
        """The points that have a lap, the fastest first."""
        solved = [index for index, x in enumerate(self.points) if x["status"] in SOLVED]
        return sorted(solved, key=lambda index: self.points[index]["lap_time_s"])

    def lap(self, index: int) -> Lap:
        """The whole lap of a point. Raises InputError if it has none."""
        if index not in self.solved:
            raise InputError(f"point {index} has no lap")
        if self._lap is None:
            raise InputError("only the table is loaded; repeat the call of `sweep` for its laps")
        return self._lap(index)

    def rows(self) -> list[Row]:
        keys = dict.fromkeys(key for point in self.points for key in point["parameters"])
        return [
            ({"setup": point["setup"]} if "setup" in point else {})
            | {key: _cell(point["parameters"].get(key)) for key in keys}
            | {key: point[key] for key in (*_RESULTS, "error")}
            for point in self.points
        ]

    def to_json(self) -> dict[str, Any]:
        return {"laps": self.points, "fastest": next(iter(self.solved), None)}

    def __repr__(self) -> str:
        return f"<Sweep of {len(self.points)} points, {len(self.solved)} solved>"

    def _section(self) -> Section:
        setup = ["setup"] if self.plan["setups"] else []
        return study_plots.sweep_section(self.rows(), [*setup, *self.plan["axes"]])

    def _named_laps(self) -> dict[str, Lap]:
        return self._extremes

    @cached_property
    def _extremes(self) -> dict[str, Lap]:
        """The fastest lap, and the slowest of the same circuit."""
        if not (solved := self.solved) or self._lap is None:
            return {}
        circuit = self.records[solved[0]]["track"]
        slowest = [index for index in solved[1:] if self.records[index]["track"] == circuit][-1:]
        return {
            f"{word}: {describe(self.plan['parameters'][index])}": self.lap(index)
            for word, index in zip(self.run_names, [solved[0], *slowest], strict=False)
        }


def load_sweep(folder: PathLike) -> Sweep:
    """The table of a stored sweep, finished or not. Raises InputError if there is none."""
    store = Store(folder)
    plan = store.plan()
    return Sweep(plan, store.records(plan), Path(folder))


def _cell(value: Any) -> Any:
    return str(value) if isinstance(value, list) else value
