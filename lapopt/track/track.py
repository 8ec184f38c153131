"""A fitted track: its surface, its measured edges and where it came from."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.files import PathLike
from lapopt.track.corridor import fold_ratio
from lapopt.track.geo import GeoReference
from lapopt.track.plane import frame
from lapopt.track.spline import Spline, frozen
from lapopt.track.survey import RUNGS_PER_WIDTH

PLAN, HEIGHT = slice(0, 2), slice(2, 6)


@dataclass(frozen=True, eq=False)
class Edges:
    """The lateral offsets w of the measured edges, left > right, on a uniform grid of s."""

    s: Array
    left: Array
    right: Array
    closed: bool

    def __post_init__(self) -> None:
        for name in ("s", "left", "right"):
            object.__setattr__(self, name, frozen(getattr(self, name)))

    def at(self, s: ArrayLike) -> tuple[Array, Array]:
        """(left, right), linear between grid points. A circuit wraps s; an open course holds."""
        station = np.mod(s, self.s[-1]) if self.closed else np.asarray(s, dtype=float)
        return np.interp(station, self.s, self.left), np.interp(station, self.s, self.right)


@dataclass(frozen=True, eq=False)
class Residuals:
    """How far the fit lies from the measurements, in metres, at each station of the edges."""

    edge: Array
    height: Array


@dataclass(frozen=True, eq=False, repr=False)
class Track:
    """The road r(s, w) = (p(s) + w n(s), c0 + c1 w + c2 w² + c3 w³) between two edges.

    p = (x, y) is the anchor line and n its horizontal normal to the left. `surface` has the
    channels x, y, c0, c1, c2, c3, and `grip` is the table of `with_grip`. Raises InputError if
    the edges cross or the surface folds.
    """

    name: str
    surface: Spline
    edges: Edges
    residuals: Residuals
    geo: GeoReference | None = None
    source: str = ""
    notes: tuple[str, ...] = ()
    grip: Array | None = None

    def __post_init__(self) -> None:
        width = self.edges.left - self.edges.right
        if not width.min() > 0:
            raise InputError("the edges cross", place=self.place(self.edges.s[width.argmin()]))
        if not self.injectivity_margin > 1:
            raise InputError(
                "the bend is too tight for the road's width, so the surface folds (injectivity "
                f"margin {self.injectivity_margin:.2f}); round or narrow the inside of the bend",
                place=self.place(self.edges.s[self._fold_ratio.argmax()]),
            )

    def __repr__(self) -> str:
        return f"<Track {self.name!r}, {self.length:.1f} m, {'closed' if self.closed else 'open'}>"

    @property
    def closed(self) -> bool:
        return self.surface.periodic

    @property
    def length(self) -> float:
        """The plan length of the anchor line; s runs from 0 to it."""
        return self.surface.span

    @cached_property
    def width(self) -> float:
        """The median width in plan."""
        return float(np.median(self.edges.left - self.edges.right))

    @cached_property
    def scale(self) -> float:
        """The length that spacings follow: about the width, or more for a thread of a road."""
        return max(self.width, float(self.edges.s[1]) * RUNGS_PER_WIDTH)

    @property
    def direction(self) -> str | None:
        """Clockwise or anticlockwise; None for an open course or a figure of eight."""
        laps = round(self.curvature(self.edges.s).mean() * self.length / (2 * np.pi))
        return ("anticlockwise" if laps > 0 else "clockwise") if self.closed and laps else None

    @cached_property
    def anchor(self) -> Spline:
        """The channels x and y of the surface."""
        return self.surface.channels(PLAN)

    def position(self, s: ArrayLike, w: ArrayLike = 0.0) -> Array:
        """The points (x, y, z) of the surface, with the shape (n, 3)."""
        s, w = (np.ravel(values) for values in np.broadcast_arrays(s, w))
        c0, c1, c2, c3 = self.surface(s)[:, HEIGHT].T
        return np.column_stack([frame(self.anchor, s).offset(w), c0 + w * (c1 + w * (c2 + w * c3))])

    def curvature(self, s: ArrayLike) -> Array:
        """The anchor line's curvature in plan, positive to the left, in 1/m."""
        return frame(self.anchor, s).curvature

    def bank(self, s: ArrayLike) -> Array:
        """The slope from the right edge to the left in radians, positive if the left is higher."""
        left, right = self.edges.at(np.ravel(s))
        _, c1, c2, c3 = self.surface(s)[:, HEIGHT].T
        return np.arctan(c1 + c2 * (left + right) + c3 * (left**2 + left * right + right**2))

    @property
    def injectivity_margin(self) -> float:
        """The least ratio of turn radius to the distance to the inside edge, at most 1000."""
        return float(1 / np.maximum(self._fold_ratio.max(), 1e-3))

    @cached_property
    def _fold_ratio(self) -> Array:
        return fold_ratio(self.curvature(self.edges.s), self.edges.left, self.edges.right)

    def place(self, s: float) -> str:
        """A station in words, for messages."""
        x, y = self.anchor(s)[0]
        return f"s = {s:.1f} m (x = {x:.1f}, y = {y:.1f})"

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the geometry: equal for equal roads, whatever their names."""
        digest = hashlib.sha256(bytes([self.closed]))
        for part in (
            self.surface.knots,
            self.surface.coefficients,
            self.edges.left,
            self.edges.right,
        ):
            digest.update(part.tobytes())
        digest.update(b"" if self.grip is None else self.grip.tobytes())
        return digest.hexdigest()

    def summary(self) -> dict[str, Any]:
        """The figures that `lapopt track info` prints."""
        s, left, right = self.edges.s, self.edges.left, self.edges.right
        return {
            "name": self.name,
            "length_m": self.length,
            "closed": self.closed,
            "direction": self.direction,
            "min_width_m": float((left - right).min()),
            "max_width_m": float((left - right).max()),
            "injectivity_margin": self.injectivity_margin,
            "max_edge_error_m": float(self.residuals.edge.max()),
            "max_edge_error_at_m": float(s[self.residuals.edge.argmax()]),
            "max_height_error_m": float(self.residuals.height.max()),
            "max_bank_deg": float(np.degrees(np.abs(self.bank(s)).max())),
            "max_grade_percent": float(100 * np.abs(self.surface(s, 1)[:, 2]).max()),
            "height_range_m": float(np.ptp(self.position(s, (left + right) / 2)[:, 2])),
            "geographic": self.geo is not None,
            "source": self.source,
            "notes": list(self.notes),
        }

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write the whole track as an NPZ file that `load_track` reads."""
        from lapopt.track.storage import write_track

        write_track(self, path, overwrite)
