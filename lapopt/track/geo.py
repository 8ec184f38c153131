"""Between longitude and latitude and a track's own metres."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lapopt.arrays import Array
from lapopt.errors import InputError


@dataclass(frozen=True)
class GeoReference:
    """A transverse Mercator map of WGS 84, true to scale at its origin: x east, y north.

    Longitudes and latitudes are in degrees.
    """

    longitude: float
    latitude: float

    @classmethod
    def local(cls, *lines: Array) -> tuple["GeoReference", list[Array]]:
        """A map about the first point, and rows of (longitude, latitude, …) as (x, y, …) on it."""
        if not all(len(line) > 1 for line in lines):
            raise InputError("a line needs at least two points")
        geo = cls(float(lines[0][0, 0]), float(lines[0][0, 1]))
        return geo, [
            np.column_stack([*geo.from_lonlat(*line.T[:2]), line[:, 2:]]) for line in lines
        ]

    def from_lonlat(self, longitude: ArrayLike, latitude: ArrayLike) -> tuple[Array, Array]:
        """(x, y) in metres. Raises InputError for a place that is not on the globe nearby."""
        lon, lat = np.asarray(longitude, dtype=float), np.asarray(latitude, dtype=float)
        if not (np.all(np.abs(lon) <= 360) and np.all(np.abs(lat) <= 90)):
            raise InputError("longitude and latitude must be in degrees, within ±180 and ±90")
        x, y = self._projection()(lon, lat)
        if not np.all(np.hypot(x, y) < 5e5):
            raise InputError("a point lies more than 500 km from the first")
        return np.asarray(x), np.asarray(y)

    def to_lonlat(self, x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
        longitude, latitude = self._projection()(np.asarray(x), np.asarray(y), inverse=True)
        return np.asarray(longitude), np.asarray(latitude)

    def _projection(self) -> Any:
        from pyproj import Proj

        return Proj(proj="tmerc", lon_0=self.longitude, lat_0=self.latitude, ellps="WGS84")
