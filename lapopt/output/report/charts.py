"""What a figure or table shows. The page and Matplotlib both draw from these descriptions.

All text is plain: it is never read as HTML or as mathematics.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from lapopt.output.corners import Corner

# Okabe and Ito's colours, which most colour-blind readers can tell apart, and three more.
PALETTE = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#6a3d9a", "#8c564b", "#222222"),
)
GREY = "#8a8f98"


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


class Drawing:
    title: str

    def figure(self) -> Figure:
        """This drawing as a Matplotlib figure."""
        from lapopt.output.report.on_paper import figure_of

        return figure_of(self)


@dataclass(frozen=True, eq=False)
class Series:
    """Points to draw; NaN leaves a gap. A name that starts with `_` stays out of the legend."""

    name: str
    x: ArrayLike
    y: ArrayLike
    style: Literal["line", "dashed", "points", "line+points", "hairline", "band", "text"] = "line"
    colour: str | None = None
    errors: ArrayLike | None = None
    """Half the height of each error bar."""
    shades: ArrayLike | None = None
    """Values that colour the points. The name then labels the colour scale."""
    texts: Sequence[str] = ()
    """For the style "text"."""
    z: ArrayLike | None = None
    """Heights, which make the chart a 3D view."""
    lap: int | None = None
    """If given, it shows only while that lap is selected; on paper, that is lap 0."""


@dataclass(frozen=True, eq=False)
class Chart(Drawing):
    """Series on common axes, which are hidden if neither has a label.

    With `along_lap`, x is the first lap's s, and the page links the chart to its cursor.
    """

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    along_lap: bool = False
    equal_scales: bool = False

    @property
    def is_3d(self) -> bool:
        return any(series.z is not None for series in self.series)

    @property
    def bands(self) -> int:
        """Bands lie in rows at y = 1, 2, … from the top. This is the number of rows."""
        rows = [np.nanmax(series.y) for series in self.series if series.style == "band"]
        return int(max(rows, default=0))

    def coloured(self) -> list[tuple[Series, str]]:
        """Each series with its own colour, or else the palette's next."""
        return [(series, series.colour or colour(k)) for k, series in enumerate(self.series)]


@dataclass(frozen=True, eq=False)
class Stack(Drawing):
    """Charts along the lap, one above the other, with the corners marked."""

    title: str
    charts: Sequence[Chart]
    corners: Sequence[Corner] = ()


@dataclass(frozen=True, eq=False)
class Bars(Drawing):
    """A horizontal bar for each name, the first on top."""

    title: str
    label: str
    names: Sequence[str]
    values: ArrayLike
    errors: ArrayLike | None = None


@dataclass(frozen=True, eq=False)
class Contours(Drawing):
    """z[j, i] at x[i] and y[j]. NaN marks a missing value."""

    title: str
    x_label: str
    y_label: str
    z_label: str
    x: ArrayLike
    y: ArrayLike
    z: ArrayLike


@dataclass(frozen=True, eq=False)
class Table:
    """Rows by heading. `formats` holds a format such as "+.3f" for any heading's numbers."""

    title: str
    rows: Sequence[Mapping[str, Any]]
    formats: Mapping[str, str] | None = None


@dataclass(frozen=True, eq=False)
class Section:
    """A study's own part of a report: a heading, a paragraph, then tables and charts."""

    title: str
    items: Sequence[Table | Chart | Bars | Contours]
    text: str = ""
