"""The input of TUM's graph-based local trajectory planner: the road as well as the race line."""

from pathlib import Path

import numpy as np

from lapopt.output.exporters._shared import from_north, write_commented
from lapopt.output.waypoints import Waypoints
from lapopt.track.plane import dot, frame, leftward

STEP = 3.0


def write(path: Path, points: Waypoints) -> None:
    """The reference is the track's anchor line, whose normals never cross on the road."""
    track = points.lap.track
    anchor, (left, right) = frame(track.anchor, points.s), track.edges.at(points.s)
    # The anchor may graze an edge, and a width must not be negative.
    offset = np.clip(0, right, left)
    reference, normal = anchor.offset(offset), -leftward(anchor.tangent)
    columns = {
        "x_ref_m": reference[:, 0],
        "y_ref_m": reference[:, 1],
        "width_right_m": offset - right,
        "width_left_m": left - offset,
        "x_normvec_m": normal[:, 0],
        "y_normvec_m": normal[:, 1],
        "alpha_m": dot(points.position[:, :2] - reference, normal),
        "s_racetraj_m": points.distance,
        "psi_racetraj_rad": from_north(points.heading),
        "kappa_racetraj_radpm": points.curvature,
        "vx_racetraj_mps": points.v,
        "ax_racetraj_mps2": points.acceleration,
    }
    write_commented(path, points, columns, "; ")
