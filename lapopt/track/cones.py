"""A survey from Formula Student cones."""

from dataclasses import dataclass, replace

import numpy as np
import shapely
from scipy.spatial import KDTree

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.track.cone_lines import (
    LARGE_RADIUS,
    SAME_CONE,
    SMALL_RADIUS,
    boundaries,
    distance_to,
    refuse_crossing,
)
from lapopt.track.pairing import smooth_edge, survey_curves
from lapopt.track.plane import cross, dot, leftward, norm
from lapopt.track.polyline import distances, looped
from lapopt.track.readers import ask_for
from lapopt.track.survey import Survey, checked_rows, line_scale

MAX_CONES = 100_000
# A stray that leaves less room than this blocks the lane for a Formula Student car.
_LEAST_GAP = 1.5
_IF_NOT_REAL = f"If that is an error of the map, {ask_for('strays', 'ignore')}"


@dataclass(frozen=True)
class ConeMap:
    """Rows of (x, y): blue, yellow, large orange and other cones, and the middle of each gate."""

    left: Array
    right: Array
    large: Array
    other: Array
    gates: Array

    def survey(self, avoid_strays: bool = True) -> Survey:
        """The lane that clears the cones' bases. The order of the cones does not matter.

        Raises InputError if there is no single lane, or a stray that must be avoided blocks it.
        """
        lane, apart = _Lane.through(self._sides())
        survey = lane.survey()
        gates = tuple((self.gates if len(self.gates) else _orange_gates(self.large, survey))[:2])
        loose = np.concatenate([*apart, _with(self.other, SMALL_RADIUS)])
        inside = _in_the_way(loose, survey, gates)
        if avoid_strays and inside.any():
            survey = lane.round(loose[inside])
        return replace(survey, gates=gates, notes=_stray_notes(loose, inside, avoid_strays))

    def _sides(self) -> list[Array]:
        """Rows of (x, y, radius) for each side. A large cone joins the nearer colour."""
        counts = len(self.left), len(self.right)
        if min(counts) < 2 or sum(counts) > MAX_CONES:
            raise InputError(
                f"found {counts[0]} blue and {counts[1]} yellow cones; a lane needs at least 2 "
                f"of each, and at most {MAX_CONES} in all"
            )
        checked_rows(*np.concatenate([self.left, self.right, self.large, self.other, self.gates]).T)
        to_left, to_right = (KDTree(side).query(self.large)[0] for side in (self.left, self.right))
        return [
            np.concatenate([_with(small, SMALL_RADIUS), _with(self.large[own], LARGE_RADIUS)])
            for small, own in ((self.left, to_left <= to_right), (self.right, to_left > to_right))
        ]


def _with(points: Array, value: float) -> Array:
    return np.column_stack([points[:, :2], np.full(len(points), value)])


@dataclass(frozen=True)
class _Lane:
    """For the left and the right side: the cones that shape it, and all that it must clear."""

    lines: list[Array]
    cones: list[Array]
    closed: bool
    scale: float

    @classmethod
    def through(cls, sides: list[Array]) -> tuple["_Lane", list[Array]]:
        """The lane, and the cones of each side that stand apart from it."""
        lines, closed = boundaries(*sides)
        width = float(np.median(distance_to(lines[0], lines[1], closed)))
        own, loose = [], []
        for side, line in zip(sides, lines, strict=True):
            near = distance_to(side, line, closed) <= SAME_CONE
            own.append(side[near])
            loose.append(side[~near])
        refuse_crossing(lines, closed, loose, width)
        return cls(lines, own, closed, line_scale(lines[0], closed, width)), loose

    def survey(self) -> Survey:
        left, right = (
            _clear_of(line, cones, self.closed, self.scale, inward)
            for line, cones, inward in zip(self.lines, self.cones, (-1, 1), strict=True)
        )
        return survey_curves(left, right, self.closed, self.scale)

    def round(self, strays: Array) -> Survey:
        """The lane that passes each stray on its wider side. Raises InputError if no car could."""
        on_left = np.less(*(distance_to(strays, line, self.closed) for line in self.lines))
        joined = [np.vstack([self.cones[0], strays[on_left]])]
        joined += [np.vstack([self.cones[1], strays[~on_left]])]
        survey = replace(self, cones=joined).survey()
        across = (distance_to(strays, edge, self.closed) for edge in (survey.right, survey.left))
        gaps = np.where(on_left, *across) - strays[:, 2]
        if gaps.min() < _LEAST_GAP:
            raise InputError(
                f"a stray cone blocks the lane at {_places(strays[gaps < _LEAST_GAP])}, leaving "
                f"{max(gaps.min(), 0):.1f} m. {_IF_NOT_REAL}"
            )
        return survey


