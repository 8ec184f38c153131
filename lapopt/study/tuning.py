"""The best setup within bounds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lapopt.errors import InputError
from lapopt.files import PathLike
from lapopt.garage import VehicleSource
from lapopt.lap import Lap
from lapopt.optimize.stage import Reporter
from lapopt.output import study_plots
from lapopt.output.report.charts import Section
from lapopt.output.tables import Row
from lapopt.problem import Problem
from lapopt.solving import as_problem
from lapopt.study.comparison import Comparison, compared
from lapopt.study.design import Range
from lapopt.study.numbers import find_number
from lapopt.study.result import Study
from lapopt.study.setups import Changes, is_number, label, refuse_repeats
from lapopt.study.tuner import Tuner
from lapopt.track.track import Track

MAX_FREE, MAX_PROBES = 20, 100


@dataclass(frozen=True, eq=False, repr=False)
class Tuning(Study):
    values: dict[str, float]
    """The best value of each free key."""
    comparison: Comparison
    """Of the baseline with the tuned setup."""
    ranges: Sequence[Range]
    probes: dict[str, list[tuple[float, float]]]
    """For each key, (value, lap time) across its range, with the other keys at their best."""

    kind, extra_tables, run_names = "tune", ("corners",), ("baseline", "tuned")

    @property
    def lap(self) -> Lap:
        """The tuned setup's lap."""
        return self.comparison.laps["tuned"]

    def rows(self) -> list[Row]:
        baseline = self.comparison.baseline.problem
        return [
            {"key": x.key, "low": x.low, "high": x.high, "baseline": _present(baseline, x.key)}
            | {"tuned": self.values[x.key], "at_bound": self.values[x.key] in (x.low, x.high)}
            for x in self.ranges
        ]

    def corners(self) -> list[Row]:
        return self.comparison.corners()

    def to_json(self) -> dict[str, Any]:
        baseline, tuned = self.comparison.rows()
        del tuned["name"]
        before = {"baseline_lap_time_s": baseline["lap_time_s"]}
        return tuned | before | {"parameters": self.values, "free": self.rows()}

    def __repr__(self) -> str:
        return f"<Tuning {self.values}: {self.comparison.deltas['tuned']:+.3f} s>"

    def _section(self) -> Section:
        return study_plots.tuning_section(self.rows(), self.comparison.rows(), self.probes)

    def _named_laps(self) -> dict[str, Lap]:
        return self.comparison.laps


def tune(
    track: Track | Problem | PathLike,
    vehicle: VehicleSource | None = None,
    model: str | None = None,
    *,
    free: Mapping[str, tuple[float, float]],
    probes: int = 5,
    changes: Changes | None = None,
    progress: Reporter = None,
    **settings: Any,
) -> Tuning:
    """The fastest setup with each key of `free` between its (low, high), found with its line.

    The leading arguments are those of `solve`. An NLP finds a local optimum, so `probes` values
    across each range are solved too, and a faster one starts the NLP again.
    Raises InputError and SolveError.
    """
    if not 1 <= len(free) <= MAX_FREE:
        raise InputError(f"give 1 to {MAX_FREE} keys with their ranges", place="free")
    if not 0 <= probes <= MAX_PROBES:
        raise InputError(f"expected a count from 0 to {MAX_PROBES}", place="probes")
    problem = as_problem(track, vehicle, model, {**settings, **(changes or {})})
    ranges = [_range(problem, key, bounds) for key, bounds in free.items()]
    names = [name for x in ranges for name in x.number.parameters]
    refuse_repeats(names, "free", exact=names)
    tuner = Tuner(problem, ranges, {x.key: _start(problem, x) for x in ranges}, progress)
    best, lines = tuner.search(probes)
    near = tuner.start.solution, best.solution
    comparison = compared(problem, {"baseline": {}, "tuned": best.values}, near=near)
    probed = {key: [(x.values[key], x.time) for x in line] for key, line in lines.items()}
    return Tuning(best.values, comparison, ranges, probed)


def _range(problem: Problem, key: str, bounds: Any) -> Range:
    ends = label(bounds)
    if not (isinstance(ends, list) and len(ends) == 2 and all(map(is_number, ends))):
        raise InputError("expected two finite numbers, the low and the high bound", place=key)
    if not ends[0] < ends[1]:
        raise InputError("the low bound must be below the high one", place=key)
    if not key.strip().lower().startswith("vehicle.") and find_number(problem, key):
        cause = "only the vehicle's numbers are tuned: this setting is always best at one end"
        raise InputError(cause, place=key)
    at_ends = [problem.changed({key: end}) for end in ends]
    return Range(find_number(at_ends[0], key), *map(float, ends))


def _start(problem: Problem, each: Range) -> float:
    present = _present(problem, each.key)
    return each.high if present is None else float(np.clip(present, each.low, each.high))


def _present(problem: Problem, key: str) -> float | None:
    """None for a limit that the car does not have."""
    try:
        return find_number(problem, key).value
    except InputError:
        return None
