"""The columns of lap.csv, followed by the shape of the line."""

from pathlib import Path

import numpy as np

from lapopt.output.tables import column_name, write_columns
from lapopt.output.waypoints import Waypoints

STEP = 1.0


def write(path: Path, points: Waypoints) -> None:
    lap = points.lap
    channels, trajectory = lap.at(points.s), lap.trajectory
    # Between the lap's samples, only the solver's own states keep the outline on the road.
    channels |= dict(zip(trajectory.names, trajectory.at(points.s).T, strict=True))
    channels |= dict(zip("xyz", points.position.T, strict=True))
    channels |= {"t": points.t, "w": points.w, "v": points.v}
    if "gear" in lap:
        channels["gear"] = lap["gear"][np.searchsorted(lap["s"][1:], points.s, "right")]
    columns = {column_name(name, unit): channels[name] for name, unit in lap.units.items()} | {
        "distance_m": points.distance,
        "heading_rad": points.heading,
        "curvature_radpm": points.curvature,
        "acceleration_mps2": points.acceleration,
    }
    if lap.track.geo:
        columns["longitude_deg"], columns["latitude_deg"] = points.lonlat()
    write_columns(path, columns)
