"""Vehicles of every kind behind one interface: car files, and users' own models."""

import copy
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any, Protocol

from lapopt.errors import InputError, blaming, suggest
from lapopt.files import PathLike, bundled
from lapopt.schema import flattened, lower_keys, read_toml, validate
from lapopt.vehicle.car import Car
from lapopt.vehicle.model import Model
from lapopt.vehicle.sections import AXLES
from lapopt.vehicle.tyre_rig import TyreRig


class Vehicle(Protocol):
    """What problems and studies need of a car."""

    @property
    def name(self) -> str: ...

    def build(self, model: str | None = None) -> Model:
        """The named model of this vehicle, or its default one."""

    def numbers(self) -> dict[str, float]:
        """Every real-valued setting by its dotted key."""

    def changed(self, changes: Mapping[str, Any]) -> "Vehicle":
        """A copy with new values at dotted keys."""

    def to_table(self) -> dict[str, Any]:
        """The `[vehicle]` table of a problem file that gives this vehicle back."""


@dataclass(frozen=True)
class CustomVehicle:
    """A `Model` from a user's script. Its settings are its parameters."""

    model: Model

    @property
    def name(self) -> str:
        return self.model.name

    def build(self, model: str | None = None) -> Model:
        if model not in (None, self.name):
            raise InputError(f"'{self.name}' is a model itself; leave this out", place="model")
        return self.model

    def numbers(self) -> dict[str, float]:
        return dict(self.model.parameters)

    def changed(self, changes: Mapping[str, Any]) -> "CustomVehicle":
        for key, value in changes.items():
            if key not in self.model.parameters:
                raise InputError(f"unknown key. {suggest(key, self.model.parameters)}", place=key)
            if not (isinstance(value, Real) and math.isfinite(value)):
                raise InputError(f"expected a number (got {value!r:.60})", place=key)
        twin = copy.copy(self.model)
        twin.parameters = {**twin.parameters, **{key: float(x) for key, x in changes.items()}}
        return CustomVehicle(twin)

    def to_table(self) -> dict[str, Any]:
        return {"python_class": type(self.model).__qualname__, "parameters": self.numbers()}


VehicleSource = Vehicle | Model | PathLike | Mapping[str, Any]


def load_vehicle(source: VehicleSource, within: PathLike | None = None) -> Vehicle:
    """A bundled name, a vehicle file, a table like a vehicle file's, or a `Model`.

    A table with a `base` is that vehicle with the table's other keys changed. `within` is the file
    that holds the name or the table: paths count from its folder. Raises InputError.
    """
    if isinstance(source, Model):
        return CustomVehicle(source)
    if isinstance(source, Mapping):
        return _from_table(dict(source), within, [])
    if isinstance(source, str | os.PathLike):
        return _from_file(source, within, [])
    if not hasattr(source, "build"):
        raise InputError("expected a name, a file or a table", within, "vehicle")
    return source


def load_tyre(
    source: VehicleSource,
    axle: str = "front",
    loads: Sequence[float] | None = None,
    camber: float = 0.0,
) -> TyreRig:
    """A `.tir` file, or the tyre on one axle of a car. Raises InputError.

    The default `loads` lie about the file's nominal load or the car's static one.
    """
    if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".tir":
        from lapopt.vehicle.tyres.tir import TirTyre

        tyre = validate(TirTyre, {"model": "tir", **TirTyre.read("file", Path(source), {})}, source)
        return TyreRig(Path(source).name, tyre, _loads(loads, tyre.nominal_load), camber)
    car, axle = load_vehicle(source), axle.lower()
    if axle not in AXLES:
        raise InputError(f"unknown axle. {suggest(axle, AXLES)}", place="axle")
    if not (isinstance(car, Car) and car.has_tyres):
        raise InputError(f"'{car.name}' has no tyre model")
    name, loads = f"{car.name}, {axle} tyre", _loads(loads, car.static_load(axle))
    return TyreRig(name, getattr(car.tyres, axle), loads, camber, car.tyres.grip_scale)


def _loads(given: Sequence[float] | None, usual: float) -> tuple[float, ...]:
    return tuple(() if given is None else given) or (usual / 2, usual, 2 * usual)


def _from_file(source: PathLike, within: PathLike | None, parents: list[Path]) -> Vehicle:
    names, path = bundled("vehicles"), Path(within or "_").parent / source
    if path.suffix.lower() == ".fmu":
        return _from_table({"fmu": str(path)}, None, parents)
    if not path.is_file() or path.resolve() in parents:
        if str(source).lower() not in names:
            cause = (
                "its `base` leads back to itself"
                if path.is_file()
                else "no such vehicle file or name"
            )
            raise InputError(f"{cause}. {suggest(str(source), names)}", path)
        path = names[str(source).lower()]
    table = read_toml(path)
    name = {} if "name" in lower_keys(table, path) else {"name": path.stem}
    return _from_table(name | table, path, [*parents, path.resolve()])


def _from_table(given: dict[str, Any], file: PathLike | None, parents: list[Path]) -> Vehicle:
    table = lower_keys(given, file)
    if "python_class" in table:
        cause = f"this run's model is the Python class {table['python_class']}"
        raise InputError(f"{cause}; solve it from its script", file, "vehicle")
    if "fmu" in table:
        from lapopt.fmi.vehicle import load_fmu

        return load_fmu(table, file)
    if "base" not in table:
        return validate(Car, _with_paths(table, file), file)
    base = _from_file(str(table["base"]), file, parents)
    # The keys keep their case, since an FMU may have both `m` and `M`.
    changes = {str(key): x for key, x in given.items() if str(key).lower() != "base"}
    changes = flattened(_with_paths(changes, file))
    # As in a car with no base, what a file holds counts over the keys beside it.
    files = {key: x for key, x in changes.items() if key.lower().endswith("file")}
    with blaming(file):
        vehicle = base.changed(changes)
        return vehicle.changed(files) if files else vehicle


def _with_paths(table: Mapping[str, Any], file: PathLike | None) -> dict[str, Any]:
    """The table with the files that it names counted from the folder of `file`."""
    resolved = dict(table)
    for key, value in table.items():
        if isinstance(value, Mapping):
            resolved[key] = _with_paths(value, file)
        elif file and isinstance(value, str) and key.lower().split("_")[-1] == "file":
            resolved[key] = str(Path(file).parent / value)
    return resolved
