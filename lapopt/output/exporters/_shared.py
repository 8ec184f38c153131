"""What several formats have in common."""

import re
from collections.abc import Mapping
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, indent

import numpy as np

from lapopt import __version__
from lapopt.arrays import Array
from lapopt.output.waypoints import Waypoints


def title(points: Waypoints) -> str:
    """The car and the track, without the control characters that XML forbids."""
    words = "{vehicle} on {track}".format_map(points.lap.summary)
    return "".join(filter(str.isprintable, words))


def from_north(heading: Array) -> Array:
    """A heading from +x as one from +y, anticlockwise, in −π..π."""
    return (heading + np.pi / 2) % (2 * np.pi) - np.pi


def race_line(points: Waypoints, heading: Array) -> dict[str, Array]:
    """The seven columns of TUM's race line."""
    return {
        "s_m": points.distance,
        "x_m": points.position[:, 0],
        "y_m": points.position[:, 1],
        "psi_rad": heading,
        "kappa_radpm": points.curvature,
        "vx_mps": points.v,
        "ax_mps2": points.acceleration,
    }


def write_commented(
    path: Path, points: Waypoints, columns: Mapping[str, Array], separator: str
) -> None:
    """Exactly three comment lines, which some readers skip by count, and then the rows."""
    # With no separator or sign left in the names, a spreadsheet finds no formula in them.
    header = [
        re.sub(r"[^\w .]", "_", title(points)),
        f"lapopt {__version__} lap time {points.lap.time:.3f} s",
        "; ".join(columns),
    ]
    rows = np.column_stack(list(columns.values()))
    with path.open("w", encoding="utf-8", newline="") as file:
        # Readers on a car may assume ASCII.
        np.savetxt(file, rows, "%.7f", separator, header=_ascii("\n".join(header)))


def _ascii(text: str) -> str:
    return text.encode("ascii", "replace").decode()


def geographic(points: Waypoints) -> list[list[float]]:
    """Rows of longitude and latitude to a millimetre, with the height if the track has any."""
    height = points.position[:, 2].round(3)
    return np.column_stack([*np.round(points.lonlat(), 8), *[height] * bool(height.any())]).tolist()


def write_xml(path: Path, root: Element) -> None:
    indent(root)
    ElementTree(root).write(path, encoding="UTF-8", xml_declaration=True)
