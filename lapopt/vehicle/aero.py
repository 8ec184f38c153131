"""Aerodynamic forces: the `[aero]` table."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Self

import casadi as ca
import numpy as np
from pydantic import Field, model_validator

from lapopt.arrays import Array, Expr
from lapopt.errors import InputError
from lapopt.schema import Section
from lapopt.track.readers.table import Table, read_table
from lapopt.vehicle.lookup import check_knots, check_shape, surface, weights
from lapopt.vehicle.physics import soft_norm
from lapopt.vehicle.sections import AXLES, FileBacked

MAX_RIDE_HEIGHTS = 30


class AeroForces(NamedTuple):
    drag: Expr
    """A vector in body axes that acts at the centre of gravity, N."""
    front_downforce: Expr
    rear_downforce: Expr


class AeroMap(Section):
    """How the coefficients change: a row per front and a column per rear ride height."""

    front_heights: list[float] = Field(min_length=1, max_length=MAX_RIDE_HEIGHTS)
    rear_heights: list[float] = Field(min_length=1, max_length=MAX_RIDE_HEIGHTS)
    drag_factor: list[list[float]] | None = None
    downforce_factor: list[list[float]] | None = None
    balance_shift: list[list[float]] | None = None

    @model_validator(mode="after")
    def _is_a_grid(self) -> Self:
        for name in ("front_heights", "rear_heights"):
            check_knots(name, getattr(self, name))
            if getattr(self, name)[-1] > 1:
                raise ValueError(f"`{name}` go above 1 m; they are in metres")
        for name in ("drag_factor", "downforce_factor", "balance_shift"):
            if (table := getattr(self, name)) is not None:
                check_shape(name, table, len(self.front_heights), len(self.rear_heights))
        return self

    def at(self, front: Expr, rear: Expr) -> list[Expr]:
        """The drag factor, the downforce factor and the balance shift."""
        place = weights(front, self.front_heights), weights(rear, self.rear_heights)
        tables = (self.drag_factor or [[1.0]], self.downforce_factor or [[1.0]])
        return [surface(table, *place) for table in (*tables, self.balance_shift or [[0.0]])]


class Aero(FileBacked):
    file_keys = ("map_file",)

    drag_area: float = Field(0.0, ge=0)
    downforce_area: float = 0.0
    balance: float = Field(0.5, ge=0, le=1)
    air_density: float = Field(1.2, ge=0, le=5)
    wind: tuple[float, float] | None = None
    map: AeroMap | None = None

    def airspeed(self, velocity: Expr, from_world: Callable[[Expr], Expr]) -> Expr:
        """The velocity through the air. `from_world` turns a vector into the axes of `velocity`."""
        return velocity if self.wind is None else velocity - from_world(ca.vertcat(*self.wind, 0))

    def forces(self, airspeed: Expr, ride_heights: list[Expr] | None = None) -> AeroForces:
        """Each force is ½ ρ v² times its area. Without `ride_heights` the map is left out."""
        drag_area, downforce_area, balance = self.drag_area, self.downforce_area, self.balance
        if self.map and ride_heights:
            drag_factor, downforce_factor, shift = self.map.at(*ride_heights)
            drag_area, downforce_area = drag_factor * drag_area, downforce_factor * downforce_area
            balance = balance + shift
        speed = soft_norm(airspeed[0], airspeed[1], 1e-3)
        drag = -0.5 * self.air_density * drag_area * speed * airspeed[:2]
        downforce = 0.5 * self.air_density * downforce_area * ca.sumsqr(airspeed[:2])
        front = balance * downforce
        return AeroForces(ca.vertcat(drag, 0), front, downforce - front)

    @classmethod
    def read(cls, key: str, path: Path, table: dict[str, Any]) -> dict[str, Any]:
        """A map's means become the three coefficients, which so go on scaling it."""
        rows = read_table(path)
        heights, order = _grid(rows)
        areas = {name: rows.column(name, f"{name}_m2")[order] for name in _AREAS}
        balance = rows.column("balance")[order]
        factors = {_AREAS[name]: (x / (x.mean() or 1)).tolist() for name, x in areas.items()}
        return {
            **{name: x.mean() for name, x in areas.items()},
            "balance": balance.mean(),
            "map": {**heights, **factors, "balance_shift": (balance - balance.mean()).tolist()},
        }


_AREAS = {"drag_area": "drag_factor", "downforce_area": "downforce_factor"}


def _grid(rows: Table) -> tuple[dict[str, list[float]], Array]:
    """The ride heights of a map's rows, and the row at each pair of them."""
    pairs = np.column_stack([_ride_heights(rows, axle) for axle in AXLES])
    front, rear = (np.unique(column) for column in pairs.T)
    unique, order = np.unique(pairs, axis=0, return_index=True)
    if not len(rows) == len(unique) == len(front) * len(rear):
        cause = f"{len(front)} front and {len(rear)} rear ride heights need one row for each pair"
        raise InputError(f"{cause}, but {len(rows)} rows hold {len(unique)} pairs", rows.path)
    heights = {"front_heights": front.tolist(), "rear_heights": rear.tolist()}
    return heights, order.reshape(len(front), len(rear))


def _ride_heights(rows: Table, axle: str) -> Array:
    name = f"{axle}_ride_height"
    return rows.column(f"{name}_mm") / 1e3 if rows.has(f"{name}_mm") else rows.column(f"{name}_m")
