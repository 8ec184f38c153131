"""The pictures of a driven lap and of a race scenario."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from lapopt.arrays import Array
from lapopt.output.figure import Figure

if TYPE_CHECKING:
    from lapopt.drive.lap_drive import DrivenLap
    from lapopt.drive.racing import Race

_CAR, _OTHER, _REFERENCE, _ALARM = "tab:blue", "tab:orange", "0.55", "tab:red"


def plot_driven_lap(lap: DrivenLap) -> Figure:
    """The speed against the plan's, the lateral error, the lead or lag, and the controls."""
    steering = "steer" if "steer" in lap else "side_force"
    labels = {
        "v": "speed",
        "lateral_error": "left of the line",
        "lead": "lead or lag",
        steering: steering.replace("_", " "),
        "force": "force",
    }
    figure = Figure(figsize=(10, 9), dpi=100)
    panels = figure.subplots(len(labels), sharex=True)
    figure.subplots_adjust(0.1, 0.06, 0.97, 0.93, hspace=0.12)
    panels[0].plot(
        lap["s"], lap["planned_v"], color=_REFERENCE, linewidth=3, alpha=0.5, label="plan"
    )
    for axes, (name, label) in zip(panels, labels.items(), strict=True):
        axes.plot(lap["s"], lap[name], color=_CAR, linewidth=1.1, label="car")
        axes.set_ylabel(f"{label} ({lap.units[name]})", parse_math=False)
        axes.grid(alpha=0.3)
    panels[0].legend(loc="lower right", bbox_to_anchor=(1, 0.97), ncols=2, frameon=False)
    panels[-1].set(xlim=(0, lap["s"][-1]), xlabel="distance (m)")
    figure.align_ylabels()
    title = "{vehicle} ({plant}) on {track} at {grip:.0%} grip: {lap_time_s:.3f} s, {status}"
    figure.suptitle(title.format_map(lap.summary), parse_math=False)
    return figure


def plot_race(race: Race) -> Figure:
    """The road from above, the same road laid straight, and the speed."""
    figure = Figure(figsize=(10, 10), dpi=100)
    _draw_map(figure.add_axes((0.02, 0.47, 0.96, 0.47)), race)
    across = figure.add_axes((0.08, 0.26, 0.89, 0.18))
    speed = figure.add_axes((0.08, 0.05, 0.89, 0.18), sharex=across)
    _draw_straightened(across, race)
    _draw_speed(speed, race)
    time = "" if race.summary["time_s"] is None else " in {time_s:.2f} s"
    title = "{scenario} ({profile} profile, {sampling}, {tracking} tracking): {status}" + time
    figure.suptitle(title.format_map(race.summary), parse_math=False)
    return figure


def _draw_map(axes: Axes, race: Race) -> None:
    line, distance = race.line, race["distance"]
    stretch = np.arange(distance[0] - line.width, distance[-1] + 3 * line.width, line.step)
    driven = np.column_stack([race["x"], race["y"]])
    turn = _lengthwise(driven)

    def draw(points: Array, **style: Any) -> None:
        axes.plot(*(points[:, :2] @ turn).T, **style)

    for edge in (line.left, line.right):
        draw(line.place(stretch, line.sample(edge, stretch)), color="0.35", linewidth=0.7)
    draw(line.place(stretch), linestyle="--", color=_REFERENCE, linewidth=0.8, label="racing line")
    if (slippery := race["grip"][:, None] < 1).any():
        draw(np.where(slippery, driven, np.nan), color="c", lw=9, alpha=0.2, label="less grip")
    draw(driven, color=_CAR, linewidth=1, label="car, drawn every second")
    own, *others = race.outlines(np.arange(0, race["t"][-1]))
    for shapes, colour in ((own, _CAR), *((x, _OTHER) for x in others)):
        outlines = PolyCollection(list(shapes @ turn), color=colour, zorder=3)
        axes.add_collection(outlines, autolim=False)
    axes.plot([], [], "s", color=_OTHER, label="obstacles" if others else None)
    axes.set_aspect("equal", adjustable="datalim")
    axes.set_axis_off()
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, -0.05), ncols=4, frameon=False)


def _lengthwise(points: Array) -> Array:
    """The rotation that lays points along the page, starting on the left."""
    along = np.linalg.eigh(np.cov(points.T))[1][:, 1]
    x, y = along if (points[-1] - points[0]) @ along >= 0 else -along
    return np.array([[x, -y], [y, x]])


def _draw_straightened(axes: Axes, race: Race) -> None:
    line, distance = race.line, race["distance"]
    for edge in (line.left, line.right):
        axes.plot(distance, line.sample(edge, distance), color="0.35", linewidth=0.7)
    plans = [np.column_stack([plan.distance, plan.offset]) for plan in race.plans[::5]]
    axes.add_collection(LineCollection(plans, color=_CAR, linewidth=0.5, alpha=0.25), autolim=False)
    half = race.size[1] / 2
    axes.fill_between(
        distance, race["offset"] - half, race["offset"] + half, color=_CAR, alpha=0.5, lw=0
    )
    for obstacle in race.obstacles:
        # Each obstacle is drawn where the car was level with it, or came nearest.
        apart = np.abs(obstacle.behind(line, race["t"], distance))
        k = int(apart.argmin())
        place = distance[k] - obstacle.behind(line, race["t"][k], distance[k])
        axes.bar(
            place,
            obstacle.width,
            obstacle.length,
            obstacle.at(race["t"][k])[1] - obstacle.width / 2,
            color=_OTHER,
        )
    axes.set(ylabel="left of the line (m)", xlim=(distance[0], distance[-1] + line.width))
    axes.tick_params(labelbottom=False)


def _draw_speed(axes: Axes, race: Race) -> None:
    distance, alarmed = race["distance"], race["emergency"] > 0
    axes.plot(distance, race["clear_v"], "--", color=_REFERENCE, label="clear lap, full grip")
    axes.plot(distance, race["v"], color=_CAR, label="car")
    if alarmed.any():
        axes.plot(distance[alarmed], race["v"][alarmed], ".", color=_ALARM, label="emergency plan")
    axes.set(xlabel="distance along the racing line (m)", ylabel="speed (m/s)")
    axes.grid(alpha=0.3)
    axes.legend()
