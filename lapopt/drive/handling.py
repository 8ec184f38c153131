"""What a controller must know of a car, found by probing its model as a black box."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from lapopt.arrays import Array
from lapopt.drive.dynamics import Dynamics
from lapopt.drive.radau import jacobian_of
from lapopt.errors import InputError
from lapopt.track.track import Track
from lapopt.vehicle.model import Model
from lapopt.vehicle.physics import G

_SPEEDS, _SWEEP_STEPS, _WIDEST_SWEEP = 12, 24, 0.4
_PEDALS, _PEDAL_TRAVEL = ("throttle", "brake"), 0.2


@dataclass(frozen=True, eq=False)
class Axles:
    to_front: float
    to_rear: float
    gyration: float
    """Yaw inertia over mass, m²."""
    front_stiffness: Array
    """Side force per unit of slip angle and of the car's mass, m/s² per rad."""
    rear_stiffness: Array
    peak_slip: float
    """The slip angle of the greatest side force, rad."""

    @property
    def wheelbase(self) -> float:
        return self.to_front + self.to_rear


@dataclass(frozen=True, eq=False)
class Handling:
    """A single-track model per unit of mass. Arrays have a value for each of `speeds`."""

    speeds: Array
    mass: float
    """With the rotating parts, kg. It is 1 for a car with pedals, whose mass does not show."""
    resistance: Array
    """The deceleration when coasting on the level, m/s²."""
    axles: Axles | None
    """None for a particle, whose side force is commanded."""
    pedals: dict[str, Array]
    """The acceleration per unit of `throttle` and of `brake`, if there is no control `force`."""

    @classmethod
    def of(cls, model: Model, top_speed: float, track: Track | None = None) -> Handling:
        """Probe the model on a plane or, if it can drive only that, where `track` is most level.

        Raises InputError unless it has the states `yaw`, `vy` and `yaw_rate`, the control `steer`,
        and either `force` or `throttle` and `brake`. A particle has `side_force` and `force`.
        """
        probe, speeds = _Probe(model, track), np.geomspace(top_speed / 40, top_speed, _SPEEDS)
        rates, jacobians = map(np.array, zip(*map(probe.linearised, speeds), strict=True))
        axles = _axles(probe, speeds, jacobians[:, 1:, 1:4]) if probe.steered else None
        pedals = {name: probe.pedal(name, speeds, rates[:, 0]) for name in probe.pedals}
        mass = 1.0 if pedals else float(np.median(1 / jacobians[:, 0, -1]))
        return cls(speeds, mass, -rates[:, 0] - G * probe.climb, axles, pedals)

    def controls(self, force: float, speed: float) -> dict[str, float]:
        """The longitudinal controls that give this force."""
        gains = {name: np.interp(speed, self.speeds, x) for name, x in self.pedals.items()}
        return {name: max(force / gain, 0.0) for name, gain in gains.items()} or {"force": force}


