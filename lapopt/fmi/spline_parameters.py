"""A track as the values of an exported FMU's parameters."""

from typing import Any

import numpy as np

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.track.road import ROAD_SIZE, SURFACE_SIZE
from lapopt.track.track import Track

PREFIX = "track"
CHANNELS = ("x", "y", "c0", "c1", "c2", "c3")
USUAL_CAPACITY = 8192


def track_parameters(track: Track, capacity: int = USUAL_CAPACITY) -> dict[str, Any]:
    """Start values that put an exported FMU on `track`, for `fmpy.simulate_fmu` or another tool.

    Arrays are flat, and padded to the FMU's `track.capacity` rows. Raises InputError if the track
    needs more.
    """
    if (rows := rows_needed(track)) > capacity:
        cause = f"the track needs {rows} rows; raise this structural parameter from {capacity}"
        raise InputError(cause, place=f"{PREFIX}.capacity")

    def padded(matrix: Array) -> Array:
        return np.pad(
            matrix.ravel(), (0, (capacity - len(matrix)) * int(np.prod(matrix.shape[1:])))
        )

    spline = track.surface
    grip = np.zeros((0, ROAD_SIZE - SURFACE_SIZE)) if track.grip is None else track.grip
    values = {
        "closed": track.closed,
        "segments": len(spline.knots) - 1,
        "grip_rows": len(grip),
        "length": track.length,
        "starts": padded(spline.knots[:-1]),
        **dict(zip(CHANNELS, map(padded, spline.coefficients.T), strict=True)),
        "grip": padded(grip),
    }
    return {f"{PREFIX}.{name}": value for name, value in values.items()}


def rows_needed(track: Track) -> int:
    """The spline's segments, or the grip map's rows if those are more."""
    return max(len(track.surface.knots) - 1, 0 if track.grip is None else len(track.grip))
