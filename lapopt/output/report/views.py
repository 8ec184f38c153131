"""The figures of a set of laps, each described once for both the page and Matplotlib."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.output.comparison import Laps
from lapopt.output.limits import edge_contacts
from lapopt.output.report.charts import GREY, Chart, Drawing, Series, Stack, colour
from lapopt.output.report.overlay import Overlay

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DISTANCE = "distance (m)"
_WHEELS = {
    "_fl": ("front left", "#c0392b"),
    "_fr": ("front right", "#f1a340"),
    "_rl": ("rear left", "#1b4f9c"),
    "_rr": ("rear right", "#4fb6c9"),
    "": ("whole car", "#444444"),
}
_INK = "#222222"


def figures(laps: Laps, channel: str = "v") -> dict[str, Figure]:
    """The report's figures for Matplotlib: "map", "traces", "limits", "gap", "gg" and "3d".

    The map and the 3D view show the first lap, coloured by `channel`. "gap" needs two laps, and
    "gg" the channels ax and ay. Raises InputError for laps of different circuits.
    """
    overlay = Overlay(laps)
    drawings: dict[str, Drawing | None] = {
        "map": track_map(overlay, channel),
        "traces": Stack("", traces(overlay), overlay.corners),
        "limits": Stack("", [limit_bands(overlay), trace(overlay, "v")], overlay.corners),
        "gg": g_g(overlay),
        "3d": scene(overlay, channel),
    }
    if "gap" in overlay.units:
        drawings["gap"] = Stack("", [trace(overlay, "gap")], overlay.corners)
    return {name: drawing.figure() for name, drawing in drawings.items() if drawing}


def traces(overlay: Overlay) -> list[Chart]:
    """The usual panels of a data logger, as far as the laps have their channels."""
    charts = [
        limit_bands(overlay),
        *(trace(overlay, name) for name in ("v", "gap", "steer") if name in overlay.units),
        _pedals(overlay),
        _by_wheel(overlay, "load", "tyre loads (N)"),
        _by_wheel(overlay, "grip_used", "grip used (%)"),
    ]
    return [chart for chart in charts if chart.series]


def trace(overlay: Overlay, channel: str) -> Chart:
    return _by_lap(overlay, overlay.label(channel), overlay.having(channel))


def limit_bands(overlay: Overlay) -> Chart:
    """A row for each lap, coloured by what limits the car."""
    ends = np.r_[overlay.s[0], (overlay.s[1:] + overlay.s[:-1]) / 2, overlay.s[-1]]
    series = []
    for name, shade in overlay.limit_colours.items():
        rows, places = np.nonzero(np.diff(np.array(overlay.limits) == name, prepend=0, append=0))
        x, y = (_in_pairs(values) for values in (ends[places], rows + 1.0))
        series.append(Series(name, x, y, "band", shade))
    label = "limit by lap" if len(overlay.names) > 1 else "limit"
    return Chart("", DISTANCE, label, series, along_lap=True)


def track_map(overlay: Overlay, channel: str = "v") -> Chart:
    """The first lap's line, coloured, between the edges. Dots mark where an edge costs time."""
    lap, (left, right) = overlay.reference, _edges(overlay)
    contacts = lap.track.position(*edge_contacts(lap))
    series = [
        _line(overlay, channel),
        *(Series("_edge", edge[:, 0], edge[:, 1], "hairline", GREY) for edge in (left, right)),
        Series("_edge in use", contacts[:, 0], contacts[:, 1], "points", _INK, lap=0),
        *_map_labels(overlay),
    ]
    return Chart("", "", "", series, equal_scales=True)


def g_g(overlay: Overlay) -> Chart | None:
    """The accelerations that the driver feels. A single lap is coloured by its speed."""
    series = [
        Series(overlay.names[k], own["ay"], own["ax"], "hairline", colour(k))
        for k, own in enumerate(overlay.channels)
        if "ax" in own and "ay" in own
    ]
    if len(overlay.names) == len(series) == 1:
        speeds = overlay.channels[0]["v"]
        series = [Series(overlay.label("v"), series[0].x, series[0].y, "points", shades=speeds)]
    labels = "lateral acceleration, to the left (g)", "longitudinal acceleration (g)"
    return Chart("", *labels, series, equal_scales=True) if series else None


