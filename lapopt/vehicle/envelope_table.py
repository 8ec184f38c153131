"""Acceleration limits as tables: the `[envelope]` table of a vehicle file."""

from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from lapopt.arrays import Expr
from lapopt.vehicle.envelope_files import read_engine_limit, read_tyre_limits
from lapopt.vehicle.lookup import check_knots, check_shape, surface, weights
from lapopt.vehicle.physics import G, smooth_step, soft_norm
from lapopt.vehicle.sections import FileBacked

MAX_SPEEDS, MAX_VERTICALS = 120, 30
Limits = list[list[NonNegativeFloat]]
Exponent = Annotated[float, Field(ge=1, le=4)]


class TyreLimits(NamedTuple):
    """(|ax|/braking)^p + (|ay|/lateral)^p ≤ 1, with `traction` for `braking` if ax > 0, m/s²."""

    braking: Expr
    traction: Expr
    lateral: Expr
    exponent: Expr

    def equivalent_lateral(self, ax: Expr, ay: Expr) -> Expr:
        """The pure lateral acceleration that uses as much grip. It is regular at zero load."""
        along = self.braking + (self.traction - self.braking) * smooth_step(ax, 0.03 * G)
        stretch = soft_norm(self.lateral, 0, 0.01 * G) / soft_norm(along, 0, 0.01 * G)
        x, y = (soft_norm(part, 0, 0.01 * G) ** self.exponent for part in (stretch * ax, ay))
        return (x + y) ** (1 / self.exponent)


class EnvelopeTable(FileBacked):
    """Each table has a row per speed and a column per apparent vertical acceleration."""

    file_keys = ("file", "engine_file")

    speeds: list[NonNegativeFloat] = Field(min_length=1, max_length=MAX_SPEEDS)
    verticals: list[float] = Field(min_length=2, max_length=MAX_VERTICALS)
    braking: Limits
    traction: Limits | None = None
    lateral: Limits
    exponent: Exponent | list[list[Exponent]] = 2.0
    engine: list[list[float]] | None = None
    engine_scale: PositiveFloat = 1.0

    @model_validator(mode="after")
    def _is_a_grid(self) -> Self:
        check_knots("speeds", self.speeds)
        check_knots("verticals", self.verticals)
        for name in ("braking", "traction", "lateral", "exponent", "engine"):
            if isinstance(table := getattr(self, name), list):
                check_shape(name, table, len(self.speeds), len(self.verticals))
        return self

    @classmethod
    def read(cls, key: str, path: Path, table: dict[str, Any]) -> dict[str, Any]:
        return read_tyre_limits(path, table) if key == "file" else read_engine_limit(path, table)

    def tyre_limits(self, speed: Expr, vertical: Expr, grip: Expr) -> TyreLimits:
        """Beyond the tables the limits hold in speed, and keep their slope in `vertical`."""
        by_speed = weights(speed, self.speeds)
        by_vertical = weights(vertical, self.verticals, extend=True)
        tables = self.braking, self.traction or self.braking, self.lateral
        braking, traction, lateral = (grip * surface(x, by_speed, by_vertical) for x in tables)
        exponent: Expr = self.exponent
        if isinstance(exponent, list):
            exponent = surface(exponent, by_speed, weights(vertical, self.verticals))
        return TyreLimits(braking, traction, lateral, exponent)

    def engine_limit(self, speed: Expr, vertical: Expr) -> Expr:
        assert self.engine
        place = weights(speed, self.speeds), weights(vertical, self.verticals)
        return self.engine_scale * surface(self.engine, *place)
