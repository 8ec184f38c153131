"""Aerodynamic forces: the `[aero]` table."""

from typing import NamedTuple

import casadi as ca
from pydantic import Field

from lapopt.arrays import Expr
from lapopt.schema import Section
from lapopt.vehicle.physics import soft_norm


class AeroForces(NamedTuple):
    drag: Expr
    """A vector in body axes that acts at the centre of gravity, N."""
    front_downforce: Expr
    rear_downforce: Expr


class Aero(Section):
    drag_area: float = Field(0.0, ge=0)
    downforce_area: float = 0.0
    balance: float = Field(0.5, ge=0, le=1)
    air_density: float = Field(1.2, ge=0, le=5)

    def forces(self, velocity: Expr) -> AeroForces:
        """The forces for a velocity in body axes: each is ½ ρ v² times its area."""
        speed = soft_norm(velocity[0], velocity[1], 1e-3)
        drag = -0.5 * self.air_density * self.drag_area * speed * velocity[:2]
        downforce = 0.5 * self.air_density * self.downforce_area * ca.sumsqr(velocity[:2])
        front = self.balance * downforce
        return AeroForces(ca.vertcat(drag, 0), front, downforce - front)
