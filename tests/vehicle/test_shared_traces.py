"""Setups share their traced equations only where nothing but parameters differs."""

import numpy as np
import pytest

import lapopt
from lapopt.track.road import RoadKind, road_table
from lapopt.vehicle.double_track import DoubleTrack
from lapopt.vehicle.kernel import Trace


def rows_of(model, kernel=None):
    """The kernel's rows at one rolling point; with no kernel, from equations traced afresh."""
    values = np.array(
        [[0.1 * x.nominal + model.rolling(20.0).get(x.name, 0) for x in model.variables]]
    )
    road = road_table(lapopt.load_track("club"), np.array([100.0]))
    if kernel:
        return kernel.value(values, road)[0]
    node = Trace(model, RoadKind.ANY).node
    return node(values[0], road[0], list(model.parameters.values())).full().ravel()


@pytest.mark.parametrize(
    ("changes", "is_shared"),
    [
        ({"mass": 1500.0, "tyres.grip_scale": 0.9}, True),
        ({"powertrain.drive": "front"}, False),
        ({"powertrain.differential": "open"}, False),
    ],
)
def test_a_changed_car_has_its_own_equations(changes, is_shared):
    car = lapopt.load_vehicle("gt3")
    first, second = car.build("point-mass"), car.changed(changes).build("point-mass")
    first.kernel(RoadKind.ANY)
    assert (first.structure() == second.structure()) == is_shared
    assert rows_of(second, second.kernel(RoadKind.ANY)) == pytest.approx(rows_of(second))


def test_a_users_subclass_is_traced_every_time():
    class Towing(DoubleTrack):
        pass

    assert Towing(lapopt.load_vehicle("gt3")).structure() is None


def test_a_tyre_of_another_class_has_its_own_equations():
    car = lapopt.load_vehicle("electric")

    class Worn(type(car.tyres.front)):
        def peak_friction(self, load):
            return 0.5, 0.5

    tyres = car.tyres.model_copy(update={"front": Worn(**car.tyres.front.model_dump())})
    worn = car.model_copy(update={"tyres": tyres}).build("point-mass")
    car.build("point-mass").kernel(RoadKind.ANY)
    assert rows_of(worn, worn.kernel(RoadKind.ANY)) == pytest.approx(rows_of(worn))
