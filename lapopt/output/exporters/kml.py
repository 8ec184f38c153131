"""KML 2.2: one line, which viewers lay on their own terrain."""

from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

from lapopt.output.exporters._shared import geographic, title, write_xml
from lapopt.output.waypoints import Waypoints

STEP = 2.0


def write(path: Path, points: Waypoints) -> None:
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    mark = SubElement(root, "Placemark")
    SubElement(mark, "name").text = title(points)
    SubElement(mark, "description").text = f"Lap time {points.lap.time:.3f} s"
    style = SubElement(SubElement(mark, "Style"), "LineStyle")
    SubElement(style, "color").text = "ff0000ff"
    SubElement(style, "width").text = "3"
    line = SubElement(mark, "LineString")
    SubElement(line, "tessellate").text = "1"
    rows = (",".join([f"{lon:.8f},{lat:.8f}", *map(str, z)]) for lon, lat, *z in geographic(points))
    SubElement(line, "coordinates").text = "\n".join(rows)
    write_xml(path, root)
