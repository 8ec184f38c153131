"""GeoJSON: one LineString, with the time and the speed of each point among its properties."""

import json
from pathlib import Path

from lapopt.output.exporters._shared import geographic, title
from lapopt.output.waypoints import Waypoints

STEP = 2.0


def write(path: Path, points: Waypoints) -> None:
    properties = {
        "name": title(points),
        "lap_time_s": points.lap.time,
        "t_s": points.t.round(5).tolist(),
        "v_mps": points.v.round(4).tolist(),
    }
    line = {"type": "LineString", "coordinates": geographic(points)}
    feature = {"type": "Feature", "properties": properties, "geometry": line}
    text = json.dumps({"type": "FeatureCollection", "features": [feature]}, allow_nan=False)
    path.write_text(text + "\n", encoding="utf-8")
