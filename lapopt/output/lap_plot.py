"""The picture of one lap."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from lapopt.output.figure import Figure

if TYPE_CHECKING:
    from lapopt.lap import Lap

_ARROW = np.array([1, -1 + 0.6j, -0.5, -1 - 0.6j, 1])


def plot_lap(lap: Lap, channel: str = "v") -> Figure:
    """The line coloured by a channel, above that channel's trace."""
    values, unit = lap[channel], lap.units[channel]
    label = ("speed" if channel == "v" else channel) + (f" ({unit})" if unit else "")
    figure = Figure(figsize=(10, 9), dpi=100)
    # Fixed places: an automatic layout would draw everything twice.
    line = draw_map(figure.add_axes((0.02, 0.30, 0.86, 0.64)), lap, channel)
    figure.colorbar(line, figure.add_axes((0.90, 0.36, 0.02, 0.52))).set_label(
        label, parse_math=False
    )
    trace = figure.add_axes((0.08, 0.06, 0.88, 0.21))
    trace.plot(lap["s"], values, linewidth=1.2)
    trace.set(xlim=(0, lap["s"][-1]), xlabel="distance (m)")
    trace.set_ylabel(label, parse_math=False)
    trace.grid(alpha=0.3)
    title = "{vehicle} ({model}) on {track}".format_map(lap.summary)
    figure.suptitle(f"{title}: {lap.time:.3f} ± {lap.error:.3f} s", parse_math=False)
    return figure


def draw_map(axes: Axes, lap: Lap, channel: str) -> LineCollection:
    """The edges, the start, and the racing line coloured by a channel."""
    edges = lap.track.edges
    for offsets in (edges.left, edges.right):
        axes.plot(*lap.track.position(edges.s, offsets)[:, :2].T, color="0.45", linewidth=0.6)
    points, values = np.column_stack([lap["x"], lap["y"]]), lap[channel]
    segments = np.stack([points[:-1], points[1:]], axis=1)
    line = LineCollection(list(segments), cmap="turbo", linewidth=2, capstyle="round", zorder=3)
    line.set_array((values[:-1] + values[1:]) / 2)
    axes.add_collection(line)
    heading = complex(*(points[1] - points[0]))
    arrow = _ARROW * heading / abs(heading)
    axes.plot(*points[0], "k", marker=np.column_stack([arrow.real, arrow.imag]), ms=16, zorder=4)
    axes.set_aspect("equal", adjustable="datalim")
    axes.set_axis_off()
    return line
