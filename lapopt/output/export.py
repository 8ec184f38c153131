"""Write a lap in the format that a car or another program reads."""

from __future__ import annotations

import pkgutil
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lapopt.errors import InputError, suggest
from lapopt.files import PathLike, atomic_path
from lapopt.output import exporters

if TYPE_CHECKING:
    from lapopt.lap import Lap

# A format's usual step is shortened on a track so small that it would give fewer points.
_FEWEST_POINTS = 200


def formats() -> list[str]:
    """The names of the formats: one for each public module of `lapopt.output.exporters`."""
    return [m.name for m in pkgutil.iter_modules(exporters.__path__) if not m.name.startswith("_")]


def export_lap(
    lap: Lap,
    path: PathLike,
    format: str | None = None,
    step: float | None = None,
    time_step: float | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Write the lap at a spacing in metres or in seconds, and return what was written.

    The format defaults to the file's ending, and the spacing to the format's usual one.
    Raises InputError.
    """
    from lapopt.output.waypoints import waypoints

    name = _format_name(format, path)
    exporter = import_module(f"{exporters.__name__}.{name}")
    if step is None and time_step is None:
        step = min(exporter.STEP, lap.track.length / _FEWEST_POINTS)
    points = waypoints(lap, step, time_step)
    with atomic_path(path, overwrite) as temporary:
        exporter.write(temporary, points)
    sizes = {"points": len(points.s), "length_m": float(points.distance[-1])}
    return {"out": str(path), "format": name, **sizes, "lap_time_s": lap.time}


def _format_name(given: str | None, path: PathLike) -> str:
    name = (Path(path).suffix[1:] if given is None else given).strip().lower()
    if name in formats():
        return name
    if given is None:
        raise InputError(
            f"the ending does not tell the format; name one of {', '.join(formats())}", path
        )
    raise InputError(f"unknown format '{given}'. {suggest(name, formats())}")
