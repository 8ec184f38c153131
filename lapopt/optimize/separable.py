"""An NLP that is separable by node: A z + B F(z), where F applies one kernel to each node."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from lapopt.arrays import Array
from lapopt.vehicle.kernel import Kernel

_MULTIPLIER_STEP, _MULTIPLIER_GROWTH = 0.005, 0.2


@dataclass(eq=False)
class SeparableNlp:
    """Minimise cost·F(z) + ½ zᵀQz + slope·z within bounds on z and on A z + B F(z).

    z holds the variables of each point in turn, divided by `nominals`. The kernel sees the points
    from `first_node` on. Derivatives are assembled from its small blocks by constant matrices.
    """

    kernel: Kernel
    road: Array
    nominals: Array
    first_node: int
    cost: Array
    quadratic: sparse.csr_array
    slope: Array
    linear: sparse.csr_array
    coupling: sparse.csr_array
    bounds: tuple[Array, Array]
    row_bounds: tuple[Array, Array]
    variable_ranks: Array
    row_ranks: Array
    """The ranks say in which order a sweep along the track eliminates variables and rows."""
    damping: float = 0.0
    """Added to the Hessian's diagonal. It shortens steps, and leaves the optimum where it is."""
    most_excess: Array | float = np.inf
    trusted_multipliers: Array | None = None
    """If given, the Hessian uses these, and moves them only part of the way to IPOPT's."""

    def __post_init__(self) -> None:
        self._remembered: dict[str, tuple[Array, Array]] = {}

    def objective(self, z: Array) -> float:
        return float(
            self.cost @ self.node_values(z).ravel() + z @ (self.quadratic @ z / 2 + self.slope)
        )

    def constraints(self, z: Array) -> Array:
        return self.linear @ z + self.coupling @ self.node_values(z).ravel()

    def gradient(self, z: Array) -> Array:
        return (
            self._gradient_map @ self._evaluate("jacobian", z).ravel()
            + self.quadratic @ z
            + self.slope
        )

    def jacobian(self, z: Array) -> Array:
        """The nonzeros of `jacobian_structure`."""
        return self.jacobian_structure.fill(self._evaluate("jacobian", z).ravel())

    def hessian(self, z: Array, objective_weight: float, multipliers: Array) -> Array:
        """The nonzeros of `hessian_structure`: the upper triangle of the Lagrangian's Hessian."""
        if objective_weight:
            multipliers = self._restrained(multipliers)
        weights = objective_weight * self.cost + self._coupling_transposed @ multipliers
        blocks = self.kernel.hessian(
            self.physical(z), self.road, weights.reshape(len(self.road), -1)
        )
        structure = self.hessian_structure
        values = structure.fill(blocks.ravel(), objective_weight)
        # In the upper triangle, the diagonal ends each column.
        values[structure.column_starts[1:] - 1] += objective_weight * self.damping
        return values

    def _restrained(self, multipliers: Array) -> Array:
        """Multipliers that follow IPOPT's at a limited rate, and equal them once those settle.

        Where the Hessian is indefinite, IPOPT shifts it, which inflates the next multipliers and
        so the next shift. In one braking zone they can grow a thousandfold, and stall the lap.
        """
        if (trusted := self.trusted_multipliers) is None:
            return multipliers
        reach = _MULTIPLIER_STEP + _MULTIPLIER_GROWTH * np.abs(trusted)
        self.trusted_multipliers = np.clip(multipliers, trusted - reach, trusted + reach)
        return self.trusted_multipliers

    def trial_constraints(self, z: Array) -> Array:
        """`constraints`, or NaN if any is missed by more than `most_excess`.

        IPOPT judges a step by the sum over the lap, in which one node thrown far off goes
        unnoticed. It rarely recovers from that. NaN makes it shorten the step.
        """
        values = self.constraints(z)
        return values * np.nan if (self._outside(values) > self.most_excess).any() else values

    def excess(self, z: Array) -> Array:
        """By how much each row is outside its bounds; infinite if it cannot be evaluated."""
        return np.nan_to_num(self._outside(self.constraints(z)), nan=np.inf)

    def _outside(self, values: Array) -> Array:
        with np.errstate(invalid="ignore"):
            return np.fmax(self.row_bounds[0] - values, values - self.row_bounds[1])

    def barrier_bias(
        self, z: Array, row_prices: Array, bound_prices: Array, shared: Array
    ) -> float:
        """What the objective loses by the distance that the barrier keeps from binding limits.

        Each costs its multiplier times that distance, and binds if the multiplier is not small.
        The `shared` limits bind in crowds, each with a small multiplier, so they all count.
        """
        values, prices = np.r_[self.constraints(z), z], np.r_[row_prices, bound_prices]
        lower, upper = np.hstack([self.row_bounds, self.bounds])
        distance, price = (
            np.abs(np.where(prices > 0, upper - values, values - lower)),
            np.abs(prices),
        )
        distance[(lower == upper) | ~np.isfinite(distance)] = 0
        binding = np.minimum(1, 10 * price / (price + distance + 1e-300))
        binding[shared] = 1
        return float((price * distance) @ binding)

    def node_values(self, z: Array) -> Array:
        return self._evaluate("value", z)

    def physical(self, z: Array) -> Array:
        """The variables at the nodes, in SI units."""
        return z.reshape(-1, len(self.nominals))[self.first_node :] * self.nominals

    def elimination_order(self) -> Array:
        """The ranks as an order of IPOPT's unknowns, in which a slack precedes its multiplier."""
        free, equal = np.less(*self.bounds), np.equal(*self.row_bounds)
        inequalities = self.row_ranks[~equal]
        # Numbering the rows keeps each slack next to its multiplier.
        within = np.arange(len(inequalities)) + 1
        ranks = np.r_[self.variable_ranks[free], inequalities, self.row_ranks[equal], inequalities]
        return np.lexsort(
            (np.r_[np.zeros(free.sum()), within, np.zeros(equal.sum()), within], ranks)
        )

    @cached_property
    def jacobian_structure(self) -> "Assembly":
        products = (self.coupling @ self._blocks_by_row).tocoo()
        columns = self._columns(self.kernel.jacobian_pattern[1])[products.col]
        return Assembly(self.linear, products.row, columns, products.col, products.data)

    @cached_property
    def hessian_structure(self) -> "Assembly":
        i, j = self.kernel.hessian_pattern
        scales = np.tile(self.nominals[i] * self.nominals[j], len(self.road))
        sources = np.arange(len(scales))
        upper, diagonal = sparse.triu(self.quadratic), np.arange(self.linear.shape[1])
        places = np.r_[upper.row, diagonal], np.r_[upper.col, diagonal]
        upper = sparse.coo_array((np.r_[upper.data, 0.0 * diagonal], places), upper.shape)
        return Assembly(upper, self._columns(i), self._columns(j), sources, scales)

    def _evaluate(self, name: str, z: Array) -> Array:
        # IPOPT asks for the objective and the constraints, or their derivatives, at the same z.
        if name not in self._remembered or not np.array_equal(self._remembered[name][0], z):
            result = getattr(self.kernel, name)(self.physical(z), self.road)
            self._remembered[name] = z.copy(), result
        return self._remembered[name][1]

    def _columns(self, variables: Array) -> Array:
        points = np.arange(len(self.road)) + self.first_node
        return (points[:, None] * len(self.nominals) + variables).ravel()

    @cached_property
    def _blocks_by_row(self) -> sparse.csr_array:
        """Takes each nonzero of the Jacobian blocks to its row of F, scaled for z."""
        rows, variables = self.kernel.jacobian_pattern
        nodes = len(self.road)
        targets = (np.arange(nodes)[:, None] * (len(self.cost) // nodes) + rows).ravel()
        scales, count = np.tile(self.nominals[variables], nodes), len(targets)
        return sparse.csc_array(
            (scales, targets, np.arange(count + 1)), (len(self.cost), count)
        ).tocsr()

    @cached_property
    def _gradient_map(self) -> sparse.csr_array:
        weights = self.cost @ self._blocks_by_row
        used = np.flatnonzero(weights)
        columns = self._columns(self.kernel.jacobian_pattern[1])[used]
        return sparse.csr_array(
            (weights[used], (columns, used)), (self.linear.shape[1], len(weights))
        )

    @cached_property
    def _coupling_transposed(self) -> sparse.csr_array:
        return self.coupling.T.tocsr()


class Assembly:
    """A sparse matrix: `constant`, plus factors × blocks[sources] at (rows, columns)."""

    def __init__(
        self, constant: sparse.sparray, rows: Array, columns: Array, sources: Array, factors: Array
    ) -> None:
        fixed = constant.tocoo()
        self.shape = height, width = fixed.shape
        keys = np.r_[columns, fixed.col].astype(np.int64) * height + np.r_[rows, fixed.row]
        order = np.argsort(keys, kind="stable")
        is_new = np.append(True, np.diff(keys[order]) > 0)
        slots = np.empty(len(keys), dtype=np.int32)
        slots[order] = np.cumsum(is_new) - 1
        unique = keys[order[is_new]]
        self.rows = unique % height
        self.column_starts = np.searchsorted(unique, np.arange(width + 1) * height)
        self._constant = np.bincount(slots[len(rows) :], fixed.data, len(unique))
        self._map = sparse.csr_array(
            (factors, (slots[: len(rows)], sources.astype(np.int32))),
            (len(unique), int(sources.max(initial=0)) + 1),
        )

    def fill(self, blocks: Array, constant_weight: float = 1.0) -> Array:
        """The nonzeros, column by column."""
        values = self._map @ blocks[: self._map.shape[1]]
        values += self._constant if constant_weight == 1 else constant_weight * self._constant
        return values
