import numpy as np
import pytest

import lapopt


def solved(pedal_time):
    """`formula1` has a `max_force` for its brakes and none for its engine."""
    changes = {"vehicle.driver.pedal_time": pedal_time}
    return lapopt.solve("club", "formula1", "point-mass", changes=changes)


def test_one_max_force_is_enough_for_the_pedal_time_to_bind():
    lap = solved(2.0)
    fastest = np.abs(np.diff(lap["force"]) / np.diff(lap["t"])).max()
    assert fastest == pytest.approx(50e3 / 2.0, rel=0.05)


def test_a_tiny_pedal_time_is_no_limit():
    quick, instant = solved(0.01), solved(1e-9)
    assert instant.time == pytest.approx(quick.time, abs=quick.error)
