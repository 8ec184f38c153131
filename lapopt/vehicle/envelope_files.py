"""Readers of acceleration limits: `ggv.csv`, `ax_max_machines.csv` and folders of NumPy tables."""

from pathlib import Path
from typing import Any

import numpy as np

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.track.readers.table import read_table
from lapopt.vehicle.physics import G

_MAX_AXIS = 1000


def read_tyre_limits(path: Path, present: dict[str, Any]) -> dict[str, Any]:
    """The keys of an `[envelope]` from a ggv file or a folder. Raises InputError."""
    if path.is_dir():
        return _read_folder(path)
    speeds, (braking, lateral) = _by_speed(path, "ax_max_mps2", "ay_max_mps2")
    # What a limit gains with speed is downforce, which a crest does not take away.
    tables = {
        name: np.column_stack([np.maximum(limit - limit[0], 0), limit]).tolist()
        for name, limit in (("braking", braking), ("lateral", lateral))
    }
    stale = {"exponent": 2.0} if isinstance(present.get("exponent"), list) else {}
    axes = {"speeds": speeds.tolist(), "verticals": [0.0, G]}
    return axes | tables | stale | {"traction": None, "engine": None}


def read_engine_limit(path: Path, present: dict[str, Any]) -> dict[str, Any]:
    """An `[envelope]` with the engine's limit added, on the speeds of both. Raises InputError."""
    own_speeds, (limit,) = _by_speed(path, "ax_max_machines_mps2")
    if not {"speeds", "verticals"} <= set(present):
        raise InputError("an engine's limit needs the tyres' too; give `file` as well", path)
    speeds = np.union1d(own_speeds, present["speeds"])
    tables = {
        name: [np.interp(speeds, present["speeds"], x) for x in np.transpose(present[name])]
        for name in ("braking", "traction", "lateral", "exponent")
        if isinstance(present.get(name), list)
    }
    tables["engine"] = [np.interp(speeds, own_speeds, limit)] * len(present["verticals"])
    return {"speeds": speeds.tolist()} | {k: np.transpose(x).tolist() for k, x in tables.items()}


def _by_speed(path: Path, *names: str) -> tuple[Array, list[Array]]:
    """Columns in order of speed. Decelerations may be written with either sign."""
    rows = read_table(path)
    speeds, order = np.unique(rows.column("v_mps"), return_index=True)
    if len(speeds) < len(rows):
        raise rows.error(np.setdiff1d(np.arange(len(rows)), order)[0], "this speed comes twice")
    return speeds, [np.abs(rows.column(name))[order] for name in names]


def _read_folder(folder: Path) -> dict[str, Any]:
    speeds, verticals = (_read_array(folder, name) for name in ("v_list", "g_list"))
    braking, engine, lateral, exponent = (
        _read_array(folder, name, (len(speeds), len(verticals)))
        for name in ("ax_min", "ax_max", "ay_max", "gg_exponent")
    )
    tyres = {"braking": np.abs(braking), "lateral": np.abs(lateral)}
    # Fitted exponents overshoot their bound of 1 by a rounding error.
    others = {"engine": engine, "exponent": exponent.round(6)}
    if verticals[0] > 0:
        # Holding the tyres' limits below the table would let the car corner in the air.
        verticals = np.append(0.0, verticals)
        tyres = {name: np.pad(x, ((0, 0), (1, 0))) for name, x in tyres.items()}
        others = {name: np.pad(x, ((0, 0), (1, 0)), "edge") for name, x in others.items()}
    tables = {"speeds": speeds, "verticals": verticals, **tyres, **others}
    return {name: x.tolist() for name, x in tables.items()} | {"traction": None}


def _read_array(folder: Path, name: str, shape: tuple[int, int] | None = None) -> Array:
    """An axis, or with `shape` a table."""
    path = folder / f"{name}.npy"
    try:
        stored = np.lib.format.open_memmap(path, mode="r")
        fits = stored.shape == shape if shape else stored.ndim == 1 and 1 < len(stored) <= _MAX_AXIS
        values = np.array(stored, dtype=float) if fits else np.array(np.nan)
    except OSError as error:
        raise InputError(f"cannot read the file ({error.strerror})", path) from error
    except (ValueError, TypeError, EOFError) as error:
        raise InputError("this is not a NumPy array of numbers", path) from error
    if not np.isfinite(values).all():
        size = f"{shape[0]} × {shape[1]}" if shape else f"2 to {_MAX_AXIS}"
        raise InputError(f"expected {size} finite numbers", path)
    return values
