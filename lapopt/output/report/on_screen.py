"""Drawings as the JSON that plotly.js draws."""

from html import escape
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lapopt.output.report.charts import Bars, Chart, Contours, Series, colour

Json = dict[str, Any]
_STYLES: dict[str, Json] = {
    "line": {"mode": "lines", "line": {"width": 1.4}},
    "dashed": {"mode": "lines", "line": {"width": 1.4, "dash": "dash"}},
    "points": {"mode": "markers"},
    "line+points": {"mode": "lines+markers", "line": {"width": 1.4}},
    "hairline": {"mode": "lines", "line": {"width": 0.8}},
    "band": {"mode": "lines", "line": {"width": 14}, "hoverinfo": "skip"},
    "text": {"mode": "text"},
}


def plot_of(drawing: Chart | Bars | Contours) -> Json:
    """The arguments of `Plotly.newPlot`, and whether the plot follows the cursor."""
    if isinstance(drawing, Chart):
        data = [_series(series, shade, drawing) for series, shade in drawing.coloured()]
        return {"data": data, "layout": _layout(drawing), "alongLap": drawing.along_lap}
    return _bars(drawing) if isinstance(drawing, Bars) else _contours(drawing)


def numbers(values: ArrayLike) -> list[Any]:
    """Values to a hundred-thousandth of their range, with None for what is not finite."""
    array = np.asarray(values)
    if array.dtype.kind in "US":
        return [_plain(text) for text in array]
    array = array.astype(float)
    finite = np.isfinite(array)
    span = max(np.ptp(array[finite]), 1e-9) if finite.any() else 1.0
    return np.where(finite, array.round(4 - int(np.floor(np.log10(span)))), None).tolist()  # type: ignore[call-overload]


def colour_scale() -> list[list[Any]]:
    """Turbo, as in the Matplotlib figures."""
    from plotly.colors import make_colorscale, sequential

    return make_colorscale(sequential.Turbo)


def _plain(text: str) -> str:
    """Plotly reads some tags and links in text, and shows entities as their characters."""
    return escape(str(text), quote=False)


def _axis(label: str) -> Json:
    title = {"text": _plain(label), "standoff": 6, "font": {"size": 12}}
    return {"title": title, "gridcolor": "#e8eaee", "zerolinecolor": "#c4c9d1", "automargin": True}


def _series(series: Series, shade: str, chart: Chart) -> Json:
    listed = not series.name.startswith("_") and series.shades is None
    trace: Json = {"x": numbers(series.x), "y": numbers(series.y), **_STYLES[series.style]}
    trace |= {"name": _plain(series.name), "showlegend": listed, "hoverlabel": {"namelength": 40}}
    trace["line"] = {**trace.get("line", {}), "color": shade}
    trace["marker"] = {"color": shade, "size": 7 if listed else 4.5}
    if not listed:
        trace["hoverinfo"] = "skip"
    if series.lap is not None:
        trace |= {"customdata": [series.lap], "visible": series.lap == 0}
    if series.texts:
        trace["text"] = [_plain(text) for text in series.texts]
    if series.errors is not None:
        trace["error_y"] = {"array": numbers(series.errors), "thickness": 1}
    if series.z is not None:
        trace |= {"type": "scatter3d", "z": numbers(series.z)}
    return trace if series.shades is None else trace | _shaded(series, chart)


def _shaded(series: Series, chart: Chart) -> Json:
    """Only a 3D line can change colour along its length. In a plane, close points stand for it."""
    assert series.shades is not None
    bar = {"title": {"text": _plain(series.name), "side": "right"}, "thickness": 10, "len": 0.8}
    scale = {"color": numbers(series.shades), "colorscale": colour_scale(), "showscale": True}
    scale["colorbar"] = bar | {"outlinewidth": 0}
    if chart.is_3d:
        return {"line": scale | {"width": 7}}
    return {"mode": "markers", "marker": scale | {"size": 4.5}}


def _layout(chart: Chart) -> Json:
    x, y = _axis(chart.x_label), _axis(chart.y_label)
    legend = {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"}
    layout = {"xaxis": x, "yaxis": y, "legend": legend, "showlegend": len(chart.series) > 1}
    if chart.is_3d:
        return {"scene": _scene(chart), "showlegend": False}
    if not (chart.x_label or chart.y_label):
        x["visible"] = y["visible"] = False
    if chart.equal_scales:
        y["scaleanchor"] = "x"
    if chart.along_lap:
        y |= {"automargin": False, "fixedrange": True, "hoverformat": ".4~r"}
        layout |= {"hovermode": "x"}
    if chart.bands:
        y |= {"range": [chart.bands + 0.5, 0.5], "dtick": 1, "showticklabels": chart.bands > 1}
        layout |= {"showlegend": True, "height": 92 + 18 * chart.bands}
    return layout


def _scene(chart: Chart) -> Json:
    spans = {
        axis: np.ptp([f(getattr(s, axis)) for s in chart.series for f in (np.nanmin, np.nanmax)])
        for axis in "xyz"
    }
    ratios = {axis: 2.2 * max(span / max(spans.values()), 1e-3) for axis, span in spans.items()}
    hidden = {f"{axis}axis": {"visible": False} for axis in "xyz"}
    return {
        "aspectratio": ratios,
        "camera": {"eye": {"x": 0.3, "y": -2.3, "z": 1.3}, "center": {"x": 0, "y": 0, "z": -0.25}},
        **hidden,
    }


def _bars(bars: Bars) -> Json:
    rows, values = list(range(len(bars.names))), np.asarray(bars.values, dtype=float)
    trace: Json = {"type": "bar", "orientation": "h", "x": numbers(values), "y": rows}
    trace["marker"] = {"color": [colour(int(value > 0)) for value in values]}
    if bars.errors is not None:
        trace["error_x"] = {"array": numbers(bars.errors), "thickness": 1}
    names = {"tickvals": rows, "ticktext": list(map(_plain, bars.names)), "ticksuffix": " "}
    names |= {"range": [len(rows) - 0.4, -0.6], "automargin": True}  # type: ignore[dict-item]
    layout = {"xaxis": _axis(bars.label), "yaxis": names, "height": 90 + 22 * len(rows)}
    return {"data": [trace], "layout": layout}


def _contours(chart: Contours) -> Json:
    trace: Json = {"type": "contour", "colorscale": "Viridis"}
    trace |= {axis: numbers(getattr(chart, axis)) for axis in "xyz"}
    trace["colorbar"] = {"title": {"text": _plain(chart.z_label), "side": "right"}, "thickness": 12}
    layout = {"xaxis": _axis(chart.x_label), "yaxis": _axis(chart.y_label)}
    return {"data": [trace], "layout": layout}
