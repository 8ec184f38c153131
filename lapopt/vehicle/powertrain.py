"""What drives and what slows the wheels: the `[powertrain]` and `[brakes]` tables."""

from typing import Literal

from pydantic import Field, PositiveFloat

from lapopt.arrays import Expr
from lapopt.schema import Section


class Powertrain(Section):
    """Forces and power are those at the driven wheels. A limit that is left out does not apply."""

    drive: Literal["rear", "front", "all"] = "rear"
    front_share: float = Field(0.4, ge=0, le=1)
    max_power: PositiveFloat | None = None
    max_force: PositiveFloat | None = None
    top_speed: PositiveFloat | None = None
    differential: Literal["open", "viscous"] = "open"
    viscosity: float = Field(10.0, ge=0)

    @property
    def front_drive(self) -> Expr:
        """The front axle's share of the drive force."""
        return {"rear": 0.0, "front": 1.0, "all": self.front_share}[self.drive]

    def is_coupled(self, axle: str) -> bool:
        """Whether the differential links the two wheels of the `front` or `rear` axle."""
        return self.differential != "open" and self.drive in (axle, "all")

    def transfer_torque(self, left_spin: Expr, right_spin: Expr) -> Expr:
        """The torque that a coupled axle takes from its left wheel and gives to its right, N m."""
        return self.viscosity * (left_spin - right_spin)

    def limits(self, power: Expr) -> dict[str, Expr]:
        """The model's limits, given the power that the longitudinal force demands."""
        return {} if self.max_power is None else {"power": power / self.max_power - 1}


class Brakes(Section):
    max_force: PositiveFloat | None = None
    balance: float = Field(0.6, ge=0, le=1)
