"""Variables and multipliers along the lap, in a form that does not depend on the mesh."""

from dataclasses import dataclass

import numpy as np

from lapopt.arrays import Array
from lapopt.optimize.mesh import Mesh


@dataclass(frozen=True, eq=False)
class Prices:
    """Lagrange multipliers in seconds of lap time. All but `budgets` are per metre."""

    rows: Array
    """Nodes × `Task.row_names`. Those of the defects are the costates."""
    bounds: Array
    """Nodes × variables, positive at an upper bound."""
    rates: Array
    """Nodes × controls, positive where a control rises as fast as it may."""
    edges: Array
    """Stations × 7, by `Gaps.part` + 3."""
    budgets: Array


@dataclass(frozen=True, eq=False)
class Trajectory:
    """`values` has a row for each point of the mesh and a column for each variable, in SI units."""

    mesh: Mesh
    values: Array
    names: tuple[str, ...]
    states: int
    prices: Prices | None = None

    @property
    def at_nodes(self) -> Array:
        return self.values[self.mesh.first_node :]

    def at(self, s: Array) -> Array:
        """States follow the collocation polynomials. The rest is linear between nodes."""
        states = self.mesh.polynomial(self.values[:, : self.states], s)
        return np.hstack([states, self.mesh.linear(self.at_nodes[:, self.states :], s)])

    def on(self, mesh: Mesh) -> "Trajectory":
        if mesh is self.mesh:
            return self
        prices = self.prices
        if prices is not None:
            rows, bounds, rates = (
                self.mesh.linear(density, mesh.nodes)
                for density in (prices.rows, prices.bounds, prices.rates)
            )
            prices = Prices(rows, bounds, rates, prices.edges, prices.budgets)
        return Trajectory(mesh, self.at(mesh.points), self.names, self.states, prices)
