"""Pacejka's curve, sin(C atan(x − E (x − atan x))) with x = B × slip."""

import math

import casadi as ca

from lapopt.arrays import Expr

_PEAK_ITERATIONS = 5
# A curve that never peaks, or very late, is taken to peak here.
_LATEST_PEAK = 5.0


def phase(x: Expr, c: Expr, e: Expr) -> Expr:
    return c * ca.atan(_curved(x, e))


def peak(c: Expr, e: Expr, iterations: int = _PEAK_ITERATIONS) -> Expr:
    """The x at which `phase` is π/2, by Newton's method."""
    target = ca.fmin(ca.tan(math.pi / 2 / ca.fmax(c, 1.01)), _curved(_LATEST_PEAK, e))
    x = target
    for _ in range(iterations):
        x = x - (_curved(x, e) - target) / (1 - e + e / (1 + x**2))
    return x


def _curved(x: Expr, e: Expr) -> Expr:
    return x - e * (x - ca.atan(x))
