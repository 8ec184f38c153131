"""What every tyre model provides, and the `[tyres]` table."""

import pkgutil
from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic import Field, SerializeAsAny, field_validator, model_validator

from lapopt.arrays import Expr
from lapopt.errors import suggest
from lapopt.schema import Section


class Tyre(Section):
    """Forces from slips, in wheel axes.

    The slip ratio is (ωR − v_x)/v_x and the slip angle −atan(v_y/v_x), so each force has the sign
    of its slip. Loads and forces are in N.
    """

    model: str

    def forces(self, slip_ratio: Expr, slip_angle: Expr, load: Expr) -> tuple[Expr, Expr]:
        raise NotImplementedError

    def peak_friction(self, load: Expr) -> tuple[Expr, Expr]:
        """The greatest longitudinal and lateral force per unit of load."""
        raise NotImplementedError

    def peak_slips(self, load: Expr) -> tuple[Expr, Expr]:
        """The slip ratio and the slip angle at which those forces are reached."""
        raise NotImplementedError


class Tyres(Section):
    """Both axles' tyres. In a file, `[tyres.both]` holds the keys that the axles share."""

    front: SerializeAsAny[Tyre]
    rear: SerializeAsAny[Tyre]
    grip_scale: float = Field(1.0, gt=0, le=10)
    radius: float = Field(0.3, gt=0)
    rolling_resistance: float = Field(0.0, ge=0, lt=0.5)
    slip_limit: float = Field(1.3, gt=0)

    @model_validator(mode="before")
    @classmethod
    def _share_between_axles(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        tables = {key.lower(): value for key, value in data.items()}
        if not isinstance(shared := tables.pop("both", None), dict):
            return data
        for axle in ("front", "rear"):
            own = tables.get(axle, {})
            tables[axle] = {**shared, **own} if isinstance(own, dict) else own
        return tables

    @field_validator("front", "rear", mode="before")
    @classmethod
    def _select_model(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        name = next((str(v).lower() for key, v in data.items() if key.lower() == "model"), "")
        modules = pkgutil.iter_modules([str(Path(__file__).parent)])
        known = [module.name for module in modules if not module.name.startswith("_")]
        if name not in known:
            raise ValueError(f"unknown tyre model '{name}'. {suggest(name, known)}")
        return import_module(f"{__package__}.{name}").TYRE.model_validate(data)
