"""A ROS occupancy map: a YAML file that names a PNG or PGM picture."""

from pathlib import Path

import numpy as np

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.track.readers import Request, ask_for
from lapopt.track.readers.documents import positions
from lapopt.track.survey import Survey

NAME = "ROS occupancy maps"
MAX_CELLS = 64_000_000


def recognises(request: Request) -> bool:
    return "image" in request.yaml


def slow_inputs(request: Request) -> list[Path]:
    """Raises InputError, before any work or look-up, if the user has given no direction."""
    if "direction" not in request.options:
        ask = ask_for("direction", "clockwise")
        raise InputError(f"a map has no driving direction; {ask}, or anticlockwise")
    return [request.path, _picture(request)]


def read(request: Request) -> Survey:
    from lapopt.track.occupancy import Grid

    free, occupied = (_number(request, name, 0, 1) for name in ("free_thresh", "occupied_thresh"))
    if str(request.yaml.get("mode", "trinary")).lower() not in ("trinary", "scale"):
        raise InputError("only the modes trinary and scale are read", place="mode")
    brightness, opaque = _brightness(_picture(request))
    occupancy = brightness if _number(request, "negate", 0, 1) else 1 - brightness
    grid = Grid(
        free=(occupancy < free) & (occupancy <= occupied) & opaque,
        occupied=(occupancy > occupied) & opaque,
        resolution=_number(request, "resolution", 1e-4, 100),
        origin=positions([request.yaml.get("origin")], "origin")[0],
    )
    return grid.survey()


def _picture(request: Request) -> Path:
    name = request.yaml["image"]
    path = request.path.parent / name if isinstance(name, str) and name.isprintable() else None
    if path is None or len(name) > 250 or not path.is_file():
        raise InputError(f"there is no picture at {path}", place="image")
    return path


def _number(request: Request, name: str, low: float, high: float) -> float:
    try:
        value = float(request.yaml[name])
    except (KeyError, TypeError, ValueError, OverflowError):
        value = np.nan
    if not low <= value <= high:
        raise InputError(f"expected a number from {low:g} to {high:g}", place=name)
    return value


def _brightness(path: Path) -> tuple[Array, Array]:
    """The mean colour from 0 to 1, and whether it is opaque, from the bottom row up."""
    from PIL import Image

    try:
        with Image.open(path, formats=["PNG", "PPM", "BMP"]) as picture:
            if picture.width * picture.height > MAX_CELLS:
                raise InputError(f"the map has over {MAX_CELLS / 1e6:g} million cells", path)
            if picture.mode == "L" or picture.mode.startswith("I"):
                white = np.float32(255 if picture.mode == "L" else 65535)
                return np.asarray(picture)[::-1] / white, np.array(True)
            colour = np.asarray(picture.convert("RGBA"))[::-1]
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"not a readable PNG, PGM or BMP picture ({error})", path) from error
    return colour[..., :3].mean(axis=2, dtype=np.float32) / 255, colour[..., 3] == 255