class _Probe:
    """The model with everything but its rigid motion in the plane settled."""

    def __init__(self, model: Model, track: Track | None) -> None:
        self._dynamics = Dynamics(model, track)
        self.model = model = self._dynamics.model
        self.steered = "side_force" not in model.names
        self.pedals = _PEDALS if self.steered and "throttle" in model.names else ()
        motion = [model.speed, *(("vy", "yaw_rate") if self.steered else ())]
        inputs = [*(["steer"] if self.steered else []), *(self.pedals or ["force"])]
        states = [state.name for state in model.states]
        missing = [name for name in ("yaw", *motion) if name not in states]
        if missing := missing + [name for name in inputs if name not in model.names]:
            cause = f"to be driven, it needs states or controls named {', '.join(missing)}"
            raise InputError(cause, place=model.name)
        self._columns = [model.index(name) for name in (*motion, *inputs)]
        self._rows = [1 + model.index(name) for name in motion]
        inner = [k for k, name in enumerate(states) if name not in ("w", "yaw", *motion)]
        algebraic = len(states) + np.arange(len(model.algebraics))
        self._free = [*inner, *(algebraic + len(model.controls))]
        self._held = [1 + k for k in (*inner, *algebraic)]
        s, self.climb = _most_level(self._dynamics.track)
        self._road = self._dynamics.road(s)

    def linearised(self, speed: float) -> tuple[Array, Array]:
        """The rates of (vx, vy, r) when coasting, and their Jacobian in these and the controls."""
        rates, full = jacobian_of(self._rates, self._settled(speed), self._dynamics.sizes)
        inner, outer = full[self._held], full[self._rows]
        following = np.linalg.lstsq(inner[:, self._free], -inner[:, self._columns])[0]
        return rates[self._rows], outer[:, self._columns] + outer[:, self._free] @ following

    def peak_slip(self, speed: float) -> float:
        """The steer at which a car that goes straight on gets nearly its greatest side force."""
        widest = min(self.model.variables[self.model.index("steer")].upper, _WIDEST_SWEEP)
        angles = np.linspace(0, widest, _SWEEP_STEPS + 1)[1:]
        rates = self._rates(np.array([self._settled(speed, steer=angle) for angle in angles]))
        turning = rates[:, self._rows[-1]]
        return float(angles[np.argmax(turning >= 0.99 * turning.max())])

    def pedal(self, name: str, speeds: Array, coasting: Array) -> Array:
        pedal = self.model.variables[self.model.index(name)]
        travel = _PEDAL_TRAVEL * (pedal.upper if math.isfinite(pedal.upper) else pedal.nominal)
        rates = self._rates(np.array([self._settled(x, **{name: travel}) for x in speeds]))
        gain = (rates[:, self._rows[0]] - coasting) / travel
        # Past the rev limit a throttle does nothing.
        sign = 1 if name == "throttle" else -1
        return sign * np.maximum(sign * gain, 1e-3 * np.abs(gain).max())

    def _rates(self, variables: Array) -> Array:
        return self._dynamics.rates_at(variables, self._road)

    def _settled(self, speed: float, **controls: float) -> Array:
        released = dict.fromkeys(("force", *_PEDALS), 0.0)
        known = {**self.model.rolling(speed), **released, **controls}
        values = np.array([float(known.get(name, 0.0)) for name in self.model.names])
        settled = self._dynamics.settle(values, self._road, self._free, self._held)
        if settled is None:
            raise InputError(f"it does not roll steadily at {speed:.3g} m/s", place=self.model.name)
        return settled


def _most_level(track: Track) -> tuple[float, float]:
    """The station where slope, bank and crest matter least, and the slope there."""
    s = track.edges.s
    slope, crest = (track.surface(s, order)[:, 2] for order in (1, 2))
    best = np.argmin(np.abs(slope) + np.abs(track.bank(s)) + 200 * np.abs(crest))
    return float(s[best]), float(slope[best])


def _axles(probe: _Probe, speeds: Array, jacobians: Array) -> Axles:
    """Match ∂(v̇y, ṙ)/∂(vy, r, steer) to the single-track model's."""
    (side, _, front), (turn, damping, steering) = np.moveaxis(jacobians, 0, -1)
    rear = -side * speeds - front
    if not (front.min() > 0 and rear.min() > 0 and steering.min() > 0):
        raise InputError("positive steer must turn the car to the left", place=probe.model.name)
    # These are the distances to the axles, each over the gyration.
    ahead, behind = steering / front, (turn * speeds + steering) / rear
    gyration = float(np.median(-damping * speeds / (ahead**2 * front + behind**2 * rear)))
    to_front, to_rear = (gyration * float(np.median(arm)) for arm in (ahead, behind))
    peak = probe.peak_slip(float(speeds[-1]) / math.e)
    return Axles(to_front, to_rear, gyration, front, rear, peak)
