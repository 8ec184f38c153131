"""How far the car's outline is from the track's edges."""

from dataclasses import dataclass, fields
from functools import cache

import casadi as ca
import numpy as np

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.native.batch import BatchFunction
from lapopt.optimize.contact import corner_contact, edge_of, flank_contact
from lapopt.optimize.settings import Settings
from lapopt.track.corridor import fold_ratio
from lapopt.track.joint import TrackJoint
from lapopt.track.road import ROAD_SIZE, Road, road_table
from lapopt.track.track import Track
from lapopt.vehicle.model import Model, Outline

SIDES = {1: "left", -1: "right"}
# An oblique edge is nearer than its lateral offset says, by the cosine of its angle.
_MOST_FORESHORTENING = 0.75


@dataclass(frozen=True)
class Gaps:
    """Distances from parts of the outline to an edge, less the margin, and their gradients."""

    station: Array
    part: Array
    """Positive on the left. Its size is 1 for the front corner, 2 the rear one and 3 the flank."""
    clearance: Array
    by_w: Array
    by_yaw: Array

    @classmethod
    def joined(cls, parts: list["Gaps"]) -> "Gaps":
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def select(self, index: Array) -> "Gaps":
        return Gaps(*(getattr(self, field.name)[index] for field in fields(self)))


class Corridor:
    """The room that the settings leave a car, checked at every station of the track's edges."""

    def __init__(self, track: Track, model: Model, settings: Settings) -> None:
        self.track, self.s = track, track.edges.s
        self.width = track.width
        self.outline = model.wheels if settings.limits == "wheels" else model.body
        self.half_width, padding = self.outline.half_width, 0.0
        if settings.limits == "centre":
            self.outline, padding = Outline(), self.half_width
        self.margins = {side: _margins(track, settings, side) for side in SIDES}
        self._keep_off = {side: self.margins[side] + padding for side in SIDES}
        self._offsets = {1: track.edges.left, -1: track.edges.right}
        furthest = (self._offsets[side] - side * self.margins[side] for side in SIDES)
        folding = fold_ratio(track.curvature(self.s), *furthest)
        if folding.max() >= 1:
            place = track.place(float(self.s[np.argmax(folding)]))
            raise InputError(f"it reaches past the centre of the bend at {place}", place="margin")

    def centre_range(self, s: Array, share: float = 1.0) -> tuple[Array, Array]:
        """The least and greatest w for a car that is aligned with the road.

        `share` below 1 counts only that much of the car, for a range that never binds.
        """
        room = {side: self.margins[side] + self.half_width for side in SIDES}
        right, left = (
            np.interp(s, self.s, self._offsets[k] - k * np.minimum(room[k], share * room[k]))
            for k in (-1, 1)
        )
        return right, left

    def gaps(self, w: Array, yaw: Array, within: float) -> Gaps:
        """For the car's pose at each station, the gaps that may be smaller than `within`."""
        parts = [part for side in SIDES for part in self._side_gaps(side, w, yaw, within)]
        return Gaps.joined(parts)

    def _side_gaps(self, side: int, w: Array, yaw: Array, within: float) -> list[Gaps]:
        outline, keep_off = self.outline, self._keep_off[side]
        reach = (
            1.2 * max(outline.front, outline.rear) + outline.half_width / 2 + np.abs(keep_off).max()
        )
        edge = edge_of(self.track, side, reach)
        swing = max(outline.front, outline.rear) * np.abs(np.sin(yaw)) + outline.half_width
        bound = (edge.innermost - side * w) * _MOST_FORESHORTENING - swing - keep_off
        near = np.flatnonzero(bound < max(within, bound.min() + 1e-9))

        frame = _frame_function()(
            road_table(self.track, self.s[near]), w[near, None], yaw[near, None]
        )
        x, y, window = edge.seen_from(near, frame)
        # Mirrored, the right side is the left.
        y = side * y - outline.half_width
        contacts = [corner_contact(x, y, window, outline.front)]
        if outline.front + outline.rear > 0:
            contacts += [corner_contact(x, y, window, -outline.rear)]
            contacts += [flank_contact(x, y, window, outline.front, outline.rear)]
        return [
            Gaps(
                near,
                np.full(len(near), side * (part + 1)),
                distance - keep_off[near],
                -(normal_x * frame[:, 9] + side * normal_y * frame[:, 10]),
                side * (normal_x * outline.half_width - normal_y * at_x),
            )
            for part, (distance, normal_x, normal_y, at_x) in enumerate(contacts)
        ]


@cache
def _frame_function() -> BatchFunction:
    """(road, w, yaw) to the body's origin, its x and y axes, and ∂r/∂w in those two axes."""
    road, w, yaw = ca.SX.sym("road", ROAD_SIZE), ca.SX.sym("w"), ca.SX.sym("yaw")
    joint = TrackJoint(Road(road).point, w)
    turn = ca.blockcat([[ca.cos(yaw), -ca.sin(yaw)], [ca.sin(yaw), ca.cos(yaw)]])
    frame = ca.vertcat(joint.position, ca.vec(joint.triad[:, :2] @ turn), turn.T @ joint.r_w[:2])
    return BatchFunction.of(ca.Function("frame", [road, w, yaw], [ca.densify(frame)]))


def _margins(track: Track, settings: Settings, side: int) -> Array:
    s, name = track.edges.s, SIDES[side]
    own = getattr(settings, f"margin_{name}")
    margins = np.full(len(s), settings.margin if own is None else own)
    for index, section in enumerate(settings.sections):
        wraps = section.end < section.start
        if section.start > track.length or (wraps and not track.closed):
            cause = f"this is not a stretch of the track, which runs from 0 to {track.length:.1f} m"
            raise InputError(cause, place=f"sections.{index}")
        # One station more at each end, so that the margin holds between stations too.
        after, before = s >= section.start - s[1], s <= section.end + s[1]
        value = section.margin if getattr(section, name) is None else getattr(section, name)
        if value is not None:
            margins[after | before if wraps else after & before] = value
    return margins
