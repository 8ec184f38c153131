"""Drive an optimised lap with the tracker."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import Field

from lapopt.drive.closed_loop import ClosedLoop
from lapopt.drive.handling import Handling
from lapopt.drive.history import History
from lapopt.drive.line import Line
from lapopt.drive.outcome import Outcome
from lapopt.drive.plants import CoupledCar, JointCar, PlanarDoubleTrack, Plant
from lapopt.drive.tracker import CarState, Tracker, Tuning
from lapopt.drive.trajectory import Trajectory
from lapopt.errors import InputError, LapoptError, suggest
from lapopt.files import PathLike
from lapopt.lap import Lap
from lapopt.optimize.corridor import Corridor
from lapopt.optimize.settings import Settings
from lapopt.optimize.stage import Reporter
from lapopt.problem import Problem
from lapopt.run_folder import load_lap
from lapopt.schema import Section, validate
from lapopt.solving import solve
from lapopt.track.plane import project
from lapopt.vehicle.car import Car
from lapopt.vehicle.model import Model

COUPLED = "coupled"
_GRIP_KEY, _SLIP_KEY = "tyres.grip_scale", "tyres.slip_limit"
_MARGIN_SHARE = 0.03
# A plan that flicks the steering at its full rate leaves none to catch a slide with.
_STEER_RATE_KEY, _STEER_RATE_SHARE = "driver.max_steer_rate", 0.5
# The plan's tolerance as a share of the lap time: about a tenth of what the reserve costs.
_PLAN_TOLERANCE = 2e-3


class Reserve(Section):
    """What the plan leaves to the tracker."""

    grip: float = Field(0.95, ge=0.1, le=1)
    margin: float | None = Field(None, ge=0)


@dataclass(frozen=True, eq=False, repr=False)
class DrivenLap(Outcome):
    plan: Lap
    """The lap with the reserve, which the car was to follow."""

    def plot(self) -> Any:
        from lapopt.output.drive_plots import plot_driven_lap

        return plot_driven_lap(self)


def simulate(
    run: Lap | PathLike,
    plant: str | None = None,
    *,
    grip: float = 0.95,
    margin: float | None = None,
    tuning: Mapping[str, Any] | None = None,
    progress: Reporter = None,
) -> DrivenLap:
    """Drive a lap, or the lap of a run folder, in closed loop.

    An optimal lap touches the edges and uses all the grip, so it is first solved again with `grip`
    times the tyres' grip and `margin` metres more from each edge (by default 3% of the road's
    width). The car that drives it has its full grip. `plant` is `coupled`, the planar double-track
    car on the road coupler, or a model of the vehicle. `tuning` has keys of `Tuning`.
    `progress` is that of `solve`.

    Raises InputError for a bad input, and SolveError if the car spins or runs far off the road.
    """
    lap, reserve = load_lap(run), validate(Reserve, {"grip": grip, "margin": margin})
    settings = validate(Tuning, {"headroom": 1 - grip, **(tuning or {})})
    plant = _plant_name(lap, plant)
    problem = replace(lap.problem, model="double-track" if plant == COUPLED else plant)
    margin = _MARGIN_SHARE * lap.track.width if reserve.margin is None else reserve.margin
    margin = margin if problem.line is None else 0.0
    plan, pace = plan_with_reserve(problem, grip, margin, lap, progress)
    line = Line.of(plan)
    target = _target(plan, line, pace)
    driven = _closed_loop(problem, plant, plan, line, target, settings).follow(target, line.length)
    history = _on_track(driven, problem, line, target)
    clearance = _least_clearance(history, problem, line)
    summary = {
        "status": "completed" if clearance >= 0 else "left_the_track",
        "lap_time_s": float(np.interp(line.length, history["distance"], history["t"])),
        "planned_lap_time_s": target.at_distance(line.length).time,
        "optimal_lap_time_s": lap.time,
        "min_clearance_m": clearance,
        "max_lateral_error_m": float(np.abs(history["lateral_error"]).max()),
        "max_lead_lag_m": float(np.abs(history["lead"]).max()),
        "grip": grip,
        "margin_m": margin,
        "plant": plant,
        "track": lap.track.name,
        "vehicle": problem.vehicle.name,
    }
    return DrivenLap(history.channels, history.units, summary, plan)


def plan_with_reserve(
    problem: Problem,
    grip: float,
    margin: float,
    guess: Lap,
    progress: Reporter = None,
) -> tuple[Lap, float]:
    """The optimal lap with less grip and more margin, and the share of its speed to drive at.

    That share is √grip for a black box whose grip cannot be set, and otherwise 1.
    """
    numbers, settings = problem.vehicle.numbers(), problem.settings
    changes = {f"vehicle.{_GRIP_KEY}": grip * numbers[_GRIP_KEY]} if _GRIP_KEY in numbers else {}
    pace = 1.0 if changes else grip**0.5
    if grip < 1 and _SLIP_KEY in numbers:
        # Past its peak, a tyre gives no more force however it is steered.
        changes[f"vehicle.{_SLIP_KEY}"] = min(numbers[_SLIP_KEY], 1.0)
    if grip < 1 and _STEER_RATE_KEY in numbers:
        changes[f"vehicle.{_STEER_RATE_KEY}"] = _STEER_RATE_SHARE * numbers[_STEER_RATE_KEY]
    sections = tuple(_widened(section, margin) for section in settings.sections)
    more = {"sections": sections, "tolerance": _PLAN_TOLERANCE * guess.time}
    wider = _widened(settings, margin).model_copy(update=more)
    # Other limits bind now. Without its multipliers the lap guides a start on a coarse mesh, which
    # takes half the time of a start on its own.
    guess = replace(guess, trajectory=replace(guess.trajectory, prices=None))
    try:
        widened = replace(problem, settings=wider)
        return solve(widened, changes=changes, guess=guess, progress=progress), pace
    except LapoptError as error:
        error.add_note(
            f"The lap was being solved again with {grip:.0%} grip and {margin:.2f} m more margin."
        )
        raise


def _target(plan: Lap, line: Line, pace: float) -> Trajectory:
    speeds = pace * np.sqrt(np.interp(line.station, plan["s"], plan["v"] ** 2))
    slip = np.interp(line.station, plan["s"], plan["side_slip"]) if "side_slip" in plan else None
    return Trajectory.along(line, speeds, 1.05, slip)


def _widened(table: Any, extra: float) -> Any:
    margins = ("margin", "margin_left", "margin_right", "left", "right")
    return table.model_copy(
        update={k: x + extra for k, x in table if k in margins and x is not None}
    )


def _plant_name(lap: Lap, asked: str | None) -> str:
    vehicle, model = lap.problem.vehicle, lap.summary["model"]
    known = list(vehicle.models) if isinstance(vehicle, Car) else [model]
    known += [COUPLED] if isinstance(vehicle, Car) and "double-track" in known else []
    if asked is None:
        return COUPLED if COUPLED in known and model != "multibody" else model
    if (name := asked.lower().replace("_", "-")) not in known:
        raise InputError(
            f"'{asked}' is no plant for this vehicle. {suggest(name, known)}", place="plant"
        )
    return name


def _closed_loop(
    problem: Problem, name: str, plan: Lap, line: Line, target: Trajectory, tuning: Tuning
) -> ClosedLoop:
    vehicle, model = problem.vehicle, problem.vehicle.build(problem.model)
    start = _start(plan, model, target.speed[0] / max(plan["v"][0], 1e-9))
    planar = (
        PlanarDoubleTrack(vehicle) if isinstance(vehicle, Car) and "steer" in model.names else None
    )
    top_speed, force = target.speed.max(), start.get("force", 0.0)
    handling = (
        Handling.of(planar.model, top_speed)
        if planar
        else Handling.of(model, top_speed, problem.track)
    )
    plant: Plant
    if planar and name == COUPLED:
        slip = np.arctan2(start["vy"], max(start["vx"], 1e-3))
        motion = start["vx"], start["vy"], start["yaw_rate"], 0.0, start["steer"]
        plant = CoupledCar(planar, line, CarState(0.0, 0.0, -slip, *motion), force)
    else:
        plant = JointCar(model, problem.track, line, start, handling)
    return ClosedLoop(plant, Tracker(line, handling, tuning), model, force)


def _start(plan: Lap, model: Model, pace: float) -> Mapping[str, float]:
    """The plan's first states and controls, with the rolling slowed to `pace`, within bounds."""
    start = {x.name: float(plan[x.name][0]) for x in (*model.states, *model.controls)}
    planned, least = start[model.speed], model.variables[model.index(model.speed)].lower
    before, after = (model.rolling(speed) for speed in (planned, max(pace * planned, least)))
    return start | {k: start[k] + float(after[k] - before[k]) for k in before.keys() & start.keys()}


