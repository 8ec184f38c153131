"""Simulated cars as a tracker meets them: they take steer and force, and tell their state."""

import math
from collections.abc import Mapping, Sequence
from typing import Protocol

import casadi as ca
import numpy as np

from lapopt.arrays import Array, Expr
from lapopt.drive.coupler import PlanarState, RoadCoupler
from lapopt.drive.curves import Lookup
from lapopt.drive.handling import Handling
from lapopt.drive.line import Line
from lapopt.drive.simulator import Simulator
from lapopt.drive.tracker import CarState
from lapopt.errors import InputError
from lapopt.track.coupling import Body
from lapopt.track.road import Road
from lapopt.track.track import Track
from lapopt.vehicle.car import Car
from lapopt.vehicle.double_track import DoubleTrack
from lapopt.vehicle.model import Equations, Model, Symbols, Variable
from lapopt.vehicle.physics import G

TOLERANCE = 1e-4
_LOAD = tuple(f"road_{name}" for name in ("fx", "fy", "fz", "mx", "my", "mz"))
# On the plane, these follow s as the fields of a PlanarState.
_PLANAR = "w", "yaw", "vx", "vy", "yaw_rate", "origin_ax", "origin_ay"
_NO_LOAD = (0.0,) * 6


class Plant(Protocol):
    state: CarState

    def step(self, duration: float, steer: float, force: float) -> None:
        """Advance while the steer and the force move to these values."""

    def readings(self) -> Mapping[str, float]:
        """`ax`, `ay` and `az` as an accelerometer reads them now."""


class PlanarCar(Protocol):
    """Any car that drives on a level plane."""

    body: Body
    grip: float
    """The road's grip under the car, which is set before each step. A car may ignore it."""

    def reset(self, state: PlanarState, steer: float, force: float) -> None: ...

    def step(
        self, duration: float, steer: float, force: float, load: Sequence[float]
    ) -> PlanarState:
        """Advance under `load`, a force and a moment at the centre of gravity in body axes."""


class LoadedDoubleTrack(DoubleTrack):
    """The double-track car, with a load at its centre of gravity and its grip as more controls."""

    def __init__(self, car: Car) -> None:
        super().__init__(car)
        units = zip(_LOAD, 3 * ["N"] + 3 * ["Nm"], strict=True)
        load = (Variable(name, unit, car.mass * G) for name, unit in units)
        self.controls = (*self.controls, *load, Variable("grip_loss", "", 1.0))

    def applied_wrench(self, variables: Symbols) -> tuple[Expr, Expr]:
        load = ca.vertcat(*(variables[name] for name in _LOAD))
        return load[:3], load[3:]

    def equations(self, variables: Symbols, parameters: Symbols, road: Road) -> Equations:
        grip = parameters["tyres.grip_scale"] * (1 - variables["grip_loss"])
        return super().equations(variables, {**parameters, "tyres.grip_scale": grip}, road)


class PlanarDoubleTrack:
    """A vehicle file as a `PlanarCar`."""

    def __init__(self, car: Car) -> None:
        if car.chassis is None or "double-track" not in car.models:
            raise InputError(f"'{car.name}' has no double-track model to drive", place="vehicle")
        self.model, self.grip = LoadedDoubleTrack(car), 1.0
        self._planar = np.array([self.model.index(name) for name in _PLANAR])
        inertia = car.chassis.roll_inertia, car.chassis.pitch_inertia, car.chassis.yaw_inertia
        self.body = Body(car.mass, inertia, car.chassis.cg_height)

    def reset(self, state: PlanarState, steer: float, force: float) -> None:
        start = dict(zip(("s", *_PLANAR[:-2]), state, strict=False))
        controls = {"steer": steer, "force": force, "grip_loss": 1 - self.grip}
        self._simulator = Simulator(self.model, None, start | controls, TOLERANCE)

    def step(
        self, duration: float, steer: float, force: float, load: Sequence[float]
    ) -> PlanarState:
        self._simulator.step(duration, (steer, force, *load, 1 - self.grip))
        return PlanarState(self._simulator.s, *self._simulator.variables[self._planar].tolist())


