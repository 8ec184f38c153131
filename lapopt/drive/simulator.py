"""Time simulation of any model on the TrackJoint, with the distance s as a state."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from scipy.linalg import block_diag

from lapopt.arrays import Array
from lapopt.drive.dynamics import Dynamics
from lapopt.drive.history import History
from lapopt.drive.radau import STAGES, Radau, Slopes, jacobian_of
from lapopt.errors import InputError, SolveError, suggest
from lapopt.track.road import road_table
from lapopt.track.track import Track
from lapopt.vehicle.model import Model

Values = Mapping[str, float]
MAX_SAMPLES = 10_000_000


class Simulator:
    """A model on a track, or with no track on an endless plane, advanced step by step.

    `start` names `s` and any variables; the others are those of a car that rolls straight on.
    `tolerance` bounds each step's error, relative to the variables' nominal sizes.

    Algebraic variables z follow their residuals g by ε (∂g/∂z)₀ ż = −g, with ε a tenth of the
    tolerance in seconds. That keeps g at zero, and carries z across a fold, such as a tyre's peak,
    where Newton's method alone would be stuck.
    """

    def __init__(
        self,
        model: Model,
        track: Track | None = None,
        start: Values | None = None,
        tolerance: float = 1e-6,
    ) -> None:
        if not 1e-13 <= tolerance <= 1e-2:
            raise InputError("expected a number from 1e-13 to 0.01", place="tolerance")
        self.dynamics = Dynamics(model, track)
        self.model, self.time = self.dynamics.model, 0.0
        self._states, count = len(self.model.states), len(self.model.variables)
        self._controls = slice(self._states, self._states + len(self.model.controls))
        self._algebraics = list(range(self._controls.stop, count))
        self._free = np.r_[: self._states, self._controls.stop : count]
        self._level, self._reuse_within = track is None, 10 * tolerance
        self._stations, self._roads = np.zeros(0), np.zeros((0, 0))
        self.s = float((start or {}).get("s", 0.0))
        self.variables, relaxation = self._consistent(_start_values(self.model, start or {}))
        self._relaxing = block_diag(np.eye(1 + self._states), relaxation / (0.1 * tolerance))
        # From the integrator's y, which starts with s, to the variables.
        self._placing = np.insert(np.eye(count)[self._free], 0, 0, axis=0)
        self._held, self._ramp = np.zeros((2, count))
        self._names = ("s", *self.model.names, *self.dynamics.output_units)
        self._radau = Radau(
            self._slopes_at,
            np.append(self.s, self.variables[self._free]),
            np.append(1.0, self.dynamics.sizes[self._free]),
            1 + self._states,
            tolerance,
        )

    def step(self, duration: float, controls: Sequence[float]) -> None:
        """Advance while the controls move linearly to these values, in `model.controls`' order.

        Raises SolveError if the model cannot be integrated any further.
        """
        self._held[self._controls] = held = self.variables[self._controls]
        self._ramp[self._controls] = np.subtract(controls, held)
        with np.errstate(invalid="ignore", over="ignore"):
            if not self._radau.advance(duration):
                cause = f"the simulation breaks down after {self.time:.3f} s, at s = {self.s:.1f} m"
                raise SolveError(cause, distance=self.s)
        self.variables = self.variables + self._ramp
        self.s, self.variables[self._free] = float(self._radau.y[0]), self._radau.y[1:]
        self.time += duration

    def values(self) -> dict[str, float]:
        """`s`, every variable and every output, now."""
        outputs = self.dynamics.outputs(self.variables[None], self._road_now()[None])[0]
        numbers = [self.s, *self.variables.tolist(), *outputs.tolist()]
        return dict(zip(self._names, numbers, strict=True))

    def history(self, times: Array, s: Array, variables: Array) -> History:
        """Every channel, for samples of `time`, `s` and `variables`."""
        dynamics, track = self.dynamics, self.dynamics.track
        outputs = dynamics.outputs(variables, road_table(track, s))
        units = {"t": "s", "s": "m", "x": "m", "y": "m", "z": "m"}
        units |= {x.name: x.unit for x in self.model.variables} | dynamics.output_units
        channels = dict(zip(self.model.names, variables.T, strict=True))
        channels |= dict(zip(dynamics.output_units, outputs.T, strict=True))
        channels |= dict(zip("xyz", track.position(s, channels["w"]).T, strict=True))
        channels |= {"t": times, "s": s}
        return History({name: channels[name] for name in units}, units)

    def _road_now(self) -> Array:
        return self._roads[-1] if len(self._roads) else self.dynamics.road(self.s)

    def _slopes_at(self, shares: Array) -> Slopes:
        controls, rates = self._held + shares[:, None] * self._ramp, self.dynamics.rates

        def slopes(rows: Array) -> Array:
            return rates(controls + rows.dot(self._placing), self._roads_at(rows[:, 0])).dot(
                self._relaxing
            )

        return slopes

    def _roads_at(self, s: Array) -> Array:
        """Newton's iterations hardly move the stations, so one look-up mostly serves a step."""
        if len(s) != STAGES:
            # The rows of a Jacobian. Its column for s is too small to matter.
            return np.tile(self._roads_at(np.full(STAGES, s[0]))[0], (len(s), 1))
        known = len(self._stations)
        if not known or (not self._level and np.abs(s - self._stations).max() > self._reuse_within):
            self._stations, self._roads = s, road_table(self.dynamics.track, np.nan_to_num(s))
        return self._roads

    def _consistent(self, values: Array) -> tuple[Array, Array]:
        """The start with its algebraic variables solved, and −(∂g/∂z)₀⁻ᵀ."""
        dynamics, free, first = self.dynamics, self._algebraics, 1 + self._states
        road = dynamics.road(self.s)
        rows = list(range(first, first + len(free)))
        settled = dynamics.settle(values, road, free, rows)
        if settled is None:
            settled = self._eased_in(values, road, rows)
        if settled is None or not np.isfinite(dynamics.rates_at(settled[None], road)).all():
            raise InputError("the model has no solution in this state", place="start")
        jacobian = jacobian_of(lambda x: dynamics.rates_at(x, road), settled, dynamics.sizes)[1]
        return settled, -np.linalg.pinv(jacobian[np.ix_(rows, free)]).T

    def _eased_in(self, values: Array, road: Array, rows: list[int]) -> Array | None:
        """Settle as the controls grow. A hard launch needs the load transfer that it causes."""
        eased = values.copy()
        for share in np.linspace(0, 1, 11):
            eased[self._controls] = share * values[self._controls]
            if (settled := self.dynamics.settle(eased, road, self._algebraics, rows)) is None:
                return None
            eased = settled
        return eased


