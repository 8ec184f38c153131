"""XML, JSON and YAML documents, and the numbers in them."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.files import PathLike, read_text

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

MAX_YAML_BYTES = 5_000_000


def parse_xml(text: str, path: PathLike) -> "Element":
    """The root element, with every tag in lower case and without its namespace."""
    from xml.etree.ElementTree import ParseError, fromstring

    if "<!ENTITY" in text:
        raise InputError("XML that defines entities is not read", path)
    try:
        root = fromstring(text.lstrip())
    except (ParseError, ValueError) as error:
        raise InputError(f"not valid XML: {error}", path) from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    return root


def read_json(path: PathLike) -> Any:
    try:
        return json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid JSON: {error}", path) from error


def read_yaml(path: PathLike) -> dict[str, Any]:
    """The top mapping, with keys in lower case."""
    import yaml

    try:
        document = yaml.safe_load(read_text(path, MAX_YAML_BYTES))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"not valid YAML: {' '.join(str(error).split())}", path) from error
    if not (isinstance(document, dict) and document):
        raise InputError("expected YAML of keys and values", path)
    return {str(key).lower(): value for key, value in document.items()}


def positions(rows: Any, what: str) -> Array:
    """A list of positions of two or three numbers, as rows of three. Raises InputError."""
    if not isinstance(rows, list):
        raise InputError("expected a list of positions", place=what)
    points = np.zeros((len(rows), 3))
    for index, row in enumerate(rows):
        try:
            if not isinstance(row, list) or len(row) < 2:
                raise TypeError
            points[index, : len(row)] = [float(value) for value in row[:3]]
        except (TypeError, ValueError, OverflowError):
            points[index] = np.nan
    wrong = ~np.isfinite(points).all(axis=1)
    if wrong.any():
        raise InputError(
            "expected two or three numbers", place=f"{what}, point {wrong.argmax() + 1}"
        )
    return points
