"""The third-party track samples, and their cones and occupied cells read afresh."""

import csv
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import shapely
import yaml
from PIL import Image

import lapopt

CONE_RADIUS = 0.114  # Half the side of a small cone's base.


@dataclass(frozen=True)
class Sample:
    """Files of the reference data, a car that fits them, and the edge error allowed in metres."""

    files: tuple[Path, ...]
    vehicle: str
    tolerance: float
    options: dict = field(default_factory=dict)

    @property
    def name(self):
        return self.files[0].stem

    def load(self):
        return lapopt.load_track(*self.files, **self.options)


def samples(data):
    """Every track sample. The capitalised centre lines were traced from maps and imagery."""
    found = []
    for path in sorted([*data.glob("centrelines/*.csv"), *data.glob("edges/*.csv")]):
        traced = path.stem[0].isupper() and not path.stem.startswith(("LVMS", "Spielberg_1"))
        vehicle = "roboracer" if "1to10" in path.stem else "gt3"
        found.append(Sample((path,), vehicle, 0.5 if traced else 0.1))
    for left in sorted(data.glob("geo/*left*.kml")):
        pair = left, left.with_name(left.name.replace("left", "right"))
        found.append(Sample(pair, "kart" if "karting" in left.stem else "gt3", 0.5))
    for name, width in (("sg-2008", 12), ("mc-1929", 9), ("az-2016", 12)):
        found.append(Sample((data / f"geo/{name}.geojson",), "formula1", 0.5, {"width": width}))
    found += [Sample((path,), "gt3", 0.5, {"width": 10}) for path in sorted(data.glob("logs/*"))]
    found += [Sample((path,), "formula_student", 0.1) for path in sorted(data.glob("cones/*"))]
    maps = sorted(data.glob("maps/*.yaml"))
    return found + [Sample((path,), "roboracer", 0.5, {"direction": "clockwise"}) for path in maps]


def obstacles(path):
    """The boundary cones or the blocked cells of a file, as a tree of shapes; else None."""
    if path.parent.name == "cones":
        return shapely.STRtree(shapely.buffer(shapely.points(boundary_cones(path)), CONE_RADIUS))
    return shapely.STRtree(blocked_cells(path)) if path.parent.name == "maps" else None


def boundary_cones(path):
    if path.suffix == ".csv":
        return np.array([row[1:3] for row in csv.reader(path.read_text().splitlines())], float)
    document = yaml.safe_load(path.read_text())
    if "track" not in document:
        return np.array(
            [c for k in ("left", "right", "orange_big") for c in document[f"cones_{k}"]]
        )
    track = document["track"]
    large = [cone for cone in track["unknown"] if cone["class"] == "big-orange"]
    return np.array([cone["position"][:2] for cone in track["left"] + track["right"] + large])


def blocked_cells(path):
    """The squares that are not free and lie beside a free one."""
    meta = yaml.safe_load(path.read_text())
    grey = np.asarray(Image.open(path.with_name(meta["image"])), float)[::-1]
    free = (255 - grey) / 255 < meta["free_thresh"]
    beside = sum(np.roll(free, step, axis) for step in (-1, 1) for axis in (0, 1)) > 0
    rows, columns = np.nonzero(beside & ~free)
    (x, y, _), size = meta["origin"], meta["resolution"]
    x, y = x + columns * size, y + rows * size
    return shapely.box(x, y, x + size, y + size)


def road_pieces(track):
    """The quadrilaterals between consecutive stations of the two edges."""
    left, right = edge_points(track)
    return shapely.convex_hull(
        shapely.multipoints(np.stack([left[:-1], left[1:], right[1:], right[:-1]], 1))
    )


def edge_points(track):
    return [track.position(track.edges.s, w)[:, :2] for w in (track.edges.left, track.edges.right)]


def nearest(tree, shapes):
    """The distance from each shape to the nearest in the tree."""
    return tree.query_nearest(shapes, return_distance=True, all_matches=False)[1]
