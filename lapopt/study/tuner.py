"""The search for the best setup: one NLP with the line, then probes for a better valley."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from lapopt.errors import InputError, SolveError
from lapopt.optimize.solution import Solution
from lapopt.optimize.solver import optimise_on
from lapopt.optimize.stage import Reporter
from lapopt.problem import Problem
from lapopt.study.design import DesignTask, Range
from lapopt.study.lagrangian import Lagrangian, Nudges
from lapopt.study.numbers import find_number
from lapopt.study.shared_mesh import with_headroom

_MOST_ROUNDS, _MOST_STARTS = 4, 3
# Values are near one another within this share of their range.
_NEAR = 0.03
# A probe must win by this share of the tolerance to count as another valley.
_CLEAR_GAIN = 0.05


@dataclass(frozen=True, eq=False)
class Trial:
    """The optimal lap of one setup."""

    values: dict[str, float]
    solution: Solution

    @property
    def time(self) -> float:
        return self.solution.stage.time


class Tuner:
    """Raises InputError for a key with no effect, and SolveError if the start has no lap."""

    def __init__(
        self, problem: Problem, ranges: Sequence[Range], start: dict[str, float], progress: Reporter
    ) -> None:
        self._problem, self._ranges, self._progress = problem, ranges, progress
        self.start = Trial(start, with_headroom(problem.changed(start).task(), progress))
        self._free: list[Range] = []
        self._ends: dict[str, float] = {}
        lagrangian = Lagrangian(self.start.solution.task, self.start.solution.stage.trajectory)
        for each in ranges:
            self._classify(each, lagrangian)

    def search(self, probes: int) -> tuple[Trial, dict[str, list[Trial]]]:
        """The best setup, and for each key the probes of its range through that setup."""
        best = self._trial(self._ends, self.start) if self._ends else self.start
        for _ in range(_MOST_STARTS):
            best = _faster(self._onto_bounds(self._optimum(best)), best)
            lines = {each.key: self._probed(best, each, probes) for each in self._ranges}
            rivals = [trial for line in lines.values() for trial in line]
            winner = _faster(best, min(rivals, key=lambda trial: trial.time, default=best))
            if winner is best:
                break
            best = winner
        return best, lines

    def _classify(self, each: Range, lagrangian: Lagrangian) -> None:
        """A key that only moves a bound or the outline is best at the end that gives most room."""
        tasks = [self._setup(self.start, {each.key: x}).task() for x in (each.low, each.high)]
        if any(lagrangian.by_equations(task) != 0 for task in tasks):
            self._free.append(each)
        elif charge := self._charge(self.start, each, lagrangian):
            self._ends[each.key] = each.low if charge > 0 else each.high
        elif len({(x.model.variables, x.model.body, x.model.wheels) for x in tasks}) == 1:
            cause = f"this has no effect on the car's {tasks[0].model.name} model"
            raise InputError(cause, place=each.key)

    def _optimum(self, trial: Trial) -> Trial:
        """One NLP, repeated only while a value that also moves the outline has not settled."""
        for _ in range(_MOST_ROUNDS if self._free else 0):
            stage, plain = trial.solution.stage, trial.solution.task
            lagrangian = Lagrangian(plain, stage.trajectory)
            charges = {each.key: self._charge(trial, each, lagrangian) for each in self._free}
            task = DesignTask.of(plain, self._free, charges)
            previous, trial = trial, self._designed(task, trial)
            moves = {x: abs(trial.values[x.key] - previous.values[x.key]) for x in self._free}
            if not any(charges[x.key] and move > _NEAR * x.span for x, move in moves.items()):
                break
        return trial

    def _designed(self, task: DesignTask, trial: Trial) -> Trial:
        """The design's optimum, solved once more as a plain setup."""
        start = task.widened(trial.solution.stage.layout, trial.solution.stage.trajectory)
        stage = optimise_on(task, *start, self._progress).stage
        found = task.values(stage.trajectory)
        values = trial.values | {x.key: _rounded(found[x.key], x) for x in self._free}
        plain, start = (
            self._setup(trial, values).task(),
            task.narrowed(stage.layout, stage.trajectory),
        )
        return Trial(values, optimise_on(plain, *start, self._progress))

    def _onto_bounds(self, trial: Trial) -> Trial:
        """The barrier keeps a value a little away from a bound at which it is best."""
        for each in self._free:
            for bound in (each.low, each.high):
                if 0 < abs(trial.values[each.key] - bound) < _NEAR * each.span:
                    with suppress(SolveError, InputError):
                        moved = self._trial({each.key: bound}, trial)
                        trial = min(trial, moved, key=lambda x: x.time)
        return trial

    def _probed(self, best: Trial, each: Range, count: int) -> list[Trial]:
        """Evenly spaced values, each started from its neighbour. Those with no lap are left out."""
        trials, centre = [best], best.values[each.key]
        for value in sorted(np.linspace(each.low, each.high, count), key=lambda x: abs(x - centre)):
            nearest = min(trials, key=lambda trial: abs(trial.values[each.key] - value))
            if abs(value - centre) > _NEAR * each.span:
                with suppress(SolveError, InputError):
                    trials.append(self._trial({each.key: float(value)}, nearest))
        return sorted(trials, key=lambda trial: trial.values[each.key])

    def _charge(self, trial: Trial, each: Range, lagrangian: Lagrangian) -> float:
        problem = self._setup(trial, {})
        other, step = Nudges(problem).along(find_number(problem, each.key))
        return lagrangian.by_declarations(other) / step

    def _trial(self, changes: dict[str, float], near: Trial) -> Trial:
        task, stage = self._setup(near, changes).task(), near.solution.stage
        solution = optimise_on(task, stage.layout, stage.trajectory, self._progress)
        return Trial(near.values | changes, solution)

    def _setup(self, trial: Trial, changes: dict[str, float]) -> Problem:
        return self._problem.changed(trial.values | changes)


def _faster(favourite: Trial, rival: Trial) -> Trial:
    """The favourite, unless the rival's lead is more than numerical noise."""
    wins = rival.time < favourite.time - _CLEAR_GAIN * favourite.solution.tolerance
    return rival if wins else favourite


def _rounded(value: float, each: Range) -> float:
    """To about a ten-thousandth of the range."""
    rounded = round(value, 4 - int(np.floor(np.log10(each.span))))
    return min(max(rounded, each.low), each.high)
