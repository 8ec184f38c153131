"""What a figure or table shows. The page and Matplotlib both draw from these descriptions.

All text is plain: it is never read as HTML or as mathematics.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which most colour-blind readers can tell apart, and three more.
PALETTE = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#6a3d9a", "#8c564b", "#222222"),
)
GREY = "#8a8f98"


class Drawing:
    title: str

    def figure(self) -> Figure:
        """This drawing as a Matplotlib figure."""
        from lapopt.output.report.on_paper import figure_of

        return figure_of(self)


@dataclass(frozen=True, eq=False)
class Series:
    """Points to draw; NaN leaves a gap. `errors` are half-heights of error bars."""

    name: str
    x: ArrayLike
    y: ArrayLike
    style: Literal["line", "dashed", "points", "line+points"] = "line"
    colour: str | None = None
    errors: ArrayLike | None = None


@dataclass(frozen=True, eq=False)
class Chart(Drawing):
    """Series on common axes. With `along_lap`, x is the first lap's s and follows the cursor."""

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    along_lap: bool = False
    equal_scales: bool = False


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
    items: Sequence[Table | Drawing]
    text: str = ""
