"""A friction circle with a Magic Formula side force (Christ, Wischnewski, Heilmeier, Lohmann)."""

import math

import casadi as ca
from pydantic import Field

from lapopt.arrays import Expr
from lapopt.vehicle.physics import soft_norm
from lapopt.vehicle.tyres._base import Tyre

_CORNER_SHARPNESS = 16
_PEAK_ITERATIONS = 5


class CircleTyre(Tyre):
    """F = μ Fz (1 − k Fz/Fz0) sin(C atan(Bx − E (Bx − atan Bx))), within Fx² + Fy² ≤ (μ Fz)².

    A model without wheel speeds may command Fx directly, and needs only `side_force`.
    """

    friction: float = Field(gt=0, le=10)
    load_sensitivity: float = Field(0.0, ge=0, lt=0.5)
    nominal_load: float = Field(3000.0, gt=0)
    b: float = Field(10.0, gt=0)
    c: float = Field(2.5, gt=1, le=3)
    e: float = Field(1.0, le=1)

    def side_force(self, slip: Expr, load: Expr) -> Expr:
        shape = ca.sin(self.c * ca.atan(self._curved(self.b * slip)))
        return self.peak_friction(load)[1] * load * shape

    def forces(self, slip_ratio: Expr, slip_angle: Expr, load: Expr) -> tuple[Expr, Expr]:
        fx, fy = self.side_force(slip_ratio, load), self.side_force(slip_angle, load)
        usage = (fx**2 + fy**2) / soft_norm(self.friction * load, 0, 1e-6 * self.nominal_load) ** 2
        cut = (1 + usage ** (_CORNER_SHARPNESS // 2)) ** (1 / _CORNER_SHARPNESS)
        return fx / cut, fy / cut

    def peak_friction(self, load: Expr) -> tuple[Expr, Expr]:
        return self.friction, self.friction * (1 - self.load_sensitivity * load / self.nominal_load)

    def peak_slips(self, load: Expr) -> tuple[Expr, Expr]:
        # Newton's method on C atan(curved(x)) = π/2. The cap serves curves that never peak.
        target = ca.fmin(ca.tan(math.pi / 2 / self.c), self._curved(5.0))
        x = target
        for _ in range(_PEAK_ITERATIONS):
            x -= (self._curved(x) - target) / (1 - self.e + self.e / (1 + x**2))
        return x / self.b, x / self.b

    def _curved(self, x: Expr) -> Expr:
        return x - self.e * (x - ca.atan(x))


TYRE = CircleTyre
