"""What every tyre model provides, and the `[tyres]` table."""

import pkgutil
from importlib import import_module
from typing import Any

from pydantic import ConfigDict, Field, SerializeAsAny, field_validator

from lapopt.arrays import Expr
from lapopt.errors import suggest
from lapopt.schema import Section, lower_keys
from lapopt.vehicle.sections import PerAxle

NO_TYRE = "none"
"""The model of a car that has an `[envelope]` in the place of tyres."""
_NEEDED = ("forces", "peak_friction", "peak_slips")


class CamberEffect(Section):
    """Leaning by γ scales the forces by 1 − loss γ², and adds thrust Fz γ towards the lean."""

    thrust: float = Field(ge=0, le=5)
    loss: float = Field(ge=0, le=20)


class Tyre(Section):
    """Forces from slips, in wheel axes.

    The slip ratio is (ωR − v_x)/v_x and the slip angle −atan(v_y/v_x), so each force has the sign
    of its slip. Loads and forces are in N.
    """

    # Only floats become parameters, so a default that is written as 20 must become 20.0.
    model_config = ConfigDict(validate_default=True)

    model: str = NO_TYRE
    camber: CamberEffect | None = None

    def forces(self, slip_ratio: Expr, slip_angle: Expr, load: Expr) -> tuple[Expr, Expr]:
        """Of an upright tyre."""
        raise NotImplementedError

    def mounted_forces(
        self, slip_ratio: Expr, slip_angle: Expr, load: Expr, inclination: Expr, side: int
    ) -> tuple[Expr, Expr]:
        """Of a tyre on the left (side 1) or right (−1), leaning to the right by `inclination`."""
        fx, fy = self.forces(slip_ratio, slip_angle, load)
        if self.camber is None:
            return fx, fy
        kept = 1 - self.camber.loss * inclination**2
        return kept * fx, kept * fy - self.camber.thrust * load * inclination

    def peak_friction(self, load: Expr) -> tuple[Expr, Expr]:
        """The greatest longitudinal and lateral force per unit of load."""
        raise NotImplementedError

    def peak_slips(self, load: Expr) -> tuple[Expr, Expr]:
        """The slip ratio and the slip angle at which those forces are reached."""
        raise NotImplementedError


class Tyres(PerAxle):
    front: SerializeAsAny[Tyre] = Field(default_factory=Tyre)
    rear: SerializeAsAny[Tyre] = Field(default_factory=Tyre)
    grip_scale: float = Field(1.0, gt=0, le=10)
    radius: float = Field(0.3, gt=0)
    rolling_resistance: float = Field(0.0, ge=0, lt=0.5)
    slip_limit: float = Field(2.0, gt=0)

    @field_validator("front", "rear", mode="before")
    @classmethod
    def _select_model(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        table = lower_keys(data)
        name = str(table.get("model", "tir" if "file" in table else "")).lower()
        if name == NO_TYRE:
            return data
        return _tyre_class(name).model_validate(table | {"model": name})


def _tyre_class(name: str) -> type[Tyre]:
    modules = pkgutil.iter_modules(import_module(__package__).__path__)
    known = [module.name for module in modules if not module.name.startswith("_")]
    if name not in known:
        raise ValueError(f"unknown tyre model '{name}'. {suggest(name, known)}")
    kind = getattr(import_module(f"{__package__}.{name}"), "TYRE", Tyre)
    if lacking := [x for x in _NEEDED if getattr(kind, x) is getattr(Tyre, x)]:
        raise ValueError(f"{name}.py needs a class TYRE with {', '.join(lacking)}")
    return kind
