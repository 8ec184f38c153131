import numpy as np
import pytest

import lapopt
from lapopt import drive
from lapopt.drive.racing import Course
from lapopt.track.fit import track_from_centreline


@pytest.fixture(scope="session")
def club():
    """The GT3 car's racing line and envelope on the club circuit."""
    return Course(lapopt.load_problem(None, {"track": "club", "vehicle": "gt3"}))


@pytest.fixture(scope="session")
def ring():
    """The middle of a left-hand circle of radius 100 m, banked into the turn by some degrees."""

    def line(degrees):
        angle = np.linspace(0, 2 * np.pi, 400, endpoint=False)
        x, y, bank = 100 * np.cos(angle), 100 * np.sin(angle), -np.radians(degrees)
        return drive.Line.on_track(track_from_centreline(x, y, 6, 6, bank=bank, closed=True))

    return line


@pytest.fixture(scope="session")
def straight():
    return drive.Line.on_track(track_from_centreline(np.array([0, 900.0]), np.zeros(2), 6, 6))
