"""The best speed along a fixed line: one that the user gives, or that of least curvature."""

from lapopt.lines.solving import MINIMUM_CURVATURE, solve_on_line

__all__ = ["MINIMUM_CURVATURE", "solve_on_line"]