def _clear_of(line: Array, cones: Array, closed: bool, scale: float, inward: int) -> Array:
    """A smooth edge through `line`, moved into the lane until it clears every cone's base."""
    edge = smooth_edge(_with(line, 0), closed, scale, corner=np.pi)
    points = edge[:, :2]
    padded = np.concatenate([points[-1:], points, points[:1]]) if closed else points
    tangent = np.gradient(padded, axis=0)[slice(1, -1) if closed else slice(None)]
    tangent /= norm(tangent)[:, None]
    nearest = (tree := KDTree(points)).query(cones[:, :2])[1]
    near = tree.sparse_distance_matrix(KDTree(points[nearest]), 1.5, output_type="ndarray")
    place, cone = near["i"], near["j"]
    apart = cones[cone, :2] - points[place]
    # The dent is flat across the base, and fades out over a metre beyond it.
    fade = np.clip(np.abs(dot(tangent[place], apart)) - 0.25, 0, 1)
    own_depth = inward * cross(tangent[nearest], cones[:, :2] - points[nearest])
    needed = (own_depth + cones[:, 2] - SMALL_RADIUS)[cone] * np.cos(np.pi / 2 * fade) ** 2
    dent = np.zeros(len(points))
    np.maximum.at(dent, place, needed)
    return _with(points + inward * (SMALL_RADIUS + dent)[:, None] * leftward(tangent), 0)


def _orange_gates(large: Array, survey: Survey) -> Array:
    """The middle of each group of large cones, in driving order. A circuit has only one."""
    if not len(large):
        return large
    s = distances(survey.middle, False)[KDTree(survey.middle).query(large)[1]]
    groups = np.split(large[s.argsort()], np.flatnonzero(np.diff(np.sort(s)) > 8) + 1)
    if survey.closed:
        return large[norm(large - groups[0][0]) < 8 + survey.scale].mean(axis=0, keepdims=True)
    return np.array([group.mean(axis=0) for group in groups])[[0, -1][: len(groups)]]


def _in_the_way(cones: Array, survey: Survey, gates: tuple[Array, ...]) -> Array:
    """Which cones reach into the lane, on the stretch that is timed."""
    left, right = (looped(edge, survey.closed) for edge in (survey.left, survey.right))
    shapely.prepare(lane := shapely.Polygon(np.concatenate([left, right[::-1]])))
    touching = shapely.dwithin(lane, shapely.points(cones[:, :2]), cones[:, 2])
    if len(gates) <= survey.closed:
        return touching
    rungs, count = KDTree(survey.middle), len(survey.left)
    ends = [*rungs.query(gates)[1], count - 1][:2]
    first, last = ends if survey.closed else sorted(ends)
    return touching & ((rungs.query(cones[:, :2])[1] - first) % count <= (last - first) % count)


def _stray_notes(loose: Array, inside: Array, avoided: bool) -> tuple[str, ...]:
    # Large cones that stand back mark a gate, and are no strays.
    outside = np.sum(~inside & (loose[:, 2] == SMALL_RADIUS))
    notes = [f"ignored {outside} stray cone(s) off the course"] if outside else []
    if inside.any():
        strays = f"{inside.sum()} stray cone(s) in the lane, at {_places(loose[inside])}"
        avoiding = f"the edges go round {strays}. {_IF_NOT_REAL}"
        notes.append(avoiding if avoided else f"the car may hit {strays}")
    return tuple(notes)


def _places(cones: Array) -> str:
    return ", ".join(f"({x:.1f}, {y:.1f})" for x, y in cones[:20, :2])
