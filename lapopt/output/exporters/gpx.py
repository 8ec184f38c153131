"""GPX 1.1: a track whose times give the speed."""

from datetime import datetime, timedelta
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

from lapopt.output.exporters._shared import geographic, title, write_xml
from lapopt.output.waypoints import Waypoints

STEP = 2.0
# GPX has only absolute times.
_START = datetime(2000, 1, 1, 12)


def write(path: Path, points: Waypoints) -> None:
    root = Element(
        "gpx", version="1.1", creator="lapopt", xmlns="http://www.topografix.com/GPX/1/1"
    )
    track = SubElement(root, "trk")
    SubElement(track, "name").text = title(points)
    segment = SubElement(track, "trkseg")
    for (lon, lat, *height), t in zip(geographic(points), points.t, strict=True):
        point = SubElement(segment, "trkpt", lat=f"{lat:.8f}", lon=f"{lon:.8f}")
        if height:
            SubElement(point, "ele").text = f"{height[0]:.3f}"
        time = _START + timedelta(seconds=t)
        SubElement(point, "time").text = time.isoformat(timespec="microseconds") + "Z"
    write_xml(path, root)
