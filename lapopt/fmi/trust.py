"""Find out what an FMU can be trusted with, and differentiate it accordingly.

Real FMUs supply wrong derivatives and declare wrong dependencies, and either would move the
optimum without a sign. So both are checked against differences: at probes before a solve, and at
a changing sample of the lap's own nodes throughout it.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from lapopt.arrays import Array
from lapopt.fmi.columns import Columns
from lapopt.fmi.faults import FmuError
from lapopt.fmi.host.messages import Scales

Call = Callable[..., Any]
"""(the name of a function of `host.derivatives`, its arguments) to its result."""

_DERIVATIVE_PROBES, _AUDIT_STRIDE = 32, 32
# Relative to a result's size: anything less than this is taken for an inner solver's error.
SAME_VALUE = 1e-5
_SAME_SLOPE, _SURELY_A_DEPENDENCY = 1e-5, 1e-3


class Derivatives:
    """The checked Jacobian and Hessian of an FMU's unknowns by its knowns.

    `probes` are points where the FMU can be evaluated. With `wary`, nothing that it supplies or
    declares is used. Raises FmuError if its results are not a function of the knowns alone.
    """

    def __init__(
        self, call: Call, columns: Columns, scales: Scales, probes: Array, wary: bool = False
    ) -> None:
        self._call, self.columns, self.scales = call, columns, scales
        self._probes, self._audits = probes[:_DERIVATIVE_PROBES], 0
        self.sizes = np.zeros(len(columns.unknowns))
        values = call("values", probes)
        self.sizes = np.median(self._compare(call, self._probes).sizes, axis=0) + 1e-300
        self.scales = replace(scales, noise=self._noise(probes, values))
        self._require_no_clock(probes, values)
        truth = self._compare(call, self._probes)
        self.influence = truth.differs(0.0, self._tolerance)
        """Which unknown changes with which known at the probes."""
        self.undeclared = self.influence & ~columns.declared
        self.pattern = columns.dense if wary or self.undeclared.any() else columns.declared
        self.wrong = {kind: self._errors(kind, truth) for kind in columns.offered if not wary}
        """For each kind of derivative that the FMU supplies, the entries that are wrong."""

    @property
    def method(self) -> str:
        """The best source of a gradient, for the Hessian."""
        right = [kind for kind, wrong in self.wrong.items() if not wrong.any()]
        return "adjoint" if "adjoint" in right else next(iter(right), "differences")

    def jacobian(self, call: Call, points: Array, values: Array) -> Array:
        """The nonzeros of `pattern`. `values` are the unknowns at the points."""
        kind, supplied = self._source()
        slopes = np.empty((len(points), self.pattern.sum()))
        for method, part in ((kind, supplied), ("differences", self.pattern & ~supplied)):
            if part.any():
                slopes[:, part[self.pattern]] = call("jacobian", points, part, self.scales, method)
        if supplied.any() and (failed := np.isnan(slopes).any(axis=1)).any():
            slopes[failed] = call(
                "jacobian", points[failed], self.pattern, self.scales, "differences"
            )
        wrong = self._audit(call, points, values, slopes) & supplied
        if not wrong.any():
            return slopes
        self.wrong = {kind: known | wrong for kind, known in self.wrong.items()}
        return self.jacobian(call, points, values)

    def hessian(self, call: Call, points: Array, weights: Array) -> Array:
        """The nonzeros of `hessian_pattern`, and zeros where the FMU fails beside a point.

        An inexact Hessian slows a solve down, but does not move its optimum.
        """
        found = call("hessian", points, weights, self.hessian_pattern, self.scales, self.method)
        return np.nan_to_num(found, copy=False)

    @cached_property
    def hessian_pattern(self) -> Array:
        """The pairs of knowns that are seen to interact at the probes, as an upper triangle."""
        pattern, scales = np.triu(self.pattern.T @ self.pattern), self.scales
        shape = len(self._probes), len(self.sizes)
        weights = np.random.default_rng(0).uniform(0.5, 1, shape) / np.maximum(self.sizes, 1e-30)
        found = self._call("hessian", self._probes, weights, pattern, scales, self.method)
        i, j = np.nonzero(pattern)
        exact = self.method != "differences"
        error = scales.noise / (scales.step if exact else (10 * scales.step) ** 2)
        scaled = np.abs(found) * scales.nominal[i] * scales.nominal[j]
        pattern[i, j] = (scaled > 10 * error).any(axis=0)
        return pattern

    @property
    def _tolerance(self) -> float:
        return max(_SAME_SLOPE, 30 * self.scales.noise / self.scales.step)

    def _source(self) -> tuple[str, Array]:
        """The kind of supplied derivative to use for the Jacobian, and its usable entries."""
        # A directional derivative that is wrong in one column still serves for the others.
        usable = {
            kind: self.pattern & ~wrong.any(axis=0 if kind == "directional" else None)
            for kind, wrong in self.wrong.items()
        }
        nothing = "differences", np.zeros_like(self.pattern)
        return max(usable.items(), key=lambda item: item[1].sum(), default=nothing)

    def _errors(self, kind: str, truth: "_Comparison") -> Array:
        dense = self.columns.dense
        try:
            found = self._call("jacobian", self._probes, dense, self.scales, kind)
        except FmuError:
            return dense
        supplied = _spread(found, dense)
        return truth.differs(supplied, self._tolerance) | (np.isnan(supplied).mean(axis=0) > 0.5)

    def _audit(self, call: Call, points: Array, values: Array, slopes: Array) -> Array:
        """The entries of the Jacobian that differences contradict at a sample of the points."""
        stride = min(_AUDIT_STRIDE, len(points))
        sample = np.arange(len(points))[self._audits % stride :: stride][::-1]
        # Thirteen is coprime to the stride, so every node has its turn.
        self._audits += 13
        truth = self._compare(call, points[sample])
        self._require_no_memory(values[sample], truth.values)
        found = _spread(slopes[sample], self.pattern)
        missed = truth.differs(found, max(_SURELY_A_DEPENDENCY, self._tolerance)) & ~self.pattern
        if missed.any():
            raise self._error(
                f"the derivative of {self.describe(missed)[0]} is not zero, as the FMU declares; "
                'set derivatives = "differences" in the mapping'
            )
        return truth.differs(found, 10 * self._tolerance)

    def describe(self, entries: Array) -> list[str]:
        unknowns, knowns = self.columns.unknowns, self.columns.knowns
        return [f"{unknowns[i].name} by {knowns[j].name}" for i, j in np.argwhere(entries)]

    def changed(self, values: Array, others: Array) -> str | None:
        """The name of an unknown that differs between two evaluations, if any does."""
        differs = (self._relative(values - others, values) > SAME_VALUE).any(axis=0)
        return self.columns.unknowns[np.argmax(differs)].name if differs.any() else None

    def _relative(self, change: Array, values: Array) -> Array:
        return np.nan_to_num(np.abs(change) / np.maximum(self.sizes, np.abs(values)))

    def _noise(self, probes: Array, values: Array) -> float:
        """From other orders of the probes, and from fourth differences along short lines."""
        generator, noise = np.random.default_rng(0), self.scales.noise
        for order in (np.arange(len(probes))[::-1], generator.permutation(len(probes))):
            again = self._call("values", probes[order])
            self._require_no_memory(values[order], again)
            noise = max(
                noise, np.median(self._relative(again - values[order], again), axis=0).max()
            )
        step = 3e-6 * self.scales.nominal * self.columns.varied * generator.uniform(0.5, 1)
        lines = self._probes[:, None] + np.arange(5)[:, None] * step
        along = self._call("values", lines.reshape(-1, len(step))).reshape(len(lines), 5, -1)
        rough = self._relative(np.diff(along, 4, axis=1)[:, 0], along[:, 0]) / 4
        return float(min(max(noise, np.median(rough, axis=0).max()), SAME_VALUE))

    def _require_no_memory(self, values: Array, again: Array) -> None:
        if name := self.changed(values, again):
            raise self._error(
                f"'{name}' depends on the order in which points are evaluated. The FMU has a "
                "memory besides its continuous states, such as a gearshift with hysteresis, a "
                "latch or a delay, and a lap cannot be optimised with that"
            )

    def _require_no_clock(self, probes: Array, values: Array) -> None:
        if name := self.changed(values, self._call("values_later", probes, 61.803)):
            raise self._error(f"'{name}' depends on the time; a lap needs a car that does not")

    def _compare(self, call: Call, points: Array) -> "_Comparison":
        return _Comparison(call, points, self.columns.dense, self.scales, self.sizes)

    def _error(self, cause: str) -> FmuError:
        return FmuError(cause, self.columns.description.path)


class _Comparison:
    """A dense Jacobian by differences, which knows how far it can be relied on."""

    def __init__(self, call: Call, points: Array, dense: Array, scales: Scales, least: Array):
        self.values = call("values", points)
        self._slopes, self._gaps = _spread(call("differences", points, dense, scales), dense)
        self._reach = np.maximum(scales.nominal, np.abs(points))[:, None, :]
        swing = np.nan_to_num(np.abs(self._slopes) * self._reach).max(axis=2)
        self.sizes = np.fmax(np.fmax(np.abs(self.values), swing), least)

    def differs(self, slopes: Array | float, tolerance: float) -> Array:
        """Entries that are wrong at any point. A gap between the two sides marks a kink there."""
        excess = (np.abs(slopes - self._slopes) - 2 * np.abs(self._gaps)) * self._reach
        return (excess > tolerance * self.sizes[:, :, None]).any(axis=0)


def _spread(nonzeros: Array, pattern: Array) -> Array:
    matrices = np.zeros((*nonzeros.shape[:-1], *pattern.shape))
    matrices[..., pattern] = nonzeros
    return matrices
