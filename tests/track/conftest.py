import numpy as np
import pytest
import shapely

import lapopt
from benchmarks.track_samples import edge_points


@pytest.fixture(autouse=True)
def _own_cache_and_no_network(tmp_path, monkeypatch):
    monkeypatch.setenv("LAPOPT_CACHE", str(tmp_path / "cache"))
    # requests refuses this address before it opens any connection.
    monkeypatch.setenv("LAPOPT_CATALOGUE_URL", "offline://")


@pytest.fixture(scope="session")
def club():
    return lapopt.load_track("club")


@pytest.fixture(scope="session")
def bean():
    """Rows of (x, y, right, left) of a smooth 450 m circuit with one concave bend."""
    angle = np.linspace(0, 2 * np.pi, 80, endpoint=False)
    radius = 65 + 18 * np.cos(2 * angle) + 6 * np.sin(3 * angle)
    columns = radius * np.cos(angle), radius * np.sin(angle), 4 + np.sin(angle), np.full(80, 5.0)
    return np.column_stack(columns).round(3)


@pytest.fixture(scope="session")
def edge_distance():
    """The largest distance from some points, or another track's edges, to a track's edges."""

    def distance(track, other):
        points = np.concatenate(edge_points(other)) if isinstance(other, lapopt.Track) else other
        pieces = [np.stack([edge[:-1], edge[1:]], axis=1) for edge in edge_points(track)]
        tree = shapely.STRtree(shapely.linestrings(np.concatenate(pieces)))
        return tree.query_nearest(shapely.points(points[:, :2]), return_distance=True)[1].max()

    return distance


@pytest.fixture
def write(tmp_path):
    def write_file(name, text):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write_file
