"""A friction circle with a Magic Formula side force (Christ, Wischnewski, Heilmeier, Lohmann)."""

import casadi as ca
from pydantic import Field

from lapopt.arrays import Expr
from lapopt.vehicle.physics import soft_norm
from lapopt.vehicle.tyres._base import Tyre
from lapopt.vehicle.tyres._curves import peak, phase

_CORNER_SHARPNESS = 16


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
        shape = ca.sin(phase(self.b * slip, self.c, self.e))
        return self.peak_friction(load)[1] * load * shape

    def forces(self, slip_ratio: Expr, slip_angle: Expr, load: Expr) -> tuple[Expr, Expr]:
        fx, fy = self.side_force(slip_ratio, load), self.side_force(slip_angle, load)
        usage = (fx**2 + fy**2) / soft_norm(self.friction * load, 0, 1e-6 * self.nominal_load) ** 2
        cut = (1 + usage ** (_CORNER_SHARPNESS // 2)) ** (1 / _CORNER_SHARPNESS)
        return fx / cut, fy / cut

    def peak_friction(self, load: Expr) -> tuple[Expr, Expr]:
        return self.friction, self.friction * (1 - self.load_sensitivity * load / self.nominal_load)

    def peak_slips(self, load: Expr) -> tuple[Expr, Expr]:
        slip = peak(self.c, self.e) / self.b
        return slip, slip


TYRE = CircleTyre
