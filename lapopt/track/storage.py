"""The fitted-track file: NumPy's NPZ, with a JSON header and a format version."""

import json
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from lapopt.arrays import Array
from lapopt.files import PathLike, atomic_path
from lapopt.stored import read_arrays, reading, refuse_newer
from lapopt.track.geo import GeoReference
from lapopt.track.spline import ORDER, Spline, frozen
from lapopt.track.track import Edges, Residuals, Track

FORMAT, VERSION = "lapopt track", 1
_ARRAYS = ("knots", "coefficients", "edges", "residuals")


def write_track(track: Track, path: PathLike, overwrite: bool = False) -> None:
    header = {
        "format": FORMAT,
        "version": VERSION,
        "name": track.name,
        "closed": track.closed,
        "geo": track.geo and asdict(track.geo),
        "source": track.source,
        "notes": track.notes,
    }
    with atomic_path(path, overwrite) as temporary, temporary.open("wb") as stream:
        np.savez(
            stream,
            header=json.dumps(header),
            knots=track.surface.knots,
            coefficients=track.surface.coefficients,
            edges=[track.edges.left, track.edges.right],
            residuals=[track.residuals.edge, track.residuals.height],
            grip=[] if track.grip is None else track.grip,
        )


def read_track(path: PathLike) -> Track:
    """Raises InputError if the file is no track, is damaged, or is of a newer version."""
    with reading(path, "a fitted lapopt track"):
        arrays = read_arrays(path)
        header = json.loads(str(arrays["header"]))
        if header["format"] != FORMAT:
            raise ValueError("another format")
        refuse_newer(header["version"], VERSION, path)
        track = _assemble(header, *(arrays[name] for name in _ARRAYS))
        grip = frozen(arrays["grip"])
        return replace(track, grip=grip) if grip.size else track


def _assemble(
    header: dict[str, Any], knots: Array, coefficients: Array, edges: Array, residuals: Array
) -> Track:
    finite = all(np.isfinite(part).all() for part in (knots, coefficients, edges, residuals))
    matching = coefficients.shape == (ORDER, len(knots) - 1, 6) and edges.shape == residuals.shape
    if not (finite and matching and np.diff(knots).min() > 0 and knots[0] == 0):
        raise ValueError("inconsistent arrays")
    closed, (left, right) = bool(header["closed"]), edges
    return Track(
        str(header["name"]),
        Spline(knots, coefficients, closed),
        Edges(np.linspace(0, knots[-1], len(left)), left, right, closed),
        Residuals(*residuals),
        GeoReference(**header["geo"]) if header["geo"] else None,
        str(header["source"]),
        tuple(map(str, header["notes"])),
    )
