"""Write the FMU's archive."""

import zipfile
from pathlib import Path
from typing import Any

import fmpy
import numpy as np
import tomli_w

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.files import PathLike, atomic_path, refuse_existing
from lapopt.fmi.archive import DESCRIPTION, OWN_MAPPING
from lapopt.fmi.export.description import IDENTIFIER, SWITCH, build_description, model_description
from lapopt.fmi.export.functions import signal
from lapopt.fmi.export.source import START_FILE, Source
from lapopt.fmi.mapping import FORMAT_VERSION
from lapopt.fmi.own_mapping import declarations
from lapopt.fmi.spline_parameters import PREFIX, USUAL_CAPACITY, rows_needed, track_parameters
from lapopt.track.load import load_track
from lapopt.track.track import Track
from lapopt.vehicle.car import MODELS, Car
from lapopt.vehicle.model import Model

# XML parsers refuse an attribute of over 10 MB, and one holds up to 20 numbers for each row.
MAX_ROWS = 20_000
_SOURCE_FILE = "car.c"
_BINARY = f"binaries/{fmpy.platform_tuple}/{IDENTIFIER}{fmpy.sharedLibraryExtension}"


def export_fmu(
    model: Model | Car, track: Track | PathLike, path: PathLike, overwrite: bool = False
) -> dict[str, Any]:
    """Write `model`, or a car's default model, as an FMU that starts on `track`.

    Returns the figures that `lapopt fmu export` prints. Raises InputError if the file exists, if
    there is no C compiler, or if the model has no equations.
    """
    model, track = model if isinstance(model, Model) else model.build(), load_track(track)
    _refuse_unfit(model, track, path)
    refuse_existing(path, overwrite)
    source, car = Source(model), _car_of(model)
    name, capacity = car.name if car else model.name, max(USUAL_CAPACITY, rows_needed(track))
    start = _start(model, track)
    members = {
        DESCRIPTION: model_description(source, name, track, capacity, start),
        _BINARY: source.binary(),
        f"sources/{_SOURCE_FILE}": source.text.encode(),
        "sources/buildDescription.xml": build_description(_SOURCE_FILE),
        f"resources/{START_FILE}": _start_file(model, track, capacity, start),
        OWN_MAPPING: tomli_w.dumps(_mapping(source, name, car)).encode(),
    }
    with atomic_path(path, overwrite) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, content, zipfile.ZIP_DEFLATED, compresslevel=3)
    return {
        "out": str(path),
        "vehicle": name,
        "model": model.name,
        "track": track.name,
        "platform": fmpy.platform_tuple,
        "states": ["s", *(x.name for x in model.states)],
        "inputs": [x.name for x in model.controls],
        "parameters": len(model.parameters),
        "track_capacity": capacity,
    }


def _refuse_unfit(model: Model, track: Track, path: PathLike) -> None:
    if type(model).equations is Model.equations:
        raise InputError("only a model with equations can be exported, not an FMU", place="vehicle")
    if Path(path).suffix.lower() != ".fmu":
        raise InputError("the file's name must end in .fmu", path)
    if rows_needed(track) > MAX_ROWS:
        cause = f"it has over {MAX_ROWS:,} segments or rows of grip; export another, then swap"
        raise InputError(cause, place="track")


def _car_of(model: Model) -> Car | None:
    """The vehicle file that gives this very model back, if there is one."""
    car = getattr(model, "car", None)
    if not (isinstance(car, Car) and model.name in MODELS):
        return None
    again = car.build(model.name)
    return car if type(again) is type(model) and again.parameters == model.parameters else None


def _start(model: Model, track: Track) -> Array:
    """s and the variables: the car rolls over the start line, in the middle of the road."""
    speed = model.variables[model.index(model.speed)]
    values = model.rolling(min(speed.nominal, speed.upper) / 2) | {
        "w": np.mean(track.edges.at(0.0))
    }
    return np.array([0.0, *(float(values.get(name, 0.0)) for name in model.names)])


def _start_file(model: Model, track: Track, capacity: int, start: Array) -> bytes:
    """What `read_start` of interface.c reads."""
    nominals = [1.0, *(x.nominal for x in model.variables)]
    spline = track_parameters(track, rows_needed(track)).values()
    parts: list[Any] = [
        start,
        nominals,
        list(model.parameters.values()),
        capacity,
        rows_needed(track),
        *spline,
    ]
    return np.hstack(parts).astype("<f8").tobytes()


def _mapping(source: Source, name: str, car: Car | None) -> dict[str, Any]:
    model, equations = source.model, source.exact.graph.equations
    heading = {"yaw": "yaw"} if any(x.name == "yaw" for x in model.states) else {}
    origin = {"origin": {"model": model.name, "car": car.to_table()}} if car else {}
    return {
        "format_version": FORMAT_VERSION,
        "name": name,
        "optimiser_switch": SWITCH,
        "joint": {"s": "s", "w": "w", "speed": model.speed, **heading, "spline": PREFIX},
        **declarations(model),
        "residuals": {x: signal("residual", x) for x in equations.residuals},
        "limits": {x: {"variable": signal("limit", x), "upper": 0.0} for x in equations.limits},
        "budgets": {x: {"variable": signal("budget", x), "total": 1.0} for x in equations.budgets},
        "outputs": {x: x for x in equations.outputs},
        **origin,
    }
