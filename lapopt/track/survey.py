"""What every format is turned into before the fit: the road as closely spaced rungs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.track.closure import refuse_jumps, settle_ends
from lapopt.track.geo import GeoReference
from lapopt.track.jitter import is_jittery, spaced, without_jitter
from lapopt.track.plane import cross, leftward, norm
from lapopt.track.polyline import Subdivision, chords, trim_loops, turns
from lapopt.track.relief import Relief, smooth_relief

RUNGS_PER_WIDTH = 24
LOOP_REACH = 5 * RUNGS_PER_WIDTH
CORNER = np.radians(95)
MAX_RUNGS = 2_000_000
MAX_WIDENING = 8
MAX_COORDINATE = 1e8
MAX_BANK = np.radians(60)
# Where heights are given along a rung, from right (0) to left (1): four points fix a cubic.
ACROSS = np.array([0.07, 0.31, 0.69, 0.93])


@dataclass(frozen=True, eq=False)
class Survey:
    """Rung i runs from right[i] to left[i] in plan, and has the relief's heights at ACROSS.

    `scale` is the length that all spacings follow: the typical width, unless the road is very
    narrow for its bends.
    s = 0 is abreast of `origin`. `gates` holds a point of the start line, and of the finish line
    if that is another, where the file has them. `plan_error` is how far smoothing moved each rung.
    """

    left: Array
    right: Array
    closed: bool
    scale: float
    relief: Relief | None = None
    geo: GeoReference | None = None
    notes: tuple[str, ...] = ()
    origin: Array | None = None
    gates: tuple[Array, ...] = ()
    plan_error: Array | None = None

    @property
    def middle(self) -> Array:
        return (self.left + self.right) / 2


def survey_centreline(
    x: ArrayLike,
    y: ArrayLike,
    right: ArrayLike,
    left: ArrayLike,
    z: ArrayLike | None = None,
    bank: ArrayLike | None = None,
    closed: bool | None = None,
    rough: bool = False,
) -> Survey:
    """A centre line with plan widths to each side. A positive `bank` (rad) raises the left edge."""
    rows = checked_rows(x, y, 0.0 if z is None else z, right, left, 0.0 if bank is None else bank)
    _refuse(np.abs(rows[:, 5]) > MAX_BANK, rows, "the banking exceeds 60°; give it in radians")
    width = _typical_width(rows[:, 3] + rows[:, 4], rows)
    rows, closed, moved = _one_clean_pass(rows, width, closed)
    refuse_jumps(rows, width, rough)
    scale = line_scale(rows, closed, width)
    # Offset the measured points themselves, with more between them only if they are far apart.
    coarse = Subdivision.of(norm(chords(rows, closed)), closed, scale)
    (centre, forward), widths = coarse.curve(rows), coarse.values(rows[:, 3:5])
    right_edge, left_edge = (
        centre + w * leftward(forward) for w in (-widths[:, :1], widths[:, 1:])
    )
    fine = Subdivision.of(norm(chords(centre, closed)), closed, scale / RUNGS_PER_WIDTH)
    places = coarse.refined(fine)
    # The heights half a width to each side, so that bank is smoothed in metres like height.
    sides = rows[:, 2:3] + np.tan(rows[:, 5:6]) * [-scale / 2, scale / 2]
    across = 0.5 + places.values(rows[:, 3:5]) @ np.stack([ACROSS - 1, ACROSS]) / scale
    relief = smooth_relief(places, sides, across, scale, rough)
    edges = _edges_through(left_edge, right_edge, fine)
    error = None if moved is None else moved[places.chord]
    return Survey(*edges, closed, scale, relief, origin=centre[0], plan_error=error)


def _typical_width(widths: Array, rows: Array) -> float:
    typical = float(np.median(widths))
    _refuse(widths <= 0, rows, "the road has no width; the two widths must add up to more than 0")
    _refuse(
        widths > MAX_WIDENING * typical,
        rows,
        f"the road is over {MAX_WIDENING} times its usual width",
    )
    return typical


def _one_clean_pass(
    rows: Array, width: float, closed: bool | None
) -> tuple[Array, bool, Array | None]:
    """A centre line's rows, whether it closes, and how far each moved if it had to be smoothed."""
    jittery = is_jittery(rows, width)
    rows = spaced(rows, width / 8) if jittery else rows
    keep, closed = settle_ends(rows[:, :3], width, closed)
    if not jittery:
        return rows[keep], closed, None
    smooth = without_jitter(rows[keep], closed, width / 4)
    return smooth, closed, norm(smooth - rows[keep])


