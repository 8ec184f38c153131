"""What the geographic formats share: a centre line, two edges, or a driven lap."""

import re
from collections.abc import Sequence
from dataclasses import replace

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.track.closure import settle_ends
from lapopt.track.geo import GeoReference
from lapopt.track.polyline import pin_straights
from lapopt.track.readers import Request
from lapopt.track.survey import Survey, survey_centreline

# A line's own name and its file's, and its rows of (longitude, latitude, height).
NamedLine = tuple[str, Array]


def survey_lines(lines: Sequence[NamedLine], request: Request) -> Survey:
    """Raises InputError unless there is one line and a width, or two lines and none."""
    if len(lines) not in (1, 2):
        names = "".join(f", '{name}'" for name, _ in lines[:8])
        raise InputError(f"found {len(lines)} lines{names}; give one centre line or two edges")
    geo, points = GeoReference.local(*(line for _, line in lines))
    if request.options.get("heights") is False:
        points = [line * [1, 1, 0] for line in points]
    if len(lines) == 1:
        return replace(_centre_line(points[0], request), geo=geo)
    if "width" in request.options:
        raise InputError("two edges give the width, so the option width does not apply")
    return replace(_edges([name for name, _ in lines], points, request.closed), geo=geo)


def survey_log(rows: Array, time: Array | None, laps: Array | None, request: Request) -> Survey:
    """The chosen lap of rows of (longitude, latitude, height)."""
    from lapopt.track.driven import Log

    geo, (points,) = GeoReference.local(rows)
    survey = Log(points, time, laps).survey(
        request.width, request.options.get("lap"), request.closed
    )
    flat = () if request.options.get("heights") else ("the road is flat: GPS height is ignored",)
    return replace(survey, geo=geo, notes=(*survey.notes, *flat))


def _centre_line(points: Array, request: Request) -> Survey:
    keep, closed = settle_ends(points, width := request.width, request.closed)
    x, y, z = pin_straights(points[keep], closed, width).T
    survey = survey_centreline(x, y, width / 2, width / 2, z, closed=closed, rough=True)
    if request.options.keys() & {"direction", "reverse"}:
        return survey
    return replace(survey, notes=("driven in the order of the points (see the option reverse)",))


def _edges(names: list[str], points: list[Array], closed: bool | None) -> Survey:
    """Driven the way that the first is drawn, unless the names say which side is which."""
    from lapopt.track.pairing import compare_edges, survey_traced_edges

    first, second = points
    if first[:, 2].any() != second[:, 2].any():
        raise InputError("only one edge has heights; for a flat road, give --no-heights")
    sides = [set(re.findall("(?<![a-z])(?:left|right)(?![a-z])", name.lower())) for name in names]
    named_side = {"leftright": -1, "rightleft": 1}.get("".join("".join(side) for side in sides))
    if all(sides) and named_side == -compare_edges(first, second)[2]:
        note = "driven against the order of the points, so that the edge named left is on the left"
        return replace(survey_traced_edges(first[::-1], second, closed), notes=(note,))
    return survey_traced_edges(first, second, closed)
