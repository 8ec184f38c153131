"""A Magic Formula tyre from a `.tir` file."""

from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any, Literal, Self

import casadi as ca
from pydantic import Field, field_validator, model_validator

from lapopt.arrays import Expr
from lapopt.errors import suggest
from lapopt.schema import lower_keys
from lapopt.vehicle.lookup import clamped, hinge
from lapopt.vehicle.sections import FileBacked
from lapopt.vehicle.tyres._base import Tyre
from lapopt.vehicle.tyres._magic_formula import DEFAULTS, REQUIRED, MagicFormula
from lapopt.vehicle.tyres._tir_file import TirFile

_KNOWN = {*DEFAULTS, *REQUIRED}
Coefficients = dict[str, Annotated[float, Field(ge=-1e100, le=1e100)]]


class TirTyre(Tyre, FileBacked):
    """`overrides` replace single `coefficients`. On the other side of the car it is mirrored."""

    version: Literal["5.2", "6.1"]
    side: Literal["left", "right"] = "left"
    coefficients: Coefficients
    overrides: Coefficients = Field(default_factory=dict)
    overridden: Coefficients = Field(default_factory=dict)
    """The overrides that are in `coefficients` already. Another file gets them too."""

    @classmethod
    def read(cls, key: str, path: Path, table: dict[str, Any]) -> dict[str, Any]:
        tyre = TirFile(path).tyre(_KNOWN)
        if isinstance(kept := table.get("overridden"), dict):
            tyre["coefficients"] |= kept
        return tyre

    @field_validator("coefficients", "overrides")
    @classmethod
    def _known_names(cls, values: dict[str, float]) -> dict[str, float]:
        for name in lower_keys(values):
            if name not in _KNOWN:
                raise ValueError(f"the forces do not use '{name}'. {suggest(name, _KNOWN)}")
        return lower_keys(values)

    @model_validator(mode="after")
    def _apply_overrides(self) -> Self:
        """Once, so that they cannot mask a later change of the same coefficient."""
        merged, asked = self.coefficients | self.overrides, self.overridden | self.overrides
        kept = {name: x for name, x in asked.items() if merged.get(name) == x}
        if not self.overrides and kept == self.overridden:
            return self
        return self.model_copy(update={"coefficients": merged, "overrides": {}, "overridden": kept})

    @model_validator(mode="after")
    def _gives_forces(self) -> Self:
        if missing := [name.upper() for name in REQUIRED if not getattr(self._values, name, 0)]:
            raise ValueError(f"the tyre file needs {', '.join(missing)}, other than zero")
        p = self._values
        if min(p.fnomin, p.lfzo, p.lmux, p.lmuy, p.lcx, p.lcy, p.lkx, p.lky, p.pkx1) <= 0:
            raise ValueError("FNOMIN, PKX1 and the scale factors of load and grip must be positive")
        if 0 < p.fzmax <= p.fzmin:
            raise ValueError("FZMAX must be greater than FZMIN")
        if self.camber:
            raise ValueError("`camber` is not for a tyre file, which has camber terms of its own")
        return self

    @property
    def nominal_load(self) -> float:
        return self._values.fnomin * self._values.lfzo

    def forces(self, slip_ratio: Expr, slip_angle: Expr, load: Expr) -> tuple[Expr, Expr]:
        return self.mounted_forces(slip_ratio, slip_angle, load, 0.0, 1)

    def mounted_forces(
        self, slip_ratio: Expr, slip_angle: Expr, load: Expr, inclination: Expr, side: int
    ) -> tuple[Expr, Expr]:
        p, mirror = self._values, side * (1 if self.side == "left" else -1)
        # In ISO's axes a force opposes its slip angle. Some files count the angle the other way.
        alpha = _within(
            mirror * slip_angle * (1 if p.pky1 * p.pky2 > 0 else -1), p.alpmin, p.alpmax
        )
        formula = self._formula(load, _within(mirror * inclination, p.cammin, p.cammax))
        x, y = formula.friction(_within(slip_ratio, p.kpumin, p.kpumax), ca.tan(alpha))
        idle_x, idle_y = self._idle_loads(load)
        return (load - idle_x) * x, mirror * (load - idle_y) * y

    def peak_friction(self, load: Expr) -> tuple[Expr, Expr]:
        formula = self._formula(load, 0.0)
        x, y = (1 - idle / ca.fmax(load, 0.5 * self._most_load) for idle in self._idle_loads(load))
        return x * ca.fabs(formula.along.d), y * ca.fabs(formula.across.d)

    def peak_slips(self, load: Expr) -> tuple[Expr, Expr]:
        formula = self._formula(load, 0.0)
        return formula.along.peak_slip, ca.atan(formula.across.peak_slip)

    @property
    def _values(self) -> SimpleNamespace:
        return SimpleNamespace(**DEFAULTS | self.coefficients)

    def _formula(self, load: Expr, inclination: Expr) -> MagicFormula:
        """Below the valid loads, friction is that of the least one."""
        p, width = self._values, 0.01 * self.nominal_load
        valid = clamped(load, max(p.fzmin, 2 * width), self._most_load, width)
        return MagicFormula(p, self.version, valid, inclination)

    def _idle_loads(self, load: Expr) -> list[Expr]:
        """The part of the load that adds no force, along and across. Below FZMAX there is none.

        The fit is not used beyond FZMAX. That is only where the rig stopped, though, so the peak
        forces go on with the slopes that they have there.
        """
        p, most = self._values, self._most_load / self.nominal_load
        overload = hinge(load - self._most_load, 0.01 * self.nominal_load)
        fits = ((p.pdx1, p.pdx2), (p.pdy1, p.pdy2))
        losses = (-change * most / ((mu + change * (most - 1)) or 1e-9) for mu, change in fits)
        return [min(max(loss, 0.0), 1.0) * overload for loss in losses]

    @property
    def _most_load(self) -> float:
        return self._values.fzmax if self._values.fzmax > 0 else 10 * self.nominal_load


def _within(value: Expr, lower: float, upper: float) -> Expr:
    return clamped(value, lower, upper, 0.02 * (upper - lower)) if lower < upper else value


TYRE = TirTyre
