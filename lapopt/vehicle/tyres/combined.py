"""A combined-slip, load-sensitive tyre (Kelly 2008, as used by Perantoni and Limebeer 2014)."""

import math
from typing import Self

import casadi as ca
from pydantic import Field, PositiveFloat, model_validator

from lapopt.arrays import Expr
from lapopt.vehicle.physics import smooth_max, soft_norm
from lapopt.vehicle.tyres._base import Tyre

Pair = tuple[PositiveFloat, PositiveFloat]


class CombinedTyre(Tyre):
    """(Fx, Fy) = Fz sin(Q atan(Sρ)) (μx κn, μy αn)/ρ, with ρ = |(κn, αn)| and S = π/(2 atan Q).

    κn and αn are the slips over their reference values. Each pair holds the values at the two
    `loads`, and is linear in load between and beyond them.
    """

    loads: Pair
    friction_x: Pair
    friction_y: Pair
    reference_slip_ratio: Pair
    reference_slip_angle: Pair
    min_friction: float = Field(0.5, gt=0)
    shape: float = Field(1.9, gt=1, le=2)

    @model_validator(mode="after")
    def _loads_rise(self) -> Self:
        if self.loads[0] >= self.loads[1]:
            raise ValueError("the second of `loads` must be greater than the first")
        return self

    def forces(self, slip_ratio: Expr, slip_angle: Expr, load: Expr) -> tuple[Expr, Expr]:
        ratio = slip_ratio / self._at(load, self.reference_slip_ratio)
        angle = slip_angle / self._at(load, self.reference_slip_angle)
        # sin(Q atan(Sρ))/ρ is smooth at zero, so the floor only keeps 0/0 away.
        rho = soft_norm(ratio, angle, 1e-3)
        gain = load * ca.sin(self.shape * ca.atan(self._stiffness * rho)) / rho
        friction_x, friction_y = self.peak_friction(load)
        return gain * friction_x * ratio, gain * friction_y * angle

    def peak_friction(self, load: Expr) -> tuple[Expr, Expr]:
        x, y = (self._at(load, pair) for pair in (self.friction_x, self.friction_y))
        return smooth_max(x, self.min_friction, 0.01), smooth_max(y, self.min_friction, 0.01)

    def peak_slips(self, load: Expr) -> tuple[Expr, Expr]:
        rho = ca.tan(math.pi / 2 / self.shape) / self._stiffness
        ratio, angle = self.reference_slip_ratio, self.reference_slip_angle
        return rho * self._at(load, ratio), rho * self._at(load, angle)

    @property
    def _stiffness(self) -> Expr:
        return math.pi / 2 / ca.atan(self.shape)

    def _at(self, load: Expr, pair: tuple[Expr, Expr]) -> Expr:
        slope = (pair[1] - pair[0]) / (self.loads[1] - self.loads[0])
        return pair[0] + slope * (load - self.loads[0])


TYRE = CombinedTyre
