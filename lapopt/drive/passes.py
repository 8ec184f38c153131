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

    distance: Expr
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
    next_most: Expr
    """That of the next row in the direction of the sweep."""

    def lateral(self, u: Expr) -> Expr:
        return self.curvature * u + self.lean

    def vertical(self, u: Expr) -> Expr:
        return self.weight - self.crest * u

    def clipped(self, u: Expr) -> Expr:
        return ca.fmin(ca.fmax(u, 0), self.most)


class State(NamedTuple):
    """A sweep starts at the distance of its first row, and needs only `u` there."""

    u: Expr
    distance: Expr
    rate: Expr = 0.0
    """A = ½ du/ds, in the direction of the sweep."""
    drag: Expr = 0.0
    tyres: Expr = 0.0
    """The longitudinal limit at a grip of 1."""

    def step(self, node: Node) -> Expr:
        return ca.fabs(node.distance - self.distance)

    def extrapolated(self, node: Node) -> Expr:
        return self.u + 2 * self.step(node) * self.rate


LimitsAt = Callable[[Expr], Limits]
# Slightly more than the patches' error outside their own cells, so that no node is ever beyond.
_INSIDE, _PEDAL_INSIDE = 1 - 2e-4, 1 - 1e-3


@cache
def grip_needed() -> Recurrence:
    """As `u`, the grip scale at which the car just holds the line at u = `most`."""

    def needed(_: State, node: Node, limits_at: LimitsAt) -> State:
        # The floor makes a crest count on a straight too.
        lateral = ca.fmax(ca.fabs(node.lateral(node.most)), 1e-3)
        return State(lateral / limits_at(node.most).lateral / _INSIDE, node.distance)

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
            # Where the pedal limits even for an exponent of 1, the compiled code skips the powers.
            idle = tyres * (1 - limits.cornering(lateral)) > pedal
            pull = ca.if_else(
                idle, _PEDAL_INSIDE * pedal, _pull(limits, limits.share_left(lateral), braking)
            )
            return pull + sign * (limits.drag + node.climb)

        step = state.step(node)
        base = state.u + step * state.rate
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
        rate = at_low + change * ca.fmin(ca.fmax(share, 0), 1)
        return State(reached, node.distance, rate, limits.drag, tyres)

    full = _recurrence(reach, lambda state, node: node.clipped(state.extrapolated(node)))
    return _skipping(full, braking)


def _skipping(full: Recurrence, braking: bool) -> Recurrence:
    """Where coasting is enough to stay at `most`, the envelope needs no look."""
    state, node = State(*full.state.elements()), Node(*full.row.elements())
    # The drag is that of the last full step. Leaving it out is safe where it helps.
    coasting = node.climb if braking else -node.climb - state.drag
    # The last row of such a stretch is worked out in full, for its rate.
    step, falls = state.step(node), ca.fmin(state.u - node.most, node.most - node.next_most)
    rolls = ca.logic_and(falls + 2.1 * step * ca.fmin(coasting, 0) >= 0, step > 0)
    after = State(node.most, node.distance, coasting, 0 if braking else state.drag, state.tyres)
    return _with_shortcut(full, rolls, after)


@cache
def slowest() -> Recurrence:
    """The hardest braking, forwards. A car too fast for the bend brakes as on a straight."""

    def expected(state: State, node: Node) -> Expr:
        return ca.fmax(state.extrapolated(node), 0)

    def brake(state: State, node: Node, limits_at: LimitsAt) -> State:
        limits, lateral = limits_at(expected(state, node)), node.lateral(expected(state, node))
        share = ca.fmax(limits.share_left(lateral), ca.fabs(lateral) > limits.lateral)
        rate = -_pull(limits, share, braking=True) - limits.drag - node.climb
        reached = ca.fmax(state.u + state.step(node) * (state.rate + rate), 0)
        return State(reached, node.distance, rate)

    full = _recurrence(brake, expected)
    state, node = State(*full.state.elements()), Node(*full.row.elements())
    stands = ca.logic_and(state.u == 0, state.rate < 0)
    return _with_shortcut(full, stands, state._replace(distance=node.distance))


def _with_shortcut(full: Recurrence, applies: Expr, after: State) -> Recurrence:
    return full._replace(index=ca.if_else(applies, -1, full.index), shortcut=ca.vertcat(*after))


def _pull(limits: Limits, share: Expr, braking: bool) -> Expr:
    """What the tyres give with this share of their longitudinal grip, m/s²."""
    tyres, pedal = limits.along(braking)
    return ca.fmin(share * (_INSIDE * tyres), _PEDAL_INSIDE * pedal)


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
