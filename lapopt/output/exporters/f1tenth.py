"""The race line of f1tenth_racetracks. Heading zero is +x, and it runs from 0 to 2π."""

from math import tau
from pathlib import Path

from lapopt.output.exporters._shared import race_line, write_commented
from lapopt.output.waypoints import Waypoints

STEP = 0.2


def write(path: Path, points: Waypoints) -> None:
    write_commented(path, points, race_line(points, points.heading % tau), ";")
