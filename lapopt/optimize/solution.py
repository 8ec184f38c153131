"""A verified optimum, with its error."""

from dataclasses import asdict, dataclass
from typing import Any

from lapopt.optimize.stage import Stage
from lapopt.optimize.task import Task


@dataclass(frozen=True)
class ErrorBudget:
    """How far the lap time may be from the exact optimum of the model, by cause, in seconds."""

    discretisation: float
    smoothing: float
    barrier: float
    clearance: float

    @property
    def total(self) -> float:
        return sum(asdict(self).values())


@dataclass(frozen=True)
class Verification:
    """What the checks between the nodes found."""

    min_clearance_m: float
    """From the outline to the nearer edge."""
    min_clearance_over_margin_m: float
    replay_position_error_m: float
    replay_time_error_s: float
    worst_limit: str
    worst_limit_excess: float


@dataclass(frozen=True, eq=False)
class Solution:
    task: Task
    stage: Stage
    error: ErrorBudget
    verification: Verification
    records: list[dict[str, Any]]

    @property
    def tolerance(self) -> float:
        return self.task.tolerance(self.stage.time)
