"""A car's acceleration limits over speed and apparent vertical acceleration."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import casadi as ca
import numpy as np

from lapopt.arrays import Array, Expr
from lapopt.errors import InputError
from lapopt.files import PathLike
from lapopt.schema import validate
from lapopt.vehicle.car import Car
from lapopt.vehicle.pedals import available_force
from lapopt.vehicle.physics import G
from lapopt.vehicle.steady_state import tabulate

if TYPE_CHECKING:
    pass

UNLIMITED = 1000.0
"""Stands for a limit that the car does not have, m/s²."""
_SPEEDS, _VERTICALS = 161, 41
_FASTEST = 150.0


@dataclass(frozen=True, eq=False)
class Envelope:
    """Limits on the apparent accelerations (ãx, ãy) in still air, as positive numbers in m/s².

    The tyres give a = ãx + drag, within −brakes ≤ a ≤ engine and
    (|a|/X)^exponent + (|ãy|/lateral)^exponent ≤ 1, where X is `traction` if a > 0, else `braking`.
    Less grip scales `braking`, `traction` and `lateral` alone. Each table has a row per speed and
    a column per apparent vertical acceleration, on uniform grids from zero that are fine enough
    to interpolate linearly.
    """

    car: Car
    """The car whose `point-mass` model obeys exactly these limits."""
    speeds: Array
    verticals: Array
    braking: Array
    traction: Array
    lateral: Array
    exponent: Array
    engine: Array
    drag: Array
    """By speed alone."""
    brakes: float
    top_speed: float

    @classmethod
    def of(cls, car: Any) -> Envelope:
        """The car's `[envelope]` if it has one, or else its limits in a steady state."""
        if not isinstance(car, Car):
            raise InputError("an envelope is computed from a vehicle file, and this is none")
        top_speed = _top_speed(car)
        if car.envelope is None:
            car = car.model_copy(update={"envelope": tabulate(car, top_speed)})
        speeds, verticals = np.linspace(0, top_speed, _SPEEDS), np.linspace(0, 4 * G, _VERTICALS)
        braking, traction, lateral, exponent, engine, drag = _sampled(car, speeds, verticals)
        brakes = (car.brakes.max_force or np.inf) / car.mass + car.tyres.rolling_resistance * G
        tables = braking.clip(0), traction.clip(0), lateral.clip(0), exponent, engine, drag[:, 0]
        return cls(car, speeds, verticals, *tables, min(brakes, UNLIMITED), top_speed)

    @classmethod
    def read(
        cls,
        file: PathLike,
        engine_file: PathLike | None = None,
        changes: dict[str, Any] | None = None,
    ) -> Envelope:
        """From a `ggv.csv` or a folder of NumPy tables, for a car of 1000 kg with no size or drag.

        `changes` are dotted keys of a vehicle file. Raises InputError.
        """
        files = {"file": file} | ({"engine_file": engine_file} if engine_file else {})
        car = validate(Car, {"mass": 1000.0, "width": 0.0, "length": 0.0, "envelope": files})
        return cls.of(car.changed(changes or {}))

    def outline(self, speed: float, vertical: float) -> tuple[Array, Array]:
        """(ãy, ãx) once round the envelope, at the nearest point of the grid."""
        at = np.abs(self.speeds - speed).argmin(), np.abs(self.verticals - vertical).argmin()
        angle = np.linspace(0, 2 * np.pi, 181)
        x, y = (
            np.sign(c) * np.abs(c) ** (2 / self.exponent[at])
            for c in (np.cos(angle), np.sin(angle))
        )
        along = x * np.where(x > 0, self.traction[at], self.braking[at])
        return y * self.lateral[at], along.clip(-self.brakes, self.engine[at]) - self.drag[at[0]]

    def summary(self) -> dict[str, Any]:
        """The limits on a level road at nine speeds."""
        rows, level = slice(None, None, _SPEEDS // 8), np.abs(self.verticals - G).argmin()
        names = ("braking", "traction", "lateral", "engine")
        return {
            "vehicle": self.car.name,
            "v_mps": self.speeds[rows].tolist(),
            **{f"{name}_mps2": getattr(self, name)[rows, level].tolist() for name in names},
            "drag_mps2": self.drag[rows].tolist(),
            "exponent": self.exponent[rows, level].tolist(),
        }


def _drag(car: Car, speed: Expr) -> Expr:
    return -car.steady_aero(ca.vertcat(speed, 0, 0)).drag[0] / car.mass


def _engine(car: Car, speed: Expr, vertical: Expr) -> Expr:
    limit = available_force(car, ca.inf, speed) / car.mass - car.tyres.rolling_resistance * G
    if car.envelope and car.envelope.engine:
        limit = ca.fmin(limit, car.envelope.engine_limit(speed, vertical))
    return ca.fmin(limit, UNLIMITED)


def _top_speed(car: Car) -> float:
    """The stated top speed, or else a tenth above what the car reaches, within its tables."""
    powertrain = car.powertrain
    stated = [powertrain.top_speed] if powertrain.top_speed else []
    stated += (
        [float(powertrain.engine.top_wheel_spin) * car.tyres.radius] if powertrain.engine else []
    )
    if stated:
        return min(stated)
    speed, speeds = ca.SX.sym("speed"), np.linspace(0, _FASTEST, 301)
    spare = ca.Function("spare", [speed], [_engine(car, speed, G) - _drag(car, speed)])
    reached = speeds[spare(speeds[None]).full().ravel() > 0].max(initial=1.0)
    tabulated = car.envelope.speeds[-1] if car.envelope else 0.0
    return float(min(1.1 * reached, tabulated or _FASTEST))


def _sampled(car: Car, speeds: Array, verticals: Array) -> Array:
    assert car.envelope
    speed, vertical = ca.SX.sym("speed"), ca.SX.sym("vertical")
    tyres = car.envelope.tyre_limits(speed, vertical, car.tyres.grip_scale)
    limits = ca.cse(ca.vertcat(*tyres, _engine(car, speed, vertical), _drag(car, speed)))
    grid = np.reshape(np.meshgrid(speeds, verticals, indexing="ij"), (2, 1, -1))
    values = ca.Function("limits", [speed, vertical], [limits]).map(grid.shape[2])(*grid)
    return values.full().reshape(-1, len(speeds), len(verticals))
