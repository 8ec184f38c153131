"""Drawings as Matplotlib figures."""

from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from mpl_toolkits.mplot3d.art3d import Line3DCollection

from lapopt.output.figure import Figure
from lapopt.output.report.charts import Bars, Chart, Contours, Drawing, Series, Stack, colour

_STYLES: dict[str, dict[str, Any]] = {
    "line": {"linewidth": 1.2},
    "dashed": {"linewidth": 1.2, "linestyle": "--"},
    "points": {"linestyle": "", "marker": "o", "markersize": 3},
    "line+points": {"linewidth": 1.2, "marker": "o", "markersize": 4},
    "hairline": {"linewidth": 0.6},
    "band": {"linewidth": 10, "solid_capstyle": "butt"},
}


def figure_of(drawing: Drawing) -> Figure:
    with rc_context({"text.parse_math": False}):
        figure = Figure(figsize=(8, 5.5), layout="constrained")
        if isinstance(drawing, Stack):
            _stack(figure, drawing)
        elif isinstance(drawing, Chart):
            _chart(figure.add_subplot(projection="3d" if drawing.is_3d else None), drawing)
        elif isinstance(drawing, Bars):
            _bars(figure, drawing)
        elif isinstance(drawing, Contours):
            _contours(figure, drawing)
        if drawing.title:
            figure.suptitle(drawing.title)
    return figure


def _chart(axes: Any, chart: Chart) -> None:
    shown = [(series, shade) for series, shade in chart.coloured() if not series.lap]
    handles = [(_series(axes, series, shade), series.name) for series, shade in shown]
    if listed := [pair for pair in handles if pair[0] and not pair[1].startswith("_")]:
        axes.legend(*zip(*listed, strict=True), **_legend_place(chart))
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    axes.grid(alpha=0.3)
    if not (chart.x_label or chart.y_label):
        axes.set_axis_off()
    if chart.is_3d:
        spans = [np.ptp(limits) for limits in np.reshape(axes.get_w_lims(), (3, 2))]
        axes.set_box_aspect(np.maximum(spans, 1e-3 * max(spans)), zoom=1.2)
        for artist in axes.get_children():
            artist.set(clip_on=False, in_layout=False)
    elif chart.equal_scales:
        axes.set_aspect("equal", adjustable="datalim")
    if chart.bands:
        axes.set(ylim=(chart.bands + 0.6, 0.4), yticks=range(1, chart.bands + (chart.bands > 1)))


def _legend_place(chart: Chart) -> dict[str, Any]:
    beside = {"loc": "upper left", "bbox_to_anchor": (1, 1.04), "frameon": False}
    return {"fontsize": 8} | (beside | {"ncols": 1 + bool(chart.bands)} if chart.along_lap else {})


def _series(axes: Any, series: Series, shade: str) -> Any:
    """Draw a series, and return what stands for it in the legend, if anything does."""
    axes_values = [series.x, series.y, *([] if series.z is None else [series.z])]
    points = np.column_stack([np.asarray(values) for values in axes_values])
    if series.shades is not None:
        axes.figure.colorbar(_shaded(axes, series, points), ax=axes, label=series.name, shrink=0.7)
        return None
    if series.style == "text":
        axes.update_datalim(points)
        for point, text in zip(points, series.texts, strict=True):
            axes.text(*point, text, color=shade, ha="center", va="center", fontsize=8)
        return None
    if series.errors is not None:
        axes.errorbar(series.x, series.y, series.errors, fmt="none", ecolor=shade, capsize=2)
    return axes.plot(*axes_values, color=shade, **_STYLES[series.style])[0]


def _shaded(axes: Any, series: Series, points: Any) -> Any:
    values = np.asarray(series.shades)
    if series.style == "points":
        return axes.scatter(*points.T, c=values, s=6, cmap="turbo")
    kind = LineCollection if series.z is None else Line3DCollection
    strokes = list(np.stack([points[:-1], points[1:]], axis=1))
    line = kind(strokes, cmap="turbo", linewidth=2, capstyle="round", zorder=3)
    line.set_array((values[:-1] + values[1:]) / 2)
    return axes.add_collection(line)


def _stack(figure: Figure, stack: Stack) -> None:
    heights = [0.7 + 0.15 * chart.bands if chart.bands else 1.6 for chart in stack.charts]
    figure.set_size_inches(12, sum(heights) + 1.2)
    panels = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for axes, chart in zip(panels, stack.charts, strict=True):
        _chart(axes, chart)
        axes.margins(x=0)
        axes.label_outer()
        for corner in stack.corners:
            axes.axvline(corner.apex, color="0.6", linewidth=0.5, linestyle=":")
    _name_corners(panels[0], stack)


def _name_corners(axes: Axes, stack: Stack) -> None:
    bends = [corner for corner in stack.corners if corner.angle]
    top = axes.secondary_xaxis("top")
    top.set_xticks([bend.apex for bend in bends], [bend.name for bend in bends], fontsize=8)


def _bars(figure: Figure, bars: Bars) -> None:
    figure.set_size_inches(8, 1.4 + 0.26 * len(bars.names))
    axes, rows, values = (
        figure.add_subplot(),
        range(len(bars.names)),
        np.asarray(bars.values, float),
    )
    axes.barh(rows, values, xerr=bars.errors, color=[colour(int(value > 0)) for value in values])
    axes.set_yticks(rows, list(bars.names))
    axes.set(xlabel=bars.label, ylim=(len(rows) - 0.4, -0.6), axisbelow=True)
    axes.grid(axis="x", alpha=0.3)


def _contours(figure: Figure, chart: Contours) -> None:
    axes, z = figure.add_subplot(), np.ma.masked_invalid(np.asarray(chart.z, dtype=float))
    figure.colorbar(axes.contourf(chart.x, chart.y, z, 14, cmap="viridis"), label=chart.z_label)
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
