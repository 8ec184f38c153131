"""GPX: a driven lap, or several."""

from dataclasses import replace
from datetime import datetime

import numpy as np

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.files import read_text
from lapopt.track.geo import GeoReference
from lapopt.track.readers import Request
from lapopt.track.readers.documents import parse_xml, positions
from lapopt.track.survey import Survey

OPTIONS = ("width", "closed", "lap")


def recognises(request: Request) -> bool:
    return request.suffix == ".gpx"


def read(request: Request) -> Survey:
    root = parse_xml(read_text(request.path), request.path)
    points = list(root.iter("trkpt")) or list(root.iter("rtept"))
    if not points:
        raise InputError("found no track or route points")
    heights = request.options.get("heights")
    rows = [[p.get("lon"), p.get("lat"), p.findtext("ele") if heights else 0] for p in points]
    try:
        time = np.array(
            [datetime.fromisoformat(p.findtext("time", "")).timestamp() for p in points]
        )
    except (ValueError, OSError):
        time = None
    return survey_log(positions(rows, "track"), time, None, request)


def survey_log(rows: Array, time: Array | None, laps: Array | None, request: Request) -> Survey:
    """The chosen lap of rows of (longitude, latitude, height)."""
    from lapopt.track.driven import Log

    geo, (points,) = GeoReference.local(rows)
    survey = Log(points, time, laps).survey(
        request.width, request.options.get("lap"), request.closed
    )
    flat = () if request.options.get("heights") else ("the road is flat: GPS height is ignored",)
    return replace(survey, geo=geo, notes=(*survey.notes, *flat))
