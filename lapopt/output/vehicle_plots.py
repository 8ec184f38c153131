"""Pictures of a tyre's curves and of a car's acceleration envelope."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from lapopt.output.figure import Figure
from lapopt.vehicle.envelope import Envelope
from lapopt.vehicle.physics import G
from lapopt.vehicle.tyre_rig import TyreRig


def plot_tyre(rig: TyreRig) -> Figure:
    """Both pure-slip curves at each load, and combined slip at the middle load."""
    figure, (along, across, combined) = _panels(f"{rig.name}, camber {np.degrees(rig.camber):g}°")
    ratios, angles = rig.sweeps()
    for load in rig.loads:
        along.plot(ratios, rig.forces(ratios, 0, load)[0], label=f"{load:.0f} N")
        across.plot(np.degrees(angles), rig.forces(0, angles, load)[1])
    middle = sorted(rig.loads)[len(rig.loads) // 2]
    chosen = angles[-1] * np.array([0.04, 0.1, 0.2, 0.4])
    for angle, colour in zip(chosen, _colours(len(chosen)), strict=True):
        combined.plot(*rig.forces(ratios, -angle, middle), color=colour)
        label = f"±{np.degrees(angle):.1f}°"
        combined.plot(*rig.forces(ratios, angle, middle), color=colour, label=label)
    along.set(xlabel="slip ratio", ylabel="Fx (N)", title="Longitudinal slip")
    across.set(xlabel="slip angle (°)", ylabel="Fy (N)", title="Side slip")
    combined.set(xlabel="Fx (N)", ylabel="Fy (N)", title=f"Combined slip at {middle:.0f} N")
    combined.set_aspect("equal", adjustable="datalim")
    along.legend(title="load")
    combined.legend(title="slip angle", loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def plot_envelope(envelope: Envelope) -> Figure:
    """The g-g diagram by speed and by vertical acceleration, and the limits over speed."""
    figure, (by_speed, by_load, limits) = _panels(f"Acceleration envelope of {envelope.car.name}")
    speeds, middle = envelope.speeds, len(envelope.speeds) // 2
    rows = np.linspace(0.1, 0.9, 5) * (len(speeds) - 1)
    for speed, colour in zip(speeds[rows.astype(int)], _colours(len(rows)), strict=True):
        by_speed.plot(*envelope.outline(speed, G), color=colour, label=f"{speed:.3g} m/s")
    for share, colour in zip((0.5, 1, 1.5, 2), _colours(4), strict=True):
        by_load.plot(*envelope.outline(speeds[middle], share * G), color=colour, label=f"{share} g")
    titles = "On a level road", f"By vertical acceleration, at {speeds[middle]:.3g} m/s"
    for axes, title in zip((by_speed, by_load), titles, strict=True):
        axes.set(xlabel="lateral (m/s²)", ylabel="longitudinal (m/s²)", title=title)
        axes.set_aspect("equal", adjustable="datalim")
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.12), ncols=3, fontsize="small")
    _draw_limits(limits, envelope)
    return figure


def _draw_limits(axes: Axes, envelope: Envelope) -> None:
    outlines = np.array([envelope.outline(speed, G) for speed in envelope.speeds])
    ay, ax = outlines[:, 0], outlines[:, 1]
    curves = {"lateral": ay.max(axis=1), "braking": -ax.min(axis=1), "accelerating": ax.max(axis=1)}
    for label, values in curves.items():
        axes.plot(envelope.speeds, values, label=label)
    axes.set(xlabel="speed (m/s)", ylabel="limit (m/s²)", title="On a level road, drag included")
    axes.legend()


def _panels(title: str) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(14, 5), layout="constrained")
    figure.suptitle(title, parse_math=False)
    panels = [figure.add_subplot(1, 3, index) for index in (1, 2, 3)]
    for axes in panels:
        axes.grid(alpha=0.3)
    return figure, panels


def _colours(count: int) -> list[tuple[float, ...]]:
    return [colormaps["viridis"](share) for share in np.linspace(0, 0.85, count)]
