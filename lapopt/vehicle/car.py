"""The description of a car: one validated file, which every model reads."""

from collections.abc import Iterable, Mapping
from importlib import import_module
from typing import Any, Self

import casadi as ca
from pydantic import Field, PositiveFloat, model_validator

from lapopt.arrays import Expr
from lapopt.errors import InputError, suggest
from lapopt.schema import Section, validate, with_changes
from lapopt.vehicle.aero import Aero, AeroForces
from lapopt.vehicle.envelope_table import EnvelopeTable
from lapopt.vehicle.model import Model
from lapopt.vehicle.physics import G
from lapopt.vehicle.powertrain import Brakes, Energy, Powertrain
from lapopt.vehicle.sections import AXLES
from lapopt.vehicle.suspension import Suspension
from lapopt.vehicle.tyres._base import NO_TYRE, Tyres

# Each is the class MODEL of the module of that name.
MODELS = ("point-mass", "double-track", "multibody")
_RIDE_HEIGHT_ITERATIONS = 3


class Chassis(Section):
    wheelbase: PositiveFloat
    front_weight: float = Field(gt=0.05, lt=0.95)
    cg_height: float = Field(ge=0)
    front_track: PositiveFloat
    rear_track: PositiveFloat
    roll_inertia: PositiveFloat
    pitch_inertia: PositiveFloat
    yaw_inertia: PositiveFloat
    roll_balance: float = Field(0.5, ge=0, le=1)

    @property
    def to_front_axle(self) -> Expr:
        return self.wheelbase * (1 - self.front_weight)

    @property
    def to_rear_axle(self) -> Expr:
        return self.wheelbase * self.front_weight

    @property
    def inertia(self) -> Expr:
        return ca.vertcat(self.roll_inertia, self.pitch_inertia, self.yaw_inertia)

    @property
    def contact_points(self) -> list[tuple[Expr, Expr]]:
        """(x, y) of each of WHEELS from the centre of gravity, m."""
        axles = ((self.to_front_axle, self.front_track), (-self.to_rear_axle, self.rear_track))
        return [(x, side * track / 2) for x, track in axles for side in (1, -1)]

    def aero_pitch(self, aero: AeroForces) -> Expr:
        """The downforces' torque about the centre of gravity, nose down, N m."""
        return self.to_front_axle * aero.front_downforce - self.to_rear_axle * aero.rear_downforce

    def wheel_loads(self, total: Expr, torque: Expr) -> list[Expr]:
        """The loads on WHEELS that have this sum, and this torque about x and y."""
        front = self.front_weight * total - torque[1] / self.wheelbase
        front_shift = self.roll_balance * torque[0] / self.front_track
        rear_shift = (1 - self.roll_balance) * torque[0] / self.rear_track
        axles = ((front, front_shift), (total - front, rear_shift))
        return [load / 2 + side * shift for load, shift in axles for side in (1, -1)]


class Driver(Section):
    """How far and how fast the controls can move."""

    max_steer: float = Field(0.4, gt=0, le=1.2)
    max_steer_rate: PositiveFloat = 2.0
    pedal_time: PositiveFloat = 0.05


