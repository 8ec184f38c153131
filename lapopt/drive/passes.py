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
    next_most: Expr
    """That of the row after, in a backward sweep."""

    def lateral(self, u: Expr) -> Expr:
        return self.curvature * u + self.lean

    def vertical(self, u: Expr) -> Expr:
        return self.weight - self.crest * u

    def clipped(self, u: Expr) -> Expr:
        return ca.fmin(ca.fmax(u, 0), self.most)


class State(NamedTuple):
    """A sweep starts with a row of no length, which needs only `u`."""

    u: Expr
    rate: Expr = 0.0
    """A = ½ du/ds, in the direction of the sweep."""
    drag: Expr = 0.0
    tyres: Expr = 0.0
    """The longitudinal limit at a grip of 1."""

    def extrapolated(self, node: Node) -> Expr:
        return self.u + 2 * node.step * self.rate


LimitsAt = Callable[[Expr], Limits]
# Slightly more than the patches' error outside their own cells, so that no node is ever beyond.
_INSIDE, _PEDAL_INSIDE = 1 - 2e-4, 1 - 1e-3


@cache
def grip_needed() -> Recurrence:
    """As `u`, the grip scale at which the car just holds the line at u = `most`."""

    def needed(_: State, node: Node, limits_at: LimitsAt) -> State:
        # The floor makes a crest count on a straight too.
        lateral = ca.fmax(ca.fabs(node.lateral(node.most)), 1e-3)
        return State(lateral / limits_at(node.most).lateral / _INSIDE)

    return _recurrence(needed, lambda _, node: node.most)


@cache
def fastest(braking: bool) -> Recurrence:
    """The most u that is reached forwards, or with `braking` backwards.

    The step is the trapezoidal rule, u₁ = u₀ + h (A₀ + A(u₁)). A(u) is concave, with a vertical
    tangent at the cornering limit, where iterating would diverge. Its chord across the possible u₁
    gives a linear equation, and lies inside the envelope.
    """
    sign = 1 if braking else -1

    def reach(state: State, node: Node, limits_at: LimitsAt) -> State:
        def available(u: Expr) -> Expr:
            limits, lateral = limits_at(u), node.lateral(u)
            tyres, pedal = limits.along(braking)
            # The exact curve does not matter where the pedal is the limit anyway.
            idle = tyres * limits.share_left(lateral, 1) > pedal
            return _rate(limits, node, limits.share_left(lateral, idle), braking)

        step, base = node.step, state.u + node.step * state.rate
        coasting = base + step * sign * (state.drag + node.climb)
        low, high = (
            node.clipped(coasting + step * k * node.grip * state.tyres) for k in (-0.02, 1.1)
        )
        at_low, width = available(low), high - low + 1e-9
        change = available(high) - at_low
        share = (base + step * at_low - low) / ca.fmax(width - step * change, width / 2)
        reached = ca.fmin(ca.fmax(low + share * width, 0), high)
        limits = limits_at(high)
        tyres = limits.along(braking)[0] / node.grip
        return State(reached, at_low + change * ca.fmin(ca.fmax(share, 0), 1), limits.drag, tyres)

    full = _recurrence(reach, lambda state, node: node.clipped(state.extrapolated(node)))
    return _skipping(full) if braking else full


def _skipping(backward: Recurrence) -> Recurrence:
    """Most of a lap needs no brakes, and so no look at the envelope."""
    state, node = State(*backward.state.elements()), Node(*backward.row.elements())
    # The last row before the brakes are needed is worked out in full, for its rate.
    spare = ca.fmin(state.u - node.most, node.most - node.next_most) + 2.1 * node.step * ca.fmin(
        node.climb, 0
    )
    rolls = ca.logic_and(spare >= 0, node.step > 0)
    shortcut = ca.vertcat(*State(node.most, node.climb, 0, state.tyres))
    return backward._replace(index=ca.if_else(rolls, -1, backward.index), shortcut=shortcut)


@cache
def slowest() -> Recurrence:
    """The hardest braking, forwards. A car too fast for the bend brakes as on a straight."""

    def expected(state: State, node: Node) -> Expr:
        return ca.fmax(state.extrapolated(node), 0)

    def brake(state: State, node: Node, limits_at: LimitsAt) -> State:
        limits, lateral = limits_at(expected(state, node)), node.lateral(expected(state, node))
        share = ca.fmax(limits.share_left(lateral), ca.fabs(lateral) > limits.lateral)
        rate = -_rate(limits, node, share, braking=True)
        return State(ca.fmax(state.u + node.step * (state.rate + rate), 0), rate)

    return _recurrence(brake, expected)


def _rate(limits: Limits, node: Node, share: Expr, braking: bool) -> Expr:
    """The acceleration, or the deceleration, with this share of the longitudinal grip."""
    (tyres, pedal), resistance = limits.along(braking), limits.drag + node.climb
    pull = ca.fmin(share * (_INSIDE * tyres), _PEDAL_INSIDE * pedal)
    return pull + resistance if braking else pull - resistance


def _recurrence(
    advance: Callable[[State, Node, LimitsAt], State], near: Callable[[State, Node], Expr]
) -> Recurrence:
    """`advance` gets the envelope's patch for the u that `near` gives."""
    before, row = ca.SX.sym("state", len(State._fields)), ca.SX.sym("node", len(Node._fields))
    grid, patch = ca.SX.sym("grid", GRID_SIZE), ca.SX.sym("patch", PATCH_SIZE)
    state, node = State(*before.elements()), Node(*row.elements())

    def limits_at(u: Expr) -> Limits:
        return Limits.at(grid, patch, ca.sqrt(u), node.vertical(u), node.grip)

    index = patch_index(grid, ca.sqrt(near(state, node)), node.vertical(near(state, node)))
    return Recurrence(before, row, grid, patch, index, ca.vertcat(*advance(state, node, limits_at)))
