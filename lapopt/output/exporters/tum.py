"""The race line of TUM's global_racetrajectory_optimization. Heading zero is north."""

from pathlib import Path

from lapopt.output.exporters._shared import from_north, race_line, write_commented
from lapopt.output.waypoints import Waypoints

STEP = 2.0


def write(path: Path, points: Waypoints) -> None:
    write_commented(path, points, race_line(points, from_north(points.heading)), "; ")