def scene(overlay: Overlay, channel: str = "v") -> Chart:
    """The road and the first lap in 3D, on posts. Heights are stretched until they show."""
    (left, right), own = _edges(overlay), overlay.channels[0]
    points = np.vstack([left, right])
    floor, extent = points[:, 2].min(), np.ptp(points, axis=0)
    stretch = int(np.clip(0.12 * extent[:2].max() / max(extent[2], 1e-9), 1, 5))
    lift = np.array([1, 1, stretch])
    left, right = ((edge - [0, 0, floor]) * lift for edge in (left, right))
    every = slice(None, None, len(left) // 150)
    rungs = _in_pairs(np.stack([left[every], right[every]], axis=1).reshape(-1, 3))
    posts = _in_pairs(np.stack([left[every], left[every] * [1, 1, 0]], axis=1).reshape(-1, 3))
    lines = [(left, GREY), (right, GREY), (rungs, GREY), (posts, "#b4bac4")]
    series = [
        _line(overlay, channel, (own["z"] - floor) * stretch),
        *(Series("_road", p[:, 0], p[:, 1], "hairline", shade, z=p[:, 2]) for p, shade in lines),
    ]
    title = f"Heights span {extent[2]:.1f} m" + (f", drawn {stretch} times as tall" * (stretch > 1))
    return Chart(title if extent[2] > 1e-3 else "The track is level", "", "", series)


def _line(overlay: Overlay, channel: str, z: Array | None = None) -> Series:
    label, own = overlay.label(channel), overlay.channels[0]
    if channel not in own:
        raise InputError(f"the first lap has no channel '{channel}'")
    return Series(label, own["x"], own["y"], "line", shades=own[channel], z=z)


def _by_lap(overlay: Overlay, label: str, values: list[tuple[int, Array]]) -> Chart:
    series = [Series(overlay.names[k], overlay.s, y, colour=colour(k)) for k, y in values]
    return Chart("", DISTANCE, label, series, along_lap=True)


def _pedals(overlay: Overlay) -> Chart:
    """The throttle upwards and the brake downwards."""
    pedals = [(k, y - overlay.channels[k].get("brake", 0)) for k, y in overlay.having("throttle")]
    if not pedals and "force" in overlay.units:
        return trace(overlay, "force")
    return _by_lap(overlay, "pedals (%)", pedals)


def _by_wheel(overlay: Overlay, channel: str, label: str) -> Chart:
    series = [
        Series(wheel, overlay.s, y, colour=shade, lap=k)
        for suffix, (wheel, shade) in _WHEELS.items()
        for k, y in overlay.having(channel + suffix)
    ]
    return Chart("", DISTANCE, label, series, along_lap=True)


def _edges(overlay: Overlay) -> list[Array]:
    track = overlay.reference.track
    return [track.position(overlay.s, w) for w in track.edges.at(overlay.s)]


def _map_labels(overlay: Overlay) -> list[Series]:
    """The start line, and each corner's name on its outside."""
    track, own = overlay.reference.track, overlay.channels[0]
    bends = [corner for corner in overlay.corners if corner.angle]
    s, sides = np.array([[0, -1], *([bend.apex, -np.sign(bend.angle)] for bend in bends)]).T
    left, right = track.edges.at(s)
    apart = 0.035 * max(np.ptp(own["x"]), np.ptp(own["y"]))
    places = track.position(s, np.where(sides > 0, left + apart, right - apart))
    line = track.position(0.0, [left[0] + apart / 4, right[0] - apart / 4])
    names = ["start", *(bend.name for bend in bends)]
    return [
        Series("_start", line[:, 0], line[:, 1], "line", _INK),
        Series("_corners", places[:, 0], places[:, 1], "text", _INK, texts=names),
    ]


def _in_pairs(values: Array) -> Array:
    """Rows with a gap after every second one, so that they draw as separate strokes."""
    return np.insert(values, np.arange(2, len(values), 2), np.nan, axis=0)
