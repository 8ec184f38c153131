"""Constants, frames and smooth functions that the models share."""

import casadi as ca

from lapopt.arrays import Expr

G = 9.81
GRAVITY = ca.DM([0.0, 0.0, -G])
WHEELS = ("fl", "fr", "rl", "rr")


def yawed(vector: Expr, angle: Expr) -> Expr:
    """`vector` turned about z: from body axes to triad axes, or back with the angle negated."""
    cos, sin = ca.cos(angle), ca.sin(angle)
    x, y, *rest = ca.vertsplit(vector)
    return ca.vertcat(cos * x - sin * y, sin * x + cos * y, *rest)


def smooth_step(x: Expr, width: Expr) -> Expr:
    """Rises from 0 to 1 as x passes zero, mostly within ±width."""
    return 0.5 + 0.5 * ca.tanh(x / width)


def smooth_max(a: Expr, b: Expr, width: Expr) -> Expr:
    """max(a, b), rounded off where they are within about `width` of each other."""
    return 0.5 * (a + b + ca.sqrt((a - b) ** 2 + width**2))


def soft_norm(x: Expr, y: Expr, floor: Expr) -> Expr:
    """√(x² + y² + floor²), which unlike the plain norm has derivatives at zero."""
    return ca.sqrt(x**2 + y**2 + floor**2)
