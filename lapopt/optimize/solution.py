"""A converged stage, with its error and its checks."""

from dataclasses import dataclass
from typing import Any

from lapopt.arrays import Array
from lapopt.optimize.edge_rows import edge_gaps
from lapopt.optimize.estimate import ErrorBudget, error_budget, interval_errors, unused_room_worth
from lapopt.optimize.stage import Runner, Stage
from lapopt.optimize.task import Task
from lapopt.optimize.verification import Checks, verify


@dataclass(frozen=True, eq=False)
class Solution:
    task: Task
    stage: Stage
    indicators: Array
    """Each interval's part of the discretisation error, s."""
    unused_room: float
    """The part of the clearance error that linearising the edges again would gain, s."""
    error: ErrorBudget
    checks: Checks
    records: list[dict[str, Any]]
    """One for each run of IPOPT in the whole solve."""

    @classmethod
    def of(cls, runner: Runner, stage: Stage) -> "Solution":
        task = stage.task
        indicators, gaps = interval_errors(task, stage), edge_gaps(task, stage.trajectory)
        unused = unused_room_worth(stage, gaps)
        error = error_budget(stage, indicators, unused)
        return cls(
            task, stage, indicators, unused, error, verify(task, stage, gaps), runner.records
        )

    @property
    def tolerance(self) -> float:
        return self.task.tolerance(self.stage.time)

    @property
    def is_accurate(self) -> bool:
        return self.error.total <= self.tolerance
