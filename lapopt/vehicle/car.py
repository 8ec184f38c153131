"""The description of a car: one validated file, which every model reads."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any, Self

from pydantic import Field, PositiveFloat, model_validator

from lapopt.arrays import Expr
from lapopt.errors import InputError, suggest
from lapopt.schema import Section, validate, with_changes
from lapopt.vehicle.aero import Aero
from lapopt.vehicle.model import Model
from lapopt.vehicle.powertrain import Brakes, Powertrain
from lapopt.vehicle.tyres._base import Tyres

# Each is the class MODEL of the module of that name.
MODELS = ("point-mass", "double-track")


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
    def contact_points(self) -> list[tuple[Expr, Expr]]:
        """(x, y) of each of WHEELS from the centre of gravity, m."""
        axles = ((self.to_front_axle, self.front_track), (-self.to_rear_axle, self.rear_track))
        return [(x, side * track / 2) for x, track in axles for side in (1, -1)]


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
    tyres: Tyres
    chassis: Chassis | None = None
    aero: Aero = Field(default_factory=Aero)
    powertrain: Powertrain = Field(default_factory=Powertrain)
    brakes: Brakes = Field(default_factory=Brakes)
    driver: Driver = Field(default_factory=Driver)

    @model_validator(mode="after")
    def _body_covers_wheelbase(self) -> Self:
        if self.chassis and 0 < self.length < self.chassis.wheelbase:
            raise ValueError("length is shorter than chassis.wheelbase; both are in metres")
        return self

    def changed(self, changes: Mapping[str, Any]) -> "Car":
        """A copy with new values at dotted keys such as `tyres.grip_scale`."""
        expanded = {}
        for key, value in changes.items():
            rest = key.lower().removeprefix("tyres.both.")
            both = [f"tyres.{axle}.{rest}" for axle in ("front", "rear")]
            expanded |= dict.fromkeys([key] if rest == key.lower() else both, value)
        return validate(Car, with_changes(self.to_table(), expanded))

    def build(self, model: str | None = None) -> Model:
        """One of MODELS: by default `double-track`, if the car has a chassis."""
        default = "double-track" if self.chassis else "point-mass"
        name = (model or default).lower().replace("_", "-")
        if name not in MODELS:
            raise InputError(f"unknown model '{name}'. {suggest(name, MODELS)}", place="model")
        return import_module(f"lapopt.vehicle.{name.replace('-', '_')}").MODEL(self)

    def to_table(self) -> dict[str, Any]:
        """The content of a vehicle file that gives this car back, with no other file needed."""
        return self.model_dump(exclude_none=True)

    def numbers(self) -> dict[str, float]:
        """Every real-valued setting by its dotted key."""
        return dict(_numbers(self, ""))

    def with_symbols(self, symbols: Mapping[str, Expr]) -> "Car":
        """An unvalidated copy in which expressions stand for `numbers`."""
        return _substituted(self, "", symbols)


def _numbers(node: Any, prefix: str) -> Iterator[tuple[str, float]]:
    if isinstance(node, float):
        yield prefix[:-1], node
    elif isinstance(node, Section | tuple):
        for key, child in node if isinstance(node, Section) else enumerate(node):
            yield from _numbers(child, f"{prefix}{key}.")


def _substituted(node: Any, prefix: str, symbols: Mapping[str, Expr]) -> Any:
    if isinstance(node, float):
        return symbols[prefix[:-1]]
    if isinstance(node, tuple):
        return tuple(_substituted(x, f"{prefix}{k}.", symbols) for k, x in enumerate(node))
    if isinstance(node, Section):
        fields = {key: _substituted(x, f"{prefix}{key}.", symbols) for key, x in node}
        return node.model_copy(update=fields)
    return node