class Car(Section):
    """A car in SI units. docs/vehicles.md explains every key."""

    name: str = "car"
    source: str = ""
    mass: PositiveFloat
    width: float = Field(ge=0)
    length: float = Field(ge=0)
    tyres: Tyres = Field(default_factory=Tyres)
    chassis: Chassis | None = None
    suspension: Suspension | None = None
    aero: Aero = Field(default_factory=Aero)
    powertrain: Powertrain = Field(default_factory=Powertrain)
    brakes: Brakes = Field(default_factory=Brakes)
    driver: Driver = Field(default_factory=Driver)
    energy: Energy | None = None
    envelope: EnvelopeTable | None = None

    @model_validator(mode="after")
    def _body_covers_wheelbase(self) -> Self:
        if self.chassis and 0 < self.length < self.chassis.wheelbase:
            raise ValueError("length is shorter than chassis.wheelbase; both are in metres")
        return self

    @model_validator(mode="after")
    def _has_what_its_parts_need(self) -> Self:
        if not (self.has_tyres or self.envelope):
            raise ValueError("a car needs [tyres.both], or [tyres.front] and [tyres.rear]")
        if self.aero.map and not self.suspension:
            raise ValueError("an aero map needs a [suspension], which gives the ride heights")
        return self

    @property
    def has_tyres(self) -> bool:
        return NO_TYRE not in (self.tyres.front.model, self.tyres.rear.model)

    def changed(self, changes: Mapping[str, Any]) -> "Car":
        """A copy with new values at dotted keys such as `tyres.grip_scale`."""
        expanded = {
            key.strip().lower().replace(".both", f".{axle}"): value
            # What is given for one axle counts over what is given for both.
            for key, value in sorted(changes.items(), key=lambda x: ".both" not in x[0].lower())
            for axle in AXLES
        }
        table = self.to_table()
        for axle in AXLES:
            # Another tyre model has other keys.
            present = table["tyres"][axle]["model"]
            implied = "tir" if f"tyres.{axle}.file" in expanded else present
            if str(expanded.get(f"tyres.{axle}.model", implied)).lower() != present:
                table["tyres"][axle] = {}
        car = validate(Car, with_changes(table, expanded))
        # A file replaces the keys that it holds, and those given with it count over the file's.
        beside = tuple(key.rpartition(".")[0] + "." for key in expanded if key.endswith("file"))
        again = {k: x for k, x in expanded.items() if k.startswith(beside) and k[-4:] != "file"}
        return car.changed(again) if again else car

    def build(self, model: str | None = None) -> Model:
        """One of MODELS: by default `double-track`, if the car has a chassis and no envelope."""
        default = "double-track" if self.chassis and not self.envelope else "point-mass"
        name = (model or default).lower().replace("_", "-")
        if name not in MODELS:
            raise InputError(f"unknown model '{name}'. {suggest(name, MODELS)}", place="model")
        if name not in self.models:
            lacks = "chassis" if not self.chassis else "suspension" if self.has_tyres else "tyres"
            cause = f"'{self.name}' has no [{lacks}] table, so it runs only as"
            raise InputError(f"{cause} {' or '.join(self.models)}", place="model")
        return import_module(f"lapopt.vehicle.{name.replace('-', '_')}").MODEL(self)

    @property
    def models(self) -> tuple[str, ...]:
        """Those of MODELS that the file describes enough of the car for."""
        return MODELS[: 1 if not (self.chassis and self.has_tyres) else 3 if self.suspension else 2]

    @property
    def front_weight(self) -> Expr:
        return self.chassis.front_weight if self.chassis else 0.5

    def static_load(self, axle: str) -> Expr:
        """On one wheel of the `front` or `rear` axle, at rest on a level road, N."""
        front = self.front_weight
        return (front if axle == "front" else 1 - front) * self.mass * G / 2

    def steady_aero(self, airspeed: Expr) -> AeroForces:
        """The aerodynamic forces, with a map read at the ride heights that they cause."""
        forces = self.aero.forces(airspeed)
        if self.aero.map and self.suspension:
            for _ in range(_RIDE_HEIGHT_ITERATIONS):
                front = self.suspension.front.ride_height_under(forces.front_downforce)
                rear = self.suspension.rear.ride_height_under(forces.rear_downforce)
                forces = self.aero.forces(airspeed, [front, rear])
        return forces

    def to_table(self) -> dict[str, Any]:
        """The content of a vehicle file that gives this car back, with no other file needed."""
        return self.model_dump(exclude_none=True)

    def numbers(self) -> dict[str, float]:
        """Every real-valued setting by its dotted key."""
        return _numbers(self._completed(), "", {})

    def with_symbols(self, symbols: Mapping[str, Expr]) -> "Car":
        """An unvalidated copy in which expressions stand for some or all of `numbers`."""
        return _substituted(self._completed(), "", symbols)

    def _completed(self) -> "Car":
        """This car with `powertrain.max_power` stated, where only a torque curve implies it."""
        powertrain = self.powertrain
        if powertrain.engine is None or powertrain.max_power is not None:
            return self
        rated = powertrain.model_copy(update={"max_power": powertrain.engine.peak_power})
        return self.model_copy(update={"powertrain": rated})


def _children(node: Section | tuple) -> Iterable[tuple[Any, Any]]:
    return enumerate(node) if isinstance(node, tuple) else vars(node).items()


def _numbers(node: Section | tuple, prefix: str, found: dict[str, float]) -> dict[str, float]:
    for key, child in _children(node):
        if isinstance(child, float):
            found[f"{prefix}{key}"] = child
        elif isinstance(child, tuple | Section):
            _numbers(child, f"{prefix}{key}.", found)
    return found


def _substituted(node: Any, prefix: str, symbols: Mapping[str, Expr]) -> Any:
    if isinstance(node, float):
        return symbols.get(prefix[:-1], node)
    if not isinstance(node, tuple | Section) or not any(x.startswith(prefix) for x in symbols):
        return node
    fields = {key: _substituted(x, f"{prefix}{key}.", symbols) for key, x in _children(node)}
    return tuple(fields.values()) if isinstance(node, tuple) else node.model_copy(update=fields)
