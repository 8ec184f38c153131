"""Inspect an FMU, test it, and draft its mapping."""

import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.files import PathLike, atomic_path, refuse_existing
from lapopt.fmi.admission import evaluable
from lapopt.fmi.archive import Archive
from lapopt.fmi.binding import USUAL_SPEED
from lapopt.fmi.columns import Columns, whole_variables
from lapopt.fmi.description import Description, Scalar
from lapopt.fmi.draft import draft, guess_roles
from lapopt.fmi.faults import FmuError
from lapopt.fmi.host.messages import Scales, Setup
from lapopt.fmi.kernel import FmuKernel
from lapopt.fmi.mapping import USUAL_TIMEOUT
from lapopt.fmi.own_mapping import own_mapping
from lapopt.fmi.parameters import Parameters
from lapopt.fmi.probes import PROBES, inert_states, scatter
from lapopt.fmi.trust import Derivatives
from lapopt.fmi.vehicle import FmuVehicle, load_fmu
from lapopt.fmi.worker import worker_for
from lapopt.schema import lower_keys, read_toml
from lapopt.track.fit import track_from_centreline
from lapopt.track.load import load_track
from lapopt.track.road import road_kind
from lapopt.track.track import Track

_MOST_EXAMPLES = 20


def check_fmu(
    path: PathLike,
    track: Track | PathLike | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """The figures that `lapopt fmu check` prints, for an FMU or for a mapping file.

    With a mapping, the FMU takes the tests that precede a solve, on `track` or on a bundled one.
    Without, it is tested about its start values, and a mapping is drafted and written to `out`.
    If a test fails, `status` is `bad_input` and `error` says why.

    Raises InputError if the FMU cannot be opened or the mapping does not fit its description.
    """
    if Path(path).suffix.lower() == ".toml":
        table = lower_keys(read_toml(path), path)
        if "fmu" not in table:
            raise InputError("this key is required", path, "fmu")
        vehicle = load_fmu(table, path)
    elif own_mapping(archive := Archive.read(path)).table:
        vehicle = FmuVehicle(archive, {})
    else:
        return _check_unmapped(archive, out, overwrite)
    if out is not None:
        raise InputError("this FMU has a mapping already, so there is none to draft", place="--out")
    return _check_mapped(vehicle, load_track(track) if track else _trial_track(vehicle))


def _check_mapped(vehicle: FmuVehicle, track: Track) -> dict[str, Any]:
    kernel = FmuKernel(vehicle.build().on_track(track), road_kind(track))
    try:
        return _facts(vehicle.archive) | _findings(kernel.derivatives)
    except FmuError as error:
        return _facts(vehicle.archive) | error.to_json()


def _trial_track(vehicle: FmuVehicle) -> Track:
    mapping = vehicle.binding.mapping
    if mapping.joint and not mapping.joint.spline:
        raise InputError("the FMU holds its own track; name the same one", vehicle.file, "--track")
    if mapping.joint or mapping.road:
        return load_track("club")
    return track_from_centreline(np.array([0.0, 100.0]), np.zeros(2), 5.0, 5.0)


def _check_unmapped(archive: Archive, out: PathLike | None, overwrite: bool) -> dict[str, Any]:
    description, report = archive.description, _facts(archive)
    archive.require_binary()
    if out is not None:
        refuse_existing(out, overwrite)
    inert: list[Scalar] = []
    outputs = description.with_causality("output")
    try:
        derivatives = _probe(archive)
        report |= _findings(derivatives)
        inert, outputs = _sort_out(derivatives, outputs)
    except FmuError as error:
        report |= error.to_json()
    report["mapping"] = draft(description, _name_beside(archive.path, out), inert, outputs)
    if out is not None:
        with atomic_path(out, overwrite) as scratch:
            scratch.write_text(report["mapping"], encoding="utf-8")
    return report


def _probe(archive: Archive) -> Derivatives:
    description, worker = archive.description, worker_for(archive)
    knowns = description.states + whole_variables(_continuous(description, "input"))
    keys = {x.key for x in knowns}
    answers = description.derivatives + _continuous(description, "output")
    unknowns = whole_variables(x for x in answers if x.key not in keys)
    columns = Columns(description, knowns, unknowns, np.ones(len(knowns), bool))

    setup = Setup("start values", tuple(Parameters(description, {}).assignments()))

    def call(function: str, *arguments: Any) -> Any:
        return worker.call(function, setup, columns.ports, USUAL_TIMEOUT, *arguments)

    speed = guess_roles(description).get("vx")
    centre, size, lower, upper = np.array([_range(x, speed) for x in knowns]).T
    points: Array = scatter(np.tile(centre, (PROBES, 1)), size, lower, upper)
    good = evaluable(call, points, columns, lambda: worker.last_fault)
    return Derivatives(call, columns, Scales(size, lower, upper), points[good])


def _range(scalar: Scalar, speed: Scalar | None) -> tuple[float, float, float, float]:
    """A known's centre, size and bounds for probing."""
    lower, upper = scalar.number("min", -math.inf), scalar.number("max", math.inf)
    if speed and scalar.key == speed.key:
        return USUAL_SPEED, 0.9 * USUAL_SPEED, lower, upper
    size = (upper - lower) / 4 if 0 < upper - lower < math.inf else abs(scalar.start) / 2 or 1.0
    return scalar.start, max(size, abs(scalar.number("nominal", 0.0))), lower, upper


def _sort_out(derivatives: Derivatives, outputs: list[Scalar]) -> tuple[list[Scalar], list[Scalar]]:
    """The states that the car's motion does not depend on, and the outputs free of them."""
    columns, description = derivatives.columns, derivatives.columns.description
    roles = guess_roles(description)
    kept = roles if {"s", "w"} <= roles.keys() else roles.keys() & {"vx", "vy", "yaw_rate"}
    keys = {roles[role].key for role in kept}
    if not keys:
        return [], outputs
    aside = [x for x in outputs if x.key not in keys]
    inert = inert_states(derivatives, [x for x in description.states if x.key not in keys], aside)
    touched = derivatives.influence[:, [columns.knowns.index(x) for x in inert]].any(axis=1)
    spoilt = {columns.unknowns[k].key for k in np.flatnonzero(touched)}
    return inert, [x for x in outputs if x.key not in spoilt]


def _facts(archive: Archive) -> dict[str, Any]:
    description = archive.description
    return {
        "status": "ok",
        "fmi_version": description.fmi_version,
        "model_name": description.model.modelName,
        "generation_tool": description.model.generationTool,
        "platforms": archive.platforms,
        "states": [x.name for x in description.states],
        **{
            f"{k}s": [x.name for x in description.with_causality(k)]
            for k in ("input", "output", "parameter")
        },
        "event_indicators": description.model.numberOfEventIndicators,
    }


def _findings(derivatives: Derivatives) -> dict[str, Any]:
    def verdict(entries: Array | None, offered: bool) -> str:
        if entries is None:
            return "not used" if offered else "not offered"
        return "wrong" if entries.any() else "right"

    offers, wrong = derivatives.columns.description.offers, derivatives.wrong
    faults = {**wrong, "dependencies": derivatives.undeclared}
    return {
        **{
            f"{k}_derivatives": verdict(wrong.get(k), k in offers)
            for k in ("directional", "adjoint")
        },
        "dependencies": verdict(derivatives.undeclared, True),
        "wrong": [
            f"{kind}: {entry}"
            for kind, entries in faults.items()
            for entry in derivatives.describe(entries)[:_MOST_EXAMPLES]
        ],
        "relative_noise": derivatives.scales.noise,
    }


def _continuous(description: Description, causality: str) -> list[Scalar]:
    return [x for x in description.with_causality(causality) if x.whole.variability == "continuous"]


def _name_beside(fmu: Path, mapping: PathLike | None) -> str:
    """How a mapping file names the FMU. A printed draft is meant to be saved beside it."""
    try:
        folder = fmu.parent if mapping is None else Path(mapping).resolve().parent
        return Path(os.path.relpath(fmu, folder)).as_posix()
    except ValueError:  # They are on different drives.
        return str(fmu)
