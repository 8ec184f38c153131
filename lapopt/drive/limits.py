"""An `Envelope` in the form that the compiled loops read: one bilinear patch for each cell."""

from typing import NamedTuple

import casadi as ca
import numpy as np

from lapopt.arrays import Array, Expr
from lapopt.vehicle.envelope import Envelope

GRID_SIZE, PATCH_SIZE = 5, 24
_NO_GRIP = 1e-6
# A cubic in q that is close to 2^(1 + q) − 2 from 0 to 1.
_TWO_TO_THE = (0.1591, 0.4431, 1.3978, 0)


def tabulated(envelope: Envelope) -> tuple[Array, Array]:
    """The patches, and the GRID_SIZE numbers that `patch_index` and `Limits.at` need."""
    speeds, verticals = envelope.speeds, envelope.verticals
    tyres = envelope.braking, envelope.traction, envelope.lateral, envelope.exponent
    values = np.dstack(np.broadcast_arrays(*tyres, envelope.engine, envelope.drag[:, None]))
    v, g = speeds[:-1, None, None], verticals[:-1, None]
    by_speed = np.diff(values, axis=0) / speeds[1]
    mixed = np.diff(by_speed, axis=1) / verticals[1]
    by_vertical = np.diff(values[:-1], axis=1) / verticals[1] - mixed * v
    constant = values[:-1, :-1] - by_speed[:, :-1] * v - by_vertical * g
    patches = np.dstack([constant, by_speed[:, :-1] - mixed * g, by_vertical, mixed])
    grid = [1 / speeds[1], 1 / verticals[1], len(speeds) - 1, len(verticals) - 1, envelope.brakes]
    return patches.reshape(-1, PATCH_SIZE), np.array(grid)


def patch_index(grid: Expr, speed: Expr, vertical: Expr) -> Expr:
    """The patches at the rim of the table also serve beyond it."""
    row = ca.floor(ca.fmin(speed * grid[0], grid[2] - 1))
    return row * grid[3] + ca.floor(ca.fmin(ca.fmax(vertical * grid[1], 0), grid[3] - 1))


class Limits(NamedTuple):
    """The fields of `Envelope` at one speed, vertical acceleration and grip."""

    braking: Expr
    traction: Expr
    lateral: Expr
    exponent: Expr
    engine: Expr
    drag: Expr
    brakes: Expr

    @classmethod
    def at(cls, grid: Expr, patch: Expr, speed: Expr, vertical: Expr, grip: Expr) -> "Limits":
        constant, by_speed, by_vertical, mixed = ca.vertsplit(patch, PATCH_SIZE // 4)
        values = constant + by_vertical * vertical + (by_speed + mixed * vertical) * speed
        *tyres, exponent, engine, drag = values.elements()
        braking, traction, lateral = (ca.fmax(grip * limit, _NO_GRIP) for limit in tyres)
        return cls(braking, traction, lateral, ca.fmax(exponent, 1), engine, drag, grid[4])

    def along(self, braking: bool) -> tuple[Expr, Expr]:
        """The longitudinal limits of the tyres, and of the brakes or the engine."""
        return (self.braking, self.brakes) if braking else (self.traction, self.engine)

    def cornering(self, ay: Expr) -> Expr:
        """The share of the lateral grip in use, up to 1."""
        return ca.fmin(ca.fabs(ay) / self.lateral, 1)

    def share_left(self, ay: Expr) -> Expr:
        """The share of the longitudinal grip that cornering leaves: (1 − (|ãy|/Y)ᵖ)^(1/p)."""
        return (1 - self.cornering(ay) ** self.exponent) ** (1 / self.exponent)

    def usage(self, ax: Expr, ay: Expr, rough: bool = False) -> tuple[Expr, Expr]:
        """That of the tyres, and that of the engine or the brakes: at most 1 inside the envelope.

        `rough` needs no powers. It takes the conic x² + y² + c x y = 1 that meets the envelope on
        the axes and the diagonal, and is within 2% of it elsewhere for exponents up to 2.
        """
        pull, p = ax + self.drag, self.exponent
        x = ca.fmax(pull / self.traction, -pull / self.braking)
        y = ca.fabs(ay) / self.lateral
        pedals = 1 + ca.fmax(pull - self.engine, -pull - self.brakes) / self.braking
        if not rough:
            return (x**p + y**p) ** (1 / p), pedals
        c = ca.polyval(ca.DM(_TWO_TO_THE), 2 / p - 1)
        return ca.sqrt(x * x + y * y + c * x * y), pedals
