"""Tables as expressions: straight between knots, with rounded corners so that Hessians exist."""

from collections.abc import Sequence

import casadi as ca
import numpy as np

from lapopt.arrays import Expr

# As a share of a table's span.
_WIDEST_CORNER = 1 / 16


def hinge(x: Expr, width: Expr) -> Expr:
    """max(x, 0), twice differentiable, and exact outside ±width."""
    rounding = ca.fmax(width - ca.fabs(x), 0) ** 3 / (6 * width**2)
    return ca.fmax(x, 0) + rounding


def clamped(x: Expr, lower: float, upper: float, width: float) -> Expr:
    """x held within its bounds, with corners rounded over ±width."""
    return x + hinge(lower - x, width) - hinge(x - upper, width)


def weights(x: Expr, knots: Sequence[float], extend: bool = False) -> Expr:
    """The weight of each knot's value at x.

    A corner is rounded at most half way to the nearer of its neighbours. Beyond the ends a table
    holds, or with `extend` keeps its slope.
    """
    if len(knots) == 1:
        return ca.DM(1.0)
    gaps = np.diff(knots)
    widths = np.minimum(np.append(gaps[0], gaps), np.append(gaps, gaps[-1])) / 2
    widths = widths.clip(0, _WIDEST_CORNER * gaps.sum())
    hinges = hinge(x - ca.DM(knots), ca.DM(widths))
    if extend:
        hinges = ca.vertcat(x - knots[0], hinges[1:-1, :], 0)
    ramps = ca.vertcat(1, -ca.diff(hinges) / ca.DM(gaps), 0)
    return -ca.diff(ramps)


def curve(x: Expr, knots: Sequence[float], values: Expr) -> Expr:
    return ca.dot(weights(x, knots), ca.vertcat(*values))


def surface(table: Sequence[Sequence[float]], row_weights: Expr, column_weights: Expr) -> Expr:
    values = np.array(table)
    if not np.ptp(values):
        return float(values[0, 0])
    return ca.dot(row_weights, ca.DM(values) @ column_weights)


def check_knots(name: str, knots: Sequence[float]) -> None:
    """Raise ValueError unless they rise."""
    if (np.diff(knots) <= 0).any():
        raise ValueError(f"`{name}` must rise from each value to the next")


def check_shape(name: str, table: Sequence[Sequence[float]], rows: int, columns: int) -> None:
    """Raise ValueError unless the table has that shape."""
    if len(table) != rows or any(len(row) != columns for row in table):
        raise ValueError(f"`{name}` needs {rows} rows of {columns} values")
