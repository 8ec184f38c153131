"""GeoJSON: a centre line, two edges, or a polygon with a hole."""

from pathlib import Path
from typing import Any

from lapopt.errors import InputError
from lapopt.track.readers import Request
from lapopt.track.readers.documents import positions, read_json
from lapopt.track.readers.lines import NamedLine, survey_lines
from lapopt.track.survey import Survey

NAME = "GeoJSON"
GENERAL = True
OPTIONS, MAX_FILES = ("width", "closed"), 2
# How many lists lie between a geometry's coordinates and its lines.
_NESTING = {"linestring": 0, "multilinestring": 1, "polygon": 1, "multipolygon": 2}


def recognises(request: Request) -> bool:
    return request.suffix in (".geojson", ".json")


def read(request: Request) -> Survey:
    return survey_lines([line for path in request.paths for line in _file_lines(path)], request)


def _file_lines(path: Path) -> list[NamedLine]:
    try:
        return _lines(read_json(path), path.stem)
    except (AttributeError, KeyError, TypeError, RecursionError) as error:
        raise InputError("not GeoJSON: expected features with a geometry each", path) from error


def _lines(node: dict[str, Any], name: str) -> list[NamedLine]:
    kind = node["type"].strip().lower()
    if kind == "feature":
        label = (node.get("properties") or {}).get("name", "")
        return _lines(node["geometry"], f"{label} {name}".strip()) if node["geometry"] else []
    if kind in _NESTING:
        lines = [node["coordinates"]]
        for _ in range(_NESTING[kind]):
            lines = [line for group in lines for line in group]
        return [(name, positions(line, "coordinates")) for line in lines]
    children = node.get("features") or node.get("geometries") or []
    return [line for child in children for line in _lines(child, name)]