def _edges_through(left: Array, right: Array, places: Subdivision) -> tuple[Array, Array]:
    """Smooth curves through facing points of the edges, with their loops trimmed."""
    curves = [places.curve(edge, CORNER)[0] for edge in (left, right)]
    return trimmed(curves[0], curves[1], places.closed)


def trimmed(left: Array, right: Array, closed: bool) -> tuple[Array, Array]:
    """Closely spaced edges without the loops that they make inside tight bends."""
    forward = leftward(right - left)
    return trim_loops(left, forward, closed, LOOP_REACH), trim_loops(
        right, forward, closed, LOOP_REACH
    )


def survey_edge_pairs(
    left: ArrayLike, right: ArrayLike, closed: bool | None = None, rough: bool = False
) -> Survey:
    """Facing points of the two edges, as rows of (x, y) or (x, y, z)."""
    rows = checked_rows(*with_height(left).T, *with_height(right).T)
    middle, rung = (rows[:, :3] + rows[:, 3:]) / 2, rows[:, :3] - rows[:, 3:]
    width = _typical_width(norm(rung), rows)
    keep, closed = settle_ends(middle, width, closed)
    rows, middle, step = rows[keep], middle[keep], chords(middle[keep], closed)
    if cross(step, rung[keep][: len(step)]).sum() < 0:
        raise InputError("the left edge lies on the right; swap the edges or reverse the points")
    refuse_jumps(middle, width, rough)
    scale = line_scale(middle, closed, width)
    places = Subdivision.of(norm(step), closed, scale / RUNGS_PER_WIDTH)
    relief = smooth_relief(places, rows[:, [5, 2]], ACROSS, scale, rough)
    return Survey(*_edges_through(rows[:, :2], rows[:, 3:5], places), closed, scale, relief)


def road_scale(length: float, tightest: float, width: float, closed: bool) -> float:
    """The width, or more for a thread of a road. Raises InputError past the limit of size."""
    scale = max(width, 1 / max(50 * tightest, 200 / length))
    if length / scale * RUNGS_PER_WIDTH > MAX_RUNGS:
        limit = MAX_RUNGS // RUNGS_PER_WIDTH
        raise InputError(f"the track is {length:.4g} m long, over the limit of {limit} widths")
    if length < width * (np.pi if closed else 0.5):
        raise InputError(
            f"the track is only {length:.3g} m long but {width:.3g} m wide; give both in metres"
        )
    return float(min(scale, length / 4))


def line_scale(line: Array, closed: bool, width: float) -> float:
    step = norm(chords(line, closed))
    tightest = (np.abs(turns(line, closed))[: len(step)] / step).max()
    return road_scale(step.sum(), tightest, width, closed)


def with_height(points: ArrayLike) -> Array:
    rows = np.asarray(points, dtype=float)
    if rows.ndim != 2 or rows.shape[1] not in (2, 3):
        raise InputError("an edge must be rows of (x, y) or of (x, y, z)")
    return np.pad(rows, [(0, 0), (0, 3 - rows.shape[1])])


def checked_rows(*columns: ArrayLike) -> Array:
    try:
        rows = np.column_stack(np.broadcast_arrays(*columns)).astype(float)
    except ValueError as error:
        raise InputError("the columns must be numbers, and equally many of each") from error
    if len(rows) < 2:
        raise InputError("a track needs at least two points")
    absurd = ~(np.abs(rows) < MAX_COORDINATE).all(axis=1)
    _refuse(absurd, rows, f"every value must be a number below {MAX_COORDINATE:g}")
    return rows


def _refuse(wrong: Array, rows: Array, cause: str) -> None:
    if wrong.any():
        index = int(np.argmax(wrong))
        x, y = rows[index, :2]
        raise InputError(cause, place=f"point {index + 1} (x = {x:.10g}, y = {y:.10g})")
