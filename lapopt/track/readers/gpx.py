"""GPX: a driven lap, or several."""

from datetime import datetime

import numpy as np

from lapopt.errors import InputError
from lapopt.files import read_text
from lapopt.track.readers import Request
from lapopt.track.readers.documents import parse_xml, positions
from lapopt.track.readers.lines import survey_log
from lapopt.track.survey import Survey

NAME = "GPX"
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
