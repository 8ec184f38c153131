"""A track written by hand, as a list of straights and arcs."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.schema import Section
from lapopt.track.arcs import centre_line, joints, with_auto_arc, with_auto_straights
from lapopt.track.plane import leftward, norm
from lapopt.track.polyline import Subdivision
from lapopt.track.relief import Relief
from lapopt.track.survey import ACROSS, RUNGS_PER_WIDTH, Survey, road_scale, trimmed

MAX_SEGMENTS = 20_000


def _number_or_auto(value: Any) -> Any:
    if isinstance(value, str) and value.strip().lower() == "auto":
        return "auto"
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < 1e6:
        raise ValueError('expected a number between 0 and 1e6, or "auto"')
    return value


Size = Annotated[float | Literal["auto"], BeforeValidator(_number_or_auto)]
Length = Annotated[float, Field(ge=1e-3, le=1e6)]
Height = Annotated[float, Field(ge=-1e4, le=1e4)]
Crown = Annotated[float, Field(ge=-2, le=2)]


class Segment(Section):
    """`straight` metres, or an arc of `left` or `right` degrees with a centre-line `radius`.

    `height` is reached at the segment's end. `width`, `crown` (metres from the edges up to the
    centre) and `bank` (degrees, into the bend; on a straight, into the next) hold along it.
    """

    straight: Size | None = None
    left: Size | None = None
    right: Size | None = None
    radius: Length | None = None
    width: Length | None = None
    height: Height | None = None
    bank: float = Field(0.0, ge=-60, le=60)
    crown: Crown | None = None

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        if [self.straight, self.left, self.right].count(None) != 2:
            raise ValueError("give exactly one of straight, left and right")
        if (self.straight is None) == (self.radius is None):
            raise ValueError("an arc needs a radius, and a straight has none")
        return self

    @property
    def curvature(self) -> float:
        return (1 if self.left else -1) / self.radius if self.radius else 0.0

    @property
    def length(self) -> float:
        """In metres, or NaN where it is "auto"."""
        size = self.straight or self.left or self.right
        if not isinstance(size, float):
            return np.nan
        return size * np.pi / 180 * self.radius if self.radius else size


class Layout(Section):
    """Segments from the origin along +x. `width`, `crown` and `height` are their defaults.

    Width, bank, crown and grade change over `transition` metres, five widths unless given.
    """

    width: Length
    segments: list[Segment] = Field(min_length=1, max_length=MAX_SEGMENTS)
    description: str = ""
    closed: bool | None = None
    height: Height = 0.0
    crown: Crown = 0.0
    transition: Length | None = None

    def survey(self) -> Survey:
        """The exact road. Raises InputError if a circuit does not meet its start."""
        curvature = np.array([segment.curvature for segment in self.segments])
        lengths = np.array([segment.length for segment in self.segments])
        wants_loop = self.closed or np.isnan(lengths).any()
        if wants_loop and self.closed is False:
            raise InputError('"auto" closes a circuit, but the track is said to be open')
        lengths = with_auto_straights(with_auto_arc(lengths, curvature), curvature)
        closed = self.closed is not False and self._meets_start(lengths, curvature, wants_loop)
        scale = road_scale(lengths.sum(), np.abs(curvature).max(), self.width, closed)
        count = int(np.ceil(lengths.sum() / scale * RUNGS_PER_WIDTH))
        s = np.linspace(0, lengths.sum(), count + 1)[: count + (not closed)]
        places = Subdivision.at(np.concatenate([[0], np.cumsum(lengths)]), closed, s)
        centre, forward = centre_line(places, curvature)
        width, heights = self._cross_sections(places, curvature)
        half = width[:, None] / 2 * leftward(forward)
        edges = trimmed(centre + half, centre - half, closed)
        return Survey(*edges, closed, scale, Relief(heights, np.zeros(len(s))), origin=centre[0])

    def _meets_start(self, lengths: Array, curvature: Array, required: bool) -> bool:
        corners, headings = joints(lengths, curvature)
        gap, twist = norm(corners[-1]), np.degrees(np.angle(np.exp(1j * headings[-1])))
        if gap < self.width / 100 and abs(twist) < 0.1:
            return True
        if required or (gap < lengths.sum() / 20 and abs(twist) < 45):
            raise InputError(
                f"the road ends at x = {corners[-1, 0]:.2f}, y = {corners[-1, 1]:.2f}, {gap:.2f} m "
                f'from its start and {twist:.1f}° off its heading. Write "auto" for one angle and '
                "for two straights that are not parallel, or closed = false for an open course"
            )
        return False

    def _cross_sections(self, places: Subdivision, curvature: Array) -> tuple[Array, Array]:
        """The width of each rung, and its heights at ACROSS."""
        bends = np.flatnonzero(curvature)
        upcoming = np.searchsorted(bends, np.arange(len(curvature)))
        sides = np.sign(curvature[bends[upcoming % len(bends)]]) if len(bends) else -1
        held = [
            [segment.width or self.width for segment in self.segments],
            -sides * np.tan(np.radians([segment.bank for segment in self.segments])),
            [self.crown if segment.crown is None else segment.crown for segment in self.segments],
        ]
        reach = min(self.transition or 5 * self.width, places.lengths.sum() / 2) / 2
        width, slope, crown, height = (
            _blend(values, reach / places.distance[1], places.closed)[:, None]
            for values in (*np.array(held)[:, places.chord], self._centre_height(places))
        )
        return width[:, 0], height + slope * width * (ACROSS - 0.5) - crown * (2 * ACROSS - 1) ** 2

    def _centre_height(self, places: Subdivision) -> Array:
        heights = np.array([self.height, *(segment.height for segment in self.segments)], float)
        if places.closed and abs(heights[-1] - heights[0]) > 0:
            raise InputError(f"the circuit must end at its starting height of {self.height:g} m")
        heights[-1] = heights[0] if places.closed else heights[~np.isnan(heights)][-1]
        given = ~np.isnan(heights)
        along = places.along[given]
        between = Subdivision.at(along, places.closed, places.distance)
        return between.values(heights[given][: -1 if places.closed else None, None])[:, 0]


def _blend(values: Array, reach: float, closed: bool) -> Array:
    """A raised-cosine average over `reach` samples to each side."""
    count = int(reach)
    weights = np.hanning(2 * count + 3)[1:-1]
    change = values - values[0]
    padded = (
        np.pad(change, count, "wrap")
        if closed
        else np.pad(change, count, "reflect", reflect_type="odd")
    )
    return values[0] + np.convolve(padded, weights / weights.sum(), "valid")
