"""KML and KMZ: the two edges, in one file or two, or a centre line."""

import re
import zipfile
import zlib
from pathlib import Path

from lapopt.arrays import Array
from lapopt.errors import InputError, blaming
from lapopt.files import MAX_TEXT_BYTES, read_text
from lapopt.track.readers import Request
from lapopt.track.readers.documents import parse_xml, positions
from lapopt.track.readers.lines import NamedLine, survey_lines
from lapopt.track.survey import Survey

NAME = "KML, KMZ"
OPTIONS, MAX_FILES = ("width", "closed"), 2


def recognises(request: Request) -> bool:
    return request.suffix in (".kml", ".kmz")


def read(request: Request) -> Survey:
    return survey_lines([line for path in request.paths for line in _lines(path)], request)


def _lines(path: Path) -> list[NamedLine]:
    root = parse_xml(_unzipped(path) if path.suffix.lower() == ".kmz" else read_text(path), path)
    with blaming(path):
        lines = [
            (
                f"{mark.findtext('name', '')} {path.stem}".strip(),
                _points(shape.findtext("coordinates", "")),
            )
            for mark in root.iter("placemark")
            for shape in mark.iter()
            if shape.tag in ("linestring", "linearring")
        ]
    if not lines:
        raise InputError("found no path or polygon", path)
    return lines


def _points(text: str) -> Array:
    """Tuples joined by commas; or, as some programs write, a plain run of triples."""
    tuples = [group.split(",") for group in re.sub(r"\s*,\s*", ",", text.strip()).split()]
    if all(len(group) in (2, 3) for group in tuples) and len({*map(len, tuples)}) == 1:
        return positions(tuples, "coordinates")
    numbers = text.replace(",", " ").split()
    if len(numbers) % 3:
        raise InputError("the coordinates are not all of longitude, latitude and height")
    return positions([numbers[i : i + 3] for i in range(0, len(numbers), 3)], "coordinates")


def _unzipped(path: Path) -> str:
    try:
        with zipfile.ZipFile(path) as archive:
            member = next(m for m in archive.infolist() if m.filename.lower().endswith(".kml"))
            if member.file_size > MAX_TEXT_BYTES:
                raise InputError(f"unpacks to over {MAX_TEXT_BYTES / 1e6:g} MB", path)
            return archive.read(member).decode("utf-8-sig")
    except (
        OSError,
        ValueError,
        EOFError,
        RuntimeError,
        StopIteration,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError("not a readable ZIP archive with a KML file in it", path) from error
