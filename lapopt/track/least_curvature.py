"""The minimum-curvature line of a fitted track."""

from dataclasses import replace

from lapopt.arrays import Array
from lapopt.track.anchor import Guide, Straightening, by_arc_length
from lapopt.track.plane import frame
from lapopt.track.survey import Survey
from lapopt.track.track import Track


def straightest(track: Track, right: Array, left: Array, start: Guide | None = None) -> Guide:
    """The line of least ∫ κ² ds between two offsets, which are given at the edges' stations.

    It starts abreast of the track's s = 0. `start`, an earlier result, saves most of the steps.
    """
    rungs, scale = slice(-1 if track.closed else None), track.scale
    anchor = frame(track.anchor, s := track.edges.s[rungs])
    survey = Survey(anchor.offset(left[rungs]), anchor.offset(right[rungs]), track.closed, scale)
    start = start or by_arc_length(Guide(track.anchor, s, survey), scale / 8)
    return Straightening(scale / 8, free_ends=True).run(replace(start, survey=survey), scale / 200)
