"""What each parameter, and the width of the track, is worth."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from lapopt.errors import InputError
from lapopt.files import PathLike
from lapopt.garage import VehicleSource
from lapopt.lap import Lap
from lapopt.optimize.corridor import SIDES
from lapopt.optimize.solver import optimise
from lapopt.optimize.stage import Reporter
from lapopt.output import study_plots
from lapopt.output.corners import find_corners
from lapopt.output.report.charts import Section
from lapopt.output.tables import Row
from lapopt.problem import Problem
from lapopt.solving import as_problem
from lapopt.study.comparison import lap_of
from lapopt.study.lagrangian import Lagrangian, Nudges, room_prices
from lapopt.study.numbers import Number, all_numbers, find_number
from lapopt.study.result import Study
from lapopt.study.setups import Changes
from lapopt.study.shared_mesh import fits
from lapopt.track.track import Track

_LARGE_TABLE = 8


@dataclass(frozen=True, eq=False, repr=False)
class Sensitivities(Study):
    """`self[key]` is the derivative of the lap time, in seconds per SI unit of the key."""

    lap: Lap
    slopes: dict[str, float]
    """Ranked by the size of the effect of one per cent."""
    values: dict[str, float]

    kind, extra_tables, run_names = "sensitivity", ("width",), ("baseline",)

    def __getitem__(self, key: str) -> float:
        return self.slopes[key]

    def rows(self) -> list[Row]:
        return [
            {"key": key, "value": self.values[key], "s_per_unit": slope}
            | {"s_per_percent": slope * abs(self.values[key]) / 100}
            for key, slope in self.slopes.items()
        ]

    def width(self) -> list[Row]:
        """For each corner, the seconds gained per metre that each edge moves outwards."""
        s, length = self.lap.track.edges.s, self.lap.track.length
        corners, prices = find_corners(self.lap), room_prices(self.lap.trajectory)
        first = corners[0].start
        s = first + (s - first) % length if self.lap.layout.mesh.periodic else s
        section = np.searchsorted([corner.start for corner in corners[1:]], s)
        return [
            {"corner": corner.name, "direction": corner.direction, "apex_m": corner.apex}
            | {f"{SIDES[k]}_s_per_m": float(prices[k][section == index].sum()) for k in SIDES}
            for index, corner in enumerate(corners)
        ]

    def to_json(self) -> dict[str, Any]:
        lap = {key: self.lap.summary[key] for key in ("status", "lap_time_s", "lap_time_error_s")}
        return lap | {"sensitivities": self.slopes, "values": self.values, "width": self.width()}

    def __repr__(self) -> str:
        return f"<Sensitivities of {self.lap!r} to {len(self.slopes)} keys>"

    def _section(self) -> Section:
        prices = {SIDES[side]: x for side, x in room_prices(self.lap.trajectory).items()}
        s = self.lap.track.edges.s
        return study_plots.sensitivity_section(self.rows(), self.width(), s, prices)

    def _named_laps(self) -> dict[str, Lap]:
        return {"baseline": self.lap}


def sensitivity(
    track: Track | Problem | Lap | PathLike,
    vehicle: VehicleSource | None = None,
    model: str | None = None,
    *,
    keys: Sequence[str] | None = None,
    changes: Changes | None = None,
    progress: Reporter = None,
    **settings: Any,
) -> Sensitivities:
    """The lap time's derivatives, from the multipliers of one solve, or of a `Lap` given alone.

    The leading arguments are those of `solve`. `keys` are dotted; by default they are every number
    of the vehicle, and `margin`. Raises InputError and SolveError.
    """
    given = {**settings, **(changes or {})}
    if isinstance(track, Lap) and (vehicle or model or given):
        raise InputError("a lap is solved already, so it takes no vehicle, model or changes")
    problem = track.problem if isinstance(track, Lap) else as_problem(track, vehicle, model, given)
    keys = [keys] if isinstance(keys, str) else keys
    numbers = [find_number(problem, key) for key in keys] if keys else all_numbers(problem)
    task = problem.task()
    lap = track if isinstance(track, Lap) else lap_of(problem, optimise(task, None, progress))
    if not fits(lap.trajectory, task):
        raise InputError("the model has changed since this lap was solved; solve it again")
    lagrangian, nudges = Lagrangian(task, lap.trajectory), Nudges(problem)
    slopes: dict[str, float] = {}
    for _, table in groupby(numbers, lambda number: number.key.split(".")[:2]):
        slopes |= _slopes(lagrangian, nudges, list(table))
    values = {number.key: number.value for number in numbers}
    ranked = sorted(slopes, key=lambda key: (-abs(slopes[key] * values[key]), not slopes[key]))
    return Sensitivities(lap, {key: slopes[key] for key in ranked}, values)


def _slopes(lagrangian: Lagrangian, nudges: Nudges, table: list[Number]) -> dict[str, float]:
    """One step along a whole table of the vehicle shows if the model has no use for it."""
    with suppress(InputError):
        if len(table) > _LARGE_TABLE and lagrangian.change(nudges.along_all(table)) == 0:
            return {number.key: 0.0 for number in table}
    steps = ((number, *nudges.along(number)) for number in table)
    return {number.key: lagrangian.change(task) / step + 0.0 for number, task, step in steps}