def _on_track(history: History, problem: Problem, line: Line, target: Trajectory) -> History:
    """With the track's coordinates, the position and the planned speed as further channels."""
    track, distance = problem.track, history["distance"]
    points = line.place(distance, history["offset"])
    ratio = track.length / line.length
    near = ratio * distance + line.sample(line.station - ratio * line.distance, distance)
    s, w = project(track.anchor, points[:, :2], near, 4 * line.step)
    planned = np.interp(distance, target.distance, target.speed)
    more = {"s": s, "w": w, **dict(zip("xyz", points.T, strict=True))}
    units = {"t": "s", **dict.fromkeys(more, "m"), **history.units, "planned_v": "m/s"}
    channels = {**history.channels, **more, "planned_v": planned}
    return History({name: channels[name] for name in units}, units)


def _least_clearance(history: History, problem: Problem, line: Line) -> float:
    """From the nearer edge to the part of the car that the problem's `limits` name."""
    track, model = problem.track, problem.vehicle.build(problem.model)
    heading = history["heading"] + line.sample(line.heading_on(track), history["distance"])
    s = np.maximum.accumulate(history["s"])
    w, yaw = (np.interp(track.edges.s, s, x) for x in (history["w"], heading))
    corridor = Corridor(track, model, Settings(limits=problem.settings.limits))
    return float(corridor.gaps(w, yaw, 0.0).clearance.min())
