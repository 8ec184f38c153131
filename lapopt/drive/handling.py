"""What a controller must know of a car, found by probing its model as a black box."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from lapopt.arrays import Array
from lapopt.drive.dynamics import Dynamics
from lapopt.drive.radau import jacobian_of
from lapopt.errors import InputError
from lapopt.vehicle.model import Model

_SPEEDS, _SWEEP_STEPS, _WIDEST_SWEEP = 12, 24, 0.4


@dataclass(frozen=True, eq=False)
class Handling:
    """A single-track model per unit of mass. Arrays have a value for each of `speeds`."""

    speeds: Array
    mass: float
    """With the rotating parts, kg."""
    resistance: Array
    """The deceleration when coasting on the level, m/s²."""
    axles: Axles | None
    """None for a particle, whose side force is commanded."""

    @classmethod
    def of(cls, model: Model, top_speed: float) -> Handling:
        """Raises InputError unless the model has `force`, and `steer` or `side_force`."""
        probe = _Probe(model)
        speeds = np.geomspace(top_speed / 40, top_speed, _SPEEDS)
        rates, jacobians = map(np.array, zip(*map(probe.linearised, speeds), strict=True))
        mass = float(np.median(1 / jacobians[:, 0, -1]))
        axles = _axles(probe, speeds, jacobians[:, 1:, 1:-1]) if probe.steered else None
        return cls(speeds, mass, -rates[:, 0], axles)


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


class _Probe:
    """The model on a level plane, with everything but its rigid motion in the plane settled."""

    def __init__(self, model: Model) -> None:
        self._dynamics = Dynamics(model)
        self.model = model = self._dynamics.model
        self.steered = "side_force" not in model.names
        motion = [model.speed, *(("vy", "yaw_rate") if self.steered else ())]
        inputs = ["steer", "force"] if self.steered else ["force"]
        if missing := [name for name in ("yaw", *motion, *inputs) if name not in model.names]:
            cause = f"to be driven, the model needs variables named {', '.join(missing)}"
            raise InputError(cause, place=model.name)
        self._columns = [model.index(name) for name in (*motion, *inputs)]
        self._rows = [1 + model.index(name) for name in motion]
        inner = [k for k, x in enumerate(model.states) if x.name not in ("w", "yaw", *motion)]
        algebraic = np.arange(len(model.algebraics))
        self._free = [*inner, *(algebraic + len(model.states) + len(model.controls))]
        self._held = [1 + k for k in (*inner, *(algebraic + len(model.states)))]
        self._road = self._dynamics.road(0.0)

    def linearised(self, speed: float) -> tuple[Array, Array]:
        """The rates of (vx, vy, r) when coasting, and their Jacobian in these, steer and force."""
        dynamics = self._dynamics
        rates, full = jacobian_of(self._rates, self._settled(speed, 0.0), dynamics.sizes)
        inner = full[self._held]
        following = np.linalg.lstsq(inner[:, self._free], -inner[:, self._columns])[0]
        outer = full[self._rows]
        return rates[self._rows], outer[:, self._columns] + outer[:, self._free] @ following

    def peak_slip(self, speed: float) -> float:
        """The steer at which a car that goes straight on gets nearly its greatest side force."""
        widest = min(self.model.variables[self.model.index("steer")].upper, _WIDEST_SWEEP)
        angles = np.linspace(0, widest, _SWEEP_STEPS + 1)[1:]
        force = self._rates(np.array([self._settled(speed, angle) for angle in angles]))
        turning = force[:, self._rows[-1]]
        return float(angles[np.argmax(turning >= 0.99 * turning.max())])

    def _rates(self, variables: Array) -> Array:
        return self._dynamics.rates_at(variables, self._road)

    def _settled(self, speed: float, steer: float) -> Array:
        known = {**self.model.rolling(speed), "steer": steer}
        values = np.array([float(known.get(name, 0.0)) for name in self.model.names])
        settled = self._dynamics.settle(values, self._road, self._free, self._held)
        if settled is None:
            raise InputError(
                f"the model does not roll steadily at {speed:.3g} m/s", place=self.model.name
            )
        return settled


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
