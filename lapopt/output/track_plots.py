"""The fit report: a track's plan, curvature, height, grade, bank and residuals."""

import numpy as np
from matplotlib.axes import Axes

from lapopt.output.figure import Figure
from lapopt.track.track import Track


def plot_track(track: Track) -> Figure:
    """The plan, beside the anchor line's profiles and the errors of the fit."""
    figure = Figure(figsize=(14, 8), layout="constrained")
    names = ("curvature", "height", "grade", "bank", "errors")
    axes = figure.subplot_mosaic([["plan", name] for name in names])
    _draw_plan(axes["plan"], track)
    s, errors = track.edges.s, track.residuals
    profiles = {
        "curvature, 1/m": {"": track.curvature(s)},
        "height, m": {"": track.surface(s)[:, 2]},
        "grade, %": {"": 100 * track.surface(s, 1)[:, 2]},
        "bank, ° (left up)": {"": np.degrees(track.bank(s))},
        "fit error, m": {"edges": errors.edge, "height": errors.height},
    }
    for name, (label, curves) in zip(names, profiles.items(), strict=True):
        for legend, values in curves.items():
            axes[name].plot(s, values.round(7), linewidth=1, label=legend)
        axes[name].set(ylabel=label, xlim=(0, track.length))
        axes[name].tick_params(labelbottom=name == "errors")
        axes[name].grid(alpha=0.3)
    axes["errors"].set_xlabel("distance along the anchor line, m")
    axes["errors"].legend(loc="upper right", ncols=2)
    figure.suptitle(_headline(track), parse_math=False)
    return figure


def _headline(track: Track) -> str:
    kind = f"{track.direction or 'closed'} circuit" if track.closed else "open course"
    return (
        f"{track.name}: {track.length:.1f} m, {kind}; injectivity margin "
        f"{track.injectivity_margin:.2f}; edges within {track.residuals.edge.max():.3f} m"
    )


def _draw_plan(axes: Axes, track: Track) -> None:
    s = track.edges.s
    left, right = (track.position(s, w)[:, :2] for w in (track.edges.left, track.edges.right))
    axes.plot(*left.T, color="C0", linewidth=0.8, label="left edge")
    axes.plot(*right.T, color="goldenrod", linewidth=0.8, label="right edge")
    axes.plot(*track.anchor(s).T, color="0.3", linewidth=0.5, label="anchor line")
    axes.plot(*np.stack([left[0], right[0]]).T, color="C3", linewidth=3, label="start")
    worst = track.anchor(s[track.residuals.edge.argmax()])
    axes.plot(
        *worst.T, "o", color="C4", fillstyle="none", markersize=12, label="largest edge error"
    )
    step = 10 ** np.floor(np.log10(track.length / 3))
    for station in np.arange(0, track.length - step / 4, step * (1 + (track.length > 15 * step))):
        point = tuple(track.anchor(station)[0])
        axes.plot(*point, ".", color="0.3", markersize=4)
        axes.annotate(f"{station:g}", point, (5, 5), textcoords="offset points", fontsize=8)
    axes.set(xlabel="x, m", ylabel="y, m")
    axes.set_aspect("equal", adjustable="datalim")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=5, fontsize=8, frameon=False)
