"""A centre line with widths, and perhaps height and banking."""

from dataclasses import replace

import numpy as np

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.track.geo import GeoReference
from lapopt.track.readers import Request
from lapopt.track.readers.table import Table
from lapopt.track.survey import Survey, survey_centreline

NAME = "CSV"
GENERAL = True
OPTIONS = ("width", "closed", "columns")


def _in(unit: str, *names: str) -> tuple[str, ...]:
    return (*(f"{name}_{unit}" for name in names), *names)


X, Y = _in("m", "x", "easting"), _in("m", "y", "northing")
LONGITUDE = _in("deg", "longitude", "lon", "long", "lng", "gps_longitude")
LATITUDE = _in("deg", "latitude", "lat", "gps_latitude")
Z = _in("m", "z", "height", "elevation", "altitude", "ele", "alt", "gps_altitude")
RIGHT, LEFT = (
    _in("m", f"w_tr_{side}", side, f"w_{side}", f"width_{side}", f"{side}_width")
    for side in ("right", "left")
)
WIDTH = _in("m", "width")
BANK_RAD, BANK_DEG = ("banking_rad", "bank_rad"), ("banking_deg", "bank_deg")
_KNOWN = (*X, *Y, *LONGITUDE, *LATITUDE, *Z, *RIGHT, *LEFT, *WIDTH, *BANK_RAD, *BANK_DEG, "s_m")


def has_widths(request: Request) -> bool:
    return request.has_column(*RIGHT, *LEFT, *WIDTH)


def recognises(request: Request) -> bool:
    if request.has_column(*LATITUDE):
        return has_widths(request)
    return request.has_column(*X)


def read(request: Request) -> Survey:
    table, geo = request.table, None
    if table.has(*X):
        x, y = table.column(*X), table.column(*Y)
    else:
        degrees = np.column_stack([table.column(*LONGITUDE), table.column(*LATITUDE)])
        geo, (points,) = GeoReference.local(degrees)
        x, y = points.T
    flat = request.options.get("heights") is False
    z = table.column(*Z) if table.has(*Z) and not flat else None
    survey = survey_centreline(
        x, y, *_widths(request), z, None if flat else _bank(table), request.closed
    )
    ignored = table.other_names(*_KNOWN)
    return replace(survey, geo=geo, notes=(f"ignored the columns {ignored}",) if ignored else ())


def _widths(request: Request) -> tuple[Array | float, Array | float]:
    table = request.table
    if not has_widths(request):
        return request.width / 2, request.width / 2
    if "width" in request.options:
        raise InputError("the file has its own widths, so the option width does not apply")
    if not table.has(*RIGHT, *LEFT):
        return table.column(*WIDTH) / 2, table.column(*WIDTH) / 2
    right, left = table.column(*RIGHT), table.column(*LEFT)
    if min(right.min(), left.min()) < 0:
        raise table.error(int(np.argmax((right < 0) | (left < 0))), "a width cannot be negative")
    return right, left


def _bank(table: Table) -> Array | None:
    if table.has(*BANK_RAD):
        return table.column(*BANK_RAD)
    if table.has(*BANK_DEG):
        return np.radians(table.column(*BANK_DEG))
    if table.has("bank", "banking"):
        raise InputError("the banking has no unit; name its column banking_rad or banking_deg")
    return None
