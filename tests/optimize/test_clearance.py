"""Clearance, measured again with Shapely from the positions that a lap reports."""

import numpy as np
import pytest
import shapely

import lapopt
from lapopt.track.fit import track_from_centreline
from tests.optimize.shapes import bean

TRACK_ERROR = 0.004


@pytest.fixture(scope="module")
def track():
    line = bean()
    return track_from_centreline(line["x"], line["y"], line["right"], line["left"])


def distances(lap, front, rear, half_width):
    """From the outline to the left and the right edge, every 10 cm. Zero if they touch."""
    s = np.arange(0, lap.track.length, 0.1)
    at, tangent = lap.at(s), lap.track.surface(s, 1)
    yaw = lap.trajectory.at(s)[:, lap.trajectory.names.index("yaw")]
    heading = np.exp(1j * (np.arctan2(tangent[:, 1], tangent[:, 0]) + yaw))
    corners = np.array([front + 1j * half_width, front - 1j * half_width])
    corners = np.append(corners, [-rear - 1j * half_width, -rear + 1j * half_width])
    points = (at["x"] + 1j * at["y"])[:, None] + heading[:, None] * corners
    shapes = shapely.convex_hull(shapely.multipoints(np.stack([points.real, points.imag], axis=-1)))
    edges = lap.track.edges
    lines = [
        shapely.linestrings(lap.track.position(edges.s, w)[:, :2])
        for w in (edges.left, edges.right)
    ]
    return s, [shapely.distance(shapes, line) for line in lines]


@pytest.mark.parametrize("limits", ["body", "wheels", "centre"])
def test_the_outline_keeps_each_sides_margin(track, limits):
    lap = lapopt.solve(track, "gt3", limits=limits, margin_left=0.3, margin_right=0.6)
    outline = {"body": (2.406, 2.194, 1.02), "wheels": (1.431, 1.219, 0.84), "centre": (0, 0, 0)}
    _, (left, right) = distances(lap, *outline[limits])
    half_width = 1.02 if limits == "centre" else 0
    assert left.min() - half_width == pytest.approx(0.3, abs=TRACK_ERROR)
    assert right.min() - half_width == pytest.approx(0.6, abs=TRACK_ERROR)
    assert lap.summary["min_clearance_m"] == pytest.approx(0.3, abs=TRACK_ERROR)
    assert lap.summary["min_clearance_m"] >= 0.3


def test_a_section_across_the_start_line_has_its_own_margin(track):
    section = {"start": track.length - 60, "end": 80.0, "margin": 2.0}
    lap = lapopt.solve(track, "ideal", sections=[section], margin=0.2)
    s, gaps = distances(lap, 0, 0, 0)
    inside, nearest = (s >= section["start"]) | (s <= section["end"]), np.minimum(*gaps)
    assert nearest[inside].min() == pytest.approx(2.0, abs=0.02)
    assert nearest[~inside].min() == pytest.approx(0.2, abs=0.02)


def test_a_post_between_the_nodes_is_not_hit():
    x = np.arange(0, 400.0, 0.5)
    left = np.where(np.abs(x - 333) < 0.6, -1.0, 4.0)
    track = track_from_centreline(x, 0 * x, 5.0, left + 0.0, closed=False, anchor="centre")
    lap = lapopt.solve(track, "gt3", "point-mass", margin=0.1)
    _, (left, _) = distances(lap, 2.406, 2.194, 1.02)
    assert left.min() >= 0.1 - TRACK_ERROR
