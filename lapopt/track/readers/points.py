"""Point clouds, in blocks: XYZ text, LAS and LAZ."""

import struct
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.track.geo import GeoReference
from lapopt.track.readers.centreline import X, Y, Z
from lapopt.track.readers.table import parse_table

CHUNK = 500_000
MAX_POINTS = 2_000_000_000


def is_cloud(path: Path, first: bool) -> bool:
    """Whether the file is a cloud. Any table after the first file is one."""
    return path.suffix.lower() in (".xyz", ".las", ".laz", *(() if first else (".csv", ".txt")))


def read_points(path: Path, geo: GeoReference | None = None) -> Iterator[Array]:
    """Blocks of (x, y, z) rows in metres, on the map `geo` if there is one. Raises InputError."""
    if path.suffix.lower() in (".las", ".laz"):
        return _las(path, geo)
    if geo is not None:
        raise InputError(
            "edges in longitude and latitude need a LAS file with its coordinate system"
        )
    return _text(path)


def _text(path: Path) -> Iterator[Array]:
    import pandas as pd

    try:
        with path.open(encoding="utf-8-sig") as stream:
            head = parse_table("".join(islice(stream, 200)), path)
        columns = [head.index(*names) for names in (X, Y, Z)] if head.has(*X) else [0, 1, 2]
        if head.width < 3:
            raise InputError("a point needs x, y and z", path)
        comma = head.separator != "," and any("," in row[columns[0]] for row in head.rows)
        with pd.read_csv(
            path,
            sep=r"\s+" if head.separator == " " else head.separator,
            decimal="," if comma else ".",
            header=None,
            skiprows=head.lines[0] - 1,
            comment="#",
            usecols=columns,
            dtype=float,
            chunksize=CHUNK,
        ) as blocks:
            for block in blocks:
                points = block[columns].dropna(how="all")
                if not np.isfinite(points.to_numpy()).all():
                    row = points.index[~np.isfinite(points.to_numpy()).all(axis=1)][0]
                    raise InputError("expected three numbers", path, f"point {row + 1}")
                yield points.to_numpy()
    except (OSError, ValueError) as error:
        raise InputError(f"not a table of x, y and z ({error})", path) from error


def _las(path: Path, geo: GeoReference | None) -> Iterator[Array]:
    try:
        import laspy
    except ImportError as error:
        raise InputError("reading LAS and LAZ needs: pip install 'lapopt[clouds]'") from error
    try:
        with laspy.open(path) as reader:
            if reader.header.point_count > MAX_POINTS:
                raise InputError(f"the cloud has over {MAX_POINTS:.0e} points")
            crs, count = reader.header.parse_crs(), 0
            for block in reader.chunk_iterator(CHUNK):
                count += len(block)
                yield _on_map(np.column_stack([block.x, block.y, block.z]), crs, geo)
            if count < reader.header.point_count:
                raise InputError("the file is cut short")
    except (
        OSError,
        ValueError,
        RuntimeError,
        MemoryError,
        struct.error,
        laspy.LaspyException,
    ) as error:
        raise InputError(f"not a readable LAS or LAZ file ({error})") from error


def _on_map(points: Array, crs: Any, geo: GeoReference | None) -> Array:
    if crs is None and geo is not None:
        raise InputError("the cloud has no coordinate system by which to match the edges")
    if crs is None:
        return points
    # Heights without a unit of their own share that of a projection's axes.
    units = [axis.unit_conversion_factor for axis in crs.axis_info]
    height_unit = units[-1] if len(units) == 3 or not crs.is_geographic else 1.0
    if geo is None:
        return points * [units[0], units[0], height_unit]
    from pyproj import Transformer

    lonlat = Transformer.from_crs(crs.to_2d(), "EPSG:4326", always_xy=True).transform(*points.T[:2])
    return np.column_stack([*geo.from_lonlat(*lonlat), points[:, 2] * height_unit])
