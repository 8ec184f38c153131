"""Measured lines: their length, a smooth curve through their points, and their loops."""

from dataclasses import dataclass

import numpy as np

from lapopt.arrays import Array
from lapopt.track.plane import angle_between, cross, direction, dot, norm


def looped(values: Array, closed: bool) -> Array:
    """The rows, followed by the first one again if the line is closed."""
    return np.concatenate([values, values[:1]]) if closed else values


def chords(points: Array, closed: bool) -> Array:
    return np.diff(looped(points[:, :2], closed), axis=0)


def distances(points: Array, closed: bool) -> Array:
    """The plan distance to each point, and on a closed line back to the first."""
    return np.concatenate([[0], np.cumsum(norm(chords(points, closed)))])


def interpolate(at: Array, along: Array, rows: Array) -> Array:
    """Linear interpolation of each column."""
    return np.column_stack([np.interp(at, along, column) for column in rows.T])


def _around_points(per_chord: Array, closed: bool) -> tuple[Array, Array]:
    """The values of the chord before and after each point. An open end repeats its only chord."""
    ends = (per_chord[-1:], per_chord[:1]) if closed else (per_chord[:1], per_chord[-1:])
    padded = np.concatenate([ends[0], per_chord, ends[1]])
    return padded[:-1], padded[1:]


def turns(points: Array, closed: bool) -> Array:
    """The change of heading at each point."""
    return angle_between(*_around_points(chords(points, closed), closed))[: len(points)]


def _headings(points: Array, closed: bool, corner: float) -> tuple[Array, Array]:
    """The heading at the start and end of every chord: that of the circle through three points.

    A chord much longer than its neighbour is a straight, and takes next to none of the turn.
    A turn of more than `corner` stays sharp.
    """
    step = chords(points, closed)
    before, after = _around_points(step, closed)
    ratio = (norm(before) + 1e-12) / (norm(after) + 1e-12)
    share = np.clip(ratio / (1 + ratio), 1 - 8 / 3 * ratio**2, 8 / 3 / ratio**2)
    turn = angle_between(before, after)
    turn[np.abs(turn) > corner] = 0
    early, late = ((1 - share) * turn)[:-1], (share * turn)[1:]
    if not closed:
        early[0], late[-1] = late[0], early[-1]
    heading = np.arctan2(step[:, 1], step[:, 0])
    return heading - early, heading + late


