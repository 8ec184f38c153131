"""The recurrences of the speed profile, from node to node along a line, in u = V²."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import casadi as ca

from lapopt.arrays import Expr
from lapopt.drive.compiled import Recurrence
from lapopt.drive.limits import GRID_SIZE, PATCH_SIZE, Limits, patch_index


class Node(NamedTuple):
    """A row of every recurrence."""

    curvature: Expr
    crest: Expr
    """Ωy."""
    climb: Expr
    lean: Expr
    weight: Expr
    """With `climb` and `lean`, g times the world's vertical in the line's frame."""
    grip: Expr
    most: Expr
    """The u that may not be passed here."""
    step: Expr
    """The distance from the row before."""

    def lateral(self, u: Expr) -> Expr:
        return self.curvature * u + self.lean

    def vertical(self, u: Expr) -> Expr:
        return self.weight - self.crest * u


LimitsAt = Callable[[Expr], Limits]
# Slightly more than the patches' error outside their own cells, so that no node is ever beyond.
_INSIDE = 1 - 1e-4


@cache
def grip_needed() -> Recurrence:
    """The grip scale at which the car just holds the line at u = `most`."""

    def needed(_u: Expr, _rate: Expr, node: Node, limits_at: LimitsAt) -> Expr:
        # The floor makes a crest count on a straight too.
        lateral = ca.fmax(ca.fabs(node.lateral(node.most)), 1e-3)
        return ca.vertcat(lateral / limits_at(node.most).lateral / _INSIDE, 0)

    return _recurrence(needed, lambda _u, _rate, node: node.most)


@cache
def fastest(braking: bool) -> Recurrence:
    """(u, A): the most u that is reached forwards, or with `braking` backwards, and ½ du/ds there.

    The step is the trapezoidal rule, u₁ = u₀ + h (A₀ + A(u₁)). A(u) is concave, with a vertical
    tangent at the cornering limit, where iterating would diverge. Its chord across the possible u₁
    gives a linear equation, and lies inside the envelope.
    """

    def reach(u: Expr, rate: Expr, node: Node, limits_at: LimitsAt) -> Expr:
        def available(u: Expr, share: Expr = None) -> Expr:
            limits = limits_at(u)
            share = limits.share_left(node.lateral(u)) if share is None else share
            if braking:
                return _deceleration(limits, node, share)
            return (
                _INSIDE * ca.fmin(share * limits.traction, limits.engine) - limits.drag - node.climb
            )

        base, guess = u + node.step * rate, _predicted(u, rate, node)
        low, high = (_clipped(base + node.step * available(guess, k), node) for k in (0, 1))
        at_low = available(low)
        slope = (available(high) - at_low) / (high - low + 1e-9)
        rise = (base + node.step * at_low - low) / ca.fmax(1 - node.step * slope, 0.5)
        reached = _clipped(low + rise, node)
        return ca.vertcat(reached, at_low + slope * (reached - low))

    return _recurrence(reach, _predicted)


@cache
def slowest() -> Recurrence:
    """(u, A) under the hardest braking. A car too fast for the bend brakes as on a straight."""

    def brake(u: Expr, rate: Expr, node: Node, limits_at: LimitsAt) -> Expr:
        guess = ca.fmax(u + 2 * node.step * rate, 0)
        limits = limits_at(guess)
        lost = ca.fabs(node.lateral(guess)) > limits.lateral
        slowing = _deceleration(limits, node, ca.fmax(limits.share_left(node.lateral(guess)), lost))
        return ca.vertcat(ca.fmax(u + node.step * (rate - slowing), 0), -slowing)

    return _recurrence(brake, lambda u, rate, node: ca.fmax(u + 2 * node.step * rate, 0))


def _deceleration(limits: Limits, node: Node, share: Expr) -> Expr:
    return _INSIDE * ca.fmin(share * limits.braking, limits.brakes) + limits.drag + node.climb


def _predicted(u: Expr, rate: Expr, node: Node) -> Expr:
    return _clipped(u + 2 * node.step * rate, node)


def _clipped(u: Expr, node: Node) -> Expr:
    return ca.fmin(ca.fmax(u, 0), node.most)


def _recurrence(
    advance: Callable[[Expr, Expr, Node, LimitsAt], Expr], near: Callable[[Expr, Expr, Node], Expr]
) -> Recurrence:
    """`advance` gets the envelope's patch for the u that `near` gives."""
    state, row = ca.SX.sym("state", 2), ca.SX.sym("node", len(Node._fields))
    grid, patch = ca.SX.sym("grid", GRID_SIZE), ca.SX.sym("patch", PATCH_SIZE)
    node = Node(*row.elements())
    guess = near(state[0], state[1], node)

    def limits_at(u: Expr) -> Limits:
        return Limits.at(grid, patch, ca.sqrt(u), node.vertical(u), node.grip)

    index = patch_index(grid, ca.sqrt(guess), node.vertical(guess))
    return Recurrence(state, row, grid, patch, index, advance(state[0], state[1], node, limits_at))
