"""Formula Student cones: the YAML of PacSim and FSSIM, and the CSV of FSDS."""

from dataclasses import replace
from typing import Any

import numpy as np

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.track.readers import TABLE_SUFFIXES, Request
from lapopt.track.readers.documents import positions
from lapopt.track.readers.table import Table, key
from lapopt.track.survey import Survey

NAME = "PacSim and FSSIM cone maps"
OPTIONS = ("columns", "strays")
COLOUR = ("tag", "color", "colour")
_LARGE = ("bigorange", "orangebig", "largeorange")
_OTHER = ("orange", "smallorange", "unknown", "carstart", "midpoint")


def recognises(request: Request) -> bool:
    if request.suffix in TABLE_SUFFIXES:
        return request.table.has(*COLOUR) or any(
            key(row[0]) == "blue" for row in request.table.rows[:500]
        )
    return "cones_left" in request.yaml or "track" in request.yaml


def read(request: Request) -> Survey:
    from lapopt.track.cones import ConeMap

    if request.suffix in TABLE_SUFFIXES:
        groups = _fsds(request.table)
    else:
        groups = _pacsim(request.yaml["track"]) if "track" in request.yaml else _fssim(request.yaml)
    left, right, large, other, posts = (group[:, :2] for group in groups)
    if len(posts) % 2:
        raise InputError("each timing gate needs two posts")
    cones = ConeMap(left, right, large, other, (posts[::2] + posts[1::2]) / 2)
    survey = cones.survey(avoid_strays=request.options.get("strays") != "ignore")
    if not survey.closed and request.yaml.get("track", {}).get("lanesFirstWithLastConnected"):
        x, y = survey.middle[-1]
        cause = "the file says that the lanes close, but the cones leave too wide a gap"
        raise InputError(cause, place=f"x = {x:.1f}, y = {y:.1f}")
    if np.ptp(np.concatenate(groups[:2])[:, 2]) > 0.1:
        return replace(survey, notes=(*survey.notes, "the road is flat: cone heights are ignored"))
    return survey


def _fssim(document: dict[str, Any]) -> list[Array]:
    names = ("cones_left", "cones_right", "cones_orange_big", "cones_orange", "tk_device")
    return [positions(document.get(name) or [], name) for name in names]


def _pacsim(track: Any) -> list[Array]:
    def group(name: str) -> tuple[Array, Array]:
        cones = track.get(name) or []
        kinds = np.array(
            [key(kind) if isinstance(kind := cone.get("class"), str) else "" for cone in cones], str
        )
        return positions([cone.get("position") for cone in cones], f"track.{name}"), kinds

    try:
        left, right, posts = (group(name)[0] for name in ("left", "right", "time_keeping"))
        unknown, kinds = group("unknown")
    except (AttributeError, TypeError) as error:
        raise InputError("expected lists of cones under track.left and track.right") from error
    other = unknown[~np.isin(kinds, [*_LARGE, "invisible"])]
    return [left, right, unknown[np.isin(kinds, _LARGE)], other, posts]


def _fsds(table: Table) -> list[Array]:
    if not table.has(*COLOUR):
        table = replace(table, headers=[["tag", "x", "y"]])
    if table.width < 3:
        raise InputError("a cone needs a colour, x and y")
    kinds = np.array([key(cell) for cell in table.text(*COLOUR)])
    odd = ~np.isin(kinds, ["blue", "yellow", *_LARGE, *_OTHER])
    if odd.any():
        raise table.error(int(odd.argmax()), "expected blue, yellow, big_orange, orange or unknown")
    points = np.column_stack(
        [table.column("x", "x_m"), table.column("y", "y_m"), np.zeros(len(table))]
    )
    wanted = (("blue",), ("yellow",), _LARGE, _OTHER[:3], ())
    return [points[np.isin(kinds, names)] for names in wanted]
