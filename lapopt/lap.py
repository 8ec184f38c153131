"""The result of a solve."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.files import PathLike
from lapopt.optimize.channels import channel_units, sample_channels
from lapopt.output.channels import Channels
from lapopt.output.outline import outline_record

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from lapopt.optimize.layout import Layout
    from lapopt.optimize.solution import Solution
    from lapopt.optimize.trajectory import Trajectory
    from lapopt.problem import Problem
    from lapopt.track.track import Track


@dataclass(frozen=True, eq=False, repr=False)
class Lap(Channels):
    """An optimal lap. Its channels, in SI units, run from the start line to the finish."""

    summary: Mapping[str, Any]
    """The content of summary.json."""
    track: Track
    layout: Layout
    trajectory: Trajectory
    """The solver's variables and multipliers, for warm starts and sensitivities."""
    problem_table: Mapping[str, Any]
    """The inputs, as the content of a problem file."""
    _problem: Problem | Callable[[], Problem]

    def __post_init__(self) -> None:
        for values in self.channels.values():
            values.flags.writeable = False

    @classmethod
    def of(cls, problem: Problem, solution: Solution, solve_time: float) -> Lap:
        task, stage = solution.task, solution.stage
        summary = {
            "status": "optimal" if solution.is_accurate else "tolerance_not_met",
            "lap_time_s": stage.time,
            "lap_time_error_s": solution.error.total,
            "tolerance_s": solution.tolerance,
            "iterations": sum(record["iterations"] for record in solution.records),
            "nodes": len(stage.layout.mesh.nodes),
            "solve_time_s": solve_time,
            "min_clearance_m": solution.checks.report.min_clearance_m,
            "injectivity_margin": task.track.summary()["injectivity_margin"],
            "closed": task.track.closed,
            "start": {None: "flying", 0: "standing"}.get(task.start_speed, "rolling"),  # type: ignore[arg-type]
            "track": task.track.name,
            "vehicle": problem.vehicle.name,
            "model": task.model.name,
            "outline": outline_record(task.model),
            "track_source": task.track.source,
            "notes": list(task.track.notes),
            "error_budget_s": asdict(solution.error),
            "verification": asdict(solution.checks.report),
            "rows": task.row_names,
            "stages": solution.records,
        }
        channels = sample_channels(task, stage.trajectory, stage.pace)
        table = problem.to_table("track.npz")
        units = channel_units(task)
        return cls(
            channels, units, summary, task.track, stage.layout, stage.trajectory, table, problem
        )

    @property
    def time(self) -> float:
        """The lap time in seconds, with no penalty in it."""
        return self.summary["lap_time_s"]

    @property
    def error(self) -> float:
        """How far `time` may be from the model's exact optimum, in seconds."""
        return self.summary["lap_time_error_s"]

    @cached_property
    def problem(self) -> Problem:
        """The inputs. A stored lap opens without its vehicle, which is loaded only here."""
        return self._problem() if callable(self._problem) else self._problem

    def __repr__(self) -> str:
        what = "{vehicle} ({model}) on {track}".format_map(self.summary)
        return f"<Lap {what}: {self.time:.3f} ± {self.error:.3f} s>"

    def at(self, s: Array | float) -> dict[str, Array]:
        """Every channel at any distances. A flying lap repeats; other runs refuse s outside."""
        s, length = np.asarray(s, dtype=float), self["s"][-1]
        flat, outside = s.ravel(), (s.ravel() < 0) | (s.ravel() > length)
        if outside.any() and not self.layout.mesh.periodic:
            raise InputError(f"the run covers distances from 0 to {length:.2f} m only")
        laps = np.where(outside, np.floor(flat / length), 0)
        within = flat - laps * length
        values = {name: np.interp(within, self["s"], x) for name, x in self.channels.items()}
        w = self.trajectory.at(within)[:, self.trajectory.names.index("w")]
        values |= dict(zip("xyz", self.track.position(within, w).T, strict=True))
        values |= {"s": flat, "w": w, "t": values["t"] + laps * self.time}
        return {name: x.reshape(s.shape) for name, x in values.items()}

    def plot(self, channel: str = "v") -> Figure:
        """The line coloured by a channel, above that channel's trace."""
        from lapopt.output.lap_plot import plot_lap

        return plot_lap(self, channel)

    def export(
        self,
        path: PathLike,
        format: str | None = None,
        step: float | None = None,
        time_step: float | None = None,
        overwrite: bool = False,
    ) -> Path:
        """Write the line and its speeds, every `step` metres or `time_step` seconds."""
        from lapopt.output.export import export_lap

        export_lap(self, path, format, step, time_step, overwrite)
        return Path(path)

    def report(self, path: PathLike, overwrite: bool = False) -> Path:
        """Write an HTML page about this lap. `lapopt.write_report` takes several."""
        from lapopt.output.report import write_report

        return write_report(self, path, overwrite=overwrite)

    def save(self, folder: PathLike, overwrite: bool = False) -> Path:
        """Write a run folder, which `lapopt.load_lap` opens."""
        from lapopt.run_folder import save_run

        return save_run(self, folder, overwrite)