@dataclass(frozen=True)
class Subdivision:
    """Places along a line: `fraction` of the way along chord number `chord`."""

    chord: Array
    fraction: Array
    lengths: Array
    closed: bool

    @classmethod
    def of(cls, lengths: Array, closed: bool, spacing: float) -> "Subdivision":
        """Every point of the line, and enough places between to be at most `spacing` apart."""
        parts = np.maximum(np.ceil(lengths / spacing - 1e-6), 1).astype(np.intp)
        chord, rank = expand(parts)
        fraction = rank / parts[chord]
        if not closed:
            chord, fraction = np.append(chord, chord[-1]), np.append(fraction, 1.0)
        return cls(chord, fraction, lengths, closed)

    @classmethod
    def at(cls, along: Array, closed: bool, distance: Array) -> "Subdivision":
        """The places at the given distances on a line whose points lie at `along`."""
        chord = np.clip(np.searchsorted(along, distance, side="right") - 1, 0, len(along) - 2)
        lengths = np.diff(along)
        return cls(chord, (distance - along[chord]) / lengths[chord], lengths, closed)

    @property
    def along(self) -> Array:
        """The distance to each point of the line, and on a closed one back to the first."""
        return np.concatenate([[0], np.cumsum(self.lengths)])

    @property
    def distance(self) -> Array:
        """The distance to each place."""
        return self.along[self.chord] + self.fraction * self.lengths[self.chord]

    def refined(self, finer: "Subdivision") -> "Subdivision":
        """The places of `finer`, which subdivides these places, as places on this line."""
        ends = np.append(self.distance, self.along[-1])
        distance = ends[finer.chord] + finer.fraction * np.diff(ends)[finer.chord]
        return Subdivision.at(self.along, self.closed, distance)

    def curve(self, points: Array, corner: float = np.pi) -> tuple[Array, Array]:
        """Points and unit tangents of a smooth curve through `points`. Circles stay circles."""
        start, end = _headings(points, self.closed, corner)
        handle = (norm(chords(points, self.closed)) / np.cos((end - start) / 4) ** 2)[:, None]
        point, slope = self._cubic(
            points[:, :2], handle * direction(start), handle * direction(end)
        )
        return point, slope / np.maximum(norm(slope), 1e-300)[:, None]

    def values(self, rows: Array) -> Array:
        """A smooth interpolation of each column that never overshoots (Fritsch and Carlson)."""
        lengths = self.lengths[:, None]
        rates = np.diff(looped(rows, self.closed), axis=0) / lengths
        before, after = _around_points(rates, self.closed)
        back, ahead = _around_points(lengths, self.closed)
        limit = 3 * np.minimum(np.abs(before), np.abs(after)) * (before * after > 0)
        slope = np.clip((before * ahead + after * back) / (back + ahead), -limit, limit)
        return self._cubic(rows, lengths * slope[:-1], lengths * slope[1:])[0]

    def _cubic(self, rows: Array, leaving: Array, arriving: Array) -> tuple[Array, Array]:
        rise = np.diff(looped(rows, self.closed), axis=0)
        terms = [leaving, 3 * rise - 2 * leaving - arriving, leaving + arriving - 2 * rise]
        (b, c, d), u = np.take(terms, self.chord, axis=1), self.fraction[:, None]
        return rows[self.chord] + u * (b + u * (c + u * d)), b + u * (2 * c + 3 * u * d)


def pin_straights(points: Array, closed: bool, width: float) -> Array:
    """Traced points, with more on each long chord that a smooth curve would bow away from."""
    length = norm(chords(points, closed))
    start, end = _headings(points, closed, np.pi)
    heading = chords(points, closed)
    lean = sum(np.abs(angle_between(direction(side), heading)) for side in (start, end))
    bowed = (length > 3 * width) & (lean * length / 8 > width / 20)
    along = distances(points, closed)
    pins = [along[:-1][bowed] + 0.75 * width, along[1:][bowed] - 0.75 * width]
    at = np.sort(np.concatenate([along[: len(points)], *pins]))
    return interpolate(at, along, looped(points, closed))


def expand(counts: Array) -> tuple[Array, Array]:
    """Each index i repeated counts[i] times, and beside it 0, 1, … counts[i] − 1."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]


def trim_loops(edge: Array, forward: Array, closed: bool, reach: int) -> Array:
    """The edge with each loop drawn together into its crossing point, a sharp corner.

    An edge loops where it runs against the road's direction `forward`, as the inner offset of a
    tight bend does. The crossing is sought `reach` points to either side.
    """
    edge, count = edge.copy(), len(edge)
    backward = dot(chords(edge, closed), forward[: count if closed else -1]) < 0
    for place in np.flatnonzero(backward & ~np.roll(backward, 1)):
        span = np.arange(place - min(reach, count // 4), place + min(reach, count // 4) + 1)
        span = span % count if closed else np.clip(span, 0, count - 1)
        _collapse_loop(edge, span)
    return edge


def _collapse_loop(edge: Array, span: Array) -> None:
    """Collapse the widest loop that a chord in the first half of `span` closes with a later one."""
    half = len(span) // 2
    start, chord = edge[span[:-1]], chords(edge[span], False)
    early, late, apart = (
        chord[:half, None],
        chord[half + 1 :],
        start[half + 1 :] - start[:half, None],
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        area = cross(early, late)
        u, v = cross(apart, late) / area, cross(apart, early) / area
    first, last = np.nonzero((u >= 0) & (u <= 1) & (v >= 0) & (v <= 1))
    if len(first):
        widest = np.argmax(last - first)
        i, j = first[widest], last[widest]
        edge[span[i + 1 : half + j + 2]] = start[i] + u[i, j] * chord[i]