def integrate(
    model: Model,
    track: Track | None,
    duration: float,
    start: Values | None = None,
    controls: Values | Callable[[float, Values], Values] | None = None,
    *,
    step: float = 0.01,
    tolerance: float = 1e-6,
) -> History:
    """Run `model` for `duration` seconds, on `track` or, with None, on an endless plane.

    `start` names `s` and any variables; the others are those of a car that rolls straight on.
    `controls` are constants, or a function of the time at which the next `step` ends and of the
    present channels. Controls move linearly over a step, and those not named stay as they are.
    The result has a sample for every step; its `s` runs on across the start line.

    Raises InputError for an unknown name, and SolveError if the integration breaks down.
    """
    if not (duration > 0 and step > 0 and duration / step <= MAX_SAMPLES):
        raise InputError(
            f"duration and step must be positive, and give at most {MAX_SAMPLES} steps"
        )
    constants = {} if callable(controls) else dict(controls or {})
    simulator = Simulator(model, track, {**(start or {}), **constants}, tolerance)
    names = [control.name for control in simulator.model.controls]
    times = np.linspace(0, duration, math.ceil(duration / step - 1e-9) + 1)
    s, variables = [simulator.s], [simulator.variables]
    for time in times[1:].tolist():
        asked = controls(time, simulator.values()) if callable(controls) else constants
        _check_names(asked, names, "controls")
        held = simulator.variables[len(simulator.model.states) :].tolist()
        simulator.step(times[1], [asked.get(name, held[k]) for k, name in enumerate(names)])
        s.append(simulator.s)
        variables.append(simulator.variables)
    return simulator.history(times, np.array(s), np.array(variables))


def _start_values(model: Model, start: Values) -> Array:
    _check_names(start, ["s", "v", *model.names], "start")
    given = {**model.rolling(start.get(model.speed, start.get("v", 0.0))), **start}
    return np.array([float(given.get(name, 0.0)) for name in model.names])


def _check_names(values: Values, known: list[str], place: str) -> None:
    for name, value in values.items():
        if name not in known:
            raise InputError(f"unknown name '{name}'. {suggest(name, known)}", place=place)
        if not math.isfinite(value):
            raise InputError(f"'{name}' is not a finite number", place=place)
