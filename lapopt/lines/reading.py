"""A line in a table: any layout that lapopt exports as CSV, or plain x and y."""

from pathlib import Path

import numpy as np

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.files import PathLike
from lapopt.track.readers.table import Table, read_table
from lapopt.track.track import Track

_PLAN = (("x_m", "x"), ("y_m", "y"))
_GEOGRAPHIC = (("longitude_deg", "longitude", "lon"), ("latitude_deg", "latitude", "lat"))


def read_line(path: PathLike, track: Track) -> Array:
    """Rows of (x, y) in the track's coordinates. Raises InputError."""
    if Path(path).suffix.lower() in (".gpx", ".kml", ".kmz", ".geojson"):
        raise InputError("a line is read from CSV: give x and y, or longitude and latitude", path)
    table = read_table(path)
    if table.has("alpha_m"):
        reference = _pair(table, (("x_ref_m",), ("y_ref_m",)))
        normal = _pair(table, (("x_normvec_m",), ("y_normvec_m",)))
        return reference + table.column("alpha_m")[:, None] * normal
    # Another program's x and y may have another origin, but its longitudes cannot.
    if track.geo and table.has(*_GEOGRAPHIC[0]):
        return np.column_stack(track.geo.from_lonlat(*_pair(table, _GEOGRAPHIC).T))
    if table.has(*_GEOGRAPHIC[0]) and not table.has(*_PLAN[0]):
        raise InputError(
            f"the track '{track.name}' has no longitude and latitude; give x and y", path
        )
    if not table.headers and table.width == 2:
        return np.column_stack([table.numbers(0, "x"), table.numbers(1, "y")])
    return _pair(table, _PLAN)


def _pair(table: Table, names: tuple[tuple[str, ...], ...]) -> Array:
    return np.column_stack([table.column(*aliases) for aliases in names])
