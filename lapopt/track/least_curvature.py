"""The minimum-curvature line of a fitted track."""

import numpy as np

from lapopt.errors import InputError
from lapopt.track.anchor import Guide, Straightening, by_arc_length
from lapopt.track.spline import Spline
from lapopt.track.survey import Survey
from lapopt.track.track import Track


def minimum_curvature_line(track: Track, left: float = 0.0, right: float = 0.0) -> Spline:
    """The line (x, y) of least ∫ κ² ds that keeps `left` and `right` metres from those edges.

    It is a spline in its own arc length, and starts abreast of the track's s = 0. Raises
    InputError where the road is narrower than the two margins.
    """
    edges, rungs = track.edges, slice(-1 if track.closed else None)
    width = edges.left - edges.right
    if width.min() < left + right:
        cause = f"the road is {width.min():.2f} m wide, less than the {left + right:.2f} m needed"
        raise InputError(cause, track.name, track.place(edges.s[np.argmin(width)]))
    sides = [track.position(edges.s, w)[rungs, :2] for w in (edges.left, edges.right)]
    survey = Survey(sides[0], sides[1], track.closed, scale := track.scale)
    guide = by_arc_length(Guide(track.anchor, edges.s[rungs], survey), scale / 8)
    return Straightening((left, right), scale / 8, free_ends=True).run(guide, scale / 200).line
