"""The mapping that an FMU carries in itself, as every FMU that lapopt exports does."""

import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from lapopt.errors import InputError
from lapopt.fmi.archive import OWN_MAPPING, Archive
from lapopt.fmi.mapping import FORMAT_VERSION
from lapopt.schema import MAX_TOML_BYTES, flattened, validate
from lapopt.stored import refuse_newer
from lapopt.vehicle.car import Car
from lapopt.vehicle.model import Model, Outline, Variable

Table = dict[str, Any]
TRIAL = "trial."


@dataclass(frozen=True)
class OwnMapping:
    """If the FMU was exported from a vehicle file, that `car` and the name of its `model` come too.

    Bounds and the outline follow from the car's numbers, so they must change with them.
    """

    table: Table
    car: Car | None = None
    model: str = ""

    def with_parameters(self, changes: Mapping[str, Any]) -> tuple[Table, Car | None]:
        """The mapping and the car for this setup. Raises InputError."""
        if self.car is None or not changes:
            return merged(self.table, {"parameters": dict(changes)}), self.car
        car = self.car.changed(changes)
        if (keys := _structure(car).items() ^ _structure(self.car).items()) != set():
            cause = "this changes the FMU's equations, not just a number; export the FMU again"
            raise InputError(cause, place=min(key for key, _ in keys))
        model = car.build(self.model)
        table = self.table | declarations(model) | {"parameters": dict(model.parameters)}
        return table, car


@lru_cache(maxsize=4)
def own_mapping(archive: Archive) -> OwnMapping:
    """Empty if the FMU has none. Raises InputError if it is damaged or from a newer lapopt."""
    try:
        table = tomllib.loads((archive.member(OWN_MAPPING, MAX_TOML_BYTES) or b"").decode())
        refuse_newer(table.get("format_version", 1), FORMAT_VERSION, archive.path)
        if (origin := table.pop("origin", None)) is None:
            return OwnMapping(table)
        return OwnMapping(table, validate(Car, origin["car"], archive.path), origin["model"])
    except (ValueError, TypeError, LookupError, RecursionError) as error:
        raise InputError(f"this is damaged ({error})", archive.path, OWN_MAPPING) from error


def declarations(model: Model) -> Table:
    """The part of a model's mapping that needs no equations: variables, bounds and outline."""
    speeds = model.variables[model.index(model.speed)].nominal * np.array([0.0, 1.0, 2.0])
    rolling = {name: _quadratic(speeds, x) for name, x in model.rolling(speeds).items()}
    groups = {"states": model.states, "controls": model.controls, "algebraics": model.algebraics}
    return {
        **_rectangle(model.body),
        "wheels": _rectangle(model.wheels),
        "min_turn_radius": model.min_turn_radius,
        "cautious": {
            k: x for k, x in model.cautious().parameters.items() if x != model.parameters[k]
        },
        **{
            table: {x.name: _entry(x, table, rolling.get(x.name, [0.0])) for x in variables}
            for table, variables in groups.items()
        },
    }


def merged(table: Mapping[str, Any], changes: Mapping[str, Any]) -> Table:
    """`table` with `changes` laid over it, table by table."""
    result = dict(table)
    for key, value in changes.items():
        both = isinstance(value, Mapping) and isinstance(table.get(key), Mapping)
        result[key] = merged(table[key], value) if both else value
    return result


def _entry(variable: Variable, table: str, rolling: list[float]) -> Table:
    keys = ("lower", "upper", "nominal", *(["max_rate"] if table == "controls" else []))
    entry: Table = {key: float(x) for key in keys if math.isfinite(x := getattr(variable, key))}
    prefix = TRIAL if table == "algebraics" else ""
    return {"variable": prefix + variable.name, **entry, "rolling": rolling}


def _quadratic(speeds: Any, values: Any) -> list[float]:
    """Through three equally spaced speeds, the first of which is zero."""
    first, second, third = np.broadcast_to(np.ravel(values), 3).tolist()
    bend, step = (first - 2 * second + third) / 2, float(speeds[1])
    return [first, (second - first - bend) / step, bend / step**2]


def _rectangle(outline: Outline) -> Table:
    length = outline.front + outline.rear
    return {"width": 2 * outline.half_width, "length": length, "front": outline.front}


def _structure(car: Car) -> dict[str, str]:
    """The settings of a car, with those blanked that are only numbers or words."""
    numbers, settings = car.numbers(), flattened(car.to_table(), lists=True)
    return {
        key: "" if key in numbers or key in ("name", "source") else repr(value)
        for key, value in settings.items()
    }