class CoupledCar:
    """A planar car on the 3D road. Without `feedback` it is not given the road's load.

    `grip`, a number or one for each node, is multiplied by the line's own and set on the car.
    """

    def __init__(
        self,
        car: PlanarCar,
        line: Line,
        start: CarState,
        force: float = 0.0,
        feedback: bool = True,
        grip: Array | float = 1.0,
    ) -> None:
        self.car, self._line, self._feedback, self._grip = car, line, feedback, grip * line.grip
        self._coupler = RoadCoupler(line, car.body, start.distance)
        x, y, heading = self._coupler.plane_pose(start.distance, start.offset)
        motion = start.vx, start.vy, start.yaw_rate
        planar = PlanarState(x, y, heading + start.heading, *motion, 0.0, start.yaw_rate * start.vx)
        self._observe(planar, start.steer)
        car.reset(planar, start.steer, force)

    def step(self, duration: float, steer: float, force: float) -> None:
        load = self.spatial.load if self._feedback else _NO_LOAD
        self._observe(self.car.step(duration, steer, force, load), steer)

    def readings(self) -> Mapping[str, float]:
        return {"ax": self.spatial.ax, "ay": self.spatial.ay, "az": self.spatial.az}

    def _observe(self, planar: PlanarState, steer: float) -> None:
        self.spatial = spatial = self._coupler.step(planar)
        self.car.grip = float(self._grip[self._line.nearest(spatial.distance)])
        ay = spatial.ay if self._feedback else planar.ay
        pose = spatial.distance, spatial.offset, spatial.heading
        self.state = CarState(*pose, planar.vx, planar.vy, planar.yaw_rate, ay, steer)


class JointCar:
    """Any model on the TrackJoint, seen from a line that it stays close to."""

    def __init__(
        self, model: Model, track: Track, line: Line, start: Mapping[str, float], handling: Handling
    ) -> None:
        self._simulator, self._line = Simulator(model, track, start, TOLERANCE), line
        self._handling, self._lap_length = handling, track.length
        self._steer = "steer" if handling.axles else "side_force"
        self._line_at = Lookup(line.station, _line_on_joint(track, line).tolist())
        self._observe()

    def step(self, duration: float, steer: float, force: float) -> None:
        asked = {**self._now, self._steer: steer, **self._handling.controls(force, self.state.vx)}
        controls = self._simulator.model.controls
        self._simulator.step(
            duration, [min(max(asked[x.name], x.lower), x.upper) for x in controls]
        )
        self._observe()

    def readings(self) -> Mapping[str, float]:
        return {name: self._now.get(name, math.nan) for name in ("ax", "ay", "az")}

    def _observe(self) -> None:
        self._now = now = self._simulator.values()
        lap, s = divmod(now["s"], self._lap_length) if self._line.closed else (0, now["s"])
        distance, w, yaw, along, across, curvature, lean = self._line_at(s)
        distance += s - min(max(s, 0), self._lap_length)  # past an open end
        aside, vx = now["w"] - w, now[self._simulator.model.speed]
        vy, yaw_rate = now.get("vy", 0.0), now.get("yaw_rate", 0.0)
        self.state = CarState(
            lap * self._line.length + distance + along * aside,
            across * aside,
            now["yaw"] - yaw - curvature * along * aside,
            *(vx, vy, yaw_rate),
            now.get("ay", yaw_rate * vx + lean),
            now[self._steer],
        )


def _line_on_joint(track: Track, line: Line) -> Array:
    """For each node: distance, w, yaw, ∂r/∂w along and across, Ωz and gravity's side part."""
    pose = line.distance, line.w, line.heading_on(track)
    return np.column_stack([*pose, *line.tangents_of(track)[1], line.rate[:, 2], G * line.up[:, 1]])


class Actuator:
    """A control that follows its command with a lag, within its bounds and its rate."""

    def __init__(self, variable: Variable, lag: float, step: float, value: float = 0.0) -> None:
        self.value, self._variable, self._most = value, variable, variable.max_rate * step
        self._share = -math.expm1(-step / lag) if lag else 1.0

    def follow(self, command: float) -> float:
        aim = min(max(command, self._variable.lower), self._variable.upper)
        self.value += min(max(self._share * (aim - self.value), -self._most), self._most)
        return self.value
