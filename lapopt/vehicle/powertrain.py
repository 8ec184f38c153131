"""What drives and what slows the wheels: the `[powertrain]`, `[brakes]` and `[energy]` tables."""

import math
from pathlib import Path
from typing import Any, Literal, Self

import casadi as ca
import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from lapopt.arrays import Expr
from lapopt.schema import Section, any_case
from lapopt.track.readers.table import read_table
from lapopt.vehicle.lookup import check_knots, curve
from lapopt.vehicle.physics import smooth_max, smooth_step, soft_norm
from lapopt.vehicle.sections import FileBacked

RPM = math.pi / 30
MAX_TORQUE_POINTS, MAX_GEARS = 60, 12
_GEAR_SHARPNESS = 40
# A locking differential's clutches reach their full torque at about this slip, rad/s.
_CLUTCH_SLIP = 2.0


class Engine(FileBacked):
    """The full-throttle torque of an engine or an electric motor, and its gears."""

    rpm: list[NonNegativeFloat] = Field(min_length=2, max_length=MAX_TORQUE_POINTS)
    torque: list[NonNegativeFloat]
    gears: tuple[PositiveFloat, ...] = Field((1.0,), min_length=1, max_length=MAX_GEARS)
    final_drive: PositiveFloat = 1.0
    limiter_band: float = Field(0.015, ge=0.001, le=0.3)

    @model_validator(mode="after")
    def _is_a_curve(self) -> Self:
        check_knots("rpm", self.rpm)
        if self.rpm[-1] < 100:
            raise ValueError("`rpm` ends below 100; write it in full, with no thousands separator")
        if len(self.torque) != len(self.rpm) or not self.peak_power > 0:
            raise ValueError("`torque` needs one value for each of `rpm`, not all of them zero")
        return self

    @classmethod
    def read(cls, key: str, path: Path, table: dict[str, Any]) -> dict[str, Any]:
        rows = read_table(path)
        rpm = rows.column("rpm", "speed_rpm", "engine_speed_rpm")
        torque, order = rows.column("torque_nm", "torque"), np.argsort(rpm)
        return {"rpm": rpm[order].tolist(), "torque": torque[order].tolist()}

    @property
    def peak_power(self) -> float:
        rpm = np.union1d(self.rpm, np.linspace(self.rpm[0], self.rpm[-1], 500))
        return float((RPM * rpm * np.interp(rpm, self.rpm, self.torque)).max())

    @property
    def top_wheel_spin(self) -> Expr:
        """At the rev limit in the longest gear, rad/s."""
        return RPM * self.rpm[-1] / (ca.mmin(ca.vertcat(*self.gears)) * self.final_drive)

    def wheel_torques(self, wheel_spin: Expr) -> Expr:
        """In each gear, N m. Below the curve's first point the clutch slips, at that torque."""
        torques = []
        for gear in self.gears:
            rpm = wheel_spin * gear * self.final_drive / RPM
            limiter = smooth_step(1 - rpm / self.rpm[-1], self.limiter_band)
            torques.append(gear * self.final_drive * limiter * curve(rpm, self.rpm, self.torque))
        return ca.vertcat(*torques)

    def best_wheel_torque(self, wheel_spin: Expr) -> Expr:
        """A smooth maximum of `wheel_torques` that is never above the true one."""
        torques = self.wheel_torques(wheel_spin)
        scale = max(self.torque) * self.final_drive * self.gears[-1]
        preference = (torques / scale + 1e-3) ** _GEAR_SHARPNESS
        return ca.dot(preference / ca.sum1(preference), torques) if torques.numel() > 1 else torques

    def best_gear(self, wheel_spin: Expr) -> tuple[Expr, Expr]:
        """The number of the gear that pulls hardest, and the engine's speed in it, rad/s."""
        torques, number, ratio = self.wheel_torques(wheel_spin), 0.0, 0.0
        for index, gear in enumerate(self.gears):
            best = torques[index] >= ca.mmax(torques)
            number, ratio = ca.if_else(best, index + 1, number), ca.if_else(best, gear, ratio)
        return number, wheel_spin * ratio * self.final_drive


class Powertrain(Section):
    """Forces and power are those at the driven wheels. A limit that is left out does not apply.

    With an `engine`, its curve is scaled so that it peaks at `max_power`.
    """

    drive: Literal["rear", "front", "all"] = "rear"
    front_share: float = Field(0.4, ge=0, le=1)
    max_power: PositiveFloat | None = None
    max_force: PositiveFloat | None = None
    top_speed: PositiveFloat | None = None
    engine: Engine | None = None
    differential: Literal["open", "viscous", "locking"] = "open"
    viscosity: float = Field(10.0, ge=0)
    locking: float = Field(0.4, ge=0, le=1)
    preload: float = Field(0.0, ge=0)

    _words = any_case("drive", "differential")

    @property
    def front_drive(self) -> Expr:
        """The front axle's share of the drive force."""
        return {"rear": 0.0, "front": 1.0, "all": self.front_share}[self.drive]

    def is_coupled(self, axle: str) -> bool:
        """Whether the differential links the two wheels of the `front` or `rear` axle."""
        return self.differential != "open" and self.drive in (axle, "all")

    def transfer_torque(self, left_spin: Expr, right_spin: Expr, drive_torque: Expr) -> Expr:
        """The torque that a coupled axle takes from its left wheel and gives to its right, N m."""
        slip = left_spin - right_spin
        if self.differential == "viscous":
            return self.viscosity * slip
        clutch_torque = self.preload + self.locking * drive_torque
        return clutch_torque / 2 * slip / soft_norm(slip, 0, _CLUTCH_SLIP)

    def engine_force(self, rim_speed: Expr, radius: Expr) -> Expr:
        """The most that the engine gives at the wheels, N."""
        assert self.engine
        scale = 1.0 if self.max_power is None else self.max_power / self.engine.peak_power
        return scale * self.engine.best_wheel_torque(rim_speed / radius) / radius


class Brakes(Section):
    max_force: PositiveFloat | None = None
    balance: float = Field(0.6, ge=0, le=1)


class Energy(Section):
    """What the drive takes from the tank or the battery, and how much a lap may take."""

    budget: PositiveFloat | None = None
    fuel_budget: PositiveFloat | None = None
    fuel_energy: PositiveFloat = 43e6
    efficiency: float = Field(1.0, gt=0, le=1)
    regeneration: float = Field(0.0, ge=0, le=1)
    max_regeneration_power: PositiveFloat | None = None

    @model_validator(mode="after")
    def _one_budget(self) -> Self:
        if self.budget is not None and self.fuel_budget is not None:
            raise ValueError("give `budget` in joules or `fuel_budget` in kilograms, not both")
        return self

    @property
    def per_lap(self) -> Expr | None:
        """The budget, J."""
        return self.budget if self.fuel_budget is None else self.fuel_budget * self.fuel_energy

    def rate(self, drive_power: Expr, braking_power: Expr) -> Expr:
        """The power drawn, given that of the drive and the (negative) braking of driven wheels."""
        if (most := self.max_regeneration_power) is not None:
            braking_power = smooth_max(braking_power, -most, 0.05 * most)
        return drive_power / self.efficiency + self.regeneration * braking_power
